//! Keeps the plugin's time in proportion to the time that the file takes without it.
//!
//! A *step* is about what clang spends on one instruction of the file.

use crate::options::Options;
use kpn_network::{Network, Steps};

/// Steps that every file has, whatever its size.
const TO_ANALYSE: usize = 20_000;
const TO_EMIT: usize = 7_000;
/// Further steps for the program's hot loops, and as many for its warm ones. Their speed matters more
/// than compile time.
const RESERVE_TO_ANALYSE: usize = 100_000;
const RESERVE_TO_EMIT: usize = 30_000;
/// The same two for trials.
const TO_TRY: usize = 10_000;
const RESERVE_TO_TRY: usize = 24_000;
/// Instructions.
const SMALL_FILE: usize = 4000;
/// What even the smallest region and the smallest task take.
const PER_REGION: usize = 30;
const PER_TASK: usize = 100;
const ISL_STEPS_PER_STEP: usize = 250;

/// How much a region matters to the program.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Heat {
    #[default]
    Cold,
    /// One of many nests that share the time. Those around them cannot spend its reserve.
    Warm,
    Hot,
}

/// Steps for any region, and those that are kept for warm ones and for hot ones.
struct Account {
    common: usize,
    reserves: [usize; 3],
    /// The common steps that a region takes only once its reserve is empty.
    spared: usize,
}

impl Account {
    fn left(&self, heat: Heat) -> usize {
        self.common + self.reserves[heat as usize]
    }

    fn take(&mut self, steps: usize, heat: Heat) {
        let reserve = &mut self.reserves[heat as usize];
        let unspared = steps.min(self.common.saturating_sub(self.spared));
        let reserved = (steps - unspared).min(*reserve);
        *reserve -= reserved;
        self.common = self.common.saturating_sub(steps - reserved);
    }
}

pub struct Budget {
    to_analyse: Account,
    to_emit: Account,
    /// Of the region at hand.
    pub heat: Heat,
}

impl Budget {
    pub fn new(instructions: usize, options: &Options) -> Self {
        // The profiler can suggest hints only for loops that have been lifted.
        let effort = options.effort().saturating_mul(if options.instruments() { 2 } else { 1 });
        let account = |steps: usize, reserve| Account {
            common: steps.saturating_mul(effort),
            reserves: [0, reserve, reserve],
            spared: if instructions <= SMALL_FILE { usize::MAX } else { steps / 3 },
        };
        Self {
            to_analyse: account(TO_ANALYSE + instructions / 2, RESERVE_TO_ANALYSE),
            to_emit: account(TO_EMIT + instructions / 4, RESERVE_TO_EMIT),
            heat: Heat::Cold,
        }
    }

    /// For loops that gain only on machines with cores to spare.
    pub fn for_nesting(options: &Options) -> Self {
        let mut budget = Self::new(0, options);
        budget.to_analyse.common /= 4;
        budget.to_analyse.reserves = [0; 3];
        budget
    }

    /// For finding out why loops were refused. The reserve is enough to lift and plan one large loop.
    pub fn for_trials(options: &Options) -> Self {
        let times = if options.all_obstacles { 16 } else { 1 };
        let reserves = [0, 0, times * RESERVE_TO_TRY];
        let to_analyse = Account { common: times * TO_TRY, reserves, spared: usize::MAX };
        Self { to_analyse, ..Self::new(0, options) }
    }

    /// For a loop with hints, which is the one that the user wants, whatever others have spent.
    pub fn refill_reserve(&mut self) {
        self.to_analyse.reserves[Heat::Hot as usize] = RESERVE_TO_ANALYSE;
        self.heat = Heat::Hot;
    }

    /// For code that the program may well never run.
    pub fn halve(&mut self) {
        self.to_analyse.common /= 2;
    }

    /// The instructions that the next region may have. Some steps always remain for smaller ones.
    pub fn largest_region(&self) -> usize {
        (self.to_analyse.left(self.heat) / 2).saturating_sub(PER_REGION)
    }

    pub fn lifted(&mut self, instructions: usize) {
        self.to_analyse
            .take(if instructions == 0 { 0 } else { PER_REGION + instructions }, self.heat);
    }

    pub fn solving<T>(&mut self, solve: impl FnOnce(&mut Steps) -> T) -> T {
        let granted = self.to_analyse.left(self.heat).saturating_mul(ISL_STEPS_PER_STEP) as u64;
        let mut steps = Steps(granted);
        let result = solve(&mut steps);
        self.to_analyse
            .take(((granted - steps.0) as usize).div_ceil(ISL_STEPS_PER_STEP), self.heat);
        result
    }

    /// Whether there is room for the code of `network`, which then takes it.
    pub fn emits(&mut self, network: &Network, heat: Heat) -> bool {
        let steps = network.region.statements.len() + PER_TASK * network.plan.tasks.len();
        let fits = steps <= self.to_emit.left(heat);
        self.to_emit.take(if fits { steps } else { 0 }, heat);
        fits
    }
}
