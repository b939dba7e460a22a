//! Finds what keeps a loop sequential by trying: obstacles are taken away until the planner finds
//! a network, and then each is put back to see if it matters.
//!
//! Trials come after all choices, have a budget of their own and leave nothing in the module, so
//! asking for remarks does not change the code.

use super::{Outcome, Selector, Verdict};
use crate::budget::{Budget, Heat};
use crate::lift::devices::{Caution, Proposal};
use crate::lift::{self, LiftRequest, Lifted, Obstacle};
use crate::llvm::{Function, Loop, Value};
use crate::program::effects::{Opaque, OpaqueKind};
use crate::program::flow;
use kpn_network::{Blocker, Effect, Profit, Refused, Region};
use std::cmp::Reverse;
use std::collections::HashSet;
use std::panic::{self, AssertUnwindSafe};

/// The instructions of a loop that is searched for devices.
const MOST_WITH_DEVICES: usize = 8000;
/// Each round takes away all that the planner then blames.
const MOST_ROUNDS: usize = 8;
const MOST_BLOCKERS: usize = 24;
/// So many loops, the longest first, may use the budget's reserve.
const HOT_LOOPS: usize = 4;
const WIDE_LOOPS: usize = 2;
/// A loop is planned this many times in a trial that goes well.
const USUAL_PLANS: usize = 4;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Conclusion {
    /// The trials did not run, or not to their end.
    #[default]
    Open,
    /// Without the obstacles and the blockers, the loop has a network.
    Network,
    /// Even without them it has none.
    NoNetwork,
}

#[derive(Default)]
pub struct Findings {
    /// The `device` hints that would give it a network.
    pub devices: Option<Proposal>,
    /// If there are none, a register that keeps its devices from being told apart.
    pub shared_register: Option<String>,
    pub obstacles: Vec<Obstacle>,
    /// The loop without those, which the blockers refer to, unless they refer to the verdict's.
    pub described: Option<(Lifted, Region)>,
    pub blockers: Vec<Blocker>,
    pub conclusion: Conclusion,
    /// A hint for each blocker gives a network.
    pub yields_to_hints: bool,
    /// It calls through pointers, so its estimated time may be far too short.
    pub has_unknown_time: bool,
}

/// The findings for each verdict. They refer to copies of loops, which are erased with them.
pub struct Trials {
    pub findings: Vec<Findings>,
    added: Vec<Function>,
}

impl Drop for Trials {
    fn drop(&mut self) {
        self.added.iter().filter(|it| it.has_body()).for_each(|it| it.gut());
        self.added.iter().filter(|it| it.value().users().is_empty()).for_each(|it| it.erase());
    }
}

enum Attempt {
    Pays,
    /// It has a network that would not be used.
    Weak,
    Refused(Box<Refused>),
    OverBudget,
}

