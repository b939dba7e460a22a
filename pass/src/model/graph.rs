//! The CSDF graph of a network. An iteration is one unit, one cycle of them, or one pass of a sequence.

use super::buffers::{self, Kind};
use super::chain::Chain;
use super::rates::Rates;
use kpn_csdf::{ActorId, Buffer, Channel, ChannelId, Error, Graph, limits};
use std::collections::BTreeMap;

pub struct Model<'a> {
    chain: &'a Chain,
    /// Without them, each task fires once in a unit.
    rates: Option<&'a Rates<'a>>,
    pub graph: Graph,
    /// One for each stage.
    pub tasks: Vec<ActorId>,
    /// From the first task to the last ones. Its capacity is the slots of the ring.
    pub ring: ChannelId,
    /// For the buffers that pass data between tasks, by their place in the chain's list.
    pub channels: BTreeMap<usize, ChannelId>,
    /// The actors that stand for no task, with their channels' names.
    pub junctions: Vec<(ActorId, Junction, String)>,
}

#[derive(Clone, Copy)]
pub enum Junction {
    Merging,
    Distributing,
}

impl<'a> Model<'a> {
    /// The tasks with their waits, and the ring, whose slot a batch holds from its first firing to
    /// its last.
    pub fn of_ring(chain: &'a Chain, rates: Option<&'a Rates>, name: &str) -> Result<Self, Error> {
        let (mut graph, mut tasks) = (Graph::new(name), Vec::new());
        let mut loops = Vec::new();
        for (index, stage) in chain.stages.iter().enumerate() {
            let name = format!("task{}", index + 1);
            let phases = match (&chain.strips, rates) {
                (Some(strips), _) => strips.durations(index, stage.time),
                (None, Some(rates)) => rates.durations(index, stage.time),
                (None, None) => vec![stage.time],
            };
            let ones = vec![1; phases.len()];
            let task = graph.add_actor(&name, phases)?;
            let own = Channel::new(format!("{name}_self"), task, ones.clone(), task, ones);
            loops.push(graph.add_channel(Channel {
                initial_tokens: stage.at_once,
                buffer: Buffer::Unsized,
                ..own
            })?);
            tasks.push(task);
        }
        let (channels, junctions) = Default::default();
        let mut model = Self { chain, rates, graph, tasks, ring: loops[0], channels, junctions };
        for (index, stage) in chain.stages.iter().enumerate() {
            for &before in &stage.follows {
                let name = match stage.follows[..] {
                    [_] => format!("task{}_turn", index + 1),
                    _ => format!("task{}_after_task{}", index + 1, before + 1),
                };
                model.graph.add_channel(model.turn(name, before, index))?;
            }
        }
        let (first, last) = (model.tasks[0], model.end_of("slots", 0..chain.stages.len())?);
        if let Some(strips) = chain.strips.as_ref().map(|strips| strips.rows.len() as u64) {
            // One pass ends before the next begins.
            let pass = model.graph.add_actor("pass", vec![0])?;
            let begun = Channel { produce: vec![strips], ..model.wait("pass_begun", pass, first) };
            let ended = Channel { consume: vec![strips], ..model.wait("pass_ended", last, pass) };
            model.graph.add_channel(begun)?;
            model.graph.add_channel(Channel { initial_tokens: strips, ..ended })?;
        }
        let ring = model.room("slots", first, last, chain.footprint.slot.assumed);
        model.ring = model.graph.add_channel(ring)?;
        Ok(model)
    }

    /// Bounds the ring, and adds each buffer as a channel of its own, which is still to be sized.
    pub fn with_channels(mut self, slots: u64) -> Result<Self, Error> {
        self.graph = self.graph.with_capacities(&[(self.ring, slots)].into())?;
        for (index, buffer) in self.chain.buffers.iter().enumerate() {
            let Some((first, last)) = buffer.ends() else { continue };
            // Tasks that use different parts of an array need not wait for each other.
            if !self.chain.stages[last].ancestors.contains(&first) {
                continue;
            }
            let name = format!("channel{}", self.channels.len() + 1);
            let channel = self.channel(&name, buffer, first, last)?;
            self.channels.insert(index, self.graph.add_channel(channel)?);
            self.add_junctions(&name, buffer)?;
        }
        Ok(self)
    }

    /// In an iteration.
    pub fn units(&self) -> usize {
        self.rates.map_or(1, Rates::units)
    }

    /// A task's, in a unit.
    pub fn firings(&self, task: usize) -> usize {
        self.rates.map_or(1, |rates| rates.firings(task))
    }

    /// The most tokens of `buffer` in a unit.
    pub fn tokens(&self, buffer: &buffers::Buffer) -> u64 {
        self.rates.map_or(1, |rates| rates.tokens(buffer))
    }

