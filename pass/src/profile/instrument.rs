//! Adds the calls of `runtime/profile/hooks.h` to the program.

use super::checks::Checks;
use super::counts;
use super::pieces::Pieces;
use super::survey::{Surveyor, place};
use crate::hints::marks;
use crate::hints::numbering::{Loops, name_of};
use crate::lift::unit_start;
use crate::llvm::{Block, Builder, Function, Loop, Module, Opcode, Place, Predicate, Value};
use crate::program::Program;
use crate::program::cost::{self, Profile};
use crate::program::effects::{MemoryLocation, Touch};
use crate::program::libc::{self, Bytes, Returns};
use crate::program::pointers::object_size;
use crate::program::points_to::Targets;
use kpn_network::{Effect, Interval};
use kpn_profile::SurveyedLoop;

/// Nanoseconds. Following shorter iterations would cost more than they take.
const LEAST_ITERATION: f64 = 100.0;
const WORK_PER_NS: f64 = 16.0;
const SITE_BYTES: u64 = 160;
const HINT_BYTES: u64 = 32;

/// An array whose length is known only when everything is instrumented.
#[derive(Clone, Copy)]
pub(super) struct Table {
    stand_in: Value,
    stride: u64,
}

impl Table {
    fn new(module: Module, stride: u64) -> Self {
        Self { stand_in: module.add_variable("kpn.stand_in", module.int(8).zero()), stride }
    }

    pub fn at(self, builder: &Builder, index: usize) -> Value {
        builder.at(self.stand_in, index as u64 * self.stride)
    }

    /// Returns its start and its length.
    fn finish(self, builder: &Builder, count: usize) -> [Value; 2] {
        let zeros = builder.module.int(8).array(count as u64 * self.stride + 1).zero();
        let table = builder.module.add_variable("kpn.table", zeros).aligned(8);
        self.stand_in.replace_uses(table);
        [table, builder.word(count as i64)]
    }
}

pub(super) struct Instrumenter<'a> {
    pub surveyor: Surveyor<'a>,
    /// Adds to the function that registers the module.
    pub start_up: Builder,
    pub checks: Option<Checks>,
    pub pieces: Option<Pieces>,
    pub hints: Table,
    pub loops: Table,
    sites: Table,
    pub objects: Table,
    counters: Table,
    counted: usize,
}

pub(super) fn hook(builder: &Builder, name: &str, arguments: &[Value]) {
    builder.call_named(&format!("kpn1_profile_{name}"), builder.module.void(), arguments);
}

pub fn instrument(surveyor: Surveyor, checks_hints: bool) {
    let (program, module) = (surveyor.program, surveyor.program.module);
    let start_up = module.add_function("kpn.profile", module.void().function(&[]));
    let [hints, loops, sites, objects, counters] =
        [HINT_BYTES, 1, SITE_BYTES, 1, 8].map(|stride| Table::new(module, stride));
    let checks = checks_hints.then(|| Checks::new(program));
    let mut all = Instrumenter {
        surveyor,
        start_up: Builder::at_end(start_up.add_block()),
        checks,
        pieces: (!checks_hints).then(|| Pieces::new(program)),
        hints,
        loops,
        sites,
        objects,
        counters,
        counted: 0,
    };
    let globals = module
        .variables()
        .into_iter()
        .filter(|it| !it.is_read_only() && !it.is_thread_local() && it.ty() == module.pointer());
    for global in
        globals.filter(|it| !["llvm.", "kpn."].iter().any(|own| it.name().starts_with(own)))
    {
        if let Some((name, bytes)) = all.name(global).zip(object_size(module, global)) {
            let builder = &all.start_up;
            hook(
                builder,
                "object",
                &[all.objects.at(builder, name), global, builder.word(bytes as i64)],
            );
        }
    }
    let is_ours =
        |function: &&Function| !function.is_borrowed() && !function.has(Place::Whole, "naked");
    // The costs come first, as they look into callees.
    let plans: Vec<_> = program
        .functions
        .iter()
        .filter(is_ours)
        .map(|&function| (function, all.plan(function)))
        .collect();
    for (function, plan) in plans {
        all.add_to(function, plan);
    }

    let (builder, survey) = (&all.start_up, &all.surveyor.survey);
    builder.ret_nothing();
    let builder = Builder::before(start_up.entry().instructions()[0]);
    let tables = [
        (counters, all.counted),
        (sites, survey.sites.len()),
        (loops, survey.loops.len()),
        (objects, survey.objects.len()),
        (hints, survey.hints.len()),
    ];
    let text = module.add_text(&serde_json::json!(survey).to_string());
    let tables = tables.into_iter().flat_map(|(table, count)| table.finish(&builder, count));
    hook(&builder, "module", &[text].into_iter().chain(tables).collect::<Vec<_>>());
    start_up.run_at_start_up();
    start_up.verify();
}

