//! Mirrors `runtime/abi.h`. Structures are arrays of words, and fields are indices into them.

use crate::llvm::{Builder, Module, Value};
use kpn_network::{Plan, TaskId};

pub const UNKNOWN: i64 = -1;
pub const PAUSED: i64 = 0;
pub const FAILED: i64 = -1;
pub const ERRNO_UNSET: i64 = -1;

pub mod site {
    pub const WORDS: usize = 64;
    pub const FORCED: i64 = 1;
    pub const ASKS_ONCE: i64 = 4;
}

pub mod gate {
    pub const FAILURES: usize = 15;
}

pub mod buffer {
    pub const PER_UNIT: i64 = 1;
    pub const COPY_IN: i64 = 2;
    pub const COPY_OUT: i64 = 4;
    pub const STATE: i64 = 8;
    pub const RELOCATED: i64 = 16;
    pub const SAVED: i64 = 32;
    pub const JOURNAL: i64 = 64;
    pub const LINES: i64 = 128;
    pub const COMMON: i64 = 256;
}

pub mod view {
    pub const WORDS: usize = 2;
    pub const LAST: usize = 1;
}

pub mod firing {
    pub const UNITS: usize = 0;
    pub const ROUNDS: usize = 1;
    pub const UNITS_BEGUN: usize = 2;
    pub const VIEWS: usize = 3;
    pub const FIRST: usize = 4;
    pub const FROM: usize = 5;
    pub const TO: usize = 6;
    pub const PENDING: usize = 7;
}

pub mod task {
    pub const SERIAL: i64 = 1;
    pub const CALLER: i64 = 2;
    pub const MAY_FAIL: i64 = 4;
    pub const WAVEFRONT: i64 = 8;
    pub const STRIPS: i64 = 16;
    pub const CLAIMS_ROWS: i64 = 1024;
    pub const FOLLOWS_STEPS: i64 = 2048;
    pub const SPACED: i64 = 4096;
    pub const DRAWS_FROM_TABLE: i64 = 8192;
    pub const DRAWS_FROM_SEED: i64 = 16384;
    pub const FOLLOWS_CLAIMS: i64 = 32;
    pub const SETS_ERRNO: i64 = 64;
    pub const ALLOCATES: i64 = 128;
    pub const SIZES_VARY: i64 = 256;
    pub const PASSES_VARIED: i64 = 512;
}

pub mod exposure {
    pub const WRITTEN: i64 = 1;
    pub const READ_ALONE: i64 = 2;
    pub const COPIED: i64 = 4;
    pub const MAPPED: i64 = 8;
}

pub mod stream {
    pub const WORDS: usize = 10;
    pub const CREDIT: usize = 3;
    pub const INPUT: i64 = 1;
    pub const DESCRIPTOR: i64 = 2;
    pub const AHEAD: i64 = 4;
    pub const LOGGED: i64 = 8;
}

pub mod network {
    pub const WORDS: usize = 26;
    pub const PENDING: usize = 10;
}

pub mod lines {
    pub const WORDS: usize = 9;
    pub const BLANK: i64 = 0;
    pub const COPIED: i64 = 1;
    pub const ZEROS: i64 = 2;
}

pub mod footprint {
    pub const WORDS: usize = 16;
    pub const LOW: usize = 4;
    pub const HIGH: usize = 5;
}

pub mod inspection {
    pub const WORDS: usize = 6;
    pub const FOOTPRINTS: usize = 4;
    pub const STEPS: usize = 5;
}

pub mod undo {
    pub const WORDS: usize = 3;
}

pub mod visit {
    pub const FILLS: i64 = 1;
    pub const LOADS: i64 = 2;
}

pub const MOST_STAMP_WORDS: usize = 8;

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
pub fn flags<const N: usize>(flags: [(bool, i64); N]) -> i64 {
    flags.into_iter().filter(|&(set, _)| set).map(|(_, flag)| flag).sum()
}
