//! The limits that tasks test against, and that grow with each run that fails.

use super::guard::Guard;
use crate::lift::Lifted;
use crate::llvm::{Builder, Opcode, Predicate, Value};
use kpn_network::{Region, SymbolId, TripLimit};
use std::collections::HashMap;

/// In bytes.
const FIRST_END: i128 = 4096;

/// Gives `guard` their values after so many `failures`, and returns them as words.
pub fn choose(
    builder: &Builder,
    guard: &mut Guard,
    lifted: &Lifted,
    region: &Region,
    failures: Value,
) -> HashMap<SymbolId, Value> {
    // Four times as much after each failure.
    let grown = |first: i128, last: i128| {
        let steps = builder
            .intrinsic("llvm.umin", &[failures, builder.word((last / first).ilog(4).into())]);
        builder.binary(Opcode::LLVMShl, builder.word(first as i64), builder.add(steps, steps))
    };
    let trips = region
        .trip_limit
        .iter()
        .map(|limit| (limit.most, grown(TripLimit::FIRST, TripLimit::LAST)));
    let mut limits: Vec<(SymbolId, Value)> = trips.collect();

    let fixed = region.bases.iter().filter(|(_, base)| base.is_fixed());
    let roots: Vec<Value> = fixed.filter_map(|(id, _)| lifted.roots[id]).collect();
    for (&base, &end) in &region.learned_ends {
        let root = builder.freeze(lifted.roots[base].expect("a fixed base"));
        // A buffer ends where the next one starts, if not before.
        let room =
            roots.iter().fold(grown(FIRST_END, Region::FARTHEST_LEARNED_END), |room, &other| {
                let gap =
                    builder.subtract(builder.to_word(builder.freeze(other)), builder.to_word(root));
                let is_above = builder.compare(Predicate::LLVMIntSGT, gap, builder.word(0));
                builder.select(is_above, builder.intrinsic("llvm.umin", &[room, gap]), room)
            });
        let arguments = [root, room, super::guard::readable(builder.module)];
        limits.push((
            end,
            builder.call_named("kpn1_readable_part", builder.module.word(), &arguments),
        ));
    }
    for &(symbol, value) in &limits {
        guard.learn(symbol, builder.cast(value, builder.module.int(64), false));
    }
    limits.into_iter().collect()
}
