//! The JSON half of a sidecar, which ties the graph to the source. `docs/model.md` lists its fields.

use super::buffers::{Buffer, Kind};
use super::chain::Chain;
use super::goal::Ring;
use super::graph::{Junction, Model};
use super::mapping::Mapping;
use super::naming::{Lines, Source};
use super::times::Control;
use crate::options::Options;
use kpn_csdf::{Capacities, Period};
use kpn_network::Network;
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// Goes up when a field changes its meaning or goes away.
const FORMAT_VERSION: u32 = 1;

pub struct Report<'a> {
    pub source: &'a Source<'a>,
    pub chain: &'a Chain,
    pub ring: &'a Ring,
    pub mapping: Option<&'a Mapping>,
    pub model: &'a Model<'a>,
    pub sized: &'a Sized,
}

/// The model's channels.
pub struct Sized {
    pub capacities: Capacities,
    pub period: Option<Period>,
    pub is_minimal: bool,
}

impl Report<'_> {
    pub fn json(&self, name: &str, options: &Options, clock_mhz: f64) -> Value {
        let Self { source, chain, ring, model, .. } = *self;
        let Network { region, memory, .. } = source.network;
        let work: u64 = model.tasks.iter().flat_map(|&task| &model.graph[task].durations).sum();
        let period = self.sized.period.unwrap_or(ring.period * model.units() as u64);
        let buffers = || chain.buffers.iter().enumerate();
        let storage = buffers().filter(|(index, _)| !model.channels.contains_key(index));
        json!({
            "format": "kpn-model",
            "version": FORMAT_VERSION,
            "name": name,
            "function": source.function(),
            "file": source.loop_location().map(|at| crate::paths::in_project(at.file()).display().to_string()),
            "line": (source.line > 0).then_some(source.line),
            "control": control(chain.stages.iter().map(|stage| stage.control).max().unwrap_or_default()),
            "goal": {
                "rate": options.period.map(rate),
                "memory": options.memory,
                "latency": options.latency_ns,
                "met": ring.shortfall.is_none(),
                "shortfall": ring.shortfall,
            },
            "strips": chain.strips.as_ref().map(|strips| strips.rows.len()),
            "time_unit": "ns",
            "clock_mhz": clock_mhz,
            "period": period.to_string(),
            "shortest_period": ring.shortest_period.to_string(),
            "iterations": model.units(),
            "rate": rate(period) * model.units() as f64,
            "workers": (work as f64 * rate(period) / 1e9 - 1e-9).ceil().max(1.0) as u64,
            "ring": {
                "slots": ring.slots,
                "period": ring.period.to_string(),
                "bytes": chain.footprint.with(ring.slots).assumed,
                "live_slots": ring.live_slots,
                "live_bytes": chain.footprint.with(ring.live_slots).assumed,
                "slot_bytes": chain.footprint.slot.assumed,
                "fixed_bytes": chain.footprint.fixed.assumed,
                "bytes_assumed": chain.buffers.iter().any(|buffer| buffer.size.degree() > 0),
            },
            "mapping": self.mapping.map(|mapping| json!({
                "cores": mapping.schedule.cores,
                "patterns": mapping.schedule.patterns,
                "lags": mapping.schedule.lags,
                "slots": mapping.slots,
                "batch_iterations": mapping.batch_units,
                "bytes": mapping.arena_bytes,
                "record_bytes": mapping.record_bytes,
                "removed_bytes": source.lifted.removed_bytes(),
                "waits": mapping.waits.iter().map(|wait| json!({
                    "task": self.name_of(wait.task),
                    "after": self.name_of(wait.after),
                    "distance": wait.distance,
                })).collect::<Value>(),
                "rate": mapping.rate(),
                "latency": mapping.latency_ns.ceil(),
                "measured": mapping.is_measured,
                "graph": mapping.graph.as_ref().map(|_| format!("{name}.mapped.xml")),
            })),
            "actors": self.tasks().chain(self.junctions()).collect::<Value>(),
            "channels": buffers().filter_map(|(index, _)| self.channel(index)).collect::<Value>(),
            "capacities_minimal": self.sized.is_minimal,
            "storage": storage.map(|(index, _)| self.buffer(json!({}), index)).collect::<Value>(),
            "dataflow": crate::dataflow::of(source.lifted, region.clone(), memory, source.loop_location()),
        })
    }

    fn name_of(&self, task: usize) -> &str {
        &self.model.graph[self.model.tasks[task]].name
    }

    fn tasks(&self) -> impl Iterator<Item = Value> {
        let plan = &self.source.network.plan;
        let tasks = plan.tasks.iter().zip(&self.chain.stages).zip(&self.model.tasks);
        tasks.map(|(((id, task), stage), &actor)| {
            let (lines, functions) = self.source.work_of(id);
            json!({
                "name": self.model.graph[actor].name,
                "kind": if task.serial { "serial" } else { "replicable" },
                "follows": stage.follows.iter().map(|&task| self.name_of(task)).collect::<Value>(),
                "firings": self.model.firings(id.as_u32() as usize),
                "on_caller": task.on_caller,
                "wavefront": !task.serial && plan.tiling.as_ref().is_some_and(|t| t.is_wavefront()),
                "control": control(stage.control),
                "times": self.model.graph[actor].durations,
                "usual_time": stage.usual_ns.ceil() as u64,
                "devices": self.source.network.region.devices_of(task.runs.iter().copied()).iter().map(|it| it.name.as_str()).collect::<Value>(),
                "functions": functions,
                "source": places(lines),
            })
        })
    }

    fn junctions(&self) -> impl Iterator<Item = Value> {
        let Model { graph, junctions, .. } = self.model;
        junctions.iter().map(|&(actor, junction, ref channel)| {
            json!({
                "name": graph[actor].name,
                "kind": match junction {
                    Junction::Merging => "merging",
                    Junction::Distributing => "distributing",
                },
                "times": graph[actor].durations,
                "channel": channel,
            })
        })
    }

    fn channel(&self, index: usize) -> Option<Value> {
        let (graph, id) = (&self.model.graph, *self.model.channels.get(&index)?);
        let start = json!({
            "name": graph[id].name,
            "from": graph[graph[id].source].name,
            "to": graph[graph[id].target].name,
            "capacity": self.sized.capacities.get(&id),
        });
        Some(self.buffer(start, index))
    }

    /// Adds to `fields` what channels and storage have in common.
    fn buffer(&self, mut fields: Value, index: usize) -> Value {
        let buffer: &Buffer = &self.chain.buffers[index];
        let names = |tasks: &BTreeSet<usize>| -> Value {
            tasks.iter().map(|&task| self.name_of(task)).collect()
        };
        let (lines, variables) = self.source.contents_of(buffer);
        fields["kind"] = json!(match buffer.kind {
            Kind::Fifo => "fifo",
            Kind::Snapshot => "snapshot",
            Kind::Private { .. } => "private",
            Kind::InPlace => "in_place",
            Kind::State { .. } => "state",
            Kind::Journal => "journal",
            Kind::Lines => "lines",
            Kind::Kept { .. } => "kept",
        });
        fields["writers"] = names(&buffer.writers);
        fields["readers"] = names(&buffer.readers);
        let tokens = self.model.tokens(buffer);
        fields["bytes"] = json!(buffer.bytes.assumed / tokens);
        fields["tokens"] = json!(tokens);
        if let Some(mapping) = self.mapping {
            fields["batches"] = json!(mapping.capacities.get(index).unwrap_or(&0));
            fields["arena_bytes"] = json!(mapping.buffer_bytes.get(index).unwrap_or(&0));
        }
        if buffer.size.degree() > 0 {
            fields["bytes_formula"] = json!(self.source.formula(&buffer.size));
        }
        if let Some(window) = &buffer.window {
            fields["window"] = json!({ "row_bytes": window.row_bytes, "halo_rows": window.halo });
        }
        fields["variables"] = json!(variables);
        fields["source"] = places(lines);
        fields
    }
}

fn control(control: Control) -> &'static str {
    match control {
        Control::Static => "static",
        Control::Conservative => "conservative",
        Control::Unbounded => "unbounded",
    }
}

/// Units a second.
fn rate(period: Period) -> f64 {
    1e9 * *period.denom() as f64 / *period.numer() as f64
}

fn places(lines: Lines) -> Value {
    let files = lines.into_iter();
    files
        .map(|(file, lines)| json!({ "file": file.display().to_string(), "lines": lines }))
        .collect()
}
