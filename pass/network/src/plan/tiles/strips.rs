//! What only a sequence of nests needs: the pace of each nest, and line buffers between them.

use super::parts::is_innermost;
use super::traffic::Variable;
use crate::memory::isl::Solver;
use crate::plan::windows::{Placed, row_of, slide, slope};
use crate::{Lifetime, Lines, Memory, PartId, Poly, Region, StmtId, Storage, TaskId, Tiling};
use cranelift_entity::SecondaryMap;
use num_integer::gcd;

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
    (tiling, owner): (&Tiling, &SecondaryMap<StmtId, TaskId>),
    variable: &Variable,
    assumed: &mut Vec<Poly>,
) -> Option<Lines> {
    let cell = &memory.cells[variable.cell.filter(|_| variable.shared)?];
    let Storage::Private { copy_in, live: false } = cell.storage else { return None };
    let copy_in = copy_in || region.bases[cell.base].lifetime == Lifetime::Scoped;

    let advance = |(writer, write): &(PartId, _)| {
        let (of, spread) = (tiling.parts[*writer].of?, tiling.parts[*writer].spread.as_ref()?);
        let (slope, divisor) =
            slope(&region.symbols, row_of(write, &variable.strides)?, region.loops[of].counter)?;
        let (rows, positions) = (slope.as_constant()? * spread.per, divisor * spread.step);
        (rows > 0 && rows % positions == 0).then_some(rows / positions)
    };
    let advance = variable.shapes.iter().filter(|(_, shape)| shape.writes).find_map(advance)?;
    let accesses: Vec<Placed> = (variable.shapes.iter())
        .map(|(part, shape)| Placed {
            task: owner[shape.statement],
            shape,
            position: tiling.parts[*part].position(region, shape.statement),
        })
        .collect();
    let array = (variable.cell?, cell.span.clone()?);
    let lines = slide(region, solver, array, (&accesses, &variable.strides), advance, assumed)?;
    Some(Lines { copy_in, ..lines })
}
