//! A consistent graph within the limits, with the tables that every analysis needs.

use crate::limits::{self, at_most, wide_sum};
use crate::network::{Edge, Network, Node};
use crate::rates::Rates;
use crate::repetition::repetition_vector;
use crate::{ActorId, ChannelId, Error, Graph, Link};

/// The free slots that a bounded channel starts with.
pub(crate) type Space = (ChannelId, u64);

/// The two ends of a link.
struct Flow<'g> {
    produce: Rates<'g>,
    consume: Rates<'g>,
}

impl<'g> Flow<'g> {
    fn new(produce: &'g [u64], consume: &'g [u64]) -> Self {
        Self { produce: Rates::new(produce), consume: Rates::new(consume) }
    }
}

pub(crate) struct Model<'g> {
    pub graph: &'g Graph,
    pub repetitions: Vec<u64>,
    /// The time that all the firings of one iteration take together.
    pub work: u64,
    pub actors: Vec<ActorId>,
    serial: Vec<bool>,
    /// Per actor, the channels it writes that can make a firing wait, self-edges aside.
    outputs: Vec<Vec<ChannelId>>,
    data: Vec<Flow<'g>>,
    space: Vec<Option<Flow<'g>>>,
}

impl<'g> Model<'g> {
    pub fn new(graph: &'g Graph) -> Result<Self, Error> {
        let repetitions = repetition_vector(graph)?;
        let per_iteration = |actor: ActorId, amount| u128::from(repetitions[actor.0]) * amount;
        let (mut work, mut firings) = (0, 0);
        for (id, actor) in graph.actors() {
            let more_work = u128::from(work) + per_iteration(id, wide_sum(&actor.durations));
            work = at_most(more_work, limits::COUNT, || "the work of one iteration".into())?;
            let more = u128::from(firings) + per_iteration(id, actor.durations.len() as u128);
            firings = at_most(more, limits::COUNT, || "the firing count of one iteration".into())?;
        }
        let mut outputs = vec![Vec::new(); repetitions.len()];
        let (mut data, mut space) = (Vec::new(), Vec::new());
        for (id, channel) in graph.channels() {
            let traffic = per_iteration(channel.source, wide_sum(&channel.produce));
            at_most(traffic, limits::COUNT, || format!("the traffic on '{}'", channel.name))?;
            if traffic > 0 && !channel.is_self_edge() {
                outputs[channel.source.0].push(id);
            }
            data.push(Flow::new(&channel.produce, &channel.consume));
            let space_rates = channel.space_rates().filter(|_| traffic > 0);
            space.push(space_rates.map(|(claim, release)| Flow::new(release, claim)));
        }
        let actors = graph.actors().map(|(id, _)| id).collect();
        let serial = graph.serial_actors();
        Ok(Self { graph, repetitions, work, actors, serial, outputs, data, space })
    }

    /// The channels whose capacity can hold a firing back.
    pub fn buffers(&self) -> impl Iterator<Item = ChannelId> {
        self.graph.channels().map(|(id, _)| id).filter(|id| self.space[id.0].is_some())
    }

    /// Tokens that pass through a channel in one iteration.
    pub fn traffic(&self, channel: ChannelId) -> u64 {
        self.repetitions[self.graph[channel].source.0] * self.data[channel.0].produce.total
    }

    /// The serial actor with the most work in an iteration, and that work: a floor on the period.
    pub fn busiest_actor(&self) -> Option<(ActorId, u64)> {
        let serial = self.graph.actors().filter(|(id, _)| self.serial[id.0]);
        serial
            .map(|(id, actor)| (id, self.repetitions[id.0] * actor.durations.iter().sum::<u64>()))
            .filter(|&(_, load)| load > 0)
            .min_by_key(|&(_, load)| std::cmp::Reverse(load))
    }

    /// The whole graph with every channel unbounded.
    pub fn unbounded(&self) -> Network<'_> {
        self.network(&self.actors, &[])
    }

    /// The part of the graph among the sorted `actors`, with only the channels in `space` bounded.
    pub fn network(&self, actors: &[ActorId], space: &[Space]) -> Network<'_> {
        let edge = |link: Link, tokens: u64| {
            let (source, target) = link.ends(self.graph);
            let flow = match link {
                Link::Data(channel) => &self.data[channel.0],
                Link::Space(channel) => self.space[channel.0].as_ref()?,
            };
            Some(Edge {
                link,
                source: actors.binary_search(&source).ok()?,
                target: actors.binary_search(&target).ok()?,
                produce: &flow.produce,
                consume: &flow.consume,
                tokens,
            })
        };
        let channels = actors.iter().flat_map(|actor| &self.outputs[actor.0]);
        let data = channels.filter_map(|&id| edge(Link::Data(id), self.graph[id].initial_tokens));
        let space = space.iter().filter_map(|&(id, free)| edge(Link::Space(id), free));
        let nodes = actors.iter().map(|&actor| Node {
            actor,
            durations: &self.graph[actor].durations,
            serial: self.serial[actor.0],
            cycles: self.repetitions[actor.0],
        });
        Network::new(nodes.collect(), data.chain(space).collect(), 1)
    }
}
