//! Runs a small C program through all its executions under the C11 memory model.
//!
//! The model is RC11: C11 without cycles of program order and reads-from. An execution is then
//! fixed by the store that each load reads and by the order of each location's stores, and
//! [`explore`] enumerates those choices, not interleavings.
//! docs/internals/weak-memory.md has the limits.

mod choices;
mod execution;
mod hooks;
mod kernel;
mod memory;
mod plain;

pub use execution::{Fault, Report, Site, explore, join, load, spawn, store, update};
pub use memory::{Atomic, Order};

/// As `MODEL_THREADS` in include/model.h.
const THREADS: usize = 4;

/// For each thread, the time of its latest event that happens before here.
type Clock = [u16; THREADS];

fn merge(clock: &mut Clock, other: &Clock) {
    for (time, other) in clock.iter_mut().zip(other) {
        *time = (*time).max(*other);
    }
}
