//! The cyclo-static dataflow model of the code that is emitted, and the capacities that it gives.
//! `docs/model.md` describes it.
//!
//! ```text
//! Network --> Chain --> graph --size--> Ring --> kpn_site
//!                                        '-----> sidecar
//! ```

mod bytes;
mod chain;
mod footprint;
mod goal;
mod graph;
mod json;
mod naming;
mod sidecar;
mod times;

use crate::lift::Lifted;
use crate::llvm::{Diagnostic, Severity};
use crate::options::Options;
use chain::Chain;
use kpn_network::Network;
use naming::Source;

/// Returns the slots that the network needs for its goal. Reports a goal that it cannot meet, and
/// writes the sidecar if there is to be one.
pub fn size_ring(lifted: &Lifted, network: &Network, options: &Options, line: u32) -> u64 {
    let chain = Chain::of(lifted, network);
    let ring = goal::size_ring(&chain, options.period, options.memory)
        .unwrap_or_else(|cause| panic!("cannot size the network: {cause}"));
    let source = Source { lifted, network, line };
    let report = |severity, name, text| {
        let about_the_host = Diagnostic::general(severity, lifted.boundary.host, name, text);
        Diagnostic { at: source.loop_location(), ..about_the_host }.send();
    };
    let has_limits = options.period.is_some() || options.memory.is_some();
    if let Some(shortfall) = ring.shortfall.as_ref().filter(|_| has_limits) {
        let host = source.function();
        report(Severity::Warning, c"Limit", format!("the loop in '{host}' {shortfall}"));
    }
    if let Err(message) = sidecar::write(&source, &chain, &ring, options) {
        report(Severity::Error, c"Model", message);
    }
    ring.slots
}
