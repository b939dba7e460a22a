//! The `reorder` hint. Each iteration adds up its own terms, and then adds that to the sum. The
//! sequential loop changes too, so the result is the same with any number of workers.

use super::marks;
use super::numbering::Loops;
use crate::llvm::{Builder, Loop, Module, Opcode, Value};
use crate::program::flow;
use kpn_hints::Kind;
use std::collections::HashSet;

/// Returns whether the module changed.
pub fn reorder_sums(module: Module) -> bool {
    let mut changed = false;
    let has_sums = |function: &crate::llvm::Function| {
        let is_sum = |phi: Value| phi.ty().float_bytes().is_some();
        function.blocks().into_iter().any(|block| block.phis().into_iter().any(is_sum))
    };
    for function in module.functions().into_iter().filter(has_sums) {
        let loops = Loops::of(function);
        for &of in loops.all.iter().filter(|&&of| marks::promises(of, Kind::Reorder)) {
            for sum in of.header().phis().into_iter().filter(|phi| phi.ty().float_bytes().is_some())
            {
                changed |= regroup(of, sum).is_some();
            }
        }
    }
    changed
}

fn regroup(of: Loop, sum: Value) -> Option<()> {
    let [latch] = flow::latches(of)[..] else { return None };
    let last = sum.incoming_from(latch)?;
    let (mut steps, mut work) = (HashSet::from([sum]), vec![sum]);
    while let Some(step) = work.pop() {
        for user in step.users().into_iter().filter(|&user| user != sum) {
            match of.defines(user) {
                true => work.extend(steps.insert(user).then_some(user)),
                false if step == last && of.exits().iter().all(|&(from, _)| from == latch) => {}
                false => return None,
            }
        }
    }
    let only_adds = |&step: &Value| {
        let own: Vec<bool> =
            step.operands().iter().map(|operand| steps.contains(operand)).collect();
        match step.opcode() {
            Some(Opcode::LLVMPHI) => step.block() != Some(of.header()) && !own.contains(&false),
            Some(Opcode::LLVMSelect) => own == [false, true, true],
            Some(Opcode::LLVMFAdd) => own[0] != own[1],
            Some(Opcode::LLVMFSub) => own == [true, false],
            _ => {
                step.callee().is_some_and(|callee| callee.name().starts_with("llvm.fmuladd."))
                    && own[..3] == [false, false, true]
            }
        }
    };
    (last != sum
        && steps.contains(&last)
        && steps.iter().filter(|&&step| step != sum).all(only_adds))
    .then_some(())?;

    let afterwards: Vec<Value> =
        last.users().into_iter().filter(|&it| it == sum || !of.defines(it)).collect();
    // -0 is the number that changes no sum.
    sum.replace_uses(sum.ty().real(-0.0));
    let total = Builder::before(latch.terminator()).binary(Opcode::LLVMFAdd, sum, last);
    for user in afterwards {
        user.map_operands(|operand| (operand == last).then_some(total));
    }
    Some(())
}
