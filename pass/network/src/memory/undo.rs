//! Lets the last task that may fail write in place what is too large to save. It logs the old bytes,
//! and puts them back if it gives up. No other task can fail that batch any more.

use super::{Cell, CellId, Memory, Storage, checks};
use crate::memory::bounds::conditions_within;
use crate::{Access, Check, Effect, Hazard, Region, StmtId};

/// The cells that no other means can restore, and whose writes can all be logged.
pub(crate) fn candidates(region: &mut Region, memory: &Memory) -> Vec<(CellId, Vec<Check>)> {
    let is_in_place =
        |cell: &Cell| matches!(cell.storage, Storage::State | Storage::InPlace { .. });
    let mut found = Vec::new();
    for (id, cell) in memory.cells.iter() {
        if is_in_place(cell) && !cell.can_be_restored(region, false) {
            let writes =
                cell.uses.iter().filter(|used| used.access(region).writes).collect::<Vec<_>>();
            let each = writes.into_iter().map(|used| {
                let access = used.access(region).clone();
                log_checks(region, used.statement, &access)
            });
            found.extend(each.collect::<Option<Vec<_>>>().map(|checks| (id, checks.concat())));
        }
    }
    found
}

/// What makes it safe to read the bytes that `access` may write, and to write them back.
fn log_checks(region: &mut Region, id: StmtId, access: &Access) -> Option<Vec<Check>> {
    let statement = &region.statements[id];
    (access.reach.is_some() && statement.effect == Effect::None).then_some(())?;
    let is_plain = statement.hazard == Hazard::None && !statement.bails_out;
    if is_plain
        && statement.accesses.len() == 1
        && access.extent.as_ref().is_some_and(|it| it.exact)
    {
        return Some(Vec::new());
    }
    // A callee may leave alone some of its range, which may then lie outside the object.
    region.bases[access.base].readable_size()?;
    let conditions = conditions_within(region, access, access.range)?;
    Some(checks(region, conditions))
}
