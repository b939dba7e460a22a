//! Gives a variable-length array whose length never changes one place in front of the loop, after
//! which it is a scoped variable like any other.

use super::{Obstacle, marker, region_loop};
use crate::llvm::{Analyses, Builder, Function, Loop, Opcode, Predicate, Value};
use crate::program::flow;

/// All arrays are alive at once, even those that the loop would not have come to. These are the bytes
/// that they share: those that every iteration makes, and the others.
const MOST_SURE_BYTES: u64 = 1 << 20;
const MOST_UNSURE_BYTES: u64 = 64 << 10;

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

pub(super) fn hoist(function: Function) -> Result<(), Obstacle> {
    let (analyses, of) = region_loop(function)?;
    let arrays: Vec<Value> = function
        .blocks()
        .into_iter()
        .skip(1)
        .flat_map(|block| block.instructions())
        .filter(|array| array.is(Opcode::LLVMAlloca))
        .collect();
    let front = function.entry().terminator();
    let is_sure = |array: Value| {
        let at = array.block().expect("an instruction");
        flow::latches(of).into_iter().all(|latch| analyses.dominates(at, latch))
    };
    let (sure, unsure): (Vec<Value>, Vec<Value>) = arrays.iter().partition(|&&it| is_sure(it));
    for array in arrays {
        let most_bytes = match sure.contains(&array) {
            true => MOST_SURE_BYTES / sure.len() as u64,
            false => MOST_UNSURE_BYTES / unsure.len() as u64,
        };
        let length = array.operand(0);
        if !is_released(&analyses, array) || !is_fixed(length, &|it| !of.defines(it)) {
            return Err(Obstacle::of_the_stack(array));
        }
        move_to_front(of, length, front);
        let most =
            most_bytes / function.module().size_of(array.held_type().expect("an alloca")).max(1);
        let builder = Builder::before(front);
        let limited = builder
            .intrinsic("llvm.umin", &[builder.freeze(length), length.ty().constant(most as i64)]);
        marker::call(
            &builder,
            marker::EXPECT,
            &[builder.compare(Predicate::LLVMIntEQ, length, limited)],
        );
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

/// Whether [`hoist`] can deal with the arrays of `callee` once `call` is inlined into a region.
pub(super) fn can_hoist(of: Loop, call: Value, callee: Function) -> bool {
    let analyses = std::cell::LazyCell::new(|| Analyses::of(callee));
    let is_given = |value: Value| match value.as_parameter() {
        Some((_, index)) => is_fixed(call.operand(index), &|it| !of.defines(it)),
        None => value.is_constant(),
    };
    callee.instructions().filter(|it| it.is(Opcode::LLVMAlloca)).all(|array| {
        let home = array.block().expect("an instruction");
        (home == callee.entry() && array.operand(0).is_constant())
            || (of.defines(call)
                && is_fixed(array.operand(0), &is_given)
                && (analyses.loop_for(home).is_none() || is_released(&analyses, array)))
    })
}

/// Whether it can be computed anywhere from values that are given.
fn is_fixed(value: Value, is_given: &dyn Fn(Value) -> bool) -> bool {
    is_given(value)
        || (value.is_instruction()
            && value.is_speculatable()
            && !value.has_side_effects()
            && !value.is(Opcode::LLVMPHI)
            && value.operands().into_iter().all(|operand| is_fixed(operand, is_given)))
}

fn move_to_front(of: Loop, value: Value, front: Value) {
    if of.defines(value) {
        value.operands().into_iter().for_each(|operand| move_to_front(of, operand, front));
        value.move_before(front);
    }
}
