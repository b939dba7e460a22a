//! Proposes ways to cut a region into a chain of tasks.
//!
//! The groups are put in a line, and a shortest-path search picks the cheapest cuts that keep each
//! serial task under a limit. Several lines and limits give several proposals.

use super::estimate::{HAND_OVER, TASK_COST, copy_cost, send_cost};
use super::groups::Groups;
use super::slices::Slicer;
use super::{ExitMode, TaskId};
use crate::{Dependences, ExitId, Kind, Memory, OUTER, Region, StmtId, Storage};
use cranelift_entity::{EntityRef, SecondaryMap};
use petgraph::Direction::Incoming;
use petgraph::graph::NodeIndex;
use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

/// The most of the work that one serial task should have.
const SERIAL_SHARES: [f64; 7] = [1.0, 0.7, 0.55, 0.4, 0.25, 0.12, 0.03];
/// The most of the work that should share a task with a device, which may have to wait.
const SHARE_BESIDE_DEVICE: f64 = 0.08;
/// The line is searched at about this many places.
const MOST_PLACES: usize = 256;

pub(super) fn candidates(
    region: &Region,
    memory: &Memory,
    slicer: &Slicer,
    dependences: &Dependences,
    groups: &Groups,
    exits: &SecondaryMap<ExitId, ExitMode>,
) -> Vec<SecondaryMap<StmtId, TaskId>> {
    let mut proposals = BTreeSet::new();
    let mut orders = [Last::Nothing, Last::Serial, Last::SerialAndUnbounded]
        .map(|last| line_up(region, slicer, groups, last))
        .to_vec();
    orders.dedup();
    if !region.cuts.is_empty() {
        orders.truncate(1);
    }
    // The line has recomputed work at its start, but the tasks that need it do it. Where that is
    // most of the work, one more search keeps it from crossing a cut.
    let recomputed = region.statements.keys().filter(|&id| slicer.is_recomputed(id));
    let is_most =
        recomputed.map(|id| region.weight(id)).sum::<f64>() > 0.8 * region.weight_of(OUTER);
    let extra = is_most.then(|| (&orders[0], true));
    for (order, counts_recomputing) in orders.iter().map(|order| (order, false)).chain(extra) {
        let mut place = SecondaryMap::new();
        for (index, &node) in order.iter().enumerate() {
            groups.graph[node].members.iter().for_each(|&member| place[member] = index);
        }
        let costs =
            cut_costs(region, memory, slicer, exits, &place, order.len(), counts_recomputing);
        let asked_for = region.cuts.iter().filter_map(|&position| {
            let before =
                region.statements.keys().filter(|&id| region.statements[id].position < position);
            let index =
                before.filter(|&id| !slicer.is_recomputed(id)).map(|id| place[id]).max()? + 1;
            (index < order.len() && costs[index].is_some()).then_some(index)
        });
        let asked_for: BTreeSet<usize> = asked_for.collect();
        let line = Line::new(region, memory, dependences, groups, order, &place, costs);
        for cuts in SERIAL_SHARES
            .iter()
            .filter_map(|&share| line.cheapest_cuts(share))
            .map(|cuts| Vec::from_iter(&asked_for | &BTreeSet::from_iter(cuts)))
            .filter(|cuts| !cuts.is_empty())
        {
            let task_of = |id| cuts.partition_point(|&cut| cut <= place[id]);
            proposals.insert(region.statements.keys().map(task_of).collect::<Vec<_>>());
        }
    }
    let owners = |tasks: Vec<usize>| {
        let mut owner = SecondaryMap::new();
        region.statements.keys().zip(tasks).for_each(|(id, task)| owner[id] = TaskId::new(task));
        owner
    };
    proposals.into_iter().map(owners).collect()
}

/// What a line puts off for as long as it can.
#[derive(Clone, Copy)]
enum Last {
    Nothing,
    Serial,
    /// An unbounded loop that feeds a serial group allows no cut between the two, so whatever
    /// stands there would be serial too.
    SerialAndUnbounded,
}

