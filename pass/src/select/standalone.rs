//! Whether a statically mapped network can take the place of its loop, and of the arrays that its
//! circular buffers stand for. It is then *standalone*: nothing may make it decline a run.

use crate::lift::{Lifted, marker};
use crate::llvm::{Block, Opcode, Value};
use crate::program::{Program, moves};
use kpn_network::{
    Base, BaseId, Cell, Effect, ExitMode, Form, Home, Interval, Lines, Network, Poly, Region,
    StmtId, Storage, SymbolKind, Symbols,
};
use std::collections::HashSet;

/// Bytes and positions up to this fit a word on any target, with room for sums.
const LARGEST: i128 = 1 << 28;
/// Bytes. A loop is not lifted a second time for the sake of a smaller array.
const LEAST_ARRAY: u64 = 4096;

/// Whether lifting the loop as a whole might let an array leave the program.
pub(super) fn is_in_sight(lifted: &Lifted, network: &Network, is_forced: bool) -> bool {
    let Network { region, memory, .. } = network;
    let is_dead =
        |base: &Base| !base.read_elsewhere && (is_forced || base.size >= Some(LEAST_ARRAY));
    let mut in_place =
        memory.cells.values().filter(|it| matches!(it.storage, Storage::InPlace { .. }));
    lifted.boundary.can_be_whole()
        && in_place
            .any(|it| is_dead(&region.bases[it.base]) && own_variable(lifted, it.base).is_some())
}

/// The arrays that would leave the program. `blocks` are the host's that the network stands for.
pub(super) fn removable(
    program: &Program,
    lifted: &Lifted,
    network: &Network,
    blocks: &HashSet<Block>,
) -> Vec<Value> {
    let Network { region, memory, plan, .. } = network;
    let has_one_entry =
        plan.lines().any(|it| excludes_other_entries(region, &memory.cells[it.cell]));
    if !has_one_entry || !always_runs(program, lifted, network) {
        return Vec::new();
    }
    let array = |base: BaseId| {
        let variable = own_variable(lifted, base)?;
        let mut cells = memory.cells.iter().filter(|(_, cell)| cell.base == base);
        let starts_as_zeros = variable.initializer().is_some_and(Value::is_zero);
        let is_ring = |id| plan.lines().any(|it| it.cell == id && (starts_as_zeros || !it.copy_in));
        let is_small = region.bases[base].size.is_some_and(|size| i128::from(size) <= LARGEST);
        (is_small
            && cells.all(|(id, _)| is_ring(id))
            && region.early_reads.iter().all(|read| read.base != base)
            && moves::is_movable(program, lifted.function, variable)
            && is_used_only_in(program, blocks, variable, &mut HashSet::new()))
        .then_some(variable)
    };
    region.bases.keys().filter_map(array).collect()
}

/// A variable that no other file, thread-local copy or linker script has a claim on.
fn own_variable(lifted: &Lifted, base: BaseId) -> Option<Value> {
    lifted.roots[base].filter(|it| {
        it.is_variable() && it.is_local() && !it.is_thread_local() && !it.has_section()
    })
}

/// Whether every entry to the region writes one and the same byte of `cell`. Two at a time would
/// then be a data race, so the network needs only one arena.
fn excludes_other_entries(region: &Region, cell: &Cell) -> bool {
    let position = |statement: StmtId| region.statements[statement].position;
    let is_counter = |it| matches!(region.symbols[it].kind, SymbolKind::Counter { .. });
    cell.uses.iter().any(|used| {
        let (access, block) = (used.access(region), region.statements[used.statement].block);
        (access.writes && region.blocks[block].conditions.is_empty())
            && access
                .extent
                .as_ref()
                .is_some_and(|it| it.exact && it.offset.symbols().all(is_counter))
            && region.exits.values().all(|exit| position(exit.branch) > position(used.statement))
    })
}

