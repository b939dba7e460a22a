//! What only a network that takes the place of its loop needs.

use crate::lift::Lifted;
use crate::llvm::{Function, Value};
use crate::program::pointers::trace;
use kpn_network::Interval;

/// Stands for the address of an array that has left the program. Only distances from it are used.
const NOWHERE: i64 = 1 << 16;

/// It may have to run while another network has the shared one.
pub fn arena(lifted: &Lifted, bytes: u64) -> Value {
    let module = lifted.function.module();
    let name = format!("{}.arena", lifted.function.name());
    module.add_variable(&name, module.int(8).array(bytes).zero()).aligned(64)
}

/// Once nothing names the arrays, LLVM deletes them.
pub fn forget_arrays(lifted: &Lifted, function: Function) {
    let module = function.module();
    let number = |operand: Value| {
        (operand.is_constant() && operand.ty().is_pointer()).then_some(())?;
        let [(root, offset)] = trace(module, operand, &|_| Interval::ALL, &|_| false)[..] else {
            return None;
        };
        (lifted.removed.contains(&root) && offset.low == offset.high)
            .then(|| module.number_as_pointer(NOWHERE + offset.low as i64))
    };
    for instruction in function.instructions().filter(|_| lifted.stands_alone()) {
        instruction.map_operands(number);
    }
}
