//! Describes a loop that was transformed: its tasks, their shares and the bound on its speed-up.

use super::{Message, source};
use crate::lift::Lifted;
use crate::llvm::Location;
use crate::options::Options;
use crate::program::libc::{self, Bytes};
use kpn_network::{Cell, Effect, ExitMode, Form, Network, Spacing, Storage, TaskId};
use std::collections::{BTreeMap, BTreeSet};

pub(super) fn describe(
    lifted: &Lifted,
    network: &Network,
    at: Option<Location>,
    options: &Options,
) -> Message {
    let (plan, estimate) = (&network.plan, &network.plan.estimate);
    let tasks = plan.tasks.len();
    let title = match plan.tiling.as_ref().map(|tiling| &tiling.form) {
        None => format!("parallelised this loop into {tasks} tasks"),
        Some(Form::Wavefront { .. }) => {
            format!("parallelised this loop into {tasks} tasks, as a wavefront")
        }
        Some(Form::Strips { .. }) => {
            format!("parallelised the loops from here into {tasks} tasks, strip by strip")
        }
    };
    let mut message = Message { title, ..Message::default() };
    let (mut chain, depth) = (Vec::new(), naming_depth(lifted, network, at));
    for (number, (id, task)) in (1..).zip(plan.tasks.iter()) {
        let follows: Vec<String> =
            task.follows.iter().map(|it| (it.as_u32() + 1).to_string()).collect();
        let waits = match follows == [(number - 1).to_string()] || follows.is_empty() {
            true => String::new(),
            false if follows.len() == 1 => format!(", after task {}", follows[0]),
            false => format!(", after tasks {}", follows.join(" + ")),
        };
        let traits = format!(
            "{}, {:.0}%{waits}",
            if task.serial { "serial" } else { "replicable" },
            100.0 * estimate.share(id).abs()
        );
        let devices = network.region.devices_of(task.runs.iter().copied());
        let name = match devices.is_empty() {
            true => work(lifted, network, id, depth, at),
            false => {
                Vec::from_iter(devices.iter().map(|it| format!("device '{}'", it.name))).join(" + ")
            }
        };
        chain.push(format!("{name} ({traits})"));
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
    // A task that only counts is priced below its share of the loop.
    let on_two = estimate.speed_up(2).min(2.0);
    let gain = match options.cores {
        None => format!("estimated speed-up {on_two:.1}x on 2 cores, bound {bound}"),
        // The mapping's own remark has its speed-up.
        Some(_) => format!("bound {bound} on any number of cores"),
    };
    message.notes = vec![chain.join(" -> "), gain];
    let drained = 100.0 * network.region.drained_share;
    message.notes.extend((drained >= 5.0).then(|| {
        format!("that counts about {drained:.0}% of its time on paths that tasks cannot run")
    }));
    message.notes.extend(lifted.likely_stop.as_ref().map(|stop| {
        let place = source::place(stop.at, at);
        format!("that holds only if few iterations come to {place}, where the network has to stop")
    }));
    message.notes.extend(windows(lifted, network));
    message
        .notes
        .extend((!plan.guard.is_empty()).then(|| "pointers and sizes are checked on entry".into()));
    message.notes.extend(
        plan.exits
            .values()
            .any(|&mode| mode == ExitMode::Late)
            .then(|| "work past an exit is undone".into()),
    );
    message.notes.extend(assumptions(lifted, network).map(String::from));
    if plan.tiling.is_some() && plan.reads_ahead(&network.region) {
        message.notes.push("it needs its input to be a regular file".into());
    }
    if plan.reads_ahead(&network.region) && plan.tasks.values().any(|task| task.may_fail) {
        let mut inputs = lifted
            .instructions
            .values()
            .filter_map(|&instruction| libc::lookup(instruction))
            .filter(|call| call.effect == Effect::Input);
        let can_be_put_back =
            inputs.all(|call| call.delivery.is_some() || matches!(call.consumes, Bytes::Fixed(0)));
        message.notes.extend(match (can_be_put_back, crate::emit::may_consume_input(lifted, network, options)) {
            (true, true) => None,
            (true, false) if options.cores.is_some() => Some("on a pipe it runs sequentially".into()),
            (true, false) => Some("on a pipe it runs sequentially, and `--read-ahead` allows reading ahead there".into()),
            (false, _) => Some("on a pipe it runs sequentially, as only what fread, fgets and getc take can be put back".into()),
        });
    }
    message
}

/// What is checked as the program runs, apart from the guard's pointers and sizes.
fn assumptions(
    lifted: &Lifted,
    Network { region, memory, plan, .. }: &Network,
) -> impl Iterator<Item = &'static str> {
    let tests_addresses =
        region.statements.values().flat_map(|it| &it.accesses).any(|it| it.tested);
    [
        (tests_addresses, "subscripts that follow the data are tested as it runs"),
        (memory.inspection.is_some(), "the addresses of one iteration are inspected on entry"),
        (!region.learned_ends.is_empty(), "the sizes of some buffers are learned as it runs"),
        (plan.undo_log.is_some(), "writes in place are logged"),
        (region.trip_limit.is_some(), "buffers grow with the trips of an inner loop"),
        (region.may_bail_out(), "rare paths in its callees run sequentially"),
        (
            lifted.boundary.has_fixed_modes,
            "an iteration that changes a size or a mode runs sequentially",
        ),
    ]
    .into_iter()
    .filter_map(|(applies, note)| applies.then_some(note))
}

