//! Drawings for Graphviz.

use std::collections::HashSet;

use crate::sdf3::format_list;
use crate::{Capacities, Cycle, Graph};

/// Longer rate lists are cut short, as they would swamp the drawing.
const LIST_WIDTH: usize = 24;

/// Draws `graph` with any `capacities` on its channels and `cycle` in red.
/// A double border stands for a self-edge.
pub fn write(graph: &Graph, capacities: &Capacities, cycle: Option<&Cycle>) -> String {
    let red_actors: HashSet<_> = cycle.iter().flat_map(|cycle| &cycle.actors).collect();
    let waits = cycle.iter().flat_map(|cycle| &cycle.waits);
    let red_channels: HashSet<_> = waits.map(|wait| wait.link.channel()).collect();
    let colour = |red: bool| if red { ", color=red, penwidth=2" } else { "" };

    let mut text = format!("digraph {} {{\n  rankdir=LR;\n", quoted(graph.name()));
    for ((id, actor), serial) in graph.actors().zip(graph.serial_actors()) {
        let label = quoted(&format!("{}\ntime {}", actor.name, short_list(&actor.durations)));
        let borders = 1 + u8::from(serial);
        let colour = colour(red_actors.contains(&id));
        text += &format!("  a{} [label={label}, peripheries={borders}{colour}];\n", id.0);
    }
    for (id, channel) in graph.channels().filter(|(_, channel)| !channel.is_self_edge()) {
        let (produce, consume) = (short_list(&channel.produce), short_list(&channel.consume));
        let mut label = format!("{}\n{produce} : {consume}", channel.name);
        if channel.initial_tokens > 0 {
            label += &format!("\ntokens {}", channel.initial_tokens);
        }
        if let Some(capacity) = capacities.get(&id) {
            label += &format!("\ncapacity {capacity}");
        }
        let (source, target) = (channel.source.0, channel.target.0);
        let colour = colour(red_channels.contains(&id));
        text += &format!("  a{source} -> a{target} [label={}{colour}];\n", quoted(&label));
    }
    text + "}\n"
}

fn short_list(values: &[u64]) -> String {
    let list = format_list(values);
    match list.get(..LIST_WIDTH).and_then(|start| start.rsplit_once(',')) {
        Some((start, _)) => format!("{start},..."),
        None => list,
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
