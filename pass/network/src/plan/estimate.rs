//! The cost model. All costs are nanoseconds per unit.

use super::{Channel, Home, Payload, Task, TaskId};
use crate::{Claimed, Kind, Memory, Region, Span, StmtId, TICK};
use cranelift_entity::{PrimaryMap, SecondaryMap};

/// Counting units and testing for the end of the batch.
pub(super) const TASK_COST: f64 = 0.6;

/// What is left of a task that only counts.
const IDLE_SHARE: f64 = 0.1;

/// Scheduling a firing, as a share of its batch.
pub(super) const HAND_OVER: f64 = 0.002;

/// Only the data say how many batches can run at once, so a plan that is sure of its gain wins.
const CLAIMED_OVERLAP: f64 = 1.6;
/// Rows are claimed only where units seem to have their own.
const OVERLAP_OF_ROWS: f64 = 12.0;

/// A chain of objects is short, and one of them may take much of the time.
const OVERLAP_OF_STEPS: f64 = 2.5;

/// Of noting what one write replaces.
const LOG_COST: f64 = 1.5;
const BYTE_COST: f64 = 0.04;
const SLOW_BYTE_COST: f64 = 0.42;
/// A unit that sends more than a core's cache holds pays for memory as well.
const CACHE_BYTES: f64 = 512_000.0;
const UNCACHED_BYTE_COST: f64 = 0.25;

/// For each side of a channel. A single value also tends to keep its loop from being vectorised.
pub(super) fn send_cost(region: &Region, value: StmtId) -> f64 {
    0.5 + BYTE_COST * f64::from(region.statements[value].result_bytes)
}

pub(super) fn copy_cost(region: &Region, span: &Span) -> f64 {
    2.0 + if region.copies_slowly { SLOW_BYTE_COST } else { BYTE_COST }
        * span.estimated_bytes(region)
}

/// Of an array that passes from one core's cache to another's.
pub(super) fn sharing_cost(region: &Region, span: &Span) -> f64 {
    2.0 + BYTE_COST * span.estimated_bytes(region)
}

#[derive(Clone)]
pub struct Estimate {
    pub sequential: f64,
    pub tasks: SecondaryMap<TaskId, f64>,
    total: f64,
    /// The heaviest serial task, or all those on the calling thread together.
    bottleneck: f64,
    serial: f64,
    /// The part of the total that nothing runs beside.
    alone: f64,
    count: usize,
    drained_share: f64,
}

impl Estimate {
    pub(super) fn new(
        region: &Region,
        memory: &Memory,
        tasks: &PrimaryMap<TaskId, Task>,
        channels: &[Channel],
        homes: &[Home],
    ) -> Self {
        let mut costs = SecondaryMap::new();
        for (id, task) in tasks.iter() {
            let work: f64 = task.runs.iter().map(|&statement| region.weight(statement)).sum();
            // Without channels, a task's loop is the program's own, or LLVM finds its result at once.
            let only_counts = |id: &StmtId| {
                use Kind::*;
                *id == TICK
                    || matches!(
                        region.statements[*id].kind,
                        Merge { induction: true } | Cheap | Address | Branch | Combine
                    )
            };
            costs[id] = match (channels.is_empty(), task.runs.iter().all(only_counts)) {
                (true, true) => IDLE_SHARE * work,
                (true, false) => work,
                (false, _) => work + TASK_COST,
            };
        }
        for channel in channels {
            let cost = match &channel.payload {
                Payload::Values(values) => values
                    .iter()
                    .map(|&value| send_cost(region, value) * region.frequency(value))
                    .sum(),
                Payload::Snapshot { index, .. } => {
                    let snapshot = &memory.snapshots[*index];
                    copy_cost(region, &snapshot.span) * region.frequency(snapshot.statement)
                }
            };
            let bytes = region.symbols.typical(&channel.unit_bytes).min(cost / BYTE_COST);
            let cost = cost + UNCACHED_BYTE_COST * (bytes - CACHE_BYTES).max(0.0);
            channel.to.iter().chain([&channel.from]).for_each(|&task| costs[task] += cost);
        }
        for used in memory.cells.values().filter(|cell| cell.is_logged).flat_map(|cell| &cell.uses)
        {
            let logs =
                |(_, task): &(TaskId, &Task)| task.may_fail && task.runs.contains(&used.statement);
            if let Some((id, _)) = tasks.iter().find(logs).filter(|_| used.access(region).writes) {
                costs[id] += LOG_COST * region.frequency(used.statement);
            }
        }
        let mut total: f64 = tasks.keys().map(|id| costs[id]).sum();
        for home in homes {
            if let Home::Slot { cell, span, per_unit: Some(_), .. } = home {
                let used = memory.cells[*cell]
                    .uses
                    .iter()
                    .map(|used| region.frequency(used.statement))
                    .fold(0.0, f64::max);
                total += sharing_cost(region, span) * used.min(1.0);
            }
        }
        let on_caller =
            tasks.iter().filter(|(_, task)| task.on_caller).map(|(id, _)| costs[id]).sum();
        let has_locations =
            memory.claims.iter().any(|it| matches!(it.what, Claimed::Locations { .. }));
        let overlap = match memory.steps {
            Some(_) => OVERLAP_OF_STEPS,
            None if has_locations => CLAIMED_OVERLAP,
            None => OVERLAP_OF_ROWS,
        };
        let in_turn = |(id, task): (TaskId, &Task)| match task {
            Task { serial: true, .. } => costs[id],
            Task { follows_claims: true, .. } => costs[id] / overlap,
            Task { is_spaced: true, .. } => {
                costs[id] / memory.spacing.as_ref().map_or(1.0, |it| it.at_once() as f64)
            }
            _ => 0.0,
        };
        let bottleneck = tasks.iter().map(in_turn).fold(on_caller, f64::max);
        let serial = tasks.iter().filter(|(_, task)| task.serial).map(|(id, _)| costs[id]).sum();
        let is_run = |id: &StmtId| {
            region.statements[*id].kind != Kind::Claim
                && tasks.values().any(|task| task.runs.contains(id))
        };
        let sequential = region.statements.keys().filter(is_run).map(|id| region.weight(id)).sum();
        let (count, drained_share) = (tasks.len(), region.drained_share);
        Self {
            sequential,
            tasks: costs,
            total,
            bottleneck,
            serial,
            alone: 0.0,
            count,
            drained_share,
        }
    }

    pub(super) fn limited_by(self, least: f64) -> Self {
        Self { bottleneck: self.bottleneck.max(least), ..self }
    }

    pub(super) fn with_alone(self, alone: f64) -> Self {
        Self { alone: alone.min(self.total), ..self }
    }

    pub fn speed_up(&self, cores: u32) -> f64 {
        let in_tasks =
            self.bottleneck.max(self.alone + (self.total - self.alone) / f64::from(cores));
        self.sequential / (in_tasks + self.drained_share * (self.sequential - in_tasks))
    }

    pub fn share(&self, task: TaskId) -> f64 {
        self.tasks[task] / self.total
    }

    pub fn serial_share(&self) -> f64 {
        self.serial / self.total
    }

    /// One figure for a binary that may meet any machine. Each task costs a hand-over per batch.
    pub fn score(&self) -> f64 {
        let time = 0.6 / self.speed_up(2) + 0.4 / self.speed_up(16);
        // The estimates may be wrong about which task is heaviest, and a replicable one never is.
        1.0 / (time + HAND_OVER * self.count as f64 + 0.05 * self.serial_share())
    }
}
