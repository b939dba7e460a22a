//! Brings the exits of a region into one form: each is a two-way branch of the outermost loop,
//! to a block of its own that says what kind of exit it is.
//!
//! An exit from an inner loop first leaves only that loop, for a *hub* that tests which
//! way was taken. Blocks on that way are tagged, so that the analysis can disregard them.

use super::sizes::Sizes;
use super::{Obstacle, marker, polls, region_loop};
use crate::llvm::{Block, Builder, Function, Loop, Opcode, Predicate, Value};
use crate::program::libc::{self, Returns};
use crate::program::pointers::is_new_block;
use crate::program::{Program, cold, flow, liveness};
use kpn_network::{Effect, ExitKind};
use std::collections::HashSet;

const KIND: &str = "kpn.exit";
const LEAVES: &str = "kpn.leaves";
const KINDS: [ExitKind; 5] = [
    ExitKind::Other,
    ExitKind::Abort,
    ExitKind::OutputFailure,
    ExitKind::AllocationFailure,
    ExitKind::OutOfMemory,
];

pub(super) fn kind(exit: Block) -> ExitKind {
    KINDS[exit.terminator().tag(KIND).unwrap_or(0) as usize]
}

/// Whether a path through `block` leaves the region before it does anything else.
pub(super) fn is_leaving(block: Block) -> bool {
    block.terminator().tag(LEAVES).is_some()
}

pub(super) fn normalise(program: &Program, function: Function) -> Result<(), Obstacle> {
    let (analyses, of) = region_loop(function)?;
    if of.exits().iter().any(|(from, _)| {
        from.terminator().is(Opcode::LLVMSwitch) && analyses.loop_for(*from) == Some(of)
    }) {
        function.optimise("lower-switch");
    }
    let (analyses, of) = region_loop(function)?;
    let exits = of.exits();
    let polls = polls::find(program, of);
    let is_polled = |from: Block| {
        let test = from.terminator().condition();
        test.is_some_and(|test| test.operands().iter().any(|it| polls.contains(it)))
    };
    let needs_hubs = exits.iter().any(|&(from, _)| analyses.loop_for(from) != Some(of));
    let mut sizes = Sizes::new(&analyses, of);
    let kind = |&(from, to): &(Block, Block)| match failed_allocation(&mut sizes, from, to) {
        Some(kind) => kind,
        None if only_aborts(to) => ExitKind::Abort,
        None if follows_failed_output(from, to) || is_polled(from) => ExitKind::OutputFailure,
        None => ExitKind::Other,
    };
    let kinds: Vec<ExitKind> = exits.iter().map(kind).collect();
    for ((from, to), kind) in exits.into_iter().zip(kinds) {
        from.split_edge(to)
            .terminator()
            .set_tag(KIND, KINDS.iter().position(|&known| known == kind).map(|index| index as i64));
    }
    if needs_hubs {
        function.optimise("lcssa");
        while add_hubs(function)? {
            // A hub's own tests may leave the loop around it, and its values with them.
            function.optimise("lcssa");
        }
    }
    join_ways_out(function)?;
    function.optimise("loop-simplify");
    Ok(())
}

/// Gives a hub to each search. What happens to its result then depends on one value, and not on each
/// test on the way, so that `if (is_prime(n)) found[count++] = n` can be cut after the search.
fn join_ways_out(function: Function) -> Result<(), Obstacle> {
    let mut done = HashSet::new();
    loop {
        let (analyses, of) = region_loop(function)?;
        let is_search = |&inner: &Loop| {
            let exits = inner.exits();
            inner != of
                && !done.contains(&inner.header())
                && exits.iter().all(|&(_, to)| !is_leaving(to))
                && exits.iter().any(|&(_, to)| to != exits[0].1)
                && exits.iter().any(|&(from, _)| analyses.exit_count(inner, from).is_none())
        };
        let loops = of.blocks().into_iter().filter_map(|block| analyses.loop_at(block));
        let mut searches: Vec<Loop> = loops.filter(is_search).collect();
        let deepest = searches.iter().map(depth).max();
        searches.retain(|inner| Some(depth(inner)) == deepest);
        if searches.is_empty() {
            return Ok(());
        }
        // This adds only phis, which leaves the loops as they are.
        function.optimise("lcssa");
        done.extend(searches.iter().map(|inner| inner.header()));
        searches.into_iter().for_each(|inner| add_hub(of, inner));
    }
}

