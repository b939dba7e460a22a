//! Tiles the innermost loop of a nest of sums that walk down columns, and so touch a new page in each
//! trip. Every sum does a few trips before any does the next few, and waits in memory in between.
//!
//! ```text
//! for (i ...) for (j ...) {              for (t = 0; t < n; t += 16)
//!   s = 0;                                 for (i ...) for (j ...) {
//!   for (k = 0; k < n; k++)       =>         s = t ? c[i][j] : 0;
//!     s += a[i][k] * b[k][j];                for (k = t; k < min(t + 16, n); k++) ...
//!   c[i][j] = s / n;                         c[i][j] = t + 16 < n ? s : s / n;
//! }                                        }
//! ```

use super::slices::{Slice, are_apart};
use super::{FORCED_TRIPS, Tiles, confine, counters, shares_an_array, way_through};
use crate::emit::jam::strides::{Stride, Strides, step};
use crate::llvm::{Analyses, Block, Builder, Loop, Opcode, Predicate::*, Value};
use crate::program::{cost, flow};
use kpn_network::Profit;

/// Their rows fit the first level of the TLB, and the prefetcher can follow as many.
const TRIPS: i64 = 16;
/// With fewer rows, or shorter ones, a column's pages stay in the TLB.
const LEAST_ROWS: f64 = 256.0;
const LEAST_ROW_BYTES: u128 = 1024;

/// A value that the innermost loop carries, and the place of its own that it waits in.
struct Sum {
    phi: Value,
    /// A store to that place.
    home: Value,
}

/// Both `of` and `middle` have independent iterations, so each pair has its stores to itself.
pub(super) fn add(
    analyses: &Analyses,
    of: Loop,
    (earlier, middle): (&[Loop], Loop),
    profit: Profit,
) -> Option<Tiles> {
    let blocks = flow::ordered(analyses, Some(middle), middle.header());
    let loops: Vec<Loop> = blocks[1..].iter().filter_map(|&it| analyses.loop_at(it)).collect();
    let [inner] = loops[..] else { return None };
    let trips = match profit {
        _ if shares_an_array(analyses, of, middle)
            && walks_down_columns(analyses, middle, inner) =>
        {
            TRIPS
        }
        Profit::Ignored => FORCED_TRIPS,
        Profit::Required => return None,
    };
    let ([(latch, after)], front) = (&inner.exits()[..], flow::entering(inner)?) else {
        return None;
    };
    let ([_, end, _], outside) = (way_through(middle)?, flow::entering(of)?.terminator());
    (flow::latches(inner) == [*latch] && front.successors().len() == 1).then_some(())?;
    (after.predecessors() == [*latch]).then_some(())?;
    let own: Vec<Block> = blocks.into_iter().filter(|&it| !inner.contains(it)).collect();
    let guard = guard(analyses, of, &own, [front, end])?;

    let (before, behind): (Vec<Block>, Vec<Block>) =
        own.iter().partition(|&&it| analyses.dominates(it, front));
    let prologue = Slice::of(of, &before, Vec::new())?;
    let starts = prologue.0.iter().flat_map(|it| it.users()).filter(|it| !prologue.0.contains(it));
    let starts: Vec<Value> = starts.collect();
    // A merge behind the guard takes the start of a sum that has no trips.
    let is_start = |it: &Value| {
        it.is(Opcode::LLVMPHI)
            && it.block().is_some_and(|at| match at == inner.header() {
                true => step(analyses, inner, *it).is_none(),
                false => behind.contains(&at),
            })
            && it
                .incoming()
                .iter()
                .all(|(value, from)| !prologue.0.contains(value) || before.contains(from))
    };
    starts.iter().all(is_start).then_some(())?;
    let results =
        after.phis().into_iter().chain(starts.into_iter().filter(|&it| !inner.defines(it)));
    let epilogue = Slice::of(of, &behind, results.collect())?;
    epilogue.is_closed().then_some(())?;

    let follows_the_loop = |it: &Value| {
        it.block().is_some_and(|at| analyses.dominates(*after, at) || analyses.dominates(at, end))
    };
    let sums = sums(
        analyses,
        of,
        inner,
        *latch,
        &Vec::from_iter(epilogue.0.iter().copied().filter(follows_the_loop)),
    )?;
    let place = |sum: &Sum| {
        analyses.expand(analyses.scev(sum.home.address()?, Some(middle))?, front.terminator())
    };
    let places: Vec<Value> = sums.iter().map(place).collect::<Option<_>>()?;
    let (steps, backedges) = counters(analyses, inner, *latch, outside)?;
    let skipped: Vec<[Block; 3]> =
        earlier.iter().map(|&it| way_through(it)).collect::<Option<_>>()?;

    let builder = Builder::before(outside);
    let backedges = match guard {
        Some((test, true)) => builder.select(test, backedges, builder.word(0)),
        Some((test, false)) => builder.select(test, builder.word(0), backedges),
        None => backedges,
    };
    let (backedges, has_more) =
        (builder.freeze(backedges), builder.variable(builder.module.int(1)));
    let tiles = Tiles::around(of, &skipped, trips, |_| has_more)?;
    let builder = Builder::before(tiles.start.terminator());
    let (first, most) = (builder.read(tiles.first), builder.word(trips - 1));
    let left = builder.subtract(backedges, first);
    let (is_first, goes_on) = (builder.is_zero(first), builder.compare(LLVMIntUGT, left, most));
    let (is_last, last) = (builder.is_zero(goes_on), builder.intrinsic("llvm.umin", &[left, most]));
    // Where no sum is reached, its count may be anything.
    let way_in = front.terminator();
    builder.store(builder.module.int(1).zero(), has_more);
    Builder::before(way_in).store(goes_on, has_more);

    prologue.run_only_if(is_first);
    let front = way_in.block().expect("an instruction");
    for (Sum { phi, home }, place) in sums.into_iter().zip(places) {
        let builder = Builder::before(front.terminator());
        let index = phi.incoming().iter().position(|it| it.1 == front).expect("a way in") as u32;
        let waiting = builder.load(phi.ty(), place).aligned(home.alignment());
        phi.set_operand(index, builder.select(is_first, phi.operand(index), waiting));
        if !inner.defines(home) {
            let result = Builder::before(after.instructions()[0]).phi(phi.ty());
            result.add_incoming(phi.incoming_from(*latch).expect("a back edge"), *latch);
            Builder::before(after.insertion_point()).store(result, place).aligned(home.alignment());
        }
    }
    confine([front, inner.header(), *latch], steps, first, last);
    epilogue.run_only_if(is_last);
    Some(tiles)
}

