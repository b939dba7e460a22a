//! `kpn cc`: clang with the plugin.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::clang::{self, Invocation};

#[derive(clap::Args)]
pub struct Arguments {
    /// Clang's arguments, and kpn's compile options
    ///
    /// Among these, --force ignores profit, --hints=FILE trusts hints, --cores=N maps networks at
    /// compile time, --model writes their models, and --clang=PROGRAM chooses the clang. With -flto
    /// the plugin sees the whole program.
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_hint = clap::ValueHint::AnyPath)]
    arguments: Vec<OsString>,
}

/// Clang replaces this process, so its exit status and its signals are the caller's to see.
pub fn run(Arguments { arguments }: Arguments) -> Result<ExitCode> {
    let error = clang::command(&Invocation::read(arguments))?.exec();
    Err(error).context(clang::CANNOT_RUN)
}
