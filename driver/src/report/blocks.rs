//! The blocks of C text, by their braces. LLVM's basic blocks would not do: inlining copies them,
//! and one line is often in several.

/// The first and the last line, from 1.
pub type Block = (u32, u32);

/// Those of more than one line, each before the blocks around it.
pub fn find(lines: &[String]) -> Vec<Block> {
    let (mut blocks, mut open, mut in_comment) = (Vec::new(), Vec::new(), false);
    for (number, line) in (1..).zip(lines) {
        let (mut letters, mut quote) = (line.chars().peekable(), None);
        while let Some(letter) = letters.next() {
            match letter {
                '*' if in_comment => in_comment = letters.next_if_eq(&'/').is_none(),
                _ if in_comment => {}
                '\\' => _ = letters.next(),
                _ if quote.is_some() => quote = quote.filter(|&quote| quote != letter),
                '"' | '\'' => quote = Some(letter),
                '/' if letters.peek() == Some(&'/') => break,
                '/' => in_comment = letters.next_if_eq(&'*').is_some(),
                '{' => open.push(number),
                '}' => blocks.extend(open.pop().filter(|&at| at < number).map(|at| (at, number))),
                _ => {}
            }
        }
    }
    blocks
}

#[cfg(test)]
mod tests {
    #[test]
    fn braces_in_comments_and_literals_do_not_count() {
        let text = "f() { /* {\n } **/ if (c == '}') {\n puts(\"\\\"}\"); // }\n } {}\n}\n}";
        let lines: Vec<String> = text.lines().map(String::from).collect();
        assert_eq!(super::find(&lines), [(2, 4), (1, 5)]);
    }
}
