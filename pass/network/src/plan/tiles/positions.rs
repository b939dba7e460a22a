//! Gives each part its positions, so that no dependence leads backwards.
//!
//! A part goes beside the one before it, as when loops are fused, or else after it. What then leads
//! backwards by a constant is mended by shifting parts and by skewing units.

use super::traffic::{Distances, Touched, Variable, touched};
use crate::memory::conflicts::Greatest;
use crate::memory::isl::Solver;
use crate::{OUTER, PartId, Poly, Region, Tiling};
use cranelift_entity::{EntityRef, SecondaryMap};
use std::collections::BTreeMap;

const SKEWS: [i128; 9] = [0, 1, 2, 3, 4, 6, 8, 12, 24];
const MOST_SHIFT: i128 = 24;

pub(super) struct Placing {
    pub skew: i128,
    /// Some loop starts only where another has ended.
    pub end_to_end: bool,
    /// Some loop goes beside the one before it.
    pub is_fused: bool,
}

/// Sets each part's start.
pub(super) fn place(
    region: &mut Region,
    solver: &Solver,
    variables: &[Variable],
    tiling: &mut Tiling,
) -> Option<Placing> {
    let mut placed: Vec<Vec<Touched>> = Vec::new();
    let mut distances = BTreeMap::new();
    let (mut starts, mut end_to_end, mut is_fused) = (vec![Poly::default()], false, false);
    for (id, part) in tiling.parts.iter_mut() {
        let (choice, own, found) = starts.iter().enumerate().find_map(|(choice, start)| {
            part.start = start.clone();
            let own = touched(region, solver, variables, id, part)?;
            let found = distances_with(solver, variables, &placed, &own)?;
            Some((choice, own, found))
        })?;
        placed.push(own);
        distances.extend(found);
        end_to_end |= choice > 0 && part.spread.is_some();
        is_fused |= choice == 0 && starts.len() > 1 && part.spread.is_some();
        // Code that hands on what a nest has left holds back only the nests that need it.
        if part.spread.is_some() || !region.is_sequence() {
            starts.drain(..choice);
        }
        if let Some(spread) = &part.spread {
            // A start has to be computed even if the loop is skipped, when its count may wrap.
            let count = region.symbols.unwrapped(&spread.last) + 1;
            let count = region.symbols.max(count, 0.into());
            let end = part.position_of(region, count);
            let end =
                starts.get(1).map_or(end.clone(), |other| region.symbols.max(end, other.into()));
            starts = vec![part.start.clone(), end];
        }
    }

    let (skew, shifts) =
        SKEWS.into_iter().find_map(|skew| Some((skew, shifts(solver, &distances, skew)?)))?;
    for (id, part) in tiling.parts.iter_mut() {
        part.start = Poly::from(region.loops[OUTER].counter) * skew + &part.start + shifts[id];
    }
    Some(Placing { skew, end_to_end, is_fused })
}

type Pairs = BTreeMap<(PartId, PartId), Distances>;

/// To and from the next part, unless a dependence leads too far back for any shift to mend.
fn distances_with(
    solver: &Solver,
    variables: &[Variable],
    placed: &[Vec<Touched>],
    own: &[Touched],
) -> Option<Pairs> {
    let new = placed.len();
    let side = |index: usize| placed.get(index).map_or(own, Vec::as_slice);
    let pairs = (0..new).flat_map(|old| [(old, new), (new, old)]).chain([(new, new)]);
    pairs
        .map(|(from, to)| {
            let distances =
                Distances::between(solver, variables, (side(from), side(to)), from < to)?;
            (distances.lag(solver, SKEWS[SKEWS.len() - 1]) <= Greatest::Is(MOST_SHIFT))
                .then_some(((PartId::new(from), PartId::new(to)), distances))
        })
        .collect()
}

/// The longest paths through the lags, unless they have a positive cycle.
fn shifts(solver: &Solver, distances: &Pairs, skew: i128) -> Option<SecondaryMap<PartId, i128>> {
    let mut lags = Vec::new();
    for (&(from, to), distances) in distances {
        match distances.lag(solver, skew) {
            Greatest::Empty => {}
            Greatest::Is(lag) if lag <= MOST_SHIFT => lags.push((from, to, lag)),
            _ => return None,
        }
    }
    let mut shifts = SecondaryMap::new();
    for _ in 0..=lags.len() {
        let mut is_settled = true;
        for &(from, to, lag) in &lags {
            if shifts[to] < shifts[from] + lag {
                (shifts[to], is_settled) = (shifts[from] + lag, false);
            }
        }
        if is_settled {
            return Some(shifts);
        }
    }
    None
}
