//! Patterns: which core takes each batch of a task.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

pub type Pattern = Vec<usize>;

/// The most entries in a pattern, unless there are more cores than that.
const LONGEST: usize = 64;

/// A longer pattern has to gain this fraction of the period.
const WORTHWHILE: f64 = 0.002;

pub fn core_of(pattern: &[usize], batch: usize) -> usize {
    pattern[batch % pattern.len()]
}

/// Deals batches out to cores that already carry `loads`, so that the busiest has least.
/// `work[core]` is what that core would carry besides if it took them all.
pub fn fill(loads: &[f64], work: &[f64]) -> Pattern {
    let mut best = (f64::INFINITY, Vec::new());
    for length in 1..=LONGEST.max(loads.len()) {
        // The bits of positive numbers are in the numbers' order.
        let offer = |core: usize, count: usize| {
            let load = loads[core] + work[core] * count as f64 / length as f64;
            Reverse((load.to_bits(), core))
        };
        let mut offers: BinaryHeap<_> = (0..loads.len()).map(|core| offer(core, 1)).collect();
        let (mut counts, mut busiest) = (vec![0; loads.len()], 0.0);
        for _ in 0..length {
            let Some(mut lowest) = offers.peek_mut() else { break };
            let Reverse((load, core)) = *lowest;
            busiest = f64::from_bits(load);
            counts[core] += 1;
            *lowest = offer(core, counts[core] + 1);
        }
        if length == 1 || busiest < best.0 * (1.0 - WORTHWHILE) {
            best = (busiest, counts);
        }
    }
    interleave(&best.1)
}

/// Gives each core its count of entries, as evenly spaced as they can be.
fn interleave(counts: &[usize]) -> Pattern {
    let mut turns = Vec::new();
    for (core, &count) in counts.iter().enumerate() {
        turns.extend((0..count).map(|turn| ((turn as f64 + 0.5) / count as f64, core)));
    }
    turns.sort_by(|a, b| a.0.total_cmp(&b.0));
    turns.into_iter().map(|(_, core)| core).collect()
}

/// For each core, the most that it takes of any `window` consecutive batches.
pub fn most_of(pattern: &[usize], window: usize, cores: usize) -> Vec<u64> {
    let (rounds, rest) = (window / pattern.len(), window % pattern.len());
    let mut counts = vec![0; cores];
    pattern.iter().for_each(|&core| counts[core] += rounds as u64);
    pattern[..rest].iter().for_each(|&core| counts[core] += 1);
    let mut most = counts.clone();
    for (first, &leaving) in pattern.iter().enumerate() {
        let entering = core_of(pattern, first + rest);
        counts[entering] += 1;
        counts[leaving] -= 1;
        most[entering] = most[entering].max(counts[entering]);
    }
    most
}
