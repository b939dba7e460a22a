//! The memory that can change, or be looked at, between any two instructions: by a signal or
//! interrupt handler, by another thread, or by a device.

use super::points_to::Targets;
use super::{Program, flow};
use crate::llvm::{Function, Opcode, Value};
use std::collections::HashSet;

impl Program {
    /// All that has escaped, and what the functions that other code may call can find from the
    /// variables that they name. `host` is taken not to interrupt itself.
    pub fn open_to_handlers(&self, host: Function) -> Targets {
        let (points_to, mut named) = (self.points_to(), Targets::unknown());
        let reached = self.reached_by_handlers(|function| function != host);
        // In the module's order, so that builds are reproducible.
        let functions = self.module.functions().into_iter();
        let functions = functions.filter(|it| *it != host && reached.contains(it));
        let operands = functions.flat_map(Function::instructions).flat_map(Value::operands);
        for address in operands.filter(|it| it.is_constant() && it.ty().holds_pointers()) {
            named.join(&points_to.targets(address), 0);
        }
        points_to.closure(&named)
    }

    /// Whether only `main` leads to `function`, and no jump or throw can land on the way.
    pub fn is_left_to_main(&self, function: Function) -> bool {
        let mut all = self.functions.iter().flat_map(|it| it.instructions());
        !self.reached_by_handlers(|_| true).contains(&function)
            && !all
                .any(|it| it.is(Opcode::LLVMLandingPad) || (it.is_call() && it.may_return_twice()))
    }

    /// From the functions that other code may call, through those that `is_followed` picks.
    fn reached_by_handlers(&self, is_followed: impl Fn(Function) -> bool) -> HashSet<Function> {
        let points_to = self.points_to();
        let is_handler =
            |&function: &Function| points_to.is_entry(function) && Some(function) != self.main();
        flow::reachable(self.functions.iter().copied().filter(is_handler), |function| {
            let calls = function.instructions().filter(|it| it.is_call() && is_followed(function));
            calls.flat_map(|call| points_to.callees(call).0).collect::<Vec<_>>()
        })
    }
}
