//! The ranking of loops, with what is known of each.

use std::collections::BTreeMap;

use kpn_profile::{Loop, Place, Profile, Survey, suggest};
use serde_json::{Value, json};

use super::dependences;
use super::sources::Sources;

const MOST_LOOPS: usize = 100;

pub fn describe(
    profile: &Profile,
    surveys: &[Survey],
    sources: &mut Sources,
    notes: &mut Vec<String>,
) -> Value {
    // A run has the verdicts of its own build, which may have had other hints or options.
    let current: BTreeMap<_, _> =
        surveys.iter().flat_map(|survey| &survey.loops).map(|of| (&of.at, of)).collect();
    let mut entered = profile.loops.iter().filter(|of| of.entries > 0).peekable();
    if entered.peek().is_some() && entered.all(|of| !current.contains_key(&of.facts.at)) {
        notes.push("None of the profile's loops is in these sources; profile them again.".into());
    }
    let mut loops: Vec<&Loop> = profile.loops.iter().collect();
    if profile.runs == 0 {
        loops.sort_by_key(|of| of.facts.speed_ups.is_empty());
    }
    if loops.len() > MOST_LOOPS {
        notes.push(format!("Only the first {MOST_LOOPS} of {} loops are shown.", loops.len()));
        loops.truncate(MOST_LOOPS);
    }
    let suggestions = suggest(profile);
    let describe = |of: &Loop| {
        let hints = suggestions.iter().filter(|it| Some(&it.of) == of.facts.name.as_ref());
        let hints = hints.map(|it| json!({ "text": it.hint.to_string(), "evidence": it.evidence }));
        let now = current.get(&of.facts.at).copied().unwrap_or(&of.facts);
        let labels = now.labels.iter().map(|(at, text)| json!([sources.line(at), text]));
        let labels: Value = labels.collect();
        json!({
            "at": place(&of.facts.at, sources),
            "within": of.within.iter().map(|outer| place(outer, sources)).collect::<Value>(),
            "share": (profile.work_ns > 0.0).then(|| of.work_ns / profile.work_ns),
            "entries": of.entries,
            "iterations": of.iterations,
            "verdict": now.verdict,
            "labels": labels,
            "speed_ups": now.speed_ups.iter().map(|&it| as_in_remarks(it)).collect::<Value>(),
            "data": of.facts.data,
            "hints": hints.collect::<Value>(),
            "dependences": dependences::describe(&of.facts, sources),
        })
    };
    loops.into_iter().map(describe).collect()
}

/// JavaScript rounds a tie the other way, so the page would say 1.3 where the verdict says 1.2.
fn as_in_remarks(speed_up: f64) -> f64 {
    format!("{speed_up:.1}").parse().unwrap_or(speed_up)
}

fn place(place: &Place, sources: &mut Sources) -> Value {
    json!({ "line": sources.line(place), "functions": place.functions })
}
