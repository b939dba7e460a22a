//! Keeps the scout on paths that the program has taken. Where it has skipped a section, the
//! program's tests of that section's results would fail, and lead it into error handling. So each
//! branch between sections notes the ways that it has gone, and the scout takes no other.

use super::abi;
use crate::llvm::{Analyses, Block, Builder, Function, Loop, Opcode, Value};
use crate::program::flow;

/// `count` numbers the branches of the whole module.
pub fn guess(function: Function, is_section_call: &dyn Fn(Value) -> bool, count: &mut u64) {
    let has_call = |block: &Block| block.instructions().into_iter().any(is_section_call);
    let calling: Vec<Block> = function.blocks().into_iter().filter(has_call).collect();
    if calling.is_empty() {
        return;
    }
    let analyses = Analyses::of(function);
    let has_sections = |of: Loop| calling.iter().any(|&block| of.contains(block));
    let is_between = |block: &Block| analyses.loop_for(*block).is_none_or(has_sections);
    let branches: Vec<Value> = flow::ordered(&analyses, None, function.entry())
        .into_iter()
        .filter(is_between)
        .map(Block::terminator)
        .filter(|it| {
            it.is(Opcode::LLVMBr) && it.condition().is_some_and(|it| !abi::is_test_of_mode(it))
        })
        .collect();
    drop(analyses);
    for branch in branches.into_iter().take((abi::MOST_BRANCHES - *count) as usize) {
        keep_to_known_ways(branch, *count);
        *count += 1;
    }
}

fn keep_to_known_ways(branch: Value, number: u64) {
    let builder = Builder::before(branch);
    let (byte, condition) = (builder.module.int(8), builder.freeze(branch.operand(0)));
    let way = builder.add(builder.cast(condition, byte, false), byte.constant(1));
    let place = abi::known_ways(&builder, number);
    let known = builder.load(byte, place);
    let is_new = builder.is_zero(builder.binary(Opcode::LLVMAnd, known, way));
    let forced = builder.binary(Opcode::LLVMAnd, known, abi::guessing_mask(&builder));
    let turns = builder.binary(Opcode::LLVMAnd, is_new, builder.is_not_zero(forced));
    builder.store(builder.select(turns, known, builder.binary(Opcode::LLVMOr, known, way)), place);
    branch.set_operand(0, builder.binary(Opcode::LLVMXor, condition, turns));
}
