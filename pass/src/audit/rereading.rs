//! A network undoes the unit in which an address fails its test. The audit has to finish that unit,
//! although the stray write may have changed what was loaded in front of the loop. So its loop
//! loads such values again wherever it uses them.

use crate::lift::{Lifted, is_early_read};
use crate::llvm::{Builder, Opcode, Value};
use std::collections::HashSet;

/// `in_front` is in order. The new loads are not instrumented, as no claim describes them.
pub(super) fn at_each_use(lifted: &Lifted, in_front: &[Value]) {
    let mut stale: HashSet<Value> = HashSet::new();
    for &value in in_front {
        let is_derived = value.is_speculatable()
            && !value.is(Opcode::LLVMPHI)
            && value.operands().iter().any(|operand| stale.contains(operand));
        if is_derived || is_early_read(value) {
            stale.insert(value);
        }
    }
    let users = lifted.function.instructions().filter(|it| lifted.statements.contains_key(it));
    for user in users.collect::<Vec<_>>() {
        if !user.is(Opcode::LLVMPHI) {
            renew_operands(user, &stale);
            continue;
        }
        let incoming = user.incoming();
        for (index, &(value, from)) in incoming.iter().enumerate() {
            let end = from.terminator();
            if stale.contains(&value) && lifted.statements.contains_key(&end) {
                // Several edges from one block have to agree.
                let first = incoming.iter().position(|it| it.1 == from).filter(|&it| it < index);
                let fresh = first.map(|first| user.operand(first as u32));
                user.set_operand(index as u32, fresh.unwrap_or_else(|| renew(value, end, &stale)));
            }
        }
    }
}

fn renew(value: Value, before: Value, stale: &HashSet<Value>) -> Value {
    let copy = Builder::before(before).copy(value);
    renew_operands(copy, stale);
    copy
}

fn renew_operands(user: Value, stale: &HashSet<Value>) {
    for (index, operand) in (0..).zip(user.operands()).filter(|(_, it)| stale.contains(it)) {
        user.set_operand(index, renew(operand, user, stale));
    }
}
