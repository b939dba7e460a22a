//! The smallest channel capacities that meet a goal.
//!
//! Capacities that miss a target do so because of a cycle, and that cycle stays until one of its
//! channels gains a known number of slots. Each failure therefore gives a *clause*, "this channel
//! needs so many slots, or that one so many", which every solution satisfies. The cheapest way to
//! satisfy the clauses found so far is a lower bound, and is minimal as soon as it meets the target.
//!
//! The unknowns are free slots: capacity less initial tokens, in a vector indexed by channel.

mod cover;
mod problem;
mod search;
mod sufficient;
mod trade_off;

use crate::{Budget, Capacities, Error, Graph, Period};
use problem::Problem;
use search::Search;
pub use trade_off::{Front, pareto_front};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// The smallest total without deadlock.
    Live,
    /// The smallest total with this period or a shorter one.
    Period(Period),
    /// The smallest total with the period that unbounded channels give.
    MaxThroughput,
    /// The shortest period with at most this total, and the smallest total for that period.
    Memory(u64),
}

/// What a total counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Tokens,
    Bytes,
}

/// Capacities that are proved to meet the goal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sizing {
    /// Every channel except self-edges and those marked [`Unsized`](crate::Buffer::Unsized).
    pub capacities: Capacities,
    pub total: u64,
    /// No smaller total meets the goal, or for [`Goal::Memory`] reaches the same period.
    pub lower_bound: u64,
    /// The exact period with these capacities, unless the budget did not stretch to it.
    pub period: Option<Period>,
    /// Whether the search finished, which proves that nothing meets the goal better.
    pub optimal: bool,
}

/// Finds capacities for `goal`. If the budget ends the search early, they still meet the goal.
pub fn size(graph: &Graph, goal: Goal, unit: Unit, budget: &mut Budget) -> Result<Sizing, Error> {
    let problem = Problem::new(graph, unit, budget)?;
    let wanted = match goal {
        Goal::Live => return Search::new(&problem).avoid_deadlock(budget),
        Goal::Memory(limit) => return trade_off::fastest_within(&problem, limit, budget),
        Goal::MaxThroughput => None,
        Goal::Period(wanted) => Some(wanted),
    };
    let shortest = problem.shortest_period(budget)?;
    let wanted = wanted.unwrap_or(shortest);
    if wanted < shortest {
        return Err(Error::PeriodTooShort { wanted, shortest });
    }
    let sizing = Search::new(&problem).reach(wanted, budget)?;
    Ok(Sizing { period: sizing.period.or((wanted == shortest).then_some(shortest)), ..sizing })
}
