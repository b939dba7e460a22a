//! What `explain`, `profile`, `verify` and `report` are given to build: sources and flags, or a
//! [project's](crate::project) program.

use std::ffi::{OsStr, OsString};
use std::num::NonZero;
use std::path::Path;
use std::process::Stdio;
use std::sync::Mutex;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use kpn_profile::Survey;
use tempfile::TempDir;

use crate::clang::{self, Invocation};
use crate::progress::Step;
use crate::project::Project;

pub struct Build {
    given: Invocation,
    project: Option<Project>,
}

#[derive(Clone, Copy)]
pub enum Plugin {
    With,
    Without,
}

/// A program that only has to be linked. Sources that were named one by one are compiled then.
pub struct Compiled {
    pub link: Invocation,
    plugin: Plugin,
    folder: TempDir,
}

impl Build {
    pub fn read(arguments: &[OsString]) -> Result<Self> {
        let mut given = Invocation::read(arguments.iter().cloned());
        ensure!(!given.lacks_last_value(), "the last flag lacks its value");
        let project = match given.inputs().collect::<Vec<_>>()[..] {
            [] => {
                anyhow::bail!("name a source file, or a program that `kpn cc --project` has built")
            }
            [only] => Project::of(Path::new(only))?,
            _ => None,
        };
        if project.is_none() {
            // Names need `-g`.
            given.add_defaults(&["-O2", "-g"]);
        }
        Ok(Self { given, project })
    }

    pub fn inputs(&self) -> impl Iterator<Item = &OsStr> {
        self.given.inputs()
    }

    /// Whether the user has given an option that starts like this.
    pub fn has_option(&self, start: &str) -> bool {
        self.given.kpn_options().iter().any(|option| option.starts_with(start))
    }

    pub fn is_project(&self) -> bool {
        self.project.is_some()
    }

    /// With `flags` for clang or kpn after the user's.
    pub fn compile(&self, flags: &[OsString], plugin: Plugin) -> Result<Compiled> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let Some(project) = &self.project else {
            return Ok(Compiled { link: self.given.redirected(flags, |_| true), plugin, folder });
        };
        let flags: Vec<_> =
            self.given.redirected(flags, |_| false).words().map(OsString::from).collect();
        let (compiles, link) = project.steps(&flags, folder.path())?;
        let queue = Mutex::new(compiles.iter().enumerate());
        let next = || queue.lock().expect("no holder panics").next();
        let work = || -> Result<()> {
            while let Some((index, (invocation, _))) = next() {
                let _step =
                    Step::begin(format!("compiling file {} of {}", index + 1, compiles.len()));
                // The others stop too.
                finish(invocation, plugin).inspect_err(|_| while next().is_some() {})?;
            }
            Ok(())
        };
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        thread::scope(|scope| {
            let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
            workers.into_iter().try_for_each(|worker| worker.join().expect("no worker panics"))
        })?;
        Ok(Compiled { link, plugin, folder })
    }

    pub fn make(&self, flags: &[OsString], plugin: Plugin, program: &Path) -> Result<()> {
        self.compile(flags, plugin)?.link(&[], program)
    }

    /// What the plugin makes of each module. The program is linked, but may lack libraries.
    pub fn survey(&self, flags: &[OsString]) -> Result<Vec<Survey>> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let file = folder.path().join("surveys");
        let own = [clang::joined("--survey=", &file), "-Wl,--unresolved-symbols=ignore-all".into()];
        let compiled = self.compile(&[flags, &own].concat(), Plugin::With)?;
        let _step = self.is_project().then(|| Step::begin("planning the networks"));
        // The survey is over before any code is generated.
        let short_cut = ["--scout=off", "-Wl,--plugin-opt=emit-llvm"].map(OsString::from);
        let short_cut = if compiled.link.wants_lto() { &short_cut[..] } else { &[] };
        compiled.link(short_cut, &compiled.folder.path().join("program"))?;
        read_surveys(&file)
    }
}

/// What `--survey` has written.
pub fn read_surveys(file: &Path) -> Result<Vec<Survey>> {
    let text = if file.exists() { fs::read_to_string(file)? } else { String::new() };
    text.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
}

impl Compiled {
    /// `flags` must be such that compiling a file for LTO ignores them.
    pub fn link(&self, flags: &[OsString], program: &Path) -> Result<()> {
        let flags = [flags, &["-o".into(), program.into()]].concat();
        finish(&self.link.redirected(&flags, |_| true), self.plugin)
    }
}

fn finish(invocation: &Invocation, plugin: Plugin) -> Result<()> {
    let mut command = match plugin {
        Plugin::With => clang::command(invocation)?,
        Plugin::Without => clang::plain_command(invocation)?,
    };
    let status = command.stdin(Stdio::null()).status().context(clang::CANNOT_RUN)?;
    ensure!(status.success(), "clang failed ({status})");
    Ok(())
}
