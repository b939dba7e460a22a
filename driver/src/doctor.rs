//! `kpn doctor`: tries each piece that `kpn cc` needs, and says how to mend one that fails.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};

use crate::clang::{self, Compiler, Invocation, Plugin};
use crate::output;

const TRIAL: &str = include_str!("doctor/trial.c");

#[derive(clap::Args)]
pub struct Arguments {
    /// Check this clang, in place of the one that `kpn cc` would choose
    #[arg(long, value_name = "PROGRAM")]
    clang: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let is_sound = match examine(arguments.clang.as_deref()) {
        Ok(()) => true,
        Err(fault) => say("error", &format!("{fault:#}")).map(|()| false)?,
    };
    for release in clang::RELEASES {
        say("note", &stock(release))?;
    }
    for name in ["KPN_CLANG", "KPN_PLUGIN", "KPN_OPTIONS", "KPN_WORKERS"] {
        if let Some(value) = env::var_os(name) {
            say("note", &format!("{name} is set to '{}'", value.display()))?;
        }
    }
    if thread::available_parallelism().is_ok_and(|cores| cores.get() == 1) {
        say("warning", "only one core is available here, so programs will run sequentially")?;
    }
    Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn say(heading: &str, text: &str) -> Result<()> {
    output::print(&format!("{heading:<9}{}", text.trim_end().replace('\n', "\n         ")))
}

/// Stops at the first piece without which nothing works.
fn examine(named: Option<&Path>) -> Result<()> {
    let compiler = Compiler::choose(named)?;
    let Compiler { program, release } = &compiler;
    let path = clang::locate(program).context("clang has vanished")?;
    say("ok", &format!("clang: {}, LLVM {release}", path.display()))?;
    say("ok", &format!("plugin: {}", compiler.plugin()?.path.display()))?;

    let trial = Trial::new(program)?;
    let expected = finish(&mut clang::plain_command(&trial.invocation(&[]))?)
        .and_then(|_| finish(&mut trial.program()))
        .context("clang cannot build a C program even without the plugin; install libc6-dev")?;
    trial.check(&[], &expected).context("the plugin does not work")?;
    say("ok", "a loop becomes a network, which runs and gives the plain build's output")?;
    match trial.check(&["-flto"], &expected) {
        Ok(()) => say("ok", "so it does with -flto")?,
        Err(fault) => say("warning", &format!("-flto fails; it needs lld-{release}: {fault:#}"))?,
    }
    match clang::header_folder() {
        Some(folder) => say("ok", &format!("kpn.h: {}", folder.display())),
        None => say("warning", "kpn.h is not installed with this kpn; hints as macros need -I"),
    }
}

/// What there is of a release, whether or not it is in use.
fn stock(release: u32) -> String {
    let clang = format!("clang-{release}");
    let state = match (clang::locate(Path::new(&clang)).is_some(), Plugin::own(release).is_ok()) {
        (true, true) => format!("has its plugin; `kpn cc --clang={clang}` uses it"),
        (true, false) => format!("has no plugin; `make install LLVM={release}` adds it"),
        (false, true) => "is not on the path, though its plugin is here".into(),
        (false, false) => "is not on the path, and has no plugin".into(),
    };
    format!("{clang} {state}")
}

struct Trial {
    folder: tempfile::TempDir,
    clang: OsString,
}

impl Trial {
    fn new(clang: &Path) -> Result<Self> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        fs::write(folder.path().join("trial.c"), TRIAL)?;
        Ok(Self { folder, clang: clang::joined("--clang=", clang) })
    }

    fn invocation(&self, flags: &[&str]) -> Invocation {
        let [source, program] = ["trial.c", "trial"].map(|name| self.folder.path().join(name));
        let files = [self.clang.clone(), source.into(), clang::joined("-o", &program)];
        Invocation::read(["-O2", "--force"].iter().chain(flags).map(OsString::from).chain(files))
    }

    fn program(&self) -> Command {
        let mut command = Command::new(self.folder.path().join("trial"));
        command.current_dir(&self.folder).env_remove("KPN_TRACE");
        command
    }

    fn check(&self, flags: &[&str], expected: &[u8]) -> Result<()> {
        finish(&mut clang::command(&self.invocation(flags))?)?;
        let stats = tempfile::NamedTempFile::new_in(&self.folder)?;
        let output = finish(self.program().env("KPN_WORKERS", "2").env("KPN_STATS", stats.path()))?;
        ensure!(output == expected, "the trial program's output differs from the plain build's");
        let has_run = fs::read_to_string(stats)?.lines().any(|line| line.starts_with("run "));
        ensure!(has_run, "the trial program ran sequentially");
        Ok(())
    }
}

/// Returns the standard output.
fn finish(command: &mut Command) -> Result<Vec<u8>> {
    let name = command.get_program().display().to_string();
    let output = command.stdin(Stdio::null()).output().context(format!("cannot run {name}"))?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{name} failed ({})\n{said}", output.status);
    Ok(output.stdout)
}
