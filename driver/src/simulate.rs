//! `kpn simulate`: runs a mapping on the model of a platform.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use kpn_mapping::{Graph, Run, simulate, write_timeline};
use serde_json::json;

use crate::map_options::{MapOptions, Mapped};
use crate::map_report::{count, duration, percent, rate_as_text};
use crate::output::{print, table};

const FORMAT_VERSION: u32 = 1;

/// Some 80 MiB of events.
const MOST_TRACED_FIRINGS: usize = 250_000;

/// Filling and draining then take about 1% of a run.
const TURNS_OF_THE_RING: u64 = 100;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: MapOptions,
    /// The length of the run [default: as in --times, or else enough to settle]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    iterations: Option<u64>,
    /// Write the timeline, which Perfetto opens
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let mapped = arguments.options.map()?;
    let Mapped { sidecar, platform, mapping, .. } = &mapped;
    let units = arguments.units(&mapped);
    let run = simulate(&sidecar.graph, platform, &mapping.schedule, mapping.batch, units)?;
    if let Some(path) = &arguments.trace {
        if run.firings.len() > MOST_TRACED_FIRINGS {
            bail!("a timeline holds at most {MOST_TRACED_FIRINGS} firings; lower --iterations");
        }
        write_trace(path, &sidecar.graph, &run)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    let report = if arguments.options.json { as_json } else { as_text };
    print(&report(&mapped, &run))?;
    Ok(mapped.verdict())
}

impl Arguments {
    fn units(&self, Mapped { sidecar, mapping, .. }: &Mapped) -> u64 {
        if let Some(iterations) = self.iterations {
            return (iterations as f64 * sidecar.units_per_iteration).round() as u64;
        }
        let schedule = &mapping.schedule;
        let settled = TURNS_OF_THE_RING * schedule.slots.max(schedule.cores) as u64 * mapping.batch;
        let firings =
            if self.trace.is_some() { MOST_TRACED_FIRINGS as u64 } else { Run::MOST_FIRINGS };
        let most = firings / schedule.patterns.len() as u64 * mapping.batch;
        sidecar.units_per_run.unwrap_or(settled).min(most)
    }
}

fn write_trace(path: &Path, graph: &Graph, run: &Run) -> std::io::Result<()> {
    let mut out = BufWriter::new(File::create(path)?);
    write_timeline(&mut out, graph, run)?;
    out.flush()
}

fn iterations(mapped: &Mapped, run: &Run) -> u64 {
    (run.iterations as f64 / mapped.sidecar.units_per_iteration).round() as u64
}

fn as_json(mapped: &Mapped, run: &Run) -> String {
    let unit_ns = run.total_ns / run.iterations as f64;
    let report = json!({
        "format": "kpn-simulation",
        "version": FORMAT_VERSION,
        "simulated": true,
        "iterations": iterations(mapped, run),
        "total_ns": run.total_ns,
        "rate": mapped.rate(unit_ns),
        "speed_up": mapped.speed_up(unit_ns),
        "first_latency_ns": run.first_latency_ns,
        "worst_latency_ns": run.worst_latency_ns,
        "utilisation": run.utilisation,
        "mapping": mapped.as_json(),
    });
    format!("{report:#}")
}

fn as_text(mapped: &Mapped, run: &Run) -> String {
    let unit_ns = run.total_ns / run.iterations as f64;
    let mean = percent(run.utilisation.iter().sum::<f64>() / run.utilisation.len() as f64);
    let most = percent(run.utilisation.iter().copied().fold(0.0, f64::max));
    let (first, worst) = (duration(run.first_latency_ns), duration(run.worst_latency_ns));
    let (iterations, total) = (count(iterations(mapped, run), "iteration"), duration(run.total_ns));
    let rows = [
        ("simulated run", format!("{iterations} in {total}, from empty to empty")),
        ("simulated rate", format!("{} iterations a second", rate_as_text(mapped.rate(unit_ns)))),
        ("simulated speed-up", format!("{:.2}", mapped.speed_up(unit_ns))),
        ("simulated latency", format!("{first} for the first batch, {worst} at worst")),
        ("simulated utilisation", format!("{mean} on average, {most} on the busiest core")),
    ];
    [table(&mapped.summary()), table(&rows), mapped.caution().into()].join("\n\n")
}
