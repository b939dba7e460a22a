//! Claims on whole rows, for memory behind pointers that change from unit to unit: the rows of a
//! `T **`, the nodes of a list, the buffers of an array of objects.
//!
//! One claim, where the pointer is found, covers all that the unit does through it.

use super::claims::{Claim, Claimed};
use super::spans::tight_span;
use super::{CellId, Check, Memory, Rows, Span, Storage, Use, checks};
use crate::{
    Access, BaseId, Kind, Lifetime, LoopId, OUTER, Poly, Profit, Region, Statement, StmtId, TICK,
};
use petgraph::unionfind::UnionFind;
use std::collections::{BTreeMap, BTreeSet};

/// Nanoseconds: the call, and comparing the row with those of other batches.
const CLAIM_COST: f64 = 4.0;
/// Such a unit is a batch of its own.
const LEAST_STEPPED_UNIT: f64 = 5000.0;

/// The groups of cells that may overlap each other, and that rows would set free.
pub(super) fn find(region: &Region, memory: &Memory, profit: Profit) -> Vec<Vec<CellId>> {
    let mut sets = UnionFind::new(memory.cells.len());
    memory.entangled.iter().for_each(|(a, b)| _ = sets.union(a.as_u32(), b.as_u32()));
    let mut groups: BTreeMap<u32, Vec<CellId>> = BTreeMap::new();
    memory.cells.keys().for_each(|id| groups.entry(sets.find(id.as_u32())).or_default().push(id));
    let is_promising = |group: &Vec<CellId>| {
        let bases = uses_by_base(region, memory, group);
        let is_written = |base: &BaseId| bases[base].iter().any(|used| used.access(region).writes);
        let varies = |base: &BaseId| region.bases[*base].lifetime == Lifetime::Varying;
        let is_apart = |written: &BaseId| {
            varies(written) && bases.keys().all(|&other| may_be_apart(region, *written, other))
        };
        bases.keys().any(|base| is_written(base) && varies(base))
            && can_be_found_first(region, &bases)
            && (profit == Profit::Ignored
                || bases.keys().filter(|it| is_written(it)).all(is_apart)
                || loop_of_steps(region, &bases).is_some())
    };
    groups.into_values().filter(is_promising).collect()
}

/// The inner loop that takes each unit through the same objects, one at a time, as a chain of effects
/// does. Units can then follow each other through it.
fn loop_of_steps(region: &Region, bases: &UsesByBase) -> Option<LoopId> {
    let of = region.loop_of(region.bases[*bases.keys().next()?].pointer?);
    let of = region.enclosing(of).find(|&it| region.loops[it].parent == Some(OUTER))?;
    let is_inside = |id: StmtId| region.encloses(of, region.loop_of(id));
    let is_own = |(&base, uses): (&BaseId, &Vec<Use>)| {
        region.bases[base].lifetime == Lifetime::Varying
            && region.bases[base].pointer.is_some_and(is_inside)
            && uses.iter().all(|used| is_inside(used.statement))
    };
    // Only profit rests on this.
    let first_entry = |&base: &BaseId| path(region, base).1.into_iter().next();
    let entries: Vec<Option<Poly>> = bases.keys().map(first_entry).collect();
    let unit = region.loops[OUTER].counter;
    let is_same_chain = entries.iter().all(|entry| *entry == entries[0])
        && !entries[0].iter().any(|it| region.symbols.closure(it.symbols()).contains(&unit));
    let has_stages = region.loops.values().any(|inner| inner.parent == Some(of))
        || region.statements.iter().any(|(id, it)| it.is_dear() && is_inside(id));
    (bases.iter().all(is_own)
        && is_same_chain
        && has_stages
        && region.weight_of(OUTER) >= LEAST_STEPPED_UNIT)
        .then_some(of)
}

/// For all the claims that there are.
pub(super) fn steps(region: &Region, claims: &[Claim]) -> Option<LoopId> {
    let mut bases = UsesByBase::new();
    for claim in claims {
        let Claimed::Row { base, .. } = claim.what else { return None };
        bases.entry(base).or_default().extend(&claim.uses);
    }
    let are_apart = |&base: &BaseId| {
        may_be_apart(region, base, base) && region.bases[base].loaded_from.is_some()
    };
    loop_of_steps(region, &bases).filter(|_| !bases.keys().all(are_apart))
}

/// Leaves the cells as they are if their rows have no known size.
pub(super) fn claim(region: &mut Region, memory: &mut Memory, group: &[CellId]) {
    let pivots = pivots(region, memory, group);
    let all: Vec<CellId> = group.iter().chain(&pivots).copied().collect();
    let bases = uses_by_base(region, memory, &all);
    let Some(rows) = objects(region, &bases).or_else(|| spans(region, memory, &bases)) else {
        return;
    };
    let is_claimed = |rows: &Rows| bases.contains_key(&rows.span.base);
    let is_pivot = |rows: &Rows| pivots.iter().any(|&id| memory.cells[id].base == rows.span.base);
    memory
        .guard
        .retain(|check| !matches!(check, Check::RowsApart(a, b) if is_claimed(a) && is_pivot(b)));
    memory
        .entangled
        .extend(group.iter().flat_map(|&row| pivots.iter().map(move |&pivot| (row, pivot))));
    for ((base, uses), [start, bytes]) in bases.into_iter().zip(rows) {
        let pointer = region.bases[base].pointer;
        let after = &region.statements[pointer.unwrap_or(TICK)];
        let statement = region.statements.push(Statement {
            operands: pointer.into_iter().collect(),
            cost: CLAIM_COST,
            ..Statement::new(Kind::Claim, after.block, after.position + 1)
        });
        let writes = uses.iter().any(|used| used.access(region).writes);
        let what = Claimed::Row { base, start, bytes, writes };
        memory.claims.push(Claim { statement, uses, what });
    }
    all.iter().for_each(|&id| memory.cells[id].storage = Storage::Overlapping);
}

