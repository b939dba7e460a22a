//! A sizing problem: what capacities cost, and whether they meet a target.

use super::cover::Clause;
use super::{Sizing, Unit};
use crate::limits::{self, at_most};
use crate::model::{Model, Space};
use crate::network::Network;
use crate::schedule::Schedule;
use crate::throughput::{slowest_cycle_above, throughput};
use crate::token_game::deadlocks;
use crate::{ActorId, Budget, ChannelId, Cycle, Error, Graph, Link, Period, Throughput};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Target {
    Live,
    AtMost(Period),
    Below(Period),
}

/// A cycle that misses the target, and the ways to break it.
pub(super) struct Obstacle {
    /// Sorted.
    pub actors: Vec<ActorId>,
    pub clause: Clause,
}

pub(super) struct Problem<'g> {
    pub model: Model<'g>,
    /// Per channel, the cost of one slot; 0 if it gets no capacity.
    pub weights: Vec<u128>,
    /// The cost of the slots that hold the initial tokens.
    fixed_cost: u128,
    sized: Vec<ChannelId>,
}

impl<'g> Problem<'g> {
    /// Fails unless some capacities avoid deadlock.
    pub fn new(graph: &'g Graph, unit: Unit, budget: &mut Budget) -> Result<Self, Error> {
        let model = Model::new(graph)?;
        if let Some(cycle) = deadlocks(&model.unbounded().components(budget)?, budget)?.first() {
            return Err(Error::Deadlock(cycle.describe_waits(graph).join("; ")));
        }
        let mut weights = vec![0; graph.channels().len()];
        let (mut fixed_cost, mut sized) = (0, Vec::new());
        for (id, channel) in graph.channels().filter(|(_, c)| c.space_rates().is_some()) {
            weights[id.0] = if unit == Unit::Bytes { channel.token_bytes.into() } else { 1 };
            fixed_cost += weights[id.0] * u128::from(channel.initial_tokens);
            sized.push(id);
        }
        Ok(Self { model, weights, fixed_cost, sized })
    }

    pub fn cost(&self, free: &[u64]) -> u128 {
        let slots = self.weights.iter().zip(free).map(|(weight, &free)| weight * u128::from(free));
        self.fixed_cost + slots.sum::<u128>()
    }

    /// The period with unbounded channels.
    pub fn shortest_period(&self, budget: &mut Budget) -> Result<Period, Error> {
        self.period_of(&self.model.unbounded(), budget)
    }

    /// The whole graph with every buffer bounded.
    pub fn bounded(&self, free: &[u64]) -> Network<'_> {
        let space: Vec<Space> = self.model.buffers().map(|id| (id, free[id.0])).collect();
        self.model.network(&self.model.actors, &space)
    }

    /// Some of the cycles by which `network` misses `target`; none if it meets it.
    /// Unbounded channels must meet the target, so that every such cycle can be broken.
    pub fn obstacles(
        &self,
        network: &Network,
        target: Target,
        budget: &mut Budget,
    ) -> Result<Vec<Obstacle>, Error> {
        let components = network.components(budget)?;
        let mut cycles = deadlocks(&components, budget)?;
        if cycles.is_empty() {
            cycles = slow_cycles(&components, target, budget)?;
        }
        cycles.into_iter().map(|cycle| obstacle(network, cycle)).collect()
    }

    /// Presents a solution, with its period if the budget allows.
    pub fn sizing(
        &self,
        free: &[u64],
        lower_bound: u128,
        budget: &mut Budget,
    ) -> Result<Sizing, Error> {
        let capacity = |&id: &ChannelId| (id, self.model.graph[id].initial_tokens + free[id.0]);
        let total = at_most(self.cost(free), u64::MAX, || "the total of the capacities".into())?;
        Ok(Sizing {
            capacities: self.sized.iter().map(capacity).collect(),
            total,
            lower_bound: lower_bound as u64,
            period: self.period_of(&self.bounded(free), budget).ok(),
            optimal: lower_bound == total.into(),
        })
    }

    /// The free slots behind a solution.
    pub fn free_slots(&self, sizing: &Sizing) -> Vec<u64> {
        let mut free = vec![0; self.weights.len()];
        for (&id, capacity) in &sizing.capacities {
            free[id.0] = capacity - self.model.graph[id].initial_tokens;
        }
        free
    }

    fn period_of(&self, network: &Network, budget: &mut Budget) -> Result<Period, Error> {
        Ok(throughput(&self.model, &network.components(budget)?, budget)?.period)
    }
}

fn slow_cycles(
    components: &[Network],
    target: Target,
    budget: &mut Budget,
) -> Result<Vec<Cycle>, Error> {
    let mut cycles = Vec::new();
    match target {
        Target::Live => {}
        Target::AtMost(period) => {
            for component in components {
                let slow = Schedule::new(component, period, budget)?.settle(budget)?;
                cycles.extend(slow.into_iter().map(|slow| slow.cycle));
            }
        }
        Target::Below(period) => {
            // Any start below the period will do, and a close one saves sweeps.
            let just_below = Period::new(period.numer().saturating_sub(1), *period.denom());
            let floor = Throughput { period: just_below, critical_cycle: None };
            let slowest = slowest_cycle_above(floor, components, budget)?;
            cycles.extend(slowest.critical_cycle.filter(|_| slowest.period >= period));
        }
    }
    Ok(cycles)
}

fn obstacle(network: &Network, mut cycle: Cycle) -> Result<Obstacle, Error> {
    cycle.actors.sort();
    let mut clause = Clause::new();
    for wait in cycle.waits {
        let Link::Space(channel) = wait.link else { continue };
        let edges = network.edges.iter().filter(|edge| edge.link == wait.link);
        let free: u64 = edges.map(|edge| edge.tokens).sum();
        clause.push((channel, at_most(free + wait.lacks, limits::COUNT, || "a capacity".into())?));
    }
    Ok(Obstacle { actors: cycle.actors, clause })
}
