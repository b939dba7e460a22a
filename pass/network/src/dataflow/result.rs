//! What the analysis finds, in the source's terms. `None` stands for what it could not tell.

use serde::Serialize;

/// Of the serialised form.
pub const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize)]
pub struct Dataflow {
    pub version: u32,
    /// Every process and channel is exact.
    pub exact: bool,
    /// isl ran out of steps, so parts are missing.
    pub over_budget: bool,
    /// How many it took.
    #[serde(skip)]
    pub steps: u64,
    /// The outermost loop has no known count, so firings are counted for one of its iterations.
    pub endless: bool,
    /// What the parameters must satisfy for subscripts to stay inside their rows.
    pub assumption: Option<String>,
    /// Arrays that are reached through pointers, and are taken not to overlap.
    pub apart: Vec<String>,
    pub processes: Vec<Process>,
    pub channels: Vec<Channel>,
    pub buffers: Vec<Buffer>,
    pub cycles: Vec<Cycle>,
}

/// A set or a relation.
#[derive(Clone, Debug, Serialize)]
pub struct Points {
    /// As in `i = 1..n - 2, j = 0..i`. In a relation the producer's variables have a prime.
    /// It leaves out what is special about the smallest sizes.
    pub text: String,
    /// In isl's notation.
    pub isl: String,
}

/// A number, or a formula in the parameters that holds once they are large enough.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Quantity {
    Number(i64),
    Formula(String),
}

/// A statement of the source. It fires once in each iteration in which it runs.
#[derive(Clone, Debug, Serialize)]
pub struct Process {
    /// 0 if unknown.
    pub line: u32,
    pub callee: Option<String>,
    pub domain: Option<Points>,
    /// Otherwise it fires in some part of `domain` that depends on data.
    pub exact: bool,
    pub firings: Option<Quantity>,
    /// The sides of the domain, outermost first, if it is a box.
    pub grid: Option<Vec<Quantity>>,
}

/// All that one process reads of what another wrote to one buffer or variable.
#[derive(Clone, Debug, Serialize)]
pub struct Channel {
    /// Indices of processes.
    pub producer: usize,
    pub consumer: usize,
    /// `None` for a value that is never in memory.
    pub buffer: Option<usize>,
    pub name: String,
    /// Otherwise the relation includes every pair that data could make true.
    pub exact: bool,
    /// `consumer's firing -> producer's firing`.
    pub relation: Option<Points>,
    pub producer_port: Option<Points>,
    pub consumer_port: Option<Points>,
    /// Only for an exact channel.
    pub pattern: Option<Pattern>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Pattern {
    /// No firing reads a value older than one that an earlier firing read.
    pub in_order: bool,
    /// Several firings read one value.
    pub rereads: bool,
    /// The producer writes values that this consumer never reads.
    pub skips: bool,
}

/// An array, or the part of a structure that its accesses tie together.
#[derive(Clone, Debug, Serialize)]
pub struct Buffer {
    pub name: String,
    /// With more than one, a *location* is a row. Otherwise it is an element.
    pub dimensions: usize,
    pub element_bytes: i64,
    pub locations: Option<Quantity>,
    pub writers: Vec<Port>,
    pub readers: Vec<Port>,
    /// No element holds two values in one pass over the buffer.
    pub single_assignment: Option<bool>,
    pub kind: BufferKind,
    /// In locations: enough for the network never to deadlock.
    pub capacity: Option<Quantity>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum BufferKind {
    /// No value passes through it from one firing to another.
    External,
    Sliding,
    /// It is on a cycle on which sliding windows would or could deadlock.
    Overlapping,
    /// Its elements are overwritten, so it cannot be a circular buffer.
    InPlace,
}

/// One process's reads, or its writes, of a buffer.
#[derive(Clone, Debug, Serialize)]
pub struct Port {
    pub process: usize,
    /// The access pattern does not depend on data.
    pub exact: bool,
    pub window: Option<Window>,
    pub kernel: Option<Kernel>,
}

/// In step `l` the process touches only locations `l - lead_out` to `l + lead_in`.
#[derive(Clone, Debug, Serialize)]
pub struct Window {
    pub lead_in: Quantity,
    pub lead_out: Quantity,
    pub size: Quantity,
}

/// The box that each firing touches. Each list has an entry for each subscript, outermost first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Kernel {
    pub size: Vec<i64>,
    pub step: Vec<i64>,
    /// What neighbouring firings share.
    pub halo: Vec<i64>,
    /// For a reader, the margins before and after that are written and that it leaves unread.
    pub inset: Option<Vec<[i64; 2]>>,
}

/// Processes that all depend on each other within one pass over their buffers.
#[derive(Clone, Debug, Serialize)]
pub struct Cycle {
    pub processes: Vec<usize>,
    pub buffers: Vec<usize>,
    /// Whether sliding windows deadlock on it.
    pub deadlocks: Option<bool>,
}
