//! The inputs that `kpn map` and `kpn simulate` share, and the mapping that they lead to.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use kpn_mapping::{
    Error, Limit, Mapping, Options, Platform, Sidecar, Times, Transform, limit, map, map_for_period,
};

use crate::input::read_text;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("goal").required(true).multiple(true))]
pub struct MapOptions {
    /// The JSON that `kpn cc --model` wrote for a network, or - for standard input
    sidecar: PathBuf,
    /// Use this many cores, from 1 to 256
    #[arg(long, value_name = "N", group = "goal", value_parser = read_cores)]
    cores: Option<usize>,
    /// Use the fewest cores that reach this many iterations a second
    #[arg(long, value_name = "R", group = "goal", conflicts_with = "cores", value_parser = read_rate)]
    rate: Option<f64>,
    /// The machine, in TOML; by itself it means all of its cores
    #[arg(long, value_name = "FILE", group = "goal")]
    platform: Option<PathBuf>,
    /// Take the task times from what KPN_TRACE wrote
    #[arg(long, value_name = "TRACE")]
    times: Option<PathBuf>,
    /// Use just one of the two transformations, for comparison
    #[arg(long)]
    only: Option<Only>,
    /// Start the placement on a mesh from this number
    #[arg(long, value_name = "N", default_value_t = Options::default().seed)]
    seed: u64,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Only {
    Split,
    Merge,
}

pub struct Mapped {
    pub sidecar: Sidecar,
    pub platform: Platform,
    pub mapping: Mapping,
    pub limit: Limit,
    pub measured: bool,
    pub required_rate: Option<f64>,
}

impl MapOptions {
    pub fn map(&self) -> Result<Mapped> {
        let mut platform = self.platform()?;
        let mut sidecar = read(&self.sidecar, Sidecar::MOST_BYTES, Sidecar::read)?;
        if let Some(path) = &self.times {
            sidecar =
                read(path, Times::MOST_BYTES, |text| sidecar.with_times(&Times::read(text)?))?;
        }
        let transform = match self.only {
            Some(Only::Split) => Transform::SplitOnly,
            Some(Only::Merge) => Transform::MergeOnly,
            None => Transform::SplitAndMerge,
        };
        // A required rate is that of a stream, however short the traced run was.
        if let Some(mhz) = sidecar.clock_mhz.filter(|_| self.platform.is_some()) {
            platform.slowdown = mhz / platform.clock_mhz;
        }
        let run_length = sidecar.units_per_run.filter(|_| self.rate.is_none());
        let options = Options { transform, run_length, seed: self.seed, ..Options::default() };
        let graph = &sidecar.graph;
        let mapping = match self.rate {
            Some(rate) => map_for_period(graph, &platform, &options, period_ns(&sidecar, rate))?,
            None => map(graph, &platform, &options)?,
        };
        let limit = limit(graph, &platform, &mapping);
        let (measured, required_rate) = (self.times.is_some(), self.rate);
        Ok(Mapped { sidecar, platform, mapping, limit, measured, required_rate })
    }

    fn platform(&self) -> Result<Platform> {
        let platform = match &self.platform {
            Some(path) => read(path, Platform::MOST_BYTES, Platform::read)?,
            None => Platform::shared_memory(Platform::MOST_CORES),
        };
        let cores = self.cores.unwrap_or(platform.cores);
        if cores > platform.cores {
            bail!("--cores {cores}: the platform has only {}", platform.cores);
        }
        Ok(Platform { cores, ..platform })
    }
}

impl Mapped {
    /// Iterations a second, at this time for each unit.
    pub fn rate(&self, unit_ns: f64) -> f64 {
        1e9 / (unit_ns * self.sidecar.units_per_iteration)
    }

    /// Over the sequential loop on one core of the platform.
    pub fn speed_up(&self, unit_ns: f64) -> f64 {
        self.sidecar.graph.work_ns() * self.platform.slowdown / unit_ns
    }

    pub fn meets_rate(&self) -> bool {
        self.required_rate.is_none_or(|rate| self.mapping.meets(period_ns(&self.sidecar, rate)))
    }
}

fn period_ns(sidecar: &Sidecar, rate: f64) -> f64 {
    1e9 / (rate * sidecar.units_per_iteration)
}

fn read<T>(path: &Path, most: u64, parse: impl FnOnce(&str) -> Result<T, Error>) -> Result<T> {
    let parsed = read_text(path, most).and_then(|text| Ok(parse(&text)?));
    parsed.with_context(|| path.display().to_string())
}

fn read_cores(text: &str) -> Result<usize, String> {
    let cores = text.parse().ok().filter(|cores| (1..=Platform::MOST_CORES).contains(cores));
    cores.ok_or_else(|| format!("write a number from 1 to {}", Platform::MOST_CORES))
}

fn read_rate(text: &str) -> Result<f64, &'static str> {
    let rate = kpn_csdf::parse_period(text).ok().filter(|rate| *rate.numer() > 0);
    let rate = rate.ok_or("write iterations a second, above 0, such as 48000, 29.97 or 1/60")?;
    Ok(*rate.numer() as f64 / *rate.denom() as f64)
}