fn depth(inner: &Loop) -> usize {
    std::iter::successors(Some(*inner), |inner| inner.parent()).count()
}

/// Whether an exit of the region function may turn out to be a late one.
pub(super) fn may_be_late(function: Function) -> bool {
    let Ok((analyses, of)) = region_loop(function) else { return false };
    let is_input = |value: Value| {
        let value = if value.is_cast() { value.operand(0) } else { value };
        libc::lookup(value).is_some_and(|call| call.effect == Effect::Input)
    };
    let is_early = |test: Value| {
        let is_of_input = |side: Value| is_input(side) || !of.defines(side);
        test.calls(marker::AGAIN)
            || (test.predicate().is_some() && test.operands().into_iter().all(is_of_input))
    };
    of.exits().into_iter().any(|(from, _)| {
        analyses.exit_count(of, from).is_none()
            && !from.terminator().condition().is_some_and(is_early)
    })
}

/// What the program says it will never do holds only for the units that it comes to.
pub(super) fn forget_assumptions(function: Function) {
    function.instructions().filter(|call| call.calls("llvm.assume")).for_each(Value::erase);
}

/// Gives hubs to the deepest inner loops that the region is left from, if there are any.
fn add_hubs(function: Function) -> Result<bool, Obstacle> {
    let (analyses, of) = region_loop(function)?;
    let mut left: Vec<Loop> = Vec::new();
    for inner in of
        .exits()
        .into_iter()
        .filter_map(|(from, _)| analyses.loop_for(from))
        .filter(|&inner| inner != of)
    {
        left.extend((!left.contains(&inner)).then_some(inner));
    }
    let deepest = left.iter().map(depth).max();
    left.into_iter()
        .filter(|inner| Some(depth(inner)) == deepest)
        .for_each(|inner| add_hub(of, inner));
    Ok(deepest.is_some())
}

/// All that the code after `inner` uses of it passes through phis at its exits, and now the hub's.
fn add_hub(of: Loop, inner: Loop) {
    let hub = Builder::at_end(of.header().function().add_block());
    let (first, code) = (hub.block(), hub.phi(hub.module.int(32)));
    let ways: Vec<(Block, Block)> =
        inner.exits().into_iter().map(|(from, to)| (from.split_edge(to), to)).collect();
    let mut passed: Vec<(Value, Value)> = Vec::new();
    for value in ways
        .iter()
        .flat_map(|&(way, to)| to.phis().into_iter().filter_map(move |phi| phi.incoming_from(way)))
    {
        if value.is_instruction() && passed.iter().all(|&(known, _)| known != value) {
            passed.push((value, hub.phi(value.ty())));
        }
    }

    // The ways out of the region are tested first, and the last way needs no test.
    let (staying, leaving): (Vec<_>, Vec<_>) =
        ways.into_iter().partition(|&(_, to)| of.contains(to));
    let count = (staying.len() + leaving.len()) as i64;
    for (number, &(way, to)) in (1..).zip(leaving.iter().chain(&staying)) {
        let number_value = code.ty().constant(number);
        code.add_incoming(number_value, way);
        for &(value, phi) in &passed {
            let is_needed = to.phis().iter().any(|user| user.incoming_from(way) == Some(value));
            phi.add_incoming(if is_needed { value } else { value.ty().zero() }, way);
        }
        way.redirect(to, first);
        way.terminator().set_tag(LEAVES, (!of.contains(to)).then_some(1));
        for phi in to.phis() {
            let (index, (value, _)) =
                (0..).zip(phi.incoming()).find(|(_, (_, from))| *from == way).expect("an edge");
            phi.set_operand(
                index,
                passed
                    .iter()
                    .find(|&&(known, _)| known == value)
                    .map_or(value, |&(_, merged)| merged),
            );
            phi.set_incoming_block(index, hub.block());
        }
        hub.locate(way.predecessors()[0].terminator().location());
        if number == count {
            hub.jump(to);
        } else {
            let next = hub.add_block();
            hub.branch(hub.compare(Predicate::LLVMIntEQ, code, number_value), to, next);
            hub.go_to(next);
        }
    }
}

