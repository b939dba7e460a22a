//! Maps the tasks of a network onto a fixed number of cores.

mod chain;
mod error;
mod pattern;
mod times;

pub use chain::{ChainTask, Schedule, fewest_cores, map_chain};
pub use error::Error;
pub use times::{Front, Measured, NetworkId, Times};
