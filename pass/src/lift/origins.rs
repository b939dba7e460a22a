//! Carries the module's points-to facts over to the pointers of a region function.

use super::promises::Promises;
use super::{Boundary, captures, marker};
use crate::llvm::{Block, Function, Opcode, Place, Value};
use crate::program::libc::{self, Returns};
use crate::program::pointers::{
    constant_part, is_identified, is_made_from_integer, is_new_block, step, steps, trace_by,
};
use crate::program::points_to::{PointsTo, Targets};
use crate::program::{Program, flow, is_bound, known_callee};
use kpn_network::Interval;
use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

/// Where a pointer may lead.
#[derive(Clone, Default, PartialEq)]
pub(super) struct PointsToSet {
    pub targets: Targets,
    /// Variables and allocations of the region function itself.
    locals: Vec<Value>,
    /// It came out of memory, so it may lead to any local whose address was stored.
    was_stored: bool,
    anything: bool,
}

impl PointsToSet {
    pub fn stored(targets: Targets) -> Self {
        Self { targets, was_stored: true, ..Self::default() }
    }

    fn anything() -> Self {
        Self { anything: true, was_stored: true, ..Self::default() }
    }

    fn join(&mut self, other: PointsToSet, growths: u32) {
        self.targets.join(&other.targets, growths);
        let new: Vec<Value> =
            other.locals.into_iter().filter(|local| !self.locals.contains(local)).collect();
        self.locals.extend(new);
        self.was_stored |= other.was_stored;
        self.anything |= other.anything;
    }

    pub fn shifted(self, by: Interval) -> Self {
        Self { targets: self.targets.shifted(by), ..self }
    }

    /// All of it in the module's terms, if its locals have a place there.
    pub fn in_module(&self) -> Option<Targets> {
        let mut all = Some(self.targets.clone()).filter(|_| !self.anything)?;
        for &local in &self.locals {
            all.join(&PointsTo::object_of_copy(local)?, 0);
        }
        Some(all)
    }

    pub fn may_be_local(&self) -> bool {
        !self.locals.is_empty()
    }

    /// Whether a callee may get at one of its locals, if it is given `arguments`.
    pub fn has_local_for(&self, arguments: &[PointsToSet]) -> bool {
        self.locals.iter().any(|local| {
            local.may_be_captured() || arguments.iter().any(|other| other.locals.contains(local))
        })
    }

    pub fn is_known(&self) -> bool {
        !self.anything
    }
}

pub(super) struct Origins<'a> {
    program: &'a Program,
    boundary: &'a Boundary,
    pub promises: Promises<'a>,
    /// For the instructions that make a pointer otherwise than by arithmetic.
    made: HashMap<Value, PointsToSet>,
    /// What each `getelementptr` can add.
    steps: HashMap<Value, Interval>,
    /// The allocations whose addresses no statement of the loop can load.
    uncaptured: HashSet<Value>,
}

impl<'a> Origins<'a> {
    pub fn new(program: &'a Program, function: Function, boundary: &'a Boundary) -> Self {
        use Opcode::*;
        let is_source = |value: &Value| {
            let is_derived = match value.opcode() {
                Some(LLVMGetElementPtr) => !is_made_from_integer(*value),
                opcode => matches!(opcode, Some(LLVMPHI | LLVMSelect | LLVMFreeze)),
            };
            value.ty().is_pointer() && !is_derived
        };
        let sources: Vec<Value> = function.instructions().filter(is_source).collect();
        let states = marker::find(function, marker::STATE).into_iter().filter_map(Value::block);
        let in_loop = LazyCell::new(|| flow::reachable(states, Block::predecessors));
        let is_uncaptured = |&it: &Value| {
            is_new_block(it)
                && it.block().is_some_and(|at| in_loop.contains(&at))
                && !captures::is_captured_in(&in_loop, it)
        };
        let mut origins = Self {
            uncaptured: sources.iter().copied().filter(is_uncaptured).collect(),
            program,
            boundary,
            promises: Promises::new(function, boundary),
            steps: steps(function).into_iter().collect(),
            made: sources.iter().map(|&source| (source, PointsToSet::default())).collect(),
        };
        for round in 0.. {
            let mut changed = false;
            for &source in &sources {
                let mut reach = origins.made[&source].clone();
                reach.join(origins.evaluate(source), round);
                changed |= origins.made.insert(source, reach.clone()) != Some(reach);
            }
            if !changed {
                break;
            }
        }
        origins
    }

