//! The `kpn_site` of a loop: what the runtime knows of it before its first entry.

use super::abi::{self, flags, most_signed};
use crate::lift::Lifted;
use crate::llvm::{Builder, Module, Value};
use crate::model::Sizes;
use crate::options::Options;
use kpn_network::{Network, Profit};

const SUFFIX: &str = ".site";

pub fn add(
    lifted: &Lifted,
    network: &Network,
    options: &Options,
    line: u32,
    sizes: &Sizes,
    description: Option<String>,
) -> Value {
    let module = lifted.function.module();
    let flags = flags([
        (options.profit() == Profit::Ignored, abi::KPN_SITE_FORCED),
        (lifted.boundary.asks_once, abi::KPN_SITE_ASKS_ONCE),
    ]);
    let iteration_ns = network.plan.estimate.sequential.clamp(1.0, 1e9) as i64;
    let most_bytes = options.memory.unwrap_or(0).min(most_signed(module) as u64) as i64;
    let mut words = Vec::from(abi::record!(kpn_site {
        fuel: 0,
        iteration_ns: iteration_ns,
        flags: flags.into(),
        line: line.into(),
        least_slots: sizes.slots as i64,
        most_bytes: most_bytes,
        identity: sizes.identity.word().into(),
        least_tax_ns: sizes.tax.least_ns as i64,
        most_tax_ns: sizes.tax.most_ns as i64,
        ..
    }));
    words.resize(abi::words!(kpn_site), 0);
    words.extend(sizes.mapping.iter().flat_map(|mapping| mapping.words()));
    let mut words: Vec<Value> =
        words.into_iter().map(|word| module.word().constant(word)).collect();
    if let Some(text) = description {
        // The cast is a constant, so nothing is inserted.
        let builder = Builder::at_end(lifted.function.entry());
        words[abi::word!(kpn_site.description)] = builder.to_word(module.add_text(&text));
    }
    module
        .add_variable(
            &format!("{}{SUFFIX}", lifted.function.name()),
            module.word().constant_array(&words),
        )
        .aligned(64)
        .read_only_if(sizes.mapping.is_some())
}

/// How many networks `module` has so far.
pub fn count(module: Module) -> usize {
    module.variables().into_iter().filter(|&variable| is_site(variable)).count()
}

/// Whether the hosted runtime serves it, and not the static one or the audit.
pub fn is_hosted(site: Value) -> bool {
    is_site(site) && !site.is_read_only()
}

pub fn is_site(value: Value) -> bool {
    value.is_variable() && value.name().ends_with(SUFFIX)
}
