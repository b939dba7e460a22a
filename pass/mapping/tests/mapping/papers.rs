//! Figures from "Combining Process Splitting and Merging Transformations for Polyhedral Process
//! Networks" (Meijer, Nikolov and Stefanov) and from Black-Schaffer's thesis on block-parallel
//! programming. `--nocapture` shows the tables of `docs/internals/models.md`.

use crate::{assert_near, best, options, simulated_period};
use kpn_mapping::Transform::{MergeOnly, SplitAndMerge, SplitOnly};
use kpn_mapping::{Edge, Graph, Options, Platform, Schedule, Task, map, map_for_period, simulate};

#[test]
fn meijer_pipeline() {
    let tasks = [10.0, 6.0, 1.0].map(|workload| Task::replicable("P", workload));
    let graph = Graph::chain(tasks.to_vec()).unwrap();
    for (transform, cores, period) in [
        (SplitOnly, 3, 10.0), // as written
        (MergeOnly, 2, 10.0),
        (SplitAndMerge, 2, 8.5),
        (SplitOnly, 4, 6.0),
        (SplitAndMerge, 4, 17.0 / 4.0),
    ] {
        let platform = Platform::ideal(cores);
        let mapping = map(&graph, &platform, &options(transform)).unwrap();
        assert_near(mapping.schedule.period_ns, period, 1e-12);
        assert_near(simulated_period(&graph, &platform, &mapping), period, 1e-9);
    }
}

/// The paper gives a self-channel of 16 tokens and 6 million cycles, which is 16 columns and about
/// this many rows of input.
const COLUMNS: usize = 16;
const ROWS: u64 = 108;

/// An iteration is a row of input, and so holds 16 turns of the cycle between V and R. Each turn
/// keeps a row of the result as its state, and R fires once for each column to the right.
fn qr() -> Graph {
    let mut tasks = vec![Task::serial("source", 1.0), Task::serial("source", COLUMNS as f64)];
    let mut edges = vec![Edge::new(0, 2, 4)];
    for row in 0..COLUMNS {
        let (vectorise, right) = (tasks.len(), (COLUMNS - 1 - row) as u64);
        tasks.extend([Task::serial("V", 100.0), Task::serial("R", 450.0 * right as f64)]);
        edges.extend([
            Edge::new(vectorise - 1, vectorise, 4),
            Edge::new(vectorise - 1, vectorise + 1, 4 * right),
            Edge::new(vectorise, vectorise + 1, 4),
        ]);
    }
    edges.push(Edge::new(tasks.len() - 1, tasks.len(), 4));
    tasks.push(Task::serial("sink", 1.0));
    Graph::new(tasks, edges).unwrap()
}

#[test]
fn meijer_qr() {
    let graph = qr();
    // The paper states no cost for its FIFOs. This is 10 instructions a token.
    let platform = |cores| Platform { byte_ns: 2.5, ..Platform::ideal(cores) };
    let cycles = |schedule: &Schedule| {
        simulate(&graph, &platform(schedule.cores), schedule, 1, ROWS).unwrap().total_ns
    };

    // A processor for each of the five processes, with V a row ahead so that it overlaps R.
    let processor = |(at, task): (usize, &Task)| match &*task.name {
        "source" => vec![at],
        "V" => vec![2],
        "R" => vec![3],
        _ => vec![4],
    };
    let patterns: Vec<_> = graph.tasks().iter().enumerate().map(processor).collect();
    let lags = (0..patterns.len()).collect();
    let unsplit = cycles(&Schedule { cores: 5, patterns, lags, slots: 64, period_ns: 0.0 });
    assert_near(unsplit, 6e6, 0.05);

    for (ways, in_the_paper) in [(2, 1.7), (3, 2.3), (4, 3.0)] {
        let exact_times = Options { slack: 0, ..Options::default() };
        let gain = |n| unsplit / cycles(&map(&graph, &platform(n), &exact_times).unwrap().schedule);
        // The paper leaves three processors to the sources and the sink.
        let (alike, with_all) = (gain(ways), gain(ways + 3));
        println!("QR, {ways} ways: {alike:.2} on {ways} processors, {with_all:.2} on {}", ways + 3);
        assert!(alike >= in_the_paper && with_all > alike);
    }
}

