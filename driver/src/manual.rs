//! `kpn completions` and `kpn manual`: what clap generates from the command line's definition.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap_complete::Shell;

use crate::output;

pub const ENVIRONMENT: &str = "\
When compiling:
  KPN_OPTIONS  compile options, such as --force or --hints=FILE
  KPN_CLANG    the clang to run, in place of the first that has a plugin
  KPN_PLUGIN   the plugin to load, in place of the one that came with kpn

When a compiled program runs:
  KPN_WORKERS  threads to use, counting the program's own; 0 runs the original code
  KPN_FORCE    1 runs each network whether or not it gains
  KPN_TRACE    a file for the trace of its networks";

#[derive(clap::Args)]
pub struct Completions {
    shell: Shell,
}

#[derive(clap::Args)]
pub struct Pages {
    /// Where to write kpn.1 and a page for each command
    folder: PathBuf,
}

pub fn completions(arguments: &Completions, mut command: clap::Command) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "kpn", &mut script);
    output::print(&String::from_utf8(script)?)?;
    Ok(ExitCode::SUCCESS)
}

pub fn pages(Pages { folder }: &Pages, command: clap::Command) -> Result<ExitCode> {
    clap_mangen::generate_to(command, folder)
        .with_context(|| format!("cannot write to {}", folder.display()))?;
    Ok(ExitCode::SUCCESS)
}
