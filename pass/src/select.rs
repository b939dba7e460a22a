//! Chooses, in each nest and chain of calls, the loops and sequences whose networks save the most time.

mod attempts;
mod parts;
mod ranks;
mod standalone;
mod tax;
mod trials;

pub use tax::Tax;
pub use trials::{Conclusion, Findings, Trials};

use crate::budget::{Budget, Heat};
use crate::hints::numbering;
use crate::lift::{Lifted, Obstacle};
use crate::llvm::{Analyses, Block, Function, Location, Loop, Value};
use crate::options::Options;
use crate::program::cost::{self, Profile};
use crate::program::{Program, libc};
use crate::sequences::Sequences;
use kpn_network::{Effect, ExitKind, Home, Network, OUTER, Profit, Refused, StmtId, TYPICAL_SIZE};
use parts::Scope;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};
use std::rc::Rc;

/// Nanoseconds. A shorter loop is bound by starting the network.
pub const LEAST_LOOP: f64 = 60_000.0;
const ENTRY_COST: f64 = 15_000.0;
/// Nanoseconds. A shorter iteration may be bound by memory, and would notice a test of the gate.
const LEAST_ITERATION: f64 = 6.0;
const TIGHT_ITERATION: f64 = 20.0;
/// With iterations this long, the loops inside are a fallback that costs next to nothing.
const LONG_ITERATION: f64 = 1e6;
/// With this estimate for four cores, nothing inside the loop can do much better.
const GOOD_SPEED_UP: f64 = 3.0;
const LONG_SHOT_SPEED_UP: f64 = 1.5;
/// With this estimate for two cores, a scout would do no better.
const COVERING_SPEED_UP: f64 = 1.6;
/// The estimates leave out the traffic to memory that a sequence saves over its nests.
const SEQUENCE_SHARE_TO_WIN: f64 = 0.75;
/// The estimates leave out that buffers for all of a long inner loop do not fit a cache.
const INNER_SHARE_TO_WIN: f64 = 0.8;
/// Of the gain of other networks. A standalone one saves memory too.
const STANDALONE_SHARE_TO_WIN: f64 = 0.6;
/// Bytes of private arrays in a slot, which strips might do without.
const LARGE_SLOT: f64 = 16_000.0;
const MOST_CALL_DEPTH: usize = 64;

pub enum Outcome {
    Planned(Box<Lifted>, Box<Network>),
    Unliftable(Obstacle),
    Refused(Box<Lifted>, Box<Refused>),
    /// The tasks share loops too deeply for `errno` to keep its order.
    ErrnoOrder,
    /// It has a network, but the loops inside it gain more.
    InnerLoopsWin,
    /// It has a network that would not pay.
    LittleToGain(Weakness),
    /// It is hot, but has at most so many iterations, and one entry takes about so long.
    TooShort {
        trips: i128,
        ns: f64,
    },
    /// It runs once, for a negligible part of the program's time.
    RunsOnce,
    /// A hint says so.
    LeftAlone,
    /// Its batches wait for each other as the data say, which no static schedule can foresee.
    NeedsScheduler,
    /// The calling thread could block in its source while a later task waits for that thread.
    NeedsCores,
}

#[derive(Clone, Copy)]
pub enum Weakness {
    /// The network is weak, and the loop is probably short.
    Short,
    BoundByHeap,
    /// A side exit that the counter decides comes before two iterations could overlap.
    BriefRuns,
}

impl Outcome {
    fn stands_alone(&self) -> bool {
        matches!(self, Self::Planned(lifted, _) if lifted.stands_alone())
    }
}

pub struct Verdict {
    pub host: Function,
    /// `None` for a sequence.
    pub header: Option<Block>,
    pub at: Option<Location>,
    pub outcome: Outcome,
    /// Estimated nanoseconds, over all its entries.
    time: f64,
}

pub struct Selection {
    pub verdicts: Vec<Verdict>,
    pub trials: Trials,
    /// The part of `main`'s estimated time that is in long loops with good networks.
    pub covered_share: f64,
    pub tax: Tax,
}

