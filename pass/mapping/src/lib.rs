//! Maps the tasks of a network onto a fixed number of cores, and simulates the result.
//! `docs/mapping.md` is the manual. The crate does no I/O, and every result is reproducible.
//!
//! ```text
//! Graph, Platform --assign--> patterns --place--> patterns --fit--> Mapping --simulate--> Run
//! ```
//!
//! ```
//! use kpn_mapping::{Graph, Options, Platform, Task, map, simulate};
//!
//! let graph = Graph::chain(vec![Task::on_caller("read", 20.0), Task::replicable("work", 100.0)])?;
//! let platform = Platform::ideal(4);
//! let mapping = map(&graph, &platform, &Options::default())?;
//! assert!(mapping.schedule.period_ns < 30.2);
//!
//! let run = simulate(&graph, &platform, &mapping.schedule, mapping.batch, 100_000)?;
//! assert!(run.total_ns < 30.2 * 100_000.0);
//! # Ok::<(), kpn_mapping::Error>(())
//! ```

mod assign;
mod chain;
mod cost;
mod error;
mod fit;
mod graph;
mod lags;
mod limit;
mod mapper;
mod packing;
mod pattern;
mod placement;
mod platform;
mod ring;
mod schedule;
mod sidecar;
mod simulator;
mod stages;
mod timeline;
mod times;

pub use chain::{Chain, ChainTask, pin};
pub use error::Error;
pub use graph::{Edge, Graph, Kind, Task};
pub use limit::{Limit, limit};
pub use mapper::{Options, Transform, map, map_for_period};
pub use platform::{Mesh, Platform, REFERENCE_MHZ};
pub use ring::{Space, Wait};
pub use schedule::{Mapping, Schedule};
pub use sidecar::Sidecar;
pub use simulator::{Firing, Run, simulate};
pub use timeline::write_timeline;
pub use times::{Front, Measured, NetworkId, Times};
