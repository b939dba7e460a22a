//! Finds the pointers that a hint's name for a variable stands for, in clang's unoptimised IR.

use super::members::{self, Field};
use super::objects::allocations;
use crate::llvm::{Function, Module, Opcode, Value};
use crate::program::pointers::object_size;
use kpn_hints::{GLOBAL, nearest};

pub(super) struct Pointer {
    pub value: Value,
    /// Where it is available.
    pub before: Value,
    /// If it is only a part of its object.
    pub bytes: Option<u64>,
}

/// `name`, `#2`, `malloc#1`, each with an optional `function:` in front; `::global`; or
/// `structure.member`.
pub(super) fn find(
    module: Module,
    functions: &[Function],
    home: Function,
    name: &str,
    bytes: Option<u64>,
) -> Result<Vec<Pointer>, String> {
    let globals = || module.variables().into_iter().filter(|it| !it.is_read_only());
    if let Some(name) = name.strip_prefix(GLOBAL) {
        let found = globals().find(|it| it.name() == name).map(|it| pointers_of(it, home));
        return found.ok_or_else(|| {
            format!("this file has no global '{name}'{}", nearest(name, globals().map(Value::name)))
        });
    }
    let (owner, name) = match name.split_once(':') {
        Some((owner, name)) => (super::function_named(functions, owner)?, name),
        None => (home, name),
    };
    let whole = |value, before| Pointer { value, before, bytes: None };
    if name.contains('.') {
        return member(module, functions, name);
    }
    if name.contains('#') {
        let parameters =
            (1..).zip(owner.parameters()).map(|(k, it)| (format!("#{k}"), whole(it, start(owner))));
        let calls = allocations(owner)
            .into_iter()
            .filter_map(|(name, call)| Some((name, whole(call, call.next()?))));
        let (found, others): (Vec<_>, Vec<_>) = parameters
            .chain(calls)
            .filter(|(_, it)| it.value.ty().is_pointer())
            .partition(|it| it.0 == name);
        return found.into_iter().next().map(|(_, pointer)| vec![pointer]).ok_or_else(|| {
            let nearest = nearest(name, others.iter().map(|it| &it.0));
            format!("'{}' has no pointer '{name}'{nearest}", owner.name())
        });
    }

    let locals: Vec<Value> = owner.instructions().filter(|it| it.is(Opcode::LLVMAlloca)).collect();
    let own = format!("{}:{name}", owner.name());
    // Without debug information, only its size can tell which array is meant.
    let is_nameless = locals.iter().all(|local| local.variable_name().is_none());
    let by_size =
        |local: &Value| is_nameless && bytes.is_some() && object_size(module, *local) == bytes;
    let candidates: [Vec<Value>; 4] = [
        locals
            .iter()
            .copied()
            .filter(|it| it.variable_name().is_some_and(|it| it == name))
            .collect(),
        globals().filter(|&it| source_name(it) == own).collect(),
        locals.iter().copied().filter(by_size).collect(),
        globals().filter(|it| it.name() == name).collect(),
    ];
    match candidates.into_iter().find(|found| !found.is_empty()).as_deref() {
        Some(&[variable]) => Ok(pointers_of(variable, home)),
        Some(_) => Err(format!("'{}' has several variables that could be '{name}'", owner.name())),
        None => {
            let names = locals.iter().filter_map(|local| local.variable_name());
            let nearest = nearest(name, names.chain(globals().map(source_name)));
            let advice = if is_nameless { "; local variables have names only with -g" } else { "" };
            Err(format!("'{}' sees no variable '{name}'{nearest}{advice}", owner.name()))
        }
    }
}

fn start(function: Function) -> Value {
    let mut instructions = function.entry().instructions().into_iter();
    instructions.find(|it| !it.is(Opcode::LLVMAlloca)).expect("a block has a terminator")
}

/// The variable itself, or if it is a pointer, the values that it takes.
fn pointers_of(variable: Value, home: Function) -> Vec<Pointer> {
    if !variable.held_type().is_some_and(|ty| ty.is_pointer()) {
        let before = variable.block().and_then(|_| variable.next()).unwrap_or(start(home));
        return vec![Pointer { value: variable, before, bytes: None }];
    }
    let stores = variable
        .users()
        .into_iter()
        .filter(|it| it.is(Opcode::LLVMStore) && it.operand(1) == variable);
    match variable.is_variable() {
        true => loads_of(variable),
        false => stores
            .map(|store| Pointer { value: store.operand(0), before: store, bytes: None })
            .collect(),
    }
}

fn loads_of(address: Value) -> Vec<Pointer> {
    let loads =
        address.users().into_iter().filter(|it| it.is(Opcode::LLVMLoad) && it.ty().is_pointer());
    loads
        .filter_map(|load| Some(Pointer { value: load, before: load.next()?, bytes: None }))
        .collect()
}

fn member(module: Module, functions: &[Function], name: &str) -> Result<Vec<Pointer>, String> {
    let of_field = |Field { address, ty, .. }| {
        let inside =
            Pointer { value: address, before: address.next()?, bytes: Some(module.size_of(ty)) };
        Some(if ty.is_pointer() { loads_of(address) } else { vec![inside] })
    };
    Ok(members::named(module, functions, name)?
        .into_iter()
        .filter_map(of_field)
        .flatten()
        .collect())
}

/// Clang calls a function's static variable `function.variable`, and LLVM numbers copies and pieces.
pub fn source_name(global: Value) -> String {
    let name = global.name();
    let parts = name.split('.').filter(|part| !part.starts_with(|c: char| c.is_ascii_digit()));
    parts.collect::<Vec<_>>().join(":")
}
