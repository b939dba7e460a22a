//! The tests at which a task gives up its batch: of addresses, of divisors and of trip counts.

use super::Emitter;
use crate::emit::abi;
use crate::llvm::{Block, Opcode, Predicate::*, Value};
use kpn_network::{Bound, Counting, Hazard, Interval, LoopId, StmtId};

/// The trips of one firing, about a twentieth of a second's worth. A call counts as its nanoseconds. Each batch that is given up in
/// vain doubles them this many times, for the rest of that entry to the loop.
const FIRST_TRIPS: i64 = 1 << 25;
const DOUBLINGS: i64 = 3;
const MOST_FAILURES: i64 = 12;
const WIDEST_ELEMENT: u32 = 8;

impl Emitter<'_> {
    fn give_up_if(&mut self, fails: Value) {
        let (failing, next) = (self.builder.add_block(), self.builder.add_block());
        self.builder.branch(fails, failing, next).mark_unlikely();
        self.builder.go_to(failing);
        self.builder.jump(self.finish);
        self.finish.phis()[0].add_incoming(self.builder.word(abi::FAILED), failing);
        self.builder.go_to(next);
    }

    pub(super) fn test_before(&mut self, id: StmtId, instruction: Value) {
        let network = self.shared.network;
        for bound in network.plan.bounds.iter().filter(|bound| bound.statement == id) {
            // Up to the size of an element, the subscript cannot spoil the alignment.
            let address = instruction.address().filter(|_| self.task.runs_ahead);
            let is_by_elements = |at: &Value| {
                at.is(Opcode::LLVMGetElementPtr)
                    && self.builder.module.size_of(at.indexed_type()) > 1
                    && instruction.alignment() <= WIDEST_ELEMENT
            };
            self.test_address(
                bound,
                address.filter(|at| !is_by_elements(at)).map_or(1, |_| instruction.alignment()),
            );
        }
        if self.task.runs_ahead && network.region.statements[id].hazard == Hazard::Division {
            self.test_division(instruction);
        }
        let statement = &network.region.statements[id];
        if let Some(trips) = self.trips.filter(|_| statement.is_dear()) {
            self.spend(trips, statement.cost as i64);
        }
    }

    fn test_address(&mut self, &Bound { address, base, range, .. }: &Bound, alignment: u32) {
        let lifted = self.shared.lifted;
        let address = &lifted.addresses[address];
        let [pointer, root] =
            [address.pointer, lifted.roots[base].expect("a fixed base")].map(|it| self.value(it));
        let factors: Vec<Value> = address.factors.iter().map(|&it| self.value(it)).collect();
        let (builder, mut fails) = (&self.builder, self.builder.module.int(1).zero());
        let mut bytes = builder.word(1);
        for factor in factors {
            let product =
                builder.intrinsic("llvm.umul.with.overflow", &[bytes, builder.to_word(factor)]);
            (bytes, fails) = (
                builder.field(product, 0),
                builder.binary(Opcode::LLVMOr, fails, builder.field(product, 1)),
            );
        }
        let most = i128::from(abi::last_position(builder.module));
        let range = range.meet(Interval::new(-most, most));
        let [first, length] = [range.low - address.start, range.high + 1 - range.low]
            .map(|it| builder.word(it as i64));
        let excess = builder.binary(
            Opcode::LLVMAnd,
            builder.freeze(builder.to_word(pointer)),
            builder.word(i64::from(alignment) - 1),
        );
        let offset = builder.subtract(builder.to_word(pointer), builder.to_word(root));
        // An address that the program never comes to may be poison.
        let offset = builder.subtract(builder.freeze(offset), first);
        for is_outside in [
            builder.is_not_zero(excess),
            builder.compare(LLVMIntUGT, bytes, length),
            builder.compare(LLVMIntUGT, offset, builder.subtract(length, bytes)),
        ] {
            fails = builder.binary(Opcode::LLVMOr, fails, is_outside);
        }
        self.give_up_if(fails);
    }

    fn test_division(&mut self, division: Value) {
        let [dividend, divisor] = [0, 1].map(|index| self.value(division.operand(index)));
        let (builder, ty) = (&self.builder, divisor.ty());
        let [dividend, divisor] = [dividend, divisor].map(|it| builder.freeze(it));
        let mut fails = builder.is_zero(divisor);
        if division.is(Opcode::LLVMSDiv) || division.is(Opcode::LLVMSRem) {
            let overflows = builder
                .field(builder.intrinsic("llvm.ssub.with.overflow", &[ty.zero(), dividend]), 1);
            let negates = builder.compare(LLVMIntEQ, divisor, ty.constant(-1));
            fails = builder.binary(
                Opcode::LLVMOr,
                fails,
                builder.binary(Opcode::LLVMAnd, overflows, negates),
            );
        }
        self.give_up_if(fails);
    }

    pub(super) fn grant_trips(&mut self) {
        if self.task.counted.is_empty() {
            return;
        }
        let (failures, wide) = (self.value(self.shared.failures), self.entry.module.int(64));
        let entry = &self.entry;
        let failures = entry.intrinsic(
            "llvm.umin",
            &[entry.cast(failures, wide, false), wide.constant(MOST_FAILURES)],
        );
        let doublings = entry.binary(Opcode::LLVMMul, failures, wide.constant(DOUBLINGS));
        let trips = entry.binary(Opcode::LLVMShl, wide.constant(FIRST_TRIPS), doublings);
        self.trips = Some(entry.variable_holding(trips));
    }

    /// At the header of a loop.
    pub(super) fn count_trip(&mut self, of: LoopId) {
        let (Some(trips), Some(&counting)) = (self.trips, self.task.counted.get(&of)) else {
            return;
        };
        self.spend(trips, 1);
        if counting == Counting::EachTrip {
            self.test_trips(trips);
        }
    }

    /// At the end of a block, which may lead into a loop.
    pub(super) fn test_entry(&mut self, block: Block) {
        let (lifted, region) = (self.shared.lifted, &self.shared.network.region);
        let is_entered = |(&of, &counting): (&LoopId, &Counting)| {
            counting == Counting::AtEntry
                && lifted.instructions[region.loops[of].entry] == block.terminator()
        };
        if let Some(trips) = self.trips.filter(|_| self.task.counted.iter().any(is_entered)) {
            self.test_trips(trips);
        }
    }

    fn spend(&self, trips: Value, count: i64) {
        let left = self.builder.read(trips);
        self.builder.store(self.builder.subtract(left, left.ty().constant(count)), trips);
    }

    fn test_trips(&mut self, trips: Value) {
        let left = self.builder.read(trips);
        self.give_up_if(self.builder.compare(LLVMIntSLT, left, left.ty().zero()));
    }
}
