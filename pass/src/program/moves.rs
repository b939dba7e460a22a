//! Tells whether a function would do the same if a parameter, or a variable's name, led to a copy
//! of its object.

use crate::llvm::{Function, Opcode, Place, Value};
use crate::program::effects::MemoryLocation;
use crate::program::pointers::trace;
use crate::program::{Program, flow, known_callee};
use kpn_network::Interval;

/// LLVM takes `p != end` for a capture, even where both come from the parameter.
pub fn is_movable(program: &Program, function: Function, root: Value) -> bool {
    use Opcode::*;
    if root.as_parameter().is_some_and(|(_, at)| function.has(Place::Parameter(at), "nocapture")) {
        return true;
    }
    let is_step = |it: &Value| {
        matches!(it.opcode(), Some(LLVMGetElementPtr | LLVMPHI | LLVMSelect | LLVMFreeze))
    };
    let users = |pointer: Value| {
        let is_own = move |user: &Value| user.block().is_none_or(|it| it.function() == function);
        pointer.users().into_iter().filter(is_own)
    };
    let derived = flow::reachable([root], |it| users(it).filter(is_step));
    let moves_along = |pointer: Value| {
        let roots = trace(program.module, pointer, &|_| Interval::ALL, &|_| false);
        roots.iter().all(|&(own, _)| own == root)
    };
    let is_distance = |it: Value| {
        it.is(LLVMSub)
            && it
                .operands()
                .into_iter()
                .all(|side| side.is(LLVMPtrToInt) && moves_along(side.operand(0)))
    };
    let is_buffer = |call: Value, index: usize| {
        match known_callee(call) {
        Some(callee) => callee.parameters().get(index).is_some_and(|&own| {
            own == root
                || callee.has(Place::Parameter(index as u32), "nocapture")
                || (!program.is_recursive(function) || !program.is_recursive(callee))
                    && program.summary(callee).is_ok_and(|it| it.can_move(own))
        }),
        None => program.effects(call).is_ok_and(|effects| {
            let is_it = |place: &MemoryLocation| matches!(*place, MemoryLocation::At { operand: Some(own), .. } if own as usize == index);
            effects.touches.iter().any(|touch| is_it(&touch.place))
        }),
    }
    };
    let is_harmless = |pointer: Value, user: Value| match user.opcode() {
        Some(LLVMLoad) => true,
        Some(LLVMStore) => user.operand(0) != pointer,
        Some(LLVMICmp) => user.operands().into_iter().all(moves_along),
        Some(LLVMPtrToInt) => user.users().into_iter().all(is_distance),
        Some(LLVMCall) => {
            user.called() != pointer
                && user
                    .arguments()
                    .into_iter()
                    .enumerate()
                    .all(|(index, it)| it != pointer || is_buffer(user, index))
        }
        _ => is_step(&user),
    };
    derived.iter().all(|&pointer| users(pointer).all(|user| is_harmless(pointer, user)))
}
