//! Chooses the tasks of a region and what passes between them.

pub(crate) mod ahead;
mod branches;
mod cuts;
mod estimate;
mod explain;
mod groups;
mod homes;
mod slices;
pub(crate) mod tiles;
pub(crate) mod trips;
pub(crate) mod waits;
pub(crate) mod windows;

use crate::memory::{checks, joined_probes};
use crate::{
    CellId, Check, Dependences, Effect, Exit, ExitId, ExitKind, Lanes, LoopId, Memory, OUTER, Poly,
    Profit, Refusal, Region, Span, StmtId, Tiling, Use, Waiver,
};
use ahead::Hazards;
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use groups::Groups;
use slices::Slicer;
use std::collections::{BTreeMap, BTreeSet};

pub use ahead::{Bound, Counting};
pub use estimate::Estimate;
pub(crate) use explain::is_the_loop_itself;
pub use windows::{Lines, Window};

/// A smaller estimated gain on two cores is not worth the code.
const LEAST_SPEED_UP: f64 = 1.12;
/// Units this long make the network's own costs negligible, so the runtime may try a weaker plan,
/// in case the estimate is wrong.
const LONG_UNIT: f64 = 4_000.0;
const LEAST_SPEED_UP_OF_LONG_UNITS: f64 = 1.05;
/// Below this many nanoseconds a unit is not worth a test for the end of the loop.
pub(crate) const SHORT_UNIT: f64 = 2_000.0;
/// Of the best score. Branches that run side by side need shorter buffers, and delay the output less.
const SCORE_OF_FREE_BRANCHES: f64 = 0.98;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskId(u32);
entity_impl!(TaskId, "task");

impl TaskId {
    pub const FIRST: Self = Self(0);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ExitMode {
    /// The first task decides it, and every task stops at the same place.
    #[default]
    First,
    /// Earlier tasks run past it. Its batch is then undone and run again sequentially.
    Late,
    /// The network stops one unit short of it, so no task tests it.
    Limit,
}

#[derive(Clone, Default)]
pub struct Task {
    /// It fires a batch once these earlier tasks have finished that one and all before it. None of
    /// them follows another.
    pub follows: Vec<TaskId>,
    pub serial: bool,
    pub on_caller: bool,
    /// It decides a late exit, or may give up a batch.
    pub may_fail: bool,
    /// It may be given units that the program never comes to, so it tests its divisors.
    pub runs_ahead: bool,
    pub counted: BTreeMap<LoopId, Counting>,
    /// Each of its batches waits for the earlier ones that claimed the same locations.
    pub follows_claims: bool,
    /// It has the cells of [`Memory::spacing`].
    pub is_spaced: bool,
    /// The loops that it may unroll and jam.
    pub lanes: BTreeMap<LoopId, Lanes>,
    /// What it executes: its own statements and those that it recomputes.
    pub runs: BTreeSet<StmtId>,
    /// What it takes from a channel where the producer executes it.
    pub receives: BTreeSet<StmtId>,
}

#[derive(Clone)]
pub enum Payload {
    /// Results, packed in the order in which they are produced.
    Values(Vec<StmtId>),
    /// Copies `stride` bytes apart; the index is into [`Memory::snapshots`].
    Snapshot { index: usize, stride: Poly },
}

/// A FIFO within each batch's slot. Each reader has a cursor of its own.
#[derive(Clone)]
pub struct Channel {
    pub from: TaskId,
    pub to: Vec<TaskId>,
    pub payload: Payload,
    /// The most that one unit can send.
    pub unit_bytes: Poly,
}

/// Where the bytes of some cells live while the network runs.
#[derive(Clone)]
pub enum Home {
    /// In each batch's slot, and there once per unit if several tasks use them.
    Slot { cell: CellId, span: Span, per_unit: Option<Poly>, copy_in: bool, copy_out: bool },
    /// With a serial task: `relocated` to cache lines of its own, `saved` before each firing.
    Task { owner: TaskId, cells: Vec<CellId>, span: Span, relocated: bool, saved: bool },
    /// In a circular buffer.
    Lines(Lines),
}

/// Before each of `writes`, the last task that may fail notes the bytes that are there.
#[derive(Clone)]
pub struct UndoLog {
    pub task: TaskId,
    pub writes: Vec<Use>,
    pub unit_bytes: Poly,
}

impl UndoLog {
    /// The log starts with a count of its bytes, and each entry ends with a `kpn_undo`.
    pub const COUNT_BYTES: i128 = 8;
    pub const HEADER_BYTES: i128 = 24;

