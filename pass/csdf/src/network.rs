//! The form that the algorithms run on: some of the actors, with data and space alike as edges.

use std::ops::Range;

use num_integer::Integer;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::rates::Rates;
use crate::{ActorId, Budget, Error, Link};

/// What building and splitting a network costs for each node and edge.
const STEPS_PER_ELEMENT: u64 = 40;

#[derive(Clone, Copy)]
pub(crate) struct Node<'m> {
    pub actor: ActorId,
    pub durations: &'m [u64],
    pub serial: bool,
    /// Passes through all the phases in one round.
    pub cycles: u64,
}

impl Node<'_> {
    pub fn firings(&self) -> usize {
        self.cycles as usize * self.durations.len()
    }

    pub fn duration(&self, firing: usize) -> u64 {
        self.durations[firing % self.durations.len()]
    }

    pub fn phase_after(&self, phase: usize) -> usize {
        if phase + 1 == self.durations.len() { 0 } else { phase + 1 }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Edge<'m> {
    pub link: Link,
    pub source: usize,
    pub target: usize,
    pub produce: &'m Rates<'m>,
    pub consume: &'m Rates<'m>,
    pub tokens: u64,
}

/// A *round* is the shortest run after which every edge holds its initial tokens again. For a part
/// of the graph that can be far shorter than an iteration.
pub(crate) struct Network<'m> {
    pub nodes: Vec<Node<'m>>,
    /// Sorted by target.
    pub edges: Vec<Edge<'m>>,
    pub rounds_per_iteration: u64,
    /// Per node, indices into `edges`.
    pub inputs: Vec<Range<usize>>,
    pub outputs: Vec<Vec<usize>>,
}

impl<'m> Network<'m> {
    /// The `cycles` of the nodes must make up one iteration when run `repeats` times.
    pub fn new(mut nodes: Vec<Node<'m>>, mut edges: Vec<Edge<'m>>, repeats: u64) -> Self {
        let common = nodes.iter().fold(0, |common, node| node.cycles.gcd(&common)).max(1);
        for node in &mut nodes {
            node.cycles /= common;
        }
        edges.sort_by_key(|edge| edge.target);
        let first_input = |node| edges.partition_point(|edge| edge.target < node);
        let inputs =
            (0..nodes.len()).map(|node| first_input(node)..first_input(node + 1)).collect();
        let mut outputs = vec![Vec::new(); nodes.len()];
        for (index, edge) in edges.iter().enumerate() {
            outputs[edge.source].push(index);
        }
        Self { nodes, edges, rounds_per_iteration: repeats * common, inputs, outputs }
    }

    /// The strongly connected components that have an edge. Every cycle of waits lies in one.
    pub fn components(&self, budget: &mut Budget) -> Result<Vec<Network<'m>>, Error> {
        budget.spend(STEPS_PER_ELEMENT * (self.nodes.len() + self.edges.len()) as u64)?;
        let ends = |edge: &Edge| (NodeIndex::new(edge.source), NodeIndex::new(edge.target));
        let shape = DiGraph::<(), ()>::from_edges(self.edges.iter().map(ends));
        let groups = petgraph::algo::kosaraju_scc(&shape);

        let mut place = vec![(0, 0); self.nodes.len()];
        for (group, members) in groups.iter().enumerate() {
            for (position, node) in members.iter().enumerate() {
                place[node.index()] = (group, position);
            }
        }
        let mut inner_edges = vec![Vec::new(); groups.len()];
        for edge in &self.edges {
            let ((group, source), (other, target)) = (place[edge.source], place[edge.target]);
            if group == other {
                inner_edges[group].push(Edge { source, target, ..*edge });
            }
        }
        let cyclic = groups.iter().zip(inner_edges).filter(|(_, edges)| !edges.is_empty());
        let components = cyclic.map(|(members, edges)| {
            let nodes = members.iter().map(|node| self.nodes[node.index()]).collect();
            Network::new(nodes, edges, self.rounds_per_iteration)
        });
        Ok(components.collect())
    }
}
