//! `kpn verify`: hints and the plans' facts against a run, then the networks against the sequential program.

mod behaviour;
mod comparisons;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use kpn_profile::{Breach, Fault, Kind, Run};

use crate::trial::{Trial, read_runs};
use crate::{clang, output, survey};
use behaviour::{Input, Runner};
use comparisons::Comparisons;

const WORKERS: [u32; 4] = [1, 2, 3, 8];

#[derive(clap::Args)]
pub struct Arguments {
    /// The hints to check, besides those from kpn.h
    #[arg(long, value_name = "FILE")]
    hints: Option<PathBuf>,
    /// Schedules to try for each number of workers
    #[arg(long, value_name = "N", default_value_t = 2)]
    seeds: u32,
    /// A file that the program writes, to compare as well; may be repeated
    #[arg(long = "writes", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Source files and clang's flags, then `--` and the program's arguments
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    #[arg(value_name = "FILE|FLAG")]
    words: Vec<OsString>,
}

pub fn run(Arguments { hints, seeds, files, words }: Arguments) -> Result<ExitCode> {
    let trial = Trial::read(&words)?;
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let path = |name: &str| folder.path().join(name);
    let build = |name: &str, flags: &[&str]| {
        let flags = flags.iter().map(OsString::from);
        let flags: Vec<_> =
            flags.chain(hints.iter().map(|file| clang::joined("--hints=", file))).collect();
        survey::build(&trial.invocation, &flags, &path(name)).map(|()| path(name))
    };
    let runner = Runner::new(&trial.arguments, &files, folder.path())?;

    let checked = runner.run(
        &build("checked", &["--check-hints"])?,
        Input::Pipe,
        &[("KPN_PROFILE", path("profile").into())],
    )?;
    ensure!(
        path("profile").exists(),
        "the program left no record ({}); it has to end through exit or main",
        checked.status
    );
    read_runs(&path("profile"))?.iter().try_for_each(check_hints)?;

    survey::build_plain(&trial.invocation, &path("plain"))?;
    let expected = runner.run(&path("plain"), Input::Pipe, &[])?;
    if let Some(difference) = expected.difference(&runner.run(&path("plain"), Input::Pipe, &[])?) {
        bail!(
            "the sequential program differs from run to run, so nothing can be compared: {difference}"
        );
    }
    let audited = build("audited", &["--force", "--audit", "-w"])?;
    let audited = runner.run(&audited, Input::Pipe, &[("KPN_STATS", path("audits").into())])?;
    if let Some(fact) = audited.false_fact() {
        bail!("a plan rests on a false fact: {fact}");
    }
    if let Some(difference) = expected.difference(&audited) {
        bail!("with --audit and --force, {difference}");
    }
    if path("audits").exists() {
        output::print("The audit found no false fact.")?;
    }
    // The probes change the code, so the output is judged on a build without them.
    let probed = build("probed", &["--force", "--compare", "-w"])?;
    let forced = build("forced", &["--force", "-w"])?;
    let mut comparisons = Comparisons::default();
    for (workers, seed) in
        WORKERS.iter().flat_map(|workers| (1..=seeds).map(move |seed| (workers, seed)))
    {
        let settings = [
            ("KPN_WORKERS", workers.to_string().into()),
            ("KPN_SEED", seed.to_string().into()),
            ("KPN_STATS", path("stats").into()),
            ("KPN_COMPARISONS", path("comparisons").into()),
        ];
        runner.run(&probed, Input::File, &settings)?;
        let mut difference = comparisons.take(&path("comparisons"))?;
        if difference.is_none() {
            difference = expected.difference(&runner.run(&forced, Input::Pipe, &settings)?);
        }
        if let Some(difference) = difference {
            bail!("with KPN_WORKERS={workers} KPN_SEED={seed} and --force, {difference}");
        }
    }
    let runs = WORKERS.len() as u32 * seeds;
    output::print(&match path("stats").exists() {
        true => format!(
            "{runs} runs with networks matched the sequential program, {comparisons}.\n\
             A run is no proof for other input."
        ),
        false => "No network ran, so only the sequential code was compared.".into(),
    })?;
    Ok(ExitCode::SUCCESS)
}

fn check_hints(run: &Run) -> Result<()> {
    if let Some(breach) = run.breach() {
        bail!("{}", describe(&breach));
    }
    if let Some(cut) = run.surveys().flat_map(|survey| &survey.impossible_cuts).next() {
        bail!("{cut}");
    }
    let checked: BTreeSet<&String> = run.checked_hints().collect();
    for hint in run.surveys().flat_map(|survey| &survey.hints).collect::<BTreeSet<_>>() {
        let verdict =
            if checked.contains(hint) { "nothing broke" } else { "the run did not exercise" };
        output::print(&format!("{verdict} {hint}"))?;
    }
    Ok(())
}

fn describe(Breach { hint, kind, iteration, variable, from, to }: &Breach) -> String {
    let variable = variable.as_ref().map_or("memory".into(), |name| format!("'{name}'"));
    let (first, second) = match kind {
        None => {
            return format!(
                "{hint} is false: in the call at {from}, {to} uses {variable} or does I/O, which it does not list"
            );
        }
        Some(Fault::Abort) => {
            return format!("{hint} is false: in iteration {iteration} {to} aborted");
        }
        Some(Fault::Stray) => {
            return format!(
                "{hint} is false: in iteration {iteration} {to} used {variable} outside its own piece"
            );
        }
        Some(Fault::Dependence(Kind::LiveOut)) => {
            return format!(
                "{hint} is false: {from} wrote {variable} in the loop, and {to} read that after it"
            );
        }
        Some(Fault::Dependence(Kind::Flow)) => ("wrote", "read"),
        Some(Fault::Dependence(Kind::Anti)) => ("read", "overwrote"),
        Some(Fault::Dependence(Kind::Output)) => ("wrote", "overwrote"),
    };
    format!(
        "{hint} is false: {from} {first} {variable}, and in iteration {iteration} {to} {second} that"
    )
}
