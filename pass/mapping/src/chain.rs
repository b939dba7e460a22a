//! The plugin's way in: a chain of tasks on identical cores that share their memory.

use crate::pattern;

/// Batches of lag beyond what exact times would need, to absorb jitter and poor estimates.
const SLACK: usize = 2;

#[derive(Clone, Copy, Debug, Default)]
pub struct ChainTask {
    /// Of one iteration.
    pub time_ns: f64,
    pub serial: bool,
    /// Runs on core 0. Implies `serial`.
    pub on_caller: bool,
    /// Takes the cores in turn, whatever their loads.
    pub wavefront: bool,
    /// What an iteration passes on to later tasks.
    pub bytes_out: u64,
}

/// Firing (task `t`, batch `b`) runs on core `patterns[t][b % patterns[t].len()]`, and each core runs
/// its firings in the order of `(b + lags[t], t)`.
#[derive(Clone, Debug, PartialEq)]
pub struct Schedule {
    pub cores: usize,
    pub patterns: Vec<Vec<usize>>,
    /// Starts at 0 and never decreases along a chain.
    pub lags: Vec<usize>,
    /// Batches in flight; more than any lag.
    pub slots: usize,
    /// Of one iteration, if the times are right.
    pub period_ns: f64,
}

/// The schedule with the shortest period. Task 0 is always taken as serial.
pub fn map_chain(tasks: &[ChainTask], cores: usize) -> Schedule {
    let cores = cores.max(1);
    let time = |task: usize| tasks[task].time_ns.max(1e-3);
    let is_serial = |task: usize| task == 0 || tasks[task].serial || tasks[task].on_caller;
    let mut patterns = vec![Vec::new(); tasks.len()];
    let mut loads = vec![0.0_f64; cores];

    let (mut serial, replicable): (Vec<_>, Vec<_>) = (0..tasks.len()).partition(|&t| is_serial(t));
    serial.sort_by(|&a, &b| {
        tasks[b].on_caller.cmp(&tasks[a].on_caller).then(time(b).total_cmp(&time(a)))
    });
    for task in serial {
        let choice = 0..if tasks[task].on_caller { 1 } else { cores };
        let core = choice.min_by(|&a, &b| loads[a].total_cmp(&loads[b])).unwrap_or(0);
        loads[core] += time(task);
        patterns[task] = vec![core];
    }
    let work = replicable.iter().filter(|&&t| !tasks[t].wavefront).map(|&t| time(t)).sum();
    let shared = pattern::fill(&loads, work);
    for task in replicable {
        patterns[task] = if tasks[task].wavefront { (0..cores).collect() } else { shared.clone() };
        for &core in &patterns[task] {
            loads[core] += time(task) / patterns[task].len() as f64;
        }
    }
    let period_ns = loads.into_iter().fold(0.0, f64::max);

    let backlog =
        |core| (0..tasks.len()).map(|t| time(t) * pattern::burst(&patterns[t], core)).sum();
    let backlogs: Vec<f64> = (0..cores).map(backlog).collect();
    let mut lags = Vec::new();
    let mut lag = 0;
    for (task, pattern) in patterns.iter().enumerate() {
        lags.push(lag);
        if pattern.len() > 1 || patterns.get(task + 1) != Some(pattern) {
            let longest = pattern.iter().map(|&core| backlogs[core]).fold(0.0, f64::max);
            lag += (longest / period_ns - 1e-9).ceil() as usize + SLACK;
        }
    }
    Schedule { cores, patterns, lags, slots: lag.max(1), period_ns }
}

/// The schedule on the fewest cores, up to `most_cores`, that has at most this period. If there is
/// none, the error holds the fastest.
pub fn fewest_cores(
    tasks: &[ChainTask],
    period_ns: f64,
    most_cores: usize,
) -> Result<Schedule, Schedule> {
    let work: f64 = tasks.iter().map(|task| task.time_ns).sum();
    let least = ((work / period_ns) as usize).clamp(1, most_cores.max(1));
    let fastest = map_chain(tasks, most_cores);
    if fastest.period_ns > period_ns {
        return Err(fastest);
    }
    let mut schedules = (least..most_cores).map(|cores| map_chain(tasks, cores));
    Ok(schedules.find(|schedule| schedule.period_ns <= period_ns).unwrap_or(fastest))
}
