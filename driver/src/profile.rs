//! `kpn profile`: an instrumented run, and the hints that it supports.

mod hints;
mod table;

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use kpn_profile::{Profile, Run};

use crate::build::Plugin;
use crate::output;
use crate::progress::Step;
use crate::trial::{Trial, read_runs};

#[derive(clap::Args)]
pub struct Arguments {
    /// Write the fewest hints that unlock the loops to this file
    #[arg(long, value_name = "FILE")]
    hints_out: Option<PathBuf>,
    /// Add the run to this profile, and report on all the runs in it
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Report on the runs in this profile, and run nothing; may be repeated
    #[arg(long, value_name = "FILE", conflicts_with = "out")]
    runs: Vec<PathBuf>,
    /// Also list each loop's dependences, and the lines that no run covered
    #[arg(long)]
    verbose: bool,
    /// Source files and clang's flags, or a program that `kpn cc --project` has built; then `--` and the program's arguments
    #[arg(required_unless_present = "runs", trailing_var_arg = true, allow_hyphen_values = true)]
    #[arg(value_name = "FILE|FLAG")]
    words: Vec<OsString>,
}

pub fn run(Arguments { hints_out, out, runs, verbose, words }: Arguments) -> Result<ExitCode> {
    let trial = (!words.is_empty()).then(|| Trial::read(&words)).transpose()?;
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let runs = match &trial {
        Some(trial) if runs.is_empty() => record(trial, folder.path(), out.as_deref())?,
        _ => runs
            .iter()
            .map(|path| read_runs(path))
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect(),
    };
    let profile = Profile::new(&runs, &[]);
    let choice = hints::choose(&profile, trial.as_ref(), folder.path())?;
    output::print(&table::render(&profile, &choice, verbose))?;
    if let Some(path) = hints_out {
        fs::write(&path, hints::file(&choice.hints))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Returns the earlier runs in `out` too.
fn record(trial: &Trial, folder: &Path, out: Option<&Path>) -> Result<Vec<Run>> {
    let mut runs = out.filter(|path| path.exists()).map_or(Ok(Vec::new()), read_runs)?;
    let (program, file) = (folder.join("program"), folder.join("profile"));
    let building = Step::begin("building with instrumentation");
    trial.build.make(&["--instrument".into()], Plugin::With, &program)?;
    drop(building);
    let _step = Step::begin("running with instrumentation, which is many times slower");
    let mut command = Command::new(program);
    command.args(&trial.arguments).env("KPN_PROFILE", &file).stdout(std::process::Stdio::null());
    let status = command.status().context("cannot run the program")?;
    ensure!(
        file.exists(),
        "the program left no profile ({status}); it has to end through exit or main"
    );
    if !status.success() {
        eprintln!("kpn: the program failed ({status}), so its profile may show little");
    }
    runs.extend(read_runs(&file)?);
    if let Some(path) = out {
        let line = fs::read(file)?;
        let mut file = fs::File::options().create(true).append(true).open(path);
        let added = file.as_mut().map_err(|cause| cause.kind().into()).and_then(|file| {
            // Someone may have saved it without its last line break.
            file.write_all(
                &[if file.metadata()?.len() > 0 { &b"\n"[..] } else { b"" }, &line].concat(),
            )
        });
        added.with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(runs)
}
