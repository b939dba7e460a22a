//! Which objects each pointer may lead into: Andersen's analysis, with an interval of offsets for
//! each object so that the fields of a structure stay apart.
//!
//! An object is a variable, a function or an allocation site. It has *escaped* if code that is not
//! here may know its address, and [`UNKNOWN`] stands for all escaped and all foreign memory.
//! Letting an object escape is always safe, so that is also the answer to every limit.
//!
//! Only values of pointer type are followed. An address that becomes an integer, a floating-point
//! number or text has escaped, and a pointer that is made from any of those is [`UNKNOWN`]. Numbers
//! that follow from counters and small constants alone hold no address.

mod numbers;
mod solve;

use super::libc::Bytes;
use super::pointers::{step, widen};
use crate::llvm::{Function, Module, Opcode, Scalar, Value};
use kpn_network::Interval;
use std::collections::{BTreeMap, HashMap, HashSet};

pub type ObjectId = usize;
const UNKNOWN: ObjectId = 0;
const ERRNO: ObjectId = 1;
pub const SITE: &str = "kpn.site";

/// Objects, with the offsets in each.
#[derive(Clone, Default, PartialEq)]
pub struct Targets(pub BTreeMap<ObjectId, Interval>);

impl Targets {
    fn of(object: ObjectId) -> Self {
        Self(BTreeMap::from([(
            object,
            if object == UNKNOWN { Interval::ALL } else { Interval::point(0) },
        )]))
    }

    pub fn unknown() -> Self {
        Self::of(UNKNOWN)
    }

    pub fn errno() -> Self {
        Self::of(ERRNO)
    }

    pub fn shifted(mut self, by: Interval) -> Self {
        self.0.values_mut().for_each(|offsets| *offsets = offsets.plus(by));
        self
    }

    /// True if anything changed.
    pub fn join(&mut self, other: &Targets, growths: u32) -> bool {
        let before = self.clone();
        for (&object, &new) in &other.0 {
            self.0.entry(object).and_modify(|old| *old = widen(*old, new, growths)).or_insert(new);
        }
        *self != before
    }

    /// Whether it may lead to memory of which this module has no allocation site.
    pub fn includes_unknown(&self) -> bool {
        self.0.contains_key(&UNKNOWN)
    }

    pub fn includes_errno(&self) -> bool {
        self.0.contains_key(&ERRNO)
    }
}

/// Targets that only grow, and ever faster.
#[derive(Default)]
struct Growing {
    targets: Targets,
    growths: u32,
}

#[derive(Default)]
struct Object {
    site: Option<Value>,
    escaped: bool,
    /// The pointers that are stored in these bytes, by stores with such an alias tag.
    contents: BTreeMap<(Interval, Option<Scalar>), Growing>,
}

pub struct PointsTo {
    module: Module,
    objects: Vec<Object>,
    ids: HashMap<Value, ObjectId>,
    /// The buffers that `getline` may fill.
    lines: Targets,
    /// What each call of `realloc`, `getline` and their kin may make.
    regrown: HashMap<Value, ObjectId>,
    /// By instruction or parameter.
    values: HashMap<Value, Growing>,
    results: HashMap<Function, Growing>,
    /// What each `getelementptr` can add.
    steps: HashMap<Value, Interval>,
    /// The numbers that may be an address or a part of one, and the functions that return such.
    may_be_address: HashSet<Value>,
    /// The module does more with addresses as integers than take one from another.
    computes_addresses: bool,
    changed: bool,
    gave_up: bool,
}

/// The first `bytes` bytes from a pointer.
pub fn extent(bytes: &Bytes) -> Interval {
    let count = match bytes {
        Bytes::Fixed(bytes) => Some(i128::from(*bytes)),
        Bytes::Product(factors) => factors.iter().try_fold(1, |product: i128, factor| {
            product.checked_mul(u64::try_from(factor.as_int()?).ok()?.into())
        }),
        Bytes::Unbounded => None,
    };
    Interval::new(0, count.map_or(Interval::ALL.high, |count| count.max(1) - 1))
}

impl PointsTo {
    pub fn targets(&self, pointer: Value) -> Targets {
        if let Some(&object) = self.ids.get(&pointer) {
            return Targets::of(object);
        }
        if !pointer.is_constant() {
            let mut targets =
                self.values.get(&pointer).map(|known| known.targets.clone()).unwrap_or_default();
            if self.gave_up {
                targets.join(&Targets::unknown(), 0);
            }
            return targets;
        }
        match pointer.opcode() {
            Some(Opcode::LLVMGetElementPtr) if pointer.operand(0).is_zero() => Targets::unknown(),
            Some(Opcode::LLVMGetElementPtr) => {
                self.targets(pointer.operand(0))
                    .shifted(step(self.module, pointer, &|_| Interval::ALL))
            }
            _ if pointer.is_global() || pointer.is(Opcode::LLVMIntToPtr) => Targets::unknown(),
            _ => self.union(pointer.operands()),
        }
    }

