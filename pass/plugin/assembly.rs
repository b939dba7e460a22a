//! Rewrites a runtime's assembly so that it can join that of any file of a program.

use regex_lite::{Captures, Regex};
use std::collections::BTreeSet;

/// What the file says for itself, and what is said in other words.
const DROPPED: [&str; 8] =
    [".weak", ".file", ".ident", ".attribute", ".eabi_attribute", ".cpu", ".fpu", ".local"];

/// All sections form one group, of which the linker keeps one copy. Local symbols get a prefix, and
/// those for networks end in `KPN_SIGNATURE`, which the pass replaces.
pub fn embeddable(assembly: &str, name: &str, triple: &str) -> String {
    let named_by = |directive: &str| -> BTreeSet<&str> {
        let operands = assembly.lines().filter_map(|line| line.trim().strip_prefix(directive));
        operands.filter_map(|operands| operands.trim().split(',').next()).collect()
    };
    let (globals, weak, typed) = (named_by(".globl"), named_by(".weak"), named_by(".type"));
    let prefix = format!("kpn.{}.", name.replace('-', "_"));
    let rename = |found: &Captures| match &found[0] {
        word if word.starts_with(".L") => format!(".L{prefix}{}", &word[2..]),
        word if word.starts_with("kpn1_scout_") && globals.contains(word) => word.into(),
        word if globals.contains(word) => format!("{word}.KPN_SIGNATURE"),
        word if typed.contains(word) || weak.contains(word) => format!("{prefix}{word}"),
        word => word.into(),
    };
    let symbol = Regex::new(r#""(\\.|[^"])*"|[%@]?[\w.]+"#).expect("a valid pattern");
    let group = format!("{prefix}KPN_SIGNATURE");
    let section =
        |name: &str, flags: &str, rest: &str| format!("{name},\"{flags}G\",{rest},{group},comdat");
    // LLVM would print the bare name without its group.
    let bss = section(".bss.kpn", "aw", "%nobits");

    let mut text = format!(".ifndef .L{group}\n.set .L{group}, 1\n");
    if triple.starts_with("x86_64") {
        text += ".att_syntax\n";
    }
    // Unlike `.weak`, this leaves the file's own references strong.
    for name in &weak {
        text += &format!(".weakref {prefix}{name}, {name}\n");
    }
    let mut is_note = false;
    // LLVM writes a suffix that GNU's assembler does not know.
    for line in
        format!(".text\t\n{assembly}").replace("wrgsbaseq", "wrgsbase").lines().map(str::trim)
    {
        let (operation, written) = line.split_once('\t').unwrap_or(("", line));
        let operands = symbol.replace_all(written, rename);
        let fields: Vec<&str> = operands.split(',').collect();
        let entered = match (operation, &fields[..]) {
            ("", [".text"]) => Some(section(".text.kpn", "ax", "%progbits")),
            ("", [".data"]) => Some(section(".data.kpn", "aw", "%progbits")),
            ("", [".bss"]) => Some(bss.clone()),
            (".section", [name, flags, rest @ ..]) => {
                Some(section(name, flags.trim_matches('"'), &rest.join(",")))
            }
            _ => None,
        };
        is_note = entered.as_ref().map_or(is_note, |it| it.contains(".note."));
        text += &match (entered, operation, &fields[..]) {
            _ if is_note || DROPPED.contains(&operation) => continue,
            (Some(entered), ..) => format!(".section {entered}\n"),
            (_, ".globl", _) => format!(".weak {operands}\n.hidden {operands}\n"),
            (_, ".comm", [name, bytes, alignment]) => {
                format!(
                    ".pushsection {bss}\n.balign {alignment}\n{name}: .zero {bytes}\n.popsection\n"
                )
            }
            _ => format!("{operation} {operands}\n"),
        };
    }
    text + ".text\n.endif\n"
}
