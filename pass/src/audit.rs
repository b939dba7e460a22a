//! `--audit`: planned loops run sequentially, and `runtime/audit` tests the facts of their plans on
//! real addresses. `docs/audit.md` is the manual.
//!
//! The claims come from the [`Network`](kpn_network::Network) and nothing else does. In particular,
//! nothing here asks [`crate::program`] what an instruction touches.

mod claims;
mod falsify;
mod formulas;
mod libc;
mod program;
mod region;
mod rereading;
mod statements;

pub use program::instrument_rest;
pub use region::complete;

use crate::llvm::{Builder, Function, Value};

fn hook(builder: &Builder, name: &str, arguments: &[Value]) {
    builder.call_named(&format!("kpn1_audit_{name}"), builder.module.void(), arguments);
}

fn holds(builder: &Builder, name: &str, arguments: &[Value]) -> Value {
    let name = format!("kpn1_audit_{name}");
    builder.is_not_zero(builder.call_named(&name, builder.module.word(), arguments))
}

/// `FILE:LINE`, or else the name of the function that the instruction comes from.
fn source_of(instruction: Value, function: Function) -> String {
    // LLVM takes the line from a load that it hoists.
    let mut near = [instruction].into_iter().chain(instruction.users()).filter_map(Value::location);
    let line = near
        .find(|at| at.line() > 0)
        .and_then(|at| Some(format!("{}:{}", at.file().file_name()?.display(), at.line())));
    line.unwrap_or_else(|| format!("{}()", function.name()))
}
