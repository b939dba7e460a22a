//! `error = fmax(error, fabs(x))`. `fmax` may return either of two zeros, so only magnitudes are folded.

use super::{Obstacle, marker, region_loop};
use crate::llvm::{Builder, Function, Opcode, RealPredicate, Value};
use crate::program::flow;

/// Turns each into a strict comparison, which is the same unless the total starts as NaN or -0.
pub(super) fn compare_instead(function: Function) -> Result<(), Obstacle> {
    let (_analyses, of) = region_loop(function)?;
    let front = flow::entering(of).ok_or(Obstacle::NotALoop)?;
    for total in
        of.header().phis().into_iter().filter(|it| matches!(it.ty().float_bytes(), Some(4 | 8)))
    {
        let is_step =
            |it: &Value| of.defines(*it) && (it.is(Opcode::LLVMPHI) || fold(*it).is_some());
        let steps = flow::reachable([total], |it| it.users().into_iter().filter(is_step));
        let entry = total.incoming_from(front).expect("a way in");
        let is_closed = |&step: &Value| match fold(step) {
            Some((old, ..)) => steps.contains(&old),
            None => step
                .incoming()
                .iter()
                .all(|&(way, from)| steps.contains(&way) || (step, from) == (total, front)),
        };
        let folds: Vec<Value> =
            of.instructions().filter(|it| steps.contains(it) && fold(*it).is_some()).collect();
        if folds.is_empty() || !steps.iter().all(is_closed) {
            continue;
        }
        let builder = Builder::before(front.terminator());
        let entry = builder.freeze(entry);
        let is_not_zero =
            builder.compare_reals(RealPredicate::LLVMRealONE, entry, entry.ty().zero());
        let is_plain =
            builder.binary(Opcode::LLVMOr, is_not_zero, builder.is_zero(builder.bits_of(entry)));
        marker::call(&builder, marker::REQUIRE, &[is_plain]);
        for call in folds {
            let ((old, new, beats), builder) = (fold(call).expect("a fold"), Builder::before(call));
            call.replace_uses(builder.select(builder.compare_reals(beats, new, old), new, old));
            call.erase();
        }
    }
    Ok(())
}

/// The total, the magnitude, and when that takes its place.
fn fold(call: Value) -> Option<(Value, Value, RealPredicate)> {
    let calls =
        |it: Value, stem: &str| it.callee().is_some_and(|it| it.value().name_starts_with(stem));
    let beats = match () {
        () if calls(call, "llvm.maxnum.f") => RealPredicate::LLVMRealOGT,
        () if calls(call, "llvm.minnum.f") => RealPredicate::LLVMRealOLT,
        () => return None,
    };
    let side = (0..2).find(|&side| calls(call.operand(side), "llvm.fabs."))?;
    Some((call.operand(1 - side), call.operand(side), beats))
}
