//! `kpn verify`: hints and the plans' facts against a run, then the networks against the sequential program.

mod behaviour;
mod builds;
mod comparisons;
mod hints;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};

use crate::output;
use crate::progress::Step;
use crate::stats::Stats;
use crate::trial::{Trial, read_runs};
use behaviour::{Behaviour, Input, Runner};
use builds::Builds;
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
    /// Source files and clang's flags, or a program that `kpn cc --project` has built; then `--` and the program's arguments
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    #[arg(value_name = "FILE|FLAG")]
    words: Vec<OsString>,
}

pub fn run(Arguments { hints, seeds, files, words }: Arguments) -> Result<ExitCode> {
    let trial = Trial::read(&words)?;
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let path = |name: &str| folder.path().join(name);
    let runner = Runner::new(&trial.arguments, &files, folder.path())?;
    let builds = Builds::new(&trial.build, hints.as_deref(), folder.path())?;

    let step = Step::begin("checking the hints against a run");
    let checked =
        runner.run(&builds.checked, Input::Pipe, &[("KPN_PROFILE", path("profile").into())])?;
    ensure!(
        path("profile").exists(),
        "the program left no record ({}); it has to end through exit or main",
        checked.status
    );
    let runs = read_runs(&path("profile"))?;
    runs.iter().try_for_each(hints::check)?;
    if let Some(cut) = builds.surveys.iter().flat_map(|survey| &survey.impossible_cuts).next() {
        bail!("{cut}");
    }
    drop(step);

    let step = Step::begin("running the plain build");
    let expected = runner.run(&builds.plain, Input::Pipe, &[])?;
    if let Some(difference) = expected.difference(&runner.run(&builds.plain, Input::Pipe, &[])?) {
        bail!(
            "the sequential program differs from run to run, so nothing can be compared: {difference}"
        );
    }
    if !expected.status.success() {
        eprintln!(
            "kpn: the plain build fails too ({}), so the runs may show little",
            expected.status
        );
    }
    drop(step);
    let instrumented = builds.instrumented()?;
    if let Some([audited, _]) = &instrumented {
        audit(&runner, audited, &expected, folder.path())?;
    }
    let probed = instrumented.as_ref().map(|[_, probed]| &**probed);
    let comparisons = compare(&runner, &builds.real, probed, &expected, seeds, folder.path())?;

    let stats = Stats::read(&path("stats"));
    let count = WORKERS.len() as u32 * seeds;
    let has_run =
        stats.loops.iter().any(|of| of.runs > 0) || stats.scouts.values().any(|it| it.replays > 0);
    output::print(&match has_run {
        true => format!(
            "{count} runs with networks matched the sequential program, {comparisons}.\n\
             A run is no proof for other input."
        ),
        false => "No network ran, so only the sequential code was compared.".into(),
    })?;
    let useless = hints::useless(&runs, &builds.surveys, hints.as_deref(), &stats)?;
    ensure!(useless.is_empty(), "{}", useless.join("\nkpn: "));
    Ok(ExitCode::SUCCESS)
}

fn audit(runner: &Runner, program: &Path, expected: &Behaviour, folder: &Path) -> Result<()> {
    let (_step, stats) = (Step::begin("auditing the plans"), folder.join("audits"));
    let audited = runner.run(program, Input::Pipe, &[("KPN_STATS", stats.clone().into())])?;
    if let Some(fact) = audited.false_fact() {
        bail!("a plan rests on a false fact: {fact}");
    }
    if let Some(difference) = expected.difference(&audited) {
        bail!("with --audit, {difference}");
    }
    if stats.exists() {
        output::print("The audit found no false fact.")?;
    }
    Ok(())
}

/// The probes change the code, so the output is judged on the real build.
fn compare(
    runner: &Runner,
    real: &Path,
    probed: Option<&Path>,
    expected: &Behaviour,
    seeds: u32,
    folder: &Path,
) -> Result<Comparisons> {
    let (mut comparisons, results) = (Comparisons::default(), folder.join("comparisons"));
    for (workers, seed) in
        WORKERS.iter().flat_map(|workers| (1..=seeds).map(move |seed| (workers, seed)))
    {
        let _step = Step::begin(format!("comparing at {workers} workers, schedule {seed}"));
        let mut settings = vec![
            ("KPN_FORCE", "1".into()),
            ("KPN_WORKERS", workers.to_string().into()),
            ("KPN_SEED", seed.to_string().into()),
            ("KPN_COMPARISONS", results.clone().into()),
        ];
        if let Some(probed) = probed {
            runner.run(probed, Input::File, &settings)?;
        }
        let mut difference = comparisons.take(&results)?;
        if difference.is_none() {
            settings.extend(Stats::settings(&folder.join("stats")));
            difference = expected.difference(&runner.run(real, Input::Pipe, &settings)?);
        }
        if let Some(difference) = difference {
            bail!("with KPN_FORCE=1 KPN_WORKERS={workers} KPN_SEED={seed}, {difference}");
        }
    }
    Ok(comparisons)
}
