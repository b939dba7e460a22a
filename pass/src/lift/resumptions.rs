//! For the audit, which cannot undo an iteration: a way to finish it once a callee has taken a cold
//! path. That may have changed anything that the region assumes, so the copy is made before it does.

use super::lifetimes::LiveRange;
use super::{Boundary, Obstacle, RESUME, marker, region_loop};
use crate::edit::{copy_blocks, demote, function_like};
use crate::llvm::{Block, Builder, Function, Opcode, Place, Value};
use crate::program::Program;

/// Puts a [`marker::REST`] after each call that may bail out.
pub(super) fn add(
    program: &Program,
    function: Function,
    boundary: &Boundary,
) -> Result<(), Obstacle> {
    let bails_out = |&call: &Value| program.effects(call).is_ok_and(|effects| effects.bails_out);
    let calls: Vec<Value> = region_loop(function)
        .map(|(_analyses, of)| of.instructions().filter(bails_out).collect())?;
    if calls.is_empty() {
        return Ok(());
    }
    let starts: Vec<Block> =
        calls.iter().map(|call| call.next().expect("no terminator").split_before()).collect();
    let ranges: Vec<(Value, LiveRange)> =
        function.instructions().map(|it| (it, LiveRange::of(it))).collect();
    let mut rests = Vec::new();
    for (call, &start) in calls.iter().zip(&starts) {
        let from = call.block().expect("an instruction");
        let live = ranges.iter().filter(|(_, range)| range.crosses(from, start)).map(|it| it.0);
        let passed: Vec<Value> = live.chain(function.parameters()).collect();
        rests.push([vec![rest_from(start, &passed, boundary).value()], passed].concat());
    }
    for (start, arguments) in starts.into_iter().zip(rests) {
        let call =
            marker::call(&Builder::before(start.instructions()[0]), marker::REST, &arguments);
        for (index, _) in (0..).zip(&arguments).filter(|(_, it)| it.ty().is_pointer()) {
            call.add_to_call(Place::Parameter(index), "nocapture");
        }
        start.merge_into_predecessor();
    }
    Ok(())
}

/// A function that takes `passed`, and runs from `start` to the end of the iteration.
fn rest_from(start: Block, passed: &[Value], boundary: &Boundary) -> Function {
    let function = start.function();
    let types: Vec<_> = passed.iter().map(|value| value.ty()).collect();
    let rest = function_like(function, "kpn.rest", function.ty().result().function(&types));
    let entry = Builder::at_end(rest.add_block());
    let mut copies = copy_blocks(&function.blocks(), rest, |_| true);
    let pairs = || passed.iter().copied().zip(rest.parameters());
    copies.extend(pairs().filter(|(own, _)| own.is_argument()));
    let block_copy = |block: Block| copies[&block.value()].as_block().expect("a block");
    for instruction in rest.instructions() {
        if instruction.is(Opcode::LLVMPHI) {
            (0..).zip(instruction.incoming()).for_each(|(index, (_, from))| {
                instruction.set_incoming_block(index, block_copy(from))
            });
        }
        instruction.map_operands(|operand| copies.get(&operand).copied());
    }
    let entry = Builder::before(entry.jump(block_copy(start)));
    for (own, parameter) in pairs().filter(|(own, _)| own.is_instruction()) {
        entry.store(parameter, demote(copies[&own]));
    }

    let state = marker::find(rest, marker::STATE)[0];
    let (header, values) = (state.block().expect("an instruction"), state.arguments());
    state.split_before();
    header.terminator().erase();
    boundary.leave(&Builder::at_end(header), &boundary.carried, &values, RESUME);
    rest.drop_unreachable_blocks();
    for call in rest.instructions().filter(|&it| marker::is_marker(it)).collect::<Vec<_>>() {
        if !call.ty().is_void() {
            call.replace_uses(if call.calls(marker::EXPECT) {
                call.operand(0)
            } else {
                call.ty().constant(1)
            });
        }
        call.erase();
    }
    rest.strip_debug_information();
    rest.optimise("mem2reg");
    rest
}
