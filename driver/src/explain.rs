//! `kpn explain`: the plugin's optimisation records, shown with the source.

mod records;
mod report;
mod source;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::{ExitCode, Stdio};

use annotate_snippets::Renderer;
use anstream::{AutoStream, ColorChoice};
use anyhow::{Context, Result, ensure};

use crate::build::{Build, Plugin};
use crate::clang::{self, Invocation};
use crate::progress::Step;
use crate::{input, output};

#[derive(clap::Args)]
pub struct Arguments {
    /// Source files, clang's flags and kpn's compile options; -O2 -g is the default, and -flto
    /// takes the files as one program. Or a program that `kpn cc --project` has built
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    #[arg(value_name = "FILE|FLAG")]
    arguments: Vec<OsString>,
}

const RECORD: &[&str] = &[
    "-fsave-optimization-record=yaml",
    "-foptimization-record-passes=kpn",
    // Otherwise a path loses the folders that it shares with the current one.
    "-fdebug-compilation-dir=.",
    "-Qunused-arguments",
];

/// The program is never run, so it may lack libraries. lld says whether it has a `main`.
const LINK: &[&str] = &["-Wl,--unresolved-symbols=ignore-all", "-Wl,--trace-symbol=main"];

pub fn run(Arguments { arguments }: Arguments) -> Result<ExitCode> {
    let given = Build::read(&arguments)?;
    let compiled = given.compile(&[], Plugin::With)?;
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    if compiled.link.wants_lto() {
        let _step = given.is_project().then(|| Step::begin("planning the networks"));
        link(&compiled.link, folder.path())?;
    } else {
        compile_each(&compiled.link, folder.path())?;
    }

    // A loop in a header is reported once, however many files include it.
    let mut remarks = BTreeSet::new();
    for entry in fs::read_dir(folder.path())? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "yaml") {
            let text = fs::read(&path)?;
            let found = records::parse(&String::from_utf8_lossy(&text));
            let mut found = found.context("cannot read clang's optimisation records")?;
            for remark in found.iter_mut().filter(|_| given.is_project()) {
                let labels = remark.labels.iter_mut().map(|label| &mut label.at);
                labels
                    .chain([&mut remark.at])
                    .flatten()
                    .for_each(|at| at.file = input::from_here(&at.file));
            }
            remarks.extend(found);
        }
    }
    let renderer = match AutoStream::choice(&std::io::stdout()) {
        ColorChoice::Never => Renderer::plain(),
        _ => Renderer::styled(),
    };
    output::print(&report::render(&remarks, &renderer))?;
    Ok(ExitCode::SUCCESS)
}

fn compile_each(invocation: &Invocation, folder: &Path) -> Result<()> {
    for (index, input) in invocation.inputs().enumerate() {
        let object = folder.join(index.to_string());
        build(&invocation.redirected(&flags(&["-c"], &object), |other| other == input))?;
        if !object.exists() {
            eprintln!(
                "kpn: {} is not a source file; objects and libraries count only with -flto",
                input.display()
            );
        }
    }
    Ok(())
}

fn link(invocation: &Invocation, folder: &Path) -> Result<()> {
    let mut flags = flags(LINK, &folder.join("program"));
    let trace = build(&invocation.redirected(&flags, |_| true))?;
    if !trace.lines().any(|line| line.ends_with(": definition of main")) {
        // A library: nothing called its functions, so the link dropped them unseen.
        flags.push("-Wl,--export-dynamic".into());
        build(&invocation.redirected(&flags, |_| true))?;
    }
    Ok(())
}

fn flags(step: &[&str], output: &Path) -> Vec<OsString> {
    let mut flags: Vec<OsString> = RECORD.iter().chain(step).map(OsString::from).collect();
    flags.push(clang::joined("-foptimization-record-file=", &output.with_extension("yaml")));
    flags.extend(["-o".into(), output.into()]);
    flags
}

/// Returns clang's standard output. Its diagnostics go to the user.
fn build(invocation: &Invocation) -> Result<String> {
    let mut command = clang::command(invocation)?;
    let output = command.stdin(Stdio::inherit()).stderr(Stdio::inherit()).output();
    let output = output.context(clang::CANNOT_RUN)?;
    ensure!(
        output.status.success(),
        "nothing to explain, because clang failed ({})",
        output.status
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