    fn evaluate(&self, source: Value) -> PointsToSet {
        let (points_to, anything) = (self.program.points_to(), PointsToSet::anything());
        if is_identified(source) || is_new_block(source) {
            return PointsToSet { locals: vec![source], ..PointsToSet::default() };
        }
        if source.is(Opcode::LLVMLoad) {
            let address = self.reach_so_far(source.operand(0));
            let last = i128::from(self.program.module.size_of(source.ty())) - 1;
            let held = |at: Targets| {
                points_to.stored_in(&at.shifted(Interval::new(0, last)), source.tagged_scalar())
            };
            return address.in_module().map(held).map_or(anything, PointsToSet::stored);
        }
        match (libc::lookup(source).map(|call| call.returns), known_callee(source)) {
            (Some(Returns::IntoFirst), _) => {
                self.reach_so_far(source.operand(0)).shifted(Interval::ALL)
            }
            (Some(Returns::Errno), _) => PointsToSet::stored(Targets::errno()),
            (Some(Returns::Foreign | Returns::File), _) => PointsToSet::stored(Targets::unknown()),
            (_, Some(callee)) => PointsToSet::stored(points_to.returned_by(callee)),
            _ => anything,
        }
    }

    /// A pointer that seems to lead nowhere may lead anywhere.
    pub fn reach(&self, pointer: Value) -> PointsToSet {
        let reach = self.reach_so_far(pointer);
        let is_empty = reach.targets.0.is_empty() && reach.locals.is_empty();
        if is_empty { PointsToSet::anything() } else { reach }
    }

    fn reach_so_far(&self, pointer: Value) -> PointsToSet {
        let mut all = PointsToSet::default();
        let step = |gep, _| {
            self.steps
                .get(&gep)
                .copied()
                .unwrap_or_else(|| step(self.program.module, gep, &|_| Interval::ALL))
        };
        for (root, offsets) in trace_by(pointer, Interval::point(0), &step, &|_| false) {
            let in_host = || PointsToSet {
                targets: self.program.points_to().targets(self.in_host(root)),
                ..PointsToSet::default()
            };
            let reach = self.made.get(&root).cloned().unwrap_or_else(in_host);

            all.join(reach.shifted(offsets), 0);
        }
        all
    }

    pub fn host(&self) -> Function {
        self.boundary.host
    }

    /// The host's own value for a parameter; any other value stands for itself.
    pub fn in_host(&self, value: Value) -> Value {
        self.boundary.argument(value).unwrap_or(value)
    }

    /// The functions here that `call` is likely to run, and whether it may run others.
    pub fn callees(&self, call: Value) -> (Vec<Function>, bool) {
        let reach = self.reach(call.called());
        let (known, others) = self.program.points_to().functions_in(&reach.targets, call);
        let others = others || reach.anything;
        match others && known.is_empty() {
            true => ([self.stored_at_same_offset(call), self.in_same_slot(call)].concat(), true),
            false => (known, others),
        }
    }

    /// A guess, for a virtual function of an object that has escaped.
    fn in_same_slot(&self, call: Value) -> Vec<Function> {
        let (module, pointer) = (self.program.module, call.called());
        let slot = pointer.is(Opcode::LLVMLoad).then(|| constant_part(module, pointer.operand(0)));
        let Some((_, offset)) = slot.filter(|(table, _)| table.is(Opcode::LLVMLoad)) else {
            return Vec::new();
        };
        // The Itanium ABI puts two words in front of the first function.
        let offset = offset as i64 + 2 * module.size_of(module.pointer()) as i64;
        let tables = module.variables().into_iter().filter(|it| it.name_starts_with("_ZTV"));
        let entries =
            tables.filter_map(|it| it.constant_at(offset, module.pointer())?.as_function());
        let mut found = Vec::new();
        for function in entries.filter(|&it| is_bound(it) && call.can_call(it)) {
            found.extend((!found.contains(&function)).then_some(function));
        }
        found
    }

