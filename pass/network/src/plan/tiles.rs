//! Plans that divide a unit's inner loops: a wavefront for a nest whose units depend on each other,
//! and strips for a sequence of nests. [`crate::Tiling`] has the terms.

mod parts;
mod positions;
mod strips;
pub(crate) mod traffic;

use super::slices::LINE;
use super::{Estimate, Home, Plan, Task, TaskId, homes};
use crate::memory::checks;
use crate::memory::conflicts::Greatest;
use crate::memory::isl::Solver;
use crate::{
    Cell, Condition, Dependences, Form, Memory, Network, OUTER, PartId, Poly, Region, StmtId,
    Storage, TICK, Tiling,
};
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use positions::Placing;
use std::collections::{BTreeMap, BTreeSet};
use traffic::{Distances, Variable, touched};

const WAITS_UNFUSED: f64 = 0.5;
/// Positions are computed in machine words.
const MOST_POSITION: i128 = 1 << 30;

pub(crate) fn is_possible(region: &Region, memory: &Memory) -> bool {
    if region.device_batch().is_some() {
        return false;
    }
    parts::divide(region, memory).is_some()
}

/// `memory` has no snapshots yet.
pub(crate) fn network(mut region: Region, mut memory: Memory, solver: &Solver) -> Option<Network> {
    let mut tiling = parts::divide(&region, &memory)?;
    if region.is_sequence() {
        strips::set_paces(&region, &memory, &mut tiling);
    }
    let (mut variables, mut assumed) = traffic::variables(&mut region, &memory, &tiling)?;
    copy_scratch(&region, &memory, &mut variables, LINE as f64);
    let placing = positions::place(&mut region, solver, &variables, &mut tiling).or_else(|| {
        copy_scratch(&region, &memory, &mut variables, f64::INFINITY)
            .then(|| positions::place(&mut region, solver, &variables, &mut tiling))?
    })?;
    tiling.kept.extend(parts::crossings(&region, &tiling).into_iter().map(|(value, _)| value));
    tiling.kept.extend(tiling.parts.values().flat_map(|part| parts::carried_along(&region, part)));
    for part in tiling.parts.values() {
        let (low, high) = region.symbols.bounds(&part.start, &mut assumed)?;
        assumed.extend([low + MOST_POSITION, -high + MOST_POSITION]);
    }

    memory.split = None;
    let mut guard = memory.guard.clone();
    let (mut homes, mut serial) = (Vec::new(), BTreeSet::new());
    if region.is_sequence() {
        tiling.form = Form::Strips { rows: rows(&mut region, &tiling, &mut assumed)? };
        serial = serial_parts(&mut region, solver, &variables, &tiling)?;
    } else {
        tiling.form = Form::Wavefront { skew: placing.skew };
    }
    let (tasks, owner) = tasks(&region, &tiling, &serial);
    for (variable, id) in variables.iter().filter_map(|variable| Some((variable, variable.cell?))) {
        let placed = (&tiling, &owner);
        let lines = (region.is_sequence()).then(|| {
            strips::line_buffer(&mut region, &memory, solver, placed, variable, &mut assumed)
        });
        match lines.flatten() {
            Some(lines) => {
                guard.extend(lines.checks(&memory, lines.copy_in));
                homes.push(Home::Lines(lines));
            }
            None if variable.shared => memory.cells[id].storage = Storage::Windowed,
            None if region.is_sequence() => {
                let span = memory.cells[id].span.clone()?;
                guard.extend(memory.cells[id].copy_checks.iter().cloned());
                homes.push(Home::Slot {
                    cell: id,
                    span,
                    per_unit: None,
                    copy_in: false,
                    copy_out: false,
                });
            }
            None => {}
        }
    }
    guard.extend(checks(&region, assumed));

    let exits = SecondaryMap::new();
    if tiling.is_wavefront() {
        homes = homes::choose(&mut region, &memory, &tasks, &owner, &exits, &mut guard);
        // The units of a batch take turns, so they cannot share a copy.
        for home in &mut homes {
            if let Home::Slot { span, per_unit, .. } = home {
                *per_unit = Some(region.symbols.round_up(span.end.clone() - &span.start, LINE));
            }
        }
    }
    let estimate = estimate(&region, &memory, &tiling, &tasks, &homes, &placing);
    let (channels, tiling) = (Vec::new(), Some(tiling));
    let mut plan = Plan {
        tasks,
        owner,
        exits,
        channels,
        homes,
        journal: None,
        undo_log: None,
        guard,
        bounds: Vec::new(),
        estimate,
        tiling,
    };
    let dependences = Dependences::of_values(&region);
    super::waits::find(&region, &memory, &dependences, &mut plan);
    Some(Network { dependences, region, memory, plan })
}

/// Gives each unit its own copy of whatever it can have one of, up to a size. False if there is no
/// such cell. Sharing a variable would cost a skew as long as the unit.
fn copy_scratch(
    region: &Region,
    memory: &Memory,
    variables: &mut [Variable],
    most_bytes: f64,
) -> bool {
    let can_copy = |cell: &Cell| {
        matches!(cell.storage, Storage::Private { .. })
            && cell.span.as_ref().map_or(f64::INFINITY, |it| it.estimated_bytes(region))
                <= most_bytes
    };
    let mut any = false;
    for variable in variables.iter_mut().filter(|it| it.shared && !region.is_sequence()) {
        if variable.cell.is_some_and(|id| can_copy(&memory.cells[id])) {
            (variable.shared, any) = (false, true);
        }
    }
    any
}

