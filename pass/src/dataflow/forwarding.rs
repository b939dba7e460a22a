//! Undoes what LLVM does to `x[i] = 0; for (...) x[i] += ...`: the loop starts from the constant
//! itself, which hides that it reads what the first statement wrote. Likewise for a plain copy.

use crate::lift::Lifted;
use crate::llvm::{Analyses, Block, Opcode, Value};

/// The store that `merge` has its `value` from, when it is reached from `from`.
pub(super) fn store_behind(
    lifted: &Lifted,
    analyses: &Analyses,
    merge: Value,
    (value, from): (Value, Block),
) -> Option<Value> {
    if !value.is_constant() && !value.is(Opcode::LLVMLoad) && value.is_instruction() {
        return None;
    }
    let stores_of = |stored: Value| {
        let all = lifted.instructions.values().copied();
        all.filter(move |store| store.is(Opcode::LLVMStore) && store.operand(0) == stored)
    };
    let address = |store: Value| analyses.scev(store.operand(1), analyses.loop_for(store.block()?));
    // The merge stands for an element if another of its values is stored there too.
    let others = merge.operands().into_iter().filter(|&other| other != value);
    let others = others.map(|mut other| {
        while other.is(Opcode::LLVMPHI) && other.operands().len() == 1 {
            other = other.operand(0);
        }
        other
    });
    let elements: Vec<_> = others.flat_map(stores_of).filter_map(address).collect();
    stores_of(value)
        .filter(|store| store.block().is_some_and(|block| analyses.dominates(block, from)))
        .filter(|&store| address(store).is_some_and(|at| elements.contains(&at)))
        .last()
}
