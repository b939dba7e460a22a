//! The task graph in the JSON half of a network's model, which `docs/model.md` describes.

use crate::{Edge, Error, Graph, Kind, NetworkId, Task, Times};
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};

const FORMAT: &str = "kpn-model";
const VERSION: u64 = 1;

#[derive(Clone, Debug)]
pub struct Sidecar {
    pub name: String,
    pub id: NetworkId,
    /// Its iterations are the runtime's units.
    pub graph: Graph,
    /// Above 1 where a trace shows that the batches divide each iteration into strips.
    pub units_per_iteration: f64,
    /// The mean of a trace's runs.
    pub units_per_run: Option<u64>,
    /// The clock that its times are for, unless a trace from another machine has replaced them.
    pub clock_mhz: Option<f64>,
}

impl Sidecar {
    pub const MOST_BYTES: u64 = 16 << 20;

    /// With the compiler's estimates of the usual times.
    pub fn read(text: &str) -> Result<Self, Error> {
        let Header { format, version } = parse(text)?;
        if format != FORMAT {
            return Err(Error::Input(format!("not a sidecar: its format is not \"{FORMAT}\"")));
        }
        if version != VERSION {
            return Err(Error::Input(format!("this kpn reads version {VERSION}, not {version}")));
        }
        let file: File = parse(text)?;
        let graph = file.graph()?;
        let ordinal = file.name.rsplit('.').next().and_then(|n| n.parse().ok()).unwrap_or(1);
        let id = NetworkId::new(&file.function, ordinal, graph.tasks().len());
        let clock_mhz = file.clock_mhz.filter(|&it| it > 0.0 && it != crate::REFERENCE_MHZ);
        Ok(Self {
            name: file.name,
            id,
            graph,
            units_per_iteration: 1.0,
            units_per_run: None,
            clock_mhz,
        })
    }

    pub fn with_times(self, times: &Times) -> Result<Self, Error> {
        let mut tasks = self.graph.tasks().to_vec();
        let found = times.measured(self.id).filter(|found| found.busy_ns.len() == tasks.len());
        let found = found.ok_or_else(|| {
            Error::Input(format!(
                "no run of {} (network {}); trace the build that wrote the sidecar, and if the \
                 loop stayed sequential, give it more work or compile with --force",
                self.name, self.id
            ))
        })?;
        let units_per_iteration = found.units as f64 / found.iterations as f64;
        let per_unit = |bytes: u64| (bytes as f64 / units_per_iteration).ceil() as u64;
        for (task, busy_ns) in tasks.iter_mut().zip(&found.busy_ns) {
            task.time_ns = busy_ns / found.units as f64;
            task.bytes_out = per_unit(task.bytes_out);
            if found.front.is_some() && !task.is_serial() {
                task.kind = Kind::Wavefront(found.front);
            }
        }
        let edges = self.graph.edges().iter().map(|e| Edge { bytes: per_unit(e.bytes), ..*e });
        let graph = Graph::new(tasks, edges.collect())?;
        let units_per_run = Some(found.units.div_ceil(found.runs));
        let clock_mhz = self.clock_mhz.filter(|_| times.is_of_a_board());
        Ok(Self { graph, units_per_iteration, units_per_run, clock_mhz, ..self })
    }
}

fn parse<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, Error> {
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|cause| Error::Input(format!("not a sidecar's JSON: {cause}")))
}

#[derive(Deserialize)]
struct Header {
    format: String,
    version: u64,
}

#[derive(Deserialize)]
struct File {
    name: String,
    function: String,
    clock_mhz: Option<f64>,
    actors: Vec<Actor>,
    channels: Vec<Buffer>,
    storage: Vec<Buffer>,
}

#[derive(Deserialize)]
struct Actor {
    name: String,
    kind: String,
    #[serde(default)]
    on_caller: bool,
    #[serde(default)]
    wavefront: bool,
    usual_time: Option<f64>,
    /// Without it, a task follows the one before.
    follows: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Buffer {
    kind: String,
    writers: Vec<String>,
    readers: Vec<String>,
    bytes: u64,
    /// In an iteration; 1 if it is not given.
    tokens: Option<u64>,
}

impl File {
    fn graph(&self) -> Result<Graph, Error> {
        let is_task = |actor: &&Actor| matches!(&*actor.kind, "serial" | "replicable");
        let tasks = self.actors.iter().filter(is_task).map(Actor::task);
        // The limits are checked before anything takes time.
        let mut tasks = Graph::new(tasks.collect::<Result<_, _>>()?, vec![])?.tasks().to_vec();
        let numbers: BTreeMap<String, usize> =
            tasks.iter().map(|task| task.name.clone()).zip(0..).collect();
        let find = |names: &[String]| -> Result<BTreeSet<usize>, Error> {
            let unknown = |name| Error::Input(format!("a buffer names an unknown task, {name}"));
            names
                .iter()
                .map(|name| numbers.get(name).copied().ok_or_else(|| unknown(name)))
                .collect()
        };

        let mut traffic: BTreeMap<_, u64> = BTreeMap::new();
        for (to, actor) in self.actors.iter().filter(is_task).enumerate().skip(1) {
            let follows = actor.follows.as_deref().filter(|names| !names.is_empty());
            let sources = follows.map_or(Ok([to - 1].into()), find)?;
            traffic.extend(sources.into_iter().map(|from| ((from, to), 0)));
        }
        let channels = self.channels.iter().map(|buffer| (buffer, true));
        for (buffer, is_channel) in channels.chain(self.storage.iter().map(|b| (b, false))) {
            let (writers, readers) = (find(&buffer.writers)?, find(&buffer.readers)?);
            let Some(&first) = writers.union(&readers).next() else { continue };
            let (owner, sent) =
                (&mut tasks[first], buffer.bytes.saturating_mul(buffer.tokens.unwrap_or(1)));
            let held = match &*buffer.kind {
                "state" => &mut owner.state_bytes,
                "private" if !is_channel => &mut owner.scratch_bytes,
                _ => &mut owner.bytes_out,
            };
            *held = held.saturating_add(sent);
            for &reader in &readers {
                if let Some(&writer) = writers.range(..reader).next_back() {
                    let bytes = traffic.entry((writer, reader)).or_default();
                    *bytes = bytes.saturating_add(sent);
                }
            }
        }
        let edges = traffic.into_iter().map(|((from, to), bytes)| Edge::new(from, to, bytes));
        Graph::new(tasks, edges.collect())
    }
}

impl Actor {
    fn task(&self) -> Result<Task, Error> {
        let kind = match &*self.kind {
            _ if self.on_caller => Kind::OnCaller,
            "serial" => Kind::Serial,
            _ if self.wavefront => Kind::Wavefront(None),
            _ => Kind::Replicable,
        };
        let missing = || Error::Input(format!("{} has no usual_time", self.name));
        Ok(Task::new(&self.name, kind, self.usual_time.ok_or_else(missing)?))
    }
}
