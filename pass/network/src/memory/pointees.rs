//! Assumes that a pointer which the loop keeps in memory leads where the loop last pointed it.
//!
//! The access then belongs to that object's cell. Its task tests each address, and translates it if
//! the cell has moved, so the pointers in memory keep their values.

use crate::{BaseId, Region};
use std::collections::BTreeSet;

/// Whether there is an access that this would free from writes that it may meet.
pub(super) fn may_help(region: &Region) -> bool {
    let (tied, all) = (tied_bases(region), region.statements.values().flat_map(|it| &it.accesses));
    all.into_iter().any(|access| access.pointee.is_some() && tied.contains(&access.base))
}

fn tied_bases(region: &Region) -> BTreeSet<BaseId> {
    let written = region.written_bases();
    let is_tied = |base: &BaseId| written.contains(base) || region.may_alias_any(*base, &written);
    region.bases.keys().filter(is_tied).collect()
}

pub(super) fn assume(region: &mut Region) {
    let (tied, mut moves) = (tied_bases(region), BTreeSet::new());
    for access in region.statements.values_mut().flat_map(|it| &mut it.accesses) {
        if let Some((base, range)) = access.pointee.filter(|_| tied.contains(&access.base)) {
            moves.insert((access.base, base));
            (access.base, access.range, access.tested) = (base, range, true);
            (access.declared, access.extent) = (None, None);
        }
    }
    for (loaded, fixed) in moves {
        // Where the test fails, the sequential loop reads what the other cells hold.
        region.bases[fixed].read_elsewhere = true;
        let pair = |a: BaseId, b: BaseId| (a.min(b), a.max(b));
        for other in region.bases.keys().filter(|&other| other != fixed) {
            region.restricted.remove(&pair(fixed, other));
            if region.may_alias.contains(&pair(loaded, other)) {
                region.may_alias.insert(pair(fixed, other));
            }
        }
    }
}
