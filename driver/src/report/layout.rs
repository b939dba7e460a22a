//! Positions for boxes and arrows, from the layered layout of `layout-rs`. The library sees only
//! sizes and numbers, never the user's text.

use layout::adt::dag::NodeHandle;
use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::{Point, Position, interpolate};
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use petgraph::algo::has_path_connecting;
use petgraph::graphmap::DiGraphMap;
use serde_json::{Value, json};

/// These follow the monospaced font that `style.css` gives to graphs.
const LETTER_WIDTH: f64 = 7.0;
const LINE_HEIGHT: f64 = 15.0;
/// How far an edge from a node to itself reaches out.
const LOOP_WIDTH: f64 = 32.0;

/// More edges take long to lay out, and give a picture that no panel can hold.
const MOST_LAYERED_EDGES: usize = 40;

/// `facts` is an object, which goes to the page with the geometry added.
pub struct Node {
    pub text: Vec<String>,
    pub facts: Value,
}

pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub label: String,
    pub facts: Value,
}

pub enum Direction {
    Down,
    Right,
}

pub fn shorten(text: &str, letters: usize) -> String {
    if text.chars().count() <= letters {
        return text.into();
    }
    text.chars().take(letters - 1).chain(['…']).collect()
}

/// A large graph gets no positions, and the page draws it as a column.
pub fn arrange(mut nodes: Vec<Node>, mut edges: Vec<Edge>, direction: Direction) -> Value {
    let is_layered = edges.len() <= MOST_LAYERED_EDGES;
    if is_layered {
        place_in_layers(&mut nodes, &mut edges, direction);
    }
    for node in &mut nodes {
        node.facts["text"] = json!(node.text);
    }
    for edge in &mut edges {
        edge.facts["ends"] = json!([edge.from, edge.to]);
        edge.facts["label"] = json!(edge.label);
    }
    json!({
        "layered": is_layered,
        "nodes": nodes.into_iter().map(|node| node.facts).collect::<Value>(),
        "edges": edges.into_iter().map(|edge| edge.facts).collect::<Value>(),
    })
}

/// Where edges form a cycle, the last of them points against the `direction`.
fn place_in_layers(nodes: &mut [Node], edges: &mut [Edge], direction: Direction) {
    let (orientation, onward) = match direction {
        Direction::Down => (Orientation::TopToBottom, Point::new(0.0, 12.0)),
        Direction::Right => (Orientation::LeftToRight, Point::new(12.0, 0.0)),
    };
    let mut graph = VisualGraph::new(orientation);
    let mut handles = Vec::new();
    for (number, Node { text, .. }) in nodes.iter().enumerate() {
        let letters = text.iter().map(|line| line.chars().count()).max().unwrap_or(0) as f64;
        let size =
            Point::new(letters * LETTER_WIDTH + 16.0, text.len() as f64 * LINE_HEIGHT + 10.0);
        let own = edges.iter().filter(|edge| (edge.from, edge.to) == (number, number));
        let reach = own.map(|edge| LOOP_WIDTH + label_width(edge)).fold(0.0, f64::max);
        handles.push(add_box(&mut graph, size, Point::new(24.0 + 2.0 * reach, 18.0)));
    }

    // A label is a box between the halves of its edge. The library's own labels can overlap, and
    // then it panics. Cycles are broken here, so that both halves point the same way.
    let (mut order, mut labels) = (DiGraphMap::<usize, ()>::new(), Vec::new());
    for edge in edges.iter_mut().filter(|edge| edge.from != edge.to) {
        let is_reversed =
            order.contains_node(edge.to) && has_path_connecting(&order, edge.to, edge.from, None);
        let (first, last) = if is_reversed { (edge.to, edge.from) } else { (edge.from, edge.to) };
        order.add_edge(first, last, ());
        let room = Point::new(label_width(edge) + 12.0, LINE_HEIGHT);
        let label = add_box(&mut graph, Point::splat(2.0), room);
        for (half, (from, to)) in
            [(handles[first], label), (label, handles[last])].iter().enumerate()
        {
            let number = 2 * labels.len() + half;
            graph.add_edge(Arrow::simple_with_properties("", number.to_string()), *from, *to);
        }
        edge.facts["reversed"] = json!(is_reversed);
        labels.push((edge, label));
    }
    let mut halves = Recorder(vec![Vec::new(); 2 * labels.len()]);
    if !nodes.is_empty() {
        graph.do_it(false, false, false, &mut halves);
    }

    for ((edge, label), halves) in labels.into_iter().zip(halves.0.chunks(2)) {
        let at = graph.pos(label).center();
        let (before, after) = (&halves[0][..halves[0].len() - 1], &halves[1][1..]);
        edge.facts["path"] = json!(outline(&[before, &[(at.sub(onward), at)], after].concat()));
        edge.facts["label_at"] = json!([at.x, at.y].map(whole));
    }
    for (number, (node, &handle)) in nodes.iter_mut().zip(&handles).enumerate() {
        let (corner, size) = (graph.pos(handle).bbox(false).0, graph.pos(handle).size(false));
        node.facts["box"] = json!([corner.x, corner.y, size.x, size.y].map(whole));
        let own = edges.iter_mut().filter(|edge| (edge.from, edge.to) == (number, number));
        place_loops(own.collect(), corner.add(Point::new(size.x, size.y / 2.0)));
    }
}

