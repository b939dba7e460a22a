//! A program to build and run, as `kpn profile` and `kpn verify` are given it.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result};
use kpn_profile::Run;

use crate::clang::Invocation;
use crate::{input, survey};

pub struct Trial {
    pub invocation: Invocation,
    pub arguments: Vec<OsString>,
}

impl Trial {
    /// `SOURCES [flags] -- ARGS`
    pub fn read(words: &[OsString]) -> Result<Self> {
        let mut parts = words.splitn(2, |word| word == "--");
        let invocation = survey::invocation(parts.next().unwrap_or_default())?;
        Ok(Self { invocation, arguments: parts.next().unwrap_or_default().to_vec() })
    }
}

pub fn read_runs(path: &Path) -> Result<Vec<Run>> {
    let text = input::read_text(path, Run::MOST_BYTES);
    text.and_then(|text| Run::read_all(&text).map_err(anyhow::Error::msg))
        .with_context(|| path.display().to_string())
}
