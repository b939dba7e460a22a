//! Says, in the terms of the source, what became of each loop and why.

mod advice;
mod diagnosis;
mod plans;
mod refusals;
pub mod source;

use crate::llvm::{Diagnostic, Location, Severity};
use crate::options::Options;
use crate::program::Program;
use crate::select::{Findings, Outcome, Verdict};
use std::collections::HashSet;

/// What there is to say of a loop. The one-line remark is made of it, and `kpn explain` gets the
/// parts through the optimisation record.
#[derive(Default)]
struct Message {
    title: String,
    labels: Vec<(Option<Location>, String)>,
    notes: Vec<String>,
    help: Option<String>,
}

/// In the order of the source, and once for all the places that a loop was inlined into.
pub fn send(mut remarks: Vec<Diagnostic>) {
    let is_in_library = |at: Option<Location>| at.is_some_and(Location::is_in_standard_header);
    for remark in &mut remarks {
        remark.at = remark.at.map(source::in_own_code);
        if remark.severity != Severity::Missed && is_in_library(remark.at) {
            remark.at = source::own_call_of(remark.function).or(remark.at);
        }
        remark.details.iter_mut().for_each(|(.., at)| *at = at.map(source::in_own_code));
        remark.details.retain(|&(.., at)| !is_in_library(at));
    }
    // The user cannot change the library's loops.
    remarks.retain(|it| it.severity != Severity::Missed || !is_in_library(it.at));
    // Another copy of the loop may have had a closer look.
    let is_vague = |it: &Diagnostic| [c"OverBudget", c"RunsOnce", c"TooShort"].contains(&it.name);
    let point = |it: &Diagnostic| it.at.map(Location::point);
    let is_reasoned = |it: &&Diagnostic| it.severity == Severity::Missed && !is_vague(it);
    let reasoned: HashSet<_> = remarks.iter().filter(is_reasoned).filter_map(point).collect();
    remarks.retain(|it| !is_vague(it) || point(it).is_none_or(|at| !reasoned.contains(&at)));
    let key = |remark: &Diagnostic| (remark.at.map(Location::point), remark.text.clone());
    remarks.sort_by_cached_key(key);
    remarks.dedup_by(|a, b| a.at.is_some() && key(a) == key(b));
    remarks.iter().for_each(Diagnostic::send);
}

/// For a network inside a serial task.
pub fn compose_nested(program: &Program, verdict: &Verdict, options: &Options) -> Diagnostic {
    let mut remark = compose(program, verdict, &Findings::default(), options);
    remark.text += "; it runs inside a serial task, on the workers that that task leaves idle";
    remark
}

/// In place of the remark on a network that its static mapping does not use.
pub fn unmapped(verdict: &Verdict) -> Diagnostic {
    let text = "not parallelised: it is fast enough as it is, or no mapping onto these cores gains"
        .to_owned();
    let details = vec![(c"Title", text.clone(), None)];
    Diagnostic {
        at: verdict.at,
        details,
        ..Diagnostic::general(Severity::Missed, verdict.host, c"Unmapped", text)
    }
}

/// A warning for each `cut` hint that the loop's network does not follow.
pub fn impossible_cuts(verdict: &Verdict) -> Vec<Diagnostic> {
    let (lifted, network) = match &verdict.outcome {
        Outcome::Planned(lifted, network) => (lifted, Some(network)),
        Outcome::Refused(lifted, _) => (lifted, None),
        _ => return Vec::new(),
    };
    let is_made = |index: usize| {
        network.is_some_and(|it| it.plan.is_cut_at(&it.region, it.region.cuts[index]))
    };
    let missed = lifted.cuts.iter().enumerate().filter(|&(index, _)| !is_made(index));
    let warning = |(_, label)| {
        let text = format!(
            "{label} cannot be followed: the work before it depends on the work after it, or no buffer can hold what crosses it"
        );
        Diagnostic {
            at: verdict.at,
            ..Diagnostic::general(Severity::Warning, verdict.host, c"Cut", text)
        }
    };
    missed.filter(|_| verdict.header.is_some()).map(warning).collect()
}

pub fn compose(
    program: &Program,
    verdict: &Verdict,
    findings: &Findings,
    options: &Options,
) -> Diagnostic {
    let Verdict { host, at, ref outcome, .. } = *verdict;
    let heading = || {
        format!(
            "== loop in {}{}",
            host.name(),
            at.map_or(String::new(), |at| format!(", line {}", at.line()))
        )
    };
    match outcome {
        Outcome::Planned(_, network) if options.dump => eprint!("{}\n{network}", heading()),
        Outcome::Refused(_, refused) if options.dump => eprint!("{}\n{refused}", heading()),
        _ => {}
    }
    if let (true, Outcome::Planned(lifted, _) | Outcome::Refused(lifted, _)) =
        (options.dump_ir, outcome)
    {
        eprintln!("{}", heading());
        lifted.function.dump();
    }
    let (severity, name, Message { title, labels, notes, help }) = match outcome {
        Outcome::Planned(lifted, planned) => {
            (Severity::Passed, c"Parallelised", plans::describe(lifted, planned, at, options))
        }
        _ => {
            let (name, mut message) = diagnosis::describe(program, verdict, findings, options);
            message.title.insert_str(0, "not parallelised: ");
            (if name == c"Rejected" { Severity::Warning } else { Severity::Missed }, name, message)
        }
    };
    let text =
        [&title].into_iter().chain(&notes).chain(&help).cloned().collect::<Vec<_>>().join("; ");
    let mut details = vec![(c"Title", title, None)];
    details.extend(
        labels
            .into_iter()
            .filter(|(at, label)| !label.is_empty() && at.is_some_and(|at| at.line() > 0))
            .map(|(at, label)| (c"Label", label, at)),
    );
    details.extend(
        notes
            .into_iter()
            .map(|note| (c"Note", note, None))
            .chain(help.map(|help| (c"Help", help, None))),
    );
    Diagnostic { severity, function: host, at, name, text, details }
}
