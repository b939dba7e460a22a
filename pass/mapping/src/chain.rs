//! The plugin's way in: a network's tasks on identical cores that share their memory.

use crate::cost::Costs;
use crate::lags::{Depth, Lags};
use crate::ring::{Space, Unrolled, Wait};
use crate::stages::in_stages;
use crate::{Edge, Graph, Kind, Options, Platform, Schedule, Task, map, map_for_period};
use std::collections::BTreeSet;

/// The compiler's times are estimates, so a small predicted gain is no reason for an uneven plan.
const DOUBT: f64 = 0.1;

#[derive(Clone, Debug, Default)]
pub struct ChainTask {
    /// The earlier tasks that it waits for. If none is given, it is the one before.
    pub follows: Vec<usize>,
    /// Of one iteration, with its share of the firing's own cost.
    pub time_ns: f64,
    pub serial: bool,
    /// Runs on core 0. Implies `serial`.
    pub on_caller: bool,
    /// Otherwise, the core that a serial task has to run on.
    pub core: Option<usize>,
    /// Takes the cores in turn, whatever their loads.
    pub wavefront: bool,
    /// The most batches that it may run at one time, if a recurrence limits them.
    pub at_once: Option<u64>,
    /// What an iteration passes on to later tasks.
    pub bytes_out: u64,
}

impl ChainTask {
    pub fn pin(&self) -> Option<usize> {
        if self.on_caller { Some(0) } else { self.core }
    }
}

/// Its schedules number their cores without gaps, until they are [`pin`]ned.
#[derive(Clone, Debug, Default)]
pub struct Chain {
    /// One or more. Task 0 is always taken as serial.
    pub tasks: Vec<ChainTask>,
    /// What a core pays for each byte that it reads from another.
    pub byte_ns: f64,
    /// Task 0 may block for any time, and the batches before must go on meanwhile, where pins allow.
    pub drains: bool,
}

impl Chain {
    /// The schedule with the shortest period.
    pub fn map(&self, cores: usize) -> Schedule {
        self.staged(cores).unwrap_or_else(|| {
            let (graph, platform, options) = self.problem(cores);
            self.completed(
                map(&graph, &platform, &options)
                    .expect("shared memory has room for any chain")
                    .schedule,
            )
        })
    }

    /// The schedule on the fewest cores, up to `most_cores`, that has at most this period. If there
    /// is none, the error holds the fastest.
    pub fn on_fewest_cores(&self, period_ns: f64, most_cores: usize) -> Result<Schedule, Schedule> {
        let meets = |it: &Schedule| it.period_ns <= period_ns * (1.0 + 1e-9);
        let found = match self.staged(most_cores) {
            Some(fastest) => {
                (1..fastest.cores).filter_map(|it| self.staged(it)).find(meets).unwrap_or(fastest)
            }
            None => {
                let (graph, platform, options) = self.problem(most_cores);
                let found = map_for_period(&graph, &platform, &options, period_ns);
                self.completed(found.expect("shared memory has room for any chain").schedule)
            }
        };
        if meets(&found) { Ok(found) } else { Err(found) }
    }

    /// Gives up the lags and slots that only absorb jitter.
    pub fn tighten(&self, schedule: &mut Schedule) {
        if self.drains && schedule.lags.iter().all(|&lag| lag == 0) {
            return;
        }
        self.set_lags(schedule, 0);
    }

    /// Any lags are correct, as long as they stay in order and inside the window.
    pub fn narrow(&self, schedule: &mut Schedule, slots: usize) {
        let slots = slots.min(schedule.slots);
        schedule.lags.iter_mut().for_each(|lag| *lag = *lag * slots / schedule.slots);
        schedule.slots = slots;
    }

    /// Gives a schedule the fewest slots that keep its rate, by the analysis of its CSDF graph, and
    /// returns the batches that each of `spaces` has to hold. A schedule that is `cramped` for memory
    /// gets no allowance for jitter.
    pub fn size(
        &self,
        schedule: &mut Schedule,
        spaces: &[Space],
        batch: u64,
        cramped: bool,
    ) -> Vec<usize> {
        let sized = self.unrolled(schedule, (batch, cramped), |it| it.size(spaces));
        let Some((slots, period_ns, capacities)) = sized else {
            let work_ns: f64 = self.tasks.iter().map(|task| task.time_ns).sum();
            schedule.period_ns = schedule.period_ns.max(work_ns / schedule.slots as f64);
            return vec![schedule.slots; spaces.len()];
        };
        (schedule.slots, schedule.period_ns) = (slots, period_ns);
        capacities
    }