/// A verdict on each loop that is worth a look, unless a loop around it has made that needless.
pub fn verdicts(
    program: &Program,
    sequences: &Sequences,
    options: &Options,
    budget: Budget,
    is_bare_metal: bool,
) -> Selection {
    let mut selector = Selector::new(program, sequences, options, budget, is_bare_metal);
    let is_called_unseen = |function: &Function| {
        // Other files have their own copies of the C++ library's templates.
        let is_library = function.first_location().is_some_and(Location::is_in_standard_header);
        !(function.value().is_local() || (is_library && program.main().is_some()))
            || function.value().users().iter().any(|user| user.callee() != Some(*function))
    };
    // If the budget runs out, it should have gone to what the program certainly uses.
    let mut verdicts = selector.visit(program.main().into_iter().collect());
    let (covered_share, tax) = (selector.covered_share, selector.tax(&verdicts));
    if program.main().is_some() {
        selector.budget.halve();
    }
    let told: HashSet<_> =
        verdicts.iter().filter_map(|verdict| verdict.at.map(Location::point)).collect();
    // What becomes of a loop under `main` matters more than why a copy for other files is refused.
    let is_news = |verdict: &Verdict| {
        matches!(verdict.outcome, Outcome::Planned(..))
            || verdict.at.is_none_or(|at| !told.contains(&at.point()))
    };
    verdicts.extend(
        selector
            .visit(program.functions.iter().copied().filter(is_called_unseen).collect())
            .into_iter()
            .filter(is_news),
    );
    let trials = selector.run_trials(&verdicts);
    Selection { verdicts, trials, covered_share, tax }
}

/// The same for the loops inside one unit of some tasks. They have to promise a gain, even under `--force`.
pub fn inside_tasks(
    program: &Program,
    tasks: &[Function],
    options: &Options,
    budget: Budget,
) -> Vec<Verdict> {
    let sequences = Sequences::default();
    let usual = Selector::new(program, &sequences, options, budget, false);
    Selector { tasks, profit: Profit::Required, ..usual }.visit(tasks.to_vec())
}

struct Choice {
    outcome: Option<Outcome>,
    looks_inside: bool,
}

/// What a loop's own network promises.
struct Prospects {
    /// The nanoseconds that it saves in one entry.
    gain: f64,
    is_good: bool,
    /// Why it would not pay.
    weakness: Option<Weakness>,
    /// It may not run, and then the loops inside are long enough to take over.
    wants_fallback: bool,
    /// Its iterations are long, and its buffers grow with an inner loop.
    has_large_units: bool,
    /// Each slot of its static mapping holds whole frames.
    passes_frames: bool,
}

struct Selector<'a> {
    program: &'a Program,
    sequences: &'a Sequences,
    options: &'a Options,
    is_bare_metal: bool,
    /// Their outermost loops go through the units of a batch.
    tasks: &'a [Function],
    /// The parts whose best choices include a standalone network.
    standalone: HashSet<Scope>,
    profit: Profit,
    is_static: bool,
    explains_sequences: bool,
    is_audited: bool,
    shapes: HashMap<Function, Rc<(Analyses, Profile)>>,
    choices: HashMap<Scope, Choice>,
    /// The nanoseconds that the best choices save in one call, or one entry to a loop.
    gains: HashMap<Scope, f64>,
    seen: HashSet<Scope>,
    explored: HashSet<Scope>,
    /// For each part by itself, until a choice is made. `None` if it is not worth a look.
    outcomes: HashMap<Scope, Option<Outcome>>,
    ranks: ranks::Ranks,
    budget: Budget,
    depth: usize,
    covered_share: f64,
}

impl<'a> Selector<'a> {
    fn new(
        program: &'a Program,
        sequences: &'a Sequences,
        options: &'a Options,
        budget: Budget,
        is_bare_metal: bool,
    ) -> Self {
        Self {
            program,
            sequences,
            options,
            is_bare_metal,
            tasks: &[],
            standalone: HashSet::new(),
            profit: options.profit(),
            is_static: options.cores.is_some(),
            explains_sequences: options.dumps_sequences(),
            is_audited: options.audit,
            shapes: HashMap::new(),
            choices: HashMap::new(),
            gains: HashMap::new(),
            seen: HashSet::new(),
            explored: HashSet::new(),
            outcomes: HashMap::new(),
            ranks: ranks::Ranks::default(),
            budget,
            depth: 0,
            covered_share: 0.0,
        }
    }

