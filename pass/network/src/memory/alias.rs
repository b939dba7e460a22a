//! Keeps cells of different bases apart by run-time checks, where that is possible.

use super::{Cell, CellId, Check, Memory, Rows, Span, Use, checks, copyable_span, span};
use crate::{Extent, Interval, Lifetime, Refusal, Region};
use cranelift_entity::SecondaryMap;

/// Past this many checks the guard would cost more than a short run gains.
const MOST_CHECKS: usize = 512;

/// Where a cell lies, if the checks hold.
#[derive(Clone)]
struct Place {
    /// The pointers that it is behind, unless its base is fixed.
    table: Option<Span>,
    checks: Vec<Check>,
    /// From each pointer, with what else has to hold for that.
    span: Option<(Span, Vec<Check>)>,
    /// The first byte of the object that each leads into.
    object: Option<Span>,
}

type KnownPlace = Option<Place>;

pub(super) fn separate(region: &mut Region, memory: &mut Memory) -> Result<(), Refusal> {
    let mut places: SecondaryMap<CellId, KnownPlace> = SecondaryMap::new();
    for (id, cell) in memory.cells.iter() {
        places[id] = known_place(region, cell);
    }
    loop {
        (memory.guard, memory.entangled, memory.pinned) = Default::default();
        separate_pairs(region, memory, &places)?;
        // The guard reads a table of rows once, which is no use if the loop may change it.
        let may_change = |table: &Span| {
            memory.cells.iter().any(|(id, cell)| {
                cell.base == table.base && (cell.is_written(region) || memory.is_entangled(id))
            })
        };
        let stale: Vec<CellId> = (places.iter())
            .filter(|(_, place)| {
                place.as_ref().is_some_and(|place| place.table.as_ref().is_some_and(may_change))
            })
            .map(|(id, _)| id)
            .collect();
        if stale.is_empty() {
            find_interwoven(region, memory);
            return Ok(());
        }
        stale.into_iter().for_each(|id| places[id] = None);
    }
}

/// The blocks of one unit are not those of another, however its pointers mix them up.
fn find_interwoven(region: &Region, memory: &mut Memory) {
    let Memory { cells, entangled, interwoven, .. } = memory;
    let is_fresh = |id: CellId| region.bases[cells[id].base].lifetime == Lifetime::Fresh;
    interwoven.extend(entangled.extract_if(.., |&mut (a, b)| is_fresh(a) && is_fresh(b)));
    let wanders = |&id: &CellId| is_fresh(id) && !region.is_anchored(cells[id].base);
    interwoven.extend(cells.keys().filter(wanders).map(|id| (id, id)));
}

fn known_place(region: &mut Region, cell: &Cell) -> KnownPlace {
    let (table, needed) = match &region.bases[cell.base] {
        base if base.is_fixed() => (None, Vec::new()),
        base => {
            let entry =
                base.loaded_from.clone().filter(|entry| region.bases[entry.base].is_fixed())?;
            let (table, needed) = copyable_span(region, &[entry])?;
            (Some(table), needed)
        }
    };
    let mut assumed = Vec::new();
    let span = span(region, &cell.accesses(region), &mut assumed);
    let first_byte =
        |offset: i128| Span { base: cell.base, start: (-offset).into(), end: (1 - offset).into() };
    Some(Place {
        table,
        checks: needed,
        span: span.map(|span| (span, checks(region, assumed))),
        object: region.bases[cell.base].offset_in_object.map(first_byte),
    })
}

/// The checks that keep two places apart. If only one of them is written, it is the first.
fn apart(a: &Place, b: &Place) -> Option<Vec<Check>> {
    let (x, y, needs) = match (&a.object, &b.object) {
        // Pointers to the starts of their objects are apart if they differ, whatever the subscripts.
        (Some(x), Some(y)) if x.start == y.start => (x.clone(), y.clone(), Vec::new()),
        _ => {
            let ((x, x_needs), (y, y_needs)) = a.span.clone().zip(b.span.clone())?;
            (x, y, [x_needs, y_needs].concat())
        }
    };
    let check = match (a.table.clone(), b.table.clone()) {
        (None, None) => Check::Disjoint(x, y),
        // They are the same rows, more likely than not.
        (Some(one), Some(other)) if one.base == other.base => return None,
        (one, other) => {
            Check::RowsApart(Rows { table: one, span: x }, Rows { table: other, span: y })
        }
    };
    Some([&a.checks[..], &b.checks, &needs, &[check]].concat())
}

