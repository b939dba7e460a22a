//! The statements that no cut can separate: the cycles of the dependence graph.

use crate::{Dependence, Region, StmtId};
use cranelift_entity::{EntityRef, SecondaryMap};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Reversed, Walker};

#[derive(Default)]
pub(super) struct Group {
    pub members: Vec<StmtId>,
    pub weight: f64,
    /// It carries something from unit to unit.
    pub serial: bool,
}

pub(super) struct Groups {
    /// Acyclic; an edge leads to a group that must not come earlier.
    pub graph: DiGraph<Group, ()>,
    of: SecondaryMap<StmtId, NodeIndex>,
}

impl Groups {
    pub fn new<'a>(
        region: &Region,
        dependences: impl IntoIterator<Item = &'a Dependence> + Clone,
    ) -> Self {
        let mut statements = DiGraph::<(), ()>::new();
        for _ in region.statements.keys() {
            statements.add_node(());
        }
        statements.extend_with_edges(
            dependences.clone().into_iter().map(|d| (d.from.as_u32(), d.to.as_u32())),
        );

        let mut graph = DiGraph::new();
        let mut of = SecondaryMap::new();
        // Kosaraju's algorithm, as petgraph's Tarjan recurses and a long chain would overflow.
        for component in petgraph::algo::kosaraju_scc(&statements) {
            let members: Vec<StmtId> =
                component.iter().map(|node| StmtId::new(node.index())).collect();
            let weight = members.iter().map(|&member| region.weight(member)).sum();
            let node = graph.add_node(Group { members, weight, serial: false });
            graph[node].members.iter().for_each(|&member| of[member] = node);
        }
        let mut edges = Vec::new();
        for dependence in dependences {
            match (of[dependence.from], of[dependence.to]) {
                (from, to) if from == to => graph[from].serial |= dependence.carried,
                edge => edges.push(edge),
            }
        }
        edges.sort_unstable();
        edges.dedup();
        graph.extend_with_edges(edges);
        Self { graph, of }
    }

    pub fn of(&self, statement: StmtId) -> NodeIndex {
        self.of[statement]
    }

    /// `statement` and everything that it depends on.
    pub fn ancestors(&self, statement: StmtId) -> Vec<StmtId> {
        let reversed = Reversed(&self.graph);
        Dfs::new(reversed, self.of[statement])
            .iter(reversed)
            .flat_map(|node| self.graph[node].members.clone())
            .collect()
    }

    pub fn heaviest_serial(&self) -> Option<NodeIndex> {
        let serial = self.graph.node_indices().filter(|&node| self.graph[node].serial);
        serial.max_by(|&a, &b| self.graph[a].weight.total_cmp(&self.graph[b].weight))
    }
}