/// What the plan does about dependences between iterations, where it does more than keep order.
fn windows(lifted: &Lifted, network: &Network) -> Vec<String> {
    let Network { region, memory, plan, .. } = network;
    let mut notes = Vec::new();
    if let Some(Form::Wavefront { skew }) = plan.tiling.as_ref().map(|tiling| &tiling.form) {
        notes.push(format!(
            "each iteration follows the one before through its inner loops, {} behind",
            steps(skew + 1)
        ));
    }
    if !memory.partials.is_empty() {
        notes.push(
            "each batch of iterations has partial results, which are combined in order".into(),
        );
    }
    if let Some(Spacing { distance, .. }) = &memory.spacing {
        notes.push(format!("iterations depend only on those {distance} or more before them, so that many run at once"));
    }
    if memory.split.is_some() {
        notes.push("the one iteration that the others depend on runs alone".into());
    }
    let name = |cell: &Cell| {
        let name = cell.writers(region).find_map(|id| source::variable(lifted.instructions[id]));
        name.map_or("an array".into(), |name| format!("'{name}'"))
    };
    let claimed = memory.cells.values().filter(|it| matches!(it.storage, Storage::Overlapping));
    let claimed = claimed.filter(|cell| cell.is_written(region) && memory.steps.is_none());
    for name in claimed.map(name).collect::<BTreeSet<_>>() {
        notes.push(format!(
            "{name} has overlapping windows, so iterations wait for each other only where their subscripts meet"
        ));
    }
    if memory.steps.is_some() {
        notes.push("each iteration follows the one before from object to object".into());
    }
    let frames: Vec<String> = plan.lines().map(|lines| name(&memory.cells[lines.cell])).collect();
    // One function may write several frames, under the same name.
    let are_distinct = frames.iter().collect::<BTreeSet<_>>().len() == frames.len();
    match are_distinct {
        true => notes
            .extend(frames.iter().map(|name| format!("{name} shrinks to a circular line buffer"))),
        false => notes.push(format!("{} frames shrink to circular line buffers", frames.len())),
    }
    if lifted.stands_alone() {
        notes.push(format!(
            "the sequential code and {} bytes of arrays leave the program",
            lifted.removed_bytes()
        ));
    }
    notes
}

fn steps(count: i128) -> String {
    if count == 1 { "a step".into() } else { format!("{count} steps") }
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
fn work(
    lifted: &Lifted,
    network: &Network,
    task: TaskId,
    depth: usize,
    of: Option<Location>,
) -> String {
    let mut weights: BTreeMap<String, f64> = BTreeMap::new();
    // One range for each function, as the lines between two are of neither.
    let mut lines: BTreeMap<String, Vec<(Location, f64)>> = BTreeMap::new();
    for (id, &instruction) in
        lifted.instructions.iter().filter(|&(id, _)| network.plan.owner[id] == task)
    {
        let weight = network.region.weight(id);
        let at = instruction.location().map(source::in_own_code);
        match (source::callee_at(instruction, depth), at) {
            (Some(callee), _) => *weights.entry(callee).or_default() += weight,
            (None, Some(at)) if !at.is_in_standard_header() && at.line() > 0 && weight > 0.0 => {
                lines.entry(at.subprogram_name()).or_default().push((at, weight))
            }
            _ => {}
        }
    }
    for mut own in lines.into_values() {
        own.sort_by_key(|(at, _)| at.line());
        let name = source::lines(own[0].0, own[own.len() - 1].0.line(), of);
        *weights.entry(name).or_default() += own.iter().map(|(_, weight)| weight).sum::<f64>();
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
