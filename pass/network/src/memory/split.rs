//! Finds the one unit that alone ties the others together, as row `k` does in Floyd-Warshall.
//! The units on either side of it are independent, so a run need only stop there.

use super::subscripts::Footprint;
use crate::{Condition, OUTER, Poly, Region};
use std::collections::BTreeSet;

const MOST_CANDIDATES: usize = 3;

/// The units in which an access that moves reaches the row or element of one that does not.
pub(super) fn candidates(region: &mut Region, footprints: &[Footprint]) -> Vec<Poly> {
    let unit = Poly::from(region.loops[OUTER].counter);
    let mut found = BTreeSet::new();
    let (moving, fixed): (Vec<_>, Vec<_>) =
        footprints.iter().partition(|footprint| footprint.moves_with_unit(region));
    if fixed.iter().any(|footprint| footprint.writes) {
        return Vec::new();
    }
    for write in moving.iter().filter(|footprint| footprint.writes) {
        for read in &fixed {
            for (moving, fixed) in write.polys().zip(read.polys()) {
                let (step, rest) = moving.divide(&unit);
                let gap = fixed.clone() - rest;
                if let Some(step) = step.as_constant().filter(|&step| step != 0)
                    && region.symbols.scope(&gap).is_none()
                    && write.rows.is_some() == read.rows.is_some()
                {
                    found.insert((gap * step.signum(), step.abs()));
                }
            }
        }
    }
    let units = found.into_iter().take(MOST_CANDIDATES);
    units.map(|(gap, step)| region.symbols.quotient(gap, step)).collect()
}

/// The footprints in every unit but one.
pub(super) fn without(region: &Region, footprints: &[Footprint], unit: &Poly) -> Vec<Footprint> {
    let is_other = Condition::NonZero(unit.clone() - region.loops[OUTER].counter);
    let mut footprints = footprints.to_vec();
    footprints.iter_mut().for_each(|footprint| footprint.conditions.push(is_other.clone()));
    footprints
}
