//! What is mapped: tasks that each fire once an iteration, and the waits between them.

use crate::{Error, Front};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

/// No time is shorter, so that every period is above 0.
const SHORTEST_NS: f64 = 1e-6;
const LONGEST_NS: f64 = 1e13;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Carries state from each iteration to the next.
    Serial,
    /// Serial, and on core 0.
    OnCaller,
    Replicable,
    /// Takes all cores in turn, each batch a tile behind the one before. Without a shape, tiles
    /// count as arbitrarily small.
    Wavefront(Option<Front>),
}

#[derive(Clone, Debug)]
pub struct Task {
    pub name: String,
    pub kind: Kind,
    /// Of one iteration.
    pub time_ns: f64,
    /// What each iteration leaves in its slot.
    pub bytes_out: u64,
    /// What each batch needs in its slot besides.
    pub scratch_bytes: u64,
    /// Held once by each core that runs the task.
    pub state_bytes: u64,
}

impl Task {
    pub fn new(name: &str, kind: Kind, time_ns: f64) -> Self {
        Self { name: name.into(), kind, time_ns, bytes_out: 0, scratch_bytes: 0, state_bytes: 0 }
    }

    pub fn serial(name: &str, time_ns: f64) -> Self {
        Self::new(name, Kind::Serial, time_ns)
    }

    pub fn on_caller(name: &str, time_ns: f64) -> Self {
        Self::new(name, Kind::OnCaller, time_ns)
    }

    pub fn replicable(name: &str, time_ns: f64) -> Self {
        Self::new(name, Kind::Replicable, time_ns)
    }

    pub fn is_serial(&self) -> bool {
        matches!(self.kind, Kind::Serial | Kind::OnCaller)
    }

    pub fn is_wavefront(&self) -> bool {
        matches!(self.kind, Kind::Wavefront(_))
    }
}

/// Iteration `i` of `to` waits for all iterations of `from` up to `i - distance`, and reads `bytes`.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub distance: u64,
    pub bytes: u64,
}

impl Edge {
    pub fn new(from: usize, to: usize, bytes: u64) -> Self {
        Self { from, to, distance: 0, bytes }
    }

    pub(crate) fn is_feedback(&self) -> bool {
        self.from >= self.to
    }
}

/// Tasks are in the order of the sequential program, so an edge that leads back has a distance.
#[derive(Clone, Debug)]
pub struct Graph {
    tasks: Vec<Task>,
    edges: Vec<Edge>,
    /// For each task, a number that it shares with those on a cycle with it.
    components: Vec<usize>,
}

impl Graph {
    pub const MOST_TASKS: usize = 256;
    pub const MOST_EDGES: usize = 4096;

    pub fn new(tasks: Vec<Task>, edges: Vec<Edge>) -> Result<Self, Error> {
        let refuse = |message: String| Err(Error::Input(message));
        if !(1..=Self::MOST_TASKS).contains(&tasks.len()) || edges.len() > Self::MOST_EDGES {
            let (tasks, edges) = (Self::MOST_TASKS, Self::MOST_EDGES);
            return refuse(format!("a network has 1 to {tasks} tasks and at most {edges} edges"));
        }
        if let Some(task) = tasks.iter().find(|task| !(0.0..=LONGEST_NS).contains(&task.time_ns)) {
            return refuse(format!("the time of {} is not 0 to {LONGEST_NS:e} ns", task.name));
        }
        for edge in &edges {
            let (Some(from), Some(to)) = (tasks.get(edge.from), tasks.get(edge.to)) else {
                return refuse("an edge names a task that does not exist".into());
            };
            if edge.is_feedback() && edge.distance == 0 {
                let (from, to) = (&from.name, &to.name);
                return refuse(format!("the edge from {from} back to {to} needs a distance"));
            }
        }
        Ok(Self::unchecked(tasks, edges))
    }

    /// Each task reads what the one before it leaves.
    pub fn chain(tasks: Vec<Task>) -> Result<Self, Error> {
        let edges = links(&tasks);
        Self::new(tasks, edges)
    }

    pub(crate) fn unchecked(mut tasks: Vec<Task>, edges: Vec<Edge>) -> Self {
        tasks.iter_mut().for_each(|task| task.time_ns = task.time_ns.max(SHORTEST_NS));
        let pairs = edges.iter().map(|edge| (edge.from as u32, edge.to as u32));
        let mut components: Vec<usize> = (0..tasks.len()).collect();
        for members in kosaraju_scc(&DiGraph::<(), ()>::from_edges(pairs)) {
            members.iter().for_each(|member| components[member.index()] = members[0].index());
        }
        Self { tasks, edges, components }
    }

    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }

    /// Of one iteration of the sequential program.
    pub fn work_ns(&self) -> f64 {
        self.tasks.iter().map(|task| task.time_ns).sum()
    }

    pub(crate) fn feedback(&self) -> impl Iterator<Item = &Edge> {
        self.edges.iter().filter(|edge| edge.is_feedback())
    }

    pub(crate) fn share_a_cycle(&self, a: usize, b: usize) -> bool {
        self.components[a] == self.components[b]
    }

    /// Whether the task is on cycles that all close in the very next iteration.
    pub(crate) fn is_on_tight_cycle(&self, task: usize) -> bool {
        let closing = self.feedback().filter(|e| self.share_a_cycle(e.from, e.to));
        closing.filter(|e| self.share_a_cycle(e.to, task)).map(|e| e.distance).max() == Some(1)
    }
}

fn links(tasks: &[Task]) -> Vec<Edge> {
    (1..tasks.len()).map(|to| Edge::new(to - 1, to, tasks[to - 1].bytes_out)).collect()
}
