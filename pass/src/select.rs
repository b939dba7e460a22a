//! Chooses, in each nest and chain of calls, the loops and sequences whose networks save the most time.

use crate::edit::GENERATED;
use crate::hints::marks;
use crate::lift::{self, Hope, Lifted, Obstacle};
use crate::llvm::{Analyses, Block, Function, Location, Loop, Place, Value};
use crate::options::Options;
use crate::program::cost::{self, Profile};
use crate::program::{Program, known_callee};
use crate::sequences::{Sequence, Sequences};
use kpn_hints::Kind;
use kpn_network::{ExitKind, Network, Profit, Refusal, Refused, Region, TYPICAL_SIZE};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

/// Nanoseconds. A shorter iteration is bound by memory, and a shorter loop by starting the network.
const LEAST_ITERATION: f64 = 6.0;
const LEAST_LOOP: f64 = 60_000.0;
const ENTRY_COST: f64 = 15_000.0;
/// With iterations this long, the loops inside are a fallback that costs next to nothing.
const LONG_ITERATION: f64 = 1e6;
/// With this estimate for four cores, nothing inside the loop can do much better.
const GOOD_SPEED_UP: f64 = 3.0;
const LONG_SHOT_SPEED_UP: f64 = 1.5;
/// Instructions lifted in one module, which bounds the compile time.
const MOST_LIFTED: usize = 150_000;
/// Sequences have a budget of their own, so that looking at them costs no loop its network.
const MOST_LIFTED_IN_SEQUENCES: usize = 30_000;
/// The estimates leave out the traffic to memory that a sequence saves over its nests.
const SEQUENCE_SHARE_TO_WIN: f64 = 0.75;
const MOST_CALL_DEPTH: usize = 64;

pub enum Outcome {
    Planned(Box<Lifted>, Box<Network>),
    Unliftable(Obstacle),
    Refused(Box<Lifted>, Box<Refused>),
    /// The tasks share loops too deeply for `errno` to keep its order.
    ErrnoOrder,
    /// It has a network, but the loops inside it gain more.
    InnerLoopsWin,
    /// It has a network, but a weak one, and it is probably short.
    LittleToGain,
    OverBudget,
    /// A hint says so.
    LeftAlone,
    /// Its batches wait for each other as the data say, which no static schedule can foresee.
    NeedsScheduler,
}

pub struct Verdict {
    pub host: Function,
    /// `None` for a sequence.
    pub header: Option<Block>,
    pub at: Option<Location>,
    pub outcome: Outcome,
}

/// A verdict on each loop that is worth a look, unless a loop around it has made that needless.
pub fn verdicts(program: &Program, sequences: &Sequences, options: &Options) -> Vec<Verdict> {
    let mut selector = Selector {
        program,
        sequences,
        profit: options.profit(),
        is_static: options.cores.is_some(),
        explains_sequences: options.dumps_sequences(),
        shapes: HashMap::new(),
        choices: HashMap::new(),
        gains: HashMap::new(),
        seen: HashSet::new(),
        lifted: 0,
        lifted_in_sequences: 0,
        depth: 0,
    };
    let is_called_unseen = |function: &Function| {
        !function.value().is_local()
            || function.value().users().iter().any(|user| user.callee() != Some(*function))
    };
    // If the budget runs out, it should have gone to what the program certainly uses.
    let mut verdicts = selector.visit(program.main().into_iter());
    let told: HashSet<_> =
        verdicts.iter().filter_map(|verdict| verdict.at.map(Location::point)).collect();
    // What becomes of a loop under `main` matters more than why a copy for other files is refused.
    let is_news = |verdict: &Verdict| {
        matches!(verdict.outcome, Outcome::Planned(..))
            || verdict.at.is_none_or(|at| !told.contains(&at.point()))
    };
    verdicts.extend(
        selector
            .visit(program.functions.iter().copied().filter(is_called_unseen))
            .into_iter()
            .filter(is_news),
    );
    verdicts
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    Function(Function),
    Loop(Loop),
    /// One of those in a function.
    Sequence(Function, usize),
}

