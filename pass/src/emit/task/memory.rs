//! A task's buffers: sending and receiving, snapshots, claims, and accesses to cells that have moved.

use super::{Emitter, Shared};
use crate::emit::abi::{self, field};
use crate::emit::buffers::{Buffer, Contents};
use crate::llvm::{Opcode, Predicate, Type, Value};
use crate::program::pointers::trace;
use kpn_network::{BaseId, CellId, Interval, OUTER, StmtId, Task, TaskId, Use};
use std::collections::BTreeSet;

const MOST_VALUE_ALIGNMENT: u32 = 8;

/// A fixed base pointer that a task accesses memory through.
pub(super) struct Root {
    pub pointer: Value,
    /// The task reaches what it changes there through this pointer alone.
    pub is_sole_way: bool,
    pub bytes: Option<u64>,
}

pub(super) fn roots(shared: &Shared, task: &Task) -> Vec<Root> {
    let (lifted, region, memory) = (shared.lifted, &shared.network.region, &shared.network.memory);
    let used: BTreeSet<BaseId> = task
        .runs
        .iter()
        .flat_map(|&id| &region.statements[id].accesses)
        .map(|access| access.base)
        .collect();
    // LLVM cannot see where a pointer comes from once it has been through a buffer.
    let buffered =
        task.receives.iter().chain(task.runs.iter().filter(|&&id| region.statements[id].carried));
    let pointers = buffered
        .chain(shared.network.plan.tiling.iter().flat_map(|tiling| &tiling.kept))
        .filter_map(|&id| lifted.instructions.get(id).copied())
        .filter(|value| value.ty().is_pointer());
    let hidden: Vec<Value> = pointers
        .flat_map(|pointer| {
            trace(lifted.function.module(), pointer, &|_| Interval::ALL, &|_| false)
        })
        .map(|(root, _)| root)
        .collect();
    let accesses = || task.runs.iter().flat_map(|&id| &region.statements[id].accesses);
    let is_shared_with_device = |base| {
        let mut own = task.runs.iter().map(|&id| &region.statements[id]);
        own.any(|it| it.effect.device().is_some() && it.accesses.iter().any(|it| it.base == base))
    };
    let root = |base: BaseId| {
        let data = &region.bases[base];
        let pointer =
            lifted.roots[base].filter(|pointer| !pointer.is_constant() && data.is_fixed())?;
        let is_entangled = memory.cells.iter().any(|(id, cell)| {
            cell.base == base && memory.overlapping_pairs().any(|&(a, b)| a == id || b == id)
        });
        // An allocation may have failed.
        let bytes = data.size.filter(|_| {
            lifted.boundary.argument(pointer).unwrap_or(pointer).is(Opcode::LLVMAlloca)
        });
        Some(Root {
            pointer,
            is_sole_way: !is_entangled
                && !hidden.contains(&pointer)
                && !is_shared_with_device(base)
                && !accesses().any(|it| it.base == base && it.pointee.is_some())
                && !pointer.is(Opcode::LLVMSelect),
            bytes,
        })
    };
    used.into_iter().filter_map(root).collect()
}

/// The indices of the buffers that a task uses.
pub(super) fn buffers(shared: &Shared, id: TaskId) -> Vec<usize> {
    let task = &shared.network.plan.tasks[id];
    let has = |statement: &StmtId| {
        task.receives.contains(statement)
            || (task.runs.contains(statement) && shared.network.plan.owner[*statement] == id)
    };
    let is_used = |buffer: &Buffer| match &buffer.contents {
        Contents::Values(values) => values.iter().any(has),
        Contents::Snapshots { statement, .. } => has(statement),
        Contents::Cells { cells, .. } => cells
            .iter()
            .flat_map(|&cell| &shared.network.memory.cells[cell].uses)
            .any(|used| shared.network.plan.owner[used.statement] == id),
        Contents::Carried(places) => places.iter().any(|(phi, _)| task.runs.contains(phi)),
        Contents::Kept { places, .. } => places.iter().any(|(kept, _)| has(kept)),
        Contents::UndoLog | Contents::Reduced { is_total: false, .. } => buffer.task == id,
        Contents::Private | Contents::Reduced { .. } => false,
    };
    (0..shared.buffers.len()).filter(|&index| is_used(&shared.buffers[index])).collect()
}

/// What can always be read from the start of a buffer.
pub(super) fn sure_bytes(buffer: &Buffer) -> Option<u64> {
    buffer.bytes.as_int()?.try_into().ok()
}

