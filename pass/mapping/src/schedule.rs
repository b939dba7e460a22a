//! What the mapper decides.

/// Firing (task `t`, batch `b`) runs on core `patterns[t][b % patterns[t].len()]`, and each core runs
/// its firings in the order of `(b + lags[t], t)`. Every wait points backwards in that order.
#[derive(Clone, Debug, PartialEq)]
pub struct Schedule {
    pub cores: usize,
    pub patterns: Vec<Vec<usize>>,
    /// Starts at 0 and never decreases along an edge.
    pub lags: Vec<usize>,
    /// Batches in flight; more than any lag.
    pub slots: usize,
    /// Of one iteration, if the times are right.
    pub period_ns: f64,
}

impl Schedule {
    /// Whether `task` always fires right after the task before it, on the same batch.
    pub fn continues(&self, task: usize) -> bool {
        let place = |task: usize| (self.patterns.get(task), self.lags.get(task));
        task > 0 && place(task) == place(task - 1)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Mapping {
    pub schedule: Schedule,
    /// Iterations in a batch.
    pub batch: u64,
    /// Each core's time for one iteration, communication included.
    pub loads_ns: Vec<f64>,
    /// Each core's buffers and state.
    pub bytes: Vec<u64>,
    /// The period comes from the simulator, because waits and not loads may decide it.
    pub period_is_simulated: bool,
    /// Local memory left fewer slots, or smaller batches, than the mapper wanted.
    pub short_of_memory: bool,
}

impl Mapping {
    /// Allows for rounding.
    pub fn meets(&self, period_ns: f64) -> bool {
        self.schedule.period_ns <= period_ns * (1.0 + 1e-9)
    }

    /// The share of its time that each core is busy.
    pub fn utilisation(&self) -> Vec<f64> {
        self.loads_ns.iter().map(|load| load / self.schedule.period_ns).collect()
    }

    pub fn mean_utilisation(&self) -> f64 {
        self.utilisation().iter().sum::<f64>() / self.schedule.cores as f64
    }
}