/// A topological order that follows the program, as cuts between its steps tend to be cheap.
fn line_up(region: &Region, slicer: &Slicer, groups: &Groups, last: Last) -> Vec<NodeIndex> {
    let graph = &groups.graph;
    let priority = |node: NodeIndex| {
        let owned = graph[node].members.iter().filter(|&&member| !slicer.is_recomputed(member));
        let position_of = |&member: &StmtId| region.statements[member].position;
        // No cut can come between an unbounded loop's parts, so none of them should come early.
        let unbounded =
            owned.clone().filter(|&&member| !slicer.is_bounded(member)).map(position_of).min();
        let position = unbounded.or(owned.map(position_of).min());
        let is_late = match last {
            Last::Nothing => false,
            Last::Serial => graph[node].serial,
            Last::SerialAndUnbounded => graph[node].serial || unbounded.is_some(),
        };
        Reverse((position.is_some() && is_late, position, node))
    };
    let mut waiting: Vec<usize> =
        graph.node_indices().map(|node| graph.neighbors_directed(node, Incoming).count()).collect();
    let mut ready: BinaryHeap<_> = graph.externals(Incoming).map(priority).collect();
    let mut order = Vec::new();
    while let Some(Reverse((_, _, node))) = ready.pop() {
        order.push(node);
        for next in graph.neighbors(node) {
            waiting[next.index()] -= 1;
            if waiting[next.index()] == 0 {
                ready.push(priority(next));
            }
        }
    }
    order
}

/// For each place, the cost of a cut just before it; `None` if no slot could hold what crosses.
fn cut_costs(
    region: &Region,
    memory: &Memory,
    slicer: &Slicer,
    exits: &SecondaryMap<ExitId, ExitMode>,
    place: &SecondaryMap<StmtId, usize>,
    length: usize,
    counts_recomputing: bool,
) -> Vec<Option<f64>> {
    // What only a late exit would hand to the host is in no task.
    let whole = slicer.slice(region, &SecondaryMap::new(), exits);
    let mut users: Vec<(usize, StmtId)> =
        (whole[TaskId::FIRST].runs.iter().copied().filter(|&id| !slicer.is_recomputed(id)))
            .chain(slicer.roots(region, exits))
            .map(|id| (place[id], id))
            .chain(
                region
                    .exits
                    .iter()
                    .filter(|&(id, _)| exits[id] == ExitMode::First)
                    .map(|(_, exit)| (length - 1, exit.branch)),
            )
            .collect();
    users.sort_unstable();

    // Changes in the cost, and in the number of unbounded values, from one place to the next.
    let mut steps = vec![(0.0, 0); length + 1];
    let mut crosses = |from: usize, to: usize, cost: f64, unbounded: i32| {
        if from < to {
            steps[from + 1] = (steps[from + 1].0 + cost, steps[from + 1].1 + unbounded);
            steps[to + 1] = (steps[to + 1].0 - cost, steps[to + 1].1 - unbounded);
        }
    };
    let mut seen = SecondaryMap::<StmtId, bool>::new();
    for (last_use, user) in users.into_iter().rev() {
        let mut work: Vec<StmtId> = region.inputs(user).collect();
        while let Some(value) = work.pop() {
            if std::mem::replace(&mut seen[value], true) {
                continue;
            }
            if slicer.is_recomputed(value) {
                if counts_recomputing {
                    crosses(place[value], last_use, region.weight(value), 0);
                }
                work.extend(region.inputs(value));
                continue;
            }
            work.extend(region.controls(value));
            let snapshot = (region.statements[value].kind == Kind::Snapshot)
                .then(|| memory.snapshots.iter().find(|s| s.statement == value))
                .flatten();
            let each = snapshot
                .map_or(send_cost(region, value), |snapshot| copy_cost(region, &snapshot.span));
            crosses(
                place[value],
                last_use,
                2.0 * each * region.frequency(value),
                (!slicer.is_bounded(value)).into(),
            );
        }
    }
    for cell in memory.cells.values().filter(|cell| matches!(cell.storage, Storage::Private { .. }))
    {
        let places = || cell.uses.iter().map(|used| place[used.statement]);
        if let (Some(first), Some(last), Some(span)) = (places().min(), places().max(), &cell.span)
        {
            crosses(first, last, copy_cost(region, span), 0);
        }
    }
    let mut sum = (0.0, 0);
    let cost = |(cost, unbounded): (f64, i32)| {
        sum = (sum.0 + cost, sum.1 + unbounded);
        (sum.1 == 0).then_some(sum.0.max(0.0))
    };
    steps.into_iter().map(cost).collect()
}

struct Line {
    /// The weight before each place.
    before: Vec<f64>,
    /// The weight before each place that is serial in any case.
    serial_before: Vec<f64>,
    /// The groups with a device before each place, and their weight.
    devices_before: Vec<(usize, f64)>,
    /// A task that starts at this place is serial once it reaches the given one...
    serial_from: Vec<usize>,
    /// ...and impossible once it reaches this one.
    split_from: Vec<usize>,
    /// Where the search may cut, with the cost; it starts with 0 and ends with the length.
    places: Vec<(usize, f64)>,
}

