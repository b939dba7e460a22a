//! Turns an array that is dead afterwards into a circular buffer, where the tasks' windows slide
//! over it together (Bijlsma, chapter 4).

use super::{Home, Plan, TaskId};
use crate::memory::conflicts::{Greatest, greatest};
use crate::memory::isl::Solver;
use crate::memory::subscripts::{Footprint, as_bytes, merge_neighbours};
use crate::memory::{checks, private};
use crate::{
    CellId, Check, Lifetime, Memory, OUTER, Poly, Profit, Region, Span, Storage, SymbolId,
    SymbolKind, Symbols,
};
use std::collections::BTreeMap;

/// No window reaches further than this many positions, or else this many bytes.
const MOST_POSITIONS: i128 = 256;
const MOST_BYTES: i128 = 1 << 16;
/// A chain leaves a smaller array alone, and one that is not so many times its window.
const LEAST_ARRAY_BYTES: f64 = 4096.0;
const LEAST_WINDOWS: f64 = 16.0;
/// isl is asked about each.
const MOST_SHAPES: usize = 48;

/// Position `p` touches the bytes `start..end` past `p * pitch`. In a chain, a position is a unit.
#[derive(Clone)]
pub struct Window {
    pub start: Poly,
    pub end: Poly,
}

/// A cell in a circular buffer.
#[derive(Clone)]
pub struct Lines {
    pub cell: CellId,
    pub span: Span,
    pub pitch: Poly,
    /// Of all tasks together.
    pub window: Window,
    /// Of all that each task touches, and of what each writes.
    pub touched: BTreeMap<TaskId, Window>,
    pub written: BTreeMap<TaskId, Window>,
    /// Some bytes are read that the run may not have written.
    pub copy_in: bool,
}

/// An access, with the task that makes it and its position.
pub(super) struct Placed<'a> {
    pub task: TaskId,
    pub shape: &'a Footprint,
    pub position: Poly,
}

impl Window {
    fn hull(&self, other: &Self, symbols: &mut Symbols) -> Self {
        Self {
            start: symbols.min(self.start.clone(), other.start.clone()),
            end: symbols.max(self.end.clone(), other.end.clone()),
        }
    }
}

impl Lines {
    /// Whether neighbouring positions may share bytes.
    pub fn has_halo(&self, symbols: &Symbols) -> bool {
        symbols.range(&(self.window.end.clone() - &self.window.start - &self.pitch)).high > 0
    }

    /// A writer copies its window elsewhere in the ring as its firing ends. If none of these is
    /// negative, no firing that can run beside it, or ahead of it, touches those bytes.
    pub fn margins(&self, symbols: &Symbols, plan: &Plan) -> Vec<Poly> {
        let mut margins = Vec::new();
        for (&writer, written) in self.written.iter().filter(|_| self.has_halo(symbols)) {
            let ahead = self.touched.range(..=writer);
            let beside = ahead.filter(|&(&task, _)| task != writer || !plan.tasks[task].serial);
            margins.extend(beside.map(|(_, it)| it.start.clone() + &self.pitch - &written.end));
        }
        margins.retain(|margin| symbols.range(margin).low < 0);
        margins
    }

    /// What has to hold for the runtime to use the cell's span.
    pub(super) fn checks(&self, memory: &Memory, copies: bool) -> Vec<Check> {
        let all = memory.cells[self.cell].copy_checks.iter();
        all.filter(|check| copies || !matches!(check, Check::Readable(_))).cloned().collect()
    }
}

/// How much `poly` grows in one iteration, as a fraction, away from clamped borders.
pub(super) fn slope(symbols: &Symbols, poly: &Poly, counter: SymbolId) -> Option<(Poly, i128)> {
    poly.symbols().filter(|&symbol| symbols[symbol].scope.is_some()).find_map(|symbol| {
        let (inner, divisor) = match &symbols[symbol].kind {
            _ if symbol == counter => (1.into(), 1),
            SymbolKind::Min(a, b) | SymbolKind::Max(a, b) => {
                slope(symbols, a, counter).or_else(|| slope(symbols, b, counter))?
            }
            SymbolKind::Quotient(value, by) => {
                slope(symbols, value, counter).map(|(slope, divisor)| (slope, divisor * by))?
            }
            SymbolKind::Wrapped { value, .. } => slope(symbols, value, counter)?,
            _ => return None,
        };
        Some((poly.divide(&symbol.into()).0 * inner, divisor))
    })
}

/// The outermost subscript. Without `strides`, each byte is a row.
pub(super) fn row_of<'a>(shape: &'a Footprint, strides: &[Poly]) -> Option<&'a Poly> {
    let rows = shape.rows.as_ref()?;
    if strides.is_empty() { Some(&shape.column) } else { rows.first() }
}

