//! A network's rates: how often a task fires, and the tokens that each firing passes on.
//!
//! A decimator's first task fires once for each sample that comes in, and an interpolator's last
//! once for each that goes out. Such firings are the phases of one actor. Where a counter takes the
//! units through a cycle, every actor has a phase for each unit of that.

use super::buffers::{Buffer, Holds, Kind};
use super::phases;
use crate::lift::Lifted;
use cranelift_entity::EntityRef;
use kpn_network::{
    BlockId, CellId, LoopId, Network, OUTER, Region, StmtId, Storage, SymbolKind, Task, TaskId, Use,
};
use std::collections::{BTreeMap, BTreeSet};

const MOST_FIRINGS: u64 = 64;
const MOST_TOKENS: u64 = 4096;
/// Of a task's time, for what it repeats.
const LEAST_SHARE: f64 = 0.25;

/// What a task does several times in each unit.
enum Repetition {
    Loop(LoopId, u64),
    /// The inner loops that are left of a loop that LLVM has unrolled, by their last positions.
    Copies(Vec<u32>),
}

pub struct Rates<'a> {
    network: &'a Network,
    repetitions: Vec<Option<Repetition>>,
    /// The blocks that each unit of a cycle skips.
    cycle: Option<Vec<BTreeSet<BlockId>>>,
}

/// The loop directly inside the unit that holds `statement`.
fn nest_of(region: &Region, statement: StmtId) -> Option<LoopId> {
    region.enclosing(region.loop_of(statement)).take_while(|&it| it != OUTER).last()
}

fn trips(region: &Region, of: LoopId) -> Option<u64> {
    let data = &region.loops[of];
    let SymbolKind::Counter { last: Some(last) } = &region.symbols[data.counter].kind else {
        return None;
    };
    u64::try_from(last.as_constant()? + 1).ok().filter(|_| data.exact)
}

impl Repetition {
    /// A replicable task has none: its units overlap, and the phases of an actor would too.
    fn of(network: &Network, id: TaskId, task: &Task) -> Option<Self> {
        let Network { region, memory, plan, .. } = network;
        (task.serial && plan.tiling.is_none()).then_some(())?;
        let mut nests: BTreeMap<LoopId, Vec<StmtId>> = BTreeMap::new();
        for &statement in task.runs.union(&task.receives) {
            nest_of(region, statement).inspect(|&of| nests.entry(of).or_default().push(statement));
        }
        nests.retain(|&of, _| region.controls(region.loops[of].entry).is_empty());
        let is_passed = |&it: &StmtId| {
            region.statements[it].effect.is_external()
                || plan.tasks.values().any(|task| task.receives.contains(&it))
        };
        let mut found = Vec::new();
        let mut copies: BTreeMap<(u64, Vec<CellId>), (f64, Vec<u32>)> = BTreeMap::new();
        for (of, statements) in nests {
            let Some(trips) = trips(region, of) else { continue };
            let own = || statements.iter().copied().filter(|it| task.runs.contains(it));
            let weight: f64 = own().map(|it| region.weight(it)).sum();
            // A filter's loop over its taps is one firing.
            if statements.iter().any(|it| is_passed(it) || region.loop_of(*it) != of) {
                found.extend(
                    (2..=MOST_FIRINGS).contains(&trips).then_some((weight, Self::Loop(of, trips))),
                );
            }
            let cells = own().filter(|&it| !region.statements[it].accesses.is_empty());
            let cells = cells.filter_map(|statement| memory.cell_of(Use { statement, index: 0 }));
            let state: Vec<CellId> =
                cells.filter(|&it| matches!(memory.cells[it].storage, Storage::State)).collect();
            if let Some(end) =
                own().map(|it| region.statements[it].position).max().filter(|_| !state.is_empty())
            {
                let (total, ends) = copies.entry((trips, state)).or_default();
                *total += weight;
                ends.push(end);
            }
        }
        let repeated = copies
            .into_values()
            .filter(|(_, ends)| (2..=MOST_FIRINGS as usize).contains(&ends.len()));
        found.extend(repeated.map(|(weight, ends)| (weight, Self::Copies(ends))));
        let (weight, heaviest) = found.into_iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
        (weight >= LEAST_SHARE * plan.estimate.tasks[id]).then_some(heaviest)
    }
}

impl<'a> Rates<'a> {
    pub fn of(lifted: &Lifted, network: &'a Network) -> Self {
        let Network { region, plan, .. } = network;
        let cycle = plan.tiling.is_none().then(|| phases::cycle(lifted, region)).flatten();
        let repetition = |(id, task)| Repetition::of(network, id, task).filter(|_| cycle.is_none());
        Self { network, repetitions: plan.tasks.iter().map(repetition).collect(), cycle }
    }

    /// In an iteration of the graph.
    pub fn units(&self) -> usize {
        self.cycle.as_ref().map_or(1, Vec::len)
    }

