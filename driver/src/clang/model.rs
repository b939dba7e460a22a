//! What a command needs so that the plugin writes its networks' models.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Invocation;

const BESIDE_THE_OUTPUT: &str = "--model";

/// Asking for remarks, though no pass has this name, makes clang keep lines in the IR. Unlike `-g`
/// it puts no debug information in the object file.
const KEEP_LINES: &str = "-Rpass-analysis=^kpn-lines$";

/// The options for the plugin, with `--model` spelled out.
pub fn resolve(invocation: &Invocation) -> Result<Vec<String>> {
    let mut options = Vec::new();
    for option in invocation.kpn_options() {
        match option {
            BESIDE_THE_OUTPUT => options.extend(beside_the_output(invocation)?),
            _ => options.push(option.into()),
        }
    }
    Ok(options)
}

/// `inherited` is the value of `KPN_OPTIONS`.
pub fn flag_for_lines(invocation: &Invocation, inherited: &OsStr) -> Option<OsString> {
    let inherited = inherited.to_string_lossy();
    let mut options = invocation.kpn_options().into_iter().chain([&*inherited]);
    let needs_lines = options.any(|text| {
        ["--model", "--memory", "--rate", "--audit"].iter().any(|name| text.contains(name))
    });
    (needs_lines && !invocation.asks_for_remarks()).then(|| KEEP_LINES.into())
}

fn beside_the_output(invocation: &Invocation) -> Result<Vec<String>> {
    let inputs: Vec<&Path> = invocation.inputs().map(Path::new).collect();
    let is_a_file = |path: &&Path| *path != "-" && !path.starts_with("/dev");
    let output = match (invocation.output().map(Path::new), &inputs[..]) {
        (Some(output), _) => Some(output).filter(is_a_file).map(PathBuf::from),
        (None, _) if !invocation.stops_before_link() => Some("a.out".into()),
        (None, [input]) => input.with_extension("o").file_name().map(PathBuf::from),
        (None, _) => None,
    };
    let text = |part: &OsStr| {
        part.to_str().map(String::from).context("--model needs an output whose path is UTF-8")
    };
    let folder = output.as_deref().and_then(Path::parent).filter(|folder| *folder != "");
    let folder = text(folder.unwrap_or(Path::new(".")).as_os_str())?;
    let mut options = vec![format!("--model-dir={folder}")];
    // Several files that are compiled apart cannot share a name, so the plugin has to choose.
    let is_one_module = inputs.len() == 1 || invocation.wants_lto();
    if let Some(name) = output.as_deref().and_then(Path::file_name).filter(|_| is_one_module) {
        options.push(format!("--model-name={}", text(name)?));
    }
    Ok(options)
}
