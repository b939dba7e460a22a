//! Cycles of waits: the evidence for a deadlock or a period.

use std::collections::HashMap;

use crate::{ActorId, ChannelId, Graph};

/// What an actor can wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Link {
    /// Tokens, from the channel's source.
    Data(ChannelId),
    /// Free slots, from the channel's target.
    Space(ChannelId),
}

impl Link {
    pub fn channel(self) -> ChannelId {
        let (Self::Data(channel) | Self::Space(channel)) = self;
        channel
    }

    /// The actor waited for, and the one that waits.
    pub fn ends(self, graph: &Graph) -> (ActorId, ActorId) {
        let channel = &graph[self.channel()];
        match self {
            Self::Data(_) => (channel.source, channel.target),
            Self::Space(_) => (channel.target, channel.source),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait {
    pub link: Link,
    /// The cycle remains until some link on it gains as many initial tokens as it lacks.
    pub lacks: u64,
}

/// A cycle of firings that wait for each other. It may pass an actor or a link many times; each is
/// listed once, in the direction in which tokens flow. A busy serial actor is a cycle with no waits.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cycle {
    pub actors: Vec<ActorId>,
    pub waits: Vec<Wait>,
}

impl Cycle {
    /// One sentence for each wait, such as `b lacks 2 tokens from a on ab`.
    pub fn describe_waits(&self, graph: &Graph) -> Vec<String> {
        let describe = |&Wait { link, lacks }: &Wait| {
            let (from, waiting) = link.ends(graph);
            let (from, waiting) = (&graph[from].name, &graph[waiting].name);
            let what = if matches!(link, Link::Data(_)) { "token" } else { "free slot" };
            let plural = if lacks == 1 { "" } else { "s" };
            let channel = &graph[link.channel()].name;
            format!("{waiting} lacks {lacks} {what}{plural} from {from} on {channel}")
        };
        self.waits.iter().map(describe).collect()
    }

    /// Summarises a walk against the flow: each step is an actor and what it waited for.
    pub(crate) fn from_backward_walk(walk: impl Iterator<Item = (ActorId, Option<Wait>)>) -> Self {
        let mut cycle = Self::default();
        let mut seen = Vec::new();
        let mut positions = HashMap::new();
        for (actor, wait) in walk {
            seen.resize(seen.len().max(actor.0 + 1), false);
            if !std::mem::replace(&mut seen[actor.0], true) {
                cycle.actors.push(actor);
            }
            let Some(wait) = wait else { continue };
            let position = *positions.entry(wait.link).or_insert_with(|| {
                cycle.waits.push(wait);
                cycle.waits.len() - 1
            });
            cycle.waits[position].lacks = cycle.waits[position].lacks.min(wait.lacks);
        }
        cycle.actors.reverse();
        cycle.waits.reverse();
        cycle
    }
}

/// One member of each cycle in a graph where each of `count` elements has at most one `next`.
pub(crate) fn cycle_entries(count: usize, next: impl Fn(usize) -> Option<usize>) -> Vec<usize> {
    const UNSEEN: u32 = u32::MAX;
    let mut reached_from = vec![UNSEEN; count];
    let mut entries = Vec::new();
    for start in 0..count {
        let mut current = Some(start);
        while let Some(at) = current {
            if reached_from[at] != UNSEEN {
                entries.extend((reached_from[at] == start as u32).then_some(at));
                break;
            }
            reached_from[at] = start as u32;
            current = next(at);
        }
    }
    entries
}

/// The members of the cycle through `entry`.
pub(crate) fn cycle_members(
    entry: usize,
    next: impl Fn(usize) -> Option<usize>,
) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(entry), move |&at| next(at).filter(|&other| other != entry))
}
