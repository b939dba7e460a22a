//! Hints whose variables are in other files than their loops. Under LTO each file attaches its own
//! part of such a hint, and only the link can tell that a part is missing.

use super::marks::{self, Promise};
use super::numbering::Loops;
use super::objects::{self, Subject};
use super::{function_named, variables};
use crate::llvm::{Diagnostic, Function, Loop, Module, Opcode, Severity};
use kpn_hints::{GLOBAL, Hint, Kind, nearest, without_layout};
use std::collections::BTreeSet;

const AWAITED: &str = "kpn.awaits\t";

/// In a file that lacks the hint's loop, marks the members and the exported functions' variables.
pub(super) fn mark_variables(
    module: Module,
    functions: &[Function],
    hint: &Hint,
    promise: &Promise,
) {
    for (side, name) in (0..).zip(&hint.variables) {
        // A static function may have a namesake in any file.
        let owner = match name.split_once(':') {
            Some((owner, _)) => {
                function_named(functions, owner).ok().filter(|it| !it.value().is_local())
            }
            None => name.contains('.').then_some(functions[0]),
        };
        let found =
            owner.and_then(|it| variables::find(module, functions, it, name, hint.bytes).ok());
        for pointer in found.into_iter().flatten() {
            let bytes = hint.bytes.or(pointer.bytes);
            marks::mark_pointer(pointer.before, pointer.value, promise, side, bytes);
        }
    }
}

/// Whether another file could have a variable that this one lacks.
pub(super) fn may_be_elsewhere(functions: &[Function], home: Function, name: &str) -> bool {
    match name.split_once(':') {
        Some((owner, _)) => function_named(functions, owner).is_err(),
        None if name.contains('.') => true,
        // Without their names, one of its own local variables could be meant.
        None => {
            !name.contains('#')
                && home
                    .instructions()
                    .any(|it| it.is(Opcode::LLVMAlloca) && it.variable_name().is_some())
        }
    }
}

/// The name of the objects that a hint's variable stands for, unless a mark will do.
pub(super) fn object_name(hint: &Hint, name: &str, is_found: bool) -> Option<String> {
    match () {
        () if !matches!(hint.kind, Kind::Scratch | Kind::Fifo) || name.contains('.') => None,
        () if name.contains(':') || !is_found => Some(name.trim_start_matches(GLOBAL).into()),
        () if name.find('#') > Some(0) => Some(format!("{}:{name}", hint.function)),
        () => None,
    }
}

pub(super) fn await_variable(of: Loop, promise: &Promise, side: u32, name: &str) {
    let name = without_layout(name).trim_start_matches(GLOBAL).replace(char::is_control, " ");
    marks::add_property(of, &format!("{AWAITED}{side}\t{name}\t{}", promise.write()));
}

/// At the link.
pub(super) fn warn_of_missing(module: Module, functions: &[Function]) {
    let read = |text: &str| {
        let (side, rest) = text.strip_prefix(AWAITED)?.split_once('\t')?;
        let (name, promise) = rest.split_once('\t')?;
        Some((Promise::read(promise)?, side.parse::<u32>().ok()?, name.to_owned()))
    };
    let awaited_in = |&function: &Function| {
        let properties: Vec<_> =
            Loops::of(function).all.iter().flat_map(|of| of.properties()).collect();
        properties.into_iter().filter_map(|text| read(&text))
    };
    let mut awaited: BTreeSet<_> = functions.iter().flat_map(awaited_in).collect();
    if awaited.is_empty() {
        return;
    }
    for mark in functions.iter().flat_map(|&function| marks::in_function(function)) {
        awaited.retain(|(promise, side, _)| (promise, *side) != (&mark.promise, mark.side));
    }
    let sites = functions.iter().flat_map(|it| it.instructions()).chain(module.variables());
    let objects: Vec<_> = sites.filter_map(|site| objects::of(module, site)).collect();
    let subjects: Vec<_> = functions.iter().flat_map(|&it| Subject::all_in(it)).collect();
    for (promise, _, name) in awaited {
        let mut own = subjects.iter().filter(|it| it.promise == promise && it.name == name);
        if !own.any(|subject| objects.iter().any(|object| subject.is(object))) {
            let nearest =
                nearest(&name, objects.iter().map(|it| &it.name).filter(|it| **it != name));
            let text = format!("{} matches nothing: no file has '{name}'{nearest}", promise.label);
            Diagnostic::general(Severity::Warning, functions[0], c"Hint", text).send();
        }
    }
}