    pub fn room_for(bytes: i128) -> i128 {
        (bytes + 7) / 8 * 8
    }
}

#[derive(Clone)]
pub struct Plan {
    pub tasks: PrimaryMap<TaskId, Task>,
    pub owner: SecondaryMap<StmtId, TaskId>,
    pub exits: SecondaryMap<ExitId, ExitMode>,
    pub channels: Vec<Channel>,
    /// Cells that are not listed stay where the program put them.
    pub homes: Vec<Home>,
    /// The task that records its output calls, with the most that one unit makes.
    pub journal: Option<(TaskId, Poly)>,
    pub undo_log: Option<UndoLog>,
    pub guard: BTreeSet<Check>,
    pub bounds: Vec<Bound>,
    pub estimate: Estimate,
    pub tiling: Option<Tiling>,
}

impl Plan {
    pub(crate) fn pays(&self, profit: Profit) -> bool {
        let is_long = self.estimate.sequential >= LONG_UNIT;
        let least = if is_long { LEAST_SPEED_UP_OF_LONG_UNITS } else { LEAST_SPEED_UP };
        profit == Profit::Ignored || self.estimate.speed_up(2) >= least
    }

    /// The tasks that `task` waits for, directly or not.
    pub fn ancestors(&self, task: TaskId) -> BTreeSet<TaskId> {
        let mut found = BTreeSet::from_iter(self.tasks[task].follows.iter().copied());
        for earlier in (0..task.index()).rev().map(TaskId::new) {
            if found.contains(&earlier) {
                found.extend(&self.tasks[earlier].follows);
            }
        }
        found
    }

    pub fn lines(&self) -> impl Iterator<Item = &Lines> {
        self.homes.iter().filter_map(|home| match home {
            Home::Lines(lines) => Some(lines),
            _ => None,
        })
    }

    /// Whether the real work from `position` on is in later tasks than that before it.
    pub fn is_cut_at(&self, region: &Region, position: u32) -> bool {
        let owners = |is_before: bool| {
            let work = region.statements.iter().filter(move |(_, statement)| {
                statement.kind == crate::Kind::Plain && (statement.position < position) == is_before
            });
            work.map(|(id, _)| self.owner[id])
        };
        owners(false).min().is_none_or(|after| owners(true).max() < Some(after))
    }

    /// The task whose calls of `rand` and its kin may have to be taken back.
    pub fn task_drawing_ahead(&self, region: &Region) -> Option<TaskId> {
        let draw = region.statements.iter().find(|(_, it)| it.effect == Effect::Random)?.0;
        let task = self.owner[draw];
        self.tasks.iter().any(|(id, data)| data.may_fail && id >= task).then_some(task)
    }

