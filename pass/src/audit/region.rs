//! Completes a region function for the audit. Where the network would run, the function's own loop
//! does, between `kpn1_audit_begin` and `kpn1_audit_end`.

use super::claims::{Claims, Copied};
use super::program::{Instrumenter, direct_access};
use super::{falsify, holds, hook, rereading, source_of, statements};
use crate::emit::{Guard, abi, limit, test_requirements};
use crate::lift::{Boundary, DECLINED, Lifted, RESUME, marker, reads_mirror};
use crate::llvm::{Block, Builder, Location, Module, Opcode, Value};
use crate::options::Options;
use kpn_network::{Check, ExitMode, Form, Network, SymbolId};
use std::collections::HashMap;

/// `END_FAILED`
const FAILED: i64 = 4;
/// The guard sizes buffers as after so many failed runs.
const FAILURES: i64 = 2;

/// Returns what stands for the loop's `kpn_site`: no fuel, so that every entry is audited.
pub fn complete(
    lifted: &Lifted,
    network: &Network,
    options: &Options,
    at: Option<Location>,
) -> Value {
    let falsified = options.falsify.map(|fact| falsify::spoil(network, fact));
    let network = falsified.as_ref().unwrap_or(network);
    let (function, header, host) = (lifted.function, lifted.header(), lifted.boundary.host);
    let (module, line) = (function.module(), at.map_or(0, |at| at.line()));
    // All of the loop's variables are alive at once while a network runs.
    function.instructions().filter(|it| it.is_lifetime_marker()).for_each(Value::erase);
    let outside: Vec<Value> =
        function.instructions().filter(|it| !lifted.statements.contains_key(it)).collect();
    let early = function.entry().successors()[0];
    let in_front: Vec<Value> =
        [function.entry(), early].into_iter().flat_map(Block::instructions).collect();

    let declined = Builder::at_end(function.add_block());
    declined.ret(module.int(32).constant(DECLINED));
    let (running, builder) = (early.split_edge(header), Builder::at_end(function.add_block()));
    early.redirect(running, builder.block());
    let file = at.and_then(|at| Some(at.file().file_name()?.display().to_string()));
    let place = file.map_or(format!("{}()", host.name()), |file| format!("{file}:{line}"));
    let (mut claims, mut others) = (Claims::new(lifted, network, &place), Instrumenter::new(host));

    let beginning = Builder::before(running.terminator());
    let plan = builder.variable(module.pointer());
    let gate = beginning.at(exchange(lifted), Boundary::GATE);
    hook(&beginning, "begin", &[beginning.read(plan), gate]);
    for &load in in_front.iter().filter(|&&it| !reads_mirror(it)) {
        if let Some(access) = direct_access(load).filter(|access| !access.writes) {
            access.report(&beginning, claims.add_early_read(&source_of(load, host)) as i64, None);
        }
    }
    let mut guard = Guard::of(&builder, lifted, network, builder.word(FAILURES));
    end_beyond_limits(lifted, network, &guard.limits);
    let fields = describe(&builder, &mut guard, lifted, network, &mut claims, &mut others, line);
    builder.store(abi::table(&builder, &fields), plan);
    builder.branch(guard.failed, declined.block(), running);

    // The run has to end before anything else happens at an exit.
    outside.into_iter().for_each(|instruction| others.instruction(instruction));
    add_ends(lifted, network);
    add_units(lifted);
    if network.region.tests().next().is_some() {
        rereading::at_each_use(lifted, &in_front);
    }
    end_on_cold_paths(lifted);
    let asking = Builder::before(function.entry().terminator());
    let places = [Boundary::GATE, Boundary::FUEL].map(|at| asking.at(exchange(lifted), at));
    marker::call(&asking, marker::REQUIRE, &[holds(&asking, "ask", &places)]);
    test_requirements(function, declined.block());
    function.adopt_locations(host, line);
    function.verify();
    module.add_variable("kpn.fuel", module.word().zero()).read_only_if(true)
}

fn exchange(lifted: &Lifted) -> Value {
    *lifted.function.parameters().last().expect("the exchange")
}

fn constant_table(module: Module, words: &[i64]) -> Value {
    let words: Vec<Value> = words.iter().map(|&word| module.word().constant(word)).collect();
    module.add_variable("kpn.claims", module.word().constant_array(&words)).read_only_if(true)
}

