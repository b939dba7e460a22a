//! Capacities that are enough by construction: where the search starts, and what it falls back on.

use super::problem::Problem;
use crate::limits::{self, at_most};
use crate::model::Model;
use crate::network::{Edge, Network};
use crate::schedule::Schedule;
use crate::token_game::TokenGame;
use crate::{Budget, Error, Link, Period, periodic_order};

/// Runs one iteration from `floor`, and at each deadlock adds the cheapest slots that end it.
pub(super) fn for_liveness(problem: &Problem, floor: &[u64], budget: &mut Budget) -> Vec<u64> {
    let grown = budget.attempt(90, |budget| {
        let mut free = floor.to_vec();
        for component in problem.bounded(floor).components(budget)? {
            grow_until_live(problem, &component, &mut free, budget)?;
        }
        Ok(free)
    });
    grown
        .or_else(|| budget.attempt(90, |budget| double_until_live(problem, floor, budget)))
        .unwrap_or_else(|| room_for_an_iteration(&problem.model))
}

fn grow_until_live(
    problem: &Problem,
    component: &Network,
    free: &mut [u64],
    budget: &mut Budget,
) -> Result<(), Error> {
    let mut game = TokenGame::new(component);
    while let Some(cycle) = game.play(budget)?.pop() {
        budget.spend(4 * component.nodes.len() as u64)?;
        let for_space = cycle.waits.iter().filter(|wait| matches!(wait.link, Link::Space(_)));
        let cheapest = for_space
            .min_by_key(|wait| problem.weights[wait.link.channel().0] * u128::from(wait.lacks))
            .expect("the graph is live with unbounded channels");
        free[cheapest.link.channel().0] += cheapest.lacks;
        game.grant(cheapest.link, cheapest.lacks);
    }
    Ok(())
}

/// For an iteration too long to run: doubles every channel until a periodic order proves liveness.
fn double_until_live(
    problem: &Problem,
    floor: &[u64],
    budget: &mut Budget,
) -> Result<Vec<u64>, Error> {
    let enough = room_for_an_iteration(&problem.model);
    let mut free = floor.to_vec();
    'trials: while free != enough {
        for (free, &enough) in free.iter_mut().zip(&enough) {
            *free = (2 * *free).max(1).min(enough);
        }
        for component in problem.bounded(&free).components(budget)? {
            if !periodic_order::is_worth_trying(&component)
                || !periodic_order::exists(&component, budget)?
            {
                continue 'trials;
            }
        }
        break;
    }
    Ok(free)
}

fn room_for_an_iteration(model: &Model) -> Vec<u64> {
    let mut free = vec![0; model.graph.channels().len()];
    for channel in model.buffers() {
        free[channel.0] = model.traffic(channel);
    }
    free
}

/// Schedules the unbounded graph at `period`, and gives each channel the room that this takes.
/// The period must be above 0 and within the graph's reach.
pub(super) fn for_period(
    problem: &Problem,
    period: Period,
    budget: &mut Budget,
) -> Result<Vec<u64>, Error> {
    let unbounded = problem.model.unbounded();
    let mut schedule = Schedule::new(&unbounded, period, budget)?;
    let too_slow = schedule.settle(budget)?;
    debug_assert!(too_slow.is_empty());

    let mut free = vec![0; problem.weights.len()];
    // Both networks span the whole graph, so they number their nodes alike.
    let bounded = problem.bounded(&free);
    for edge in &bounded.edges {
        if let Link::Space(channel) = edge.link {
            let firings =
                bounded.nodes[edge.source].firings() + bounded.nodes[edge.target].firings();
            budget.spend(4 * firings as u64)?;
            let peak = peak_use(&bounded, &schedule, edge).max(0) as u128;
            free[channel.0] = at_most(peak, limits::COUNT, || "a capacity".into())?;
        }
    }
    Ok(free)
}

/// The most slots that are claimed and not yet released at any time, on an edge that carries space.
fn peak_use(network: &Network, schedule: &Schedule, edge: &Edge) -> i128 {
    let (releaser, claimer) = (&network.nodes[edge.source], &network.nodes[edge.target]);
    let per_round = i128::from(releaser.cycles * edge.produce.total);
    // Every release in the rounds before this one precedes the first claim of round 0.
    let lead = schedule.start(edge.target, 0) - schedule.last_end(edge.source);
    let mut round = lead.div_euclid(schedule.ticks_per_round);
    let (mut next, mut peak) = (0, 0);
    for claim in 0..claimer.firings() {
        loop {
            // A release that takes no time must come strictly first, or it could wait on the claim.
            let margin = i128::from(releaser.duration(next) == 0);
            let release = schedule.end(edge.source, next) + round * schedule.ticks_per_round;
            if release + margin > schedule.start(edge.target, claim) {
                break;
            }
            next += 1;
            if next == releaser.firings() {
                (round, next) = (round + 1, 0);
            }
        }
        let released = round.saturating_mul(per_round);
        let net =
            i128::from(edge.consume.moved_by(claim + 1)) - i128::from(edge.produce.moved_by(next));
        peak = peak.max(net.saturating_sub(released));
    }
    peak
}
