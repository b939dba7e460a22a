//! `kpn size`: the smallest capacities for a goal, or the whole trade-off.

use std::process::ExitCode;

use anyhow::{Result, anyhow};
use kpn_csdf::{Front, Goal, Graph, Period, Sizing, Unit, pareto_front, parse_period, size};
use serde_json::{Map, Value, json};

use crate::graph_options::{GraphOptions, advice};
use crate::output::{print, table};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    goal: GoalOptions,
    /// Weigh each channel by its token size, and count totals in bytes
    #[arg(long)]
    bytes: bool,
    #[command(flatten)]
    options: GraphOptions,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct GoalOptions {
    /// The smallest capacities without deadlock
    #[arg(long)]
    live: bool,
    /// The smallest capacities with at most this period, such as 7, 13/2 or 7.2
    #[arg(long, value_name = "P", value_parser = parse_period)]
    period: Option<Period>,
    /// The smallest capacities that are as fast as unbounded ones
    #[arg(long)]
    max_throughput: bool,
    /// The fastest capacities within this many bytes, such as 4096 or 256KiB
    #[arg(long, value_name = "BYTES", value_parser = |text: &str| parse_size::parse_size(text))]
    memory: Option<u64>,
    /// Every total that buys a shorter period
    #[arg(long, conflicts_with_all = ["xml", "dot"])]
    pareto: bool,
}

impl GoalOptions {
    /// `None` stands for the whole front.
    fn single_goal(&self) -> Option<Goal> {
        (self.period.map(Goal::Period))
            .or(self.memory.map(Goal::Memory))
            .or(self.live.then_some(Goal::Live))
            .or(self.max_throughput.then_some(Goal::MaxThroughput))
    }
}

pub fn run(Arguments { goal, bytes, options }: &Arguments) -> Result<ExitCode> {
    let graph = options.read()?;
    let unit = if *bytes || goal.memory.is_some() { Unit::Bytes } else { Unit::Tokens };
    let report = Report { graph: &graph, unit };
    let refusal = |error| anyhow!("{}: {}", options.source(), advice(&error));
    let mut budget = options.budget();
    let (mut json, text) = match goal.single_goal() {
        Some(goal) => {
            let sizing = size(&graph, goal, unit, &mut budget).map_err(refusal)?;
            options.export(&graph, &sizing.capacities, None)?;
            (report.sizing_as_json(&sizing), report.sizing_as_text(&sizing))
        }
        None => {
            let front = pareto_front(&graph, unit, &mut budget).map_err(refusal)?;
            (report.front_as_json(&front), report.front_as_text(&front))
        }
    };
    json["steps"] = json!(budget.spent());
    print(&if options.json { format!("{json:#}") } else { text })?;
    Ok(ExitCode::SUCCESS)
}

struct Report<'g> {
    graph: &'g Graph,
    unit: Unit,
}

impl Report<'_> {
    fn unit_name(&self) -> &'static str {
        match self.unit {
            Unit::Tokens => "tokens",
            Unit::Bytes => "bytes",
        }
    }

    fn capacities(&self, sizing: &Sizing) -> impl Iterator<Item = (&str, u64)> {
        sizing.capacities.iter().map(|(&id, &capacity)| (self.graph[id].name.as_str(), capacity))
    }

    fn sizing_as_json(&self, sizing: &Sizing) -> Value {
        let capacities: Map<_, _> =
            self.capacities(sizing).map(|(name, tokens)| (name.into(), json!(tokens))).collect();
        json!({
            "total": sizing.total,
            "unit": self.unit_name(),
            "period": sizing.period.map(|period| period.to_string()),
            "optimal": sizing.optimal,
            "lower_bound": sizing.lower_bound,
            "capacities": capacities,
        })
    }

    fn front_as_json(&self, front: &Front) -> Value {
        let points: Value = front.points.iter().map(|point| self.sizing_as_json(point)).collect();
        json!({ "complete": front.complete, "points": points })
    }

    fn sizing_as_text(&self, sizing: &Sizing) -> String {
        let total = format!("{} {} ({})", sizing.total, self.unit_name(), quality(sizing));
        let summary = table(&[("total", total), ("period", period_as_text(sizing))]);
        let mut rows = vec![("channel", "capacity in tokens".to_owned())];
        rows.extend(self.capacities(sizing).map(|(name, tokens)| (name, tokens.to_string())));
        format!("{summary}\n\n{}", table(&rows))
    }

    fn front_as_text(&self, front: &Front) -> String {
        let mut rows = vec![(self.unit_name().to_owned(), "period".to_owned())];
        rows.extend(front.points.iter().map(|point| {
            let remark =
                if point.optimal { String::new() } else { format!(" ({})", quality(point)) };
            (point.total.to_string(), period_as_text(point) + &remark)
        }));
        let remark = "\nThe budget ended, so points may be missing; raise --budget.";
        table(&rows) + if front.complete { "" } else { remark }
    }
}

fn period_as_text(sizing: &Sizing) -> String {
    sizing.period.map_or("not computed within the budget".into(), |period| period.to_string())
}

fn quality(sizing: &Sizing) -> String {
    match sizing.total - sizing.lower_bound {
        _ if sizing.optimal => "minimal".into(),
        0 => "fits, but the budget ended before a shorter period was ruled out".into(),
        gap => format!("sufficient; the budget ended {gap} above a lower bound"),
    }
}
