//! Communication, placement and local memory.

use crate::{assert_near, best, simulated_period};
use kpn_mapping::{Edge, Error, Graph, Limit, Mesh, Options, Platform, Task, limit, map};

fn sending(bytes_out: u64, task: Task) -> Task {
    Task { bytes_out, ..task }
}

#[test]
fn a_light_task_stays_with_its_data() {
    let tasks = vec![
        sending(1000, Task::on_caller("read", 10.0)),
        sending(1, Task::replicable("reduce", 10.0)),
        Task::replicable("work", 100.0),
    ];
    let platform = Platform { byte_ns: 1.0, ..Platform::ideal(4) };
    let schedule = best(&Graph::chain(tasks).unwrap(), &platform).schedule;
    assert_eq!(schedule.patterns[1], [0]);
    assert_near(schedule.period_ns, 30.25, 0.02);
}

#[test]
fn annealing_makes_neighbours_of_tasks_that_talk() {
    // Loads that scatter the chain when it is packed heaviest first.
    let task = |at: usize| sending(10, Task::serial("stage", 1000.0 - (at * 7 % 16) as f64));
    let graph = Graph::chain((0..16).map(task).collect()).unwrap();
    let mesh = Mesh { columns: 4, hop_ns: 10.0 };
    let platform = Platform { mesh: Some(mesh), ..Platform::ideal(16) };
    let placed = |seed| map(&graph, &platform, &Options { seed, ..Options::default() }).unwrap();
    let hops = |patterns: &[Vec<usize>]| -> usize {
        graph.edges().iter().map(|e: &Edge| mesh.hops(patterns[e.from][0], patterns[e.to][0])).sum()
    };
    for seed in 0..4 {
        assert!(hops(&placed(seed).schedule.patterns) <= 16, "15 is the least; seed {seed}");
    }
    assert!(hops(&best(&graph, &Platform::ideal(16)).schedule.patterns) > 30);
    assert_eq!(placed(7), placed(7));
}

#[test]
fn less_memory_costs_batch_size_then_speed_and_then_fails() {
    let tasks = vec![
        sending(100, Task::on_caller("read", 10.0)),
        sending(100, Task::replicable("work", 400.0)),
        Task::on_caller("write", 10.0),
    ];
    let graph = Graph::chain(tasks).unwrap();
    let with = |local_bytes| Platform { local_bytes, firing_ns: 5.0, ..Platform::ideal(4) };
    let [ample, small, tiny] = [1 << 20, 8000, 100].map(|bytes| {
        let platform = with(Some(bytes));
        let mapping = best(&graph, &platform);
        assert!(mapping.bytes.iter().all(|&used| used <= bytes));
        assert_near(
            simulated_period(&graph, &platform, &mapping),
            mapping.schedule.period_ns,
            0.01,
        );
        mapping
    });
    assert!(small.batch < ample.batch && small.meets(1.1 * ample.schedule.period_ns));
    assert_eq!((tiny.batch, tiny.schedule.slots), (1, 1));
    assert_eq!(limit(&graph, &with(Some(100)), &tiny), Limit::Memory);
    let error = map(&graph, &with(Some(99)), &Options::default());
    assert_eq!(error, Err(Error::Memory { needed: 100, local: 99 }));
}

#[test]
fn the_largest_mesh_is_kept_busy() {
    let platform = Platform::read(include_str!("../../../../examples/platforms/mesh256.toml"));
    let tasks = vec![
        sending(16, Task::on_caller("read", 10.0)),
        sending(16, Task::replicable("work", 1e5)),
        Task::serial("sum", 10.0),
    ];
    assert!(best(&Graph::chain(tasks).unwrap(), &platform.unwrap()).mean_utilisation() > 0.98);
}
