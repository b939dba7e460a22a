//! What the runtime needs to take back the draws of a task that runs ahead of an exit.

use super::abi;
use crate::lift::Lifted;
use crate::llvm::{Builder, Function, Opcode, Value};
use crate::program::{flow, known_callee, libc};
use kpn_network::{Effect, Network, TaskId};

/// Those of libc's functions that the task may call for random numbers.
pub struct Generators {
    task: Option<TaskId>,
    functions: Vec<Function>,
}

impl Generators {
    pub fn of(lifted: &Lifted, Network { region, plan, .. }: &Network) -> Self {
        let task = plan.task_drawing_ahead(region);
        let draws = lifted
            .instructions
            .iter()
            .filter(|&(id, _)| region.statements[id].effect == Effect::Random);
        let inside = |call: Value| {
            known_callee(call)
                .into_iter()
                .flat_map(Function::instructions)
                .filter(|it| it.is_call())
        };
        let calls = flow::reachable(draws.filter(|_| task.is_some()).map(|it| *it.1), inside);
        let is_called = |function: &Function| calls.iter().any(|it| it.callee() == Some(*function));
        let declared =
            libc::GENERATORS.iter().filter_map(|name| lifted.function.module().function(name));
        Self { task, functions: declared.filter(|it| !it.has_body()).filter(is_called).collect() }
    }

    pub fn task_flags(&self, id: TaskId) -> u32 {
        let flag = |it: &Function| {
            if it.name().ends_with("48") {
                abi::KPN_TASK_DRAWS_FROM_SEED
            } else {
                abi::KPN_TASK_DRAWS_FROM_TABLE
            }
        };
        abi::flags([(self.task == Some(id), self.functions.iter().map(flag).fold(0, |a, b| a | b))])
    }

    /// The run's `limit`, or 0 if another file has replaced one of them, and so has its state.
    pub fn confine(&self, builder: &Builder, limit: Value) -> Value {
        self.functions.iter().fold(limit, |limit, generator| {
            let is_libcs =
                builder.call_named("kpn1_is_in_libc", builder.module.word(), &[generator.value()]);
            builder.binary(Opcode::LLVMMul, limit, is_libcs)
        })
    }
}
