//! Hints, from the file and from `kpn.h`. `docs/hints.md` is the manual.
//!
//! Names mean something only before inlining, so [`attach`] runs at the start of the pipeline and
//! writes each hint into the IR as [`marks`]. Everything later reads those, and never the file.

mod across;
mod annotations;
mod devices;
pub mod locals;
pub mod marks;
pub mod members;
pub mod numbering;
pub mod objects;
mod reorder;
mod variables;

pub use objects::allocation_name;
pub use reorder::reorder_sums;
pub use variables::source_name;

use crate::llvm::{Diagnostic, Function, Loop, Module, Severity, Value};
use crate::options::Options;
use kpn_hints::{Hint, Kind, nearest};
use marks::Promise;
use numbering::Loops;

/// Returns whether the module changed.
pub fn attach(module: Module, options: &Options) -> bool {
    let functions = defined_in(module);
    let names_everything = options.surveys();
    if names_everything || module.wants_missed_remarks() {
        locals::remember(&functions);
    }
    numbering::number(&functions, names_everything);
    if names_everything {
        members::tag(module, &functions);
    }
    let mut mistakes = annotations::translate(module);
    let is_annotated = mistakes.is_some();
    let hints = options.hints.iter().flat_map(|file| &file.hints);
    for hint in hints {
        let is_for_this_file = hint.file.as_ref().is_none_or(|file| *file == module.source_name());
        let has_loop = is_for_this_file && function_named(&functions, &hint.function).is_ok();
        if options.at_link && !has_loop {
            across::mark_variables(module, &functions, hint, &promise_of(hint));
        }
        if is_for_this_file && let Err(cause) = apply(module, &functions, hint, options.at_link) {
            let path = options.hints.as_ref().map_or("", |file| &file.path);
            let text = format!("{path}:{}: this hint matches nothing: {cause}", hint.line);
            mistakes.get_or_insert_default().push((functions[0], text));
        }
    }
    if names_blocks(options) {
        functions.iter().for_each(|&function| objects::name_allocations(function));
        objects::name_wrapped_blocks(&functions);
    }
    for (function, text) in mistakes.into_iter().flatten() {
        Diagnostic::general(Severity::Warning, function, c"Hint", text).send();
    }
    names_everything || is_annotated || options.hints.is_some()
}

/// Does what had to wait until the link had brought the files together. Returns whether the module
/// may have changed.
pub fn complete(module: Module, options: &Options) -> bool {
    if !module.is_whole_program() || !(options.surveys() || options.hints.is_some()) {
        return false;
    }
    if names_blocks(options) {
        objects::name_wrapped_blocks(&defined_in(module));
    }
    across::warn_of_missing(module, &defined_in(module));
    names_blocks(options)
}

fn defined_in(module: Module) -> Vec<Function> {
    module.functions().into_iter().filter(|function| function.has_body()).collect()
}

fn names_blocks(options: &Options) -> bool {
    let mut names = options.hints.iter().flat_map(|file| &file.hints).flat_map(|it| &it.variables);
    options.surveys() || names.any(|name| name.contains('#'))
}

fn function_named(functions: &[Function], name: &str) -> Result<Function, String> {
    functions.iter().copied().find(|function| function.name() == name).ok_or_else(|| {
        let nearest = nearest(name, functions.iter().map(|function| function.name()));
        format!("this file defines no function '{name}'{nearest}")
    })
}

fn promise_of(hint: &Hint) -> Promise {
    let names = hint.variables.iter().chain(&hint.call);
    let subjects: Vec<String> =
        names.map(|name| format!(" '{}'", kpn_hints::without_layout(name))).collect();
    let subjects =
        if subjects.is_empty() { String::new() } else { format!(" for{}", subjects.join(",")) };
    let label = format!("the {} hint{subjects} at line {}", hint.kind.name(), hint.line);
    Promise { kind: hint.kind, label }
}

/// With `at_link`, other files may have the variables.
fn apply(module: Module, functions: &[Function], hint: &Hint, at_link: bool) -> Result<(), String> {
    let promise = promise_of(hint);
    if let Some(device) = &hint.device {
        return devices::record(module, device.clone(), &promise, &hint.touches);
    }
    let function = function_named(functions, &hint.function)?;
    if let Some(name) = &hint.call {
        for call in calls(function, name)? {
            match hint.kind {
                Kind::Cut => marks::mark_place(call, &promise),
                _ => marks::mark_call(call, &promise, &hint.touches)?,
            }
        }
        return Ok(());
    }
    let loops = Loops::of(function);
    let chosen = choose_loops(&loops.all, hint)?;
    let find = |name: &String| match variables::find(module, functions, function, name, hint.bytes)
    {
        Err(_) if at_link && across::may_be_elsewhere(functions, function, name) => Ok(None),
        found => found.map(Some),
    };
    let found = hint.variables.iter().map(find).collect::<Result<Vec<_>, _>>()?;
    for ((side, name), pointers) in (0..).zip(&hint.variables).zip(found) {
        if let Some(name) = across::object_name(hint, name, pointers.is_some()) {
            let subject = objects::Subject { promise: promise.clone(), name, bytes: hint.bytes };
            chosen.iter().for_each(|&of| subject.add_to(of));
        }
        if pointers.is_none() {
            chosen.iter().for_each(|&of| across::await_variable(of, &promise, side, name));
        }
        for pointer in pointers.into_iter().flatten() {
            let bytes = hint.bytes.or(pointer.bytes);
            marks::mark_pointer(pointer.before, pointer.value, &promise, side, bytes);
        }
    }
    chosen.into_iter().for_each(|of| marks::mark_loop(of, &promise));
    Ok(())
}

fn choose_loops(loops: &[Loop], hint: &Hint) -> Result<Vec<Loop>, String> {
    let (function, count) = (&hint.function, loops.len());
    let outermost: Vec<Loop> = loops.iter().copied().filter(|of| of.parent().is_none()).collect();
    match hint.number {
        _ if loops.is_empty() => Err(format!("'{function}' has no loop")),
        Some(number) => loops
            .get(number as usize - 1)
            .map(|&of| vec![of])
            .ok_or(format!("the last loop of '{function}' is number {count}")),
        None if hint.kind.has_sides() || hint.kind == Kind::LeaveAlone => Ok(loops.to_vec()),
        None if outermost.len() == 1 => Ok(outermost),
        None => Err(format!("'{function}' has {count} loops, so it needs `loop`")),
    }
}

/// `*` stands for every call through a pointer.
fn calls(function: Function, name: &str) -> Result<Vec<Value>, String> {
    let callee = |call: Value| call.called().as_function().map_or("*".into(), Function::name);
    let all: Vec<Value> = function
        .instructions()
        .filter(|call| call.is_call() && !call.is_inline_assembly())
        .collect();
    let found: Vec<Value> = all.iter().copied().filter(|&call| callee(call) == name).collect();
    if found.is_empty() {
        let names = all.into_iter().map(callee).filter(|name| !name.starts_with("llvm."));
        return Err(format!(
            "'{}' has no call of '{name}'{}",
            function.name(),
            nearest(name, names)
        ));
    }
    Ok(found)
}
