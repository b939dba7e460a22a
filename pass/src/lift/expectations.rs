//! Settles each `kpn.expect`, once it is known whether the loop can change its condition.

use super::{Obstacle, marker, region_loop};
use crate::llvm::{Builder, Function};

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
