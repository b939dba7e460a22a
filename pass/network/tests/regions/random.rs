//! Seeded random regions: valid ones only, with every construct that [`Nest`] has.

use crate::nest::Nest;
use fastrand::Rng;
use kpn_network::{BaseId, Effect, Network, Poly, Profit, Refusal, Region, StmtId, derive};

const SEEDS: u64 = 400;
const TABLE_WORDS: i128 = 8;

struct Generator {
    rng: Rng,
    pointers: [BaseId; 3],
    tables: [BaseId; 2],
    /// What is in scope.
    values: Vec<StmtId>,
    counters: Vec<Poly>,
}

impl Generator {
    fn value(&mut self) -> StmtId {
        // Recent values make chains, and so cuts that matter.
        let first = if self.rng.bool() { self.values.len() - 1 } else { 0 };
        self.values[self.rng.usize(first..self.values.len())]
    }

    fn place(&mut self, nest: &mut Nest) -> (BaseId, Poly) {
        let (unit, inner) = (self.counters[0].clone(), self.counters.get(1).cloned());
        let column = match inner {
            Some(counter) if self.rng.u8(..4) > 0 => counter,
            _ if self.rng.bool() => nest.any_below(TABLE_WORDS),
            _ => self.rng.i128(0..TABLE_WORDS).into(),
        };
        if self.rng.bool() {
            return (self.tables[self.rng.usize(..2)], column);
        }
        let row = unit + self.rng.i128(0..2);
        (self.pointers[self.rng.usize(..3)], row * TABLE_WORDS + column)
    }

    fn block(&mut self, nest: &mut Nest, depth: u32) {
        let in_scope = self.values.len();
        for _ in 0..self.rng.u32(1..5) {
            self.statement(nest, depth);
        }
        self.values.truncate(in_scope);
    }

    fn statement(&mut self, nest: &mut Nest, depth: u32) {
        let operand = self.value();
        match self.rng.u8(..16) {
            0..3 => {
                let (base, subscript) = self.place(nest);
                self.values.push(nest.load(base, subscript));
            }
            3..6 => {
                let (base, subscript) = self.place(nest);
                nest.store(base, subscript, operand);
            }
            6 => {
                let effects = [Effect::Input, Effect::Output, Effect::Hidden, Effect::Volatile];
                self.values.push(nest.call(effects[self.rng.usize(..4)], &[operand]));
            }
            7..9 if depth < 2 => {
                nest.repeat(self.rng.i128(TABLE_WORDS - 1..=TABLE_WORDS).into(), |nest, counter| {
                    self.counters.push(counter);
                    self.block(nest, depth + 1);
                    self.counters.pop();
                })
            }
            9 if depth < 2 => nest.when(operand, |nest| self.block(nest, depth + 1)),
            10 if depth == 0 => nest.leave_if(operand),
            _ => {
                let (cost, other) = (10f64.powi(self.rng.i32(0..5)), self.value());
                self.values.push(nest.work(cost, &[operand, other]));
            }
        }
    }
}

fn region(seed: u64) -> Region {
    Nest::build(|nest, unit| {
        let mut rng = Rng::with_seed(seed);
        let variables: Vec<StmtId> = (0..rng.u8(..3)).map(|_| nest.variable()).collect();
        let pointers = ["p", "q", "r"].map(|name| nest.pointer(name));
        let tables = ["s", "t"].map(|name| nest.array(name, TABLE_WORDS as u64));
        for other in [pointers[1], tables[0]] {
            if rng.bool() {
                nest.may_alias(pointers[0], other);
            }
        }
        let values = [&variables[..], &[nest.index()]].concat();
        let mut generator = Generator { rng, pointers, tables, values, counters: vec![unit] };
        for _ in 0..generator.rng.u32(4..14) {
            generator.statement(nest, 0);
        }
        for variable in variables {
            let next = nest.work(1.0, &[generator.value()]);
            nest.assign(variable, next);
        }
    })
}

/// The network of each seed that has one. Panics if the checker rejects a plan.
pub fn networks() -> impl Iterator<Item = (u64, Network)> {
    (0..SEEDS).filter_map(|seed| match derive(region(seed), Profit::Ignored) {
        Ok(network) => Some((seed, network)),
        Err(refused) if matches!(refused.refusal, Refusal::Rejected(_)) => {
            panic!("seed {seed}:\n{refused}")
        }
        Err(_) => None,
    })
}

#[test]
fn most_regions_get_a_plan_and_the_checker_rejects_none() {
    let planned = networks().count() as u64;
    assert!(planned > SEEDS / 2, "only {planned} of {SEEDS} regions got a plan");
}

#[test]
fn a_region_always_gets_the_same_plan() {
    for ((seed, first), (_, second)) in networks().zip(networks()).take(50) {
        assert_eq!(first.to_string(), second.to_string(), "seed {seed}");
    }
}
