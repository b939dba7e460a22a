//! The phases of a sequence of nests. Each task has one for each strip of positions, and works only
//! where its own nest lies: it idles through its lead-in, until its windows have filled.

use super::bytes::assume;
use kpn_network::{Form, Network, Poly};
use std::ops::Range;

/// Where the runtime sizes the strips.
const USUAL_STRIPS: u64 = 32;
const MOST_STRIPS: u64 = 2048;

pub struct Strips {
    /// The positions in each strip.
    pub rows: Vec<u64>,
    /// For each task, the positions at which it works.
    working: Vec<Range<u64>>,
}

impl Strips {
    /// With a fixed `batch`, `None` if that makes too many.
    pub fn of(network: &Network, batch: Option<u64>) -> Option<Self> {
        let tiling = network.plan.tiling.as_ref()?;
        let Form::Strips { rows } = &tiling.form else { return None };
        let value = |poly: &Poly| assume(poly, &network.region.symbols) as u64;
        let all = value(rows).clamp(1, 1 << 30);
        let parts = tiling.parts.values().map(|part| {
            let start = value(&part.start).min(all - 1);
            let length = part.spread.as_ref().map_or(0, |spread| {
                value(&spread.last).saturating_mul(spread.step as u64) / spread.per as u64
            });
            start..start.saturating_add(length).min(all - 1) + 1
        });
        let count = batch.map_or(all.min(USUAL_STRIPS), |batch| all.div_ceil(batch));
        let start = |strip| batch.map_or(all * strip / count, |batch| all.min(strip * batch));
        (count <= MOST_STRIPS).then(|| Self {
            rows: (0..count).map(|strip| start(strip + 1) - start(strip)).collect(),
            working: std::iter::once(0..all).chain(parts).collect(),
        })
    }

    /// Divides a task's time among its phases.
    pub fn durations(&self, task: usize, time: u64) -> Vec<u64> {
        let (Range { start, end }, mut reached) = (self.working[task].clone(), 0);
        let spent_by = |position: u64| {
            let share = u128::from(position.clamp(start, end) - start);
            (u128::from(time) * share / u128::from(end - start)) as u64
        };
        let phase = |rows: &u64| {
            reached += rows;
            spent_by(reached) - spent_by(reached - rows)
        };
        self.rows.iter().map(phase).collect()
    }
}
