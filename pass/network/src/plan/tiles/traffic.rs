//! What the parts of a unit touch in common, as isl relations from `(unit, position)`.

use super::parts::crossings;
use crate::memory::conflicts::{Conflict, Greatest, greatest};
use crate::memory::isl::Solver;
use crate::memory::subscripts::{Footprint, finest_reading, merge_neighbours};
use crate::{
    Cell, CellId, Condition, Memory, OUTER, Part, PartId, Poly, Region, Storage, SymbolKind, Tiling,
};
use isl_rs::{Map, Set};
use std::collections::BTreeMap;

const MOST_SHAPES: usize = 192;

/// A written cell, or a result that passes between parts.
pub(crate) struct Variable {
    pub cell: Option<CellId>,
    /// Otherwise each unit has its own, or in a sequence each iteration of the one nest that uses it.
    pub shared: bool,
    pub shapes: Vec<(PartId, Footprint)>,
    /// The bytes between rows, for each dimension of the shapes.
    pub strides: Vec<Poly>,
    /// No unit or position picks a column, so whole rows say as much, and far sooner.
    by_rows: bool,
}

impl Variable {
    fn coarsened(&self, shape: &Footprint) -> Footprint {
        let row = || Footprint { column: 0.into(), size: 1.into(), exact: false, ..shape.clone() };
        if self.by_rows { row() } else { shape.clone() }
    }
}

/// Whether it is a variable that each iteration of an inner loop declares anew.
fn is_scratch_of_a_nest(region: &Region, cell: &Cell) -> bool {
    let is_inside =
        |of| cell.uses.iter().all(|it| region.encloses(of, region.loop_of(it.statement)));
    matches!(cell.storage, Storage::Private { .. })
        && region.bases[cell.base].declared_in.is_some_and(is_inside)
}

/// Also returns what the descriptions assume to be at least 0.
pub(crate) fn variables(
    region: &mut Region,
    memory: &Memory,
    tiling: &Tiling,
) -> Option<(Vec<Variable>, Vec<Poly>)> {
    let (mut variables, mut assumed) = (Vec::new(), Vec::new());
    for (id, cell) in memory.cells.iter() {
        if !cell.is_written(region) {
            continue;
        }
        if region.is_sequence() && is_scratch_of_a_nest(region, cell) {
            let (shapes, strides) = Default::default();
            variables.push(Variable {
                cell: Some(id),
                shared: false,
                shapes,
                strides,
                by_rows: false,
            });
            continue;
        }
        let reading = finest_reading(region, &cell.uses);
        assumed.extend(reading.assumed);
        let mut by_part: BTreeMap<PartId, Vec<Footprint>> = BTreeMap::new();
        for footprint in reading.footprints {
            by_part.entry(tiling.part_of[footprint.statement]?).or_default().push(footprint);
        }
        let shapes = by_part.into_iter().flat_map(|(part, footprints)| {
            merge_neighbours(region, &footprints).into_iter().map(move |(shape, _)| (part, shape))
        });
        let (shapes, strides): (Vec<_>, _) = (shapes.collect(), reading.strides);
        let picks_column = |(part, shape): &(PartId, Footprint)| {
            let scopes = region.symbols.closure(shape.column.symbols()).into_iter();
            let mut scopes = scopes.filter_map(|symbol| region.symbols[symbol].scope);
            scopes.any(|scope| scope == OUTER || Some(scope) == tiling.parts[*part].of)
        };
        let by_rows =
            region.is_sequence() && !strides.is_empty() && !shapes.iter().any(picks_column);
        variables.push(Variable { cell: Some(id), shared: true, shapes, strides, by_rows });
    }
    let mut routes = BTreeMap::new();
    for (value, user) in crossings(region, tiling) {
        routes.entry((tiling.part_of[value]?, tiling.part_of[user]?)).or_insert((value, user));
    }
    for ((from, to), (value, _)) in routes {
        // Under the conditions that all of each part shares, which are no stricter than its users'.
        let end = |part, statement, writes| {
            let members = region.statements.keys().filter(|&id| tiling.part_of[id] == Some(part));
            let mut shape = Footprint::scalar(region, statement, writes);
            for member in members {
                let block = &region.blocks[region.statements[member].block];
                shape.conditions.retain(|condition| block.conditions.contains(condition));
            }
            (part, shape)
        };
        let first = region.statements.keys().find(|&id| tiling.part_of[id] == Some(to))?;
        let shapes = vec![end(from, value, true), end(to, first, false)];
        variables.push(Variable {
            cell: None,
            shared: false,
            shapes,
            strides: Vec::new(),
            by_rows: false,
        });
    }
    if variables.iter().map(|variable| variable.shapes.len()).sum::<usize>() > MOST_SHAPES {
        return None;
    }

    // A size that wraps round means an empty loop, more likely than not, and no use for a network.
    let sizes = region.loops.values().map(|data| data.counter);
    for symbol in region.symbols.closure(sizes) {
        let data = &region.symbols[symbol];
        if let (SymbolKind::Wrapped { value, .. }, None) = (&data.kind, data.scope) {
            let (low, high) = (data.range.low.max(-(1 << 61)), data.range.high.min(1 << 61));
            assumed.extend([value.clone() - low, -value.clone() + high]);
            for (_, shape) in variables.iter_mut().flat_map(|variable| &mut variable.shapes) {
                shape.conditions.push(Condition::Zero(value.clone() - symbol));
            }
        }
    }
    Some((variables, assumed))
}

