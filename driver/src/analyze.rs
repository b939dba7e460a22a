//! `kpn analyze`: consistency, deadlock, period and latency.

use std::process::ExitCode;

use anyhow::{Context, Result};
use kpn_csdf::{Analysis, Capacities, Cycle, Error, Graph, Timing, Verdict, Wait, analyze};
use serde_json::{Value, json};

use crate::graph_options::{GraphOptions, advice};
use crate::output::{print, table};

/// The readable report cuts lists to this length; the JSON has them in full.
const LISTED_ITEMS: usize = 12;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: GraphOptions,
}

/// Succeeds whatever the verdict: a deadlock is an answer.
pub fn run(Arguments { options }: &Arguments) -> Result<ExitCode> {
    let graph = options.read()?;
    let analysis = analyze(&graph, &mut options.budget()).with_context(|| options.source())?;
    let cycle = match &analysis.verdict {
        Verdict::Deadlock(cycle) => Some(cycle),
        Verdict::Live(Timing { throughput: Ok(found), .. }) => found.critical_cycle.as_ref(),
        _ => None,
    };
    options.export(&graph, &Capacities::new(), cycle)?;
    let report = if options.json { as_json } else { as_text };
    print(&report(&graph, &analysis))?;
    Ok(ExitCode::SUCCESS)
}

fn as_json(graph: &Graph, analysis: &Analysis) -> String {
    let mut report = json!({ "consistent": true, "live": null, "period": null, "latency": null });
    match &analysis.verdict {
        Verdict::Inconsistent(channel) => {
            report["consistent"] = json!(false);
            report["unbalanced_channel"] = json!(channel);
        }
        Verdict::Undecided(reason) => report["unknown"]["live"] = json!(advice(reason)),
        Verdict::Deadlock(cycle) => {
            report["live"] = json!(false);
            report["deadlock"] = cycle_as_json(graph, cycle);
        }
        Verdict::Live(timing) => {
            report["live"] = json!(true);
            match &timing.throughput {
                Ok(found) => {
                    report["period"] = json!(found.period.to_string());
                    let cycle = found.critical_cycle.as_ref();
                    report["critical_cycle"] = json!(cycle.map(|c| cycle_as_json(graph, c)));
                }
                Err(reason) => report["unknown"]["period"] = json!(advice(reason)),
            }
            match &timing.latency {
                Ok(latency) => report["latency"] = json!(latency),
                Err(reason) => report["unknown"]["latency"] = json!(advice(reason)),
            }
        }
    }
    for ((_, actor), count) in graph.actors().zip(&analysis.repetitions) {
        report["repetitions"][&actor.name] = json!(count);
    }
    format!("{report:#}")
}

fn cycle_as_json(graph: &Graph, cycle: &Cycle) -> Value {
    let actors: Vec<_> = cycle.actors.iter().map(|&actor| &graph[actor].name).collect();
    let wait = |w: &Wait| json!({ "channel": graph[w.link.channel()].name, "lacks": w.lacks });
    json!({ "actors": actors, "waits": cycle.waits.iter().map(wait).collect::<Value>() })
}

fn as_text(graph: &Graph, analysis: &Analysis) -> String {
    let (actors, channels) = (graph.actors().len(), graph.channels().len());
    let mut rows =
        vec![("graph", format!("{} ({actors} actors, {channels} channels)", graph.name()))];
    if !analysis.repetitions.is_empty() {
        let counts = graph.actors().zip(&analysis.repetitions);
        let counts = counts.map(|((_, actor), count)| format!("{}={count}", actor.name));
        rows.extend([("consistent", "yes".into()), ("repetitions", short_list(counts))]);
    }
    match &analysis.verdict {
        Verdict::Inconsistent(channel) => {
            rows.push(("consistent", format!("no: the rates of {channel} cannot be balanced")));
        }
        Verdict::Undecided(reason) => rows.push(("live", unknown(reason))),
        Verdict::Deadlock(cycle) => {
            rows.push(("live", "no: these actors wait for each other".into()));
            rows.extend(cycle.describe_waits(graph).into_iter().map(|wait| ("", wait)));
        }
        Verdict::Live(Timing { throughput, latency }) => {
            let period = throughput.as_ref().map_or_else(unknown, |found| found.period.to_string());
            rows.extend([("live", "yes".into()), ("period", period)]);
            if let Ok(found) = throughput {
                rows.push(("critical cycle", cycle_as_text(graph, found.critical_cycle.as_ref())));
            }
            rows.push(("latency", latency.as_ref().map_or_else(unknown, u64::to_string)));
        }
    }
    table(&rows)
}

fn cycle_as_text(graph: &Graph, cycle: Option<&Cycle>) -> String {
    let Some(cycle) = cycle else { return "none: nothing limits the throughput".into() };
    let actors = short_list(cycle.actors.iter().map(|&actor| graph[actor].name.clone()));
    if cycle.waits.is_empty() {
        return format!("{actors}, which is never idle");
    }
    let channels = cycle.waits.iter().map(|wait| graph[wait.link.channel()].name.clone());
    format!("{actors} (through {})", short_list(channels))
}

fn short_list(items: impl ExactSizeIterator<Item = String>) -> String {
    let hidden = items.len().saturating_sub(LISTED_ITEMS);
    let list = items.take(LISTED_ITEMS).collect::<Vec<_>>().join(", ");
    if hidden == 0 { list } else { format!("{list} and {hidden} more") }
}

fn unknown(reason: &Error) -> String {
    format!("unknown: {}", advice(reason))
}
