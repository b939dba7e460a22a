//! One program for all of the crate's tests, since each takes seconds to link.

mod chain;
mod files;
mod papers;
mod platforms;
mod random;
mod rules;

use kpn_mapping::{Graph, Mapping, Options, Platform, Transform, map, simulate};

fn options(transform: Transform) -> Options {
    Options { transform, ..Options::default() }
}

fn best(graph: &Graph, platform: &Platform) -> Mapping {
    map(graph, platform, &Options::default()).unwrap()
}

/// From two runs of different lengths, so that filling and draining cancel.
fn simulated_period(graph: &Graph, platform: &Platform, mapping: &Mapping) -> f64 {
    let iterations = 1680 * mapping.batch;
    let total =
        |n| simulate(graph, platform, &mapping.schedule, mapping.batch, n).unwrap().total_ns;
    (total(2 * iterations) - total(iterations)) / iterations as f64
}

#[track_caller]
fn assert_near(found: f64, expected: f64, share: f64) {
    assert!((found - expected).abs() <= expected * share, "{found} is not {expected}");
}
