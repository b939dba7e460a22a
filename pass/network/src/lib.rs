//! From a lifted loop to a checked process network. Nothing here knows of LLVM, files or the
//! environment.
//!
//! Data flows one way: a [`Region`] is analysed into [`Memory`] cells and a guard, those give the
//! [`Dependences`], the planner cuts them into a [`Plan`], and [`check`] accepts or rejects it.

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

pub use check::check;
pub use dependence::{Cause, Dependence, Dependences};
pub use memory::{Cell, CellId, Check, Memory, Rows, Snapshot, Span, Storage, Use};
pub use plan::{Channel, Estimate, ExitMode, Home, Payload, Plan, Task, TaskId};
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

/// With this estimate for four cores, a chain of tasks leaves nothing for tiles to gain.
const GOOD_SPEED_UP: f64 = 3.0;

/// Derives the best network for `region`.
pub fn derive(mut region: Region, profit: Profit) -> Result<Network, Box<Refused>> {
    let mut memory = Memory::default();
    if let Err(refusal) = memory.analyse(&mut region) {
        return Err(Box::new(Refused { region, memory, refusal }));
    }
    let untouched =
        plan::tiles::is_possible(&region, &memory).then(|| (region.clone(), memory.clone()));
    let chain = chain(region, memory, profit);
    let estimate = chain.as_ref().ok().map(|network| &network.plan.estimate);
    let tiled = untouched
        .filter(|_| estimate.is_none_or(|estimate| estimate.speed_up(4) < GOOD_SPEED_UP))
        .and_then(|(region, memory)| plan::tiles::network(region, memory))
        .filter(|Network { plan, .. }| {
            plan.pays(profit)
                && estimate.is_none_or(|other| {
                    profit == Profit::Ignored && other.speed_up(2) < 1.5
                        || plan.estimate.score() > other.score()
                })
        });
    let Network { region, memory, dependences, plan } = tiled.map_or(chain, Ok)?;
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
