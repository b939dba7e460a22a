//! Which units touch the same bytes of a cell.

use super::conflicts::{Conflict, Meeting};
use super::isl::Solver;
use super::subscripts::{self, Footprint};
use crate::{Division, OUTER, Poly, Region, StmtId};

/// isl is asked about each pair of these.
const MOST_SHAPES: usize = 24;

type Shape = (Footprint, Vec<StmtId>);

/// The dependences between units, unless so many run in circles that the cell is plain state.
pub(super) fn carried(
    region: &Region,
    solver: &Solver,
    footprints: &[Footprint],
) -> Option<Vec<(StmtId, StmtId)>> {
    (!region.is_sequence()).then_some(())?;
    let shapes = subscripts::merge_neighbours(region, footprints);
    if are_plainly_apart(region, &shapes) {
        return Some(Vec::new());
    }
    (shapes.len() <= MOST_SHAPES).then_some(())?;
    if region.divisions.iter().any(|it| is_divided_up(region, solver, &shapes, it, it).is_some()) {
        return Some(Vec::new());
    }
    footprints.iter().all(|it| !it.writes || it.moves_with_unit(region)).then_some(())?;
    let relations: Vec<_> =
        shapes.iter().map(|(shape, _)| solver.touched(region, shape)).collect::<Option<_>>()?;
    let mut carried = Vec::new();
    for ((early, sources), first) in shapes.iter().zip(&relations) {
        for ((late, sinks), second) in shapes.iter().zip(&relations) {
            let may_meet = (early.writes || late.writes) && !differ_in_a_row(region, early, late);
            if may_meet
                && Conflict::between(solver, first, second)?.meets(1, Meeting::InLaterTrip)?
            {
                carried.extend(sources.iter().flat_map(|&a| sinks.iter().map(move |&b| (a, b))));
            }
        }
    }
    // State has remedies, snapshots above all, that memory used in place lacks.
    let writes = |statement| footprints.iter().any(|f| f.statement == statement && f.writes);
    (!carried.iter().any(|&(a, b)| a == b && writes(a))).then_some(carried)
}

/// `i / a` and `i % b` tell units apart as long as `a <= b`. Returns what must then be at least 0.
pub(super) fn assume(region: &Region, solver: &Solver, footprints: &[Footprint]) -> Option<Poly> {
    let all = &region.divisions;
    let pairs = all.iter().flat_map(|a| all.iter().map(move |b| (a, b)));
    let mut pairs = pairs.filter(|(a, b)| a.dividend == b.dividend && a.divisor != b.divisor);
    pairs.find_map(|(a, b)| {
        let shapes = subscripts::merge_neighbours(region, footprints);
        (shapes.len() <= MOST_SHAPES).then_some(())?;
        is_divided_up(region, solver, &shapes, a, b).map(|()| b.divisor.clone() - &a.divisor)
    })
}

/// Whether the subscripts show that no two units meet, and isl need not be asked.
pub(super) fn is_plainly_free(region: &Region, footprints: &[Footprint]) -> bool {
    !region.is_sequence()
        && are_plainly_apart(region, &subscripts::merge_neighbours(region, footprints))
}

fn are_plainly_apart(region: &Region, shapes: &[Shape]) -> bool {
    let mut writes = shapes.iter().filter(|(shape, _)| shape.writes);
    writes.all(|(write, _)| shapes.iter().all(|(other, _)| differ_in_a_row(region, write, other)))
}

/// The ZIV and strong SIV tests of Goff, Kennedy and Tseng, for two different units.
fn differ_in_a_row(region: &Region, a: &Footprint, b: &Footprint) -> bool {
    let unit = Poly::from(region.loops[OUTER].counter);
    let differ = |(a, b): (&Poly, &Poly)| {
        let (step, first) = a.divide(&unit);
        let is_fixed = region.symbols.scope(&first).is_none();
        match (step.as_constant().filter(|_| is_fixed), (a.clone() - b).as_constant()) {
            (Some(0), Some(gap)) => gap != 0,
            (Some(step), Some(gap)) => gap == 0 || gap % step != 0,
            _ => false,
        }
    };
    a.rows.iter().flatten().zip(b.rows.iter().flatten()).any(differ)
}

/// `Some` if only units with the same quotient and remainder meet.
fn is_divided_up(
    region: &Region,
    solver: &Solver,
    shapes: &[Shape],
    Division { quotient, .. }: &Division,
    Division { remainder, .. }: &Division,
) -> Option<()> {
    let uses_it =
        |shape: &Footprint| shape.polys().flat_map(Poly::symbols).any(|it| *remainder == it.into());
    shapes.iter().all(|(shape, _)| !shape.writes || uses_it(shape)).then_some(())?;
    let coordinates = [quotient.clone(), remainder.clone()];
    let relation =
        |(shape, _): &Shape| Some((shape.writes, solver.touched_at(region, shape, &coordinates)?));
    let relations: Vec<_> = shapes.iter().map(relation).collect::<Option<_>>()?;
    for (_, written) in relations.iter().filter(|(writes, _)| *writes) {
        for (_, other) in &relations {
            Conflict::between(solver, written, other)?
                .has_only("{ [i, j] -> [i, j] }")?
                .then_some(())?;
        }
    }
    Some(())
}
