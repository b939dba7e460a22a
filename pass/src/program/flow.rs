//! Orders blocks as the program runs them.

use crate::llvm::{Analyses, Block, Function, Loop, Opcode, Predicate, Value};
use kpn_network::{Condition, Poly};
use std::collections::HashSet;
use std::hash::Hash;

/// The blocks of `scope`, or of the whole function, from `start`: every edge but a back edge leads
/// forward, and each loop's blocks are together. Cycles that are not loops are cut somewhere.
pub fn ordered(analyses: &Analyses, scope: Option<Loop>, start: Block) -> Vec<Block> {
    let child_at = |block: Block| analyses.loop_at(block).filter(|&found| Some(found) != scope);
    let next = |block: Block| match child_at(block) {
        Some(child) => child.exits().into_iter().map(|(_, to)| to).collect(),
        None => block.successors(),
    };
    let mut seen = HashSet::from([start]);
    let mut stack = vec![(start, next(start))];
    let mut finished = Vec::new();
    while let Some((block, pending)) = stack.last_mut() {
        match pending.pop() {
            Some(to) if scope.is_none_or(|scope| scope.contains(to)) && seen.insert(to) => {
                stack.push((to, next(to)))
            }
            Some(_) => {}
            None => {
                finished.push(*block);
                stack.pop();
            }
        }
    }
    let expand =
        |block| child_at(block).map_or(vec![block], |child| ordered(analyses, Some(child), block));
    finished.into_iter().rev().flat_map(expand).collect()
}

/// Everything that can be reached from `starts` by `next`, those included.
pub fn reachable<T: Copy + Eq + Hash, I: IntoIterator<Item = T>>(
    starts: impl IntoIterator<Item = T>,
    mut next: impl FnMut(T) -> I,
) -> HashSet<T> {
    let mut work: Vec<T> = starts.into_iter().collect();
    let mut seen = HashSet::new();
    while let Some(node) = work.pop() {
        if seen.insert(node) {
            work.extend(next(node));
        }
    }
    seen
}

/// The blocks that lead back to the header.
pub fn latches(of: Loop) -> Vec<Block> {
    of.header().predecessors().into_iter().filter(|&block| of.contains(block)).collect()
}

/// The first block outside the loop that leads to its header.
pub fn entering(of: Loop) -> Option<Block> {
    of.header().predecessors().into_iter().find(|&block| !of.contains(block))
}

/// `a predicate b`, given `a - b`.
pub fn compared(predicate: Predicate, difference: Poly) -> Condition {
    use Predicate::*;
    match predicate {
        LLVMIntEQ => Condition::Zero(difference),
        LLVMIntNE => Condition::NonZero(difference),
        LLVMIntSGE | LLVMIntUGE => Condition::AtLeastZero(difference),
        LLVMIntSGT | LLVMIntUGT => Condition::AtLeastZero(difference - 1),
        LLVMIntSLE | LLVMIntULE => Condition::AtLeastZero(-difference),
        LLVMIntSLT | LLVMIntULT => Condition::AtLeastZero(-difference - 1),
    }
}

/// The start and the step of a counter whose `i + 1` LLVM computes on each path, and then merges.
/// Scalar evolution does not see through that.
pub fn steps_on_each_path(of: Loop, counter: Value) -> Option<(Value, i64)> {
    (counter.is(Opcode::LLVMPHI) && counter.block() == Some(of.header())).then_some(())?;
    let (back, entries): (Vec<_>, Vec<_>) =
        counter.incoming().into_iter().partition(|&(_, from)| of.contains(from));
    let ([(start, _)], [(merge, _)]) = (&entries[..], &back[..]) else { return None };
    let is_merge = |it: Value| it.is(Opcode::LLVMPHI) && of.defines(it) && it != counter;
    let web = reachable([*merge], |it| if is_merge(it) { it.operands() } else { Vec::new() });
    let step = |way: Value| {
        (way.is(Opcode::LLVMAdd) && way.operand(0) == counter).then(|| way.operand(1).as_int())?
    };
    let is_carried = |it: &Value| is_merge(*it) && it.block() == Some(of.header());
    (is_merge(*merge) && !web.iter().any(is_carried)).then_some(())?;
    let mut steps = web.into_iter().filter(|&it| !is_merge(it)).map(step);
    let first = steps.next()??;
    steps.all(|other| other == Some(first)).then_some((*start, first))
}

pub fn is_fatal(block: Block) -> bool {
    let calls_for_good = |end: Value| {
        end.is(Opcode::LLVMInvoke) && block.successors()[0].terminator().is(Opcode::LLVMUnreachable)
    };
    block.terminator().is(Opcode::LLVMUnreachable)
        || block.landing_pad().is_some()
        || calls_for_good(block.terminator())
}

/// What the loop's only exit compares, leaving aside those that throw or end the program.
pub fn exit_operands(of: Loop) -> Vec<Value> {
    let mut exits = of.exits();
    if exits.len() > 1 {
        exits.retain(|&(_, to)| !is_fatal(to));
    }
    let [(from, _)] = exits[..] else { return Vec::new() };
    let test = from.terminator().condition().filter(|test| test.predicate().is_some());
    test.map(Value::operands).unwrap_or_default()
}

/// The instructions of `blocks`, and of each function that their direct calls may come to.
pub fn code_reached(blocks: impl IntoIterator<Item = Block>) -> impl Iterator<Item = Value> {
    let own: Vec<Value> = blocks.into_iter().flat_map(Block::instructions).collect();
    let callees = reachable(own.iter().copied().filter_map(super::known_callee), |callee| {
        callee.instructions().filter_map(super::known_callee)
    });
    own.into_iter().chain(callees.into_iter().flat_map(Function::instructions))
}
