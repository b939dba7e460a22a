//! Finds which of the hints that the runs support make a difference, by compiling with them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::Result;
use kpn_profile::{LoopName, Profile, Suggestion, Survey, SurveyedLoop, suggest};

use crate::clang;
use crate::progress::Step;
use crate::trial::Trial;

pub const CAUTION: &str = "A run is no proof: other input may break a hint, and a false hint can change the\n\
                           program's results. Read each one against the source, and check it with kpn verify.";

/// A hint has to take this share off the time of some loop.
const LEAST_GAIN: f64 = 0.03;

/// Estimates leave out the failed runs and the slack in buffers that learning takes.
const COST_OF_GUESSES: f64 = 1.1;

pub struct Choice {
    pub hints: Vec<Suggestion>,
    /// With them, if the sources were there to try.
    pub speed_ups: SpeedUps,
}

/// As [`kpn_profile::SurveyedLoop::speed_ups`].
pub type SpeedUps = BTreeMap<LoopName, Vec<f64>>;

/// The share of its time that a loop still takes, for a binary that may meet any machine.
fn time_left(speed_ups: &[f64]) -> f64 {
    let on = |index: usize| 1.0 / speed_ups.get(index).map_or(1.0, |it| it.max(1.0));
    (on(0) + on(3)) / 2.0
}

pub fn choose(profile: &Profile, trial: Option<&Trial>, folder: &Path) -> Result<Choice> {
    let mut hints = suggest(profile);
    let Some(trial) = trial.filter(|_| !hints.is_empty()) else {
        return Ok(Choice { hints, speed_ups: SpeedUps::new() });
    };
    let path = folder.join("hints.toml");
    let with = |hints: &[Suggestion]| -> Result<BTreeMap<LoopName, SurveyedLoop>> {
        fs::write(&path, file(hints))?;
        let surveys = trial.build.survey(&[clang::joined("--hints=", &path), "-w".into()])?;
        let loops = surveys.into_iter().flat_map(|Survey { loops, .. }| loops);
        Ok(loops
            .filter(|of| !of.speed_ups.is_empty())
            .filter_map(|of| Some((of.name.clone()?, of)))
            .collect())
    };
    let step = Step::begin(format!("trying {} hints together", hints.len()));
    let mut best = with(&hints)?;
    drop(step);
    hints.retain(|hint| best.contains_key(&hint.of));
    let mut loops: Vec<LoopName> = hints.iter().map(|hint| hint.of.clone()).collect();
    loops.dedup();
    // A build takes long, so each tries one hint of every loop. A hint bears only on its own loop.
    let mut needed = BTreeSet::new();
    let mut dropped = BTreeSet::new();
    loop {
        let is_open = |index: &usize| !needed.contains(index) && !dropped.contains(index);
        let last_of =
            |name: &LoopName| (0..hints.len()).filter(is_open).rfind(|&it| hints[it].of == *name);
        let tried: Vec<usize> = loops.iter().filter_map(last_of).collect();
        if tried.is_empty() {
            break;
        }
        let open = hints.len() - needed.len() - dropped.len();
        let _step =
            Step::begin(format!("finding which hints matter, with {open} of {} left", hints.len()));
        let others = (0..hints.len()).filter(|it| !dropped.contains(it) && !tried.contains(it));
        let others: Vec<Suggestion> = others.map(|it| hints[it].clone()).collect();
        let without = with(&others)?;
        let left = |of: &SurveyedLoop| {
            time_left(&of.speed_ups) * if of.is_speculative { COST_OF_GUESSES } else { 1.0 }
        };
        for index in tried {
            let hint = &hints[index];
            let [old, new] = [&best, &without].map(|loops| loops.get(&hint.of).map_or(1.0, left));
            if old < (1.0 - LEAST_GAIN) * new || others.iter().any(|it| it.relies_on(hint)) {
                needed.insert(index);
            } else {
                dropped.insert(index);
                best.remove(&hint.of);
                best.extend(without.get(&hint.of).map(|of| (hint.of.clone(), of.clone())));
            }
        }
    }
    let hints = needed.into_iter().map(|index| hints[index].clone()).collect();
    let speed_ups = best.into_iter().map(|(name, of)| (name, of.speed_ups)).collect();
    Ok(Choice { hints, speed_ups })
}

pub fn file(hints: &[Suggestion]) -> String {
    let comment = |text: &str| {
        text.lines()
            .map(|line| format!("# {}\n", line.replace(char::is_control, " ")))
            .collect::<String>()
    };
    let tables: String =
        hints.iter().map(|it| format!("\n{}{}", comment(&it.evidence), it.hint)).collect();
    format!("{}version = {}\n{tables}", comment(CAUTION), kpn_hints::VERSION)
}
