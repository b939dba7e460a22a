//! Reads the plugin's remarks from LLVM's optimisation records: one YAML document for each.

use anyhow::Result;
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::{Yaml, YamlLoader};

/// Ordered by place.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Remark {
    pub at: Option<Place>,
    pub verdict: Verdict,
    pub name: String,
    pub title: String,
    pub labels: Vec<Label>,
    pub notes: Vec<String>,
    pub help: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Parallelised,
    /// A copy of the process may work ahead of it.
    Scouted,
    Refused,
    /// A fault of the plugin's own.
    Failed,
    /// No verdict, but the network that `--dataflow` asks for.
    Dataflow,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Label {
    pub at: Option<Place>,
    pub text: String,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: String,
    /// From 1.
    pub line: usize,
    /// In bytes from 1, or 0 if unknown.
    pub column: usize,
}

pub fn parse(text: &str) -> Result<Vec<Remark>> {
    let records = YamlLoader::load_from_str(text)?;
    let tagged = records.iter().zip(document_tags(text)?);
    Ok(tagged.filter_map(|(record, tag)| remark(record, &tag)).collect())
}

/// The loader drops them.
fn document_tags(text: &str) -> Result<Vec<String>> {
    let mut parser = Parser::new_from_str(text);
    let mut tags = Vec::new();
    loop {
        match parser.next_token()?.0 {
            Event::StreamEnd => return Ok(tags),
            Event::DocumentStart => tags.push(match parser.next_token()?.0 {
                Event::MappingStart(_, Some(tag)) => tag.suffix,
                _ => String::new(),
            }),
            _ => {}
        }
    }
}

fn remark(record: &Yaml, tag: &str) -> Option<Remark> {
    let verdict = match (record["Pass"].as_str()?, tag) {
        ("kpn", "Passed") if record["Name"].as_str()? == "Scouted" => Verdict::Scouted,
        ("kpn", "Passed") => Verdict::Parallelised,
        ("kpn", "Missed") => Verdict::Refused,
        ("kpn", "Failure") => Verdict::Failed,
        ("kpn", "Analysis") => Verdict::Dataflow,
        _ => return None,
    };
    let arguments = record["Args"].as_vec()?;
    let texts = |key: &'static str| {
        arguments.iter().filter_map(move |argument| argument[key].as_str().map(String::from))
    };
    let label = |argument: &Yaml| {
        Some(Label { at: place(argument), text: argument["Label"].as_str()?.into() })
    };
    Some(Remark {
        at: place(record),
        verdict,
        name: record["Name"].as_str()?.into(),
        title: texts("Title").chain(texts("String")).next()?,
        labels: arguments.iter().filter_map(label).collect(),
        notes: texts("Note").collect(),
        help: texts("Help").next(),
    })
}

/// Line 0 marks code that the compiler made or merged.
fn place(owner: &Yaml) -> Option<Place> {
    let location = &owner["DebugLoc"];
    let number = |key: &str| usize::try_from(location[key].as_i64()?).ok();
    Some(Place {
        file: location["File"].as_str()?.into(),
        line: number("Line").filter(|&line| line > 0)?,
        column: number("Column")?,
    })
}
