//! Chooses a clang, and the plugin for its release of LLVM.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use super::Invocation;
use super::plugin::{Plugin, RELEASES};

pub struct Compiler {
    pub program: PathBuf,
    pub release: u32,
}

impl Compiler {
    /// The one that `named` or `KPN_CLANG` names, or else the first that has a plugin.
    pub fn choose(named: Option<&Path>) -> Result<Self> {
        let variable = env::var_os("KPN_CLANG").filter(|name| !name.is_empty());
        if let Some(program) = named.or(variable.as_deref().map(Path::new)) {
            return Self::at(program);
        }
        let mut releases: Vec<u32> = match Plugin::named()? {
            Some(plugin) => plugin.release().into_iter().collect(),
            None => RELEASES.into_iter().filter(|&release| Plugin::own(release).is_ok()).collect(),
        };
        if releases.is_empty() {
            releases.extend(RELEASES);
        }
        let names: Vec<_> = releases.iter().map(|release| format!("clang-{release}")).collect();
        let on_path = names.iter().map(String::as_str).chain(["clang"]).map(Path::new);
        on_path
            .filter_map(|name| Self::at(name).ok())
            .find(|compiler| releases.contains(&compiler.release))
            .with_context(|| {
                format!("no clang for the plugin; install {}, or set KPN_CLANG", names.join(" or "))
            })
    }

    /// A name such as `clang-22` is believed, which saves a process for each file.
    pub fn at(program: &Path) -> Result<Self> {
        ensure!(locate(program).is_some(), "cannot find {}", program.display());
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        let release = match name.strip_prefix("clang-").and_then(|number| number.parse().ok()) {
            Some(release) => release,
            None => reported_release(program)?,
        };
        Ok(Self { program: program.into(), release })
    }

    pub fn plugin(&self) -> Result<Plugin> {
        let Self { program, release } = self;
        let mismatch = format!("{} is LLVM {release}", program.display());
        ensure!(
            RELEASES.contains(release),
            "{mismatch}, but kpn needs LLVM {}",
            RELEASES.map(|release| release.to_string()).join(" or ")
        );
        let plugin = Plugin::named()?.map_or_else(|| Plugin::own(*release), Ok)?;
        // Clang would refuse it with no hint of why, or crash.
        if let Some(other) = plugin.release().filter(|other| other != release) {
            bail!("{mismatch}, but {} is for LLVM {other}", plugin.path.display());
        }
        Ok(plugin)
    }

    pub fn command(&self, invocation: &Invocation) -> Result<Command> {
        let Some(setting) = &invocation.setting else { return Ok(Command::new(&self.program)) };
        let folder = &setting.folder;
        ensure!(
            folder.is_dir(),
            "the program was built in {}, which is gone; build it again",
            folder.display()
        );
        let path = locate(&self.program).unwrap_or_else(|| self.program.clone());
        let mut command = Command::new(std::path::absolute(path)?);
        command.current_dir(folder);
        Ok(command)
    }
}

/// Where a shell would find it.
pub fn locate(program: &Path) -> Option<PathBuf> {
    if program.components().count() > 1 {
        return program.is_file().then(|| program.into());
    }
    let folders = env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    env::split_paths(&folders).map(|folder| folder.join(program)).find(|path| path.is_file())
}

fn reported_release(program: &Path) -> Result<u32> {
    let output = Command::new(program).arg("--version").stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot run {}", program.display()))?;
    let text = String::from_utf8_lossy(&output.stdout);
    let version = text.split_once("clang version ").and_then(|(_, rest)| rest.split('.').next());
    version
        .and_then(|major| major.parse().ok())
        .with_context(|| format!("{} is not clang", program.display()))
}
