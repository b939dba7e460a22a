//! A task's statements, with what the runtime needs around input, output and `errno`.

use super::Emitter;
use crate::emit::abi::{self, field};
use crate::emit::errno::Word;
use crate::emit::heap;
use crate::llvm::{Opcode, Place, Predicate, Value};
use crate::program::libc::{self, Delivery};
use kpn_network::{Effect, StmtId};

impl Emitter<'_> {
    pub(super) fn statement(&mut self, id: StmtId, instruction: Value) -> Value {
        let network = self.shared.network;
        let statement = &network.region.statements[id];
        if statement.effect == Effect::InputCheck {
            return self.may_read(id, instruction.operand(0));
        }
        let moved = self.moved_operands(id);
        let mut copy = self.copy(instruction);
        moved.into_iter().for_each(|(operand, pointer)| copy.set_operand(operand, pointer));
        // A partial result may overflow where the total does not.
        let is_partial = |load: Value| {
            let id = self.shared.lifted.statements.get(&load);
            network.memory.partials.iter().any(|it| id.is_some_and(|id| it.updates.contains(id)))
        };
        if instruction.operands().into_iter().any(is_partial) {
            copy.drop_overflow_flags();
        }
        if statement.bails_out {
            copy = self.give_up_on_cold_path(copy);
        }
        if statement.effect == Effect::Heap {
            heap::note(self.shared.lifted, network, id, copy, self.firing);
        }
        if statement.effect == Effect::Output && network.plan.journal.is_some() {
            let module = self.builder.module;
            self.builder.call_named(
                "kpn1_journal",
                module.void(),
                &[self.firing, self.builder.cast(copy, module.int(64), true)],
            );
        }
        if statement.effect == Effect::Input && self.shared.logs_input {
            self.log_input(id, instruction, copy);
        }
        if statement.sets_errno && self.stamps.are_needed() {
            self.stamp_errno(id);
        }
        copy
    }

    fn may_read(&mut self, check: StmtId, bytes: Value) -> Value {
        let (shared, module) = (self.shared, self.builder.module);
        if !shared.network.plan.reads_ahead(&shared.network.region) {
            return module.int(1).constant(1);
        }
        let effect = |id: StmtId| shared.network.region.statements[id].effect;
        let is_input = |id: StmtId| effect(id) == Effect::Input;
        let mut later = shared.lifted.instructions.iter().filter(|&(id, _)| id > check);
        if let Some((id, open)) = later.find(|&(id, _)| effect(id).is_external())
            && effect(id) == Effect::OwnInput
        {
            let path = self.moved_operands(id).into_iter().find(|&(operand, _)| operand == 0);
            let path = path.map_or_else(|| self.value(open.operand(0)), |(_, moved)| moved);
            let arguments = [self.value(shared.description), path];
            return self.builder.is_not_zero(self.builder.call_named(
                "kpn1_may_open",
                module.word(),
                &arguments,
            ));
        }
        let (input, _) = shared
            .lifted
            .streams
            .iter()
            .find(|&&(call, _)| call > check && is_input(call))
            .expect("an input after its check");
        let [description, stream, bytes] =
            [shared.description, shared.stream_of[input], bytes].map(|value| self.value(value));
        let builder = &self.builder;
        let place = field(builder, stream, abi::word!(kpn_stream.credit));
        let credit = builder.load(module.word(), place);
        builder.store(builder.subtract(credit, bytes), place);
        let answer = builder.variable_holding(builder.word(1));
        builder.rarely(builder.compare(Predicate::LLVMIntUGE, bytes, credit), || {
            builder.store(
                builder.call_named("kpn1_may_read", module.word(), &[description, stream, bytes]),
                answer,
            );
        });
        builder.is_not_zero(builder.read(answer))
    }

    fn log_input(&mut self, id: StmtId, original: Value, call: Value) {
        let Some(delivery) = libc::lookup(original).and_then(|call| call.delivery) else { return };
        let stream = self.value(self.shared.stream_of[&id]);
        let builder = &self.builder;
        let size = || builder.to_word(call.operand(1));
        let (name, arguments) = match delivery {
            Delivery::Byte => ("kpn1_log_byte", vec![stream, builder.to_word(call)]),
            Delivery::Line => ("kpn1_log_line", vec![stream, call, size()]),
            Delivery::Items => {
                let bytes = builder.binary(Opcode::LLVMMul, size(), builder.to_word(call));
                ("kpn1_log", vec![stream, call.operand(0), bytes])
            }
        };
        builder.call_named(name, builder.module.void(), &arguments);
    }

    fn stamp_errno(&mut self, setter: StmtId) {
        let (builder, module) = (&self.builder, self.builder.module);
        let errno = self.entry.call_named("__errno_location", module.pointer(), &[]);
        // The same on every call, so that LLVM keeps only one.
        ["nounwind", "willreturn", "memory"]
            .iter()
            .for_each(|attribute| errno.add_to_call(Place::Whole, attribute));
        let (now, unset) = (
            builder.load(module.int(32), errno),
            module.int(32).constant(abi::KPN_ERRNO_UNSET.into()),
        );
        builder.rarely(builder.compare(Predicate::LLVMIntNE, now, unset), || {
            let word = |word: Word| match word {
                Word::Position(position) => builder.word(position.into()),
                Word::Iteration(of) => builder.read(self.iterations[&of]),
            };
            let words: Vec<Value> = self.stamps.of(setter).into_iter().map(word).collect();
            let stamp = abi::table(builder, &words);
            builder.call_named(
                "kpn1_note_errno",
                module.void(),
                &[self.firing, stamp, builder.word(words.len() as i64)],
            );
        });
    }

    /// For the only task that may set `errno`.
    pub(super) fn hand_over_errno(&mut self) {
        let (builder, statements) = (&self.builder, &self.shared.network.region.statements);
        if !self.stamps.are_needed() && self.task.runs.iter().any(|&id| statements[id].sets_errno) {
            builder.call_named(
                "kpn1_note_errno",
                builder.module.void(),
                &[self.firing, builder.module.pointer().zero(), builder.word(0)],
            );
        }
    }
}
