//! The source files that the page shows, numbered as they are first mentioned.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use kpn_profile::{Place, Profile, Survey};
use serde_json::{Value, json};

use super::blocks::{self, Block};

const MOST_BYTES: u64 = 4 << 20;

/// A file's number, and a line from 1.
pub type Line = (usize, u32);

pub struct Sources {
    files: Vec<File>,
    /// One file may have several spellings.
    numbers: BTreeMap<String, usize>,
    compiled: BTreeSet<PathBuf>,
}

struct File {
    path: PathBuf,
    lines: Vec<String>,
    blocks: Vec<Block>,
    problem: Option<String>,
}

impl Sources {
    pub fn new(inputs: &[&Path], surveys: &[Survey]) -> Self {
        let loops = surveys.iter().flat_map(|survey| &survey.loops);
        let places = loops
            .flat_map(|of| of.dependences.iter().flat_map(|it| [&it.from, &it.to]).chain([&of.at]));
        let names: BTreeSet<&String> = places.map(|place| &place.file).collect();
        let compiled = names.into_iter().map(resolve).collect();
        let mut sources = Self { files: Vec::new(), numbers: BTreeMap::new(), compiled };
        for input in inputs.iter().filter(|input| is_c(input)) {
            sources.number(&input.to_string_lossy());
        }
        sources
    }

    pub fn number(&mut self, name: &str) -> usize {
        if let Some(&number) = self.numbers.get(name) {
            return number;
        }
        let path = resolve(name);
        let number = self.files.iter().position(|file| file.path == path).unwrap_or_else(|| {
            let read = self.read(&path);
            let problem = read.as_ref().err().map(ToString::to_string);
            let lines = read.unwrap_or_default();
            self.files.push(File { path, blocks: blocks::find(&lines), lines, problem });
            self.files.len() - 1
        });
        self.numbers.insert(name.into(), number);
        number
    }

    pub fn line(&mut self, place: &Place) -> Line {
        (self.number(&place.file), place.line)
    }

    pub fn text(&self, (file, line): Line) -> &str {
        let index = (line as usize).wrapping_sub(1);
        self.files[file].lines.get(index).map_or("", |text| text.trim())
    }

    /// The innermost block around a line, or else the line alone.
    pub fn block(&self, (file, line): Line) -> Block {
        // In `} else {`, the line belongs to the block that it opens.
        let mut blocks = self.files[file].blocks.iter().copied();
        blocks.find(|&(first, last)| (first..last).contains(&line)).unwrap_or((line, line))
    }

    /// A warning if the lines in a profile or a trace may have moved.
    pub fn changed_since(&self, record: &Path) -> Option<String> {
        let time = |path: &Path| fs::metadata(path).and_then(|it| it.modified()).ok();
        let recorded = time(record)?;
        let file = self.files.iter().find(|file| time(&file.path) > Some(recorded))?;
        let (file, record) = (short(&file.path), record.display());
        Some(format!("{file} is newer than {record}, so the two may not match."))
    }

    pub fn describe(&self, profile: &Profile) -> Value {
        let counts: BTreeMap<_, _> =
            profile.lines.iter().map(|(name, counts)| (resolve(name), counts)).collect();
        let describe = |file: &File| {
            json!({
                "name": short(&file.path),
                "lines": file.lines,
                "problem": file.problem,
                "counts": counts.get(&file.path),
            })
        };
        self.files.iter().map(describe).collect()
    }

    /// Pages get passed on, so a profile must not be able to pull in just any file.
    fn read(&self, path: &Path) -> Result<Vec<String>> {
        ensure!(is_c(path) || self.compiled.contains(path), "it is not a source file");
        let facts = fs::metadata(path)?;
        ensure!(facts.is_file(), "it is not a regular file");
        ensure!(facts.len() <= MOST_BYTES, "it exceeds {} MiB", MOST_BYTES >> 20);
        let bytes = fs::read(path)?;
        // Clang takes any bytes, and ends a line at CR, LF or both.
        let text = encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n");
        Ok(text.lines().map(String::from).collect())
    }
}

fn resolve(name: impl AsRef<Path>) -> PathBuf {
    name.as_ref().canonicalize().unwrap_or_else(|_| name.as_ref().into())
}

fn is_c(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ["c", "h", "i", "inc"].iter().any(|it| ending == *it))
}

fn short(path: &Path) -> String {
    path.strip_prefix(resolve(".")).unwrap_or(path).display().to_string()
}
