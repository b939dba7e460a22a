//! Builds the records of `runtime/abi.h`, which are arrays of words.

use crate::llvm::{Builder, Module, Value};
use kpn_network::{Plan, TaskId};
use std::iter::Sum;

pub use kpn_abi::*;

/// `INTPTR_MAX`.
pub fn most_signed(module: Module) -> i64 {
    i64::MAX >> (64 - module.word_bits())
}

pub fn last_position(module: Module) -> i64 {
    most_signed(module) / 2
}

/// An unsigned count as a word. One that is too large is cut down, so that not even the next
/// number is `UNKNOWN`.
pub fn count(builder: &Builder, count: Value) -> Value {
    let (bits, wide) = (builder.module.word_bits(), builder.module.int(64));
    if bits == 64 {
        return builder.to_word(count);
    }
    let most = wide.constant((1 << bits) - 3);
    builder.to_word(builder.intrinsic("llvm.umin", &[builder.cast(count, wide, false), most]))
}

/// The address of a word of a structure.
pub fn field(builder: &Builder, structure: Value, index: usize) -> Value {
    builder.at(structure, builder.module.size_of(builder.module.word()) * index as u64)
}

/// Room for `words` on the stack.
pub fn structure(builder: &Builder, words: usize) -> Value {
    builder.variable(builder.module.word().array(words as u64))
}

/// Stores pointers and integers in consecutive words.
pub fn fill(builder: &Builder, structure: Value, values: &[Value]) {
    for (index, &value) in values.iter().enumerate() {
        builder.store(
            if value.ty().is_pointer() { value } else { builder.to_word(value) },
            field(builder, structure, index),
        );
    }
}

/// A structure on the stack that holds `values`.
pub fn table(builder: &Builder, values: &[Value]) -> Value {
    let table = structure(builder, values.len());
    fill(builder, table, values);
    table
}

/// `kpn_task.passes`.
pub fn passes(plan: &Plan, task: TaskId) -> i64 {
    let ancestors = plan.ancestors(task);
    let passed = plan.tasks.keys().filter(|it| *it < task && !ancestors.contains(it));
    passed.map(|it| 1 << (task.as_u32() - it.as_u32() - 1)).sum()
}

/// The sum of the flags that are set.
pub fn flags<T: Sum, const N: usize>(flags: [(bool, T); N]) -> T {
    flags.into_iter().filter(|&(set, _)| set).map(|(_, flag)| flag).sum()
}