fn add_box(graph: &mut VisualGraph, size: Point, margin: Point) -> NodeHandle {
    let (shape, look) = (ShapeKind::new_box(""), StyleAttr::simple());
    let mut element = Element::create(shape, look, graph.orientation(), size);
    // The library nudges bends by whole distances, and panics if two then coincide.
    let margin = margin.add(Point::splat(0.137));
    element.pos = Position::new(Point::zero(), size, Point::zero(), margin);
    graph.add_node(element)
}

/// As SVG's path data.
fn outline(curve: &[(Point, Point)]) -> String {
    let step = |(step, (a, b)): (usize, &(Point, Point))| {
        let (before, between) = [("M", "C"), (" ", " "), ("S", " ")][step.min(2)];
        let [ax, ay, bx, by] = [a.x, a.y, b.x, b.y].map(whole);
        format!("{before}{ax},{ay}{between}{bx},{by}")
    };
    curve.iter().enumerate().map(step).collect()
}

fn label_width(edge: &Edge) -> f64 {
    edge.label.chars().count() as f64 * LETTER_WIDTH
}

/// Nests a node's edges to itself at its right side. The library would run them over their labels.
fn place_loops(edges: Vec<&mut Edge>, side: Point) {
    let middle = (edges.len() as f64 - 1.0) / 2.0;
    for (nth, edge) in (0..).map(f64::from).zip(edges) {
        let (half, reach) = (5.0 + 3.0 * nth, 24.0 + 8.0 * nth);
        let [x, out, top, bottom] =
            [side.x, side.x + reach, side.y - half, side.y + half].map(whole);
        let (above, below) = (top - 6, bottom + 6);
        edge.facts["path"] = json!(format!("M{x},{top}C{out},{above} {out},{below} {x},{bottom}"));
        let label_x = side.x + LOOP_WIDTH + label_width(edge) / 2.0;
        edge.facts["label_at"] = json!([label_x, side.y + 11.0 * (nth - middle)].map(whole));
    }
}

fn whole(coordinate: f64) -> i64 {
    coordinate.round() as i64
}

/// The curve of each numbered arrow: its start and a control point, and then for each further
/// point a control point and the point.
struct Recorder(Vec<Vec<(Point, Point)>>);

impl RenderBackend for Recorder {
    fn draw_arrow(
        &mut self,
        path: &[(Point, Point)],
        _: bool,
        _: (bool, bool),
        _: &StyleAttr,
        number: Option<String>,
        _: &str,
    ) {
        let Some(number) = number.and_then(|number| number.parse::<usize>().ok()) else { return };
        // The library's control points suit wider margins than ours.
        let nearer = |control, point| interpolate(control, point, 0.4);
        let start = (path[0].0, nearer(path[0].1, path[0].0));
        let rest = path[1..].iter().map(|&(control, point)| (nearer(control, point), point));
        self.0[number] = [start].into_iter().chain(rest).collect();
    }

    fn draw_text(&mut self, _: Point, _: &str, _: &StyleAttr) {}

    fn draw_rect(
        &mut self,
        _: Point,
        _: Point,
        _: &StyleAttr,
        _: Option<String>,
        _: Option<ClipHandle>,
    ) {
    }

    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With cycles, parallel edges, edges to themselves and lone nodes.
    #[test]
    fn every_edge_of_a_random_graph_is_placed() {
        let mut state = 1_usize;
        let mut below = |limit: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) % limit
        };
        for round in 0..200 {
            let count = 1 + below(12);
            let nodes = (0..count).map(|_| Node { text: vec!["node".into()], facts: json!({}) });
            let edges = (0..below(25)).map(|_| Edge {
                from: below(count),
                to: below(count),
                label: "x".repeat(below(8)),
                facts: json!({}),
            });
            let direction = if round % 2 == 0 { Direction::Down } else { Direction::Right };
            let graph = arrange(nodes.collect(), edges.collect(), direction);
            for edge in graph["edges"].as_array().unwrap() {
                assert!(edge["path"].is_string() && edge["label_at"].is_array(), "{edge}");
            }
        }
    }
}
