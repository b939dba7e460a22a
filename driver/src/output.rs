//! Results on standard output.

use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};

/// Prints `text` and a newline. A reader that stops early, as `head` does, is not an error.
pub fn print(text: &str) -> Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// Lays out rows of a label and a value, with the values aligned.
pub fn table(rows: &[(impl AsRef<str>, String)]) -> String {
    let width = rows.iter().map(|(label, _)| label.as_ref().chars().count()).max().unwrap_or(0);
    let lines = rows.iter().map(|(label, value)| format!("{:width$}  {value}", label.as_ref()));
    lines.collect::<Vec<_>>().join("\n")
}
