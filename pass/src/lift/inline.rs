//! Inlines callees into a region function, so that cuts can fall inside them and their accesses
//! can be told apart and moved. In a large loop only those are opened that a cut has to cross.

use super::lifetimes::{shares_little_stack, tag_variables};
use super::origins::Origins;
use super::{Boundary, LiftRequest, Obstacle, arrays, exits, marker, region_loop, rounding};
use crate::edit::alternative;
use crate::fusion::{self, Forecast};
use crate::llvm::{Builder, Function, Opcode, Place, Predicate, Value};
use crate::program::cost::Profile;
use crate::program::{Program, known_callee};
use std::collections::HashMap;

const MOST_INSTRUCTIONS: usize = 16_000;
const MOST_TARGETS: usize = 6;
const MOST_DEPTH: usize = 12;
/// In a large loop, a call with less of the work than this is known by its summary.
const LEAST_OPENED_SHARE: f64 = 0.15;

const TIDY: &str = "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg";
/// Joins the `return`s of a callee to the tests of its result, which makes error paths exits.
const THREAD: &str =
    "jump-threading,correlated-propagation,simplifycfg,instcombine<no-verify-fixpoint>";

/// Which calls to inline.
#[derive(Clone, Copy)]
pub(super) struct Limit {
    instructions: usize,
    /// There is no room for all of them.
    is_selective: bool,
}

/// For a loop of `own` instructions, or `whole` with all its callees.
pub(super) fn limit(
    own: usize,
    whole: usize,
    request: &mut LiftRequest,
) -> Result<Limit, Obstacle> {
    if own > 2 * MOST_INSTRUCTIONS {
        return Err(Obstacle::TooLarge);
    }
    if own > request.most {
        return Err(Obstacle::OverBudget);
    }
    let most = request.most.min(MOST_INSTRUCTIONS);
    request.fell_short = most < MOST_INSTRUCTIONS && whole > most;
    // Inlining shrinks code too, by up to a half.
    let is_selective = whole / 2 > most;
    Ok(Limit { instructions: if is_selective { own + most / 4 } else { most }, is_selective })
}

pub(super) fn flatten(
    program: &Program,
    function: Function,
    boundary: &Boundary,
    limit: Limit,
) -> Result<(), Obstacle> {
    let mut hardened: HashMap<Function, Option<Function>> = HashMap::new();
    lower_constant_tests(function);
    for _ in 0..MOST_DEPTH {
        let mut size = function.instructions().count();
        if size > 2 * MOST_INSTRUCTIONS {
            return Err(Obstacle::TooLarge);
        }
        resolve_pointers(program, function, boundary);
        let before = size;
        for (call, callee) in candidates(program, function, limit)? {
            let callee_size = callee.instructions().count();
            if size + callee_size <= limit.instructions && can_inline(program, function, callee) {
                if hardened.is_empty() {
                    harden(function);
                }
                let Some(copy) =
                    *hardened.entry(callee).or_insert_with(|| hardened_copy(program, callee))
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
    if boundary.is_sequence {
        let (analyses, of) = region_loop(function)?;
        tag_variables(function, &analyses, of, boundary.scoped.len());
    }
    // Tasks keep these variables elsewhere.
    function.instructions().filter(|call| call.is_lifetime_marker()).for_each(Value::erase);
    Ok(())
}

/// The calls that are worth opening, the most needed first.
fn candidates(
    program: &Program,
    function: Function,
    limit: Limit,
) -> Result<Vec<(Value, Function)>, Obstacle> {
    let calls = function.instructions().filter_map(|call| Some((call, known_callee(call)?)));
    let mut calls: Vec<(Value, Function)> = calls.collect();
    if calls.is_empty() {
        return Ok(calls);
    }
    let (may_run_ahead, (analyses, of)) = (exits::may_be_late(function), region_loop(function)?);
    calls.retain(|&(call, callee)| {
        // Ahead of an exit, a task has to test what a callee might get wrong.
        let may_stay = program.summary(callee).is_ok_and(|summary| summary.is_pure())
            && (!may_run_ahead || program.is_total(callee));
        !may_stay && arrays::can_hoist(of, call, callee)
    });
    if limit.is_selective {
        let profile = Profile::of(program, function, &analyses);
        let whole = profile.iteration_cost(of);
        let need = |&(call, callee): &(Value, Function)| match call
            .block()
            .filter(|&at| of.contains(at))
        {
            None => 0.0,
            Some(_) if program.summary(callee).is_err() => 1.0,
            Some(at) => profile.per_iteration(at, of) * program.call_cost(callee) / whole,
        };
        calls.retain(|call| need(call) >= LEAST_OPENED_SHARE);
        calls.sort_by(|a, b| need(b).total_cmp(&need(a)));
    }
    Ok(calls)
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

fn can_inline(program: &Program, function: Function, callee: Function) -> bool {
    !program.is_recursive(callee)
        && !["noreturn", "optnone", "naked"].iter().any(|name| callee.has(Place::Whole, name))
        && callee.has(Place::Whole, "strictfp") == function.has(Place::Whole, "strictfp")
        && ["target-features", "target-cpu", "denormal-fp-math"]
            .iter()
            .all(|key| callee.setting(key) == function.setting(key))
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
fn hardened_copy(program: &Program, callee: Function) -> Option<Function> {
    (!rounding::must_stay_a_call(callee)).then_some(())?;
    let copy = callee.duplicate();
    for (original, copied) in callee.instructions().zip(copy.instructions()) {
        program.points_to().mark_copy(original, copied);
    }
    fusion::pin(copy, &Forecast::new(copy, copy.instructions())).ok()?;
    harden(copy);
    lower_constant_tests(copy);
    Some(copy)
}

/// Replaces each call through a pointer that has few known targets by tests and direct calls.
fn resolve_pointers(program: &Program, function: Function, boundary: &Boundary) {
    const RESOLVED: &str = "kpn.resolved";
    let is_indirect = |call: &Value| {
        (call.is(Opcode::LLVMCall) || call.is(Opcode::LLVMInvoke))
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
        let (mut call, pointer) = (call, call.called());
        if has_others && !callees.is_empty() {
            call.set_tag(RESOLVED, Some(1));
            let is_known = |builder: &Builder| {
                let tests = callees
                    .iter()
                    .map(|it| builder.compare(Predicate::LLVMIntEQ, pointer, it.value()));
                let is_known = tests.reduce(|a, b| builder.binary(Opcode::LLVMOr, a, b));
                marker::call(builder, marker::EXPECT, &[is_known.expect("a callee")])
            };
            call = alternative(call, is_known, |builder| builder.copy(call));
        }
        let last = callees.pop();
        for callee in callees {
            let direct = alternative(
                call,
                |builder| builder.compare(Predicate::LLVMIntEQ, pointer, callee.value()),
                |builder| builder.copy(call),
            );
            direct.set_called(callee);
        }
        last.inspect(|&callee| call.set_called(callee));
    }
}
