//! Finds source names. Without `-g` the IR has only locations, so names come from the source text.

use crate::llvm::{self, Function, Location, Opcode, Value};
use crate::program::libc;
use std::collections::VecDeque;

/// The function that `instruction` was inlined from, `depth` calls below the one that holds it.
pub fn inlined_function(instruction: Value, depth: usize) -> Option<String> {
    let frames: Vec<Location> =
        std::iter::successors(instruction.location(), |inner| inner.inlined_at()).collect();
    let frame = frames.iter().rev().nth(depth).filter(|&&frame| !frame.is_in_standard_header())?;
    // Without the arguments of a template.
    let name = frame.subprogram_name();
    Some(name.split('<').next().filter(|_| !name.starts_with("operator")).unwrap_or(&name).into())
}

/// That function, or else the one that it calls.
pub fn callee_at(instruction: Value, depth: usize) -> Option<String> {
    inlined_function(instruction, depth).or_else(|| {
        instruction.location().is_none_or(|at| !at.is_in_standard_header()).then_some(())?;
        // Copies of a function have a suffix.
        instruction
            .callee()?
            .name()
            .split('.')
            .next()
            .filter(|stem| !["llvm", "kpn"].contains(stem))
            .map(llvm::source_name)
    })
}

/// Where the user's code calls into the C++ library, if that is where `at` lies.
pub fn in_own_code(at: Location) -> Location {
    let mut frames = std::iter::successors(Some(at), |inner| inner.inlined_at());
    frames.find(|&frame| !frame.is_in_standard_header()).unwrap_or(at)
}

/// The nearest call in the user's code that leads to `function`, which is the library's.
pub fn own_call_of(function: Function) -> Option<Location> {
    let (mut work, mut seen) = (VecDeque::from([function]), vec![function]);
    while let Some(callee) = work.pop_front() {
        for call in callee.value().users().into_iter().filter(|it| it.callee() == Some(callee)) {
            let caller = call.block()?.function();
            match call.location().map(in_own_code) {
                Some(at) if !at.is_in_standard_header() => return Some(at),
                _ if seen.contains(&caller) => {}
                _ => {
                    seen.push(caller);
                    work.push_back(caller);
                }
            }
        }
    }
    None
}

/// `line 12`, with the file's name if that is not the loop's own.
pub fn place(at: Option<Location>, of: Option<Location>) -> String {
    match at.map(in_own_code).filter(|at| at.line() > 0) {
        Some(at) if at.is_in_standard_header() => "a line of the C++ library".into(),
        Some(at) => lines(at, at.line(), of),
        None => "an unknown line".into(),
    }
}

/// The same for those from `first` to `last`.
pub fn lines(first: Location, last: u32, of: Option<Location>) -> String {
    let (word, range) = match first.line() {
        only if only == last => ("line", only.to_string()),
        line => ("lines", format!("{line}-{last}")),
    };
    match of.is_some_and(|of| in_own_code(of).file() != first.file()) {
        true => format!("{}:{range}", first.file().file_name().unwrap_or_default().display()),
        false => format!("{word} {range}"),
    }
}

/// What the source calls the variable that `instruction` reads, writes or updates.
pub fn variable(instruction: Value) -> Option<String> {
    let at = instruction.location().filter(|&at| !at.is_in_standard_header())?;
    let text = String::from_utf8_lossy(&std::fs::read(at.file()).ok()?).into_owned();
    let line = text.lines().nth((at.line() as usize).checked_sub(1)?)?;
    let column = (at.column() as usize).checked_sub(1)?;
    let takes_one_buffer = libc::lookup(instruction).is_some_and(|call| {
        !call.buffers.is_empty() && call.buffers.iter().all(|buffer| buffer.argument == 0)
    });
    let start = match () {
        () if instruction.is(Opcode::LLVMLoad) => Some(column),
        () if takes_one_buffer => line.get(column..)?.find('(').map(|open| column + open + 1),
        () => None,
    };
    // All the code of a macro has the place of its name.
    if instruction.is_access() && is_at_call(line, column) {
        return None;
    }
    // What is assigned the result of `read` is not what that fills.
    if !takes_one_buffer && libc::lookup(instruction).is_some_and(|it| !it.buffers.is_empty()) {
        return None;
    }
    let name = start.and_then(|start| name_around(line, start)).or_else(|| assigned(line, column));
    name.filter(|name| !may_be_macro(name, &text))
}

fn is_at_call(line: &str, column: usize) -> bool {
    let rest = line.get(column..).unwrap_or_default();
    let after = rest.trim_start_matches(is_in_name);
    after.len() < rest.len() && after.trim_start().starts_with('(')
}

