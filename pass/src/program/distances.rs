//! Addresses that become integers only to be taken from each other, as for the size of a container.

use super::flow;
use crate::llvm::{Opcode, Value};

/// The casts that `cast` is taken from, or that are taken from it. `None` if it has another use.
/// LLVM may first merge it with others, or add a constant.
pub fn other_ends(cast: Value) -> Option<Vec<Value>> {
    other_ends_among(cast, &|_| true)
}

/// The same, if only some instructions count.
pub fn other_ends_among(cast: Value, counts: &dyn Fn(&Value) -> bool) -> Option<Vec<Value>> {
    let users = |it: Value| it.users().into_iter().filter(counts);
    let addresses = flow::reachable([cast], |it| users(it).filter(|&it| keeps_address(it)));
    let mut ends = Vec::new();
    for &address in &addresses {
        for user in users(address).filter(|it| !addresses.contains(it)) {
            (user.is(Opcode::LLVMSub) || user.is(Opcode::LLVMICmp)).then_some(())?;
            ends.extend(casts_in(user.operand(u32::from(user.operand(0) == address)))?);
        }
    }
    Some(ends)
}

fn keeps_address(user: Value) -> bool {
    user.is(Opcode::LLVMPHI)
        || user.is(Opcode::LLVMFreeze)
        || (user.is(Opcode::LLVMAdd) && user.operand(1).as_int().is_some())
}

/// `None` unless the value is always an address.
pub fn casts_in(value: Value) -> Option<Vec<Value>> {
    let sources = |it: Value| match () {
        () if it.is(Opcode::LLVMPHI) => it.operands(),
        () if keeps_address(it) => vec![it.operand(0)],
        () => Vec::new(),
    };
    let all = flow::reachable([value], sources).into_iter().filter(|&it| !keeps_address(it));
    all.map(|it| it.is(Opcode::LLVMPtrToInt).then_some(it)).collect()
}
