//! A proof of liveness whose cost depends on the phases and not on the length of a round.
//!
//! Place cycle `n` of each phase at `offset(phase) + n / cycles(actor)` rounds. If some offsets put
//! every firing strictly after all that it waits for, no cycle of waits exists. Each pair of phases
//! on an edge gives one difference constraint on the offsets. The test is sufficient only.

use num_integer::Integer;

use crate::cycle::cycle_entries;
use crate::network::{Edge, Network};
use crate::{Budget, Error};

/// Offsets are in fixed point, with every gap rounded up.
const ROUND: i128 = 1 << 64;

/// Phase `after` must be placed at least `gap` later than phase `before`.
struct Constraint {
    before: usize,
    after: usize,
    gap: i128,
}

/// Whether a round is long enough for the test to be much cheaper than playing it.
pub(crate) fn is_worth_trying(network: &Network) -> bool {
    let firings: usize = network.nodes.iter().map(|node| node.firings()).sum();
    constraint_count(network) < (firings as u64 / 64).min(1 << 22)
}

pub(crate) fn exists(network: &Network, budget: &mut Budget) -> Result<bool, Error> {
    budget.spend(16 * constraint_count(network))?;
    let (mut constraints, mut first_phase, mut phases) = (Vec::new(), Vec::new(), 0);
    for node in &network.nodes {
        let (first, last) = (phases, phases + node.durations.len() - 1);
        constraints.extend((first..last).map(|at| Constraint {
            before: at,
            after: at + 1,
            gap: 1,
        }));
        let gap = 1 - ROUND / i128::from(node.cycles);
        constraints.push(Constraint { before: last, after: first, gap });
        first_phase.push(first);
        phases = last + 1;
    }
    for edge in &network.edges {
        let traffic = network.nodes[edge.source].cycles * edge.produce.total;
        for supplier in active_phases(edge.produce.per_phase) {
            constraints.extend(active_phases(edge.consume.per_phase).map(|consumer| Constraint {
                before: first_phase[edge.source] + supplier,
                after: first_phase[edge.target] + consumer,
                gap: (lead(edge, supplier, consumer) * ROUND).div_euclid(traffic.into()) + 1,
            }));
        }
    }
    is_satisfiable(&constraints, phases, budget)
}

fn constraint_count(network: &Network) -> u64 {
    let phases = |node: usize| network.nodes[node].durations.len() as u64;
    network.edges.iter().map(|edge| phases(edge.source) * phases(edge.target)).sum()
}

fn active_phases(rates: &[u64]) -> impl Iterator<Item = usize> {
    (0..rates.len()).filter(|&phase| rates[phase] > 0)
}

/// The most tokens by which the source's whole cycles can be ahead of the target's while the
/// `consumer` phase still waits for the `supplier` phase.
fn lead(edge: &Edge, supplier: usize, consumer: usize) -> i128 {
    let missing = i128::from(edge.consume.moved_by(consumer + 1))
        - i128::from(edge.tokens + edge.produce.moved_by(supplier));
    (missing - 1).prev_multiple_of(&edge.produce.total.gcd(&edge.consume.total).into())
}

fn is_satisfiable(all: &[Constraint], phases: usize, budget: &mut Budget) -> Result<bool, Error> {
    let mut offsets = vec![0; phases];
    let mut pushed_by = vec![None; phases];
    loop {
        budget.spend((all.len() + phases) as u64)?;
        let mut settled = true;
        for &Constraint { before, after, gap } in all {
            if offsets[before] + gap > offsets[after] {
                (offsets[after], pushed_by[after]) = (offsets[before] + gap, Some(before));
                settled = false;
            }
        }
        if settled || !cycle_entries(phases, |phase| pushed_by[phase]).is_empty() {
            return Ok(settled);
        }
    }
}
