//! What only a sequence of nests needs: the pace of each nest, and line buffers between them.

use super::parts::is_innermost;
use super::traffic::{Greatest, Medium, greatest};
use crate::memory::isl::Solver;
use crate::{
    Home, Lifetime, Memory, PartId, Poly, Region, Storage, SymbolId, SymbolKind, Symbols, Tiling,
};
use num_integer::gcd;

/// A window of more rows than this is no line buffer.
const MOST_ROWS: i128 = 256;

/// How much `poly` grows in one iteration, as a fraction, away from clamped borders.
fn slope(symbols: &Symbols, poly: &Poly, counter: SymbolId) -> Option<(Poly, i128)> {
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

/// Makes nests that go through the same array do so at the same speed, as when one halves an image
/// or runs over its pixels with one index. The heaviest nest keeps one iteration a position.
pub(super) fn set_paces(region: &Region, memory: &Memory, tiling: &mut Tiling) {
    let mut slopes = Vec::new();
    for (id, cell) in memory.cells.iter().filter(|(_, cell)| cell.is_written(region)) {
        slopes.extend(cell.uses.iter().filter_map(|used| {
            let part = tiling.part_of[used.statement]?;
            let of = tiling.parts[part].of.filter(|_| tiling.parts[part].spread.is_some())?;
            let offset = &used.access(region).extent.as_ref()?.offset;
            let (slope, divisor) = slope(&region.symbols, offset, region.loops[of].counter)?;
            let (sizes, factor) = slope.leading().filter(|&(_, factor)| factor > 0)?;
            Some((id, part, sizes.to_vec(), factor, divisor))
        }));
    }
    let rank = |id: &PartId| {
        let of = tiling.parts[*id].of.filter(|_| tiling.parts[*id].spread.is_some());
        of.map(|of| (!is_innermost(region, of), region.weight_of(of) as u64))
    };
    let mut paced: Vec<PartId> = tiling.parts.keys().max_by_key(rank).into_iter().collect();
    let is_flat = paced.iter().any(|id| rank(id).is_some_and(|(is_deep, _)| !is_deep));
    let mut next = 0;
    while let Some(&known) = paced.get(next) {
        next += 1;
        let Some(pace) = tiling.parts[known].spread.clone() else { continue };
        for (cell, _, sizes, factor, divisor) in slopes.iter().filter(|slope| slope.1 == known) {
            for other in slopes.iter().filter(|other| (other.0, &other.2) == (*cell, sizes)) {
                let (step, per) = (pace.step * other.3 * divisor, pace.per * other.4 * factor);
                let (step, per) = (step / gcd(step, per), per / gcd(step, per));
                if let Some(spread) = &mut tiling.parts[other.1].spread
                    && !paced.contains(&other.1)
                    && step <= 16
                    && per < 1 << 24
                {
                    (spread.step, spread.per) = (step, per);
                    paced.push(other.1);
                }
            }
        }
    }
    // Its iterations would be far shorter than the other nests' rows.
    for (_, part) in tiling.parts.iter_mut().filter(|(id, _)| !is_flat && !paced.contains(id)) {
        part.spread.take_if(|_| part.of.is_some_and(|of| is_innermost(region, of)));
    }
}

/// A circular buffer for a frame that is dead afterwards and that the nests slide over together.
pub(super) fn line_buffer(
    region: &mut Region,
    memory: &Memory,
    solver: &Solver,
    tiling: &Tiling,
    medium: &Medium,
    assumed: &mut Vec<Poly>,
) -> Option<Home> {
    let cell = &memory.cells[medium.cell?];
    let Storage::Private { copy_in, live: false } = cell.storage else { return None };
    let copy_in = copy_in || region.bases[cell.base].lifetime == Lifetime::Scoped;
    let stride = medium.strides.first()?;

    let (writer, write) = medium.shapes.iter().find(|(_, shape)| shape.writes)?;
    let (of, spread) = (tiling.parts[*writer].of?, tiling.parts[*writer].spread.as_ref()?);
    let (slope, divisor) =
        slope(&region.symbols, write.rows.as_ref()?.first()?, region.loops[of].counter)?;
    let (rows, positions) = (slope.as_constant()? * spread.per, divisor * spread.step);
    let advance = (rows > 0 && rows % positions == 0).then_some(rows / positions)?;

    let (mut needed, mut window) = (Vec::new(), None::<(Poly, Poly)>);
    for (part, shape) in &medium.shapes {
        let rows = shape.rows.as_ref()?;
        let ahead =
            rows[0].clone() - tiling.parts[*part].position(region, shape.statement) * advance;
        let relation = solver.relation(region, shape, &[ahead], false)?;
        let ahead = solver.ask(|| relation.domain()?.project_out_all_params())?;
        let [back, on] =
            ["{ [r] -> [(-r)] }", "{ [r] -> [(r)] }"].map(|objective| {
                match greatest(solver, &ahead, objective) {
                    Greatest::Is(rows) if rows.abs() <= MOST_ROWS * advance => Some(rows),
                    _ => None,
                }
            });
        let inside = shape.offset_in_row(&medium.strides, 0)?;
        let inside = region.symbols.confine(&inside, &shape.conditions);
        let start = region.symbols.bounds(&inside, &mut needed)?.0 - stride.clone() * back?;
        let end =
            region.symbols.bounds(&(inside + &shape.size), &mut needed)?.1 + stride.clone() * on?;
        window = Some(match window {
            Some((low, high)) => (region.symbols.min(low, start), region.symbols.max(high, end)),
            None => (start, end),
        });
    }
    let (span, (start, end)) = (cell.span.clone()?, window?);
    assumed.append(&mut needed);
    Some(Home::Lines {
        cell: medium.cell?,
        span,
        pitch: stride.clone() * advance,
        start,
        end,
        copy_in,
    })
}
