//! Solves for the points-to sets by visiting every instruction until nothing changes.

use super::{ERRNO, Growing, Object, ObjectId, PointsTo, Targets, extent};
use crate::llvm::{Function, Module, Opcode, Place, Value};
use crate::program::libc::{self, Bytes, Returns};
use crate::program::pointers::step;
use kpn_network::Interval;
use std::collections::{BTreeMap, HashMap};

const MOST_TARGETS: usize = 24;
const MOST_FIELDS: usize = 256;
/// Visits to instructions, after which every object counts as escaped.
const MOST_STEPS: usize = 4_000_000;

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
