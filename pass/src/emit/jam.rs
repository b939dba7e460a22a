//! Unroll-and-jam, on the loops of a task whose iterations the plan allows to be [`Lanes`].
//!
//! ```text
//! for (j = 0; j < n; j++)              for (j = 0; j + 4 <= n; j += 4)
//!   for (k = 0; k < m; k++)      =>      for (k = 0; k < m; k++)
//!     c[j] += a[k] * b[k][j];              c[j..j+3] += a[k] * b[k][j..j+3];
//! ```
//!
//! Lanes share each cache line and each load that they have in common. Their sums do not wait for
//! each other, and LLVM packs them into vectors. The loop itself remains for what is left over.

mod copy;
mod nest;
mod strides;
mod tile;
mod width;

use crate::llvm::{Analyses, Block, Function, Loop};
use kpn_network::{Lanes, Profit};
use nest::Nest;

const PROPERTIES: [(Lanes, &str); 2] =
    [(Lanes::Independent, "kpn.lanes.independent"), (Lanes::InOrder, "kpn.lanes.in_order")];
/// On every loop from the start.
const ORIGINAL: &str = "kpn.lanes.original";
const UNITS: &str = "kpn.lanes.units";
const TILED: &str = "kpn.lanes.tiled";
/// On a loop that has been looked at, and on its copies.
const DONE: &str = "kpn.lanes.done";
/// On a loop that only finishes what a jammed one has left.
const REST: &str = "kpn.lanes.rest";

/// `headers` are those of loops in `body`, and `units` those whose iterations a batch or a tile divides. Returns the units
/// that go together.
pub(super) fn apply(
    body: Function,
    headers: &[(Block, Lanes)],
    units: &[Block],
    profit: Profit,
) -> u64 {
    if headers.is_empty() {
        return 1;
    }
    let headers = simplify(body, headers);
    let analyses = Analyses::of(body);
    for (header, lanes) in headers {
        let Some(of) = analyses.loop_at(header) else { continue };
        PROPERTIES.iter().filter(|it| it.0 == lanes).for_each(|it| of.add_property(it.1));
        if units.contains(&header) {
            of.add_property(UNITS);
        }
    }
    drop(analyses);
    let mut together = tile(body, profit);
    loop {
        let analyses = Analyses::of(body);
        let Some((of, lanes)) = innermost_open(body, &analyses) else { return together };
        let nest = Nest::of(&analyses, of, lanes);
        let is_rest = has(of, REST);
        let width = nest.as_ref().map_or(1, |nest| width::choose(nest, is_rest, profit));
        // What a wide copy leaves over is worth a narrow one.
        of.add_property(if width::is_wide(width) { REST } else { DONE });
        let is_of_units = has(of, UNITS);
        if nest.filter(|_| width > 1).and_then(|nest| copy::add(&nest, width)).is_some() {
            together = together.max(if is_of_units { width } else { 1 });
            drop(analyses);
            body.optimise("adce,loop-simplify,lcssa");
        }
    }
}

/// Returns those of `headers` that still head the same loop. No pass here moves an access to another iteration.
///
/// SimplifyCFG can hand one loop's properties to another, so what the plan allows is attached only afterwards. A loop
/// that it merges with another has latches that disagree, and so no properties.
fn simplify(body: Function, headers: &[(Block, Lanes)]) -> Vec<(Block, Lanes)> {
    loops(body, &Analyses::of(body)).for_each(|of| of.add_property(ORIGINAL));
    body.optimise("sroa,simplifycfg,adce");
    let kept: Vec<Block> = loops(body, &Analyses::of(body))
        .filter(|&of| has(of, ORIGINAL))
        .map(Loop::header)
        .collect();
    body.optimise("loop-simplify,lcssa");
    headers.iter().copied().filter(|it| kept.contains(&it.0)).collect()
}

fn loops(body: Function, analyses: &Analyses) -> impl Iterator<Item = Loop> {
    body.blocks().into_iter().filter_map(|block| analyses.loop_at(block))
}

/// Tiles the outermost nest that gains by it, in each place. Returns the units that share a tile.
fn tile(body: Function, profit: Profit) -> u64 {
    let mut together = 1;
    loop {
        let analyses = Analyses::of(body);
        let is_open = |of: Loop| !around(of).any(|it| has(it, TILED));
        let mut open: Vec<Loop> =
            loops(body, &analyses).filter(|&of| has(of, PROPERTIES[0].1) && is_open(of)).collect();
        open.sort_by_key(|&of| around(of).count());
        let Some(of) = open
            .into_iter()
            .find(|&of| tile::add(&analyses, of, |it| has(it, PROPERTIES[0].1), profit).is_some())
        else {
            return together;
        };
        of.add_property(TILED);
        together = together.max(if has(of, UNITS) { tile::SHARERS } else { 1 });
        drop(analyses);
        body.optimise("sroa,adce,loop-simplify,lcssa");
    }
}

/// The loop itself first.
fn around(of: Loop) -> impl Iterator<Item = Loop> {
    std::iter::successors(Some(of), |it| it.parent())
}

fn has(of: Loop, property: &str) -> bool {
    of.properties().iter().any(|it| it == property)
}

fn innermost_open(body: Function, analyses: &Analyses) -> Option<(Loop, Lanes)> {
    let open = loops(body, analyses).filter(|&of| !has(of, DONE));
    let allowed = open.filter_map(|of| Some((of, PROPERTIES.iter().find(|it| has(of, it.1))?.0)));
    allowed.max_by_key(|&(of, _)| around(of).count())
}
