//! The options and files that the commands on dataflow graphs share.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use kpn_csdf::{Budget, Capacities, Cycle, Error, Graph, dot, sdf3};

use crate::input::read_text;
use crate::progress;

const MAX_FILE_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
pub struct GraphOptions {
    /// The graph in SDF3 XML, or - for standard input
    #[arg(value_name = "GRAPH")]
    path: PathBuf,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    /// Run each actor one firing at a time, by adding the missing self-edges
    #[arg(long)]
    serial: bool,
    /// Write the graph as SDF3 XML, with any capacities as reverse channels
    #[arg(long, value_name = "FILE")]
    xml: Option<PathBuf>,
    /// Draw the graph for Graphviz
    #[arg(long, value_name = "FILE")]
    dot: Option<PathBuf>,
    /// Stop after this much work; the default takes a few seconds
    #[arg(long, value_name = "STEPS", default_value_t = Budget::DEFAULT_STEPS)]
    budget: u64,
    /// Show no progress
    #[arg(long, short)]
    quiet: bool,
}

impl GraphOptions {
    /// The input's name in messages.
    pub fn source(&self) -> String {
        self.path.display().to_string()
    }

    pub fn read(&self) -> Result<Graph> {
        let mut graph = read_graph(&self.path).with_context(|| self.source())?;
        if self.serial {
            graph.make_actors_serial()?;
        }
        Ok(graph)
    }

    pub fn budget(&self) -> Budget<'static> {
        let budget = Budget::new(self.budget);
        if self.quiet { budget } else { budget.observed_by(progress::reporter()) }
    }

    /// Writes the files that were asked for.
    pub fn export(&self, graph: &Graph, sizes: &Capacities, cycle: Option<&Cycle>) -> Result<()> {
        if let Some(path) = &self.xml {
            write_file(path, &sdf3::write(&graph.with_capacities(sizes)?))?;
        }
        if let Some(path) = &self.dot {
            write_file(path, &dot::write(graph, sizes, cycle))?;
        }
        Ok(())
    }
}

/// The error's message, with the option that would help.
pub fn advice(error: &Error) -> String {
    match error {
        Error::OutOfSteps(_) => format!("{error}; raise --budget"),
        Error::UnboundedThroughput => format!("{error} (--period, --serial)"),
        _ => error.to_string(),
    }
}

fn read_graph(path: &Path) -> Result<Graph> {
    Ok(sdf3::read(&read_text(path, MAX_FILE_BYTES)?)?)
}

fn write_file(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}
