//! Which arrays may share their memory. Pointers that are fixed while the region runs are taken not
//! to, as a network's guard would check. Of the others nothing is assumed.

use super::touches::Array;
use crate::{Memory, Region};

/// Each array's list of those, by index, whose writes may land in it.
pub(super) fn rivals(region: &Region, memory: &Memory, arrays: &[Array]) -> Vec<Vec<usize>> {
    let is_fixed = |array: &Array| region.bases[array.base].is_fixed();
    let are_rivals = |a: &Array, b: &Array| {
        !(is_fixed(a) && is_fixed(b))
            && a.cell != b.cell
            && memory.entangled.contains(&(a.cell.min(b.cell), a.cell.max(b.cell)))
    };
    let of = |array: &Array| {
        let writes_it = |other: &Array| are_rivals(array, other) && other.is_written();
        (0..arrays.len()).filter(|&other| writes_it(&arrays[other])).collect()
    };
    arrays.iter().map(of).collect()
}

/// The names of the arrays for which that assumption matters.
pub(super) fn taken_apart(region: &Region, arrays: &[Array]) -> Vec<String> {
    let is_assumed = |&(a, b): &(usize, usize)| {
        let (one, other) = (&arrays[a], &arrays[b]);
        let bases = (one.base.min(other.base), one.base.max(other.base));
        one.base != other.base
            && other.is_written()
            && region.may_alias.contains(&bases)
            && !region.restricted.contains(&bases)
            && !one.rivals.contains(&b)
    };
    let pairs = (0..arrays.len()).flat_map(|a| (0..arrays.len()).map(move |b| (a, b)));
    let mut names = Vec::new();
    for index in pairs.filter(is_assumed).flat_map(|(a, b)| [a, b]) {
        if !names.contains(&arrays[index].name) {
            names.push(arrays[index].name.clone());
        }
    }
    names
}
