//! Which functions return soon and without a fault, whatever they are given. Only those may be
//! called ahead of an exit, since a task cannot test what happens inside a call.

use super::effects::Whereabouts;
use super::pointers::{object_size, trace};
use super::points_to::extent;
use super::{Program, cost, flow, known_callee, libc};
use crate::llvm::{Analyses, Block, Function, Opcode, Value};
use kpn_network::Interval;

/// The instructions that one call may run.
const MOST_STEPS: f64 = 1e7;

impl Program {
    pub fn is_total(&self, function: Function) -> bool {
        self.most_steps(function, 0).is_some()
    }

    fn most_steps(&self, function: Function, depth: u32) -> Option<f64> {
        const MOST_DEPTH: u32 = 16;
        if let Some(&known) = self.most_steps.borrow().get(&function) {
            return known;
        }
        let steps = (!self.is_recursive(function) && depth < MOST_DEPTH)
            .then(|| self.count_steps(function, depth))
            .flatten();
        self.most_steps.borrow_mut().insert(function, steps);
        steps
    }

    fn count_steps(&self, function: Function, depth: u32) -> Option<f64> {
        let (analyses, mut sum) = (Analyses::of(function), 0.0);
        let order = flow::ordered(&analyses, None, function.entry());
        for (index, &block) in order.iter().enumerate() {
            let is_forward =
                |to: &Block| analyses.dominates(*to, block) || order[index..].contains(to);
            block.successors().iter().all(is_forward).then_some(())?;
            let around = std::iter::successors(analyses.loop_for(block), |inner| inner.parent());
            let trips: f64 =
                around.map(|of| cost::constant_trips(&analyses, of)).product::<Option<_>>()?;
            for instruction in block.instructions() {
                sum += trips
                    * match known_callee(instruction) {
                        Some(callee) => self.most_steps(callee, depth + 1)?,
                        None => self.is_harmless(&analyses, instruction).then_some(1.0)?,
                    };
            }
        }
        Some(sum).filter(|&sum| sum <= MOST_STEPS)
    }

    fn is_harmless(&self, analyses: &Analyses, instruction: Value) -> bool {
        use Opcode::*;
        let is_inside = |pointer: Value, bytes: Interval| {
            let roots =
                trace(self.module, pointer, &|index| analyses.value_range(index), &|_| false);
            !roots.is_empty()
                && roots.into_iter().all(|(root, offsets)| {
                    object_size(self.module, root).is_some_and(|size| {
                        Interval::new(0, i128::from(size) - 1).contains(offsets.plus(bytes))
                    })
                })
        };
        let touches_inside = || {
            self.effects(instruction).is_ok_and(|effects| {
                effects.touches.iter().all(|touch| match &touch.place {
                    Whereabouts::At { pointer, bytes, .. } => is_inside(*pointer, extent(bytes)),
                    Whereabouts::Somewhere(_) => false,
                })
            })
        };
        match instruction.opcode() {
            // It narrows the ranges here, and holds only for the arguments that the program passes.
            _ if instruction.calls("llvm.assume") => false,
            Some(LLVMLoad | LLVMStore) => touches_inside(),
            Some(LLVMCall) => libc::lookup(instruction).is_some() && touches_inside(),
            Some(LLVMAlloca) => instruction.operand(0).is_constant(),
            Some(LLVMPHI | LLVMBr | LLVMSwitch | LLVMRet) => true,
            _ => instruction.is_speculatable(),
        }
    }
}
