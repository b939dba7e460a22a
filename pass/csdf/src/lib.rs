//! Throughput and buffer sizes of cyclo-static dataflow (CSDF) graphs, in exact arithmetic.
//!
//! A firing runs one phase of an actor. It takes its inputs, and the space for its outputs, when it
//! starts; it delivers its outputs, and frees the space of its inputs, when it ends. Phases start
//! in order and may overlap unless the actor has a self-edge. Channels keep their tokens in order.
//!
//! The crate does no I/O, and its [`Budget`] counts steps, so every result is reproducible.
//!
//! ```
//! use kpn_csdf::{Budget, Channel, Goal, Graph, Period, Unit, sdf3, size};
//!
//! let mut graph = Graph::new("pipeline");
//! let read = graph.add_serial_actor("read", vec![3])?;
//! let filter = graph.add_serial_actor("filter", vec![1, 2])?;
//! let rows = graph.add_channel(Channel {
//!     token_bytes: 640,
//!     ..Channel::new("rows", read, vec![2], filter, vec![1, 1])
//! })?;
//!
//! let sizing = size(&graph, Goal::MaxThroughput, Unit::Bytes, &mut Budget::default())?;
//! assert_eq!(sizing.capacities[&rows], 4);
//! assert_eq!((sizing.total, sizing.period), (2560, Some(Period::from(3))));
//!
//! let xml = sdf3::write(&graph.with_capacities(&sizing.capacities)?);
//! assert!(xml.contains("rows_space"));
//! # Ok::<(), kpn_csdf::Error>(())
//! ```

mod analysis;
mod budget;
mod cycle;
pub mod dot;
mod error;
mod graph;
pub mod limits;
mod model;
mod network;
mod period;
mod periodic_order;
mod rates;
mod repetition;
mod schedule;
pub mod sdf3;
mod sizing;
mod throughput;
mod token_game;

pub use analysis::{Analysis, Timing, Verdict, analyze};
pub use budget::{Budget, Progress};
pub use cycle::{Cycle, Link, Wait};
pub use error::Error;
pub use graph::{Actor, ActorId, Buffer, Capacities, Channel, ChannelId, Graph};
pub use period::{Period, parse_period};
pub use sizing::{Front, Goal, Sizing, Unit, pareto_front, size};
pub use throughput::Throughput;
