//! A program that `kpn cc --project` has built, and that can be built again with other flags. Nothing
//! is written to the project's own folders, and its build system is not needed.

mod record;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

use crate::clang::{self, Invocation, Setting};
use record::Step;

const DEFAULTS: [&str; 3] = ["-O2", "-g", "-flto"];
/// The user has seen clang's when building.
const ONLY_OUR_WARNINGS: [&str; 3] = ["-Qunused-arguments", "-Wno-everything", "-Wpass-failed"];
const SOURCE_ENDINGS: [&str; 8] = ["c", "i", "cc", "cp", "cpp", "cxx", "C", "ii"];
/// kpn's options whose value is a path.
const PATH_OPTIONS: [&str; 7] =
    ["--hints=", "--profile=", "--times=", "--model-dir=", "--survey=", "--root=", "--clang="];

/// The clang command for one step of a project's build.
pub fn command(mut invocation: Invocation) -> Result<Command> {
    invocation.add_defaults(&DEFAULTS);
    let setting = Setting {
        folder: env::current_dir().context("cannot find the current folder")?,
        options: env::var_os("KPN_OPTIONS").unwrap_or_default(),
    };
    // These say what this build is to print or to record, and not what the program is.
    let is_kept = |word: &&OsStr| {
        !word.as_bytes().starts_with(b"-Rpass")
            && !["--project", "--remarks", "--instrument", "--model"].iter().any(|it| word == it)
    };
    clang::command_with(&invocation, |links| {
        let mut flags = Vec::new();
        if sources(&invocation).next().is_some() {
            flags.extend(Step::Compile.flags(&setting, invocation.words().filter(is_kept)));
        }
        if links {
            let rest =
                invocation.redirected(&[], |input| !is_source(input) && !is_recorded_object(input));
            flags.extend(Step::Link.flags(&setting, rest.words().filter(is_kept)));
        }
        Ok(flags)
    })
}

fn sources(invocation: &Invocation) -> impl Iterator<Item = &OsStr> {
    invocation.inputs().filter(|input| invocation.stops_before_link() || is_source(input))
}

fn is_source(input: &OsStr) -> bool {
    Path::new(input).extension().is_some_and(|ending| SOURCE_ENDINGS.iter().any(|it| ending == *it))
}

/// An archive stays in the link, for the members that have no record.
fn is_recorded_object(input: &OsStr) -> bool {
    let is_archive = Path::new(input).extension().is_some_and(|ending| ending == "a");
    !is_archive
        && read(input.as_ref()).is_some_and(|file| {
            !file.starts_with(b"!<arch>") && Step::Compile.is_in(&file) && !Step::Link.is_in(&file)
        })
}

/// Reading a pipe would empty it.
fn read(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| fs::read(path).ok())?
}

pub struct Project {
    /// One for each source file, in the order of the link.
    compiles: Vec<Invocation>,
    link: Invocation,
}

impl Project {
    /// `None` if `path` is no linked program.
    pub fn of(path: &Path) -> Result<Option<Self>> {
        let Some(mut file) = read(path).filter(|_| !is_source(path.as_os_str())) else {
            return Ok(None);
        };
        if file.starts_with(b"#!") {
            // libtool puts a script in the place of a program that needs an uninstalled library.
            let real = path.with_file_name(".libs").join(path.file_name().unwrap_or_default());
            file = read(&real).with_context(|| {
                format!("{} is a script; name the program that it runs", path.display())
            })?;
        }
        let Some(link) = Step::Link.find(&file).pop() else {
            const LINKED: [u8; 2] = [2, 3]; // ET_EXEC and ET_DYN
            if file.starts_with(b"\x7fELF") && file.get(16).is_some_and(|it| LINKED.contains(it)) {
                bail!(
                    "{} does not say how it was built; build it with CC=\"kpn cc --project\"",
                    path.display()
                );
            }
            return Ok(None);
        };
        let steps = Step::Compile.find(&file);
        let each_source = |step: &Invocation| -> Vec<Invocation> {
            sources(step).map(|source| step.redirected(&[], |input| input == source)).collect()
        };
        let compiles: Vec<_> = steps.iter().flat_map(each_source).collect();
        ensure!(
            !compiles.is_empty(),
            "no file of {} was compiled with --project; clean the build, and build it again",
            path.display()
        );
        let project = Self { compiles, link };
        for library in project.shared_libraries() {
            eprintln!(
                "kpn: note: {} is a shared library, so the program's loops cannot see into it; link it \
                 statically, as with --disable-shared or -DBUILD_SHARED_LIBS=OFF",
                library.display()
            );
        }
        Ok(Some(project))
    }

