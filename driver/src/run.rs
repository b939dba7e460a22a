//! `kpn run`: runs a built program as it is, and says where its time went.

pub mod summary;

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use signal_hook::consts::{SIGINT, SIGQUIT};

use crate::stats::Stats;

#[derive(clap::Args)]
pub struct Arguments {
    /// The program and its arguments; the summary goes to standard error
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    #[arg(value_name = "PROGRAM", value_hint = clap::ValueHint::CommandWithArguments)]
    words: Vec<OsString>,
}

pub fn run(Arguments { words }: &Arguments) -> Result<ExitCode> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    // The program may change its folder.
    let file = std::path::absolute(folder.path().join("stats"))?;
    let start = Instant::now();
    let child = Command::new(&words[0]).args(&words[1..]).envs(Stats::settings(&file)).spawn();
    let mut child = child.with_context(|| format!("cannot run {}", words[0].display()))?;
    // The terminal sends these to the program too, and the summary should still follow.
    for signal in [SIGINT, SIGQUIT] {
        signal_hook::flag::register(signal, Arc::default())?;
    }
    let status = child.wait()?;
    let wall_ns = start.elapsed().as_nanos() as u64;
    // A closed pipe must not change the status.
    _ = writeln!(std::io::stderr(), "{}", summary::render(&Stats::read(&file), wall_ns));
    drop(folder);
    if status.signal() == Some(SIGINT) {
        signal_hook::low_level::emulate_default_handler(SIGINT)?;
    }
    Ok(ExitCode::from(status.code().or(status.signal().map(|it| 128 + it)).unwrap_or(1) as u8))
}
