//! The builds that `kpn verify` runs. They take most of its time, so they go side by side, and only
//! those that have networks to test are made.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::thread;

use anyhow::Result;
use kpn_profile::Survey;

use crate::build::{Build, Compiled, Plugin, read_surveys};
use crate::clang;
use crate::progress::Step;

pub struct Builds {
    /// Sequential, and stops when it breaks a hint.
    pub checked: PathBuf,
    pub plain: PathBuf,
    pub real: PathBuf,
    /// Of the real build.
    pub surveys: Vec<Survey>,
    compiled: Compiled,
}

impl Builds {
    pub fn new(build: &Build, hints: Option<&Path>, folder: &Path) -> Result<Self> {
        let flags = |own: &[&str]| -> Vec<OsString> {
            let hints = hints.map(|file| clang::joined("--hints=", file));
            own.iter().map(OsString::from).chain(hints).collect()
        };
        let [checked, plain, real, survey] =
            ["checked", "plain", "real", "survey"].map(|name| folder.join(name));
        // It goes first and alone, so that errors and warnings come only once.
        let step = Step::begin("building the program that checks hints");
        let to_check = build.compile(&flags(&["--check-hints"]), Plugin::With)?;
        if !build.is_project() {
            to_check.link(&[], &checked)?;
        }
        drop(step);

        // A scout takes long to compile, would not start in a short run, and checks itself.
        let has_scout = build.has_option("--force") || build.has_option("--scout=");
        let make_real = || {
            let _step = Step::begin("building the program with its networks");
            let own: &[&str] = if has_scout { &["-w"] } else { &["-w", "--scout=off"] };
            let compiled = build.compile(&flags(own), Plugin::With)?;
            compiled.link(&[clang::joined("--survey=", &survey)], &real).map(|()| compiled)
        };
        let make_others = || {
            let _step = Step::begin("building the sequential programs");
            if build.is_project() {
                to_check.link(&[], &checked)?;
            }
            build.make(&["-w".into()], Plugin::Without, &plain)
        };
        let compiled = side_by_side(make_real, make_others)?;
        Ok(Self { checked, plain, real, surveys: read_surveys(&survey)?, compiled })
    }

    /// The programs under `--audit` and under `--compare`, if there is a network.
    pub fn instrumented(&self) -> Result<Option<[PathBuf; 2]>> {
        if self.surveys.iter().flat_map(|survey| &survey.loops).all(|of| of.speed_ups.is_empty()) {
            return Ok(None);
        }
        let _step = Step::begin("building the programs that audit and compare");
        let [audited, probed] = ["audited", "probed"].map(|name| self.real.with_file_name(name));
        // The plugin goes first at a link, so it plans the same if less is optimised after it.
        let quick = self.compiled.link.wants_lto().then_some("-Wl,--lto-O1,--lto-CGO1");
        let link = |option: &str, program: &Path| {
            let flags = [option, "--scout=off"].into_iter().chain(quick);
            self.compiled.link(&flags.map(OsString::from).collect::<Vec<_>>(), program)
        };
        side_by_side(|| link("--audit", &audited), || link("--compare", &probed))?;
        Ok(Some([audited, probed]))
    }
}

fn side_by_side<T>(
    first: impl FnOnce() -> Result<T>,
    second: impl FnOnce() -> Result<()> + Send,
) -> Result<T> {
    thread::scope(|scope| {
        let (second, first) = (scope.spawn(second), first());
        second.join().expect("no build panics").and(first)
    })
}
