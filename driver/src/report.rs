//! `kpn report`: one page that shows a program's loops, networks and runs.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

pub fn run(Arguments { arguments }: Arguments) -> Result<ExitCode> {
    crate::survey::take(&crate::survey::invocation(&arguments)?, &[])?;
    anyhow::bail!("not written yet")
}
