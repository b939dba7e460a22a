//! Which tasks wait for which. Tasks that need nothing of each other may run a batch at one time.

use super::{Home, Lines, Plan, TaskId};
use crate::{Cause, CellId, Dependences, Effect, Memory, Region};
use cranelift_entity::{EntityRef, SecondaryMap};
use std::collections::BTreeSet;

/// The runtime has a word of bits for the tasks that one may pass.
const MOST_PASSED: usize = 31;

type Needs = SecondaryMap<TaskId, BTreeSet<TaskId>>;

/// Fills in each task's `follows`.
pub(crate) fn find(region: &Region, memory: &Memory, dependences: &Dependences, plan: &mut Plan) {
    let mut needs = Needs::new();
    add_data(region, memory, dependences, plan, &mut needs);
    add_barriers(memory, plan, &mut needs);
    // A batch has one record of `errno`, and one of its heap.
    let with = |has: fn(&crate::Statement) -> bool| {
        region.statements.iter().filter(move |(_, it)| has(it)).map(|(id, _)| plan.owner[id])
    };
    keep_in_order(with(|it| it.sets_errno), &mut needs);
    keep_in_order(with(|it| it.effect == Effect::Heap), &mut needs);

    for task in plan.tasks.keys().skip(1) {
        let mut implied = BTreeSet::new();
        let mut follows = Vec::new();
        for earlier in (0..task.index()).rev().map(TaskId::new) {
            let is_needed = needs[task].contains(&earlier)
                || earlier == TaskId::FIRST
                || task.index() - earlier.index() > MOST_PASSED;
            if is_needed && !implied.contains(&earlier) {
                follows.insert(0, earlier);
                implied.extend(plan.ancestors(earlier));
            }
        }
        plan.tasks[task].follows = follows;
    }
}

fn keep_in_order(tasks: impl Iterator<Item = TaskId>, needs: &mut Needs) {
    let tasks: BTreeSet<TaskId> = tasks.collect();
    tasks.iter().for_each(|&task| needs[task].extend(&tasks));
}

fn add_data(
    region: &Region,
    memory: &Memory,
    dependences: &Dependences,
    plan: &Plan,
    needs: &mut Needs,
) {
    for dependence in &dependences.list {
        // Only the tasks that use a value need it, and they may work it out themselves.
        let is_operand = matches!(dependence.cause, Cause::Flow | Cause::Variable(_))
            && region.inputs(dependence.to).any(|input| input == dependence.from);
        if !is_operand {
            needs[plan.owner[dependence.to]].insert(plan.owner[dependence.from]);
        }
    }
    for (id, task) in plan.tasks.iter() {
        let carried = task.runs.iter().filter(|&&it| region.statements[it].carried);
        needs[id].extend(carried.chain(&task.receives).map(|&value| plan.owner[value]));
    }

    let users =
        |cell: CellId| memory.cells[cell].uses.iter().map(|used| plan.owner[used.statement]);
    let is_in_ring = |cell: CellId| plan.lines().any(|lines| lines.cell == cell);
    // A tiled plan has no dependences through memory, and a ring's writers copy more than they write.
    for (id, cell) in memory.cells.iter().filter(|&(id, _)| plan.tiling.is_some() || is_in_ring(id))
    {
        let writers: BTreeSet<TaskId> = cell.writers(region).map(|it| plan.owner[it]).collect();
        users(id).for_each(|user| needs[user].extend(&writers));
        writers.iter().for_each(|&writer| needs[writer].extend(users(id)));
    }
    for home in &plan.homes {
        match *home {
            // They all say which copy was written last.
            Home::Slot { cell, copy_out: true, .. } => keep_in_order(users(cell), needs),
            // The first claims the space for all.
            Home::Slot { cell, .. } | Home::Lines(Lines { cell, .. }) => {
                users(cell).for_each(|user| needs[user].extend(users(cell).min()));
            }
            Home::Task { .. } => {}
        }
    }
}

/// Nothing passes a task whose batch may be undone or whose effects can be seen, and it passes none.
fn add_barriers(memory: &Memory, plan: &Plan, needs: &mut Needs) {
    let last_to_fail = plan.tasks.keys().rfind(|&task| plan.tasks[task].may_fail);
    for (id, task) in plan.tasks.iter() {
        if task.on_caller || Some(id) <= last_to_fail || !memory.claims.is_empty() {
            needs[id].extend(plan.tasks.keys());
            plan.tasks.keys().for_each(|other| _ = needs[other].insert(id));
        }
    }
}
