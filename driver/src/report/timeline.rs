//! What each worker did in a traced run, network by network.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use kpn_mapping::{NetworkId, Times};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::input::read_text;

/// For each network. The page draws them all when it is zoomed out.
const MOST_SPANS: usize = 5000;
const MOST_WORKERS: usize = 256;

pub struct Trace {
    pub times: Times,
    /// By the `network` of the run that they fall in, and in order of time.
    events: BTreeMap<String, Vec<Event>>,
}

#[derive(Deserialize)]
struct File {
    #[serde(rename = "traceEvents")]
    events: Vec<Event>,
}

/// Times are in microseconds.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    cat: Category,
    name: Box<str>,
    pid: u64,
    tid: u64,
    ts: f64,
    dur: f64,
    args: Arguments,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Category {
    Firing,
    Stall,
    Buffer,
    Run,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    network: Box<str>,
    workers: usize,
    batch: u64,
    waited_ns: i64,
    #[serde(rename = "in flight")]
    in_flight: i64,
}

/// In nanoseconds.
#[derive(Serialize)]
struct Period {
    start: i64,
    length: i64,
    activity: Activity,
}

/// Which network runs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Activity {
    Own,
    Other,
    Outside,
}

impl Trace {
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_text(path, Times::MOST_BYTES)?;
        let times = Times::read(&text)?;
        let File { events: mut all } = serde_json::from_str(&text).context("not a usable trace")?;
        let is_detail = |event: &Event| event.cat != Category::Run;
        all.sort_by(|a, b| a.ts.total_cmp(&b.ts).then(is_detail(a).cmp(&is_detail(b))));

        // A firing does not name its network, so it goes to the latest run of its process.
        let mut running: BTreeMap<u64, String> = BTreeMap::new();
        let mut events: BTreeMap<String, Vec<Event>> = BTreeMap::new();
        for event in all {
            if event.cat == Category::Run {
                running.insert(event.pid, event.args.network.to_string());
            }
            if let Some(network) = running.get(&event.pid) {
                events.entry(network.clone()).or_default().push(event);
            }
        }
        Ok(Self { times, events })
    }

    /// A warning unless the trace has runs, all of them of `known` networks.
    pub fn mismatch(&self, known: impl Iterator<Item = NetworkId>) -> Option<String> {
        let known: BTreeSet<String> = known.map(|id| id.to_string()).collect();
        if self.events.is_empty() {
            return Some("The trace has no finished run of a network.".into());
        }
        self.events.keys().any(|network| !known.contains(network)).then(|| {
            "The trace has networks that this build lacks; give the report the flags and hints of \
             the traced build."
                .into()
        })
    }

    /// Keeps the start of a long trace whole, since a sample would hide the order of firings.
    /// The totals are of all of it.
    pub fn timeline(&self, network: NetworkId) -> Option<Value> {
        let network = network.to_string();
        let events = self.events.get(&network)?;
        let start = |event: &Event| ns(event.ts - events[0].ts);
        let (mut lanes, mut spans, mut in_flight) = (BTreeMap::new(), Vec::new(), Vec::new());
        let (mut busy_ns, mut end) = (Vec::<i64>::new(), 0);
        for event in events {
            match event.cat {
                Category::Run => {
                    // Each run may have new threads, which take over the lanes. The caller's is first.
                    lanes.retain(|&(pid, _), _| pid != event.pid);
                    lane_of(event, &mut lanes);
                    busy_ns.resize(busy_ns.len().max(event.args.workers.min(MOST_WORKERS)), 0);
                }
                Category::Buffer if in_flight.len() < MOST_SPANS => {
                    in_flight.push((start(event), event.args.in_flight));
                }
                Category::Firing | Category::Stall => {
                    let (lane, length) = (lane_of(event, &mut lanes), ns(event.dur));
                    busy_ns.resize(busy_ns.len().max(lane + 1), 0);
                    if event.cat == Category::Firing {
                        let worked = length.saturating_sub(event.args.waited_ns).max(0);
                        busy_ns[lane] = busy_ns[lane].saturating_add(worked);
                    }
                    end = end.max(start(event).saturating_add(length));
                    spans.push((lane, start(event), length, &event.name, event.args.batch));
                }
                _ => {}
            }
        }
        let mut periods = self.periods(&network, events[0].ts, end);
        let mut totals: BTreeMap<Activity, i64> = BTreeMap::new();
        for period in &periods {
            *totals.entry(period.activity).or_default() += period.length;
        }
        let total = spans.len();
        spans.truncate(MOST_SPANS);
        periods.retain(|period| spans.last().is_some_and(|last| period.start <= last.1));
        periods.truncate(4 * MOST_SPANS);
        Some(json!({
            "busy_ns": busy_ns,
            "spans": spans,
            "in_flight": in_flight,
            "periods": periods,
            "totals": totals,
            "total": total,
        }))
    }

    /// What the program did in the `end` nanoseconds from `origin`, without a gap.
    fn periods(&self, network: &str, origin: f64, end: i64) -> Vec<Period> {
        // By how much the numbers of its own runs and of other runs change at each time.
        let mut changes = BTreeMap::from([(0, [0, 0]), (end, [0, 0])]);
        for run in self.events.values().flatten().filter(|event| event.cat == Category::Run) {
            let whose = usize::from(*run.args.network != *network);
            for (time, step) in [(run.ts, 1), (run.ts + run.dur, -1)] {
                changes.entry(ns(time - origin).clamp(0, end)).or_default()[whose] += step;
            }
        }
        let (mut periods, mut running) = (Vec::new(), [0, 0]);
        for ((&start, change), next) in changes.iter().zip(changes.keys().skip(1)) {
            running = [running[0] + change[0], running[1] + change[1]];
            let activity = match running {
                [0, 0] => Activity::Outside,
                [0, _] => Activity::Other,
                _ => Activity::Own,
            };
            periods.push(Period { start, length: next - start, activity });
        }
        periods
    }
}

fn ns(microseconds: f64) -> i64 {
    (microseconds * 1e3).round() as i64
}

fn lane_of(event: &Event, lanes: &mut BTreeMap<(u64, u64), usize>) -> usize {
    let thread = (event.pid, event.tid);
    if !lanes.contains_key(&thread) {
        let taken: BTreeSet<usize> = lanes.values().copied().collect();
        lanes.insert(thread, taken.iter().zip(0..).take_while(|(lane, at)| *lane == at).count());
    }
    lanes[&thread]
}