    fn channel(
        &mut self,
        name: &str,
        buffer: &buffers::Buffer,
        first: usize,
        last: usize,
    ) -> Result<Channel, Error> {
        if buffer.kind == Kind::InPlace {
            return Ok(self.wait(name, self.tasks[first], self.tasks[last]));
        }
        let end = self.end_of(name, buffer.writers.union(&buffer.readers).copied())?;
        let (tokens, bytes) = (self.tokens(buffer), buffer.bytes.assumed);
        let bytes = buffer.window.as_ref().map_or(bytes / tokens, |window| window.row_bytes);
        let room = self.room(name, self.tasks[first], end, bytes);
        if let (Some(window), Some(strips)) = (&buffer.window, &self.chain.strips) {
            return Ok(sliding(room, &strips.rows, window.halo));
        }
        let Some(rates) = self.rates.filter(|_| self.chain.strips.is_none()) else {
            return Ok(room);
        };
        if rates.units() > 1 {
            let produce = rates.port(first, buffer, true);
            return Ok(Channel { consume: produce.clone(), produce, ..room });
        }
        // Tokens come and go with the firings, and their room with the whole unit.
        let scaled = |rates: Vec<u64>| rates.into_iter().map(|rate| rate * tokens).collect();
        let (claim, release) = (scaled(self.starts(room.source)), scaled(self.ends(end)));
        let consume =
            if end == self.tasks[last] { rates.port(last, buffer, false) } else { vec![tokens] };
        let produce = rates.port(first, buffer, true);
        Ok(spaced(Channel { produce, consume, ..room }, claim, release))
    }

    /// The one of `tasks` that comes after all others, or else an actor that joins the last ones.
    fn end_of(
        &mut self,
        name: &str,
        tasks: impl Iterator<Item = usize> + Clone,
    ) -> Result<ActorId, Error> {
        let last = self.chain.last_among(tasks);
        if let [only] = last[..] {
            return Ok(self.tasks[only]);
        }
        let join = self.add_junction(name, "release", Junction::Merging)?;
        for task in last {
            self.add_wait(format!("{name}_done_by_task{}", task + 1), self.tasks[task], join)?;
        }
        Ok(join)
    }

    fn add_junction(&mut self, name: &str, verb: &str, kind: Junction) -> Result<ActorId, Error> {
        let phases = self.chain.strips.as_ref().map_or(self.units(), |strips| strips.rows.len());
        let actor = self.graph.add_actor(&format!("{name}_{verb}"), vec![0; phases])?;
        self.junctions.push((actor, kind, name.into()));
        Ok(actor)
    }

    /// A channel has two ends. The data of further tasks go through actors that take no time.
    fn add_junctions(&mut self, name: &str, buffer: &buffers::Buffer) -> Result<(), Error> {
        let (Some(&first), Some(&last)) = (buffer.writers.first(), buffer.writers.last()) else {
            return Ok(());
        };
        let mut source = self.tasks[last];
        if first != last {
            source = self.add_junction(name, "merge", Junction::Merging)?;
            for &writer in &buffer.writers {
                self.add_wait(
                    format!("{name}_from_task{}", writer + 1),
                    self.tasks[writer],
                    source,
                )?;
            }
        }
        // Any other reader waits only for its turn.
        let waits_for_all = |reader: &usize| {
            buffer.writers.iter().all(|it| self.chain.stages[*reader].ancestors.contains(it))
        };
        let readers: Vec<usize> = buffer.readers.iter().copied().filter(waits_for_all).collect();
        if readers.len() > 1 {
            let fork = self.add_junction(name, "distribute", Junction::Distributing)?;
            self.add_wait(format!("{name}_written"), source, fork)?;
            source = fork;
        }
        for reader in readers.into_iter().filter(|_| source != self.tasks[last]).collect::<Vec<_>>()
        {
            self.add_wait(format!("{name}_to_task{}", reader + 1), source, self.tasks[reader])?;
        }
        Ok(())
    }

    /// One token in each phase that starts a unit, or a strip.
    fn starts(&self, actor: ActorId) -> Vec<u64> {
        let phases = 0..self.graph[actor].durations.len();
        phases
            .map(|phase| u64::from(phase == 0 || self.units() > 1 || self.chain.strips.is_some()))
            .collect()
    }

    fn ends(&self, actor: ActorId) -> Vec<u64> {
        self.starts(actor).into_iter().rev().collect()
    }

    /// A channel that only orders units.
    fn wait(&self, name: impl Into<String>, source: ActorId, target: ActorId) -> Channel {
        let channel = Channel::new(name, source, self.ends(source), target, self.starts(target));
        Channel { buffer: Buffer::Unsized, ..channel }
    }

    /// A token for each firing, where that keeps units whole: one of the tasks fires once in each.
    fn turn(&self, name: String, before: usize, task: usize) -> Channel {
        let wait = self.wait(name, self.tasks[before], self.tasks[task]);
        let each = |firings: usize| (vec![1; firings], vec![firings as u64]);
        let (produce, consume) = match (self.firings(before), self.firings(task)) {
            (many @ 2.., 1) => each(many),
            (1, many @ 2..) => (each(many).1, each(many).0),
            _ => return wait,
        };
        Channel { produce, consume, ..wait }
    }

    fn add_wait(
        &mut self,
        name: String,
        source: ActorId,
        target: ActorId,
    ) -> Result<ChannelId, Error> {
        self.graph.add_channel(self.wait(name, source, target))
    }

    fn room(&self, name: &str, source: ActorId, target: ActorId, bytes: u64) -> Channel {
        let token_bytes = bytes.clamp(1, limits::TOKEN_BYTES);
        spaced(
            Channel { token_bytes, ..self.wait(name, source, target) },
            self.starts(source),
            self.ends(target),
        )
    }
}

fn spaced(channel: Channel, claim: Vec<u64>, release: Vec<u64>) -> Channel {
    let is_plain = (&claim, &release) == (&channel.produce, &channel.consume);
    Channel {
        buffer: if is_plain { Buffer::Fifo } else { Buffer::Window { claim, release } },
        ..channel
    }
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
