//! Puts a refusal together from the trials' findings. It has a remedy only if the loop had a network
//! once all that it names was gone, and if each of those things has one.

use super::Message;
use super::advice::{self, Adviser};
use super::refusals::{self, Blame};
use crate::lift::Obstacle;
use crate::options::Options;
use crate::program::Program;
use crate::select::{Conclusion, Findings, Outcome, Verdict};
use kpn_network::Refusal;
use std::collections::HashSet;
use std::ffi::CStr;

/// Of a list that is not known to be enough.
const MOST_WITHOUT_REMEDY: usize = 3;
const MORE_EFFORT: usize = 16;
const MOST_EFFORT: usize = 1000;

type Reason = (&'static CStr, Message);

pub(super) fn describe(
    program: &Program,
    verdict: &Verdict,
    findings: &Findings,
    options: &Options,
) -> Reason {
    let (name, mut message) = obstacles(program, verdict, findings, options);
    if let Outcome::Refused(lifted, _) = &verdict.outcome {
        message.notes.extend(lifted.unused_hints.iter().map(|label| {
            format!("{label} does not apply, as its pointer is not always the start of one buffer")
        }));
    }
    message.notes.extend(findings.shared_register.iter().map(|register| {
        format!("'{register}' is used both before and after the work, so its devices look like one")
    }));
    // What the analysis suspects may be false, and this is not.
    if message.help.is_none()
        && matches!(verdict.outcome, Outcome::Refused(..) | Outcome::Unliftable(_))
    {
        message.notes.extend(advice::observed_flow(options, verdict.at));
    }
    (name, message)
}

fn obstacles(
    program: &Program,
    verdict: &Verdict,
    findings: &Findings,
    options: &Options,
) -> Reason {
    let (name, mut first) = refusals::reason(&verdict.outcome, verdict.at, program);
    let is_enough = findings.conclusion == Conclusion::Network;
    if let Some(proposal) = &findings.devices {
        if matches!(verdict.outcome, Outcome::Refused(..)) {
            let title = "its volatile accesses keep their order, with each other and with all memory that a device could reach".into();
            first = Message { title, ..Message::default() };
        }
        let is_only_calls = is_enough && findings.blockers.is_empty();
        let other = first.help.take().filter(|_| is_only_calls);
        let helps: Vec<String> = [advice::devices(proposal)].into_iter().chain(other).collect();
        return (name, Message { help: Some(helps.join("; or ")), ..first });
    }
    let mut reasons = found(program, verdict, findings);
    let is_tried = !reasons.is_empty();
    match &verdict.outcome {
        _ if name == c"Rejected" => return (name, first),
        Outcome::RunsOnce if findings.has_unknown_time && is_tried => {
            let mut reason = list(reasons, findings, options);
            reason.1.help = None;
            return reason;
        }
        Outcome::RunsOnce if is_enough && !is_tried => return (name, first),
        Outcome::RunsOnce => return (name, Message { help: None, ..first }),
        // What holds less of the work is the cause only if the loop has a network without it.
        Outcome::Refused(_, it) if matches!(it.refusal, Refusal::Communication) && !is_enough => {
            reasons.insert(0, (name, std::mem::take(&mut first)))
        }
        Outcome::Refused(..) | Outcome::Unliftable(_) => {}
        // These have a network already.
        _ => return (name, first),
    }
    // With nothing else in the way, the trial has only had more steps.
    if is_enough && (name == c"OverBudget" || !is_tried) {
        let (name, spent) = refusals::unliftable(&Obstacle::OverBudget, None, program.module);
        let effort = options.effort().saturating_mul(MORE_EFFORT).min(MOST_EFFORT);
        let help = Some(format!("compile with --effort={effort}"));
        reasons.push((name, Message { help, ..spent }));
    }
    if reasons.is_empty() {
        return (name, Message { help: None, ..first });
    }
    let (name, mut message) = list(reasons, findings, options);
    let may_hint = findings.yields_to_hints && findings.obstacles.is_empty();
    if let Some((lifted, region)) = findings.described.as_ref().filter(|_| may_hint) {
        let adviser = Adviser { program, options, verdict, lifted, region };
        message.help = adviser.help(&findings.blockers);
    }
    (name, message)
}

fn found(program: &Program, verdict: &Verdict, findings: &Findings) -> Vec<Reason> {
    let obstacles = findings.obstacles.iter();
    let mut reasons: Vec<Reason> =
        obstacles.map(|it| refusals::unliftable(it, verdict.at, program.module)).collect();
    let described = match (&findings.described, &verdict.outcome) {
        (Some((lifted, region)), _) => Some((lifted, region)),
        (None, Outcome::Refused(lifted, refused)) => Some((&**lifted, &refused.region)),
        _ => None,
    };
    if let Some((lifted, region)) = described {
        let blame = Blame { lifted, region, of: verdict.at };
        reasons.extend(findings.blockers.iter().map(|it| blame.refusal(&it.refusal)));
    }
    let mut told = HashSet::new();
    reasons.retain(|(_, it)| told.insert(it.title.clone()));
    reasons
}

/// One message, under the name of the first reason.
fn list(mut reasons: Vec<Reason>, findings: &Findings, options: &Options) -> Reason {
    let is_enough = findings.conclusion == Conclusion::Network;
    let helps: Option<Vec<String>> = reasons.iter().map(|(_, it)| it.help.clone()).collect();
    let shown = if is_enough || options.all_obstacles { usize::MAX } else { MOST_WITHOUT_REMEDY };
    let count = reasons.len();
    if shown < count {
        // One stray write is enough to put every bound in doubt.
        reasons.dedup_by(|a, b| a.0 == c"NotInvariant" && b.0 == a.0);
    }
    reasons.truncate(shown);
    let (name, mut message) = reasons.remove(0);
    for (_, more) in reasons {
        message.notes.push(format!("also, {}", more.title));
        message.labels.extend(more.labels);
    }
    message.notes.extend((shown < count).then(|| "--all-obstacles lists more".into()));
    // Alone, this refusal says so itself.
    if findings.conclusion == Conclusion::NoNetwork && (name != c"Communication" || count > 1) {
        message.notes.push("even without that, kpn finds no tasks that would gain".into());
    }
    let mut told = HashSet::new();
    message.help = helps.filter(|_| is_enough).map(|mut helps| {
        helps.retain(|help| told.insert(help.clone()));
        helps.join(", and ")
    });
    (name, message)
}
