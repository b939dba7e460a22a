//! The checks for a tiled plan. The runtime adds one wait, of a wavefront's batch for the tiles of
//! the batch before, which also points backwards. What remains to show:
//!
//! 1. No two accesses that conflict run in the wrong order, or at the same time.
//! 2. What every tile repeats has no effect, and whatever else a tile needs has been kept.
//! 3. Only a cell that is dead afterwards, or copied back, has moved.

use super::Checker;
use crate::memory::isl::Solver;
use crate::plan::tiles::traffic::{conflicts, touched, variables};
use crate::{Effect, Home, Kind, Lines, OUTER, Statement, StmtId, Storage, Tiling};

impl Checker<'_> {
    pub(super) fn tiles(&mut self, tiling: &Tiling) {
        self.tile_statements(tiling);
        self.tile_storage(tiling);
        let is_decided = self.tile_order(tiling).is_some();
        require!(self, is_decided, "isl cannot confirm the order of the tiles");
    }

    fn tile_order(&mut self, tiling: &Tiling) -> Option<()> {
        let (region, solver) = (&mut self.region.clone(), Solver::for_checking());
        let (variables, _) = variables(region, self.memory, tiling)?;
        let mut parts = Vec::new();
        for (id, part) in tiling.parts.iter() {
            let member =
                region.statements.keys().find(|&member| tiling.part_of[member] == Some(id))?;
            parts.push((
                id,
                self.plan.owner[member],
                touched(region, &solver, &variables, id, part)?,
            ));
        }
        for (index, variable) in variables.iter().enumerate() {
            let is_shared = variable.cell.is_some_and(|cell| {
                !self
                    .plan
                    .homes
                    .iter()
                    .any(|home| matches!(home, Home::Slot { cell: own, .. } if *own == cell))
            });
            for (from, task, first) in &parts {
                for (to, other, second) in &parts {
                    let side_by_side = !tiling.is_wavefront() && !self.plan.tasks[*task].serial;
                    let is_ordered = from < to || (from == to && side_by_side);
                    let passes = from < to && !self.follows(*other, *task);
                    let wrong = format!(
                        "{{ [u, p] -> [v, q] : {passes} or (q < p and (({is_shared} and v > u) or ({is_ordered} and v = u))) }}"
                    );
                    for conflict in conflicts(&solver, &first[index], &second[index])? {
                        let is_right = !conflict.has_any(&wrong)?;
                        require!(self, is_right, "a dependence leads back from {from} to {to}");
                    }
                }
            }
        }
        Some(())
    }

    /// Whether it is input or output of strips, in the one task that has any of its kind.
    fn is_at_an_end(&self, id: StmtId, tiling: &Tiling) -> bool {
        let (statements, plan) = (&self.region.statements, self.plan);
        let (effect, task) = (statements[id].effect, plan.owner[id]);
        let is_in_order =
            |(other, statement): (StmtId, &Statement)| match (effect, statement.effect) {
                (Effect::Input, Effect::Output) => task <= plan.owner[other],
                (own, others) => own != others || task == plan.owner[other],
            };
        matches!(effect, Effect::Input | Effect::Output)
            && (!tiling.is_wavefront() && tiling.part_of[id].is_some())
            && (plan.tasks[task].serial && plan.tasks[task].on_caller)
            && statements.iter().all(is_in_order)
    }

    fn tile_statements(&mut self, tiling: &Tiling) {
        let (region, plan) = (self.region, self.plan);
        for (id, statement) in region.statements.iter() {
            let keeps_order = statement.effect == Effect::None || self.is_at_an_end(id, tiling);
            require!(self, keeps_order, "{id} has an effect to keep in order");
            let Some(part) = tiling.part_of[id] else {
                let is_pure = !statement.sets_errno
                    && statement.accesses.iter().all(|access| !access.writes)
                    && region.inputs(id).all(|input| tiling.part_of[input].is_none());
                require!(self, is_pure, "{id} cannot be repeated in each tile");
                continue;
            };
            let runners = plan.tasks.values().filter(|task| task.runs.contains(&id)).count();
            require!(self, runners == 1, "{id} runs in {runners} tasks");
            let decides = statement.kind == Kind::Branch && region.loop_of(id) == OUTER;
            require!(self, !decides && !statement.carried, "not every tile can follow {id}");
            let (owner, task) = (plan.owner[id], &plan.tasks[plan.owner[id]]);
            for &operand in &statement.operands {
                let is_at_hand = tiling.part_of[operand].is_none_or(|other| other == part)
                    || (tiling.kept.contains(&operand) && plan.owner[operand] <= owner);
                let is_present = task.runs.contains(&operand) || task.receives.contains(&operand);
                require!(self, is_at_hand && is_present, "{part} lacks {operand} for {id}");
            }
            for branch in region.inputs(id).filter(|input| !statement.operands.contains(input)) {
                let is_at_hand = tiling.part_of[branch].is_none_or(|other| other == part);
                require!(self, is_at_hand, "{part} cannot follow {branch} to {id}");
            }
            let is_recurrence = statement.kind == Kind::Merge { induction: false }
                && statement.sources.iter().any(|&from| from >= statement.block)
                && tiling.parts[part].spread.is_some()
                && tiling.parts[part].of == Some(region.loop_of(id));
            let is_handed_on = tiling.kept.contains(&id) && (tiling.is_wavefront() || task.serial);
            require!(self, !is_recurrence || is_handed_on, "{id} is lost between tiles");
        }
    }

    fn tile_storage(&mut self, tiling: &Tiling) {
        let (memory, plan) = (self.memory, self.plan);
        require!(self, memory.guard.is_subset(&plan.guard), "the guard lacks a check");
        require!(self, memory.entangled.is_empty(), "two cells may overlap");
        for home in &plan.homes {
            let is_sound = match *home {
                Home::Slot { cell, .. } if !tiling.is_wavefront() => {
                    let (region, cell) = (self.region, &memory.cells[cell]);
                    let is_inside = |of| {
                        cell.uses.iter().all(|it| region.encloses(of, region.loop_of(it.statement)))
                    };
                    cell.movable && region.bases[cell.base].declared_in.is_some_and(is_inside)
                }
                Home::Slot { cell, ref per_unit, copy_in, copy_out, .. } => {
                    per_unit.is_some()
                        && matches!(memory.cells[cell].storage,
                            Storage::Private { copy_in: needs_in, live } if copy_in >= needs_in && copy_out >= live)
                }
                Home::Lines(Lines { cell, copy_in, .. }) => {
                    !tiling.is_wavefront()
                        && matches!(memory.cells[cell].storage,
                            Storage::Private { copy_in: needs_in, live: false } if copy_in >= needs_in)
                }
                Home::Task { .. } => false,
            };
            require!(self, is_sound, "a cell is unsafe where it lives");
        }
    }
}
