//! The tests at which a task gives up its batch: of addresses, divisors, trip counts and cold paths.

use super::{Emitter, ranges};
use crate::emit::{abi, bail_outs};
use crate::llvm::{Block, Builder, Opcode, Predicate::*, Value};
use kpn_network::{Bound, Counting, Hazard, Interval, LoopId, OUTER, StmtId};

/// The trips of one firing, about a twentieth of a second's worth. A call counts as its nanoseconds. Each batch that is given up in
/// vain doubles them this many times, for the rest of that entry to the loop.
const FIRST_TRIPS: i64 = 1 << 25;
const DOUBLINGS: i64 = 3;
const MOST_FAILURES: i64 = 12;
const WIDEST_ELEMENT: u32 = 8;

impl Emitter<'_> {
    pub(super) fn give_up_if(&mut self, fails: Value) {
        let (failing, next) = (self.builder.add_block(), self.builder.add_block());
        self.builder.branch(fails, failing, next).mark_unlikely();
        self.builder.go_to(failing);
        self.builder.jump(self.finish);
        self.finish.phis()[0].add_incoming(self.builder.word(abi::KPN_FAILED.into()), failing);
        self.builder.go_to(next);
    }

    /// Returns the call that takes the place of `call`.
    pub(super) fn give_up_on_cold_path(&mut self, call: Value) -> Value {
        let flag = self.entry.variable_holding(self.entry.module.int(8).zero());
        let hot = self.shared.hot_copies.redirect(call, flag).expect("a copy of the callee");
        self.give_up_if(bail_outs::is_set(&self.builder, flag));
        hot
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

    fn test_address(&mut self, &Bound { address, base, range, end, .. }: &Bound, alignment: u32) {
        let lifted = self.shared.lifted;
        let address = &lifted.addresses[address];
        let [pointer, root] =
            [address.pointer, lifted.roots[base].expect("a fixed base")].map(|it| self.value(it));
        let factors: Vec<Value> = address.factors.iter().map(|&it| self.value(it)).collect();
        let end = end.map(|end| self.value(self.shared.limits[&end]));
        let (builder, mut fails) = (&self.builder, self.builder.module.int(1).zero());
        let most = i128::from(abi::last_position(builder.module));
        let range = range.meet(Interval::new(-most, most));
        let [first, length] = [range.low - address.start, range.high + 1 - range.low];
        let (entry, fixed_length) = (&self.entry, length);
        let length = end.map_or(entry.word(length as i64), |end| {
            let rest = entry.intrinsic("llvm.usub.sat", &[end, entry.word(range.low as i64)]);
            entry.intrinsic("llvm.umin", &[rest, entry.word(length as i64)])
        });
        let offset = builder.subtract(builder.to_word(pointer), builder.to_word(root));
        let offset = builder.subtract(offset, builder.word(first as i64));
        if let (&[bytes], 1) = (&factors[..], alignment)
            && let Some(bytes) =
                bytes.as_int().map(i128::from).filter(|it| (0..=fixed_length).contains(it))
        {
            if end.is_some() {
                ranges::require(builder, builder.word(bytes as i64), length);
            }
            let most = entry.subtract(length, entry.word(bytes as i64));
            return ranges::require(builder, offset, most);
        }
        let mut bytes = builder.word(1);
        for factor in factors {
            let product =
                builder.intrinsic("llvm.umul.with.overflow", &[bytes, builder.to_word(factor)]);
            (bytes, fails) = (
                builder.field(product, 0),
                builder.binary(Opcode::LLVMOr, fails, builder.field(product, 1)),
            );
        }
        let excess = builder.binary(
            Opcode::LLVMAnd,
            builder.freeze(builder.to_word(pointer)),
            builder.word(i64::from(alignment) - 1),
        );
        // An address that the program never comes to may be poison.
        let offset = builder.freeze(offset);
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
        self.give_up_if(would_trap(&self.builder, division, dividend, divisor));
    }

    /// At the header of a loop.
    pub(super) fn limit_trips(&mut self, of: LoopId) {
        let (network, zero) = (self.shared.network, self.builder.word(0));
        if of == OUTER {
            let own = network
                .region
                .limited_loops()
                .filter(|&(_, test)| network.plan.owner[test] == self.id);
            self.limited = own.map(|(id, _)| (id, self.builder.variable_holding(zero))).collect();
        }
        if let Some(&(_, trips)) = self.limited.iter().find(|&&(id, _)| id == of) {
            let most = self.value(
                self.shared.limits[&network.region.trip_limit.as_ref().expect("a limit").most],
            );
            let begun = self.builder.read(trips);
            self.builder.store(self.builder.add(begun, self.builder.word(1)), trips);
            self.give_up_if(self.builder.compare(LLVMIntUGE, begun, most));
        }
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

/// Whether `division` would trap on these operands.
pub fn would_trap(builder: &Builder, division: Value, dividend: Value, divisor: Value) -> Value {
    let ([dividend, divisor], ty) =
        ([dividend, divisor].map(|it| builder.freeze(it)), divisor.ty());
    if !division.is(Opcode::LLVMSDiv) && !division.is(Opcode::LLVMSRem) {
        return builder.is_zero(divisor);
    }
    let negation = builder.intrinsic("llvm.ssub.with.overflow", &[ty.zero(), dividend]);
    let negates = builder.compare(LLVMIntEQ, divisor, ty.constant(-1));
    let overflows = builder.binary(Opcode::LLVMAnd, builder.field(negation, 1), negates);
    builder.binary(Opcode::LLVMOr, builder.is_zero(divisor), overflows)
}
