//! How long each task may take for one unit.
//!
//! The planner's estimate weighs each statement by how often it probably runs. A rate has to hold
//! for any data, so here a task takes its longest path, with each loop at its bound.

use super::bytes::assume;
use super::timing::Timing;
use crate::lift::Lifted;
use crate::llvm::{Analyses, Block, Loop};
use crate::program::worst::{MODEST_BOUND, Worst, longest_path};
use crate::program::{Program, cost};
use cranelift_entity::{EntityRef, SecondaryMap};
use kpn_network::{Kind, LoopId, Network, Region, StmtId, SymbolKind, Task, TaskId};
use std::collections::HashMap;

/// `MAX_WORKERS` in `runtime/settings.h`: the most firings of a replicable task at one time.
const MOST_WORKERS: u64 = 128;

/// Nanoseconds; about three hours. It keeps the sums of a graph within the analysis's limits.
const LONGEST: f64 = 1e13;

/// What decides how much a task does in a unit.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Control {
    /// Counters, and values that are fixed while the network runs.
    #[default]
    Static,
    /// Data. The model takes the longer side of each branch, and each loop to its bound.
    Conservative,
    /// Data, in a loop with no known bound. The model has only a guess at its count.
    Unbounded,
}

/// A task. The model takes one unit at a time; larger batches only scale everything.
pub struct Stage {
    /// How many units it can work on at one time.
    pub at_once: u64,
    /// On the target: as the data usually are, and at their worst.
    pub usual_ns: f64,
    pub worst: Worst,
    /// The latter, with any wait for the caller.
    pub time: u64,
    pub on_caller: bool,
    pub control: Control,
    /// The stages that it waits for directly, and all that it comes after.
    pub follows: Vec<usize>,
    pub ancestors: Vec<usize>,
}

pub fn stages(
    program: &Program,
    lifted: &Lifted,
    network: &Network,
    timing: &Timing,
) -> Vec<Stage> {
    let Network { region, plan, .. } = network;
    let from_data = from_data(region);
    let (trips, analyses) = (most_trips(region, &from_data), Analyses::of(lifted.function));
    let mut own = Vec::new();
    for (id, task) in plan.tasks.iter() {
        let of_data = task
            .runs
            .iter()
            .chain(&task.receives)
            .filter(|&&it| region.controls(it).iter().any(|&branch| from_data[branch]));
        let mut control = if task.follows_claims || of_data.count() > 0 {
            Control::Conservative
        } else {
            Control::Static
        };
        let mut worst = longest_of(program, (lifted, &analyses), region, task, &trips);
        if worst.guessed.is_some() {
            control = Control::Unbounded;
        }
        // Tiles divide the loops, and channels cost their share.
        let (estimate, work) =
            (plan.estimate.tasks[id], task.runs.iter().map(|&it| region.weight(it)).sum::<f64>());
        let excess = if control == Control::Static && !has_calls(lifted, task) {
            1.0
        } else {
            (worst.ns / work.max(1e-9)).max(1.0)
        };
        let measured = timing.measured.as_ref().and_then(|all| all.get(id.index()).copied());
        let usual_ns = measured.unwrap_or(timing.on_target(estimate));
        worst.ns = (usual_ns * excess).min(LONGEST);
        own.push((task, usual_ns, worst, control));
    }
    // Tasks on the calling thread take turns, so each may have to wait for all the others.
    let on_caller: f64 = own.iter().filter(|own| own.0.on_caller).map(|own| own.2.ns).sum();
    let is_wavefront = plan.tiling.as_ref().is_some_and(|tiling| tiling.is_wavefront());
    let stage =
        |(index, (task, usual_ns, worst, control)): (usize, (&Task, f64, Worst, _))| Stage {
            at_once: match task {
                // At worst, every batch claims what the one before it did.
                _ if index == 0 || task.serial || task.on_caller || task.follows_claims => 1,
                _ if let Some(spacing) =
                    network.memory.spacing.as_ref().filter(|_| task.is_spaced) =>
                {
                    spacing.at_once() as u64
                }
                _ if is_wavefront => {
                    (plan.estimate.speed_up(u32::MAX) as u64).clamp(1, MOST_WORKERS)
                }
                _ => MOST_WORKERS,
            },
            usual_ns,
            worst,
            on_caller: task.on_caller,
            time: (if task.on_caller { on_caller } else { worst.ns }).min(LONGEST).ceil().max(1.0)
                as u64,
            control,
            follows: task.follows.iter().map(|it| it.index()).collect(),
            ancestors: plan.ancestors(TaskId::new(index)).iter().map(|it| it.index()).collect(),
        };
    own.into_iter().enumerate().map(stage).collect()
}

