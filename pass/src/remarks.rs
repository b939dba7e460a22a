//! Says, in the terms of the source, what became of each loop and why.

mod refusals;
mod source;

use crate::lift::Lifted;
use crate::llvm::{Diagnostic, Location, Severity};
use crate::options::Options;
use crate::program::libc::{self, Bytes};
use crate::select::{Outcome, Verdict};
use kpn_network::{Effect, ExitMode, Network, Refusal, TaskId};
use std::collections::BTreeMap;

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
    let key = |remark: &Diagnostic| (remark.at.map(Location::point), remark.text.clone());
    remarks.sort_by_cached_key(key);
    remarks.dedup_by(|a, b| a.at.is_some() && key(a) == key(b));
    remarks.iter().for_each(Diagnostic::send);
}

pub fn compose(verdict: &Verdict, options: &Options) -> Diagnostic {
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
    let (severity, name, Message { title, labels, notes, help }) = match outcome {
        Outcome::Planned(lifted, planned) => {
            (Severity::Passed, c"Parallelised", network(lifted, planned, at, options))
        }
        _ => {
            let (name, reason) = refusals::reason(outcome, at);
            let is_our_fault = matches!(outcome, Outcome::Refused(_, refused) if matches!(refused.refusal, Refusal::Rejected(_)));
            let message =
                Message { title: format!("not parallelised: {}", reason.title), ..reason };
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

fn network(lifted: &Lifted, network: &Network, at: Option<Location>, options: &Options) -> Message {
    let (plan, estimate) = (&network.plan, &network.plan.estimate);
    let mut message = Message {
        title: format!("parallelised this loop into {} tasks", plan.tasks.len()),
        ..Message::default()
    };
    let (mut chain, depth) = (Vec::new(), naming_depth(lifted, network, at));
    for (number, (id, task)) in (1..).zip(plan.tasks.iter()) {
        let traits = format!(
            "{}, {:.0}%",
            if task.serial { "serial" } else { "replicable" },
            100.0 * estimate.share(id)
        );
        chain.push(format!("{} ({traits})", work(lifted, network, id, depth)));
        let own = lifted.instructions.iter().filter(|&(statement, instruction)| {
            plan.owner[statement] == id && instruction.location().is_some_and(|at| at.line() > 0)
        });
        let heaviest =
            own.max_by(|a, b| network.region.weight(a.0).total_cmp(&network.region.weight(b.0)));
        message.labels.push((
            heaviest.and_then(|(_, instruction)| instruction.location()),
            format!("task {number} ({traits})"),
        ));
    }
    let bound = estimate.speed_up(u32::MAX);
    let bound = if bound < 100.0 { format!("{bound:.1}x") } else { "over 100x".into() };
    message.notes = vec![
        chain.join(" -> "),
        format!("estimated speed-up {:.1}x on 2 cores, bound {bound}", estimate.speed_up(2)),
    ];
    message
        .notes
        .extend((!plan.guard.is_empty()).then(|| "pointers and sizes are checked on entry".into()));
    message.notes.extend(
        plan.exits
            .values()
            .any(|&mode| mode == ExitMode::Late)
            .then(|| "work past an exit is undone".into()),
    );
    if plan.reads_ahead(&network.region) && plan.tasks.values().any(|task| task.may_fail) {
        let mut inputs = lifted
            .instructions
            .values()
            .filter_map(|&instruction| libc::lookup(instruction))
            .filter(|call| call.effect == Effect::Input);
        let can_be_put_back =
            inputs.all(|call| call.delivery.is_some() || matches!(call.consumes, Bytes::Fixed(0)));
        message.notes.extend(match (can_be_put_back, options.read_ahead) {
            (true, true) => None,
            (true, false) => Some("on a pipe it runs sequentially, and `--read-ahead` allows reading ahead there".into()),
            (false, _) => Some("on a pipe it runs sequentially, as only what fread, fgets and getc take can be put back".into()),
        });
    }
    message
}

/// How far down the chain of calls the work divides, so that the tasks get different names.
fn naming_depth(lifted: &Lifted, network: &Network, at: Option<Location>) -> usize {
    let first = std::iter::successors(at, |inner| inner.inlined_at()).count();
    let is_divided = |&depth: &usize| {
        let mut weights: BTreeMap<Option<String>, f64> = BTreeMap::new();
        for (id, &instruction) in lifted.instructions.iter() {
            *weights.entry(source::inlined_function(instruction, depth)).or_default() +=
                network.region.weight(id);
        }
        let total: f64 = weights.values().sum();
        let heavy_tasks = network
            .plan
            .tasks
            .keys()
            .filter(|&task| network.plan.estimate.share(task) > 0.1)
            .count();
        heavy_tasks < 2
            || weights.iter().all(|(name, &weight)| name.is_none() || weight < 0.9 * total)
    };
    (first..first + 6).find(is_divided).unwrap_or(first)
}

/// Names the heaviest callees or lines of a task.
fn work(lifted: &Lifted, network: &Network, task: TaskId, depth: usize) -> String {
    let mut weights: BTreeMap<String, f64> = BTreeMap::new();
    let mut lines = Vec::new();
    for (id, &instruction) in
        lifted.instructions.iter().filter(|&(id, _)| network.plan.owner[id] == task)
    {
        let weight = network.region.weight(id);
        match source::callee_at(instruction, depth) {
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
    if names.is_empty() { "other work".into() } else { names.join(" + ") }
}
