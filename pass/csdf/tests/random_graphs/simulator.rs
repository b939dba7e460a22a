//! Self-timed execution, one time unit after another, sharing no logic with the crate.

use std::collections::{HashMap, VecDeque};

use kpn_csdf::{ActorId, Buffer, Capacities, Graph, Period};

use crate::generator::Sample;

struct Queue<'g> {
    source: ActorId,
    produce: &'g [u64],
    target: ActorId,
    consume: &'g [u64],
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Contents {
    tokens: u64,
    /// Time left and tokens of each running firing, delivered in order.
    in_flight: VecDeque<(u64, u64)>,
}

struct Machine<'g> {
    graph: &'g Graph,
    queues: Vec<Queue<'g>>,
    contents: Vec<Contents>,
    fired: Vec<u64>,
}

impl<'g> Machine<'g> {
    fn new(graph: &'g Graph, capacities: &Capacities) -> Self {
        let (mut queues, mut contents) = (Vec::new(), Vec::new());
        let mut add = |source, produce, target, consume, tokens| {
            queues.push(Queue { source, produce, target, consume });
            contents.push(Contents { tokens, in_flight: VecDeque::new() });
        };
        for (id, c) in graph.channels() {
            add(c.source, &c.produce, c.target, &c.consume, c.initial_tokens);
            let (claim, release) = match &c.buffer {
                Buffer::Window { claim, release } => (claim, release),
                _ => (&c.produce, &c.consume),
            };
            if let Some(capacity) = capacities.get(&id) {
                add(c.target, release, c.source, claim, capacity - c.initial_tokens);
            }
        }
        Self { graph, queues, contents, fired: vec![0; graph.actors().len()] }
    }

    /// Starts every firing that can start now, up to each actor's `quota`.
    /// Returns the longest duration among them.
    fn start_firings(&mut self, quota: impl Fn(usize) -> u64) -> Option<u64> {
        let mut longest = None;
        loop {
            for contents in &mut self.contents {
                while let Some((_, tokens)) =
                    contents.in_flight.pop_front_if(|(left, _)| *left == 0)
                {
                    contents.tokens += tokens;
                }
            }
            let actors = self.graph.actors().enumerate();
            let started = actors
                .filter_map(|(at, (id, _))| {
                    (self.fired[at] < quota(at)).then(|| self.fire(at, id))?
                })
                .max();
            if started.is_none() {
                return longest;
            }
            longest = longest.max(started);
        }
    }

    fn fire(&mut self, index: usize, actor: ActorId) -> Option<u64> {
        let durations = &self.graph[actor].durations;
        let phase = self.fired[index] as usize % durations.len();
        let mut inputs = self.queues.iter().zip(&self.contents).filter(|(q, _)| q.target == actor);
        if inputs.any(|(queue, contents)| contents.tokens < queue.consume[phase]) {
            return None;
        }
        for (queue, contents) in self.queues.iter().zip(&mut self.contents) {
            if queue.target == actor {
                contents.tokens -= queue.consume[phase];
            }
            if queue.source == actor && queue.produce[phase] > 0 {
                contents.in_flight.push_back((durations[phase], queue.produce[phase]));
            }
        }
        self.fired[index] += 1;
        Some(durations[phase])
    }

    /// Lets one unit of time pass. False if nothing is running.
    fn tick(&mut self) -> bool {
        for (left, _) in self.contents.iter_mut().flat_map(|contents| &mut contents.in_flight) {
            *left = left.saturating_sub(1);
        }
        self.contents.iter().any(|contents| !contents.in_flight.is_empty())
    }
}

/// Runs until the state repeats, which needs a capacity on every channel. `None` is a deadlock.
pub fn period(sample: &Sample, capacities: &Capacities) -> Option<Period> {
    let mut machine = Machine::new(&sample.graph, capacities);
    let mut seen = HashMap::new();
    for now in 0.. {
        machine.start_firings(|_| u64::MAX);
        let actors = sample.graph.actors().zip(&machine.fired);
        let phases: Vec<_> =
            actors.map(|((_, a), fired)| fired % a.durations.len() as u64).collect();
        let fired = machine.fired[0];
        if let Some((then, before)) = seen.insert((phases, machine.contents.clone()), (now, fired))
        {
            return Some(Period::new((now - then) * sample.firings[0], fired - before));
        }
        if !machine.tick() {
            break;
        }
    }
    None
}

/// Runs one iteration with unbounded channels. `None` is a deadlock.
pub fn latency(sample: &Sample) -> Option<u64> {
    let mut machine = Machine::new(&sample.graph, &Capacities::new());
    let mut end = 0;
    for now in 0.. {
        end = end.max(now + machine.start_firings(|actor| sample.firings[actor]).unwrap_or(0));
        if !machine.tick() {
            break;
        }
    }
    (machine.fired == sample.firings).then_some(end)
}
