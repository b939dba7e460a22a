//! Given who owns each statement, works out what every task runs and what it receives.

use super::{Channel, ExitMode, Payload, Task, TaskId};
use crate::symbols::Side;
use crate::{Effect, ExitId, Kind, LoopId, Memory, OUTER, Poly, Region, StmtId, Waiver};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use std::collections::BTreeMap;

/// An expression with more operations than this is sent rather than recomputed.
const MOST_RECOMPUTED: u32 = 24;
/// A larger bound comes from the counter's type, and no slot has room for it.
const MOST_TRIPS: i128 = 1 << 30;
/// What a trial takes a missing bound to be.
const WAIVED_TRIPS: i128 = 64;
/// Copies keep their address modulo this, and so the alignment that their readers assume.
pub(super) const LINE: i128 = 64;

pub(super) struct Slicer {
    recomputed: SecondaryMap<StmtId, bool>,
    /// The most iterations of each loop in one unit, with what that assumes.
    iterations: SecondaryMap<LoopId, Option<(Poly, Vec<Poly>)>>,
    loop_of: SecondaryMap<StmtId, Option<LoopId>>,
}

impl Slicer {
    pub fn new(region: &mut Region) -> Self {
        let mut iterations: SecondaryMap<LoopId, Option<(Poly, Vec<Poly>)>> = SecondaryMap::new();
        iterations[OUTER] = Some((1.into(), Vec::new()));
        for (id, data) in region.loops.clone().iter() {
            let limit = region.trip_limit.as_ref().map(|limit| limit.most);
            if let Some(most) = limit.filter(|_| region.limited_loops().any(|(own, _)| own == id)) {
                iterations[id] = Some((most.into(), Vec::new()));
            } else if let Some((outer, mut assumed)) =
                data.parent.and_then(|parent| iterations[parent].clone())
                && let Some(trips) = Self::most_trips(region, id, &mut assumed)
            {
                let total = outer * trips;
                iterations[id] = total.is_tame().then_some((total, assumed));
            }
        }
        let mut loop_of = SecondaryMap::new();
        region.statements.keys().for_each(|id| loop_of[id] = Some(region.loop_of(id)));
        Self { recomputed: recomputed(region), iterations, loop_of }
    }

    /// In one entry to a loop.
    pub fn most_trips(region: &mut Region, id: LoopId, assumed: &mut Vec<Poly>) -> Option<Poly> {
        let last = region.symbols.bound(&region.loops[id].counter.into(), Side::Upper, assumed);
        match last.filter(|last| region.symbols.range(last).low < MOST_TRIPS) {
            Some(last) => Some(region.symbols.max(last + 1, 0.into())),
            None => region.waived.contains(&Waiver::Bounds).then(|| WAIVED_TRIPS.into()),
        }
    }

    /// Whether each task that needs this statement has a copy of it.
    pub fn is_recomputed(&self, statement: StmtId) -> bool {
        self.recomputed[statement]
    }

    /// Whether a slot can be sized to hold all of its results.
    pub fn is_bounded(&self, statement: StmtId) -> bool {
        self.loop_of[statement].is_some_and(|id| self.iterations[id].is_some())
    }

    /// The most that `statements` can add up to in one unit, at `each` per execution.
    pub fn executions(
        &self,
        statements: &[StmtId],
        each: impl Fn(StmtId) -> i128,
        assumed: &mut Vec<Poly>,
    ) -> Option<Poly> {
        statements.iter().try_fold(Poly::default(), |sum, &statement| {
            let (count, needs) = self.iterations[self.loop_of[statement]?].as_ref()?;
            assumed.extend(needs.iter().cloned());
            Some(sum + count.clone() * each(statement))
        })
    }

    /// The statements that their owner runs even if nothing there uses them.
    pub fn roots(&self, region: &Region, exits: &SecondaryMap<ExitId, ExitMode>) -> Vec<StmtId> {
        let mut roots: Vec<StmtId> = (region.statements.iter())
            .filter(|(_, s)| {
                s.carried
                    || matches!(s.kind, Kind::Claim | Kind::Combine)
                    || s.sets_errno
                    || s.bails_out
                    || s.effect != Effect::None
                    || s.accesses.iter().any(|a| a.writes)
            })
            .map(|(id, _)| id)
            .collect();
        roots.extend(region.limited_loops().map(|(_, test)| test));
        roots.extend(region.reductions.iter().flatten());
        for (id, exit) in region.exits.iter() {
            match exits[id] {
                ExitMode::First => roots.extend(&exit.values),
                ExitMode::Late => roots.push(exit.branch),
                ExitMode::Limit if region.waived.contains(&Waiver::Exit(id)) => {
                    roots.push(exit.branch)
                }
                ExitMode::Limit => {}
            }
        }
        roots
    }