    /// All that a core waits for before a firing, in the order of the tasks, and the CSDF graph of
    /// that unless it is too large. Its times are nanoseconds for a batch.
    pub fn waits(
        &self,
        schedule: &Schedule,
        spaces: &[(&Space, usize)],
        batch: u64,
        cramped: bool,
    ) -> (Vec<Wait>, Option<kpn_csdf::Graph>) {
        self.unrolled(schedule, (batch, cramped), |it| {
            let mut waits = [it.waits(spaces), it.waits_for_slots()].concat();
            waits.sort();
            (waits, it.bounded(spaces, schedule.slots))
        })
    }

    /// `None` where pins at both ends would leave one stage.
    fn staged(&self, cores: usize) -> Option<Schedule> {
        let pins: Vec<usize> = self.tasks.iter().filter_map(ChainTask::pin).collect();
        let are_distinct = BTreeSet::from_iter(&pins).len() == pins.len();
        let found = self.drains.then(|| in_stages(&self.tasks, cores))??;
        (are_distinct || found.cores > 1).then_some(found)
    }

    /// Gives each pin a core of its own, and drops the cores that have no firing.
    fn completed(&self, mut schedule: Schedule) -> Schedule {
        let pins = BTreeSet::from_iter(self.tasks.iter().filter_map(ChainTask::pin));
        if pins.len() > 1 {
            for (task, pattern) in self.tasks.iter().zip(&mut schedule.patterns) {
                task.pin().inspect(|pin| *pattern = vec![pins.range(..pin).count()]);
            }
            schedule.cores = schedule.cores.max(pins.len());
            self.set_lags(&mut schedule, Options::default().slack);
        }
        let used = BTreeSet::from_iter(schedule.patterns.concat());
        schedule.patterns.iter_mut().flatten().for_each(|core| *core = used.range(..*core).count());
        Schedule { cores: used.len(), ..schedule }
    }

    fn set_lags(&self, schedule: &mut Schedule, slack: usize) {
        let (graph, platform, _) = self.problem(schedule.cores);
        let costs = Costs { graph: &graph, platform: &platform, batch: 1 };
        let depth = Depth { between_cycles: 1.0, within_cycles: 0.0, slack };
        if let Some(found) = Lags::new(costs, &schedule.patterns).at(depth) {
            (schedule.lags, schedule.slots) = found;
        }
    }

    fn unrolled<T>(
        &self,
        schedule: &Schedule,
        (batch, cramped): (u64, bool),
        ask: impl FnOnce(Unrolled) -> T,
    ) -> T {
        let (graph, platform, options) = self.problem(schedule.cores);
        let jitter = if cramped || schedule.cores == 1 { 0 } else { options.slack };
        ask(Unrolled::new(Costs { graph: &graph, platform: &platform, batch }, schedule, jitter))
    }

    fn problem(&self, cores: usize) -> (Graph, Platform, Options) {
        let lowest_pin = self.tasks.iter().filter_map(ChainTask::pin).min();
        let task = |(index, task): (usize, &ChainTask)| {
            let kind = match task {
                _ if task.pin().is_some() && task.pin() == lowest_pin => Kind::OnCaller,
                _ if task.serial || index == 0 => Kind::Serial,
                ChainTask { wavefront: true, .. } => Kind::Wavefront(None),
                _ => Kind::Replicable,
            };
            Task { bytes_out: task.bytes_out, ..Task::new("", kind, task.time_ns) }
        };
        let tasks: Vec<Task> = self.tasks.iter().enumerate().map(task).collect();
        let mut edges = Vec::new();
        for (to, task) in self.tasks.iter().enumerate().skip(1) {
            let sources =
                task.follows.iter().copied().chain(task.follows.is_empty().then(|| to - 1));
            edges.extend(sources.map(|from| Edge::new(from, to, self.tasks[from].bytes_out)));
        }
        let recurrences = self.tasks.iter().enumerate().filter_map(|(index, task)| {
            Some(Edge { distance: task.at_once?, ..Edge::new(index, index, 0) })
        });
        edges.extend(recurrences);
        let platform = Platform { byte_ns: self.byte_ns, ..Platform::ideal(cores.max(1)) };
        (Graph::unchecked(tasks, edges), platform, Options { doubt: DOUBT, ..Options::default() })
    }
}

/// Gives the cores with pinned tasks their numbers, and the others the lowest that are left.
pub fn pin(tasks: &[ChainTask], schedule: &mut Schedule) {
    let mut numbers = vec![None; schedule.cores];
    for (task, pattern) in tasks.iter().zip(&schedule.patterns) {
        numbers[pattern[0]] = numbers[pattern[0]].or(task.pin());
    }
    let mut free = (0..).filter(|&core| !numbers.contains(&Some(core)));
    let numbers: Vec<usize> =
        numbers.iter().filter_map(|number| number.or_else(|| free.next())).collect();
    schedule.patterns.iter_mut().flatten().for_each(|core| *core = numbers[*core]);
    schedule.cores = numbers.into_iter().max().map_or(1, |last| last + 1);
}
