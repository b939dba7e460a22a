//! The cheapest free slots that satisfy a set of clauses, by branch and bound.

use std::collections::BTreeMap;

use petgraph::unionfind::UnionFind;

use crate::model::Space;
use crate::{Budget, ChannelId, Error};

/// At least one of these channels needs at least the free slots given with it.
pub(super) type Clause = Vec<Space>;

pub(super) fn satisfies(free: &[u64], clause: &Clause) -> bool {
    clause.iter().any(|&(channel, needed)| free[channel.0] >= needed)
}

/// What is known of every solution.
#[derive(Clone)]
pub(super) struct Constraints {
    /// Per channel, the free slots that it needs whatever the others have.
    pub floor: Vec<u64>,
    /// Those with a choice, and not satisfied by the floor.
    clauses: Vec<Clause>,
}

impl Constraints {
    pub fn new(channels: usize) -> Self {
        Self { floor: vec![0; channels], clauses: Vec::new() }
    }

    pub fn add(&mut self, clause: Clause) {
        if satisfies(&self.floor, &clause) {
            return;
        }
        if let [(channel, needed)] = clause[..] {
            self.floor[channel.0] = needed;
            self.clauses.retain(|clause| !satisfies(&self.floor, clause));
        } else {
            let implied = |old: &Clause| {
                old.len() >= clause.len()
                    && clause.iter().all(|new| old.iter().any(|o| o.0 == new.0 && o.1 <= new.1))
            };
            self.clauses.retain(|old| !implied(old));
            self.clauses.push(clause);
        }
    }

    /// What one pass over the clauses costs.
    pub fn steps(&self) -> u64 {
        self.clauses.iter().map(|clause| clause.len() as u64).sum()
    }

    /// The fewest free slots that `channel` can have while the others keep those in `free`.
    pub fn least_for(&self, channel: ChannelId, free: &[u64]) -> u64 {
        let on_channel_alone = self.clauses.iter().filter(|clause| {
            clause.iter().all(|&(other, needed)| other == channel || free[other.0] < needed)
        });
        let options = on_channel_alone.flatten().filter(|option| option.0 == channel);
        options.map(|option| option.1).fold(self.floor[channel.0], u64::max)
    }

    /// The cheapest assignment. `known` must satisfy the constraints, and is preferred among equals.
    pub fn cheapest(
        &self,
        weights: &[u128],
        known: &[u64],
        budget: &mut Budget,
    ) -> Result<Vec<u64>, Error> {
        budget.spend(weights.len() as u64 + 4 * self.steps())?;
        let mut solver = Solver {
            weights,
            free: self.floor.clone(),
            ceiling: vec![u64::MAX; weights.len()],
            charged: vec![0; weights.len()],
            best: Vec::new(),
            best_cost: 0,
        };
        for group in self.independent_groups() {
            let channels = group.iter().copied().flatten().map(|option| option.0);
            solver.best = channels.map(|channel| (channel, known[channel.0])).collect();
            solver.best.sort_unstable();
            solver.best.dedup();
            solver.best_cost = solver.best.iter().map(|&option| solver.price(option)).sum();
            solver.branch(&group, 0, budget)?;
            for &(channel, free) in &solver.best {
                solver.free[channel.0] = free;
            }
        }
        Ok(solver.free)
    }

    fn independent_groups(&self) -> impl Iterator<Item = Vec<&Clause>> {
        let mut sharing = UnionFind::new(self.floor.len());
        for pair in self.clauses.iter().flat_map(|clause| clause.windows(2)) {
            sharing.union(pair[0].0.0, pair[1].0.0);
        }
        let mut groups = BTreeMap::<usize, Vec<_>>::new();
        for clause in &self.clauses {
            groups.entry(sharing.find_mut(clause[0].0.0)).or_default().push(clause);
        }
        groups.into_values()
    }
}

struct Solver<'a> {
    weights: &'a [u128],
    free: Vec<u64>,
    /// Per channel, the value from which on an earlier branch has covered every case.
    ceiling: Vec<u64>,
    /// Scratch for [`Self::cost_bound`]; all zero between calls.
    charged: Vec<u128>,
    /// The best assignment to the channels of the current group.
    best: Vec<Space>,
    best_cost: u128,
}

impl Solver<'_> {
    fn price(&self, (channel, needed): Space) -> u128 {
        self.weights[channel.0] * u128::from(needed - self.free[channel.0])
    }

    fn options(&self, clause: &Clause) -> impl Iterator<Item = Space> {
        clause.iter().copied().filter(|&(channel, needed)| needed < self.ceiling[channel.0])
    }

    fn branch(
        &mut self,
        clauses: &[&Clause],
        cost: u128,
        budget: &mut Budget,
    ) -> Result<(), Error> {
        budget.spend(20 + clauses.iter().map(|clause| 4 + 2 * clause.len() as u64).sum::<u64>())?;
        let mut open: Vec<_> =
            clauses.iter().copied().filter(|clause| !satisfies(&self.free, clause)).collect();
        // The fewest options first and then the dearest: good both to branch on and for the bound.
        open.sort_by_cached_key(|clause| {
            let cheapest = self.options(clause).map(|option| self.price(option)).min();
            (self.options(clause).count(), std::cmp::Reverse(cheapest))
        });
        if self.cost_bound(&open).is_none_or(|more| cost + more >= self.best_cost) {
            return Ok(());
        }
        let Some(clause) = open.first() else {
            self.best_cost = cost;
            for (channel, free) in &mut self.best {
                *free = self.free[channel.0];
            }
            return Ok(());
        };
        let mut options: Vec<_> = self.options(clause).collect();
        options.sort_by_key(|&option| self.price(option));
        let mut ceilings = Vec::new();
        for (channel, needed) in options {
            let cost = cost + self.price((channel, needed));
            let before = std::mem::replace(&mut self.free[channel.0], needed);
            self.branch(&open, cost, budget)?;
            self.free[channel.0] = before;
            ceilings.push((channel, std::mem::replace(&mut self.ceiling[channel.0], needed)));
        }
        for (channel, ceiling) in ceilings {
            self.ceiling[channel.0] = ceiling;
        }
        Ok(())
    }

    /// A lower bound on the price of satisfying `open`, or `None` if a clause has no option left.
    /// Each clause adds its cheapest option, less what earlier clauses charged to that channel.
    fn cost_bound(&mut self, open: &[&Clause]) -> Option<u128> {
        let bound = open.iter().try_fold(0, |bound, clause| {
            let unpaid =
                |option: Space| self.price(option).saturating_sub(self.charged[option.0.0]);
            let share = self.options(clause).map(unpaid).min()?;
            for (channel, _) in clause.iter() {
                self.charged[channel.0] += share;
            }
            Some(bound + share)
        });
        for (channel, _) in &self.best {
            self.charged[channel.0] = 0;
        }
        bound
    }
}
