//! Completes a region function: ask the runtime, check the guard, run the network, and go on from
//! where it stopped. The function's own loop stays only where it has iterations left to run.

use super::abi::{self, field};
use super::bail_outs::HotCopies;
use super::buffers::{self, Buffer, Contents};
use super::comparison::Comparison;
use super::frame::Frame;
use super::generators::Generators;
use super::guard::Guard;
use super::task::{self, Shared};
use super::totals::{self, Wording};
use super::{exposure, heap, positions};
use crate::edit::alternative;
use crate::lift::{Boundary, DECLINED, Lifted, RESUME, marker};
use crate::llvm::{Block, Builder, Function, Opcode, Value};
use crate::program::libc::Stream;
use cranelift_entity::EntityRef;
use kpn_network::{
    Claim, Claimed, Effect, ExitMode, Form, Network, Poly, Profit, StmtId, TaskId, Tiling,
};
use std::collections::HashMap;

/// What the runtime can do with the loop's streams.
#[derive(Clone, Copy, PartialEq)]
pub enum Streams {
    /// Nothing, as on bare metal, whose libc may not even have a `stdout` to name.
    Unknown,
    Known,
    /// `--read-ahead`
    MayBeConsumed,
}

/// The constants that a network is described by.
#[derive(Clone, Copy)]
pub struct Tables {
    pub site: Value,
    /// Of a standalone network, or in the user's section.
    pub own_arena: Option<Value>,
    /// What the static runtime needs only for this form of network.
    pub code: Option<Value>,
    /// Under `--record-times`.
    pub timed_as: Option<kpn_mapping::NetworkId>,
}

