//! Keeps the plugin's time in proportion to the time that the file takes without it.
//!
//! A *step* is about what clang spends on one instruction of the file.

use crate::options::Options;
use kpn_network::{Network, Steps};

/// Steps that every file has, whatever its size.
const TO_ANALYSE: usize = 20_000;
const TO_EMIT: usize = 7_000;
/// What even the smallest region and the smallest task take.
const PER_REGION: usize = 30;
const PER_TASK: usize = 100;
const ISL_STEPS_PER_STEP: usize = 250;

pub struct Budget {
    to_analyse: usize,
    to_emit: usize,
}

impl Budget {
    pub fn new(instructions: usize, options: &Options) -> Self {
        let times_effort = |steps: usize| steps.saturating_mul(options.effort());
        Self {
            to_analyse: times_effort(TO_ANALYSE + instructions / 2),
            to_emit: times_effort(TO_EMIT + instructions / 4),
        }
    }

    /// For code that the program may well never run.
    pub fn halve(&mut self) {
        self.to_analyse /= 2;
    }

    /// The instructions that the next region may have. Some steps always remain for smaller ones.
    pub fn largest_region(&self) -> usize {
        (self.to_analyse / 2).saturating_sub(PER_REGION)
    }

    pub fn lifted(&mut self, instructions: usize) {
        let steps = if instructions == 0 { 0 } else { PER_REGION + instructions };
        self.to_analyse = self.to_analyse.saturating_sub(steps);
    }

    pub fn solving<T>(&mut self, solve: impl FnOnce(&mut Steps) -> T) -> T {
        let mut steps = Steps(self.to_analyse.saturating_mul(ISL_STEPS_PER_STEP) as u64);
        let result = solve(&mut steps);
        self.to_analyse = steps.0 as usize / ISL_STEPS_PER_STEP;
        result
    }

    /// Whether there is room for the code of `network`, which then takes it.
    pub fn emits(&mut self, network: &Network) -> bool {
        let steps = network.region.statements.len() + PER_TASK * network.plan.tasks.len();
        self.to_emit.checked_sub(steps).inspect(|&left| self.to_emit = left).is_some()
    }
}
