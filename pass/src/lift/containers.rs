//! Turns a container that an iteration declares, such as a `std::vector`, into plain values. Its
//! pointers then lead straight to the iteration's own allocations, and not through memory.

use super::{Boundary, marker};
use crate::llvm::{Builder, Function, Opcode, Value};
use crate::program::flow;
use crate::program::pointers::{is_new_block, object_size};

/// Bytes: room for a few pointers and sizes.
const LARGEST: u64 = 128;

pub(super) fn promote(function: Function, boundary: &Boundary) {
    let module = function.module();
    let container = |parameter: Value| {
        let variable = boundary.argument(parameter)?;
        boundary.scoped.iter().find(|scoped| scoped.variable == variable)?;
        let bytes = object_size(module, variable).filter(|&bytes| bytes <= LARGEST)?;
        (is_container(parameter) && !has_second_name(boundary, variable)).then_some((
            parameter,
            variable.held_type()?,
            bytes,
        ))
    };
    let mut has_any = false;
    for (parameter, ty, bytes) in function.parameters().into_iter().filter_map(container) {
        let start = marker::find(function, marker::STATE)[0].next().expect("no terminator");
        let (builder, bytes) = (Builder::before(start), module.word().constant(bytes as i64));
        let own = builder.variable(ty);
        parameter.replace_uses(own);
        // Nothing of it lives on from the unit before.
        builder.clear_bytes(own, bytes);
        for end in function.instructions().filter(|it| it.is(Opcode::LLVMRet)).collect::<Vec<_>>() {
            Builder::before(end).copy_bytes(parameter, own, bytes);
        }
        has_any = true;
    }
    if has_any {
        function.optimise("sroa,instcombine<no-verify-fixpoint>,simplifycfg");
    }
}

/// Whether it is given a new block, and nothing knows its address but loads and stores of members.
fn is_container(variable: Value) -> bool {
    let is_member = |it: &Value| {
        it.is(Opcode::LLVMGetElementPtr) && it.operands()[1..].iter().all(|it| it.is_constant())
    };
    let members = flow::reachable([variable], |it| it.users().into_iter().filter(is_member));
    let is_plain = |user: &Value| match user.opcode() {
        Some(Opcode::LLVMLoad) => !user.is_volatile() && !user.is_atomic(),
        Some(Opcode::LLVMStore) => {
            !user.is_volatile() && !user.is_atomic() && !members.contains(&user.operand(0))
        }
        _ => members.contains(user) || (is_transfer(*user) && user.operand(2).is_constant()),
    };
    let is_new = |value: Value| {
        let merged = |it: Value| if it.is(Opcode::LLVMPHI) { it.operands() } else { Vec::new() };
        flow::reachable([value], merged).into_iter().any(is_new_block)
    };
    let users: Vec<Value> = members.iter().flat_map(|member| member.users()).collect();
    users.iter().all(is_plain)
        && users.iter().any(|user| user.is(Opcode::LLVMStore) && is_new(user.operand(0)))
}

/// Whether the host hands the loop something else that it has computed from the variable's address.
fn has_second_name(boundary: &Boundary, variable: Value) -> bool {
    let computed = |it: Value| {
        it.users().into_iter().filter(|it| !it.is(Opcode::LLVMLoad) && !it.is(Opcode::LLVMStore))
    };
    let derived = flow::reachable([variable], computed);
    let is_stored = |it: &Value| {
        it.users().iter().any(|user| user.is(Opcode::LLVMStore) && user.operand(0) == *it)
    };
    let mut given = boundary.inputs.iter().chain(&boundary.carried);
    given.any(|it| *it != variable && derived.contains(it)) || derived.iter().any(is_stored)
}

fn is_transfer(call: Value) -> bool {
    let name = call.callee().map(Function::name).unwrap_or_default();
    ["llvm.memset.", "llvm.memcpy."].iter().any(|stem| name.starts_with(stem))
}
