//! Emits a task: the region's loop with only that task's statements in it, running one batch.
//!
//! `fire` unpacks the firing and calls `body`, whose pointer parameters tell LLVM what the guard
//! and the plan have established about aliases.

mod calls;
mod claims;
mod giving_up;
mod memory;
mod partials;
mod ranges;
mod tiles;
mod timing;
mod undo;

use super::abi::{self, field};
use super::bail_outs::HotCopies;
use super::buffers::{Buffer, Contents};
use super::comparison::Comparison;
use super::errno::Stamps;
use super::frame::Frame;
use super::jam;
use crate::edit::function_like;
use crate::lift::Lifted;
use crate::llvm::{Block, Builder, Function, Opcode, Place, Predicate, Value};
use cranelift_entity::EntityRef;
use kpn_network::{
    CellId, ExitId, ExitMode, LoopId, Network, OUTER, Profit, StmtId, SymbolId, Task, TaskId,
};
use partials::Batch;
use std::collections::hash_map::{Entry, HashMap};
use tiles::Tile;

pub(super) use giving_up::would_trap;

/// What all tasks of a region are emitted from. The values are the region function's.
pub struct Shared<'a> {
    pub lifted: &'a Lifted,
    pub network: &'a Network,
    pub buffers: &'a [Buffer],
    /// The `kpn_network`.
    pub description: Value,
    /// The `kpn_stream` of each input and output call.
    pub stream_of: HashMap<StmtId, Value>,
    /// What is read from a `FILE` is reported to the runtime, which may have to put it back.
    pub logs_input: bool,
    /// The sizes that a tile's positions depend on.
    pub fixed: Vec<(SymbolId, Value)>,
    /// The runs of this entry to the loop that have failed.
    pub failures: Value,
    /// The values of the region's trip limit and learned ends.
    pub limits: HashMap<SymbolId, Value>,
    /// For each claim on a row, its start and its bytes.
    pub rows: HashMap<StmtId, [Value; 2]>,
    pub comparison: Option<&'a Comparison<'a>>,
    pub hot_copies: HotCopies,
    pub profit: Profit,
    /// Under `--record-times`.
    pub timed_as: Option<kpn_mapping::NetworkId>,
}

struct Emitter<'a> {
    shared: &'a Shared<'a>,
    id: TaskId,
    task: &'a Task,
    frame: &'a mut Frame,
    frame_pointer: Value,
    firing: Value,
    /// In the entry block, and at the statement that is being emitted.
    entry: Builder,
    builder: Builder,
    /// This task's version of values and blocks of the region function.
    copies: HashMap<Value, Value>,
    /// The start of each buffer that it uses, by index.
    views: HashMap<usize, Value>,
    /// Variables: the next value of a phi, the place in a channel, the copy written last, and the
    /// iterations of a loop that have begun.
    phis: HashMap<Value, Value>,
    /// Offsets into the channels. LLVM loses track of a pointer that walks through a deep nest, and
    /// then does not vectorise its short loops.
    cursors: HashMap<usize, Value>,
    last_written: Vec<(usize, Value)>,
    iterations: HashMap<LoopId, Value>,
    /// What stands in for the base pointer: in a cell that has moved, and in a snapshot.
    moved: HashMap<CellId, (usize, Value)>,
    snapshots: HashMap<StmtId, Value>,
    stamps: Stamps<'a>,
    tile: Option<Tile<'a>>,
    /// A variable: how many more trips the counted loops may make.
    trips: Option<Value>,
    /// Variables: the iterations in this unit of each loop whose limit the task tests.
    limited: Vec<(LoopId, Value)>,
    /// Each with whether the runtime wants its rows one by one.
    hulls: Vec<(claims::Hull, Value)>,
    /// Takes the outcome in its phi, and returns.
    finish: Block,
}

