//! Each network's tasks, buffers, bottleneck and speed-ups, from its sidecar.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use kpn_mapping::{Options, Platform, Sidecar, limit, map};
use serde::Deserialize;
use serde_json::{Value, json};

use super::curve::{self, Ring};
use super::layout::{self, Direction, Edge, Node, shorten};
use super::sources::{Line, Sources};
use super::timeline::Trace;
use crate::map_options::Mapped;
use crate::map_report::duration;

const CORES: [usize; 6] = [2, 4, 8, 16, 32, 64];
const MOST_NETWORKS: usize = 50;

/// What the page needs beyond the mapper's [`Sidecar`].
#[derive(Deserialize)]
struct Model {
    function: String,
    file: Option<String>,
    line: Option<u32>,
    ring: Ring,
    actors: Vec<Actor>,
    channels: Vec<Buffer>,
}

#[derive(Deserialize)]
struct Actor {
    name: String,
    #[serde(default)]
    functions: Vec<String>,
    #[serde(default)]
    source: Vec<Lines>,
}

#[derive(Deserialize)]
struct Buffer {
    name: String,
    kind: String,
    writers: Vec<String>,
    readers: Vec<String>,
    capacity: Option<u64>,
    bytes: u64,
    variables: Vec<String>,
    source: Vec<Lines>,
}

#[derive(Deserialize)]
struct Lines {
    file: String,
    lines: Vec<u32>,
}

pub fn describe_all(
    folder: &Path,
    trace: Option<&Trace>,
    sources: &mut Sources,
    notes: &mut Vec<String>,
) -> Result<Value> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|ending| ending == "json") {
            let text = fs::read_to_string(&path)?;
            found.push((path, Sidecar::read(&text)?, serde_json::from_str::<Model>(&text)?));
        }
    }
    if let Some(trace) = trace {
        notes.extend(trace.mismatch(found.iter().map(|(_, sidecar, _)| sidecar.id)));
    }
    let wall_ns = |sidecar: &Sidecar| {
        trace.and_then(|trace| trace.times.measured(sidecar.id)).map_or(0.0, |it| it.wall_ns)
    };
    found.sort_by(|a, b| wall_ns(&b.1).total_cmp(&wall_ns(&a.1)).then(a.0.cmp(&b.0)));
    if found.len() > MOST_NETWORKS {
        let total = found.len();
        notes.push(format!("Only the first {MOST_NETWORKS} of {total} networks are shown."));
        found.truncate(MOST_NETWORKS);
    }
    let each = found.into_iter().map(|(path, sidecar, model)| {
        let xml = fs::read_to_string(path.with_extension("xml"))?;
        describe(sidecar, &model, &xml, trace, sources)
            .with_context(|| format!("the network in '{}'", model.function))
    });
    each.collect()
}

fn describe(
    sidecar: Sidecar,
    model: &Model,
    xml: &str,
    trace: Option<&Trace>,
    sources: &mut Sources,
) -> Result<Value> {
    let timeline = trace.and_then(|trace| trace.timeline(sidecar.id));
    let measured = trace.and_then(|trace| sidecar.clone().with_times(&trace.times).ok());
    let speed_ups = |mappings: &[Mapped]| -> Vec<f64> {
        mappings.iter().map(|it| it.speed_up(it.mapping.schedule.period_ns)).collect()
    };
    let estimated = mappings(&sidecar, false)?;
    let measured = measured.map(|sidecar| mappings(&sidecar, true)).transpose()?;
    let widest = &measured.as_ref().unwrap_or(&estimated)[CORES.len() - 1];
    let limit = widest.summary().into_iter().find(|(label, _)| *label == "limited by");
    let curve = curve::describe(xml, &model.ring);
    Ok(json!({
        "function": model.function,
        "line": model.file.as_ref().map(|file| sources.number(file)).zip(model.line),
        "graph": graph(model, &sidecar, widest, sources),
        "limit": limit.map(|(_, cause)| cause),
        "estimated": speed_ups(&estimated),
        "measured": measured.as_deref().map(speed_ups),
        "curve": curve.unwrap_or_else(|error| json!({ "problem": error.to_string() })),
        "timeline": timeline,
    }))
}

