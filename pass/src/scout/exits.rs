//! Keeps the scout from leaving early. Where it has skipped a section, the program's tests of that
//! section's results would fail, and lead to its error handling. So each branch that may leave
//! early notes the ways that it has gone, and the scout takes no other.

use super::abi;
use crate::llvm::{Analyses, Block, Builder, Function, Opcode, Value};
use crate::program::flow;

/// `next_number` counts the branches of the whole module.
pub fn guess(function: Function, is_section_call: &dyn Fn(Value) -> bool, next_number: &mut u64) {
    let blocks = function.blocks();
    let has_call = |block: &Block| block.instructions().into_iter().any(is_section_call);
    let calling: Vec<Block> = blocks.iter().copied().filter(has_call).collect();
    let analyses = Analyses::of(function);
    let has_sections = |of: crate::llvm::Loop| calling.iter().any(|&block| of.contains(block));
    let after = flow::reachable(calling.iter().copied(), Block::successors);
    let before = flow::reachable(calling.iter().copied(), Block::predecessors);
    let may_leave = |block: &Block| {
        let within = analyses.loop_for(*block);
        let leaves = |to: Block| within.map_or(!before.contains(&to), |of| !of.contains(to));
        block.terminator().is(Opcode::LLVMBr)
            && matches!(block.successors()[..], [yes, no] if leaves(yes) || leaves(no))
            && within.is_none_or(has_sections)
    };
    let branches: Vec<Block> = blocks.into_iter().filter(|it| after.contains(it) || before.contains(it)).filter(may_leave).collect();
    drop(analyses);
    for branch in branches.into_iter().map(Block::terminator) {
        if *next_number < abi::MOST_BRANCHES {
            keep_to_known_ways(branch, *next_number);
            *next_number += 1;
        }
    }
}

fn keep_to_known_ways(branch: Value, number: u64) {
    let builder = Builder::before(branch);
    let (byte, condition) = (builder.module.int(8), builder.freeze(branch.operand(0)));
    let way_of = |condition| builder.select(condition, byte.constant(2), byte.constant(1));
    let place = abi::known_ways(&builder, number);
    let known = builder.load(byte, place);
    let opposite = builder.binary(Opcode::LLVMXor, condition, condition.ty().constant(1));
    let is_new = builder.is_zero(builder.subtract(known, way_of(opposite)));
    let turns = builder.binary(Opcode::LLVMAnd, is_new, abi::is_guessing(&builder));
    let taken = builder.binary(Opcode::LLVMXor, condition, turns);
    builder.store(builder.binary(Opcode::LLVMOr, known, way_of(taken)), place);
    branch.set_operand(0, taken);
}