impl Selector<'_> {
    pub(super) fn run_trials(&mut self, verdicts: &[Verdict]) -> Trials {
        let mut findings: Vec<Findings> = verdicts.iter().map(|_| Findings::default()).collect();
        let (module, options) = (self.program.module, self.options);
        if !(module.wants_missed_remarks() || options.surveys()) {
            return Trials { findings, added: Vec::new() };
        }
        let before: HashSet<Function> = module.functions().into_iter().collect();
        self.budget = Budget::for_trials(options);
        let mut queue = Vec::new();
        for (index, verdict) in verdicts.iter().enumerate() {
            let (analyses, _) = &*self.shape(verdict.host);
            let Some(of) = verdict.header.and_then(|it| analyses.loop_at(it)) else { continue };
            if !matches!(
                verdict.outcome,
                Outcome::Refused(..) | Outcome::Unliftable(_) | Outcome::RunsOnce
            ) {
                continue;
            }
            let is_unknown = matches!(verdict.outcome, Outcome::RunsOnce) && calls_by_pointer(of);
            findings[index].has_unknown_time = is_unknown;
            queue.push((if is_unknown { f64::MAX } else { verdict.time }, index, of));
        }
        queue.sort_by(|a, b| b.0.total_cmp(&a.0));
        let widest = widest(verdicts, &queue);
        for (rank, (_, index, of)) in queue.into_iter().enumerate() {
            self.budget.heat =
                if rank < HOT_LOOPS || widest.contains(&index) { Heat::Hot } else { Heat::Cold };
            let (outcome, has_unknown_time) =
                (&verdicts[index].outcome, findings[index].has_unknown_time);
            // A fault in a trial must not cost the file its networks.
            let found = panic::catch_unwind(AssertUnwindSafe(|| self.examine(of, outcome)));
            findings[index] = Findings { has_unknown_time, ..found.unwrap_or_default() };
        }
        let added = module.functions().into_iter().filter(|it| !before.contains(it)).collect();
        Trials { findings, added }
    }

    fn examine(&mut self, of: Loop, outcome: &Outcome) -> Findings {
        let mut found = Findings::default();
        found.devices = self.propose_devices(of, outcome, &mut found.shared_register);
        let room = self.budget.largest_region();
        // On a hosted system, what looks like a driver may as well be a function of another file.
        let may_be_elsewhere = !(self.is_static || self.is_firmware())
            && matches!(
                outcome,
                Outcome::Unliftable(Obstacle::Opaque(Opaque { kind: OpaqueKind::Unseen(_), .. }))
            );
        let is_hot = self.budget.heat == Heat::Hot;
        match outcome {
            _ if found.devices.is_some() && !may_be_elsewhere => return found,
            // It has no reason at all yet.
            Outcome::Unliftable(Obstacle::OverBudget) if is_hot => {}
            _ if room == 0 => return found,
            Outcome::Refused(_, it) if USUAL_PLANS * it.region.statements.len() > 2 * room => {
                if it.region.statements.len() <= 2 * room {
                    self.budget.lifted(it.region.statements.len() / USUAL_PLANS);
                    found.blockers = it.blockers();
                }
                return found;
            }
            _ => {}
        }
        // A hot loop is at least lifted whole.
        let mut request = LiftRequest::new(if is_hot { usize::MAX } else { room });
        request.overlooked = Some(Vec::new());
        let described = self.lift_again(of, &mut request);
        self.budget.lifted(request.used);
        if request.fell_short || matches!(described, Err(Obstacle::OverBudget)) {
            return found;
        }
        found.obstacles = request.overlooked.unwrap_or_default();
        match described {
            Ok(_) if room == 0 && !found.obstacles.is_empty() => {}
            Ok((lifted, region)) => {
                found.conclusion = self.find_blockers(of, &lifted, &region, &mut found.blockers);
                let mut hinted = region.clone();
                found.yields_to_hints = found.conclusion == Conclusion::Network
                    && !found.blockers.is_empty()
                    && found.blockers.iter().all(|it| it.hint(&mut hinted))
                    && matches!(self.try_region(of, &lifted, hinted), Attempt::Pays);
                found.described = Some((lifted, region));
            }
            Err(lasting) => found.obstacles.push(lasting),
        }
        found
    }

    fn lift_again(
        &mut self,
        of: Loop,
        request: &mut LiftRequest,
    ) -> Result<(Lifted, Region), Obstacle> {
        let (analyses, _) = &*self.shape(of.header().function());
        request.needs_gain = self.needs_gain();
        lift::lift(self.program, analyses, of, request)
    }

    fn find_blockers(
        &mut self,
        of: Loop,
        lifted: &Lifted,
        region: &Region,
        blockers: &mut Vec<Blocker>,
    ) -> Conclusion {
        let mut without = |blockers: &[Blocker]| {
            // A hot loop is also planned at least once.
            let is_granted = blockers.is_empty() && self.budget.heat == Heat::Hot;
            if !is_granted && region.statements.len() > 2 * self.budget.largest_region() {
                return Attempt::OverBudget;
            }
            let mut region = region.clone();
            blockers.iter().for_each(|it| it.waiver.apply(&mut region));
            self.try_region(of, lifted, region)
        };
        for round in 1.. {
            let known = blockers.len();
            match without(blockers) {
                Attempt::Pays => break,
                Attempt::Weak => return Conclusion::NoNetwork,
                Attempt::OverBudget => return Conclusion::Open,
                Attempt::Refused(refused) => {
                    for blocker in refused.blockers() {
                        if blockers.iter().all(|it| it.waiver != blocker.waiver) {
                            blockers.push(blocker);
                        }
                    }
                }
            }
            if blockers.len() == known {
                return Conclusion::NoNetwork;
            }
            if round == MOST_ROUNDS || blockers.len() > MOST_BLOCKERS {
                return Conclusion::Open;
            }
        }
        // The planner's blame is a guess. Where either of two would do, the weightier stays.
        for index in (0..blockers.len()).rev() {
            let spared = blockers.remove(index);
            if blockers.is_empty() || !matches!(without(blockers), Attempt::Pays) {
                blockers.insert(index, spared);
            }
        }
        Conclusion::Network
    }

    fn try_region(&mut self, of: Loop, lifted: &Lifted, mut region: Region) -> Attempt {
        self.suit_runtime(&mut region);
        let size = region.statements.len();
        // Even under `--force`, a remedy has to lead to a gain.
        let derive = |steps: &mut _| kpn_network::derive_within(region, Profit::Required, steps);
        let derived = self.budget.solving(derive);
        self.budget.lifted(size);
        match derived {
            Err(refused) => Attempt::Refused(refused),
            Ok(network) if self.needs_scheduler(&network) => Attempt::Weak,
            Ok(network) if self.prospects(of, lifted, &network).weakness.is_some() => Attempt::Weak,
            Ok(_) => Attempt::Pays,
        }
    }

    fn is_firmware(&self) -> bool {
        self.program.processor.is_bare_metal || !self.program.devices.is_empty()
    }

    /// Plans a loop as if hints named the devices that it seems to have.
    fn propose_devices(
        &mut self,
        of: Loop,
        outcome: &Outcome,
        shared_register: &mut Option<String>,
    ) -> Option<Proposal> {
        let program = self.program;
        // With no pointer to work on, a function that is not here has to be about the outside.
        let may_be_driver = |name: &String| {
            let parameters = program.module.function(name).map(Function::parameters);
            parameters.is_some_and(|all| all.iter().all(|it| !it.ty().is_pointer()))
        };
        let is_firmware = self.is_firmware();
        let has_signs = match outcome {
            Outcome::Refused(_, it) => {
                is_firmware || it.region.statements.values().any(|it| it.effect == Effect::Volatile)
            }
            Outcome::Unliftable(Obstacle::Opaque(Opaque { kind, .. })) => match kind {
                _ if is_firmware => true,
                OpaqueKind::Unseen(name) => self.is_static || may_be_driver(name),
                _ => of.instructions().any(|it| it.is_access() && it.is_volatile()),
            },
            _ => false,
        };
        has_signs.then_some(())?;
        [Caution::High, Caution::Low].into_iter().find_map(|caution| {
            let mut request = LiftRequest::new(MOST_WITH_DEVICES);
            request.proposes = Some(caution);
            let lifted = self.lift_again(of, &mut request);
            let mut proposal = request.proposal?;
            *shared_register = proposal.shared_register.take();
            let network = kpn_network::derive(lifted.ok()?.1, self.profit).ok()?;
            *shared_register = None;
            Some(Proposal { needs_cores: self.needs_cores(&network), ..proposal })
        })
    }
}

fn calls_by_pointer(of: Loop) -> bool {
    let is_by_pointer =
        |it: Value| it.is_call() && !it.is_inline_assembly() && !it.called().is_constant();
    flow::code_reached(of.blocks()).any(is_by_pointer)
}

/// Of the loops that the budget has left without a reason, those that come to the most code. They are
/// a large program's main loops, whatever the estimates say.
fn widest(verdicts: &[Verdict], queue: &[(f64, usize, Loop)]) -> Vec<usize> {
    let is_open =
        |index: usize| matches!(verdicts[index].outcome, Outcome::Unliftable(Obstacle::OverBudget));
    let mut open: Vec<_> = queue.iter().filter(|it| is_open(it.1)).collect();
    open.sort_by_cached_key(|(.., of)| Reverse(flow::code_reached(of.blocks()).count()));
    open.into_iter().take(WIDE_LOOPS).map(|&(_, index, _)| index).collect()
}
