//! The names of each function's local variables, as a hint will meet them before any optimisation.
//! Whoever writes a hint has to know which names would lead to another variable, or to none.

use super::marks;
use crate::llvm::{Function, Loop, Opcode, Value};
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

const PROPERTY: &str = "kpn.locals\t";

/// Each name, and whether it stands for one object.
type Locals = BTreeMap<String, bool>;

thread_local! {
    /// For remarks, which must not need a change to the IR.
    static BY_FUNCTION: RefCell<HashMap<String, Locals>> = RefCell::default();
}

pub(super) fn remember(functions: &[Function]) {
    let described = functions.iter().filter(|it| it.first_location().is_some());
    BY_FUNCTION.set(described.map(|&it| (it.name(), locals_of(it))).collect());
}

fn locals_of(function: Function) -> Locals {
    let mut locals = Locals::new();
    for variable in function.instructions().filter(|it| it.is(Opcode::LLVMAlloca)) {
        let Some(name) = variable.variable_name() else { continue };
        let assigns = |it: &Value| {
            it.is(Opcode::LLVMStore) && it.operand(1) == variable && !it.operand(0).is_zero()
        };
        let is_reassigned = variable.held_type().is_some_and(|ty| ty.is_pointer())
            && variable.users().into_iter().filter(assigns).count() > 1;
        locals.entry(name).and_modify(|is_one| *is_one = false).or_insert(!is_reassigned);
    }
    locals
}

fn look_up(function: &str, name: &str) -> Option<bool> {
    BY_FUNCTION.with_borrow(|all| all.get(function)?.get(name).copied())
}

pub fn is_declared(function: &str, name: &str) -> bool {
    look_up(function, name).is_some()
}

pub fn is_one_object(function: &str, name: &str) -> bool {
    look_up(function, name) == Some(true)
}

/// So that they reach a later link, where other files' globals may have the same names.
pub(super) fn leave_with(of: Loop, function: &str) {
    let names =
        BY_FUNCTION.with_borrow(|all| Some(Vec::from_iter(all.get(function)?.keys().cloned())));
    if let Some(names) = names {
        marks::add_property(of, &format!("{PROPERTY}{}", names.join(" ")));
    }
}

/// The globals that have a namesake in the loop's function.
pub fn hidden_globals(of: Loop) -> Vec<String> {
    let variables = of.header().function().module().variables();
    let globals: Vec<String> = variables.into_iter().map(super::source_name).collect();
    let properties = of.properties();
    let names =
        properties.iter().filter_map(|it| it.strip_prefix(PROPERTY)).flat_map(|it| it.split(' '));
    names.map(String::from).filter(|name| globals.contains(name)).collect()
}
