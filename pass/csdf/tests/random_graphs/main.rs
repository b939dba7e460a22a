//! Seeded random graphs, checked against a plain simulator. A failure names its seed.

mod generator;
mod simulator;

use generator::{Sample, Shape, sample};
use kpn_csdf::{
    Budget, Capacities, ChannelId, Error, Goal, Graph, Link, Period, Sizing, Timing, Unit, Verdict,
    analyze, pareto_front, sdf3, size,
};

const SMALL: Shape = Shape { actors: 3, extra_channels: 2, repetitions: 3 };
const MEDIUM: Shape = Shape { actors: 7, extra_channels: 5, repetitions: 5 };
const LONG_ITERATION: Shape = Shape { actors: 3, extra_channels: 2, repetitions: 900 };

fn verdict(graph: &Graph) -> Verdict {
    analyze(graph, &mut Budget::default()).unwrap().verdict
}

fn analysed_period(graph: &Graph) -> Option<Period> {
    match verdict(graph) {
        Verdict::Live(timing) => Some(timing.throughput.unwrap().period),
        Verdict::Deadlock(_) => None,
        other => panic!("{}: {other:?}", graph.name()),
    }
}

fn live_samples(seeds: u64, shape: &Shape) -> impl Iterator<Item = Sample> {
    (0..seeds).map(|seed| sample(seed, shape)).filter(|sample| simulator::latency(sample).is_some())
}

fn sized(sample: &Sample, goal: Goal, unit: Unit) -> Sizing {
    size(&sample.graph, goal, unit, &mut Budget::default()).unwrap()
}

/// The shortest period that any capacities within `total` give, by trying all that use it up.
fn fastest_by_enumeration(
    sample: &Sample,
    like: &Sizing,
    unit: Unit,
    total: u64,
) -> Option<Period> {
    fn spend(
        sample: &Sample,
        chosen: &mut Capacities,
        open: &[(ChannelId, u64)],
        left: u64,
    ) -> Option<Period> {
        let Some((&(id, weight), rest)) = open.split_first() else {
            return simulator::period(sample, chosen);
        };
        let most = left / weight;
        let least = sample.graph[id].initial_tokens.max(if rest.is_empty() { most } else { 0 });
        let periods = (least..=most).filter_map(|capacity| {
            chosen.insert(id, capacity);
            spend(sample, chosen, rest, left - capacity * weight)
        });
        periods.min()
    }
    let weight = |id: ChannelId| if unit == Unit::Bytes { sample.graph[id].token_bytes } else { 1 };
    let open: Vec<_> = like.capacities.keys().map(|&id| (id, weight(id))).collect();
    spend(sample, &mut Capacities::new(), &open, total)
}

#[test]
fn periods_equal_the_simulators() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut live = 0;
    for seed in 0..1500 {
        let sample = sample(seed, &MEDIUM);
        let buffers = sample.graph.channels().filter(|(_, channel)| !channel.is_self_edge());
        let capacities = buffers.map(|(id, c)| (id, c.initial_tokens + rng.u64(4..24))).collect();
        let period = simulator::period(&sample, &capacities);
        let bounded = sample.graph.with_capacities(&capacities).unwrap();
        assert_eq!(analysed_period(&bounded), period, "seed {seed}");
        let reread = sdf3::read(&sdf3::write(&bounded)).unwrap();
        assert_eq!(analysed_period(&reread), period, "seed {seed}");
        live += usize::from(period.is_some());
    }
    assert!((500..1400).contains(&live), "{live} live graphs is a poor mix");
}

