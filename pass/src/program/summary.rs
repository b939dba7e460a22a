//! What a call of a function does, as byte ranges along access paths from its arguments and from
//! globals. Paths that only complain, fail or set something up are left out: see [`super::cold`].

mod builder;
mod fills;

use super::cold::HotPart;
use super::effects::{Effects, MemoryLocation, Opaque, Reached, Touch};
use super::libc::{self, Bytes};
use super::points_to::Targets;
use super::{Program, known_callee};
use crate::llvm::{Function, Place, Value};
use kpn_network::{Effect, Interval};
use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

/// The instructions that may be summarised again for the constants of a call, and how deep.
const MOST_SPECIALISED: usize = 400_000;
const MOST_SPECIALISED_DEPTH: u32 = 4;

/// `root->a->b`: a parameter or a global, and the offset of each pointer that is loaded on the way.
#[derive(Clone, PartialEq)]
pub(super) struct Path {
    pub root: Value,
    pub loads: Vec<i128>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Range {
    pub path: Path,
    pub writes: bool,
    pub bytes: Interval,
    /// Where a path with loads may lead.
    pub targets: Targets,
}

#[derive(Clone, Default, PartialEq)]
pub struct Summary {
    /// What may be written, and what may be read before the call has written it.
    pub(super) ranges: Vec<Range>,
    /// The bytes of parameters and globals that every call writes.
    pub(super) fills: Vec<(Value, Interval)>,
    /// Those parameters of `ranges` that may not be pointed at a copy, as their values matter.
    pub(super) pinned: Vec<Value>,
    /// What is read and what is written through other pointers.
    pub(super) deep: [Targets; 2],
    /// It also follows pointers that have no path, to constants or to its own variables.
    pub(super) wanders: bool,
    pub(super) effect: Effect,
    pub(super) sets_errno: bool,
    /// The rest holds only if no cold path is taken, here or in a callee.
    pub bails_out: bool,
    pub looks_inside_files: bool,
}

/// The values of a call's integer arguments that are constant.
type Constants = Vec<Option<i64>>;

#[derive(Default)]
pub(super) struct Summaries {
    general: RefCell<HashMap<Function, Result<Rc<Summary>, Opaque>>>,
    hot_parts: RefCell<HashMap<Function, Rc<HotPart>>>,
    special: RefCell<HashMap<(Function, Constants), Rc<Summary>>>,
    specialised: Cell<usize>,
    depth: Cell<u32>,
}

impl Summary {
    /// Whether a call depends on nothing but the values of its arguments, and returns no more.
    pub fn is_pure(&self) -> bool {
        *self == Self { sets_errno: self.sets_errno, wanders: self.wanders, ..Self::default() }
    }

    /// Whether it only touches memory, and only along access paths.
    pub fn is_of_memory_alone(&self) -> bool {
        self.effect == Effect::None
            && !self.wanders
            && self.deep.iter().all(|targets| targets.0.is_empty())
    }

    /// Whether it accesses memory through a parameter that may be pointed at a copy.
    pub(super) fn can_move(&self, parameter: Value) -> bool {
        !self.pinned.contains(&parameter) && self.ranges.iter().any(|it| it.path.root == parameter)
    }

    pub(super) fn at(&self, call: Value) -> Effects {
        let mut touches = Vec::new();
        let callee = call.callee().expect("a direct call");
        for (index, argument) in (0..).zip(call.arguments()) {
            // Whatever a callee leaves unwritten of its result is undefined.
            for (attribute, writes) in [("sret", true), ("byval", false)] {
                if let Some(ty) = callee.attribute_type(Place::Parameter(index), attribute) {
                    let bytes = Bytes::Fixed(callee.module().size_of(ty));
                    let movable = !writes || callee.has(Place::Parameter(index), "nocapture");
                    let place = MemoryLocation::At {
                        pointer: argument,
                        operand: movable.then_some(index),
                        start: Interval::point(0),
                        bytes,
                    };
                    touches.push(Touch { place, writes, exact: true });
                }
            }
        }
        let given = |root: Value| match root.as_parameter() {
            Some((_, index)) => {
                (call.operand(index), (!self.pinned.contains(&root)).then_some(index))
            }
            None => (root, None),
        };
        for Range { path, writes, bytes, targets } in &self.ranges {
            let (from, operand) = given(path.root);
            let place = match path.loads.is_empty() {
                true => MemoryLocation::within(from, operand, *bytes),
                false => {
                    let reached = Reached { from, loads: path.loads.clone(), bytes: *bytes };
                    MemoryLocation::Somewhere(targets.clone(), Some(reached))
                }
            };
            touches.push(Touch { place, writes: *writes, exact: false });
        }
        for &(root, bytes) in &self.fills {
            let (pointer, operand) = given(root);
            let place = MemoryLocation::within(pointer, operand, bytes);
            touches.push(Touch { place, writes: true, exact: true });
        }
        for (targets, writes) in
            self.deep.iter().zip([false, true]).filter(|(targets, _)| !targets.0.is_empty())
        {
            let place = MemoryLocation::Somewhere(targets.clone(), None);
            touches.push(Touch { place, writes, exact: false });
        }
        let Self { effect, sets_errno, bails_out, .. } = *self;
        Effects { touches, effect, sets_errno, bails_out }
    }
}

impl Program {
    /// For any call of `function`.
    pub fn summary(&self, function: Function) -> Result<Rc<Summary>, Opaque> {
        let known = &self.summaries.general;
        if !known.borrow().contains_key(&function) {
            // Callees first, so that no chain of calls, however long, becomes one on our stack.
            let mut needed = HashSet::from([function]);
            let mut work = vec![function];
            while let Some(caller) = work.pop() {
                let callees = caller.instructions().filter_map(known_callee);
                work.extend(
                    callees.filter(|it| !known.borrow().contains_key(it) && needed.insert(*it)),
                );
            }
            for &member in self.functions.iter().filter(|member| needed.contains(member)) {
                if !known.borrow().contains_key(&member) {
                    self.summarise_cycle(self.cycles.get(&member).map_or(&[member], |cycle| cycle));
                }
            }
        }
        known.borrow()[&function].clone()
    }

