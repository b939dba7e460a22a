//! The graph as its author describes it. Every rule is checked as it is built.

use std::collections::{BTreeMap, HashMap};
use std::ops::Index;

use crate::Error;
use crate::limits::{self, at_most, wide_sum};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ActorId(pub(crate) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChannelId(pub(crate) usize);

/// Tokens that each sized channel can hold, its initial tokens included.
pub type Capacities = BTreeMap<ChannelId, u64>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Actor {
    pub name: String,
    /// One entry per phase.
    pub durations: Vec<u64>,
}

/// How a channel takes and returns space.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Buffer {
    /// A phase claims the space for what it produces, and frees that of what it consumes.
    Fifo,
    /// Space moves at rates of its own, as under a sliding window. Over all phases the source must
    /// `claim` as much as it produces, and the target `release` as much as it consumes.
    Window { claim: Vec<u64>, release: Vec<u64> },
    /// The channel only orders firings, and gets no capacity.
    Unsized,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Channel {
    pub name: String,
    pub source: ActorId,
    /// Tokens added by each phase of the source.
    pub produce: Vec<u64>,
    pub target: ActorId,
    /// Tokens removed by each phase of the target.
    pub consume: Vec<u64>,
    pub initial_tokens: u64,
    pub token_bytes: u64,
    pub buffer: Buffer,
}

impl Channel {
    /// An empty FIFO of one-byte tokens.
    pub fn new(
        name: impl Into<String>,
        source: ActorId,
        produce: Vec<u64>,
        target: ActorId,
        consume: Vec<u64>,
    ) -> Self {
        let (name, buffer) = (name.into(), Buffer::Fifo);
        Self { name, source, produce, target, consume, initial_tokens: 0, token_bytes: 1, buffer }
    }

    /// Whether this is the loop with one token that keeps an actor's firings from overlapping.
    pub fn is_self_edge(&self) -> bool {
        self.source == self.target
            && self.initial_tokens == 1
            && self.produce.iter().chain(&self.consume).all(|&rate| rate == 1)
    }

    /// The rates at which space is claimed and released, if the channel gets a capacity.
    pub(crate) fn space_rates(&self) -> Option<(&[u64], &[u64])> {
        match &self.buffer {
            Buffer::Fifo if !self.is_self_edge() => Some((&self.produce, &self.consume)),
            Buffer::Window { claim, release } => Some((claim, release)),
            Buffer::Fifo | Buffer::Unsized => None,
        }
    }
}

/// Actors and channels, each with a name of its own. Index it with their ids.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Graph {
    name: String,
    actors: Vec<Actor>,
    channels: Vec<Channel>,
    actor_ids: HashMap<String, ActorId>,
    channel_ids: HashMap<String, ChannelId>,
}

impl Graph {
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn actors(&self) -> impl ExactSizeIterator<Item = (ActorId, &Actor)> {
        self.actors.iter().enumerate().map(|(index, actor)| (ActorId(index), actor))
    }

    pub fn channels(&self) -> impl ExactSizeIterator<Item = (ChannelId, &Channel)> {
        self.channels.iter().enumerate().map(|(index, channel)| (ChannelId(index), channel))
    }

    pub fn actor_named(&self, name: &str) -> Option<ActorId> {
        self.actor_ids.get(name).copied()
    }

    pub fn channel_named(&self, name: &str) -> Option<ChannelId> {
        self.channel_ids.get(name).copied()
    }

    /// Adds an actor whose firings may overlap, with one phase for each duration.
    pub fn add_actor(&mut self, name: &str, durations: Vec<u64>) -> Result<ActorId, Error> {
        if self.actor_ids.contains_key(name) {
            return Err(Error::Invalid(format!("two actors are named '{name}'")));
        }
        if durations.is_empty() {
            return Err(Error::Invalid(format!("actor '{name}' has no phases")));
        }
        at_most(durations.len() as u64, limits::PHASES, || format!("the phase count of '{name}'"))?;
        at_most(wide_sum(&durations), limits::COUNT, || format!("the duration of '{name}'"))?;
        let id = ActorId(self.actors.len());
        self.actor_ids.insert(name.to_owned(), id);
        self.actors.push(Actor { name: name.to_owned(), durations });
        Ok(id)
    }

