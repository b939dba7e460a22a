//! Tells the runtime what a later task will touch, so that its batches wait only where they meet.

use super::{Emitter, Shared};
use crate::llvm::{Builder, Opcode, Predicate, Value};
use kpn_network::{Claimed, LoopId, StmtId, TICK};

impl Emitter<'_> {
    /// Announces the accesses that a later task will make in `user`.
    pub(super) fn claims_for(&mut self, user: StmtId) {
        let Shared { lifted, network, .. } = self.shared;
        for claim in &network.memory.claims {
            let Claimed::Locations { reach, location_bytes } = claim.what else { continue };
            if claim.uses[0].statement != user || !self.task.runs.contains(&claim.statement) {
                continue;
            }
            let access = claim.uses[0].access(&network.region);
            let operand = access.operand.expect("a claimed access");
            let pointer = self.value(lifted.instructions[user].operand(operand));
            let root = self.value(lifted.roots[access.base].expect("a fixed base"));
            let (builder, word) = (&self.builder, |n: i128| self.builder.word(n as i64));
            let size = word(location_bytes);
            let phase = builder.binary(Opcode::LLVMURem, builder.to_word(root), size);
            // An address that the program never comes to use may be poison.
            let address = builder.freeze(builder.subtract(builder.to_word(pointer), phase));
            let [first, last] = [reach.start, reach.start + reach.bytes - 1].map(|byte| {
                builder.binary(Opcode::LLVMUDiv, builder.add(address, word(byte)), size)
            });
            let arguments = [self.firing, first, last, word(access.writes.into())];
            builder.call_named("kpn1_claim", builder.module.void(), &arguments);
        }
    }

    /// At the start of an iteration of a loop.
    pub(super) fn begin_step(&mut self, of: LoopId) {
        let (memory, module) = (&self.shared.network.memory, self.builder.module);
        if memory.steps != Some(of) {
            return;
        }
        if self.task.runs.contains(&memory.claims[0].statement) {
            self.builder.call_named("kpn1_claim_step", module.void(), &[self.firing]);
        } else if self.task.follows_claims {
            let goes_on =
                self.builder.call_named("kpn1_follow_step", module.word(), &[self.firing]);
            self.give_up_if(self.builder.is_zero(goes_on));
        }
    }

    /// Announces the rows whose pointers are known once `done` has run.
    pub(super) fn claim_rows_after(&mut self, done: StmtId) {
        let Shared { lifted, network, rows, .. } = self.shared;
        for claim in
            network.memory.claims.iter().filter(|it| self.task.runs.contains(&it.statement))
        {
            if let Claimed::Row { base, writes, .. } = claim.what
                && network.region.bases[base].pointer.unwrap_or(TICK) == done
            {
                let [start, bytes] = rows[&claim.statement];
                let [root, start, bytes] =
                    [lifted.roots[base].expect("a pointer"), start, bytes].map(|it| self.value(it));
                let hull = Hull::new(&self.entry, bytes, writes);
                let (builder, word) = (&self.builder, self.builder.module.word());
                let address = builder.add(builder.freeze(builder.to_word(root)), start);
                hull.extend(builder, address);
                let lists = self.entry.call_named("kpn1_lists_rows", word, &[self.firing]);
                builder.rarely(builder.is_not_zero(lists), || {
                    hull.claim(builder, self.firing, address, bytes)
                });
                self.hulls.push((hull, lists));
            }
        }
    }

    /// At the end of a firing that has not claimed its rows one by one.
    pub(super) fn claim_hulls(&self) {
        let builder = &self.builder;
        for (hull, lists) in &self.hulls {
            let [lowest, highest] = [hull.lowest, hull.highest].map(|it| builder.read(it));
            let has_rows = builder.compare(Predicate::LLVMIntULE, lowest, highest);
            builder.rarely(
                builder.binary(Opcode::LLVMAnd, has_rows, builder.is_zero(*lists)),
                || {
                    let gap = builder.subtract(highest, lowest);
                    let bytes = builder.intrinsic("llvm.uadd.sat", &[gap, hull.bytes]);
                    hull.claim(builder, self.firing, lowest, bytes)
                },
            );
        }
    }
}

/// Of the rows that one claim has come to in a firing.
pub(super) struct Hull {
    /// Variables, for where the rows start.
    lowest: Value,
    highest: Value,
    bytes: Value,
    writes: bool,
}

impl Hull {
    fn new(entry: &Builder, bytes: Value, writes: bool) -> Self {
        let [lowest, highest] = [-1, 0].map(|start| entry.variable_holding(entry.word(start)));
        Self { lowest, highest, bytes, writes }
    }

    fn extend(&self, builder: &Builder, address: Value) {
        for (variable, extreme) in [(self.lowest, "llvm.umin"), (self.highest, "llvm.umax")] {
            builder.store(builder.intrinsic(extreme, &[builder.read(variable), address]), variable);
        }
    }

    fn claim(&self, builder: &Builder, firing: Value, start: Value, bytes: Value) {
        let arguments = [firing, start, bytes, builder.word(self.writes.into())];
        builder.call_named("kpn1_claim_row", builder.module.void(), &arguments);
    }
}
