//! Bounds accesses in terms of what the guard can compute.

use super::{Check, Span};
use crate::symbols::Side;
use crate::{Access, Interval, Poly, Region};
use std::collections::{BTreeMap, BTreeSet};

/// The bytes that `accesses`, which share a base, can touch while the region runs.
pub(super) fn span(
    region: &mut Region,
    accesses: &[Access],
    assumed: &mut Vec<Poly>,
) -> Option<Span> {
    span_unless(region, accesses, assumed, is_small)
}

/// The same, with formulas for small ranges too. Rows that are carved from one block lie close.
pub(super) fn tight_span(
    region: &mut Region,
    accesses: &[Access],
    assumed: &mut Vec<Poly>,
) -> Option<Span> {
    span_unless(region, accesses, assumed, |_| false)
}

/// Takes a range as it is where `will_do` holds.
fn span_unless(
    region: &mut Region,
    accesses: &[Access],
    assumed: &mut Vec<Poly>,
    will_do: fn(Interval) -> bool,
) -> Option<Span> {
    let base = accesses.first()?.base;
    let hull = accesses.iter().map(|access| access.range).reduce(Interval::hull)?;
    if let Some(length) = region.bases[base].length.filter(|_| !will_do(hull)) {
        let start = region.symbols.min(hull.low.max(0).into(), length.into());
        let end = hull
            .end(Side::Upper)
            .map_or(length.into(), |high| region.symbols.min((high + 1).into(), length.into()));
        return Some(Span { base, start, end });
    }
    // Only the extremes among ends that differ by a constant reach the guard.
    let mut ends = [BTreeMap::new(), BTreeMap::new()];
    for access in accesses {
        for (side, ends) in [Side::Lower, Side::Upper].into_iter().zip(&mut ends) {
            let end = access_end(region, access, side, assumed, will_do)?;
            let constant = end.constant_term();
            let extreme = ends.entry(end - constant).or_insert(constant);
            *extreme =
                if side == Side::Lower { constant.min(*extreme) } else { constant.max(*extreme) };
        }
    }
    let [starts, ends] = ends.map(|ends| ends.into_iter().map(|(poly, constant)| poly + constant));
    let mut start = starts.reduce(|a, b| region.symbols.min(a, b))?;
    let mut end = ends.reduce(|a, b| region.symbols.max(a, b))?;
    if let Some(low) = hull.end(Side::Lower) {
        start = region.symbols.max(start, low.into());
    }
    if let Some(high) = hull.end(Side::Upper) {
        end = region.symbols.min(end, (high + 1).into());
    }
    let end = region.symbols.max(end, start.clone());
    Some(Span { base, start, end })
}

/// Whether a tighter bound would not be worth its checks.
fn is_small(range: Interval) -> bool {
    range.len().is_some_and(|bytes| bytes <= 1 << 16)
}

fn access_end(
    region: &mut Region,
    access: &Access,
    side: Side,
    assumed: &mut Vec<Poly>,
    will_do: fn(Interval) -> bool,
) -> Option<Poly> {
    let past = i128::from(side == Side::Upper);
    let fixed = access.range.end(side).map(|end| Poly::from(end + past));
    let Some(extent) = access.extent.as_ref().filter(|_| !will_do(access.range)) else {
        return fixed;
    };
    let mut needed = extent.assumed.clone();
    let edge = extent.offset.clone() + extent.size.clone() * past;
    let edge = region.symbols.confine(&edge, &extent.conditions);
    let Some(end) = region.symbols.bound(&edge, side, &mut needed) else { return fixed };
    assumed.append(&mut needed);
    Some(end)
}

/// A span that holds `accesses`, with the checks that make it safe to copy.
pub(crate) fn copyable_span(
    region: &mut Region,
    accesses: &[Access],
) -> Option<(Span, Vec<Check>)> {
    let mut assumed = Vec::new();
    let span = span(region, accesses, &mut assumed)?;
    let mut checks = checks(region, assumed);
    let inside = |size: u64| {
        let object = Interval::new(0, size.into());
        [&span.start, &span.end].iter().all(|end| object.contains(region.symbols.range(end)))
    };
    if !region.bases[span.base].readable_size().is_some_and(inside) {
        checks.push(Check::Readable(span.clone()));
    }
    Some((span, checks))
}

/// The assumptions that are not true anyway.
pub(crate) fn checks(region: &Region, assumed: Vec<Poly>) -> Vec<Check> {
    assumed
        .into_iter()
        .filter(|poly| region.symbols.range(poly).low < 0)
        .map(Check::AtLeastZero)
        .collect()
}

/// Each test for readable memory is a system call, so neighbours share one.
pub(crate) fn joined_probes(guard: BTreeSet<Check>) -> BTreeSet<Check> {
    /// Less than any page, so that the bytes between are on one of theirs.
    const WIDEST_GAP: i128 = 256;
    let fixed = |check: &Check| match check {
        Check::Readable(span) => {
            Some((span.base, span.start.as_constant()?, span.end.as_constant()?))
        }
        _ => None,
    };
    let mut probes: Vec<_> = guard.iter().filter_map(fixed).collect();
    probes.sort();
    probes.dedup_by(|(base, start, end), (first_base, _, first_end)| {
        let is_near = base == first_base && *start <= *first_end + WIDEST_GAP;
        *first_end = if is_near { *end.max(first_end) } else { *first_end };
        is_near
    });
    let probes = probes.into_iter().map(|(base, start, end)| {
        Check::Readable(Span { base, start: start.into(), end: end.into() })
    });
    guard.into_iter().filter(|check| fixed(check).is_none()).chain(probes).collect()
}
