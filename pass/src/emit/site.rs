//! The `kpn_site` of a loop: what the runtime knows of it before its first entry.

use super::abi::{flags, site};
use crate::lift::Lifted;
use crate::llvm::Value;
use kpn_network::{Network, Profit};

pub fn add(lifted: &Lifted, network: &Network, profit: Profit, line: u32) -> Value {
    let module = lifted.function.module();
    let flags = flags([
        (profit == Profit::Ignored, site::FORCED),
        (lifted.boundary.asks_once, site::ASKS_ONCE),
    ]);
    let mut words =
        vec![0, network.plan.estimate.sequential.clamp(1.0, 1e9) as i64, flags, line.into()];
    words.resize(site::WORDS, 0);
    let words: Vec<Value> = words.into_iter().map(|word| module.word().constant(word)).collect();
    module
        .add_variable(
            &format!("{}.site", lifted.function.name()),
            module.word().constant_array(&words),
        )
        .aligned(64)
}