/// Instruments the statements, and returns the fields of the runtime's `struct plan`.
fn describe(
    builder: &Builder,
    guard: &mut Guard,
    lifted: &Lifted,
    network: &Network,
    claims: &mut Claims,
    others: &mut Instrumenter,
    line: u32,
) -> Vec<Value> {
    let (module, Network { region, memory, plan, .. }) = (builder.module, network);
    let number = |number: usize| builder.word(number as i64);
    let rooms = statements::add_sends(lifted, network, claims, |stride| guard.word(stride));
    let assumed = statements::add_accesses(lifted, network, claims, others);
    // Not the plan's own guard, which must pass or fail as it would otherwise.
    let mut assumptions = Guard::new(builder, lifted, &region.symbols);
    assumed.into_iter().for_each(|poly| assumptions.check(&Check::AtLeastZero(poly)));

    let root = |(id, base): (_, &kpn_network::Base)| {
        let root = lifted.roots[id].filter(|_| base.is_fixed());
        root.map_or(number(0), |root| builder.to_word(root))
    };
    let roots: Vec<Value> = region.bases.iter().map(root).collect();
    let mut copies = Vec::new();
    for Copied { span, window } in &claims.copies {
        copies.extend([&span.start, &span.end].map(|edge| guard.word(edge)));
        copies.extend(window.map_or([number(0); 3], |polys| polys.map(|poly| guard.word(poly))));
    }
    let room_words: Vec<Value> = (rooms.iter())
        .flat_map(|room| [guard.word(room.most), number(0), number(claims.place_of(&room.name))])
        .collect();
    let mut units = limit(builder, lifted, network, |_| true);
    if let Some(unit) = &memory.split {
        units = builder.intrinsic("llvm.umin", &[units, guard.word(unit)]);
    }
    let (form, positions) = match plan.tiling.as_ref().map(|tiling| &tiling.form) {
        None => (0, number(0)),
        Some(Form::Wavefront { .. }) => (1, number(0)),
        Some(Form::Strips { rows }) => (2, guard.word(rows)),
    };
    vec![
        constant_table(module, &claims.words()),
        number(claims.count()),
        module.add_text(&claims.text),
        builder.word(line.into()),
        number(form),
        number(plan.tasks.len()),
        number(memory.cells.len()),
        number(claims.sent.len()),
        constant_table(module, &claims.entangled()),
        number(memory.overlapping_pairs().count()),
        number(memory.spacing.as_ref().map_or(0, |it| it.distance as usize)),
        constant_table(module, &Vec::from_iter(plan.tasks.keys().map(|id| abi::passes(plan, id)))),
        abi::table(builder, &roots),
        abi::table(builder, &copies),
        abi::table(builder, &room_words),
        number(rooms.len()),
        units,
        positions,
        builder.to_word(builder.is_zero(assumptions.failed)),
    ]
}

fn add_ends(lifted: &Lifted, network: &Network) {
    for (id, exit) in lifted.exits.iter() {
        let builder = Builder::before(exit.block.insertion_point());
        let how = match network.plan.exits[id] {
            ExitMode::First => 0,
            ExitMode::Late => 1,
            ExitMode::Limit => 2,
        };
        hook(&builder, "end", &[builder.word(how)]);
    }
    for check in marker::find(lifted.function, marker::MAY_READ) {
        check.replace_uses(holds(&Builder::before(check), "may_read", &[]));
        check.erase();
    }
    marker::erase_kinds_of_exits(lifted.function);
}

/// In the callees themselves, which run as part of a run only where a task would bail out.
fn end_on_cold_paths(lifted: &Lifted) {
    for start in lifted.cold_paths.iter().flat_map(|(_, starts)| starts) {
        let builder = Builder::before(start.insertion_point());
        hook(&builder, "end", &[builder.word(FAILED)]);
    }
    for call in marker::find(lifted.function, marker::REST) {
        let (from, next) = (call.block().expect("an instruction"), call.split_before());
        from.terminator().erase();
        let (builder, leaving) =
            (Builder::at_end(from), Builder::at_end(lifted.function.add_block()));
        builder.branch(holds(&builder, "is_running", &[]), next, leaving.block());
        let rest = call.operand(0).as_function().expect("a function");
        leaving.ret(leaving.call(rest, &call.arguments()[1..]));
        call.erase();
    }
}

/// Before the accesses are instrumented, so that the run has ended when they are reported.
fn end_beyond_limits(lifted: &Lifted, network: &Network, limits: &HashMap<SymbolId, Value>) {
    let Network { region, plan, .. } = network;
    for bound in &plan.bounds {
        let Some(end) = bound.end else { continue };
        let (builder, address) = (
            Builder::before(lifted.instructions[bound.statement]),
            &lifted.addresses[bound.address],
        );
        let root = builder.to_word(lifted.roots[bound.base].expect("a fixed base"));
        let start = builder.add(
            builder.subtract(builder.to_word(address.pointer), root),
            builder.word(address.start as i64),
        );
        let bytes = address.factors.iter().fold(builder.word(1), |bytes, &factor| {
            builder.binary(Opcode::LLVMMul, bytes, builder.to_word(factor))
        });
        hook(
            &builder,
            "at_most",
            &[builder.intrinsic("llvm.uadd.sat", &[start, bytes]), limits[&end]],
        );
    }
    let Some(most) = region.trip_limit.as_ref().map(|limit| limits[&limit.most]) else { return };
    let unit = Builder::before(lifted.header().terminator());
    for (of, _) in region.limited_loops() {
        let (header, _) =
            region.blocks.iter().find(|(_, block)| block.within == of).expect("a header");
        let trips = unit.variable_holding(unit.word(0));
        let builder = Builder::before(lifted.blocks[header].insertion_point());
        builder.store(builder.add(builder.read(trips), builder.word(1)), trips);
        hook(&builder, "at_most", &[builder.read(trips), most]);
    }
}

/// When a run is over, the host's loop goes on if it can, and otherwise this one does.
fn add_units(lifted: &Lifted) {
    let (function, boundary) = (lifted.function, &lifted.boundary);
    let state = marker::find(function, marker::STATE)[0];
    let goes_on = holds(&Builder::before(state), "unit", &[]);
    if !boundary.asks_once {
        let (header, rest) = (lifted.header(), state.split_before());
        let pause = Builder::at_end(function.add_block());
        boundary.leave(&pause, &boundary.carried, &state.arguments(), RESUME);
        header.terminator().erase();
        Builder::at_end(header).branch(goes_on, rest, pause.block());
    }
    state.erase();
}
