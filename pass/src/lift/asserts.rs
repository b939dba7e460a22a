//! Takes the asserts out of a region whose hint says that none fails. The host's loop keeps them.

use super::{Boundary, Obstacle, exits, region_loop};
use crate::llvm::{Block, Builder, Function, Opcode};
use kpn_hints::Kind;

pub(super) fn drop_if_promised(function: Function, boundary: &Boundary) -> Result<(), Obstacle> {
    if !boundary.promises.iter().any(|promise| promise.kind == Kind::NoAbort) {
        return Ok(());
    }
    let failures = || -> Result<Vec<(Block, Block)>, Obstacle> {
        let (_analyses, of) = region_loop(function)?;
        Ok(of.exits().into_iter().filter(|&(_, to)| exits::only_aborts(to)).collect())
    };
    if failures()?.iter().any(|(from, _)| from.terminator().is(Opcode::LLVMSwitch)) {
        function.optimise("lower-switch");
    }
    for (from, to) in
        failures()?.into_iter().filter(|(from, _)| from.terminator().is(Opcode::LLVMBr))
    {
        // A block of its own takes the edge's part in the phis with it.
        let failure = from.split_edge(to);
        let success = from.successors().into_iter().find(|&next| next != failure);
        from.terminator().erase();
        Builder::at_end(from).jump(success.expect("a way that stays in the loop"));
    }
    function.drop_unreachable_blocks();
    function.optimise("dce");
    Ok(())
}
