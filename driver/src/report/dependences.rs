//! A loop's dependence graph, at each level of detail.

use std::collections::{BTreeMap, BTreeSet};

use kpn_profile::{Certainty, Dependence, FAR, Place, SurveyedLoop};
use serde_json::{Value, json};

use super::layout::{self, Direction, Edge, Node, shorten};
use super::sources::{Line, Sources};

const MOST_DEPENDENCES: usize = 2000;
const MOST_EDGES: usize = 300;

#[derive(Clone, Copy)]
enum Level {
    Lines,
    Blocks,
    Functions,
    /// Each function that the loop calls takes in those that it calls in turn.
    Callers,
}

/// What the places of one node have in common. Lines sort as in the source.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Group<'a> {
    Line(Line),
    Block(Line, u32),
    Function(&'a str, usize),
    Caller(&'a str),
}

pub fn describe(of: &SurveyedLoop, sources: &mut Sources) -> Value {
    let mut all = distinct(&of.dependences);
    let total = all.len();
    all.truncate(MOST_DEPENDENCES);
    let mut graph = |level| graph(&all, &of.at, level, sources);
    let levels = json!({
        "lines": graph(Level::Lines),
        "blocks": graph(Level::Blocks),
        "functions": graph(Level::Functions),
        "callers": graph(Level::Callers),
    });
    let list = all.iter().map(|it| {
        json!({
            "variable": it.variable,
            "kind": it.kind,
            "from": sources.line(&it.from),
            "to": sources.line(&it.to),
            "carried": it.carried,
            "certainty": it.certainty,
            "distance": it.distances.map(distance),
            "bytes": it.bytes,
        })
    });
    json!({ "total": total, "list": list.collect::<Value>(), "levels": levels })
}

fn distance((least, most): (u64, u64)) -> String {
    let more = if most >= FAR { " or more" } else { "" };
    if least == most { format!("{most}{more}") } else { format!("{least} to {most}{more}") }
}

/// One for each dependence, with its best evidence. Those that stand in the way come first.
fn distinct(dependences: &[Dependence]) -> Vec<Dependence> {
    let mut best = BTreeMap::new();
    for it in dependences {
        let key = (&it.from, &it.to, &it.variable, it.kind, it.carried);
        let kept: &mut Dependence = best.entry(key).or_insert_with(|| it.clone());
        kept.certainty = kept.certainty.min(it.certainty);
        kept.distances = kept.distances.or(it.distances);
        kept.bytes = kept.bytes.max(it.bytes);
    }
    let mut all: Vec<_> = best.into_values().collect();
    all.sort_by_key(|it| (!it.carried, it.certainty, it.kind));
    all
}

fn function(place: &Place) -> &str {
    place.functions.first().map_or("unknown function", String::as_str)
}

fn group<'a>(place: &'a Place, at: &Place, level: Level, sources: &mut Sources) -> Group<'a> {
    let line = sources.line(place);
    match level {
        Level::Lines => Group::Line(line),
        Level::Blocks => {
            let (first, last) = sources.block(line);
            Group::Block((line.0, first), last)
        }
        Level::Functions => Group::Function(function(place), line.0),
        Level::Callers => {
            let called = place.functions.iter().rev().find(|name| !at.functions.contains(name));
            Group::Caller(called.map_or(function(place), String::as_str))
        }
    }
}

fn graph(all: &[Dependence], at: &Place, level: Level, sources: &mut Sources) -> Value {
    let mut places: BTreeMap<Group, BTreeSet<&Place>> = BTreeMap::new();
    let mut bundles: BTreeMap<(Group, Group, Certainty), Vec<usize>> = BTreeMap::new();
    let mut left_out = 0;
    for (number, it) in all.iter().enumerate() {
        let [from, to] = [&it.from, &it.to].map(|place| group(place, at, level, sources));
        let is_internal = from == to && !it.carried;
        let key = (from.clone(), to.clone(), it.certainty);
        if bundles.len() == MOST_EDGES && !bundles.contains_key(&key) {
            left_out += usize::from(!is_internal);
            continue;
        }
        places.entry(from).or_default().insert(&it.from);
        places.entry(to).or_default().insert(&it.to);
        if !is_internal {
            bundles.entry(key).or_default().push(number);
        }
    }
    let numbers: BTreeMap<&Group, usize> = places.keys().zip(0..).collect();
    let mut edges: Vec<_> = bundles.iter().collect();
    // The order within an iteration decides which way is down.
    edges.sort_by_key(|(_, members)| members.iter().all(|&number| all[number].carried));
    let edges = edges.into_iter().map(|((from, to, certainty), members)| {
        let carried = members.iter().any(|&number| all[number].carried);
        Edge {
            from: numbers[from],
            to: numbers[to],
            label: label(members.iter().map(|&number| &*all[number].variable), carried),
            facts: json!({ "certainty": certainty, "carried": carried, "members": members }),
        }
    });
    let nodes = places.iter().map(|(group, places)| node(group, places, sources));
    let mut graph = layout::arrange(nodes.collect(), edges.collect(), Direction::Down);
    graph["left_out"] = json!(left_out);
    graph
}

fn label<'a>(variables: impl Iterator<Item = &'a str>, carried: bool) -> String {
    let names: BTreeSet<_> = variables.filter(|name| !name.is_empty()).collect();
    // A local's name starts with its function's, for which there is no room.
    let first = shorten(names.first().and_then(|name| name.rsplit(':').next()).unwrap_or(""), 12);
    let more = if names.len() > 1 { format!(" +{}", names.len() - 1) } else { String::new() };
    format!("{}{first}{more}", if carried { "↻ " } else { "" })
}

fn node(group: &Group, places: &BTreeSet<&Place>, sources: &mut Sources) -> Node {
    let names: BTreeSet<&str> = places.iter().map(|place| function(place)).collect();
    let name = shorten(names.first().unwrap_or(&""), 24);
    let text = match *group {
        Group::Line((_, 0)) | Group::Block((_, 0), _) => "unknown line".into(),
        Group::Line(line) => shorten(&format!("{} {}", line.1, sources.text(line)), 26),
        Group::Block((_, first), last) => format!("{name} {first}-{last}"),
        Group::Function(..) => name,
        Group::Caller(caller) => match names.iter().filter(|&&name| name != caller).count() {
            0 => name,
            callees => format!("{} +{callees}", shorten(caller, 24)),
        },
    };
    let lines: BTreeSet<Line> = places.iter().map(|place| sources.line(place)).collect();
    Node { text: vec![text], facts: json!({ "lines": lines, "functions": names }) }
}
