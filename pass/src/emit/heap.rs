//! Tells the runtime what a unit allocates, so that it can bound the heap of the units in flight.

use super::abi;
use crate::lift::Lifted;
use crate::llvm::{Builder, Value};
use crate::program::libc;
use kpn_network::{Effect, Network, OUTER, StmtId, TaskId};

struct Allocation {
    /// The operands whose product is its size; `None` for a callee that allocates.
    factors: Option<Vec<u32>>,
    /// A unit makes it at most once, with a size that is fixed at the region's entry.
    is_known: bool,
    /// Another task may free it, so it can last until its whole batch has moved on.
    is_passed: bool,
}

fn heap_statements(network: &Network) -> impl Iterator<Item = StmtId> + '_ {
    let statements = network.region.statements.iter();
    statements.filter(|(_, statement)| statement.effect == Effect::Heap).map(|(id, _)| id)
}

impl Allocation {
    fn of(lifted: &Lifted, network: &Network, id: StmtId) -> Option<Self> {
        let (call, owner) = (lifted.instructions[id], &network.plan.owner);
        let factors = match libc::lookup(call) {
            Some(known) => Some(known.size_factors()?.collect()),
            None => None,
        };
        let is_fixed = |&operand: &u32| {
            let block = call.operand(operand).block();
            block.is_none_or(|block| lifted.blocks.values().all(|&inside| inside != block))
        };
        let is_known = network.region.loop_of(id) == OUTER
            && factors.as_ref().is_some_and(|factors: &Vec<u32>| factors.iter().all(is_fixed));
        let may_free = |other: StmtId| {
            let other = lifted.instructions[other];
            match libc::lookup(other) {
                Some(known) if known.allocates() => false,
                Some(_) => {
                    let freed = other.operand(0);
                    freed == call || !libc::lookup(freed).is_some_and(|known| known.allocates())
                }
                None => true,
            }
        };
        let is_passed =
            heap_statements(network).any(|other| owner[other] != owner[id] && may_free(other));
        Some(Self { factors, is_known, is_passed })
    }

    /// Saturates, as `calloc` may be asked for anything.
    fn bytes(&self, builder: &Builder, call: Value) -> Option<Value> {
        let factor = |&operand: &u32| builder.freeze(builder.to_word(call.operand(operand)));
        self.factors.as_ref()?.iter().map(factor).reduce(|a, b| {
            let product = builder.intrinsic("llvm.umul.with.overflow", &[a, b]);
            let (bytes, overflows) = (builder.field(product, 0), builder.field(product, 1));
            builder.select(overflows, builder.word(abi::KPN_UNKNOWN.into()), bytes)
        })
    }
}

fn allocations<'a>(
    lifted: &'a Lifted,
    network: &'a Network,
) -> impl Iterator<Item = (StmtId, Allocation)> + 'a {
    heap_statements(network).filter_map(|id| Some((id, Allocation::of(lifted, network, id)?)))
}

pub fn task_flags(lifted: &Lifted, network: &Network, task: TaskId) -> u32 {
    let own = allocations(lifted, network).filter(|&(id, _)| network.plan.owner[id] == task);
    own.fold(0, |flags, (_, Allocation { is_known, is_passed, .. })| {
        let varies = abi::flags([
            (!is_known, abi::KPN_TASK_SIZES_VARY),
            (!is_known && is_passed, abi::KPN_TASK_PASSES_VARIED),
        ]);
        flags | abi::KPN_TASK_ALLOCATES | varies
    })
}

/// The words of `kpn_heap`.
pub fn known_bytes(builder: &Builder, lifted: &Lifted, network: &Network) -> [Value; 2] {
    [true, false].map(|is_passed| {
        allocations(lifted, network)
            .filter(|(_, allocation)| allocation.is_known && allocation.is_passed == is_passed)
            .filter_map(|(id, allocation)| allocation.bytes(builder, lifted.instructions[id]))
            .fold(builder.word(0), |sum, bytes| builder.intrinsic("llvm.uadd.sat", &[sum, bytes]))
    })
}

/// Reports the size of `copy`, a task's call for a heap statement, if only the task can know it.
pub fn note(lifted: &Lifted, network: &Network, id: StmtId, copy: Value, firing: Value) {
    let Some(allocation) = Allocation::of(lifted, network, id).filter(|it| !it.is_known) else {
        return;
    };
    let builder = Builder::before(copy);
    if let Some(bytes) = allocation.bytes(&builder, copy) {
        let arguments = [firing, bytes, builder.word(allocation.is_passed.into())];
        builder.call_named("kpn1_note_allocation", builder.module.void(), &arguments);
    }
}
