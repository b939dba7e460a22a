//! Runs a schedule by the rules of the static runtime. A firing starts as soon as
//!
//! - its core has ended its firing before, in the order of `(batch + lag, task)`;
//! - each task that it waits for has ended all batches up to its own, less the edge's distance;
//! - for a serial task, its batch before has ended; for a wavefront, that has a head start;
//! - for a task that starts a batch, every task has ended the batch that last held the slot.
//!
//! Each of those events comes earlier in that same order, so taking the firings in it needs no queue.

use crate::cost::Costs;
use crate::pattern::core_of;
use crate::{Edge, Error, Graph, Platform, Schedule};
use num_integer::lcm;

/// The longest repetition of a schedule, in batches, that a steady period is aligned with.
const WINDOW: usize = 2048;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Firing {
    pub task: usize,
    pub batch: usize,
    pub core: usize,
    pub units: u64,
    pub start_ns: f64,
    pub end_ns: f64,
}

#[derive(Clone, Debug)]
pub struct Run {
    pub iterations: u64,
    /// Filling and draining included.
    pub total_ns: f64,
    /// From a batch's first firing to the end of its last: for the first batch, and the most for any.
    pub first_latency_ns: f64,
    pub worst_latency_ns: f64,
    /// The share of the total that each core is busy.
    pub utilisation: Vec<f64>,
    /// Those of each core, and those of each task, are in order.
    pub firings: Vec<Firing>,
}

impl Run {
    pub const MOST_FIRINGS: u64 = 4_000_000;
}

pub fn simulate(
    graph: &Graph,
    platform: &Platform,
    schedule: &Schedule,
    batch: u64,
    iterations: u64,
) -> Result<Run, Error> {
    let costs = Costs { graph, platform, batch: batch.max(1) };
    check(costs, schedule).map_err(|cause| Error::Input(format!("the schedule {cause}")))?;
    let most = (Run::MOST_FIRINGS / graph.tasks().len() as u64).saturating_mul(costs.batch);
    if !(1..=most).contains(&iterations) {
        return Err(Error::Input(format!(
            "this mapping can be simulated for 1 to {most} iterations"
        )));
    }

    let platform = &Platform { cores: schedule.cores, ..platform.clone() };
    let mut firings = Vec::new();
    let ended = play(Costs { platform, ..costs }, schedule, iterations, |f| firings.push(f));
    let total_ns = ended[ended.len() - 1];
    let (mut begun, mut utilisation) = (vec![f64::MAX; ended.len()], vec![0.0; schedule.cores]);
    for firing in &firings {
        begun[firing.batch] = begun[firing.batch].min(firing.start_ns);
        utilisation[firing.core] += (firing.end_ns - firing.start_ns) / total_ns;
    }
    let latencies = ended.iter().zip(&begun).map(|(end, start)| end - start);
    let (first_latency_ns, worst_latency_ns) = (ended[0] - begun[0], latencies.fold(0.0, f64::max));
    Ok(Run { iterations, total_ns, first_latency_ns, worst_latency_ns, utilisation, firings })
}

/// The time for an iteration once the network is full.
pub(crate) fn steady_period(costs: Costs, schedule: &Schedule) -> f64 {
    let grow = |so_far: usize, length: usize| {
        Some(lcm(so_far, length.min(WINDOW + 1))).filter(|&all| all <= WINDOW).unwrap_or(so_far)
    };
    let lengths = schedule.patterns.iter().map(Vec::len);
    let distances = costs.graph.feedback().map(|edge| costs.distance(edge));
    let repeat = lengths.chain(distances).chain([schedule.slots]).fold(1, grow);
    let window = (WINDOW / 4).max(4 * schedule.slots).next_multiple_of(repeat);
    let batches = 3 * window + schedule.slots;
    let ended = play(costs, schedule, batches as u64 * costs.batch, |_| {});
    // A mean over every phase, in case the run does not repeat with the window.
    let spans = (window..2 * window).map(|batch| ended[batch + window] - ended[batch]);
    spans.sum::<f64>() / (window as f64 * window as f64 * costs.batch as f64)
}

fn check(costs: Costs, schedule: &Schedule) -> Result<(), &'static str> {
    let Schedule { cores, patterns, lags, slots, .. } = schedule;
    let tasks = costs.graph.tasks().len();
    if patterns.len() != tasks || lags.len() != tasks || patterns.iter().any(Vec::is_empty) {
        return Err("does not give each task a pattern and a lag");
    }
    if *cores > costs.cores() || patterns.iter().flatten().any(|core| core >= cores) {
        return Err("uses a core that does not exist");
    }
    let points_backwards =
        |e: &Edge| (lags[e.from], e.from) < (lags[e.to] + costs.distance(e), e.to);
    if !costs.graph.edges().iter().all(points_backwards) || lags.iter().any(|lag| lag >= slots) {
        return Err("could deadlock: a firing waits for a later one");
    }
    Ok(())
}

/// For each batch, when it and all before it have passed every task.
fn play(
    costs: Costs,
    schedule: &Schedule,
    iterations: u64,
    mut record: impl FnMut(Firing),
) -> Vec<f64> {
    let Schedule { patterns, lags, slots, .. } = schedule;
    let (tasks, batches) = (costs.graph.tasks(), iterations.div_ceil(costs.batch) as usize);
    let mut inputs = vec![Vec::new(); tasks.len()];
    costs.graph.edges().iter().for_each(|edge| inputs[edge.to].push(edge));

    // done[t][b] is when task t has ended every batch up to b.
    let mut done: Vec<Vec<f64>> = vec![Vec::new(); tasks.len()];
    let mut ended = vec![0.0_f64; batches];
    let (mut idle_from, mut followed_from) =
        (vec![0.0_f64; schedule.cores], vec![0.0; tasks.len()]);
    for step in 0..batches + lags.iter().max().unwrap_or(&0) {
        for task in 0..tasks.len() {
            let Some(batch) = step.checked_sub(lags[task]).filter(|&b| b < batches) else {
                continue;
            };
            let core = core_of(&patterns[task], batch);
            let earlier = |times: &[f64], back| batch.checked_sub(back).map_or(0.0, |b| times[b]);

            let mut start_ns = idle_from[core].max(followed_from[task]);
            let mut unit_ns = tasks[task].time_ns * costs.platform.slowdown;
            for edge in &inputs[task] {
                start_ns = start_ns.max(earlier(&done[edge.from], costs.distance(edge)));
                let (from, to) = costs.ends(patterns, edge, batch);
                unit_ns += costs.platform.transfer_ns(edge.bytes, from, to);
            }
            if inputs[task].iter().all(|edge| costs.distance(edge) > 0) {
                start_ns = start_ns.max(earlier(&ended, *slots));
            }
            let units = costs.batch.min(iterations - batch as u64 * costs.batch);
            let ns = unit_ns * units as f64 + costs.platform.firing_ns;
            let end_ns = start_ns + ns;

            idle_from[core] = end_ns;
            if tasks[task].is_serial() {
                followed_from[task] = end_ns;
            } else if tasks[task].is_wavefront() {
                followed_from[task] = start_ns + ns * costs.head_start(task);
            }
            let all_done = earlier(&done[task], 1).max(end_ns);
            done[task].push(all_done);
            ended[batch] = ended[batch].max(all_done);
            record(Firing { task, batch, core, units, start_ns, end_ns });
        }
    }
    ended
}
