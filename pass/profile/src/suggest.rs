//! The hints that every run agrees with.

use crate::{Certainty, Class, Kind, Loop, LoopName, Profile};
use kpn_hints::Hint;
use std::collections::{BTreeMap, BTreeSet};

/// Of the program's work, for a loop to be worth a hint.
const LEAST_SHARE: f64 = 0.02;
/// For each entry, on average. Fewer show too little.
const LEAST_ITERATIONS: u64 = 3;

#[derive(Clone)]
pub struct Suggestion {
    pub of: LoopName,
    pub hint: Hint,
    pub evidence: String,
}

pub fn suggest(profile: &Profile) -> Vec<Suggestion> {
    // A hint holds in every calling context.
    let mut by_name: BTreeMap<&LoopName, Vec<&Loop>> = BTreeMap::new();
    for of in profile.loops.iter().filter(|of| of.entries > 0) {
        of.facts.name.iter().for_each(|name| by_name.entry(name).or_default().push(of));
    }
    let mut suggestions = Vec::new();
    for (name, contexts) in by_name {
        let total = |of: fn(&Loop) -> f64| contexts.iter().map(|it| of(it)).sum::<f64>();
        let (entries, iterations) =
            (total(|of| of.entries as f64), total(|of| of.iterations as f64));
        if total(|of| of.work_ns) < LEAST_SHARE * profile.work_ns
            || iterations < LEAST_ITERATIONS as f64 * entries
        {
            continue;
        }
        let data = contexts.iter().flat_map(|of| &of.facts.data);
        let open =
            data.filter(|it| it.certainty == Certainty::Observed && it.class != Class::Shared);
        for variable in open.map(|datum| &datum.variable).collect::<BTreeSet<_>>() {
            let objects = profile.objects.iter().filter(|object| object.name == *variable);
            let [object] = objects.collect::<Vec<_>>()[..] else { continue };
            let Some((kind, finding)) = judge(profile, &contexts, variable) else { continue };
            let hint = Hint {
                file: Some(name.file.clone()),
                variables: vec![variable.clone()],
                bytes: object.bytes,
                ..Hint::new(kind, &name.function, Some(name.number))
            };
            let evidence =
                format!("In {iterations} iterations at {}, {finding}.", contexts[0].facts.at);
            suggestions.push(Suggestion { of: name.clone(), hint, evidence });
        }
    }
    suggestions
}

fn judge(
    profile: &Profile,
    contexts: &[&Loop],
    variable: &str,
) -> Option<(kpn_hints::Kind, String)> {
    const OVERWRITES: [Kind; 2] = [Kind::Anti, Kind::Output];
    let seen = |kinds: &[Kind]| contexts.iter().any(|of| of.has_seen(variable, kinds));
    if seen(&OVERWRITES) {
        let reuses = contexts.iter().flat_map(|of| of.observed());
        let reuse = reuses.filter(|it| it.variable == variable).max_by_key(|it| it.bytes)?;
        let finding = format!(
            "{} overwrote '{variable}', and nothing read what another iteration had written",
            reuse.to
        );
        return (!seen(&[Kind::Flow, Kind::LiveOut]))
            .then_some((kpn_hints::Kind::Scratch, finding));
    }
    // The profiler keeps one read of each byte, so a loop further out can hide an overwrite.
    let is_around = |outer: &&Loop| contexts.iter().any(|of| of.within.contains(&outer.facts.at));
    let is_hidden =
        profile.loops.iter().filter(is_around).any(|of| of.has_seen(variable, &[Kind::Anti]));
    let finding = format!("none overwrote what an earlier one had used of '{variable}'");
    (!is_hidden).then_some((kpn_hints::Kind::Fifo, finding))
}
