//! From a checked plan to IR. Nothing is decided here: the sizes come from [`crate::model`].
//!
//! [`network`] fills in a region function and adds its tasks; the program does not call them yet.
//! [`Runtime::link`] and then [`add_gates`] make it do so.

pub mod abi;
mod bail_outs;
mod buffers;
mod comparison;
mod entry;
mod errno;
mod exposure;
mod frame;
mod gate;
mod generators;
mod guard;
mod heap;
mod inspection;
mod jam;
mod limits;
pub mod locks;
mod positions;
pub mod runtime;
mod site;
mod standalone;
mod task;
mod totals;

pub use entry::{limit, test_requirements};
pub use errno::can_be_ordered as errno_can_be_ordered;
pub use gate::withdraw_promises;
pub use guard::Guard;
pub use runtime::Runtime;
pub use site::{count as networks_in, is_site};
pub use totals::{LEAVE, place_of_loop};

use crate::edit::Backup;
use crate::fusion;
use crate::lift::Lifted;
use crate::llvm::{Function, Value};
use crate::model::Sizes;
use crate::options::Options;
use crate::program::Program;
use comparison::Comparison;
use entry::{Streams, Tables};
use kpn_network::{ExitMode, Network};

pub struct Emitted {
    /// The loop's `kpn_site`.
    pub site: Value,
    /// The function with each task's loop over its units.
    pub tasks: Vec<Function>,
}

pub fn network(
    lifted: &Lifted,
    network: &Network,
    sizes: &Sizes,
    options: &Options,
    runtime: &mut Runtime,
    line: u32,
) -> Emitted {
    let wording = totals::Wording::new(lifted, network, line);
    let description = sizes.mapping.is_none().then(|| wording.description());
    let site = site::add(lifted, network, options, line, sizes, description);
    let timed_as = (options.record_times && runtime.is_bare_metal()).then_some(sizes.identity);
    let (module, mut tables) =
        (lifted.function.module(), Tables { site, own_arena: None, code: None, timed_as });
    if let Some(mapping) = &sizes.mapping {
        let code = match &network.plan.tiling {
            Some(tiling) if tiling.is_wavefront() => Some("kpn1_static_wavefront"),
            _ => network.plan.lines().next().map(|_| "kpn1_static_lines"),
        };
        let may_fail = network.plan.tasks.values().any(|task| task.may_fail);
        assert!(!may_fail || code.is_none(), "a network that may fail has tiles or rings");
        let code = code.or(may_fail.then_some("kpn1_static_failures"));
        tables.code = code.map(|name| module.declare_variable(name, module.pointer()));
        let is_own = lifted.stands_alone() || options.section.is_some();
        tables.own_arena = is_own.then(|| standalone::arena(lifted, mapping.arena_bytes));
        tables
            .own_arena
            .zip(options.section.as_ref())
            .inspect(|(arena, name)| _ = arena.in_section(name));
        runtime.reserve(if is_own { 0 } else { mapping.arena_bytes });
    }
    let streams = match () {
        () if runtime.is_bare_metal() => Streams::Unknown,
        () if may_consume_input(lifted, network, options) => Streams::MayBeConsumed,
        () => Streams::Known,
    };
    let comparison = options.compare.then(|| Comparison::new(lifted, network, line));
    let tasks = entry::complete(
        lifted,
        network,
        tables,
        streams,
        comparison.as_ref(),
        options.profit(),
        &wording,
    );
    for function in [lifted.function].into_iter().chain(tasks.concat()) {
        standalone::forget_arrays(lifted, function);
        function.adopt_locations(lifted.boundary.host, line);
        function.optimise(TIDY);
        function.verify();
    }
    Emitted { site, tasks: tasks.into_iter().map(|[_, body]| body).collect() }
}

/// Puts each gate, given with its site, into the program's own function.
pub fn install_gates(program: &Program, gates: &[(&Lifted, Value)], backups: &mut Vec<Backup>) {
    for &host in &program.functions {
        let own: Vec<_> =
            gates.iter().copied().filter(|(lifted, _)| lifted.boundary.host == host).collect();
        if !own.is_empty() {
            backups.push(Backup::of(host));
            fusion::preserving(host, || gate::add_gates(&own));
        }
    }
}

/// Whether reads may take bytes from a pipe ahead of a batch that may fail. Where only the test of
/// an address can fail, the sequential loop goes on to read the same bytes.
pub fn may_consume_input(lifted: &Lifted, network: &Network, options: &Options) -> bool {
    // The cold path of a bail-out may end the program.
    let may_leave = network.plan.exits.values().any(|&mode| mode == ExitMode::Late)
        || network.region.may_bail_out();
    (options.read_ahead || lifted.boundary.may_read_ahead() || !may_leave)
        && options.cores.is_none()
}

/// LLVM's own simplification is over by the time the plugin runs.
const TIDY: &str = "sroa,simplifycfg,early-cse<memssa>,instcombine<no-verify-fixpoint>,adce,simplifycfg,\
                    loop-mssa(loop-rotate,licm<allowspeculation>),gvn,instcombine<no-verify-fixpoint>,simplifycfg";
