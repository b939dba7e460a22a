//! Tiles a loop with independent iterations for the caches. All of them do a few trips of an inner loop
//! before any does the next few, so that they share that part of an array while it is at hand.
//!
//! ```text
//! for (i = 0; i < n; i++)          for (t = 0; t < m; t += 16)
//!   for (j = 0; j < m; j++)   =>     for (i = 0; i < n; i++)
//!     for (k = 0; ...                  for (j = t; j < min(t + 16, m); j++)
//! ```

mod slices;
mod sums;

use super::strides::{Stride, Strides, step};
use crate::llvm::{Analyses, Block, Builder, Loop, Opcode, Predicate::*, Value};
use crate::program::{cost, flow};
use kpn_network::Profit;
use slices::{Slice, repeatable_in};

/// A multiple of every number of lanes.
const TRIPS: i64 = 16;
/// Small and odd, to exercise the boundaries.
const FORCED_TRIPS: i64 = 7;
/// The iterations that make a tile worth loading.
pub(super) const SHARERS: u64 = 32;
/// A smaller array stays in the second level of cache anyway.
const LEAST_SHARED_BYTES: f64 = (256 << 10) as f64;

/// `None` if it would not gain, or has another form. `is_independent` tells that of other loops.
pub(super) fn add(
    analyses: &Analyses,
    of: Loop,
    is_independent: impl Fn(Loop) -> bool,
    profit: Profit,
) -> Option<()> {
    let blocks = flow::ordered(analyses, Some(of), of.header());
    let children =
        blocks.iter().filter_map(|&it| analyses.loop_at(it)).filter(|it| it.parent() == Some(of));
    let children: Vec<Loop> = children.collect();
    let (&tiled, earlier) = children.split_last()?;
    let prologue = prologue(analyses, of, &blocks, tiled)?;
    (children.iter().all(|&it| way_through(it).is_some())
        && tiled.header().phis().into_iter().all(|it| step(analyses, tiled, it).is_some()))
    .then_some(())?;

    let is_nest = tiled.blocks().into_iter().any(|it| analyses.loop_for(it) != Some(tiled));
    let of_sums = is_independent(tiled).then(|| sums::add(analyses, of, (earlier, tiled), profit));
    let tiles = of_sums.flatten().or_else(|| {
        let trips = match profit {
            _ if shares_an_array(analyses, of, tiled) => TRIPS,
            // So few trips of an innermost loop would not be vectorised.
            Profit::Ignored if is_nest => FORCED_TRIPS,
            _ => return None,
        };
        rewrite(analyses, of, tiled, earlier, trips)
    })?;
    let builder = Builder::before(tiles.start.terminator());
    prologue.run_only_if(builder.is_zero(builder.read(tiles.first)));
    Some(())
}

/// What only the first tile is to do on the way to `tiled`. `None` unless all else that the loop does
/// outside its inner loops is the same each time, and has no effect.
fn prologue(analyses: &Analyses, of: Loop, blocks: &[Block], tiled: Loop) -> Option<Slice> {
    let own = blocks.iter().copied().filter(|&block| analyses.loop_for(block) == Some(of));
    let (before, others): (Vec<Block>, Vec<Block>) =
        own.partition(|&it| analyses.dominates(it, tiled.header()));
    (others.into_iter().flat_map(Block::instructions).all(repeatable_in(of))
        && of.instructions().all(super::nest::may_be_interleaved)
        && of.exits().iter().all(|&(from, _)| analyses.loop_for(from) == Some(of)))
    .then_some(())?;
    Slice::of(of, &before, Vec::new()).filter(Slice::is_closed)
}

/// The blocks before, at the end of and after a loop that hands nothing on.
fn way_through(of: Loop) -> Option<[Block; 3]> {
    let ([(latch, after)], front) = (&of.exits()[..], flow::entering(of)?) else { return None };
    let is_plain =
        flow::latches(of) == [*latch] && after.phis().is_empty() && front.successors().len() == 1;
    is_plain.then_some([front, *latch, *after])
}

fn shares_an_array(analyses: &Analyses, of: Loop, tiled: Loop) -> bool {
    let (strides, module) = (Strides::new(analyses), of.header().function().module());
    let is_shared = |load: Value| {
        let inner = load.block().and_then(|it| analyses.loop_for(it)).expect("a loop");
        let bytes = module.size_of(load.ty());
        let moves = |along: Loop| strides.of(load, along) != Stride::Bytes(0);
        inner != tiled
            && matches!(strides.of(load, of), Stride::Bytes(it) if it.unsigned_abs() <= bytes.into())
            && moves(tiled)
            && moves(inner)
            && cost::trips(analyses, tiled) * cost::trips(analyses, inner) * bytes as f64
                >= LEAST_SHARED_BYTES
    };
    cost::trips(analyses, tiled) > TRIPS as f64
        && tiled.instructions().filter(|it| it.is(Opcode::LLVMLoad)).any(is_shared)
}

