//! Keeps the plugin's time in proportion to the time that the file takes without it.
//!
//! A *step* is about what clang spends on one instruction of the file.

use crate::options::Options;
use kpn_network::{Network, Steps};

/// Steps that every file has, whatever its size.
const TO_ANALYSE: usize = 20_000;
const TO_EMIT: usize = 7_000;
/// Further steps that only the program's hot loops get, whose speed matters more than compile time.
const RESERVE_TO_ANALYSE: usize = 100_000;
const RESERVE_TO_EMIT: usize = 30_000;
/// What even the smallest region and the smallest task take.
const PER_REGION: usize = 30;
const PER_TASK: usize = 100;
const ISL_STEPS_PER_STEP: usize = 250;

/// Steps for any region, and those that are kept for hot ones.
struct Account {
    common: usize,
    reserve: usize,
}

impl Account {
    fn left(&self, is_hot: bool) -> usize {
        self.common + if is_hot { self.reserve } else { 0 }
    }

    fn take(&mut self, steps: usize) {
        self.reserve = self.reserve.saturating_sub(steps.saturating_sub(self.common));
        self.common = self.common.saturating_sub(steps);
    }
}

pub struct Budget {
    to_analyse: Account,
    to_emit: Account,
    /// The region at hand is hot.
    pub has_reserve: bool,
}

impl Budget {
    pub fn new(instructions: usize, options: &Options) -> Self {
        // The profiler can suggest hints only for loops that have been lifted.
        let effort = options.effort().saturating_mul(if options.instruments() { 2 } else { 1 });
        let account =
            |steps: usize, reserve| Account { common: steps.saturating_mul(effort), reserve };
        Self {
            to_analyse: account(TO_ANALYSE + instructions / 2, RESERVE_TO_ANALYSE),
            to_emit: account(TO_EMIT + instructions / 4, RESERVE_TO_EMIT),
            has_reserve: false,
        }
    }

    /// For a loop with hints, which is the one that the user wants, whatever others have spent.
    pub fn refill_reserve(&mut self) {
        self.to_analyse.reserve = RESERVE_TO_ANALYSE;
        self.has_reserve = true;
    }

    /// For code that the program may well never run.
    pub fn halve(&mut self) {
        self.to_analyse.common /= 2;
    }

    /// The instructions that the next region may have. Some steps always remain for smaller ones.
    pub fn largest_region(&self) -> usize {
        (self.to_analyse.left(self.has_reserve) / 2).saturating_sub(PER_REGION)
    }

    pub fn lifted(&mut self, instructions: usize) {
        self.to_analyse.take(if instructions == 0 { 0 } else { PER_REGION + instructions });
    }

    pub fn solving<T>(&mut self, solve: impl FnOnce(&mut Steps) -> T) -> T {
        let granted =
            self.to_analyse.left(self.has_reserve).saturating_mul(ISL_STEPS_PER_STEP) as u64;
        let mut steps = Steps(granted);
        let result = solve(&mut steps);
        self.to_analyse.take(((granted - steps.0) as usize).div_ceil(ISL_STEPS_PER_STEP));
        result
    }

    /// Whether there is room for the code of `network`, which then takes it.
    pub fn emits(&mut self, network: &Network, is_hot: bool) -> bool {
        let steps = network.region.statements.len() + PER_TASK * network.plan.tasks.len();
        let fits = steps <= self.to_emit.left(is_hot);
        self.to_emit.take(if fits { steps } else { 0 });
        fits
    }
}
