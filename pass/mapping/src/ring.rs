//! The CSDF graph of a chain's schedule, and the slots that it needs.
//!
//! Each core is an actor, whose phases are its firings until the patterns repeat. `taskN_done`
//! collects a task's batches in order and hands each to the core that has the next task. A lag is
//! the empty batches that start out between two tasks.

use crate::Schedule;
use crate::cost::Costs;
use kpn_csdf::{ActorId, Budget, Buffer, Channel, Error, Goal, Graph, Unit, size};
use num_integer::lcm;

/// Steps times tasks times cores.
const MOST_RATES: usize = 1 << 20;
const STEPS: u64 = 5_000_000;

/// Lowers the schedule's slots to the fewest that keep its rate, if the last task may end `jitter`
/// periods late. Returns the graph with that capacity; times are nanoseconds for a batch. `None`
/// if it is too large to analyse, and the schedule then keeps the slots that its lags allow for.
pub fn size_ring(costs: Costs, schedule: &mut Schedule, jitter: usize) -> Option<Graph> {
    let steps = schedule.patterns.iter().try_fold(1, |steps, pattern| {
        Some(lcm(steps, pattern.len()))
            .filter(|steps| steps * schedule.patterns.len() * schedule.cores <= MOST_RATES)
    })?;
    let graph = Unrolled { costs, schedule, steps }.graph(jitter).ok()?;
    let goal = Goal::Memory(schedule.slots as u64);
    let mut sizing = size(&graph, goal, Unit::Tokens, &mut Budget::new(STEPS)).ok()?;
    // The graph may be live with one fewer, but the runtime waits only for earlier steps.
    sizing.total = sizing.total.max(*schedule.lags.last()? as u64 + 1);
    sizing.capacities.values_mut().for_each(|slots| *slots = sizing.total);
    let (period, graph) = (sizing.period?, graph.with_capacities(&sizing.capacities).ok()?);
    schedule.slots = sizing.total as usize;
    schedule.period_ns =
        *period.numer() as f64 / *period.denom() as f64 / steps as f64 / costs.batch as f64;
    Some(graph)
}

struct Unrolled<'a> {
    costs: Costs<'a>,
    schedule: &'a Schedule,
    steps: usize,
}

impl Unrolled<'_> {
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

    fn graph(&self, jitter: usize) -> Result<Graph, Error> {
        let (Schedule { lags, period_ns, .. }, mut graph) = (self.schedule, Graph::new("mapped"));
        let done = (1..=lags.len())
            .map(|number| graph.add_actor(&format!("task{number}_done"), vec![0; self.steps]))
            .collect::<Result<Vec<_>, _>>()?;
        let allowance = jitter as f64 * period_ns * self.costs.batch as f64;
        let late = graph.add_actor("jitter", vec![allowance as u64])?;
        let ended = Channel::new("ended", done[lags.len() - 1], vec![1; self.steps], late, vec![1]);
        graph.add_channel(Channel { buffer: Buffer::Unsized, ..ended })?;
        for core in 0..self.schedule.cores {
            self.add_core(&mut graph, core, &done, late)?;
        }
        Ok(graph)
    }

    fn add_core(
        &self,
        graph: &mut Graph,
        core: usize,
        done: &[ActorId],
        late: ActorId,
    ) -> Result<(), Error> {
        let (lags, firings) = (&self.schedule.lags, self.firings(core));
        let durations = firings.iter().map(|&firing| self.duration(firing)).collect();
        let actor = graph.add_serial_actor(&format!("core{core}"), durations)?;
        for task in (0..lags.len()).filter(|&task| self.schedule.patterns[task].contains(&core)) {
            let own: Vec<u64> = firings.iter().map(|firing| (firing.0 == task).into()).collect();
            // For each step, whether this core runs `task` on the batch that `other` has then.
            let turns = |other: usize, steps: usize| -> Vec<u64> {
                let is_own = |step| self.core(task, self.batch(other, step)) == core;
                (0..steps).map(|step| is_own(step).into()).collect()
            };
            let name = |side| format!("task{}_{side}_core{core}", task + 1);
            let from =
                Channel::new(name("from"), actor, own.clone(), done[task], turns(task, self.steps));
            graph.add_channel(Channel { buffer: Buffer::Unsized, ..from })?;
            for edge in
                self.costs.graph.edges().iter().filter(|it| (it.from, it.to) == (task, task))
            {
                // Batch `b + distance` may start once batch `b` is done.
                let (ahead, pattern) = (edge.distance as usize, |step| self.batch(task, step));
                let freed = (0..self.steps)
                    .map(|step| (self.core(task, pattern(step) + ahead) == core).into());
                graph.add_channel(Channel {
                    buffer: Buffer::Unsized,
                    initial_tokens: turns(task, ahead).iter().sum(),
                    ..Channel::new(
                        name("spaced_for"),
                        done[task],
                        freed.collect(),
                        actor,
                        own.clone(),
                    )
                })?;
            }
            graph.add_channel(match task.checked_sub(1) {
                Some(before) => Channel {
                    buffer: Buffer::Unsized,
                    initial_tokens: turns(task, lags[task] - lags[before]).iter().sum(),
                    ..Channel::new(name("to"), done[before], turns(before, self.steps), actor, own)
                },
                None => Channel {
                    initial_tokens: lags[lags.len() - 1] as u64,
                    ..Channel::new("slots", actor, own, late, vec![1])
                },
            })?;
        }
        Ok(())
    }
}
