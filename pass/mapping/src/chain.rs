//! The plugin's way in: a network's tasks on identical cores that share their memory.

use crate::cost::Costs;
use crate::lags::{Depth, Lags};
use crate::ring::{Space, Unrolled, Wait};
use crate::{Edge, Graph, Kind, Options, Platform, Schedule, Task, map, map_for_period};

/// The compiler's times are estimates, so a small predicted gain is no reason for an uneven plan.
const DOUBT: f64 = 0.1;

#[derive(Clone, Debug, Default)]
pub struct ChainTask {
    /// The earlier tasks that it waits for. If none is given, it is the one before.
    pub follows: Vec<usize>,
    /// Of one iteration.
    pub time_ns: f64,
    pub serial: bool,
    /// Runs on core 0. Implies `serial`.
    pub on_caller: bool,
    /// Takes the cores in turn, whatever their loads.
    pub wavefront: bool,
    /// The most batches that it may run at one time, if a recurrence limits them.
    pub at_once: Option<u64>,
    /// What an iteration passes on to later tasks.
    pub bytes_out: u64,
}

/// The schedule with the shortest period, for one task or more. Task 0 is always taken as serial.
pub fn map_chain(tasks: &[ChainTask], cores: usize) -> Schedule {
    let (graph, platform, options) = problem(tasks, cores);
    map(&graph, &platform, &options).expect("shared memory has room for any chain").schedule
}

/// The schedule on the fewest cores, up to `most_cores`, that has at most this period. If there is
/// none, the error holds the fastest.
pub fn fewest_cores(
    tasks: &[ChainTask],
    period_ns: f64,
    most_cores: usize,
) -> Result<Schedule, Schedule> {
    let (graph, platform, options) = problem(tasks, most_cores);
    let found = map_for_period(&graph, &platform, &options, period_ns)
        .expect("shared memory has room for any chain");
    if found.meets(period_ns) { Ok(found.schedule) } else { Err(found.schedule) }
}

/// Gives up the lags and slots that only absorb jitter.
pub fn tighten(tasks: &[ChainTask], schedule: &mut Schedule) {
    let (graph, platform, _) = problem(tasks, schedule.cores);
    let costs = Costs { graph: &graph, platform: &platform, batch: 1 };
    let depth = Depth { between_cycles: 1.0, within_cycles: 0.0, slack: 0 };
    if let Some(found) = Lags::new(costs, &schedule.patterns).at(depth) {
        (schedule.lags, schedule.slots) = found;
    }
}

/// Gives a schedule the fewest slots that keep its rate, by the analysis of its CSDF graph, and
/// returns the batches that each of `spaces` has to hold. Every core must have a firing. A schedule
/// that is `cramped` for memory gets no allowance for jitter.
pub fn size_chain(
    tasks: &[ChainTask],
    schedule: &mut Schedule,
    spaces: &[Space],
    batch: u64,
    cramped: bool,
) -> Vec<usize> {
    let sized = unrolled(tasks, schedule, (batch, cramped), |it| it.size(spaces));
    let Some((slots, period_ns, capacities)) = sized else {
        return vec![schedule.slots; spaces.len()];
    };
    (schedule.slots, schedule.period_ns) = (slots, period_ns);
    capacities
}

/// All that a core waits for before a firing, in the order of the tasks, and the CSDF graph of that
/// unless it is too large. Its times are nanoseconds for a batch.
pub fn chain_waits(
    tasks: &[ChainTask],
    schedule: &Schedule,
    spaces: &[(&Space, usize)],
    batch: u64,
    cramped: bool,
) -> (Vec<Wait>, Option<kpn_csdf::Graph>) {
    unrolled(tasks, schedule, (batch, cramped), |it| {
        let mut waits = [it.waits(spaces), it.waits_for_slots()].concat();
        waits.sort();
        (waits, it.bounded(spaces, schedule.slots))
    })
}

fn unrolled<T>(
    tasks: &[ChainTask],
    schedule: &Schedule,
    (batch, cramped): (u64, bool),
    ask: impl FnOnce(Unrolled) -> T,
) -> T {
    let (graph, platform, options) = problem(tasks, schedule.cores);
    let jitter = if cramped || schedule.cores == 1 { 0 } else { options.slack };
    ask(Unrolled::new(Costs { graph: &graph, platform: &platform, batch }, schedule, jitter))
}

fn problem(chain: &[ChainTask], cores: usize) -> (Graph, Platform, Options) {
    let task = |(index, task): (usize, &ChainTask)| {
        let kind = match task {
            ChainTask { on_caller: true, .. } => Kind::OnCaller,
            _ if task.serial || index == 0 => Kind::Serial,
            ChainTask { wavefront: true, .. } => Kind::Wavefront(None),
            _ => Kind::Replicable,
        };
        Task { bytes_out: task.bytes_out, ..Task::new("", kind, task.time_ns) }
    };
    let tasks: Vec<Task> = chain.iter().enumerate().map(task).collect();
    let mut edges = Vec::new();
    for (to, task) in chain.iter().enumerate().skip(1) {
        let sources = task.follows.iter().copied().chain(task.follows.is_empty().then(|| to - 1));
        edges.extend(sources.map(|from| Edge::new(from, to, chain[from].bytes_out)));
    }
    let recurrences = chain.iter().enumerate().filter_map(|(index, task)| {
        Some(Edge { distance: task.at_once?, ..Edge::new(index, index, 0) })
    });
    edges.extend(recurrences);
    // The runtime chooses batches large enough to hide the cost of a firing.
    let platform = Platform { firing_ns: 0.0, ..Platform::shared_memory(cores.max(1)) };
    (Graph::unchecked(tasks, edges), platform, Options { doubt: DOUBT, ..Options::default() })
}
