//! The CSDF graph of a schedule, and the slots and buffers that it needs.
//!
//! Each core is an actor, whose phases are its firings until the patterns repeat. `taskN_done`
//! collects a task's batches in order and hands each to the cores that wait for it. A lag is the
//! empty batches that start out between two tasks.

use crate::Schedule;
use crate::cost::Costs;
use kpn_csdf::{
    ActorId, Budget, Buffer, Channel, Error, Goal, Graph, Period, Unit, Verdict, analyze, size,
};
use num_integer::lcm;
use std::collections::BTreeMap;

/// Steps times tasks times cores.
const MOST_RATES: usize = 1 << 20;
const STEPS: u64 = 5_000_000;

/// `task` fires batch `b` once `after` has finished all batches up to `b - distance`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wait {
    pub task: usize,
    pub after: usize,
    pub distance: usize,
}

/// A buffer whose room one task claims for a batch, and that is free once some others are done.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Space {
    pub claimed_by: usize,
    pub released_by: Vec<usize>,
}

pub struct Unrolled<'a> {
    costs: Costs<'a>,
    schedule: &'a Schedule,
    /// Until the patterns repeat; 0 if that is too many.
    steps: usize,
    /// The periods by which a batch may end late.
    jitter: usize,
}

impl<'a> Unrolled<'a> {
    pub fn new(costs: Costs<'a>, schedule: &'a Schedule, jitter: usize) -> Self {
        let steps = schedule.patterns.iter().try_fold(1, |steps, pattern| {
            Some(lcm(steps, pattern.len()))
                .filter(|steps| steps * schedule.patterns.len() * schedule.cores <= MOST_RATES)
        });
        Self { costs, schedule, steps: steps.unwrap_or(0), jitter }
    }

    /// The fewest slots that keep the rate, the nanoseconds of an iteration, and the fewest batches
    /// for each of `spaces`. `None` if the graph is too large to analyse.
    pub fn size(&self, spaces: &[Space]) -> Option<(usize, f64, Vec<usize>)> {
        let (lags, budget) = (&self.schedule.lags, &mut Budget::new(STEPS));
        let goal = Goal::Memory(self.schedule.slots as u64);
        let sizing = size(&self.graph(&[])?, goal, Unit::Tokens, budget).ok()?;
        // The graph may be live with one fewer, but the runtime waits only for earlier steps.
        let (slots, period) = ((sizing.total as usize).max(self.longest_lag() + 1), sizing.period?);

        let mut least: BTreeMap<&Space, usize> = spaces.iter().map(|it| (it, slots)).collect();
        for space in least.clone().into_keys() {
            let lag =
                space.released_by.iter().map(|&task| lags[task] - lags[space.claimed_by]).max()?;
            let mut keeps_rate = |&capacity: &usize| {
                least.insert(space, capacity);
                let graph = self.bounded(&Vec::from_iter(least.clone()), slots);
                graph.and_then(|graph| period_of(&graph, budget)).is_some_and(|it| it <= period)
            };
            let found = (lag + 1..slots).find(&mut keeps_rate).unwrap_or(slots);
            least.insert(space, found);
        }
        let capacity = |space: &Space| {
            let is_passed_on = space.released_by != [space.claimed_by];
            (least[space] + if is_passed_on { self.jitter } else { 0 }).min(slots)
        };
        let period_ns = *period.numer() as f64 / *period.denom() as f64;
        let period_ns = period_ns / self.steps as f64 / self.costs.batch as f64;
        Some((slots, period_ns, spaces.iter().map(capacity).collect()))
    }

    /// For data, for a serial task's own state, and for room in `spaces`.
    pub fn waits(&self, spaces: &[(&Space, usize)]) -> Vec<Wait> {
        let (graph, Schedule { patterns, slots, .. }) = (self.costs.graph, self.schedule);
        let edges = graph.edges().iter().map(|it| (it.to, it.from, it.distance as usize));
        let serial = (0..patterns.len()).filter(|&task| graph.tasks()[task].is_serial());
        let room = spaces.iter().flat_map(|&(space, capacity)| {
            space.released_by.iter().map(move |&after| (space.claimed_by, after, capacity))
        });
        let mut nearest = BTreeMap::new();
        for (task, after, distance) in edges.chain(serial.map(|it| (it, it, 1))).chain(room) {
            let keeps_its_core = task == after && patterns[task].len() == 1;
            if distance < *slots && !keeps_its_core {
                let known = nearest.entry((task, after)).or_insert(distance);
                *known = distance.min(*known);
            }
        }
        nearest
            .into_iter()
            .map(|((task, after), distance)| Wait { task, after, distance })
            .collect()
    }

    pub fn waits_for_slots(&self) -> Vec<Wait> {
        self.sinks().map(|after| Wait { task: 0, after, distance: self.schedule.slots }).collect()
    }

    /// The graph with all its capacities.
    pub fn bounded(&self, spaces: &[(&Space, usize)], slots: usize) -> Option<Graph> {
        let graph = self.graph(spaces)?;
        let (ring, _) = graph.channels().find(|(_, channel)| channel.name == "slots")?;
        graph.with_capacities(&[(ring, slots as u64)].into()).ok()
    }