    pub fn slice(
        &self,
        region: &Region,
        owner: &SecondaryMap<StmtId, TaskId>,
        exits: &SecondaryMap<ExitId, ExitMode>,
    ) -> PrimaryMap<TaskId, Task> {
        let count = region.statements.keys().map(|id| owner[id].as_u32()).max().unwrap_or(0) + 1;
        let mut tasks: PrimaryMap<TaskId, Task> = (0..count).map(|_| Task::default()).collect();
        let mut work: Vec<(TaskId, StmtId)> =
            self.roots(region, exits).into_iter().map(|root| (owner[root], root)).collect();
        for (_, exit) in region.exits.iter().filter(|&(id, _)| exits[id] == ExitMode::First) {
            work.extend(tasks.keys().map(|task| (task, exit.branch)));
        }
        while let Some((task, needed)) = work.pop() {
            let runs_it = owner[needed] == task || self.recomputed[needed];
            if runs_it && tasks[task].runs.insert(needed) {
                // Readers in the snapshot's own task use the original.
                let elided = |&input: &StmtId| {
                    region.statements[input].kind == Kind::Snapshot && owner[input] == task
                };
                work.extend(
                    region.inputs(needed).filter(|input| !elided(input)).map(|input| (task, input)),
                );
            } else if !runs_it && tasks[task].receives.insert(needed) {
                work.push((owner[needed], needed));
                work.extend(region.controls(needed).iter().map(|&branch| (task, branch)));
            }
        }
        tasks
    }

    /// One channel for each set of readers of a task's values, and one for each snapshot.
    pub fn channels(
        &self,
        region: &mut Region,
        memory: &Memory,
        tasks: &PrimaryMap<TaskId, Task>,
        owner: &SecondaryMap<StmtId, TaskId>,
        assumed: &mut Vec<Poly>,
    ) -> Option<Vec<Channel>> {
        let mut readers: BTreeMap<StmtId, Vec<TaskId>> = BTreeMap::new();
        for (id, task) in tasks.iter() {
            task.receives.iter().for_each(|&value| readers.entry(value).or_default().push(id));
        }
        let mut channels = Vec::new();
        for (index, snapshot) in memory.snapshots.iter().enumerate() {
            let Some(to) = readers.remove(&snapshot.statement) else { continue };
            let stride =
                region.symbols.round_up(snapshot.span.end.clone() - &snapshot.span.start, LINE);
            let unit_bytes = self.executions(&[snapshot.statement], |_| 1, assumed)? * &stride;
            channels.push(Channel {
                from: owner[snapshot.statement],
                to,
                payload: Payload::Snapshot { index, stride },
                unit_bytes,
            });
        }
        let mut routes: BTreeMap<_, Vec<StmtId>> = BTreeMap::new();
        for (value, to) in readers {
            routes.entry((owner[value], to)).or_default().push(value);
        }
        for ((from, to), values) in routes {
            let unit_bytes = self.executions(
                &values,
                |value| region.statements[value].result_bytes.into(),
                assumed,
            )?;
            channels.push(Channel { from, to, payload: Payload::Values(values), unit_bytes });
        }
        channels.iter().all(|channel| channel.unit_bytes.is_tame()).then_some(channels)
    }
}

/// Loop counters, addresses, branches, and short expressions over them or over values from outside
/// their loop, which are sent less often.
fn recomputed(region: &Region) -> SecondaryMap<StmtId, bool> {
    let mut size: SecondaryMap<StmtId, Option<u32>> = SecondaryMap::new();
    for (id, statement) in region.statements.iter() {
        let operand_size = |&operand: &StmtId| {
            let (home, here) = (region.loop_of(operand), region.loop_of(id));
            size[operand].or((home != here && region.encloses(home, here)).then_some(0))
        };
        size[id] = match statement.kind {
            Kind::Branch | Kind::Address | Kind::Merge { induction: true } => Some(0),
            Kind::Cheap => {
                statement.operands.iter().map(operand_size).sum::<Option<u32>>().map(|sum| sum + 1)
            }
            _ => None,
        }
        .filter(|&size| size <= MOST_RECOMPUTED);
    }
    let mut recomputed = SecondaryMap::new();
    region.statements.keys().for_each(|id| recomputed[id] = size[id].is_some());
    recomputed
}
