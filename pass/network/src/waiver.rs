//! What a trial takes out of a region, to learn whether that is all that keeps it from a network.
//! The plan for such a region only answers that question, and is never emitted.

use crate::{
    Access, BaseId, Cause, Cell, ExitId, Interval, Lifetime, Memory, OUTER, Promised, Refusal,
    Region, StmtId, Storage,
};

/// Bytes. A copy of more for each unit would be an obstacle of its own.
const LARGEST_COPY: f64 = 65_536.0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Waiver {
    /// No unit uses the value that this merge has from the unit before.
    Variable(StmtId),
    /// Units do not meet in these bytes.
    Memory(BaseId, Interval),
    /// The smaller id is first.
    Alias(BaseId, BaseId),
    Order,
    Exit(ExitId),
    /// None of [`Region::tests`] fails.
    Tests,
    /// Every inner loop has a bound.
    Bounds,
    /// What was loaded from this base in front of the loop is in a local variable.
    EarlyReads(BaseId),
}

/// A refusal, with what would lift it.
#[derive(Clone)]
pub struct Blocker {
    pub refusal: Refusal,
    pub waiver: Waiver,
    /// What a hint might truthfully say of the memory.
    pub promise: Option<Promised>,
}

impl Waiver {
    pub(crate) fn of(cause: Cause, memory: &Memory) -> Option<Self> {
        let base = |cell| memory.cells[cell].base;
        Some(match cause {
            Cause::Flow => return None,
            Cause::Variable(merge) => Self::Variable(merge),
            Cause::Memory(cell) => Self::Memory(base(cell), memory.cells[cell].range),
            Cause::Alias(a, b) => Self::Alias(base(a).min(base(b)), base(a).max(base(b))),
            Cause::Order => Self::Order,
            Cause::Exit(exit) | Cause::Commit(exit) => Self::Exit(exit),
            Cause::Test | Cause::CommitTested => Self::Tests,
        })
    }

    pub fn apply(self, region: &mut Region) {
        match self {
            // The merge stays, so that the work which leads to it is still needed.
            Self::Variable(merge) => {
                region.statements.values_mut().for_each(|it| it.operands.retain(|&id| id != merge))
            }
            Self::Alias(a, b) => _ = region.may_alias.remove(&(a, b)),
            Self::Tests => region.statements.values_mut().for_each(|it| it.bails_out = false),
            Self::EarlyReads(base) => region.early_reads.retain(|read| read.base != base),
            Self::Memory(..) | Self::Order | Self::Exit(_) | Self::Bounds => {}
        }
        region.waived.insert(self);
    }
}

/// The storage of a cell that ties units together, if that is waived.
pub(crate) fn storage(region: &Region, cell: &Cell) -> Option<Storage> {
    let covers = |waiver: &Waiver| matches!(*waiver, Waiver::Memory(base, bytes) if base == cell.base && bytes.overlaps(cell.range));
    let is_small = cell.span.as_ref().is_some_and(|it| it.estimated_bytes(region) <= LARGEST_COPY);
    region.waived.iter().any(covers).then(|| {
        match cell.movable && (is_small || may_be_scratch(region, cell)) {
            true => Storage::Private { copy_in: false, live: false },
            false => Storage::InPlace { carried: Vec::new() },
        }
    })
}

impl Blocker {
    pub(crate) fn new(refusal: Refusal, region: &Region, memory: &Memory) -> Option<Self> {
        let waiver = match refusal {
            Refusal::Serial { blocker, .. } => Waiver::of(blocker.cause, memory)?,
            Refusal::Unbounded(_) => Waiver::Bounds,
            Refusal::NotInvariant(_, base) => Waiver::EarlyReads(base),
            Refusal::Communication | Refusal::Rejected(_) => return None,
        };
        let promise = match waiver {
            Waiver::Memory(base, _) => plausible_promise(region, memory, base),
            _ => None,
        };
        Some(Self { refusal, waiver, promise })
    }

    /// Describes the region as a hint would. False if no hint is about such a blocker.
    pub fn hint(&self, region: &mut Region) -> bool {
        match (self.waiver, self.promise) {
            (Waiver::Memory(base, _), Some(promise)) => {
                region.bases[base].promises.push((promise, Interval::ALL))
            }
            (Waiver::Alias(a, b), _) if [a, b].iter().all(|&it| region.bases[it].is_fixed()) => {
                region.restricted.insert((a, b));
            }
            _ => return false,
        }
        true
    }
}

/// A hint is about the whole object, so it has to suit every cell of it.
fn plausible_promise(region: &Region, memory: &Memory, base: BaseId) -> Option<Promised> {
    let written = || memory.cells.values().filter(|it| it.base == base && it.is_written(region));
    match region.bases[base].lifetime {
        Lifetime::Outside if written().all(|it| may_be_scratch(region, it)) => {
            Some(Promised::Scratch)
        }
        Lifetime::Outside if written().all(|it| may_be_fifo(region, it)) => Some(Promised::Fifo),
        _ => None,
    }
}

/// Whether the offset is plainly another in the next unit.
fn moves(region: &Region, access: &Access) -> bool {
    let symbols = &region.symbols;
    let Some(extent) = &access.extent else { return false };
    symbols.closure(extent.offset.symbols()).into_iter().any(|it| symbols[it].scope == Some(OUTER))
}

/// Whether each unit starts by filling it, and then reads it. A history is read first, and a ring
/// or a table gets one piece.
fn may_be_scratch(region: &Region, cell: &Cell) -> bool {
    let position = |id: StmtId| region.statements[id].position;
    let reads = cell.uses.iter().filter(|it| !it.access(region).writes);
    let Some(first_read) = reads.map(|it| it.statement).min_by_key(|&id| position(id)) else {
        return false;
    };
    let fills = |used: &crate::Use| {
        let (statement, access) = (&region.statements[used.statement], used.access(region));
        let is_callees_own = used.statement == first_read
            && statement.steady.as_ref().is_some_and(|it| !it.reads_first.contains(&cell.base));
        let size = access.extent.as_ref().map(|it| it.size.as_constant());
        let is_one_piece = region.loop_of(used.statement) == OUTER
            && statement.accesses.len() == 1
            && size.is_none_or(|size| size.is_some() && size != cell.range.len());
        access.writes
            && (statement.position < position(first_read) || is_callees_own)
            && !is_one_piece
            && !moves(region, access)
    };
    cell.uses.iter().any(fills)
}

/// Whether each write may go to bytes that no earlier unit has used.
fn may_be_fifo(region: &Region, cell: &Cell) -> bool {
    let accesses = || cell.uses.iter().map(|used| used.access(region));
    let is_updated = |write: &Access| {
        accesses().any(|read| !read.writes && read.extent.is_some() && read.extent == write.extent)
    };
    accesses().filter(|it| it.writes).all(|write| {
        (moves(region, write) || !write.has_formula(&region.symbols)) && !is_updated(write)
    })
}
