//! Damaged files: each is refused with a message, or else used, without a panic or a hang.
//!
//! `KPN_FUZZ_SEEDS=A..B` picks other seeds than the quick slice.

mod mutate;

use kpn_csdf::{Budget, Goal, Unit, analyze, sdf3, size};
use kpn_mapping::{Options, Platform, Sidecar, Times, limit, map, simulate};
use kpn_profile::{Profile, Run, suggest};
use std::ops::RangeInclusive;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, fs, thread};

const QUICK_SEEDS: RangeInclusive<u64> = 1..=500;
/// Thousands of times what a file needs.
const HANG: Duration = Duration::from_secs(120);

const SIDECAR: &str = include_str!("samples/sidecar.json");

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn seeds() -> RangeInclusive<u64> {
    let Ok(text) = env::var("KPN_FUZZ_SEEDS") else { return QUICK_SEEDS };
    let (first, last) = text.split_once("..").unwrap_or((&text, &text));
    let number = |text: &str| text.parse().expect("KPN_FUZZ_SEEDS is A..B");
    number(first)..=number(last)
}

fn damaged(samples: &[&str], seed: u64) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    mutate::mutate(samples[rng.usize(..samples.len())], &mut rng)
}

/// `read` fails only if the text is refused.
fn fuzz(name: &str, samples: &'static [&str], read: fn(&str) -> Outcome) {
    samples.iter().for_each(|sample| read(sample).unwrap());
    let (sender, verdicts) = mpsc::channel();
    thread::spawn(move || {
        for seed in seeds() {
            let verdict = read(&damaged(samples, seed)).map_err(|cause| cause.to_string());
            sender.send(verdict).unwrap();
        }
    });
    let (mut used, mut refused) = (0, 0);
    for seed in seeds() {
        let fault = match verdicts.recv_timeout(HANG) {
            Ok(Ok(())) => {
                used += 1;
                continue;
            }
            Ok(Err(message)) if !message.trim().is_empty() => {
                refused += 1;
                continue;
            }
            Ok(Err(_)) => "no message",
            Err(RecvTimeoutError::Timeout) => "a hang",
            Err(RecvTimeoutError::Disconnected) => "a panic",
        };
        let path = format!("{}/{name}-{seed}", env!("CARGO_TARGET_TMPDIR"));
        fs::write(&path, damaged(samples, seed)).unwrap();
        panic!("{fault} on {path}");
    }
    println!("{name}: {used} used, {refused} refused");
    let is_mixed = used.min(refused) * 20 > used + refused;
    assert!(is_mixed || used + refused < 100, "the damage is too light or too heavy to test much");
}

fn map_and_simulate(sidecar: &Sidecar, platform: &Platform) {
    let options = Options { run_length: sidecar.units_per_run, ..Options::default() };
    if let Ok(mapping) = map(&sidecar.graph, platform, &options) {
        assert!(mapping.schedule.period_ns > 0.0 && mapping.schedule.period_ns.is_finite());
        assert!(mapping.schedule.cores <= platform.cores);
        limit(&sidecar.graph, platform, &mapping);
        let run = simulate(&sidecar.graph, platform, &mapping.schedule, mapping.batch, 100);
        assert!(run.ok().is_none_or(|run| run.total_ns.is_finite()));
    }
}

#[test]
fn graphs() {
    const SAMPLES: &[&str] = &[
        include_str!("../../../test-suite/graphs/thesis_fig7_2.xml"),
        include_str!("../../../test-suite/graphs/thesis_fig7_4_cap_10_1_9.xml"),
        include_str!("../../../test-suite/graphs/thesis_fig7_14_cap_3.xml"),
        include_str!("samples/graph.xml"),
    ];
    fuzz("graph", SAMPLES, |text| {
        let graph = sdf3::read(text)?;
        let written = sdf3::write(&graph);
        assert_eq!(sdf3::write(&sdf3::read(&written).unwrap()), written);
        let budget = || Budget::new(200_000);
        let _ = analyze(&graph, &mut budget());
        for goal in [Goal::Live, Goal::MaxThroughput, Goal::Memory(4096)] {
            if let Ok(sizing) = size(&graph, goal, Unit::Bytes, &mut budget()) {
                assert!(sizing.lower_bound <= sizing.total);
            }
        }
        Ok(())
    });
}

#[test]
fn hints() {
    fuzz("hints", &[include_str!("samples/hints.toml")], |text| {
        for hint in kpn_hints::read(text)? {
            let again = kpn_hints::read(&format!("version = 1\n{hint}")).unwrap();
            assert_eq!(again, [kpn_hints::Hint { line: 2, ..hint }]);
        }
        Ok(())
    });
}

#[test]
fn platforms() {
    const SAMPLES: &[&str] = &[
        include_str!("../../../examples/platforms/mesh16.toml"),
        include_str!("../../../examples/platforms/quad_arm.toml"),
    ];
    fuzz("platform", SAMPLES, |text| {
        let platform = Platform::read(text)?;
        // As with `--cores`; the search takes long on more.
        let platform = Platform { cores: platform.cores.min(4), ..platform };
        map_and_simulate(&Sidecar::read(SIDECAR).unwrap(), &platform);
        Ok(())
    });
}

#[test]
fn sidecars() {
    fuzz("sidecar", &[SIDECAR], |text| {
        map_and_simulate(&Sidecar::read(text)?, &Platform::shared_memory(3));
        Ok(())
    });
}

#[test]
fn traces() {
    fuzz("trace", &[include_str!("samples/trace.json")], |text| {
        let sidecar = Sidecar::read(SIDECAR).unwrap().with_times(&Times::read(text)?)?;
        map_and_simulate(&sidecar, &Platform::shared_memory(3));
        Ok(())
    });
}

#[test]
fn profiles() {
    fuzz("profile", &[include_str!("samples/profile.jsonl")], |text| {
        let runs = Run::read_all(text)?;
        for run in &runs {
            run.breach();
            run.checked_hints().for_each(drop);
        }
        for suggestion in suggest(&Profile::new(&runs, &[])) {
            kpn_hints::read(&format!("version = 1\n{}", suggestion.hint)).unwrap();
        }
        Ok(())
    });
}
