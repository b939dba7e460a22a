//! The cyclo-static dataflow model of a network, and the capacities that it gives. The emitter takes
//! its sizes from here. `docs/model.md` describes it.
//!
//! ```text
//! Network --> Chain --> graph --size--> Ring ----> Sizes
//!               '------map----> Mapping --'---'--> sidecar
//! ```

mod arena;
mod buffers;
mod bytes;
mod chain;
mod footprint;
mod goal;
mod graph;
mod json;
mod mapping;
mod naming;
mod phases;
mod rates;
mod sidecar;
mod strips;
mod times;
mod timing;

pub use buffers::JOURNAL_ENTRY_BYTES;
pub use mapping::Mapping;
pub use naming::Source;

pub use bytes::assume;

use crate::lift::Lifted;
use crate::llvm::{Diagnostic, Severity};
use crate::options::Options;
use crate::program::Program;
use crate::select::Tax;
use chain::Chain;
use kpn_mapping::NetworkId;
use kpn_network::Network;
use timing::Timing;

pub struct Sizes {
    /// What a trace calls the network.
    pub identity: NetworkId,
    /// What the ring needs for its goal.
    pub slots: u64,
    /// What the loop has to save before it is worth the first thread.
    pub tax: Tax,
    /// Under `--cores`.
    pub mapping: Option<Mapping>,
}

impl Sizes {
    /// For a network inside a task, which has no goal and no sidecar of its own.
    pub fn unmodelled(lifted: &Lifted, network: &Network, ordinal: usize) -> Self {
        let identity =
            NetworkId::new(&lifted.boundary.host.name(), ordinal, network.plan.tasks.len());
        Self { identity, slots: 0, tax: Tax::default(), mapping: None }
    }
}

/// Reports a goal that the network cannot meet, and writes the sidecar if there is to be one.
pub fn size(program: &Program, source: Source, options: &Options, tax: Tax) -> Sizes {
    let Source { lifted, network, .. } = source;
    let identity =
        NetworkId::new(&lifted.boundary.host.name(), source.ordinal, network.plan.tasks.len());
    let timing = Timing::new(program.processor, options, Some(identity));
    let chain = Chain::of(program, lifted, network, &timing);
    let mut ring = goal::size_ring(&chain, options.period, options.memory)
        .unwrap_or_else(|cause| panic!("cannot size the network: {cause}"));
    let report = |severity, name, text| {
        let about_the_host = Diagnostic::general(severity, lifted.boundary.host, name, text);
        Diagnostic { at: source.loop_location(), ..about_the_host }.send();
    };
    let mapping = options
        .cores
        .map(|_| Mapping::new(network, &chain, &timing, lifted.removed_bytes(), options));
    if let Some(mapping) = &mapping {
        report(Severity::Passed, c"Mapped", mapping.summary.clone());
        ring.shortfall =
            (!mapping.shortfalls.is_empty()).then(|| mapping.shortfalls.join("; it also "));
    }
    let (host, has_goal) =
        (source.function(), options.period.is_some() || options.latency_ns.is_some());
    let has_limits = has_goal || options.memory.is_some() || mapping.is_some();
    if let Some(shortfall) = ring.shortfall.as_ref().filter(|_| has_limits) {
        let basis = if has_goal { format!(" (by {})", timing.basis()) } else { String::new() };
        report(Severity::Warning, c"Limit", format!("the loop in '{host}' {shortfall}{basis}"));
    }
    let mut guesses =
        (1..).zip(&chain.stages).filter_map(|(number, it)| Some((number, it.worst.guessed?)));
    if let Some((number, at)) = guesses.next().filter(|_| has_goal) {
        let at = crate::remarks::source::place(at, source.loop_location());
        let text = format!(
            "no rate or latency is guaranteed for the loop in '{host}': the loop or call at {at}, in task {number}, has no known bound"
        );
        report(Severity::Passed, c"Unbounded", text);
    }
    if let Err(message) =
        sidecar::write(&source, chain, &ring, mapping.as_ref(), (options, timing.clock_mhz))
    {
        report(Severity::Error, c"Model", message);
    }
    Sizes { identity, slots: ring.slots, tax, mapping }
}

/// Whether a static mapping of `network` is sure to have the memory to run at all.
pub fn always_fits(
    program: &Program,
    lifted: &Lifted,
    network: &Network,
    options: &Options,
) -> bool {
    let chain = Chain::of(program, lifted, network, &Timing::new(program.processor, options, None));
    let arena = arena::Arena::new(&chain, options.cores.unwrap_or(1), program.processor);
    chain.has_constant_sizes() && arena.with_full_slots(1).assumed <= mapping::memory_limit(options)
}