    fn union(&self, values: Vec<Value>) -> Targets {
        let mut all = Targets::default();
        for value in values.into_iter().filter(|&value| solve::holds_pointers(value)) {
            all.join(&self.targets(value), 0);
        }
        all
    }

    /// The pointers that a load with that alias tag may find in `bytes`.
    pub fn stored_in(&self, bytes: &Targets, tag: Option<Scalar>) -> Targets {
        let mut found = Targets::default();
        for (&object, &range) in &bytes.0 {
            if self.has_escaped(object) && !self.is_constant(object) {
                found.join(&Targets::unknown(), 0);
            }
            for (&(field, stored_as), held) in &self.objects[object].contents {
                if field.overlaps(range) && tag.zip(stored_as).is_none_or(|(a, b)| a == b) {
                    found.join(&held.targets, 0);
                }
            }
        }
        found
    }

    /// Such as a class's table of virtual functions, which no other code can change.
    fn is_constant(&self, object: ObjectId) -> bool {
        let is_fixed = |it: Value| it.is_read_only() && it.is_definitive() && !it.is_preemptible();
        !self.gave_up && self.site(object).is_some_and(is_fixed)
    }

    pub fn lines(&self) -> Targets {
        if self.gave_up { Targets::unknown() } else { self.lines.clone() }
    }

    pub fn returned_by(&self, function: Function) -> Targets {
        if self.gave_up {
            Targets::unknown()
        } else {
            self.results.get(&function).map(|result| result.targets.clone()).unwrap_or_default()
        }
    }

    /// `from` and all that can be reached by following pointers, at any offset.
    pub fn closure(&self, from: &Targets) -> Targets {
        let mut all = from.clone().shifted(Interval::ALL);
        while all.join(&self.stored_in(&all, None).shifted(Interval::ALL), 0) {}
        all
    }

    /// Notes on `copy` which object `original` makes, if any.
    pub fn mark_copy(&self, original: Value, copy: Value) {
        if original.is_call() || original.is(Opcode::LLVMAlloca) {
            copy.set_tag(SITE, self.ids.get(&original).map(|&object| object as i64));
        }
    }

    /// Any bytes of the object that a marked copy stands for.
    pub fn object_of_copy(copy: Value) -> Option<Targets> {
        Some(Targets::of(copy.tag(SITE)? as ObjectId).shifted(Interval::ALL))
    }

    /// The objects that code can find if it starts with `values` and the module's variables.
    pub fn reachable_from(&self, values: impl Iterator<Item = Value>) -> Targets {
        let mut roots = Targets::default();
        values.chain(self.module.variables()).for_each(|it| _ = roots.join(&self.targets(it), 0));
        self.closure(&roots)
    }

    pub fn has_escaped(&self, object: ObjectId) -> bool {
        self.gave_up || self.objects[object].escaped
    }

    pub fn site(&self, object: ObjectId) -> Option<Value> {
        self.objects[object].site
    }

    pub fn may_share_object(&self, a: &Targets, b: &Targets) -> bool {
        let meets_unknown = |x: &Targets, y: &Targets| {
            x.0.contains_key(&UNKNOWN) && y.0.keys().any(|&object| self.has_escaped(object))
        };
        a.0.keys().any(|object| b.0.contains_key(object))
            || meets_unknown(a, b)
            || meets_unknown(b, a)
    }

    /// The functions here that `call` may run, and whether it may run others.
    pub fn callees(&self, call: Value) -> (Vec<Function>, bool) {
        self.functions_in(&self.targets(call.called()), call)
    }

    /// As [`Self::callees`], for a call of one of `targets`.
    pub fn functions_in(&self, targets: &Targets, call: Value) -> (Vec<Function>, bool) {
        let function = |&object: &ObjectId| {
            self.site(object)?.as_function().filter(|&f| super::is_bound(f) && call.can_call(f))
        };
        let known: Vec<Function> = targets.0.keys().filter_map(function).collect();
        let others = known.len() < targets.0.len() || call.is_inline_assembly();
        (known, others)
    }

    /// Whether code that is not here may call `function`.
    pub fn is_entry(&self, function: Function) -> bool {
        self.ids.get(&function.value()).is_none_or(|&object| self.has_escaped(object))
    }
}
