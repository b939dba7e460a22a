//! Everything that can be said about a graph as it stands, with its channels unbounded.

use crate::model::Model;
use crate::throughput::{latency, throughput};
use crate::token_game::deadlocks;
use crate::{Budget, Cycle, Error, Graph, Throughput};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Analysis {
    /// For each actor in order, its passes through all phases in one iteration.
    /// Empty if the graph is inconsistent.
    pub repetitions: Vec<u64>,
    pub verdict: Verdict,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The rates of the named channel contradict the others.
    Inconsistent(String),
    /// Consistent, but the budget ended before liveness was known.
    Undecided(Error),
    Deadlock(Cycle),
    Live(Timing),
}

/// A figure that passes the budget or a limit holds the reason instead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Timing {
    pub throughput: Result<Throughput, Error>,
    /// The time from the start until every firing of the first iteration has ended.
    pub latency: Result<u64, Error>,
}

/// Fails only if the size of an iteration passes one of the [`limits`](crate::limits).
pub fn analyze(graph: &Graph, budget: &mut Budget) -> Result<Analysis, Error> {
    match Model::new(graph) {
        Ok(model) => {
            let verdict = judge(&model, budget).unwrap_or_else(Verdict::Undecided);
            Ok(Analysis { repetitions: model.repetitions, verdict })
        }
        Err(Error::Inconsistent(channel)) => {
            Ok(Analysis { repetitions: Vec::new(), verdict: Verdict::Inconsistent(channel) })
        }
        Err(error) => Err(error),
    }
}

fn judge(model: &Model, budget: &mut Budget) -> Result<Verdict, Error> {
    let components = model.unbounded().components(budget)?;
    if let Some(cycle) = deadlocks(&components, budget)?.into_iter().next() {
        return Ok(Verdict::Deadlock(cycle));
    }
    let throughput = throughput(model, &components, budget);
    Ok(Verdict::Live(Timing { throughput, latency: latency(model, budget) }))
}
