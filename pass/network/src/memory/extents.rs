//! Assumes an end for accesses that have none, such as `line[at]` in a buffer from an arena, a pool or
//! another file. The guard picks each end, and raises it after a task has found an address beyond it.

use super::{Use, span};
use crate::{BaseId, Extent, Interval, OUTER, Region};
use std::collections::BTreeSet;

/// The bases that only an end can keep apart from another, where one of the two is written.
fn unbounded_bases(region: &Region) -> BTreeSet<BaseId> {
    let written = region.written_bases();
    let is_open = |base: BaseId| region.bases[base].is_fixed() && region.bases[base].size.is_none();
    let pairs = region.may_alias.iter().filter(|&&(a, b)| {
        is_open(a) && is_open(b) && (written.contains(&a) || written.contains(&b))
    });
    // A partial result needs a size too.
    let updates = region.statements.values().filter(|it| it.update.is_some());
    let updated = updates.flat_map(|it| &it.accesses).map(|it| it.base).filter(|&it| is_open(it));
    pairs.flat_map(|&(a, b)| [a, b]).chain(updated).collect()
}

fn endless_accesses(region: &mut Region) -> Vec<Use> {
    let (bases, mut found) = (unbounded_bases(region), Vec::<Use>::new());
    for statement in region.statements.keys() {
        for (index, access) in region.statements[statement].accesses.clone().into_iter().enumerate()
        {
            if bases.contains(&access.base)
                && access.address.is_some()
                && access.declared.is_none()
                && access.range.high >= 0
                && span(region, &[access], &mut Vec::new()).is_none()
            {
                found.push(Use { statement, index });
            }
        }
    }
    // What is written has to be saved for each batch, which only pays for a small buffer in reuse.
    let is_output = |base: BaseId| {
        let own = || found.iter().map(|used| used.access(region)).filter(move |it| it.base == base);
        let unit = region.loops[OUTER].counter;
        let advances = |it: &Extent| region.symbols.closure(it.offset.symbols()).contains(&unit);
        own().all(|it| it.writes)
            || own().any(|it| it.writes && it.extent.as_ref().is_some_and(advances))
    };
    found.iter().copied().filter(|used| !is_output(used.access(region).base)).collect()
}

pub(crate) fn may_help(region: &mut Region) -> bool {
    !region.is_sequence() && !endless_accesses(region).is_empty()
}

pub(super) fn assume(region: &mut Region) {
    for used in endless_accesses(region) {
        let base = used.access(region).base;
        let end = *region.learned_ends.entry(base).or_insert_with(|| {
            region.symbols.opaque(Interval::new(0, Region::FARTHEST_LEARNED_END), None)
        });
        let access = &mut region.statements[used.statement].accesses[used.index];
        access.range = access.range.meet(Interval::new(0, Interval::ALL.high));
        (access.extent, access.tested, access.end) =
            (Some(Extent::at_most(0.into(), end.into())), true, Some(end));
    }
    // Where a test fails, the sequential loop may read what any other buffer holds.
    for base in region.bases.values_mut().filter(|_| !region.learned_ends.is_empty()) {
        base.read_elsewhere = true;
    }
}
