//! From text to hints, with the line of each mistake.

use crate::{Bytes, Device, Hint, Kind, Target, Touch, VERSION, nearest};
use serde::Deserialize;
use std::num::{NonZeroU32, NonZeroU64};
use std::ops::Range;
use toml::Spanned;

#[derive(Deserialize)]
struct Versioned {
    version: Spanned<i64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: i64,
    #[serde(default)]
    hint: Vec<Spanned<Table>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    kind: String,
    file: Option<String>,
    function: Option<String>,
    #[serde(rename = "loop")]
    number: Option<NonZeroU32>,
    variable: Option<String>,
    variables: Option<Vec<String>>,
    bytes: Option<NonZeroU64>,
    call: Option<String>,
    reads: Option<Vec<String>>,
    writes: Option<Vec<String>>,
    name: Option<String>,
    registers: Option<Vec<String>>,
    buffers: Option<Vec<String>>,
    calls: Option<Vec<String>>,
    core: Option<u8>,
    batch: Option<NonZeroU32>,
}

pub fn read(text: &str) -> Result<Vec<Hint>, String> {
    let text = text.trim_start_matches('\u{feff}');
    let breaks: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    let line = |span: Range<usize>| 1 + breaks.partition_point(|&at| at < span.start);
    let mistake = |cause: toml::de::Error| {
        format!("line {}: {}", line(cause.span().unwrap_or_default()), cause.message().trim())
    };
    // Another version may have other keys, so this comes first.
    let Versioned { version } = toml::from_str(text).map_err(mistake)?;
    if *version.get_ref() != VERSION {
        return Err(format!("line {}: this kpn reads version {VERSION}", line(version.span())));
    }
    let file: File = toml::from_str(text).map_err(mistake)?;
    let hint = |table: Spanned<Table>| {
        let line = line(table.span());
        table.into_inner().check(line).map_err(|cause| format!("line {line}: {cause}"))
    };
    file.hint.into_iter().map(hint).collect()
}

impl Table {
    fn check(self, line: usize) -> Result<Hint, String> {
        use Kind::*;
        let kind = Kind::named(&self.kind.trim().replace('-', "_")).ok_or_else(|| {
            let nearest = nearest(&self.kind, Kind::ALL.map(Kind::name));
            format!("there is no kind '{}'{nearest}", self.kind)
        })?;
        let in_a_function: Vec<Kind> = Kind::ALL.into_iter().filter(|&it| it != Device).collect();
        let keys: [(_, _, &[Kind], &[Kind]); 14] = [
            ("function", self.function.is_some(), &in_a_function, &[]),
            (
                "loop",
                self.number.is_some(),
                &[],
                &[Scratch, Disjoint, Carved, Fifo, Reorder, ReadAhead, LeaveAlone, NoAbort],
            ),
            ("variable", self.variable.is_some(), &[Scratch, Fifo], &[]),
            ("variables", self.variables.is_some(), &[Disjoint, Carved], &[]),
            ("bytes", self.bytes.is_some(), &[], &[Scratch, Fifo]),
            ("call", self.call.is_some(), &[Effects, Cut], &[]),
            ("reads", self.reads.is_some(), &[], &[Effects, Device]),
            ("writes", self.writes.is_some(), &[], &[Effects, Device]),
            ("name", self.name.is_some(), &[Device], &[]),
            ("registers", self.registers.is_some(), &[], &[Device]),
            ("buffers", self.buffers.is_some(), &[], &[Device]),
            ("calls", self.calls.is_some(), &[], &[Device]),
            ("core", self.core.is_some(), &[], &[Device]),
            ("batch", self.batch.is_some(), &[], &[Device]),
        ];
        for (key, is_given, needed_by, allowed_in) in keys {
            match (is_given, needed_by.contains(&kind)) {
                (false, true) => return Err(format!("a {} hint needs `{key}`", kind.name())),
                (true, false) if !allowed_in.contains(&kind) => {
                    return Err(format!("a {} hint takes no `{key}`", kind.name()));
                }
                _ => {}
            }
        }
        let device = self.device()?;
        let trimmed = |name: String| name.trim().to_owned();
        let names = self.variable.into_iter().chain(self.variables.into_iter().flatten());
        let variables: Vec<String> = names.map(trimmed).collect();
        if kind.has_sides() && variables.len() < 2 {
            return Err("`variables` needs at least two names".into());
        }
        let lists = [(self.reads, false), (self.writes, true)].into_iter();
        let touches = lists.flat_map(|(list, writes)| {
            let touch = move |item: String| Ok(Touch { target: Target::parse(&item)?, writes });
            list.into_iter().flatten().map(touch)
        });
        Ok(Hint {
            kind,
            line,
            file: self.file.map(trimmed),
            function: self.function.map(trimmed).unwrap_or_default(),
            number: self.number.map(u32::from),
            variables,
            bytes: self.bytes.map(u64::from),
            call: self.call.map(trimmed),
            touches: touches.collect::<Result<_, String>>()?,
            device,
        })
    }

    fn device(&self) -> Result<Option<Device>, String> {
        let Some(name) = &self.name else { return Ok(None) };
        let bytes = |list: &Option<Vec<String>>| {
            list.iter().flatten().map(|item| Bytes::parse(item)).collect::<Result<_, _>>()
        };
        let call = |name: &String| name.trim().trim_end_matches("()").to_owned();
        Ok(Some(Device {
            name: name.trim().into(),
            registers: bytes(&self.registers)?,
            buffers: bytes(&self.buffers)?,
            calls: self.calls.iter().flatten().map(call).collect(),
            core: self.core.map(u32::from),
            batch: self.batch,
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "version = 1\n[[hint]]\nkind = \"effects\"\nfunction = \"f\\\"\"\n\
                        call = \"g\"\nreads = [\"table\", \"#1[#2*4]\"]\nwrites = [\"#3[8]\"]\n";

    #[test]
    fn a_hint_is_written_as_it_was_read() {
        let device = "version = 1\n[[hint]]\nkind = \"device\"\nname = \"adc\"\n\
                      registers = [\"0x4000[4]\"]\nbuffers = [\"rx\"]\ncalls = [\"get\"]\n\
                      core = 1\nbatch = 8\nwrites = [\"#1[8]\"]\n";
        for text in [TEXT, device] {
            assert_eq!(format!("version = 1\n{}", read(text).unwrap()[0]), text);
        }
    }

    #[test]
    fn the_way_that_a_file_is_saved_does_not_matter() {
        let saved = TEXT.replace('\n', " \r\n").replace("effects", "Effects").replace("*", " * ");
        assert_eq!(read(&format!("\u{feff}{saved}\r\n")), read(TEXT));
    }

    #[test]
    fn mistakes_get_their_line() {
        for (from, to, message) in [
            ("= 1", "= 2", "line 1: this kpn reads version 1"),
            ("effects", "efects", "line 2: there is no kind 'efects'; the nearest is 'effects'"),
            ("effects", "scratch", "line 2: a scratch hint needs `variable`"),
            ("call", "cal", "line 5: unknown field `cal`"),
            ("#3[8]", "#0[8]", "line 2: '#0[8]' is neither"),
            ("\"g\"", "g", "line 5: "),
        ] {
            let found = read(&TEXT.replace(from, to)).unwrap_err();
            assert!(found.starts_with(message), "{found}");
        }
    }
}
