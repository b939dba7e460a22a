//! Lays out remarks as rustc lays out its diagnostics.

use std::collections::{BTreeSet, HashMap};
use std::fs;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::records::{Place, Remark, Verdict};
use super::source::Source;

/// The name of a remark that is about a whole file, not about a loop.
const WHOLE_FILE: &[&str] = &["Module", "InternalError"];

/// The files that could be read.
type Sources<'a> = HashMap<&'a str, Source>;

pub fn render(remarks: &BTreeSet<Remark>, renderer: &Renderer) -> String {
    let places = remarks.iter().flat_map(|remark| {
        remark.labels.iter().map(|label| &label.at).chain([&remark.at]).flatten()
    });
    let files: BTreeSet<&str> = places.map(|place| &*place.file).collect();
    let read = |file| Some((file, Source::new(&fs::read(file).ok()?)));
    let sources: Sources = files.into_iter().filter_map(read).collect();

    let mut parts: Vec<String> =
        remarks.iter().map(|remark| renderer.render(&[group(remark, &sources)])).collect();
    parts.push(count(remarks));
    parts.join("\n\n")
}

fn group<'a>(remark: &'a Remark, sources: &'a Sources) -> Group<'a> {
    let level = match remark.verdict {
        Verdict::Parallelised => Level::NOTE.with_name("parallel"),
        Verdict::Scouted => Level::NOTE.with_name("scout"),
        Verdict::Refused => Level::WARNING.with_name("sequential"),
        Verdict::Failed => Level::WARNING,
        Verdict::Dataflow => Level::NOTE.with_name("network"),
    };
    let mut group = Group::with_title(level.primary_title(&remark.title));
    let mut excerpts = Excerpts { sources, files: Vec::new() };

    if let Some(at) = &remark.at {
        let is_labelled = remark.labels.iter().any(|label| label.at == remark.at);
        let is_shown = match is_labelled {
            true => sources.get(&*at.file).and_then(|file| file.span(at.line, at.column)).is_some(),
            false => excerpts.mark(at, AnnotationKind::Primary, None),
        };
        if !is_shown {
            let origin = Origin::path(printable(&at.file)).line(at.line).char_column(at.column);
            group = group.element(origin);
        }
    }
    let mut notes = Vec::new();
    // The loop's own file comes first.
    let (own, others): (Vec<_>, Vec<_>) =
        remark.labels.iter().partition(|label| label.at == remark.at);
    let own = own.into_iter().map(|label| (label, AnnotationKind::Primary));
    for (label, kind) in own.chain(others.into_iter().map(|label| (label, AnnotationKind::Context)))
    {
        match &label.at {
            Some(at) if excerpts.mark(at, kind, Some(&label.text)) => {}
            Some(at) => notes.push(format!("{}:{}: {}", at.file, at.line, label.text)),
            None => notes.push(label.text.clone()),
        }
    }
    if remark.verdict == Verdict::Dataflow {
        let paragraph = |text: &String| {
            let lines: Vec<String> = text.lines().map(printable).collect();
            Level::NOTE.no_name().message(lines.join("\n"))
        };
        return group.elements(excerpts.snippets()).elements(remark.notes.iter().map(paragraph));
    }
    let notes = notes.iter().chain(&remark.notes).map(|note| Level::NOTE.message(printable(note)));
    let help = remark.help.iter().map(|help| Level::HELP.message(printable(help)));
    group.elements(excerpts.snippets()).elements(notes).elements(help)
}

/// The marks of one remark, by file in the order of first mention.
struct Excerpts<'a> {
    sources: &'a Sources<'a>,
    files: Vec<(&'a str, Vec<Annotation<'a>>)>,
}

impl<'a> Excerpts<'a> {
    /// Returns whether the place exists.
    fn mark(&mut self, at: &'a Place, kind: AnnotationKind, label: Option<&str>) -> bool {
        let source = self.sources.get(&*at.file);
        let Some(span) = source.and_then(|source| source.span(at.line, at.column)) else {
            return false;
        };
        let mark = kind.span(span).label(label.map(printable));
        match self.files.iter_mut().find(|(file, _)| *file == at.file) {
            Some((_, marks)) => marks.push(mark),
            None => self.files.push((&at.file, vec![mark])),
        }
        true
    }

    fn snippets(self) -> impl Iterator<Item = Snippet<'a, Annotation<'a>>> {
        self.files.into_iter().map(|(file, marks)| {
            Snippet::source(&self.sources[file].text).path(printable(file)).annotations(marks)
        })
    }
}

/// Names come from the user's program. The renderer disarms control characters only in titles and
/// source lines.
fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

/// A loop that was inlined into several callers may have several remarks. It counts once.
fn count(remarks: &BTreeSet<Remark>) -> String {
    let mut loops = HashMap::new();
    let verdicts = || remarks.iter().filter(|remark| remark.verdict != Verdict::Dataflow);
    let about_loops = verdicts().filter(|remark| !WHOLE_FILE.contains(&&*remark.name));
    for (index, remark) in about_loops.enumerate() {
        let key = remark.at.as_ref().map(|at| (&at.file, at.line, at.column)).ok_or(index);
        *loops.entry(key).or_default() |= remark.verdict == Verdict::Parallelised;
    }
    let parallel = loops.values().filter(|&&is_parallel: &&bool| is_parallel).count();
    let scouted = verdicts().filter(|remark| remark.verdict == Verdict::Scouted);
    let scouted = match scouted.map(|remark| &remark.at).collect::<BTreeSet<_>>().len() {
        0 => String::new(),
        count => format!(", {count} scouted"),
    };
    match loops.len() {
        0 if verdicts().next().is_none() => {
            "no loop has enough work to matter; --force shows the small ones".into()
        }
        0 => "no loop was examined".into(),
        1 => format!("{parallel} of 1 loop parallelised{scouted}"),
        all => format!("{parallel} of {all} loops parallelised{scouted}"),
    }
}
