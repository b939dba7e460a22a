//! Follows address arithmetic back to the pointers that it starts from.

use super::libc;
use crate::llvm::{Analyses, Function, Module, Opcode, Place, Type, Value};
use kpn_network::Interval;
use std::collections::HashMap;

/// How often an interval may grow before it is taken to grow for ever.
const MOST_GROWTHS: u32 = 4;

/// Offsets of which no likely chain adds up to 2^31.
const NEAR: Interval = Interval { low: -(1 << 24), high: 1 << 24 };

/// Joins `new` into `old`, and gives up on the ends that keep moving.
pub fn widen(old: Interval, new: Interval, growths: u32) -> Interval {
    if growths < MOST_GROWTHS {
        return old.hull(new);
    }
    let low = if new.low < old.low { Interval::ALL.low } else { old.low };
    Interval::new(low, if new.high > old.high { Interval::ALL.high } else { old.high })
}

/// The offsets that a `getelementptr` can add. Its types only scale the indices: LLVM lets a
/// subscript leave its array, and makes such subscripts itself.
pub fn step(module: Module, gep: Value, index_range: &dyn Fn(Value) -> Interval) -> Interval {
    step_within(module, gep, index_range, &|_, offsets| offsets)
}

/// The [`step`] of each `getelementptr` in `function`.
pub fn steps(function: Function) -> Vec<(Value, Interval)> {
    let analyses = std::cell::LazyCell::new(|| Analyses::of(function));
    let geps = function.instructions().filter(|gep| gep.is(Opcode::LLVMGetElementPtr));
    geps.map(|gep| (gep, step(function.module(), gep, &|index| analyses.value_range(index))))
        .collect()
}

/// An array that a `getelementptr` subscripts, with all its dimensions.
pub struct Subscripted {
    pub array: Type,
    pub element: Type,
    pub is_last_member: bool,
}

/// As [`step`], where `confine` may narrow the offsets inside each array.
pub fn step_within(
    module: Module,
    gep: Value,
    index_range: &dyn Fn(Value) -> Interval,
    confine: &dyn Fn(Subscripted, Interval) -> Interval,
) -> Interval {
    let range = |index: Value| {
        index.as_int().map_or_else(|| index_range(index), |index| Interval::point(index.into()))
    };
    let scaled = |index, ty| range(index).times(Interval::point(module.size_of(ty).into()));
    let operands = gep.operands();
    let mut ty = gep.indexed_type();
    if !gep.ty().is_pointer() || !ty.is_storable() {
        return Interval::ALL;
    }
    let mut indices = operands.iter().copied().skip(1).peekable();
    let mut total = indices.next().map_or(Interval::point(0), |first| scaled(first, ty));
    let mut is_last_member = false;
    while indices.peek().is_some() {
        if ty.as_array().is_some() {
            let (array, mut inside) = (ty, Interval::point(0));
            while let Some(((element, _), index)) =
                ty.as_array().and_then(|array| Some((array, indices.next()?)))
            {
                inside = inside.plus(scaled(index, element));
                ty = element;
            }
            total = total.plus(confine(Subscripted { array, element: ty, is_last_member }, inside));
            continue;
        }
        let (fields, field) = (ty.fields(), indices.next().and_then(Value::as_int).unwrap_or(-1));
        let Some(&member) = usize::try_from(field).ok().and_then(|field| fields.get(field)) else {
            return Interval::ALL;
        };
        total = total.plus(Interval::point(module.field_offset(ty, field as u32).into()));
        (ty, is_last_member) = (member, field as usize + 1 == fields.len());
    }
    // LLVM splits `p[i - far]` into two steps that each wrap round the address space.
    let near = if module.word_bits() < 64 { NEAR } else { NEAR.times(Interval::point(1 << 32)) };
    if gep.is_inbounds() || near.contains(total) { total } else { Interval::ALL }
}

/// The pointers that `pointer` may be derived from, each with the offsets from it. The search
/// does not look into values for which `is_root` holds.
pub fn trace(
    module: Module,
    pointer: Value,
    index_range: &dyn Fn(Value) -> Interval,
    is_root: &dyn Fn(Value) -> bool,
) -> Vec<(Value, Interval)> {
    trace_by(pointer, Interval::point(0), &|gep, _| step(module, gep, index_range), is_root)
}

