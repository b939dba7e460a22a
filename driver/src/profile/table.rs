//! A profile as text.

use kpn_profile::{Certainty, Class, Dependence, FAR, Kind, Loop, Profile};

use super::hints::{CAUTION, Choice};
use crate::output;

/// Of the program's work, for a loop to be listed.
const LEAST_SHARE: f64 = 0.01;

pub fn render(profile: &Profile, choice: &Choice, verbose: bool) -> String {
    let share = |of: &Loop| of.work_ns / profile.work_ns.max(1.0);
    let hinted = |of: &Loop| {
        let has_hint = |name: &&_| choice.hints.iter().any(|hint| hint.of == **name);
        choice.speed_ups.get(of.facts.name.as_ref().filter(has_hint)?)
    };
    let loops: Vec<&Loop> = profile.loops.iter().filter(|of| share(of) >= LEAST_SHARE).collect();

    let speed_up = |speed_ups: &[f64]| match speed_ups {
        [two, _, _, sixteen, ..] => format!("{two:.1}x, {sixteen:.1}x"),
        _ => "-".into(),
    };
    let row = |of: &&Loop| {
        let trips = format!("{:.0}", of.iterations as f64 / of.entries.max(1) as f64);
        let gains =
            [speed_up(&of.facts.speed_ups), speed_up(hinted(of).map_or(&[], Vec::as_slice))];
        let [now, with_hints] = gains;
        [
            name(of),
            format!("{:.0}%", 100.0 * share(of)),
            of.entries.to_string(),
            trips,
            now,
            with_hints,
        ]
    };
    let headings = ["loop", "work", "entries", "trips", "on 2, 16 cores", "with hints"];
    let mut parts = vec![output::columns(headings, loops.iter().map(row))];
    parts.extend(loops.iter().map(|of| details(of, verbose)));
    parts.push(coverage(profile, verbose));
    parts.extend(
        choice
            .hints
            .iter()
            .map(|it| format!("hint: {}\n  {}", it.hint.keys().join(", "), it.evidence)),
    );
    parts.push(
        if choice.hints.is_empty() { "The runs support no hint that would help." } else { CAUTION }
            .into(),
    );
    parts.join("\n\n")
}

fn name(of: &Loop) -> String {
    let functions = of.facts.at.functions.iter().rev().cloned().collect::<Vec<_>>().join(" > ");
    let within = of.within.last().map_or(String::new(), |outer| format!(", within {outer}"));
    format!("{} ({functions}{within})", of.facts.at)
}

fn details(of: &Loop, verbose: bool) -> String {
    let mut lines = vec![name(of), of.facts.verdict.clone()];
    for (class, word) in [
        (Class::Shared, "shared"),
        (Class::Streamed, "streamed"),
        (Class::Private, "private"),
        (Class::ReadOnly, "read-only"),
    ] {
        let own =
            of.facts.data.iter().filter(|datum| datum.class == class && !datum.variable.is_empty());
        let names: Vec<String> = own
            .map(|datum| match datum.certainty {
                Certainty::Proved => datum.variable.clone(),
                Certainty::Observed => format!("{} (observed)", datum.variable),
                Certainty::Possible => format!("{} (possibly)", datum.variable),
            })
            .collect();
        lines.extend((!names.is_empty()).then(|| format!("{word}: {}", names.join(", "))));
    }
    lines.extend(
        of.observed()
            .filter(|it| verbose || it.kind == Kind::Flow)
            .take(if verbose { usize::MAX } else { 5 })
            .map(dependence),
    );
    lines.join("\n  ")
}

fn dependence(
    Dependence { variable, piece, kind, from, to, distances, bytes, .. }: &Dependence,
) -> String {
    let kind = ["flow", "anti", "output", "live-out"][*kind as usize];
    let bound = |distance: u64| format!("{distance}{}", if distance >= FAR { "+" } else { "" });
    let distance = distances.map_or(String::new(), |(least, most)| match least == most {
        true => format!(", distance {}", bound(least)),
        false => format!(", distance {least} to {}", bound(most)),
    });
    let variable = if variable.is_empty() { "unnamed memory" } else { variable };
    let piece =
        piece.as_ref().map_or(String::new(), |it| format!(" at {}", kpn_hints::without_layout(it)));
    format!("{kind} through {variable}{piece}: {from} -> {to}{distance}, {bytes} bytes")
}

fn coverage(profile: &Profile, verbose: bool) -> String {
    let counts = || profile.lines.values().flat_map(|lines| lines.values());
    let (covered, all) = (counts().filter(|&&count| count > 0).count(), counts().count());
    let runs = if profile.runs == 1 { "1 run".into() } else { format!("{} runs", profile.runs) };
    let mut text = format!("{runs} covered {covered} of {all} lines.");
    for (file, lines) in profile.lines.iter().filter(|_| verbose) {
        let missed: Vec<String> = lines
            .iter()
            .filter(|(_, count)| **count == 0)
            .map(|(line, _)| line.to_string())
            .collect();
        text.extend(
            (!missed.is_empty())
                .then(|| format!("\n  not covered in {file}: {}", missed.join(" "))),
        );
    }
    text
}
