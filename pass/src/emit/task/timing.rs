//! Under `--record-times`, tells the port how long each firing takes.

use super::Shared;
use crate::emit::abi::{self, field};
use crate::llvm::{Builder, Opcode, Predicate, Value};
use kpn_network::{Form, TaskId};

pub(super) fn around(
    shared: &Shared,
    id: TaskId,
    builder: &Builder,
    firing: Value,
    fire: impl FnOnce() -> Value,
) -> Value {
    let Some(identity) = shared.timed_as else { return fire() };
    let (module, kpn_network::Network { region, plan, .. }) = (builder.module, shared.network);
    let may_wait = !region.devices_of(plan.tasks[id].runs.iter().copied()).is_empty();
    let words = abi::record!(kpn_timed_task {
        network: i64::from(identity.word()),
        number: id.as_u32().into(),
        count: plan.tasks.len() as i64,
        may_wait: may_wait.into(),
    });
    let words = module.word().constant_array(&words.map(|it| module.word().constant(it)));
    let task = module.add_variable("kpn.timed", words).read_only_if(true);

    let began = builder.call_named("kpn_port_ticks", module.int(32), &[]);
    let outcome = fire();
    let read = |index| builder.load(module.word(), field(builder, firing, index));
    let units = read(abi::word!(kpn_firing.units));
    let (units, iterations) = match plan.tiling.as_ref().map(|tiling| &tiling.form) {
        Some(Form::Strips { .. }) => {
            let is_first = builder.is_zero(read(abi::word!(kpn_firing.first)));
            (units, builder.cast(is_first, module.word(), false))
        }
        // Of a batch's tiles, only the empty one at the start counts its units.
        Some(Form::Wavefront { .. }) if id != TaskId::FIRST => {
            let [from, to] = [abi::word!(kpn_firing.from), abi::word!(kpn_firing.to)].map(read);
            let is_empty =
                builder.cast(builder.compare(Predicate::LLVMIntEQ, from, to), module.word(), false);
            let counted = builder.binary(Opcode::LLVMMul, units, is_empty);
            (counted, counted)
        }
        _ => (units, units),
    };
    builder.call_named("kpn_port_time_firing", module.void(), &[task, began, units, iterations]);
    outcome
}