    /// A guess, for a method of a structure that has escaped.
    fn stored_at_same_offset(&self, call: Value) -> Vec<Function> {
        let (module, pointer) = (self.program.module, call.called());
        if !pointer.is(Opcode::LLVMLoad) {
            return Vec::new();
        }
        let (_, offset) = constant_part(module, pointer.operand(0));
        let is_merge = |it: &Value| it.is(Opcode::LLVMSelect) || it.is(Opcode::LLVMPHI);
        let is_method = |function: &Function| {
            let values =
                flow::reachable([function.value()], |it| it.users().into_iter().filter(is_merge));
            let mut stores =
                values.into_iter().flat_map(Value::users).filter(|it| it.is(Opcode::LLVMStore));
            call.can_call(*function)
                && is_bound(*function)
                && stores.any(|it| constant_part(module, it.operand(1)).1 == offset)
        };
        self.program.functions.iter().copied().filter(is_method).collect()
    }

    /// Whether `restrict` or a hint keeps the bytes of two roots apart, though they may be in one object.
    pub fn are_restricted(&self, a: Value, b: Value) -> bool {
        let excludes = |a: Value, b: Value| {
            a != b && has_attribute(a, "noalias") && (b.is_argument() || is_identified(b))
        };
        let is_promised = self.promises.are_disjoint(a, b);
        let (a, b) = (self.in_host(a), self.in_host(b));
        is_promised || excludes(a, b) || excludes(b, a)
    }

    /// Whether two sets of bytes are apart even where they are in one object.
    pub fn are_other_members(&self, a: &PointsToSet, b: &PointsToSet) -> bool {
        let is_placed = |it: &PointsToSet| {
            let has_site = |&object: &_| self.program.points_to().site(object).is_some();
            it.is_known() && !it.may_be_local() && it.targets.0.keys().all(has_site)
        };
        let is_apart = |(object, bytes): (&_, &Interval)| {
            b.targets.0.get(object).is_none_or(|other| !other.overlaps(*bytes))
        };
        is_placed(a) && is_placed(b) && a.targets.0.iter().all(is_apart)
    }

    /// Whether two different roots may lead into one object. `None` is a callee's own pointer.
    pub fn may_alias(
        &self,
        a: (Option<Value>, &PointsToSet),
        b: (Option<Value>, &PointsToSet),
    ) -> bool {
        if let Some((a, b)) = a.0.zip(b.0).map(|(a, b)| (self.in_host(a), self.in_host(b)))
            && (are_apart(a, b) || are_apart(b, a))
        {
            return false;
        }
        let (a, b) = (a.1, b.1);
        let meets_local = |a: &PointsToSet, b: &PointsToSet| {
            let is_captured = |it: &Value| !self.uncaptured.contains(it) && it.may_be_captured();
            let may_be_found = |&it: &Value| {
                let object = PointsTo::object_of_copy(it).filter(|_| !b.anything);
                object.is_none_or(|it| self.program.points_to().may_share_object(&it, &b.targets))
            };
            let is_loaded = |it: &Value| b.was_stored && is_captured(it) && may_be_found(it);
            a.locals.iter().any(|it| b.locals.contains(it) || is_loaded(it))
        };
        let meets_anything = |a: &PointsToSet, b: &PointsToSet| {
            a.anything && (b.anything || !b.targets.0.is_empty())
        };
        self.program.points_to().may_share_object(&a.targets, &b.targets)
            || [(a, b), (b, a)].iter().any(|(a, b)| meets_local(a, b) || meets_anything(a, b))
    }
}

/// An object that the host makes is not one that it was given, whoever calls it.
fn are_apart(a: Value, b: Value) -> bool {
    let is_copy = has_attribute(a, "byval");
    a != b
        && (is_copy || (is_identified(a) && !a.is_global()))
        && (b.is_argument() || is_identified(b))
}

fn has_attribute(value: Value, name: &str) -> bool {
    value.as_parameter().is_some_and(|(host, index)| host.has(Place::Parameter(index), name))
}