    /// In a unit.
    pub fn firings(&self, task: usize) -> usize {
        match &self.repetitions[task] {
            Some(Repetition::Loop(_, trips)) => *trips as usize,
            Some(Repetition::Copies(ends)) => ends.len(),
            None => 1,
        }
    }

    /// What a task takes in each unit of a cycle, if `time` is for one that skips nothing.
    fn times_in(&self, cycle: &[BTreeSet<BlockId>], task: usize, time: u64) -> Vec<u64> {
        let Network { region, plan, .. } = self.network;
        let once_reached = |id: StmtId| {
            let start = nest_of(region, id).map_or(id, |of| region.loops[of].entry);
            region.weight(id) / region.frequency(start).max(f64::MIN_POSITIVE)
        };
        let without = |skipped: &BTreeSet<BlockId>| -> f64 {
            let runs = plan.tasks[TaskId::new(task)].runs.iter().copied();
            runs.filter(|&it| !skipped.contains(&region.statements[it].block))
                .map(once_reached)
                .sum()
        };
        let scale = (time as f64 / without(&BTreeSet::new()).max(1.0)).max(1.0);
        cycle.iter().map(|skipped| (without(skipped) * scale).ceil().max(1.0) as u64).collect()
    }

    /// The firing that comes to `statement`, or `None` if each does.
    fn firing_of(&self, task: usize, statement: StmtId) -> Option<usize> {
        let (region, last) = (&self.network.region, self.firings(task) - 1);
        let position = |id: StmtId| region.statements[id].position;
        match &self.repetitions[task] {
            Some(Repetition::Loop(of, _)) if nest_of(region, statement) == Some(*of) => None,
            Some(Repetition::Loop(of, _)) => {
                Some(if position(statement) <= position(region.loops[*of].entry) {
                    0
                } else {
                    last
                })
            }
            Some(Repetition::Copies(ends)) => {
                Some(ends.iter().filter(|&&end| end < position(statement)).count().min(last))
            }
            None => Some(0),
        }
    }

    /// Divides a task's `time` among its firings.
    pub fn durations(&self, task: usize, time: u64) -> Vec<u64> {
        let Network { region, plan, .. } = self.network;
        if let Some(cycle) = &self.cycle {
            return self.times_in(cycle, task, time);
        }
        let mut weights = vec![f64::MIN_POSITIVE; self.firings(task)];
        for &id in &plan.tasks[TaskId::new(task)].runs {
            let own = self.firing_of(task, id).map_or(0..weights.len(), |one| one..one + 1);
            let each = region.weight(id) / own.len() as f64;
            weights[own].iter_mut().for_each(|weight| *weight += each);
        }
        let total: f64 = weights.iter().sum();
        let mut times: Vec<u64> =
            weights.iter().map(|it| (time as f64 * it / total) as u64).collect();
        times[0] += time.saturating_sub(times.iter().sum());
        times
    }

    /// In a unit. A token is what one iteration of an inner loop sends, or else all that a unit does.
    pub fn tokens(&self, buffer: &Buffer) -> u64 {
        let (region, Holds::Values(values)) = (&self.network.region, &buffer.holds) else {
            return 1;
        };
        let nest = nest_of(region, values[0]).filter(|&of| {
            buffer.kind == Kind::Fifo && values.iter().all(|&it| nest_of(region, it) == Some(of))
        });
        let divides = |&trips: &u64| {
            (1..=MOST_TOKENS).contains(&trips) && buffer.bytes.assumed.is_multiple_of(trips)
        };
        nest.and_then(|of| trips(region, of)).filter(divides).unwrap_or(1)
    }

    /// What each firing of `task` puts into `buffer`, or else takes from it.
    pub fn port(&self, task: usize, buffer: &Buffer, produces: bool) -> Vec<u64> {
        let (tokens, mut rates) = (self.tokens(buffer), vec![0; self.firings(task)]);
        if let Some(cycle) = &self.cycle {
            let sends = |skipped: &BTreeSet<BlockId>| match &buffer.holds {
                Holds::Values(values) if buffer.kind == Kind::Fifo => values
                    .iter()
                    .any(|&it| !skipped.contains(&self.network.region.statements[it].block)),
                _ => true,
            };
            return cycle.iter().map(|skipped| tokens * u64::from(sends(skipped))).collect();
        }
        let edge = if produces { rates.len() - 1 } else { 0 };
        let firing = match &buffer.holds {
            Holds::Values(values) if buffer.kind == Kind::Fifo => {
                let by_position = |id: &&StmtId| self.network.region.statements[**id].position;
                let ends =
                    [values.iter().min_by_key(by_position), values.iter().max_by_key(by_position)];
                ends[usize::from(produces)].and_then(|&value| self.firing_of(task, value))
            }
            _ => Some(edge),
        };
        match firing {
            None if tokens == rates.len() as u64 => rates.fill(1),
            _ => rates[firing.unwrap_or(edge)] = tokens,
        }
        rates
    }
}
