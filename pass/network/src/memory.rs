//! Splits the memory that a region touches into cells, and finds the freest storage for each.

mod alias;
pub(crate) mod bounds;
mod claims;
pub(crate) mod conflicts;
pub(crate) mod distances;
pub(crate) mod extents;
pub(crate) mod flow;
mod grids;
mod in_place;
pub(crate) mod inspection;
pub(crate) mod isl;
pub(crate) mod lanes;
pub(crate) mod partials;
mod pointees;
pub(crate) mod private;
mod promised;
mod rows;
mod snapshot;
mod spans;
mod split;
pub(crate) mod subscripts;
pub(crate) mod undo;

use crate::{Access, BaseId, Interval, Lifetime, LoopId, Poly, Profit, Refusal, Region, StmtId};
use bounds::Checking;
use cranelift_entity::{PrimaryMap, entity_impl};
use spans::span;
use std::collections::{BTreeMap, BTreeSet};

pub use claims::{Claim, Claimed};
pub use distances::Spacing;
pub use inspection::Inspection;
pub use lanes::Lanes;
pub use partials::{Partial, Reduced};
pub use snapshot::Snapshot;
pub(crate) use spans::{checks, copyable_span, joined_probes};

/// Saving more than this before each firing costs more than running ahead gains.
const MOST_SAVED_BYTES: f64 = (4 << 20) as f64;
const MOST_ASKED_FIRST: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CellId(u32);
entity_impl!(CellId, "cell");

/// Bytes `start..end` from a base, in terms of what is fixed at the region's entry.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub base: BaseId,
    pub start: Poly,
    pub end: Poly,
}

/// A span from each of the pointers in `table`, or from a fixed base if there is no table.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rows {
    pub table: Option<Span>,
    pub span: Span,
}

/// Part of the guard, which is tested at each entry.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Check {
    AtLeastZero(Poly),
    Disjoint(Span, Span),
    Readable(Span),
    /// Tested last, as it reads the tables.
    RowsApart(Rows, Rows),
    /// No two of them overlap.
    RowsDistinct(Rows),
}

/// One of a statement's accesses.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Use {
    pub statement: StmtId,
    pub index: usize,
}

impl Use {
    pub fn access(self, region: &Region) -> &Access {
        &region.statements[self.statement].accesses[self.index]
    }
}

#[derive(Clone)]
pub enum Storage {
    ReadOnly,
    /// No unit reads what another wrote, so each may have a copy. `copy_in` if some bytes are read
    /// but never written; `live` if the last copy matters after the region.
    Private {
        copy_in: bool,
        live: bool,
    },
    /// Units touch different bytes, apart from the listed pairs `(earlier unit, later unit)`.
    InPlace {
        carried: Vec<(StmtId, StmtId)>,
    },
    /// In place, in a tiled plan, whose positions keep the accesses in order.
    Windowed,
    /// In place, with one replicable task, whose batches wait for each other as their claims say.
    Overlapping,
    /// Units only fold values into it, so each batch may have a partial result.
    Partial,
    /// One serial task must own it.
    State,
}

impl Storage {
    fn ties_units(&self) -> bool {
        match self {
            Self::InPlace { carried } => !carried.is_empty(),
            storage => matches!(storage, Self::State),
        }
    }
}

/// Accesses from one base that overlap each other and no others.
#[derive(Clone)]
pub struct Cell {
    pub base: BaseId,
    pub range: Interval,
    pub uses: Vec<Use>,
    pub storage: Storage,
    /// Where it lies, if it can be copied: that much is known to be readable, given `copy_checks`.
    pub span: Option<Span>,
    pub copy_checks: Vec<Check>,
    /// Every access can be pointed at a copy.
    pub movable: bool,
    /// Its writers may log the old bytes, in place of saving it all.
    pub is_logged: bool,
    read_early: Vec<usize>,
}

impl Cell {
    pub fn writers<'a>(&'a self, region: &'a Region) -> impl Iterator<Item = StmtId> + 'a {
        self.uses.iter().filter(|u| u.access(region).writes).map(|u| u.statement)
    }

    pub fn is_written(&self, region: &Region) -> bool {
        self.writers(region).next().is_some()
    }

