//! The dependence analysis. Cuts, distances, lanes, tiles and windows all start from an access's
//! relation `place -> byte`, where a *place* is some counters, or a unit and a position.

use super::isl::Solver;
use isl_rs::{Aff, Map, Set};

/// The pairs of places at which a first access and a second touch the same byte.
pub(crate) struct Conflict<'a> {
    solver: &'a Solver,
    pairs: Map,
}

/// Where the second access lies from the first, in one trip of all the loops further out.
#[derive(Clone, Copy)]
pub(crate) enum Meeting {
    /// Of the innermost loop.
    InLaterTrip,
    /// In a later trip of the loop around the innermost, and an earlier one of the innermost.
    Crosswise,
}

/// The greatest value of something over a set.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Greatest {
    Empty,
    Is(i128),
    Unbounded,
}

impl<'a> Conflict<'a> {
    pub fn between(solver: &'a Solver, first: &Map, second: &Map) -> Option<Self> {
        Some(Self {
            solver,
            pairs: solver.ask(|| first.copy()?.apply_range(second.copy()?.reverse()?))?,
        })
    }

    /// Of each pair of `relations` in which one writes, in both orders. Each comes with whether it does.
    pub fn among(
        solver: &'a Solver,
        relations: &[(bool, Map)],
    ) -> impl Iterator<Item = Option<Self>> {
        relations.iter().flat_map(move |(writes, first)| {
            let others = relations.iter().filter(move |(other, _)| *writes || *other);
            others.map(move |(_, second)| Self::between(solver, first, second))
        })
    }

    /// Whether it has any of `pairs`, which are in isl's notation.
    pub fn has_any(self, pairs: &str) -> Option<bool> {
        let pairs = self.solver.constant_map(pairs)?;
        self.solver.ask(|| Ok(!self.pairs.intersect(pairs)?.is_empty()?))
    }

    pub fn has_only(self, pairs: &str) -> Option<bool> {
        let pairs = self.solver.constant_map(pairs)?;
        self.solver.ask(|| self.pairs.subtract(pairs)?.is_empty())
    }

    /// For places that are the counters of `depth` nested loops.
    pub fn meets(self, depth: usize, meeting: Meeting) -> Option<bool> {
        let (own, pairs) = match meeting {
            Meeting::InLaterTrip => (1, "{ [@a] -> [@b] : a < b }"),
            Meeting::Crosswise => (2, "{ [@a, x] -> [@b, y] : a < b and x > y }"),
        };
        let around: String = (own..depth).map(|level| format!("i{level}, ")).collect();
        self.has_any(&pairs.replace('@', &around))
    }

    /// Its distance vectors that are among `wanted`, for any parameters.
    pub fn distances(self, wanted: &str) -> Option<Set> {
        self.solver.ask(|| {
            let wanted = Set::read_from_str(self.solver.context(), wanted)?;
            self.pairs.deltas()?.project_out_all_params()?.intersect(wanted)?.coalesce()
        })
    }
}

pub(crate) fn greatest(solver: &Solver, set: &Set, objective: &str) -> Greatest {
    let answer = solver.ask(|| {
        let value = set.max_val(&Aff::read_from_str(solver.context(), objective)?)?;
        Ok(if value.is_nan()? || value.is_neginfty()? {
            Greatest::Empty
        } else {
            value.to_str()?.parse().map_or(Greatest::Unbounded, Greatest::Is)
        })
    });
    answer.unwrap_or(Greatest::Unbounded)
}
