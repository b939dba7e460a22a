//! Shows that a task passes only those that it needs nothing of.

use super::Checker;
use crate::{Cause, Dependences, Effect, Home, Statement, TaskId};

impl Checker<'_> {
    /// Whether a path of waits leads from `early` to `late`.
    pub(super) fn follows(&self, late: TaskId, early: TaskId) -> bool {
        let mut work = vec![late];
        let mut seen = std::collections::BTreeSet::new();
        while let Some(task) = work.pop() {
            work.extend(self.plan.tasks[task].follows.iter().filter(|&&it| seen.insert(it)));
        }
        late == early || seen.contains(&early)
    }

    fn in_one_line(&mut self, mut tasks: Vec<TaskId>, why: &str) {
        tasks.sort();
        tasks.dedup();
        for pair in tasks.windows(2) {
            require!(self, self.follows(pair[1], pair[0]), "{} passes {}: {why}", pair[1], pair[0]);
        }
    }

    pub(super) fn waits(&mut self, dependences: &Dependences) {
        let Checker { region, memory, plan, .. } = *self;
        let mut pairs = std::collections::BTreeSet::new();
        for (id, task) in plan.tasks.iter() {
            require!(self, task.follows.iter().all(|&it| it < id), "{id} waits for a later task");
            pairs.insert((TaskId::FIRST, id));
            for &statement in &task.runs {
                let kept = region.statements[statement].carried.then_some(statement);
                let sent = region.inputs(statement).filter(|input| !task.runs.contains(input));
                let sent =
                    sent.filter(|input| plan.tiling.is_none() || task.receives.contains(input));
                pairs.extend(sent.chain(kept).map(|value| (plan.owner[value], id)));
            }
            let may_be_undone = plan.tasks.iter().any(|(other, it)| it.may_fail && other >= id);
            if task.on_caller || task.follows_claims || may_be_undone {
                pairs.extend(plan.tasks.keys().map(|other| (id.min(other), id.max(other))));
            }
        }
        let others = dependences
            .list
            .iter()
            .filter(|it| !matches!(it.cause, Cause::Flow | Cause::Variable(_)));
        pairs.extend(others.map(|it| (plan.owner[it.from], plan.owner[it.to])));
        pairs.extend(
            memory.partials.iter().map(|it| (plan.owner[it.updates[0]], plan.owner[it.combine])),
        );
        for (from, to) in pairs {
            require!(self, self.follows(to, from), "{to} does not wait for {from}");
        }

        let with = |has: fn(&Statement) -> bool| {
            region
                .statements
                .iter()
                .filter(|(_, it)| has(it))
                .map(|(id, _)| plan.owner[id])
                .collect()
        };
        self.in_one_line(with(|it| it.sets_errno), "both set errno");
        self.in_one_line(with(|it| it.effect == Effect::Heap), "both use the heap");
        for home in &plan.homes {
            if let Home::Slot { cell, copy_out: true, .. } = *home {
                let users = memory.cells[cell].uses.iter().map(|it| plan.owner[it.statement]);
                self.in_one_line(users.collect(), "both use a cell that is copied out");
            }
        }
    }
}