/// Returns each task's `fire` and `body`.
pub fn complete(
    lifted: &Lifted,
    network: &Network,
    Tables { site, own_arena, code, timed_as }: Tables,
    streams: Streams,
    comparison: Option<&Comparison>,
    profit: Profit,
    wording: &Wording,
) -> Vec<[Function; 2]> {
    let (function, header, plan) = (lifted.function, lifted.header(), &network.plan);
    let module = function.module();
    let exchange = *function.parameters().last().expect("the exchange");
    let early = function.entry().successors()[0];
    let declined = Builder::at_end(function.add_block());
    declined.ret(module.int(32).constant(DECLINED));
    let resuming = early.split_edge(header);

    let builder = Builder::at_end(function.add_block());
    early.redirect(resuming, builder.block());
    let gate = builder.at(exchange, Boundary::GATE);
    let failures =
        builder.load(module.word(), field(&builder, gate, abi::word!(kpn_gate.failures)));
    let mut guard = Guard::of(&builder, lifted, network, failures);
    let buffers = buffers::describe(&builder, &mut guard, lifted, network, |phi| {
        phi.incoming_from(resuming).expect("a carried value")
    });
    let symbols = &network.region.symbols;
    let polys = plan.tiling.iter().flat_map(Tiling::polys);
    let fixed = (symbols.closure(polys.flat_map(Poly::symbols)).into_iter())
        .filter(|&symbol| symbols[symbol].scope.is_none())
        .map(|symbol| (symbol, guard.symbol(symbol)))
        .collect();
    let mut limit = limit(&builder, lifted, network, |_| true);
    // A negative unit is no limit, as a word.
    if let Some(unit) = &network.memory.split {
        limit = builder.intrinsic("llvm.umin", &[limit, guard.word(unit)]);
    }
    let (mut wavefront, mut in_strips) = (None, false);
    match plan.tiling.as_ref().map(|tiling| &tiling.form) {
        Some(&Form::Wavefront { skew }) => wavefront = Some(skew as i64),
        Some(Form::Strips { rows }) => (limit, in_strips) = (guard.word(rows), true),
        None => {}
    }
    if let Some(tiling) = &plan.tiling {
        limit = positions::confine(&builder, &mut guard, symbols, tiling, limit);
    }
    let generators = Generators::of(lifted, network);
    limit = generators.confine(&builder, limit);
    let row = |claim: &Claim| match &claim.what {
        Claimed::Row { start, bytes, .. } => {
            Some((claim.statement, [start, bytes].map(|it| guard.word(it))))
        }
        Claimed::Locations { .. } => None,
    };
    let rows = network.memory.claims.iter().filter_map(row).collect();
    let exposures = match streams {
        Streams::Unknown => Vec::new(),
        _ => exposure::describe(&builder, &mut guard, lifted, network),
    };
    let running = builder.add_block();
    match lifted.stands_alone() {
        true => builder.jump(running),
        false => {
            let why = |builder: &Builder| wording.first_failure(builder, &guard.steps);
            builder.branch(guard.failed, totals::refuse(site, declined.block(), why), running)
        }
    };
    builder.go_to(running);

    let description = abi::structure(&builder, abi::words!(kpn_network));
    let logs_input = streams == Streams::MayBeConsumed
        && plan.reads_ahead(&network.region)
        && plan.tasks.values().any(|task| task.may_fail);
    let (streams, stream_count, stream_of) =
        describe_streams(&builder, lifted, network, streams, logs_input);
    let mut frame = Frame::new(module);
    let shared = Shared {
        lifted,
        network,
        buffers: &buffers,
        description,
        stream_of,
        logs_input,
        fixed,
        failures,
        limits: guard.limits.clone(),
        rows,
        comparison,
        hot_copies: HotCopies::new(lifted),
        profit,
        timed_as,
    };
    let (mut functions, mut tasks) = (Vec::new(), Vec::new());
    let mut least_units = network.memory.least_batch(&network.region).max(1) as u64;
    for (id, data) in plan.tasks.iter() {
        let ([fire, body], side_by_side) = task::emit(&shared, &mut frame, id);
        least_units = least_units.next_multiple_of(side_by_side);
        let flags = abi::flags([
            (data.serial, abi::KPN_TASK_SERIAL),
            (data.on_caller, abi::KPN_TASK_CALLER),
            (data.is_spaced, abi::KPN_TASK_SPACED),
            (data.may_fail, abi::KPN_TASK_MAY_FAIL),
            (shared.rows.keys().any(|claim| data.runs.contains(claim)), abi::KPN_TASK_CLAIMS_ROWS),
            (
                data.follows_claims && shared.network.memory.steps.is_some(),
                abi::KPN_TASK_FOLLOWS_STEPS,
            ),
            (data.follows_claims, abi::KPN_TASK_FOLLOWS_CLAIMS),
            (wavefront.is_some() && id != TaskId::FIRST, abi::KPN_TASK_WAVEFRONT),
            (in_strips && id == TaskId::FIRST, abi::KPN_TASK_STRIPS),
            (
                data.runs.iter().any(|&id| network.region.statements[id].sets_errno),
                abi::KPN_TASK_SETS_ERRNO,
            ),
        ]) | heap::task_flags(lifted, network, id)
            | generators.task_flags(id);
        functions.push([fire, body]);
        tasks.extend(abi::record!(kpn_task {
            fire: fire.value(),
            flags: builder.word(flags.into()),
            passes: builder.word(abi::passes(plan, id)),
        }));
    }
    let (values, count) = (frame.fill(&builder), |count: usize| builder.word(count as i64));
    let buffer_words: Vec<Value> =
        buffers.iter().flat_map(|buffer| buffer.words(&builder)).collect();
    let (tasks, buffer_table) = (abi::table(&builder, &tasks), abi::table(&builder, &buffer_words));
    let [passed_bytes, scratch_bytes] = heap::known_bytes(&builder, lifted, network);
    let spacing = network.memory.spacing.as_ref();
    let fields = abi::record!(kpn_network {
        site: site,
        gate: gate,
        frame: values,
        limit: limit,
        task_count: count(plan.tasks.len()),
        tasks: tasks,
        buffer_count: count(buffers.len()),
        buffers: buffer_table,
        stream_count: count(stream_count),
        streams: streams,
        pending: count(0),
        skew: builder.word(wavefront.unwrap_or(0)),
        least_units: builder.word(least_units as i64),
        most_units: builder.word(network.most_units().unwrap_or(0) as i64),
        at_once: builder.word(spacing.map_or(0, |it| it.at_once() as i64)),
        exposure_count: count(exposures.len()),
        exposures: abi::table(&builder, &exposures.concat()),
        heap.passed_bytes: passed_bytes,
        heap.scratch_bytes: scratch_bytes,
        own_arena: own_arena.unwrap_or(module.pointer().zero()),
        code: code.unwrap_or(module.pointer().zero()),
        ..
    });
    abi::fill(&builder, description, &fields);
    let outcome = match comparison {
        Some(comparison) => comparison.run(&builder, description),
        None if lifted.stands_alone() => {
            builder.call_named("kpn1_static_run_alone", module.word(), &[description])
        }
        None => builder.call_named("kpn1_run", module.word(), &[description]),
    };

    let mut cases = Vec::new();
    for (id, exit) in lifted.exits.iter().filter(|&(id, _)| plan.exits[id] == ExitMode::First) {
        let leaving = Builder::at_end(function.add_block());
        for phi in exit.block.phis() {
            let value = phi.operand(0);
            let is_computed = lifted.statements.contains_key(&value);
            phi.add_incoming(
                if is_computed {
                    leaving.load(value.ty(), leaving.at(values, frame.place(value)))
                } else {
                    value
                },
                leaving.block(),
            );
        }
        leaving.jump(exit.block);
        cases.push((id.index() as i64 + 1, leaving.block()));
    }
    let paused = lifted.removed.first().map_or(resuming, |_| {
        let never = Builder::at_end(function.add_block());
        never.call(module.intrinsic("llvm.trap", &[]), &[]);
        never.unreachable();
        never.block()
    });
    builder.switch(outcome, paused, &cases);
    reload_carried(lifted, &buffers, resuming);
    comparison.inspect(|comparison| comparison.follow_loop(function, description));
    go_on_sequentially(lifted, network, description, comparison.is_some());
    if !lifted.stands_alone() {
        test_requirements_with(function, |requirement| {
            let why =
                |builder: &Builder| builder.module.add_text(&wording.requirement(requirement));
            totals::refuse(site, declined.block(), why)
        });
        ask(lifted, network, site, declined.block());
    }
    functions
}

