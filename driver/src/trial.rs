//! A program to build and run, as `kpn profile` and `kpn verify` are given it.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result};
use kpn_profile::Run;

use crate::build::Build;
use crate::input;

pub struct Trial {
    pub build: Build,
    pub arguments: Vec<OsString>,
}

impl Trial {
    /// `SOURCES [flags] -- ARGS`
    pub fn read(words: &[OsString]) -> Result<Self> {
        let mut parts = words.splitn(2, |word| word == "--");
        let build = Build::read(parts.next().unwrap_or_default())?;
        Ok(Self { build, arguments: parts.next().unwrap_or_default().to_vec() })
    }
}

pub fn read_runs(path: &Path) -> Result<Vec<Run>> {
    let text = input::read_text(path, Run::MOST_BYTES);
    let runs = text.and_then(|text| parse_runs(&text));
    runs.with_context(|| path.display().to_string())
}

/// Absolute paths become those that a survey made here has.
pub fn parse_runs(text: &str) -> Result<Vec<Run>> {
    let mut runs = Run::read_all(text).map_err(anyhow::Error::msg)?;
    let mut known = HashMap::new();
    for file in runs.iter_mut().flat_map(Run::files_mut) {
        *file = known.entry(file.clone()).or_insert_with(|| input::from_here(file)).clone();
    }
    Ok(runs)
}
