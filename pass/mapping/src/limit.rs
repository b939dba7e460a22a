//! What keeps a mapping from being faster.

use crate::cost::Costs;
use crate::{Graph, Kind, Mapping, Platform};
use kpn_csdf::{Budget, Channel, Timing, Verdict, analyze};

/// The cycle analysis takes whole numbers, so the work of an iteration is scaled to this.
const TICKS: f64 = 1e9;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Limit {
    /// More of them would help.
    Cores,
    /// Larger local memories would help.
    Memory,
    Serial(usize),
    /// The tasks that share core 0.
    Caller(Vec<usize>),
    Cycle(Vec<usize>),
    Wavefront(usize),
}

pub fn limit(graph: &Graph, platform: &Platform, mapping: &Mapping) -> Limit {
    let schedule = &mapping.schedule;
    let platform = &Platform { cores: schedule.cores, ..platform.clone() };
    let costs = Costs { graph, platform, batch: mapping.batch };
    let tasks = || graph.tasks().iter().enumerate();

    // A task pays for what it reads from other cores, wherever it runs.
    let mut times: Vec<f64> = tasks().map(|(task, _)| costs.task_ns(task)).collect();
    for edge in graph.edges().iter().filter(|edge| edge.bytes > 0) {
        let routes = costs.routes(&schedule.patterns, edge);
        let count = routes.len() as f64;
        let all: f64 = routes.map(|(from, to)| platform.transfer_ns(edge.bytes, from, to)).sum();
        times[edge.to] += all / count;
    }
    let mut bounds = vec![(times.iter().sum::<f64>() / schedule.cores as f64, Limit::Cores)];
    bounds.extend(critical_cycle(graph, &times));
    let callers: Vec<usize> =
        tasks().filter(|(_, task)| task.kind == Kind::OnCaller).map(|(at, _)| at).collect();
    if callers.len() > 1 {
        bounds.push((callers.iter().map(|&task| times[task]).sum(), Limit::Caller(callers)));
    }
    bounds.extend(tasks().map(|(at, task)| match task.is_serial() {
        true => (times[at], Limit::Serial(at)),
        false => (times[at] * costs.head_start(at), Limit::Wavefront(at)),
    }));
    let (bound, limit) =
        bounds.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).expect("the cores are a bound");

    let overhead = platform.firing_ns / mapping.batch as f64;
    let suffers = (schedule.period_ns - bound).max(overhead) > 0.1 * schedule.period_ns;
    if mapping.short_of_memory && suffers { Limit::Memory } else { limit }
}

/// The cycle with the most time for its distance, and that ratio.
fn critical_cycle(graph: &Graph, times: &[f64]) -> Option<(f64, Limit)> {
    graph.feedback().next()?;
    let tick = times.iter().sum::<f64>() / TICKS;
    let mut model = kpn_csdf::Graph::new("cycles");
    let add = |(task, ns): (usize, &f64)| {
        model.add_actor(&task.to_string(), vec![(ns / tick).round() as u64]).ok()
    };
    let actors: Vec<_> = times.iter().enumerate().map(add).collect::<Option<_>>()?;
    for (index, edge) in graph.edges().iter().enumerate() {
        let (from, to) = (actors[edge.from], actors[edge.to]);
        let channel = Channel::new(index.to_string(), from, vec![1], to, vec![1]);
        model.add_channel(Channel { initial_tokens: edge.distance, ..channel }).ok()?;
    }
    let verdict = analyze(&model, &mut Budget::default()).ok()?.verdict;
    let Verdict::Live(Timing { throughput: Ok(found), .. }) = verdict else { return None };
    let cycle = found.critical_cycle?;
    let members = (0..actors.len()).filter(|&task| cycle.actors.contains(&actors[task]));
    let ticks = *found.period.numer() as f64 / *found.period.denom() as f64;
    Some((ticks * tick, Limit::Cycle(members.collect())))
}