fn walks_down_columns(analyses: &Analyses, middle: Loop, inner: Loop) -> bool {
    let strides = Strides::new(analyses);
    let is_column = |load: Value| {
        let is_far = match strides.of(load, inner) {
            Stride::Bytes(bytes) => bytes.unsigned_abs() >= LEAST_ROW_BYTES,
            Stride::Unknown => true,
        };
        is_far && matches!(strides.of(load, middle), Stride::Bytes(1..=8))
    };
    cost::trips(analyses, inner) >= LEAST_ROWS
        && inner.instructions().filter(|it| it.is(Opcode::LLVMLoad)).any(is_column)
}

/// The one test that may skip the innermost loop, with the result that enters it. It must be the same
/// in all of the nest. The outer `None` if `blocks` have any other branch but that at their `end`.
fn guard(
    analyses: &Analyses,
    of: Loop,
    blocks: &[Block],
    [front, end]: [Block; 2],
) -> Option<Option<(Value, bool)>> {
    let branches: Vec<Block> =
        blocks.iter().copied().filter(|&it| it != end && it.successors().len() > 1).collect();
    let [block] = branches[..] else { return branches.is_empty().then_some(None) };
    let test = block
        .terminator()
        .condition()
        .filter(|&it| !of.defines(it) && block.terminator().is(Opcode::LLVMBr))?;
    let enters = |to: &Block| to.predecessors() == [block] && analyses.dominates(*to, front);
    let way = block.successors().iter().position(enters)?;
    Some(Some((test, way == 0)))
}

/// A sum waits where the loop stores it anyway, or else where its result is to go.
fn sums(
    analyses: &Analyses,
    of: Loop,
    inner: Loop,
    latch: Block,
    epilogue: &[Value],
) -> Option<Vec<Sum>> {
    let is_store = |it: &Value| it.is(Opcode::LLVMStore);
    let mut found: Vec<Sum> = Vec::new();
    for phi in inner.header().phis().into_iter().filter(|&it| step(analyses, inner, it).is_none()) {
        let is_own = |&store: &Value| {
            store.operand(0).ty() == phi.ty()
                && found.iter().all(|sum| are_apart(store, sum.home))
                && inner
                    .instructions()
                    .filter(is_store)
                    .all(|it| it == store || are_apart(store, it))
        };
        let is_mirror = |store: &Value| {
            Some(store.operand(0)) == phi.incoming_from(latch)
                && store.block().is_some_and(|it| analyses.dominates(it, latch))
                && Strides::new(analyses).of(*store, inner) == Stride::Bytes(0)
        };
        let is_unread = |&store: &Value| {
            let reads =
                |it: &Value| it.is(Opcode::LLVMLoad) || (it.is_call() && it.has_side_effects());
            of.instructions().filter(reads).all(|it| !it.is_call() && are_apart(store, it))
        };
        let mirrors = inner.instructions().filter(is_store).filter(is_mirror);
        let results = epilogue.iter().copied().filter(is_store).filter(is_unread);
        let home = mirrors.chain(results).find(is_own)?;
        found.push(Sum { phi, home });
    }
    let has_total = inner
        .instructions()
        .filter(is_store)
        .any(|it| Strides::new(analyses).of(it, inner) == Stride::Bytes(0));
    (has_total || !found.is_empty()).then_some(found)
}
