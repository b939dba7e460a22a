//! Says, in the terms of the source, what became of each loop and why.

mod advice;
mod plans;
mod refusals;
pub mod source;

use crate::llvm::{Diagnostic, Location, Severity};
use crate::options::Options;
use crate::select::{Outcome, Verdict};
use kpn_network::Refusal;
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
    let key = |remark: &Diagnostic| (remark.at.map(Location::point), remark.text.clone());
    remarks.sort_by_cached_key(key);
    remarks.dedup_by(|a, b| a.at.is_some() && key(a) == key(b));
    remarks.iter().for_each(Diagnostic::send);
}

/// For a network inside a serial task.
pub fn compose_nested(verdict: &Verdict, options: &Options) -> Diagnostic {
    let mut remark = compose(verdict, options);
    remark.text += "; it runs inside a serial task, on the workers that that task leaves idle";
    remark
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

pub fn compose(verdict: &Verdict, options: &Options) -> Diagnostic {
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
            let (name, reason) = refusals::reason(outcome, at);
            let is_our_fault = matches!(outcome, Outcome::Refused(_, refused) if matches!(refused.refusal, Refusal::Rejected(_)));
            let first = reason.title.clone();
            let mut message = Message { title: format!("not parallelised: {first}"), ..reason };
            if let Some(proposal) = &verdict.devices {
                message.help = Some(advice::devices(proposal));
                if matches!(outcome, Outcome::Refused(..)) {
                    let title = "not parallelised: its volatile accesses keep their order, with each other and with all memory that a device could reach".into();
                    message = Message { title, help: message.help, ..Message::default() };
                }
            } else if let Some((help, hint)) = message.help.as_mut().zip(advice::hint(outcome, at))
            {
                *help += &format!(", or give the hint {{ {} }}", hint.keys().join(", "));
            }
            if options.all_obstacles {
                let mut told = HashSet::from([first]);
                for more in refusals::further(verdict)
                    .into_iter()
                    .filter(|it| told.insert(it.title.clone()))
                {
                    message.notes.push(format!("also, {}", more.title));
                    message.labels.extend(more.labels);
                }
            }
            (if is_our_fault { Severity::Warning } else { Severity::Missed }, name, message)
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
