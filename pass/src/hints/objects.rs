//! The names of objects, which profiles and hints share: `table`, `decode:work` or `setup:malloc#1`.
//!
//! A mark on a pointer helps only in the function that the loop is in. A hint about an object that is
//! made elsewhere, perhaps in another file, stays with the loop as a name. It then applies to each
//! pointer that can lead only to objects of that name.

use super::marks::{self, Promise};
use super::numbering::Loops;
use super::source_name;
use crate::llvm::{Function, Loop, Module, Opcode, Value};
use crate::program::pointers::object_size;
use crate::program::points_to::{PointsTo, Targets};
use crate::program::{known_callee, libc};
use kpn_profile::Object;
use std::collections::{HashMap, HashSet};

const ALLOCATION: &str = "kpn-name";
const PROPERTY: &str = "kpn.object\t";
const MOST_WRAPPER_INSTRUCTIONS: usize = 200;
const MOST_WRAPPER_DEPTH: u32 = 4;

/// `site` is a variable or a call that allocates.
pub fn of(module: Module, site: Value) -> Option<Object> {
    let is_pointer = site.held_type().is_some_and(|ty| ty.is_pointer());
    if site.is_variable() {
        return Some(Object { name: source_name(site), bytes: None, is_pointer });
    }
    if !site.is(Opcode::LLVMAlloca) {
        let name = allocation_name(site)?;
        return Some(Object { name, bytes: None, is_pointer });
    }
    let start =
        site.users().into_iter().filter(|it| it.is_lifetime_marker()).find_map(Value::location);
    let owner = start.or(site.block()?.function().first_location())?.subprogram_name();
    let name = format!("{owner}:{}", site.variable_name()?);
    Some(Object { name, bytes: object_size(module, site), is_pointer })
}

pub fn allocation_name(call: Value) -> Option<String> {
    call.is_call().then(|| call.call_setting(ALLOCATION))?
}

/// Each call that allocates or may lead to a wrapper, as `malloc#1`.
pub(super) fn allocations(function: Function) -> Vec<(String, Value)> {
    let mut counts: HashMap<String, u32> = HashMap::new();
    let named = |call: Value| {
        let name = call.called().name();
        let count = counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        (format!("{name}#{count}"), call)
    };
    function.instructions().filter(|&call| may_allocate(call)).map(named).collect()
}

fn may_allocate(call: Value) -> bool {
    if !call.is_call() || !call.ty().is_pointer() {
        return false;
    }
    match libc::lookup(call) {
        Some(known) => known.makes_object(),
        None => {
            call.callee().is_some_and(|callee| !callee.value().name_starts_with("llvm."))
                && call.arguments().iter().any(|it| it.ty().int_bits().is_some())
        }
    }
}

pub(super) fn name_allocations(function: Function) {
    for (name, call) in allocations(function) {
        call.set_on_call(ALLOCATION, &format!("{}:{name}", function.name()));
    }
}

/// Gives each call of a wrapper such as `xmalloc` a copy, whose block has that call's name.
pub(super) fn name_wrapped_blocks(functions: &[Function]) {
    let calls = functions.iter().flat_map(|function| function.instructions());
    let named = calls.filter_map(|it| Some((it, allocation_name(it)?)));
    for (call, name) in named.collect::<Vec<_>>() {
        pass_name_down(call, &name, MOST_WRAPPER_DEPTH);
    }
}

fn pass_name_down(call: Value, name: &str, depth: u32) {
    call.set_on_call(ALLOCATION, name);
    let is_wrapper = |callee: &Function| !returned_blocks(*callee, depth).is_empty();
    if let Some(wrapper) = known_callee(call).filter(is_wrapper) {
        let copy = wrapper.duplicate();
        call.set_called(copy);
        returned_blocks(copy, depth).into_iter().for_each(|it| pass_name_down(it, name, depth - 1));
    }
}

/// The calls whose blocks a small function returns, and whose sizes its caller may choose.
fn returned_blocks(function: Function, depth: u32) -> Vec<Value> {
    if depth == 0
        || function.instructions().count() > MOST_WRAPPER_INSTRUCTIONS
        || !function.is_inline_viable()
    {
        return Vec::new();
    }
    let is_block = |call: &Value| {
        let varies = |it: &Value| it.ty().int_bits().is_some() && it.as_int().is_none();
        may_allocate(*call)
            && call.arguments().iter().any(varies)
            && is_returned(*call)
            && known_callee(*call).is_none_or(|it| !returned_blocks(it, depth - 1).is_empty())
    };
    function.instructions().filter(is_block).collect()
}

/// Clang's unoptimised IR passes it through local variables.
fn is_returned(block: Value) -> bool {
    use Opcode::*;
    let (mut work, mut seen) = (vec![block], HashSet::new());
    while let Some(value) = work.pop() {
        for user in value.users() {
            let next = match user.opcode() {
                Some(LLVMRet) => return true,
                Some(LLVMStore) if user.operand(0) == value && user.operand(1).is(LLVMAlloca) => {
                    user.operand(1).users().into_iter().filter(|it| it.is(LLVMLoad)).collect()
                }
                Some(
                    LLVMGetElementPtr | LLVMPHI | LLVMSelect | LLVMPtrToInt | LLVMIntToPtr
                    | LLVMAdd | LLVMAnd,
                ) => vec![user],
                _ => Vec::new(),
            };
            work.extend(next.into_iter().filter(|&it| seen.insert(it)));
        }
    }
    false
}

/// What a hint says of all objects of one name.
pub struct Subject {
    pub promise: Promise,
    pub name: String,
    pub bytes: Option<u64>,
}

impl Subject {
    pub(super) fn add_to(&self, of: Loop) {
        let bytes = self.bytes.map_or(String::new(), |bytes| bytes.to_string());
        let name = self.name.replace(char::is_control, " ");
        marks::add_property(of, &format!("{PROPERTY}{bytes}\t{name}\t{}", self.promise.write()));
    }

    pub fn all_of(of: Loop) -> Vec<Self> {
        let read = |text: &String| {
            let (bytes, rest) = text.strip_prefix(PROPERTY)?.split_once('\t')?;
            let (name, promise) = rest.split_once('\t')?;
            let promise = Promise::read(promise)?;
            Some(Self { promise, name: name.into(), bytes: bytes.parse().ok() })
        };
        of.properties().iter().filter_map(read).collect()
    }

    pub fn all_in(function: Function) -> Vec<Self> {
        Loops::of(function).all.iter().flat_map(|&of| Self::all_of(of)).collect()
    }

    /// In a hint, the name of a pointer stands for what it points to. One with `bytes` may be about
    /// only a part of its object.
    pub fn is(&self, object: &Object) -> bool {
        object.name == self.name
            && !object.is_pointer
            && self.bytes.is_none_or(|bytes| object.bytes == Some(bytes))
    }

    pub fn covers(&self, module: Module, points_to: &PointsTo, targets: &Targets) -> bool {
        let object = |&id| of(module, points_to.site(id)?);
        !targets.0.is_empty()
            && targets.0.keys().all(|id| object(id).is_some_and(|it| self.is(&it)))
    }
}
