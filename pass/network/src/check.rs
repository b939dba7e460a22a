//! Accepts a plan only if it is deterministic and free of deadlock. Shares no logic with the
//! planner.
//!
//! The runtime makes a task's batch `b` wait for every batch up to `b` of the tasks that it follows,
//! a serial task also for its own batch `b-1`, one that follows claims for its own earlier batches that
//! claimed the same locations, and task 0 for the slot of an earlier batch. All of those point
//! backwards in the order (batch, task), so no wait is part of a cycle. What remains to show is
//! that the tasks need no other waits:
//!
//! 1. Every dependence leads to the same task or one that follows it; a carried one within a task makes it serial.
//! 2. A task has every operand and branch that its statements need, from earlier tasks only.
//! 3. A statement with effects runs exactly once, and external effects run on the calling thread.
//! 4. Memory that units share has one serial owner, a copy for each unit that is in flight, or a
//!    claim for every access. A partial result is made by one task and combined by a serial one.
//! 5. Every task stops at the first task's exits, and all that runs before a task that may fail can
//!    be undone.

macro_rules! require {
    ($checker:ident, $condition:expr, $($message:tt)*) => {
        if !$condition {
            $checker.faults.push(format!($($message)*));
        }
    };
}

mod tiles;
mod waits;

use crate::{
    Cause, CellId, Claimed, Dependences, Effect, ExitKind, ExitMode, Hazard, Home, Kind, Memory,
    Partial, Payload, Plan, Reduced, Region, StmtId, Storage, TICK, TaskId, UndoLog, Use,
};
use std::collections::BTreeSet;

pub fn check(
    region: &Region,
    memory: &Memory,
    dependences: &Dependences,
    plan: &Plan,
) -> Result<(), Vec<String>> {
    let mut checker = Checker { region, memory, plan, faults: Vec::new() };
    require!(checker, plan.tasks[TaskId::FIRST].serial, "the first task is not serial");
    if let Some(tiling) = &plan.tiling {
        checker.tiles(tiling);
    } else {
        checker.order(dependences);
        checker.operands();
        checker.effects();
        checker.storage();
        checker.partials();
    }
    checker.waits(dependences);
    checker.exits();
    checker.failures();
    if checker.faults.is_empty() { Ok(()) } else { Err(checker.faults) }
}

struct Checker<'a> {
    region: &'a Region,
    memory: &'a Memory,
    plan: &'a Plan,
    faults: Vec<String>,
}

