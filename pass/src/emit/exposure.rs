//! The `kpn_exposure`s of a network with streams: memory that another thread or process could
//! reach, or that could be a mapping of a stream's file. `runtime/exposure.c` judges them.

use super::abi::{self, *};
use super::guard::Guard;
use crate::lift::Lifted;
use crate::llvm::{Builder, Value};
use crate::program::libc;
use kpn_network::{
    BaseId, CellId, Home, Interval, Lifetime, Lines, Network, Span, Storage, TaskId,
};

/// With these a file can put a mapping where one of its variables is.
const MAPPING_FUNCTIONS: [&str; 4] = ["mmap", "mmap64", "mremap", "shmat"];

/// Returns the words of each.
pub fn describe(
    builder: &Builder,
    guard: &mut Guard,
    lifted: &Lifted,
    network: &Network,
) -> Vec<[Value; 6]> {
    let Network { region, memory, plan, .. } = network;
    let is_exposed = |base: BaseId| !lifted.streams.is_empty() && !is_hidden(lifted, network, base);
    let mut exposures = Vec::new();
    let mut add = |base: BaseId, place: [Value; 3], flags: u32, tasks: [TaskId; 2]| {
        let flags =
            flags | abi::flags([(may_be_mapped(lifted, network, base), KPN_EXPOSURE_MAPPED)]);
        let [first, last] = tasks.map(|task| builder.word(task.as_u32().into()));
        let words = record!(kpn_exposure {
            base: place[0],
            start: place[1],
            end: place[2],
            flags: builder.word(flags.into()),
            first_task: first,
            last_task: last,
        });
        exposures.extend((!exposures.contains(&words)).then_some(words));
    };
    for (id, cell) in memory.cells.iter().filter(|(_, cell)| is_exposed(cell.base)) {
        let users = network.users_of(id);
        let (Some(&first), Some(&last)) = (users.first(), users.last()) else { continue };
        let copied = copied_span(network, id);
        let place = match copied {
            Some(span) => [guard.start(span), builder.word(0), guard.length(span)],
            None => place(builder, lifted, network, cell.base, cell.range),
        };
        let is_scratch = matches!(cell.storage, Storage::Private { copy_in: false, .. });
        let reads = cell.uses.iter().any(|used| !used.access(region).writes);
        let flags = abi::flags([
            (cell.is_written(region), KPN_EXPOSURE_WRITTEN),
            (reads && !is_scratch, KPN_EXPOSURE_READ_ALONE),
            // Strips keep no order between one nest's accesses and another's calls.
            (copied.is_some() || plan.tiling.is_some(), KPN_EXPOSURE_COPIED),
        ]);
        add(cell.base, place, flags, [first, last]);
    }
    for read in region.early_reads.iter().filter(|read| is_exposed(read.base)) {
        let place = place(builder, lifted, network, read.base, read.range);
        add(read.base, place, KPN_EXPOSURE_READ_ALONE | KPN_EXPOSURE_COPIED, [TaskId::FIRST; 2]);
    }
    exposures
}

/// Whether it is constant, or a variable or allocation whose address is stored nowhere.
fn is_hidden(lifted: &Lifted, network: &Network, base: BaseId) -> bool {
    let Some(root) = lifted.roots[base] else { return false };
    let input = root.as_parameter().and_then(|(_, at)| lifted.boundary.inputs.get(at as usize));
    let object = input.copied().unwrap_or(root);
    if object.is_variable() {
        return object.is_read_only() || libc::is_standard_stream(object);
    }
    network.region.bases[base].identified && object.is_instruction() && !object.may_be_captured()
}

fn may_be_mapped(lifted: &Lifted, network: &Network, base: BaseId) -> bool {
    let (targets, module) = (&lifted.targets[base], lifted.function.module());
    let is_unknown = targets.0.is_empty() || targets.includes_unknown();
    network.region.bases[base].lifetime != Lifetime::Fresh
        && (is_unknown || MAPPING_FUNCTIONS.iter().any(|name| module.function(name).is_some()))
}

/// The bytes of a cell that the runtime copies, saves or restores.
fn copied_span(network: &Network, id: CellId) -> Option<&Span> {
    network.plan.homes.iter().find_map(|home| match home {
        Home::Slot { cell, span, .. } | Home::Lines(Lines { cell, span, .. }) => {
            (*cell == id).then_some(span)
        }
        Home::Task { cells, span, .. } => cells.contains(&id).then_some(span),
    })
}

/// A pointer, and the offsets from it between which `range` lies.
fn place(
    builder: &Builder,
    lifted: &Lifted,
    network: &Network,
    base: BaseId,
    range: Interval,
) -> [Value; 3] {
    let (root, range) = match lifted.roots[base].filter(|_| network.region.bases[base].is_fixed()) {
        Some(root) => (builder.freeze(root), range),
        None => (builder.module.pointer().zero(), Interval::ALL),
    };
    let most = i128::from(abi::most_signed(builder.module));
    let offset = |offset: i128| builder.word(offset.clamp(-most - 1, most) as i64);
    [root, offset(range.low), offset(range.high + 1)]
}
