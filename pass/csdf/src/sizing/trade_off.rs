//! Memory against throughput: the whole front, or its best point within a limit.

use super::problem::{Problem, Target};
use super::search::Search;
use super::{Sizing, Unit, sufficient};
use crate::{Budget, Error, Graph, Period};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Front {
    /// By rising total and falling period, from the smallest live capacities to the fastest.
    pub points: Vec<Sizing>,
    /// If false, the budget ended and points are missing before the last, or are not optimal.
    pub complete: bool,
}

/// Every total that buys a shorter period than all smaller ones.
pub fn pareto_front(graph: &Graph, unit: Unit, budget: &mut Budget) -> Result<Front, Error> {
    let problem = Problem::new(graph, unit, budget)?;
    let shortest = problem.shortest_period(budget)?;
    let mut search = Search::new(&problem);
    let mut point = budget.share(25, |budget| search.avoid_deadlock(budget))?;
    let fastest = budget.share(33, |budget| search.clone().reach(shortest, budget))?;

    let mut points = Vec::new();
    let complete = loop {
        let (period, optimal) = (point.period, point.optimal);
        add_point(&mut points, point);
        match period.filter(|_| optimal) {
            None => break false,
            Some(period) if period == shortest => break true,
            Some(period) => {
                point =
                    search.improve(Target::Below(period), problem.free_slots(&fastest), budget)?;
            }
        }
    };
    if !complete {
        add_point(&mut points, Sizing { period: Some(shortest), ..fastest });
    }
    Ok(Front { points, complete })
}

/// Appends a point that is at least as fast as the others, and drops those that it makes pointless.
fn add_point(points: &mut Vec<Sizing>, point: Sizing) {
    points.retain(|old| old.total < point.total && old.period.is_some());
    if points.last().is_none_or(|last| last.period != point.period) {
        points.push(point);
    }
}

/// Bisects on the period. Every other step asks for any gain at all, which proves the optimum when
/// it fails, however close together the possible periods lie.
pub(super) fn fastest_within(
    problem: &Problem,
    limit: u64,
    budget: &mut Budget,
) -> Result<Sizing, Error> {
    let shortest = problem.shortest_period(budget)?;
    let mut search = Search::new(problem);
    let mut best = budget.share(33, |budget| search.avoid_deadlock(budget))?;
    if best.total > limit {
        return Err(Error::MemoryTooSmall { limit, needed: best.total });
    }
    let fastest = budget.attempt(33, |budget| search.clone().reach(shortest, budget));
    if let Some(fastest) = fastest.filter(|fastest| fastest.total <= limit) {
        return Ok(fastest);
    }

    let mut out_of_reach = shortest;
    let mut bisect = true;
    while let Some(period) = best.period {
        if period == shortest {
            return Ok(best);
        }
        let middle = Period::from(out_of_reach.to_integer().midpoint(period.to_integer()));
        let halving = bisect && out_of_reach < middle && middle < period;
        bisect = !halving;
        let target = if halving { Target::AtMost(middle) } else { Target::Below(period) };
        let mut trial = search.clone();
        let found = budget.attempt(33, |budget| {
            let start_period = if halving { middle } else { between(shortest, period) };
            let start = sufficient::for_period(problem, start_period, budget)?;
            trial.improve(target, start, budget)
        });
        match found {
            Some(found) if found.total <= limit && found.period.is_some() => {
                (best, search) = (found, trial);
            }
            _ if halving => out_of_reach = middle,
            found => {
                let proved = found.is_some_and(|found| found.lower_bound > limit);
                return Ok(Sizing { optimal: best.optimal && proved, ..best });
            }
        }
    }
    Ok(Sizing { optimal: false, ..best })
}

/// A period above 0 that is at least `shortest` and below `period`.
fn between(shortest: Period, period: Period) -> Period {
    shortest.max(Period::new(*period.numer(), period.denom().saturating_mul(2)))
}
