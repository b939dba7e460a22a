//! What each worker did in a traced run, network by network.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use kpn_mapping::{NetworkId, Times};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::input::read_text;

/// For each network. The page draws them all when it is zoomed out.
const MOST_SPANS: usize = 5000;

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
    batch: u64,
    #[serde(rename = "in flight")]
    in_flight: i64,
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
    pub fn timeline(&self, network: NetworkId) -> Option<Value> {
        let events = self.events.get(&network.to_string())?;
        let is_span = |event: &&Event| matches!(event.cat, Category::Firing | Category::Stall);
        let ns = |microseconds: f64| (microseconds * 1e3).round() as i64;
        let start = |event: &Event| ns(event.ts - events[0].ts);
        let (mut lanes, mut spans, mut in_flight) = (BTreeMap::new(), Vec::new(), Vec::new());
        for event in events {
            if spans.len() == MOST_SPANS {
                break;
            } else if event.cat == Category::Run {
                // Each run may have new threads, which take over the lanes. The caller's is first.
                lanes.retain(|&(pid, _), _| pid != event.pid);
                lane_of(event, &mut lanes);
            } else if event.cat == Category::Buffer && in_flight.len() < MOST_SPANS {
                in_flight.push((start(event), event.args.in_flight));
            } else if is_span(&event) {
                let lane = lane_of(event, &mut lanes);
                spans.push((lane, start(event), ns(event.dur), &event.name, event.args.batch));
            }
        }
        Some(json!({
            "lanes": spans.iter().map(|span| span.0 + 1).max(),
            "spans": spans,
            "in_flight": in_flight,
            "total": events.iter().filter(is_span).count(),
        }))
    }
}

fn lane_of(event: &Event, lanes: &mut BTreeMap<(u64, u64), usize>) -> usize {
    let thread = (event.pid, event.tid);
    if !lanes.contains_key(&thread) {
        let taken: BTreeSet<usize> = lanes.values().copied().collect();
        lanes.insert(thread, taken.iter().zip(0..).take_while(|(lane, at)| *lane == at).count());
    }
    lanes[&thread]
}
