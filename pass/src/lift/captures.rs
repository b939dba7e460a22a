//! Whether the address of a block that a unit allocates can come back out of memory. LLVM's own
//! test fails for any comparison or distance, and for what happens once the loop is left.

use crate::llvm::{Block, Loop, Opcode, Value};
use crate::program::libc::{self, Returns};
use crate::program::{distances, flow, known_callee};
use std::collections::HashSet;

/// Only the `blocks` of its own function count.
pub(super) fn is_captured_in(blocks: &HashSet<Block>, allocation: Value) -> bool {
    let (function, mut is_captured) = (allocation.block().map(Block::function), false);
    let counts = |user: &Value| {
        user.block().is_none_or(|at| Some(at.function()) != function || blocks.contains(&at))
    };
    let mut other_ends = Vec::new();
    let pointers = flow::reachable([allocation], |pointer| {
        let users = pointer.users().into_iter().filter(counts);
        let uses = users.map(|user| match user.is(Opcode::LLVMPtrToInt) {
            true => distances::other_ends_among(user, &counts).map(|ends| {
                other_ends.extend(ends);
                Vec::new()
            }),
            false => passed_on(pointer, user),
        });
        let derived = uses.collect::<Option<Vec<_>>>();
        is_captured |= derived.is_none();
        derived.unwrap_or_default().concat()
    });
    // Its distance from another object, added to that, is its address again.
    is_captured || other_ends.iter().any(|cast| !pointers.contains(&cast.operand(0)))
}

pub(super) fn is_kept_past_unit(of: Loop, allocation: Value) -> bool {
    let is_derived = |it: &Value| it.is(Opcode::LLVMPHI) || it.is(Opcode::LLVMGetElementPtr);
    let derived = flow::reachable([allocation], |it| it.users().into_iter().filter(is_derived));
    of.header().phis().iter().any(|carried| derived.contains(carried))
        || is_captured_in(&of.blocks().into_iter().collect(), allocation)
}

/// The pointers that `user` derives from `pointer`. `None` if it may keep it elsewhere.
fn passed_on(pointer: Value, user: Value) -> Option<Vec<Value>> {
    use Opcode::*;
    match user.opcode()? {
        LLVMGetElementPtr | LLVMPHI | LLVMSelect | LLVMFreeze => Some(vec![user]),
        LLVMLoad | LLVMICmp => Some(Vec::new()),
        LLVMStore => (user.operand(0) != pointer).then(Vec::new),
        LLVMCall | LLVMInvoke => passed_to_call(pointer, user),
        _ => None,
    }
}

fn passed_to_call(pointer: Value, call: Value) -> Option<Vec<Value>> {
    if let Some(known) = libc::lookup(call) {
        let keeps = known.keeps_first
            || known.stores_end
            || known.compares.is_some()
            || !known.prints_addresses.is_empty();
        let derived = (known.returns == Returns::IntoFirst).then_some(call);
        return (!keeps).then(|| derived.into_iter().collect());
    }
    let (parameters, arguments) = (known_callee(call)?.parameters(), call.arguments());
    (parameters.len() == arguments.len()).then_some(())?;
    let given = parameters.into_iter().zip(arguments).filter(|&(_, argument)| argument == pointer);
    Some(given.map(|(parameter, _)| parameter).collect())
}