/// Whether the way on from `start` ends in `abort`, and reads nothing that the program wrote.
pub(super) fn only_aborts(start: Block) -> bool {
    let is_harmless = |instruction: Value| {
        let is_known = !instruction.is_call() || libc::lookup(instruction).is_some();
        is_known
            && liveness::pointers_read(instruction)
                .iter()
                .all(|pointer| pointer.is_read_only() || libc::is_standard_stream(*pointer))
    };
    let aborts = |instruction: Value| libc::aborts(instruction) || instruction.calls(marker::ABORT);
    let deciding = |block: Block| {
        block
            .instructions()
            .into_iter()
            .find(|&instruction| aborts(instruction) || !is_harmless(instruction))
    };
    let way = flow::reachable([start], |block| {
        if deciding(block).is_some() { Vec::new() } else { block.successors() }
    });
    way.len() <= 4
        && way
            .into_iter()
            .all(|block| deciding(block).map_or(!block.successors().is_empty(), aborts))
}

fn failed_allocation(sizes: &mut Sizes, from: Block, to: Block) -> Option<ExitKind> {
    let test = from.terminator().condition().filter(|_| from.terminator().is(Opcode::LLVMBr));
    let is_modest = match test {
        Some(test) if cold::null_way(from) == Some(to) && is_new_block(test.operand(0)) => {
            sizes.is_modest(test.operand(0))
        }
        _ if refuses_a_size(to) => {
            test.is_some_and(|test| sizes.rules_out(test, from.successors()[0] == to))
        }
        _ => return None,
    };
    Some(if is_modest { ExitKind::OutOfMemory } else { ExitKind::AllocationFailure })
}

/// Whether the way on from `start` throws since a container would be larger than any can be.
pub(super) fn refuses_a_size(start: Block) -> bool {
    const THROWS: [&str; 4] = [
        marker::TOO_LARGE,
        "_ZSt20__throw_length_errorPKc",
        "_ZSt17__throw_bad_allocv",
        "_ZSt28__throw_bad_array_new_lengthv",
    ];
    let first_call = |at: Block| at.instructions().into_iter().find(|it| it.is_call());
    let onward = |at: Block| if first_call(at).is_some() { Vec::new() } else { at.successors() };
    let throws =
        |at: Block| first_call(at).is_some_and(|it| THROWS.iter().any(|name| it.calls(name)));
    let mut ends = flow::reachable([start], onward).into_iter().filter(|&at| onward(at).is_empty());
    ends.next().is_some_and(throws) && ends.all(throws)
}

/// Whether the edge is taken only when an output call reports an error.
fn follows_failed_output(from: Block, to: Block) -> bool {
    use Predicate::*;
    let failure_if_true = || {
        let test = from.terminator().condition()?;
        let predicate = test.predicate()?;
        let uncast = |value: Value| if value.is_cast() { value.operand(0) } else { value };
        let (result, other) = (uncast(test.operand(0)), uncast(test.operand(1)));
        let (result, other, predicate) = match (libc::lookup(result), predicate) {
            (None, LLVMIntEQ | LLVMIntNE) => (other, result, predicate),
            _ => (result, other, predicate),
        };
        let call = libc::lookup(result).filter(|call| call.effect == Effect::Output)?;
        let same = |wanted: Value| {
            uncast(wanted) == other
                || (other.as_int().is_some() && wanted.as_int() == other.as_int())
        };
        let is_count = matches!(call.returns, Returns::Items(count) if same(result.operand(count)));
        // `fwrite` also returns 0 when it is given nothing to write.
        let is_set = |index: u32| result.operand(index).as_int().is_some_and(|size| size > 0);
        let has_size = call.returns != Returns::Number && (result.calls("write") || is_set(1));
        let name = result.callee()?.name();
        let is_zero_on_success = ["fflush", "ferror"].iter().any(|stem| name.starts_with(stem));
        match (predicate, other.as_int()) {
            (LLVMIntNE | LLVMIntULT | LLVMIntSLT, _) if is_count && has_size => Some(true),
            (LLVMIntEQ, _) if is_count && has_size => Some(false),
            (LLVMIntEQ, Some(-1)) | (LLVMIntSLT, Some(0)) => Some(true),
            (LLVMIntNE | LLVMIntSGT, Some(-1)) => Some(false),
            (LLVMIntEQ | LLVMIntNE, Some(0)) if is_zero_on_success => Some(predicate == LLVMIntNE),
            (LLVMIntEQ | LLVMIntNE, Some(0)) if has_size && is_set(2) => {
                Some(predicate == LLVMIntEQ)
            }
            _ => None,
        }
    };
    from.terminator().is(Opcode::LLVMBr) && failure_if_true() == Some(from.successors()[0] == to)
}
