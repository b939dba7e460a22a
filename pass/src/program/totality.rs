//! Which functions return soon and without a fault, whatever they are given. Only those may be
//! called ahead of an exit, since a task cannot test what happens inside a call.

use super::effects::MemoryLocation;
use super::pointers::{object_size, step};
use super::points_to::extent;
use super::{Program, cost, flow, known_callee, libc};
use crate::llvm::{Analyses, Block, Function, Opcode, ScevKind, Value};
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

    /// Whether it cannot fault, whatever the data.
    pub fn is_harmless(&self, analyses: &Analyses, instruction: Value) -> bool {
        use Opcode::*;
        let is_inside = |mut pointer: Value, mut bytes: Interval| {
            while pointer.is(LLVMGetElementPtr) {
                bytes =
                    bytes.plus(step(self.module, pointer, &|index| any_values(analyses, index, 0)));
                pointer = pointer.operand(0);
            }
            let size = object_size(self.module, pointer).filter(|_| pointer.held_type().is_some());
            size.is_some_and(|size| Interval::new(0, i128::from(size) - 1).contains(bytes))
        };
        let touches_inside = || {
            self.effects(instruction).is_ok_and(|effects| {
                effects.touches.iter().all(|touch| match &touch.place {
                    MemoryLocation::At { pointer, bytes, .. } => is_inside(*pointer, extent(bytes)),
                    MemoryLocation::Somewhere(..) => false,
                })
            })
        };
        match instruction.opcode() {
            // A vector's address may be aligned only for the arguments that the program passes.
            Some(LLVMLoad | LLVMStore) => {
                let is_indexed = |at: Value| {
                    at.is(LLVMGetElementPtr)
                        && !at.operands()[1..].iter().all(|it| it.is_constant())
                };
                touches_inside()
                    && (instruction.alignment() <= 8
                        || !instruction.address().is_some_and(is_indexed))
            }
            Some(LLVMCall) => libc::lookup(instruction).is_some() && touches_inside(),
            Some(LLVMAlloca) => instruction.operand(0).is_constant(),
            Some(LLVMPHI | LLVMBr | LLVMSwitch | LLVMRet) => true,
            _ => instruction.is_speculatable(),
        }
    }
}

/// The signed values of an integer, whatever the data. LLVM's own ranges rest on attributes and
/// flags, which hold only for the arguments that the program passes.
fn any_values(analyses: &Analyses, value: Value, depth: u32) -> Interval {
    use Opcode::*;
    const MOST_DEPTH: u32 = 6;
    let Some(bits) = value.ty().int_bits() else { return Interval::ALL };
    let all = Interval::of_type(bits, true);
    let operand = |index| any_values(analyses, value.operand(index), depth + 1);
    let constant = || value.operand(1).as_int().filter(|&it| it >= 0).map(i128::from);
    let range = match value.opcode().filter(|_| depth < MOST_DEPTH) {
        None => value.as_int().map(|it| Interval::point(it.into())),
        Some(LLVMSExt | LLVMTrunc) => Some(operand(0)),
        Some(LLVMZExt) if operand(0).low >= 0 => Some(operand(0)),
        Some(LLVMZExt) => {
            value.operand(0).ty().int_bits().map(|bits| Interval::of_type(bits, false))
        }
        Some(LLVMAnd) => constant().map(|mask| Interval::new(0, mask)),
        Some(LLVMURem) => constant().map(|divisor| Interval::new(0, divisor - 1)),
        Some(LLVMLShr) => constant()
            .filter(|&by| by < bits.into())
            .map(|by| Interval::of_type(bits - by as u32, false)),
        Some(LLVMAdd) => Some(operand(0).plus(operand(1))),
        Some(LLVMMul) => Some(operand(0).times(operand(1))),
        Some(LLVMPHI) => is_counter(analyses, value).then(|| analyses.value_range(value)),
        _ => None,
    };
    range.filter(|&range| all.contains(range)).unwrap_or(all)
}

/// All loops here have constant counts.
fn is_counter(analyses: &Analyses, phi: Value) -> bool {
    let scev = analyses.scev(phi, phi.block().and_then(|block| analyses.loop_for(block)));
    scev.is_some_and(|scev| {
        scev.kind() == ScevKind::Recurrence
            && scev.operands().iter().all(|it| it.kind() == ScevKind::Constant)
    })
}
