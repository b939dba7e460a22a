//! Builds the clang command in which the plugin runs exactly once on each function: while
//! compiling, or under `-flto` while linking. It then only attaches hints while compiling.

mod invocation;
mod model;
mod response_file;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

pub use invocation::Invocation;

const CLANG: &str = "clang-19";
const PLUGIN: &str = "libkpn.so";
pub const CANNOT_RUN: &str = "cannot run clang-19";

/// Leaves vectorising and unrolling to the link, after the plugin. `-fno-unroll-loops` will not
/// do: it marks each loop `llvm.loop.unroll.disable`, which the link obeys too.
const KEEP_LOOPS_SCALAR: &[&str] = &["-fno-vectorize", "-fno-slp-vectorize"];
const KEEP_LOOPS_ROLLED: &[&str] = &["-unroll-runtime=false", "-unroll-allow-partial=false"];

/// Only lld loads pass plugins. `--ld-path` outranks `-fuse-ld`, so both are overridden.
const USE_LLD: &[&str] = &["-fuse-ld=lld", "--ld-path=ld.lld"];

pub fn command(invocation: &Invocation) -> Result<Command> {
    let mut command = Command::new(CLANG);
    if invocation.lacks_last_value() {
        // Clang has to report this, and would take an added flag for the value.
        command.args(invocation.arguments([]));
        return Ok(command);
    }
    let mut added = vec!["--start-no-unused-arguments".into()];
    added.extend(plugin_flags(invocation)?);
    let mut kpn_options = model::resolve(invocation)?;
    kpn_options.extend(invocation.wants_lto().then(|| "--at-link".into()));
    let inherited = env::var_os("KPN_OPTIONS").unwrap_or_default();
    added.extend(model::flag_for_lines(invocation, &inherited));
    added.push("--end-no-unused-arguments".into());
    command.args(invocation.arguments(added));
    if !kpn_options.is_empty() {
        let mut options = inherited;
        for option in &kpn_options {
            options.push(" ");
            options.push(&*shlex::try_quote(option)?);
        }
        command.env("KPN_OPTIONS", options);
    }
    Ok(command)
}

/// Clang alone, with the linker that `-flto` would get.
pub fn plain_command(invocation: &Invocation) -> Command {
    let linker = USE_LLD.iter().filter(|_| invocation.wants_lto()).map(OsString::from);
    let mut command = Command::new(CLANG);
    command.args(invocation.arguments(linker));
    command
}

fn plugin_flags(invocation: &Invocation) -> Result<Vec<OsString>> {
    let plugin = plugin()?;
    let mut flags = vec![joined("-fpass-plugin=", &plugin)];
    if invocation.wants_lto() {
        flags.push("-flto=full".into());
        flags.extend(KEEP_LOOPS_SCALAR.iter().map(OsString::from));
        for &option in KEEP_LOOPS_ROLLED {
            flags.extend(["-Xclang", "-mllvm", "-Xclang", option].map(OsString::from));
        }
    }
    // lld optimises the bitcode that it is given, with or without -flto.
    if (invocation.wants_lto() || invocation.names_lld()) && links(invocation)? {
        if invocation.wants_lto() {
            flags.extend(USE_LLD.iter().map(OsString::from));
        }
        // -Wl would split the path at commas.
        flags.extend(["-Xlinker".into(), joined("--load-pass-plugin=", &plugin)]);
    }
    Ok(flags)
}

/// A linker flag counts as an input, so it would turn `-v`, or the precompiling of a header, into
/// a link. Only clang knows all such cases.
fn links(invocation: &Invocation) -> Result<bool> {
    if invocation.stops_before_link() {
        return Ok(false);
    }
    let plan = Command::new(CLANG)
        .args(invocation.arguments(["-ccc-print-phases".into()]))
        .output()
        .context(CANNOT_RUN)?;
    Ok(String::from_utf8_lossy(&plan.stderr).contains(": linker, {"))
}

fn plugin() -> Result<PathBuf> {
    let path = match env::var_os("KPN_PLUGIN").filter(|path| !path.is_empty()) {
        // dlopen would look for a bare name in the library path.
        Some(path) => std::path::absolute(path)?,
        None => env::current_exe().context("cannot find kpn's own folder")?.with_file_name(PLUGIN),
    };
    ensure!(
        path.is_file(),
        "no plugin at {}; put {PLUGIN} beside kpn, or name it in KPN_PLUGIN",
        path.display()
    );
    Ok(path)
}

pub fn joined(flag: &str, path: &Path) -> OsString {
    let mut word = OsString::from(flag);
    word.push(path);
    word
}
