//! Makes loops countable that LLVM cannot count as they stand.

use super::{Obstacle, marker, region_loop};
use crate::llvm::{Analyses, Block, Builder, Function, Loop, Opcode, Predicate, ScevKind, Value};
use kpn_network::Interval;

/// The largest step that this helps with.
const MARGIN: i128 = 1 << 16;

pub(super) fn expose(function: Function) -> Result<(), Obstacle> {
    function.optimise("instsimplify");
    merge_twins(function);
    narrow_bounds(function)
}

/// LLVM may compute `i + 1` on each path and merge the results, which hides the induction.
pub(super) fn merge_twins(function: Function) {
    for phi in
        function.blocks().into_iter().flat_map(Block::phis).filter(|phi| !phi.ty().is_floating())
    {
        let (block, twins) = (phi.block().expect("an instruction"), phi.operands());
        let first = twins[0];
        let is_pure = twins.iter().all(|twin| twin.is_twin_of(first))
            && !first.is(Opcode::LLVMPHI)
            && !first.is(Opcode::LLVMLandingPad)
            && !first.has_side_effects();
        // What every path uses dominates the merge, unless it is the merge's own.
        if is_pure
            && twins.iter().any(|&twin| twin != first)
            && !first.is(Opcode::LLVMFreeze)
            && first.operands().iter().all(|operand| operand.block() != Some(block))
        {
            let merged = Builder::before(block.insertion_point()).copy(first);
            twins.into_iter().for_each(|twin| merged.intersect_flags(twin));
            phi.replace_uses(merged);
            phi.erase();
        }
    }
}

/// An index can wrap round only if its bound is near the end of the type. The guard rules that out.
fn narrow_bounds(function: Function) -> Result<(), Obstacle> {
    let (analyses, region) = region_loop(function)?;
    let mut bounds = Vec::new();
    for of in region.blocks().into_iter().filter_map(|block| analyses.loop_at(block)) {
        let uncounted =
            of.exits().into_iter().filter(|&(from, _)| analyses.exit_count(of, from).is_none());
        let tests = uncounted.filter_map(|(from, _)| from.terminator().condition());
        bounds.extend(
            tests.filter_map(|test| Some((test, fixed_bound(&analyses, region, of, test)?))),
        );
    }
    drop(analyses);

    let (entry, early) = (function.entry(), function.entry().successors()[0]);
    for (test, side) in bounds {
        use Predicate::*;
        let bound = test.operand(side);
        let signed =
            matches!(test.predicate(), Some(LLVMIntSLT | LLVMIntSLE | LLVMIntSGT | LLVMIntSGE));
        let all = Interval::of_type(bound.ty().int_bits().expect("an integer"), signed);
        let builder =
            Builder::before(if bound.block() == Some(early) { early } else { entry }.terminator());
        let most = bound.ty().constant((all.high - MARGIN) as i64);
        test.set_operand(
            side,
            builder.intrinsic(if signed { "llvm.smin" } else { "llvm.umin" }, &[bound, most]),
        );
        let builder = Builder::before(early.terminator());
        marker::call(
            &builder,
            marker::REQUIRE,
            &[builder.freeze(builder.compare(
                if signed { LLVMIntSLE } else { LLVMIntULE },
                bound,
                most,
            ))],
        );
    }
    Ok(())
}

/// Which operand of `test` is a bound, fixed in the region, on an index that rises in `of`.
fn fixed_bound(analyses: &Analyses, region: Loop, of: Loop, test: Value) -> Option<u32> {
    test.predicate()
        .filter(|predicate| !matches!(predicate, Predicate::LLVMIntEQ | Predicate::LLVMIntNE))?;
    let rises = |index: Value| {
        let steps = analyses
            .scev(index, Some(of))
            .filter(|index| index.recurs_in() == Some(of))
            .map(|index| index.operands());
        matches!(steps.as_deref(), Some(&[_, step]) if step.kind() == ScevKind::Constant && Interval::new(1, MARGIN).contains(analyses.range(step, true)))
    };
    let is_fixed = |bound: Value| {
        !region.defines(bound)
            && !bound.is_constant()
            && matches!(bound.ty().int_bits(), Some(32 | 64))
    };
    (0..2).find(|&side| is_fixed(test.operand(side)) && rises(test.operand(1 - side)))
}