/// A nest that a condition skips may have any bound, so none may reach far past the others.
fn rows(region: &mut Region, tiling: &Tiling, assumed: &mut Vec<Poly>) -> Option<Poly> {
    const MOST_RATIO: i128 = 64;
    let mut ends: BTreeMap<Vec<Condition>, Poly> = BTreeMap::new();
    let mut rows = Poly::from(1);
    for part in tiling.parts.values() {
        let last = part.spread.as_ref().map_or(Poly::default(), |spread| spread.last.clone());
        let end = part.position_of(region, last) + 1;
        rows = region.symbols.max(rows, end.clone());
        if let Some(of) = part.of.filter(|_| part.spread.is_some()) {
            let entry = region.statements[region.loops[of].entry].block;
            let known = ends.entry(region.blocks[entry].conditions.clone()).or_insert(1.into());
            *known = region.symbols.max(known.clone(), end);
        }
    }
    let rows = region.symbols.bounds(&rows, &mut Vec::new())?.1;
    for skipped in ends.keys().filter(|conditions| !conditions.is_empty()) {
        let others = ends.iter().filter(|(conditions, _)| *conditions != skipped);
        if let Some(end) =
            others.map(|(_, end)| end.clone()).reduce(|a, b| region.symbols.max(a, b))
        {
            let end = region.symbols.bounds(&end, &mut Vec::new())?.1;
            assumed.push((end + MOST_RATIO) * MOST_RATIO - &rows);
        }
    }
    Some(rows)
}

/// The nests whose rows depend on each other, and those with input or output.
fn serial_parts(
    region: &mut Region,
    solver: &Solver,
    variables: &[Variable],
    tiling: &Tiling,
) -> Option<BTreeSet<PartId>> {
    let with_effects = region.statements.iter().filter(|(_, it)| it.effect.is_external());
    let mut serial: BTreeSet<PartId> =
        with_effects.filter_map(|(id, _)| tiling.part_of[id]).collect();
    for (id, part) in tiling.parts.iter().filter(|(_, part)| part.spread.is_some()) {
        let own = touched(region, solver, variables, id, part)?;
        let distances = Distances::between(solver, variables, (&own, &own), true)?;
        if distances.lag(solver, 0) > Greatest::Is(0)
            || parts::carried_along(region, part).next().is_some()
        {
            serial.insert(id);
        }
    }
    Some(serial)
}

/// The first task only counts. Every task works out the counters for itself.
fn tasks(
    region: &Region,
    tiling: &Tiling,
    serial: &BTreeSet<PartId>,
) -> (PrimaryMap<TaskId, Task>, SecondaryMap<StmtId, TaskId>) {
    let task_of =
        |part: PartId| TaskId::new(if tiling.is_wavefront() { 1 } else { part.index() + 1 });
    let is_replayed = |&id: &StmtId| id != TICK && tiling.part_of[id].is_none();
    let runs = region.statements.keys().filter(is_replayed).collect();
    let counting = Task { runs, ..Task::default() };
    let count = tiling.parts.keys().map(task_of).max().map_or(1, |last| last.index() + 1);
    let mut tasks: PrimaryMap<TaskId, Task> = std::iter::repeat_n(counting, count).collect();
    let mut owner = SecondaryMap::new();
    for (id, part) in region.statements.keys().filter_map(|id| Some((id, tiling.part_of[id]?))) {
        owner[id] = task_of(part);
        tasks[owner[id]].runs.insert(id);
        tasks[owner[id]].on_caller |= region.statements[id].effect.is_external();
    }
    for (value, user) in parts::crossings(region, tiling) {
        if owner[value] != owner[user] {
            tasks[owner[user]].receives.insert(value);
        }
    }
    tasks[TaskId::FIRST].serial = true;
    serial.iter().for_each(|&part| tasks[task_of(part)].serial = true);
    (tasks, owner)
}

fn estimate(
    region: &Region,
    memory: &Memory,
    tiling: &Tiling,
    tasks: &PrimaryMap<TaskId, Task>,
    homes: &[Home],
    placing: &Placing,
) -> Estimate {
    let estimate = Estimate::new(region, memory, tasks, &[], homes);
    let mut weights = SecondaryMap::<PartId, f64>::new();
    for id in region.statements.keys() {
        tiling.part_of[id].inspect(|&part| weights[part] += region.weight(id));
    }
    // What a part does at one position.
    let grain = |id: PartId| {
        let part = &tiling.parts[id];
        let frequency = |of| {
            let mut blocks = region.blocks.values();
            blocks.find(|block| block.within == of).map_or(1.0, |header| header.frequency)
        };
        let positions = part.of.zip(part.spread.as_ref()).map(|(of, spread)| {
            frequency(of) / frequency(OUTER) * spread.step as f64 / spread.per as f64
        });
        weights[id] / positions.unwrap_or(1.0).max(1.0)
    };
    let grains: f64 = tiling.parts.keys().map(grain).sum();
    if tiling.is_wavefront() {
        // Each unit has to stay this far behind the one before.
        return estimate.limited_by(grains * (placing.skew + 2) as f64);
    }
    let serial = tasks.iter().filter(|(_, task)| task.serial && placing.end_to_end);
    let alone = grains + serial.map(|(id, _)| estimate.tasks[id]).sum::<f64>();
    // Workers wait where one nest ends, and no data stay in a cache.
    let waits = if placing.is_fused { 0.0 } else { WAITS_UNFUSED * estimate.sequential };
    estimate.with_alone(alone + waits)
}
