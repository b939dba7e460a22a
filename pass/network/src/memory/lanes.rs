//! Which loops allow unroll-and-jam: several of their iterations, the *lanes*, go through the loops
//! inside them together. Each lane keeps its own order, so no sum is reassociated.

use super::conflicts::{Conflict, Meeting};
use super::isl::Solver;
use super::subscripts::{self, Footprint};
use super::{CellId, Check, Memory, Storage, Use, checks};
use crate::{Effect, LoopId, OUTER, Plan, Poly, Region, StmtId, TaskId};
use std::collections::BTreeMap;

/// Of a unit's work. A lighter loop is not worth the code.
const LEAST_SHARE: f64 = 0.05;
/// isl is asked about each pair of these.
const MOST_SHAPES: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lanes {
    /// They touch no byte in common but to read it.
    Independent,
    /// They meet only in one block of an inner loop, and have to go through that one after the other.
    InOrder,
}

/// Adds to `plan` the loops of each task that allow it, and what the guard must check for that.
pub(crate) fn find(region: &mut Region, memory: &Memory, plan: &mut Plan, solver: &Solver) {
    for of in region.loops.keys() {
        let is_nest = region.loops.values().any(|inner| inner.parent == Some(of));
        if !is_nest || region.weight_of(of) < LEAST_SHARE * region.weight_of(OUTER) {
            continue;
        }
        for id in plan.tasks.keys() {
            let task = &plan.tasks[id];
            let own: Vec<StmtId> = task
                .runs
                .iter()
                .copied()
                .filter(|&it| region.encloses(of, region.loop_of(it)))
                .collect();
            let has_no_effect = |&it: &StmtId| region.statements[it].effect == Effect::None;
            let weight: f64 = own.iter().map(|&it| region.weight(it)).sum();
            if task.may_fail
                || !own.iter().all(has_no_effect)
                || weight < LEAST_SHARE * region.weight_of(OUTER)
            {
                continue;
            }
            let written = written_cells(region, memory, &own);
            let lanes = match of {
                OUTER => are_units_independent(memory, plan, id, &written)
                    .then(|| (Lanes::Independent, Vec::new())),
                _ => of_inner_loop(region, memory, solver, of, &written),
            };
            let Some((lanes, guard)) = lanes else { continue };
            // In another mode the loop's sizes may be anything, and a failed check stops all tasks.
            if guard.iter().all(|check| plan.guard.contains(check)) || !has_mode(region, &own) {
                plan.tasks[id].lanes.insert(of, lanes);
                plan.guard.extend(guard);
            }
        }
    }
}

/// Whether all of `statements` hang on one fixed value that is no loop's count, such as a flag.
fn has_mode(region: &Region, statements: &[StmtId]) -> bool {
    let counts = region.symbols.closure(region.loops.values().map(|of| of.counter));
    let conditions = |&it: &StmtId| &region.blocks[region.statements[it].block].conditions;
    statements.first().into_iter().flat_map(conditions).any(|condition| {
        let poly = condition.poly();
        region.symbols.scope(poly).is_none()
            && poly.symbols().all(|symbol| !counts.contains(&symbol))
            && statements.iter().all(|it| conditions(it).contains(condition))
    })
}

/// Each with all of its uses among `statements`.
fn written_cells(
    region: &Region,
    memory: &Memory,
    statements: &[StmtId],
) -> BTreeMap<CellId, Vec<Use>> {
    let users = memory.cells.iter().map(|(id, cell)| (id, &cell.uses));
    let readers = memory.snapshots.iter().map(|snapshot| (snapshot.cell, &snapshot.readers));
    let mut cells: BTreeMap<CellId, Vec<Use>> = BTreeMap::new();
    for (id, uses) in users.chain(readers) {
        let own = uses.iter().filter(|used| statements.binary_search(&used.statement).is_ok());
        cells.entry(id).or_default().extend(own);
    }
    cells.retain(|_, uses| uses.iter().any(|used| used.access(region).writes));
    cells
}

fn are_units_independent(
    memory: &Memory,
    plan: &Plan,
    task: TaskId,
    written: &BTreeMap<CellId, Vec<Use>>,
) -> bool {
    let is_free = |&id: &CellId| matches!(memory.cells[id].storage, Storage::InPlace { .. });
    plan.tiling.is_none()
        && !plan.tasks[task].serial
        && !plan.tasks[task].is_spaced
        && written.keys().all(is_free)
}

fn of_inner_loop(
    region: &mut Region,
    memory: &Memory,
    solver: &Solver,
    of: LoopId,
    written: &BTreeMap<CellId, Vec<Use>>,
) -> Option<(Lanes, Vec<Check>)> {
    let (mut all, mut guard) = (Lanes::Independent, Vec::new());
    for (&id, uses) in written {
        let base = memory.cells[id].base;
        // A row that is found outside the loop is as good as fixed in it.
        let is_steady = region.bases[base].is_fixed()
            || region.bases[base]
                .pointer
                .is_some_and(|it| !region.encloses(of, region.loop_of(it)));
        let is_alone = !memory.overlapping_pairs().any(|&(a, b)| a == id || b == id);
        (is_steady && is_alone).then_some(())?;
        let mut readings = subscripts::readings(region, uses).into_iter();
        let (lanes, assumed) = readings.find_map(|(footprints, assumed)| {
            Some((classify(region, solver, of, &footprints)?, assumed))
        })?;
        all = all.max(lanes);
        guard.extend(checks(region, assumed));
    }
    Some((all, guard))
}

fn classify(
    region: &Region,
    solver: &Solver,
    of: LoopId,
    footprints: &[Footprint],
) -> Option<Lanes> {
    let shapes = subscripts::merge_neighbours(region, footprints);
    (shapes.len() <= MOST_SHAPES).then_some(())?;
    let never = |innermost: LoopId, meeting: Meeting| {
        let mut counters: Vec<Poly> =
            region.enclosing(innermost).map(|it| region.loops[it].counter.into()).collect();
        counters.reverse();
        let relations = shapes
            .iter()
            .map(|(it, _)| Some((it.writes, solver.touched_at(region, it, &counters)?)));
        let relations: Vec<_> = relations.collect::<Option<_>>()?;
        let mut conflicts = Conflict::among(solver, &relations);
        conflicts
            .all(|it| it.and_then(|it| it.meets(counters.len(), meeting)) == Some(false))
            .then_some(())
    };
    never(of, Meeting::InLaterTrip).map(|()| Lanes::Independent).or_else(|| {
        let block = |it: &Footprint| region.statements[it.statement].block;
        let inner = region.loop_of(footprints[0].statement);
        let is_in_one_block = footprints.iter().all(|it| block(it) == block(&footprints[0]));
        (is_in_one_block && region.loops[inner].parent == Some(of)).then_some(())?;
        never(inner, Meeting::Crosswise).map(|()| Lanes::InOrder)
    })
}
