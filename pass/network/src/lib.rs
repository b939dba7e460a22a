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

pub use check::check;
pub use dependence::{Cause, Dependence, Dependences};
pub use memory::{Cell, CellId, Check, Memory, Rows, Snapshot, Span, Storage, Use};
pub use plan::{Channel, Estimate, ExitMode, Home, Payload, Plan, Task, TaskId};
pub use poly::Poly;
pub use refusal::Refusal;
pub use region::*;
pub use symbols::{Interval, Symbol, SymbolId, SymbolKind, Symbols, TYPICAL_SIZE};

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

/// Derives the best network for `region`.
pub fn derive(mut region: Region, profit: Profit) -> Result<Network, Box<Refused>> {
    let mut memory = Memory::default();
    let outcome = memory.analyse(&mut region).and_then(|()| {
        let (dependences, plan) = plan::best(&mut region, &memory, profit)?;
        check(&region, &memory, &dependences, &plan).map_err(Refusal::Rejected)?;
        Ok((dependences, plan))
    });
    match outcome {
        Ok((dependences, plan)) => Ok(Network { region, memory, dependences, plan }),
        Err(refusal) => Err(Box::new(Refused { region, memory, refusal })),
    }
}
