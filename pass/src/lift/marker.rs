//! Calls that stand in a region function for what only the plan can decide. The emitter replaces
//! them all.

use crate::llvm::{Builder, Function, Place, Value};

/// Starts each unit, and names the values that the host's loop needs to go on from there.
pub const STATE: &str = "kpn.state";
/// The region is declined unless the argument is true.
pub const REQUIRE: &str = "kpn.require";
/// Whether the input call that follows may run ahead. Takes the most bytes that it reads.
pub const MAY_READ: &str = "kpn.may_read";
/// Returns its argument, which is assumed to be true, and keeps passes from looking into that.
pub const EXPECT: &str = "kpn.expect";
/// The first argument is what a callee finds by loads at these offsets from the second.
pub const PATH: &str = "kpn.path";
/// Calling the first argument with the others would finish the iteration, and assume nothing.
pub const REST: &str = "kpn.rest_of_unit";
/// The host calls `abort` as soon as the function returns.
pub const ABORT: &str = "kpn.abort";
/// The host then throws, as a container would be too large.
pub const TOO_LARGE: &str = "kpn.too_large";
/// Whether a sequence repeats. It never does, but passes would remove the loop if they knew.
pub const AGAIN: &str = "kpn.again";

/// The attribute `memory(inaccessiblemem: readwrite)`.
pub const OWN_MEMORY_ONLY: u64 = 0b1100;

pub fn call(builder: &Builder, name: &str, arguments: &[Value]) -> Value {
    let is_test = [MAY_READ, EXPECT, AGAIN].contains(&name);
    let result = if is_test { builder.module.int(1) } else { builder.module.void() };
    let function = builder.module.declare(name, result.variadic_function());
    // `convergent` keeps LLVM from splitting the loop in two at its header.
    let attributes: &[&str] = if [STATE, AGAIN].contains(&name) {
        &["nounwind", "willreturn", "noduplicate", "convergent"]
    } else {
        &["nounwind"]
    };
    attributes.iter().for_each(|attribute| function.add(Place::Whole, attribute, 0));
    if [EXPECT, PATH, REST].contains(&name) {
        function.add(Place::Whole, "memory", OWN_MEMORY_ONLY);
    }
    builder.call(function, arguments)
}

pub fn is_marker(instruction: Value) -> bool {
    [STATE, EXPECT, PATH, REST, REQUIRE, MAY_READ, ABORT, TOO_LARGE, AGAIN]
        .iter()
        .any(|name| instruction.calls(name))
}

pub fn find(function: Function, name: &str) -> Vec<Value> {
    let calls =
        function.module().function(name).map_or(Vec::new(), |marker| marker.value().users());
    calls
        .into_iter()
        .filter(|call| call.block().is_some_and(|block| block.function() == function))
        .collect()
}

pub fn erase_kinds_of_exits(function: Function) {
    [ABORT, TOO_LARGE].into_iter().flat_map(|name| find(function, name)).for_each(Value::erase);
}
