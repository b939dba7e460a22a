//! Tiles a loop with independent iterations for the caches. All of them do a few trips of an inner loop
//! before any does the next few, so that they share that part of an array while it is at hand.
//!
//! ```text
//! for (i = 0; i < n; i++)          for (t = 0; t < m; t += 32)
//!   for (j = 0; j < m; j++)   =>     for (i = 0; i < n; i++)
//!     for (k = 0; ...                  for (j = t; j < min(t + 32, m); j++)
//! ```

use super::strides::{Stride, Strides, step};
use crate::llvm::{Analyses, Block, Builder, Loop, Opcode, Place, Predicate::*, Value};
use crate::program::pointers::trace;
use crate::program::{cost, flow};
use kpn_network::{Interval, Profit};
use std::collections::HashSet;

/// A multiple of every number of lanes.
const TRIPS: i64 = 32;
/// Small and odd, to exercise the boundaries.
const FORCED_TRIPS: i64 = 7;
/// The iterations that make a tile worth loading.
pub(super) const SHARERS: u64 = 32;
/// A smaller array stays in the second level of cache anyway.
const LEAST_SHARED_BYTES: f64 = (256 << 10) as f64;

/// False if it would not gain, or has another form.
pub(super) fn add(analyses: &Analyses, of: Loop, profit: Profit) -> bool {
    let blocks = flow::ordered(analyses, Some(of), of.header());
    let children =
        blocks.iter().filter_map(|&it| analyses.loop_at(it)).filter(|it| it.parent() == Some(of));
    let children: Vec<Loop> = children.collect();
    let Some((&tiled, earlier)) = children.split_last() else { return false };
    let is_possible = can_be_repeated(analyses, of)
        && children.iter().all(|&it| way_through(it).is_some())
        && tiled.header().phis().into_iter().all(|it| step(analyses, tiled, it).is_some());
    let is_nest = tiled.blocks().into_iter().any(|it| analyses.loop_for(it) != Some(tiled));
    let trips = match profit {
        _ if !is_possible => return false,
        _ if shares_an_array(analyses, of, tiled) => TRIPS,
        // So few trips of an innermost loop would not be vectorised.
        Profit::Ignored if is_nest => FORCED_TRIPS,
        _ => return false,
    };
    rewrite(analyses, of, tiled, earlier, trips).is_some()
}

/// Whether what it does outside its inner loops is the same each time, and has no effect.
fn can_be_repeated(analyses: &Analyses, of: Loop) -> bool {
    let module = of.header().function().module();
    let roots = |access: Value| {
        let address = access.address().expect("an access");
        trace(module, address, &|_| Interval::ALL, &|_| false).into_iter().map(|it| it.0)
    };
    let is_sole_way = |root: Value| {
        root.as_parameter()
            .is_some_and(|(body, index)| body.has(Place::Parameter(index), "noalias"))
    };
    let written: HashSet<Value> =
        of.instructions().filter(|it| it.is(Opcode::LLVMStore)).flat_map(roots).collect();
    let is_left_alone = |load: Value| {
        roots(load).all(|it| is_sole_way(it) && !written.contains(&it))
            && written.iter().all(|it| !it.is_instruction())
            && !of.instructions().any(|it| it.is_call() && it.has_side_effects())
    };
    let own = of.blocks().into_iter().filter(|&block| analyses.loop_for(block) == Some(of));
    let is_pure = |it: Value| match it.opcode() {
        Some(Opcode::LLVMLoad) => is_left_alone(it),
        _ => it.is_terminator() || !it.has_side_effects(),
    };
    own.flat_map(Block::instructions).all(is_pure)
        && of.instructions().all(super::nest::may_be_interleaved)
        && of.exits().iter().all(|&(from, _)| analyses.loop_for(from) == Some(of))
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

fn rewrite(analyses: &Analyses, of: Loop, tiled: Loop, earlier: &[Loop], trips: i64) -> Option<()> {
    let ([front, latch, after], header) = (way_through(tiled)?, tiled.header());
    let (inductions, way_in) = (header.phis(), front.terminator());
    let steps = inductions.iter().map(|&phi| analyses.expand(step(analyses, tiled, phi)?, way_in));
    let steps: Vec<Value> = steps.collect::<Option<_>>()?;
    let word = header.function().module().word();
    let backedges = analyses
        .expand(analyses.exit_count(tiled, latch)?, way_in)
        .filter(|it| it.ty().int_bits() <= word.int_bits())?;
    let skipped: Vec<[Block; 3]> =
        earlier.iter().map(|&it| way_through(it)).collect::<Option<_>>()?;
    let (exits, entering) = (of.exits(), flow::entering(of)?);

    let builder = Builder::before(entering.terminator());
    let (first, no) = (builder.variable_holding(builder.word(0)), builder.module.int(1).zero());
    let next_tile = entering.split_edge(of.header());
    let has_more = Builder::before(next_tile.terminator()).variable_holding(no);
    let advancing = Builder::at_end(builder.add_block());
    advancing.store(advancing.add(advancing.read(first), advancing.word(trips)), first);
    advancing.jump(next_tile);
    for (from, to) in exits {
        let way_out = from.split_edge(to);
        way_out.terminator().erase();
        let builder = Builder::at_end(way_out);
        builder.branch(builder.read(has_more), advancing.block(), to);
    }
    for [front, _, after] in skipped {
        bypass(front, after, |builder| builder.is_not_zero(builder.read(first)));
    }

    let backedges = Builder::before(way_in).to_word(backedges);
    let front =
        bypass(front, after, |builder| builder.compare(LLVMIntUGT, builder.read(first), backedges));
    let builder = Builder::before(front.terminator());
    let (first, most) = (builder.read(first), builder.word(trips - 1));
    let left = builder.subtract(backedges, first);
    let goes_on = builder.compare(LLVMIntUGT, left, most);
    builder.store(builder.binary(Opcode::LLVMOr, builder.read(has_more), goes_on), has_more);
    for (phi, step) in inductions.into_iter().zip(steps) {
        let index = phi.incoming().iter().position(|it| it.1 == front).expect("a way in") as u32;
        let distance = builder.binary(Opcode::LLVMMul, step, builder.cast(first, step.ty(), false));
        phi.set_operand(index, super::copy::moved(&builder, phi.operand(index), distance));
    }
    let last = builder.intrinsic("llvm.umin", &[left, most]);
    let (trip, end) = (Builder::before(header.instructions()[0]).phi(word), latch.terminator());
    let builder = Builder::before(end);
    trip.add_incoming(builder.word(0), front);
    trip.add_incoming(builder.add(trip, builder.word(1)), latch);
    let predicate = if latch.successors()[0] == header { LLVMIntNE } else { LLVMIntEQ };
    end.set_operand(0, builder.compare(predicate, trip, last));
    Some(())
}

/// Goes from `front` straight to `after` whenever `test` holds. Returns the new block in front of the loop.
fn bypass(front: Block, after: Block, test: impl FnOnce(&Builder) -> Value) -> Block {
    let onward = front.terminator().split_before();
    front.terminator().erase();
    let builder = Builder::at_end(front);
    builder.branch(test(&builder), after, onward);
    onward
}