/// Returns `fire` and `body`, and how many units it runs side by side.
pub fn emit(shared: &Shared, frame: &mut Frame, id: TaskId) -> ([Function; 2], u64) {
    let (region_function, task) = (shared.lifted.function, &shared.network.plan.tasks[id]);
    let module = region_function.module();
    let name = format!("{}.{id}", region_function.name());
    let (roots, buffers) = (memory::roots(shared, task), memory::buffers(shared, id));
    let pointers = vec![module.pointer(); 2 + roots.len() + buffers.len()];
    let fire = function_like(region_function, &name, module.word().function(&pointers[..2]));
    let body =
        function_like(region_function, &format!("{name}.body"), module.word().function(&pointers));

    let builder = Builder::at_end(fire.add_block());
    let mut arguments = fire.parameters();
    let (frame_pointer, views) = (
        arguments[0],
        builder.load(module.pointer(), field(&builder, arguments[1], abi::word!(kpn_firing.views))),
    );
    arguments.extend(roots.iter().map(|root| {
        builder.load(module.pointer(), builder.at(frame_pointer, frame.share(root.pointer)))
    }));
    arguments.extend(buffers.iter().map(|index| {
        builder.load(module.pointer(), field(&builder, views, abi::words!(kpn_view) * index))
    }));
    let mut batch = Batch { shared, id, builder: &builder, frame, frame_pointer, views };
    batch.clear_arrays();
    let outcome = undo::around(shared, id, &builder, arguments[1], || {
        timing::around(shared, id, &builder, arguments[1], || builder.call(body, &arguments))
    });
    batch.combine();
    builder.ret(outcome);

    let facts = roots
        .iter()
        .map(|root| (root.is_sole_way, root.bytes))
        .chain(buffers.iter().map(|&index| (true, memory::sure_bytes(&shared.buffers[index]))));
    for (index, (is_sole_way, bytes)) in (2..).zip(facts) {
        if is_sole_way {
            body.add(Place::Parameter(index), "noalias", 0);
        }
        bytes
            .filter(|&bytes| bytes > 0)
            .inspect(|&bytes| body.add(Place::Parameter(index), "dereferenceable", bytes));
    }
    let parameters = body.parameters();
    let (entry, start) = (body.add_block(), body.add_block());
    let entry = Builder::before(Builder::at_end(entry).jump(start));
    let emitter = Emitter {
        tile: shared
            .network
            .plan
            .tiling
            .as_ref()
            .map(|tiling| Tile::new(&entry, parameters[1], tiling)),
        shared,
        id,
        task,
        frame,
        frame_pointer: parameters[0],
        firing: parameters[1],
        entry,
        builder: Builder::at_end(start),
        copies: roots
            .iter()
            .map(|root| root.pointer)
            .zip(parameters[2..].iter().copied())
            .collect(),
        views: buffers.into_iter().zip(parameters[2 + roots.len()..].iter().copied()).collect(),
        phis: HashMap::new(),
        cursors: HashMap::new(),
        last_written: Vec::new(),
        iterations: HashMap::new(),
        moved: HashMap::new(),
        snapshots: HashMap::new(),
        stamps: Stamps::new(shared.network),
        trips: None,
        limited: Vec::new(),
        hulls: Vec::new(),
        finish: body.add_block(),
    };
    let headers = emitter.run();
    let allowed: Vec<_> = task.lanes.iter().map(|(of, &lanes)| (headers[of], lanes)).collect();
    let nests = shared
        .network
        .plan
        .tiling
        .iter()
        .flat_map(|it| it.parts.values())
        .filter_map(|part| part.of);
    let divided: Vec<Block> = nests.chain([OUTER]).map(|of| headers[&of]).collect();
    ranges::lower(body);
    ([fire, body], jam::apply(body, &allowed, &divided, shared.profit))
}

