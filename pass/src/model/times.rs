//! How long each task may take for one unit.
//!
//! The planner's estimate weighs each statement by how often it probably runs. A rate has to hold
//! for any data, so here a task takes both sides of each branch, as in Bijlsma's model, with each loop
//! at its bound and each call on its longest path.

use super::bytes::assume;
use super::timing::Timing;
use crate::lift::Lifted;
use crate::llvm::Analyses;
use crate::program::worst::{MODEST_BOUND, Worst};
use crate::program::{Program, cost};
use cranelift_entity::{EntityRef, SecondaryMap};
use kpn_network::{Kind, LoopId, Network, Region, StmtId, SymbolKind, Task, TaskId};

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
    /// Data. The model takes both sides of each branch, and each loop to its bound.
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
    let iterations = most_iterations(lifted, region, &from_data);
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
        let mut worst = Worst::default();
        for &statement in &task.runs {
            let (data, loops) =
                (&region.statements[statement], iterations[region.loop_of(statement)]);
            // A driver is taken not to wait.
            let call = lifted
                .instructions
                .get(statement)
                .filter(|it| it.is_call() && data.cost > 0.0 && data.effect.device().is_none());
            let own = call.map_or(Worst::of(data.cost), |&call| program.worst(call));
            worst = worst.then(own.repeated(loops.most));
            control =
                control.max(if own.guessed.is_some() { Control::Unbounded } else { loops.control });
        }
        // Counters repeat themselves, so without a deadline their mean will do.
        let work: f64 = task.runs.iter().map(|&it| region.weight(it)).sum();
        let is_mean = control == Control::Static && !timing.has_deadline;
        let excess = if is_mean { 1.0 } else { (worst.ns / work.max(1e-9)).max(1.0) };
        let measured = timing.measured.as_ref().and_then(|all| all.get(id.index()).copied());
        let usual_ns = measured.unwrap_or(timing.on_target(plan.estimate.tasks[id]));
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

#[derive(Clone, Copy, Default)]
struct Iterations {
    /// In one unit, in the place of a time.
    most: Worst,
    /// `Unbounded` if the data decide and nothing limits them.
    control: Control,
}

fn most_iterations(
    lifted: &Lifted,
    region: &Region,
    from_data: &SecondaryMap<StmtId, bool>,
) -> SecondaryMap<LoopId, Iterations> {
    let analyses = Analyses::of(lifted.function);
    let mut all =
        SecondaryMap::with_default(Iterations { most: Worst::of(1.0), control: Control::Static });
    for (id, data) in region.loops.iter() {
        let own = || region.blocks.iter().filter(move |(_, block)| block.within == id);
        let of = own().next().and_then(|(header, _)| analyses.loop_for(lifted.blocks[header]));
        let Some((parent, of)) = data.parent.zip(of) else { continue };
        let usual = own().map(|(_, block)| block.frequency).fold(0.0, f64::max);
        let guess = |trips: f64| Worst { ns: trips.max(1.0), guessed: Some(of.location()) };
        let counter = &region.symbols[data.counter];
        let (trips, is_open) = match (&counter.kind, counter.range.len()) {
            _ if cost::is_poll(of) => (Worst::of(1.0), false),
            (SymbolKind::Counter { last: Some(last) }, _)
                if let Some(last) = last.as_constant() =>
            {
                (Worst::of(last as f64 + 1.0), false)
            }
            (_, Some(bound @ ..=MODEST_BOUND)) => (Worst::of(bound as f64), false),
            (SymbolKind::Counter { last: Some(last) }, _)
                if region.symbols.scope(last).is_none() =>
            {
                (guess(assume(last, &region.symbols) + 1.0), false)
            }
            _ => (
                guess(usual / region.frequency(data.entry).max(f64::MIN_POSITIVE)),
                ends_by_data(region, id, from_data),
            ),
        };
        let around = all[parent];
        all[id] = Iterations {
            most: around.most.repeated(trips),
            control: if is_open { Control::Unbounded } else { around.control },
        };
    }
    all
}

fn ends_by_data(region: &Region, id: LoopId, from_data: &SecondaryMap<StmtId, bool>) -> bool {
    let blocks = region.blocks.values().filter(|block| block.within == id);
    let mut controls = blocks.flat_map(|block| &block.controls);
    controls.any(|&branch| region.encloses(id, region.loop_of(branch)) && from_data[branch])
}