/// A header's macro is known only by its capitals.
fn may_be_macro(name: &str, text: &str) -> bool {
    let defines = |line: &str| {
        let directive = line.trim_start_matches('\u{feff}').trim_start().strip_prefix('#');
        let rest = directive.and_then(|it| it.trim_start().strip_prefix("define"));
        rest.and_then(|it| it.trim_start().split(|letter| !is_in_name(letter)).next()) == Some(name)
    };
    (name.len() > 2 && !name.contains(char::is_lowercase)) || text.lines().any(defines)
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// The chain of members that ends with the name at `column`: `s->acc` in `s->acc[i]`.
fn name_around(line: &str, column: usize) -> Option<String> {
    let rest = line.get(column..)?.trim_start_matches('*');
    let mut end = line.len() - rest.trim_start_matches(is_in_name).len();
    (end > line.len() - rest.len()).then_some(())?;
    while let Some(member) = line[end..].strip_prefix("->").or(line[end..].strip_prefix('.')) {
        end = line.len() - member.trim_start_matches(is_in_name).len();
    }
    name_ending(&line[..end])
}

/// The target of the assignment or increment that `column` is in.
fn assigned(line: &str, column: usize) -> Option<String> {
    let (before, from) = (line.get(..column)?, line.get(column..)?);
    if let Some(after) = from.strip_prefix("++").or(from.strip_prefix("--")) {
        return name_ending(before.trim_end())
            .or_else(|| name_around(line, line.len() - after.len()));
    }
    let start = before.rfind([';', '{']).map_or(0, |end| end + 1);
    let is_assignment = |&(index, _): &(usize, &str)| {
        let (left, right) = (&line[start..start + index], &line[start + index + 1..]);
        !right.starts_with('=')
            && (!left.ends_with(['=', '!', '<', '>'])
                || left.ends_with("<<")
                || left.ends_with(">>"))
    };
    // Of a chain such as `x = a[i] = y`, a store has the column of its own operator.
    let all = || line[start..].match_indices('=').filter(is_assignment);
    let (index, _) = all().find(|&(index, _)| start + index == column).or_else(|| all().next())?;
    name_ending(
        line[start..start + index]
            .trim_end_matches(|letter| "+-*/%&|^<>".contains(letter))
            .trim_end(),
    )
}

/// The name that `text` ends with, apart from subscripts and increments.
fn name_ending(mut text: &str) -> Option<String> {
    text = text.trim_end_matches("++").trim_end_matches("--");
    while text.ends_with(']') {
        let mut depth = 0;
        let opening = text.rfind(|letter| {
            depth += i32::from(letter == ']') - i32::from(letter == '[');
            depth == 0
        })?;
        text = &text[..opening];
    }
    let mut start = text.trim_end_matches(is_in_name);
    while let Some(owner) = start
        .strip_suffix("->")
        .or(start.strip_suffix('.'))
        .filter(|owner| owner.ends_with(is_in_name))
    {
        start = owner.trim_end_matches(is_in_name);
    }
    Some(text[start.len()..].to_owned())
        .filter(|name| name.starts_with(|letter: char| letter.is_alphabetic() || letter == '_'))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `@` marks the column.
    fn find(marked: &str, finder: fn(&str, usize) -> Option<String>) -> Option<String> {
        finder(&marked.replace('@', ""), marked.find('@').unwrap())
    }

    #[test]
    fn names_of_reads() {
        assert_eq!(find("y = x + s->@acc[i];", name_around).unwrap(), "s->acc");
        assert_eq!(find("y = @d.line[i + 1];", name_around).unwrap(), "d.line");
        assert_eq!(find("y @+= 1;", name_around), None);
    }

    #[test]
    fn macros_are_no_variables() {
        assert!(is_at_call("y = at (m, i);", 4) && !is_at_call("y = m[i] + f(x);", 4));
        assert!(may_be_macro("STATE", "") && may_be_macro("cur", " # define cur s->now\r\n"));
        assert!(!may_be_macro("A", "") && !may_be_macro("cur", "#define current 1"));
    }

    #[test]
    fn names_of_writes() {
        assert_eq!(find("  w->buf[a[1]][k++] @= 0;", assigned).unwrap(), "w->buf");
        assert_eq!(find("if (a <= b) { h = (h ^ v) @* 31; }", assigned).unwrap(), "h");
        assert_eq!(find("n = 0; acc @<<= 3;", assigned).unwrap(), "acc");
        assert_eq!(find("x = a[i] @= y;", assigned).unwrap(), "a");
        assert_eq!(find("count[c]@++;", assigned).unwrap(), "count");
        assert_eq!(find("*out++ @= 1;", assigned).unwrap(), "out");
        assert_eq!(find("f(é @+ 1);", assigned), None);
    }
}
