//! The network as text for a person: a paragraph for each process, channel, buffer and cycle.

use super::text::list;
use super::{
    Buffer, BufferKind, Channel, Cycle, Dataflow, Kernel, Points, Port, Process, Quantity,
};
use std::fmt;

/// Longer alternatives get a line each.
const LONGEST_LIST: usize = 70;

impl fmt::Display for Quantity {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => write!(out, "{number}"),
            Self::Formula(formula) => write!(out, "{formula}"),
        }
    }
}

impl Dataflow {
    /// One line.
    pub fn headline(&self) -> String {
        let processes = count(self.processes.len(), "process", "processes");
        let channels = count(self.channels.len(), "channel", "channels");
        let accuracy = match (self.exact, self.over_budget) {
            (true, _) => "exact",
            (_, false) => "approximate",
            (_, true) => "incomplete (isl ran out of steps)",
        };
        let apart = self.apart.split_last().map(|(last, others)| match others {
            [] => format!("the arrays called {last} do not overlap"),
            _ => format!("{} and {last} do not overlap", list(others)),
        });
        let conditions = self.assumption.iter().chain(&apart);
        let assumption: String = conditions.map(|text| format!("; if {text}")).collect();
        format!("{accuracy} dataflow: {processes}, {channels}{assumption}")
    }

    /// The headline and the paragraphs, whose later lines are indented.
    pub fn paragraphs(&self) -> Vec<String> {
        let mut lines = vec![self.headline()];
        lines.extend(self.processes.iter().enumerate().map(|(at, p)| process(at, p, self.endless)));
        lines.extend(self.channels.iter().map(|each| channel(each).join("\n")));
        lines.extend(self.buffers.iter().map(|each| buffer(each).join("\n")));
        lines.extend(self.cycles.iter().map(|each| cycle(each, &self.buffers)));
        lines
    }
}

fn count(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

fn amount(quantity: &Quantity, noun: &str) -> String {
    format!("{quantity} {noun}{}", if *quantity == Quantity::Number(1) { "" } else { "s" })
}

fn sides(sides: impl IntoIterator<Item = impl ToString>) -> String {
    let each = sides.into_iter().map(|side| side.to_string());
    let each = each.map(|side| if side.contains(' ') { format!("({side})") } else { side });
    each.collect::<Vec<_>>().join(" x ")
}

fn text(points: &Option<Points>) -> String {
    let text = points.as_ref().map_or("unknown", |points| &points.text);
    if text.len() > LONGEST_LIST { text.replace(" or ", "\n    or ") } else { text.into() }
}

fn process(index: usize, process: &Process, endless: bool) -> String {
    let line = (process.line > 0).then(|| format!("line {}", process.line));
    let place = list(process.callee.iter().chain(&line));
    let place = if place.is_empty() { place } else { format!(" ({place})") };
    let firings = match (&process.grid, &process.firings) {
        (Some(grid), _) if grid.len() > 1 => format!("; {} firings", sides(grid)),
        (_, Some(firings)) => format!("; {}", amount(firings, "firing")),
        _ => String::new(),
    };
    let each = if endless && !firings.is_empty() { " in each iteration" } else { "" };
    let bound = if process.exact { "" } else { "at most " };
    format!("process P{index}{place}: {bound}{}{firings}{each}", text(&process.domain))
}

fn channel(channel: &Channel) -> Vec<String> {
    let Channel { producer, consumer, name, .. } = channel;
    let traits = channel.pattern.map(|pattern| {
        let order = if pattern.in_order { "in order" } else { "out of order" };
        list(
            [Some(order), pattern.rereads.then_some("re-reads"), pattern.skips.then_some("skips")]
                .into_iter()
                .flatten(),
        )
    });
    let traits = traits
        .unwrap_or_else(|| if channel.exact { "order unknown" } else { "approximate" }.into());
    let mut lines = vec![format!("channel P{producer} -> P{consumer} through {name}: {traits}")];
    if channel.relation.is_some() {
        let verb = if channel.exact { "reads" } else { "may read" };
        lines.push(format!("  {verb} from: {}", text(&channel.relation)));
        lines.push(format!("  producer port: {}", text(&channel.producer_port)));
        lines.push(format!("  consumer port: {}", text(&channel.consumer_port)));
    }
    lines
}

fn buffer(buffer: &Buffer) -> Vec<String> {
    let location = if buffer.dimensions > 1 { "row" } else { "element" };
    let mut traits = vec![String::from(match buffer.kind {
        BufferKind::External if buffer.writers.is_empty() => "input",
        BufferKind::External if buffer.readers.is_empty() => "output",
        BufferKind::External => "input and output",
        BufferKind::Sliding => "sliding windows",
        BufferKind::Overlapping => "overlapping windows",
        BufferKind::InPlace => "updated in place",
    })];
    let has_windows = matches!(buffer.kind, BufferKind::Sliding | BufferKind::Overlapping);
    if has_windows && buffer.single_assignment.is_none() {
        traits[0] += " if each element is written once";
    }
    traits.extend(
        buffer.capacity.as_ref().map(|capacity| format!("capacity {}", amount(capacity, location))),
    );
    let writers = buffer.writers.iter().map(|port| ("writes", port));
    let ports = writers.chain(buffer.readers.iter().map(|port| ("reads", port)));
    let ports = ports.filter_map(|(verb, each)| port(each, verb, location, has_windows));
    let lines: Vec<String> =
        [format!("buffer {}: {}", buffer.name, list(traits))].into_iter().chain(ports).collect();
    lines
}

/// `None` if there is nothing to say.
fn port(port: &Port, verb: &str, location: &str, has_windows: bool) -> Option<String> {
    let window = has_windows.then(|| match &port.window {
        Some(window) => format!(
            "lead-in {}, lead-out {}, window of {}",
            window.lead_in,
            window.lead_out,
            amount(&window.size, location)
        ),
        None => "the whole buffer".into(),
    });
    let parts: Vec<String> =
        window.into_iter().chain(port.kernel.as_ref().and_then(kernel)).collect();
    let bound = if port.exact { "" } else { " (approximate)" };
    (!parts.is_empty()).then(|| format!("  P{} {verb}{bound}: {}", port.process, parts.join("; ")))
}

fn kernel(Kernel { size, step, halo, inset }: &Kernel) -> Option<String> {
    let margins = inset.iter().flatten();
    let inset = margins.clone().flatten().any(|&margin| margin > 0).then(|| {
        sides(margins.map(|&[before, after]| match before == after {
            true => before.to_string(),
            false => format!("{before}+{after}"),
        }))
    });
    let shape = format!("kernel {}, step {}, halo {}", sides(size), sides(step), sides(halo));
    match inset.filter(|_| size.len() > 1) {
        Some(inset) => Some(format!("{shape}, inset {inset}")),
        None => size.iter().any(|&side| side > 1).then_some(shape),
    }
}

fn cycle(cycle: &Cycle, buffers: &[Buffer]) -> String {
    let processes = list(cycle.processes.iter().map(|process| format!("P{process}")));
    let own = || cycle.buffers.iter().map(|&index| &buffers[index]);
    if own().all(|buffer| buffer.kind == BufferKind::InPlace) {
        return format!("cycle {processes}");
    }
    let verdict = match cycle.deadlocks {
        Some(true) => "sliding windows would deadlock",
        Some(false) => "sliding windows do not deadlock",
        None => "sliding windows may deadlock",
    };
    format!("cycle {processes} through {}: {verdict}", list(own().map(|buffer| &buffer.name)))
}
