//! Admits the calls of libc that tasks can run only at a price: those with hidden state, a callback
//! or a file of their own. On a rare path they stay side exits, which cost a network less.

use super::side_exits::USUAL;
use super::{Boundary, Obstacle, Variant, captures, exceptions, region_loop};
use crate::edit::{GENERATED, alternative, function_like};
use crate::llvm::{Builder, Function, Loop, Opcode, Place, Value};
use crate::program::cost::Profile;
use crate::program::libc::{self, Stream, admitted};
use crate::program::{Program, cold};
use kpn_network::Effect;

pub(super) fn admit(
    program: &Program,
    function: Function,
    boundary: &Boundary,
    variant: Variant,
) -> Result<(), Obstacle> {
    let (analyses, of) = region_loop(function)?;
    let is_candidate = |&call: &Value| {
        admitted::is_candidate(call) || libc::lookup(call).is_some_and(|it| it.may_throw)
    };
    let calls: Vec<Value> = of.instructions().filter(is_candidate).collect();
    if calls.is_empty() {
        return Ok(());
    }
    let profile = Profile::of(program, function, &analyses);
    let is_usual = |call: Value| {
        let block = call.block().expect("an instruction");
        // Each test of data halves the guess, so work that repeats counts as usual too.
        profile.chance(block, of) >= USUAL || profile.per_iteration(block, of) >= 1.0
    };
    let cold = cold::arms(&analyses, &of.blocks());
    let is_for_the_unit = |new: Value| {
        let block = new.block().expect("an instruction");
        variant == Variant::GrowingLists
            || profile.chance(block, of) >= USUAL
            || (!cold.iter().any(|&arm| analyses.dominates(arm, block))
                && !captures::is_kept_past_unit(of, new))
    };
    let is_opened_here = |file: Value| of.defines(file) && is_open(file) && is_usual(file);
    let (mut tokens, mut allocations) = (Vec::new(), Vec::new());
    for &call in &calls {
        let name = call.callee().expect("a direct call").name();
        match name.as_str() {
            _ if call.is_terminator()
                && (name.starts_with("strtok") || name.starts_with("lgamma")) => {}
            "strtok" | "strtok_r" => tokens.extend(string_of(boundary, call).map(|it| (call, it))),
            "fclose" if is_opened_here(call.operand(0)) => admitted::admit(call),
            _ if !admitted::is_candidate(call) => {
                allocations.extend(is_for_the_unit(call).then_some(call))
            }
            _ if name.starts_with("lgamma") => name_the_sign(call, &name),
            _ if name != "fclose" && is_usual(call) => admitted::admit(call),
            _ => {}
        }
    }
    allocations.into_iter().for_each(exceptions::allocate_without_throwing);
    name_the_strings(boundary, tokens);
    Ok(())
}

fn is_open(file: Value) -> bool {
    file.calls("fopen") || file.calls("fopen64")
}

/// For a call on a file that the unit opens, or that opens one. Reading may go ahead of output once
/// the path is checked. Any other use keeps its order with all input and output.
pub(super) fn effect_on_own_file(of: Loop, call: Value) -> Option<Effect> {
    let file = match libc::lookup(call)?.stream {
        Some(Stream::File(file)) => file,
        _ => call,
    };
    (of.defines(file) && is_open(file) && libc::lookup(file).is_some()).then_some(())?;
    let is_read_only = matches!(file.operand(1).as_string().as_deref(), Some("r" | "rb"));
    Some(if is_read_only { Effect::OwnInput } else { Effect::Volatile })
}

/// `lgamma` is `lgamma_r` and a store to `signgam`, which is then a cell like any other.
fn name_the_sign(call: Value, name: &str) {
    let builder = Builder::before(call);
    let (module, int) = (builder.module, builder.module.int(32));
    // glibc's other name for it is one that no program may define.
    let variable = match module.variable("signgam") {
        Some(own) if own.initializer().is_some() || own.held_type() != Some(int) => return,
        own => own.unwrap_or_else(|| module.declare_variable("__signgam", int)),
    };
    let name = format!("{name}_r");
    let ty = call.ty().function(&[call.ty(), module.pointer()]);
    if module.variable(&name).is_some()
        || module.function(&name).is_some_and(|own| own.has_body() || own.ty() != ty)
    {
        return;
    }
    let sign = builder.variable(int);
    let result = builder.call_named(&name, call.ty(), &[call.operand(0), sign]);
    result.callee().inspect(|callee| callee.add(Place::Whole, "nounwind", 0));
    builder.store(builder.read(sign), variable);
    call.replace_uses(result);
    call.erase();
}

