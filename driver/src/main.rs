//! The `kpn` command. Each subcommand is a module with its `Arguments` and a `run`.

mod analyze;
mod build;
mod cc;
mod clang;
mod doctor;
mod explain;
mod graph_options;
mod input;
mod manual;
mod map;
mod map_options;
mod map_report;
mod output;
mod profile;
mod progress;
mod project;
mod report;
mod run;
mod simulate;
mod size;
mod stats;
mod trial;
mod verify;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Tools of the kpn automatic paralleliser.
#[derive(Parser)]
#[command(name = "kpn", version, after_long_help = manual::ENVIRONMENT)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run clang with the plugin; takes clang's arguments and serves as CC
    #[command(disable_help_flag = true)]
    Cc(cc::Arguments),
    /// Show what becomes of each loop that matters, and why
    Explain(explain::Arguments),
    /// Run a built program, and say what each network did or why it did not run
    Run(run::Arguments),
    /// Run a program, rank its loops by their work, and suggest hints
    Profile(profile::Arguments),
    /// Check hints against a run, and the networks against the sequential program
    Verify(verify::Arguments),
    /// Write one HTML page with the source, its dependences, its networks and a traced run
    Report(report::Arguments),
    /// Check a dataflow graph for consistency and deadlock, and find its period and latency
    Analyze(analyze::Arguments),
    /// Find the smallest channel capacities of a dataflow graph
    Size(size::Arguments),
    /// Split and merge a network's tasks for a number of cores, or for a rate
    Map(map::Arguments),
    /// Run that mapping on the model of a platform
    Simulate(simulate::Arguments),
    /// Check the installation, and explain a mismatch or a missing piece
    Doctor(doctor::Arguments),
    /// Print a shell's script for completing kpn's commands
    Completions(manual::Completions),
    /// Write the manual pages
    #[command(hide = true)]
    Manual(manual::Pages),
}

fn main() -> ExitCode {
    let result = match CommandLine::parse().command {
        Command::Cc(arguments) => cc::run(arguments),
        Command::Explain(arguments) => explain::run(arguments),
        Command::Run(arguments) => run::run(&arguments),
        Command::Profile(arguments) => profile::run(arguments),
        Command::Verify(arguments) => verify::run(arguments),
        Command::Report(arguments) => report::run(arguments),
        Command::Analyze(arguments) => analyze::run(&arguments),
        Command::Size(arguments) => size::run(&arguments),
        Command::Map(arguments) => map::run(&arguments),
        Command::Simulate(arguments) => simulate::run(&arguments),
        Command::Doctor(arguments) => doctor::run(&arguments),
        Command::Completions(arguments) => manual::completions(&arguments, CommandLine::command()),
        Command::Manual(arguments) => manual::pages(&arguments, CommandLine::command()),
    };
    result.unwrap_or_else(|error| {
        eprintln!("kpn: {error:#}");
        ExitCode::FAILURE
    })
}
