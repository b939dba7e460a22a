//! The guard's inspection of one unit: see `kpn_inspection` in `runtime/abi.h`.

mod walk;

use super::abi::{self, field};
use super::frame::Frame;
use super::guard::{self, Guard};
use crate::lift::Lifted;
use crate::llvm::{Builder, Value};
use kpn_network::{Inspection, Interval};

/// Runs the inspector, and gives `guard` the extents that it finds.
pub fn run(builder: &Builder, guard: &mut Guard, lifted: &Lifted, plan: &Inspection) {
    let module = builder.module;
    let roots: Vec<Value> =
        plan.footprints.keys().map(|&base| lifted.roots[base].expect("a fixed base")).collect();
    let table = abi::structure(builder, abi::words!(kpn_footprint) * roots.len());
    let most = i128::from(abi::most_signed(module));
    for (index, (own, &root)) in plan.footprints.values().zip(&roots).enumerate() {
        let scratch = own.scratch.map_or([0, 0], |Interval { low, high }| [low, high + 1]);
        let [start, end] = scratch.map(|edge| builder.word(edge.clamp(-most, most) as i64));
        let words = abi::record!(kpn_footprint {
            root: builder.freeze(root),
            size: builder.word(abi::KPN_UNKNOWN.into()),
            scratch_start: start,
            scratch_end: end,
            ..
        });
        abi::fill(builder, field(builder, table, abi::words!(kpn_footprint) * index), &words);
    }

    let mut frame = Frame::new(module);
    let walk = walk::emit(lifted, plan, &roots, &mut frame);
    let readable = guard::readable(module);
    let description = abi::structure(builder, abi::words!(kpn_inspection));
    let words = abi::record!(kpn_inspection {
        walk: walk.value(),
        frame: frame.fill(builder),
        readable: readable,
        count: builder.word(roots.len() as i64),
        footprints: table,
        ..
    });
    abi::fill(builder, description, &words);
    guard.fail_if(builder.is_zero(builder.call_named(
        "kpn1_inspect",
        module.word(),
        &[description],
    )));

    for (index, own) in plan.footprints.values().enumerate() {
        let [low, high] =
            [abi::word!(kpn_footprint.low), abi::word!(kpn_footprint.high)].map(|edge| {
                let found = builder.load(
                    module.word(),
                    field(builder, table, abi::words!(kpn_footprint) * index + edge),
                );
                builder.cast(found, module.int(64), true)
            });
        guard.learn(own.start, low);
        guard.learn(own.length, builder.subtract(high, low));
    }
}
