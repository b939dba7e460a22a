//! `--compare`: the calls of `runtime/comparison.h`, which check a network against its loop.

use super::abi;
use super::guard::Guard;
use crate::lift::{Lifted, marker};
use crate::llvm::{Builder, Function, Opcode, Value};
use crate::remarks::source;
use cranelift_entity::EntityRef;
use kpn_network::{Cell, CellId, Lifetime, Network, OUTER, StmtId, Storage, TaskId, Use};

/// A value that a task takes from a channel, or loads from memory that the loop writes.
struct Probe {
    statement: StmtId,
    task: TaskId,
    description: String,
}

pub struct Comparison<'a> {
    lifted: &'a Lifted,
    network: &'a Network,
    line: u32,
    probes: Vec<Probe>,
}

/// A copy of a buffer lies at another address, so pointers are left out.
fn is_comparable(value: Value) -> bool {
    value.ty().is_storable() && !value.ty().is_pointer() && !value.is(Opcode::LLVMPtrToInt)
}

impl<'a> Comparison<'a> {
    pub fn new(lifted: &'a Lifted, network: &'a Network, line: u32) -> Self {
        let mut all = Self { lifted, network, line, probes: Vec::new() };
        let Network { region, plan, .. } = network;
        // What LLVM computes in case it is needed has no line, and may be garbage.
        let candidates = lifted.instructions.iter().filter(|&(id, &value)| {
            is_comparable(value)
                && all.line(id).is_some()
                && (plan.tiling.is_none() || region.loop_of(id) != OUTER)
        });
        let probes =
            candidates.flat_map(|(id, _)| all.load(id).into_iter().chain(all.receipts(id)));
        all.probes = probes.collect();
        all
    }

    fn line(&self, id: StmtId) -> Option<String> {
        let at = self.lifted.instructions.get(id)?.location().filter(|at| at.line() > 0)?;
        Some(format!("{}:{}", at.file().file_name()?.display(), at.line()))
    }

    fn writer(&self, cell: &Cell, reader: Option<StmtId>) -> String {
        let writers: Vec<StmtId> =
            cell.writers(&self.network.region).filter(|&id| self.line(id).is_some()).collect();
        let latest = writers.iter().rfind(|&&writer| reader.is_none_or(|reader| writer < reader));
        latest.or(writers.last()).and_then(|&id| self.line(id)).unwrap_or("an unknown line".into())
    }

    fn name(&self, cell: &Cell) -> String {
        let name =
            Some(self.network.region.bases[cell.base].name.clone()).filter(|name| !name.is_empty());
        let mut uses =
            cell.uses.iter().filter_map(|used| self.lifted.instructions.get(used.statement));
        uses.find_map(|&it| source::variable(it))
            .or(name)
            .map_or("memory".into(), |name| format!("'{name}'"))
    }

    fn load(&self, statement: StmtId) -> Option<Probe> {
        let Network { region, memory, plan, .. } = self.network;
        self.lifted.instructions[statement].is(Opcode::LLVMLoad).then_some(())?;
        let used = Use { statement, index: 0 };
        let copied = memory.snapshots.iter().find(|copy| copy.readers.contains(&used));
        let cell = &memory.cells[copied.map(|copy| copy.cell).or_else(|| memory.cell_of(used))?];
        let task = plan.owner[statement];
        (cell.is_written(region) && plan.tasks[task].runs.contains(&statement)).then_some(())?;
        let (name, from, to) =
            (self.name(cell), self.writer(cell, Some(statement)), self.line(statement)?);
        let description = format!("{to} reads other values of {name}, which {from} writes");
        Some(Probe { statement, task, description })
    }

    fn receipts(&self, statement: StmtId) -> impl Iterator<Item = Probe> {
        let Network { region, plan, .. } = self.network;
        let receivers =
            plan.tasks.iter().filter(move |(_, task)| task.receives.contains(&statement));
        receivers.filter_map(move |(task, data)| {
            let mut users =
                data.runs.iter().filter(|&&id| region.inputs(id).any(|it| it == statement));
            let (from, to) = (self.line(statement)?, users.find_map(|&id| self.line(id))?);
            let name = source::variable(self.lifted.instructions[statement]);
            let name = name.map_or(String::new(), |name| format!(" of '{name}'"));
            Some(Probe {
                statement,
                task,
                description: format!("{to} receives other values{name} from {from}"),
            })
        })
    }

