//! Orders blocks as the program runs them.

use crate::llvm::{Analyses, Block, Loop, Predicate};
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
