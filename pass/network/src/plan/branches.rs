//! Frees the branches of a fork and join from each other. Cuts along a line leave the light work
//! before the fork with the first branch, and the pieces of the join with the later ones.

use super::TaskId;
use super::groups::Groups;
use crate::{Region, StmtId};
use cranelift_entity::{EntityRef, SecondaryMap};
use petgraph::Direction::{self, Incoming, Outgoing};
use petgraph::graph::NodeIndex;
use std::collections::BTreeSet;

/// Of the unit's work. A group with less goes wherever it is least in the way.
const LEAST_HEAVY_SHARE: f64 = 0.04;

/// Other owners, under which some tasks need no longer wait for an earlier one. `None` if there are
/// no such tasks.
pub(super) fn free(
    region: &Region,
    groups: &Groups,
    owner: &SecondaryMap<StmtId, TaskId>,
) -> Option<SecondaryMap<StmtId, TaskId>> {
    let graph = &groups.graph;
    let order = petgraph::algo::toposort(graph, None).ok()?;
    let total: f64 = graph.node_weights().map(|group| group.weight).sum();
    let is_heavy = |node: NodeIndex| graph[node].weight >= LEAST_HEAVY_SHARE * total;
    let mut place: Vec<usize> =
        graph.node_weights().map(|it| owner[it.members[0]].index()).collect();
    let count = place.iter().max()? + 1;

    // The tasks of the heavy groups that each group comes after, or before.
    let reached = |order: &mut dyn Iterator<Item = &NodeIndex>, side: Direction| {
        let mut found = vec![BTreeSet::new(); order.size_hint().0];
        for &node in order {
            for next in graph.neighbors_directed(node, side) {
                let more = found[next.index()].clone();
                found[node.index()]
                    .extend(more.into_iter().chain(is_heavy(next).then(|| place[next.index()])));
            }
        }
        found
    };
    let (after, before) =
        (reached(&mut order.iter(), Incoming), reached(&mut order.iter().rev(), Outgoing));
    let mut follows: Vec<Option<BTreeSet<usize>>> = vec![None; count];
    for &node in order.iter().filter(|&&node| is_heavy(node)) {
        follows[place[node.index()]].get_or_insert_default().extend(&after[node.index()]);
    }
    let are_apart = |early: usize, late: usize| {
        early < late
            && follows[early].is_some()
            && follows[late].as_ref().is_some_and(|tasks| !tasks.contains(&early))
    };
    let light = || order.iter().copied().filter(|&node| !is_heavy(node));
    let own = place.clone();
    let forks =
        light().filter(|it| before[it.index()].iter().any(|&to| are_apart(own[it.index()], to)));
    let joins =
        light().filter(|it| after[it.index()].iter().any(|&from| are_apart(from, own[it.index()])));

    let mut is_fork = vec![false; place.len()];
    for node in forks {
        let sources = graph.neighbors_directed(node, Incoming);
        place[node.index()] = sources.map(|it| place[it.index()]).max().unwrap_or(0);
        is_fork[node.index()] = true;
    }
    for node in joins.rev().filter(|node| !is_fork[node.index()]) {
        place[node.index()] =
            graph.neighbors(node).map(|it| place[it.index()]).min().unwrap_or(count);
    }
    let mut freed = SecondaryMap::new();
    region.statements.keys().for_each(|id| freed[id] = TaskId::new(place[groups.of(id).index()]));
    (place != own).then_some(freed)
}
