//! How many lanes a nest gains by, from what limits its innermost loops.

use super::nest::Nest;
use super::strides::{Stride, step};
use crate::llvm::{Loop, Opcode, Value};
use crate::program::cost;
use kpn_network::{Lanes, Profit};

/// The lanes' sums fill eight 128-bit registers, and their loads two cache lines.
const WIDE_BYTES: u64 = 128;
const MOST_LANES: u64 = 16;
/// Enough to hide the latency of a sum, or to share a load, without running out of registers.
const NARROW: u64 = 4;
/// Small and odd, to exercise the boundaries.
const FORCED: u64 = 3;
const MOST_INSTRUCTIONS: u64 = 1600;
/// A shorter inner loop overlaps with the next one by itself.
const LEAST_TRIPS: f64 = 16.0;

pub(super) fn is_wide(width: u64) -> bool {
    width > NARROW
}

/// 1 if there is nothing to gain. `is_rest` if a wide copy has done most of the iterations.
pub(super) fn choose(nest: &Nest, is_rest: bool, profit: Profit) -> u64 {
    let analyses = nest.analyses;
    let loops = nest.blocks.iter().skip(1).filter_map(|&block| analyses.loop_at(block));
    let is_innermost =
        |of: &Loop| of.blocks().into_iter().all(|it| analyses.loop_for(it) == Some(*of));
    let long = loops.filter(is_innermost).filter(|&of| cost::trips(analyses, of) >= LEAST_TRIPS);
    let widths: Vec<u64> = long.map(|inner| for_inner_loop(nest, inner)).collect();
    // Lanes that are packed in one loop are no burden to another.
    let mut width = widths.iter().copied().max().unwrap_or(1);
    if is_rest || widths.contains(&1) {
        width = width.min(NARROW);
    }
    if profit == Profit::Ignored && width == 1 {
        width = FORCED;
    }
    let trips = cost::constant_trips(analyses, nest.of).map_or(u64::MAX, |it| it as u64);
    while width > 1 && (width * nest.varying.len() as u64 > MOST_INSTRUCTIONS || width > trips) {
        width /= 2;
    }
    width
}

fn for_inner_loop(nest: &Nest, inner: Loop) -> u64 {
    let module = inner.header().function().module();
    let data =
        |access: Value| if access.is(Opcode::LLVMStore) { access.operand(0) } else { access };
    let bytes = |access: Value| module.size_of(data(access).ty());
    let is_dense = |access: Value, along: Loop| matches!(nest.stride(access, along), Stride::Bytes(it) if it.unsigned_abs() <= bytes(access).into());
    let accesses: Vec<Value> = inner.instructions().filter(|it| it.is_access()).collect();
    let (shared, own): (Vec<Value>, Vec<Value>) =
        accesses.iter().partition(|&&it| nest.stride(it, nest.of) == Stride::Bytes(0));

    // LLVM may not reorder these, so each trip waits for the last.
    let in_registers =
        inner.header().phis().into_iter().filter(|&it| step(nest.analyses, inner, it).is_none());
    let is_total =
        |it: &&Value| it.is(Opcode::LLVMStore) && nest.stride(**it, inner) == Stride::Bytes(0);
    let in_memory = accesses.iter().filter(is_total).map(|it| it.operand(0));
    let is_own_real = |it: &Value| it.ty().is_floating() && nest.varying.contains(it);
    let size = |it: Value| module.size_of(it.ty());
    // A sum may be in both.
    let sum_bytes: u64 = u64::max(
        in_registers.filter(is_own_real).map(size).sum(),
        in_memory.filter(is_own_real).map(size).sum(),
    );

    let crosses_lines = own.iter().any(|&it| !is_dense(it, inner));
    let is_side_by_side = own.iter().all(|&it| is_dense(it, nest.of));
    let has_reuse = shared.iter().any(|&it| nest.stride(it, inner) != Stride::Bytes(0));
    let is_small = inner.instructions().count() <= 48;
    match nest.lanes {
        Lanes::Independent if is_side_by_side && (sum_bytes > 0 || crosses_lines) => {
            let lane = own.iter().map(|&it| bytes(it)).fold(sum_bytes, u64::max);
            1 << (WIDE_BYTES / lane).clamp(2, MOST_LANES).ilog2()
        }
        Lanes::InOrder if is_side_by_side && crosses_lines => 2 * NARROW,
        _ if is_small && (sum_bytes > 0 || has_reuse) => NARROW,
        _ => 1,
    }
}
