//! Which objects each pointer may lead into: Andersen's analysis, with an interval of offsets for
//! each object so that the fields of a structure stay apart.
//!
//! An object is a variable, a function or an allocation site. It has *escaped* if code that is not
//! here may know its address, and [`UNKNOWN`] stands for all escaped and all foreign memory.
//! Letting an object escape is always safe, so that is also the answer to every limit.

use super::libc::{self, Bytes, Returns};
use super::pointers::{step, widen};
use crate::llvm::{Function, Module, Opcode, Place, Value};
use kpn_network::Interval;
use std::collections::{BTreeMap, HashMap};

pub type ObjectId = usize;
const UNKNOWN: ObjectId = 0;
const ERRNO: ObjectId = 1;

const MOST_TARGETS: usize = 24;
const MOST_FIELDS: usize = 256;
/// Visits to instructions, after which every object counts as escaped.
const MOST_STEPS: usize = 4_000_000;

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
    /// The pointers that are stored in these bytes.
    contents: BTreeMap<Interval, Growing>,
}

pub struct PointsTo {
    module: Module,
    objects: Vec<Object>,
    ids: HashMap<Value, ObjectId>,
    /// By instruction or parameter.
    values: HashMap<Value, Growing>,
    results: HashMap<Function, Growing>,
    /// No integer ever becomes a pointer here, so taking a difference exposes nothing.
    forges_nothing: bool,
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

/// Queries.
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
            Some(Opcode::LLVMGetElementPtr) => {
                self.targets(pointer.operand(0))
                    .shifted(step(self.module, pointer, true, &|_| Interval::ALL))
            }
            _ if pointer.is_global() || pointer.is(Opcode::LLVMIntToPtr) => Targets::unknown(),
            _ => self.union(pointer.operands()),
        }
    }

    fn union(&self, values: Vec<Value>) -> Targets {
        let mut all = Targets::default();
        for value in values.into_iter().filter(|value| value.ty().holds_pointers()) {
            all.join(&self.targets(value), 0);
        }
        all
    }

    /// The pointers that may be stored in `bytes`.
    pub fn stored_in(&self, bytes: &Targets) -> Targets {
        let mut found = Targets::default();
        for (&object, &range) in &bytes.0 {
            if self.has_escaped(object) {
                found.join(&Targets::unknown(), 0);
            }
            for (_, held) in
                self.objects[object].contents.iter().filter(|(field, _)| field.overlaps(range))
            {
                found.join(&held.targets, 0);
            }
        }
        found
    }

    pub fn returned_by(&self, function: Function) -> Targets {
        if self.gave_up {
            Targets::unknown()
        } else {
            self.results.get(&function).map(|result| result.targets.clone()).unwrap_or_default()
        }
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
            self.site(object)?
                .as_function()
                .filter(|&f| f.value().is_definitive() && call.can_call(f))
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

/// Solving.
impl PointsTo {
    pub fn solve(module: Module, functions: &[Function]) -> Self {
        let instructions: Vec<Value> =
            functions.iter().rev().flat_map(|function| function.instructions()).collect();
        let mut solver = Self {
            module,
            objects: vec![Object { escaped: true, ..Object::default() }, Object::default()],
            ids: HashMap::new(),
            values: HashMap::new(),
            results: HashMap::new(),
            forges_nothing: !instructions
                .iter()
                .any(|instruction| instruction.is(Opcode::LLVMIntToPtr)),
            changed: true,
            gave_up: false,
        };
        solver.add_objects(&instructions);
        let mut steps = 0;
        while std::mem::take(&mut solver.changed) && !solver.gave_up {
            for &function in functions {
                if solver.is_entry(function) {
                    function
                        .parameters()
                        .into_iter()
                        .for_each(|parameter| solver.assign(parameter, &Targets::unknown()));
                    solver.escape(&solver.returned_by(function));
                }
            }
            instructions.iter().for_each(|&instruction| solver.visit(instruction));
            steps += instructions.len();
            solver.gave_up = solver.changed && steps > MOST_STEPS;
        }
        solver
    }

    fn add_objects(&mut self, instructions: &[Value]) {
        let globals: Vec<Value> = self
            .module
            .variables()
            .into_iter()
            .chain(self.module.functions().into_iter().map(Function::value))
            .collect();
        let allocates = |site: &&Value| {
            site.is(Opcode::LLVMAlloca) || libc::lookup(**site).is_some_and(|call| call.allocates())
        };
        for &site in globals.iter().chain(instructions.iter().filter(allocates)) {
            self.ids.insert(site, self.objects.len());
            self.objects.push(Object {
                site: Some(site),
                escaped: site.is_global() && !site.is_local(),
                ..Object::default()
            });
        }
        for variable in self.module.variables() {
            if let Some(initializer) = variable.initializer() {
                self.initialise(self.targets(variable), initializer);
            }
        }
        for alias in self.module.aliases() {
            self.escape(&self.union(alias.operands()));
        }
        instructions
            .iter()
            .flat_map(|instruction| instruction.operands())
            .for_each(|operand| self.expose_casts(operand));
    }

    fn initialise(&mut self, at: Targets, constant: Value) {
        let ty = constant.ty();
        if ty.is_pointer() || constant.opcode().is_some() {
            self.expose_casts(constant);
            let stored = if ty.is_pointer() { self.targets(constant) } else { Targets::unknown() };
            return self.store(&at.shifted(self.bytes_of(constant)), &stored);
        }
        for (index, member) in (0..).zip(constant.operands()) {
            let offset = if ty.fields().is_empty() {
                u64::from(index) * self.module.size_of(member.ty())
            } else {
                self.module.field_offset(ty, index)
            };
            self.initialise(at.clone().shifted(Interval::point(offset.into())), member);
        }
    }

    fn expose_casts(&mut self, constant: Value) {
        if constant.is_constant() && !constant.is_global() {
            if constant.is(Opcode::LLVMPtrToInt) {
                self.escape(&self.targets(constant.operand(0)));
            }
            constant.operands().into_iter().for_each(|operand| self.expose_casts(operand));
        }
    }

    fn bytes_of(&self, value: Value) -> Interval {
        extent(&if value.ty().is_storable() {
            Bytes::Fixed(self.module.stored_size_of(value.ty()))
        } else {
            Bytes::Unbounded
        })
    }

    fn escape(&mut self, targets: &Targets) {
        let mut work: Vec<ObjectId> = targets.0.keys().copied().collect();
        while let Some(object) = work.pop() {
            if !std::mem::replace(&mut self.objects[object].escaped, true) {
                self.changed = true;
                work.extend(
                    self.objects[object].contents.values().flat_map(|held| held.targets.0.keys()),
                );
            }
        }
    }

    fn grow(&mut self, mut set: Growing, by: &Targets) -> Growing {
        let mut by = by.clone();
        if set.targets.0.len() + by.0.len() > MOST_TARGETS {
            let (kept, dropped) = by
                .0
                .into_iter()
                .partition(|(object, _)| *object == ERRNO || set.targets.0.contains_key(object));
            self.escape(&Targets(dropped));
            by = Targets(kept);
            by.join(&Targets::unknown(), 0);
        }
        let objects = set.targets.0.len();
        if set.targets.join(&by, set.growths) {
            self.changed = true;
            set.growths += u32::from(objects == set.targets.0.len());
        }
        set
    }

    fn assign(&mut self, value: Value, targets: &Targets) {
        if value.ty().holds_pointers() && !self.ids.contains_key(&value) {
            let old = self.values.remove(&value).unwrap_or_default();
            let new = self.grow(old, targets);
            self.values.insert(value, new);
        }
    }

    fn store(&mut self, bytes: &Targets, stored: &Targets) {
        for (&object, &range) in bytes.0.iter().filter(|_| !stored.0.is_empty()) {
            if self.has_escaped(object) {
                self.escape(stored);
                continue;
            }
            let contents = &mut self.objects[object].contents;
            let field = if contents.len() < MOST_FIELDS || contents.contains_key(&range) {
                range
            } else {
                Interval::ALL
            };
            let old = contents.remove(&field).unwrap_or_default();
            let new = self.grow(old, stored);
            if self.has_escaped(object) {
                self.escape(&new.targets);
            }
            self.objects[object].contents.insert(field, new);
        }
    }

    /// Memory that is read or written as integers may still hold pointers, whose trail ends here.
    fn touch_as_data(&mut self, bytes: &Targets, writes: bool) {
        if writes {
            self.store(bytes, &Targets::unknown())
        } else {
            self.escape(&self.stored_in(bytes))
        }
    }

    fn visit(&mut self, instruction: Value) {
        use Opcode::*;
        let is_data = |value: Value| {
            !value.ty().is_pointer() && !value.ty().is_floating() && !value.is_constant()
        };
        match instruction.opcode().expect("an instruction") {
            LLVMGetElementPtr => {
                let offsets = step(
                    self.module,
                    instruction,
                    instruction.users().iter().any(|user| !user.is_access()),
                    &|_| Interval::ALL,
                );
                self.assign(instruction, &self.targets(instruction.operand(0)).shifted(offsets));
            }
            LLVMLoad if !instruction.ty().is_floating() => {
                let bytes =
                    self.targets(instruction.operand(0)).shifted(self.bytes_of(instruction));
                self.assign(instruction, &self.stored_in(&bytes));
                if is_data(instruction) {
                    self.touch_as_data(&bytes, false);
                }
            }
            LLVMStore => {
                let value = instruction.operand(0);
                let bytes = self.targets(instruction.operand(1)).shifted(self.bytes_of(value));
                self.store(&bytes, &self.union(vec![value]));
                if is_data(value) {
                    self.touch_as_data(&bytes, true);
                }
            }
            LLVMCall | LLVMInvoke | LLVMCallBr => self.visit_call(instruction),
            LLVMRet => {
                let function = instruction.block().expect("an instruction").function();
                let old = self.results.remove(&function).unwrap_or_default();
                let new = self.grow(old, &self.union(instruction.operands()));
                self.results.insert(function, new);
            }
            LLVMPtrToInt
                if self.forges_nothing
                    && instruction.users().iter().all(|&user| is_difference(user)) => {}
            LLVMPtrToInt | LLVMIntToPtr | LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMVAArg
            | LLVMLandingPad | LLVMResume => {
                self.escape(&self.union(instruction.operands()));
                self.assign(instruction, &Targets::unknown());
            }
            _ if instruction.ty().holds_pointers() => {
                self.assign(instruction, &self.union(instruction.operands()))
            }
            _ => {}
        }
    }

    fn visit_call(&mut self, call: Value) {
        let arguments = call.arguments();
        if let Some(known) = libc::lookup(call) {
            return self.visit_libc(call, &known, &arguments);
        }
        let (callees, others) = self.callees(call);
        for callee in callees {
            let parameters = callee.parameters();
            for (&parameter, &argument) in parameters.iter().zip(&arguments) {
                self.assign(parameter, &self.union(vec![argument]));
            }
            self.escape(&self.union(arguments[parameters.len()..].to_vec()));
            self.assign(call, &self.returned_by(callee));
        }
        if !others {
            return;
        }
        // A function that is called with another signature than its own must expect anything.
        self.escape(&self.targets(call.called()));
        self.assign(call, &Targets::unknown());
        for (index, argument) in (0..).zip(arguments) {
            let targets = self.union(vec![argument]);
            let is_code = targets
                .0
                .keys()
                .any(|&object| self.site(object).and_then(Value::as_function).is_some());
            if !is_code
                && call
                    .callee()
                    .is_some_and(|callee| callee.has(Place::Parameter(index), "nocapture"))
            {
                [false, true].into_iter().for_each(|writes| {
                    self.touch_as_data(&targets.clone().shifted(Interval::ALL), writes)
                });
            } else {
                self.escape(&targets);
            }
        }
    }

    fn visit_libc(&mut self, call: Value, known: &libc::Call, arguments: &[Value]) {
        let bytes = |buffer: &libc::Buffer| {
            self.targets(arguments[buffer.argument as usize]).shifted(extent(&buffer.bytes))
        };
        let buffers: Vec<Targets> = known.buffers.iter().map(bytes).collect();
        if known.stores_end {
            self.store(&buffers[1], &buffers[0]);
        } else if known.copies {
            self.copy(&buffers[0], &buffers[1], extent(&known.buffers[0].bytes));
        } else if known.effect != kpn_network::Effect::Heap
            && !call.callee().is_some_and(|callee| callee.name().contains("memset"))
        {
            known
                .buffers
                .iter()
                .zip(&buffers)
                .for_each(|(buffer, bytes)| self.touch_as_data(bytes, buffer.writes));
        }
        match known.returns {
            Returns::Reallocation => {
                self.escape(&self.targets(arguments[0]));
                self.assign(call, &Targets::unknown());
            }
            Returns::IntoFirst => self.assign(
                call,
                &self.targets(arguments[0]).shifted(
                    if known.buffers.is_empty() && arguments.len() == 1 {
                        Interval::point(0)
                    } else {
                        Interval::ALL
                    },
                ),
            ),
            Returns::Errno => self.assign(call, &Targets::errno()),
            Returns::Foreign => self.assign(call, &Targets::unknown()),
            Returns::Number | Returns::Items(_) | Returns::Allocation => {}
        }
    }

    /// Keeps each field in its place where both ends of the copy are at one known offset.
    fn copy(&mut self, to: &Targets, from: &Targets, length: Interval) {
        let is_placed = |range: &Interval| length.len().is_some() && range.len() == length.len();
        for (&source, range) in &from.0 {
            if self.has_escaped(source) || !is_placed(range) || !to.0.values().all(is_placed) {
                self.store(to, &self.stored_in(&Targets(BTreeMap::from([(source, *range)]))));
                continue;
            }
            let fields =
                self.objects[source].contents.iter().filter(|(field, _)| field.overlaps(*range));
            for (field, held) in fields
                .map(|(field, held)| (field.meet(*range), held.targets.clone()))
                .collect::<Vec<_>>()
            {
                let moved = |(&object, start): (&ObjectId, &Interval)| {
                    (object, field.plus(Interval::point(start.low - range.low)))
                };
                self.store(&Targets(to.0.iter().map(moved).collect()), &held);
            }
        }
    }
}

fn is_difference(instruction: Value) -> bool {
    instruction.is(Opcode::LLVMSub)
        && instruction.operands().iter().all(|operand| operand.is(Opcode::LLVMPtrToInt))
}