#[test]
fn deadlocks_and_latencies_equal_the_simulators() {
    for (seeds, shape) in [(1000, MEDIUM), (150, LONG_ITERATION)] {
        for seed in 0..seeds {
            let sample = sample(seed, &shape);
            match (verdict(&sample.graph), simulator::latency(&sample)) {
                (Verdict::Live(Timing { latency, .. }), Some(simulated)) => {
                    assert_eq!(latency, Ok(simulated), "seed {seed}");
                }
                (Verdict::Deadlock(cycle), None) => {
                    let ends =
                        |at: usize| cycle.waits[at % cycle.waits.len()].link.ends(&sample.graph);
                    assert!((0..cycle.waits.len()).all(|at| ends(at).1 == ends(at + 1).0));
                    assert!(
                        cycle.waits.iter().all(|w| matches!(w.link, Link::Data(_)) && w.lacks > 0)
                    );
                }
                mismatch => panic!("seed {seed}: {mismatch:?}"),
            }
        }
    }
}

#[test]
fn capacities_suffice_and_none_can_shrink() {
    for sample in live_samples(200, &MEDIUM) {
        let name = sample.graph.name();
        let shortest = analysed_period(&sample.graph).unwrap();
        let relaxed = shortest * Period::new(5, 4);
        for (goal, allowed) in [
            (Goal::Live, Period::from(u64::MAX)),
            (Goal::Period(relaxed), relaxed),
            (Goal::MaxThroughput, shortest),
        ] {
            let sizing = sized(&sample, goal, Unit::Bytes);
            assert_eq!(simulator::period(&sample, &sizing.capacities), sizing.period, "{name}");
            assert!(
                sizing.optimal && (shortest..=allowed).contains(&sizing.period.unwrap()),
                "{name}"
            );
            for (&id, &capacity) in &sizing.capacities {
                if capacity > sample.graph[id].initial_tokens {
                    let mut smaller = sizing.capacities.clone();
                    smaller.insert(id, capacity - 1);
                    assert!(
                        simulator::period(&sample, &smaller).is_none_or(|p| p > allowed),
                        "{name}"
                    );
                }
            }
        }
    }
}

#[test]
fn fronts_and_memory_limits_equal_enumeration() {
    for (sample, unit) in live_samples(120, &SMALL).zip([Unit::Tokens, Unit::Bytes].iter().cycle())
    {
        let name = sample.graph.name();
        let front = pareto_front(&sample.graph, *unit, &mut Budget::default()).unwrap();
        assert!(front.complete, "{name}");
        let mut previous: Option<&Sizing> = None;
        for point in &front.points {
            assert_eq!(simulator::period(&sample, &point.capacities), point.period, "{name}");
            let Some(less) = point.total.checked_sub(1) else { continue };
            let with_less = fastest_by_enumeration(&sample, point, *unit, less);
            assert_eq!(with_less, previous.and_then(|point| point.period), "{name}");
            assert_eq!(
                sized(&sample, Goal::Period(point.period.unwrap()), *unit).total,
                point.total
            );

            let limited = size(&sample.graph, Goal::Memory(less), *unit, &mut Budget::default());
            let too_small = Error::MemoryTooSmall { limit: less, needed: point.total };
            assert_eq!(
                limited.map(|found| (found.total, found.period, found.optimal)),
                previous.map(|point| (point.total, point.period, true)).ok_or(too_small),
                "{name}"
            );
            previous = Some(point);
        }
        assert_eq!(front.points.last().unwrap().period, analysed_period(&sample.graph), "{name}");
    }
}

#[test]
fn a_short_budget_gives_sufficient_capacities_and_a_true_bound() {
    let mut cut_short = 0;
    for sample in live_samples(100, &MEDIUM) {
        let name = sample.graph.name();
        for goal in [Goal::Live, Goal::MaxThroughput] {
            let minimal = sized(&sample, goal, Unit::Tokens);
            for steps in [2_000, 5_000, 15_000, 50_000] {
                let found = match size(&sample.graph, goal, Unit::Tokens, &mut Budget::new(steps)) {
                    Err(Error::OutOfSteps(_)) => continue,
                    result => result.unwrap(),
                };
                let period = simulator::period(&sample, &found.capacities);
                assert!(
                    period.is_some() && (goal == Goal::Live || period == minimal.period),
                    "{name}"
                );
                assert!((found.lower_bound..=found.total).contains(&minimal.total), "{name}");
                cut_short += usize::from(!found.optimal);
            }
        }
    }
    assert!(cut_short > 100);
}
