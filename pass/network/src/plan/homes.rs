//! Decides where each written cell lives once its tasks are known.

use super::slices::LINE;
use super::{ExitMode, Home, Task, TaskId};
use crate::{Cell, Check, ExitId, Memory, Region, Span, StmtId, Storage};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use std::collections::BTreeSet;

/// Larger state shares at most its first and last line, and would be slow to move.
const MOST_RELOCATED_BYTES: i128 = 2048;

pub(super) fn choose(
    region: &mut Region,
    memory: &Memory,
    tasks: &PrimaryMap<TaskId, Task>,
    owner: &SecondaryMap<StmtId, TaskId>,
    exits: &SecondaryMap<ExitId, ExitMode>,
    guard: &mut BTreeSet<Check>,
) -> Vec<Home> {
    let last_to_fail = tasks.iter().filter(|(_, task)| task.may_fail).map(|(id, _)| id).next_back();
    let mut homes = Vec::new();
    for (id, cell) in memory.cells.iter() {
        let (Some(span), Some(writer)) = (cell.span.clone(), cell.writers(region).next()) else {
            continue;
        };
        let task = owner[writer];
        let one_task = cell.uses.iter().all(|used| owner[used.statement] == task);
        let may_be_undone = last_to_fail.is_some_and(|last| task <= last);
        match cell.storage {
            _ if cell.is_logged => continue,
            // One serial task can go on using the original, unless that may share a cache line.
            Storage::Private { .. }
                if one_task && tasks[task].serial && !is_small(&span) && !may_be_undone =>
            {
                continue;
            }
            Storage::Private { copy_in, live } => {
                let per_unit = (!one_task)
                    .then(|| region.symbols.round_up(span.end.clone() - &span.start, LINE));
                let copy_out = live || is_in_use_at_an_exit(region, cell, exits);
                // Only what differs goes back, as the span may reach into other objects.
                let copy_in =
                    copy_in || (copy_out && region.bases[cell.base].readable_size().is_none());
                homes.push(Home::Slot { cell: id, span, per_unit, copy_in, copy_out });
            }
            Storage::Partial => homes.push(Home::Slot {
                cell: id,
                span,
                per_unit: None,
                copy_in: false,
                copy_out: false,
            }),
            Storage::State if region.lacks_caches && !may_be_undone => continue,
            Storage::State if cell.movable && is_small(&span) => {
                if let Some(Home::Task { owner, cells, span: hull, relocated: true, .. }) =
                    homes.last_mut()
                    && (*owner, hull.base) == (task, span.base)
                    && is_small(&Span { end: span.end.clone(), ..hull.clone() })
                {
                    // The bytes in between come along, and as only changes go back they do no harm.
                    hull.end = span.end;
                    cells.push(id);
                } else {
                    homes.push(Home::Task {
                        owner: task,
                        cells: vec![id],
                        span,
                        relocated: true,
                        saved: may_be_undone,
                    });
                }
            }
            // A span may reach into other objects, which restoring it in place would overwrite.
            Storage::State if may_be_undone => homes.push(Home::Task {
                owner: task,
                cells: vec![id],
                span,
                relocated: region.bases[cell.base].readable_size().is_none(),
                saved: true,
            }),
            _ => continue,
        }
        guard.extend(cell.copy_checks.iter().cloned());
    }
    homes
}

fn is_small(span: &Span) -> bool {
    span.start
        .as_constant()
        .zip(span.end.as_constant())
        .is_some_and(|(start, end)| end - start <= MOST_RELOCATED_BYTES)
}

/// The code after an exit may finish the unit, and then needs what the unit has written so far.
fn is_in_use_at_an_exit(
    region: &Region,
    cell: &Cell,
    exits: &SecondaryMap<ExitId, ExitMode>,
) -> bool {
    let mut taken = region
        .exits
        .iter()
        .filter(|&(id, _)| exits[id] == ExitMode::First)
        .filter(|(_, exit)| exit.finishes || region.bases[cell.base].read_elsewhere);
    taken
        .any(|(_, exit)| cell.writers(region).any(|writer| region.may_precede(writer, exit.branch)))
}
