//! Sizes the buffers of the examples in chapters 7 and 8 of Bijlsma's thesis.

use kpn_csdf::{Budget, Buffer, Channel, Error, Goal, Graph, Period, Unit, sdf3, size};

/// Reads a graph of `test-suite/graphs` and opens its capacities to sizing: each `NAME_space`
/// channel is turned round into a FIFO, whose reverse wait for space is that channel again.
fn with_open_capacities(file: &str) -> Graph {
    let path = format!("{}/../../test-suite/graphs/{file}.xml", env!("CARGO_MANIFEST_DIR"));
    let fixed = sdf3::read(&std::fs::read_to_string(path).unwrap()).unwrap();
    let mut graph = Graph::new(file);
    for (_, actor) in fixed.actors() {
        graph.add_actor(&actor.name, actor.durations.clone()).unwrap();
    }
    for (_, channel) in fixed.channels() {
        let Channel { name, source, produce, target, consume, .. } = channel.clone();
        let channel = if name.ends_with("_space") {
            // One location of the WLAN decoder's state buffer holds the initial state.
            let initial_tokens = u64::from(name == "st_space");
            Channel { initial_tokens, ..Channel::new(name, target, consume, source, produce) }
        } else {
            Channel { buffer: Buffer::Unsized, ..channel.clone() }
        };
        graph.add_channel(channel).unwrap();
    }
    graph
}

fn capacities(file: &str, goal: Goal) -> Result<Vec<u64>, Error> {
    let sizing = size(&with_open_capacities(file), goal, Unit::Tokens, &mut Budget::default())?;
    assert!(sizing.optimal);
    Ok(sizing.capacities.into_values().collect())
}

#[test]
fn a_bypass_that_is_read_at_once_needs_room_on_the_other_path() {
    let found = capacities("thesis_fig7_4_cap_10_1_1", Goal::Live).unwrap();
    assert_eq!((found[0], found[1] + found[2]), (10, 10));
}

#[test]
fn sliding_windows() {
    for file in ["thesis_fig7_14_cap_3", "thesis_fig7_15_cap_3"] {
        assert_eq!(capacities(file, Goal::Live), Ok(vec![3]), "{file}");
        assert_eq!(capacities(file, Goal::MaxThroughput), Ok(vec![4]), "{file}");
    }
}

#[test]
fn the_wlan_decoder_at_four_throughputs() {
    let sized = |phases: u32, period: u64| {
        capacities(&format!("thesis_wlan_{phases}phase_cap_1_2_1_1"), Goal::Period(period.into()))
    };
    for (phases, period, expected) in [
        (1, 4, [1, 2, 1, 1]),
        (1, 3, [1, 2, 1, 1]),
        (1, 2, [1, 3, 1, 1]),
        (1, 1, [2, 4, 2, 2]),
        (2, 4, [1, 1, 1, 1]),
        (2, 3, [1, 2, 1, 1]),
        (2, 2, [1, 2, 1, 1]),
    ] {
        assert_eq!(sized(phases, period), Ok(expected.into()), "{phases} phases, period {period}");
    }
    let (wanted, shortest) = (Period::from(1), Period::from(2));
    assert_eq!(sized(2, 1), Err(Error::PeriodTooShort { wanted, shortest }));
}
