//! Gives the loops inside a heavy serial task networks of their own, for the workers that the task
//! leaves idle. To the analyses, a task is a function like any other that the runtime may call.

use crate::budget::Budget;
use crate::edit::{Backup, GENERATED};
use crate::emit::{self, Runtime};
use crate::llvm::{Diagnostic, Function};
use crate::model::Sizes;
use crate::options::Options;
use crate::program::Program;
use crate::remarks;
use crate::select::{self, LEAST_LOOP, Outcome};
use kpn_network::{Effect, Network, TaskId};

/// Of an iteration. A lighter task limits no machine with under this many cores.
const LEAST_SHARE: f64 = 1.0 / 16.0;

pub fn may_limit_rate(network: &Network, task: TaskId) -> bool {
    let estimate = &network.plan.estimate;
    network.plan.tasks[task].serial
        && network.plan.tiling.is_none()
        && estimate.tasks[task] >= LEAST_LOOP.max(LEAST_SHARE * estimate.sequential)
}

/// The outer networks must have their gates, as until then nothing leads to their tasks.
pub fn add(
    tasks: &[Function],
    options: &Options,
    runtime: &mut Runtime,
    backups: &mut Vec<Backup>,
) -> Vec<Diagnostic> {
    let Some(module) = tasks.first().map(|it| it.module()) else { return Vec::new() };
    tasks.iter().for_each(|task| task.set(GENERATED, ""));
    let program = Program::new(module);
    let budget = Budget::for_nesting(options);
    let (verdicts, mut gates, mut remarks) =
        (select::inside_tasks(&program, tasks, options, budget), Vec::new(), Vec::new());
    for verdict in &verdicts {
        let Outcome::Planned(lifted, network) = &verdict.outcome else { continue };
        // The runtime lets only the outer run roll back.
        let may_fail = network.plan.tasks.values().any(|it| it.may_fail);
        if !may_fail && network.region.statements.values().all(|it| it.effect == Effect::None) {
            let line = verdict.at.map_or(0, |at| at.line());
            let sizes = Sizes::unmodelled(lifted, network, emit::networks_in(module) + 1);
            remarks.push(remarks::compose_nested(&program, verdict, options));
            gates.push((
                &**lifted,
                emit::network(lifted, network, &sizes, options, runtime, line).site,
            ));
        }
    }
    crate::program::libc::admitted::forget(module);
    emit::install_gates(&program, &gates, backups);
    tasks.iter().for_each(|task| task.set(GENERATED, "yes"));
    remarks
}
