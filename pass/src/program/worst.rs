//! The longest way through code, for a rate that has to hold whatever the data.

use super::{Program, cost, flow, known_callee};
use crate::llvm::{Analyses, Block, Function, Location, Loop, Value};
use std::collections::HashMap;

/// A larger bound on a changing count says little more than the type of its counter does.
pub const MODEST_BOUND: i128 = 4096;

#[derive(Clone, Copy, Default)]
pub struct Worst {
    pub ns: f64,
    /// A loop or a call for which `ns` has only a guess, and its place if that is known.
    pub guessed: Option<Option<Location>>,
}

impl Worst {
    pub fn of(ns: f64) -> Self {
        Self { ns, guessed: None }
    }

    fn with(self, other: Self, join: fn(f64, f64) -> f64) -> Self {
        Self { ns: join(self.ns, other.ns), guessed: self.guessed.or(other.guessed) }
    }

    pub fn then(self, next: Self) -> Self {
        self.with(next, |a, b| a + b)
    }
}

/// Through one iteration of `scope`, or through the whole function. `trips` gives the iterations of
/// a loop in the place of a time.
pub fn longest_path(
    analyses: &Analyses,
    (scope, start): (Option<Loop>, Block),
    time: &dyn Fn(Block) -> Worst,
    trips: &dyn Fn(Loop) -> Worst,
) -> Worst {
    let (mut before, mut longest) = (HashMap::from([(start, Worst::default())]), Worst::default());
    for block in flow::ordered(analyses, scope, start) {
        let Some(&so_far) = before.get(&block).filter(|_| !flow::is_fatal(block)) else { continue };
        let (own, next) = match analyses.loop_at(block).filter(|&inner| Some(inner) != scope) {
            Some(inner) => {
                let each = longest_path(analyses, (Some(inner), block), time, trips);
                let all = if each.ns > 0.0 { each.with(trips(inner), |a, b| a * b) } else { each };
                (all, inner.exits().into_iter().map(|(_, to)| to).collect())
            }
            None => (time(block), block.successors()),
        };
        let after = so_far.then(own);
        longest = longest.with(after, f64::max);
        for to in next {
            before.entry(to).and_modify(|it| *it = it.with(after, f64::max)).or_insert(after);
        }
    }
    longest
}

impl Program {
    pub fn worst(&self, instruction: Value) -> Worst {
        let usual = cost::of_instruction(self, instruction);
        let guess = Worst { ns: usual, guessed: Some(instruction.location()) };
        match known_callee(instruction) {
            Some(callee) if self.is_recursive(callee) => guess,
            Some(callee) => self.worst_call(callee),
            None if instruction.callee().is_some()
                && super::devices::is_outside_effect(instruction) =>
            {
                guess
            }
            None => Worst::of(usual),
        }
    }

    fn worst_call(&self, function: Function) -> Worst {
        // Callees first, so that no chain of calls, however long, becomes one on our stack.
        if !self.worst_calls.borrow().contains_key(&function) {
            let needed = flow::reachable([function], |it| {
                Vec::from_iter(it.instructions().filter_map(known_callee))
            });
            for &callee in
                self.functions.iter().filter(|it| needed.contains(it) && !self.is_recursive(**it))
            {
                if !self.worst_calls.borrow().contains_key(&callee) {
                    let worst = self.longest_call(callee);
                    self.worst_calls.borrow_mut().insert(callee, worst);
                }
            }
        }
        self.worst_calls.borrow()[&function]
    }

    fn longest_call(&self, function: Function) -> Worst {
        let analyses = Analyses::of(function);
        let time = |block: Block| {
            block
                .instructions()
                .into_iter()
                .fold(Worst::default(), |sum, it| sum.then(self.worst(it)))
        };
        let trips = |of: Loop| match (
            cost::constant_trips(&analyses, of),
            analyses.constant_most_backedges(of),
        ) {
            (Some(trips), _) => Worst::of(trips),
            (_, most @ ..MODEST_BOUND) => Worst::of(most as f64 + 1.0),
            _ => Worst { ns: cost::trips(&analyses, of), guessed: Some(of.location()) },
        };
        Worst::of(cost::CALL).then(longest_path(&analyses, (None, function.entry()), &time, &trips))
    }
}
