//! Merging: puts whole tasks on cores so that the busiest has least, by branch and bound.

use crate::cost::Costs;
use crate::{Edge, Kind};

/// Tasks that go on one core together.
struct Item {
    tasks: Vec<usize>,
    ns: f64,
    /// With one iteration in flight.
    bytes: u64,
    on_caller: bool,
    /// The edges to and from items that are placed before it.
    edges: Vec<Edge>,
}

#[derive(Clone)]
struct Partial {
    cores: Vec<Option<usize>>,
    loads: Vec<f64>,
    bytes: Vec<u64>,
}

struct Search<'a> {
    costs: Costs<'a>,
    items: Vec<Item>,
    local_bytes: u64,
    steps_left: usize,
    best: Option<(f64, Vec<Option<usize>>)>,
}

/// A core under `cores` for each task that is `whole`. The first attempt puts the heaviest task on
/// the idlest core, and so on down; `steps` bounds the search for better.
pub fn pack(costs: Costs, whole: &[bool], cores: usize, steps: usize) -> Vec<Option<usize>> {
    let start =
        Partial { cores: vec![None; whole.len()], loads: vec![0.0; cores], bytes: vec![0; cores] };
    // What cannot fit is packed anyway, so that the caller can say how much it needs.
    let found = [costs.platform.local_bytes.unwrap_or(u64::MAX), u64::MAX].into_iter().find_map(
        |local_bytes| {
            let items = items(costs, whole);
            let steps_left = steps + items.len() + 1;
            let mut search = Search { costs, items, local_bytes, steps_left, best: None };
            search.extend(&start, 0, 0);
            search.best
        },
    );
    found.expect("the first attempt succeeds if memory is no limit").1
}

fn items(costs: Costs, whole: &[bool]) -> Vec<Item> {
    let graph = costs.graph;
    let mut items: Vec<Item> = Vec::new();
    for (index, task) in graph.tasks().iter().enumerate().filter(|&(index, _)| whole[index]) {
        let is_tight = graph.is_on_tight_cycle(index);
        let same = items.iter().position(|it| is_tight && graph.share_a_cycle(it.tasks[0], index));
        let position = same.unwrap_or_else(|| {
            items.push(Item { tasks: vec![], ns: 0.0, bytes: 0, on_caller: false, edges: vec![] });
            items.len() - 1
        });
        let item = &mut items[position];
        item.tasks.push(index);
        item.ns += costs.task_ns(index);
        let bytes = [task.state_bytes, task.scratch_bytes, task.bytes_out];
        item.bytes = bytes.into_iter().fold(item.bytes, u64::saturating_add);
        item.on_caller |= task.kind == Kind::OnCaller;
    }
    items.sort_by(|a, b| b.on_caller.cmp(&a.on_caller).then(b.ns.total_cmp(&a.ns)));

    let mut item_of = vec![None; whole.len()];
    for (position, item) in items.iter().enumerate() {
        item.tasks.iter().for_each(|&task| item_of[task] = Some(position));
    }
    for edge in graph.edges().iter().filter(|edge| edge.bytes > 0) {
        match (item_of[edge.from], item_of[edge.to]) {
            (Some(from), Some(to)) => items[from.max(to)].edges.push(*edge),
            (None, Some(to)) => items[to].ns += edge.bytes as f64 * costs.platform.byte_ns,
            _ => {}
        }
    }
    items
}

impl Search<'_> {
    /// Places the items from `next` on. The cores from `used` on are empty, and count as alike.
    fn extend(&mut self, partial: &Partial, next: usize, used: usize) {
        let busiest = partial.loads.iter().copied().fold(0.0, f64::max);
        if self.steps_left == 0 || self.best.as_ref().is_some_and(|best| busiest >= best.0) {
            return;
        }
        self.steps_left -= 1;
        let Some(item) = self.items.get(next) else {
            self.best = Some((busiest, partial.cores.clone()));
            return;
        };
        let choice = if item.on_caller { 1 } else { partial.loads.len().min(used + 1) };
        let has_room =
            |&core: &usize| partial.bytes[core].saturating_add(item.bytes) <= self.local_bytes;
        let mut cores: Vec<usize> = (0..choice).filter(has_room).collect();
        cores.sort_by(|&a, &b| partial.loads[a].total_cmp(&partial.loads[b]));
        for core in cores {
            if self.steps_left > 0 {
                self.extend(&self.place(partial, next, core), next + 1, used.max(core + 1));
            }
        }
    }

    fn place(&self, partial: &Partial, item: usize, core: usize) -> Partial {
        let (item, mut placed) = (&self.items[item], partial.clone());
        item.tasks.iter().for_each(|&task| placed.cores[task] = Some(core));
        placed.loads[core] += item.ns;
        placed.bytes[core] = placed.bytes[core].saturating_add(item.bytes);
        for edge in &item.edges {
            if let (Some(from), Some(to)) = (placed.cores[edge.from], placed.cores[edge.to]) {
                placed.loads[to] += self.costs.platform.transfer_ns(edge.bytes, from, to);
            }
        }
        placed
    }
}
