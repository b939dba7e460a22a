//! From a checked plan to IR. Nothing is decided here, but for the capacities that [`model`] finds.
//!
//! [`network`] fills in a region function and adds its tasks; the program does not call them yet.
//! [`link_runtime`] and then [`add_gates`] make it do so.

mod abi;
mod buffers;
mod entry;
mod errno;
mod frame;
mod gate;
mod guard;
mod model;
mod site;
mod task;

pub use errno::can_be_ordered as errno_can_be_ordered;
pub use gate::add_gates;

use crate::edit::GENERATED;
use crate::lift::Lifted;
use crate::llvm::{Module, Place, Value};
use crate::options::Options;
use kpn_network::Network;

const RUNTIME: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runtime.bc"));

/// Returns the loop's `kpn_site`.
pub fn network(lifted: &Lifted, network: &Network, options: &Options, line: u32) -> Value {
    let least_slots = model::size_ring(lifted, network, options, line);
    let site = site::add(lifted, network, options, line, least_slots);
    for function in entry::complete(lifted, network, site, options.read_ahead) {
        function.adopt_locations(lifted.boundary.host, line);
        function.optimise(TIDY);
        function.verify();
    }
    site
}

/// LLVM's own simplification is over by the time the plugin runs.
const TIDY: &str = "sroa,simplifycfg,early-cse<memssa>,instcombine<no-verify-fixpoint>,adce,simplifycfg,\
                    loop-mssa(loop-rotate,licm<allowspeculation>),gvn,instcombine<no-verify-fixpoint>,simplifycfg";

/// The runtime is compiled for the machine that the plugin was built on.
pub fn has_runtime_for(module: Module) -> bool {
    let triple = module.triple();
    triple.split('-').next() == Some(std::env::consts::ARCH) && triple.ends_with("-linux-gnu")
}

pub fn link_runtime(module: Module) -> Result<(), String> {
    // ThreadSanitizer has to see the runtime's plain accesses too.
    let checks_races =
        module.functions().iter().any(|function| function.has(Place::Whole, "sanitize_thread"));
    module.link_library(RUNTIME, |function| {
        function.set(GENERATED, "yes");
        if checks_races {
            function.add(Place::Whole, "sanitize_thread", 0);
        }
    })
}
