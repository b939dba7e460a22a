//! Chooses each buffer's kind of window, and a capacity with which no process waits for ever.
//!
//! A buffer needs room for its largest write window beside its largest read window. Where two
//! routes lead from one process to another, it must also hold what the quicker route gets ahead by.

use super::buffers::Draft;
use super::channels::Link;
use super::counts::{at_most, larger};
use super::cycles::delays;
use super::model::Model;
use super::windows::Leads;
use super::{Buffer, BufferKind, Cycle, wording};
use crate::Poly;
use petgraph::unionfind::UnionFind;
use std::collections::{BTreeMap, BTreeSet};

pub(super) fn settle(
    model: &Model,
    mut drafts: Vec<Draft>,
    links: &[Link],
    cycles: &[Cycle],
    processes: usize,
) -> Vec<Buffer> {
    for (index, Draft { buffer, .. }) in drafts.iter_mut().enumerate() {
        let may_block =
            |cycle: &Cycle| cycle.buffers.contains(&index) && cycle.deadlocks != Some(false);
        buffer.kind = match buffer.single_assignment {
            _ if links.iter().all(|link| link.array != Some(index)) => BufferKind::External,
            Some(false) => BufferKind::InPlace,
            _ if cycles.iter().any(may_block) => BufferKind::Overlapping,
            _ => BufferKind::Sliding,
        };
    }
    let routes = Routes::new(&drafts, links, processes);
    let capacity = |(index, draft): (usize, &Draft)| {
        let needed = match draft.buffer.kind {
            BufferKind::External => return None,
            BufferKind::InPlace | BufferKind::Overlapping => None,
            BufferKind::Sliding => match routes.ring_around(index) {
                None => side_by_side(draft),
                Some(ring) => in_step(draft, &ring, &drafts).map(Poly::from),
            },
        };
        needed.map(|count| at_most(count, &draft.locations)).or(draft.locations.clone())
    };
    let capacities: Vec<Option<Poly>> = drafts.iter().enumerate().map(capacity).collect();
    let finish = |(draft, capacity): (Draft, Option<Poly>)| Buffer {
        capacity: capacity.map(|count| wording::quantity(model, &count, 1)),
        ..draft.buffer
    };
    drafts.into_iter().zip(capacities).map(finish).collect()
}

fn side_by_side(draft: &Draft) -> Option<Poly> {
    let largest = |ports: &BTreeMap<usize, Option<Leads>>| {
        ports.values().try_fold(Poly::default(), |most, leads| larger(most, leads.as_ref()?.size()))
    };
    Some(largest(&draft.writing)? + largest(&draft.reading)?)
}

/// What `draft` holds if the processes on `ring` step together, each starting as soon as it can.
fn in_step(draft: &Draft, ring: &BTreeSet<Option<usize>>, drafts: &[Draft]) -> Option<i128> {
    let is_sliding = |draft: &&Draft| draft.buffer.kind == BufferKind::Sliding;
    let ring: Vec<&Draft> = ring
        .iter()
        .map(|&index| Some(&drafts[index?]).filter(is_sliding))
        .collect::<Option<_>>()?;
    let delays = delays(&ring, |_| true)?;
    let mut starts: BTreeMap<usize, i128> = BTreeMap::new();
    let start = |starts: &BTreeMap<_, _>, process| starts.get(&process).copied().unwrap_or(0);
    // Delays add up to less than 0 around any cycle, so a longest path takes each at most once.
    for _ in 0..delays.len() {
        for (&(reader, writer), delay) in &delays {
            starts.insert(reader, start(&starts, reader).max(start(&starts, writer) + delay));
        }
    }
    let mut most = 1;
    for (&writer, writing) in &draft.writing {
        for (&reader, reading) in &draft.reading {
            let span = writing.as_ref()?.lead_in.clone() + &reading.as_ref()?.lead_out;
            // One more than they span, so that writer and reader can work at once.
            let held = span.as_constant()? + start(&starts, reader) - start(&starts, writer) + 2;
            most = most.max(held);
        }
    }
    Some(most)
}

/// Processes and the buffers and values between them, as a graph without directions.
struct Routes {
    /// The index of a buffer or `None` for a value, its node, and a process at it.
    edges: Vec<(Option<usize>, usize, usize)>,
    nodes: usize,
}

impl Routes {
    fn new(drafts: &[Draft], links: &[Link], processes: usize) -> Self {
        let mut edges = BTreeSet::new();
        for (index, draft) in drafts.iter().enumerate() {
            if draft.buffer.kind != BufferKind::External {
                let users = draft.writing.keys().chain(draft.reading.keys());
                edges.extend(users.map(|&process| (Some(index), processes + index, process)));
            }
        }
        let mut nodes = processes + drafts.len();
        for link in links.iter().filter(|link| link.array.is_none()) {
            edges.extend([link.producer, link.consumer].map(|process| (None, nodes, process)));
            nodes += 1;
        }
        let mut routes = Self { edges: edges.into_iter().collect(), nodes };
        let has_detour = |&skipped: &(_, usize, usize)| {
            routes.joined(|edge| edge != skipped).equiv(skipped.1, skipped.2)
        };
        routes.edges = routes.edges.iter().copied().filter(has_detour).collect();
        routes
    }

    fn joined(&self, counts: impl Fn((Option<usize>, usize, usize)) -> bool) -> UnionFind<usize> {
        let mut sets = UnionFind::new(self.nodes);
        for &(_, node, process) in self.edges.iter().filter(|&&edge| counts(edge)) {
            sets.union(node, process);
        }
        sets
    }

    /// The carriers on the closed routes that `buffer` is tied to, if there are any.
    fn ring_around(&self, buffer: usize) -> Option<BTreeSet<Option<usize>>> {
        let &(_, own, _) = self.edges.iter().find(|edge| edge.0 == Some(buffer))?;
        let sets = self.joined(|_| true);
        Some(self.edges.iter().filter(|edge| sets.equiv(edge.1, own)).map(|edge| edge.0).collect())
    }
}
