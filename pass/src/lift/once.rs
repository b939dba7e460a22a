//! Lifts a sequence of nests as a loop of one iteration.

use super::{Boundary, LiftRequest, Lifted, Obstacle, marker};
use crate::llvm::{Analyses, Block, Builder, Function, Loop, Opcode, Value};
use crate::program::Program;
use crate::sequences::Sequence;
use kpn_network::Region;

/// As [`super::lift`].
pub fn lift_sequence(
    program: &Program,
    sequence: &Sequence,
    request: &mut LiftRequest,
) -> Result<(Lifted, Region), Obstacle> {
    let _closed = BackEdge::add(sequence);
    let analyses = Analyses::of(sequence.header.function());
    let of = analyses.loop_at(sequence.header).ok_or(Obstacle::Unstructured)?;
    let (mut lifted, region) = super::lift(program, &analyses, of, request)?;
    if region.exits.len() != 1 {
        return Err(Obstacle::Unstructured);
    }
    lifted.boundary.asks_once = true;
    Ok((lifted, region))
}

/// Makes a sequence a loop for as long as it lives. No other loop is ever lifted with it.
struct BackEdge {
    latch: Block,
    after: Block,
}

impl BackEdge {
    fn add(&Sequence { header, latch, .. }: &Sequence) -> Self {
        let after = latch.successors()[0];
        latch.terminator().erase();
        let builder = Builder::at_end(latch);
        builder.branch(marker::call(&builder, marker::AGAIN, &[]), header, after);
        Self { latch, after }
    }
}

impl Drop for BackEdge {
    fn drop(&mut self) {
        let again = self.latch.terminator().operand(0);
        self.latch.terminator().erase();
        again.erase();
        Builder::at_end(self.latch).jump(self.after);
    }
}

pub(super) fn is_sequence(of: Loop) -> bool {
    of.header().predecessors().into_iter().any(|latch| {
        of.contains(latch)
            && latch.terminator().condition().is_some_and(|test| test.calls(marker::AGAIN))
    })
}

/// Lets LLVM see that the loop never repeats, once no pass is left that would remove it for that.
pub(super) fn reveal(function: Function) {
    for again in marker::find(function, marker::AGAIN) {
        again.replace_uses(again.ty().zero());
        again.erase();
    }
}

/// A later loop may copy arithmetic out of a sequence, and then needs its operands from the host.
pub(super) fn hand_back_operands(of: Loop, boundary: &mut Boundary) {
    let is_copied = |value: Value| {
        !value.is(Opcode::LLVMPHI) && !value.has_side_effects() && value.is_speculatable()
    };
    let is_integral = |value: &Value| value.ty().is_pointer() || value.ty().int_bits().is_some();
    let (module, needed) = (boundary.host.module(), &mut boundary.exits[0].2);
    let mut next = 0;
    while let Some(&value) = needed.get(next) {
        next += 1;
        if is_copied(value) && is_integral(&value) && value.operands().iter().all(is_integral) {
            for operand in value.operands() {
                if of.defines(operand) && !needed.contains(&operand) {
                    needed.push(operand);
                    boundary.results.push((operand, boundary.exchange.add(module, operand.ty())));
                }
            }
        }
    }
}
