//! Lifts and plans one part by itself, within the budget.

use super::parts::Scope;
use super::{LEAST_ITERATION, LEAST_LOOP, LONG_SHOT_SPEED_UP, Outcome, Selector, standalone};
use crate::edit::GENERATED;
use crate::hints::marks;
use crate::lift::{self, LiftRequest, Lifted, Obstacle, Variant};
use crate::llvm::{Block, Loop, Value};
use crate::model;
use crate::sequences::Sequence;
use kpn_hints::Kind;
use kpn_network::{Cause, Dependence, Effect, Network, Profit, Refusal, Region};
use std::collections::HashSet;

/// Of the program's time, for a loop with very short iterations.
const SHARE_OF_SHORT_LOOP: f64 = 0.1;

type Lift = Result<(Lifted, Region), Obstacle>;

impl Selector<'_> {
    pub(super) fn outcome(&mut self, part: Scope) -> Option<Outcome> {
        self.outcomes.remove(&part).unwrap_or_else(|| match part {
            Scope::Function(_) => None,
            Scope::Loop(of) => self.try_loop(of),
            Scope::Sequence(host, index) => {
                self.try_sequence(part, &self.sequences.of(host)[index])
            }
        })
    }

    fn try_loop(&mut self, of: Loop) -> Option<Outcome> {
        if !self.tasks.is_empty() && !self.may_nest(of) {
            return None;
        }
        if marks::promises(of, Kind::LeaveAlone) {
            return Some(Outcome::LeftAlone);
        }
        let (analyses, profile) = &*self.shape(of.header().function());
        let iteration = profile.iteration_cost(of);
        let most_trips = analyses.constant_most_backedges(of) as f64 + 1.0;
        let has_share =
            self.share(Scope::Loop(of)).is_some_and(|share| share >= SHARE_OF_SHORT_LOOP);
        let is_worth_a_look = self.profit == Profit::Ignored
            || ((iteration >= LEAST_ITERATION || has_share)
                && most_trips >= 3.0
                && iteration * most_trips >= LEAST_LOOP);
        if is_worth_a_look && self.profit == Profit::Required && self.is_set_up(Scope::Loop(of)) {
            return Some(Outcome::RunsOnce);
        }
        let program = self.program;
        (is_worth_a_look && !has_gate(of)).then_some(())?;
        let lift = |request: &mut LiftRequest| lift::lift(program, analyses, of, request);
        let (outcome, blocks) = (self.attempt(lift), of.blocks().into_iter().collect());
        if let Outcome::Planned(lifted, network) = &outcome
            && self.may_stand_alone()
            && standalone::is_in_sight(lifted, network, self.profit == Profit::Ignored)
        {
            let (whole, _) = self.attempt_with(lift, Variant::Whole);
            let whole = self.settle_lines(whole, &blocks);
            if whole.stands_alone() {
                return Some(whole);
            }
        }
        Some(self.settle_lines(outcome, &blocks))
    }

    /// For a loop that was not worth a look, but takes much of the program's time.
    pub(super) fn excuse(&mut self, part: Scope) -> Option<Outcome> {
        let Scope::Loop(of) = part else { return None };
        // The profiler follows each loop that has a verdict.
        let is_hot = self.share(part)? >= SHARE_OF_SHORT_LOOP && !self.options.surveys();
        let (analyses, _) = &*self.shape(of.header().function());
        let trips = analyses.constant_most_backedges(of).saturating_add(1);
        (is_hot && !has_gate(of)).then(|| Outcome::TooShort { trips, ns: self.duration(part) })
    }

    /// The outer run accounts for streams, generators and the heap.
    fn may_nest(&self, of: Loop) -> bool {
        let is_plain = |call| self.program.effects(call).is_ok_and(|it| it.effect == Effect::None);
        (of.parent().is_some() || !self.tasks.contains(&of.header().function()))
            && of.instructions().filter(|it| it.is_call()).all(is_plain)
    }

    fn try_sequence(&mut self, part: Scope, sequence: &Sequence) -> Option<Outcome> {
        let ((analyses, _), program) = (&*self.shape(sequence.header.function()), self.program);
        let mut nests = sequence.blocks().into_iter().filter_map(|block| analyses.loop_at(block));
        ((self.is_heavy(part) || self.explains_sequences)
            && !nests.any(|of| marks::promises(of, Kind::LeaveAlone))
            && sequence.is_connected(program, analyses))
        .then_some(())?;
        let outcome = self.attempt(|request| lift::lift_sequence(program, sequence, request));
        Some(self.settle_lines(outcome, &sequence.blocks()))
    }

    /// The tools that check a network need its loop beside it.
    pub(super) fn may_stand_alone(&self) -> bool {
        self.is_static && !(self.is_audited || self.options.compare || self.options.instruments())
    }

    /// Keeps the circular buffers that the runtime can have, and that save memory under a static mapping.
    fn settle_lines(&self, outcome: Outcome, blocks: &HashSet<Block>) -> Outcome {
        let Outcome::Planned(mut lifted, mut network) = outcome else { return outcome };
        network.retain_lines(|it, lines| {
            let symbols = &it.region.symbols;
            // The hosted runtime can do without a ring in a run whose sizes do not suit one.
            let may_hold = |margin| !self.is_static && model::assume(margin, symbols) >= 0.0;
            lines.margins(symbols, &it.plan).iter().all(may_hold)
        });
        if self.is_static {
            if self.may_stand_alone()
                && model::always_fits(self.program, &lifted, &network, self.options)
            {
                lifted.removed = standalone::removable(self.program, &lifted, &network, blocks);
            }
            // A chain that pauses would have to write back, and only Linux leaves unused frames unmapped.
            let is_worth_it = network.region.is_sequence()
                && !self.is_bare_metal
                && self.options.memory.is_none();
            network.retain_lines(|_, lines| {
                is_worth_it
                    || lifted.roots[lines.span.base].is_some_and(|it| lifted.removed.contains(&it))
            });
        }
        Outcome::Planned(lifted, network)
    }

    pub(super) fn needs_gain(&self) -> bool {
        self.profit == Profit::Required
    }

    pub(super) fn is_heavy(&mut self, sequence: Scope) -> bool {
        self.profit == Profit::Ignored
            || (self.duration(sequence) >= LEAST_LOOP && !self.is_set_up(sequence))
    }

    fn attempt(&mut self, lift: impl Fn(&mut LiftRequest) -> Lift) -> Outcome {
        let speed_up = |outcome: &Outcome| match outcome {
            Outcome::Planned(_, network) => network.plan.estimate.speed_up(2),
            _ => 1.0,
        };
        let (outcome, alternatives) = self.attempt_with(&lift, Variant::Usual);
        if speed_up(&outcome) >= LONG_SHOT_SPEED_UP {
            return outcome;
        }
        // A stream whose sizes do change would lose the first network, so another has to promise much.
        let mut others =
            alternatives.into_iter().map(|variant| self.attempt_with(&lift, variant).0);
        others.find(|other| speed_up(other) >= LONG_SHOT_SPEED_UP).unwrap_or(outcome)
    }

    /// Also tells which other variants there are.
    fn attempt_with(
        &mut self,
        lift: impl Fn(&mut LiftRequest) -> Lift,
        variant: Variant,
    ) -> (Outcome, Vec<Variant>) {
        let mut request = LiftRequest::new(self.budget.largest_region());
        (request.is_audited, request.variant) = (self.is_audited, variant);
        request.needs_gain = self.needs_gain();
        let lifted = lift(&mut request);
        self.budget.lifted(request.used);
        let outcome =
            lifted.map_or_else(Outcome::Unliftable, |(lifted, region)| self.plan(lifted, region));
        let may_be_held_by_exit = match &outcome {
            Outcome::Refused(_, refused) => matches!(
                refused.refusal,
                Refusal::Serial {
                    blocker: Dependence { cause: Cause::Exit(_) | Cause::Commit(_), .. },
                    ..
                }
            ),
            other => matches!(other, Outcome::Planned(..)),
        };
        if may_be_held_by_exit {
            request.alternatives.append(&mut request.with_fewer_exits);
        }
        match outcome {
            Outcome::Planned(..) => (outcome, request.alternatives),
            _ if request.fell_short => (Outcome::Unliftable(Obstacle::OverBudget), Vec::new()),
            _ => (outcome, request.alternatives),
        }
    }

    /// The static runtime cannot take draws back.
    pub(super) fn suit_runtime(&self, region: &mut Region) {
        let draws = region.statements.values_mut().filter(|it| it.effect == Effect::Random);
        draws.filter(|_| self.is_static).for_each(|draw| draw.effect = Effect::Hidden);
    }

    pub(super) fn needs_scheduler(&self, network: &Network) -> bool {
        self.is_static && !network.memory.claims.is_empty()
    }

    /// The calling thread could wait for a device while a later task needs it.
    pub(super) fn needs_cores(&self, network: &Network) -> bool {
        !self.is_static
            && network.region.device_batch().is_some()
            && network.plan.tasks.values().skip(1).any(|task| task.on_caller)
    }

    fn plan(&mut self, mut lifted: Lifted, mut region: Region) -> Outcome {
        self.suit_runtime(&mut region);
        let is_sequence = lifted.boundary.is_sequence;
        match self.budget.solving(|steps| kpn_network::derive_within(region, self.profit, steps)) {
            Ok(network) if !crate::emit::errno_can_be_ordered(&network) => Outcome::ErrnoOrder,
            Ok(network)
                if self.is_bare_metal
                    && is_sequence
                    && network.plan.reads_ahead(&network.region) =>
            {
                Outcome::InnerLoopsWin
            }
            Ok(network) if self.needs_scheduler(&network) => Outcome::NeedsScheduler,
            Ok(network) if self.needs_cores(&network) => Outcome::NeedsCores,
            Ok(network) => {
                // A loop that asks once cannot be timed against its network. One with a heavy
                // recurrence needs that test, and has no vectorisation to lose by it.
                lifted.boundary.asks_once &= is_sequence
                    || lifted.boundary.is_whole
                    || network.plan.estimate.serial_share() <= 0.25;
                Outcome::Planned(Box::new(lifted), Box::new(network))
            }
            Err(refused) => Outcome::Refused(Box::new(lifted), refused),
        }
    }
}

fn has_gate(of: Loop) -> bool {
    of.instructions().filter_map(Value::callee).any(|callee| callee.setting(GENERATED) == "yes")
}
