//! Finds the plugins, and reads from each which LLVM it is for.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use elf::{ElfStream, endian::AnyEndian};

/// The releases of LLVM that kpn can be built for, the preferred one first.
pub const RELEASES: [u32; 2] = [19, 22];

pub struct Plugin {
    pub path: PathBuf,
}

impl Plugin {
    /// The one that `KPN_PLUGIN` names.
    pub fn named() -> Result<Option<Self>> {
        let Some(path) = env::var_os("KPN_PLUGIN").filter(|path| !path.is_empty()) else {
            return Ok(None);
        };
        // dlopen would look for a bare name in the library path.
        let path = std::path::absolute(path)?;
        ensure!(path.is_file(), "no plugin at {}, which KPN_PLUGIN names", path.display());
        Ok(Some(Self { path }))
    }

    /// The one that was built or installed with this command.
    pub fn own(release: u32) -> Result<Self> {
        let (name, folder) = (format!("libkpn{release}.so"), own_folder()?);
        let built = folder.join(if release == RELEASES[0] { "libkpn.so" } else { &name });
        let installed = library_folder()?.join(name);
        let path = [&built, &installed].into_iter().find(|path| path.is_file()).cloned();
        path.map(|path| Self { path }).with_context(|| {
            format!(
                "no plugin at {} or {}; build it with `make LLVM={release}`, or name it in KPN_PLUGIN",
                installed.display(),
                built.display()
            )
        })
    }

    /// That of the libLLVM which it needs, as in `libLLVM.so.19.1` or `libLLVM-19.so`.
    pub fn release(&self) -> Option<u32> {
        let names = section(&self.path, ".dynstr")?;
        let names = String::from_utf8_lossy(&names);
        let version = names.split('\0').find_map(|name| name.strip_prefix("libLLVM"))?;
        version.split(['.', '-']).find_map(|part| part.parse().ok())
    }

    /// Bytes that differ from one build to the next.
    pub fn identity(&self) -> Option<Vec<u8>> {
        section(&self.path, ".note.gnu.build-id").or_else(|| fs::read(&self.path).ok())
    }
}

/// An installed tree's folder that has `kpn.h` and nothing else.
pub fn header_folder() -> Option<PathBuf> {
    Some(library_folder().ok()?.join("include")).filter(|folder| folder.join("kpn.h").is_file())
}

fn own_folder() -> Result<PathBuf> {
    let mut path = env::current_exe().context("cannot find kpn's own folder")?;
    path.pop();
    Ok(path)
}

fn library_folder() -> Result<PathBuf> {
    Ok(own_folder()?.with_file_name("lib").join("kpn"))
}

fn section(path: &Path, name: &str) -> Option<Vec<u8>> {
    let mut file = ElfStream::<AnyEndian, _>::open_stream(File::open(path).ok()?).ok()?;
    let header = *file.section_header_by_name(name).ok()??;
    Some(file.section_data(&header).ok()?.0.to_vec())
}
