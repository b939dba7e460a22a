//! Reads the lines that a program writes to `KPN_STATS` under `KPN_TOTALS`.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::Path;

#[derive(Default)]
pub struct Stats {
    /// The longest first.
    pub loops: Vec<Loop>,
    /// By the loop's place.
    pub scouts: BTreeMap<String, Scout>,
    /// Whether a process ended without writing its last totals.
    pub is_cut_short: bool,
}

/// Over all of its entries, in all processes.
#[derive(Default)]
pub struct Loop {
    /// As `file.c:12 (function)`.
    pub place: String,
    pub entries: u64,
    pub runs: u64,
    pub failed_runs: u64,
    pub iterations: u64,
    pub workers: u64,
    pub run_ns: u64,
    /// In runs that were not inside or beside another.
    pub outermost_ns: u64,
    /// Empty for a static mapping.
    pub tasks: Vec<Task>,
    /// The sequential loop's time, by the runtime's word for the reason.
    pub delays: BTreeMap<String, u64>,
    /// Why the guard or the runtime last refused a run.
    pub refusal: String,
}

#[derive(Default)]
pub struct Task {
    pub name: String,
    pub is_serial: bool,
    pub busy_ns: u64,
}

#[derive(Default)]
pub struct Scout {
    pub replays: u64,
    pub misses: u64,
    pub ns: u64,
    pub saved_ns: u64,
    /// What the iterations of `ns` would have taken with no scout, by the plan's prediction.
    pub unscouted_ns: u64,
    /// The runtime's words for why it gave up.
    pub obstacles: BTreeSet<String>,
}

/// `kind key=value ...`, then texts after tabs.
struct Line<'a> {
    kind: &'a str,
    fields: BTreeMap<&'a str, &'a str>,
    texts: Vec<&'a str>,
}

impl<'a> Line<'a> {
    fn new(text: &'a str) -> Self {
        let mut parts = text.split('\t');
        let mut words = parts.next().unwrap_or_default().split(' ');
        let kind = words.next().unwrap_or_default();
        Self {
            kind,
            fields: words.filter_map(|it| it.split_once('=')).collect(),
            texts: parts.collect(),
        }
    }

    fn field(&self, key: &str) -> &'a str {
        self.fields.get(key).unwrap_or(&"")
    }

    fn number(&self, key: &str) -> u64 {
        self.field(key).parse().unwrap_or(0)
    }

    fn add_to(&self, total: &mut u64, key: &str) {
        *total = total.saturating_add(self.number(key));
    }

    fn text(&self, index: usize) -> String {
        self.texts.get(index).unwrap_or(&"").replace(char::is_control, " ")
    }
}

impl Stats {
    /// The variables that make a program write to `file`.
    pub fn settings(file: &Path) -> [(&'static str, OsString); 2] {
        [("KPN_STATS", file.into()), ("KPN_TOTALS", "1".into())]
    }

    /// A program with nothing to say leaves no file.
    pub fn read(file: &Path) -> Self {
        Self::parse(&String::from_utf8_lossy(&fs::read(file).unwrap_or_default()))
    }

    pub fn parse(text: &str) -> Self {
        let (mut stats, mut latest) = (Self::default(), BTreeMap::new());
        let mut loops: BTreeMap<Vec<String>, Loop> = BTreeMap::new();
        for line in text.lines().map(Line::new) {
            match line.kind {
                "loop" => _ = latest.insert(line.field("id"), line),
                "run" => {
                    let place = format!("the loop at line {}", line.number("line"));
                    let of = loops.entry(vec![place.clone()]).or_default();
                    of.place = place;
                    of.add_static_run(&line);
                }
                "scout" | "unscouted" => stats.scouts.entry(line.text(0)).or_default().add(&line),
                _ => {}
            }
        }
        for line in latest.values() {
            stats.is_cut_short |= line.number("final") == 0;
            // Copies of a loop count as one if they have the same tasks.
            let description = (1..line.texts.len()).map(|index| line.text(index));
            loops.entry(description.collect()).or_default().add_totals(line);
        }
        stats.loops = loops.into_values().collect();
        stats.loops.sort_by_key(|of| std::cmp::Reverse(of.ns()));
        stats
    }
}

impl Loop {
    pub fn ns(&self) -> u64 {
        self.delays.values().fold(self.run_ns, |sum, &ns| sum.saturating_add(ns))
    }

    fn add_static_run(&mut self, line: &Line) {
        self.runs += 1;
        self.failed_runs += u64::from(line.field("end") == "failed");
        self.workers = self.workers.max(line.number("workers"));
        line.add_to(&mut self.iterations, "units");
        line.add_to(&mut self.run_ns, "ns");
        line.add_to(&mut self.outermost_ns, "ns");
    }

    fn add_totals(&mut self, line: &Line) {
        self.place = line.text(1);
        self.workers = self.workers.max(line.number("workers"));
        line.add_to(&mut self.entries, "entries");
        line.add_to(&mut self.runs, "runs");
        line.add_to(&mut self.failed_runs, "failed");
        line.add_to(&mut self.iterations, "iterations");
        line.add_to(&mut self.run_ns, "ns");
        line.add_to(&mut self.outermost_ns, "outermost_ns");
        for (key, reason) in
            line.fields.keys().filter_map(|key| Some((key, key.strip_prefix("why-")?)))
        {
            line.add_to(self.delays.entry(reason.into()).or_default(), key);
        }
        if !line.text(0).is_empty() {
            self.refusal = line.text(0);
        }
        let times = line.field("busy_ns").split(',').filter_map(|ns| ns.parse().ok());
        for (index, ns) in times.take(u64::BITS as usize).enumerate() {
            if index == self.tasks.len() {
                let is_serial = line.number("serial") >> index & 1 == 1;
                self.tasks.push(Task { name: line.text(index + 2), is_serial, busy_ns: 0 });
            }
            self.tasks[index].busy_ns = self.tasks[index].busy_ns.saturating_add(ns);
        }
    }
}

impl Scout {
    fn add(&mut self, line: &Line) {
        line.add_to(&mut self.replays, "replays");
        line.add_to(&mut self.misses, "misses");
        line.add_to(&mut self.ns, "ns");
        line.add_to(&mut self.saved_ns, "saved_ns");
        line.add_to(&mut self.unscouted_ns, "unscouted_ns");
        self.obstacles.extend(line.fields.get("why").map(|why| why.to_string()));
    }
}
