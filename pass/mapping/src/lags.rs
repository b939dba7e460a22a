//! How far each task runs behind those that it waits for.
//!
//! Let step `s` of every core, which is its firings with `b + lag == s`, be released at `s` periods.
//! No core is loaded beyond the period, so each firing ends within its core's backlog of its
//! release. If every reader lags its writer by that many periods, and the slots cover the last lag
//! likewise, then no firing ever waits. A run that starts firings earlier can only be faster, so
//! with full lags the period is the load of the busiest core.

use crate::cost::Costs;
use crate::pattern::Pattern;

/// How much of the full lags to use.
#[derive(Clone, Copy)]
pub struct Depth {
    pub between_cycles: f64,
    pub within_cycles: f64,
    /// Batches added to each full lag.
    pub slack: usize,
}

pub struct Lags<'a> {
    costs: Costs<'a>,
    patterns: &'a [Pattern],
    /// For each task, the periods from a firing's release to its end.
    responses: Vec<usize>,
}

impl<'a> Lags<'a> {
    pub fn new(costs: Costs<'a>, patterns: &'a [Pattern]) -> Self {
        let (backlogs, period) = (costs.backlogs(patterns), costs.busiest(patterns));
        let response = |pattern: &Pattern| {
            let longest = pattern.iter().map(|&core| backlogs[core]).fold(0.0, f64::max);
            ((longest / period - 1e-9).ceil() as usize).max(1)
        };
        Self { costs, patterns, responses: patterns.iter().map(response).collect() }
    }

    /// The lags and the slots; `None` if a cycle has too short a distance for this depth.
    pub fn at(&self, depth: Depth) -> Option<(Vec<usize>, usize)> {
        let Self { costs, patterns, .. } = *self;
        let scaled =
            |task: usize, share| ((self.responses[task] + depth.slack) as f64 * share) as usize;
        let mut lags = vec![0; patterns.len()];
        // Longest paths, by Bellman-Ford.
        for _ in 0..=patterns.len() {
            let mut settled = true;
            for edge in costs.graph.edges().iter().filter(|edge| edge.from != edge.to) {
                let (from, to) = (&patterns[edge.from], &patterns[edge.to]);
                let wanted = if from.len() == 1 && from == to {
                    0
                } else if costs.graph.share_a_cycle(edge.from, edge.to) {
                    scaled(edge.from, depth.within_cycles)
                } else {
                    scaled(edge.from, depth.between_cycles)
                };
                let least = lags[edge.from] + wanted.max(edge.is_feedback().into());
                let least = least.saturating_sub(costs.distance(edge));
                settled &= lags[edge.to] >= least;
                lags[edge.to] = lags[edge.to].max(least);
            }
            if settled {
                let slots = (0..lags.len()).map(|task| lags[task] + self.responses[task]).max()?;
                return Some((lags, slots + depth.slack));
            }
        }
        None
    }
}