/// Whether the cells are apart even if they are in one object.
fn are_different_members(region: &Region, a: &Cell, b: &Cell) -> bool {
    let in_object = |cell: &Cell| {
        region.bases[cell.base].offset_in_object.map(|it| cell.range.plus(Interval::point(it)))
    };
    in_object(a).zip(in_object(b)).is_some_and(|(a, b)| !a.overlaps(b))
}

/// Whether the loop only writes both, in the same places whenever one test of data holds, as it does
/// to keep the best result so far. They are then one task's state anyway, and may well overlap.
fn are_recorded_together(region: &Region, a: &Cell, b: &Cell) -> bool {
    let (symbols, uses) = (&region.symbols, || a.uses.iter().chain(&b.uses));
    let conditions =
        |used: &Use| &region.blocks[region.statements[used.statement].block].conditions;
    let test = conditions(&a.uses[0]).first().filter(|it| symbols.follows_data(it.poly()));
    let is_recorded = |used: &Use| {
        let access = used.access(region);
        let stays = |it: &Extent| symbols.scope(&it.offset).is_none();
        access.writes
            && access.extent.as_ref().is_none_or(stays)
            && conditions(used).first() == test
    };
    test.is_some() && uses().all(is_recorded)
}

fn separate_pairs(
    region: &Region,
    memory: &mut Memory,
    places: &SecondaryMap<CellId, KnownPlace>,
) -> Result<(), Refusal> {
    let cells: Vec<_> =
        memory.cells.iter().map(|(id, cell)| (id, cell, cell.is_written(region))).collect();
    for (index, &(first, a, a_written)) in cells.iter().enumerate() {
        for &(second, b, b_written) in &cells[index + 1..] {
            if !(a_written || b_written)
                || !region.may_alias.contains(&(a.base, b.base))
                || are_different_members(region, a, b)
            {
                continue;
            }
            if a.read_early.is_empty()
                && b.read_early.is_empty()
                && are_recorded_together(region, a, b)
            {
                memory.entangled.push((first, second));
                continue;
            }
            let both = places[first].as_ref().zip(places[second].as_ref());
            let by_range =
                both.and_then(|(x, y)| if a_written { apart(x, y) } else { apart(y, x) });
            let by_object = || {
                points_outside(region, a, &places[first], b)
                    .or_else(|| points_outside(region, b, &places[second], a))
            };
            match by_range.or_else(by_object) {
                Some(checks) if memory.guard.len() < MOST_CHECKS => memory.guard.extend(checks),
                _ if region.restricted.contains(&(a.base, b.base)) => {
                    memory.pinned.extend([first, second])
                }
                _ if b_written && !a.read_early.is_empty() => return Err(b.overwrites(region, a)),
                _ if a_written && !b.read_early.is_empty() => return Err(a.overwrites(region, b)),
                _ => memory.entangled.push((first, second)),
            }
        }
    }
    Ok(())
}

/// However far its accesses reach, a pointer that starts outside an object stays outside it.
fn points_outside(
    region: &Region,
    pointer: &Cell,
    place: &KnownPlace,
    object: &Cell,
) -> Option<Vec<Check>> {
    let (base, place) = (&region.bases[object.base], place.as_ref()?);
    let size = base.size.filter(|_| base.is_fixed())?;
    let first_byte = Span { base: pointer.base, start: 0.into(), end: 1.into() };
    // The address just past an object still belongs to it.
    let whole = Span { base: object.base, start: 0.into(), end: (i128::from(size) + 1).into() };
    let check = match place.table.clone() {
        None => Check::Disjoint(first_byte, whole),
        table => {
            Check::RowsApart(Rows { table, span: first_byte }, Rows { table: None, span: whole })
        }
    };
    Some([&place.checks[..], &[check]].concat())
}
