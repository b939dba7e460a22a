//! Overlapping windows, for a cell whose subscripts depend on data.
//!
//! No window that is fixed at compile time can order its accesses, short of one serial task for
//! them all. So an earlier task works out each address and *claims* its locations, and the runtime
//! holds a batch back only until the batches that claimed the same ones are done.

use super::isl::Solver;
use super::{Cell, CellId, Memory, Storage, Use, in_place, rows, subscripts};
use crate::{BaseId, Kind, OUTER, Poly, Profit, Reach, Region, Statement, StmtId, SymbolKind};

/// Nanoseconds: the call, and the marks of each location, which are seldom in the cache.
const CLAIM_COST: f64 = 2.0;
const LOCATION_COST: f64 = 8.0;
/// A shorter unit is bound by the misses of its own accesses, which the claims would double.
const LEAST_UNIT: f64 = 100.0;
/// In a smaller cell, any two batches would meet.
const LEAST_BYTES: i128 = 4096;
/// Accesses this close together share a claim, as the fields of a structure do.
const WIDEST_SHARED: i128 = 512;

#[derive(Clone)]
pub struct Claim {
    /// Runs whenever `uses` do, and has the pointer that it needs as an operand.
    pub statement: StmtId,
    pub uses: Vec<Use>,
    pub what: Claimed,
}

#[derive(Clone)]
pub enum Claimed {
    /// `reach` from the address of the first use. They are all reads or all writes, in one block.
    /// `location_bytes` is the same throughout a cell, whose locations are counted from its base.
    Locations { reach: Reach, location_bytes: i128 },
    /// From the base pointer.
    Row { base: BaseId, start: Poly, bytes: Poly, writes: bool },
}

/// A quick test, which may be too hopeful.
pub(super) fn are_possible(region: &Region, memory: &Memory, profit: Profit) -> bool {
    let has_locations = |cell: &Cell| {
        cell.storage.ties_units()
            && can_be_claimed(region, cell)
            && cell.uses.iter().any(|&used| depends_on_data(region, used))
    };
    region.weight_of(OUTER) >= LEAST_UNIT
        && (memory.cells.values().any(has_locations)
            || !rows::find(region, memory, profit).is_empty())
}

/// False if no cell would gain.
pub(super) fn insert(
    region: &mut Region,
    memory: &mut Memory,
    profit: Profit,
    solver: &Solver,
) -> bool {
    for group in rows::find(region, memory, profit) {
        rows::claim(region, memory, &group);
    }
    let claimable: Vec<CellId> = (memory.cells.iter())
        .filter(|&(id, cell)| !memory.is_entangled(id) && can_be_claimed(region, cell))
        .map(|(id, _)| id)
        .collect();
    let (mut chosen, others): (Vec<CellId>, Vec<CellId>) = (claimable.into_iter())
        .partition(|&id| is_tied_only_by_data(region, solver, &memory.cells[id], profit));
    if chosen.is_empty() && memory.claims.is_empty() {
        return false;
    }
    // These may lie on the same cycle, which they would keep serial.
    chosen.extend(others.into_iter().filter(|&id| {
        memory.cells[id].storage.ties_units() && !matches!(memory.cells[id].storage, Storage::State)
    }));
    for id in chosen {
        let cell = &mut memory.cells[id];
        cell.storage = Storage::Overlapping;
        let groups = neighbours(region, &cell.uses);
        let location_bytes = groups.iter().map(|(_, reach)| reach.bytes).fold(0, num_integer::gcd);
        for (uses, reach) in groups {
            let user = &region.statements[uses[0].statement];
            let statement = region.statements.push(Statement {
                operands: reach.pointer.into_iter().collect(),
                cost: CLAIM_COST + LOCATION_COST * (reach.bytes / location_bytes) as f64,
                ..Statement::new(Kind::Claim, user.block, user.position - 1)
            });
            memory.claims.push(Claim {
                statement,
                uses,
                what: Claimed::Locations { reach, location_bytes },
            });
        }
    }
    memory.steps = rows::steps(region, &memory.claims);
    true
}

/// Groups the accesses that one claim can cover.
fn neighbours(region: &Region, uses: &[Use]) -> Vec<(Vec<Use>, Reach)> {
    let kind = |used: Use| (region.statements[used.statement].block, used.access(region).writes);
    let own_reach = |used: Use| used.access(region).reach.expect("an access that can be claimed");
    let pointer = |used: Use| {
        let extent = used.access(region).extent.as_ref().filter(|e| e.assumed.is_empty())?;
        Some(extent.offset.clone() - own_reach(used).start)
    };
    let mut groups: Vec<(Vec<Use>, Reach)> = Vec::new();
    for &used in uses {
        let own = own_reach(used);
        let widened = |(index, (members, reach)): (usize, &(Vec<Use>, Reach))| {
            let shift = (pointer(used)? - pointer(members[0])?).as_constant()?;
            let start = reach.start.min(shift + own.start);
            let bytes = (reach.start + reach.bytes).max(shift + own.start + own.bytes) - start;
            (kind(used) == kind(members[0]) && bytes <= WIDEST_SHARED)
                .then_some((index, Reach { start, bytes, ..*reach }))
        };
        match groups.iter().enumerate().rev().find_map(widened) {
            Some((index, reach)) => {
                groups[index].0.push(used);
                groups[index].1 = reach;
            }
            None => groups.push((vec![used], own)),
        }
    }
    groups
}

fn can_be_claimed(region: &Region, cell: &Cell) -> bool {
    region.bases[cell.base].is_fixed()
        && cell.uses.iter().all(|used| used.access(region).reach.is_some())
}

/// Whether units would be independent but for subscripts that depend on data. Only profit rests on
/// this: any other cell would be safe too, and wait in every batch.
fn is_tied_only_by_data(region: &mut Region, solver: &Solver, cell: &Cell, profit: Profit) -> bool {
    let (by_data, by_counters): (Vec<Use>, Vec<Use>) =
        cell.uses.iter().partition(|&&used| depends_on_data(region, used));
    let is_large = cell.range.len().is_none_or(|bytes| bytes >= LEAST_BYTES);
    cell.storage.ties_units()
        && (is_large || profit == Profit::Ignored)
        && !by_data.is_empty()
        && subscripts::readings(region, &by_counters).iter().any(|(footprints, _)| {
            in_place::carried(region, solver, footprints).is_some_and(|carried| carried.is_empty())
        })
}

fn depends_on_data(region: &Region, used: Use) -> bool {
    used.access(region).extent.as_ref().is_none_or(|extent| {
        region.symbols.closure(extent.offset.symbols()).into_iter().any(|symbol| {
            let symbol = &region.symbols[symbol];
            symbol.kind == SymbolKind::Opaque && symbol.scope.is_some()
        })
    })
}