/// The cells behind fixed pointers that the loop only reads, and that the guard would keep apart from
/// the rows. One of them may well be among those, as in Gauss's method and Floyd's.
fn pivots(region: &Region, memory: &Memory, group: &[CellId]) -> Vec<CellId> {
    let cells_of =
        |base: BaseId| memory.cells.keys().filter(move |&id| memory.cells[id].base == base);
    let is_left_alone = |id: CellId| {
        let cell = &memory.cells[id];
        matches!(cell.storage, Storage::ReadOnly)
            && cell.read_early.is_empty()
            && !memory.is_entangled(id)
    };
    let is_used_by_group = |base: BaseId| cells_of(base).any(|id| group.contains(&id));
    let is_written_elsewhere = |id: CellId| {
        !group.contains(&id)
            && is_used_by_group(memory.cells[id].base)
            && memory.cells[id].is_written(region)
    };
    let fixed = |check: &Check| match check {
        Check::RowsApart(rows, Rows { table: None, span }) if is_used_by_group(rows.span.base) => {
            Some(span.base)
        }
        _ => None,
    };
    let is_pivot = |&base: &BaseId| {
        let with_it: Vec<CellId> = group.iter().copied().chain(cells_of(base)).collect();
        cells_of(base).all(is_left_alone)
            && can_be_found_first(region, &uses_by_base(region, memory, &with_it))
    };
    let bases: BTreeSet<BaseId> = memory.guard.iter().filter_map(fixed).filter(is_pivot).collect();
    let is_possible = !memory.cells.keys().any(is_written_elsewhere);
    bases.into_iter().filter(|_| is_possible).flat_map(cells_of).collect()
}

type UsesByBase = BTreeMap<BaseId, Vec<Use>>;

fn uses_by_base(region: &Region, memory: &Memory, group: &[CellId]) -> UsesByBase {
    let mut bases = UsesByBase::new();
    for &used in group.iter().flat_map(|&id| &memory.cells[id].uses) {
        bases.entry(used.access(region).base).or_default().push(used);
    }
    bases
}

/// An object is known by its first byte, wherever the accesses go in it.
fn objects(region: &Region, bases: &UsesByBase) -> Option<Vec<[Poly; 2]>> {
    let first_byte =
        |&base: &BaseId| Some([-region.bases[base].offset_in_object?, 1].map(Poly::from));
    bases.keys().map(first_byte).collect()
}

/// The start and the bytes of each.
fn spans(region: &mut Region, memory: &mut Memory, bases: &UsesByBase) -> Option<Vec<[Poly; 2]>> {
    let mut assumed = Vec::new();
    let row = |uses: &Vec<Use>| {
        let accesses: Vec<Access> = uses.iter().map(|used| used.access(region).clone()).collect();
        let Span { start, end, .. } = tight_span(region, &accesses, &mut assumed)?;
        Some([start.clone(), end - start])
    };
    let rows = bases.values().map(row).collect::<Option<_>>()?;
    memory.guard.extend(checks(region, assumed));
    Some(rows)
}

/// Whether an earlier task can work out every pointer without the memory that they lead to.
fn can_be_found_first(region: &Region, bases: &UsesByBase) -> bool {
    let is_at_hand =
        |&id: &BaseId| region.bases[id].is_fixed() || region.bases[id].pointer.is_some();
    let mut work: Vec<StmtId> = bases.keys().filter_map(|&id| region.bases[id].pointer).collect();
    let mut needed = BTreeSet::new();
    while let Some(statement) = work.pop() {
        if needed.insert(statement) {
            work.extend(region.inputs(statement));
        }
    }
    bases.keys().all(is_at_hand)
        && bases.values().flatten().all(|used| !needed.contains(&used.statement))
}

/// A guess at whether a unit leaves the rows that it writes through one base to itself. A recurrence
/// over the rows of one table would wait in every batch, and hide the networks of its inner loops.
fn may_be_apart(region: &Region, written: BaseId, other: BaseId) -> bool {
    let (unit, symbols) = (region.loops[OUTER].counter, &region.symbols);
    let [(table, own), (other_table, others)] = [written, other].map(|it| path(region, it));
    let moves = |entry: &&Poly| {
        symbols.closure(entry.symbols()).contains(&unit) || symbols.follows_data(entry)
    };
    let Some(level) = own.iter().position(|entry| moves(&entry)) else {
        return !region.bases[table].is_fixed();
    };
    let step = (own[level].clone() - symbols.fixed_part(&own[level])).content();
    let is_of_same_element = |entry: &Poly| {
        (own[level].clone() - entry).as_constant().is_some_and(|gap| gap.abs() < step)
    };
    table != other_table
        || others
            .get(level)
            .is_none_or(|entry| is_of_same_element(entry) || symbols.scope(entry).is_none())
}

/// The base that the tables of `base` start from, and the offset of the entry in each.
fn path(region: &Region, mut base: BaseId) -> (BaseId, Vec<Poly>) {
    let mut entries = Vec::new();
    while let Some(Access { base: table, extent: Some(extent), .. }) =
        &region.bases[base].loaded_from
        && entries.len() < region.bases.len()
    {
        entries.insert(0, extent.offset.clone());
        base = *table;
    }
    (base, entries)
}
