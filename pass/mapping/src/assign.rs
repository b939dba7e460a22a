//! The candidate patterns: by splitting, by merging, and by both.
//!
//! Both together is Meijer's scheme. Every task that can be split is, and all follow one pattern,
//! so that a batch stays on its core from producer to consumer. The pattern is uneven where that
//! makes up for the tasks that stay whole.

use crate::cost::Costs;
use crate::packing::pack;
use crate::pattern::{Pattern, fill};
use crate::{Error, Kind};

/// Of the search for a packing that decides the period, and of one among many.
const THOROUGH_STEPS: usize = 20_000;
const QUICK_STEPS: usize = 200;

/// Splits all that can be split, and spreads the rest over as many cores as it can.
/// Wrong times hurt this least.
pub fn even(costs: Costs) -> Vec<Pattern> {
    around(costs, &pack(costs, &unsplittable(costs), costs.cores(), THOROUGH_STEPS))
}

/// Also keeps tasks whole, or on fewer cores, where that saves more than it costs.
pub fn tuned(costs: Costs) -> Vec<Pattern> {
    let attempt = |whole: &[bool], cores| {
        let patterns = around(costs, &pack(costs, whole, cores, QUICK_STEPS));
        (costs.busiest(&patterns), patterns)
    };
    let mut whole = unsplittable(costs);
    let mut best = attempt(&whole, costs.cores());
    let mut improves = |whole: &[bool], cores| {
        let found = attempt(whole, cores);
        let is_better = found.0 < best.0;
        if is_better {
            best = found;
        }
        is_better
    };
    for (index, task) in costs.graph.tasks().iter().enumerate() {
        if !whole[index] && !task.is_wavefront() {
            whole[index] = true;
            whole[index] = improves(&whole, costs.cores());
        }
    }
    for cores in 1..costs.cores().min(whole.iter().filter(|&&is_whole| is_whole).count()) {
        improves(&whole, cores);
    }
    best.1
}

/// Each task on one core.
pub fn merged(costs: Costs) -> Vec<Pattern> {
    let whole: Vec<bool> = costs.graph.tasks().iter().map(|task| !task.is_wavefront()).collect();
    around(costs, &pack(costs, &whole, costs.cores(), THOROUGH_STEPS))
}

/// Each core with one task, except that core 0 has all of the caller's.
pub fn split(costs: Costs) -> Result<Vec<Pattern>, Error> {
    let tasks = costs.graph.tasks();
    let mut counts: Vec<usize> =
        tasks.iter().map(|t| usize::from(t.kind != Kind::OnCaller && !t.is_wavefront())).collect();
    let first = usize::from(tasks.iter().any(|task| task.kind == Kind::OnCaller));
    let needed = first + counts.iter().sum::<usize>();
    let spare = costs.cores().checked_sub(needed).ok_or(Error::TooFewCores(needed))?;

    let mut work: Vec<f64> = (0..tasks.len()).map(|task| costs.task_ns(task)).collect();
    for edge in costs.graph.edges() {
        work[edge.to] += edge.bytes as f64 * costs.platform.byte_ns;
    }
    let is_splittable = |&task: &usize| tasks[task].kind == Kind::Replicable;
    for _ in 0..spare {
        let share = |task: usize| work[task] / counts[task] as f64;
        let splittable = (0..tasks.len()).filter(is_splittable);
        let Some(slowest) = splittable.max_by(|&a, &b| share(a).total_cmp(&share(b))) else {
            break;
        };
        counts[slowest] += 1;
    }
    let mut free = first..;
    let patterns = tasks.iter().zip(counts).map(|(task, count)| match task.kind {
        Kind::OnCaller => vec![0],
        Kind::Wavefront(_) => (0..costs.cores()).collect(),
        _ => free.by_ref().take(count).collect(),
    });
    Ok(patterns.collect())
}

fn unsplittable(costs: Costs) -> Vec<bool> {
    let tasks = costs.graph.tasks().iter().enumerate();
    tasks
        .map(|(at, task)| {
            task.is_serial() || !task.is_wavefront() && costs.graph.is_on_tight_cycle(at)
        })
        .collect()
}

/// Deals the tasks that have no core out around those that have one.
fn around(costs: Costs, cores: &[Option<usize>]) -> Vec<Pattern> {
    let (tasks, platform) = (costs.graph.tasks(), costs.platform);
    let (mut loads, mut work) = (vec![0.0; costs.cores()], vec![0.0; costs.cores()]);
    for (task, &core) in cores.iter().enumerate() {
        match core {
            Some(core) => loads[core] += costs.task_ns(task),
            None if tasks[task].is_wavefront() => {}
            None => work.iter_mut().for_each(|ns| *ns += costs.task_ns(task)),
        }
    }
    for edge in costs.graph.edges().iter().filter(|edge| edge.bytes > 0) {
        let transfer = |from, to| platform.transfer_ns(edge.bytes, from, to);
        match (cores[edge.from], cores[edge.to]) {
            (Some(from), Some(to)) => loads[to] += transfer(from, to),
            (Some(from), None) => (0..work.len()).for_each(|to| work[to] += transfer(from, to)),
            (None, Some(to)) => {
                let all: f64 = (0..work.len()).map(|from| transfer(from, to)).sum();
                loads[to] += all / work.len() as f64;
            }
            (None, None) => {}
        }
    }
    let shared = if cores.contains(&None) { fill(&loads, &work) } else { Vec::new() };
    let patterns = tasks.iter().zip(cores).map(|(task, &core)| match core {
        Some(core) => vec![core],
        None if task.is_wavefront() => (0..costs.cores()).collect(),
        None => shared.clone(),
    });
    patterns.collect()
}
