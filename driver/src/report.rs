//! `kpn report`: one page that shows a program's loops, networks and runs.
//!
//! The modules work out everything as JSON, layered layouts included. The scripts in `page` draw it.

mod blocks;
mod curve;
mod dependences;
mod layout;
mod loops;
mod network;
mod page;
mod sources;
mod timeline;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use kpn_profile::{Profile, Run};
use serde_json::json;

use crate::build::Build;
use crate::input::read_text;
use crate::{clang, output, trial};
use sources::Sources;
use timeline::Trace;

#[derive(clap::Args)]
pub struct Arguments {
    /// The page to write
    #[arg(short, long, value_name = "FILE", default_value = "kpn-report.html")]
    output: PathBuf,
    /// What `kpn profile` wrote; may be repeated
    #[arg(long, value_name = "PROFILE")]
    runs: Vec<PathBuf>,
    /// What KPN_TRACE wrote
    #[arg(long, value_name = "TRACE")]
    trace: Option<PathBuf>,
    /// Source files, clang's flags and kpn's compile options, after the options above
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    #[arg(value_name = "SOURCES")]
    arguments: Vec<OsString>,
}

pub fn run(Arguments { output, runs, trace, arguments }: Arguments) -> Result<ExitCode> {
    for word in arguments.iter().filter_map(|word| word.to_str()) {
        let name = word.split('=').next().unwrap_or_default();
        let is_own = matches!(name, "-o" | "--output" | "--runs" | "--trace");
        ensure!(!is_own, "put {name} before the sources and clang's flags");
    }
    let build = Build::read(&arguments)?;
    let inputs: Vec<&Path> = build.inputs().map(Path::new).collect();
    let records: Vec<&Path> = runs.iter().chain(&trace).map(PathBuf::as_path).collect();
    refuse_to_overwrite(&output, inputs.iter().chain(&records).copied())?;
    let runs = read_runs(&runs)?;
    let trace = trace.as_deref().map(|path| Trace::read(path).with_context(|| name(path)));
    let trace = trace.transpose()?;

    let models = tempfile::tempdir().context("cannot make a temporary folder")?;
    let surveys = build.survey(&[clang::joined("--model-dir=", models.path())])?;
    let profile = Profile::new(&runs, &surveys);

    let (mut sources, mut notes) = (Sources::new(&inputs, &surveys), Vec::new());
    let loops = loops::describe(&profile, &surveys, &mut sources, &mut notes);
    let networks = network::describe_all(models.path(), trace.as_ref(), &mut sources, &mut notes)?;
    notes.extend(records.iter().filter_map(|record| sources.changed_since(record)));
    let data = json!({
        "runs": profile.runs,
        "traced": trace.is_some(),
        "notes": notes,
        "loops": loops,
        "networks": networks,
        "files": sources.describe(&profile),
    });
    page::write(&output, &data).with_context(|| format!("cannot write {}", output.display()))?;
    notes.iter().for_each(|note| eprintln!("kpn: note: {note}"));
    output::print(&format!("wrote {}", output.display()))?;
    Ok(ExitCode::SUCCESS)
}

fn name(path: &Path) -> String {
    path.display().to_string()
}

fn refuse_to_overwrite<'a>(
    output: &Path,
    mut inputs: impl Iterator<Item = &'a Path>,
) -> Result<()> {
    let Ok(target) = output.canonicalize() else { return Ok(()) };
    let is_input = inputs.any(|input| input.canonicalize().is_ok_and(|input| input == target));
    ensure!(!is_input, "{} is an input; give -o another name", output.display());
    Ok(())
}

fn read_runs(paths: &[PathBuf]) -> Result<Vec<Run>> {
    let read = |path: &Path| {
        let runs = trial::parse_runs(&read_text(path, Run::MOST_BYTES)?)?;
        ensure!(!runs.is_empty(), "the profile has no run");
        Ok(runs)
    };
    let mut runs = Vec::new();
    for path in paths {
        runs.extend(read(path).with_context(|| name(path))?);
    }
    Ok(runs)
}
