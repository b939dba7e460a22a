//! Gives a variable-length array whose length never changes one place in front of the loop, after
//! which it is a scoped variable like any other.

use super::{Hope, Obstacle, marker, region_loop};
use crate::llvm::{Analyses, Builder, Function, Loop, Opcode, Value};

/// The array is made even where the loop would not have come to it, so it must be modest.
const MOST_BYTES: u64 = 1 << 20;

pub(super) fn is_scope_marker(instruction: Value) -> bool {
    instruction.calls("llvm.stacksave.p0") || instruction.calls("llvm.stackrestore.p0")
}

/// Whether each run of `array` is undone before the next, as with a declaration but not `alloca()`.
pub(super) fn is_released(analyses: &Analyses, array: Value) -> bool {
    let Some((home, of)) = array.block().and_then(|home| Some((home, analyses.loop_for(home)?)))
    else {
        return false;
    };
    let precedes = |other: Value| match other.block() {
        Some(block) if block == home => {
            std::iter::successors(Some(other), |at| at.next()).any(|at| at == array)
        }
        block => block.is_some_and(|block| analyses.dominates(block, home)),
    };
    let is_open = |save: Value| {
        let restores = save.users();
        let is_here = save.block().and_then(|block| analyses.loop_for(block)) == Some(of);
        is_here
            && precedes(save)
            && restores.iter().any(|&restore| of.defines(restore))
            && !restores.into_iter().any(precedes)
    };
    of.instructions().filter(|save| save.calls("llvm.stacksave.p0")).any(is_open)
}

pub(super) fn hoist(function: Function, hope: Hope) -> Result<(), Obstacle> {
    let (analyses, of) = region_loop(function)?;
    let arrays: Vec<Value> = function
        .blocks()
        .into_iter()
        .skip(1)
        .flat_map(|block| block.instructions())
        .filter(|array| array.is(Opcode::LLVMAlloca))
        .collect();
    let front = function.entry().terminator();
    for array in arrays {
        let length = array.operand(0);
        if hope == Hope::None || !is_released(&analyses, array) || !move_to_front(of, length, front)
        {
            return Err(if hope == Hope::None {
                Obstacle::of_the_stack(array)
            } else {
                Obstacle::VainHope
            });
        }
        let most =
            MOST_BYTES / function.module().size_of(array.held_type().expect("an alloca")).max(1);
        let builder = Builder::before(front);
        let limited = builder
            .intrinsic("llvm.umin", &[builder.freeze(length), length.ty().constant(most as i64)]);
        marker::call(&Builder::before(array), marker::EXPECT, &[length, limited]);
        array.move_before(front);
        array.set_operand(0, limited);
    }
    for call in function.instructions().filter(|&call| is_scope_marker(call)) {
        if !call.ty().is_void() {
            call.replace_uses(call.ty().zero());
        }
        call.erase();
    }
    Ok(())
}

fn move_to_front(of: Loop, value: Value, front: Value) -> bool {
    if !of.defines(value) {
        return true;
    }
    let is_movable =
        value.is_speculatable() && !value.has_side_effects() && !value.is(Opcode::LLVMPHI);
    let moves =
        is_movable && value.operands().into_iter().all(|operand| move_to_front(of, operand, front));
    if moves {
        value.move_before(front);
    }
    moves
}
