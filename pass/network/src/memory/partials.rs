//! Partial results for each batch, for reductions whose units are too short to send each value.
//!
//! A replicable task folds its batch into variables or an array that start out neutral. A serial
//! task then *combines* those with the totals, once for each batch and in order.

use super::{Cell, CellId, Check, Memory, Storage, Use};
use crate::plan::SHORT_UNIT;
use crate::{ExitKind, Kind, OUTER, Region, Statement, StmtId, TICK};

/// Each batch clears and reads its whole copy.
const MOST_BYTES: i128 = 256 << 10;

#[derive(Clone)]
pub struct Partial {
    pub combine: StmtId,
    /// One task runs them all.
    pub updates: Vec<StmtId>,
    pub of: Reduced,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reduced {
    /// An index into [`Region::reductions`].
    Variables(usize),
    Cell(CellId),
}

pub(crate) fn candidates(region: &Region, memory: &Memory) -> Vec<Reduced> {
    // No task has a total in the middle of a batch, so the network has to stop short of each exit.
    let stops_short = region.weight_of(OUTER) < SHORT_UNIT
        && region.exits.values().all(|exit| exit.kind == ExitKind::Counted);
    let is_counter = |id: StmtId| region.statements[id].kind == Kind::Merge { induction: true };
    let variables = (0..region.reductions.len())
        .filter(|&index| stops_short && !is_counter(region.reductions[index][0]));
    let cells = memory.cells.iter().filter(|&(id, cell)| {
        let is_small = |span: &super::Span| span.estimated_bytes(region) <= MOST_BYTES as f64;
        matches!(cell.storage, Storage::State)
            && cell.movable
            && cell.span.as_ref().is_some_and(is_small)
            && !memory.is_entangled(id)
            && is_only_updated(region, cell)
    });
    let all = variables.map(Reduced::Variables).chain(cells.map(|(id, _)| Reduced::Cell(id)));
    all.filter(|_| !region.is_sequence()).collect()
}

fn is_only_updated(region: &Region, Cell { uses, .. }: &Cell) -> bool {
    let statement = |used: &Use| &region.statements[used.statement];
    let mut in_order: Vec<&Statement> = uses.iter().map(statement).collect();
    in_order.sort_by_key(|it| it.position);
    // A store in between could hit the same element, and be lost.
    let is_pair = |pair: &[&Statement]| matches!(pair, [load, store] if load.update.is_some() && load.update == store.update);
    let kind = |it: &Statement| it.update.map(|update| update.kind);
    in_order.chunks(2).all(is_pair)
        && in_order.iter().all(|it| it.accesses.len() == 1 && kind(it) == kind(in_order[0]))
}

pub(crate) fn insert(region: &mut Region, memory: &mut Memory) {
    for of in candidates(region, memory) {
        let updates = match of {
            Reduced::Variables(index) => {
                let totals = region.reductions[index].clone();
                totals.iter().for_each(|&total| region.statements[total].carried = false);
                totals
            }
            Reduced::Cell(id) => {
                let cell = &mut memory.cells[id];
                let span = cell.span.as_ref().expect("a candidate");
                memory
                    .guard
                    .insert(Check::AtLeastZero(span.start.clone() - &span.end + MOST_BYTES));
                cell.storage = Storage::Partial;
                cell.uses.iter().map(|used| used.statement).collect()
            }
        };
        let last = 2 * region.statements.len() as u32;
        let combine = Statement::new(Kind::Combine, region.statements[TICK].block, last);
        memory.partials.push(Partial { combine: region.statements.push(combine), updates, of });
    }
}
