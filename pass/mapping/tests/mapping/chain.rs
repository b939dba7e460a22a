//! The interface that the plugin uses.

use kpn_mapping::{ChainTask, fewest_cores, map_chain};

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
    assert_eq!(fewest_cores(&tasks, 31.0, 64).unwrap().cores, 4);
    assert_eq!(fewest_cores(&tasks, 19.0, 64).unwrap_err().period_ns, 20.0);
}