/// As [`trace`], for the address at `start` from `pointer`. `step` is given each `getelementptr`
/// with the offsets that are added to its result.
pub fn trace_by(
    pointer: Value,
    start: Interval,
    step: &dyn Fn(Value, Interval) -> Interval,
    is_root: &dyn Fn(Value) -> bool,
) -> Vec<(Value, Interval)> {
    let mut seen: HashMap<Value, (Interval, u32)> = HashMap::new();
    let mut roots = Vec::new();
    let mut work = vec![(pointer, start)];
    while let Some((value, mut offsets)) = work.pop() {
        let (known, growths) = seen.entry(value).or_insert((offsets, 0));
        if *growths > 0 && known.contains(offsets) {
            continue;
        }
        offsets = widen(*known, offsets, *growths);
        (*known, *growths) = (offsets, *growths + 1);
        match value.opcode().filter(|_| !is_root(value)) {
            Some(Opcode::LLVMGetElementPtr) if !is_made_from_integer(value) => {
                work.push((value.operand(0), offsets.plus(step(value, offsets))));
            }
            Some(Opcode::LLVMPHI | Opcode::LLVMFreeze) => {
                work.extend(value.operands().into_iter().map(|from| (from, offsets)))
            }
            Some(Opcode::LLVMSelect) => {
                work.extend([1, 2].map(|arm| (value.operand(arm), offsets)))
            }
            Some(Opcode::LLVMCall) if points_into_first(value) => {
                work.push((value.operand(0), Interval::ALL))
            }
            _ if value.is_zero() || value.is_undefined() || roots.contains(&value) => {}
            _ => roots.push(value),
        }
    }
    roots.into_iter().map(|root| (root, seen[&root].0)).collect()
}

/// Whether a `getelementptr` is an offset from null. If it is `inbounds`, it can only be null itself,
/// as on the path on which a container allocates nothing.
pub fn is_made_from_integer(offset: Value) -> bool {
    offset.operand(0).is_zero() && (offset.is_constant() || !offset.is_inbounds())
}

/// As `strchr` does.
fn points_into_first(call: Value) -> bool {
    libc::lookup(call)
        .is_some_and(|it| it.returns == libc::Returns::IntoFirst && !it.buffers.is_empty())
}

/// The offset from `root` as a constant and multiples of signed indices, if every step is
/// `inbounds`. Then no product or sum in it wraps round.
pub fn terms(
    module: Module,
    mut pointer: Value,
    root: Value,
) -> Option<(i128, Vec<(Value, i128)>)> {
    let (mut constant, mut terms) = (0, Vec::new());
    while pointer != root {
        (pointer.is(Opcode::LLVMGetElementPtr) && pointer.is_inbounds()).then_some(())?;
        let with_one_at = |index: Option<Value>| {
            let bytes = step(module, pointer, &|it| Interval::point((Some(it) == index).into()));
            (bytes.low == bytes.high).then_some(bytes.low)
        };
        let (fixed, indices) = (with_one_at(None)?, &pointer.operands()[1..]);
        for (place, &index) in indices.iter().enumerate() {
            (index.ty().int_bits()? <= module.word_bits()).then_some(())?;
            if index.as_int().is_none() && !indices[..place].contains(&index) {
                terms.push((index, with_one_at(Some(index))? - fixed));
            }
        }
        constant += fixed;
        pointer = pointer.operand(0);
    }
    Some((constant, terms))
}

/// Takes constant steps off a pointer.
pub fn constant_part(module: Module, mut pointer: Value) -> (Value, i128) {
    let mut offset = 0;
    while pointer.is(Opcode::LLVMGetElementPtr)
        && pointer.operands()[1..].iter().all(|index| index.as_int().is_some())
    {
        offset += step(module, pointer, &|_| Interval::ALL).low;
        pointer = pointer.operand(0);
    }
    (pointer, offset)
}

/// Whether `pointer` is the start of an object that no other such pointer leads into.
pub fn is_identified(pointer: Value) -> bool {
    pointer.held_type().is_some() || is_allocation(pointer)
}

pub fn is_allocation(pointer: Value) -> bool {
    libc::lookup(pointer).is_some_and(|call| call.allocates())
}

/// Also the result of `realloc`, which no pointer to the old block may be used for.
pub fn is_new_block(pointer: Value) -> bool {
    libc::lookup(pointer).is_some_and(|call| call.makes_object())
}

/// A call that its attributes declare an allocator. That makes a new object, but may keep its address.
pub fn is_foreign_allocation(pointer: Value) -> bool {
    pointer.is_call()
        && pointer
            .callee()
            .is_some_and(|callee| !callee.has_body() && callee.has(Place::Result, "noalias"))
        && libc::lookup(pointer).is_none()
}

/// The size of the object that starts at `pointer`.
pub fn object_size(module: Module, pointer: Value) -> Option<u64> {
    if pointer.calls("llvm.threadlocal.address.p0") {
        return object_size(module, pointer.operand(0));
    }
    if let Some(ty) = pointer.held_type().filter(|ty| ty.is_storable()) {
        let count = if pointer.is_variable() { 1 } else { pointer.operand(0).as_int()? };
        // A declaration may understate it, as `extern T array[]` and a linker's symbols do.
        let is_complete = !pointer.is_variable() || pointer.is_definitive();
        return module.size_of(ty).checked_mul(count.try_into().ok()?).filter(|_| is_complete);
    }
    if let Some((function, index)) = pointer.as_parameter() {
        return function
            .attribute_type(Place::Parameter(index), "byval")
            .map(|ty| module.size_of(ty));
    }
    libc::lookup(pointer)?.allocated_bytes()
}
