//! What the compiler knows of one module before it runs.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Survey {
    /// Those that are worth a look.
    pub loops: Vec<SurveyedLoop>,
    /// The instrumented accesses.
    pub sites: Vec<Place>,
    pub objects: Vec<Object>,
    pub functions: Vec<Code>,
    /// What each hint that a run checks is called in messages.
    pub hints: Vec<String>,
    /// Cuts that a dependence rules out, in words.
    pub impossible_cuts: Vec<String>,
}

impl Survey {
    /// The path of each mention of a source file.
    pub fn files_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let in_loops = self.loops.iter_mut().flat_map(|of| {
            of.dependences.iter_mut().flat_map(|it| [&mut it.from, &mut it.to]).chain([&mut of.at])
        });
        let in_code = self.functions.iter_mut().flat_map(|code| &mut code.blocks).flatten();
        in_loops.chain(&mut self.sites).map(|at| &mut at.file).chain(in_code.map(|(file, _)| file))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    /// From 1, or 0 if unknown.
    pub line: u32,
    /// The function in whose text the line is, then each that it was inlined into.
    pub functions: Vec<String>,
}

impl std::fmt::Display for Place {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.line == 0 {
            return write!(out, "an unknown line");
        }
        write!(out, "{}:{}", self.file.rsplit('/').next().unwrap_or_default(), self.line)
    }
}

/// How a hint names a loop.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LoopName {
    /// The name of the file that was compiled.
    pub file: String,
    pub function: String,
    pub number: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SurveyedLoop {
    pub name: Option<LoopName>,
    pub at: Place,
    /// The remark.
    pub verdict: String,
    /// The places that the remark points at, with what it says of each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<(Place, String)>,
    /// Estimates for 2, 4, 8, 16, 32 and 64 cores. Empty if the loop stays sequential.
    pub speed_ups: Vec<f64>,
    /// Whether those rest on guesses that only a run can confirm.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_speculative: bool,
    /// Whether it has a way to `abort`.
    #[serde(default)]
    pub asserts: bool,
    /// As in [`Survey::hints`]: its own, and those about the calls that it leads to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<String>,
    /// The globals that a local variable of its function hides.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hidden_globals: Vec<String>,
    pub data: Vec<Datum>,
    pub dependences: Vec<Dependence>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Datum {
    pub variable: String,
    pub class: Class,
    pub certainty: Certainty,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    ReadOnly,
    /// Each iteration writes what it reads.
    Private,
    /// No iteration overwrites what another has used.
    Streamed,
    Shared,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Certainty {
    Proved,
    Observed,
    /// The compiler could not rule it out.
    Possible,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A write, then a read.
    Flow,
    /// A read, then a write.
    Anti,
    /// Two writes.
    Output,
    /// A write in the loop, then a read after it.
    LiveOut,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Dependence {
    /// Empty for a value that has no name.
    pub variable: String,
    /// If observed in a buffer that is carved from the variable, the member that points to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub piece: Option<String>,
    pub kind: Kind,
    pub from: Place,
    pub to: Place,
    /// It leads from one iteration to a later one.
    pub carried: bool,
    pub certainty: Certainty,
    /// If observed, the least and the greatest in iterations. [`FAR`] stands for that or more.
    pub distances: Option<(u64, u64)>,
    /// If observed.
    pub bytes: u64,
}

pub const FAR: u64 = 32;

/// A variable, or what one call allocates.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Object {
    /// As a hint would name it.
    pub name: String,
    /// Of a local array, which tells it from the others where there are no names.
    pub bytes: Option<u64>,
    /// A hint with its name would be about what it points to.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_pointer: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Code {
    pub name: String,
    /// A digest of its control flow, so that counts are not applied to other code.
    pub shape: u64,
    /// For each block, its files and lines. A block has two counters: executions, and entries to
    /// the loop that it heads.
    pub blocks: Vec<Vec<(String, Vec<u32>)>>,
}