    fn sinks(&self) -> impl Iterator<Item = usize> + '_ {
        let edges = self.costs.graph.edges();
        let is_sink = |&task: &usize| edges.iter().all(|it| it.from != task || it.to == task);
        (0..self.schedule.lags.len()).filter(is_sink)
    }

    fn longest_lag(&self) -> usize {
        self.schedule.lags.iter().copied().max().unwrap_or(0)
    }

    /// Modulo the steps.
    fn batch(&self, task: usize, step: usize) -> usize {
        (step + self.steps - self.schedule.lags[task] % self.steps) % self.steps
    }

    fn core(&self, task: usize, batch: usize) -> usize {
        crate::pattern::core_of(&self.schedule.patterns[task], batch)
    }

    /// The tasks and batches of a core's phases.
    fn firings(&self, core: usize) -> Vec<(usize, usize)> {
        let tasks = 0..self.schedule.patterns.len();
        (0..self.steps)
            .flat_map(|step| tasks.clone().map(move |task| (task, self.batch(task, step))))
            .filter(|&(task, batch)| self.core(task, batch) == core)
            .collect()
    }

    fn duration(&self, (task, batch): (usize, usize)) -> u64 {
        let costs = self.costs;
        let transfers = costs.graph.edges().iter().filter(|edge| edge.to == task).map(|edge| {
            let (from, to) = costs.ends(&self.schedule.patterns, edge, batch);
            costs.platform.transfer_ns(edge.bytes, from, to)
        });
        (((costs.task_ns(task) + transfers.sum::<f64>()) * costs.batch as f64) as u64).max(1)
    }

    fn graph(&self, spaces: &[(&Space, usize)]) -> Option<Graph> {
        let (Schedule { lags, period_ns, .. }, mut graph) = (self.schedule, Graph::new("mapped"));
        (self.steps > 0).then_some(())?;
        let done = (1..=lags.len())
            .map(|number| graph.add_actor(&format!("task{number}_done"), vec![0; self.steps]))
            .collect::<Result<Vec<_>, _>>()
            .ok()?;
        let allowance = self.jitter as f64 * period_ns * self.costs.batch as f64;
        let late = graph.add_actor("jitter", vec![allowance as u64]).ok()?;
        for sink in self.sinks() {
            let name = format!("task{}_ended", sink + 1);
            let ended = Channel::new(name, done[sink], vec![1; self.steps], late, vec![1]);
            let initial_tokens = (self.longest_lag() - lags[sink]) as u64;
            graph.add_channel(Channel { buffer: Buffer::Unsized, initial_tokens, ..ended }).ok()?;
        }
        let waits = self.waits(spaces);
        for core in 0..self.schedule.cores {
            self.add_core(&mut graph, core, &waits, &done, late).ok()?;
        }
        Some(graph)
    }

    fn add_core(
        &self,
        graph: &mut Graph,
        core: usize,
        waits: &[Wait],
        done: &[ActorId],
        late: ActorId,
    ) -> Result<(), Error> {
        let (lags, firings) = (&self.schedule.lags, self.firings(core));
        let durations = firings.iter().map(|&firing| self.duration(firing)).collect();
        let actor = graph.add_serial_actor(&format!("core{core}"), durations)?;
        for task in (0..lags.len()).filter(|&task| self.schedule.patterns[task].contains(&core)) {
            let own: Vec<u64> = firings.iter().map(|firing| (firing.0 == task).into()).collect();
            // For each of some steps, whether this core runs `task` in it.
            let turns = |first: usize, count: usize| -> Vec<u64> {
                let is_own = |step| self.core(task, self.batch(task, step)) == core;
                (first..first + count).map(|step| is_own(step).into()).collect()
            };
            let name = format!("task{}_from_core{core}", task + 1);
            let from = Channel::new(name, actor, own.clone(), done[task], turns(0, self.steps));
            graph.add_channel(Channel { buffer: Buffer::Unsized, ..from })?;
            for &Wait { after, distance, .. } in waits.iter().filter(|wait| wait.task == task) {
                let ahead = distance + lags[task] - lags[after];
                let name = format!("task{}_after_task{}_on_core{core}", task + 1, after + 1);
                graph.add_channel(Channel {
                    buffer: Buffer::Unsized,
                    initial_tokens: turns(0, ahead).iter().sum(),
                    ..Channel::new(name, done[after], turns(ahead, self.steps), actor, own.clone())
                })?;
            }
            if task == 0 {
                graph.add_channel(Channel {
                    initial_tokens: self.longest_lag() as u64,
                    ..Channel::new("slots", actor, own, late, vec![1])
                })?;
            }
        }
        Ok(())
    }
}

fn period_of(graph: &Graph, budget: &mut Budget) -> Option<Period> {
    match analyze(graph, budget).ok()?.verdict {
        Verdict::Live(timing) => Some(timing.throughput.ok()?.period),
        _ => None,
    }
}
