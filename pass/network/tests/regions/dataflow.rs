//! Random affine nests: the dataflow that isl finds must be what running them gives.

use crate::affine::{Point, Program, Sizes, Trace};
use isl_rs::{Context, DimType, Map, Set};
use kpn_network::Memory;
use kpn_network::dataflow::{Channel, Dataflow, Pattern, Points, Quantity, analyse};
use std::collections::BTreeSet;

const SEEDS: u64 = 40;

/// With `known` sizes there are no parameters.
fn dataflow(program: &Program, known: Option<Sizes>) -> Dataflow {
    let (mut region, source) = program.region(known);
    let memory = Memory::of(&mut region).expect("no loads in front of the loop");
    analyse(region, &memory, &source).expect("a small region")
}

/// A pair of a relation is one point, the consumer's firing first.
fn listed(context: &Context, points: &Option<Points>, sizes: Sizes) -> BTreeSet<Point> {
    let text = &points.as_ref().expect("a set or a relation").isl;
    let mut set = match text.split_once('{').is_some_and(|(_, body)| body.contains("->")) {
        true => Map::read_from_str(context, text).and_then(|map| map.wrap()?.flatten()),
        false => Set::read_from_str(context, text),
    }
    .unwrap();
    while set.dim(DimType::Param).unwrap() > 0 {
        let value = sizes.named(set.get_dim_name(DimType::Param, 0).unwrap());
        set = set.fix_si(DimType::Param, 0, value as i32).unwrap();
        set = set.project_out(DimType::Param, 0, 1).unwrap();
    }
    let mut all = BTreeSet::new();
    list(set, Vec::new(), &mut all);
    all
}

/// Adds the points of `set`, whose first coordinates are fixed at `start`.
fn list(set: Set, start: Point, all: &mut BTreeSet<Point>) {
    let at = start.len() as i32;
    if set.is_empty().unwrap() {
        return;
    }
    if at == set.dim(DimType::Out).unwrap() {
        all.insert(start);
        return;
    }
    let [low, high] = [Set::dim_min_val, Set::dim_max_val]
        .map(|end| end(set.copy().unwrap(), at).unwrap().get_num_si().unwrap());
    for value in low..=high {
        let slice = set.copy().unwrap().fix_si(DimType::Out, at as u32, value as i32).unwrap();
        list(slice, [&start[..], &[value]].concat(), all);
    }
}

/// `pairs` are `(consumer's firing, producer's firing)`.
fn pattern(pairs: &BTreeSet<(Point, Point)>, produced: &BTreeSet<Point>) -> Pattern {
    let read: BTreeSet<&Point> = pairs.iter().map(|(_, from)| from).collect();
    Pattern {
        in_order: pairs.iter().all(|(a, x)| pairs.iter().all(|(b, y)| a >= b || x <= y)),
        rereads: read.len() < pairs.len(),
        skips: read.len() < produced.len(),
    }
}

/// Statements are numbered by their lines. Returns the patterns of the channels that `trace` uses.
fn compare(found: &Dataflow, trace: &Trace, sizes: Sizes, case: &str) -> Vec<(Pattern, Pattern)> {
    let context = Context::alloc();
    let line = |process: usize| found.processes[process].line;
    let firings = |line| trace.firings.get(&line).cloned().unwrap_or_default();

    for process in &found.processes {
        assert_eq!(listed(&context, &process.domain, sizes), firings(process.line), "{case}");
    }
    let ends = |channel: &Channel| (line(channel.producer), line(channel.consumer));
    let all: BTreeSet<_> = found.channels.iter().map(ends).collect();
    assert!(trace.flows.keys().all(|pair| all.contains(pair)), "a channel is missing: {case}");

    let mut patterns = Vec::new();
    for channel in &found.channels {
        let pairs = trace.flows.get(&ends(channel)).cloned().unwrap_or_default();
        let relation = pairs.iter().map(|(to, from)| [&to[..], from].concat()).collect();
        if !channel.exact {
            assert!(listed(&context, &channel.relation, sizes).is_superset(&relation), "{case}");
            continue;
        }
        let (consumers, producers) = pairs.iter().cloned().unzip();
        assert_eq!(listed(&context, &channel.relation, sizes), relation, "{case}");
        assert_eq!(listed(&context, &channel.consumer_port, sizes), consumers, "{case}");
        assert_eq!(listed(&context, &channel.producer_port, sizes), producers, "{case}");
        let seen = (!pairs.is_empty()).then(|| pattern(&pairs, &firings(ends(channel).0)));
        patterns.extend(seen.map(|seen| (channel.pattern.expect("a pattern"), seen)));
    }
    patterns
}

fn case(seed: u64, program: &Program, found: &Dataflow) -> String {
    format!("seed {seed}\n{program:?}\n{}", found.paragraphs().join("\n"))
}

#[test]
fn nests_of_a_known_size() {
    let mut kinds = BTreeSet::new();
    for seed in 0..SEEDS {
        let (program, sizes) = (Program::random(seed), Sizes { n: 4, row: 64 });
        let (found, trace) = (dataflow(&program, Some(sizes)), program.run(sizes));
        let case = case(seed, &program, &found);
        assert!(found.exact, "{case}");
        assert_eq!(found.channels.len(), trace.flows.len(), "{case}");
        for (claimed, seen) in compare(&found, &trace, sizes, &case) {
            assert_eq!(claimed, seen, "{case}");
            kinds.insert((seen.in_order, seen.rereads, seen.skips));
        }
        for process in &found.processes {
            let count = trace.firings.get(&process.line).map_or(0, BTreeSet::len);
            assert_eq!(process.firings, Some(Quantity::Number(count as i64)), "{case}");
        }
    }
    assert!(kinds.len() >= 6, "the nests give too few patterns: {kinds:?}");
}

#[test]
fn nests_with_parameters() {
    let (mut channels, mut inexact) = (0, 0);
    for seed in SEEDS..2 * SEEDS {
        let program = Program::random(seed);
        let found = dataflow(&program, None);
        inexact += u64::from(!found.exact);
        if found.over_budget {
            continue;
        }
        for sizes in [Sizes { n: 1, row: 64 }, Sizes { n: 5, row: 71 }] {
            let case = case(seed, &program, &found);
            // A pattern is for all sizes, so one run may be tamer but never wilder.
            for (claimed, seen) in compare(&found, &program.run(sizes), sizes, &case) {
                assert!(claimed.in_order <= seen.in_order, "{case}");
                assert!(claimed.rereads >= seen.rereads && claimed.skips >= seen.skips, "{case}");
                channels += 1;
            }
        }
    }
    assert!(channels > SEEDS && inexact <= SEEDS / 20, "{channels} channels, {inexact} inexact");
}