fn mappings(sidecar: &Sidecar, measured: bool) -> Result<Vec<Mapped>> {
    let options = Options { run_length: sidecar.units_per_run, ..Options::default() };
    let on = |&cores: &usize| {
        let platform = Platform::shared_memory(cores);
        let mapping = map(&sidecar.graph, &platform, &options)?;
        let limit = limit(&sidecar.graph, &platform, &mapping);
        let sidecar = sidecar.clone();
        Ok(Mapped { sidecar, platform, mapping, limit, measured, required_rate: None })
    };
    CORES.iter().map(on).collect()
}

fn graph(model: &Model, estimated: &Sidecar, mapped: &Mapped, sources: &mut Sources) -> Value {
    let (tasks, facts) = (mapped.sidecar.graph.tasks(), mapped.as_json());
    let limiting = facts["limit"]["tasks"].as_array().cloned().unwrap_or_default();
    let mut nodes = Vec::new();
    for (number, task) in tasks.iter().enumerate() {
        let actor = model.actors.iter().find(|actor| actor.name == task.name);
        let (functions, source) =
            actor.map_or((&[][..], &[][..]), |it| (&*it.functions, &*it.source));
        let kind = facts["tasks"][number]["kind"].as_str().unwrap_or_default().replace('_', " ");
        let load = |of: &Sidecar, source: &str| {
            let time_ns = of.graph.tasks()[number].time_ns;
            let share = 100.0 * time_ns / of.graph.work_ns();
            let time = duration(time_ns * of.units_per_iteration).replace("us", "µs");
            format!("{source} {share:.0}%, {time}")
        };
        let is_limiting = limiting.contains(&json!(task.name));
        let text = [
            Some(format!("{}, {kind}", task.name)),
            (!functions.is_empty()).then(|| shorten(&functions.join(", "), 26)),
            Some(load(estimated, "estimated")),
            mapped.measured.then(|| load(&mapped.sidecar, "traced")),
            is_limiting.then(|| "bottleneck".into()),
        ];
        nodes.push(Node {
            text: text.into_iter().flatten().collect(),
            facts: json!({
                "name": task.name,
                "functions": functions,
                "bottleneck": is_limiting,
                "lines": lines(source, sources),
            }),
        });
    }

    // Each task follows the one before, whether or not data passes between them.
    let mut links: BTreeMap<_, Vec<&Buffer>> =
        (1..tasks.len()).map(|to| ((to - 1, to), Vec::new())).collect();
    for buffer in &model.channels {
        let among = |names: &[String]| -> BTreeSet<usize> {
            (0..tasks.len()).filter(|&task| names.contains(&tasks[task].name)).collect()
        };
        let users = &among(&buffer.writers) | &among(&buffer.readers);
        for (&from, &to) in users.iter().zip(users.iter().skip(1)) {
            links.entry((from, to)).or_default().push(buffer);
        }
    }
    let edges = links.into_iter().map(|((from, to), buffers)| edge(from, to, &buffers, sources));
    layout::arrange(nodes, edges.collect(), Direction::Right)
}

fn edge(from: usize, to: usize, buffers: &[&Buffer], sources: &mut Sources) -> Edge {
    let name = |buffer: &Buffer| buffer.variables.first().unwrap_or(&buffer.name).clone();
    let label = buffers.iter().max_by_key(|buffer| buffer.bytes).map(|largest| {
        let size = largest.capacity.map_or(String::new(), |tokens| format!(" ×{tokens}"));
        let more = if buffers.len() > 1 { format!(" +{}", buffers.len() - 1) } else { "".into() };
        format!("{}{size}{more}", shorten(&name(largest), 12))
    });
    let buffers = buffers.iter().map(|buffer| {
        json!({
            "name": name(buffer),
            "kind": buffer.kind,
            "capacity": buffer.capacity,
            "bytes": buffer.bytes,
            "lines": lines(&buffer.source, sources),
        })
    });
    let facts = json!({ "buffers": buffers.collect::<Value>() });
    Edge { from, to, label: label.unwrap_or_default(), facts }
}

fn lines(source: &[Lines], sources: &mut Sources) -> Vec<Line> {
    let in_file = |Lines { file, lines }: &Lines| {
        let file = sources.number(file);
        lines.iter().map(|&line| (file, line)).collect::<Vec<_>>()
    };
    source.iter().flat_map(in_file).collect()
}
