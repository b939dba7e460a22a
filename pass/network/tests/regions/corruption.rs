//! The checker must reject a sound plan once any part that it rests on is taken away.

use crate::{examples, random};
use kpn_network::{Hazard, Network, Payload, Plan, Profit, Region, TaskId, check, derive};

fn planned(region: Region) -> Network {
    derive(region, Profit::Required).unwrap_or_else(|refused| panic!("{refused}"))
}

/// The faults that the checker finds, or nothing if it accepts the changed plan.
fn faults(network: &Network, corrupt: impl FnOnce(&mut Plan)) -> String {
    let mut plan = network.plan.clone();
    corrupt(&mut plan);
    let verdict = check(&network.region, &network.memory, &network.dependences, &plan);
    verdict.err().unwrap_or_default().join("\n")
}

#[track_caller]
fn assert_names(faults: &str, wanted: &str) {
    assert!(faults.contains(wanted), "`{wanted}` is not among the faults:\n{faults}");
}

/// Exchanges two tasks everywhere that the plan names them, so that only their order changes.
fn swap(plan: &mut Plan, a: TaskId, b: TaskId) {
    let (first, second) = (plan.tasks[a].clone(), plan.tasks[b].clone());
    (plan.tasks[a], plan.tasks[b]) = (second, first);
    let ends = plan.channels.iter_mut().flat_map(|c| c.to.iter_mut().chain([&mut c.from]));
    for task in plan.owner.values_mut().chain(ends).filter(|task| [a, b].contains(task)) {
        *task = if *task == a { b } else { a };
    }
}

#[test]
fn a_dropped_channel() {
    let mut dropped = 0;
    for (seed, network) in random::networks() {
        for (index, channel) in network.plan.channels.iter().enumerate() {
            if matches!(channel.payload, Payload::Values(_)) {
                let found = faults(&network, |plan| drop(plan.channels.remove(index)));
                assert!(found.contains("nothing sends"), "seed {seed}, channel {index}: {found}");
                dropped += 1;
            }
        }
    }
    assert!(dropped > 100, "only {dropped} channels were tried");
}

#[test]
fn a_serial_task_made_replicable() {
    let mut freed = 0;
    for (seed, network) in random::networks() {
        for (id, _) in network.plan.tasks.iter().filter(|(_, task)| task.serial) {
            let found = faults(&network, |plan| plan.tasks[id].serial = false);
            assert!(!found.is_empty(), "seed {seed}: {id} need not be serial\n{network}");
            freed += 1;
        }
    }
    assert!(freed > 100, "only {freed} tasks were tried");
}

#[test]
fn swapped_tasks() {
    let network = planned(examples::pipeline());
    let tasks: Vec<TaskId> = network.plan.tasks.keys().collect();
    assert!(tasks.len() >= 2);
    for pair in tasks.windows(2) {
        assert_names(&faults(&network, |plan| swap(plan, pair[0], pair[1])), "leads back");
    }
}

#[test]
fn a_dropped_guard() {
    let network = planned(examples::strided_rows());
    assert!(!network.memory.guard.is_empty());
    for needed in &network.memory.guard {
        let found = faults(&network, |plan| plan.guard.retain(|check| check != needed));
        assert_names(&found, "the guard lacks a check");
    }
}

#[test]
fn output_on_any_thread() {
    let network = planned(examples::pipeline());
    let found = faults(&network, |plan| plan.tasks.values_mut().for_each(|t| t.on_caller = false));
    assert_names(&found, "may leave the calling thread");
}

#[test]
fn claims_that_nothing_follows() {
    let network = planned(examples::gather());
    let found =
        faults(&network, |plan| plan.tasks.values_mut().for_each(|t| t.follows_claims = false));
    assert_names(&found, "unsafe where it lives");
}

#[test]
fn a_wavefront_without_its_skew() {
    let network = planned(examples::stencil());
    let found = faults(&network, |plan| {
        let tiling = plan.tiling.as_mut().expect("a wavefront");
        tiling.parts.values_mut().for_each(|part| part.start = 0.into());
    });
    assert_names(&found, "a dependence leads back");
}

#[test]
fn an_assumed_bound_that_nothing_tests() {
    let network = planned(examples::members());
    assert_eq!(network.plan.bounds.len(), 2, "{network}");
    assert_names(&faults(&network, |plan| _ = plan.bounds.pop()), "nothing tests the address");
}

#[test]
fn a_hazard_ahead_of_an_exit() {
    let mut network = planned(examples::search());
    network.region.statements.values_mut().for_each(|statement| statement.hazard = Hazard::Unknown);
    assert_names(&faults(&network, |_| {}), "may fault ahead");
}