    /// Whether the runtime can take back a batch's writes. `aborts` if the program then ends in `abort`.
    pub(crate) fn can_be_restored(&self, region: &Region, aborts: bool) -> bool {
        let has_size = region.bases[self.base].readable_size().is_some();
        match self.storage {
            Storage::ReadOnly | Storage::Private { .. } | Storage::Partial => true,
            Storage::Windowed | Storage::Overlapping => false,
            Storage::State => {
                let span = self.span.as_ref().filter(|_| self.movable || has_size);
                span.is_some_and(|span| span.estimated_bytes(region) <= MOST_SAVED_BYTES)
            }
            Storage::InPlace { .. } if region.bases[self.base].lifetime == Lifetime::Fresh => true,
            // Memory is unspecified after an abort, and the way to it reads none of this.
            Storage::InPlace { .. } => {
                aborts && has_size && self.uses.iter().all(|used| used.access(region).writes)
            }
        }
    }

    /// For a cell that is written, and may overlap one that is assumed not to be.
    fn overwrites(&self, region: &Region, fixed: &Cell) -> Refusal {
        Refusal::NotInvariant(self.writers(region).next().expect("a written cell"), fixed.base)
    }

    fn accesses(&self, region: &Region) -> Vec<Access> {
        let early = self.read_early.iter().map(|&index| &region.early_reads[index]);
        self.uses.iter().map(|u| u.access(region)).chain(early).cloned().collect()
    }
}

#[derive(Clone, Default)]
pub struct Memory {
    pub cells: PrimaryMap<CellId, Cell>,
    /// Pairs of cells, one of them written, that may overlap for all that is known.
    pub entangled: Vec<(CellId, CellId)>,
    /// Pairs that may overlap within a unit, but not from one unit to another.
    pub interwoven: Vec<(CellId, CellId)>,
    /// Cells that another's bytes may lie between, so that they must not be copied whole.
    pinned: BTreeSet<CellId>,
    pub snapshots: Vec<Snapshot>,
    pub claims: Vec<Claim>,
    /// The claims are on rows that units use in turn, each in one iteration of this loop.
    pub steps: Option<LoopId>,
    pub spacing: Option<Spacing>,
    pub partials: Vec<Partial>,
    pub inspection: Option<Inspection>,
    /// What the dependences rest on.
    pub guard: BTreeSet<Check>,
    /// The cells' classes hold only for the units before this one, or all if it is negative.
    pub split: Option<Poly>,
    /// isl ran out of steps, so some cells count as state that need not be.
    pub over_budget: bool,
    /// Tests at accesses would allow finer cells.
    pub(crate) wants_tests: bool,
}

impl Memory {
    pub(crate) fn analyse(
        &mut self,
        region: &mut Region,
        checking: Checking,
        solver: &isl::Solver,
    ) -> Result<(), Refusal> {
        let inspects = checking == Checking::Learning && inspection::may_help(region);
        let mut inspection = inspects.then(|| inspection::assume(region));
        match checking {
            Checking::OnEntry => self.wants_tests = pointees::may_help(region),
            _ => pointees::assume(region),
        }
        let assumed = bounds::assume(region, checking);
        self.wants_tests |= assumed.wants_tests;
        if checking == Checking::Learning {
            extents::assume(region);
        }
        pin_members(region);
        self.cells = form_cells(region);
        alias::separate(region, self)?;
        self.guard.extend(assumed.guard.into_iter().chain(checks(region, region.assumed.clone())));
        for id in self.cells.keys() {
            if self.cells[id].is_written(region) {
                self.classify(region, solver, id)?;
            }
        }
        grids::separate(region, self, solver);
        if let Some(inspection) = &mut inspection {
            inspection.require_valid(region, self)?;
            inspection.privatise(region, self);
        }
        for cell in self.cells.values_mut().filter(|it| it.storage.ties_units()) {
            if let Some(waived) = crate::waiver::storage(region, cell) {
                cell.storage = waived;
            }
        }
        self.inspection = inspection;
        self.over_budget = solver.ran_out();
        Ok(())
    }

    pub(crate) fn add_snapshots(&mut self, region: &mut Region) {
        snapshot::insert(region, self);
    }

    pub(crate) fn may_gain_by_claims(&self, region: &Region, profit: Profit) -> bool {
        !region.is_sequence() && claims::are_possible(region, self, profit)
    }

    /// False if no cell would gain by overlapping windows.
    pub(crate) fn add_claims(
        &mut self,
        region: &mut Region,
        profit: Profit,
        solver: &isl::Solver,
    ) -> bool {
        claims::insert(region, self, profit, solver)
    }

