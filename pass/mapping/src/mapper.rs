//! The best mapping for a number of cores, and the fewest cores for a period.

use crate::cost::Costs;
use crate::fit::fit;
use crate::placement::place;
use crate::{Error, Graph, Kind, Mapping, Platform, assign};

/// Batches are large enough that firings cost this share of the period.
const OVERHEAD: f64 = 0.005;
const LARGEST_BATCH: u64 = 1 << 17;
/// In a run of known length, so that filling and draining take little of it.
const BATCHES_PER_CORE: f64 = 16.0;

/// More cores are not always faster, so this many counts are tried in turn before bisection.
const COUNTS_IN_TURN: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transform {
    SplitAndMerge,
    SplitOnly,
    MergeOnly,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub transform: Transform,
    /// The iterations in a run, if it ends.
    pub run_length: Option<u64>,
    /// Batches of lag beyond what exact times would need, to absorb jitter.
    pub slack: usize,
    /// The share of the period that any mapping must gain to displace the even one, which suffers
    /// least from wrong times.
    pub doubt: f64,
    /// Of the annealing.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        let transform = Transform::SplitAndMerge;
        Self { transform, run_length: None, slack: 2, doubt: 0.0, seed: 1 }
    }
}

/// The shortest period that is found on all the cores of `platform`.
pub fn map(graph: &Graph, platform: &Platform, options: &Options) -> Result<Mapping, Error> {
    if platform.cores == 0 {
        return Err(Error::Input("the platform has no cores".into()));
    }
    let costs = Costs { graph, platform, batch: choose_batch(graph, platform, options) };
    let mut candidates = match options.transform {
        Transform::SplitOnly => vec![assign::split(costs)?],
        Transform::MergeOnly => vec![assign::merged(costs)],
        Transform::SplitAndMerge => {
            let both = [assign::even(costs), assign::tuned(costs), assign::merged(costs)];
            both.into_iter().chain(assign::split(costs)).collect()
        }
    };
    candidates.dedup();

    let results: Vec<_> = candidates
        .into_iter()
        .map(|patterns| fit(costs, &place(costs, patterns, options.seed), options.slack))
        .collect();
    let rank = |&(index, result): &(usize, &Result<Mapping, Error>)| match result {
        Ok(found) if index == 0 => (0, found.schedule.period_ns * (1.0 - options.doubt - 1e-9)),
        Ok(found) => (0, found.schedule.period_ns),
        Err(Error::Memory { needed, .. }) => (*needed, 0.0),
        Err(_) => (u64::MAX, 0.0),
    };
    let best = results.iter().enumerate().min_by(|a, b| {
        let (a, b) = (rank(a), rank(b));
        a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))
    });
    best.expect("every transform has a candidate").1.clone()
}

/// The mapping with at most this period on the fewest of the platform's cores, which are its first.
/// If even all of them are too slow, it is the one on the fewest that do as well as all.
pub fn map_for_period(
    graph: &Graph,
    platform: &Platform,
    options: &Options,
    period_ns: f64,
) -> Result<Mapping, Error> {
    let on = |cores, period_ns: f64| {
        let found = map(graph, &Platform { cores, ..platform.clone() }, options).ok();
        found.filter(|found| found.meets(period_ns))
    };
    let mut best = map(graph, platform, options)?;
    let least = |period_ns: f64| {
        ((graph.work_ns() * platform.slowdown / period_ns - 1e-9).ceil() as usize).max(1)
    };
    let in_turn = |period_ns| {
        (least(period_ns)..platform.cores).take(COUNTS_IN_TURN).find_map(|n| on(n, period_ns))
    };
    let goal = period_ns.max(best.schedule.period_ns);
    let faster = (goal > period_ns).then(|| in_turn(period_ns)).flatten();
    if let Some(found) = faster.or_else(|| in_turn(goal)) {
        return Ok(found);
    }
    let mut low = least(goal) + COUNTS_IN_TURN;
    while low < best.schedule.cores {
        let middle = low.midpoint(best.schedule.cores);
        match on(middle, goal) {
            Some(found) => best = found,
            None => low = middle + 1,
        }
    }
    Ok(best)
}

/// Cores beyond those that the serial tasks can keep busy make no difference to it.
fn choose_batch(graph: &Graph, platform: &Platform, options: &Options) -> u64 {
    let times = |kind| graph.tasks().iter().filter(move |t| t.kind == kind).map(|t| t.time_ns);
    let serial_ns = times(Kind::Serial).fold(times(Kind::OnCaller).sum(), f64::max);
    let period_ns = serial_ns.max(graph.work_ns() / platform.cores as f64);
    let busy_cores = graph.work_ns() / period_ns;

    let firings_ns = (graph.tasks().len() as f64 / busy_cores).max(1.0) * platform.firing_ns;
    let wanted = (firings_ns / (OVERHEAD * period_ns * platform.slowdown)).ceil() as u64;
    let in_run =
        options.run_length.map(|run| (run as f64 / (BATCHES_PER_CORE * busy_cores)) as u64);
    let largest = Costs { graph, platform, batch: 1 }.largest_batch().min(LARGEST_BATCH);
    wanted.min(largest).min(in_run.unwrap_or(u64::MAX)).max(1)
}