/// The most units that the network may run, by the exits whose counts `is_usable`.
pub fn limit(
    builder: &Builder,
    lifted: &Lifted,
    network: &Network,
    is_usable: impl Fn(Value) -> bool,
) -> Value {
    let units = lifted.exits.iter().filter_map(|(id, exit)| {
        let before = exit.units_before.filter(|&count| is_usable(count))?;
        let before = builder.freeze(abi::count(builder, before));
        Some(builder.intrinsic(
            "llvm.uadd.sat",
            &[before, builder.word((network.plan.exits[id] != ExitMode::Limit).into())],
        ))
    });
    units.fold(builder.word(abi::KPN_UNKNOWN.into()), |least, units| {
        builder.intrinsic("llvm.umin", &[least, units])
    })
}

/// Returns the table, its length, and the entry of each call.
fn describe_streams(
    builder: &Builder,
    lifted: &Lifted,
    network: &Network,
    streams: Streams,
    logs_input: bool,
) -> (Value, usize, HashMap<StmtId, Value>) {
    const WORDS: usize = abi::words!(kpn_stream);
    let (module, reads_ahead) = (builder.module, network.plan.reads_ahead(&network.region));
    let key = |&(call, stream): &(StmtId, Stream)| {
        (stream, network.region.statements[call].effect.is_input(), network.plan.owner[call])
    };
    let mut distinct = Vec::new();
    for call in &lifted.streams {
        distinct.extend((!distinct.contains(&key(call))).then(|| key(call)));
    }
    let table = abi::structure(builder, WORDS * distinct.len());
    let mut stream_of = HashMap::new();
    for (index, &(stream, is_input, task)) in distinct.iter().enumerate() {
        let handle = match stream {
            _ if streams == Streams::Unknown => builder.word(0),
            Stream::File(handle) | Stream::Descriptor(handle) => builder.freeze(handle),
            Stream::Unknown => builder.word(abi::KPN_UNKNOWN.into()),
            Stream::Standard(name) => {
                builder.load(module.pointer(), module.declare_variable(name, module.pointer()))
            }
        };
        let is_descriptor = matches!(stream, Stream::Descriptor(_) | Stream::Unknown);
        let flags = abi::flags([
            (is_input, abi::KPN_STREAM_INPUT),
            (is_descriptor, abi::KPN_STREAM_DESCRIPTOR),
            (is_input && reads_ahead, abi::KPN_STREAM_AHEAD),
            (is_input && logs_input && !is_descriptor, abi::KPN_STREAM_LOGGED),
        ]);
        let entry = field(builder, table, WORDS * index);
        let words = abi::record!(kpn_stream {
            handle: handle,
            flags: builder.word(flags.into()),
            task: builder.word(task.as_u32().into()),
            credit: builder.word(0),
            ..
        });
        abi::fill(builder, entry, &words);
        stream_of.extend(
            lifted
                .streams
                .iter()
                .filter(|call| key(call) == distinct[index])
                .map(|&(call, _)| (call, entry)),
        );
    }
    (table, distinct.len(), stream_of)
}

