//! Finds which of the hints that the runs support make a difference, by compiling with them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::Result;
use kpn_profile::{LoopName, Profile, Suggestion, Survey, SurveyedLoop, suggest};

use crate::trial::Trial;
use crate::{clang, survey};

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
pub fn time_left(speed_ups: &[f64]) -> f64 {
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
        let surveys =
            survey::take(&trial.invocation, &[clang::joined("--hints=", &path), "-w".into()])?;
        let loops = surveys.into_iter().flat_map(|Survey { loops, .. }| loops);
        Ok(loops
            .filter(|of| !of.speed_ups.is_empty())
            .filter_map(|of| Some((of.name.clone()?, of)))
            .collect())
    };
    let mut best = with(&hints)?;
    hints.retain(|hint| best.contains_key(&hint.of));
    for index in (0..hints.len()).rev() {
        let hint = hints.remove(index);
        let without = with(&hints)?;
        let left = |of: &SurveyedLoop| {
            time_left(&of.speed_ups) * if of.is_speculative { COST_OF_GUESSES } else { 1.0 }
        };
        let [old, new] = [&best, &without].map(|loops| loops.get(&hint.of).map_or(1.0, left));
        if old < (1.0 - LEAST_GAIN) * new {
            hints.insert(index, hint);
        } else {
            best = without;
        }
    }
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
