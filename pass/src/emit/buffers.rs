//! The `kpn_buffer`s of a plan, with their sizes as values of the region function.

use super::abi::{self, *};
use super::guard::Guard;
use crate::edit::Layout;
use crate::lift::Lifted;
use crate::llvm::{Builder, Predicate, Value};
use crate::model::JOURNAL_ENTRY_BYTES;
use kpn_network::{
    BaseId, CellId, Home, Lines, Network, Partial, Payload, Reduced, Span, StmtId, TaskId, Window,
};

pub enum Contents {
    /// Results, one after the other.
    Values(Vec<StmtId>),
    /// Copies that this statement makes.
    Snapshots { statement: StmtId, cell: CellId, copy: Copy },
    /// Cells that have moved here.
    Cells { cells: Vec<CellId>, copy: Copy },
    /// The variables that a task carries from unit to unit, with their offsets.
    Carried(Vec<(StmtId, u64)>),
    /// The totals of one of the region's reductions, or else a batch's partial results.
    Reduced { reduction: usize, places: Vec<(StmtId, u64)>, is_total: bool },
    /// What each unit keeps from tile to tile, `stride` apart.
    Kept { places: Vec<(StmtId, u64)>, stride: u64 },
    /// The old bytes of writes in place.
    UndoLog,
    /// Only the runtime looks inside.
    Private,
}

/// Bytes from `start` of a base, kept `stride` apart if there are several copies.
#[derive(Clone)]
pub struct Copy {
    pub base: BaseId,
    pub start: Value,
    pub length: Value,
    pub stride: Option<Value>,
}

pub struct Buffer {
    pub contents: Contents,
    pub flags: u32,
    pub task: TaskId,
    pub bytes: Value,
    pub origin: Value,
}

impl Buffer {
    pub fn words(&self, builder: &Builder) -> [Value; 4] {
        record!(kpn_buffer {
            flags: builder.word(self.flags.into()),
            task: builder.word(self.task.as_u32().into()),
            bytes: self.bytes,
            origin: self.origin,
        })
    }
}

/// Stores the initial values of the carried variables too.
pub fn describe(
    builder: &Builder,
    guard: &mut Guard,
    lifted: &Lifted,
    network: &Network,
    initial: impl Fn(Value) -> Value,
) -> Vec<Buffer> {
    let Network { region, memory, plan, .. } = network;
    let nowhere = builder.module.pointer().zero();
    let copy = |guard: &mut Guard, span: &Span, stride| Copy {
        base: span.base,
        start: guard.word(&span.start),
        length: guard.length(span),
        stride,
    };
    let mut buffers = Vec::new();
    for channel in &plan.channels {
        let (contents, origin) = match &channel.payload {
            Payload::Values(values) => (Contents::Values(values.clone()), nowhere),
            Payload::Snapshot { index, stride } => {
                let (snapshot, stride) = (&memory.snapshots[*index], guard.word(stride));
                let copy = copy(guard, &snapshot.span, Some(stride));
                (
                    Contents::Snapshots {
                        statement: snapshot.statement,
                        cell: snapshot.cell,
                        copy,
                    },
                    guard.start(&snapshot.span),
                )
            }
        };
        buffers.push(Buffer {
            contents,
            flags: KPN_BUFFER_PER_UNIT,
            task: channel.from,
            bytes: guard.word(&channel.unit_bytes),
            origin,
        });
    }
    for home in &plan.homes {
        buffers.push(match *home {
            Home::Slot { cell, ref span, ref per_unit, copy_in, copy_out } => {
                let stride = per_unit.as_ref().map(|stride| guard.word(stride));
                let copy = copy(guard, span, stride);
                let bytes = stride.filter(|_| !copy_in && !copy_out).unwrap_or(copy.length);
                let flags = abi::flags([
                    (stride.is_some(), KPN_BUFFER_PER_UNIT),
                    (copy_in, KPN_BUFFER_COPY_IN),
                    (copy_out, KPN_BUFFER_COPY_OUT),
                ]);
                Buffer {
                    contents: Contents::Cells { cells: vec![cell], copy },
                    flags,
                    task: first_user(network, cell),
                    bytes,
                    origin: guard.start(span),
                }
            }
            Home::Task { owner, ref cells, ref span, relocated, saved } => {
                let contents = if relocated {
                    Contents::Cells { cells: cells.clone(), copy: copy(guard, span, None) }
                } else {
                    Contents::Private
                };
                let flags = KPN_BUFFER_STATE
                    | abi::flags([(relocated, KPN_BUFFER_RELOCATED), (saved, KPN_BUFFER_SAVED)]);
                Buffer {
                    contents,
                    flags,
                    task: owner,
                    bytes: guard.length(span),
                    origin: guard.start(span),
                }
            }
            Home::Lines(ref lines) => {
                let (cell, copy) = (lines.cell, copy(guard, &lines.span, None));
                let origin = describe_lines(builder, guard, lifted, network, lines);
                Buffer {
                    contents: Contents::Cells { cells: vec![cell], copy },
                    flags: KPN_BUFFER_LINES,
                    task: TaskId::FIRST,
                    bytes: builder.word(0),
                    origin,
                }
            }
        });
    }
    if let Some(tiling) = plan.tiling.as_ref().filter(|tiling| !tiling.kept.is_empty()) {
        let mut layout = Layout::default();
        let place = |&id: &StmtId| (id, layout.add(builder.module, lifted.instructions[id].ty()));
        let places = tiling.kept.iter().map(place).collect();
        let (flags, bytes, origin) = match tiling.is_wavefront() {
            true => (KPN_BUFFER_PER_UNIT, layout.bytes as i64, nowhere),
            false => (KPN_BUFFER_COMMON, 0, layout.allocate(builder)),
        };
        let contents = Contents::Kept { places, stride: layout.bytes };
        buffers.push(Buffer {
            contents,
            flags,
            task: TaskId::FIRST,
            bytes: builder.word(bytes),
            origin,
        });
    }
    let lay_out = |variables: &[StmtId]| {
        let mut layout = Layout::default();
        let place = |&id: &StmtId| (id, layout.add(builder.module, lifted.instructions[id].ty()));
        (variables.iter().map(place).collect::<Vec<_>>(), layout)
    };
    // Later tasks take the start of an induction from the saved copy.
    let state = |task, variables: &[StmtId], contents: &dyn Fn(Vec<(StmtId, u64)>) -> Contents| {
        let (places, layout) = lay_out(variables);
        let (origin, bytes) = (layout.allocate(builder), builder.word(layout.bytes as i64));
        for &(id, offset) in &places {
            builder.store(initial(lifted.instructions[id]), builder.at(origin, offset));
        }
        Buffer {
            contents: contents(places),
            flags: KPN_BUFFER_STATE | KPN_BUFFER_RELOCATED | KPN_BUFFER_SAVED,
            task,
            bytes,
            origin,
        }
    };
    for task in plan.tasks.keys() {
        let is_own = |&id: &StmtId| region.statements[id].carried && plan.owner[id] == task;
        let carried: Vec<StmtId> = region.statements.keys().filter(is_own).collect();
        buffers.extend((!carried.is_empty()).then(|| state(task, &carried, &Contents::Carried)));
    }
    for Partial { combine, updates, of } in &memory.partials {
        let &Reduced::Variables(reduction) = of else { continue };
        let contents = |places, is_total| Contents::Reduced { reduction, places, is_total };
        let totals = state(plan.owner[*combine], updates, &|places| contents(places, true));
        let (contents, task) = (contents(lay_out(updates).0, false), plan.owner[updates[0]]);
        buffers.push(Buffer { contents, flags: 0, task, bytes: totals.bytes, origin: nowhere });
        buffers.push(totals);
    }
    if let Some((task, calls)) = &plan.journal {
        let bytes = guard.word(&(calls.clone() * JOURNAL_ENTRY_BYTES));
        buffers.push(Buffer {
            contents: Contents::Private,
            flags: KPN_BUFFER_JOURNAL | KPN_BUFFER_PER_UNIT,
            task: *task,
            bytes,
            origin: nowhere,
        });
    }
    if let Some(log) = &plan.undo_log {
        let (task, bytes) = (log.task, guard.word(&log.unit_bytes));
        buffers.push(Buffer {
            contents: Contents::UndoLog,
            flags: KPN_BUFFER_PER_UNIT,
            task,
            bytes,
            origin: nowhere,
        });
    }
    buffers
}