fn reload_carried(lifted: &Lifted, buffers: &[Buffer], resuming: Block) {
    let builder = Builder::before(resuming.terminator());
    for buffer in buffers {
        let (Contents::Carried(places) | Contents::Reduced { places, is_total: true, .. }) =
            &buffer.contents
        else {
            continue;
        };
        for &(id, offset) in places {
            let phi = lifted.instructions[id];
            let index = phi
                .incoming()
                .iter()
                .position(|&(_, from)| from == resuming)
                .expect("a carried value");
            phi.set_operand(
                index as u32,
                builder.load(phi.ty(), builder.at(buffer.origin, offset)),
            );
        }
    }
}

/// After a pause the host's loop goes on, unless it asks only once, there is output to replay,
/// or the process is a comparison's twin.
fn go_on_sequentially(lifted: &Lifted, network: &Network, description: Value, compares: bool) {
    let (function, boundary) = (lifted.function, &lifted.boundary);
    let module = function.module();
    let is_replaying = |builder: &Builder| {
        builder.is_not_zero(
            builder
                .load(module.word(), field(builder, description, abi::word!(kpn_network.pending))),
        )
    };
    for check in marker::find(function, marker::MAY_READ) {
        check.replace_uses(module.int(1).constant(1));
        check.erase();
    }
    marker::erase_kinds_of_exits(function);
    let outputs = lifted
        .instructions
        .iter()
        .filter(|&(id, _)| network.region.statements[id].effect == Effect::Output);
    for (_, &call) in outputs.filter(|_| network.plan.journal.is_some()) {
        let replay = |builder: &Builder| {
            builder.cast(
                builder.call_named("kpn1_replay", module.int(64), &[description]),
                call.ty(),
                true,
            )
        };
        alternative(call, is_replaying, replay);
    }

    let state = marker::find(function, marker::STATE)[0];
    let is_twin = compares.then(|| {
        let builder = Builder::before(state);
        builder.is_not_zero(builder.call_named("kpn1_compare_unit", module.word(), &[description]))
    });
    if !boundary.asks_once {
        let (header, rest) = (lifted.header(), state.split_before());
        header.terminator().erase();
        let (builder, pause) = (Builder::at_end(header), Builder::at_end(function.add_block()));
        boundary.leave(&pause, &boundary.carried, &state.arguments(), RESUME);
        let reasons = network.plan.journal.iter().map(|_| is_replaying(&builder)).chain(is_twin);
        match reasons.reduce(|a, b| builder.binary(Opcode::LLVMOr, a, b)) {
            Some(goes_on) => builder.branch(goes_on, rest, pause.block()),
            None => builder.jump(pause.block()),
        };
    }
    state.erase();
}

/// Asks the runtime as soon as the entry block is done.
fn ask(lifted: &Lifted, network: &Network, site: Value, declined: Block) {
    let (function, entry) = (lifted.function, lifted.function.entry());
    let exchange = *function.parameters().last().expect("the exchange");
    let builder = Builder::before(entry.terminator());
    let word = builder.module.word();
    let remaining =
        limit(&builder, lifted, network, |count| count.block().is_none_or(|block| block == entry));
    let fuel = builder.call_named(
        "kpn1_ask",
        word,
        &[site, builder.at(exchange, Boundary::GATE), remaining],
    );
    builder.store(
        builder.intrinsic("llvm.umax", &[fuel, builder.word(1)]),
        builder.at(exchange, Boundary::FUEL),
    );
    marker::call(&builder, marker::REQUIRE, &[builder.is_zero(fuel)]);
    test_requirements(function, declined);
}

pub fn test_requirements(function: Function, declined: Block) {
    test_requirements_with(function, |_| declined);
}

/// `failure` gives the way out for a condition that is false.
fn test_requirements_with(function: Function, failure: impl Fn(Value) -> Block) {
    for requirement in marker::find(function, marker::REQUIRE) {
        let declined = failure(requirement.operand(0));
        let (before, after) =
            (requirement.block().expect("an instruction"), requirement.split_before());
        before.terminator().erase();
        Builder::at_end(before).branch(requirement.operand(0), after, declined);
        requirement.erase();
    }
}
