//! The plugin's way in: a chain of tasks on identical cores that share their memory.

use crate::cost::Costs;
use crate::graph::links;
use crate::ring::size_ring;
use crate::{Edge, Graph, Kind, Options, Platform, Schedule, Task, map, map_for_period};

/// The compiler's times are estimates, so a small predicted gain is no reason for an uneven plan.
const DOUBT: f64 = 0.1;

#[derive(Clone, Copy, Debug, Default)]
pub struct ChainTask {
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

/// Gives a schedule the fewest slots that keep its rate, by the analysis of its CSDF graph, and
/// returns that graph. Every core must have a firing. A schedule that is `cramped` for memory gets
/// no allowance for jitter.
pub fn size_chain(
    tasks: &[ChainTask],
    schedule: &mut Schedule,
    batch: u64,
    cramped: bool,
) -> Option<kpn_csdf::Graph> {
    let (graph, platform, options) = problem(tasks, schedule.cores);
    let jitter = if cramped || schedule.cores == 1 { 0 } else { options.slack };
    size_ring(Costs { graph: &graph, platform: &platform, batch }, schedule, jitter)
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
    let mut edges = links(&tasks);
    let recurrences = chain.iter().enumerate().filter_map(|(index, task)| {
        Some(Edge { distance: task.at_once?, ..Edge::new(index, index, 0) })
    });
    edges.extend(recurrences);
    // The runtime chooses batches large enough to hide the cost of a firing.
    let platform = Platform { firing_ns: 0.0, ..Platform::shared_memory(cores.max(1)) };
    (Graph::unchecked(tasks, edges), platform, Options { doubt: DOUBT, ..Options::default() })
}
