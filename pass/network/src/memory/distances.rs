//! A recurrence whose units meet only `d` or more apart lets `d` of them run at once (Meijer, IV.A).

use super::conflicts::{Conflict, Greatest, greatest};
use super::isl::Solver;
use super::{Cell, CellId, Memory, Storage, checks, subscripts};
use crate::{OUTER, Poly, Region};

/// A longer distance is taken for this.
const FARTHEST: i128 = 1 << 12;
/// Batches are as large as they can be with so many at once.
const ENOUGH_AT_ONCE: i128 = 8;
/// Nanoseconds. Batches this short wait for each other more than they work.
const LEAST_BATCH: f64 = 1000.0;
/// isl is asked about each pair.
const MOST_USES: usize = 8;

/// The cells of one task, each of whose batches waits for all but the last few before it.
#[derive(Clone)]
pub struct Spacing {
    pub cells: Vec<CellId>,
    pub distance: i128,
}

impl Spacing {
    /// In a batch.
    pub fn most_units(&self) -> i128 {
        (self.distance / ENOUGH_AT_ONCE).max(1)
    }

    /// The batches that may run at one time.
    pub fn at_once(&self) -> i128 {
        self.distance / self.most_units()
    }
}

/// A quick test, which may be too hopeful.
pub(crate) fn are_possible(region: &Region, memory: &Memory) -> bool {
    !region.is_sequence() && memory.cells.keys().any(|id| is_candidate(region, memory, id))
}

fn is_candidate(region: &Region, memory: &Memory, id: CellId) -> bool {
    let (cell, symbols) = (&memory.cells[id], &region.symbols);
    let moves_with_unit = |used: &super::Use| {
        let access = used.access(region);
        let offset = access.extent.as_ref().filter(|_| access.has_formula(symbols));
        offset.is_some_and(|it| {
            symbols.closure(it.offset.symbols()).contains(&region.loops[OUTER].counter)
        })
    };
    cell.storage.ties_units()
        && region.bases[cell.base].is_fixed()
        && !memory.is_entangled(id)
        && cell.uses.len() <= MOST_USES
        && cell.uses.iter().all(moves_with_unit)
}

/// False if no cell has a distance that is worth using.
pub(crate) fn insert(region: &mut Region, memory: &mut Memory, solver: &Solver) -> bool {
    let mut spacing = Spacing { cells: Vec::new(), distance: FARTHEST };
    for id in memory.cells.keys() {
        let found =
            is_candidate(region, memory, id).then(|| least(region, solver, &memory.cells[id]));
        let Some((distance, assumed)) = found.flatten() else { continue };
        spacing.cells.push(id);
        spacing.distance = spacing.distance.min(distance);
        memory.guard.extend(checks(region, assumed));
        memory.cells[id].storage = Storage::InPlace { carried: Vec::new() };
        memory.interwoven.push((spacing.cells[0], id));
    }
    let pays = region.weight_of(OUTER) * spacing.most_units() as f64 >= LEAST_BATCH;
    memory.spacing = Some(spacing).filter(|it| pays && !it.cells.is_empty());
    memory.spacing.is_some()
}

/// The least distance if it is over 1, and what has to be at least 0 for that.
fn least(region: &mut Region, solver: &Solver, cell: &Cell) -> Option<(i128, Vec<Poly>)> {
    let readings = subscripts::readings(region, &cell.uses);
    readings.into_iter().find_map(|(footprints, assumed)| {
        let shapes = subscripts::merge_neighbours(region, &footprints);
        let relations =
            shapes.iter().map(|(it, _)| Some((it.writes, solver.touched_exactly(region, it)?)));
        let relations: Vec<_> = relations.collect::<Option<_>>()?;
        let mut least = FARTHEST;
        for conflict in Conflict::among(solver, &relations) {
            match greatest(solver, &conflict?.distances("{ [d] : d > 0 }")?, "{ [d] -> [(-d)] }") {
                Greatest::Empty => {}
                Greatest::Is(nearest @ ..-1) => least = least.min(-nearest),
                _ => return None,
            }
        }
        Some((least, assumed))
    })
}
