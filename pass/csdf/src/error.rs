//! Why a graph is refused or a goal cannot be met.

use crate::Period;

/// Every message is fit to show to the user.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The graph or a value breaks a rule of the model.
    #[error("{0}")]
    Invalid(String),
    /// One of the [`limits`](crate::limits) is passed.
    #[error("{what} exceeds the limit of {limit}")]
    TooLarge { what: String, limit: u64 },
    #[error("the budget of {0} steps is too small for this graph")]
    OutOfSteps(u64),
    #[error("the graph is inconsistent: the rates of channel '{0}' cannot be balanced")]
    Inconsistent(String),
    #[error("the graph deadlocks whatever the capacities: {0}")]
    Deadlock(String),
    #[error("no capacities reach period {wanted}; the shortest period is {shortest}")]
    PeriodTooShort { wanted: Period, shortest: Period },
    #[error(
        "no cycle limits the throughput, so larger buffers are always faster; \
         ask for a period above 0 or give the actors self-edges"
    )]
    UnboundedThroughput,
    #[error("no capacities within {limit} were found; {needed} is enough to avoid deadlock")]
    MemoryTooSmall { limit: u64, needed: u64 },
}
