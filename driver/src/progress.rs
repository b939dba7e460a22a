//! Signs of life on standard error during a long computation.

use std::sync::{Mutex, Once};
use std::thread;
use std::time::{Duration, Instant};

use kpn_csdf::Progress;

const INTERVAL: Duration = Duration::from_secs(1);
const STEP_INTERVAL: Duration = Duration::from_secs(3);
const REPEAT_INTERVAL: Duration = Duration::from_secs(10);

static STEPS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Work that is under way until this is dropped.
pub struct Step(String);

impl Step {
    /// Every few seconds, a line names the steps that are under way. A quick command prints none.
    pub fn begin(text: impl Into<String>) -> Self {
        static START: Once = Once::new();
        START.call_once(|| _ = thread::Builder::new().spawn(report_steps));
        let text = text.into();
        STEPS.lock().expect("no holder panics").push(text.clone());
        Self(text)
    }
}

impl Drop for Step {
    fn drop(&mut self) {
        let mut steps = STEPS.lock().expect("no holder panics");
        if let Some(index) = steps.iter().position(|text| *text == self.0) {
            steps.remove(index);
        }
    }
}

fn report_steps() {
    let (start, mut last, mut last_line) = (Instant::now(), String::new(), Instant::now());
    loop {
        thread::sleep(STEP_INTERVAL);
        let steps = STEPS.lock().expect("no holder panics").join("; ");
        if !steps.is_empty() && (steps != last || last_line.elapsed() >= REPEAT_INTERVAL) {
            eprintln!("kpn: [{} s] {steps}", start.elapsed().as_secs());
            (last, last_line) = (steps, Instant::now());
        }
    }
}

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
