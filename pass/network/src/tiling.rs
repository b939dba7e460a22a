//! A plan that reorders a unit's own work, as wavefronts and strips do.
//!
//! The unit is a sequence of *parts*: its inner loops and the code between them. Everything that a
//! part does has a *position*, and no dependence leads to a lower one. A *tile* is the work of a
//! batch at a range of positions, in program order, so the tiles may run in ascending order.

use crate::{LoopId, Poly, Region, StmtId};
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use std::collections::BTreeSet;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PartId(u32);
entity_impl!(PartId, "part");

#[derive(Clone)]
pub struct Tiling {
    pub form: Form,
    pub parts: PrimaryMap<PartId, Part>,
    /// `None` for what every tile works out afresh: counters, tests on them, and constants.
    pub part_of: SecondaryMap<StmtId, Option<PartId>>,
    /// Results that a later tile of the same unit needs.
    pub kept: BTreeSet<StmtId>,
}

#[derive(Clone)]
pub enum Form {
    /// One replicable task has all parts, and each batch follows the one before it tile by tile.
    /// Each unit's positions are `skew` further on than the last one's.
    Wavefront { skew: i128 },
    /// The region has one unit. Each part is a task, and batches divide the positions `0..rows`.
    Strips { rows: Poly },
}

#[derive(Clone)]
pub struct Part {
    pub of: Option<LoopId>,
    pub start: Poly,
    /// Without this, all of the part is at `start`.
    pub spread: Option<Spread>,
}

/// Iteration `i` of the loop is `i * step / per` positions past the start, rounded down.
#[derive(Clone)]
pub struct Spread {
    pub last: Poly,
    pub step: i128,
    pub per: i128,
}

impl Part {
    /// What a loop hands on is at the position of its last iteration.
    pub(crate) fn position(&self, region: &mut Region, statement: StmtId) -> Poly {
        let iteration = match (self.of, &self.spread) {
            (Some(of), _) if region.encloses(of, region.loop_of(statement)) => {
                region.loops[of].counter.into()
            }
            (_, Some(spread)) => spread.last.clone(),
            (_, None) => Poly::default(),
        };
        self.position_of(region, iteration)
    }

    pub(crate) fn position_of(&self, region: &mut Region, iteration: Poly) -> Poly {
        let Some(Spread { step, per, .. }) = self.spread else { return self.start.clone() };
        region.symbols.quotient(iteration * step, per) + &self.start
    }
}

impl Tiling {
    pub fn is_wavefront(&self) -> bool {
        matches!(self.form, Form::Wavefront { .. })
    }

    /// The polynomials that a tile has to evaluate.
    pub fn polys(&self) -> impl Iterator<Item = &Poly> {
        self.parts.values().flat_map(|part| {
            std::iter::once(&part.start).chain(part.spread.as_ref().map(|spread| &spread.last))
        })
    }
}
