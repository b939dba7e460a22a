//! Settles each `kpn.expect`, once it is known whether the loop can change its condition.

use super::{Obstacle, marker, region_loop};
use crate::llvm::{Block, Builder, Function, Opcode};
use crate::program::flow;

/// The ways out of the loop that only some units come to, and whose tests are fixed. The guard can
/// require that they are not taken, at the price of a network that never runs if they would be.
pub(super) fn fixed_exits(function: Function) -> Vec<(Block, Block)> {
    let Ok((analyses, of)) = region_loop(function) else { return Vec::new() };
    let is_fixed = |&(from, to): &(Block, Block)| {
        let branch = from.terminator();
        branch.is(Opcode::LLVMBr)
            && branch.condition().is_some_and(|test| !of.defines(test) && !test.is_constant())
            && from.successors().iter().any(|&other| other != to && of.contains(other))
            && !flow::latches(of).into_iter().all(|latch| analyses.dominates(from, latch))
    };
    of.exits().into_iter().filter(is_fixed).collect()
}

pub(super) fn expect_to_stay(from: Block, to: Block) {
    let branch = from.terminator();
    let (builder, test) = (Builder::before(branch), branch.condition().expect("a fixed exit"));
    let mut ways = from.successors();
    let stays = match ways[0] == to {
        true => {
            ways.reverse();
            let early = from.function().entry().successors()[0];
            Builder::before(early.terminator()).is_zero(test)
        }
        false => test,
    };
    builder.branch(marker::call(&builder, marker::EXPECT, &[stays]), ways[0], ways[1]);
    branch.erase();
}

/// What is fixed becomes a requirement, and its other path goes. The rest stay exits.
pub(super) fn settle(function: Function) -> Result<(), Obstacle> {
    let expectations = marker::find(function, marker::EXPECT);
    if expectations.is_empty() {
        return Ok(());
    }
    let (analyses, of) = region_loop(function)?;
    let (entry, early) = (function.entry(), function.entry().successors()[0]);
    let mut settled = Vec::new();
    for expectation in expectations {
        let (condition, at) =
            (expectation.operand(0), expectation.block().expect("an instruction"));
        if (of.contains(at) || at == entry) && !of.defines(condition) {
            let builder = Builder::before(early.terminator());
            marker::call(&builder, marker::REQUIRE, &[builder.freeze(condition)]);
            settled.extend(expectation.users().into_iter().filter(|user| user.is_terminator()));
            expectation.replace_uses(condition.ty().constant(1));
        }
        expectation.replace_uses(condition);
        expectation.erase();
    }
    drop(analyses);
    for branch in settled {
        let from = branch.block().expect("an instruction");
        let [usual, other] = from.successors()[..] else { continue };
        // A block of its own takes the edge's part in the phis with it.
        from.split_edge(other);
        branch.erase();
        Builder::at_end(from).jump(usual);
    }
    function.drop_unreachable_blocks();
    Ok(())
}