impl Emitter<'_> {
    /// Returns the header of each loop.
    fn run(mut self) -> HashMap<LoopId, Block> {
        let Shared { lifted, network, .. } = self.shared;
        let (start, word) = (self.builder.block(), self.builder.module.word());
        let outcome = Builder::at_end(self.finish).phi(word);
        let units =
            self.entry.load(word, field(&self.entry, self.firing, abi::word!(kpn_firing.units)));
        for &id in self.stamps.shared.iter().chain([&OUTER]) {
            self.iterations.insert(id, self.entry.variable_holding(word.zero()));
        }
        for block in lifted.blocks.values() {
            self.copies.insert(block.value(), self.builder.add_block().value());
        }
        for &id in &self.task.runs {
            if let Some(&phi) =
                lifted.instructions.get(id).filter(|instruction| instruction.is(Opcode::LLVMPHI))
            {
                self.phis.insert(phi, self.entry.variable(phi.ty()));
            }
        }
        self.for_each_carried(|this, variable, place, _| {
            this.entry.store(
                this.entry.load(variable.held_type().expect("a variable"), place(&this.entry)),
                variable,
            );
        });
        self.start_partial_results();
        self.grant_trips();
        self.open_buffers();
        let header = self.block(lifted.header());
        self.builder.jump(header);

        // From here on, an edge to the header ends the unit.
        let next_unit = Builder::at_end(self.builder.add_block());
        self.copies.insert(lifted.header().value(), next_unit.block().value());
        let is_last = next_unit.compare(
            Predicate::LLVMIntUGE,
            next_unit.read(self.iterations[&OUTER]),
            units,
        );
        next_unit.branch(is_last, self.finish, start);
        outcome.add_incoming(word.constant(abi::KPN_PAUSED.into()), next_unit.block());

        let mut headers = HashMap::new();
        for (id, &block) in lifted.blocks.iter() {
            self.builder.go_to(if block == lifted.header() { header } else { self.block(block) });
            let within = network.region.blocks[id].within;
            // A loop's header is its first block.
            if let Entry::Vacant(first) = headers.entry(within) {
                first.insert(if within == OUTER { start } else { self.builder.block() });
                if let Some(&count) = self.iterations.get(&within) {
                    self.builder
                        .store(self.builder.add(self.builder.read(count), word.constant(1)), count);
                }
                self.count_trip(within);
                self.limit_trips(within);
                self.begin_step(within);
            }
            block.instructions().into_iter().for_each(|instruction| self.instruction(instruction));
        }

        self.builder.go_to(self.finish);
        self.builder.locate(None);
        self.for_each_carried(|this, variable, place, is_owner| {
            if is_owner {
                this.builder.store(this.builder.read(variable), place(&this.builder));
            }
        });
        self.hand_over_partial_results();
        self.claim_hulls();
        self.close_buffers();
        self.hand_over_errno();
        self.tile.iter().for_each(|tile| tile.report(&self.builder, self.firing));
        for index in [abi::word!(kpn_firing.rounds), abi::word!(kpn_firing.units_begun)]
            .into_iter()
            .filter(|_| self.id == TaskId::FIRST)
        {
            self.builder.store(
                self.builder.read(self.iterations[&OUTER]),
                field(&self.builder, self.firing, index),
            );
        }
        self.builder.ret(outcome);
        headers
    }

    /// Visits each carried variable that the task computes, with its place between batches.
    fn for_each_carried(&self, visit: impl Fn(&Self, Value, &dyn Fn(&Builder) -> Value, bool)) {
        for (index, buffer) in self.shared.buffers.iter().enumerate() {
            let Contents::Carried(places) = &buffer.contents else { continue };
            for &(id, offset) in places {
                if let Some(&variable) = self.phis.get(&self.shared.lifted.instructions[id]) {
                    visit(
                        self,
                        variable,
                        &|builder| builder.at(self.views[&index], offset),
                        buffer.task == self.id,
                    );
                }
            }
        }
    }

    fn block(&self, block: Block) -> Block {
        self.copies[&block.value()].as_block().expect("a block")
    }

    fn value(&mut self, value: Value) -> Value {
        if let Some(&copy) = self.copies.get(&value) {
            return copy;
        }
        if !value.is_instruction() && !value.is_argument() {
            return value;
        }
        assert!(
            !self.shared.lifted.statements.contains_key(&value),
            "{} lacks an operand",
            self.id
        );
        // An address has to be derived from the task's own copy of its base, and the vectoriser has
        // to see that `k + 1` is not `k`.
        let is_offset = value.is(Opcode::LLVMAdd) && value.operand(1).is_constant();
        let is_widened = value.is(Opcode::LLVMSExt) || value.is(Opcode::LLVMZExt);
        let copy = if value.is(Opcode::LLVMGetElementPtr) || is_offset || is_widened {
            let mut operands = value
                .operands()
                .into_iter()
                .map(|operand| self.value(operand))
                .collect::<Vec<_>>()
                .into_iter();
            let copy = self.entry.copy(value);
            copy.map_operands(|_| operands.next());
            copy
        } else {
            self.entry.load(value.ty(), self.entry.at(self.frame_pointer, self.frame.share(value)))
        };
        self.copies.insert(value, copy);
        copy
    }

    fn copy(&mut self, instruction: Value) -> Value {
        let copy = self.builder.copy(instruction);
        copy.map_operands(|operand| Some(self.value(operand)));
        copy
    }

    fn instruction(&mut self, instruction: Value) {
        self.builder.locate(instruction.location());
        let id = self.shared.lifted.statements.get(&instruction).copied();
        id.inspect(|&id| self.snapshots_before(id));
        id.inspect(|&id| self.claims_for(id));
        let is_wanted =
            |id: &StmtId| self.task.runs.contains(id) || self.task.receives.contains(id);
        let outer = id.filter(is_wanted).and_then(|id| Some((id, self.outer_part(id)?)));
        match id {
            _ if instruction.is_terminator() => {
                self.terminator(instruction, id.filter(|id| self.task.runs.contains(id)))
            }
            _ if outer.is_some() => {
                outer.inspect(|&(id, part)| self.outer_statement(id, part, instruction));
            }
            Some(id) if self.task.runs.contains(&id) => {
                let copy = self.compute(id, instruction);
                self.copies.insert(instruction, copy);
                self.send(id, copy);
                self.probe(id, copy);
            }
            Some(id) if self.task.receives.contains(&id) => {
                let received = self.receive(id, instruction.ty());
                self.copies.insert(instruction, received);
                self.probe(id, received);
            }
            // Unrolling relies on these to keep `restrict` within one call.
            None if instruction.calls("llvm.experimental.noalias.scope.decl") => {
                self.copy(instruction);
            }
            _ => {}
        }
        id.inspect(|&id| self.claim_rows_after(id));
    }

    fn probe(&mut self, id: StmtId, value: Value) {
        let Some(comparison) = self.shared.comparison else { return };
        let description = self.value(self.shared.description);
        comparison.probe(&self.builder, Some(self.id), id, value, || {
            [description, self.firing, self.unit()]
        });
    }

    /// In the batch, from 0.
    fn unit(&self) -> Value {
        self.builder.subtract(self.builder.read(self.iterations[&OUTER]), self.builder.word(1))
    }

    fn compute(&mut self, id: StmtId, instruction: Value) -> Value {
        match self.phis.get(&instruction) {
            Some(&variable) => self.builder.read(variable),
            None => {
                self.test_before(id, instruction);
                self.log_old_bytes(id, instruction);
                self.statement(id, instruction)
            }
        }
    }

    fn terminator(&mut self, terminator: Value, run: Option<StmtId>) {
        let Shared { lifted, network, .. } = self.shared;
        let block = terminator.block().expect("an instruction");
        self.test_entry(block);
        for phi in block.successors().into_iter().flat_map(Block::phis) {
            if let (Some(&variable), Some(incoming)) =
                (self.phis.get(&phi), phi.incoming_from(block))
            {
                let value = self.value(incoming);
                self.builder.store(value, variable);
            }
        }
        if self.tile_terminator(block) {
            return;
        }
        let exit = lifted.exits.iter().find(|(_, exit)| block.successors().contains(&exit.block));
        let decides = |id: ExitId| match network.plan.exits[id] {
            ExitMode::First => true,
            ExitMode::Late => network.plan.owner[network.region.exits[id].branch] == self.id,
            ExitMode::Limit => false,
        };
        if (run.is_none() && terminator.condition().is_some())
            || exit.is_some_and(|(id, _)| !decides(id))
        {
            self.builder
                .jump(self.block(lifted.joins.get(&block).copied().unwrap_or(lifted.header())));
            return;
        }
        if let Some((id, exit)) = exit {
            let leaving = self.exit(id);
            self.copies.insert(exit.block.value(), leaving.value());
        }
        let copy = self.copy(terminator);
        if block.successors().contains(&lifted.header()) {
            copy.set_tag("llvm.loop", None);
        }
    }

    fn exit(&mut self, id: ExitId) -> Block {
        let Shared { lifted, network, .. } = self.shared;
        let (from, leaving) = (self.builder.block(), self.builder.add_block());
        self.builder.go_to(leaving);
        let (task, is_first) = (self.id, network.plan.exits[id] == ExitMode::First);
        for &result in network.region.exits[id]
            .values
            .iter()
            .filter(|&&result| is_first && network.plan.owner[result] == task)
        {
            let is_due = self.outer_part(result).map(|part| self.is_due(part));
            let after = is_due.map(|is_due| self.only_if(is_due));
            let value = lifted.instructions[result];
            let (copy, place) = (self.value(value), self.frame.place(value));
            self.builder.store(copy, self.builder.at(self.frame_pointer, place));
            after.inspect(|&after| self.rejoin(after));
        }
        self.builder.jump(self.finish);
        self.finish.phis()[0].add_incoming(
            self.builder.word(if is_first {
                id.index() as i64 + 1
            } else {
                abi::KPN_FAILED.into()
            }),
            self.builder.block(),
        );
        self.builder.go_to(from);
        leaving
    }
}
