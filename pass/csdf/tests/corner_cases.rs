//! Graphs at the edges of the model, which the random ones do not reach.

use kpn_csdf::{
    Budget, Buffer, Channel, Error, Goal, Graph, Period, Sizing, Unit, Verdict, analyze,
    parse_period, size,
};

/// Actors of duration 1 in a row, with the given rates between them.
fn chain(rates: &[(u64, u64)]) -> Graph {
    let mut graph = Graph::new("chain");
    let mut source = graph.add_actor("a", vec![1]).unwrap();
    for (index, &(produce, consume)) in rates.iter().enumerate() {
        let target = graph.add_actor(&format!("a{index}"), vec![1]).unwrap();
        let channel =
            Channel::new(format!("c{index}"), source, vec![produce], target, vec![consume]);
        graph.add_channel(channel).unwrap();
        source = target;
    }
    graph
}

fn sized(graph: &Graph, goal: Goal) -> Result<Sizing, Error> {
    size(graph, goal, Unit::Tokens, &mut Budget::default())
}

#[test]
fn an_overflowing_repetition_vector_is_refused() {
    for rates in [(1_000_003, 1), (1, 1_000_003), (1_000_003, 999_983)] {
        let result = analyze(&chain(&[rates; 9]), &mut Budget::new(0));
        assert!(matches!(result, Err(Error::TooLarge { .. })), "{result:?}");
    }
}

#[test]
fn a_vast_iteration_without_cycles_still_has_a_period() {
    let mut graph = chain(&[(1_000_000, 1); 2]);
    graph.make_actors_serial().unwrap();
    let verdict = analyze(&graph, &mut Budget::new(1000)).unwrap().verdict;
    let Verdict::Live(timing) = verdict else { panic!("{verdict:?}") };
    assert_eq!(timing.throughput.unwrap().period, Period::from(1_000_000_000_000));
    assert!(matches!(timing.latency, Err(Error::TooLarge { .. })));
}

#[test]
fn a_long_cycle_is_proved_live_without_being_run() {
    let (there, back) = (100_000_007, 99_999_989);
    let mut graph = chain(&[(there, back)]);
    let (first, last) = (graph.actor_named("a").unwrap(), graph.actor_named("a0").unwrap());
    let feedback = Channel::new("feedback", last, vec![back], first, vec![there]);
    graph.add_channel(Channel { initial_tokens: there + back - 1, ..feedback }).unwrap();
    let verdict = analyze(&graph, &mut Budget::new(10_000)).unwrap().verdict;
    assert!(matches!(verdict, Verdict::Live(_)), "{verdict:?}");
}

#[test]
fn overlapping_firings_have_no_maximal_throughput() {
    let graph = chain(&[(1, 1)]);
    assert_eq!(sized(&graph, Goal::MaxThroughput), Err(Error::UnboundedThroughput));
    assert_eq!(sized(&graph, Goal::Period(Period::new(1, 500))).unwrap().total, 1000);
    assert_eq!(sized(&graph, Goal::Memory(10)).unwrap().period, Some(Period::new(1, 5)));
}

#[test]
fn idle_and_unsized_channels_need_no_room() {
    let mut graph = chain(&[(0, 0), (2, 3)]);
    let (first, last) = (graph.actor_named("a0").unwrap(), graph.actor_named("a1").unwrap());
    let order = Channel::new("order", first, vec![2], last, vec![3]);
    graph.add_channel(Channel { buffer: Buffer::Unsized, ..order }).unwrap();
    let capacities = sized(&graph, Goal::Live).unwrap().capacities;
    assert_eq!(capacities.into_values().collect::<Vec<_>>(), [0, 4]);
    assert_eq!(sized(&chain(&[(1, 0)]), Goal::Live), Err(Error::Inconsistent("c0".into())));
}

#[test]
fn periods_are_read_exactly() {
    assert_eq!(parse_period("7.2"), Ok(Period::new(36, 5)));
    assert_eq!(parse_period("26/4"), Ok(Period::new(13, 2)));
    assert!(["", "1/0", "-1", "1.2.3", "fast"].iter().all(|text| parse_period(text).is_err()));
}

#[test]
fn an_iteration_too_long_to_run_gets_capacities_near_the_bound() {
    let (produce, consume) = (100_000_007, 99_999_989);
    let graph = chain(&[(produce, consume)]);
    let sizing = size(&graph, Goal::Live, Unit::Tokens, &mut Budget::new(1_000_000)).unwrap();
    let minimal = produce + consume - 1;
    assert!(sizing.lower_bound <= minimal && (minimal..2 * minimal).contains(&sizing.total));
}
