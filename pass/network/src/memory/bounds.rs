//! Assumes that subscripts stay inside their declared arrays, where that keeps the members of a
//! structure in cells of their own or gives a cell an end.
//!
//! The guard checks such an assumption if the access has a formula. Otherwise its task has to test
//! each address, and all that comes before that test must be undoable.

use super::{Check, Use, checks, span};
use crate::symbols::Side;
use crate::{Access, BaseId, Interval, Poly, Region};
use std::collections::BTreeMap;

/// How assumptions may be checked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Checking {
    OnEntry,
    AtEachAccess,
    /// As well as that, extents are learned at run time.
    Learning,
}

#[derive(Default)]
pub(super) struct Assumed {
    pub guard: Vec<Check>,
    /// [`Checking::AtEachAccess`] would have assumed more.
    pub wants_tests: bool,
}

struct Candidate {
    used: Use,
    /// What the guard would check, or `None` if it takes a test.
    conditions: Option<Vec<Poly>>,
}

pub(super) fn assume(region: &mut Region, checking: Checking) -> Assumed {
    let mut by_base: BTreeMap<BaseId, Vec<Use>> = BTreeMap::new();
    for (statement, data) in region.statements.iter() {
        for (index, access) in data.accesses.iter().enumerate() {
            by_base.entry(access.base).or_default().push(Use { statement, index });
        }
    }
    let written = region.written_bases();
    let mut assumed = Assumed::default();
    for (base, uses) in by_base {
        let meets_writes = region.may_alias_any(base, &written);
        if !region.bases[base].is_fixed() || !(meets_writes || written.contains(&base)) {
            continue;
        }
        for Candidate { used, conditions } in worthwhile(region, base, &uses, meets_writes) {
            if conditions.is_none() && checking == Checking::OnEntry {
                assumed.wants_tests = true;
                continue;
            }
            let access = &mut region.statements[used.statement].accesses[used.index];
            access.range = access.declared.take().expect("a candidate");
            access.tested = conditions.is_none();
            // Where the check fails, the sequential loop reads what the other cells hold.
            region.bases[base].read_elsewhere |= !access.writes;
            assumed.guard.extend(checks(region, conditions.unwrap_or_default()));
        }
    }
    assumed
}

/// Those of `uses` whose declared ranges can be checked, and are of use.
fn worthwhile(
    region: &mut Region,
    base: BaseId,
    uses: &[Use],
    meets_writes: bool,
) -> Vec<Candidate> {
    let early = region.early_reads.iter().filter(|access| access.base == base);
    let mut ranges: Vec<(Interval, bool)> = early.map(|access| (access.range, false)).collect();
    let mut candidates = Vec::new();
    for &used in uses {
        let access = used.access(region).clone();
        let conditions =
            access.declared.and_then(|range| conditions_within(region, &access, range));
        let declared = access.declared.filter(|_| conditions.is_some() || access.address.is_some());
        ranges.push((declared.unwrap_or(access.range), access.writes));
        candidates.extend(declared.map(|_| Candidate { used, conditions }));
    }
    let cells = joined(ranges);
    candidates.retain(|candidate| {
        let access = candidate.used.access(region).clone();
        let reached: Vec<_> =
            cells.iter().filter(|(bytes, _)| bytes.overlaps(access.range)).collect();
        let is_written = reached.iter().any(|(_, is_written)| *is_written);
        let gives_an_end = access.declared.is_some_and(|range| range.len().is_some())
            && lacks_an_end(region, &access);
        (is_written && reached.len() > 1) || ((is_written || meets_writes) && gives_an_end)
    });
    candidates
}

/// Whether all that bounds it, if anything, is the type of its subscript. So much memory is seldom
/// there to be read.
pub(crate) fn lacks_an_end(region: &mut Region, access: &Access) -> bool {
    const MOST_SLACK: i128 = 1024;
    let slack =
        access.range.len().zip(access.declared.and_then(Interval::len)).map(|(all, own)| all - own);
    let is_loose = !access.has_formula(&region.symbols);
    !region.bases[access.base].is_bounded
        && ((is_loose && slack.is_none_or(|slack| slack > MOST_SLACK))
            || span(region, std::slice::from_ref(access), &mut Vec::new()).is_none())
}

/// The cells that the ranges would form, and whether each is written.
fn joined(mut ranges: Vec<(Interval, bool)>) -> Vec<(Interval, bool)> {
    ranges.sort();
    ranges.dedup_by(|next, cell| {
        let overlaps = next.0.overlaps(cell.0);
        if overlaps {
            *cell = (cell.0.hull(next.0), cell.1 || next.1);
        }
        overlaps
    });
    ranges
}

/// What has to be at least 0 at the entry for `access` to stay in `range`. `None` if that is up to
/// the data.
pub(crate) fn conditions_within(
    region: &mut Region,
    access: &Access,
    range: Interval,
) -> Option<Vec<Poly>> {
    let extent = access.extent.as_ref()?;
    let mut conditions = extent.assumed.clone();
    let [start, end] = [extent.offset.clone(), extent.offset.clone() + &extent.size]
        .map(|edge| region.symbols.confine(&edge, &extent.conditions));
    let mut margins = Vec::new();
    if range.low > Interval::ALL.low {
        margins.push(region.symbols.bound(&start, Side::Lower, &mut conditions)? - range.low);
    }
    if range.high < Interval::ALL.high {
        margins.push(-region.symbols.bound(&end, Side::Upper, &mut conditions)? + (range.high + 1));
    }
    // A bound on data is that of its type, which is too wide to be met by chance.
    let is_loose = !access.is_confined(&region.symbols);
    for margin in margins {
        let room = region.symbols.range(&margin);
        if room.high < 0 || (room.low < 0 && (is_loose || !margin.is_tame())) {
            return None;
        }
        conditions.push(margin);
    }
    Some(conditions)
}