/// A loop around all of a nest, with a variable for the first trip of its tile.
struct Tiles {
    first: Value,
    /// Each tile starts here.
    start: Block,
}

impl Tiles {
    /// `earlier` are the loops that only the first tile runs. `has_more` is asked after each tile.
    fn around(
        of: Loop,
        earlier: &[[Block; 3]],
        trips: i64,
        has_more: impl FnOnce(&Self) -> Value,
    ) -> Option<Self> {
        let (exits, entering) = (of.exits(), flow::entering(of)?);
        let builder = Builder::before(entering.terminator());
        let first = builder.variable_holding(builder.word(0));
        let tiles = Self { first, start: entering.split_edge(of.header()) };
        let (has_more, advancing) = (has_more(&tiles), Builder::at_end(builder.add_block()));
        advancing.store(advancing.add(advancing.read(first), advancing.word(trips)), first);
        advancing.jump(tiles.start);
        for (from, to) in exits {
            let way_out = from.split_edge(to);
            way_out.terminator().erase();
            let builder = Builder::at_end(way_out);
            builder.branch(builder.read(has_more), advancing.block(), to);
        }
        for &[front, _, after] in earlier {
            bypass(front, after, |builder| builder.is_not_zero(builder.read(first)));
        }
        Some(tiles)
    }
}

/// The inductions of a loop with their steps, and its backedges, as values before `at`.
fn counters(
    analyses: &Analyses,
    of: Loop,
    latch: Block,
    at: Value,
) -> Option<(Vec<(Value, Value)>, Value)> {
    let steps =
        of.header().phis().into_iter().filter_map(|phi| Some((phi, step(analyses, of, phi)?)));
    let steps = steps.map(|(phi, step)| Some((phi, analyses.expand(step, at)?)));
    let (steps, word) = (steps.collect::<Option<_>>()?, latch.function().module().word());
    let backedges = analyses.expand(analyses.exit_count(of, latch)?, at)?;
    (backedges.ty().int_bits() <= word.int_bits())
        .then(|| (steps, Builder::before(at).to_word(backedges)))
}

/// Makes a loop start at trip `first`, and go back `last` times.
fn confine(
    [front, header, latch]: [Block; 3],
    steps: Vec<(Value, Value)>,
    first: Value,
    last: Value,
) {
    let builder = Builder::before(front.terminator());
    for (phi, step) in steps {
        let index = phi.incoming().iter().position(|it| it.1 == front).expect("a way in") as u32;
        let distance = builder.binary(Opcode::LLVMMul, step, builder.cast(first, step.ty(), false));
        phi.set_operand(index, super::copy::moved(&builder, phi.operand(index), distance));
    }
    let (trip, end) =
        (Builder::before(header.instructions()[0]).phi(last.ty()), latch.terminator());
    let builder = Builder::before(end);
    trip.add_incoming(builder.word(0), front);
    trip.add_incoming(builder.add(trip, builder.word(1)), latch);
    let predicate = if latch.successors()[0] == header { LLVMIntNE } else { LLVMIntEQ };
    end.set_operand(0, builder.compare(predicate, trip, last));
}

fn rewrite(
    analyses: &Analyses,
    of: Loop,
    tiled: Loop,
    earlier: &[Loop],
    trips: i64,
) -> Option<Tiles> {
    let [front, latch, after] = way_through(tiled)?;
    let (steps, backedges) = counters(analyses, tiled, latch, front.terminator())?;
    let skipped: Vec<[Block; 3]> =
        earlier.iter().map(|&it| way_through(it)).collect::<Option<_>>()?;
    let has_more = Builder::before(front.terminator()).variable(front.function().module().int(1));
    let tiles = Tiles::around(of, &skipped, trips, |tiles| {
        let builder = Builder::before(tiles.start.terminator());
        builder.store(builder.module.int(1).zero(), has_more);
        has_more
    })?;
    let first = tiles.first;

    let front =
        bypass(front, after, |builder| builder.compare(LLVMIntUGT, builder.read(first), backedges));
    let builder = Builder::before(front.terminator());
    let (first, most) = (builder.read(first), builder.word(trips - 1));
    let left = builder.subtract(backedges, first);
    let goes_on = builder.compare(LLVMIntUGT, left, most);
    builder.store(builder.binary(Opcode::LLVMOr, builder.read(has_more), goes_on), has_more);
    confine(
        [front, tiled.header(), latch],
        steps,
        first,
        builder.intrinsic("llvm.umin", &[left, most]),
    );
    Some(tiles)
}

/// Goes from `front` straight to `after` whenever `test` holds. Returns the new block in front of the loop.
fn bypass(front: Block, after: Block, test: impl FnOnce(&Builder) -> Value) -> Block {
    let onward = front.terminator().split_before();
    front.terminator().erase();
    let builder = Builder::at_end(front);
    builder.branch(test(&builder), after, onward);
    onward
}
