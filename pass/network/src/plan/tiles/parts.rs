//! Divides a unit into parts, if its control allows tiles at all.

use crate::memory::subscripts::is_affine;
use crate::{
    Effect, ExitKind, Form, Kind, Lifetime, LoopId, Memory, OUTER, Part, PartId, Poly, Region,
    Spread, StmtId, SymbolKind, TICK, Tiling, Use,
};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use std::collections::BTreeSet;

/// Nanoseconds. Anything dearer is computed once and kept.
const MOST_REPLAYED: f64 = 50.0;
const MOST_PARTS: usize = 24;
/// An innermost loop with less of the work than this, such as one along a border, stays whole.
const LEAST_SPREAD_SHARE: f64 = 0.1;

/// All parts start at position 0, and the form is yet to be settled.
pub(super) fn divide(region: &Region, memory: &Memory) -> Option<Tiling> {
    let has_fixed_place = |base| region.bases[base].lifetime != Lifetime::Varying;
    let may_be_tiled = |effect| {
        effect == Effect::None
            || (region.is_sequence() && matches!(effect, Effect::Input | Effect::Output))
    };
    let is_static = region.exits.values().all(|exit| exit.kind == ExitKind::Counted)
        && region.statements.values().all(|statement| may_be_tiled(statement.effect))
        && memory.entangled.is_empty()
        && memory.inspection.is_none()
        && region.tests().next().is_none()
        && memory.cells.values().all(|cell| has_fixed_place(cell.base) || !cell.is_written(region));
    if !is_static || region.exits.is_empty() {
        return None;
    }

    let replayed = replayed(region, memory)?;
    let mut parts: PrimaryMap<PartId, Part> = PrimaryMap::new();
    let mut part_of = SecondaryMap::new();
    for (id, statement) in region.statements.iter().filter(|(id, _)| !replayed[*id]) {
        let sources: BTreeSet<_> = statement
            .sources
            .iter()
            .map(|&from| nest(region, region.blocks[from].within))
            .collect();
        let of = match nest(region, region.loop_of(id)) {
            None if statement.kind == Kind::Branch || sources.len() > 1 => return None,
            // What a loop hands on belongs to it.
            None => sources.first().copied().flatten(),
            inside => inside,
        };
        let current = parts.last().filter(|(_, part)| part.of == of).map(|(part, _)| part);
        if current.is_none() && of.is_some() && parts.values().any(|part| part.of == of) {
            return None;
        }
        part_of[id] = current.or_else(|| {
            let spread = of.and_then(|of| spread(region, of));
            Some(parts.push(Part { of, start: Poly::default(), spread }))
        });
    }
    let has_one_way_out = |part: &Part| part.of.is_none_or(|of| region.ends_at_latch(of));
    let with = |effect: Effect| -> BTreeSet<Option<PartId>> {
        region
            .statements
            .iter()
            .filter(|(_, it)| it.effect == effect)
            .map(|it| part_of[it.0])
            .collect()
    };
    let (sources, sinks) = (with(Effect::Input), with(Effect::Output));
    let keeps_order = sources.len().max(sinks.len()) <= 1 && (sinks.is_empty() || sources <= sinks);
    (parts.len() <= MOST_PARTS
        && keeps_order
        && parts.values().all(has_one_way_out)
        && parts.values().any(|part| part.spread.is_some()))
    .then(|| Tiling { form: Form::Wavefront { skew: 0 }, parts, part_of, kept: BTreeSet::new() })
}

/// The loop directly inside the region's own that holds `inner`.
fn nest(region: &Region, inner: LoopId) -> Option<LoopId> {
    region.enclosing(inner).take_while(|&id| id != OUTER).last()
}

pub(super) fn is_innermost(region: &Region, of: LoopId) -> bool {
    !region.loops.values().any(|inner| inner.parent == Some(of))
}

/// `None` if the loop carries more from unit to unit than counters.
fn replayed(region: &Region, memory: &Memory) -> Option<SecondaryMap<StmtId, bool>> {
    let mut replayed = SecondaryMap::new();
    for (id, statement) in region.statements.iter().filter(|&(id, _)| region.loop_of(id) == OUTER) {
        let is_constant = |index| {
            let cell = memory.cell_of(Use { statement: id, index });
            cell.is_some_and(|cell| !memory.cells[cell].is_written(region))
        };
        replayed[id] = if statement.carried {
            (statement.kind == Kind::Merge { induction: true }).then_some(true)?
        } else {
            id == TICK
                || (statement.cost <= MOST_REPLAYED
                    && (!statement.sets_errno && statement.effect == Effect::None)
                    && (0..statement.accesses.len()).all(is_constant)
                    && region.inputs(id).all(|input| replayed[input]))
        };
    }
    let mut counters = region.statements.values().filter(|statement| statement.carried);
    counters.all(|counter| counter.operands.iter().all(|&next| replayed[next])).then_some(replayed)
}

fn spread(region: &Region, of: LoopId) -> Option<Spread> {
    let SymbolKind::Counter { last: Some(last) } = &region.symbols[region.loops[of].counter].kind
    else {
        return None;
    };
    let is_known = |symbol| {
        let data = &region.symbols[symbol];
        data.scope.is_none() || (data.scope == Some(OUTER) && data.kind != SymbolKind::Opaque)
    };
    let is_heavy = region.weight_of(of) >= LEAST_SPREAD_SHARE * region.weight_of(OUTER);
    (region.loops[of].exact
        && (is_heavy || !is_innermost(region, of))
        && is_affine(&region.symbols, last)
        && region.symbols.closure(last.symbols()).into_iter().all(is_known))
    .then(|| Spread { last: last.clone(), step: 1, per: 1 })
}

/// Each result that one part takes from another, with its user.
pub(crate) fn crossings(region: &Region, tiling: &Tiling) -> Vec<(StmtId, StmtId)> {
    let uses = region.statements.iter().flat_map(|(user, statement)| {
        statement.operands.iter().map(move |&operand| (operand, user))
    });
    uses.filter(|&(value, user)| {
        tiling.part_of[value].is_some() && tiling.part_of[value] != tiling.part_of[user]
    })
    .collect()
}

/// What a spread loop carries from one iteration to the next, other than its counters.
pub(super) fn carried_along<'a>(
    region: &'a Region,
    part: &Part,
) -> impl Iterator<Item = StmtId> + 'a {
    let of = part.of.filter(|_| part.spread.is_some());
    let header = region.blocks.iter().find(|(_, block)| Some(block.within) == of).map(|(id, _)| id);
    region.statements.keys().filter(move |&id| {
        let statement = &region.statements[id];
        Some(statement.block) == header && statement.kind == Kind::Merge { induction: false }
    })
}
