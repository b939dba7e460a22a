//! Damages text, mostly in ways that keep its syntax, so that the checks behind the parser are reached.

use fastrand::Rng;
use std::ops::Range;

const NUMBERS: &str = "0 0 1 1 2 3 7 64 255 256 257 1000000 4294967295 4294967296 72057594037927936 \
                       9223372036854775807 18446744073709551615 18446744073709551616 -1 0.5 1e-300 \
                       1e308 1e999 nan inf null 1000000*1000000";
const NOISE: [&str; 20] = [
    "\0", "\r", "\n", " ", "\"", "'", "\\", ",", "*", "#", "=", "<", "/>", "[", "]", "{", "}",
    "&#x0;", "\u{feff}", "é",
];

pub fn mutate(sample: &str, rng: &mut Rng) -> String {
    let mut text = sample.to_owned();
    for _ in 0..*pick(&[1, 1, 1, 2, 3, 6], rng) {
        if let Some((place, new)) = edit(&text, rng) {
            text.replace_range(place, &new);
        }
    }
    text
}

fn edit(text: &str, rng: &mut Rng) -> Option<(Range<usize>, String)> {
    let anywhere = text.floor_char_boundary(rng.usize(..=text.len()));
    let one = |spans: Vec<Range<usize>>, rng: &mut Rng| rng.choice(spans);
    let words = || runs(text, |letter| letter.is_alphanumeric() || letter == '_');
    Some(match rng.u8(..16) {
        0..7 => {
            let numbers: Vec<&str> = NUMBERS.split(' ').collect();
            let place = one(runs(text, |letter| letter.is_ascii_digit()), rng)?;
            (place, pick(&numbers, rng).to_string())
        }
        7..9 => (one(words(), rng)?, text[one(words(), rng)?].into()),
        9..11 => (one(items(text), rng)?, String::new()),
        11..13 => {
            let item = one(items(text), rng)?;
            (item.clone(), text[item].repeat(*pick(&[2, 2, 3, 30], rng)))
        }
        13 => (anywhere..anywhere, pick(&NOISE, rng).to_string()),
        14 => (anywhere..anywhere, pick(&["[", "{\"a\":", "<a>", "9", "a."], rng).repeat(5000)),
        _ => (anywhere..text.len(), String::new()),
    })
}

fn pick<'a, T>(choices: &'a [T], rng: &mut Rng) -> &'a T {
    &choices[rng.usize(..choices.len())]
}

fn runs(text: &str, belongs: impl Fn(char) -> bool) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = Vec::new();
    for (at, letter) in text.char_indices().filter(|&(_, letter)| belongs(letter)) {
        match found.last_mut().filter(|last| last.end == at) {
            Some(last) => last.end += letter.len_utf8(),
            None => found.push(at..at + letter.len_utf8()),
        }
    }
    found
}

/// Lines, the contents of brackets, and members of lists with their commas.
fn items(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut open, mut line) = (Vec::new(), Vec::new(), 0);
    for (at, byte) in text.bytes().enumerate() {
        match (byte, open.last_mut()) {
            (b'\n', _) => found.push(std::mem::replace(&mut line, at + 1)..at + 1),
            (b'[' | b'{', _) => open.push((at + 1, at + 1)),
            (b',', Some((_, member))) => found.push(std::mem::replace(member, at + 1)..at + 1),
            (b']' | b'}', _) => found.extend(open.pop().map(|(start, _)| start..at)),
            _ => {}
        }
    }
    found
}
