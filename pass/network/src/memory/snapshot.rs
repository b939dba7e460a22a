//! Frees readers of a reused buffer from its writer. The writer's task copies what they will read
//! into a channel, and may then overwrite the buffer while they work on the copy.

use super::{CellId, Check, Memory, Span, Storage, Use, copyable_span};
use crate::{Access, Kind, OUTER, Region, Statement, StmtId};
use std::collections::BTreeMap;

/// A copy that is made only if one of its readers ends up in a later task.
#[derive(Clone)]
pub struct Snapshot {
    /// Reads the cell in place of `readers`, which have it as an operand.
    pub statement: StmtId,
    /// The copy is made just before this statement.
    pub before: StmtId,
    pub cell: CellId,
    pub span: Span,
    pub checks: Vec<Check>,
    pub readers: Vec<Use>,
}

impl Span {
    pub fn estimated_bytes(&self, region: &Region) -> f64 {
        region.symbols.typical(&(self.end.clone() - &self.start)).abs()
    }
}

pub(super) fn insert(region: &mut Region, memory: &mut Memory) {
    for (id, cell) in memory.cells.iter_mut().filter(|(_, cell)| cell.span.is_some()) {
        let writers: Vec<StmtId> = cell.writers(region).collect();
        let mut groups: BTreeMap<StmtId, Vec<Use>> = BTreeMap::new();
        for &used in &cell.uses {
            let overwritten = match cell.storage {
                Storage::State => true,
                Storage::Private { .. } => {
                    writers.iter().any(|&writer| region.may_precede(used.statement, writer))
                }
                _ => false,
            };
            if overwritten
                && used.access(region).operand.is_some()
                && !writers.contains(&used.statement)
            {
                groups.entry(anchor(region, used.statement, &writers)).or_default().push(used);
            }
        }
        for (before, readers) in groups {
            let accesses: Vec<Access> =
                readers.iter().map(|used| used.access(region).clone()).collect();
            let Some((span, checks)) = copyable_span(region, &accesses) else { continue };
            if !pays(region, before, &readers, &span) {
                continue;
            }
            let range =
                accesses.iter().fold(accesses[0].range, |hull, access| hull.hull(access.range));
            let anchor = &region.statements[before];
            let mut copy = Statement::new(Kind::Snapshot, anchor.block, anchor.position - 1);
            copy.accesses.push(Access {
                operand: Some(0),
                inside: true,
                ..Access::new(cell.base, false, range)
            });
            let statement = region.statements.push(copy);
            for reader in &readers {
                region.statements[reader.statement].operands.push(statement);
            }
            cell.uses.retain(|used| !readers.contains(used));
            cell.uses.push(Use { statement, index: 0 });
            memory.snapshots.push(Snapshot { statement, before, cell: id, span, checks, readers });
        }
    }
}

/// The entry of the largest inner loop around `reader` that leaves the cell alone.
fn anchor(region: &Region, reader: StmtId, writers: &[StmtId]) -> StmtId {
    let untouched = |&id: &_| {
        id != OUTER && !writers.iter().any(|&writer| region.encloses(id, region.loop_of(writer)))
    };
    region
        .enclosing(region.loop_of(reader))
        .take_while(untouched)
        .last()
        .map_or(reader, |id| region.loops[id].entry)
}

/// A single load, or a few from a large table, is cheaper to do in the owner and send on.
fn pays(region: &Region, before: StmtId, readers: &[Use], span: &Span) -> bool {
    let is_load = |used: &Use| region.statements[used.statement].kind == Kind::Load;
    if !readers.iter().all(is_load) {
        return true;
    }
    let loads: f64 = readers.iter().map(|used| region.frequency(used.statement)).sum();
    readers[0].statement != before
        && span.estimated_bytes(region) * region.frequency(before) <= 128.0 * loads
}