/// What one part writes of a variable, and all that it touches.
#[derive(Default)]
pub(crate) struct Touched {
    pub written: Option<Map>,
    pub all: Option<Map>,
}

/// One entry for each variable.
pub(crate) fn touched(
    region: &mut Region,
    solver: &Solver,
    variables: &[Variable],
    id: PartId,
    part: &Part,
) -> Option<Vec<Touched>> {
    let join = |so_far: Option<Map>, map: &Map| {
        solver.ask(|| match so_far {
            Some(so_far) => so_far.union(map.copy()?)?.coalesce(),
            None => map.copy(),
        })
    };
    let mut found = Vec::new();
    for variable in variables {
        let mut touched = Touched::default();
        let own = variable.shapes.iter().filter(|(owner, _)| *owner == id);
        let shapes: BTreeMap<_, _> = (own.map(|(_, shape)| variable.coarsened(shape)))
            .map(|shape| {
                let Footprint { writes, rows, column, size, conditions, .. } = shape.clone();
                ((region.loop_of(shape.statement), writes, rows, column, size, conditions), shape)
            })
            .collect();
        for shape in shapes.values() {
            let place =
                [region.loops[OUTER].counter.into(), part.position(region, shape.statement)];
            let map = solver.relation(region, shape, &place)?;
            touched.all = Some(join(touched.all, &map)?);
            if shape.writes {
                touched.written = Some(join(touched.written, &map)?);
            }
        }
        found.push(touched);
    }
    Some(found)
}

/// The pairs of places, first in `from` and then in `to`, that touch a byte which one of them writes.
pub(crate) fn conflicts<'a>(
    solver: &'a Solver,
    from: &Touched,
    to: &Touched,
) -> Option<Vec<Conflict<'a>>> {
    let sides = [(&from.written, &to.all), (&from.all, &to.written)];
    (sides.into_iter().filter_map(|(first, second)| first.as_ref().zip(second.as_ref())))
        .map(|(first, second)| Conflict::between(solver, first, second))
        .collect()
}

/// The `[units, positions]` that the dependences from one part to another span.
pub(super) struct Distances(Vec<Set>);

impl Distances {
    /// `in_order` if `from` may come before `to` within a unit.
    pub fn between(
        solver: &Solver,
        variables: &[Variable],
        (from, to): (&[Touched], &[Touched]),
        in_order: bool,
    ) -> Option<Self> {
        let mut sets = Vec::new();
        for ((variable, from), to) in variables.iter().zip(from).zip(to) {
            let units = match (variable.shared, in_order) {
                (true, true) => "{ [u, p] : u > 0; [0, p] }",
                (true, false) => "{ [u, p] : u > 0 }",
                (false, true) => "{ [0, p] }",
                (false, false) => continue,
            };
            for conflict in conflicts(solver, from, to)? {
                sets.push(conflict.distances(units)?);
            }
        }
        Some(Self(sets))
    }

    /// How far a dependence leads backwards when each unit starts `skew` further on.
    pub fn lag(&self, solver: &Solver, skew: i128) -> Greatest {
        let objective = format!("{{ [u, p] -> [(-p - {skew}*u)] }}");
        self.0.iter().map(|set| greatest(solver, set, &objective)).max().unwrap_or(Greatest::Empty)
    }
}
