//! Says, in the terms of the source, what became of each loop and why.

mod refusals;
mod source;

use crate::lift::Lifted;
use crate::llvm::{Function, Location, Severity};
use crate::options::Options;
use crate::select::{Outcome, Verdict};
use kpn_network::{ExitMode, Network, Refusal, TaskId};
use std::collections::BTreeMap;
use std::ffi::CStr;

/// Text and places only, so that it can be sent after the code has changed.
pub struct Remark {
    severity: Severity,
    host: Function,
    at: Option<Location>,
    name: &'static CStr,
    text: String,
}

/// In the order of the source, and once for all the places that a loop was inlined into.
pub fn send(mut remarks: Vec<Remark>) {
    let key = |remark: &Remark| {
        (remark.at.map(|at| (at.file(), at.line(), at.column())), remark.text.clone())
    };
    remarks.sort_by_cached_key(key);
    remarks.dedup_by(|a, b| a.at.is_some() && key(a) == key(b));
    for Remark { severity, host, at, name, text } in remarks {
        host.module().diagnose(severity, host, at, name, &text);
    }
}

pub fn compose(verdict: &Verdict, options: &Options) -> Remark {
    let Verdict { host, at, ref outcome } = *verdict;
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
    let (severity, name, text) = match outcome {
        Outcome::Planned(lifted, planned) => {
            (Severity::Passed, c"Parallelised", network(lifted, planned, at))
        }
        _ => {
            let (name, reason) = refusals::reason(outcome, at);
            let is_our_fault = matches!(outcome, Outcome::Refused(_, refused) if matches!(refused.refusal, Refusal::Rejected(_)));
            (
                if is_our_fault { Severity::Warning } else { Severity::Missed },
                name,
                format!("not parallelised: {reason}"),
            )
        }
    };
    Remark { severity, host, at, name, text }
}

fn network(lifted: &Lifted, network: &Network, at: Option<Location>) -> String {
    let (plan, estimate) = (&network.plan, &network.plan.estimate);
    let task = |(id, task): (TaskId, &kpn_network::Task)| {
        let kind = if task.serial { "serial" } else { "replicable" };
        format!("{} ({kind}, {:.0}%)", work(lifted, network, id, at), 100.0 * estimate.share(id))
    };
    let bound = estimate.speed_up(u32::MAX);
    let bound = if bound < 100.0 { format!("{bound:.1}x") } else { "over 100x".into() };
    let tasks: Vec<String> = plan.tasks.iter().map(task).collect();
    let mut text =
        format!("parallelised this loop into {} tasks: {}; ", tasks.len(), tasks.join(" -> "));
    text += &format!("estimated speed-up {:.1}x on 2 cores, bound {bound}", estimate.speed_up(2));
    if !plan.guard.is_empty() {
        text += "; pointers and sizes are checked on entry";
    }
    if plan.exits.values().any(|&mode| mode == ExitMode::Late) {
        text += "; work past an exit is undone";
    }
    text
}

/// Names the heaviest callees or lines of a task.
fn work(lifted: &Lifted, network: &Network, task: TaskId, at: Option<Location>) -> String {
    let mut weights: BTreeMap<String, f64> = BTreeMap::new();
    let mut lines = Vec::new();
    for (id, &instruction) in
        lifted.instructions.iter().filter(|&(id, _)| network.plan.owner[id] == task)
    {
        let weight = network.region.weight(id);
        match source::callee_within(instruction, at) {
            Some(callee) => *weights.entry(callee).or_default() += weight,
            None => lines.extend(
                instruction
                    .location()
                    .map(Location::line)
                    .filter(|&line| line > 0 && weight > 0.0)
                    .map(|line| (line, weight)),
            ),
        }
    }
    if let (Some(first), Some(last)) =
        (lines.iter().map(|line| line.0).min(), lines.iter().map(|line| line.0).max())
    {
        let name =
            if first == last { format!("line {first}") } else { format!("lines {first}-{last}") };
        weights.insert(name, lines.iter().map(|line| line.1).sum());
    }
    let total: f64 = weights.values().sum();
    let mut heavy: Vec<(String, f64)> = weights.into_iter().collect();
    heavy.sort_by(|a, b| b.1.total_cmp(&a.1));
    let names: Vec<String> = heavy
        .into_iter()
        .take(3)
        .filter(|(_, weight)| *weight >= 0.1 * total)
        .map(|(name, _)| name)
        .collect();
    if names.is_empty() { "loop control".into() } else { names.join(" + ") }
}
