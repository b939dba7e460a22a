//! Follows address arithmetic back to the pointers that it starts from.

use super::libc;
use crate::llvm::{Module, Opcode, Place, Value};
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

/// The offsets that a `getelementptr` can add. A subscript is taken to stay inside its array,
/// though it may run from one row into the next; with `or_past`, it may point just past the end.
pub fn step(
    module: Module,
    gep: Value,
    or_past: bool,
    index_range: &dyn Fn(Value) -> Interval,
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
        if let Some((_, length)) = ty.as_array() {
            // A short array at the end of a structure is often allocated longer.
            let (bytes, open_ended) =
                (i128::from(module.size_of(ty)), length <= 1 || (is_last_member && length <= 8));
            let mut inside = Interval::point(0);
            while let Some(((element, _), index)) =
                ty.as_array().and_then(|array| Some((array, indices.next()?)))
            {
                inside = inside.plus(scaled(index, element));
                ty = element;
            }
            let last = bytes - if or_past { 0 } else { module.size_of(ty).into() };
            let bounded = inside.meet(Interval::new(0, last));
            total = total.plus(if open_ended || bounded.is_empty() || inside.low == inside.high {
                inside
            } else {
                bounded
            });
            continue;
        }
        let (fields, field) = (ty.fields(), indices.next().and_then(Value::as_int).unwrap_or(-1));
        let Some(&member) = usize::try_from(field).ok().and_then(|field| fields.get(field)) else {
            return Interval::ALL;
        };
        total = total.plus(Interval::point(module.field_offset(ty, field as u32).into()));
        (ty, is_last_member) = (member, field as usize + 1 == fields.len());
    }
    // LLVM splits `p[i - far]` into two steps that each wrap round a small address space.
    let may_wrap = module.word_bits() < 64 && !gep.is_inbounds() && !NEAR.contains(total);
    if may_wrap { Interval::ALL } else { total }
}

/// The pointers that `pointer` may be derived from, each with the offsets from it. The search
/// does not look into values for which `is_root` holds.
pub fn trace(
    module: Module,
    pointer: Value,
    index_range: &dyn Fn(Value) -> Interval,
    is_root: &dyn Fn(Value) -> bool,
) -> Vec<(Value, Interval)> {
    trace_from(module, pointer, Interval::point(0), index_range, is_root)
}

/// As [`trace`], for the address at `start` from `pointer`.
pub fn trace_from(
    module: Module,
    pointer: Value,
    start: Interval,
    index_range: &dyn Fn(Value) -> Interval,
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
            Some(Opcode::LLVMGetElementPtr) => {
                work.push((
                    value.operand(0),
                    offsets.plus(step(module, value, offsets.low < 0, index_range)),
                ));
            }
            Some(Opcode::LLVMPHI | Opcode::LLVMFreeze) => {
                work.extend(value.operands().into_iter().map(|from| (from, offsets)))
            }
            Some(Opcode::LLVMSelect) => {
                work.extend([1, 2].map(|arm| (value.operand(arm), offsets)))
            }
            _ if value.is_zero() || value.is_undefined() || roots.contains(&value) => {}
            _ => roots.push(value),
        }
    }
    roots.into_iter().map(|root| (root, seen[&root].0)).collect()
}

/// Whether a subscript of one row of `root` says nothing of where the access ends up.
pub fn has_rows(root: Value) -> bool {
    root.held_type()
        .and_then(|ty| ty.as_array())
        .is_some_and(|(element, _)| element.as_array().is_some())
}

/// Whether `pointer` is the start of an object that no other such pointer leads into.
pub fn is_identified(pointer: Value) -> bool {
    pointer.held_type().is_some() || libc::lookup(pointer).is_some_and(|call| call.allocates())
}

/// The size of the object that starts at `pointer`.
pub fn object_size(module: Module, pointer: Value) -> Option<u64> {
    if pointer.calls("llvm.threadlocal.address.p0") {
        return object_size(module, pointer.operand(0));
    }
    if let Some(ty) = pointer.held_type().filter(|ty| ty.is_storable()) {
        let count = if pointer.is_variable() { 1 } else { pointer.operand(0).as_int()? };
        // `extern T array[]`, and a structure that ends in one, have no size of their own here.
        let is_complete = !pointer.is_variable()
            || pointer.is_definitive()
            || (ty.as_array().is_none() && ty.fields().is_empty());
        return module.size_of(ty).checked_mul(count.try_into().ok()?).filter(|_| is_complete);
    }
    if let Some((function, index)) = pointer.as_parameter() {
        return function
            .attribute_type(Place::Parameter(index), "byval")
            .map(|ty| module.size_of(ty));
    }
    libc::lookup(pointer)?.allocated_bytes()
}
