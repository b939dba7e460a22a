//! Finds the flags by which a signal handler stops a loop: `while (!stop && fread(...))`.
//!
//! Such a *poll* counts as an output call that may fail. It keeps its order with the output and is
//! journalled with it, and input that was read ahead of it is put back.

use crate::llvm::{Loop, Opcode, Value};
use crate::program::{Program, libc};
use kpn_network::Effect;

/// None, unless the loop has output and these are all of its volatile accesses.
pub(super) fn find(program: &Program, of: Loop) -> Vec<Value> {
    let accesses = of.instructions().filter(|it| it.is_access() && it.is_volatile());
    let accesses: Vec<Value> = accesses.collect();
    let is_output = |call| libc::lookup(call).is_some_and(|call| call.effect == Effect::Output);
    let are_polls = !accesses.is_empty()
        && !of.instructions().any(crate::program::devices::is_assigned)
        && accesses.iter().all(|&load| only_decides_an_exit(of, load) && is_flag(program, load))
        && of.instructions().any(is_output);
    if are_polls { accesses } else { Vec::new() }
}

/// Going on then tells the loop nothing new about other memory.
pub(super) fn only_decides_an_exit(of: Loop, load: Value) -> bool {
    let leaves = |branch: Value| {
        let ways = branch.block().filter(|_| branch.is(Opcode::LLVMBr)).map(|it| it.successors());
        ways.is_some_and(|ways| ways.into_iter().any(|to| !of.contains(to)))
    };
    let is_test = |test: Value| {
        test.predicate().is_some()
            && test.operand(1).is_constant()
            && test.users().into_iter().all(leaves)
    };
    load.is(Opcode::LLVMLoad)
        && load.ty().int_bits().is_some_and(|bits| bits <= 64)
        && load.users().into_iter().all(is_test)
}

/// Whether it loads a variable that only this module uses, and whose handlers change nothing else.
fn is_flag(program: &Program, load: Value) -> bool {
    let variable = load.operand(0);
    let is_plain_write = |it: Value| match it.is_call() {
        true => crate::program::known_callee(it).is_some() || it.callee().is_none(),
        false => it.is(Opcode::LLVMStore) && !it.is_volatile() && it.operand(1).is_constant(),
    };
    let is_harmless = |user: Value| {
        let Some(function) = user.block().map(|block| block.function()) else { return false };
        user.is(Opcode::LLVMLoad)
            || (user.is(Opcode::LLVMStore)
                && user.operand(0) != variable
                && (Some(function) == program.main()
                    || !function.instructions().any(is_plain_write)))
    };
    variable.is_variable()
        && variable.is_local()
        && !variable.has_section()
        && variable.users().into_iter().all(is_harmless)
}
