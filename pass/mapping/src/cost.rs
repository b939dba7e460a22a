//! What a choice of patterns costs each core, in time and in memory.
//!
//! Data stays with the core that produced it, and a reader on another core pays for the transfer.
//! Times are for one iteration, so a batch takes `batch` times as long.

use crate::pattern::{Pattern, core_of, most_of};
use crate::{Edge, Front, Graph, Kind, Platform};
use num_integer::lcm;

/// The runtime keeps a wavefront's tiles, and a batch's skew, to this share of a core's part.
const SHARES_PER_CORE: u64 = 4;

#[derive(Clone, Copy)]
pub struct Costs<'a> {
    pub graph: &'a Graph,
    pub platform: &'a Platform,
    pub batch: u64,
}

impl Costs<'_> {
    pub fn cores(&self) -> usize {
        self.platform.cores
    }

    /// Without communication.
    pub fn task_ns(&self, task: usize) -> f64 {
        self.graph.tasks()[task].time_ns * self.platform.slowdown
            + self.platform.firing_ns / self.batch as f64
    }

    /// The edge's distance in batches.
    pub fn distance(&self, edge: &Edge) -> usize {
        (edge.distance / self.batch).min(u32::MAX.into()) as usize
    }

    /// The producer's core and the consumer's, for a batch of the consumer.
    pub fn ends(&self, patterns: &[Pattern], edge: &Edge, batch: usize) -> (usize, usize) {
        let (from, to) = (&patterns[edge.from], &patterns[edge.to]);
        (core_of(from, batch + from.len() - self.distance(edge) % from.len()), core_of(to, batch))
    }

    /// Those ends for each batch until they repeat.
    pub fn routes(
        &self,
        patterns: &[Pattern],
        edge: &Edge,
    ) -> impl ExactSizeIterator<Item = (usize, usize)> {
        let length = lcm(patterns[edge.from].len(), patterns[edge.to].len());
        (0..length).map(move |batch| self.ends(patterns, edge, batch))
    }

    /// The work of each task and each edge, as a core and a time for each batch until they repeat.
    fn streams(&self, patterns: &[Pattern]) -> impl Iterator<Item = Vec<(usize, f64)>> {
        let firings = patterns.iter().enumerate().map(|(task, pattern)| {
            pattern.iter().map(|&core| (core, self.task_ns(task))).collect()
        });
        let transfers = self.graph.edges().iter().filter(|edge| edge.bytes > 0).map(|edge| {
            let routes = self.routes(patterns, edge);
            routes.map(|(from, to)| (to, self.platform.transfer_ns(edge.bytes, from, to))).collect()
        });
        firings.chain(transfers)
    }

    pub fn loads(&self, patterns: &[Pattern]) -> Vec<f64> {
        let mut loads = vec![0.0; self.cores()];
        for stream in self.streams(patterns) {
            stream.iter().for_each(|&(core, ns)| loads[core] += ns / stream.len() as f64);
        }
        loads
    }

    pub fn busiest(&self, patterns: &[Pattern]) -> f64 {
        self.loads(patterns).into_iter().fold(0.0, f64::max)
    }

    /// For each core, a bound on the work that can be waiting if a batch of every task arrives each
    /// period. That is the sum over streams of what each would queue if served at its mean rate.
    pub fn backlogs(&self, patterns: &[Pattern]) -> Vec<f64> {
        #[derive(Clone, Default)]
        struct Queue {
            rate: f64,
            waiting: f64,
            since: usize,
            most: f64,
        }
        let mut backlogs = vec![0.0; self.cores()];
        for stream in self.streams(patterns) {
            let mut queues = vec![Queue::default(); self.cores()];
            stream.iter().for_each(|&(core, ns)| queues[core].rate += ns / stream.len() as f64);
            for (batch, &(core, ns)) in stream.iter().chain(&stream).enumerate() {
                let queue = &mut queues[core];
                let served = queue.rate * (batch - queue.since) as f64;
                queue.waiting = (queue.waiting - served).max(0.0) + ns;
                queue.since = batch;
                queue.most = queue.most.max(queue.waiting);
            }
            backlogs.iter_mut().zip(queues).for_each(|(sum, queue)| *sum += queue.most);
        }
        backlogs
    }

    /// A batch holds its slot from the first task to the last, and with it every task's buffers.
    pub fn bytes(&self, patterns: &[Pattern], slots: usize) -> Vec<u64> {
        let mut bytes = vec![0_u64; self.cores()];
        for (task, pattern) in self.graph.tasks().iter().zip(patterns) {
            let each = task.bytes_out.saturating_mul(self.batch).saturating_add(task.scratch_bytes);
            let held = bytes.iter_mut().zip(most_of(pattern, slots, self.cores()));
            for (sum, batches) in held.filter(|&(_, batches)| batches > 0) {
                *sum = sum.saturating_add(each.saturating_mul(batches));
                *sum = sum.saturating_add(task.state_bytes);
            }
        }
        bytes
    }

    /// The share of a wavefront's firing that passes before the next batch's can start.
    pub fn head_start(&self, task: usize) -> f64 {
        let Kind::Wavefront(Some(Front { span, skew })) = self.graph.tasks()[task].kind else {
            return 0.0;
        };
        let tile = (span / (SHARES_PER_CORE * self.cores() as u64)).max(1) as f64;
        let skewed = skew as f64 * self.batch as f64;
        (skewed + tile) / (skewed + span.max(1) as f64)
    }

    /// The largest batch that keeps cycles live and a wavefront wide.
    pub fn largest_batch(&self) -> u64 {
        let shares = SHARES_PER_CORE * self.cores() as u64;
        let fronts = self.graph.tasks().iter().filter_map(|task| match task.kind {
            Kind::Wavefront(Some(front)) => (front.span / shares).checked_div(front.skew),
            _ => None,
        });
        let cycles = self.graph.feedback().map(|edge| edge.distance / self.cores() as u64);
        fronts.chain(cycles).min().unwrap_or(u64::MAX).max(1)
    }
}
