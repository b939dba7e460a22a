//! Whether the hints held in a run, and whether they did any good.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail};
use kpn_profile::{Breach, Fault, Kind, Run, Survey, SurveyedLoop};

use crate::run::summary;
use crate::stats::Stats;
use crate::{input, output};

pub fn check(run: &Run) -> Result<()> {
    if let Some(breach) = run.breach() {
        bail!("{}", describe(&breach));
    }
    let checked: BTreeSet<&String> = run.checked_hints().collect();
    for hint in run.surveys().flat_map(|survey| &survey.hints).collect::<BTreeSet<_>>() {
        let verdict =
            if checked.contains(hint) { "nothing broke" } else { "the run did not exercise" };
        output::print(&format!("{verdict} {hint}"))?;
    }
    Ok(())
}

/// A line for each hint that gives no network. One whose network never ran only gets a note, as
/// other input may run it.
pub fn useless(
    runs: &[Run],
    real: &[Survey],
    file: Option<&Path>,
    stats: &Stats,
) -> Result<Vec<String>> {
    let surveys = || runs.iter().flat_map(Run::surveys);
    let labels: BTreeSet<&String> = surveys().flat_map(|survey| &survey.hints).collect();
    let mut findings = Vec::new();
    for &label in labels.iter().filter(|label| !label.starts_with("the leave_alone ")) {
        let loops = real.iter().flat_map(|survey| &survey.loops);
        let loops: Vec<&SurveyedLoop> = loops.filter(|of| of.hints.contains(label)).collect();
        let planned: Vec<_> = loops.iter().filter(|of| !of.speed_ups.is_empty()).collect();
        let Some(first) = planned.first() else {
            let why = loops
                .first()
                .map_or("its loop is too small, or is part of a network around it".into(), |of| {
                    format!("{}: {}", of.at, of.verdict)
                });
            findings.push(format!("{label} gives no network: {why}"));
            continue;
        };
        let is_its =
            |place: &str| planned.iter().any(|of| place.starts_with(&format!("{} ", of.at)));
        let mut entered = stats.loops.iter().filter(|of| is_its(&of.place)).peekable();
        let why = entered.peek().map_or("it was not entered".into(), |of| summary::main_delay(of));
        if entered.all(|of| of.runs == 0) {
            output::print(&format!(
                "note: the network at {} for {label} never ran: {why}",
                first.at
            ))?;
        }
    }

    let Some(file) = file else { return Ok(findings) };
    let text = input::read_text(file, kpn_hints::MOST_BYTES);
    let hints = text.and_then(|text| kpn_hints::read(&text).map_err(anyhow::Error::msg));
    let sources =
        surveys().flat_map(|survey| &survey.functions).flat_map(|code| &code.blocks).flatten();
    let sources: BTreeSet<_> = sources.filter_map(|(path, _)| path.rsplit('/').next()).collect();
    for hint in hints.with_context(|| file.display().to_string())? {
        let is_for_this_program = hint.file.as_deref().is_none_or(|name| sources.contains(name));
        let ending = format!(" at line {}", hint.line);
        // A cut that is made leaves no record, and nor does a device.
        if is_for_this_program
            && hint.kind != kpn_hints::Kind::Cut
            && hint.device.is_none()
            && !labels.iter().any(|label| label.ends_with(&ending))
        {
            findings.push(format!("the {} hint{ending} matches nothing", hint.kind.name()));
        }
    }
    Ok(findings)
}

fn describe(Breach { hint, kind, iteration, variable, from, to }: &Breach) -> String {
    let variable = variable.as_ref().map_or("memory".into(), |name| format!("'{name}'"));
    let (first, second) = match kind {
        None => {
            return format!(
                "{hint} is false: in the call at {from}, {to} uses {variable} or does I/O, which it does not list"
            );
        }
        Some(Fault::Abort) => {
            return format!("{hint} is false: in iteration {iteration} {to} aborted");
        }
        Some(Fault::Stray) => {
            return format!(
                "{hint} is false: in iteration {iteration} {to} used {variable} outside its own piece"
            );
        }
        Some(Fault::Dependence(Kind::LiveOut)) => {
            return format!(
                "{hint} is false: {from} wrote {variable} in the loop, and {to} read that after it"
            );
        }
        Some(Fault::Dependence(Kind::Flow)) => ("wrote", "read"),
        Some(Fault::Dependence(Kind::Anti)) => ("read", "overwrote"),
        Some(Fault::Dependence(Kind::Output)) => ("wrote", "overwrote"),
    };
    format!(
        "{hint} is false: {from} {first} {variable}, and in iteration {iteration} {to} {second} that"
    )
}
