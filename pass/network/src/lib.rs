//! From a lifted loop to a checked process network. Nothing here knows of LLVM, files or the
//! environment.
//!
//! Data flows one way: a [`Region`] is analysed into [`Memory`] cells and a guard, those give the
//! [`Dependences`], the planner cuts them into a [`Plan`], and [`check`] accepts or rejects it.

mod budget;
mod check;
pub mod dataflow;
mod dependence;
mod dump;
mod memory;
mod plan;
mod poly;
mod refusal;
mod region;
mod symbols;
mod tiling;
mod waiver;

use memory::bounds::Checking;
use memory::isl::Solver;

pub use check::check;
pub use dependence::{Cause, Dependence, Dependences};
pub use memory::isl::Steps;
pub use memory::{
    Cell, CellId, Check, Claim, Claimed, Inspection, Lanes, Memory, Partial, Reduced, Rows,
    Snapshot, Spacing, Span, Storage, Use,
};
pub use plan::{
    Bound, Channel, Counting, Estimate, ExitMode, Home, Lines, Payload, Plan, Task, TaskId,
    UndoLog, Window,
};
pub use poly::Poly;
pub use refusal::Refusal;
pub use region::*;
pub use symbols::{Interval, Symbol, SymbolId, SymbolKind, Symbols, TYPICAL_SIZE};
pub use tiling::{Form, Part, PartId, Spread, Tiling};
pub use waiver::{Blocker, Waiver};

/// A plan with everything that it was derived from.
pub struct Network {
    pub region: Region,
    pub memory: Memory,
    pub dependences: Dependences,
    pub plan: Plan,
}

impl Network {
    /// Whether it rests on guesses that only a run can confirm.
    pub fn is_speculative(&self) -> bool {
        let Self { region, memory, .. } = self;
        memory.inspection.is_some()
            || region.trip_limit.is_some()
            || !region.learned_ends.is_empty()
            || region.may_bail_out()
    }

    /// The tasks that touch a cell, in order.
    pub fn users_of(&self, cell: CellId) -> Vec<TaskId> {
        let Self { memory, plan, .. } = self;
        let uses = |task: &Task| {
            memory.cells[cell].uses.iter().any(|it| task.runs.contains(&it.statement))
        };
        let users = plan.tasks.iter().filter(|(_, task)| uses(task)).map(|(id, _)| id);
        users.chain(memory.combine_of(cell).map(|combine| plan.owner[combine])).collect()
    }

    /// In a batch, by its recurrence and its devices.
    pub fn most_units(&self) -> Option<u64> {
        let spaced = self.memory.spacing.as_ref().map(|it| it.most_units() as u64);
        spaced.into_iter().chain(self.region.device_batch().map(u64::from)).min()
    }

    /// Leaves the arrays of the other circular buffers where they are.
    pub fn retain_lines(&mut self, mut keeps: impl FnMut(&Self, &Lines) -> bool) {
        let dropped = self.plan.lines().filter(|lines| !keeps(self, lines));
        for cell in dropped.map(|lines| lines.cell).collect::<Vec<_>>() {
            self.plan.homes.retain(|home| !matches!(home, Home::Lines(it) if it.cell == cell));
            if self.plan.tiling.is_some() {
                self.memory.cells[cell].storage = Storage::Windowed;
            }
        }
    }
}

/// Whether a plan has to promise a gain.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Profit {
    Required,
    Ignored,
}

/// A refusal with what it refers to.
pub struct Refused {
    pub region: Region,
    pub memory: Memory,
    pub refusal: Refusal,
}

impl Refused {
    /// What seems to be in the way and is not waived, the weightiest first. Only a trial can tell
    /// for sure.
    pub fn blockers(&self) -> Vec<Blocker> {
        let Self { region, memory, refusal } = self;
        let new = |refusals: Vec<Refusal>| -> Vec<Blocker> {
            let blockers = refusals.into_iter().filter_map(|it| Blocker::new(it, region, memory));
            blockers.filter(|it| !region.waived.contains(&it.waiver)).collect()
        };
        let found = match refusal {
            Refusal::NotInvariant(..) | Refusal::Rejected(_) => Vec::new(),
            _ => new(plan::obstacles(region.clone(), memory)),
        };
        // Those take it that work can run ahead of exits, which the planner may have failed at.
        match refusal {
            Refusal::Serial { blocker, .. } if plan::is_the_loop_itself(region, blocker.cause) => {
                found
            }
            _ if found.is_empty() => new(vec![refusal.clone()]),
            _ => found,
        }
    }
}

