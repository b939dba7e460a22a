//! The period of a live network, as its slowest cycle, and the latency of its first iteration.

use crate::model::Model;
use crate::network::Network;
use crate::schedule::Schedule;
use crate::{Budget, Cycle, Error, Period};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Throughput {
    pub period: Period,
    /// The cycle that sets the period. There is none when the period is 0.
    pub critical_cycle: Option<Cycle>,
}

/// Starts from the busiest actor's load and moves to the period of any slower cycle until none is left.
pub(crate) fn throughput(
    model: &Model,
    components: &[Network],
    budget: &mut Budget,
) -> Result<Throughput, Error> {
    let busiest = model.busiest_actor();
    let floor = Throughput {
        period: Period::from(busiest.map_or(0, |(_, load)| load)),
        critical_cycle: busiest.map(|(actor, _)| Cycle { actors: vec![actor], waits: Vec::new() }),
    };
    slowest_cycle_above(floor, components, budget)
}

/// The throughput of `components`, or `floor` if no cycle in them is slower than that.
pub(crate) fn slowest_cycle_above(
    floor: Throughput,
    components: &[Network],
    budget: &mut Budget,
) -> Result<Throughput, Error> {
    let mut slowest = floor;
    for component in components {
        loop {
            let cycles = Schedule::new(component, slowest.period, budget)?.settle(budget)?;
            let Some(slow) = cycles.into_iter().max_by_key(|slow| slow.period) else { break };
            slowest = Throughput { period: slow.period, critical_cycle: Some(slow.cycle) };
        }
    }
    Ok(slowest)
}

/// The time at which the last firing of the first iteration ends, in self-timed execution.
pub(crate) fn latency(model: &Model, budget: &mut Budget) -> Result<u64, Error> {
    let network = model.unbounded();
    // At so long a period no firing waits for an earlier iteration, so one sweep is exact.
    let mut schedule = Schedule::new(&network, Period::from(model.work), budget)?;
    schedule.sweep(budget)?;
    let end = (0..network.nodes.len()).map(|node| schedule.last_end(node)).max();
    Ok((end.unwrap_or(0) / schedule.ticks_per_unit) as u64)
}
