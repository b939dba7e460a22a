//! Finds the statements that touch the same bytes, in the same order, in every unit. Those are
//! *steady*: their addresses and branches follow only from what is fixed, and from memory that the
//! loop does not write. An inspector can then learn from one unit what holds for all.

mod callees;
mod values;

use values::Values;

use super::choices::Choices;
use super::control::Control;
use super::paths::Paths;
use crate::llvm::{Function, Loop, Opcode, Value};
use crate::program::effects::MemoryLocation;
use crate::program::libc::{self, Bytes};
use crate::program::pointers::trace;
use crate::program::{Program, known_callee};
use callees::Callees;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use kpn_network::{BaseId, Effect, Interval, Region, Steady, StmtId};
use std::collections::{HashMap, HashSet};

/// What an inspector is made from.
#[derive(Default)]
pub struct Steadiness {
    /// For each steady load, store or call of libc: what it touches.
    pub spots: HashMap<Value, Vec<Spot>>,
    /// The calls in callees that the inspector follows.
    pub calls: HashSet<Value>,
    /// The functions that steady calls lead to.
    pub callees: HashMap<Function, Values>,
}

/// The product of `factors` is the number of bytes from `pointer`.
#[derive(Clone)]
pub struct Spot {
    pub pointer: Value,
    pub factors: Vec<Value>,
    /// It writes all of them.
    pub fills: bool,
}

/// Reads come first. `None` unless it is a load, a store or a call of libc with known sizes.
fn spots(program: &Program, instruction: Value) -> Option<Vec<Spot>> {
    (instruction.is_access() || libc::lookup(instruction).is_some()).then_some(())?;
    let mut effects = program.effects(instruction).ok()?;
    matches!(effects.effect, Effect::None | Effect::Output).then_some(())?;
    effects.touches.sort_by_key(|touch| touch.writes);
    let spot = |touch: &crate::program::effects::Touch| {
        let MemoryLocation::At { pointer, ref bytes, .. } = touch.place else { return None };
        let factors = match bytes {
            Bytes::Fixed(bytes) => vec![program.module.word().constant(*bytes as i64)],
            Bytes::Product(factors) => factors.clone(),
            Bytes::Unbounded => return None,
        };
        Some(Spot { pointer, factors, fills: touch.writes && touch.exact })
    };
    effects.touches.iter().map(spot).collect()
}

fn roots(pointer: Value, of: Function) -> Vec<Value> {
    let found = trace(of.module(), pointer, &|_| Interval::ALL, &|_| false);
    found.into_iter().map(|(root, _)| root).collect()
}

/// The parts of a region that has all of its statements and bases.
pub(super) struct Described<'a> {
    pub of: Loop,
    pub control: &'a Control,
    pub choices: &'a Choices,
    pub paths: &'a Paths,
    pub instructions: &'a PrimaryMap<StmtId, Value>,
    pub statements: &'a HashMap<Value, StmtId>,
    pub roots: &'a SecondaryMap<BaseId, Option<Value>>,
}

/// Marks the steady statements of `region`.
pub(super) fn find(program: &Program, described: &Described, region: &mut Region) -> Steadiness {
    let Described { of, control, instructions, statements, .. } = *described;
    let (function, written) = (of.header().function(), region.written_bases());
    let base_of =
        |root: Value| region.bases.keys().find(|&base| described.roots[base] == Some(root));
    let is_quiet = |pointer: Value| {
        let is_quiet = |root: Value| {
            root.is_read_only()
                || base_of(root)
                    .is_some_and(|it| region.bases[it].is_fixed() && !written.contains(&it))
        };
        roots(pointer, function).into_iter().all(is_quiet)
    };
    let is_input = |value: Value| !of.defines(value);
    let can_load = |load: Value| is_quiet(load.operand(0));
    let values =
        Values::of(&control.blocks, &control.deciders, &control.joins, &is_input, &can_load);

    let (mut found, mut callees) = (Steadiness::default(), Callees::new(program));
    let (mut marks, mut calls) = (Vec::new(), Vec::new());
    for (id, &instruction) in instructions.iter() {
        let statement = &region.statements[id];
        let is_placed =
            |base: BaseId| region.bases[base].is_fixed() && described.roots[base].is_some();
        if !instruction.block().is_some_and(|block| values.runs_steadily(block))
            || !statement.accesses.iter().all(|access| is_placed(access.base))
        {
            continue;
        }
        if let Some(callee) = known_callee(instruction) {
            let given = |argument: Value| callees::Given {
                is_steady: values.has(argument),
                is_quiet: argument.ty().is_pointer() && is_quiet(argument),
            };
            if !program.is_total(callee) || !statement.accesses.is_empty() {
                let paths_are_quiet =
                    described.paths.reached_by(program, instruction).into_iter().all(is_quiet);
                let arguments = instruction.arguments().into_iter().map(given).collect();
                callees.enter(callee, arguments, paths_are_quiet);
                calls.push((id, instruction, callee));
            }
        } else if let Some(spots) = spots(program, instruction).filter(|it| !it.is_empty()) {
            let needed: Vec<Value> = spots
                .iter()
                .flat_map(|it| it.factors.iter().copied().chain([it.pointer]))
                .collect();
            if needed.iter().all(|&value| values.has(value)) {
                marks.push((id, needed, false, Vec::new()));
                found.spots.insert(instruction, spots);
            }
        }
    }
    callees.finish(&mut found, &is_quiet);
    for (id, call, callee) in calls {
        let Some(own) = found.callees.get(&callee) else { continue };
        let arguments = callee.parameters().into_iter().zip(call.arguments());
        let needed =
            arguments.filter(|&(parameter, _)| own.has(parameter)).map(|it| it.1).collect();
        let is_read_first =
            |operand: u32| callees::reads_first(program, callee, operand, &mut HashSet::new());
        let accesses = region.statements[id].accesses.iter().filter(|it| it.writes);
        let reads_first =
            accesses.filter(|it| it.operand.is_none_or(is_read_first)).map(|it| it.base);
        marks.push((id, needed, true, reads_first.collect()));
    }
    for (id, needed, is_call, reads_first) in marks {
        let choice = described.choices.of(instructions[id]);
        let needed = needed.iter().chain(&choice);
        let addressing = needed.filter_map(|value| statements.get(value).copied()).collect();
        region.statements[id].steady = Some(Steady { addressing, is_call, reads_first });
    }
    found
}

/// Whether an inspector can compute it, apart from what it loads.
fn is_arithmetic(instruction: Value) -> bool {
    use Opcode::*;
    let is_integral = |value: Value| value.ty().is_pointer() || value.ty().int_bits().is_some();
    let divides = [LLVMUDiv, LLVMSDiv, LLVMURem, LLVMSRem].iter().any(|&it| instruction.is(it));
    is_integral(instruction)
        && instruction.operands().into_iter().all(is_integral)
        && (divides || (instruction.is_speculatable() && !instruction.has_side_effects()))
        && !instruction.is(LLVMIntToPtr)
        && !(instruction.is_call() && instruction.ty().is_pointer())
}