impl Emitter<'_> {
    /// Called at the start of the unit, before it is counted.
    pub(super) fn open_buffers(&mut self) {
        for (index, buffer) in self.shared.buffers.iter().enumerate() {
            let Some(&view) = self.views.get(&index) else { continue };
            let Contents::Cells { cells, copy } = &buffer.contents else {
                self.cursors.insert(index, self.entry.variable_holding(self.entry.word(0)));
                continue;
            };
            let mut start = view;
            if let Some(stride) = copy.stride {
                let stride = self.value(stride);
                start = self.builder.advance(
                    view,
                    self.builder.binary(
                        Opcode::LLVMMul,
                        self.builder.read(self.iterations[&OUTER]),
                        stride,
                    ),
                );
            }
            self.moved.extend(cells.iter().map(|&cell| (cell, (index, start))));
            if buffer.flags & abi::KPN_BUFFER_COPY_OUT != 0 {
                self.last_written.push((index, self.entry.variable_holding(view.ty().zero())));
            }
        }
    }

    /// Tells the runtime which copies were written last. Another task may have written a later one.
    pub(super) fn close_buffers(&mut self) {
        let builder = &self.builder;
        for &(index, variable) in &self.last_written {
            let views = builder.load(
                builder.module.pointer(),
                field(builder, self.firing, abi::word!(kpn_firing.views)),
            );
            let place =
                field(builder, views, abi::words!(kpn_view) * index + abi::word!(kpn_view.last));
            let (theirs, ours) =
                (builder.load(builder.module.pointer(), place), builder.read(variable));
            builder.store(
                builder.select(builder.compare(Predicate::LLVMIntUGT, ours, theirs), ours, theirs),
                place,
            );
        }
    }

    fn channel_of(&self, id: StmtId) -> Option<usize> {
        self.shared.buffers.iter().position(
            |buffer| matches!(&buffer.contents, Contents::Values(values) if values.contains(&id)),
        )
    }

    /// Returns the place of the next item, and steps over it.
    fn next_in(&mut self, channel: usize, bytes: Value) -> Value {
        let offset = self.builder.read(self.cursors[&channel]);
        self.builder.store(self.builder.add(offset, bytes), self.cursors[&channel]);
        self.builder.advance(self.views[&channel], offset)
    }

    fn next_value(&mut self, channel: usize, id: StmtId) -> Value {
        self.next_in(
            channel,
            self.builder.word(self.shared.network.region.statements[id].result_bytes.into()),
        )
    }

    /// A channel starts on a cache line, and its values are packed. Some processors have to move a
    /// value byte by byte unless they are told better.
    fn alignment_in(&self, channel: usize) -> u32 {
        let Contents::Values(values) = &self.shared.buffers[channel].contents else { return 1 };
        let sizes = values.iter().map(|&id| self.shared.network.region.statements[id].result_bytes);
        1 << sizes.fold(MOST_VALUE_ALIGNMENT, |all, size| all | size).trailing_zeros()
    }

    pub(super) fn send(&mut self, id: StmtId, value: Value) {
        if let Some(channel) =
            self.channel_of(id).filter(|_| self.shared.network.plan.owner[id] == self.id)
        {
            let place = self.next_value(channel, id);
            self.builder.store(value, place).aligned(self.alignment_in(channel));
        }
    }

    pub(super) fn receive(&mut self, id: StmtId, ty: Type) -> Value {
        let channel = self.channel_of(id).expect("a channel for each received value");
        let place = self.next_value(channel, id);
        self.builder.load(ty, place).aligned(self.alignment_in(channel))
    }

    /// Makes or finds the copies that are due just before `anchor`.
    pub(super) fn snapshots_before(&mut self, anchor: StmtId) {
        let Shared { lifted, network, buffers, .. } = self.shared;
        for (index, buffer) in buffers.iter().enumerate() {
            let Contents::Snapshots { statement, cell, copy } = &buffer.contents else { continue };
            let is_due = network
                .memory
                .snapshots
                .iter()
                .any(|snapshot| snapshot.statement == *statement && snapshot.before == anchor);
            if !is_due || !self.views.contains_key(&index) {
                continue;
            }
            let [start, length, stride] = [copy.start, copy.length, copy.stride.expect("a stride")]
                .map(|size| self.value(size));
            let place = self.next_in(index, stride);
            if buffer.task == self.id {
                let root = self
                    .moved_root(*cell)
                    .unwrap_or_else(|| self.value(lifted.roots[copy.base].expect("a fixed base")));
                self.builder.copy_bytes(place, self.builder.offset(root, start), length);
            } else {
                self.snapshots.insert(
                    *statement,
                    self.builder.offset(place, self.builder.subtract(start.ty().zero(), start)),
                );
            }
        }
    }

    /// Where the base pointer would be if the cell had always been in its new home.
    fn moved_root(&mut self, cell: CellId) -> Option<Value> {
        let &(index, place) = self.moved.get(&cell)?;
        let Contents::Cells { copy, .. } = &self.shared.buffers[index].contents else {
            return None;
        };
        let start = self.value(copy.start);
        Some(self.builder.offset(place, self.builder.subtract(start.ty().zero(), start)))
    }

    /// The operands of a statement that must point elsewhere, with their new values.
    pub(super) fn moved_operands(&mut self, id: StmtId) -> Vec<(u32, Value)> {
        let Shared { lifted, network, .. } = self.shared;
        let (statement, instruction) = (&network.region.statements[id], lifted.instructions[id]);
        let is_chosen = statement.choice.is_some();
        let mut moves = Vec::new();
        for (index, access) in statement.accesses.iter().enumerate() {
            let used = Use { statement: id, index };
            let snapshot =
                network.memory.snapshots.iter().find(|snapshot| snapshot.readers.contains(&used));
            let cell = snapshot
                .map(|snapshot| snapshot.cell)
                .or_else(|| network.memory.cell_of(used))
                .expect("a cell for each access");
            let Some(new_root) = snapshot
                .and_then(|snapshot| self.snapshots.get(&snapshot.statement).copied())
                .or_else(|| self.moved_root(cell))
            else {
                continue;
            };
            let operand = access.operand.expect("only movable cells move");
            moves.push((operand, lifted.roots[access.base].expect("a fixed base"), new_root));
            if let Some(&(buffer, place)) = self.moved.get(&cell).filter(|_| access.writes)
                && let Some(&(_, last)) =
                    self.last_written.iter().find(|&&(index, _)| index == buffer)
            {
                self.builder.store(place, last);
            }
        }
        if let Some(&(operand, ..)) = moves.first().filter(|_| is_chosen) {
            let [root, new_root] = self.chosen_roots(id, &moves);
            return vec![(
                operand,
                self.rebased(instruction.operand(operand), None, root, new_root),
            )];
        }
        let rebase = |(operand, root, new_root): (u32, Value, Value)| {
            let own = self.value(root);
            (operand, self.rebased(instruction.operand(operand), Some(root), own, new_root))
        };
        moves.into_iter().map(rebase).collect()
    }

    /// The root that a statement's address is derived from this time, and where that has moved to.
    fn chosen_roots(&mut self, id: StmtId, moves: &[(u32, Value, Value)]) -> [Value; 2] {
        let lifted = self.shared.lifted;
        let number = self.value(lifted.choices.of(lifted.instructions[id]).expect("a choice"));
        let mut chosen: Option<[Value; 2]> = None;
        for root in lifted.choices.roots_of(lifted.instructions[id]) {
            let index = lifted.choices.roots.iter().position(|&it| it == root).expect("a root");
            let own = self.value(root);
            let pair = [own, moves.iter().find(|it| it.1 == root).map_or(own, |it| it.2)];
            let is_it = self.builder.compare(
                Predicate::LLVMIntEQ,
                number,
                number.ty().constant(index as i64),
            );
            chosen = Some(chosen.map_or(pair, |others| {
                [0, 1].map(|at| self.builder.select(is_it, pair[at], others[at]))
            }));
        }
        chosen.expect("a choice has roots")
    }

    /// `pointer` as it would be if its root were `new_root`. The task's own value of that root is
    /// `own_root`, and the region function's is `root` if it is always the same.
    fn rebased(
        &mut self,
        pointer: Value,
        root: Option<Value>,
        own_root: Value,
        new_root: Value,
    ) -> Value {
        if Some(pointer) == root {
            return new_root;
        }
        if pointer.is_instruction() && pointer.is(Opcode::LLVMGetElementPtr) {
            let from = self.rebased(pointer.operand(0), root, own_root, new_root);
            let copy = self.copy(pointer);
            copy.set_operand(0, from);
            return copy;
        }
        let [pointer, root] =
            [self.value(pointer), own_root].map(|address| self.builder.to_word(address));
        self.builder.offset(new_root, self.builder.subtract(pointer, root))
    }
}
