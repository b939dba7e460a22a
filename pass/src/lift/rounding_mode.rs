//! Assumes that a loop which saves, sets and restores the rounding mode sets the one that it has.

use crate::edit::alternative;
use crate::llvm::{Builder, Function, Loop, Predicate, Value};
use crate::program::libc;

/// Puts each `fesetround` on a path of its own, which is taken only if it changes the mode.
pub(super) fn set_only_if_changed(function: Function) {
    for set in function.instructions().filter(|&it| libc::sets_rounding(it)).collect::<Vec<_>>() {
        let is_same = |builder: &Builder| {
            let now = builder.call_named("fegetround", set.ty(), &[]);
            builder.compare(Predicate::LLVMIntEQ, now, set.operand(0))
        };
        alternative(set, is_same, |_| set.ty().zero());
    }
}

/// For a loop in which nothing is left that sets it.
pub(super) fn ask_in_front(of: Loop) {
    let front = of.header().function().entry().terminator();
    let questions: Vec<Value> = of.instructions().filter(|&it| libc::gets_rounding(it)).collect();
    questions.into_iter().for_each(|question| question.move_before(front));
}
