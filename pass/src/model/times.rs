//! How long each task may take for one unit.
//!
//! The planner's estimate weighs each statement by how often it probably runs. A rate has to hold
//! for any data, so here a statement that the data control runs as often as its loops allow.

use super::bytes::assume;
use cranelift_entity::{EntityRef, SecondaryMap};
use kpn_network::{Kind, LoopId, Network, Region, StmtId, SymbolKind, TaskId};

/// `MAX_WORKERS` in `runtime/settings.h`: the most firings of a replicable task at one time.
const MOST_WORKERS: u64 = 128;

/// Nanoseconds; about three hours. It keeps the sums of a graph within the analysis's limits.
const LONGEST: f64 = 1e13;

/// A larger bound on a changing count says little more than the type of its counter does.
const MODEST_BOUND: i128 = 4096;

/// What decides how much a task does in a unit.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Control {
    /// Counters, and values that are fixed while the network runs.
    #[default]
    Static,
    /// Data. The model takes both sides of each branch, and each loop to its bound.
    Conservative,
    /// Data, in a loop with no known bound. The model has only a guess at its count.
    Unbounded,
}

/// A task. The model takes one unit at a time; larger batches only scale everything.
pub struct Stage {
    /// How many units it can work on at one time.
    pub at_once: u64,
    /// Nanoseconds, with every data-dependent branch taken, and with any wait for the caller.
    pub time: u64,
    pub control: Control,
    /// The stages that it waits for directly, and all that it comes after.
    pub follows: Vec<usize>,
    pub ancestors: Vec<usize>,
}

pub fn stages(network: &Network) -> Vec<Stage> {
    let Network { region, plan, .. } = network;
    let from_data = from_data(region);
    let iterations = most_iterations(region, &from_data);
    let mut own = Vec::new();
    for (id, task) in plan.tasks.iter() {
        let (mut time, mut control) = (plan.estimate.tasks[id], Control::Static);
        if task.follows_claims {
            control = Control::Conservative;
        }
        for &statement in task.runs.iter().chain(&task.receives) {
            if !region.controls(statement).iter().any(|&branch| from_data[branch]) {
                continue;
            }
            let (most, of_loop) = iterations[region.loop_of(statement)];
            control = control.max(of_loop).max(Control::Conservative);
            if task.runs.contains(&statement) {
                let more = (most - region.frequency(statement)).max(0.0);
                time += region.statements[statement].cost * more;
            }
        }
        own.push((task, time, control));
    }
    // Tasks on the calling thread take turns, so each may have to wait for all the others.
    let on_caller: f64 = own.iter().filter(|own| own.0.on_caller).map(|own| own.1).sum();
    let is_wavefront = plan.tiling.as_ref().is_some_and(|tiling| tiling.is_wavefront());
    let stage = |(index, (task, time, control)): (usize, (&kpn_network::Task, f64, _))| Stage {
        at_once: match task {
            // At worst, every batch claims what the one before it did.
            _ if index == 0 || task.serial || task.on_caller || task.follows_claims => 1,
            _ if let Some(spacing) = network.memory.spacing.as_ref().filter(|_| task.is_spaced) => {
                spacing.at_once() as u64
            }
            _ if is_wavefront => (plan.estimate.speed_up(u32::MAX) as u64).clamp(1, MOST_WORKERS),
            _ => MOST_WORKERS,
        },
        time: (if task.on_caller { on_caller } else { time }).min(LONGEST).ceil().max(1.0) as u64,
        control,
        follows: task.follows.iter().map(|it| it.index()).collect(),
        ancestors: plan.ancestors(TaskId::new(index)).iter().map(|it| it.index()).collect(),
    };
    own.into_iter().enumerate().map(stage).collect()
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

/// For each loop, the most iterations in one unit, and whether that is only a guess.
fn most_iterations(
    region: &Region,
    from_data: &SecondaryMap<StmtId, bool>,
) -> SecondaryMap<LoopId, (f64, Control)> {
    let mut usual: SecondaryMap<LoopId, f64> = SecondaryMap::new();
    for block in region.blocks.values() {
        usual[block.within] = usual[block.within].max(block.frequency);
    }
    let mut most = SecondaryMap::with_default((1.0, Control::Static));
    for (id, data) in region.loops.iter() {
        let Some(parent) = data.parent else { continue };
        let counter = &region.symbols[data.counter];
        let guess = usual[id] / region.frequency(data.entry).max(f64::MIN_POSITIVE);
        let (trips, control) = match (&counter.kind, counter.range.len()) {
            (SymbolKind::Counter { last: Some(last) }, _)
                if region.symbols.scope(last).is_none() =>
            {
                (assume(last, &region.symbols) + 1.0, Control::Static)
            }
            (_, Some(bound @ ..=MODEST_BOUND)) => (bound as f64, Control::Static),
            _ if ends_by_data(region, id, from_data) => (guess, Control::Unbounded),
            _ => (guess, Control::Static),
        };
        let (outer, of_outer) = most[parent];
        most[id] = ((outer * trips.max(1.0)).min(LONGEST), control.max(of_outer));
    }
    most
}

fn ends_by_data(region: &Region, id: LoopId, from_data: &SecondaryMap<StmtId, bool>) -> bool {
    let blocks = region.blocks.values().filter(|block| block.within == id);
    let mut controls = blocks.flat_map(|block| &block.controls);
    controls.any(|&branch| region.encloses(id, region.loop_of(branch)) && from_data[branch])
}