/// The windows of `accesses`, if each stays near the row that is `advance` times its position.
pub(super) fn slide(
    region: &mut Region,
    solver: &Solver,
    (cell, span): (CellId, Span),
    (accesses, strides): (&[Placed], &[Poly]),
    advance: i128,
    assumed: &mut Vec<Poly>,
) -> Option<Lines> {
    let stride = strides.first().cloned().unwrap_or(1.into());
    let farthest = (MOST_POSITIONS * advance).max(if strides.is_empty() { MOST_BYTES } else { 0 });
    let first_write = row_of(accesses.iter().find(|it| it.shape.writes)?.shape, strides)?;
    // A chain is entered in any unit.
    let origin = match region.is_sequence() {
        true => Poly::default(),
        false => region.symbols.fixed_part(first_write),
    };
    let (mut needed, mut all) = (Vec::new(), None::<Window>);
    let (mut touched, mut written) = (BTreeMap::new(), BTreeMap::new());
    for Placed { task, shape, position } in accesses {
        let ahead = row_of(shape, strides)?.clone() - &origin - position.clone() * advance;
        let relation = solver.relation(region, shape, &[ahead])?;
        let ahead = solver.ask(|| relation.domain()?.project_out_all_params())?;
        let [back, on] =
            ["{ [r] -> [(-r)] }", "{ [r] -> [(r)] }"].map(|objective| {
                match greatest(solver, &ahead, objective) {
                    Greatest::Is(rows) if rows.abs() <= farthest => Some(rows),
                    _ => None,
                }
            });
        let inside = match strides {
            [] => Poly::default(),
            _ => region.symbols.confine(&shape.offset_in_row(strides, 0)?, &shape.conditions),
        };
        let start = region.symbols.bounds(&inside, &mut needed)?.0;
        let end = region.symbols.bounds(&(inside + &shape.size), &mut needed)?.1;
        let own = Window {
            start: start + stride.clone() * (origin.clone() - back?),
            end: end + stride.clone() * (origin.clone() + on?),
        };
        let mut widened = |known: Option<&Window>| {
            known.map_or(own.clone(), |known| known.hull(&own, &mut region.symbols))
        };
        all = Some(widened(all.as_ref()));
        touched.insert(*task, widened(touched.get(task)));
        if shape.writes {
            written.insert(*task, widened(written.get(task)));
        }
    }
    assumed.append(&mut needed);
    Some(Lines {
        cell,
        span,
        pitch: stride * advance,
        window: all?,
        touched,
        written,
        copy_in: true,
    })
}

/// The arrays of a chain that may be worth a circular buffer. Nothing could undo a write to one.
pub(crate) fn candidates(
    region: &Region,
    memory: &Memory,
    plan: &Plan,
    profit: Profit,
) -> Vec<CellId> {
    let is_plain = plan.tiling.is_none()
        && plan.tasks.values().all(|task| !task.may_fail)
        && (memory.claims.is_empty() && memory.spacing.is_none())
        && (memory.split.is_none() && memory.inspection.is_none());
    let is_candidate = |&id: &CellId| {
        let (cell, base) = (&memory.cells[id], &region.bases[memory.cells[id].base]);
        let is_large = |span: &Span| span.estimated_bytes(region) >= LEAST_ARRAY_BYTES;
        matches!(cell.storage, Storage::InPlace { .. })
            && (base.lifetime == Lifetime::Outside && !base.read_elsewhere && cell.movable)
            && cell.uses.iter().any(|used| !used.access(region).writes)
            && memory.overlapping_pairs().all(|&(a, b)| a != id && b != id)
            && (profit == Profit::Ignored || cell.span.as_ref().is_some_and(is_large))
    };
    memory.cells.keys().filter(|_| is_plain).filter(is_candidate).collect()
}

/// Gives one of the [`candidates`] its circular buffer, if it can have one.
pub(crate) fn contract(
    region: &mut Region,
    memory: &Memory,
    plan: &mut Plan,
    (id, profit): (CellId, Profit),
    solver: &Solver,
) -> Option<()> {
    let (cell, unit) = (&memory.cells[id], region.loops[OUTER].counter);
    let mut reading = as_bytes(region, &cell.uses);
    let mut by_task: BTreeMap<TaskId, Vec<Footprint>> = BTreeMap::new();
    for footprint in &reading.footprints {
        by_task.entry(plan.owner[footprint.statement]).or_default().push(footprint.clone());
    }
    let shapes: Vec<(TaskId, Footprint)> = (by_task.into_iter())
        .flat_map(|(task, all)| {
            merge_neighbours(region, &all).into_iter().map(move |it| (task, it.0))
        })
        .collect();
    (shapes.len() <= MOST_SHAPES).then_some(())?;
    let (_, write) = shapes.iter().find(|(_, shape)| shape.writes)?;
    let (bytes, units) = slope(&region.symbols, &write.column, unit)?;
    let advance = bytes.as_constant().filter(|&bytes| bytes > 0 && units == 1)?;

    // What one run leaves for the next is written back, but nothing for a later entry to the loop.
    let stays_in_unit = matches!(
        private::prove(region, solver, cell, &reading.footprints),
        Some(Storage::Private { copy_in: false, live: false })
    );
    let base = &region.bases[cell.base];
    let stays_in_entry = || {
        region.is_whole
            && (base.identified && region.early_reads.is_empty())
            && private::stays_in_entry(region, solver, &reading.footprints)
    };
    (stays_in_unit || base.used_once || stays_in_entry()).then_some(())?;
    let accesses: Vec<Placed> = shapes
        .iter()
        .map(|(task, shape)| Placed { task: *task, shape, position: unit.into() })
        .collect();
    let span = cell.span.clone()?;
    let mut lines =
        slide(region, solver, (id, span), (&accesses, &[]), advance, &mut reading.assumed)?;
    let window = region.symbols.typical(&(lines.window.end.clone() - &lines.window.start));
    let shrinks = lines.span.estimated_bytes(region) >= LEAST_WINDOWS * window;
    (shrinks || profit == Profit::Ignored).then_some(())?;
    lines.copy_in = !stays_in_unit;
    plan.guard
        .extend(lines.checks(memory, true).into_iter().chain(checks(region, reading.assumed)));
    plan.homes.push(Home::Lines(lines));
    Some(())
}