    fn visit(&mut self, entries: Vec<Function>) -> Vec<Verdict> {
        self.rank(&entries);
        self.explore(&entries);
        // Each part comes with whether a network around it would do its work.
        let mut work: Vec<_> = entries.into_iter().map(|at| (Scope::Function(at), false)).collect();
        let (mut verdicts, mut networks) = (Vec::new(), Vec::new());
        while let Some((part, mut is_covered)) = work.pop() {
            if !self.seen.insert(part) {
                continue;
            }
            let place = match part {
                Scope::Function(_) => None,
                Scope::Loop(of) => {
                    let host = of.header().function();
                    Some((host, numbering::start_of(&self.shape(host).0, of)))
                }
                Scope::Sequence(host, index) => Some((host, self.sequences.of(host)[index].at)),
            };
            if let Some((host, at)) = place {
                let gain = self.gain(part);
                let Choice { outcome, looks_inside } =
                    self.choices.remove(&part).expect("a choice for each loop");
                if let Some(Outcome::Planned(lifted, network)) = &outcome {
                    let in_all = gain * self.total_time(part) / self.duration(part).max(1.0);
                    networks.push((
                        is_covered,
                        in_all,
                        if is_covered { Heat::Cold } else { self.heat(part) },
                        verdicts.len(),
                    ));
                    let is_good = network.plan.estimate.speed_up(2) >= COVERING_SPEED_UP
                        && !network.is_speculative()
                        && !lifted.boundary.has_fixed_modes;
                    if !is_covered && is_good && self.duration(part) >= LONG_ITERATION {
                        self.covered_share += self.share(part).unwrap_or(0.0);
                    }
                    is_covered = true;
                }
                // The loops in a fallback that was given up would be a far worse one.
                let is_given_up = is_covered
                    && matches!(outcome, Some(Outcome::Unliftable(Obstacle::OverBudget)));
                let header = if let Scope::Loop(of) = part { Some(of.header()) } else { None };
                let outcome = outcome.or_else(|| self.excuse(part).filter(|_| !is_covered));
                let time = self.total_time(part);
                verdicts.extend(outcome.map(|outcome| Verdict { host, header, at, outcome, time }));
                if !looks_inside || is_given_up {
                    continue;
                }
            }
            work.extend(self.inside(part).into_iter().rev().map(|(inner, _)| (inner, is_covered)));
        }

        networks.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        for (.., heat, index) in networks {
            let outcome = &mut verdicts[index].outcome;
            if matches!(outcome, Outcome::Planned(_, network) if !self.budget.emits(network, heat))
            {
                *outcome = Outcome::Unliftable(Obstacle::OverBudget);
            }
        }
        verdicts
    }

    /// Plans what the choices will need, the hottest parts first, so that the budget goes to those.
    /// A fallback for a good network comes last.
    fn explore(&mut self, entries: &[Function]) {
        let mut parts: Vec<Scope> = entries.iter().copied().map(Scope::Function).collect();
        let mut queue: BinaryHeap<_> =
            (0..parts.len()).map(|index| (true, u64::MAX, Reverse(index))).collect();
        while let Some((mut is_needed, _, Reverse(index))) = queue.pop() {
            let part = parts[index];
            if !self.explored.insert(part) {
                continue;
            }
            self.budget.heat = if is_needed { self.heat(part) } else { Heat::Cold };
            if ranks::has_hints(part) {
                self.budget.refill_reserve();
            }
            let outcome = self.outcome(part);
            self.budget.heat = Heat::Cold;
            let looks_inside = match (part, &outcome) {
                (_, Some(Outcome::LeftAlone | Outcome::RunsOnce)) => false,
                (Scope::Loop(of), Some(Outcome::Planned(lifted, network))) => {
                    let prospects = self.prospects(of, lifted, network);
                    let is_settled = prospects.is_good
                        && prospects.weakness.is_none()
                        && !prospects.passes_frames;
                    is_needed &= !is_settled;
                    !is_settled || prospects.wants_fallback
                }
                _ => true,
            };
            self.outcomes.insert(part, outcome);
            for (inner, _) in if looks_inside { self.inside(part) } else { Vec::new() } {
                queue.push((is_needed, self.total_time(inner).to_bits(), Reverse(parts.len())));
                parts.push(inner);
            }
        }
    }