fn always_runs(program: &Program, lifted: &Lifted, network: &Network) -> bool {
    let Network { region, memory, plan, .. } = network;
    let ends_by_itself =
        |(id, exit): (_, &kpn_network::Exit)| plan.exits[id] == ExitMode::First && !exit.finishes;
    // A stream may run the program's own code, or be how another thread hands memory over.
    let is_unseen = || {
        let (open, points_to) =
            (program.open_to_handlers(lifted.boundary.host), program.points_to());
        let is_constant = |base| {
            lifted.roots[base].is_some_and(|it: Value| {
                it.is_variable()
                    && (it.is_read_only() || crate::program::libc::is_standard_stream(it))
            })
        };
        program.is_left_to_main(lifted.boundary.host)
            && region.bases.keys().all(|base| {
                is_constant(base) || !points_to.may_share_object(&lifted.targets[base], &open)
            })
    };
    (region.is_whole || region.is_sequence())
        && plan.guard.is_empty()
        && marker::find(lifted.function, marker::REQUIRE).is_empty()
        && !(network.is_speculative() || lifted.boundary.has_cold_paths || memory.split.is_some())
        && region.exits.iter().all(ends_by_itself)
        && plan.tasks.values().all(|task| !task.may_fail)
        && region.statements.values().all(|it| it.effect != Effect::Heap)
        && sizes(network).iter().all(|size| cannot_overflow(&region.symbols, size))
        && (lifted.streams.is_empty() || (!plan.reads_ahead(region) && is_unseen()))
}

/// All that the entry works out, which would fail the guard if it overflowed.
fn sizes(Network { memory, plan, .. }: &Network) -> Vec<Poly> {
    let mut sizes: Vec<&Poly> = plan.channels.iter().map(|channel| &channel.unit_bytes).collect();
    let mut spans: Vec<_> = memory.snapshots.iter().map(|snapshot| &snapshot.span).collect();
    for home in &plan.homes {
        match home {
            Home::Slot { span, .. } | Home::Task { span, .. } => spans.push(span),
            Home::Lines(Lines { span, pitch, window, .. }) => {
                spans.push(span);
                sizes.extend([pitch, &window.start, &window.end]);
            }
        }
    }
    sizes.extend(spans.into_iter().flat_map(|span| [&span.start, &span.end]));
    let mut sizes: Vec<Poly> = sizes.into_iter().cloned().collect();
    if let Some(tiling) = &plan.tiling {
        let Form::Strips { rows } = &tiling.form else { return vec![(2 * LARGEST).into()] };
        let spreads = tiling.parts.values().filter_map(|part| part.spread.as_ref());
        sizes.extend(spreads.map(|it| it.last.clone() * it.step + it.step + it.per));
        sizes.extend(tiling.polys().chain([rows]).cloned());
    }
    sizes
}

fn cannot_overflow(symbols: &Symbols, poly: &Poly) -> bool {
    let is_within = |poly: &Poly, most: i128| {
        let is_small = |it: &Poly| Interval::new(-most, most).contains(symbols.range(it));
        is_small(poly)
            && poly
                .terms()
                .all(|(monomial, factor)| is_small(&Poly::term(monomial.to_vec(), factor)))
    };
    let closure = symbols.closure(poly.symbols());
    is_within(poly, LARGEST)
        && closure
            .iter()
            .flat_map(|&it| symbols[it].kind.operands())
            .all(|it| is_within(it, 1 << 48))
}

/// Whether `value` is dead once `blocks` are gone.
fn is_used_only_in(
    program: &Program,
    blocks: &HashSet<Block>,
    value: Value,
    seen: &mut HashSet<Value>,
) -> bool {
    let mut is_dead = |user: Value| match user.block() {
        None => user.opcode().is_some() && is_used_only_in(program, blocks, user, seen),
        // The pass's own copies of code are erased, or have networks of their own.
        Some(block)
            if blocks.contains(&block) || !program.functions.contains(&block.function()) =>
        {
            true
        }
        Some(_) if user.is(Opcode::LLVMGetElementPtr) => {
            is_used_only_in(program, blocks, user, seen)
        }
        Some(block) => {
            let (function, is_host) =
                (block.function(), blocks.iter().any(|it| it.function() == block.function()));
            !is_host
                && (function.value().is_local() && !function.is_pointed_to())
                && (!seen.insert(function.value())
                    || is_used_only_in(program, blocks, function.value(), seen))
        }
    };
    value.users().into_iter().all(&mut is_dead)
}
