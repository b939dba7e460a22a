//! `kpn map`: a static mapping for a number of cores or a rate.

use std::process::ExitCode;

use anyhow::Result;

use crate::map_options::MapOptions;
use crate::output::print;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: MapOptions,
}

/// A rate that is out of reach fails, after showing the best mapping there is.
pub fn run(Arguments { options }: &Arguments) -> Result<ExitCode> {
    let mapped = options.map()?;
    print(&if options.json { format!("{:#}", mapped.as_json()) } else { mapped.as_text() })?;
    Ok(mapped.verdict())
}
