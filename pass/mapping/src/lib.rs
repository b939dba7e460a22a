//! Maps the tasks of a network onto a fixed number of cores.

mod chain;
mod pattern;

pub use chain::{ChainTask, Schedule, fewest_cores, map_chain};
