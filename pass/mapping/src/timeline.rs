//! A simulated run in the format that `KPN_TRACE` writes.

use crate::times::{TRACE_FORMAT, TRACE_VERSION};
use crate::{Firing, Graph, Run};
use serde_json::{Value, json};
use std::io::{Result, Write};

pub fn write_timeline(out: &mut impl Write, graph: &Graph, run: &Run) -> Result<()> {
    let header = json!({ "format": TRACE_FORMAT, "version": TRACE_VERSION, "simulated": true });
    writeln!(out, "{{\"otherData\":{header},\n\"displayTimeUnit\":\"ns\",\"traceEvents\":[")?;
    let title = json!({ "name": "kpn (simulated)" });
    writeln!(out, "{}", json!({ "name": "process_name", "ph": "M", "pid": 1, "args": title }))?;
    let mut add = |event: Value| writeln!(out, ",{event}");

    // Perfetto takes thread 0 for the idle thread.
    for core in 0..run.utilisation.len() {
        let name = json!({ "name": format!("core {core}") });
        add(json!({ "name": "thread_name", "ph": "M", "pid": 1, "tid": core + 1, "args": name }))?;
    }
    let mut idle_from = vec![0.0; run.utilisation.len()];
    for &Firing { task, batch, core, units, start_ns, end_ns } in &run.firings {
        if idle_from[core] < start_ns {
            add(span("stall", "stall", core, idle_from[core], start_ns))?;
        }
        idle_from[core] = end_ns;
        let mut event = span("firing", &graph.tasks()[task].name, core, start_ns, end_ns);
        event["args"] = json!({ "batch": batch, "units": units });
        add(event)?;
    }
    levels(graph, run).try_for_each(add)?;
    writeln!(out, "]}}")
}

/// Rounds both ends to nanoseconds, so that a viewer never sees neighbours overlap.
fn span(category: &str, name: &str, core: usize, from_ns: f64, to_ns: f64) -> Value {
    let (start, length) = (from_ns.round() / 1e3, (to_ns.round() - from_ns.round()) / 1e3);
    json!({
        "cat": category, "ph": "X", "pid": 1, "tid": core + 1, "ts": start, "dur": length, "name": name
    })
}

/// At the end of each firing, the batches in flight and those that wait on either side of its task.
fn levels(graph: &Graph, run: &Run) -> impl Iterator<Item = Value> {
    let tasks = graph.tasks();
    let mut writers = vec![Vec::new(); tasks.len()];
    let mut affected: Vec<Vec<usize>> = (0..tasks.len()).map(|task| vec![task]).collect();
    for edge in graph.edges().iter().filter(|edge| edge.distance == 0) {
        writers[edge.to].push(edge.from);
        affected[edge.from].push(edge.to);
    }
    let mut by_end: Vec<&Firing> = run.firings.iter().collect();
    by_end.sort_by(|a, b| a.end_ns.total_cmp(&b.end_ns));
    let mut counts = vec![0_usize; tasks.len()];
    by_end.into_iter().map(move |firing| {
        counts[firing.task] += 1;
        let in_flight = counts.iter().max().zip(counts.iter().min()).map(|(most, least)| most - least);
        let mut levels = json!({ "in flight": in_flight });
        for &reader in &affected[firing.task] {
            if let Some(written) = writers[reader].iter().map(|&writer| counts[writer]).min() {
                let waiting = written.saturating_sub(counts[reader]);
                levels[format!("for {}", tasks[reader].name)] = json!(waiting);
            }
        }
        let now = firing.end_ns.round() / 1e3;
        json!({ "cat": "buffer", "ph": "C", "pid": 1, "ts": now, "name": "batches", "args": levels })
    })
}