/// With this estimate for four cores, a chain of tasks leaves nothing for tiles or claims to gain.
const GOOD_SPEED_UP: f64 = 3.0;

/// For two cores, of a plan whose gain is up to the data.
const LEAST_UNSURE_SPEED_UP: f64 = 1.4;

type Derivation = fn(Region, Memory, Profit, &Solver) -> Option<Network>;

/// Derives the best network for `region`.
pub fn derive(region: Region, profit: Profit) -> Result<Network, Box<Refused>> {
    derive_within(region, profit, &mut Steps::default())
}

/// As [`derive`], and takes from `steps` what isl needed.
pub fn derive_within(
    mut region: Region,
    profit: Profit,
    steps: &mut Steps,
) -> Result<Network, Box<Refused>> {
    let has_guesses = |it: &Access| it.declared.is_some() || it.pointee.is_some();
    let can_test = region.statements.values().flat_map(|it| &it.accesses).any(has_guesses);
    let can_learn = memory::inspection::may_help(&region) || memory::extents::may_help(&mut region);
    let untouched = (can_test || can_learn).then(|| region.clone());
    let mut best = derive_checking(region, Checking::OnEntry, profit, steps);
    let wants_tests = match &best {
        Ok(network) => network.memory.wants_tests,
        Err(refused) => refused.memory.wants_tests,
    };
    let attempts = [(Checking::AtEachAccess, wants_tests), (Checking::Learning, can_learn)];
    for (checking, _) in attempts.into_iter().filter(|&(_, may_help)| may_help) {
        let is_good = best.as_ref().is_ok_and(|it| it.plan.estimate.speed_up(4) >= GOOD_SPEED_UP);
        let Some(region) = untouched.clone().filter(|_| !is_good) else { break };
        best = match (best, derive_checking(region, checking, profit, steps)) {
            // Tests, saved state and inspections have their costs, so they must clearly win.
            (Ok(old), Ok(new)) if new.plan.estimate.score() > 1.05 * old.plan.estimate.score() => {
                Ok(new)
            }
            (Ok(old), _) => Ok(old),
            (Err(old), Err(new)) if matches!(new.refusal, Refusal::NotInvariant(..)) => Err(old),
            (Err(_), new) => new,
        };
    }
    if let Ok(Network { region, memory, plan, .. }) = &mut best {
        steps.solve(|solver| memory::lanes::find(region, memory, plan, solver));
    }
    best
}

fn derive_checking(
    mut region: Region,
    checking: Checking,
    profit: Profit,
    steps: &mut Steps,
) -> Result<Network, Box<Refused>> {
    let mut memory = Memory::default();
    if let Err(refusal) = steps.solve(|solver| memory.analyse(&mut region, checking, solver)) {
        return Err(Box::new(Refused { region, memory, refusal }));
    }
    let (for_tiles, for_claims) =
        (plan::tiles::is_possible(&region, &memory), memory.may_gain_by_claims(&region, profit));
    let for_trips = !region.is_sequence() && !plan::trips::unbounded_loops(&mut region).is_empty();
    let may_fail = region.tests().next().is_some() || !region.exits.values().all(Exit::is_counted);
    let for_logs = may_fail && !memory::undo::candidates(&mut region, &memory).is_empty();
    let for_partials = !memory::partials::candidates(&region, &memory).is_empty();
    let for_distances = memory::distances::are_possible(&region, &memory);
    let mut best = chain(region.clone(), memory.clone(), profit);
    let alternatives: [(bool, Derivation); 6] = [
        (for_partials, reducing),
        (for_distances, spacing),
        (for_tiles, |region, memory, _, solver| plan::tiles::network(region, memory, solver)),
        (for_claims, claiming),
        (for_trips, counting),
        (for_logs, logging),
    ];
    for (_, alternative) in alternatives.into_iter().filter(|&(is_possible, _)| is_possible) {
        let estimate = best.as_ref().map(|network| &network.plan.estimate);
        let wins = |Network { plan, .. }: &Network| {
            plan.pays(profit)
                && estimate.is_none_or(|other| {
                    profit == Profit::Ignored && other.speed_up(2) < 1.5
                        || plan.estimate.score() > other.score()
                })
        };
        if estimate.is_none_or(|estimate| estimate.speed_up(4) < GOOD_SPEED_UP) {
            let derive = |solver: &_| alternative(region.clone(), memory.clone(), profit, solver);
            best = steps.solve(derive).filter(wins).or(best);
        }
    }
    let Some(Network { mut region, memory, dependences, mut plan }) = best else {
        return Err(refused(region, memory));
    };
    for cell in plan::windows::candidates(&region, &memory, &plan, profit) {
        steps.solve(|it| {
            plan::windows::contract(&mut region, &memory, &mut plan, (cell, profit), it)
        });
        plan::waits::find(&region, &memory, &dependences, &mut plan);
    }
    // A trial's plan ignores some dependences on purpose.
    let is_real = region.waived.is_empty();
    match if is_real { check(&region, &memory, &dependences, &plan) } else { Ok(()) } {
        Ok(()) => Ok(Network { region, memory, dependences, plan }),
        Err(faults) => {
            Err(Box::new(Refused { region, memory, refusal: Refusal::Rejected(faults) }))
        }
    }
}

