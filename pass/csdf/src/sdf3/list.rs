//! Lists of rates and times, such as `3*1,0` for 1, 1, 1, 0.

use std::num::IntErrorKind;

use crate::Error;
use crate::limits::{self, at_most};

pub(super) fn parse_number(text: &str) -> Result<u64, Error> {
    let text = text.trim();
    // SDF3's schema types these as decimals, so some tools write `2.0`.
    let whole = match text.split_once('.') {
        Some((whole, "0" | "00")) => whole,
        _ => text,
    };
    let value = match whole.parse::<u64>() {
        Ok(value) => value,
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => u64::MAX,
        Err(_) => return Err(Error::Invalid(format!("'{text}' is not a whole number, 0 or more"))),
    };
    at_most(value, limits::COUNT, || text.to_owned())
}

pub(super) fn parse_list(text: &str) -> Result<Vec<u64>, Error> {
    if text.contains(';') {
        let message = "initial phases ('init;periodic') are not supported; use commas only";
        return Err(Error::Invalid(message.into()));
    }
    let mut values = Vec::new();
    for entry in text.split(',') {
        let (repeats, value) = match entry.split_once('*') {
            Some((repeats, value)) => (parse_number(repeats)?, value),
            None => (1, entry),
        };
        let length = values.len() as u64 + repeats;
        at_most(length, limits::PHASES, || format!("a list of {length} phases"))?;
        values.resize(length as usize, parse_number(value)?);
    }
    Ok(values)
}

pub(crate) fn format_list(values: &[u64]) -> String {
    let runs = values.chunk_by(|left, right| left == right).map(|run| match run {
        [value] => value.to_string(),
        _ => format!("{}*{}", run.len(), run[0]),
    });
    runs.collect::<Vec<_>>().join(",")
}
