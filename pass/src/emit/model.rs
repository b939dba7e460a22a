//! The cyclo-static dataflow model of the code that is emitted, and the capacities that it gives.
//! `docs/model.md` describes it.
//!
//! ```text
//! Network --> Chain --> graph --size--> Ring --> kpn_site
//!               '------map----> Mapping   '-----> sidecar
//! ```

mod bytes;
mod chain;
mod footprint;
mod goal;
mod graph;
mod json;
mod mapping;
mod naming;
mod sidecar;
mod strips;
mod times;

pub use naming::Source;

use super::{Runtime, site};
use crate::llvm::{Diagnostic, Severity};
use crate::options::Options;
use chain::Chain;
use mapping::{Mapping, Request};

pub struct Sizes {
    /// What the ring needs for its goal.
    pub slots: u64,
    /// Under `--cores`.
    pub mapping: Option<Mapping>,
}

/// Reports a goal that the network cannot meet, and writes the sidecar if there is to be one.
pub fn size(source: Source, options: &Options, runtime: &Runtime) -> Sizes {
    let Source { lifted, network, .. } = source;
    let chain = Chain::of(lifted, network);
    let mut ring = goal::size_ring(&chain, options.period, options.memory)
        .unwrap_or_else(|cause| panic!("cannot size the network: {cause}"));
    let report = |severity, name, text| {
        let about_the_host = Diagnostic::general(severity, lifted.boundary.host, name, text);
        Diagnostic { at: source.loop_location(), ..about_the_host }.send();
    };
    let mapping = options.cores.map(|cores| {
        let measured = options.times.as_ref().and_then(|t| t.of(site::identity(lifted, network)));
        let request = Request { cores, measured, is_bare_metal: runtime.is_bare_metal(), options };
        Mapping::new(network, &chain, request)
    });
    if let Some(mapping) = &mapping {
        report(Severity::Passed, c"Mapped", mapping.summary());
        ring.shortfall =
            (!mapping.shortfalls.is_empty()).then(|| mapping.shortfalls.join("; it also "));
    }
    let has_limits = options.period.is_some() || options.memory.is_some();
    if let Some(shortfall) = ring.shortfall.as_ref().filter(|_| has_limits) {
        let host = source.function();
        report(Severity::Warning, c"Limit", format!("the loop in '{host}' {shortfall}"));
    }
    if let Err(message) = sidecar::write(&source, &chain, &ring, mapping.as_ref(), options) {
        report(Severity::Error, c"Model", message);
    }
    Sizes { slots: ring.slots, mapping }
}
