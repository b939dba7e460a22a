//! Learns at the entry what no formula gives, for accesses that touch the same bytes in every unit.
//!
//! The guard runs an *inspector*: the slice of one unit that computes those addresses, in callees
//! too. It finds each base's extent, checks that scratch is written before it is read, and shows that
//! calls end and do not fault. The tasks then need no checks of their own.

use super::{CellId, Memory, Storage};
use crate::{
    Access, BaseId, Extent, Hazard, Interval, OUTER, Poly, Refusal, Region, StmtId, SymbolId, TICK,
};
use std::collections::{BTreeMap, BTreeSet};

/// An inspection takes as long as about ten units.
const LEAST_UNITS: i128 = 64;
/// The runtime fails an inspection that leads further from a base.
const FARTHEST: i128 = 1 << 42;

#[derive(Clone)]
pub struct Inspection {
    /// The values and branches that the inspector computes.
    pub runs: BTreeSet<StmtId>,
    /// The statements whose accesses it follows.
    pub visits: BTreeSet<StmtId>,
    pub footprints: BTreeMap<BaseId, Footprint>,
    /// The bases that it may load from.
    consulted: BTreeSet<BaseId>,
}

/// The visits touch at most `length` bytes from `start` of a base.
#[derive(Clone)]
pub struct Footprint {
    pub start: SymbolId,
    pub length: SymbolId,
    /// The inspection fails if one reads any of these before one has written it.
    pub scratch: Option<Interval>,
}

/// Whether no more is known of where it leads than its range.
fn is_vague(region: &Region, access: &Access) -> bool {
    !access.has_formula(&region.symbols)
        || access.extent.as_ref().is_some_and(|it| !it.exact && access.writes)
}

/// The bases that the region's writes may meet, and that a steady statement uses vaguely.
fn needy_bases(region: &Region) -> BTreeSet<BaseId> {
    let written = region.written_bases();
    let steady = region.statements.values().filter(|it| it.steady.is_some());
    let vague = steady.flat_map(|it| &it.accesses).filter(|access| is_vague(region, access));
    let bases = vague.map(|access| access.base);
    bases.filter(|&base| written.contains(&base) || region.may_alias_any(base, &written)).collect()
}

fn visits(region: &Region) -> BTreeSet<StmtId> {
    let needy = needy_bases(region);
    let is_visited = |&id: &StmtId| {
        let statement = &region.statements[id];
        statement.steady.is_some()
            && (statement.hazard == Hazard::Unknown
                || statement.accesses.iter().any(|access| needy.contains(&access.base)))
    };
    region.statements.keys().filter(is_visited).collect()
}

pub(crate) fn may_help(region: &Region) -> bool {
    region.symbols[region.loops[OUTER].counter].range.high >= LEAST_UNITS
        && !visits(region).is_empty()
}

