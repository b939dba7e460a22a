//! The log of a task's writes in place: see `kpn_undo` in `runtime/abi.h`.

use super::{Emitter, Shared};
use crate::emit::abi::{self, field};
use crate::emit::buffers::Contents;
use crate::llvm::{Builder, Predicate, Value};
use kpn_network::{Reach, StmtId, TaskId, UndoLog};

/// The log's buffer, if that task keeps one.
fn buffer(shared: &Shared, id: TaskId) -> Option<usize> {
    shared.buffers.iter().position(|it| matches!(it.contents, Contents::UndoLog) && it.task == id)
}

/// Emits `run`, and undoes its writes if it fails. Returns its outcome.
pub(super) fn around(
    shared: &Shared,
    id: TaskId,
    builder: &Builder,
    firing: Value,
    run: impl FnOnce() -> Value,
) -> Value {
    let Some(buffer) = buffer(shared, id) else { return run() };
    let pointer = builder.module.pointer();
    let views = builder.load(pointer, field(builder, firing, abi::word!(kpn_firing.views)));
    let log = builder.load(pointer, field(builder, views, abi::words!(kpn_view) * buffer));
    let start = builder.at(log, UndoLog::COUNT_BYTES as u64);
    builder.store(builder.word(UndoLog::COUNT_BYTES as i64), log);
    let outcome = run();
    builder.rarely(
        builder.compare(Predicate::LLVMIntEQ, outcome, builder.word(abi::KPN_FAILED.into())),
        || {
            builder.call_named(
                "kpn1_undo",
                builder.module.void(),
                &[start, builder.advance(log, builder.load(builder.module.word(), log))],
            );
        },
    );
    outcome
}

impl Emitter<'_> {
    pub(super) fn log_old_bytes(&mut self, id: StmtId, instruction: Value) {
        let Some(buffer) = buffer(self.shared, self.id) else { return };
        let network = self.shared.network;
        let log = network.plan.undo_log.as_ref().expect("a log");
        for access in log
            .writes
            .iter()
            .filter(|used| used.statement == id)
            .map(|it| it.access(&network.region))
        {
            let Reach { start, bytes, .. } = access.reach.expect("a logged write");
            let pointer = self.value(instruction.operand(access.operand.expect("a logged write")));
            let (builder, word) = (&self.builder, |number: i128| self.builder.word(number as i64));
            let (address, room) = (builder.offset(pointer, word(start)), UndoLog::room_for(bytes));
            let (log, used) =
                (self.views[&buffer], builder.load(builder.module.word(), self.views[&buffer]));
            let entry = builder.advance(log, used);
            builder.copy_bytes(entry, address, word(bytes));
            let end = builder.advance(entry, word(room + UndoLog::HEADER_BYTES));
            let header_bytes =
                abi::words!(kpn_undo) as i128 * i128::from(builder.module.word_bits() / 8);
            let words = abi::record!(kpn_undo {
                address: address,
                bytes: word(bytes),
                room: word(room + UndoLog::HEADER_BYTES - header_bytes),
            });
            abi::fill(builder, builder.offset(end, word(-header_bytes)), &words);
            builder.store(builder.add(used, word(room + UndoLog::HEADER_BYTES)), log);
        }
    }
}
