//! A mapping in words and in JSON.

use std::collections::BTreeSet;
use std::process::ExitCode;

use kpn_mapping::{Kind, Limit, Task};
use serde_json::{Value, json};

use crate::map_options::Mapped;
use crate::output::{columns, table};

const FORMAT_VERSION: u32 = 1;

impl Mapped {
    /// Fails, and says why, if a required rate is out of reach.
    pub fn verdict(&self) -> ExitCode {
        let Some(rate) = self.required_rate.filter(|_| !self.meets_rate()) else {
            return ExitCode::SUCCESS;
        };
        let best = rate_as_text(self.rate(self.mapping.schedule.period_ns));
        eprintln!(
            "kpn: cannot reach --rate {rate}: the most is {best}, limited by {}",
            self.cause()
        );
        ExitCode::FAILURE
    }

    pub fn caution(&self) -> &'static str {
        if self.measured {
            "A guarantee is only as good as the task times. These are the means of a trace, not \
             worst cases."
        } else {
            "A guarantee is only as good as the task times. These are the compiler's estimates and \
             can be far out;\nmeasure them with KPN_TRACE and pass --times."
        }
    }

    pub fn summary(&self) -> Vec<(&'static str, String)> {
        let Self { mapping, platform, .. } = self;
        let (period, slots) = (mapping.schedule.period_ns, mapping.schedule.slots);
        let source = if mapping.period_is_simulated { "simulated" } else { "predicted" };
        let unit = if self.sidecar.units_per_iteration > 1.0 { "strip" } else { "iteration" };
        vec![
            ("network", self.sidecar.name.clone()),
            ("platform", platform.name.clone()),
            ("times", self.times().into()),
            ("cores", mapping.schedule.cores.to_string()),
            ("rate", format!("{} iterations a second, {source}", rate_as_text(self.rate(period)))),
            ("speed-up", format!("{:.2}, {source}", self.speed_up(period))),
            ("utilisation", percent(mapping.mean_utilisation())),
            ("limited by", self.cause()),
            ("ring", format!("{} of {}", count(slots as u64, "slot"), count(mapping.batch, unit))),
        ]
    }

    pub fn as_text(&self) -> String {
        let Self { mapping, platform, .. } = self;
        let (tasks, schedule) = (self.sidecar.graph.tasks(), &mapping.schedule);
        let task_rows = tasks.iter().enumerate().map(|(at, task)| {
            let time = duration(task.time_ns * platform.slowdown);
            let cores = ranges(schedule.patterns[at].iter().copied());
            [task.name.clone(), kind(task).into(), time, schedule.lags[at].to_string(), cores]
        });

        // Cores that look alike share a row.
        let mut groups: Vec<(Vec<usize>, [String; 3])> = Vec::new();
        for (core, busy) in mapping.utilisation().into_iter().enumerate() {
            let own = (0..tasks.len()).filter(|&task| schedule.patterns[task].contains(&core));
            let row =
                [percent(busy), mapping.bytes[core].to_string(), ranges(own.map(|task| task + 1))];
            match groups.last_mut() {
                Some((cores, last)) if *last == row => cores.push(core),
                _ => groups.push((vec![core], row)),
            }
        }
        let core_rows = groups
            .into_iter()
            .map(|(cores, [busy, bytes, own])| [ranges(cores.into_iter()), busy, bytes, own]);
        [
            table(&self.summary()),
            columns(["task", "kind", "time", "lag", "cores"], task_rows),
            columns(["core", "busy", "bytes", "tasks"], core_rows),
            self.caution().into(),
        ]
        .join("\n\n")
    }

    pub fn as_json(&self) -> Value {
        let Self { mapping, platform, sidecar, .. } = self;
        let schedule = &mapping.schedule;
        let tasks = sidecar.graph.tasks().iter().enumerate().map(|(at, task)| {
            json!({
                "name": task.name,
                "kind": kind(task),
                "time_ns": task.time_ns * platform.slowdown,
                "lag": schedule.lags[at],
                "pattern": schedule.patterns[at],
            })
        });
        let (limit, limiting) = self.limiting();
        json!({
            "format": "kpn-mapping",
            "version": FORMAT_VERSION,
            "network": sidecar.name,
            "platform": platform.name,
            "times": self.times(),
            "caution": self.caution().replace('\n', " "),
            "required_rate": self.required_rate,
            "met": self.meets_rate(),
            "cores": schedule.cores,
            "rate": self.rate(schedule.period_ns),
            "period_ns": schedule.period_ns * sidecar.units_per_iteration,
            "period_is_simulated": mapping.period_is_simulated,
            "speed_up": self.speed_up(schedule.period_ns),
            "limit": { "kind": limit, "tasks": limiting },
            "units_per_iteration": sidecar.units_per_iteration,
            "batch": mapping.batch,
            "slots": schedule.slots,
            "tasks": tasks.collect::<Value>(),
            "mean_utilisation": mapping.mean_utilisation(),
            "utilisation": mapping.utilisation(),
            "bytes": mapping.bytes,
        })
    }

    fn times(&self) -> &'static str {
        if self.measured { "measured" } else { "estimated" }
    }

    fn limiting(&self) -> (&'static str, Vec<&str>) {
        let (kind, tasks) = match &self.limit {
            Limit::Cores => ("cores", &[][..]),
            Limit::Memory => ("memory", &[][..]),
            Limit::Serial(task) => ("serial", std::slice::from_ref(task)),
            Limit::Wavefront(task) => ("wavefront", std::slice::from_ref(task)),
            Limit::Caller(tasks) => ("caller", &tasks[..]),
            Limit::Cycle(tasks) => ("cycle", &tasks[..]),
        };
        (kind, tasks.iter().map(|&task| &*self.sidecar.graph.tasks()[task].name).collect())
    }

    fn cause(&self) -> String {
        let names = self.limiting().1.join(", ");
        match self.limit {
            Limit::Cores => "the number of cores".into(),
            Limit::Memory => "local memory".into(),
            Limit::Serial(_) => format!("the serial task {names}"),
            Limit::Wavefront(_) => format!("the width of the wavefront {names}"),
            Limit::Caller(_) => format!("the tasks that share the caller's core: {names}"),
            Limit::Cycle(_) => format!("the cycle through {names}"),
        }
    }
}

fn kind(task: &Task) -> &'static str {
    match task.kind {
        Kind::Serial => "serial",
        Kind::OnCaller => "on_caller",
        Kind::Replicable => "replicable",
        Kind::Wavefront(_) => "wavefront",
    }
}

/// Rounds down, so that a rate that is shown can be asked for.
pub fn rate_as_text(rate: f64) -> String {
    let decimals = (3.0 - rate.log10().floor()).clamp(0.0, 12.0);
    let scale = 10_f64.powf(decimals);
    format!("{:.*}", decimals as usize, (rate * scale * (1.0 + 1e-12)).floor() / scale)
}

pub fn duration(ns: f64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "us")];
    let (size, unit) = units.into_iter().find(|&(size, _)| ns >= size).unwrap_or((1.0, "ns"));
    format!("{:.2} {unit}", ns / size)
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// As in `0, 2-5`.
fn ranges(numbers: impl Iterator<Item = usize>) -> String {
    let sorted: Vec<usize> = numbers.collect::<BTreeSet<_>>().into_iter().collect();
    let runs = sorted.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    if sorted.is_empty() { "none".into() } else { runs.collect::<Vec<_>>().join(", ") }
}
