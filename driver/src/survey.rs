//! What the plugin makes of a program, without running it.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use kpn_profile::Survey;

use crate::clang::{self, Invocation};

/// The user's sources and flags. Names need `-g`.
pub fn invocation(arguments: &[OsString]) -> Result<Invocation> {
    let defaults = ["-O2", "-g"].map(OsString::from);
    let invocation = Invocation::read(defaults.into_iter().chain(arguments.iter().cloned()));
    ensure!(!invocation.lacks_last_value(), "the last flag lacks its value");
    ensure!(invocation.inputs().next().is_some(), "name a source file");
    Ok(invocation)
}

/// Builds `program`, with `flags` for clang or kpn after the user's.
pub fn build(invocation: &Invocation, flags: &[OsString], program: &Path) -> Result<()> {
    let flags = [flags, &["-o".into(), program.into()]].concat();
    finish(clang::command(&invocation.redirected(&flags, |_| true))?)
}

/// The same without the plugin.
pub fn build_plain(invocation: &Invocation, program: &Path) -> Result<()> {
    let invocation = invocation.redirected(&["-w".into(), "-o".into(), program.into()], |_| true);
    finish(clang::plain_command(&invocation)?)
}

fn finish(mut command: Command) -> Result<()> {
    let status = command.stdin(Stdio::null()).status().context(clang::CANNOT_RUN)?;
    ensure!(status.success(), "clang failed ({status})");
    Ok(())
}

/// One for each module. The program is linked, but may lack libraries.
pub fn take(invocation: &Invocation, flags: &[OsString]) -> Result<Vec<Survey>> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let file = folder.path().join("surveys");
    let own = [clang::joined("--survey=", &file), "-Wl,--unresolved-symbols=ignore-all".into()];
    build(invocation, &[flags, &own].concat(), &folder.path().join("program"))?;
    let text = if file.exists() { fs::read_to_string(file)? } else { String::new() };
    text.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
}