/// A `kpn_lines`.
fn describe_lines(
    builder: &Builder,
    guard: &mut Guard,
    lifted: &Lifted,
    network: &Network,
    lines: &Lines,
) -> Value {
    let Lines { span, pitch, window, written, copy_in, .. } = lines;
    let (origin, bytes, pitch) = (guard.start(span), guard.length(span), guard.word(pitch));
    let mut edges =
        |it: &Window| [&it.start, &it.end].map(|edge| guard.word(&(edge.clone() - &span.start)));
    let [start, end] = edges(window);
    let mut by_task = builder.module.pointer().zero();
    if lines.has_halo(&network.region.symbols) {
        let tasks = network.plan.tasks.keys();
        let words =
            tasks.flat_map(|task| written.get(&task).map_or([builder.word(0); 2], &mut edges));
        by_task = abi::table(builder, &words.collect::<Vec<_>>());
    }
    let filling = match lifted.roots[span.base] {
        _ if !copy_in => abi::KPN_LINES_BLANK,
        Some(array) if lifted.removed.contains(&array) => abi::KPN_LINES_ZEROS,
        _ => abi::KPN_LINES_COPIED,
    };
    let mut filling = builder.word(filling.into());
    for margin in lines.margins(&network.region.symbols, &network.plan) {
        let overlaps = builder.compare(Predicate::LLVMIntSLT, guard.word(&margin), builder.word(0));
        filling = builder.select(overlaps, builder.word(KPN_LINES_NO_RING.into()), filling);
    }
    let words = record!(kpn_lines {
        origin: origin,
        bytes: bytes,
        pitch: pitch,
        window.start: start,
        window.end: end,
        filling: filling,
        written: by_task,
    });
    abi::table(builder, &words)
}

/// A task that all users of the cell are, or wait for. The first task is serial, so it is spared
/// the copying if it can be.
fn first_user(network: &Network, cell: CellId) -> TaskId {
    let users = network.users_of(cell);
    let leads =
        |first: &TaskId| users[1..].iter().all(|&it| network.plan.ancestors(it).contains(first));
    users.first().copied().filter(leads).unwrap_or(TaskId::FIRST)
}