struct Choice {
    outcome: Option<Outcome>,
    looks_inside: bool,
}

struct Selector<'a> {
    program: &'a Program,
    sequences: &'a Sequences,
    profit: Profit,
    is_static: bool,
    explains_sequences: bool,
    shapes: HashMap<Function, Rc<(Analyses, Profile)>>,
    choices: HashMap<Part, Choice>,
    /// The nanoseconds that the best choices save in one call, or one entry to a loop.
    gains: HashMap<Part, f64>,
    seen: HashSet<Part>,
    lifted: usize,
    lifted_in_sequences: usize,
    depth: usize,
}

impl Selector<'_> {
    fn visit(&mut self, entries: impl Iterator<Item = Function>) -> Vec<Verdict> {
        let (mut work, mut verdicts): (Vec<Part>, _) =
            (entries.map(Part::Function).collect(), Vec::new());
        while let Some(part) = work.pop() {
            if !self.seen.insert(part) {
                continue;
            }
            let place = match part {
                Part::Function(_) => None,
                Part::Loop(of) => Some((of.header().function(), of.location())),
                Part::Sequence(host, index) => Some((host, self.sequences.of(host)[index].at)),
            };
            if let Some((host, at)) = place {
                self.gain(part);
                let Choice { outcome, looks_inside } =
                    self.choices.remove(&part).expect("a choice for each loop");
                let header = if let Part::Loop(of) = part { Some(of.header()) } else { None };
                verdicts.extend(outcome.map(|outcome| Verdict { host, header, at, outcome }));
                if !looks_inside {
                    continue;
                }
            }
            work.extend(self.inside(part).into_iter().rev().map(|(inner, _)| inner));
        }
        verdicts
    }

    fn shape(&mut self, function: Function) -> Rc<(Analyses, Profile)> {
        let shape = self.shapes.entry(function).or_insert_with(|| {
            let analyses = Analyses::of(function);
            let profile = Profile::of(self.program, function, &analyses);
            Rc::new((analyses, profile))
        });
        shape.clone()
    }

    /// The sequences, loops and calls directly inside `part`, with how often each is entered from one entry.
    fn inside(&mut self, part: Part) -> Vec<(Part, f64)> {
        let function = match part {
            Part::Function(function) | Part::Sequence(function, _) => function,
            Part::Loop(of) => of.header().function(),
        };
        if function.is_borrowed()
            || function.has(Place::Whole, "optnone")
            || !function.setting(GENERATED).is_empty()
        {
            return Vec::new();
        }
        let (analyses, profile) = &*self.shape(function);
        let (sequences, mut blocks) = (self.sequences.of(function), function.blocks());
        let (scope, entries) = match part {
            Part::Function(_) => (None, 1.0),
            Part::Loop(of) => {
                (Some(of), profile.frequency(of.header()) / cost::trips(analyses, of))
            }
            Part::Sequence(_, index) => {
                let (header, own) = (sequences[index].header, sequences[index].blocks());
                blocks.retain(|&block| block != header && own.contains(&block));
                (analyses.loop_for(header), profile.frequency(header))
            }
        };
        let frequency = |block: Block| profile.frequency(block) / entries.max(1e-300);
        let mut parts = Vec::new();
        for (index, sequence) in sequences.iter().enumerate() {
            if analyses.loop_for(sequence.header) == scope && blocks.contains(&sequence.header) {
                parts.push((Part::Sequence(function, index), frequency(sequence.header)));
                let own = sequence.blocks();
                blocks.retain(|block| !own.contains(block));
            }
        }
        for block in blocks {
            if let Some(inner) = analyses.loop_at(block).filter(|inner| inner.parent() == scope) {
                parts.push((Part::Loop(inner), frequency(block) / cost::trips(analyses, inner)));
            } else if analyses.loop_for(block) == scope {
                parts.extend(
                    block
                        .instructions()
                        .into_iter()
                        .filter_map(known_callee)
                        .map(|callee| (Part::Function(callee), frequency(block))),
                );
            }
        }
        parts
    }

    fn gain(&mut self, part: Part) -> f64 {
        if let Some(&known) = self.gains.get(&part) {
            return known;
        }
        // Recursion finds this until the answer is there.
        self.gains.insert(part, 0.0);
        self.depth += 1;
        let gain = match part {
            Part::Function(_) if self.depth > MOST_CALL_DEPTH => 0.0,
            Part::Function(_) => self.gain_inside(part),
            Part::Loop(of) => self.choose(of),
            Part::Sequence(host, index) => {
                self.choose_sequence(part, &self.sequences.of(host)[index])
            }
        };
        self.depth -= 1;
        self.gains.insert(part, gain);
        gain
    }

    fn gain_inside(&mut self, part: Part) -> f64 {
        self.inside(part).into_iter().map(|(inner, entries)| entries * self.gain(inner)).sum()
    }

    fn choose(&mut self, of: Loop) -> f64 {
        if marks::promises(of, Kind::LeaveAlone) {
            let choice = Choice { outcome: Some(Outcome::LeftAlone), looks_inside: false };
            self.choices.insert(Part::Loop(of), choice);
            return 0.0;
        }
        let (analyses, profile) = &*self.shape(of.header().function());
        let (iteration, trips) = (profile.iteration_cost(of), cost::trips(analyses, of));
        let most_trips = analyses.constant_most_backedges(of) as f64 + 1.0;
        let is_worth_a_look = self.profit == Profit::Ignored
            || (iteration >= LEAST_ITERATION
                && most_trips >= 3.0
                && iteration * most_trips >= LEAST_LOOP);
        let has_gate = of
            .instructions()
            .filter_map(Value::callee)
            .any(|callee| callee.setting(GENERATED) == "yes");
        let mut outcome =
            (is_worth_a_look && !has_gate).then(|| attempt(|hope| self.derive(analyses, of, hope)));

        let (mut gain, mut looks_inside) = (None, true);
        if let Some(Outcome::Planned(_, network)) = &outcome {
            let plan = &network.plan;
            // Lifting can find a count that LLVM has not.
            let is_counted =
                network.region.exits.values().any(|exit| exit.kind == ExitKind::Counted);
            let trips = if is_counted && analyses.most_backedges(of).is_none() {
                TYPICAL_SIZE
            } else {
                trips
            };
            // The first unit and the last overlap with nothing.
            let own = (iteration * (trips - 1.0) * (1.0 - 1.0 / plan.estimate.score())
                - ENTRY_COST)
                .max(0.0);
            let is_good = plan.estimate.speed_up(4) >= GOOD_SPEED_UP && trips >= 16.0;
            // The guess at the trip count says that this is too short, so the gate had better pay.
            let is_long_shot =
                iteration * trips < LEAST_LOOP && plan.estimate.speed_up(2) < LONG_SHOT_SPEED_UP;
            let is_long_shot = is_long_shot || cost::only_compares(analyses, of);
            if is_long_shot && self.profit == Profit::Required {
                outcome = Some(Outcome::LittleToGain);
            } else if is_good || own >= 0.95 * self.gain_inside(Part::Loop(of)) {
                let may_not_run =
                    cost::constant_trips(analyses, of).is_none() || !plan.guard.is_empty();
                (gain, looks_inside) = (Some(own), may_not_run && iteration >= LONG_ITERATION);
            } else if self.profit == Profit::Required {
                outcome = Some(Outcome::InnerLoopsWin);
            }
            looks_inside |= self.profit == Profit::Ignored && !is_good;
        }
        self.choices.insert(Part::Loop(of), Choice { outcome, looks_inside });
        gain.unwrap_or_else(|| self.gain_inside(Part::Loop(of)))
    }

    fn choose_sequence(&mut self, part: Part, sequence: &Sequence) -> f64 {
        let (analyses, profile) = &*self.shape(sequence.header.function());
        let cost = profile.cost_from(sequence.header, &sequence.blocks());
        let is_heavy = self.profit == Profit::Ignored || cost >= LEAST_LOOP;
        let mut nests = sequence.blocks().into_iter().filter_map(|block| analyses.loop_at(block));
        let mut outcome = ((is_heavy || self.explains_sequences)
            && !nests.any(|of| marks::promises(of, Kind::LeaveAlone))
            && sequence.is_connected(self.program, analyses))
        .then(|| attempt(|hope| self.derive_sequence(sequence, hope)));

        // The nests keep their own networks, for when the guard fails.
        let mut gain = self.gain_inside(part);
        if let Some(Outcome::Planned(_, network)) = &outcome {
            let estimate = &network.plan.estimate;
            // The nests' gains are in terms of this cost, which may not be the region's.
            let own = cost * (1.0 - 1.0 / estimate.score()) - ENTRY_COST;
            // Serial nests limit it on more cores, so such a sequence gets no benefit of the doubt.
            let is_pipeline = estimate.serial_share() > 0.5;
            if is_heavy && own > if is_pipeline { gain } else { SEQUENCE_SHARE_TO_WIN * gain } {
                gain = gain.max(own);
            } else if self.profit == Profit::Required
                // Under --force too, a weak sequence must not hide its nests' networks.
                || (gain > 0.0 && (is_pipeline || estimate.speed_up(2) < LONG_SHOT_SPEED_UP))
            {
                outcome =
                    Some(if gain > 0.0 { Outcome::InnerLoopsWin } else { Outcome::LittleToGain });
            }
        }
        let outcome = outcome
            .filter(|outcome| self.explains_sequences || matches!(outcome, Outcome::Planned(..)));
        self.choices.insert(part, Choice { outcome, looks_inside: true });
        gain
    }

    fn derive(&mut self, analyses: &Analyses, of: Loop, hope: Hope) -> Outcome {
        if self.lifted > MOST_LIFTED {
            return Outcome::OverBudget;
        }
        lift::lift(self.program, analyses, of, hope, &mut self.lifted)
            .map_or_else(Outcome::Unliftable, |(lifted, region)| self.plan(lifted, region))
    }

    fn derive_sequence(&mut self, sequence: &Sequence, hope: Hope) -> Outcome {
        if self.lifted_in_sequences > MOST_LIFTED_IN_SEQUENCES {
            return Outcome::OverBudget;
        }
        lift::lift_sequence(self.program, sequence, hope, &mut self.lifted_in_sequences)
            .map_or_else(Outcome::Unliftable, |(lifted, region)| self.plan(lifted, region))
    }

    fn plan(&self, mut lifted: Lifted, region: Region) -> Outcome {
        let is_sequence = lifted.boundary.is_sequence;
        match kpn_network::derive(region, self.profit) {
            Ok(network) if !crate::emit::errno_can_be_ordered(&network) => Outcome::ErrnoOrder,
            Ok(network) if self.is_static && !network.memory.claims.is_empty() => {
                Outcome::NeedsScheduler
            }
            Ok(network) => {
                // A loop that asks once cannot be timed against its network. One with a heavy
                // recurrence needs that test, and has no vectorisation to lose by it.
                lifted.boundary.asks_once &=
                    is_sequence || network.plan.estimate.serial_share() <= 0.25;
                Outcome::Planned(Box::new(lifted), Box::new(network))
            }
            Err(refused) => Outcome::Refused(Box::new(lifted), refused),
        }
    }
}

/// Derives a network with the help of a guard, or without where no guard can show enough.
fn attempt(mut derive: impl FnMut(Hope) -> Outcome) -> Outcome {
    match derive(Hope::Guarded) {
        Outcome::Refused(_, refused) if matches!(refused.refusal, Refusal::NotInvariant) => {
            derive(Hope::None)
        }
        Outcome::Unliftable(Obstacle::VainHope) => derive(Hope::None),
        outcome => outcome,
    }
}
