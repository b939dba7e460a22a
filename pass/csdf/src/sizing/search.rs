//! The search for the cheapest capacities, which closes in from both sides: clauses raise the lower
//! bound, and repairing the cheapest candidate lowers the upper one.

use super::cover::{Clause, Constraints, satisfies};
use super::problem::{Obstacle, Problem, Target};
use super::{Sizing, sufficient};
use crate::model::Space;
use crate::{ActorId, Budget, ChannelId, Error, Period, limits};

/// A repair overshoots once it has raised a channel this often, so that it cannot creep.
const EXACT_RAISES: u32 = 4;

/// Whether a repair learns from each failure, which takes many more trials.
#[derive(Clone, Copy)]
enum Effort {
    Thorough,
    Quick,
}

/// Keeps what it learns, so each target must be at least as strict as the one before.
#[derive(Clone)]
pub(super) struct Search<'p> {
    problem: &'p Problem<'p>,
    target: Target,
    constraints: Constraints,
    /// The cheapest free slots known to meet the target.
    best: Vec<u64>,
    lower_bound: u128,
}

impl<'p> Search<'p> {
    pub fn new(problem: &'p Problem<'p>) -> Self {
        let constraints = Constraints::new(problem.weights.len());
        Self { problem, target: Target::Live, constraints, best: Vec::new(), lower_bound: 0 }
    }

    /// The cheapest capacities without deadlock.
    pub fn avoid_deadlock(&mut self, budget: &mut Budget) -> Result<Sizing, Error> {
        budget.attempt(30, |budget| self.bound_each_channel(budget));
        let start = sufficient::for_liveness(self.problem, &self.constraints.floor, budget);
        self.improve(Target::Live, start, budget)
    }

    /// The cheapest capacities for a period that unbounded channels reach.
    pub fn reach(&mut self, period: Period, budget: &mut Budget) -> Result<Sizing, Error> {
        if period == Period::from(0) {
            // A bounded channel closes a cycle, which is instant with any capacity or with none.
            let live = self.avoid_deadlock(budget)?;
            return Some(live)
                .filter(|l| l.period == Some(period))
                .ok_or(Error::UnboundedThroughput);
        }
        self.target = Target::AtMost(period);
        let start = sufficient::for_period(self.problem, period, budget)?;
        budget.attempt(30, |budget| self.bound_each_channel(budget));
        self.improve(self.target, start, budget)
    }

    /// The cheapest capacities for `target`, given the free slots of a `start` that meets it.
    pub fn improve(
        &mut self,
        target: Target,
        start: Vec<u64>,
        budget: &mut Budget,
    ) -> Result<Sizing, Error> {
        (self.target, self.best) = (target, start);
        // The rest is kept for the period of the result.
        budget.share(75, |budget| {
            if budget.attempt(30, |budget| self.close_gap(budget)).is_none() {
                // The problem is hard, so secure a good answer before going on with the proof.
                budget.attempt(70, |budget| self.settle_quickly(budget));
                budget.attempt(100, |budget| self.close_gap(budget));
            }
        });
        self.lower_bound = self.lower_bound.max(self.problem.cost(&self.constraints.floor));
        self.problem.sizing(&self.best, self.lower_bound, budget)
    }

    fn close_gap(&mut self, budget: &mut Budget) -> Result<(), Error> {
        loop {
            let candidate = self.constraints.cheapest(&self.problem.weights, &self.best, budget)?;
            let best_cost = self.problem.cost(&self.best);
            self.lower_bound = self.problem.cost(&candidate);
            budget.report_total_between(self.lower_bound, best_cost);
            if self.lower_bound == best_cost {
                return Ok(());
            }
            if let Some(repaired) = self.repair(candidate, Effort::Thorough, budget)? {
                self.best = repaired;
                self.trim(budget)?;
            }
        }
    }

    fn settle_quickly(&mut self, budget: &mut Budget) -> Result<(), Error> {
        let floor = self.constraints.floor.clone();
        let repaired = budget.attempt(50, |budget| self.repair(floor, Effort::Quick, budget));
        if let Some(repaired) = repaired.flatten() {
            self.best = repaired;
        }
        self.trim(budget)
    }

    /// Sizes each channel for its two actors alone. That is cheap, and often all there is to do.
    fn bound_each_channel(&mut self, budget: &mut Budget) -> Result<(), Error> {
        for id in self.problem.model.buffers() {
            let channel = &self.problem.model.graph[id];
            let mut actors = vec![channel.source, channel.target];
            actors.sort();
            actors.dedup();
            let space = [(id, self.constraints.floor[id.0])];
            if let Some(clause) = self.probe(&actors, &space, budget)? {
                self.learn(Obstacle { actors, clause }, budget)?;
            }
        }
        Ok(())
    }

