//! A source file as text, with the way from clang's byte columns into that text.

use std::ops::Range;

const BYTE_ORDER_MARK: char = '\u{feff}';

pub struct Source {
    /// Valid UTF-8 with `\n` between lines.
    pub text: String,
    lines: Vec<Line>,
}

struct Line {
    /// As in the file, without the line's end.
    bytes: Vec<u8>,
    /// The line's part of the text.
    span: Range<usize>,
}

impl Source {
    /// As in clang, a line ends at LF, CRLF or a lone CR.
    pub fn new(bytes: &[u8]) -> Self {
        let mut source = Self { text: String::new(), lines: Vec::new() };
        let lines = bytes.split(|&byte| byte == b'\n');
        let lines = lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line));
        for line in lines.flat_map(|line| line.split(|&byte| byte == b'\r')) {
            let start = source.text.len();
            source.text += &decode(line);
            source.lines.push(Line { bytes: line.into(), span: start..source.text.len() });
            source.text.push('\n');
        }
        source
    }

    /// The word or the one character at a place, or the whole line if the column does not help.
    pub fn span(&self, line: usize, column: usize) -> Option<Range<usize>> {
        let Line { bytes, span } = self.lines.get(line.checked_sub(1)?)?;
        let text = &self.text[span.clone()];
        let before = column.checked_sub(1).and_then(|count| bytes.get(..count));
        let rest = before.and_then(|before| text.get(decode(before).len()..));
        let (rest, length) = match rest.and_then(|rest| Some((rest, rest.chars().next()?))) {
            Some((rest, first)) => {
                let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_');
                (rest, word.unwrap_or(rest.len()).max(first.len_utf8()))
            }
            None => (text.trim_start(), text.trim().len()),
        };
        let start = span.end - rest.len();
        Some(start..start + length)
    }
}

fn decode(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_start_matches(BYTE_ORDER_MARK).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(bytes: &[u8], line: usize, column: usize, expected: Option<&str>) {
        let source = Source::new(bytes);
        assert_eq!(source.span(line, column).map(|span| &source.text[span]), expected);
    }

    #[test]
    fn columns_count_bytes() {
        check(b"\xef\xbb\xbfx; for (;;)", 1, 7, Some("for"));
        check(b"/* caf\xe9 */\tsum += 1", 1, 12, Some("sum"));
        check("/* é */ größe = 1".as_bytes(), 1, 10, Some("größe"));
        check(b"a[i] = 1", 1, 6, Some("="));
    }

    #[test]
    fn every_line_end_counts_once() {
        check(b"a\r\nb\rc\nd", 4, 1, Some("d"));
    }

    #[test]
    fn places_that_the_file_lacks() {
        check(b"  a = b; \n", 1, 0, Some("a = b;"));
        check(b"  a = b; \n", 1, 80, Some("a = b;"));
        check(b"a", 2, 1, None);
    }
}
