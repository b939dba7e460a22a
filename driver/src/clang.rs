//! Builds the clang command in which the plugin runs exactly once on each function: while
//! compiling, or under `-flto` while linking. It then only attaches hints while compiling.

mod cache;
mod compiler;
mod invocation;
mod model;
mod plugin;
mod response_file;

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

pub use compiler::{Compiler, locate};
pub use invocation::{Invocation, Setting};
pub use plugin::{Plugin, RELEASES, header_folder};

pub const CANNOT_RUN: &str = "cannot run clang";

/// Leaves vectorising and unrolling to the link, after the plugin. `-fno-unroll-loops` will not
/// do: it marks each loop `llvm.loop.unroll.disable`, which the link obeys too. The CMake and
/// pkg-config files in `packaging` have the same flags.
const KEEP_LOOPS_SCALAR: &[&str] = &["-fno-vectorize", "-fno-slp-vectorize"];
const KEEP_LOOPS_ROLLED: &[&str] = &["-unroll-runtime=false", "-unroll-allow-partial=false"];

/// Only lld loads pass plugins. `--ld-path` outranks `-fuse-ld`, so both are overridden.
const USE_LLD: &[&str] = &["-fuse-ld=lld", "--ld-path=ld.lld"];

pub fn command(invocation: &Invocation) -> Result<Command> {
    command_with(invocation, |_| Ok(Vec::new()))
}

/// `more` gives flags that a step need not use, and is told whether lld is to link with the plugin.
pub fn command_with(
    invocation: &Invocation,
    more: impl FnOnce(bool) -> Result<Vec<OsString>>,
) -> Result<Command> {
    let compiler = Compiler::choose(invocation.clang())?;
    let mut command = compiler.command(invocation)?;
    if invocation.lacks_last_value() {
        // Clang has to report this, and would take an added flag for the value.
        command.args(invocation.arguments([]));
        return Ok(command);
    }
    let plugin = compiler.plugin()?;
    let mut added = vec!["--start-no-unused-arguments".into()];
    // lld optimises the bitcode that it is given, with or without -flto.
    let links_bitcode = (invocation.wants_lto() || invocation.names_lld(compiler.release))
        && links(invocation, &compiler)?;
    added.extend(plugin_flags(invocation, &plugin.path, links_bitcode));
    added.extend(more(links_bitcode)?);
    added.extend(header_folder().map(|folder| joined("-idirafter", &folder)));
    let recorded = invocation.setting.as_ref().map(|setting| setting.options.clone());
    let inherited: Vec<_> = recorded.into_iter().chain(env::var_os("KPN_OPTIONS")).collect();
    let mut options = inherited.join(" ".as_ref());
    added.extend(model::flag_for_lines(invocation, &options));
    let at_link = invocation.wants_lto().then(|| "--at-link".into());
    for option in model::resolve(invocation)?.into_iter().chain(at_link) {
        options.push(" ");
        options.push(&*shlex::try_quote(&option)?);
    }
    // The key would read a recorded step's files from the wrong folder.
    match invocation.setting.is_none().then(|| cache::key(&plugin, &options)).flatten() {
        Some(key) => added.push(key),
        None => _ = command.env("CCACHE_DISABLE", "1"),
    }
    added.push("--end-no-unused-arguments".into());
    command.args(invocation.arguments(added)).env("KPN_OPTIONS", options);
    Ok(command)
}

/// Clang alone, with the linker that `-flto` would get.
pub fn plain_command(invocation: &Invocation) -> Result<Command> {
    let linker = USE_LLD.iter().filter(|_| invocation.wants_lto()).map(OsString::from);
    let mut command = Compiler::choose(invocation.clang())?.command(invocation)?;
    command.args(invocation.arguments(linker));
    Ok(command)
}

fn plugin_flags(invocation: &Invocation, plugin: &Path, links_bitcode: bool) -> Vec<OsString> {
    let mut flags = vec![joined("-fpass-plugin=", plugin)];
    if invocation.wants_lto() {
        flags.push("-flto=full".into());
        flags.extend(KEEP_LOOPS_SCALAR.iter().map(OsString::from));
        for &option in KEEP_LOOPS_ROLLED {
            flags.extend(["-Xclang", "-mllvm", "-Xclang", option].map(OsString::from));
        }
    }
    if links_bitcode {
        if invocation.wants_lto() {
            flags.extend(USE_LLD.iter().map(OsString::from));
        }
        // -Wl would split the path at commas.
        flags.extend(["-Xlinker".into(), joined("--load-pass-plugin=", plugin)]);
    }
    flags
}

/// A linker flag counts as an input, so it would turn `-v`, or the precompiling of a header, into
/// a link. Only clang knows all such cases.
fn links(invocation: &Invocation, compiler: &Compiler) -> Result<bool> {
    if invocation.stops_before_link() {
        return Ok(false);
    }
    let plan = compiler
        .command(invocation)?
        .args(invocation.arguments(["-ccc-print-phases".into()]))
        .output()
        .context(CANNOT_RUN)?;
    Ok(String::from_utf8_lossy(&plan.stderr).contains(": linker, {"))
}

pub fn joined(flag: &str, path: &Path) -> OsString {
    let mut word = OsString::from(flag);
    word.push(path);
    word
}
