//! Expands `@FILE` arguments by clang's rules, which are not a shell's: `#` is plain text, and a
//! backslash escapes inside single quotes too.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

/// Ends the expansion of a file that includes itself, which clang then reports.
const MOST_FILES: usize = 1000;

pub struct Expansion {
    pub words: Vec<OsString>,
    /// Whether a pipe was emptied, so that clang cannot read the words again.
    pub consumed: bool,
}

/// A file that cannot be read stays as it is, for clang to report.
pub fn expand(argument: &OsStr) -> Expansion {
    let mut expansion = Expansion { words: Vec::new(), consumed: false };
    let mut pending = vec![argument.to_owned()];
    let mut files = 0;
    while let Some(word) = pending.pop() {
        let path = word.as_bytes().strip_prefix(b"@").filter(|_| files < MOST_FILES);
        let path = path.map(|path| Path::new(OsStr::from_bytes(path)));
        match path.and_then(|path| Some((path, fs::read(path).ok()?))) {
            Some((path, text)) => {
                files += 1;
                expansion.consumed |= !path.is_file();
                pending.extend(split(&text).into_iter().rev());
            }
            None => expansion.words.push(word),
        }
    }
    expansion
}

fn split(text: &[u8]) -> Vec<OsString> {
    let mut bytes = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).iter().copied();
    let mut words = vec![Vec::new()];
    let mut quote = None;
    while let Some(byte) = bytes.next() {
        let word = words.last_mut().expect("never empty");
        match (byte, quote) {
            (b'\\', _) => word.push(bytes.next().unwrap_or(byte)),
            (_, Some(open)) if byte == open => quote = None,
            (b'"' | b'\'', None) => quote = Some(byte),
            (b' ' | b'\t' | b'\r' | b'\n', None) => words.push(Vec::new()),
            _ => word.push(byte),
        }
    }
    words.into_iter().filter(|word| !word.is_empty()).map(OsString::from_vec).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_escapes() {
        let text = "\u{feff}-flto\r\n'a b'.c  \"it's\" c\\ d '\\'' #e";
        assert_eq!(split(text.as_bytes()), ["-flto", "a b.c", "it's", "c d", "'", "#e"]);
    }
}
