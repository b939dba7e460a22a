//! The simulator's rules, and what the mapper makes of state, cycles and wavefronts.

use crate::{assert_near, best, simulated_period};
use kpn_mapping::{
    Edge, Front, Graph, Kind, Limit, Options, Platform, Schedule, Task, limit, map_for_period,
    simulate,
};

fn three_tasks() -> Graph {
    let tasks =
        [Task::on_caller("in", 1.0), Task::replicable("work", 4.0), Task::serial("out", 2.0)];
    Graph::chain(tasks.to_vec()).unwrap()
}

fn by_hand(lags: [usize; 3], slots: usize) -> Schedule {
    let patterns = vec![vec![0], vec![1, 0], vec![2]];
    Schedule { cores: 3, patterns, lags: lags.to_vec(), slots, period_ns: 0.0 }
}

/// Of each task's first three batches.
fn starts(schedule: &Schedule) -> [Vec<f64>; 3] {
    let run = simulate(&three_tasks(), &Platform::ideal(3), schedule, 1, 3).unwrap();
    [0, 1, 2].map(|t| run.firings.iter().filter(|f| f.task == t).map(|f| f.start_ns).collect())
}

#[test]
fn a_core_keeps_its_order_and_a_batch_its_slot() {
    assert_eq!(starts(&by_hand([0, 0, 0], 3)), [[0., 1., 6.], [1., 2., 7.], [5., 7., 11.]]);
    assert_eq!(starts(&by_hand([0, 1, 1], 3)), [[0., 1., 2.], [1., 3., 5.], [5., 7., 9.]]);
    assert_eq!(starts(&by_hand([0, 1, 1], 2)), [[0., 1., 7.], [1., 8., 8.], [5., 12., 14.]]);
}

#[test]
fn a_run_has_its_latency_and_utilisation() {
    let run = simulate(&three_tasks(), &Platform::ideal(3), &by_hand([0, 1, 1], 3), 1, 3).unwrap();
    assert_eq!((run.total_ns, run.first_latency_ns, run.worst_latency_ns), (11.0, 7.0, 9.0));
    for (found, busy) in run.utilisation.into_iter().zip([7.0, 8.0, 6.0]) {
        assert_near(found, busy / 11.0, 1e-12);
    }
}

#[test]
fn a_schedule_that_could_deadlock_is_refused() {
    for schedule in [by_hand([0, 1, 0], 3), by_hand([0, 1, 2], 2)] {
        let error = simulate(&three_tasks(), &Platform::ideal(3), &schedule, 1, 3).unwrap_err();
        assert!(error.to_string().contains("deadlock"));
    }
}

fn fastest(graph: &Graph) -> (f64, usize, Limit) {
    let platform = Platform::ideal(16);
    let mapping = map_for_period(graph, &platform, &Options::default(), 0.001).unwrap();
    assert_near(simulated_period(graph, &platform, &mapping), mapping.schedule.period_ns, 0.001);
    (mapping.schedule.period_ns, mapping.schedule.cores, limit(graph, &platform, &mapping))
}

#[test]
fn an_impossible_rate_names_its_limit() {
    assert_eq!(fastest(&three_tasks()), (2.0, 4, Limit::Serial(2)));
    let io =
        [Task::on_caller("in", 2.0), Task::replicable("work", 5.0), Task::on_caller("out", 3.0)];
    assert_eq!(fastest(&Graph::chain(io.to_vec()).unwrap()), (5.0, 2, Limit::Caller(vec![0, 2])));
    let alone = Graph::chain(vec![Task::replicable("work", 32.0)]).unwrap();
    assert_eq!(fastest(&alone), (2.0, 16, Limit::Cores));
}

#[test]
fn an_impossible_rate_takes_no_cores_that_would_not_help() {
    let platform = Platform::shared_memory(256);
    let mapping = map_for_period(&three_tasks(), &platform, &Options::default(), 0.001).unwrap();
    assert_eq!(mapping.schedule.cores, 4);
}

#[test]
fn a_cycle_runs_as_wide_as_its_distance() {
    for distance in [1, 2, 5] {
        let tasks = [("in", 1.0), ("a", 70.0), ("b", 30.0)].map(|(n, ns)| Task::replicable(n, ns));
        let back = Edge { distance, ..Edge::new(2, 1, 0) };
        let edges = vec![Edge::new(0, 1, 0), Edge::new(1, 2, 0), back];
        let (period, cores, limit) = fastest(&Graph::new(tasks.to_vec(), edges).unwrap());
        assert_near(period, 100.0 / distance as f64, 0.011);
        assert!(cores <= 2 * distance as usize + 1, "{cores} cores for a distance of {distance}");
        assert_eq!(limit, Limit::Cycle(vec![1, 2]));
    }
}

#[test]
fn a_cycle_without_a_distance_is_refused() {
    let tasks = vec![Task::serial("a", 1.0), Task::serial("b", 1.0)];
    let error = Graph::new(tasks, vec![Edge::new(0, 1, 0), Edge::new(1, 0, 0)]).unwrap_err();
    assert_eq!(error.to_string(), "the edge from b back to a needs a distance");
}

#[test]
fn a_wavefront_is_as_wide_as_its_tiles() {
    let front = Kind::Wavefront(Some(Front { span: 6, skew: 0 }));
    let graph = Graph::chain(vec![Task::serial("count", 0.0), Task::new("sweep", front, 60.0)]);
    let graph = graph.unwrap();
    for (cores, period, cause) in [(4, 15.0, Limit::Cores), (12, 10.0, Limit::Wavefront(1))] {
        let platform = Platform::ideal(cores);
        let mapping = best(&graph, &platform);
        assert_eq!(mapping.schedule.patterns[1], (0..cores).collect::<Vec<_>>());
        assert_near(mapping.schedule.period_ns, period, 1e-6);
        assert_eq!(limit(&graph, &platform, &mapping), cause);
    }
}
