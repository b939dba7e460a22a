//! Characteristic regions, each with a snapshot of every form that is derived from it.

use crate::nest::Nest;
use kpn_network::{AddressId, Effect, Interval, Profit, Region, derive};

const HEAVY: f64 = 10_000.0;

/// `state = f(state, in[i]); printf(g(state));`
pub fn pipeline() -> Region {
    Nest::build(|nest, i| {
        let (state, input) = (nest.variable(), nest.pointer("in"));
        let sample = nest.load(input, i);
        let filtered = nest.work(HEAVY / 20.0, &[state, sample]);
        nest.assign(state, filtered);
        let result = nest.work(HEAVY, &[filtered]);
        nest.call(Effect::Output, &[result]);
    })
}

/// `out[y * width + x] = f(in[y * width + x]);`, where the two may overlap.
pub fn strided_rows() -> Region {
    Nest::build(|nest, y| {
        let (input, output) = (nest.pointer("in"), nest.pointer("out"));
        nest.may_alias(input, output);
        let (width, stride) = (nest.parameter(), nest.parameter());
        nest.repeat(width, |nest, x| {
            let at = y * stride + x;
            let pixel = nest.load(input, at.clone());
            let result = nest.work(HEAVY, &[pixel]);
            nest.store(output, at, result);
        });
    })
}

/// Fills `written` of the 16 words of a buffer, and reads any one.
fn scratch(written: i128) -> Region {
    Nest::build(|nest, i| {
        let (scratch, output) = (nest.array("scratch", 16), nest.pointer("out"));
        let unit = nest.index();
        nest.repeat(written.into(), |nest, j| {
            let value = nest.work(HEAVY, &[unit, nest.index()]);
            nest.store(scratch, j, value);
        });
        let at = nest.any_below(16);
        let picked = nest.load(scratch, at);
        nest.store(output, i, picked);
    })
}

/// `if (f(i)) break; out[i] = ...;`
pub fn search() -> Region {
    Nest::build(|nest, i| {
        let output = nest.pointer("out");
        let result = nest.work(HEAVY, &[nest.index()]);
        nest.leave_if(result);
        nest.store(output, i, result);
    })
}

/// `x = s->a[any] = f(s->a[any]); s->b = g(x, s->b);`, where only its type bounds `a`.
pub fn members() -> Region {
    let mut region = Nest::build(|nest, _| {
        let (structure, at) = (nest.array("s", 17), nest.any_below(17));
        let old = nest.load(structure, at.clone());
        let first = nest.work(HEAVY, &[old]);
        nest.store(structure, at, first);
        let old = nest.load(structure, 16.into());
        let second = nest.work(HEAVY, &[old, first]);
        nest.store(structure, 16.into(), second);
    });
    let accesses = region.statements.values_mut().flat_map(|statement| &mut statement.accesses);
    for (number, access) in (0..).zip(accesses.filter(|access| access.range.low == 0)) {
        (access.declared, access.address) =
            (Some(Interval::new(0, 63)), Some(AddressId::from_u32(number)));
    }
    region
}

/// `a[i + 1] = f(a[i]);`
fn recurrence() -> Region {
    Nest::build(|nest, i| {
        let array = nest.pointer("a");
        let previous = nest.load(array, i.clone());
        let next = nest.work(HEAVY, &[previous]);
        nest.store(array, i + 1, next);
    })
}

/// `x[i] = f(x[column[i]]);`
pub fn gather() -> Region {
    Nest::build(|nest, i| {
        let (array, column) = (nest.pointer("x"), nest.any_below(1 << 20));
        let known = nest.load(array, column);
        let next = nest.work(HEAVY, &[known]);
        nest.store(array, i, next);
    })
}

/// `a[y + 1][x + 1] = f(a[y][x + 2], a[y + 1][x]);`
pub fn stencil() -> Region {
    Nest::build(|nest, y| {
        let array = nest.pointer("a");
        nest.repeat(1000.into(), |nest, x| {
            let at = y * 1024 + x;
            let around = [2, 1024].map(|offset| nest.load(array, at.clone() + offset));
            let next = nest.work(100.0, &around);
            nest.store(array, at + 1025, next);
        });
    })
}

fn check(name: &str, input: Region) {
    let forms = match derive(input, Profit::Required) {
        Ok(network) => network.to_string(),
        Err(refused) => refused.to_string(),
    };
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, forms);
    });
}

#[test]
fn state_and_output_are_serial_around_a_replicable_task() {
    check("pipeline", pipeline());
}

#[test]
fn rows_at_a_run_time_stride_are_independent_under_a_guard() {
    check("strided_rows", strided_rows());
}

#[test]
fn scratch_is_private() {
    check("scratch", scratch(16));
}

#[test]
fn words_of_scratch_that_are_never_written_are_copied_in() {
    check("scratch_with_border", scratch(15));
}

#[test]
fn an_exit_that_needs_the_heavy_work_is_late() {
    check("search", search());
}

#[test]
fn a_recurrence_through_memory_is_refused() {
    check("recurrence", recurrence());
}

#[test]
fn a_cycle_with_subscripts_from_data_has_overlapping_windows() {
    check("gather", gather());
}

#[test]
fn a_recurrence_in_both_directions_is_a_wavefront() {
    check("stencil", stencil());
}
