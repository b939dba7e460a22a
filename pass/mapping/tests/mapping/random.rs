//! Properties of the mapper on seeded random graphs.

use crate::{assert_near, best, options, simulated_period};
use fastrand::Rng;
use kpn_mapping::Transform::{MergeOnly, SplitOnly};
use kpn_mapping::{
    Edge, Error, Graph, Kind, Mesh, Options, Platform, Task, map, map_for_period, simulate,
};

fn graph(random: &mut Rng, cycles: usize) -> Graph {
    let kinds = [Kind::Serial, Kind::OnCaller, Kind::Replicable, Kind::Replicable];
    let task = |_| Task {
        bytes_out: random.u64(..200),
        state_bytes: random.u64(..500),
        ..Task::new("t", kinds[random.usize(..4)], 1.0 + 1000.0 * random.f64().powi(3))
    };
    let tasks: Vec<Task> = (0..6).map(task).collect();
    let mut edges = Vec::new();
    for to in 1..tasks.len() {
        for _ in 0..random.usize(1..3) {
            edges.push(Edge::new(random.usize(..to), to, random.u64(..200)));
        }
    }
    for _ in 0..cycles {
        let from = random.usize(..tasks.len());
        edges.push(Edge { from, to: random.usize(..=from), distance: random.u64(1..9), bytes: 8 });
    }
    Graph::new(tasks, edges).unwrap()
}

fn platform(random: &mut Rng) -> Platform {
    Platform {
        firing_ns: 5.0 * random.f64(),
        byte_ns: random.f64().powi(2),
        mesh: random.bool().then(|| Mesh { columns: 3, hop_ns: 0.2 * random.f64() }),
        ..Platform::ideal(random.usize(1..13))
    }
}

/// The busiest core when each task has `cores[task]`, which it shares out evenly.
fn period_of(graph: &Graph, byte_ns: f64, cores: &[Vec<usize>]) -> f64 {
    let mut loads = [0.0; 16];
    for (index, task) in graph.tasks().iter().enumerate() {
        let remote =
            graph.edges().iter().filter(|e| e.to == index && cores[e.from] != cores[index]);
        let ns = task.time_ns + remote.map(|edge| edge.bytes as f64 * byte_ns).sum::<f64>();
        cores[index].iter().for_each(|&core| loads[core] += ns / cores[index].len() as f64);
    }
    loads.into_iter().fold(0.0, f64::max)
}

/// Every list of a number under `base` for each task.
fn choices(graph: &Graph, base: usize) -> impl Iterator<Item = Vec<usize>> {
    let tasks = graph.tasks().len() as u32;
    (0..base.pow(tasks)).map(move |n| (0..tasks).map(|digit| n / base.pow(digit) % base).collect())
}

#[test]
fn never_worse_than_any_way_of_merging() {
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        let (graph, byte_ns, cores) = (graph(&mut random, 0), random.f64(), random.usize(2..5));
        let is_allowed = |choice: &Vec<usize>| {
            graph.tasks().iter().zip(choice).all(|(t, &core)| t.kind != Kind::OnCaller || core == 0)
        };
        let periods = choices(&graph, cores).filter(is_allowed).map(|choice| {
            period_of(&graph, byte_ns, &choice.iter().map(|&core| vec![core]).collect::<Vec<_>>())
        });
        let least = periods.fold(f64::MAX, f64::min);
        let mapping = best(&graph, &Platform { byte_ns, ..Platform::ideal(cores) });
        assert!(mapping.schedule.period_ns <= least * (1.0 + 1e-6), "seed {seed}");
    }
}

#[test]
fn never_worse_than_any_way_of_splitting() {
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        let (graph, byte_ns, cores) = (graph(&mut random, 0), random.f64(), random.usize(6..10));
        let first = usize::from(graph.tasks().iter().any(|task| task.kind == Kind::OnCaller));
        let periods = choices(&graph, 4).filter_map(|extras| {
            let mut free = first..;
            let own = graph.tasks().iter().zip(extras).map(|(task, extra)| match task.kind {
                Kind::OnCaller => vec![0],
                Kind::Serial => free.by_ref().take(1).collect(),
                _ => free.by_ref().take(1 + extra).collect(),
            });
            let own: Vec<_> = own.collect();
            (free.start <= cores).then(|| period_of(&graph, byte_ns, &own))
        });
        let least = periods.reduce(f64::min).unwrap();
        let mapping = best(&graph, &Platform { byte_ns, ..Platform::ideal(cores) });
        assert!(mapping.schedule.period_ns <= least * (1.0 + 1e-6), "seed {seed}");
    }
}

#[test]
fn never_worse_with_cycles_meshes_and_small_memories() {
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        let graph = graph(&mut random, seed as usize % 3);
        let local_bytes = random.bool().then(|| random.u64(600..6000));
        let platform = Platform { local_bytes, ..platform(&mut random) };
        let alone = [SplitOnly, MergeOnly].map(|one| map(&graph, &platform, &options(one)));
        match map(&graph, &platform, &Options::default()) {
            Ok(both) => {
                assert!(
                    alone.iter().flatten().all(|one| both.meets(one.schedule.period_ns * 1.000001))
                );
                assert!(both.bytes.iter().all(|&bytes| bytes <= local_bytes.unwrap_or(u64::MAX)));
                let period = simulated_period(&graph, &platform, &both);
                assert_near(period, both.schedule.period_ns, 0.02);
            }
            Err(error) => {
                assert!(matches!(error, Error::Memory { needed, local } if needed > local));
                assert!(alone.iter().all(Result::is_err), "seed {seed}");
            }
        }
    }
}

#[test]
fn without_slack_no_batch_falls_behind_the_period() {
    for seed in 0..200 {
        let mut random = Rng::with_seed(seed);
        let (graph, platform) = (graph(&mut random, 0), platform(&mut random));
        let mapping = map(&graph, &platform, &Options { slack: 0, ..Options::default() }).unwrap();
        let (schedule, batch) = (&mapping.schedule, mapping.batch);
        assert!(!mapping.period_is_simulated);
        for firing in simulate(&graph, &platform, schedule, batch, 1500 * batch).unwrap().firings {
            let deadline =
                (firing.batch + schedule.slots) as f64 * batch as f64 * schedule.period_ns;
            assert!(firing.end_ns <= deadline * (1.0 + 1e-9), "seed {seed}: {firing:?}");
        }
    }
}

#[test]
fn no_fewer_cores_reach_the_rate() {
    for seed in 0..40 {
        let mut random = Rng::with_seed(seed);
        let graph = graph(&mut random, 0);
        let platform = Platform { cores: 12, ..platform(&mut random) };
        let period = graph.work_ns() / (1.0 + 3.0 * random.f64());
        let found = map_for_period(&graph, &platform, &Options::default(), period).unwrap();
        let meets =
            |&cores: &usize| best(&graph, &Platform { cores, ..platform.clone() }).meets(period);
        let fewest = found.meets(period).then_some(found.schedule.cores);
        assert_eq!(fewest, (1..=12).find(meets), "seed {seed}");
    }
}
