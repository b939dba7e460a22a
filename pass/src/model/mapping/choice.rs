//! Picks among the candidates. They do not depend on the limits, so a looser limit is never slower.

use super::candidates::{Candidate, Candidates, Room};

/// Of the best rate: what the least memory has to keep on bare metal.
const FRUGAL_SHARE: f64 = 0.95;
/// What an allowance for jitter may cost under an operating system.
const SHARE_WITH_ALLOWANCE: f64 = 0.97;

#[derive(Clone, Copy)]
pub struct Limits {
    pub bytes: u64,
    pub latency_ns: f64,
    pub period_ns: Option<f64>,
    /// Nobody has said how much memory there is to spare.
    pub is_frugal: bool,
}

impl Limits {
    pub fn allow(&self, it: &Candidate) -> bool {
        it.bytes <= self.bytes && it.latency_ns <= self.latency_ns
    }

    pub fn is_fast_enough(&self, it: &Candidate) -> bool {
        self.period_ns.is_some_and(|ns| it.schedule.period_ns <= ns * (1.0 + 1e-9))
    }
}

/// 1, 2, 3, 4, 6, 8, 12 and so on, up to `most`.
fn sizes(most: u64) -> impl Iterator<Item = u64> {
    let next = |&it: &u64| {
        Some(if it > 1 && it.is_power_of_two() {
            it + it / 2
        } else {
            (it + 1).next_power_of_two()
        })
    };
    std::iter::successors(Some(1), next).take_while(move |&it| it < most).chain([most])
}

/// `None` if not even one unit in one slot is within the limits.
pub fn choose(all: &Candidates, most_units: u64, limits: Limits) -> Option<Candidate> {
    let is_bare_metal = all.timing.processor.is_bare_metal;
    let largest = all.schedule(most_units);
    let ample = |it: &Candidate| {
        Some(all.size(all.schedule(it.units), it.units, Room::Ample)).filter(|it| limits.allow(it))
    };
    if !is_bare_metal {
        let roomy = all.size(largest.clone(), most_units, Room::Ample);
        if limits.allow(&roomy) {
            return Some(roomy);
        }
    }
    let is_enough = |period_ns: f64, cores: usize| match limits.period_ns {
        Some(ns) if largest.period_ns <= ns => period_ns <= ns && cores <= largest.cores,
        Some(_) => false,
        None => limits.is_frugal && FRUGAL_SHARE * period_ns <= largest.period_ns,
    };

    let mut fitting: Vec<Candidate> = Vec::new();
    for units in sizes(most_units) {
        let schedule = all.schedule(units);
        let tight = all.size(schedule.clone(), units, Room::Tight);
        if !limits.allow(&tight) {
            let fewer = (1..tight.schedule.slots).rev();
            let narrowed = fewer.map(|slots| all.size(schedule.clone(), units, Room::Slots(slots)));
            fitting.extend(narrowed.filter(|it| limits.allow(it)).take(1));
            break;
        }
        if is_bare_metal && is_enough(tight.schedule.period_ns, tight.schedule.cores) {
            return Some(tight);
        }
        fitting.push(tight);
    }
    let rank =
        |it: &Candidate| if limits.is_fast_enough(it) { it.schedule.cores } else { usize::MAX };
    let by_speed = |a: &&Candidate, b: &&Candidate| {
        rank(a).cmp(&rank(b)).then(a.schedule.period_ns.total_cmp(&b.schedule.period_ns))
    };
    let best = fitting.iter().min_by(by_speed)?;
    let is_near = |it: &&Candidate| {
        !is_bare_metal
            && rank(it) == rank(best)
            && SHARE_WITH_ALLOWANCE * it.schedule.period_ns <= best.schedule.period_ns
    };
    Some(fitting.iter().rev().filter(is_near).find_map(ample).unwrap_or(best.clone()))
}