    /// Those of the project's own that the program links.
    fn shared_libraries(&self) -> Vec<PathBuf> {
        let link = &self.link;
        let searched = link.values_of("-L").flat_map(|folder| {
            link.values_of("-l")
                .map(move |name| Path::new(folder).join(format!("lib{}.so", name.display())))
        });
        let paths =
            link.inputs().map(PathBuf::from).chain(searched).map(|path| folder_of(link).join(path));
        paths.filter(|path| read(path).is_some_and(|file| Step::Link.is_in(&file))).collect()
    }

    /// The commands that compile into `folder`, and the link of their objects. All get `flags`.
    pub fn steps(
        &self,
        flags: &[OsString],
        folder: &Path,
    ) -> Result<(Vec<(Invocation, PathBuf)>, Invocation)> {
        let mut flags: Vec<_> =
            flags.iter().map(|flag| for_any_folder(flag)).collect::<Result<_>>()?;
        flags.insert(0, clang::joined("--root=", &env::current_dir()?));
        flags.splice(..0, ONLY_OUR_WARNINGS.map(OsString::from));
        let compile = |(number, step): (usize, &Invocation)| {
            let object = folder.join(format!("{number}.o"));
            // Remarks give a file's name without its folder, so each name is made absolute.
            let own = [
                "-g".into(),
                "-fdebug-compilation-dir=/".into(),
                clang::joined("-fdebug-prefix-map==", &folder_of(step).join("")),
                "-fdebug-prefix-map=/=/".into(),
                "-c".into(),
                "-o".into(),
                object.clone().into(),
            ];
            (step.redirected(&[&flags[..], &own].concat(), |_| true), object)
        };
        let compiles: Vec<_> = self.compiles.iter().enumerate().map(compile).collect();

        // The objects come first, so that no archive is asked for what they define.
        let objects = compiles.iter().map(|(_, object)| object.into());
        let words = self.link.words().map(|word| match word.to_str() {
            Some(text) => text.replace("--whole-archive", "--no-whole-archive").into(),
            None => word.to_owned(),
        });
        let mut link = Invocation::read(objects.chain(words));
        link.setting = self.link.setting.clone();
        let by_products =
            ["--dependency-file=", "-Map="].map(|flag| clang::joined(flag, &folder.join("unused")));
        let run_paths = self
            .shared_libraries()
            .into_iter()
            .filter_map(|it| Some(clang::joined("-rpath=", it.parent()?)));
        flags.extend(
            by_products.into_iter().chain(run_paths).flat_map(|flag| ["-Xlinker".into(), flag]),
        );
        Ok((compiles, link.redirected(&flags, |_| true)))
    }
}

fn folder_of(step: &Invocation) -> &Path {
    &step.setting.as_ref().expect("a recorded step").folder
}

fn for_any_folder(flag: &OsStr) -> Result<OsString> {
    for name in PATH_OPTIONS {
        let value = flag.as_bytes().strip_prefix(name.as_bytes()).filter(|value| !value.is_empty());
        // A clang without a folder is looked for on the path.
        if let Some(value) = value.filter(|value| name != "--clang=" || value.contains(&b'/')) {
            return Ok(clang::joined(name, &std::path::absolute(OsStr::from_bytes(value))?));
        }
    }
    Ok(flag.into())
}