    /// For this call of `callee`, whose constant arguments may give its ranges their ends.
    pub(super) fn summary_at(&self, call: Value, callee: Function) -> Result<Rc<Summary>, Opaque> {
        let (general, all) = (self.summary(callee)?, &self.summaries);
        let constants: Constants = call.arguments().into_iter().map(Value::as_int).collect();
        if constants.iter().all(Option::is_none)
            || general.ranges.iter().all(|range| range.bytes.len().is_some())
            || self.is_recursive(callee)
        {
            return Ok(general);
        }
        let key = (callee, constants);
        if let Some(known) = all.special.borrow().get(&key) {
            return Ok(known.clone());
        }
        let mut summary = general;
        if all.specialised.get() < MOST_SPECIALISED && all.depth.get() < MOST_SPECIALISED_DEPTH {
            all.specialised.set(all.specialised.get() + callee.instructions().count());
            all.depth.set(all.depth.get() + 1);
            summary = builder::specialise(self, callee, &key.1).map_or(summary, Rc::new);
            all.depth.set(all.depth.get() - 1);
        }
        all.special.borrow_mut().insert(key, summary.clone());
        Ok(summary)
    }

    /// Adds what the callback of a sort reads. `None` if it may do anything else.
    pub(super) fn add_comparisons(
        &self,
        sort: Value,
        (callback, size): (u32, u32),
        effects: &mut Effects,
    ) -> Option<()> {
        let callback = sort.operand(callback).as_function().filter(|&it| super::is_bound(it))?;
        let summary = self.summary(callback).ok()?;
        let only_reads = summary.ranges.iter().all(|it| !it.writes) && summary.deep[1].0.is_empty();
        (only_reads && summary.effect == Effect::None && !summary.bails_out).then_some(())?;
        let element = Interval::new(0, i128::from(sort.operand(size).as_int().unwrap_or(0)) - 1);
        let mut read = |place| effects.touches.push(Touch { place, writes: false, exact: false });
        for Range { path, bytes, targets, .. } in &summary.ranges {
            match (path.loads.is_empty(), path.root.is_argument()) {
                (true, true) if element.contains(*bytes) => {}
                (true, true) => read(MemoryLocation::within(sort.operand(0), None, Interval::ALL)),
                (true, false) => read(MemoryLocation::within(path.root, None, *bytes)),
                (false, _) => read(MemoryLocation::Somewhere(targets.clone(), None)),
            }
        }
        if !summary.deep[0].0.is_empty() {
            read(MemoryLocation::Somewhere(summary.deep[0].clone(), None));
        }
        // It may compare the addresses of elements, or take them for subscripts.
        if !summary.pinned.is_empty() || summary.ranges.is_empty() || summary.wanders {
            read(MemoryLocation::within(sort.operand(0), None, Interval::point(0)));
        }
        Some(())
    }

    /// Of a function that has a summary.
    pub fn hot_part(&self, function: Function) -> Rc<HotPart> {
        self.summaries.hot_parts.borrow()[&function].clone()
    }

    pub fn looks_inside_files(&self, instruction: Value) -> bool {
        let summary = known_callee(instruction).and_then(|callee| self.summary(callee).ok());
        libc::files::looks_inside(instruction) || summary.is_some_and(|it| it.looks_inside_files)
    }

    fn summarise_cycle(&self, members: &[Function]) {
        let Summaries { general, hot_parts, .. } = &self.summaries;
        general.borrow_mut().extend(members.iter().map(|&member| (member, Ok(Rc::default()))));
        for round in 0.. {
            let mut changed = false;
            for &member in members {
                let Ok(old) = general.borrow()[&member].clone() else { continue };
                let new = builder::summarise(self, member, (*old).clone(), round);
                changed |= new.as_ref().ok().map(|(summary, _)| summary) != Some(&old);
                let new = new.map(|(summary, hot)| {
                    hot_parts.borrow_mut().insert(member, Rc::new(hot));
                    Rc::new(summary)
                });
                general.borrow_mut().insert(member, new);
            }
            if !changed || !self.is_recursive(members[0]) {
                return;
            }
        }
    }
}
