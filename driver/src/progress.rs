//! Signs of life on standard error during a long computation.

use std::time::{Duration, Instant};

use kpn_csdf::Progress;

const INTERVAL: Duration = Duration::from_secs(1);

/// Prints a line a second, so a quick run prints none.
pub fn reporter() -> impl FnMut(Progress) {
    let mut last_line = Instant::now();
    move |progress| {
        if last_line.elapsed() < INTERVAL {
            return;
        }
        last_line = Instant::now();
        let percent = u128::from(progress.steps) * 100 / u128::from(progress.budget);
        let range = progress.total_between.map_or(String::new(), |(lower, upper)| {
            format!("; the smallest total is between {lower} and {upper}")
        });
        eprintln!("kpn: {percent}% of the budget used{range}");
    }
}
