//! Assumes that a loop which saves, sets and restores the rounding mode sets the one that it has.

use super::marker;
use crate::edit::alternative;
use crate::llvm::{Builder, Function, Loop, Opcode, Predicate, Value};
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
    let function = of.header().function();
    let front = function.entry().terminator();
    let questions: Vec<Value> = of.instructions().filter(|&it| libc::gets_rounding(it)).collect();
    questions.iter().for_each(|question| question.move_before(front));
    // There `fegetround` asks only the x87 unit, while `fesetround` sets SSE's mode too.
    if let Some(&mode) =
        questions.first().filter(|_| function.module().triple().starts_with("x86_64"))
    {
        const SSE_MODE_SHIFT: i64 = 3;
        const MODE_BITS: i64 = 0xc00;
        let (builder, ty) = (Builder::before(front), mode.ty());
        let control = builder.variable(ty);
        builder.call(builder.module.intrinsic("llvm.x86.sse.stmxcsr", &[]), &[control]);
        let shifted =
            builder.binary(Opcode::LLVMLShr, builder.read(control), ty.constant(SSE_MODE_SHIFT));
        let sse_mode = builder.binary(Opcode::LLVMAnd, shifted, ty.constant(MODE_BITS));
        marker::call(
            &builder,
            marker::EXPECT,
            &[builder.compare(Predicate::LLVMIntEQ, sse_mode, mode)],
        );
    }
}
