//! Floating point that LLVM would compute differently in a task than in the plain build, because
//! its choice depends on the code around it. [`crate::fusion`] has the case of `a * b + c`.

use super::Obstacle;
use crate::llvm::{Analyses, Builder, Function, Loop, Opcode, Place, Value};
use crate::program::{Program, known_callee, libc};
use std::collections::HashSet;

pub(super) fn check(program: &Program, analyses: &Analyses, of: Loop) -> Result<(), Obstacle> {
    if allows_anything(of.header().function()) {
        return Ok(());
    }
    check_vectorisation(analyses, of.instructions())?;
    if program.module.is_whole_program() { check_folding(of) } else { Ok(()) }
}

/// Under `-ffast-math` no result is promised.
fn allows_anything(function: Function) -> bool {
    function.setting("unsafe-fp-math") == "true"
}

/// Whether only the callee's own code is sure to be vectorised as it is in the plain build.
pub(super) fn must_stay_a_call(callee: Function) -> bool {
    !allows_anything(callee)
        && check_vectorisation(&Analyses::of(callee), callee.instructions()).is_err()
}

fn is_inexact(instruction: Value) -> bool {
    libc::lookup(instruction).is_some_and(|call| call.is_inexact)
}

fn check_vectorisation(
    analyses: &Analyses,
    code: impl Iterator<Item = Value>,
) -> Result<(), Obstacle> {
    for instruction in code {
        // One that sets `errno` is never vectorised.
        if is_inexact(instruction)
            && !instruction.has_side_effects()
            && instruction.has_vector_variant()
        {
            return Err(Obstacle::VectorLibrary(instruction.location()));
        }
        let is_carried = instruction.is(Opcode::LLVMPHI) && instruction.ty().is_floating();
        let of =
            instruction.block().filter(|_| is_carried).and_then(|block| analyses.loop_at(block));
        if let Some(of) = of.filter(|of| of.allows_reordering() && !of.is_vectorised()) {
            return Err(Obstacle::Reordering(of.location()));
        }
    }
    Ok(())
}

/// In LTO the inliner has yet to run, and would decide otherwise for a gated loop or a task.
fn check_folding(of: Loop) -> Result<(), Obstacle> {
    let (mut work, mut seen) = (of.instructions().collect::<Vec<_>>(), HashSet::new());
    while let Some(instruction) = work.pop() {
        if is_inexact(instruction) && may_be_rewritten(instruction) {
            return Err(Obstacle::Folding(instruction.location()));
        }
        let callee = known_callee(instruction).filter(|&callee| seen.insert(callee));
        work.extend(callee.into_iter().flat_map(Function::instructions));
    }
    Ok(())
}

/// Whether a result anywhere may depend on which calls are inlined.
pub fn may_round_by_inlining(program: &Program) -> bool {
    program.functions.iter().any(|&function| {
        let is_open = |it: Value| {
            (is_inexact(it) && (it.has_vector_variant() || may_be_rewritten(it)))
                || (it.ty().is_floating() && function.fuses(it.ty()))
        };
        function.instructions().any(is_open) || must_stay_a_call(function)
    })
}

/// Whether constants from callers can make LLVM work a call out, or replace `pow` by cheaper steps.
fn may_be_rewritten(call: Value) -> bool {
    let arguments = call.arguments();
    let is_power_of_two = |value: f64| value.abs().log2().fract() == 0.0;
    let brings = |argument: &Value, is_special: &dyn Fn(f64) -> bool| {
        !argument.is_constant() && constants_for(*argument, 0).into_iter().any(is_special)
    };
    match arguments[..] {
        [base, exponent] if call.callee().is_some_and(|it| it.name().contains("pow")) => {
            brings(&exponent, &|it| [0.5, -0.5, 2.0, -1.0].contains(&it))
                || brings(&base, &|it| it == 10.0 || is_power_of_two(it))
        }
        // LLVM works in `double`, with the same libm, so only narrower results can differ.
        _ => call.ty().float_bytes() == Some(4) && arguments.iter().all(|it| brings(it, &|_| true)),
    }
}

