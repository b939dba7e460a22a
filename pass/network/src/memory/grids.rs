//! A table of rows that do not overlap is an array of two dimensions. That orders a sweep whose units
//! use each other's rows, as a red-black one does, where claims would make every batch wait.

use super::isl::Solver;
use super::spans::tight_span;
use super::subscripts::{self, Footprint, is_affine};
use super::{CellId, Check, Memory, Rows, Storage, Use, checks, copyable_span, in_place};
use crate::{Access, BaseId, Poly, Region};
use std::collections::{BTreeMap, BTreeSet};

/// No table of pointers alone has its entries further apart.
const WIDEST_ENTRY: i128 = 8;

/// Frees the cells behind each table whose units touch different elements.
pub(super) fn separate(region: &mut Region, memory: &mut Memory, solver: &Solver) {
    let mut tables: BTreeMap<BaseId, Vec<CellId>> = BTreeMap::new();
    for (id, cell) in memory.cells.iter() {
        if let Some(entry) = &region.bases[cell.base].loaded_from {
            tables.entry(entry.base).or_default().push(id);
        }
    }
    for (table, cells) in tables {
        let is_inside = |&(a, b): &(CellId, CellId)| cells.contains(&a) && cells.contains(&b);
        let is_involved = |(a, b): &&(CellId, CellId)| cells.contains(a) || cells.contains(b);
        let may_change = memory.cells.iter().any(|(id, cell)| {
            cell.base == table && (cell.is_written(region) || memory.is_entangled(id))
        });
        let is_candidate = region.bases[table].is_fixed()
            && !may_change
            && cells.iter().any(|&id| memory.is_entangled(id))
            && memory.entangled.iter().filter(is_involved).all(is_inside);
        let uses: Vec<Use> = cells.iter().flat_map(|&id| memory.cells[id].uses.clone()).collect();
        let Some(guard) = is_candidate.then(|| prove(region, solver, &uses)).flatten() else {
            continue;
        };
        memory.guard.extend(guard);
        memory.interwoven.extend(memory.entangled.extract_if(.., |pair| is_inside(pair)));
        for id in cells {
            if memory.cells[id].is_written(region) {
                memory.cells[id].storage = Storage::InPlace { carried: Vec::new() };
                memory.interwoven.push((id, id));
            }
        }
    }
}

/// The checks under which no two units meet.
fn prove(region: &mut Region, solver: &Solver, uses: &[Use]) -> Option<Vec<Check>> {
    let entry = |used: &Use| {
        let base = &region.bases[used.access(region).base];
        region
            .encloses(region.loop_of(base.pointer?), region.loop_of(used.statement))
            .then_some(())?;
        let entry = base.loaded_from.clone()?;
        (entry.has_formula(&region.symbols) && used.access(region).has_formula(&region.symbols))
            .then_some(entry)
    };
    let entries: Vec<Access> = uses.iter().map(entry).collect::<Option<_>>()?;
    let offset = |entry: &Access| entry.extent.as_ref().expect("a formula").offset.clone();
    let rows: BTreeSet<Poly> = entries.iter().map(offset).collect();
    let is_plain = |row: &Poly| {
        is_affine(&region.symbols, row)
            && (row.clone() - row.constant_term()).content() <= WIDEST_ENTRY
    };
    let first = rows.first()?.clone();
    let are_neighbours = rows.iter().all(|row| (row.clone() - &first).as_constant().is_some());
    (rows.len() > 1 && are_neighbours && rows.iter().all(is_plain)).then_some(())?;

    let mut reading = subscripts::as_bytes(region, uses);
    let in_its_row = |(footprint, entry): (Footprint, &Access)| Footprint {
        rows: Some(vec![offset(entry)]),
        dimensions: 1,
        ..footprint
    };
    let footprints: Vec<Footprint> =
        std::mem::take(&mut reading.footprints).into_iter().zip(&entries).map(in_its_row).collect();
    in_place::carried(region, solver, &footprints).filter(Vec::is_empty)?;

    let mut assumed = reading.assumed;
    assumed.extend(entries.iter().filter_map(|it| it.extent.clone()).flat_map(|it| it.assumed));
    let accesses: Vec<Access> = uses.iter().map(|used| used.access(region).clone()).collect();
    let span = tight_span(region, &accesses, &mut assumed)?;
    let (table, mut guard) = copyable_span(region, &entries)?;
    guard.extend(checks(region, assumed));
    guard.push(Check::RowsDistinct(Rows { table: Some(table), span }));
    Some(guard)
}