impl Checker<'_> {
    fn order(&mut self, dependences: &Dependences) {
        let plan = self.plan;
        for dependence in &dependences.list {
            let (a, b) = (dependence.from, dependence.to);
            let (from, to) = (plan.owner[a], plan.owner[b]);
            require!(self, from <= to, "{a} -> {b} leads back from {from} to {to}");
            if from == to {
                require!(
                    self,
                    !dependence.carried || plan.tasks[from].serial,
                    "{a} -> {b} is carried inside replicable {from}"
                );
                require!(
                    self,
                    !matches!(dependence.cause, Cause::Commit(_) | Cause::CommitTested),
                    "{b} cannot be undone in {from}"
                );
            }
        }
    }

    fn is_sent(&self, value: StmtId, reader: TaskId) -> bool {
        self.plan.channels.iter().any(|channel| {
            let carries = match &channel.payload {
                Payload::Values(values) => values.contains(&value),
                Payload::Snapshot { index, .. } => self.memory.snapshots[*index].statement == value,
            };
            carries
                && channel.from < reader
                && channel.to.contains(&reader)
                && self.plan.tasks[channel.from].runs.contains(&value)
        })
    }

    fn operands(&mut self) {
        let (region, plan) = (self.region, self.plan);
        for (id, task) in plan.tasks.iter() {
            for &user in &task.runs {
                let statement = &region.statements[user];
                for &operand in &statement.operands {
                    let original = region.statements[operand].kind == Kind::Snapshot
                        && plan.owner[operand] == id;
                    let present = task.runs.contains(&operand) || task.receives.contains(&operand);
                    require!(self, present || original, "{id} lacks {operand} for {user}");
                }
                if statement.carried {
                    let keeper = plan.owner[user];
                    let kept = keeper <= id
                        && plan.tasks[keeper].serial
                        && plan.tasks[keeper].runs.contains(&user);
                    require!(self, kept, "no serial task keeps {user} for {id}");
                }
            }
            let merged =
                task.runs.iter().flat_map(|&user| region.statements[user].sources.iter().copied());
            let visited: BTreeSet<_> = task
                .runs
                .union(&task.receives)
                .map(|&s| region.statements[s].block)
                .chain(merged)
                .collect();
            for block in visited {
                for branch in &region.blocks[block].controls {
                    require!(
                        self,
                        task.runs.contains(branch),
                        "{id} lacks branch {branch} for {block}"
                    );
                }
            }
            for &value in &task.receives {
                require!(self, self.is_sent(value, id), "nothing sends {value} to {id}");
            }
        }
        // A reader that skipped a value would lose its place in the channel.
        for channel in &plan.channels {
            let Payload::Values(values) = &channel.payload else { continue };
            for (&reader, value) in
                channel.to.iter().flat_map(|to| values.iter().map(move |value| (to, value)))
            {
                require!(
                    self,
                    plan.tasks[reader].receives.contains(value),
                    "{reader} skips {value}"
                );
            }
        }
    }

    fn effects(&mut self) {
        let plan = self.plan;
        for (id, statement) in self.region.statements.iter() {
            let runners: Vec<TaskId> =
                plan.tasks.keys().filter(|&task| plan.tasks[task].runs.contains(&id)).collect();
            let owner = plan.owner[id];
            if statement.effect != Effect::None
                || statement.accesses.iter().any(|access| access.writes)
            {
                require!(
                    self,
                    runners == [owner],
                    "{id} runs in {runners:?} and not once in {owner}"
                );
            } else if !statement.accesses.is_empty() {
                require!(
                    self,
                    runners.iter().all(|&task| task == owner),
                    "{id} reads memory outside {owner}"
                );
            }
            if statement.effect.is_external() {
                require!(
                    self,
                    plan.tasks[owner].serial
                        && plan.tasks[owner].on_caller >= self.region.stays_on_caller(id),
                    "{id} may leave the calling thread"
                );
            }
        }
    }

    /// The runtime keeps one set of marks, which only a serial task may use.
    fn is_claimed(&self, used: Use) -> bool {
        let (plan, claims) = (self.plan, &self.memory.claims);
        let Some(claim) = claims.iter().find(|claim| claim.uses.contains(&used)) else {
            return false;
        };
        let (claimer, user) = (plan.owner[claims[0].statement], plan.owner[used.statement]);
        let mut runners = plan.tasks.iter().filter(|(_, t)| t.runs.contains(&claim.statement));
        let block = |id: StmtId| self.region.statements[id].block;
        let is_in_time = match claim.what {
            Claimed::Locations { .. } => {
                self.memory.steps.is_none() && block(claim.statement) == block(used.statement)
            }
            Claimed::Row { base, writes, .. } => {
                let (access, pointer) = (used.access(self.region), self.region.bases[base].pointer);
                let is_in_step = |id: StmtId| {
                    self.memory
                        .steps
                        .is_none_or(|of| self.region.encloses(of, self.region.loop_of(id)))
                };
                access.base == base
                    && is_in_step(claim.statement)
                    && is_in_step(used.statement)
                    && writes >= access.writes
                    && block(claim.statement) == block(pointer.unwrap_or(TICK))
            }
        };
        runners.next().is_some_and(|(id, task)| id == claimer && task.serial)
            && runners.next().is_none()
            && is_in_time
            && user == plan.owner[claims[0].uses[0].statement]
            && claimer < user
            && plan.tasks[user].follows_claims
    }

    fn storage(&mut self) {
        let (region, plan) = (self.region, self.plan);
        require!(
            self,
            self.memory.guard.is_subset(&plan.guard),
            "the guard lacks a check that the dependences rest on"
        );
        for (id, cell) in self.memory.cells.iter() {
            let users: BTreeSet<TaskId> =
                cell.uses.iter().map(|used| plan.owner[used.statement]).collect();
            let alone = users.len() == 1;
            let owned = alone && users.iter().all(|&task| plan.tasks[task].serial);
            let home = plan.homes.iter().find(|home| match home {
                Home::Slot { cell, .. } => *cell == id,
                Home::Task { cells, .. } => cells.contains(&id),
                Home::Lines(lines) => lines.cell == id,
            });
            let sound = match (&cell.storage, home) {
                (Storage::ReadOnly, None) => !cell.is_written(region),
                (Storage::InPlace { .. }, None) => {
                    let is_spaced = self.memory.spacing.iter().any(|it| it.cells.contains(&id));
                    let is_interwoven = self.memory.interwoven.contains(&(id, id));
                    (alone || !(is_spaced || is_interwoven) || !cell.is_written(region))
                        && (!is_spaced || users.iter().all(|&task| plan.tasks[task].is_spaced))
                }
                (Storage::InPlace { .. }, Some(Home::Lines(lines))) => {
                    let base = &region.bases[cell.base];
                    (cell.movable
                        && !base.read_elsewhere
                        && (base.used_once || region.is_whole || !lines.copy_in))
                        && users.iter().eq(lines.touched.keys())
                        && self.memory.overlapping_pairs().all(|&(a, b)| a != id && b != id)
                        && plan.tasks.values().all(|task| !task.may_fail && !task.is_spaced)
                }
                (Storage::Overlapping, None) => {
                    let is_claimed =
                        |it: CellId| matches!(self.memory.cells[it].storage, Storage::Overlapping);
                    let mut pairs =
                        self.memory.entangled.iter().filter(|&&(a, b)| a == id || b == id);
                    alone
                        && pairs.all(|&(a, b)| is_claimed(a) && is_claimed(b))
                        && cell.uses.iter().all(|&used| self.is_claimed(used))
                }
                (Storage::Partial, Some(Home::Slot { per_unit: None, .. })) => {
                    alone && cell.movable && self.memory.combine_of(id).is_some()
                }
                (Storage::State | Storage::Private { .. }, None) => owned,
                (Storage::State, Some(Home::Task { owner, relocated, .. })) => {
                    owned && users.contains(owner) && (cell.movable || !relocated)
                }
                (
                    &Storage::Private { copy_in: needs_in, live },
                    Some(Home::Slot { per_unit, copy_in, copy_out, .. }),
                ) => {
                    cell.movable
                        && (alone || per_unit.is_some())
                        && *copy_in >= needs_in
                        && *copy_out >= live
                }
                _ => false,
            };
            require!(self, sound, "{id} is unsafe where it lives");

            let undone = |task: &TaskId| {
                plan.tasks.iter().any(|(other, data)| data.may_fail && other >= *task)
            };
            let last = plan.tasks.keys().rfind(|&task| plan.tasks[task].may_fail);
            for used in cell.uses.iter().filter(|used| cell.is_logged && used.access(region).writes)
            {
                let task = plan.owner[used.statement];
                let logs = |log: &UndoLog| {
                    Some(task) == last && log.task == task && log.writes.contains(used)
                };
                let is_logged = plan.tasks[task].serial && plan.undo_log.as_ref().is_some_and(logs);
                require!(self, is_logged || !undone(&task), "a write to {id} is not logged");
            }
            if matches!(cell.storage, Storage::State) && !cell.is_logged && users.iter().any(undone)
            {
                require!(
                    self,
                    matches!(home, Some(Home::Task { saved: true, .. })),
                    "{id} is not saved"
                );
            }
        }
    }

    fn partials(&mut self) {
        let plan = self.plan;
        for Partial { combine, updates, of } in &self.memory.partials {
            let (maker, combiner) = (plan.owner[updates[0]], plan.owner[*combine]);
            let is_only_there = |id: &StmtId| {
                plan.tasks.iter().all(|(task, data)| data.runs.contains(id) == (task == maker))
            };
            require!(
                self,
                updates.iter().all(is_only_there),
                "{maker} alone must update {combine}"
            );
            let is_in_order = maker <= combiner && plan.tasks[combiner].serial;
            require!(self, is_in_order, "{combine} does not follow its batches in order");
            let is_final = match of {
                Reduced::Variables(_) => plan.exits.values().all(|&mode| mode == ExitMode::Limit),
                Reduced::Cell(_) => plan.tasks.iter().all(|(id, it)| id < combiner || !it.may_fail),
            };
            require!(self, is_final, "an exit or a failure may need the total of {combine}");
        }
    }

    fn exits(&mut self) {
        let (region, plan) = (self.region, self.plan);
        for (id, exit) in region.exits.iter() {
            let decider = plan.owner[exit.branch];
            match plan.exits[id] {
                ExitMode::First => {
                    let followed = plan.tasks.values().all(|task| task.runs.contains(&exit.branch));
                    require!(
                        self,
                        decider == TaskId::FIRST && followed,
                        "not every task stops at {id}"
                    );
                    for &value in &exit.values {
                        require!(
                            self,
                            plan.tasks[plan.owner[value]].runs.contains(&value),
                            "{value} is lost at {id}"
                        );
                    }
                }
                ExitMode::Late => {
                    let task = &plan.tasks[decider];
                    require!(
                        self,
                        task.may_fail && task.runs.contains(&exit.branch),
                        "no task decides {id}"
                    );
                }
                ExitMode::Limit => {
                    require!(self, exit.kind == ExitKind::Counted, "{id} is never tested")
                }
            }
        }
    }

    fn failures(&mut self) {
        let (region, plan) = (self.region, self.plan);
        let last = plan.tasks.keys().rfind(|&task| plan.tasks[task].may_fail);
        let fails_only_at = |task: TaskId, is_among: fn(ExitKind) -> bool| {
            let decided = region.exits.iter().filter(|&(id, exit)| {
                plan.exits[id] == ExitMode::Late && plan.owner[exit.branch] == task
            });
            let kinds: Vec<ExitKind> = decided.map(|(_, exit)| exit.kind).collect();
            !kinds.is_empty()
                && kinds.into_iter().all(is_among)
                && region.tests().all(|test| plan.owner[test] != task)
        };
        let last_apart_from = |kinds| {
            plan.tasks
                .keys()
                .rfind(|&task| plan.tasks[task].may_fail && !fails_only_at(task, kinds))
        };
        let last_in_doubt = last_apart_from(ExitKind::is_of_allocation);
        let last_relied_on = last_apart_from(|kind| kind == ExitKind::OutOfMemory);
        for (id, statement) in region.statements.iter() {
            let (owner, task) = (plan.owner[id], &plan.tasks[plan.owner[id]]);
            for access in statement.accesses.iter().filter(|access| access.tested) {
                let is_tested = plan.bounds.iter().any(|bound| {
                    (bound.statement, Some(bound.address), bound.range, bound.end)
                        == (id, access.address, access.range, access.end)
                });
                require!(self, is_tested && task.may_fail, "nothing tests the address of {id}");
            }
            let may_fail = task.may_fail && task.runs.contains(&id);
            let bails_out = statement.bails_out || region.limited_loops().any(|(_, it)| it == id);
            require!(self, !bails_out || may_fail, "{id} has no way to bail out");
            let Some(last) = last.filter(|&last| owner <= last) else { continue };
            let undoable = match statement.effect {
                Effect::None | Effect::InputCheck | Effect::Random => true,
                Effect::Input => owner == TaskId::FIRST && plan.reads_ahead(region),
                Effect::Output => {
                    plan.journal.as_ref().is_some_and(|(task, _)| (*task, owner) == (last, last))
                }
                Effect::Heap => last_in_doubt < Some(owner) && region.only_leaks(id),
                Effect::OwnInput | Effect::Volatile | Effect::Device(_) | Effect::Hidden => false,
            };
            require!(self, undoable, "{id} has effects before {last} may fail");
            let Some(last) = last_relied_on.filter(|&last| owner <= last) else { continue };
            let is_ahead = owner < last || !task.serial;
            let is_safe = task.runs_ahead && statement.hazard != Hazard::Unknown;
            require!(
                self,
                !is_ahead || is_safe || !task.runs.contains(&id),
                "{id} may fault ahead of {last}"
            );
        }
    }
}
