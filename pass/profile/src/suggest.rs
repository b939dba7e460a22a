//! The hints that every run agrees with.

use crate::{Certainty, Dependence, Kind, Loop, LoopName, Profile};
use kpn_hints::{GLOBAL, Hint, without_layout};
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

impl Suggestion {
    /// Without its `carved` hint, one about a piece would be about the whole object, and false.
    pub fn relies_on(&self, other: &Self) -> bool {
        other.hint.kind == kpn_hints::Kind::Carved
            && self.of == other.of
            && self.hint.variables.iter().any(|name| other.hint.variables.contains(name))
    }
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
        let open = data.filter(|it| it.certainty == Certainty::Observed);
        let mut findings = Vec::new();
        for variable in open.map(|datum| &datum.variable).collect::<BTreeSet<_>>() {
            let objects = profile.objects.iter().filter(|object| object.name == *variable);
            let [object] = objects.collect::<Vec<_>>()[..] else { continue };
            if object.is_pointer {
                continue;
            }
            match judge(profile, &contexts, variable) {
                Some((kind, finding)) => {
                    let is_hidden =
                        contexts.iter().any(|of| of.facts.hidden_globals.contains(variable));
                    let name = format!("{}{variable}", if is_hidden { GLOBAL } else { "" });
                    findings.push((kind, vec![name], object.bytes, finding))
                }
                None => findings.extend(judge_pieces(profile, &contexts, variable)),
            }
        }
        // Work cannot pass an assert, which may stand in the way of what the other hints allow.
        if !findings.is_empty() && contexts.iter().any(|of| of.facts.asserts) {
            findings.push((kpn_hints::Kind::NoAbort, Vec::new(), None, "no assert failed".into()));
        }
        for (kind, variables, bytes, finding) in findings {
            let hint = Hint {
                file: Some(name.file.clone()),
                variables,
                bytes,
                ..Hint::new(kind, &name.function, Some(name.number))
            };
            let evidence =
                format!("In {iterations} iterations at {}, {finding}.", contexts[0].facts.at);
            suggestions.push(Suggestion { of: name.clone(), hint, evidence });
        }
    }
    suggestions
}

/// A hint's kind, variables and bytes, and what supports it.
type Finding = (kpn_hints::Kind, Vec<String>, Option<u64>, String);

const OVERWRITES: [Kind; 2] = [Kind::Anti, Kind::Output];
const FLOWS: [Kind; 2] = [Kind::Flow, Kind::LiveOut];

fn reuse(of: &Dependence, variable: &str) -> String {
    format!("{} overwrote '{variable}', and nothing read what another iteration had written", of.to)
}

/// For an object that is state as a whole, but may be carved into buffers that are not.
fn judge_pieces(profile: &Profile, contexts: &[&Loop], variable: &str) -> Vec<Finding> {
    let members = profile.members.iter().filter(|(_, object)| object.as_deref() == Some(variable));
    let pieces: Vec<String> = members.map(|(name, _)| name.clone()).collect();
    if pieces.len() < 2 {
        return Vec::new();
    }
    let finding = format!("each of these was used only for its own piece of '{variable}'");
    let mut findings = vec![(kpn_hints::Kind::Carved, pieces.clone(), None, finding)];
    for piece in pieces {
        let may_be_its = |it: &&Dependence| {
            (it.variable == variable || it.variable.is_empty())
                && it.piece.as_ref().is_none_or(|own| *own == piece)
        };
        let seen = || contexts.iter().flat_map(|of| of.observed()).filter(may_be_its);
        let overwrites = seen().filter(|it| it.piece.is_some() && OVERWRITES.contains(&it.kind));
        if let Some(most) = overwrites.max_by_key(|it| it.bytes)
            && !seen().any(|it| FLOWS.contains(&it.kind))
        {
            let finding = reuse(most, without_layout(&piece));
            findings.push((kpn_hints::Kind::Scratch, vec![piece.clone()], None, finding));
        }
    }
    findings
}

fn judge(
    profile: &Profile,
    contexts: &[&Loop],
    variable: &str,
) -> Option<(kpn_hints::Kind, String)> {
    let seen = |kinds: &[Kind]| contexts.iter().any(|of| of.has_seen(variable, kinds));
    if seen(&OVERWRITES) {
        let reuses = contexts.iter().flat_map(|of| of.observed());
        let most = reuses.filter(|it| it.variable == variable).max_by_key(|it| it.bytes)?;
        return (!seen(&FLOWS)).then(|| (kpn_hints::Kind::Scratch, reuse(most, variable)));
    }
    // The profiler keeps one read of each byte, so a loop further out can hide an overwrite.
    let is_around = |outer: &&Loop| contexts.iter().any(|of| of.within.contains(&outer.facts.at));
    let is_hidden =
        profile.loops.iter().filter(is_around).any(|of| of.has_seen(variable, &[Kind::Anti]));
    let finding = format!("none overwrote what an earlier one had used of '{variable}'");
    (!is_hidden).then_some((kpn_hints::Kind::Fifo, finding))
}
