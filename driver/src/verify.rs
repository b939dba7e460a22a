//! `kpn verify`: hints and the plans' facts against a run, then the networks against the sequential program.

mod behaviour;
mod comparisons;
mod hints;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::thread;

use anyhow::{Context, Result, bail, ensure};

use crate::build::{Build, Plugin};
use crate::progress::Step;
use crate::stats::Stats;
use crate::trial::{Trial, read_runs};
use crate::{clang, output};
use behaviour::{Behaviour, Input, Runner};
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

/// The builds of the program, each in the temporary folder under its name.
const CHECKED: &str = "checked";
const PLAIN: &str = "plain";
const AUDITED: &str = "audited";
/// The probes change the code, so the output is judged on a build without them.
const PROBED: &str = "probed";
const REAL: &str = "real";

pub fn run(Arguments { hints, seeds, files, words }: Arguments) -> Result<ExitCode> {
    let trial = Trial::read(&words)?;
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let path = |name: &str| folder.path().join(name);
    let runner = Runner::new(&trial.arguments, &files, folder.path())?;
    build_all(&trial.build, hints.as_deref(), folder.path())?;

    let step = Step::begin("checking the hints against a run");
    let checked =
        runner.run(&path(CHECKED), Input::Pipe, &[("KPN_PROFILE", path("profile").into())])?;
    ensure!(
        path("profile").exists(),
        "the program left no record ({}); it has to end through exit or main",
        checked.status
    );
    let runs = read_runs(&path("profile"))?;
    runs.iter().try_for_each(hints::check)?;
    drop(step);

    let step = Step::begin("running the plain build");
    let expected = runner.run(&path(PLAIN), Input::Pipe, &[])?;
    if let Some(difference) = expected.difference(&runner.run(&path(PLAIN), Input::Pipe, &[])?) {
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
    audit(&runner, &expected, folder.path())?;
    let comparisons = compare(&runner, &expected, seeds, folder.path())?;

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
    let useless = hints::useless(&runs, hints.as_deref(), &stats)?;
    ensure!(useless.is_empty(), "{}", useless.join("\nkpn: "));
    Ok(ExitCode::SUCCESS)
}

fn build_all(build: &Build, hints: Option<&Path>, folder: &Path) -> Result<()> {
    let flags = |own: &[&str]| -> Vec<OsString> {
        own.iter()
            .map(OsString::from)
            .chain(hints.map(|file| clang::joined("--hints=", file)))
            .collect()
    };
    // It goes first, so that clang's errors and warnings come only once.
    let step = Step::begin("building the program that checks hints");
    let checked = build.compile(&flags(&["--check-hints"]), Plugin::With)?;
    let link_checked = || checked.link(&[], &folder.join(CHECKED));
    if !build.is_project() {
        link_checked()?;
    }
    drop(step);
    let common = &build.compile(&flags(&["-w"]), Plugin::With)?;
    let variants: [(_, &[&str]); 3] =
        [(AUDITED, &["--audit"]), (PROBED, &["--compare", "--scout=off"]), (REAL, &[])];
    // The plugin goes first at a link, so it plans the same if less is optimised after it.
    let quick = common.link.wants_lto().then_some("-Wl,--lto-O1,--lto-CGO1");
    thread::scope(|scope| {
        let link = |(name, flags): (&'static str, &'static [&str])| {
            scope.spawn(move || {
                let _step = Step::begin(format!("linking the {name} build"));
                let flags = flags.iter().copied().chain(quick.filter(|_| name != REAL));
                common.link(&flags.map(OsString::from).collect::<Vec<_>>(), &folder.join(name))
            })
        };
        let links = variants.map(link);
        let _step = Step::begin("building the plain and checked programs");
        build.make(&["-w".into()], Plugin::Without, &folder.join(PLAIN))?;
        if build.is_project() {
            link_checked()?;
        }
        links.into_iter().try_for_each(|link| link.join().expect("no link panics"))
    })
}

fn audit(runner: &Runner, expected: &Behaviour, folder: &Path) -> Result<()> {
    let (_step, stats) = (Step::begin("auditing the plans"), folder.join("audits"));
    let audited =
        runner.run(&folder.join(AUDITED), Input::Pipe, &[("KPN_STATS", stats.clone().into())])?;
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

fn compare(
    runner: &Runner,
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
        runner.run(&folder.join(PROBED), Input::File, &settings)?;
        let mut difference = comparisons.take(&results)?;
        if difference.is_none() {
            settings.extend(Stats::settings(&folder.join("stats")));
            difference =
                expected.difference(&runner.run(&folder.join(REAL), Input::Pipe, &settings)?);
        }
        if let Some(difference) = difference {
            bail!("with KPN_FORCE=1 KPN_WORKERS={workers} KPN_SEED={seed}, {difference}");
        }
    }
    Ok(comparisons)
}
