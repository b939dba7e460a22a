//! Keeps cells of different bases apart by run-time checks, where that is possible.

use super::{Cell, Check, Memory, Span, checks, span};
use crate::{Lifetime, Refusal, Region};

/// Past this many checks the guard would cost more than a short run gains.
const MOST_CHECKS: usize = 512;

pub(super) fn separate(region: &mut Region, memory: &mut Memory) -> Result<(), Refusal> {
    let mut spans = Vec::new();
    for cell in memory.cells.values() {
        let mut assumed = Vec::new();
        let span = span(region, &cell.accesses(region), &mut assumed);
        spans.push((span.map(|span| (span, checks(region, assumed))), cell.is_written(region)));
    }
    let cells: Vec<_> = memory.cells.iter().zip(&spans).collect();
    for (index, &((first, a), (a_span, a_written))) in cells.iter().enumerate() {
        for &((second, b), (b_span, b_written)) in &cells[index + 1..] {
            if !(*a_written || *b_written) || !region.may_alias.contains(&(a.base, b.base)) {
                continue;
            }
            let by_range =
                a_span.as_ref().zip(b_span.as_ref()).map(|((x, x_needs), (y, y_needs))| {
                    [&x_needs[..], y_needs, &[Check::Disjoint(x.clone(), y.clone())]].concat()
                });
            let by_object =
                || points_outside(region, a, b).or_else(|| points_outside(region, b, a));
            match by_range.or_else(|| by_object().map(|check| vec![check])) {
                Some(checks) if memory.guard.len() < MOST_CHECKS => memory.guard.extend(checks),
                _ if *b_written && !a.read_early.is_empty() => return Err(Refusal::NotInvariant),
                _ if *a_written && !b.read_early.is_empty() => return Err(Refusal::NotInvariant),
                _ => memory.entangled.push((first, second)),
            }
        }
    }
    Ok(())
}

/// However far its accesses reach, a pointer that starts outside an object stays outside it.
fn points_outside(region: &Region, pointer: &Cell, object: &Cell) -> Option<Check> {
    let fixed = |cell: &Cell| {
        matches!(region.bases[cell.base].lifetime, Lifetime::Outside | Lifetime::Scoped)
    };
    let size = region.bases[object.base].size.filter(|_| fixed(pointer) && fixed(object))?;
    Some(Check::Disjoint(
        Span { base: pointer.base, start: 0.into(), end: 1.into() },
        // The address just past an object still belongs to it.
        Span { base: object.base, start: 0.into(), end: (i128::from(size) + 1).into() },
    ))
}
