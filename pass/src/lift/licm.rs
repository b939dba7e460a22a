//! Loads each pointer and bound of an object once in a unit, outside the inner loops. After a store
//! of bytes LLVM loads them again, where the module's points-to sets show that nothing has changed.

use super::clobbers::{Span, Writes};
use super::origins::Origins;
use super::{Boundary, Obstacle, hoist, marker, region_loop};
use crate::llvm::{
    Analyses, Block, Builder, Function, Loop, Opcode, Predicate, Scev, ScevKind, Value,
};
use crate::program::{Program, flow};
use std::cell::LazyCell;
use std::collections::HashMap;

/// Each can follow pointers one step further.
const MOST_ROUNDS: usize = 5;
const ASSUMED: &str = "kpn.assumed_unchanged";
const SPECULATED: &str = "kpn.speculated";

/// Whether it also runs where the program would not, so that it may read past its object's end.
pub(super) fn is_speculated(load: Value) -> bool {
    load.tag(SPECULATED).is_some()
}

/// Whether it has moved past writes that the guard has to keep apart from it.
pub(super) fn is_assumed_unchanged(load: Value) -> bool {
    load.tag(ASSUMED).is_some()
}

pub(super) fn hoist_loads(
    program: &Program,
    function: Function,
    boundary: &Boundary,
) -> Result<(), Obstacle> {
    for _ in 0..MOST_ROUNDS {
        let (analyses, region) = region_loop(function)?;
        let order = flow::ordered(&analyses, Some(region), region.header());
        let code = order.iter().flat_map(|block| block.instructions());
        if !{ code }.any(|it| is_candidate(region, it)) {
            break;
        }
        let origins = Origins::new(program, function, boundary);
        let writes = Writes::of(program, &analyses, region, &origins);
        if !(hoist(&writes, &order) | reuse(&writes, &order)) {
            // Last, as merging two loads would lose the tag of one.
            speculate(&writes, &order);
            break;
        }
        drop(analyses);
        function.optimise("early-cse,instsimplify,dce");
    }
    Ok(())
}

fn is_candidate(region: Loop, load: Value) -> bool {
    load.is(Opcode::LLVMLoad)
        && !load.is_volatile()
        && region.defines(load.operand(0))
        && hoist::is_useful(load)
}

fn hoist(writes: &Writes, order: &[Block]) -> bool {
    let (analyses, mut has_moved) = (writes.analyses, false);
    for of in order[1..].iter().rev().filter_map(|&block| analyses.loop_at(block)) {
        let Some(front) =
            analyses.immediate_dominator(of.header()).filter(|it| it.successors().len() == 1)
        else {
            continue;
        };
        let is_plain = LazyCell::new(|| {
            of.instructions().all(|it| writes.program.effects(it).is_ok_and(|it| !it.bails_out))
        });
        let sure = order.iter().copied().filter(|&block| is_in_first_trip(analyses, of, block));
        for instruction in sure.flat_map(Block::instructions).collect::<Vec<_>>() {
            let is_fixed = !instruction.operands().into_iter().any(|it| of.defines(it));
            let is_load = || {
                is_candidate(writes.region, instruction)
                    && *is_plain
                    && writes.leave_alone(of, instruction, Span::OneAddress)
            };
            if is_fixed && (instruction.is(Opcode::LLVMGetElementPtr) || is_load()) {
                instruction.move_before(front.terminator());
                has_moved |= instruction.is(Opcode::LLVMLoad);
            }
        }
    }
    has_moved
}

fn is_in_first_trip(analyses: &Analyses, of: Loop, block: Block) -> bool {
    let ends = of.exits().into_iter().map(|(from, _)| from).chain(flow::latches(of));
    analyses.loop_for(block) == Some(of) && { ends }.all(|end| analyses.dominates(block, end))
}