/// What is known of a function before it changes.
struct Plan {
    work: Vec<(Block, f64)>,
    touches: Vec<(Value, Touch)>,
    loops: Vec<LoopPlan>,
}

struct LoopPlan {
    header: Block,
    entries: Vec<Block>,
    followed: Option<Followed>,
}

/// A loop whose dependences are recorded.
struct Followed {
    number: usize,
    /// Of a unit.
    start: Value,
    exits: Vec<(Block, Block)>,
}

impl Instrumenter<'_> {
    /// What has escaped may be in doubt in another file.
    pub fn is_watched(&self, targets: &Targets) -> bool {
        let points_to = self.surveyor.program.points_to();
        let is_open =
            |id: &_| points_to.has_escaped(*id) || self.surveyor.doubtful.0.contains_key(id);
        let is_constant = |id: &_| points_to.site(*id).is_some_and(Value::is_read_only);
        targets.0.keys().any(|id| (self.checks.is_some() || is_open(id)) && !is_constant(id))
    }

    fn name(&mut self, site: Value) -> Option<usize> {
        self.is_watched(&self.surveyor.program.points_to().targets(site)).then_some(())?;
        let object = self.surveyor.object(site)?;
        let number = self.surveyor.survey.objects.len();
        self.check_object(&object, number);
        self.surveyor.survey.objects.push(object);
        Some(number)
    }

    pub fn site(&mut self, builder: &Builder, instruction: Value) -> Value {
        // LLVM takes the line from a load that it hoists.
        let mut near =
            [instruction].into_iter().chain(instruction.users()).filter_map(Value::location);
        self.surveyor.survey.sites.push(place(near.find(|at| at.line() > 0)));
        self.sites.at(builder, self.surveyor.survey.sites.len() - 1)
    }

    fn plan(&mut self, function: Function) -> Plan {
        let program = self.surveyor.program;
        let own_cost = |it: Value| match crate::program::known_callee(it) {
            Some(_) => 0.0,
            None => cost::of_instruction(program, it),
        };
        let work = |block: Block| (block, block.instructions().into_iter().map(own_cost).sum());
        let mut touches = Vec::new();
        for instruction in function.instructions() {
            let mut own = direct_touches(program, instruction);
            own.sort_by_key(|touch| touch.writes);
            let own = own
                .into_iter()
                .filter(|touch| self.is_watched(&self.surveyor.targets(touch.place.clone())));
            touches.extend(own.map(|touch| (instruction, touch)));
        }
        self.surveyor.survey.functions.push(counts::describe(function));

        let loops = Loops::of(function);
        let profile = Profile::of(program, function, &loops.analyses);
        let plan = |&of: &Loop| {
            let mut entries: Vec<Block> = Vec::new();
            for from in of.header().predecessors().into_iter().filter(|&from| !of.contains(from)) {
                entries.extend((!entries.contains(&from)).then_some(from));
            }
            let can_split = entries.iter().all(|&from| is_plain(from));
            let number = can_split.then(|| self.number(of, profile.iteration_cost(of))).flatten();
            let mut exits: Vec<(Block, Block)> = Vec::new();
            // An assert fails inside its loop.
            let fails = |to: Block| to.instructions().into_iter().any(libc::aborts);
            for exit in of.exits().into_iter().filter(|&(from, to)| is_plain(from) && !fails(to)) {
                exits.extend((!exits.contains(&exit)).then_some(exit));
            }
            entries.retain(|_| can_split);
            let followed = number.map(|number| Followed {
                number,
                start: unit_start(&loops.analyses, of),
                exits,
            });
            LoopPlan { header: of.header(), entries, followed }
        };
        let loops = loops.all.iter().map(plan).collect();
        Plan { work: function.blocks().into_iter().map(work).collect(), touches, loops }
    }

    /// The loop's place in the survey, if it is to be followed.
    fn number(&mut self, of: Loop, iteration_ns: f64) -> Option<usize> {
        let Surveyor { survey, headers, .. } = &mut self.surveyor;
        let known = headers.iter().position(|&header| header == Some(of.header()));
        if self.checks.is_none() {
            return known.filter(|&it| {
                iteration_ns >= LEAST_ITERATION || !survey.loops[it].speed_ups.is_empty()
            });
        }
        let promises = Some(marks::of_loop(of)).filter(|promises| !promises.is_empty())?;
        let number = known.unwrap_or_else(|| {
            let (verdict, speed_ups, data, dependences) = Default::default();
            survey.loops.push(SurveyedLoop {
                name: name_of(of),
                at: place(of.location()),
                verdict,
                labels: Vec::new(),
                speed_ups,
                is_speculative: false,
                asserts: false,
                hints: Vec::new(),
                hidden_globals: Vec::new(),
                data,
                dependences,
            });
            survey.loops.len() - 1
        });
        promises.iter().for_each(|promise| self.check_in_loop(promise, number));
        Some(number)
    }

    fn add_to(&mut self, function: Function, Plan { work, touches, loops }: Plan) {
        let (instructions, module) =
            (function.instructions().collect::<Vec<_>>(), function.module());
        for name in crate::edit::SEQUENTIAL_ATTRIBUTES {
            function.remove(Place::Whole, name);
            let calls =
                instructions.iter().filter(|it| it.is_call() && libc::lookup(**it).is_none());
            calls.for_each(|call| call.remove_from_call(Place::Whole, name));
        }
        let add = |builder: &Builder, address: Value, amount: f64| {
            let (wide, amount) = (module.int(64), amount.round() as i64);
            builder.store(builder.add(builder.load(wide, address), wide.constant(amount)), address);
        };
        let first = self.counted;
        for &(block, ns) in &work {
            let tail_call = block.instructions().into_iter().find(|it| it.must_be_last());
            let builder = Builder::before(tail_call.unwrap_or(block.terminator()));
            add(&builder, self.counters.at(&builder, self.counted), 1.0);
            add(
                &builder,
                module.declare_variable("kpn1_profile_work", module.int(64)),
                ns * WORK_PER_NS,
            );
            self.counted += 2;
        }
        // An edge may leave some loops and enter another, so each is split once.
        let mut edges = std::collections::HashMap::new();
        let mut on_edge = |(from, to): (Block, Block)| {
            Builder::before(
                edges.entry((from, to)).or_insert_with(|| from.split_edge(to)).terminator(),
            )
        };
        for Followed { number, start, exits } in
            loops.iter().rev().filter_map(|of| of.followed.as_ref())
        {
            let builder = Builder::before(*start);
            hook(&builder, "iterate", &[self.loops.at(&builder, *number)]);
            for builder in exits.iter().map(|&exit| on_edge(exit)) {
                hook(&builder, "leave", &[self.loops.at(&builder, *number)]);
            }
        }
        for LoopPlan { header, entries, followed } in &loops {
            let index = work.iter().position(|(block, _)| block == header).expect("a block");
            for builder in entries.iter().map(|&from| on_edge((from, *header))) {
                add(&builder, self.counters.at(&builder, first + 2 * index + 1), 1.0);
                if let Some(Followed { number, .. }) = followed {
                    hook(&builder, "enter", &[self.loops.at(&builder, *number)]);
                }
            }
        }
        instructions.iter().for_each(|&instruction| self.note_object(instruction));
        instructions.iter().for_each(|&instruction| self.note_member(instruction));
        // Each goes straight after its instruction, so a call's reads come last here.
        touches
            .into_iter()
            .rev()
            .for_each(|(instruction, touch)| self.note_touch(instruction, touch));
        if self.checks.is_some() {
            instructions.into_iter().for_each(|instruction| self.check(instruction));
        }
        function.verify();
    }

    fn note_object(&mut self, instruction: Value) {
        let (call, Some(next)) = (libc::lookup(instruction), after(instruction)) else { return };
        let module = self.surveyor.program.module;
        if let Some(call) = call.as_ref().filter(|call| call.releases()) {
            let (builder, block) = (Builder::before(instruction), instruction.operand(0));
            if call.returns == Returns::Reallocation {
                let site = self.site(&builder, instruction);
                hook(&builder, "move", &[site, block]);
            }
            hook(&builder, "free", &[block]);
        }
        let starts = |it: &Value| it.is_lifetime_start();
        let site = match instruction {
            _ if starts(&instruction) => instruction.marked_variable(),
            _ if call.is_some_and(|call| call.makes_object()) => instruction,
            _ if instruction.is(Opcode::LLVMAlloca) && !instruction.users().iter().any(starts) => {
                instruction
            }
            _ => return,
        };
        if !self.is_watched(&self.surveyor.program.points_to().targets(site)) {
            return;
        }
        let builder = Builder::before(next);
        let factors = match site.held_type() {
            Some(ty) => vec![builder.word(module.size_of(ty) as i64), site.operand(0)],
            None if site.is_call() => {
                site.arguments().into_iter().filter(|it| !it.ty().is_pointer()).collect()
            }
            None => return,
        };
        let name =
            self.name(site).map_or(module.pointer().zero(), |it| self.objects.at(&builder, it));
        hook(&builder, "object", &[name, site, product(&builder, &factors)]);
    }

    fn note_touch(&mut self, instruction: Value, Touch { place, writes, exact }: Touch) {
        let (MemoryLocation::At { pointer, bytes, .. }, Some(next)) = (place, after(instruction))
        else {
            return;
        };
        let call = libc::lookup(instruction);
        let is_ordinary = pointer.ty() == self.surveyor.program.module.pointer();
        // The start and the end of a block have their own hooks, but `strdup` reads.
        let is_of_block =
            |call: &libc::Call| call.effect == Effect::Heap && (writes || call.releases());
        if !is_ordinary || call.as_ref().is_some_and(is_of_block) {
            return;
        }
        let builder = Builder::before(next);
        let asked = call.and_then(|call| {
            if let Returns::Items(index) = call.returns {
                Some(instruction.operand(index))
            } else {
                None
            }
        });
        let bytes = match (bytes, asked) {
            (Bytes::Fixed(bytes), None) => Some(builder.word(bytes as i64)),
            (Bytes::Product(mut factors), Some(asked)) => {
                let failed =
                    builder.compare(Predicate::LLVMIntSLT, instruction, instruction.ty().zero());
                let got = builder.select(failed, instruction.ty().zero(), instruction);
                factors.iter_mut().rfind(|it| **it == asked).into_iter().for_each(|it| *it = got);
                Some(product(&builder, &factors))
            }
            (Bytes::Product(factors), None) if exact || !writes => {
                Some(product(&builder, &factors))
            }
            _ => None,
        };
        let site = self.site(&builder, instruction);
        self.check_side(pointer);
        self.note_source(pointer);
        let name = if writes { "write" } else { "read" };
        hook(&builder, name, &[site, pointer, bytes.unwrap_or(builder.word(-1))]);
    }

    /// The last site that was made.
    pub fn last_site(&self) -> Value {
        self.sites.at(&self.start_up, self.surveyor.survey.sites.len() - 1)
    }
}