fn chain(mut region: Region, mut memory: Memory, profit: Profit) -> Option<Network> {
    // One unit overlaps with nothing.
    (!region.is_sequence()).then_some(())?;
    memory.add_snapshots(&mut region);
    let (dependences, plan) = plan::best(&mut region, &memory, profit)?;
    Some(Network { region, memory, dependences, plan })
}

/// Says why there is no plain chain.
fn refused(mut region: Region, mut memory: Memory) -> Box<Refused> {
    let mut refusal = Refusal::Communication;
    if !region.is_sequence() {
        memory.add_snapshots(&mut region);
        refusal = plan::refusal(&mut region, &memory);
    }
    Box::new(Refused { region, memory, refusal })
}

/// A chain whose reductions have a partial result for each batch.
fn reducing(mut region: Region, mut memory: Memory, profit: Profit, _: &Solver) -> Option<Network> {
    memory::partials::insert(&mut region, &mut memory);
    chain(region, memory, profit)
}

/// A chain in which a recurrence runs as many units at once as its distance.
fn spacing(
    mut region: Region,
    mut memory: Memory,
    profit: Profit,
    solver: &Solver,
) -> Option<Network> {
    memory::distances::insert(&mut region, &mut memory, solver).then_some(())?;
    chain(region, memory, profit)
}

/// A chain with overlapping windows. Whether it gains is up to the data, so it has to promise much.
fn claiming(
    mut region: Region,
    mut memory: Memory,
    profit: Profit,
    solver: &Solver,
) -> Option<Network> {
    memory.add_claims(&mut region, profit, solver).then_some(())?;
    // The objects are in a list.
    let is_unbounded = |&(of, _): &(LoopId, _)| Some(of) == memory.steps;
    if plan::trips::unbounded_loops(&mut region).iter().any(is_unbounded) {
        plan::trips::assume(&mut region);
    }
    let network = chain(region, memory, profit)?;
    (network.plan.estimate.speed_up(2) >= LEAST_UNSURE_SPEED_UP).then_some(network)
}

/// A chain whose cuts cross loops of no known bound. Its costs rest on a guess at their trips, so it
/// has to promise much.
fn counting(mut region: Region, memory: Memory, profit: Profit, _: &Solver) -> Option<Network> {
    plan::trips::assume(&mut region);
    let network = chain(region, memory, profit)?;
    (network.plan.estimate.speed_up(2) >= LEAST_UNSURE_SPEED_UP).then_some(network)
}

/// A chain whose last task that may fail writes in place.
fn logging(mut region: Region, mut memory: Memory, profit: Profit, _: &Solver) -> Option<Network> {
    for (id, checks) in memory::undo::candidates(&mut region, &memory) {
        memory.cells[id].is_logged = true;
        memory.guard.extend(checks);
    }
    let network = chain(region, memory, profit)?;
    let Plan { undo_log, estimate, .. } = &network.plan;
    (undo_log.is_some() && estimate.speed_up(2) >= LEAST_UNSURE_SPEED_UP).then_some(network)
}
