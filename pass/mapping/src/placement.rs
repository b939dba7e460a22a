//! Moves the work of whole cores about a mesh, by simulated annealing on the bytes times their hops.

use crate::cost::Costs;
use crate::pattern::Pattern;
use crate::{Mesh, Task};
use std::collections::BTreeMap;

const SWAPS_PER_CORE: usize = 1000;
/// The last temperature over the first.
const COOLING: f64 = 1e-3;

/// Core 0 stays, and so do all cores of a wavefront. Never lengthens the period.
pub fn place(costs: Costs, patterns: Vec<Pattern>, seed: u64) -> Vec<Pattern> {
    let Some(mesh) = costs.platform.mesh.filter(|mesh| mesh.hop_ns > 0.0) else { return patterns };
    if costs.cores() < 3 || costs.graph.tasks().iter().any(Task::is_wavefront) {
        return patterns;
    }
    let tiles = anneal(mesh, &traffic(costs, &patterns), seed);
    let moved = |pattern: &Pattern| pattern.iter().map(|&core| tiles[core]).collect();
    let placed: Vec<Pattern> = patterns.iter().map(moved).collect();
    if costs.busiest(&placed) <= costs.busiest(&patterns) { placed } else { patterns }
}

/// For each core, the others that it exchanges data with, and the bytes an iteration.
fn traffic(costs: Costs, patterns: &[Pattern]) -> Vec<Vec<(usize, f64)>> {
    let mut traffic = vec![BTreeMap::new(); costs.cores()];
    for edge in costs.graph.edges().iter().filter(|edge| edge.bytes > 0) {
        let routes = costs.routes(patterns, edge);
        let bytes = edge.bytes as f64 / routes.len() as f64;
        for (from, to) in routes.filter(|(from, to)| from != to) {
            *traffic[from].entry(to).or_insert(0.0) += bytes;
            *traffic[to].entry(from).or_insert(0.0) += bytes;
        }
    }
    traffic.into_iter().map(|partners| partners.into_iter().collect()).collect()
}

/// The tile of each core.
fn anneal(mesh: Mesh, traffic: &[Vec<(usize, f64)>], seed: u64) -> Vec<usize> {
    let cores = traffic.len();
    let hops: Vec<Vec<f64>> =
        (0..cores).map(|a| (0..cores).map(|b| mesh.hops(a, b) as f64).collect()).collect();
    let cost_of = |tiles: &[usize], core: usize| -> f64 {
        traffic[core].iter().map(|&(other, bytes)| bytes * hops[tiles[core]][tiles[other]]).sum()
    };
    let mut random = fastrand::Rng::with_seed(seed);
    let mut tiles: Vec<usize> = (0..cores).collect();
    let (mut excess, mut best) = (0.0, (0.0, tiles.clone()));

    // At first a core of typical traffic moves freely.
    let talkers = traffic.iter().filter(|partners| !partners.is_empty()).count().max(1);
    let mut temperature = (0..cores).map(|c| cost_of(&tiles, c)).sum::<f64>() / talkers as f64;
    let swaps = SWAPS_PER_CORE * cores;
    let decay = COOLING.powf(1.0 / swaps as f64);
    for _ in 0..swaps {
        let [a, b] = [(); 2].map(|()| random.u32(1..cores as u32) as usize);
        let before = cost_of(&tiles, a) + cost_of(&tiles, b);
        tiles.swap(a, b);
        let change = cost_of(&tiles, a) + cost_of(&tiles, b) - before;
        if change > 0.0 && random.f64() >= (-change / temperature).exp() {
            tiles.swap(a, b);
        } else {
            excess += change;
            if excess < best.0 {
                best = (excess, tiles.clone());
            }
        }
        temperature *= decay;
    }
    best.1
}
