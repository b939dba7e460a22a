//! Patterns: which core takes each batch of a task.

/// The most entries in a pattern, unless there are more cores than that.
pub const LONGEST: usize = 64;

/// A longer pattern has to gain this fraction of the period.
const WORTHWHILE: f64 = 0.002;

/// Deals `work` a batch out to cores that already carry `loads`, so that the busiest has least.
pub fn fill(loads: &[f64], work: f64) -> Vec<usize> {
    let mut best = (f64::INFINITY, Vec::new());
    for length in 1..=LONGEST.max(loads.len()) {
        let mut counts = vec![0; loads.len()];
        let load = |core: usize, count: usize| loads[core] + work * count as f64 / length as f64;
        let mut busiest = 0.0;
        for _ in 0..length {
            let next = |core: usize| load(core, counts[core] + 1);
            let core = (0..loads.len()).min_by(|&a, &b| next(a).total_cmp(&next(b))).unwrap_or(0);
            busiest = next(core);
            counts[core] += 1;
        }
        if busiest < best.0 * (1.0 - WORTHWHILE) {
            best = (busiest, counts);
        }
    }
    interleave(&best.1)
}

/// Gives each core its count of entries, as evenly spaced as they can be.
fn interleave(counts: &[usize]) -> Vec<usize> {
    let mut turns = Vec::new();
    for (core, &count) in counts.iter().enumerate() {
        turns.extend((0..count).map(|turn| ((turn as f64 + 0.5) / count as f64, core)));
    }
    turns.sort_by(|a, b| a.0.total_cmp(&b.0));
    turns.into_iter().map(|(_, core)| core).collect()
}

/// The most firings that `core` can be behind its even share of `pattern`, the newest included.
pub fn burst(pattern: &[usize], core: usize) -> f64 {
    let share =
        pattern.iter().filter(|&&entry| entry == core).count() as f64 / pattern.len() as f64;
    let (mut backlog, mut most) = (0.0_f64, 0.0_f64);
    for &entry in pattern.iter().chain(pattern) {
        backlog = (backlog - share).max(0.0) + f64::from(entry == core);
        most = most.max(backlog);
    }
    most
}
