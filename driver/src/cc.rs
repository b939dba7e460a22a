//! `kpn cc`: clang with the plugin.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::CommandFactory;

use crate::clang::{self, Invocation};
use crate::{output, project};

#[derive(clap::Args)]
pub struct Arguments {
    /// Clang's arguments, and kpn's compile options; `kpn cc --help` lists both
    ///
    /// Among these, --project prepares a whole build for the other commands, --remarks says what
    /// becomes of each loop, --force ignores profit, --hints=FILE trusts hints, --cores=N maps networks
    /// at compile time, --model writes their models, and --clang=PROGRAM chooses the clang. With -flto
    /// the plugin sees the whole program.
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_hint = clap::ValueHint::AnyPath)]
    arguments: Vec<OsString>,
}

/// Those that the plugin does not know.
const OWN_OPTIONS: [(&str, &str); 4] = [
    (
        "--project",
        "Build with -O2 -g -flto, so that explain, profile, verify and report can take the program",
    ),
    ("--remarks", "Say what becomes of each loop, as -Rpass=kpn and -Rpass-missed=kpn do"),
    ("--model", "Write each network's model beside the output"),
    ("--clang=PROGRAM", "Run this clang"),
];

/// libtool would take these for run paths, so it must see only `--remarks`.
const REMARKS: [&str; 2] = ["-Rpass=kpn", "-Rpass-missed=kpn"];

/// Clang replaces this process, so its exit status and its signals are the caller's to see.
pub fn run(Arguments { arguments }: Arguments) -> Result<ExitCode> {
    let mut invocation = Invocation::read(arguments);
    if invocation.has("--help") || invocation.has("-help") {
        output::print(&help())?;
    }
    if invocation.has("--remarks") {
        invocation.add_defaults(&REMARKS);
    }
    let error = match invocation.has("--project") {
        true => project::command(invocation)?.exec(),
        false => clang::command(&invocation)?.exec(),
    };
    Err(error).context(clang::CANNOT_RUN)
}

fn help() -> String {
    let plugin = kpn_options::Options::command();
    let shown = plugin.get_arguments().filter(|option| !option.is_hide_set());
    let row = |option: &clap::Arg| {
        let value = option.get_value_names().filter(|_| option.get_action().takes_values());
        let value = value.map_or(String::new(), |names| format!("={}", names[0]));
        Some((format!("  --{}{value}", option.get_long()?), option.get_help()?.to_string()))
    };
    let own = OWN_OPTIONS.iter().map(|(name, text)| (format!("  {name}"), text.to_string()));
    format!(
        "Usage: kpn cc [kpn's options] [clang's arguments]\n\nkpn's options:\n{}\n\nClang's own help follows.\n",
        output::table(&own.chain(shown.filter_map(row)).collect::<Vec<_>>())
    )
}
