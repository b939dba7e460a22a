//! Who holds which bytes of a network.

use super::bytes::{Bytes, assume};
use crate::edit::Layout;
use crate::lift::Lifted;
use cranelift_entity::EntityRef;
use kpn_network::{
    CellId, Home, Lines, Network, Payload, Poly, Reduced, Span, StmtId, Storage, TaskId,
};
use std::collections::BTreeSet;

/// `struct journal_entry` in `runtime/effects.h`.
pub const JOURNAL_ENTRY_BYTES: i128 = 16;

pub struct Buffer {
    pub holds: Holds,
    pub kind: Kind,
    /// Otherwise a batch has one copy.
    pub per_unit: bool,
    /// The runtime fills it when a batch begins, or needs it until the batch is committed.
    pub is_prepared: bool,
    pub size: Poly,
    pub bytes: Bytes,
    pub writers: BTreeSet<usize>,
    pub readers: BTreeSet<usize>,
    pub window: Option<Window>,
}

/// What slides over a line buffer.
pub struct Window {
    /// From one position to the next.
    pub row_bytes: u64,
    /// The positions that it spans besides the current one: its lead-in and its lead-out.
    pub halo: u64,
    /// Whether `row_bytes` is no guess.
    pub is_constant: bool,
}

pub enum Holds {
    Values(Vec<StmtId>),
    Cells(Vec<CellId>),
    OutputResults,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Values in the order in which they are produced.
    Fifo,
    /// Copies of an array that its owner goes on to overwrite.
    Snapshot,
    /// An array that lives in the slot.
    Private {
        copied_out: bool,
    },
    /// The program's own array, which takes no room and needs no space.
    InPlace,
    State {
        relocated: bool,
        saved: bool,
    },
    Journal,
    /// A frame that has shrunk to the rows in flight, which lie outside the slots.
    Lines,
    /// Results that pass from tile to tile: a wavefront's in the slot, and others on the stack.
    Kept {
        in_slot: bool,
    },
}

impl Kind {
    /// Whether it has copies that are written back, and whether it has one in each slot.
    pub fn homes(self) -> (bool, bool) {
        match self {
            Self::InPlace | Self::Lines => (false, false),
            Self::State { relocated, saved } => (relocated, saved),
            Self::Kept { in_slot } => (false, in_slot),
            Self::Private { copied_out } => (copied_out, true),
            Self::Fifo | Self::Snapshot | Self::Journal => (false, true),
        }
    }
}

impl Buffer {
    /// The task that claims its space and the one that frees it, if it passes data between tasks.
    pub fn ends(&self) -> Option<(usize, usize)> {
        let mut users = self.writers.union(&self.readers);
        users.next().copied().zip(users.last().copied())
    }
}