/// Moves to the start of the unit a pointer that an inner loop loads only on some paths, and writes
/// through. An earlier task can then claim what it leads to.
fn speculate(writes: &Writes, order: &[Block]) {
    let (analyses, region) = (writes.analyses, writes.region);
    let start = marker::find(region.header().function(), marker::STATE)[0].next();
    let (start, mut moved) = (start.expect("no terminator"), HashMap::new());
    let inner = order.iter().filter(|&&block| analyses.loop_for(block) != Some(region));
    for load in inner.flat_map(|block| block.instructions()).collect::<Vec<_>>() {
        if is_candidate(region, load)
            && writes.go_through(load)
            && let is_proved = writes.leave_alone(region, load, Span::OneAddress)
            && (is_proved || writes.may_leave_table_alone(load))
            && let Some(scev) =
                analyses.scev(load.operand(0), load.block().and_then(|at| analyses.loop_for(at)))
            && require_readable(analyses, region, scev, load).is_some()
            && let Some(address) = analyses.expand(scev, start)
        {
            load.set_operand(0, address);
            load.speculate();
            load.set_tag(SPECULATED, Some(1));
            load.set_tag(ASSUMED, (!is_proved).then_some(1));
            load.move_before(start);
            let first = *moved.entry(scev).or_insert(load);
            if first != load {
                first.set_tag(ASSUMED, first.tag(ASSUMED).or(load.tag(ASSUMED)));
                load.replace_uses(first);
                load.erase();
            }
        }
    }
}

/// Has the guard check that `load` can be made in every unit, if its `address` steps evenly.
fn require_readable(analyses: &Analyses, region: Loop, address: Scev, load: Value) -> Option<()> {
    let (Some(of), &[first, step]) = (address.recurs_in(), &address.operands()[..]) else {
        return None;
    };
    let is_even = of == region && step.kind() == ScevKind::Constant;
    let step = Some(analyses.range(step, true).low)
        .filter(|step| is_even && (1..1 << 24).contains(step))?;
    let last = analyses.most_backedges(region).filter(|&it| analyses.bits(it) <= 64)?;
    let front = flow::entering(region)?;
    let (end, builder) = (front.terminator(), Builder::before(front.terminator()));
    let (first, last) = (analyses.expand(first, end)?, analyses.expand(last, end)?);
    let (last, wide) = (builder.freeze(last), builder.module.int(64));
    let last = builder.cast(last, wide, false);
    let most = (1 << (builder.module.word_bits() - 2)) / step as i64;
    let is_short = builder.compare(Predicate::LLVMIntULT, last, wide.constant(most));
    marker::call(&builder, marker::REQUIRE, &[is_short]);
    let bytes = builder.binary(Opcode::LLVMMul, builder.to_word(last), builder.word(step as i64));
    let bytes = builder.add(bytes, builder.word(builder.module.stored_size_of(load.ty()) as i64));
    hoist::require_readable(&builder, first, bytes);
    Some(())
}

/// Replaces a load by an earlier one of the same address, in the same trip of the earlier one's loop.
fn reuse(writes: &Writes, order: &[Block]) -> bool {
    let (analyses, mut has_replaced) = (writes.analyses, false);
    let mut earlier: HashMap<_, Vec<(Value, Loop)>> = HashMap::new();
    for &block in order {
        let within = analyses.loop_for(block).expect("a block of the region");
        for load in block.instructions().into_iter().filter(|&it| is_candidate(writes.region, it)) {
            let Some(address) = analyses.scev(load.operand(0), Some(within)) else { continue };
            let twins = earlier.entry((address, load.ty())).or_default();
            let will_do = |&&(twin, of): &&(Value, Loop)| {
                of.contains(block) && twin.block().is_some_and(|at| analyses.dominates(at, block))
            };
            match twins.iter().find(will_do) {
                Some(&(twin, _)) if !load.users().is_empty() => {
                    twin.drop_overflow_flags();
                    load.replace_uses(twin);
                    has_replaced = true;
                }
                None if writes.leave_alone(within, load, Span::OneAddress) => {
                    twins.push((load, within))
                }
                _ => {}
            }
        }
    }
    has_replaced
}
