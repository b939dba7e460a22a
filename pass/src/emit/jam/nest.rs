//! What a loop's lanes have in common, and whether they all take the same way through it.

use super::strides::{Stride, Strides, step};
use crate::llvm::{Analyses, Block, Loop, Opcode, Scev, Value};
use crate::program::{flow, libc};
use kpn_network::Lanes;
use std::collections::HashSet;

pub(super) struct Nest<'a> {
    pub analyses: &'a Analyses,
    pub of: Loop,
    pub lanes: Lanes,
    /// In the order of the control flow.
    pub blocks: Vec<Block>,
    pub front: Block,
    pub latch: Block,
    pub backedges: Scev,
    /// The instructions that each lane needs a copy of.
    pub varying: HashSet<Value>,
}

impl<'a> Nest<'a> {
    /// `None` unless the lanes can go through it in step.
    pub fn of(analyses: &'a Analyses, of: Loop, lanes: Lanes) -> Option<Self> {
        let (header, [latch]) = (of.header(), &flow::latches(of)[..]) else { return None };
        let blocks = flow::ordered(analyses, Some(of), header);
        let is_induction = |phi: &Value| step(analyses, of, *phi).is_some();
        header.phis().iter().all(is_induction).then_some(())?;

        let is_own = |it: &Value| {
            it.is(Opcode::LLVMStore)
                || (it.has_side_effects() && !it.is(Opcode::LLVMLoad))
                || (it.is(Opcode::LLVMLoad) && lanes == Lanes::InOrder)
        };
        let seeds = of.instructions().filter(|it| !it.is_terminator()).filter(is_own);
        let varying = flow::reachable(seeds.chain(header.phis()), |it| {
            it.users().into_iter().filter(move |&user| of.defines(user))
        });
        let exiting: Vec<Block> = of.exits().into_iter().map(|(from, _)| from).collect();
        let is_in_step = |block: &Block| {
            let end = block.terminator();
            (end.is(Opcode::LLVMBr) || end.is(Opcode::LLVMSwitch))
                && (!varying.contains(&end) || exiting.contains(block))
        };
        // The last lane takes the exit for all, so the others must have nothing left to do.
        let is_at_the_end = |&from: &Block| {
            let onward = |at: Block| {
                at.successors().into_iter().filter(|&to| to != header && of.contains(to))
            };
            let mut rest =
                flow::reachable(onward(from), onward).into_iter().flat_map(Block::instructions);
            analyses.loop_for(from) == Some(of)
                && analyses.dominates(from, *latch)
                && analyses.exit_count(of, from).is_some()
                && !rest.any(|it| !it.is_terminator() && it.has_side_effects())
        };
        (blocks.iter().all(is_in_step)
            && exiting.iter().all(is_at_the_end)
            && of.instructions().all(may_be_interleaved))
        .then_some(())?;
        let (front, backedges) = (flow::entering(of)?, analyses.most_backedges(of)?);
        Some(Self { analyses, of, lanes, blocks, front, latch: *latch, backedges, varying })
    }

    /// Of an access, in the loop itself or in one inside it.
    pub fn stride(&self, access: Value, along: Loop) -> Stride {
        Strides::knowing(self.analyses, self.of, &self.varying).of(access, along)
    }
}

/// `sqrt` sets `errno` to only one value, so it does not matter which lane is the last to.
pub(super) fn may_be_interleaved(instruction: Value) -> bool {
    match instruction.opcode() {
        Some(Opcode::LLVMAlloca) => false,
        Some(Opcode::LLVMLoad | Opcode::LLVMStore) => {
            !instruction.is_volatile() && !instruction.is_atomic()
        }
        Some(Opcode::LLVMCall) => {
            let is_root = instruction.calls("sqrt") || instruction.calls("sqrtf");
            let is_plain = |it: libc::Call| {
                it.effect == kpn_network::Effect::None && (is_root || !it.sets_errno)
            };
            !libc::is_hint(instruction) && libc::lookup(instruction).is_some_and(is_plain)
        }
        _ => instruction.is_terminator() || !instruction.has_side_effects(),
    }
}
