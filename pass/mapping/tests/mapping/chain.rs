//! The interface that the plugin uses.

use kpn_mapping::{Chain, ChainTask, Schedule, pin};

fn chain(tasks: &[ChainTask]) -> Chain {
    Chain { tasks: tasks.to_vec(), byte_ns: 0.05, drains: false }
}

fn map_chain(tasks: &[ChainTask], cores: usize) -> Schedule {
    chain(tasks).map(cores)
}

fn between_devices(pins: [Option<usize>; 2], cores: usize) -> Schedule {
    let task = |time_ns, serial, core| ChainTask { time_ns, serial, core, ..ChainTask::default() };
    let tasks = [
        task(1.0, true, pins[0]),
        task(10.0, true, None),
        task(22.0, false, None),
        task(9.0, true, pins[1]),
    ];
    let mut schedule = Chain { drains: true, ..chain(&tasks) }.map(cores);
    pin(&tasks, &mut schedule);
    schedule
}

#[test]
fn no_task_lags_behind_a_device() {
    let schedule = between_devices([None, None], 4);
    assert_eq!(schedule.patterns, [vec![0], vec![0], vec![1, 2], vec![3]]);
    assert_eq!((schedule.lags, schedule.period_ns), (vec![0; 4], 11.0));
}

#[test]
fn pins_hold() {
    for pins in [[3, 0], [0, 0], [2, 2], [1, 3]] {
        for cores in [4, 9] {
            let Schedule { patterns, period_ns, .. } = between_devices(pins.map(Some), cores);
            assert_eq!([&patterns[0], &patterns[3]], [&[pins[0]], &[pins[1]]]);
            assert!(period_ns < 12.0, "{pins:?}: {period_ns}");
        }
    }
}

fn read_compute_write(read: f64, compute: f64, write: f64) -> [ChainTask; 3] {
    let io = |time_ns| ChainTask { time_ns, on_caller: true, ..ChainTask::default() };
    [io(read), ChainTask { time_ns: compute, ..ChainTask::default() }, io(write)]
}

#[test]
fn replicable_work_makes_up_for_the_serial_load() {
    let schedule = map_chain(&read_compute_write(10.0, 100.0, 10.0), 2);
    assert_eq!(schedule.period_ns, 60.0);
    assert_eq!(schedule.patterns, [vec![0], vec![1, 0, 1, 0, 1], vec![0]]);
    assert!(schedule.lags.is_sorted() && schedule.slots > schedule.lags[2]);
}

#[test]
fn a_period_gives_the_fewest_cores_or_the_fastest_schedule() {
    let tasks = read_compute_write(10.0, 100.0, 10.0);
    assert_eq!(chain(&tasks).on_fewest_cores(31.0, 64).unwrap().cores, 4);
    assert_eq!(chain(&tasks).on_fewest_cores(19.0, 64).unwrap_err().period_ns, 20.0);
}

#[test]
fn equal_replicable_tasks_are_split_and_not_dealt_out() {
    let task = |time_ns| ChainTask { time_ns, bytes_out: 8, ..ChainTask::default() };
    let schedule = map_chain(&[task(0.1), task(100.0), task(100.0)], 2);
    assert!(schedule.patterns[1].len() == 2 && schedule.patterns[1] == schedule.patterns[2]);
}

#[test]
fn every_chain_keeps_the_runtimes_contract() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let cores = [1, 2, 2, 3, 4, 7, 16, 100][random.usize(..8)];
        let length = random.usize(1..9);
        let task = |index| {
            let kind = random.usize(..7);
            ChainTask {
                follows: Vec::new(),
                at_once: None,
                core: None,
                time_ns: [0.0, 1.0, 1e3, 1e9][random.usize(..4)] * random.f64(),
                serial: kind < 3,
                on_caller: kind == 0,
                wavefront: kind == 6 && index > 0,
                bytes_out: [0, 8, 4096, u64::MAX][random.usize(..4)],
            }
        };
        let tasks: Vec<ChainTask> = (0..length).map(task).collect();
        let schedule = map_chain(&tasks, cores);
        assert!(schedule.lags[0] == 0 && schedule.lags.is_sorted(), "seed {seed}");
        assert!(schedule.slots > schedule.lags[length - 1] && schedule.patterns[0].len() == 1);
        for (task, pattern) in tasks.iter().zip(&schedule.patterns) {
            assert!((1..=cores.max(64)).contains(&pattern.len()));
            assert!(pattern.iter().all(|&core| core < if task.on_caller { 1 } else { cores }));
            assert!(!task.serial || pattern.len() == 1);
            assert!(!task.wavefront || pattern.iter().copied().eq(0..cores));
        }
    }
}