/// Those that the emitter describes to the runtime, in its order, and then the arrays used in place.
pub fn of(lifted: &Lifted, network: &Network) -> Vec<Buffer> {
    let Network { region, memory, plan, .. } = network;
    let buffer = |holds, kind, size: Poly, writers: &[TaskId], readers: &[TaskId]| Buffer {
        holds,
        kind,
        per_unit: !matches!(kind, Kind::State { .. }),
        is_prepared: matches!(kind, Kind::State { .. } | Kind::Journal | Kind::Kept { .. }),
        bytes: Bytes::of(&size, &region.symbols),
        size,
        window: None,
        writers: writers.iter().map(|task| task.index()).collect(),
        readers: readers.iter().map(|task| task.index()).collect(),
    };
    let of_cell = |cell: CellId, kind, size| {
        let tasks = |writes: bool| -> Vec<TaskId> {
            let uses = memory.cells[cell].uses.iter();
            uses.filter(|used| used.access(region).writes == writes)
                .map(|used| plan.owner[used.statement])
                .collect()
        };
        buffer(Holds::Cells(vec![cell]), kind, size, &tasks(true), &tasks(false))
    };
    let length = |span: &Span| span.end.clone() - &span.start;

    let mut buffers = Vec::new();
    for channel in &plan.channels {
        let (holds, kind) = match &channel.payload {
            Payload::Values(values) => (Holds::Values(values.clone()), Kind::Fifo),
            Payload::Snapshot { index, .. } => {
                (Holds::Cells(vec![memory.snapshots[*index].cell]), Kind::Snapshot)
            }
        };
        buffers.push(buffer(holds, kind, channel.unit_bytes.clone(), &[channel.from], &channel.to));
    }
    for home in &plan.homes {
        buffers.push(match *home {
            Home::Slot { cell, ref span, ref per_unit, copy_in, copy_out } => {
                let size = per_unit.clone().unwrap_or_else(|| length(span));
                let mut slot = of_cell(cell, Kind::Private { copied_out: copy_out }, size);
                slot.readers.extend(memory.combine_of(cell).map(|id| plan.owner[id].index()));
                Buffer { per_unit: per_unit.is_some(), is_prepared: copy_in || copy_out, ..slot }
            }
            Home::Task { owner, ref cells, ref span, relocated, saved } => {
                let kind = Kind::State { relocated, saved };
                buffer(Holds::Cells(cells.clone()), kind, length(span), &[owner], &[owner])
            }
            Home::Lines(Lines { cell, ref pitch, ref window, copy_in, .. }) => {
                let lines = of_cell(cell, Kind::Lines, window.end.clone() - &window.start);
                let row_bytes = (assume(pitch, &region.symbols) as u64).max(1);
                let halo = lines.bytes.assumed.div_ceil(row_bytes).saturating_sub(1);
                let window = Window { row_bytes, halo, is_constant: pitch.degree() == 0 };
                Buffer { window: Some(window), is_prepared: copy_in, ..lines }
            }
        });
    }
    let bytes_of = |values: &[StmtId]| {
        let mut layout = Layout::default();
        for &id in values {
            layout.add(lifted.function.module(), lifted.instructions[id].ty());
        }
        Poly::from(i128::from(layout.bytes))
    };
    if let Some(tiling) = plan.tiling.as_ref().filter(|tiling| !tiling.kept.is_empty()) {
        let kept: Vec<StmtId> = tiling.kept.iter().copied().collect();
        let (size, owners) = (bytes_of(&kept), [plan.owner[kept[0]]]);
        let kind = Kind::Kept { in_slot: tiling.is_wavefront() };
        buffers.push(buffer(Holds::Values(kept), kind, size, &owners, &owners));
    }
    for task in plan.tasks.keys() {
        let is_own = |&id: &StmtId| region.statements[id].carried && plan.owner[id] == task;
        let carried: Vec<StmtId> = region.statements.keys().filter(is_own).collect();
        if !carried.is_empty() {
            let (kind, size) = (Kind::State { relocated: true, saved: true }, bytes_of(&carried));
            buffers.push(buffer(Holds::Values(carried), kind, size, &[task], &[task]));
        }
    }
    for partial in memory.partials.iter().filter(|it| matches!(it.of, Reduced::Variables(_))) {
        let [maker, combiner] = [partial.updates[0], partial.combine].map(|id| [plan.owner[id]]);
        let (holds, size) = (|| Holds::Values(partial.updates.clone()), bytes_of(&partial.updates));
        let part =
            buffer(holds(), Kind::Private { copied_out: false }, size.clone(), &maker, &combiner);
        let total = Kind::State { relocated: true, saved: true };
        buffers.extend([
            Buffer { per_unit: false, ..part },
            buffer(holds(), total, size, &combiner, &combiner),
        ]);
    }
    if let Some((task, calls)) = &plan.journal {
        let size = calls.clone() * JOURNAL_ENTRY_BYTES;
        buffers.push(buffer(Holds::OutputResults, Kind::Journal, size, &[*task], &[]));
    }
    if let Some(log) = &plan.undo_log {
        let cells: BTreeSet<CellId> =
            log.writes.iter().filter_map(|&it| memory.cell_of(it)).collect();
        let holds = Holds::Cells(cells.into_iter().collect());
        buffers.push(buffer(holds, Kind::Journal, log.unit_bytes.clone(), &[log.task], &[]));
    }
    let in_place = memory.cells.iter().filter(|&(id, cell)| {
        matches!(cell.storage, Storage::InPlace { .. } | Storage::Overlapping | Storage::Windowed)
            && plan.lines().all(|lines| lines.cell != id)
    });
    let in_place = in_place.map(|(id, _)| of_cell(id, Kind::InPlace, Poly::default()));
    buffers.extend(in_place.filter(|buffer| buffer.ends().is_some()));
    buffers
}