    /// Adds an actor with a self-edge, so that it runs one firing at a time.
    pub fn add_serial_actor(&mut self, name: &str, durations: Vec<u64>) -> Result<ActorId, Error> {
        let actor = self.add_actor(name, durations)?;
        self.add_self_edge(actor)?;
        Ok(actor)
    }

    /// Gives a self-edge to every actor that lacks one.
    pub fn make_actors_serial(&mut self) -> Result<(), Error> {
        for (index, serial) in self.serial_actors().into_iter().enumerate() {
            if !serial {
                self.add_self_edge(ActorId(index))?;
            }
        }
        Ok(())
    }

    pub fn add_channel(&mut self, channel: Channel) -> Result<ChannelId, Error> {
        self.check(&channel)?;
        let id = ChannelId(self.channels.len());
        self.channel_ids.insert(channel.name.clone(), id);
        self.channels.push(channel);
        Ok(id)
    }

    /// The graph with each capacity spelled out as a reverse channel, `NAME_space`, that holds the
    /// free slots. This is how the SDF3 format expresses a bounded channel.
    pub fn with_capacities(&self, capacities: &Capacities) -> Result<Graph, Error> {
        let mut bounded = self.clone();
        for (&id, &capacity) in capacities {
            let channel = &self[id];
            let Some(((claim, release), free)) =
                channel.space_rates().zip(capacity.checked_sub(channel.initial_tokens))
            else {
                let name = &channel.name;
                return Err(Error::Invalid(format!("'{name}' cannot have capacity {capacity}")));
            };
            let name = bounded.unused_channel_name(format!("{}_space", channel.name));
            bounded.channels[id.0].buffer = Buffer::Unsized;
            bounded.add_channel(Channel {
                initial_tokens: free,
                buffer: Buffer::Unsized,
                ..Channel::new(name, channel.target, release.into(), channel.source, claim.into())
            })?;
        }
        Ok(bounded)
    }

    /// For each actor, whether it has a self-edge.
    pub(crate) fn serial_actors(&self) -> Vec<bool> {
        let mut serial = vec![false; self.actors.len()];
        for channel in self.channels.iter().filter(|channel| channel.is_self_edge()) {
            serial[channel.source.0] = true;
        }
        serial
    }

    fn add_self_edge(&mut self, actor: ActorId) -> Result<ChannelId, Error> {
        let name = self.unused_channel_name(format!("{}_self", self[actor].name));
        let ones = vec![1; self[actor].durations.len()];
        let edge = Channel::new(name, actor, ones.clone(), actor, ones);
        self.add_channel(Channel { initial_tokens: 1, ..edge })
    }

    fn unused_channel_name(&self, mut name: String) -> String {
        while self.channel_ids.contains_key(&name) {
            name.push('_');
        }
        name
    }

    fn check(&self, channel: &Channel) -> Result<(), Error> {
        let name = &channel.name;
        if self.channel_ids.contains_key(name) {
            return Err(Error::Invalid(format!("two channels are named '{name}'")));
        }
        let of_channel = |what: &str| format!("the {what} of channel '{name}'");
        at_most(channel.initial_tokens, limits::COUNT, || of_channel("initial token count"))?;
        at_most(channel.token_bytes, limits::TOKEN_BYTES, || of_channel("token size"))?;
        let check_rates = |actor: ActorId, rates: &[u64]| {
            let Actor { name: actor, durations } = &self[actor];
            if rates.len() != durations.len() {
                return Err(Error::Invalid(format!(
                    "channel '{name}' has {} rates for the {} phases of actor '{actor}'",
                    rates.len(),
                    durations.len()
                )));
            }
            at_most(wide_sum(rates), limits::COUNT, || of_channel("sum of the rates"))
        };
        let produced = check_rates(channel.source, &channel.produce)?;
        let consumed = check_rates(channel.target, &channel.consume)?;
        if let Buffer::Window { claim, release } = &channel.buffer
            && (check_rates(channel.source, claim)? != produced
                || check_rates(channel.target, release)? != consumed)
        {
            return Err(Error::Invalid(
                of_channel("window") + " does not keep pace with its tokens",
            ));
        }
        Ok(())
    }
}

impl Index<ActorId> for Graph {
    type Output = Actor;

    fn index(&self, id: ActorId) -> &Actor {
        &self.actors[id.0]
    }
}

impl Index<ChannelId> for Graph {
    type Output = Channel;

    fn index(&self, id: ChannelId) -> &Channel {
        &self.channels[id.0]
    }
}
