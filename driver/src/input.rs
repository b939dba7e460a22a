//! Text from a file that the user names.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail};

/// Reads UTF-8, or UTF-16 with a byte-order mark. The path `-` is standard input.
pub fn read_text(path: &Path, most_bytes: u64) -> Result<String> {
    let (input, known_bytes): (Box<dyn Read>, u64) = if path == "-" {
        (Box::new(std::io::stdin()), 0)
    } else {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        (Box::new(file), length)
    };
    let mut bytes = Vec::new();
    if known_bytes > most_bytes
        || input.take(most_bytes + 1).read_to_end(&mut bytes)? as u64 > most_bytes
    {
        let (shift, unit) = if most_bytes < 1 << 20 { (10, "KiB") } else { (20, "MiB") };
        bail!("the file exceeds the limit of {} {unit}", most_bytes >> shift);
    }
    let (text, encoding, has_errors) = encoding_rs::UTF_8.decode(&bytes);
    if has_errors {
        let line = 1 + text.lines().take_while(|line| !line.contains('\u{fffd}')).count();
        bail!("line {line}: the text is not valid {}; save it as UTF-8", encoding.name());
    }
    Ok(text.into_owned())
}

/// The path from the current folder, if `file` is absolute and lies under that.
pub fn from_here(file: &str) -> String {
    let shortened = || {
        let whole = Some(Path::new(file)).filter(|it| it.is_absolute())?.canonicalize().ok()?;
        let inside = whole.strip_prefix(Path::new(".").canonicalize().ok()?);
        Some(inside.unwrap_or(&whole).display().to_string())
    };
    shortened().unwrap_or_else(|| file.into())
}