/// What an instruction itself reads and writes, apart from what a callee's hooks will see.
fn direct_touches(program: &Program, instruction: Value) -> Vec<Touch> {
    let whole = |pointer, ty, writes| {
        let bytes = Bytes::Fixed(program.module.stored_size_of(ty));
        let place = MemoryLocation::At { pointer, operand: None, start: Interval::point(0), bytes };
        Touch { place, writes, exact: true }
    };
    match instruction.opcode() {
        _ if instruction.is_access() && instruction.is_atomic() => {
            program.of_access(instruction).map_or(Vec::new(), |it| it.touches)
        }
        _ if instruction.is_access() || libc::lookup(instruction).is_some() => {
            program.effects(instruction).map_or(Vec::new(), |it| it.touches)
        }
        Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg) => [false, true]
            .map(|writes| whole(instruction.operand(0), instruction.operand(1).ty(), writes))
            .into(),
        _ if instruction.is_call() => {
            let copied = instruction.arguments_by_value().into_iter();
            copied.map(|(pointer, ty)| whole(pointer, ty, false)).collect()
        }
        _ => Vec::new(),
    }
}

/// Where a hook can follow an instruction.
pub(super) fn after(instruction: Value) -> Option<Value> {
    instruction.next().filter(|_| !instruction.must_be_last())
}

fn is_plain(block: Block) -> bool {
    [Opcode::LLVMBr, Opcode::LLVMSwitch].iter().any(|&opcode| block.terminator().is(opcode))
}

pub(super) fn product(builder: &Builder, factors: &[Value]) -> Value {
    let times =
        |product, &factor| builder.binary(Opcode::LLVMMul, product, builder.to_word(factor));
    factors.iter().fold(builder.word(1), times)
}
