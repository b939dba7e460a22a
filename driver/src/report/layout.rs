//! Positions for boxes and arrows, from the layered layout of `layout-rs`. The library sees only
//! sizes and numbers, never the user's text.

use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::{Point, Position};
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use serde_json::{Value, json};

/// These follow the monospaced font that `style.css` gives to graphs.
const LETTER_WIDTH: f64 = 7.0;
const LINE_HEIGHT: f64 = 15.0;
const LABEL_FONT: usize = 7;
/// How far an edge from a node to itself reaches out.
const LOOP_WIDTH: f64 = 32.0;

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

/// Where edges form a cycle, the last of them points against the `direction`.
pub fn arrange(mut nodes: Vec<Node>, mut edges: Vec<Edge>, direction: Direction) -> Value {
    let (orientation, margin) = match direction {
        Direction::Down => (Orientation::TopToBottom, Point::new(24.0, 12.0)),
        Direction::Right => (Orientation::LeftToRight, Point::new(20.0, 24.0)),
    };
    let mut graph = VisualGraph::new(orientation);
    let mut handles = Vec::new();
    for (number, Node { text, .. }) in nodes.iter().enumerate() {
        let letters = text.iter().map(|line| line.chars().count()).max().unwrap_or(0) as f64;
        let size =
            Point::new(letters * LETTER_WIDTH + 16.0, text.len() as f64 * LINE_HEIGHT + 10.0);
        let shape = ShapeKind::new_box("");
        let mut element = Element::create(shape, StyleAttr::simple(), orientation, size);
        let own = edges.iter().filter(|edge| (edge.from, edge.to) == (number, number));
        let reach = own.map(|edge| LOOP_WIDTH + label_width(edge)).fold(0.0, f64::max);
        let margin = margin.add(Point::new(2.0 * reach, 0.0));
        element.pos = Position::new(Point::zero(), size, Point::zero(), margin);
        handles.push(graph.add_node(element));
    }
    for (number, edge) in edges.iter().enumerate().filter(|(_, edge)| edge.from != edge.to) {
        // A label's stand-in is its edge's number, padded to the same width.
        let stand_in = format!("{number:0width$}", width = edge.label.chars().count() + 1);
        let mut arrow = Arrow::simple_with_properties(&stand_in, number.to_string());
        arrow.look.font_size = LABEL_FONT;
        graph.add_edge(arrow, handles[edge.from], handles[edge.to]);
    }
    if !nodes.is_empty() {
        graph.do_it(false, false, false, &mut Recorder(&mut edges));
    }
    for (number, (node, &handle)) in nodes.iter_mut().zip(&handles).enumerate() {
        let (corner, size) = (graph.pos(handle).bbox(false).0, graph.pos(handle).size(false));
        node.facts["box"] = json!([corner.x, corner.y, size.x, size.y].map(whole));
        node.facts["text"] = json!(node.text);
        let own = edges.iter_mut().filter(|edge| (edge.from, edge.to) == (number, number));
        place_loops(own.collect(), corner.add(Point::new(size.x, size.y / 2.0)));
    }
    for edge in &mut edges {
        edge.facts["ends"] = json!([edge.from, edge.to]);
        edge.facts["label"] = json!(edge.label);
    }
    json!({
        "nodes": nodes.into_iter().map(|node| node.facts).collect::<Value>(),
        "edges": edges.into_iter().map(|edge| edge.facts).collect::<Value>(),
    })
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

/// Notes where the library would have drawn each edge and label.
struct Recorder<'a>(&'a mut [Edge]);

impl Recorder<'_> {
    fn facts(&mut self, number: &str) -> Option<&mut Value> {
        Some(&mut self.0.get_mut(number.parse::<usize>().ok()?)?.facts)
    }
}

impl RenderBackend for Recorder<'_> {
    fn draw_arrow(
        &mut self,
        path: &[(Point, Point)],
        _: bool,
        (is_reversed, _): (bool, bool),
        _: &StyleAttr,
        number: Option<String>,
        _: &str,
    ) {
        let Some(facts) = number.and_then(|number| self.facts(&number)) else { return };
        let mut outline = String::new();
        for (step, (a, b)) in path.iter().enumerate() {
            let (before, between) = [("M", "C"), (" ", " "), ("S", " ")][step.min(2)];
            let [ax, ay, bx, by] = [a.x, a.y, b.x, b.y].map(whole);
            outline += &format!("{before}{ax},{ay}{between}{bx},{by}");
        }
        facts["path"] = json!(outline);
        facts["reversed"] = json!(is_reversed);
    }

    fn draw_text(&mut self, at: Point, text: &str, _: &StyleAttr) {
        if let Some(facts) = self.facts(text) {
            facts["label_at"] = json!([at.x, at.y].map(whole));
        }
    }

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