fn has_calls(lifted: &Lifted, task: &Task) -> bool {
    task.runs.iter().any(|&id| {
        lifted.instructions.get(id).is_some_and(|&it| crate::program::known_callee(it).is_some())
    })
}

fn longest_of(
    program: &Program,
    (lifted, analyses): (&Lifted, &Analyses),
    region: &Region,
    task: &Task,
    trips: &SecondaryMap<LoopId, Worst>,
) -> Worst {
    let mut times: HashMap<Block, Worst> = HashMap::new();
    for &id in &task.runs {
        let statement = &region.statements[id];
        let own = match lifted.instructions.get(id) {
            // A driver is taken not to wait.
            Some(&call)
                if call.is_call()
                    && statement.cost > 0.0
                    && statement.effect.device().is_none() =>
            {
                program.worst(call)
            }
            _ => Worst::of(statement.cost),
        };
        let sum = times.entry(lifted.blocks[statement.block]).or_default();
        *sum = sum.then(own);
    }
    let loops: HashMap<Block, LoopId> =
        lifted.blocks.iter().map(|(id, &it)| (it, region.blocks[id].within)).collect();
    let trips = |of: Loop| match trips[loops[&of.header()]] {
        _ if cost::is_poll(of) => Worst::of(1.0),
        Worst { ns, guessed } => Worst { ns, guessed: guessed.map(|_| of.location()) },
    };
    let time = |block| times.get(&block).copied().unwrap_or_default();
    longest_path(analyses, (analyses.loop_at(lifted.header()), lifted.header()), &time, &trips)
}

/// The statements whose result, or whether they run, depends on more than counters.
fn from_data(region: &Region) -> SecondaryMap<StmtId, bool> {
    let mut users: SecondaryMap<StmtId, Vec<StmtId>> = SecondaryMap::new();
    let mut work = Vec::new();
    for (id, statement) in region.statements.iter() {
        region.inputs(id).for_each(|input| users[input].push(id));
        let is_recurrence = statement.carried && statement.kind != Kind::Merge { induction: true };
        let looks_outside = !statement.accesses.is_empty() || statement.effect.is_external();
        work.extend((is_recurrence || looks_outside).then_some(id));
    }
    let mut found = SecondaryMap::new();
    while let Some(id) = work.pop() {
        if !std::mem::replace(&mut found[id], true) {
            work.extend(&users[id]);
        }
    }
    found
}

/// For each loop, the most iterations in one entry, in the place of a time.
fn most_trips(
    region: &Region,
    from_data: &SecondaryMap<StmtId, bool>,
) -> SecondaryMap<LoopId, Worst> {
    let mut usual: SecondaryMap<LoopId, f64> = SecondaryMap::new();
    for block in region.blocks.values() {
        usual[block.within] = usual[block.within].max(block.frequency);
    }
    let mut most = SecondaryMap::new();
    for (id, data) in region.loops.iter().skip(1) {
        let counter = &region.symbols[data.counter];
        let guess = usual[id] / region.frequency(data.entry).max(f64::MIN_POSITIVE);
        let is_open = ends_by_data(region, id, from_data);
        let trips = match (&counter.kind, counter.range.len()) {
            (SymbolKind::Counter { last: Some(last) }, _)
                if region.symbols.scope(last).is_none() =>
            {
                Worst::of(assume(last, &region.symbols) + 1.0)
            }
            (_, Some(bound @ ..=MODEST_BOUND)) => Worst::of(bound as f64),
            _ => Worst { ns: guess, guessed: is_open.then_some(None) },
        };
        most[id] = Worst { ns: trips.ns.max(1.0), ..trips };
    }
    most
}

fn ends_by_data(region: &Region, id: LoopId, from_data: &SecondaryMap<StmtId, bool>) -> bool {
    let blocks = region.blocks.values().filter(|block| block.within == id);
    let mut controls = blocks.flat_map(|block| &block.controls);
    controls.any(|&branch| region.encloses(id, region.loop_of(branch)) && from_data[branch])
}
