//! Makes a copy of the program's code round each `a * b + c` as the plain build does.
//!
//! Clang leaves it to LLVM whether `llvm.fmuladd` rounds once or twice. The code generator fuses it
//! if the processor has a fast instruction, but constant folding and the vectoriser make choices of
//! their own, which depend on the code around it. So a copy has the choice written out.

mod forecast;

pub use forecast::Forecast;

use crate::llvm::{Analyses, Builder, Function, Opcode, Predicate, Value};
use forecast::Vectorised;
use std::collections::HashMap;

/// A sum whose rounding cannot be told before it runs.
pub struct Unsettled(pub Value);

fn is_multiply_add(instruction: Value) -> bool {
    instruction.callee().is_some_and(|callee| callee.name().starts_with("llvm.fmuladd."))
}

/// The multiply-adds that the code generator would fuse, and the others.
fn by_fusion(function: Function) -> (Vec<Value>, Vec<Value>) {
    let mut fuses = HashMap::new();
    let all = function.instructions().filter(|&instruction| is_multiply_add(instruction));
    all.partition(|call| *fuses.entry(call.ty()).or_insert_with(|| function.fuses(call.ty())))
}

/// Writes out the roundings that `forecast` has for the code that was copied into `function`.
pub fn pin(function: Function, forecast: &Forecast) -> Result<(), Unsettled> {
    for call in by_fusion(function).0 {
        match forecast.of(call) {
            Some(vectorised) => pin_sum(call, vectorised).ok_or(Unsettled(call))?,
            None => fuse(call),
        }
    }
    Ok(())
}

/// For code into which inlining brings constants: LLVM would fold these with one rounding.
pub fn split_unfused(function: Function) {
    by_fusion(function).1.into_iter().for_each(split);
}

/// Runs `change`, which hides some of what LLVM knows of the loops of `function`, and pins the sums
/// that would be vectorised differently for that.
pub fn preserving(function: Function, change: impl FnOnce()) {
    let before = Forecast::new(function, function.instructions());
    change();
    let after = Forecast::new(function, function.instructions());
    for call in by_fusion(function).0.into_iter().filter(|&call| before.of(call) != after.of(call))
    {
        match before.of(call) {
            // One that was unsettled is outside every gated loop, and stays as it is.
            Some(vectorised) => pin_sum(call, vectorised).unwrap_or(()),
            None => fuse(call),
        }
    }
}

fn fuse(call: Value) {
    call.set_called(Builder::before(call).module.intrinsic("llvm.fma", &[call.ty()]));
}

fn split(call: Value) {
    let builder = Builder::before(call);
    let product = builder.binary(Opcode::LLVMFMul, call.operand(0), call.operand(1));
    call.replace_uses(builder.binary(Opcode::LLVMFAdd, product, call.operand(2)));
    call.erase();
}

/// Rounds twice in the iterations that the plain build runs as vectors, and once in the rest.
fn pin_sum(sum: Value, vectorised: Vectorised) -> Option<()> {
    let (step, leaves_last) = match vectorised {
        Vectorised::Wholly => {
            split(sum);
            return Some(());
        }
        Vectorised::InSteps { step, leaves_last } => (step, leaves_last),
        Vectorised::Unpredictably => return None,
    };
    let header = sum.operand(2).block()?;
    let analyses = Analyses::of(header.function());
    let of = analyses.loop_at(header)?;
    let (&[(latch, _)], &[first, second]) = (&of.exits()[..], &header.predecessors()[..]) else {
        return None;
    };
    let preheader = [(first, second), (second, first)].into_iter().find(|way| way.0 == latch)?.1;
    let backedges = analyses.expand(analyses.exit_count(of, latch)?, preheader.terminator())?;

    let front = Builder::before(preheader.terminator());
    let wide = front.module.int(64);
    let count = front.add(front.cast(backedges, wide, false), wide.constant((!leaves_last).into()));
    let as_vectors =
        front.subtract(count, front.binary(Opcode::LLVMURem, count, wide.constant(step)));
    let iteration = Builder::before(header.instructions()[0]).phi(wide);
    iteration.add_incoming(wide.zero(), preheader);
    iteration
        .add_incoming(Builder::before(latch.terminator()).add(iteration, wide.constant(1)), latch);

    // The other factor is 1, so neither form raises a flag of the other's.
    let builder = Builder::before(sum);
    let is_split = builder.compare(Predicate::LLVMIntULT, iteration, as_vectors);
    let (factor, one) = (sum.operand(1), sum.ty().real(1.0));
    let early = builder.select(is_split, factor, one);
    sum.set_operand(0, builder.binary(Opcode::LLVMFMul, sum.operand(0), early));
    sum.set_operand(1, builder.select(is_split, one, factor));
    fuse(sum);
    Some(())
}
