//! The memory that can change, or be looked at, between any two instructions: by a signal or
//! interrupt handler, by another thread, or by a device.

use super::Program;
use super::points_to::Targets;
use crate::llvm::{Function, Value};
use std::collections::HashSet;

impl Program {
    /// All that has escaped, and what the functions that other code may call can find from the
    /// variables that they name. `host` is taken not to interrupt itself.
    pub fn open_to_handlers(&self, host: Function) -> Targets {
        let points_to = self.points_to();
        let is_handler =
            |&function: &Function| points_to.is_entry(function) && Some(function) != self.main();
        let mut work: Vec<Function> = self.functions.iter().copied().filter(is_handler).collect();
        let (mut seen, mut named) = (HashSet::from([host]), Targets::unknown());
        while let Some(function) = work.pop() {
            if !seen.insert(function) {
                continue;
            }
            for instruction in function.instructions() {
                if instruction.is_call() {
                    work.extend(points_to.callees(instruction).0);
                }
                let is_address = |value: &Value| value.is_constant() && value.ty().holds_pointers();
                for address in instruction.operands().into_iter().filter(is_address) {
                    named.join(&points_to.targets(address), 0);
                }
            }
        }
        points_to.closure(&named)
    }
}
