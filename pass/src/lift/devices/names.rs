//! What a `device` hint would call the memory that an instruction uses.

use crate::hints::source_name;
use crate::lift::Boundary;
use crate::lift::origins::Origins;
use crate::llvm::{Analyses, Opcode, Value};
use crate::program::effects::MemoryLocation;
use crate::program::pointers::{constant_part, step};
use crate::program::points_to::{Targets, extent};
use crate::program::{Program, devices};
use kpn_hints::{Bytes, Device};
use kpn_network::Interval;
use std::collections::HashSet;

/// Bytes of a variable, of what a parameter points to, or with neither of the address space. A
/// pointer that is stored there stands for what it points into.
#[derive(Clone, PartialEq)]
pub(super) struct Place {
    pub root: Option<Value>,
    pub name: Option<String>,
    pub bytes: Interval,
}

pub(super) struct Use {
    /// What the address is computed from.
    pub places: Vec<Place>,
    /// Where it may lead, whatever the way.
    pub targets: Targets,
    objects: Vec<Place>,
    pub operand: Option<u32>,
    pub writes: bool,
}

impl Place {
    pub fn meets(&self, other: &Self) -> bool {
        self.name == other.name
            && (!self.is_nameless() || self.root == other.root)
            && self.bytes.overlaps(other.bytes)
    }

    /// A hint cannot list a local variable, a block of the heap or another call's result.
    pub fn is_nameless(&self) -> bool {
        self.root.is_some_and(Value::is_instruction)
    }

    fn is_of(&self, device: &Device) -> bool {
        let is_listed = |own: &Bytes| {
            let start = i128::from(own.start);
            let bytes = own
                .count
                .map_or(Interval::ALL, |it| Interval::new(start, start + i128::from(it) - 1));
            self.meets(&Place { root: None, name: own.variable.clone(), bytes })
        };
        device.bytes().any(is_listed)
            || self.root.is_some_and(|it| it.is_call() && devices::is_of_driver(it, device))
    }
}

impl Use {
    pub fn is_of(&self, device: &Device) -> bool {
        self.places.iter().chain(&self.objects).any(|place| place.is_of(device))
    }

    pub fn is_only_of(&self, device: &Device) -> bool {
        !self.places.is_empty() && self.places.iter().all(|place| place.is_of(device))
    }
}

pub(super) struct Names<'a> {
    program: &'a Program,
    analyses: &'a Analyses,
    pub boundary: &'a Boundary,
    origins: &'a Origins<'a>,
}

impl<'a> Names<'a> {
    pub fn new(
        program: &'a Program,
        analyses: &'a Analyses,
        boundary: &'a Boundary,
        origins: &'a Origins<'a>,
    ) -> Self {
        Self { program, analyses, boundary, origins }
    }

    pub fn of(&self, instruction: Value) -> Vec<Use> {
        let effects = match instruction.is_access() {
            true => self.program.of_access(instruction),
            false => self.program.effects(instruction).ok(),
        };
        let touches =
            effects.map_or_else(|| devices::through_arguments(instruction), |it| it.touches);
        let describe = |touch: crate::program::effects::Touch| {
            let (places, targets, operand) = match touch.place {
                MemoryLocation::At { pointer, operand, start, bytes } => {
                    let bytes = start.plus(extent(&bytes));
                    let targets = self.origins.reach(pointer).targets.shifted(bytes);
                    (self.places(pointer, bytes), targets, operand)
                }
                MemoryLocation::Somewhere(targets, reached) => {
                    let places =
                        reached.map(|it| self.places(it.from, Interval::point(it.loads[0])));
                    (places.unwrap_or_default(), targets, None)
                }
            };
            let sites = targets.0.iter().filter_map(|(&object, &bytes)| {
                let site = self.program.points_to().site(object).filter(|it| it.is_variable())?;
                Some(Place { root: Some(site), name: Some(source_name(site)), bytes })
            });
            Use { places, objects: sites.collect(), targets, operand, writes: touch.writes }
        };
        touches.into_iter().map(describe).collect()
    }

    pub fn places(&self, pointer: Value, bytes: Interval) -> Vec<Place> {
        use Opcode::*;
        let module = self.program.module;
        // With each value, the bytes from it, and those if every subscript is 0.
        let (mut work, mut seen, mut found) =
            (vec![(pointer, bytes, bytes)], HashSet::new(), Vec::new());
        let mut may_step = false;
        while let Some((value, bytes, first)) = work.pop() {
            let (value, offset) = constant_part(module, value);
            let [bytes, first] = [bytes, first].map(|it| it.plus(Interval::point(offset)));
            if !seen.insert(value) {
                may_step = true;
                continue;
            }
            let named = |name| Place { root: Some(value), name: Some(name), bytes };
            match value.opcode() {
                _ if value.is_variable() => found.push(named(source_name(value))),
                _ if let Some(in_host) = self.boundary.argument(value) => {
                    work.push((in_host, bytes, first))
                }
                _ if let Some((host, index)) = value.as_parameter() => {
                    let host = host.name();
                    let host = host.split('.').next().unwrap_or_default();
                    found.extend(
                        value.ty().is_pointer().then(|| named(format!("{host}:#{}", index + 1))),
                    );
                }
                _ if let Some(number) = value.as_int() => {
                    let address = i128::from(number as u64 & u64::MAX >> (64 - module.word_bits()));
                    let near =
                        if bytes.len().is_some_and(|it| it <= 1 << 20) { bytes } else { first };
                    let near = if near.len().is_some() { near } else { Interval::point(0) };
                    found.push(Place {
                        root: None,
                        name: None,
                        bytes: near.plus(Interval::point(address)),
                    });
                }
                Some(LLVMGetElementPtr) => {
                    let is_own =
                        value.block().is_some_and(|at| at.function() != self.boundary.host);
                    let range =
                        |it| if is_own { self.analyses.value_range(it) } else { Interval::ALL };
                    let least = step(module, value, &|_| Interval::point(0));
                    work.push((
                        value.operand(0),
                        bytes.plus(step(module, value, &range)),
                        first.plus(least),
                    ));
                }
                Some(LLVMLoad) => {
                    let holder = Interval::new(0, i128::from(module.size_of(value.ty())) - 1);
                    work.push((value.operand(0), holder, holder));
                }
                Some(LLVMIntToPtr | LLVMPtrToInt | LLVMFreeze | LLVMZExt | LLVMPHI) => {
                    work.extend(value.operands().into_iter().map(|it| (it, bytes, first)));
                }
                Some(LLVMSelect) => work.extend([1, 2].map(|it| (value.operand(it), bytes, first))),
                // A base and an offset.
                Some(LLVMAdd | LLVMOr) => {
                    let is_base =
                        |it: &Value| it.as_int().is_some_and(|it| it.unsigned_abs() >= 1 << 12);
                    let base =
                        value.operands().into_iter().find(is_base).unwrap_or(value.operand(0));
                    work.push((base, Interval::ALL, first));
                }
                Some(_) => found.push(named(String::new())),
                None => {}
            }
        }
        found
            .iter_mut()
            .filter(|it| may_step && it.name.is_some())
            .for_each(|it| it.bytes = Interval::ALL);
        found
    }
}
