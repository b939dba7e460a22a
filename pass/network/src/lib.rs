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

use memory::bounds::Checking;
use memory::isl::Solver;

pub use check::check;
pub use dependence::{Cause, Dependence, Dependences};
pub use memory::isl::Steps;
pub use memory::{Cell, CellId, Check, Claim, Memory, Rows, Snapshot, Span, Storage, Use};
pub use plan::{Bound, Channel, Counting, Estimate, ExitMode, Home, Payload, Plan, Task, TaskId};
pub use poly::Poly;
pub use refusal::Refusal;
pub use region::*;
pub use symbols::{Interval, Symbol, SymbolId, SymbolKind, Symbols, TYPICAL_SIZE};
pub use tiling::{Form, Part, PartId, Spread, Tiling};

/// A plan with everything that it was derived from.
pub struct Network {
    pub region: Region,
    pub memory: Memory,
    pub dependences: Dependences,
    pub plan: Plan,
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

/// With this estimate for four cores, a chain of tasks leaves nothing for tiles or claims to gain.
const GOOD_SPEED_UP: f64 = 3.0;

type Derivation = fn(Region, Memory, Profit, &Solver) -> Option<Network>;

/// Derives the best network for `region`.
pub fn derive(region: Region, profit: Profit) -> Result<Network, Box<Refused>> {
    derive_within(region, profit, &mut Steps::default())
}

/// As [`derive`], and takes from `steps` what isl needed.
pub fn derive_within(
    region: Region,
    profit: Profit,
    steps: &mut Steps,
) -> Result<Network, Box<Refused>> {
    let has_guesses =
        |statement: &Statement| statement.accesses.iter().any(|it| it.declared.is_some());
    let untouched = region.statements.values().any(has_guesses).then(|| region.clone());
    let guarded = derive_checking(region, Checking::OnEntry, profit, steps);
    let may_improve = match &guarded {
        Ok(Network { memory, plan, .. }) => {
            memory.wants_tests && plan.estimate.speed_up(4) < GOOD_SPEED_UP
        }
        Err(refused) => refused.memory.wants_tests,
    };
    let Some(region) = untouched.filter(|_| may_improve) else { return guarded };
    match (guarded, derive_checking(region, Checking::AtEachAccess, profit, steps)) {
        // Tests and saved state have their costs, so they must clearly win.
        (Ok(guarded), Ok(tested))
            if tested.plan.estimate.score() > 1.05 * guarded.plan.estimate.score() =>
        {
            Ok(tested)
        }
        (Ok(guarded), _) => Ok(guarded),
        // The lifter has another way to try.
        (Err(first), Err(_)) if matches!(first.refusal, Refusal::NotInvariant) => Err(first),
        (Err(_), tested) => tested,
    }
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
        (plan::tiles::is_possible(&region, &memory), memory.may_gain_by_claims(&region));
    let untouched = (for_tiles || for_claims).then(|| (region.clone(), memory.clone()));
    let mut best = chain(region, memory, profit);
    let alternatives: [(bool, Derivation); 2] = [
        (for_tiles, |region, memory, _, solver| plan::tiles::network(region, memory, solver)),
        (for_claims, claiming),
    ];
    for (_, alternative) in alternatives.into_iter().filter(|&(is_possible, _)| is_possible) {
        let estimate = best.as_ref().ok().map(|network| &network.plan.estimate);
        let wins = |Network { plan, .. }: &Network| {
            plan.pays(profit)
                && estimate.is_none_or(|other| {
                    profit == Profit::Ignored && other.speed_up(2) < 1.5
                        || plan.estimate.score() > other.score()
                })
        };
        best = (untouched.as_ref())
            .filter(|_| estimate.is_none_or(|estimate| estimate.speed_up(4) < GOOD_SPEED_UP))
            .and_then(|(region, memory)| {
                steps.solve(|solver| alternative(region.clone(), memory.clone(), profit, solver))
            })
            .filter(wins)
            .map_or(best, Ok);
    }
    let Network { region, memory, dependences, plan } = best?;
    match check(&region, &memory, &dependences, &plan) {
        Ok(()) => Ok(Network { region, memory, dependences, plan }),
        Err(faults) => {
            Err(Box::new(Refused { region, memory, refusal: Refusal::Rejected(faults) }))
        }
    }
}

fn chain(mut region: Region, mut memory: Memory, profit: Profit) -> Result<Network, Box<Refused>> {
    // One unit overlaps with nothing.
    if region.is_sequence() {
        return Err(Box::new(Refused { region, memory, refusal: Refusal::Communication }));
    }
    memory.add_snapshots(&mut region);
    match plan::best(&mut region, &memory, profit) {
        Ok((dependences, plan)) => Ok(Network { region, memory, dependences, plan }),
        Err(refusal) => Err(Box::new(Refused { region, memory, refusal })),
    }
}

/// A chain with overlapping windows. Whether it gains is up to the data, so it has to promise much.
fn claiming(
    mut region: Region,
    mut memory: Memory,
    profit: Profit,
    solver: &Solver,
) -> Option<Network> {
    const LEAST_SPEED_UP: f64 = 1.4;
    memory.add_claims(&mut region, profit, solver).then_some(())?;
    let network = chain(region, memory, profit).ok()?;
    (network.plan.estimate.speed_up(2) >= LEAST_SPEED_UP).then_some(network)
}