    /// Whether input is read ahead of output, or of an undecided exit.
    pub fn reads_ahead(&self, region: &Region) -> bool {
        let later_output = |(id, statement): (StmtId, &crate::Statement)| {
            statement.effect == Effect::Output && self.owner[id] != TaskId::FIRST
        };
        let reads = |(id, it): (StmtId, &crate::Statement)| {
            (it.effect == Effect::Input).then(|| self.owner[id])
        };
        if let Some(reader) =
            region.statements.iter().find_map(reads).filter(|_| self.tiling.is_some())
        {
            // Here it is the output that goes ahead, of the later strips' input.
            return region
                .statements
                .iter()
                .any(|it| later_output(it) && self.owner[it.0] != reader);
        }
        region.statements.values().any(|statement| statement.effect == Effect::InputCheck)
            && (region.statements.iter().any(later_output)
                || self.tasks.values().any(|task| task.may_fail))
    }
}

pub(crate) fn best(
    region: &mut Region,
    memory: &Memory,
    profit: Profit,
) -> Option<(Dependences, Plan)> {
    let (mut exits, unit_cost) = (plain_exits(region), region.weight_of(OUTER));
    let (slicer, hazards) = (Slicer::new(region), Hazards::new(region));
    let dependences = Dependences::new(region, memory, &hazards, &exits);
    let mut best = search(region, memory, &slicer, &hazards, &dependences, &exits)
        .map(|plan| (dependences, plan));

    if speculate(region, memory, &hazards, &mut exits, unit_cost) {
        let dependences = Dependences::new(region, memory, &hazards, &exits);
        // Running ahead has its costs, so it must clearly win.
        let wins = |plan: &Plan| {
            best.as_ref()
                .is_none_or(|(_, other)| plan.estimate.score() > 1.05 * other.estimate.score())
        };
        if let Some(plan) =
            search(region, memory, &slicer, &hazards, &dependences, &exits).filter(wins)
        {
            best = Some((dependences, plan));
        }
    }
    let is_asked_for = |plan: &Plan| region.cuts.iter().any(|&at| plan.is_cut_at(region, at));
    best.filter(|(_, plan)| plan.pays(profit) || is_asked_for(plan))
}

/// Why [`best`] has found no plan.
pub(crate) fn refusal(region: &mut Region, memory: &Memory) -> Refusal {
    let (slicer, hazards) = (Slicer::new(region), Hazards::new(region));
    let dependences = Dependences::new(region, memory, &hazards, &plain_exits(region));
    explain::refusal(region, memory, &slicer, &dependences.list)
}

/// All that keeps `region` from having a network, the weightiest first.
pub(crate) fn obstacles(mut region: Region, memory: &Memory) -> Vec<Refusal> {
    let (slicer, hazards) = (Slicer::new(&mut region), Hazards::new(&mut region));
    let mut exits = plain_exits(&region);
    speculate(&region, memory, &hazards, &mut exits, region.weight_of(OUTER));
    let dependences = Dependences::new(&region, memory, &hazards, &exits);
    explain::all(&region, memory, &slicer, dependences.list)
}

/// With no exit late.
fn plain_exits(region: &Region) -> SecondaryMap<ExitId, ExitMode> {
    let (mut exits, is_short) = (SecondaryMap::new(), region.weight_of(OUTER) < SHORT_UNIT);
    for (id, exit) in region.exits.iter() {
        if (exit.kind == ExitKind::Counted && is_short && !region.is_whole)
            || region.waived.contains(&Waiver::Exit(id))
        {
            exits[id] = ExitMode::Limit;
        }
    }
    exits
}

/// Marks as late the exits that would otherwise pull real work into the first task.
fn speculate(
    region: &Region,
    memory: &Memory,
    hazards: &Hazards,
    exits: &mut SecondaryMap<ExitId, ExitMode>,
    unit_cost: f64,
) -> bool {
    if region.exits.values().all(Exit::is_counted) {
        return false;
    }
    let mut unbound = SecondaryMap::new();
    region.exits.keys().for_each(|id| unbound[id] = ExitMode::Limit);
    let groups = Groups::new(region, &Dependences::new(region, memory, hazards, &unbound).list);
    let mut any = false;
    for (id, exit) in region.exits.iter().filter(|(_, exit)| !exit.is_counted()) {
        let needed = groups.ancestors(exit.branch);
        let prints = needed.iter().any(|&s| region.statements[s].effect == Effect::Output);
        let checks_input =
            region.inputs(exit.branch).any(|s| region.statements[s].effect == Effect::InputCheck);
        // A late exit lets a replicable task allocate for itself.
        let allocates = exit.kind.is_of_allocation();
        if !checks_input
            && exits[id] == ExitMode::First
            && (prints
                || allocates
                || needed.iter().map(|&s| region.weight(s)).sum::<f64>() > 0.25 * unit_cost)
        {
            exits[id] = ExitMode::Late;
            any = true;
        }
    }
    any
}

fn search(
    region: &mut Region,
    memory: &Memory,
    slicer: &Slicer,
    hazards: &Hazards,
    dependences: &Dependences,
    exits: &SecondaryMap<ExitId, ExitMode>,
) -> Option<Plan> {
    let groups = Groups::new(region, &dependences.list);
    let candidates = cuts::candidates(region, memory, slicer, dependences, &groups, exits);
    let mut best: Option<Plan> = None;
    for owner in candidates {
        let plan = build(region, memory, slicer, hazards, dependences, exits, owner);
        if let Some(plan) = plan
            && best.as_ref().is_none_or(|best| plan.estimate.score() > best.estimate.score())
        {
            best = Some(plan);
        }
    }
    let best = best?;
    let freed = branches::free(region, &groups, &best.owner).filter(|_| region.cuts.is_empty());
    let freed = freed.and_then(|it| build(region, memory, slicer, hazards, dependences, exits, it));
    let is_as_good = |plan: &Plan| {
        plan.estimate.score() >= SCORE_OF_FREE_BRANCHES * best.estimate.score()
            && plan.tasks.values().any(|task| task.follows.len() > 1)
    };
    Some(freed.filter(is_as_good).unwrap_or(best))
}

/// Merges each later task that would only count into the one before it.
fn without_idle_tasks(
    region: &Region,
    slicer: &Slicer,
    exits: &SecondaryMap<ExitId, ExitMode>,
    mut owner: SecondaryMap<StmtId, TaskId>,
) -> SecondaryMap<StmtId, TaskId> {
    let work = region.statements.keys().filter(|&id| {
        let statement = &region.statements[id];
        !slicer.is_recomputed(id) && (statement.result_bytes > 0 || !statement.accesses.is_empty())
    });
    let busy: BTreeSet<TaskId> =
        work.chain(slicer.roots(region, exits)).map(|id| owner[id]).collect();
    for id in region.statements.keys().filter(|_| busy.last() > Some(&TaskId::FIRST)) {
        owner[id] =
            TaskId::new(busy.range(..=owner[id]).filter(|&&it| it != TaskId::FIRST).count());
    }
    owner
}

/// Gives a source the little that comes before it, which would cost a firing in each unit.
fn with_source_first(
    region: &Region,
    slicer: &Slicer,
    dependences: &Dependences,
    mut owner: SecondaryMap<StmtId, TaskId>,
) -> SecondaryMap<StmtId, TaskId> {
    let on_devices = region.statements.iter().filter(|(_, it)| it.effect.device().is_some());
    let Some(source) = on_devices.map(|(id, _)| owner[id]).min() else { return owner };
    let before =
        region.statements.keys().filter(|&id| owner[id] < source && !slicer.is_recomputed(id));
    if before.map(|id| region.weight(id)).sum::<f64>()
        <= cuts::SHARE_BESIDE_DEVICE * region.weight_of(OUTER)
        && region.statements.keys().any(|id| owner[id] > source)
        && !dependences.list.iter().any(|it| it.cause.needs_later_task())
    {
        for id in region.statements.keys() {
            owner[id] = TaskId::new(owner[id].index().saturating_sub(source.index()));
        }
    }
    owner
}

fn build(
    region: &mut Region,
    memory: &Memory,
    slicer: &Slicer,
    hazards: &Hazards,
    dependences: &Dependences,
    exits: &SecondaryMap<ExitId, ExitMode>,
    owner: SecondaryMap<StmtId, TaskId>,
) -> Option<Plan> {
    let owner = without_idle_tasks(region, slicer, exits, owner);
    let owner = with_source_first(region, slicer, dependences, owner);
    let mut tasks = slicer.slice(region, &owner, exits);
    for dependence in dependences.list.iter().filter(|d| d.carried && owner[d.from] == owner[d.to])
    {
        if dependence.cause.needs_later_task() {
            return None;
        }
        tasks[owner[dependence.to]].serial = true;
    }
    for id in region.statements.keys().filter(|&id| region.stays_on_caller(id)) {
        tasks[owner[id]].on_caller = true;
    }
    let late = || region.exits.iter().filter(|&(id, _)| exits[id] == ExitMode::Late).map(|it| it.1);
    for id in late().map(|exit| exit.branch).chain(region.tests()) {
        tasks[owner[id]].may_fail = true;
    }
    let relied_on =
        late().filter(|exit| exit.kind != ExitKind::OutOfMemory).map(|exit| exit.branch);
    let last_relied_on = relied_on.chain(region.tests()).map(|id| owner[id]).max();
    if let Some(claim) = memory.claims.first() {
        let task = &mut tasks[owner[claim.uses[0].statement]];
        if task.serial {
            return None;
        }
        task.follows_claims = true;
    }

    if let Some(spacing) = &memory.spacing {
        let task = &mut tasks[owner[memory.cells[spacing.cells[0]].uses[0].statement]];
        (!task.serial).then_some(())?;
        task.is_spaced = true;
    }

    // Only the first task's input can be put back.
    let reads_later = |id| {
        region.statements[id].effect == Effect::Input
            && owner[id] != TaskId::FIRST
            && tasks.iter().any(|(task, data)| data.may_fail && task >= owner[id])
    };
    if region.statements.keys().any(reads_later) {
        return None;
    }

    let mut guard = memory.guard.clone();
    let deciding: BTreeSet<TaskId> = tasks.keys().filter(|&id| tasks[id].may_fail).collect();
    let bounds = hazards.protect(region, &mut tasks, last_relied_on, &mut guard);
    // A precaution may fail in any batch, and would lose the blocks of each.
    let gives_up = tasks.keys().rfind(|id| tasks[*id].may_fail && !deciding.contains(id));
    if region
        .statements
        .iter()
        .any(|(id, it)| it.effect == Effect::Heap && Some(owner[id]) <= gives_up)
    {
        return None;
    }
    let mut assumed = Vec::new();
    let channels = slicer.channels(region, memory, &tasks, &owner, &mut assumed)?;
    for channel in &channels {
        if let Payload::Snapshot { index, .. } = channel.payload {
            guard.extend(memory.snapshots[index].checks.iter().cloned());
        }
    }
    let homes = homes::choose(region, memory, &tasks, &owner, exits, &mut guard);
    let outputs: Vec<StmtId> = region
        .statements
        .keys()
        .filter(|&id| region.statements[id].effect == Effect::Output)
        .collect();
    let journal =
        match outputs.first().map(|&output| owner[output]).filter(|&task| tasks[task].may_fail) {
            Some(task) => Some((task, slicer.executions(&outputs, |_| 1, &mut assumed)?)),
            None => None,
        };
    let undo_log = undo_log(region, memory, slicer, &tasks, &owner, &mut assumed)?;
    guard.extend(checks(region, assumed));
    let guard = &joined_probes(guard) | &memory.guard;
    let estimate = Estimate::new(region, memory, &tasks, &channels, &homes);
    let mut plan = Plan {
        tasks,
        owner,
        exits: exits.clone(),
        channels,
        homes,
        journal,
        undo_log,
        guard,
        bounds,
        estimate,
        tiling: None,
    };
    waits::find(region, memory, dependences, &mut plan);
    Some(plan)
}

/// The outer `None` if no slot could hold it.
fn undo_log(
    region: &Region,
    memory: &Memory,
    slicer: &Slicer,
    tasks: &PrimaryMap<TaskId, Task>,
    owner: &SecondaryMap<StmtId, TaskId>,
    assumed: &mut Vec<Poly>,
) -> Option<Option<UndoLog>> {
    let last = tasks.keys().rfind(|&task| tasks[task].may_fail);
    let uses = memory.cells.values().filter(|cell| cell.is_logged).flat_map(|cell| &cell.uses);
    let is_logged = |used: &Use| used.access(region).writes && Some(owner[used.statement]) == last;
    let writes: Vec<Use> = uses.copied().filter(is_logged).collect();
    let mut unit_bytes = Poly::from(UndoLog::COUNT_BYTES);
    for used in &writes {
        let entry = UndoLog::room_for(used.access(region).reach?.bytes) + UndoLog::HEADER_BYTES;
        unit_bytes = unit_bytes + slicer.executions(&[used.statement], |_| entry, assumed)?;
    }
    Some(last.filter(|_| !writes.is_empty()).map(|task| UndoLog { task, writes, unit_bytes }))
}