/// The string that a call of `strtok` or `strtok_r` works on, if every way to it starts on one.
fn string_of(boundary: &Boundary, call: Value) -> Option<Value> {
    let cursor = call.arguments().get(2).copied();
    let is_sibling =
        |it: &Value| it.callee() == call.callee() && it.arguments().get(2).copied() == cursor;
    let function = call.block()?.function();
    let siblings: Vec<Value> = function.instructions().filter(is_sibling).collect();
    let starts: Vec<Value> = siblings.into_iter().filter(|it| !it.operand(0).is_zero()).collect();
    let [first] = starts[..] else { return None };
    let (analyses, of) = region_loop(function).ok()?;
    let is_before = |later: Value| {
        let (from, to) =
            (first.block().expect("an instruction"), later.block().expect("an instruction"));
        let code = from.instructions();
        let place = |it| code.iter().position(|&own| own == it);
        if from == to { place(first) <= place(later) } else { analyses.dominates(from, to) }
    };
    // Any other code that moves libc's own cursor is a side exit, after which no task runs.
    let is_only_here = |cursor: Value| {
        let variable = boundary.argument(cursor).unwrap_or(cursor);
        let is_harmless = |user: &Value| user.callee() == call.callee() || libc::is_hint(*user);
        variable.is(Opcode::LLVMAlloca) && variable.users().iter().all(is_harmless)
    };
    let is_often_null = |it: &Value| it.is(Opcode::LLVMPHI) || it.is(Opcode::LLVMSelect);
    (of.defines(first) && is_before(call) && cursor.is_none_or(is_only_here))
        .then(|| first.operand(0))
        .filter(|string| !is_often_null(string))
}

/// `tokens` are calls, each with its string. That may be the result of another of them.
fn name_the_strings(boundary: &Boundary, tokens: Vec<(Value, Value)>) {
    let may_be_null = |&(call, string): &(Value, Value)| {
        call.operand(0) == string && !is_in_a_variable(boundary, string)
    };
    let (tested, others): (Vec<_>, Vec<_>) = tokens.into_iter().partition(may_be_null);
    let name =
        |&(call, string): &(Value, Value)| name_the_string(&Builder::before(call), call, string);
    let named: Vec<Value> = others.iter().map(name).collect();
    // A null pointer goes on in an earlier string, so that call stays a side exit.
    for (call, _) in tested {
        let string = call.operand(0);
        alternative(call, |at| at.is_not_zero(string), |at| name_the_string(at, call, string));
    }
    for ((call, _), named) in others.into_iter().zip(named) {
        call.replace_uses(named);
        call.erase();
    }
}

fn is_in_a_variable(boundary: &Boundary, mut pointer: Value) -> bool {
    while pointer.is(Opcode::LLVMGetElementPtr) {
        pointer = pointer.operand(0);
    }
    boundary.argument(pointer).unwrap_or(pointer).held_type().is_some()
}

/// A call of a function that does the same, and also takes the string.
fn name_the_string(builder: &Builder, call: Value, string: Value) -> Value {
    let (callee, arguments) =
        (call.callee().expect("a direct call"), [vec![string], call.arguments()].concat());
    let name = format!("{}{}", admitted::IN_STRING, callee.name());
    let wrapper = builder.module.function(&name).unwrap_or_else(|| {
        let types: Vec<_> = arguments.iter().map(|it| it.ty()).collect();
        let wrapper = function_like(builder.block().function(), &name, call.ty().function(&types));
        wrapper.set(GENERATED, "yes");
        let inside = Builder::at_end(wrapper.add_block());
        inside.ret(inside.call(callee, &wrapper.parameters()[1..]));
        wrapper
    });
    builder.call(wrapper, &arguments)
}