    /// The units that a batch needs, so that two workers do not keep writing to one cache line.
    pub fn least_batch(&self, region: &Region) -> i128 {
        /// Two lines, as processors fetch them in pairs.
        const SHARED_BYTES: i128 = 128;
        const LEAST_WRITES: f64 = 64.0;
        let unit = Poly::from(region.loops[crate::OUTER].counter);
        let in_place =
            self.cells.values().filter(|it| matches!(it.storage, Storage::InPlace { .. }));
        let units = |used: &Use| {
            let access = used.access(region);
            (access.writes && region.frequency(used.statement) >= LEAST_WRITES).then_some(())?;
            let step = access.extent.as_ref()?.offset.divide(&unit).0.as_constant()?;
            (1..=8 * SHARED_BYTES).contains(&step.abs()).then(|| SHARED_BYTES / step.abs() + 2)
        };
        in_place.flat_map(|cell| &cell.uses).filter_map(units).max().unwrap_or(0)
    }

    /// `None` for the readers of a snapshot.
    pub fn cell_of(&self, used: Use) -> Option<CellId> {
        self.cells.iter().find(|(_, cell)| cell.uses.binary_search(&used).is_ok()).map(|(id, _)| id)
    }

    /// What combines the cell's partial results, if it has any.
    pub fn combine_of(&self, id: CellId) -> Option<StmtId> {
        self.partials.iter().find(|it| it.of == Reduced::Cell(id)).map(|it| it.combine)
    }

    /// Those that may share bytes, in one unit or across units.
    pub fn overlapping_pairs(&self) -> impl Iterator<Item = &(CellId, CellId)> {
        self.entangled.iter().chain(&self.interwoven)
    }

    pub fn is_entangled(&self, id: CellId) -> bool {
        self.entangled.iter().any(|&(a, b)| a == id || b == id)
    }

