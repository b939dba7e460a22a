//! The CSDF graph of a chain. A firing is one task's share of one unit, and a token is one unit's
//! share of a buffer.

use super::chain::{self, Chain, Kind};
use kpn_csdf::{ActorId, Buffer, Channel, ChannelId, Error, Graph, limits};
use std::collections::BTreeMap;

/// `MAX_WORKERS` in `runtime/settings.h`: the most firings of a replicable task at one time.
pub const MOST_WORKERS: u64 = 128;

pub struct Model {
    pub graph: Graph,
    /// One for each stage.
    pub tasks: Vec<ActorId>,
    /// From the first task to the last. Its capacity is the slots of the ring.
    pub ring: ChannelId,
    /// For the buffers that pass data between tasks, by their place in the chain's list.
    pub channels: BTreeMap<usize, ChannelId>,
    /// The actors that stand for no task, with their buffers.
    pub junctions: Vec<(ActorId, Junction, usize)>,
}

#[derive(Clone, Copy)]
pub enum Junction {
    Merging,
    Distributing,
}

impl Model {
    /// The tasks in their order, and the ring. A slot holds all the buffers of a batch from its
    /// first firing to its last, so these are all the waits that the runtime has.
    pub fn of_ring(chain: &Chain, name: &str) -> Result<Self, Error> {
        let (mut graph, mut tasks) = (Graph::new(name), Vec::new());
        for (number, stage) in (1..).zip(&chain.stages) {
            let name = format!("task{number}");
            let phases = chain.strips.as_ref().map(|all| all.durations(number - 1, stage.time));
            let task = graph.add_actor(&name, phases.unwrap_or(vec![stage.time]))?;
            graph.add_channel(Channel {
                initial_tokens: stage.at_once,
                ..wait(&graph, format!("{name}_self"), task, task)
            })?;
            if let Some(&before) = tasks.last() {
                add_wait(&mut graph, format!("{name}_turn"), before, task)?;
            }
            tasks.push(task);
        }
        if let Some(strips) = chain.strips.as_ref().map(|strips| strips.rows.len() as u64) {
            // One pass ends before the next begins.
            let pass = graph.add_actor("pass", vec![0])?;
            let last = tasks[tasks.len() - 1];
            let begun =
                Channel::new("pass_begun", pass, vec![strips], tasks[0], ones(&graph, tasks[0]));
            let ended = Channel::new("pass_ended", last, ones(&graph, last), pass, vec![strips]);
            graph.add_channel(Channel { buffer: Buffer::Unsized, ..begun })?;
            graph.add_channel(Channel {
                buffer: Buffer::Unsized,
                initial_tokens: strips,
                ..ended
            })?;
        }
        let ring =
            room(&graph, "slots", tasks[0], tasks[tasks.len() - 1], chain.footprint.slot.assumed);
        let ring = graph.add_channel(ring)?;
        Ok(Self { graph, tasks, ring, channels: BTreeMap::new(), junctions: Vec::new() })
    }

    /// Bounds the ring, and adds each buffer as a channel of its own, which is still to be sized.
    pub fn with_channels(mut self, chain: &Chain, slots: u64) -> Result<Self, Error> {
        self.graph = self.graph.with_capacities(&[(self.ring, slots)].into())?;
        for (index, buffer) in chain.buffers.iter().enumerate() {
            let Some((first, last)) = buffer.ends() else { continue };
            let name = format!("channel{}", self.channels.len() + 1);
            let (first, last) = (self.tasks[first], self.tasks[last]);
            let channel = match buffer.kind {
                _ if let (Some(window), Some(strips)) = (&buffer.window, &chain.strips) => {
                    let rows = room(&self.graph, &name, first, last, window.row_bytes);
                    sliding(rows, &strips.rows, window.halo)
                }
                Kind::InPlace => wait(&self.graph, &name, first, last),
                _ => room(&self.graph, &name, first, last, buffer.bytes.assumed),
            };
            self.channels.insert(index, self.graph.add_channel(channel)?);
            self.add_junctions(&name, index, buffer)?;
        }
        Ok(self)
    }

    /// A channel has two ends. The data of further tasks go through actors that take no time.
    fn add_junctions(
        &mut self,
        name: &str,
        index: usize,
        buffer: &chain::Buffer,
    ) -> Result<(), Error> {
        let (Some(&first), Some(&last)) = (buffer.writers.first(), buffer.writers.last()) else {
            return Ok(());
        };
        let mut source = self.tasks[last];
        if first != last {
            source = self.graph.add_actor(&format!("{name}_merge"), vec![0])?;
            self.junctions.push((source, Junction::Merging, index));
            for &writer in &buffer.writers {
                let name = format!("{name}_from_task{}", writer + 1);
                add_wait(&mut self.graph, name, self.tasks[writer], source)?;
            }
        }
        // A reader before the last writer waits only for its turn.
        let readers: Vec<usize> = buffer.readers.range(last + 1..).copied().collect();
        if readers.len() > 1 {
            let fork = self.graph.add_actor(&format!("{name}_distribute"), vec![0])?;
            self.junctions.push((fork, Junction::Distributing, index));
            add_wait(&mut self.graph, format!("{name}_written"), source, fork)?;
            source = fork;
        }
        for reader in readers.into_iter().filter(|_| source != self.tasks[last]).collect::<Vec<_>>()
        {
            let name = format!("{name}_to_task{}", reader + 1);
            add_wait(&mut self.graph, name, source, self.tasks[reader])?;
        }
        Ok(())
    }
}

/// One token for each phase.
fn ones(graph: &Graph, actor: ActorId) -> Vec<u64> {
    vec![1; graph[actor].durations.len()]
}

/// A channel that only orders firings.
fn wait(graph: &Graph, name: impl Into<String>, source: ActorId, target: ActorId) -> Channel {
    let channel = Channel::new(name, source, ones(graph, source), target, ones(graph, target));
    Channel { buffer: Buffer::Unsized, ..channel }
}

fn add_wait(
    graph: &mut Graph,
    name: String,
    source: ActorId,
    target: ActorId,
) -> Result<ChannelId, Error> {
    graph.add_channel(wait(graph, name, source, target))
}

fn room(graph: &Graph, name: &str, source: ActorId, target: ActorId, bytes: u64) -> Channel {
    let token_bytes = bytes.clamp(1, limits::TOKEN_BYTES);
    Channel { token_bytes, buffer: Buffer::Fifo, ..wait(graph, name, source, target) }
}

/// A line buffer, whose tokens are rows. The halo is claimed with the first strip and released with
/// the last, so the window is always that much longer than the strips in flight.
fn sliding(channel: Channel, rows: &[u64], halo: u64) -> Channel {
    let (mut claim, mut release) = (rows.to_vec(), rows.to_vec());
    claim[0] += halo;
    release[rows.len() - 1] += halo;
    let (produce, consume) = (release.clone(), release.clone());
    Channel { produce, consume, buffer: Buffer::Window { claim, release }, ..channel }
}
