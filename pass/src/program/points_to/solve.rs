//! Solves for the points-to sets by visiting every instruction until nothing changes.

use super::{ERRNO, Growing, Object, ObjectId, PointsTo, Targets, extent};
use crate::llvm::{Builtin, Function, Module, Opcode, Place, Scalar, Value};
use crate::program::distances;
use crate::program::libc::{self, Bytes, Returns};
use crate::program::pointers::{is_allocation, is_foreign_allocation, is_made_from_integer, steps};
use kpn_network::Interval;
use std::collections::{BTreeMap, HashMap, HashSet};

const MOST_TARGETS: usize = 24;
const MOST_FIELDS: usize = 256;
/// Visits to instructions, after which every object counts as escaped.
const MOST_VISITS: usize = 4_000_000;

impl PointsTo {
    pub fn solve(module: Module, functions: &[Function]) -> Self {
        let instructions: Vec<Value> =
            functions.iter().rev().flat_map(|function| function.instructions()).collect();
        let mut solver = Self {
            module,
            objects: vec![Object { escaped: true, ..Object::default() }, Object::default()],
            ids: HashMap::new(),
            regrown: HashMap::new(),
            lines: Targets::default(),
            values: HashMap::new(),
            results: HashMap::new(),
            steps: functions.iter().flat_map(|&function| steps(function)).collect(),
            may_be_address: HashSet::new(),
            computes_addresses: instructions.iter().any(|&it| {
                it.is(Opcode::LLVMIntToPtr)
                    || (it.is(Opcode::LLVMPtrToInt)
                        && distances::other_ends(it).is_none()
                        && !is_moved_pointer(it))
            }),
            changed: true,
            gave_up: false,
        };
        solver.add_objects(&instructions);
        let mut visits = 0;
        while std::mem::take(&mut solver.changed) && !solver.gave_up {
            for &function in functions {
                if solver.is_entry(function) {
                    for parameter in function.parameters() {
                        solver.assign_anything(parameter);
                    }
                    solver.escape(&solver.returned_by(function));
                }
            }
            instructions.iter().for_each(|&instruction| solver.visit(instruction));
            if !solver.changed {
                instructions.iter().for_each(|&instruction| solver.settle(instruction));
            }
            visits += instructions.len();
            solver.gave_up = solver.changed && visits > MOST_VISITS;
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
            site.is(Opcode::LLVMAlloca) || is_allocation(**site) || is_foreign_allocation(**site)
        };
        for &site in globals.iter().chain(instructions.iter().filter(allocates)) {
            self.ids.insert(site, self.objects.len());
            self.objects.push(Object {
                site: Some(site),
                // The linker gives names to the ends of a section.
                escaped: (site.is_global() && (!site.is_local() || site.has_section()))
                    || is_foreign_allocation(site),
                ..Object::default()
            });
        }
        let regrows = |site: &&Value| {
            libc::lookup(**site)
                .is_some_and(|it| it.returns == Returns::Reallocation || it.allocates_into_first)
        };
        for &site in instructions.iter().filter(regrows) {
            self.regrown.insert(site, self.objects.len());
            self.objects.push(Object { site: Some(site), ..Object::default() });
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
        if ty.is_pointer() || constant.opcode().is_some() || constant.operands().is_empty() {
            self.expose_casts(constant);
            let bytes = at.shifted(self.bytes_of(constant));
            if ty.is_pointer() {
                self.store(&bytes, None, &self.targets(constant));
            } else if self.may_be_address(constant) {
                self.write_data(&bytes, constant.opcode().is_none().then_some(Scalar::Number));
            }
            return;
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
        if holds_pointers(value) && !self.ids.contains_key(&value) {
            let old = self.values.remove(&value).unwrap_or_default();
            let new = self.grow(old, targets);
            self.values.insert(value, new);
        }
    }

    fn assign_anything(&mut self, value: Value) {
        self.assign(value, &Targets::unknown());
        if !value.ty().is_pointer() {
            self.take_for_address(value);
        }
    }

    fn store(&mut self, bytes: &Targets, tag: Option<Scalar>, stored: &Targets) {
        for (&object, &range) in bytes.0.iter().filter(|_| !stored.0.is_empty()) {
            if self.has_escaped(object) {
                self.escape(stored);
                if !self.is_constant(object) {
                    continue;
                }
            }
            let contents = &mut self.objects[object].contents;
            let has_room = contents.len() < MOST_FIELDS || contents.contains_key(&(range, tag));
            let field = (if has_room { range } else { Interval::ALL }, tag);
            let old = contents.remove(&field).unwrap_or_default();
            let new = self.grow(old, stored);
            if self.has_escaped(object) {
                self.escape(&new.targets);
            }
            self.objects[object].contents.insert(field, new);
        }
    }

    /// Numbers and text may be addresses, which a later load takes for pointers.
    fn write_data(&mut self, bytes: &Targets, tag: Option<Scalar>) {
        self.store(bytes, tag, &Targets::unknown())
    }

    /// The trail of a pointer ends where it is read as numbers or text. True if there may be one.
    fn read_data(&mut self, bytes: &Targets, tag: Option<Scalar>) -> bool {
        let found = self.stored_in(bytes, tag);
        self.escape(&found);
        !found.0.is_empty()
    }

    /// The rules that need the other sets to be complete.
    fn settle(&mut self, instruction: Value) {
        if instruction.is(Opcode::LLVMPtrToInt) && !is_moved_pointer(instruction) {
            // The distance between two places says nothing of where they are, unless it is added to
            // the address of one of them.
            let own = self.targets(instruction.operand(0));
            let is_hidden = |other: &Value| {
                let other = self.targets(other.operand(0));
                let is_within = own.0.len() == 1 && other.0.keys().eq(own.0.keys());
                let has_escaped =
                    own.0.keys().chain(other.0.keys()).any(|&it| self.has_escaped(it));
                other.0.keys().any(|object| own.0.contains_key(object))
                    && (is_within || !has_escaped || !self.computes_addresses)
            };
            if !distances::other_ends(instruction).is_some_and(|ends| ends.iter().all(is_hidden)) {
                self.escape(&own);
            }
        } else if instruction.ty().is_pointer() && self.targets(instruction).0.is_empty() {
            // It can only be null, unless a rule here has missed its source.
            let follows = |user: &Value| {
                user.address().or(user.is_call().then(|| user.called())) == Some(instruction)
            };
            if instruction.users().iter().any(follows) {
                self.assign(instruction, &Targets::unknown());
            }
        }
    }

    fn visit(&mut self, instruction: Value) {
        use Opcode::*;
        self.follow_number(instruction);
        match instruction.opcode().expect("an instruction") {
            LLVMGetElementPtr if is_made_from_integer(instruction) => {
                self.assign(instruction, &Targets::unknown())
            }
            LLVMGetElementPtr => {
                let offsets = self.steps[&instruction];
                self.assign(instruction, &self.targets(instruction.operand(0)).shifted(offsets));
            }
            LLVMPtrToInt => self.assign(instruction, &self.targets(instruction.operand(0))),
            LLVMLoad => {
                let bytes =
                    self.targets(instruction.operand(0)).shifted(self.bytes_of(instruction));
                let tag = instruction.tagged_scalar();
                if holds_pointers(instruction) {
                    self.assign(instruction, &self.stored_in(&bytes, tag));
                }
                if !is_pointer(instruction) && self.read_data(&bytes, tag) {
                    self.take_for_address(instruction);
                }
            }
            LLVMStore => {
                let (value, tag) = (instruction.operand(0), instruction.tagged_scalar());
                let bytes = self.targets(instruction.operand(1)).shifted(self.bytes_of(value));
                self.store(&bytes, tag, &self.union(vec![value]));
                if !is_pointer(value) && self.may_be_address(value) {
                    self.write_data(&bytes, tag);
                }
            }
            LLVMCall | LLVMInvoke | LLVMCallBr => self.visit_call(instruction),
            LLVMRet => {
                let function = instruction.block().expect("an instruction").function();
                let old = self.results.remove(&function).unwrap_or_default();
                let new = self.grow(old, &self.union(instruction.operands()));
                self.results.insert(function, new);
                if instruction.operands().into_iter().any(|it| self.may_be_address(it)) {
                    self.take_for_address(function.value());
                }
            }
            LLVMIntToPtr | LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMVAArg | LLVMLandingPad
            | LLVMResume => {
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
                if self.may_be_address(argument) {
                    self.take_for_address(parameter);
                }
            }
            self.escape(&self.union(arguments[parameters.len()..].to_vec()));
            self.assign(call, &self.returned_by(callee));
            if self.may_be_address.contains(&callee.value()) {
                self.take_for_address(call);
            }
        }
        if !others {
            return;
        }
        // A function that is called with another signature than its own must expect anything.
        self.escape(&self.targets(call.called()));
        self.assign_anything(call);
        for (index, argument) in (0..).zip(arguments) {
            let targets = self.union(vec![argument]);
            let is_code = targets
                .0
                .keys()
                .any(|&object| self.site(object).and_then(Value::as_function).is_some());
            // Other functions may hand such an argument to a callback.
            let is_borrowed = call.callee().is_some_and(|callee| {
                callee.has(Place::Parameter(index), "nocapture")
                    && (call.builtin() == Builtin::Listed || callee.has(Place::Whole, "nocallback"))
            });
            if is_borrowed && !is_code {
                let bytes = targets.shifted(Interval::ALL);
                self.read_data(&bytes, None);
                self.write_data(&bytes, None);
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
        if known.allocates_into_first {
            self.store(&buffers[0], None, &Targets::of(self.regrown[&call]));
            if known.fills_line {
                let line = self.stored_in(&buffers[0], None).shifted(Interval::ALL);
                self.write_data(&line, None);
                self.lines.join(&line, 0);
            }
        } else if known.stores_end {
            self.read_data(&buffers[0], None);
            self.store(&buffers[1], None, &buffers[0]);
        } else if known.copies {
            self.copy(&buffers[0], &buffers[1], extent(&known.buffers[0].bytes));
        } else if known.effect != kpn_network::Effect::Heap
            && known.repeats.is_none_or(|byte| self.may_be_address(byte))
        {
            let tag = known.touches_numbers.then_some(Scalar::Number);
            for (buffer, bytes) in known.buffers.iter().zip(&buffers) {
                if buffer.writes {
                    self.write_data(bytes, tag);
                } else {
                    self.read_data(bytes, tag);
                }
            }
        }
        for &argument in &known.prints_addresses {
            self.escape(&self.union(vec![arguments[argument as usize]]));
        }
        match known.returns {
            Returns::Reallocation => {
                // The old object stands for the new one too, which keeps the pointers in it.
                let mut both = self.targets(arguments[0]);
                both.join(&Targets::of(self.regrown[&call]), 0);
                self.assign(call, &both);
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
            Returns::Foreign | Returns::File => self.assign(call, &Targets::unknown()),
            Returns::Number | Returns::Items(_) | Returns::Allocation => {}
        }
    }

    /// Keeps each field in its place where both ends of the copy are at one known offset. The copy
    /// may be read as any type.
    fn copy(&mut self, to: &Targets, from: &Targets, length: Interval) {
        let is_placed = |range: &Interval| length.len().is_some() && range.len() == length.len();
        for (&source, range) in &from.0 {
            if self.has_escaped(source) || !is_placed(range) || !to.0.values().all(is_placed) {
                self.store(
                    to,
                    None,
                    &self.stored_in(&Targets(BTreeMap::from([(source, *range)])), None),
                );
                continue;
            }
            let fields = self.objects[source]
                .contents
                .iter()
                .filter(|((field, _), _)| field.overlaps(*range));
            for (field, held) in fields
                .map(|((field, _), held)| (field.meet(*range), held.targets.clone()))
                .collect::<Vec<_>>()
            {
                let moved = |(&object, start): (&ObjectId, &Interval)| {
                    (object, field.plus(Interval::point(start.low - range.low)))
                };
                self.store(&Targets(to.0.iter().map(moved).collect()), None, &held);
            }
        }
    }
}

fn is_pointer(value: Value) -> bool {
    value.ty().is_pointer() || is_moved_pointer(value)
}

pub(super) fn holds_pointers(value: Value) -> bool {
    value.ty().holds_pointers() || is_moved_pointer(value)
}

/// Whether it is a pointer that LLVM only carries from place to place as an integer, as it does a
/// `std::unique_ptr`.
fn is_moved_pointer(word: Value) -> bool {
    let is_of_pointer = |access: Value| access.tagged_scalar() == Some(Scalar::Pointer);
    let stores_it =
        |it: Value| it.is(Opcode::LLVMStore) && it.operand(0) == word && is_of_pointer(it);
    word.block().is_some_and(|at| word.ty() == at.function().module().word())
        && (word.is(Opcode::LLVMPtrToInt) || (word.is(Opcode::LLVMLoad) && is_of_pointer(word)))
        && word.users().into_iter().all(stores_it)
}
