//! Completes patterns with the batch, lags and slots that the local memories have room for.

use crate::cost::Costs;
use crate::lags::{Depth, Lags};
use crate::pattern::Pattern;
use crate::simulator::steady_period;
use crate::{Error, Kind, Mapping, Schedule};

/// The shares of the full lags that are tried where memory or a cycle rules those out.
const SHARES: [f64; 6] = [1.0, 0.75, 0.5, 0.25, 0.1, 0.0];

/// Gives up batch size first, then slack, then lag. Fails if one iteration alone does not fit.
pub fn fit(wanted: Costs, patterns: &[Pattern], slack: usize) -> Result<Mapping, Error> {
    let local = wanted.platform.local_bytes.unwrap_or(u64::MAX);
    let need = |costs: Costs, slots| costs.bytes(patterns, slots).into_iter().max().unwrap_or(0);
    let needed = need(Costs { batch: 1, ..wanted }, 1);
    if needed > local {
        return Err(Error::Memory { needed, local });
    }

    let full = Depth { between_cycles: 1.0, within_cycles: 0.0, slack };
    let fits = |costs| {
        Lags::new(costs, patterns).at(full).is_some_and(|(_, slots)| need(costs, slots) <= local)
    };
    let halves = std::iter::successors(Some(wanted.batch), |&b| (b > 1).then_some(b / 2));
    let roomy = halves.map(|batch| Costs { batch, ..wanted }).find(|&costs| fits(costs));
    let costs = roomy.unwrap_or(Costs { batch: 1, ..wanted });

    let is_cyclic = costs.graph.feedback().next().is_some();
    let mut depths = vec![full];
    for between_cycles in if roomy.is_some() { &SHARES[..1] } else { &SHARES } {
        for &within_cycles in if is_cyclic { &SHARES[..] } else { &SHARES[..1] } {
            depths.push(Depth { between_cycles: *between_cycles, within_cycles, slack: 0 });
        }
    }
    let has_front = |task: &crate::Task| matches!(task.kind, Kind::Wavefront(Some(_)));
    let period_is_simulated =
        roomy.is_none() || is_cyclic || costs.graph.tasks().iter().any(has_front);
    if !period_is_simulated {
        depths.truncate(1);
    }

    let (lags, busiest) = (Lags::new(costs, patterns), costs.busiest(patterns));
    let mut best: Option<Schedule> = None;
    for (lags, wanted_slots) in depths.into_iter().filter_map(|depth| lags.at(depth)) {
        let choice: Vec<usize> = (lags.iter().max().unwrap_or(&0) + 1..=wanted_slots).collect();
        let fitting = choice.partition_point(|&slots| need(costs, slots) <= local);
        let Some(&slots) = choice[..fitting].last() else { continue };
        let (cores, patterns) = (costs.cores(), patterns.to_vec());
        let mut schedule = Schedule { cores, patterns, lags, slots, period_ns: busiest };
        if period_is_simulated {
            schedule.period_ns = steady_period(costs, &schedule).max(busiest);
        }
        if best.as_ref().is_none_or(|best| schedule.period_ns < best.period_ns * (1.0 - 1e-9)) {
            best = Some(schedule);
        }
    }
    let schedule = best.expect("one slot fits, and needs no lag");
    Ok(Mapping {
        batch: costs.batch,
        loads_ns: costs.loads(patterns),
        bytes: costs.bytes(patterns, schedule.slots),
        period_is_simulated,
        short_of_memory: roomy.is_none() || costs.batch < wanted.batch,
        schedule,
    })
}