    /// `place` has the network, the firing and the unit.
    pub fn probe(
        &self,
        builder: &Builder,
        task: Option<TaskId>,
        id: StmtId,
        value: Value,
        place: impl Fn() -> [Value; 3],
    ) {
        let start = self.probes.partition_point(|probe| probe.statement < id);
        let own =
            (start..).zip(&self.probes[start..]).take_while(|(_, probe)| probe.statement == id);
        for (index, _) in own.filter(|(_, probe)| task.is_none_or(|task| task == probe.task)) {
            let (copy, bytes) =
                (builder.variable(value.ty()), builder.module.stored_size_of(value.ty()));
            builder.store(value, copy);
            let arguments =
                [place(), [builder.word(index as i64), copy, builder.word(bytes as i64)]];
            builder.call_named("kpn1_compare_value", builder.module.void(), &arguments.concat());
        }
    }

    fn is_compared_afterwards(&self, id: CellId) -> bool {
        let Network { region, memory, .. } = self.network;
        let (cell, base) = (&memory.cells[id], &region.bases[memory.cells[id].base]);
        let stores_pointer = |writer| {
            let writer = self.lifted.instructions[writer];
            writer.is(Opcode::LLVMStore) && !is_comparable(writer.operand(0))
        };
        let is_live = match cell.storage {
            Storage::State => true,
            Storage::Private { live, .. } => live,
            _ => base.read_elsewhere,
        };
        is_live
            && base.lifetime == Lifetime::Outside
            && cell.is_written(region)
            && !cell.writers(region).any(stores_pointer)
    }

    /// Calls `kpn1_compare_run`.
    pub fn run(&self, builder: &Builder, description: Value) -> Value {
        let (module, Network { region, memory, .. }) = (builder.module, self.network);
        let mut places = Vec::new();
        for (_, cell) in memory.cells.iter().filter(|&(id, _)| self.is_compared_afterwards(id)) {
            let Some(span) = &cell.span else { continue };
            // Not the network's own guard, which must pass or fail as it would otherwise.
            let mut guard = Guard::new(builder, self.lifted, &region.symbols);
            cell.copy_checks.iter().for_each(|check| guard.check(check));
            let (start, length) = (guard.start(span), guard.length(span));
            let text = format!(
                "{} holds other values, which {} writes",
                self.name(cell),
                self.writer(cell, None)
            );
            places.extend([
                start,
                builder.select(guard.failed, builder.word(0), length),
                module.add_text(&text),
            ]);
        }
        let probes: Vec<Value> =
            self.probes.iter().map(|it| module.add_text(&it.description)).collect();
        let place = format!("line {} in '{}'", self.line, self.lifted.boundary.host.name());
        let fields = abi::record!(kpn_comparison {
            runs: module.add_variable("kpn.runs", module.word().zero()),
            loop_: module.add_text(&place),
            probe_count: builder.word(probes.len() as i64),
            probes: abi::table(builder, &probes),
            place_count: builder.word((places.len() / abi::words!(kpn_compared_bytes)) as i64),
            places: abi::table(builder, &places),
        });
        builder.call_named(
            "kpn1_compare_run",
            module.word(),
            &[description, abi::table(builder, &fields)],
        )
    }

    /// Adds the calls to the region function's own loop, but for the one that begins a unit.
    pub fn follow_loop(&self, function: Function, description: Value) {
        let module = function.module();
        for (id, &value) in self.lifted.instructions.iter().filter(|(_, it)| !it.is_terminator()) {
            let mut rest = std::iter::successors(value.next(), |it| it.next());
            let Some(next) = rest.find(|it| !it.is(Opcode::LLVMPHI) && !it.calls(marker::STATE))
            else {
                continue;
            };
            let place = || [description, module.pointer().zero(), module.word().zero()];
            self.probe(&Builder::before(next), None, id, value, place);
        }
        for (id, exit) in self.lifted.exits.iter() {
            let Some(first) =
                exit.block.instructions().into_iter().find(|it| !it.is(Opcode::LLVMPHI))
            else {
                continue;
            };
            let builder = Builder::before(first);
            builder.call_named(
                "kpn1_compare_exit",
                module.void(),
                &[description, builder.word(id.index() as i64 + 1)],
            );
        }
    }
}
