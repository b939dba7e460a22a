//! From a checked plan to IR. Nothing is decided here, but for the capacities that [`model`] finds.
//!
//! [`network`] fills in a region function and adds its tasks; the program does not call them yet.
//! [`Runtime::link`] and then [`add_gates`] make it do so.

mod abi;
mod buffers;
mod entry;
mod errno;
mod frame;
mod gate;
mod guard;
mod model;
mod positions;
mod runtime;
mod site;
mod task;

pub use errno::can_be_ordered as errno_can_be_ordered;
pub use gate::add_gates;
pub use runtime::Runtime;

use crate::lift::Lifted;
use crate::llvm::Value;
use crate::options::Options;
use kpn_network::Network;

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