/// On a core of 50 million operations a second.
fn operations(count: f64) -> f64 {
    count * 20.0
}

#[test]
fn black_schaffer_convolution_needs_29_cores() {
    let kernel = Task::replicable("conv3x3", operations(38.0 * 38.0 * 10.0));
    let (graph, frame_ns) = (Graph::chain(vec![kernel]).unwrap(), 1e9 / 100e3);
    let platform = Platform::ideal(256);
    let mapping = map_for_period(&graph, &platform, &Options::default(), frame_ns).unwrap();
    assert_eq!(mapping.schedule.cores, 29);
    assert!(simulated_period(&graph, &platform, &mapping) <= frame_ns);
    assert!(best(&graph, &Platform::ideal(28)).schedule.period_ns > frame_ns);
}

/// Applications of the thesis's kinds, in operations a pixel. It lists no counts but the 10 of a 3x3
/// kernel, so the others are estimates on that scale.
fn applications() -> [(&'static str, Graph); 4] {
    let whole = |name, count| Task::serial(name, operations(count));
    let free = |name, count| Task::replicable(name, operations(count));
    let graph = |tasks: Vec<Task>, edges: &[(usize, usize)]| {
        Graph::new(tasks, edges.iter().map(|&(from, to)| Edge::new(from, to, 1)).collect()).unwrap()
    };
    let bayer = vec![
        whole("lines", 1.0),
        free("green", 14.0),
        whole("lines", 1.0),
        free("red", 9.0),
        free("blue", 9.0),
        whole("interleave", 2.0),
    ];
    let convolution = vec![
        whole("lines", 1.0),
        free("conv5x5", 26.0),
        free("conv3x3", 10.0),
        whole("inset", 1.0),
        free("subtract", 2.0),
        free("down2x2", 1.0),
    ];
    let histogram = vec![whole("input", 1.0), free("count", 8.0), whole("merge bins", 1.0)];
    let jpeg = vec![
        whole("blocks", 1.0),
        free("colour", 9.0),
        free("DCT", 16.0),
        free("quantise", 3.0),
        free("zigzag", 1.0),
        whole("Huffman", 4.0),
        whole("output", 0.5),
    ];
    [
        ("Bayer", graph(bayer, &[(0, 1), (1, 2), (2, 3), (2, 4), (3, 5), (4, 5)])),
        ("convolution", graph(convolution, &[(0, 1), (0, 2), (2, 3), (1, 4), (3, 4), (4, 5)])),
        ("histogram", Graph::chain(histogram).unwrap()),
        ("JPEG", Graph::chain(jpeg).unwrap()),
    ]
}

#[test]
fn merging_raises_utilisation() {
    let platform = Platform::ideal(256);
    let mut gains = Vec::new();
    for (name, graph) in applications() {
        for megapixels in [5.0, 12.0] {
            let period = 1e3 / megapixels;
            let [apart, merged] = [SplitOnly, SplitAndMerge].map(|transform| {
                let mapping =
                    map_for_period(&graph, &platform, &options(transform), period).unwrap();
                assert!(simulated_period(&graph, &platform, &mapping) <= period * 1.001);
                mapping.schedule.cores as f64
            });
            let busy = |cores| 100.0 * graph.work_ns() / period / cores;
            let (before, after) = (busy(apart), busy(merged));
            println!("{name} at {megapixels}: {apart} cores {before:.0}%, {merged} {after:.0}%");
            gains.push(after / before);
        }
    }
    let mean = gains.iter().sum::<f64>() / gains.len() as f64;
    println!("mean gain in utilisation: {mean:.2}");
    assert!(mean >= 1.5);
}
