//! How much of the whole program's time each part is estimated to take.

use super::Selector;
use super::parts::Scope;
use crate::budget::Heat;
use crate::hints::marks;
use crate::llvm::{Function, Loop};
use crate::program::{cost, known_callee, libc};
use std::collections::{HashMap, HashSet};

/// A part with this share of `main`'s time is hot, and a loop of moderate size with the second is warm.
const HOT_SHARE: f64 = 0.2;
const WARM_SHARE: f64 = 0.004;
const MOST_WARM_INSTRUCTIONS: usize = 2500;
/// Instructions. In a larger program, such small shares are no more than guesses.
const LARGEST_WITH_WARM_LOOPS: usize = 12_000;
/// Nanoseconds, for a warm loop in a file without `main`.
const LEAST_KERNEL: f64 = 10e6;
/// Below this share, a loop that runs once only sets up or reports. Where its sizes are guesses,
/// they may be far too small.
const COLD_SHARE: f64 = 5e-3;
const COLD_SHARE_BY_GUESS: f64 = 2e-4;
/// Nanoseconds. The runtime starts no thread for less than the first, and the second is noticed.
const LEAST_SINGLE_RUN: f64 = 1e6;
const LONGEST_SET_UP: f64 = 20e6;

#[derive(Default)]
pub(super) struct Ranks {
    entries: HashMap<Scope, f64>,
    /// No loop or recursion leads to these, and no caller outside the module.
    run_once: HashSet<Scope>,
    /// The nanoseconds of the longest root.
    longest: f64,
    from_main: bool,
}

impl Selector<'_> {
    /// Takes each of `roots` to be called once.
    pub(super) fn rank(&mut self, roots: &[Function]) {
        let order = self.outside_in(roots);
        let from_main = self.program.main().is_some_and(|main| roots == [main]);
        let mut entries: HashMap<Scope, f64> =
            roots.iter().map(|&it| (Scope::Function(it), 1.0)).collect();
        let (mut ways, mut longest) = (HashMap::<Scope, u32>::new(), 0.0);
        let mut run_once = HashSet::new();
        for part in order {
            let own = entries.get(&part).copied().unwrap_or(0.0);
            longest = f64::max(longest, own * self.duration(part));
            let is_once = from_main
                && ways.get(&part).is_none_or(|&ways| ways == 1)
                && self.is_only_called_here(part);
            run_once.extend(is_once.then_some(part));
            for (inner, times) in self.inside(part) {
                *entries.entry(inner).or_default() += own * times;
                *ways.entry(inner).or_default() +=
                    if is_once && !matches!(part, Scope::Loop(_)) { 1 } else { 2 };
            }
        }
        self.ranks = Ranks { entries, run_once, longest, from_main };
    }

    /// Each part comes after those that it is inside, apart from recursion.
    fn outside_in(&mut self, roots: &[Function]) -> Vec<Scope> {
        let mut stack: Vec<(Scope, bool)> =
            roots.iter().map(|&it| (Scope::Function(it), false)).collect();
        let (mut seen, mut finished) = (HashSet::new(), Vec::new());
        while let Some((part, is_done)) = stack.pop() {
            if is_done {
                finished.push(part);
            } else if seen.insert(part) {
                stack.push((part, true));
                stack.extend(self.inside(part).into_iter().map(|(inner, _)| (inner, false)));
            }
        }
        finished.reverse();
        finished
    }

    fn is_only_called_here(&self, part: Scope) -> bool {
        let Scope::Function(function) = part else { return true };
        let is_private = function.value().is_local() || Some(function) == self.program.main();
        let users = function.value().users();
        is_private && users.len() <= 1 && users.iter().all(|user| user.callee() == Some(function))
    }

    /// Estimated nanoseconds, over all its entries.
    pub(super) fn total_time(&mut self, part: Scope) -> f64 {
        self.ranks.entries.get(&part).copied().unwrap_or(0.0) * self.duration(part)
    }

    pub(super) fn share(&mut self, part: Scope) -> Option<f64> {
        self.ranks.from_main.then(|| self.total_time(part) / self.ranks.longest)
    }

    pub(super) fn heat(&mut self, part: Scope) -> Heat {
        let share = self.share(part).unwrap_or(0.0);
        let is_small_nest = |of: Loop| of.instructions().count() <= MOST_WARM_INSTRUCTIONS;
        // A file without `main` may well be the kernel of a program that has several.
        let is_kernel = self.program.main().is_none()
            && self.total_time(part) >= LEAST_KERNEL.max(WARM_SHARE * self.ranks.longest);
        match part {
            _ if has_hints(part) || share >= HOT_SHARE => Heat::Hot,
            Scope::Loop(of)
                if (share >= WARM_SHARE || is_kernel)
                    && is_small_nest(of)
                    && self.program.instructions() <= LARGEST_WITH_WARM_LOOPS
                    && self.duration(part) >= super::LEAST_LOOP =>
            {
                Heat::Warm
            }
            _ => Heat::Cold,
        }
    }

    /// Whether it runs once, and too briefly to matter. A hint shows that its loop does matter.
    pub(super) fn is_set_up(&mut self, part: Scope) -> bool {
        let (duration, share) = (self.duration(part), self.share(part).unwrap_or(1.0));
        self.ranks.run_once.contains(&part)
            && duration < LONGEST_SET_UP
            && share < HOT_SHARE
            && !has_hints(part)
            && ((share < COLD_SHARE_BY_GUESS && duration < LEAST_SINGLE_RUN)
                || ((share < COLD_SHARE || duration < LEAST_SINGLE_RUN)
                    && matches!(part, Scope::Loop(of) if self.has_fixed_work(of))))
    }

    fn has_fixed_work(&mut self, of: Loop) -> bool {
        let (analyses, _) = &*self.shape(of.header().function());
        let mut loops = of.blocks().into_iter().filter_map(|block| analyses.loop_at(block));
        let is_fixed = |call| match known_callee(call) {
            Some(callee) => self.program.is_total(callee),
            None => libc::lookup(call).is_some_and(|it| it.buffers.is_empty()),
        };
        loops.all(|inner| cost::constant_trips(analyses, inner).is_some())
            && of.instructions().filter(|call| call.is_call()).all(is_fixed)
    }
}

pub(super) fn has_hints(part: Scope) -> bool {
    matches!(part, Scope::Loop(of) if !marks::of_loop(of).is_empty())
}