    fn gain(&mut self, part: Scope) -> f64 {
        if let Some(&known) = self.gains.get(&part) {
            return known;
        }
        // Recursion finds this until the answer is there.
        self.gains.insert(part, 0.0);
        self.depth += 1;
        let gain = match part {
            Scope::Function(_) if self.depth > MOST_CALL_DEPTH => 0.0,
            Scope::Function(_) => self.gain_inside(part),
            Scope::Loop(of) => self.choose(of),
            Scope::Sequence(..) => self.choose_sequence(part),
        };
        self.depth -= 1;
        self.gains.insert(part, gain);
        gain
    }

    fn gain_inside(&mut self, part: Scope) -> f64 {
        let inside = self.inside(part);
        let gain = inside.iter().map(|&(inner, entries)| entries * self.gain(inner)).sum();
        if inside.iter().any(|(inner, _)| self.standalone.contains(inner)) {
            self.standalone.insert(part);
        }
        gain
    }

    fn prospects(&mut self, of: Loop, lifted: &Lifted, network: &Network) -> Prospects {
        let Network { region, plan, .. } = network;
        let (analyses, profile) = &*self.shape(of.header().function());
        let iteration = profile.iteration_cost(of);
        // Lifting can find a count that LLVM has not.
        let is_counted = region.exits.values().any(|exit| exit.kind == ExitKind::Counted);
        let trips = if is_counted && analyses.most_backedges(of).is_none() {
            TYPICAL_SIZE
        } else {
            cost::trips(analyses, of)
        };
        // The guess at the trip count says that this is too short, so the gate had better pay.
        let is_long_shot =
            iteration * trips < LEAST_LOOP && plan.estimate.speed_up(2) < LONG_SHOT_SPEED_UP;
        // Even a gate that asks once takes registers from a tight loop that only sometimes comes to it.
        let is_aside = of.parent().is_some_and(|around| {
            profile.chance(of.header(), around) <= 0.5
                && profile.cost_beside(of, around) < TIGHT_ITERATION
        });
        let is_slowed_by_gate =
            iteration < LEAST_ITERATION && (!lifted.boundary.asks_once || is_aside);
        // Blocks that change threads cost the allocator more than a second core gains.
        let allocator = |(id, &call): (StmtId, &Value)| {
            libc::lookup(call).filter(|it| it.effect == Effect::Heap).map(|_| region.weight(id))
        };
        let is_bound_by_heap = lifted.instructions.iter().filter_map(allocator).sum::<f64>()
            > plan.estimate.sequential / 2.0;
        let most_backedges = region.symbols[region.loops[OUTER].counter].range.high;
        let may_not_run = cost::constant_trips(analyses, of).is_none() || !plan.guard.is_empty();
        let copied = plan.homes.iter().map(|home| match home {
            Home::Slot { span, .. } => span.estimated_bytes(region),
            _ => 0.0,
        });
        Prospects {
            passes_frames: self.may_stand_alone()
                && !lifted.stands_alone()
                && copied.sum::<f64>() >= LARGE_SLOT,
            // The first unit and the last overlap with nothing.
            gain: (iteration * (trips - 1.0) * (1.0 - 1.0 / plan.estimate.score()) - ENTRY_COST)
                .max(0.0),
            is_good: plan.estimate.speed_up(4) >= GOOD_SPEED_UP && trips >= 16.0,
            weakness: match () {
                () if !self.needs_gain() => None,
                () if lifted.boundary.has_cold_paths && most_backedges < 2 => {
                    Some(Weakness::BriefRuns)
                }
                () if is_bound_by_heap => Some(Weakness::BoundByHeap),
                () if is_long_shot || is_slowed_by_gate || cost::only_compares(analyses, of) => {
                    Some(Weakness::Short)
                }
                () => None,
            },
            wants_fallback: (may_not_run && iteration >= LONG_ITERATION)
                || lifted.boundary.has_fixed_modes,
            has_large_units: region.trip_limit.is_some() && iteration >= LONG_ITERATION,
        }
    }

