//! Inlines callees into a region function, so that cuts can fall inside them and their accesses
//! can be told apart and moved.

use super::lifetimes::shares_little_stack;
use super::origins::Origins;
use super::{Allowance, Boundary, Hope, Obstacle, exits, marker, rounding};
use crate::edit::alternative;
use crate::fusion::{self, Forecast};
use crate::llvm::{Builder, Function, Opcode, Place, Predicate, Value};
use crate::program::{Program, known_callee};
use std::collections::HashMap;

const MOST_INSTRUCTIONS: usize = 16_000;
const MOST_TARGETS: usize = 6;
const MOST_DEPTH: usize = 8;

const TIDY: &str = "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg";
/// Joins the `return`s of a callee to the tests of its result, which makes error paths exits.
const THREAD: &str =
    "jump-threading,correlated-propagation,simplifycfg,instcombine<no-verify-fixpoint>";

/// How large inlining may make a loop of `own` instructions, or `whole` with all its callees.
pub(super) fn limit(
    own: usize,
    whole: usize,
    allowance: &mut Allowance,
) -> Result<usize, Obstacle> {
    if own > 2 * MOST_INSTRUCTIONS {
        return Err(Obstacle::TooLarge);
    }
    if own > allowance.most {
        return Err(Obstacle::OverBudget);
    }
    let most = allowance.most.min(MOST_INSTRUCTIONS);
    allowance.fell_short = most < MOST_INSTRUCTIONS && whole > most;
    // If most of it has to stay calls anyway, the summaries decide, and a large region only costs.
    Ok(if whole / 2 > most { most / 8 } else { most })
}

pub(super) fn flatten(
    program: &Program,
    function: Function,
    boundary: &Boundary,
    hope: Hope,
    most: usize,
) -> Result<(), Obstacle> {
    let mut hardened: HashMap<Function, Option<Function>> = HashMap::new();
    lower_constant_tests(function);
    for _ in 0..MOST_DEPTH {
        let mut size = function.instructions().count();
        if size > 2 * MOST_INSTRUCTIONS {
            return Err(Obstacle::TooLarge);
        }
        resolve_pointers(program, function, boundary, hope);
        let (before, may_run_ahead) = (size, exits::may_be_late(function));
        for (call, callee) in function
            .instructions()
            .filter_map(|call| Some((call, known_callee(call)?)))
            .collect::<Vec<_>>()
        {
            let callee_size = callee.instructions().count();
            // Ahead of an exit, a task has to test what a callee might get wrong.
            let may_stay = program.summary(callee).is_ok_and(|summary| summary.is_pure())
                && (!may_run_ahead || program.is_total(callee));
            if size + callee_size <= most
                && !may_stay
                && can_inline(program, function, callee, hope)
            {
                if hardened.is_empty() {
                    harden(function);
                }
                let Some(copy) = *hardened.entry(callee).or_insert_with(|| hardened_copy(callee))
                else {
                    continue;
                };
                call.set_called(copy);
                rounding::hide_constants(call, function);
                if call.inline() { size += callee_size } else { call.set_called(callee) }
            }
        }
        if size == before {
            break;
        }
        function.optimise(&format!("{TIDY},{THREAD}"));
    }
    // Tasks keep these variables elsewhere.
    function.instructions().filter(|call| call.is_lifetime_marker()).for_each(Value::erase);
    Ok(())
}

/// As LLVM is about to, before inlining can change the answers of `__builtin_constant_p` and
/// `__builtin_object_size`. This turns the calls that `_FORTIFY_SOURCE` cannot check into plain ones.
fn lower_constant_tests(function: Function) {
    let is_test = |name: String| {
        name.starts_with("llvm.objectsize.") || name.starts_with("llvm.is.constant.")
    };
    if function.instructions().filter_map(Value::callee).map(Function::name).any(is_test) {
        function.optimise(&format!("lower-constant-intrinsics,{TIDY}"));
    }
}

fn can_inline(program: &Program, function: Function, callee: Function, hope: Hope) -> bool {
    let has_simple_frame = callee.instructions().all(|instruction| match instruction.opcode() {
        Some(Opcode::LLVMAlloca) => {
            hope == Hope::Guarded
                || (instruction.block() == Some(callee.entry())
                    && instruction.operand(0).is_constant())
        }
        opcode => opcode != Some(Opcode::LLVMLandingPad),
    });
    !program.is_recursive(callee)
        && !["noreturn", "optnone", "naked"].iter().any(|name| callee.has(Place::Whole, name))
        && callee.has(Place::Whole, "strictfp") == function.has(Place::Whole, "strictfp")
        && ["target-features", "target-cpu", "denormal-fp-math"]
            .iter()
            .all(|key| callee.setting(key) == function.setting(key))
        && has_simple_frame
        && shares_little_stack(
            [function, callee].into_iter().flat_map(|owner| owner.entry().instructions()),
        )
        && callee.is_inline_viable()
}

/// Keeps the constants that inlining reveals from changing a floating-point result.
fn harden(copy: Function) {
    rounding::keep_unfolded(copy);
    fusion::split_unfused(copy);
}

/// A copy to inline, unless only the callee's own code is sure to round as it does.
fn hardened_copy(callee: Function) -> Option<Function> {
    (!rounding::must_stay_a_call(callee)).then_some(())?;
    let copy = callee.duplicate();
    fusion::pin(copy, &Forecast::new(copy, copy.instructions())).ok()?;
    harden(copy);
    lower_constant_tests(copy);
    Some(copy)
}

/// Replaces each call through a pointer that has few known targets by tests and direct calls.
fn resolve_pointers(program: &Program, function: Function, boundary: &Boundary, hope: Hope) {
    const RESOLVED: &str = "kpn.resolved";
    let is_indirect = |call: &Value| {
        call.is_call()
            && !call.called().is_constant()
            && !call.is_inline_assembly()
            && call.tag(RESOLVED).is_none()
    };
    let calls: Vec<Value> = function.instructions().filter(is_indirect).collect();
    if calls.is_empty() {
        return;
    }
    let origins = Origins::new(program, function, boundary);
    let targets: Vec<_> = calls.iter().map(|&call| origins.callees(call)).collect();
    for (call, (mut callees, has_others)) in
        calls.into_iter().zip(targets).filter(|(_, (callees, _))| callees.len() <= MOST_TARGETS)
    {
        if let (&[callee], true, Hope::Guarded) = (&callees[..], has_others, hope) {
            marker::call(&Builder::before(call), marker::EXPECT, &[call.called(), callee.value()]);
            call.set_called(callee);
            continue;
        }
        let last = if has_others { None } else { callees.pop() };
        for callee in callees {
            let direct = alternative(
                call,
                |builder| builder.compare(Predicate::LLVMIntEQ, call.called(), callee.value()),
                |builder| builder.copy(call),
            );
            direct.set_called(callee);
            call.set_tag(RESOLVED, Some(1));
        }
        last.inspect(|&callee| call.set_called(callee));
    }
}
