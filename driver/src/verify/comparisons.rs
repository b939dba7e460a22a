//! Reads what `runtime/comparison.c` found inside the networks.

use std::path::Path;
use std::{fmt, fs};

use anyhow::{Context, Result};

#[derive(Default)]
pub struct Comparisons {
    iterations: u64,
    checkpoints: u64,
}

impl Comparisons {
    /// Counts the file's results and removes it. Returns the difference, if there was one.
    pub fn take(&mut self, path: &Path) -> Result<Option<String>> {
        if !path.exists() {
            return Ok(None);
        }
        let text = String::from_utf8_lossy(&fs::read(path)?).into_owned();
        fs::remove_file(path)?;
        for line in text.lines() {
            if let Some(difference) = line.strip_prefix("differs: ") {
                return Ok(Some(difference.into()));
            }
            let counts = line.strip_prefix("same: ").and_then(|rest| rest.split_once(' '));
            let (iterations, checkpoints) = counts.context("a comparison left no result")?;
            self.iterations += iterations.parse::<u64>()?;
            self.checkpoints += checkpoints.parse::<u64>()?;
        }
        Ok(None)
    }
}

impl fmt::Display for Comparisons {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { iterations, checkpoints } = self;
        match iterations {
            0 => write!(out, "in their output; their channels could not be compared"),
            _ => write!(
                out,
                "in their output, in the channels of {iterations} iterations and at {checkpoints} checkpoints"
            ),
        }
    }
}