/// Gives the visited accesses the extents that the inspector will find.
pub(super) fn assume(region: &mut Region) -> Inspection {
    let mut visits = visits(region);
    let mut runs = BTreeSet::new();
    let needs = |id: StmtId| {
        let own = region.statements[id].steady.iter().flat_map(|it| &it.addressing);
        own.chain(region.controls(id)).copied()
    };
    let mut work: Vec<StmtId> = visits.iter().flat_map(|&id| needs(id)).collect();
    while let Some(id) = work.pop() {
        if id != TICK && runs.insert(id) {
            work.extend(region.inputs(id));
            visits.extend(region.statements[id].steady.is_some().then_some(id));
        }
    }

    let mut footprints = BTreeMap::new();
    for &id in &visits {
        let mut statement = region.statements[id].clone();
        for access in &mut statement.accesses {
            let Footprint { start, length, .. } =
                *footprints.entry(access.base).or_insert_with(|| {
                    let start = region.symbols.opaque(Interval::new(-FARTHEST, FARTHEST), None);
                    let length = region.symbols.opaque(Interval::new(0, 2 * FARTHEST), None);
                    Footprint { start, length, scratch: None }
                });
            // A member of a structure is better served by its declared bounds.
            if !access.has_formula(&region.symbols) && access.declared.is_none() {
                let (symbols, Interval { low, high }) = (&mut region.symbols, access.range);
                let first = symbols.max(start.into(), low.max(-FARTHEST).into());
                let end =
                    symbols.min(Poly::from(start) + length, (high + 1).min(3 * FARTHEST).into());
                let size = symbols.max(end - &first, 0.into());
                access.extent = Some(Extent::at_most(first, size));
            }
        }
        if let Some(choice) = statement.choice {
            statement.accesses.iter_mut().for_each(|access| access.operand = Some(choice.operand));
            statement.operands.push(choice.base);
        }
        if statement.hazard == Hazard::Unknown {
            (statement.hazard, statement.lookups) = (Hazard::None, Vec::new());
        }
        region.statements[id] = statement;
    }
    let loads = |id: &&StmtId| {
        runs.contains(id) || region.statements[**id].steady.as_ref().is_some_and(|it| it.is_call)
    };
    let accesses = visits.iter().filter(loads).flat_map(|&id| &region.statements[id].accesses);
    let consulted = &accesses.map(|access| access.base).collect() - &region.written_bases();
    Inspection { runs, visits, footprints, consulted }
}

impl Inspection {
    /// Refuses a loop that may change what the inspector loads.
    pub(super) fn require_valid(&self, region: &Region, memory: &Memory) -> Result<(), Refusal> {
        let cells = memory.cells.keys().map(|id| (id, id));
        for (own, other) in
            memory.entangled.iter().flat_map(|&(a, b)| [(a, b), (b, a)]).chain(cells)
        {
            let (own, other) = (&memory.cells[own], &memory.cells[other]);
            if self.consulted.contains(&own.base) && other.is_written(region) {
                return Err(other.overwrites(region, own));
            }
        }
        Ok(())
    }

    /// Makes private the state that looks like scratch, and has the inspector check that it is.
    pub(super) fn privatise(&mut self, region: &Region, memory: &mut Memory) {
        for id in memory.cells.keys() {
            let base = memory.cells[id].base;
            if self.footprints.get(&base).is_some_and(|it| it.scratch.is_none())
                && self.looks_like_scratch(region, memory, id)
            {
                let cell = &mut memory.cells[id];
                self.footprints.get_mut(&base).expect("a footprint").scratch = Some(cell.range);
                // The sequential loop may come to read it, once an inspection fails.
                cell.storage = Storage::Private { copy_in: true, live: true };
            }
        }
    }

    fn looks_like_scratch(&self, region: &Region, memory: &Memory, id: CellId) -> bool {
        let cell = &memory.cells[id];
        let is_learned = |access: &Access| {
            let start = self.footprints[&cell.base].start;
            let mentions_start =
                |it: &Extent| region.symbols.closure(it.offset.symbols()).contains(&start);
            is_vague(region, access) || access.extent.as_ref().is_some_and(mentions_start)
        };
        // A buffer that takes turns with another may not be the one that the first turn reads.
        let first = cell.uses.iter().find(|used| {
            used.access(region).writes || region.statements[used.statement].choice.is_none()
        });
        let is_written_first = first.is_some_and(|first| {
            let statement = &region.statements[first.statement];
            let reads_first = statement.steady.iter().any(|it| it.reads_first.contains(&cell.base));
            cell.writers(region).any(|writer| writer == first.statement) && !reads_first
        });
        matches!(cell.storage, Storage::State)
            && cell.movable
            && is_written_first
            && cell.uses.iter().all(|used| self.visits.contains(&used.statement))
            && cell.uses.iter().any(|used| is_learned(used.access(region)))
            && !region.may_be_left_between(&cell.writers(region).collect::<Vec<_>>())
    }
}