    fn classify(
        &mut self,
        region: &mut Region,
        solver: &isl::Solver,
        id: CellId,
    ) -> Result<(), Refusal> {
        let (entangled, is_pinned) = (self.is_entangled(id), self.pinned.contains(&id));
        let cell = &mut self.cells[id];
        let lifetime = region.bases[cell.base].lifetime;
        if !cell.read_early.is_empty() {
            return Err(cell.overwrites(region, cell));
        }
        cell.storage = Storage::State;
        if entangled || lifetime == Lifetime::Varying {
            return Ok(());
        }
        if lifetime == Lifetime::Fresh {
            cell.storage = Storage::InPlace { carried: Vec::new() };
            return Ok(());
        }

        let accesses = cell.accesses(region);
        if let Some((span, checks)) = copyable_span(region, &accesses).filter(|_| !is_pinned) {
            (cell.span, cell.copy_checks) = (Some(span), checks);
        }
        cell.movable =
            cell.span.is_some() && accesses.iter().all(|access| access.operand.is_some());
        if lifetime == Lifetime::Scoped {
            if cell.movable {
                cell.storage = Storage::Private { copy_in: false, live: false };
            }
            return Ok(());
        }

        let mut best = None;
        let mut readings = subscripts::readings(region, &cell.uses);
        // Bytes assume the least, but to ask isl about many accesses would spend the file's budget.
        if cell.uses.len() > MOST_ASKED_FIRST {
            readings.sort_by_cached_key(|(footprints, _)| {
                !in_place::is_plainly_free(region, footprints)
            });
        }
        for (footprints, assumed) in &readings {
            let storage = match in_place::carried(region, solver, footprints) {
                Some(carried) if carried.is_empty() => Some(Storage::InPlace { carried }),
                in_place => (cell
                    .movable
                    .then(|| private::prove(region, solver, cell, footprints))
                    .flatten())
                .or(in_place.map(|carried| Storage::InPlace { carried })),
            };
            let is_free = storage.as_ref().is_some_and(|it| !it.ties_units());
            if is_free || best.is_none() {
                best = storage.map(|storage| (storage, assumed));
            }
            if is_free {
                break;
            }
        }
        let with_margins;
        if best.is_none()
            && let Some((footprints, assumed)) = readings.first()
            && let Some((storage, margins)) = in_place::assume(region, solver, footprints)
                .map(|margin| (Storage::InPlace { carried: Vec::new() }, vec![margin]))
                .or_else(|| {
                    cell.movable.then(|| private::assume(region, solver, cell, footprints))?
                })
        {
            with_margins = [&assumed[..], &margins].concat();
            best = Some((storage, &with_margins));
        }
        let as_bytes = readings.iter().find(|(all, _)| all.iter().all(|it| it.dimensions == 0));
        let with_end;
        if let Some((footprints, assumed)) = as_bytes.filter(|_| best.is_none() && !is_pinned)
            && let Some((storage, margins)) = private::refilled(region, solver, cell, footprints)
        {
            with_end = [&assumed[..], &margins].concat();
            best = Some((storage, &with_end));
        }
        for (footprints, assumed) in readings.iter().rev() {
            if best.as_ref().is_some_and(|(storage, _)| !storage.ties_units()) {
                break;
            }
            let units = self
                .split
                .clone()
                .map_or_else(|| split::candidates(region, footprints), |unit| vec![unit]);
            let frees_the_rest = |unit: &Poly| {
                in_place::carried(region, solver, &split::without(region, footprints, unit))
                    .is_some_and(|carried| carried.is_empty())
            };
            if let Some(unit) = units.into_iter().find(frees_the_rest) {
                self.split = Some(unit);
                best = Some((Storage::InPlace { carried: Vec::new() }, assumed));
            }
        }
        if let Some((storage, assumed)) = best {
            cell.storage = storage;
            self.guard.extend(checks(region, assumed.clone()));
        }
        if matches!(cell.storage, Storage::State) {
            cell.storage = promised::storage(region, cell).unwrap_or(Storage::State);
        }
        // Nothing ever reads what the only unit leaves behind, whatever it reads itself.
        let base = &region.bases[cell.base];
        let is_dead = matches!(cell.storage, Storage::Private { live: false, .. });
        if region.is_sequence()
            && base.used_once
            && !base.read_elsewhere
            && cell.movable
            && !is_dead
        {
            cell.storage = Storage::Private { copy_in: true, live: false };
        }
        Ok(())
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Member {
    Use(Use),
    EarlyRead(usize),
}

/// The accesses of a call through one operand move together, and so share a cell. Where other
/// statements own the members in between, they gain more by staying in place as cells of their own.
fn pin_members(region: &mut Region) {
    let mut ranges: BTreeMap<BaseId, BTreeSet<Interval>> = BTreeMap::new();
    for access in region.statements.values().flat_map(|it| &it.accesses).chain(&region.early_reads)
    {
        ranges.entry(access.base).or_default().insert(access.range);
    }
    for call in region.statements.values_mut().filter(|it| it.accesses.len() > 1) {
        let all = call.accesses.clone();
        for access in call
            .accesses
            .iter_mut()
            .filter(|it| region.bases[it.base].lifetime == Lifetime::Outside)
        {
            let twins =
                || all.iter().filter(|it| (it.base, it.operand) == (access.base, access.operand));
            let hull = twins().fold(access.range, |hull, twin| hull.hull(twin.range));
            let is_between = |other: &Interval| {
                hull.overlaps(*other) && !twins().any(|it| it.range.overlaps(*other))
            };
            if twins().any(|it| it.writes) && ranges[&access.base].iter().any(is_between) {
                (access.operand, access.reach) = (None, None);
            }
        }
    }
}

fn form_cells(region: &Region) -> PrimaryMap<CellId, Cell> {
    let mut by_base: BTreeMap<BaseId, Vec<(Interval, Member)>> = BTreeMap::new();
    for (statement, data) in region.statements.iter() {
        for (index, access) in data.accesses.iter().enumerate() {
            // Accesses through one operand move together, so they must share a cell.
            let twins = data.accesses.iter().filter(|other| {
                other.base == access.base
                    && other.operand.is_some()
                    && other.operand == access.operand
            });
            let range = twins.fold(access.range, |hull, twin| hull.hull(twin.range));
            by_base
                .entry(access.base)
                .or_default()
                .push((range, Member::Use(Use { statement, index })));
        }
    }
    for (index, access) in region.early_reads.iter().enumerate() {
        by_base.entry(access.base).or_default().push((access.range, Member::EarlyRead(index)));
    }

    let mut cells: Vec<Cell> = Vec::new();
    for (base, mut members) in by_base {
        members.sort();
        for (range, member) in members {
            if !cells.last().is_some_and(|cell| cell.base == base && range.low <= cell.range.high) {
                cells.push(Cell {
                    base,
                    range,
                    uses: Vec::new(),
                    storage: Storage::ReadOnly,
                    span: None,
                    copy_checks: Vec::new(),
                    movable: false,
                    is_logged: false,
                    read_early: Vec::new(),
                });
            }
            let cell = cells.last_mut().expect("a cell was just found or made");
            cell.range = cell.range.hull(range);
            match member {
                Member::Use(used) => cell.uses.push(used),
                Member::EarlyRead(early) => cell.read_early.push(early),
            }
        }
    }
    cells.iter_mut().for_each(|cell| cell.uses.sort());
    cells.into_iter().collect()
}
