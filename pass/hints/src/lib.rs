//! The hints file, which `docs/hints.md` describes. The crate does no I/O.

mod device;
mod read;
mod touches;

pub use device::{Bytes, Device};
pub use read::read;
pub use touches::{Target, Touch};

use serde::{Deserialize, Serialize};
use std::fmt;

pub const VERSION: i64 = 1;
/// In front of the name of a global that a local variable hides.
pub const GLOBAL: &str = "::";
pub const MOST_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// No iteration reads what another wrote, and nothing after the loop does.
    Scratch,
    /// No byte is written through one variable and used through another.
    Disjoint,
    /// A call touches only what is listed.
    Effects,
    /// No iteration overwrites what an earlier one wrote or read.
    Fifo,
    /// Floating-point sums may be added up in another order.
    Reorder,
    ReadAhead,
    Cut,
    LeaveAlone,
    /// Each variable is used only for the bytes from it up to the next of them in memory.
    Carved,
    /// No `assert` fails, so the tasks need not test any.
    NoAbort,
    /// What is listed is independent of other devices, and shares no other memory with the loop.
    Device,
}

impl Kind {
    pub const ALL: [Self; 11] = [
        Self::Scratch,
        Self::Disjoint,
        Self::Effects,
        Self::Fifo,
        Self::Reorder,
        Self::ReadAhead,
        Self::Cut,
        Self::LeaveAlone,
        Self::Carved,
        Self::NoAbort,
        Self::Device,
    ];

    pub fn name(self) -> &'static str {
        [
            "scratch",
            "disjoint",
            "effects",
            "fifo",
            "reorder",
            "read_ahead",
            "cut",
            "leave_alone",
            "carved",
            "no_abort",
            "device",
        ][self as usize]
    }

    /// Whether it relates several variables, each of which has to be a pointer's root.
    pub fn has_sides(self) -> bool {
        matches!(self, Self::Disjoint | Self::Carved)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hint {
    pub kind: Kind,
    /// Where it starts in its file, which also tells it from the others.
    pub line: usize,
    /// It applies only when compiling a source file of this name.
    pub file: Option<String>,
    /// Empty for a device.
    pub function: String,
    /// Counts the function's loops from 1, in the order in which they start.
    pub number: Option<u32>,
    pub variables: Vec<String>,
    pub bytes: Option<u64>,
    pub call: Option<String>,
    pub touches: Vec<Touch>,
    pub device: Option<Device>,
}

impl Hint {
    pub fn new(kind: Kind, function: &str, number: Option<u32>) -> Self {
        let (line, file, variables, bytes, call, touches, device) = Default::default();
        Self {
            kind,
            line,
            file,
            function: function.into(),
            number,
            variables,
            bytes,
            call,
            touches,
            device,
        }
    }

    /// Each as `key = value`.
    pub fn keys(&self) -> Vec<String> {
        let list = |items: Vec<String>| {
            let items: Vec<String> = items.iter().map(|item| quoted(item)).collect();
            (!items.is_empty()).then(|| format!("[{}]", items.join(", ")))
        };
        let touched = |writes| {
            let touches = self.touches.iter().filter(|touch| touch.writes == writes);
            list(touches.map(|touch| touch.target.to_string()).collect())
        };
        let device = self.device.clone().unwrap_or_default();
        let spelt = |bytes: &[Bytes]| list(bytes.iter().map(Bytes::to_string).collect());
        let is_single = !self.kind.has_sides();
        let values = [
            ("kind", Some(quoted(self.kind.name()))),
            ("file", self.file.as_deref().map(quoted)),
            ("function", self.device.is_none().then(|| quoted(&self.function))),
            ("name", self.device.as_ref().map(|it| quoted(&it.name))),
            ("registers", spelt(&device.registers)),
            ("buffers", spelt(&device.buffers)),
            ("calls", list(device.calls)),
            ("core", device.core.map(|core| core.to_string())),
            ("batch", device.batch.map(|batch| batch.to_string())),
            ("loop", self.number.map(|number| number.to_string())),
            ("variable", self.variables.first().filter(|_| is_single).map(|name| quoted(name))),
            ("variables", list(self.variables.clone()).filter(|_| !is_single)),
            ("bytes", self.bytes.map(|bytes| bytes.to_string())),
            ("call", self.call.as_deref().map(quoted)),
            ("reads", touched(false)),
            ("writes", touched(true)),
        ];
        values.into_iter().filter_map(|(key, value)| Some(format!("{key} = {}", value?))).collect()
    }
}

/// As a table of the file.
impl fmt::Display for Hint {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "[[hint]]\n{}", self.keys().join("\n"))
    }
}

fn quoted(text: &str) -> String {
    let escaped = |letter: char| match letter {
        '"' | '\\' => format!("\\{letter}"),
        _ if letter.is_control() => format!("\\u{:04x}", u32::from(letter)),
        _ => letter.into(),
    };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}

/// The end of a message that gives the nearest name, unless there are no names.
pub fn nearest<Name: AsRef<str>>(wanted: &str, names: impl IntoIterator<Item = Name>) -> String {
    let best =
        names.into_iter().min_by_key(|name| strsim::damerau_levenshtein(wanted, name.as_ref()));
    best.map_or(String::new(), |name| format!("; the nearest is '{}'", name.as_ref()))
}

/// A variable's name, less the `@OFFSET/SIZE` that finds a member where members have no names.
pub fn without_layout(name: &str) -> &str {
    name.split_once('@').map_or(name, |(name, _)| name.trim_end())
}
