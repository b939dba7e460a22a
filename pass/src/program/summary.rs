//! What a call of a function does, as byte ranges of its arguments and of globals.

use super::effects::{Effects, Opaque, OpaqueKind, Touch, Whereabouts};
use super::libc::{self, Bytes, Returns};
use super::pointers::{step, trace_by, widen};
use super::points_to::{Targets, extent};
use super::{Program, known_callee};
use crate::llvm::{Analyses, Function, Opcode, Place, Value};
use kpn_network::{Effect, Interval};
use std::rc::Rc;

#[derive(Clone, Default, PartialEq)]
pub struct Summary {
    /// A parameter or a global, whether it is written, and the bytes.
    pub(super) ranges: Vec<(Value, bool, Interval)>,
    /// What is read and what is written through other pointers.
    pub(super) deep: [Targets; 2],
    pub(super) effect: Effect,
    pub(super) sets_errno: bool,
    pub looks_inside_files: bool,
}

impl Summary {
    /// Whether a call depends on nothing but the values of its arguments, and returns no more.
    pub fn is_pure(&self) -> bool {
        *self == Self { sets_errno: self.sets_errno, ..Self::default() }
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
                    let place = Whereabouts::At {
                        pointer: argument,
                        operand: movable.then_some(index),
                        start: Interval::point(0),
                        bytes,
                    };
                    touches.push(Touch { place, writes, exact: true });
                }
            }
        }
        for &(root, writes, range) in &self.ranges {
            let (pointer, operand) = match root.as_parameter() {
                Some((_, index)) => (
                    call.operand(index),
                    callee.has(Place::Parameter(index), "nocapture").then_some(index),
                ),
                None => (root, None),
            };
            let (start, bytes) =
                range.len().map_or((range, 1), |bytes| (Interval::point(range.low), bytes as u64));
            touches.push(Touch {
                place: Whereabouts::At { pointer, operand, start, bytes: Bytes::Fixed(bytes) },
                writes,
                exact: false,
            });
        }
        for (targets, writes) in
            self.deep.iter().zip([false, true]).filter(|(targets, _)| !targets.0.is_empty())
        {
            touches.push(Touch {
                place: Whereabouts::Somewhere(targets.clone()),
                writes,
                exact: false,
            });
        }
        Effects { touches, effect: self.effect, sets_errno: self.sets_errno }
    }

    fn add(&mut self, root: Value, writes: bool, range: Interval, round: u32) {
        match self.ranges.iter_mut().find(|known| (known.0, known.1) == (root, writes)) {
            Some((.., known)) => *known = widen(*known, range, round),
            None => self.ranges.push((root, writes, range)),
        }
    }
}

impl Program {
    pub fn summary(&self, function: Function) -> Result<Rc<Summary>, Opaque> {
        if !self.summaries.borrow().contains_key(&function) {
            // Callees first, so that no chain of calls, however long, becomes one on our stack.
            let mut needed = std::collections::HashSet::from([function]);
            let mut work = vec![function];
            while let Some(caller) = work.pop() {
                let callees = caller.instructions().filter_map(known_callee);
                work.extend(callees.filter(|callee| {
                    !self.summaries.borrow().contains_key(callee) && needed.insert(*callee)
                }));
            }
            for &member in self.functions.iter().filter(|member| needed.contains(member)) {
                if !self.summaries.borrow().contains_key(&member) {
                    self.summarise_cycle(self.cycles.get(&member).map_or(&[member], |cycle| cycle));
                }
            }
        }
        self.summaries.borrow()[&function].clone()
    }

    pub fn looks_inside_files(&self, instruction: Value) -> bool {
        let summary = known_callee(instruction).and_then(|callee| self.summary(callee).ok());
        libc::files::looks_inside(instruction) || summary.is_some_and(|it| it.looks_inside_files)
    }

    fn summarise_cycle(&self, members: &[Function]) {
        self.summaries
            .borrow_mut()
            .extend(members.iter().map(|&member| (member, Ok(Rc::default()))));
        for round in 0.. {
            let mut changed = false;
            for &member in members {
                let Ok(old) = self.summaries.borrow()[&member].clone() else { continue };
                let new = self.summarise(member, (*old).clone(), round);
                changed |= new.as_ref().ok() != Some(&old);
                self.summaries.borrow_mut().insert(member, new.map(Rc::new));
            }
            if !changed || !self.is_recursive(members[0]) {
                return;
            }
        }
    }

    fn summarise(
        &self,
        function: Function,
        mut summary: Summary,
        round: u32,
    ) -> Result<Summary, Opaque> {
        let (analyses, points_to) = (Analyses::of(function), self.points_to());
        let step = |gep, _| step(self.module, gep, &|index| analyses.value_range(index));
        let is_copy = |root: Value| {
            root.as_parameter().is_some_and(|(_, index)| {
                ["sret", "byval"].iter().any(|name| function.has(Place::Parameter(index), name))
            })
        };
        let is_own_scope = |call: &Value| {
            call.callee().is_some_and(|callee| callee.name().starts_with("llvm.stack"))
        };
        for instruction in function.instructions().filter(|call| !is_own_scope(call)) {
            let effects = self.effects(instruction)?;
            // In the function's own text, as `putchar` is inlined from a header.
            let at =
                std::iter::successors(instruction.location(), |inner| inner.inlined_at()).last();
            let opaque = |kind| Err(Opaque { kind, at });
            let is_per_thread = instruction.calls("llvm.threadlocal.address.p0")
                || libc::lookup(instruction).is_some_and(|call| call.returns == Returns::Foreign);
            match (effects.effect, summary.effect) {
                _ if is_per_thread => return opaque(OpaqueKind::Buried),
                (Effect::None, _) | (Effect::Heap, Effect::Hidden) => {}
                (Effect::Heap | Effect::Hidden, _) => summary.effect = effects.effect,
                _ => return opaque(OpaqueKind::Buried),
            }
            summary.sets_errno |= effects.sets_errno;
            summary.looks_inside_files |= self.looks_inside_files(instruction);
            for Touch { place, writes, .. } in effects.touches {
                let mut deep = Targets::default();
                match place {
                    Whereabouts::Somewhere(targets) => deep = targets,
                    Whereabouts::At { pointer, .. }
                        if points_to.targets(pointer).includes_errno() =>
                    {
                        return opaque(OpaqueKind::Errno);
                    }
                    Whereabouts::At { pointer, start, bytes, .. } => {
                        for (root, offsets) in trace_by(pointer, start, &step, &|_| false) {
                            let range = offsets.plus(extent(&bytes));
                            let is_own = root.is(Opcode::LLVMAlloca)
                                || is_copy(root)
                                || libc::lookup(root).is_some_and(|call| {
                                    call.allocates() && !root.may_be_captured()
                                });
                            if is_own || root.is_read_only() {
                                continue;
                            } else if root.is_argument() || root.is_variable() {
                                summary.add(root, writes, range, round);
                            } else {
                                deep.join(&points_to.targets(root), 0);
                            }
                        }
                    }
                }
                // Its own variables are gone when it returns.
                let is_local = |site: Value| {
                    site.is(Opcode::LLVMAlloca)
                        && site.block().is_some_and(|block| block.function() == function)
                };
                deep.0.retain(|&object, _| {
                    !points_to.site(object).is_some_and(|site| {
                        site.is_read_only() || (is_local(site) && !self.is_recursive(function))
                    })
                });
                summary.deep[usize::from(writes)].join(&deep.shifted(Interval::ALL), 0);
            }
        }
        Ok(summary)
    }
}