    /// Grows `free` until it meets the target. Gives up when it costs as much as the best.
    fn repair(
        &mut self,
        mut free: Vec<u64>,
        effort: Effort,
        budget: &mut Budget,
    ) -> Result<Option<Vec<u64>>, Error> {
        let mut raises = vec![0u32; free.len()];
        while self.problem.cost(&free) < self.problem.cost(&self.best) {
            let obstacles = self.obstacles(&free, budget)?;
            if obstacles.is_empty() {
                return Ok(Some(free));
            }
            for obstacle in obstacles {
                if satisfies(&free, &obstacle.clause) {
                    continue;
                }
                let overshot = |(channel, needed): Space| {
                    let doublings = raises[channel.0].saturating_sub(EXACT_RAISES);
                    let step = (needed - free[channel.0]).saturating_mul(1 << doublings.min(56));
                    (channel, step.min(limits::COUNT - free[channel.0]))
                };
                let clause = match effort {
                    Effort::Thorough => self.learn(obstacle, budget)?,
                    Effort::Quick => obstacle.clause,
                };
                let options = clause.into_iter().map(overshot);
                let (channel, step) = options
                    .min_by_key(|&(channel, step)| {
                        self.problem.weights[channel.0] * u128::from(step)
                    })
                    .expect("unbounded channels meet the target");
                free[channel.0] += step;
                raises[channel.0] += 1;
            }
        }
        Ok(None)
    }

    /// Shrinks each channel of the best solution as far as the others allow.
    fn trim(&mut self, budget: &mut Budget) -> Result<(), Error> {
        for channel in self.problem.model.buffers() {
            let mut bisect = false;
            while self.best[channel.0] > self.constraints.floor[channel.0]
                && self.problem.cost(&self.best) > self.lower_bound
            {
                budget.spend(self.constraints.steps())?;
                let least = self.constraints.least_for(channel, &self.best);
                let slack = self.best[channel.0] - least;
                if slack == 0 {
                    break;
                }
                let mut trial = self.best.clone();
                trial[channel.0] = if bisect { least + slack / 2 } else { least };
                bisect = true;
                match self.obstacles(&trial, budget)?.pop() {
                    Some(obstacle) => self.constraints.add(obstacle.clause),
                    None => self.best = trial,
                }
            }
        }
        Ok(())
    }

    /// Strengthens the obstacle's clause, records it and returns it. Among the actors of the cycle
    /// alone, each channel in turn is pushed to the most slots with which the target is still missed.
    fn learn(&mut self, obstacle: Obstacle, budget: &mut Budget) -> Result<Clause, Error> {
        let Obstacle { actors, mut clause } = obstacle;
        let channels: Vec<ChannelId> = clause.iter().map(|option| option.0).collect();
        for channel in channels {
            clause = self.strengthen(&actors, clause, channel, budget)?;
        }
        budget.spend(self.constraints.steps())?;
        self.constraints.add(clause.clone());
        Ok(clause)
    }

    fn strengthen(
        &self,
        actors: &[ActorId],
        mut clause: Clause,
        channel: ChannelId,
        budget: &mut Budget,
    ) -> Result<Clause, Error> {
        let mut enough = None;
        let mut stride = 0;
        while let Some(&(_, needed)) = clause.iter().find(|option| option.0 == channel) {
            let trial = match enough {
                Some(enough) if enough <= needed => break,
                Some(enough) => needed + (enough - needed) / 2,
                None => needed + stride,
            };
            let others = clause.iter().filter(|option| option.0 != channel);
            let mut space: Vec<Space> =
                others.map(|&(other, needed)| (other, needed - 1)).collect();
            // Once the first step has failed, see whether any number of slots would do.
            if stride == 1
                && enough.is_none()
                && !space.is_empty()
                && let Some(without_channel) = self.probe(actors, &space, budget)?
            {
                return Ok(without_channel);
            }
            space.push((channel, trial));
            match self.probe(actors, &space, budget)? {
                Some(stronger) => {
                    (clause, stride) = (stronger, (2 * stride + 1).min(limits::COUNT))
                }
                None => enough = Some(trial),
            }
        }
        Ok(clause)
    }

    /// A clause that `space` fails to satisfy, if it misses the target among `actors`.
    fn probe(
        &self,
        actors: &[ActorId],
        space: &[Space],
        budget: &mut Budget,
    ) -> Result<Option<Clause>, Error> {
        let network = self.problem.model.network(actors, space);
        let obstacles = self.problem.obstacles(&network, self.target, budget)?;
        Ok(obstacles.into_iter().map(|obstacle| obstacle.clause).min_by_key(Vec::len))
    }

    fn obstacles(&self, free: &[u64], budget: &mut Budget) -> Result<Vec<Obstacle>, Error> {
        self.problem.obstacles(&self.problem.bounded(free), self.target, budget)
    }
}
