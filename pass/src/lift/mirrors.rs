//! `if (born) births++` on a variable in memory. LLVM keeps its value in a register, and leaves the
//! stores, as it may not add any. They *mirror* the register, and would tie each step of the reduction
//! to one serial task. So a unit stores its last value once, if that has changed.

use super::clobbers::Writes;
use super::origins::Origins;
use super::{Boundary, Obstacle, hoist, marker, reductions, region_loop};
use crate::llvm::{Block, Builder, Function, Loop, Opcode, Predicate, Value};
use crate::program::{Program, flow};
use std::collections::{HashMap, HashSet};

const MIRROR: &str = "kpn.mirror";

pub(super) fn is_mirror(store: Value) -> bool {
    store.is(Opcode::LLVMStore) && store.tag(MIRROR).is_some()
}

/// Whether it reads a mirror for the guard alone. The loop is free to change what it has read.
pub fn reads_mirror(load: Value) -> bool {
    load.is(Opcode::LLVMLoad) && load.tag(MIRROR).is_some()
}

/// A carried variable, whose value is also at `address` whenever a unit starts.
pub(super) struct Mirrored {
    total: Value,
    address: Value,
    front: Block,
}

/// Takes the stores out, and puts one on each way out of the loop.
pub(super) fn sink(
    program: &Program,
    function: Function,
    boundary: &Boundary,
) -> Result<Vec<Mirrored>, Obstacle> {
    let (analyses, of) = region_loop(function)?;
    let is_candidate = |store: &Value| {
        store.is(Opcode::LLVMStore)
            && !store.is_volatile()
            && store.operand(0).ty().int_bits().is_some_and(|bits| store.alignment() >= bits / 8)
            && !of.defines(store.operand(1))
    };
    let stores: Vec<Value> = of.instructions().filter(is_candidate).collect();
    let is_inner = |store: &Value| store.block().and_then(|at| analyses.loop_for(at)) != Some(of);
    if !stores.iter().any(is_inner) {
        return Ok(Vec::new());
    }
    stores.iter().for_each(|store| store.set_tag(MIRROR, Some(1)));
    let reductions = reductions::find(of);
    stores.iter().for_each(|store| store.set_tag(MIRROR, None));

    let origins = Origins::new(program, function, boundary);
    let accesses = Writes::with_reads(program, &analyses, of, &origins);
    let order = flow::ordered(&analyses, Some(of), of.header());
    let front = flow::entering(of);
    let front = front.ok_or(Obstacle::NotALoop)?;
    let mut found = Vec::new();
    for reduction in reductions.iter().filter(|it| it.totals.len() == 1) {
        let Some(first) = stores.iter().find(|it| reduction.has_step(it.operand(0))) else {
            continue;
        };
        let (total, address) = (reduction.totals[0], first.operand(1));
        let own: Vec<Value> =
            stores.iter().copied().filter(|it| it.operand(1) == address).collect();
        let held = held_values(of, &order, total, &own);
        let last = |from: Block| held[&from].iter().copied().find(|&it| reduction.has_step(it));
        let exits = of.exits().into_iter().map(|(from, to)| Some((from, to, last(from)?)));
        let comes_round =
            |latch: Block| total.incoming_from(latch).is_some_and(|it| held[&latch].contains(&it));
        if own.iter().all(|store| reduction.has_step(store.operand(0)))
            && flow::latches(of).into_iter().all(comes_round)
            && accesses.are_only(&own)
            && let Some(exits) = exits.collect::<Option<Vec<_>>>()
            && exits.iter().all(|(_, to, _)| to.landing_pad().is_none())
        {
            found.push((Mirrored { total, address, front }, own, exits));
        }
    }
    drop(analyses);

    let mut ways: HashMap<(Block, Block), Value> = HashMap::new();
    let sink = |(mirrored, stores, exits): (Mirrored, Vec<Value>, Vec<(Block, Block, Value)>)| {
        mirrored.require_at_entry();
        stores.into_iter().for_each(Value::erase);
        for (from, to, last) in exits {
            let end = *ways.entry((from, to)).or_insert_with(|| from.split_edge(to).terminator());
            mirrored.store_if_changed(end, last);
        }
        mirrored
    };
    Ok(found.into_iter().map(sink).collect())
}

/// At the end of each block, the values that are sure to equal what `stores` have left in memory.
fn held_values(
    of: Loop,
    order: &[Block],
    total: Value,
    stores: &[Value],
) -> HashMap<Block, Vec<Value>> {
    let mut held: HashMap<Block, Vec<Value>> = HashMap::new();
    loop {
        let before = held.clone();
        for &block in order {
            // A block that has not been visited yet agrees with anything.
            let holds = |from: Block, value| held.get(&from).is_none_or(|it| it.contains(&value));
            let ways: HashSet<Block> = block.predecessors().into_iter().collect();
            let known = order.iter().filter(|it| ways.contains(it)).find_map(|it| held.get(it));
            let is_kept = |value: &Value| {
                value.block() != Some(block) && ways.iter().all(|&from| holds(from, *value))
            };
            let is_merged =
                |phi: &Value| phi.incoming().into_iter().all(|(it, from)| holds(from, it));
            let last = block.instructions().into_iter().rfind(|it| stores.contains(it));
            let now = match last {
                Some(store) => vec![store.operand(0)],
                None if block == of.header() => vec![total],
                None => (known.into_iter().flatten().copied().filter(is_kept))
                    .chain(block.phis().into_iter().filter(is_merged))
                    .collect(),
            };
            held.insert(block, now);
        }
        if held == before {
            return held;
        }
    }
}

impl Mirrored {
    fn require_at_entry(&self) {
        let front = self.front;
        let (builder, ty) = (Builder::before(front.terminator()), self.total.ty());
        hoist::require_readable(
            &builder,
            self.address,
            builder.word(builder.module.stored_size_of(ty) as i64),
        );
        let initial = self.total.incoming_from(front).expect("a phi of the header");
        let held = builder.load(ty, self.address);
        held.set_tag(MIRROR, Some(1));
        let [held, initial] = [held, initial].map(|it| builder.freeze(it));
        marker::call(
            &builder,
            marker::REQUIRE,
            &[builder.compare(Predicate::LLVMIntEQ, held, initial)],
        );
    }

    fn store_if_changed(&self, before: Value, value: Value) {
        let (block, after) = (before.block().expect("an instruction"), before.split_before());
        block.terminator().erase();
        let builder = Builder::at_end(block);
        let storing = builder.add_block();
        builder.branch(builder.compare(Predicate::LLVMIntNE, value, self.total), storing, after);
        builder.go_to(storing);
        builder.store(value, self.address);
        builder.jump(after);
    }

    /// Once the reduction has its partial results, as this store would hide it.
    pub fn store_after_each_unit(&self) {
        let ways = self.total.incoming().into_iter();
        for (next, latch) in ways.filter(|&(_, from)| from != self.front) {
            self.store_if_changed(latch.terminator(), next);
        }
    }
}