impl Line {
    fn new(
        region: &Region,
        memory: &Memory,
        dependences: &Dependences,
        groups: &Groups,
        order: &[NodeIndex],
        place: &SecondaryMap<StmtId, usize>,
        costs: Vec<Option<f64>>,
    ) -> Self {
        let length = order.len();
        let (mut serial_from, mut split_from) =
            (vec![length; length + 1], vec![length; length + 1]);
        for dependence in dependences.list.iter().filter(|dependence| dependence.carried) {
            let reach = if dependence.cause.needs_later_task() {
                &mut split_from
            } else {
                &mut serial_from
            };
            reach[place[dependence.from]] = reach[place[dependence.from]].min(place[dependence.to]);
        }
        // Claims are of no use to a task that is serial.
        if let Some(claim) = memory.claims.first() {
            let user = place[claim.uses[0].statement];
            let mut serial = serial_from[user..].iter().copied().min().unwrap_or(length);
            for start in (0..=user).rev() {
                serial = serial.min(serial_from[start]);
                split_from[start] = split_from[start].min(serial.max(user));
            }
        }
        let (mut before, mut serial_before) = (vec![0.0], vec![0.0]);
        let mut devices_before = vec![(0, 0.0)];
        for (index, &node) in order.iter().enumerate() {
            let group = &groups.graph[node];
            let (count, weight) = devices_before[index];
            devices_before.push(match region.devices_of(group.members.iter().copied()).len() {
                0 => (count, weight),
                _ => (count + 1, weight + group.weight),
            });
            before.push(before[index] + group.weight);
            serial_before
                .push(serial_before[index] + if group.serial { group.weight } else { 0.0 });
            let back = length - 1 - index;
            serial_from[back] = serial_from[back].min(serial_from[back + 1]);
            split_from[back] = split_from[back].min(split_from[back + 1]);
        }

        // The cheapest place in each stretch of the line, and the places beside serial groups.
        let allowed: Vec<(usize, f64)> =
            (1..length).filter_map(|index| Some((index, costs[index]?))).collect();
        let stretch = allowed.len().div_ceil(MOST_PLACES).max(1);
        let mut places: Vec<(usize, f64)> = allowed
            .chunks(stretch)
            .filter_map(|chunk| chunk.iter().copied().min_by(|a, b| a.1.total_cmp(&b.1)))
            .collect();
        let borders = |index: usize| {
            groups.graph[order[index - 1]].serial != groups.graph[order[index]].serial
        };
        places.extend(allowed.iter().filter(|(index, _)| borders(*index)).take(MOST_PLACES));
        places.extend([(0, 0.0), (length, 0.0)]);
        places.sort_by_key(|&(index, _)| index);
        places.dedup_by_key(|&mut (index, _)| index);
        Self { before, serial_before, devices_before, serial_from, split_from, places }
    }

    fn cheapest_cuts(&self, share: f64) -> Option<Vec<usize>> {
        let total = *self.before.last()?;
        let mut best: Vec<Option<(f64, usize)>> = vec![Some((0.0, 0))];
        for &(end, cut_cost) in &self.places[1..] {
            let via = |(index, so_far): (usize, &Option<(f64, usize)>)| {
                let start = self.places[index].0;
                let weight = self.before[end] - self.before[start];
                let mut cost = so_far.filter(|_| self.split_from[start] >= end)?.0
                    + cut_cost
                    + TASK_COST
                    + HAND_OVER * total;
                if self.serial_from[start] < end {
                    // Squared, so that an excess that cannot be avoided is still spread out.
                    let excess = (weight / total - share).max(0.0);
                    let needlessly_serial =
                        weight - (self.serial_before[end] - self.serial_before[start]);
                    cost += total * excess * (0.5 + excess) + 0.01 * needlessly_serial;
                }
                let (first, last) = (self.devices_before[start], self.devices_before[end]);
                if first.0 < last.0 && weight - (last.1 - first.1) > SHARE_BESIDE_DEVICE * total {
                    cost += total;
                }
                Some((cost, index))
            };
            best.push(best.iter().enumerate().filter_map(via).min_by(|a, b| a.0.total_cmp(&b.0)));
        }
        let mut cuts = Vec::new();
        let mut index = best.last()?.as_ref()?.1;
        while index > 0 {
            cuts.push(self.places[index].0);
            index = best[index]?.1;
        }
        cuts.reverse();
        Some(cuts)
    }
}