    fn choose(&mut self, of: Loop) -> f64 {
        let mut outcome = self.outcome(Scope::Loop(of));
        let (mut gain, mut looks_inside) = (None, true);
        match &outcome {
            Some(Outcome::LeftAlone | Outcome::RunsOnce) => {
                (gain, looks_inside) = (Some(0.0), false)
            }
            Some(Outcome::Planned(lifted, network)) => {
                let own = self.prospects(of, lifted, network);
                if let Some(weakness) = own.weakness {
                    outcome = Some(Outcome::LittleToGain(weakness));
                } else if own.passes_frames
                    && self.gain_inside(Scope::Loop(of)) >= STANDALONE_SHARE_TO_WIN * own.gain
                    && self.standalone.contains(&Scope::Loop(of))
                {
                    outcome = Some(Outcome::InnerLoopsWin);
                } else if lifted.stands_alone()
                    && (own.is_good
                        || own.gain >= STANDALONE_SHARE_TO_WIN * self.gain_inside(Scope::Loop(of)))
                {
                    (gain, looks_inside) = (Some(own.gain), false);
                } else if self.profit == Profit::Required
                    && own.has_large_units
                    && self.gain_inside(Scope::Loop(of)) >= INNER_SHARE_TO_WIN * own.gain
                {
                    outcome = Some(Outcome::InnerLoopsWin);
                } else if own.is_good || own.gain >= 0.95 * self.gain_inside(Scope::Loop(of)) {
                    (gain, looks_inside) = (Some(own.gain), own.wants_fallback);
                } else if self.profit == Profit::Required {
                    outcome = Some(Outcome::InnerLoopsWin);
                }
                looks_inside |= self.profit == Profit::Ignored && !own.is_good;
            }
            _ => {}
        }
        self.decide(Scope::Loop(of), Choice { outcome, looks_inside });
        gain.unwrap_or_else(|| self.gain_inside(Scope::Loop(of)))
    }

    fn choose_sequence(&mut self, part: Scope) -> f64 {
        let (cost, is_heavy) = (self.duration(part), self.is_heavy(part));
        let mut outcome = self.outcome(part);

        // The nests keep their own networks, for when the guard fails.
        let mut gain = self.gain_inside(part);
        if let Some(Outcome::Planned(lifted, network)) = &outcome {
            let estimate = &network.plan.estimate;
            // The nests' gains are in terms of this cost, which may not be the region's.
            let own = cost * (1.0 - 1.0 / estimate.score()) - ENTRY_COST;
            // Serial nests limit it on more cores, so such a sequence gets no benefit of the doubt.
            let is_pipeline = estimate.serial_share() > 0.5;
            let share = match () {
                () if lifted.stands_alone() => STANDALONE_SHARE_TO_WIN,
                () if is_pipeline => 1.0,
                () => SEQUENCE_SHARE_TO_WIN,
            };
            if is_heavy && own > share * gain {
                gain = gain.max(own);
            } else if self.profit == Profit::Required
                // Under --force too, a weak sequence must not hide its nests' networks.
                || (gain > 0.0 && (is_pipeline || estimate.speed_up(2) < LONG_SHOT_SPEED_UP))
            {
                outcome = Some(if gain > 0.0 {
                    Outcome::InnerLoopsWin
                } else {
                    Outcome::LittleToGain(Weakness::Short)
                });
            }
        }
        let outcome = outcome
            .filter(|outcome| self.explains_sequences || matches!(outcome, Outcome::Planned(..)));
        self.decide(part, Choice { outcome, looks_inside: true });
        gain
    }

    fn decide(&mut self, part: Scope, mut choice: Choice) {
        if choice.outcome.as_ref().is_some_and(Outcome::stands_alone) {
            self.standalone.insert(part);
            choice.looks_inside = false;
        } else if !choice.looks_inside {
            self.standalone.remove(&part);
        }
        self.choices.insert(part, choice);
    }
}
