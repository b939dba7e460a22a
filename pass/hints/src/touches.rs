//! What an `effects` hint lists.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Touch {
    pub target: Target,
    pub writes: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Global(String),
    /// `bytes` from an argument, times another argument if there is a `count`. They count from 0.
    Argument {
        index: u32,
        count: Option<u32>,
        bytes: u64,
    },
}

impl Target {
    /// `table`, `#1[64]`, `#1[#2]` or `#1[#2*4]`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let tight: String = text.split_whitespace().collect();
        let index = |text: &str| text.strip_prefix('#')?.parse::<u32>().ok()?.checked_sub(1);
        let is_name = |letter: char| letter.is_alphanumeric() || letter == '_';
        let argument = || {
            let (pointer, size) = tight.strip_suffix(']')?.split_once('[')?;
            let (count, bytes) = match size.split_once('*') {
                Some((count, bytes)) => (Some(index(count)?), bytes),
                None if size.starts_with('#') => (Some(index(size)?), "1"),
                None => (None, size),
            };
            Some(Self::Argument {
                index: index(pointer)?,
                count,
                bytes: bytes.parse::<u32>().ok()?.into(),
            })
        };
        (!tight.is_empty() && tight.chars().all(is_name))
            .then(|| Self::Global(tight.clone()))
            .or_else(argument)
            .ok_or_else(|| {
                format!(
                    "'{text}' is neither a global nor an argument's bytes, as in #1[64] or #1[#2*4]"
                )
            })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Global(ref name) => write!(out, "{name}"),
            Self::Argument { index, count: None, bytes } => write!(out, "#{}[{bytes}]", index + 1),
            Self::Argument { index, count: Some(count), bytes } => {
                write!(out, "#{}[#{}*{bytes}]", index + 1, count + 1)
            }
        }
    }
}

impl Touch {
    /// Two lists with commas, as `READS;WRITES`.
    pub fn parse_all(text: &str) -> Result<Vec<Self>, String> {
        let lists = text.splitn(2, ';').zip([false, true]);
        let items =
            lists.flat_map(|(list, writes)| list.split(',').map(move |item| (item, writes)));
        items
            .filter(|(item, _)| !item.trim().is_empty())
            .map(|(item, writes)| Ok(Self { target: Target::parse(item)?, writes }))
            .collect()
    }

    /// What [`Self::parse_all`] reads.
    pub fn join(touches: &[Self]) -> String {
        let list = |writes| {
            let own = touches.iter().filter(|touch| touch.writes == writes);
            own.map(|touch| touch.target.to_string()).collect::<Vec<_>>().join(",")
        };
        [false, true].map(list).join(";")
    }
}