/// The constants that `value` is in some calling context.
fn constants_for(value: Value, depth: u32) -> Vec<f64> {
    const MOST_DEPTH: u32 = 6;
    let sources: Vec<Value> = if let Some((function, index)) = value.as_parameter() {
        let calls = function.value().users().into_iter().filter(|it| it.callee() == Some(function));
        calls.map(|call| call.operand(index)).collect()
    } else if value.is(Opcode::LLVMLoad) && value.operand(0).is_variable() {
        let is_read_only = value.operand(0).users().iter().all(|it| it.is(Opcode::LLVMLoad));
        value.operand(0).initializer().filter(|_| is_read_only).into_iter().collect()
    } else if value.is_cast() {
        vec![value.operand(0)]
    } else {
        return value.as_real().or(value.as_int().map(|it| it as f64)).into_iter().collect();
    };
    let sources = sources.into_iter().filter(|_| depth < MOST_DEPTH);
    sources.flat_map(|source| constants_for(source, depth + 1)).collect()
}

/// Keeps the constants that inlining reveals from changing a result of libm, which LLVM folds with
/// other rounding, or of a comparison of bytes.
pub(super) fn keep_unfolded(function: Function) {
    function.instructions().filter(|&call| shows_difference(call)).for_each(libc::keep_unfolded);
    for call in function.instructions().filter(|&call| is_inexact(call)).collect::<Vec<_>>() {
        let is_intrinsic = call.callee().is_some_and(|it| it.name().starts_with("llvm."));
        match (is_intrinsic, allows_anything(function)) {
            (false, _) => libc::keep_unfolded(call),
            (true, false) => as_library_call(call).into_iter().for_each(libc::keep_unfolded),
            (true, true) => {}
        }
    }
}

/// Whether more than the sign of a comparison is used. LLVM's own gives 1 where glibc's gives the
/// difference.
fn shows_difference(call: Value) -> bool {
    ["memcmp", "strcmp", "strncmp"].iter().any(|name| call.calls(name))
        && libc::lookup(call).is_some()
        && !call
            .arguments()
            .iter()
            .any(|argument| argument.as_int().is_some() || argument.as_string().is_some())
        && call.users().iter().any(|user| user.predicate().is_none())
}

/// Keeps a callee that is about to be inlined from seeing its floating-point arguments, as in the
/// plain build. LLVM would pick other NaNs and zeros than the processor does.
pub(super) fn hide_constants(call: Value, function: Function) {
    if allows_anything(function) || function.module().is_whole_program() {
        return;
    }
    let entry = Builder::before(function.entry().terminator());
    for (index, constant) in (0..).zip(call.arguments()).filter(|(_, it)| it.as_real().is_some()) {
        call.set_operand(index, entry.read(entry.variable_holding(constant)).volatile());
    }
}

/// Does to an intrinsic such as `llvm.pow.f64` what the code generator would.
fn as_library_call(intrinsic: Value) -> Option<Value> {
    let (name, arguments) = (intrinsic.callee()?.name(), intrinsic.arguments());
    let [_, family, ty] = name.split('.').collect::<Vec<_>>()[..] else { return None };
    let is_x86 =
        || intrinsic.block().is_some_and(|it| it.function().module().triple().starts_with("x86"));
    let suffix = match ty {
        "f32" => "f",
        "f64" => "",
        "f80" => "l",
        "f128" if !is_x86() => "l",
        _ => return None,
    };
    arguments.iter().all(|argument| argument.ty() == intrinsic.ty()).then_some(())?;
    let (builder, name) = (Builder::before(intrinsic), format!("{family}{suffix}"));
    builder
        .module
        .function(&name)
        .is_none_or(|own| !own.has_body() && intrinsic.can_call(own))
        .then_some(())?;
    let call = builder.call_named(&name, intrinsic.ty(), &arguments);
    ["nounwind", "willreturn", "memory"].iter().for_each(|it| call.add_to_call(Place::Whole, it));
    intrinsic.replace_uses(call);
    intrinsic.erase();
    Some(call)
}
