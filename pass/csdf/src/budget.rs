//! A bound on work, in steps, and the reports made while it is spent.

use crate::Error;

const STEPS_PER_REPORT: u64 = 1 << 24;

/// The state of a running computation.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    pub steps: u64,
    pub budget: u64,
    /// While sizing: the range in which the smallest total is known to lie.
    pub total_between: Option<(u128, u128)>,
}

type Observer<'a> = Box<dyn FnMut(Progress) + 'a>;

/// A step is about one look at one channel by one firing.
pub struct Budget<'a> {
    progress: Progress,
    /// The step count at which the current stage must stop.
    stop_at: u64,
    observer: Option<Observer<'a>>,
}

impl Default for Budget<'_> {
    fn default() -> Self {
        Self::new(Self::DEFAULT_STEPS)
    }
}

impl<'a> Budget<'a> {
    pub const DEFAULT_STEPS: u64 = 500_000_000;

    pub fn new(steps: u64) -> Self {
        let progress = Progress { budget: steps, ..Progress::default() };
        Self { progress, stop_at: steps, observer: None }
    }

    /// Calls `observer` every few million steps.
    pub fn observed_by(self, observer: impl FnMut(Progress) + 'a) -> Self {
        Self { observer: Some(Box::new(observer)), ..self }
    }

    pub fn spent(&self) -> u64 {
        self.progress.steps
    }

    /// Fails, without spending, unless `steps` are left.
    pub(crate) fn require(&self, steps: u64) -> Result<(), Error> {
        if steps > self.stop_at - self.spent() {
            return Err(Error::OutOfSteps(self.progress.budget));
        }
        Ok(())
    }

    pub(crate) fn spend(&mut self, steps: u64) -> Result<(), Error> {
        self.require(steps)?;
        let reports = self.spent() / STEPS_PER_REPORT;
        self.progress.steps += steps;
        if self.spent() / STEPS_PER_REPORT > reports
            && let Some(observer) = &mut self.observer
        {
            observer(self.progress);
        }
        Ok(())
    }

    pub(crate) fn report_total_between(&mut self, lower: u128, upper: u128) {
        self.progress.total_between = Some((lower, upper));
    }

    /// Runs `stage` on `percent` of the steps left.
    pub(crate) fn share<T>(&mut self, percent: u64, stage: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.stop_at;
        self.stop_at = self.spent() + (outer - self.spent()) / 100 * percent;
        let result = stage(self);
        self.stop_at = outer;
        result
    }

    /// Like [`Self::share`], for a stage that the caller can do without.
    pub(crate) fn attempt<T>(
        &mut self,
        percent: u64,
        stage: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Option<T> {
        self.share(percent, stage).ok()
    }
}
