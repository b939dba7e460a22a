//! Decides whether a live network can keep a given period.
//!
//! It can exactly when the firings of one round have start times that, repeated every round,
//! respect all waits. These are difference constraints, solved here by Bellman-Ford:
//!
//! ```text
//! start(firing) >= start(supplier) + duration(supplier) - rounds_back * time_per_round
//! ```
//!
//! The constraints are never stored. A *sweep* runs the round in dataflow order, with a cursor on
//! each edge that points at the next supplier, so only waits on earlier rounds need another sweep.
//! Each firing remembers the wait that last delayed it. A cycle of those takes longer than the
//! period allows; a sweep that delays nothing proves the period.

use std::collections::VecDeque;

use num_rational::Ratio;

use crate::cycle::{cycle_entries, cycle_members};
use crate::limits::{self, at_most};
use crate::network::{Edge, Network};
use crate::{Budget, Cycle, Error, Period, Wait};

/// A cycle that needs a longer period than was asked for.
pub(crate) struct SlowCycle {
    pub period: Period,
    pub cycle: Cycle,
}

/// The wait that last delayed a firing.
#[derive(Clone, Copy)]
struct Cause {
    firing: u32,
    edge: u32,
}

impl Cause {
    const NONE: Self = Self { firing: u32::MAX, edge: 0 };
    /// In place of an edge: the firing follows the previous one of its actor.
    const PHASE_ORDER: u32 = u32::MAX;
}

/// The first firing of an edge's source whose tokens are still untouched. It has its own copy of
/// what the inner loop needs to know of the edge and the source.
#[derive(Clone, Copy)]
struct Cursor<'n> {
    firing: usize,
    phase: usize,
    rounds_back: u64,
    /// Tokens left over from the firings before it.
    held: u64,
    source: usize,
    source_firings: usize,
    durations: &'n [u64],
    produce: &'n [u64],
    consume: &'n [u64],
}

impl<'n> Cursor<'n> {
    /// Reads the initial tokens as the output of earlier rounds.
    fn at_start(network: &Network<'n>, edge: &Edge<'n>) -> Self {
        let source = &network.nodes[edge.source];
        let per_round = source.cycles * edge.produce.total;
        let rounds_back = edge.tokens.div_ceil(per_round);
        let gone = rounds_back * per_round - edge.tokens;
        let firing = edge.produce.firings_to_move(gone);
        Self {
            firing,
            phase: firing % source.durations.len(),
            rounds_back,
            held: edge.produce.moved_by(firing) - gone,
            source: edge.source,
            source_firings: source.firings(),
            durations: source.durations,
            produce: edge.produce.per_phase,
            consume: edge.consume.per_phase,
        }
    }
}

/// How far a node has come in a sweep.
#[derive(Clone, Copy)]
struct Position {
    done: usize,
    phase: usize,
    next_input: usize,
    blocked: bool,
}

/// Times are in ticks, chosen so that a unit of time and a round are both whole.
pub(crate) struct Schedule<'n> {
    network: &'n Network<'n>,
    pub ticks_per_unit: i128,
    pub ticks_per_round: i128,
    /// Where each node's firings begin in `starts` and `causes`, and where the last ends.
    offsets: Vec<usize>,
    starts: Vec<i128>,
    causes: Vec<Cause>,
    initial_cursors: Vec<Cursor<'n>>,
    steps_per_sweep: u64,
}

impl<'n> Schedule<'n> {
    pub fn new(network: &'n Network<'n>, period: Period, budget: &Budget) -> Result<Self, Error> {
        let mut offsets = vec![0];
        let mut firings = 0;
        for node in &network.nodes {
            firings += node.firings();
            offsets.push(firings);
        }
        at_most(firings as u64, limits::TIMED_FIRINGS, || "the number of firings to time".into())?;
        let ends = network.edges.iter().flat_map(|edge| [edge.source, edge.target]);
        let visits: usize = ends.map(|node| network.nodes[node].firings()).sum();
        let steps_per_sweep = (visits + 4 * firings + 2 * network.edges.len()) as u64;
        // Refuse before allocating: hardly any answer takes fewer sweeps.
        budget.require(2 * steps_per_sweep)?;
        Ok(Self {
            network,
            ticks_per_unit: i128::from(*period.denom()) * i128::from(network.rounds_per_iteration),
            ticks_per_round: i128::from(*period.numer()),
            offsets,
            starts: vec![0; firings],
            causes: vec![Cause::NONE; firings],
            initial_cursors: network.edges.iter().map(|e| Cursor::at_start(network, e)).collect(),
            steps_per_sweep,
        })
    }

    /// Returns cycles that are too slow for the period. If there are none, the starts are valid.
    pub fn settle(&mut self, budget: &mut Budget) -> Result<Vec<SlowCycle>, Error> {
        while self.sweep(budget)? {
            let entries = cycle_entries(self.starts.len(), |at| self.delayed_by(at));
            if !entries.is_empty() {
                return entries.into_iter().map(|entry| self.slow_cycle(entry, budget)).collect();
            }
        }
        Ok(Vec::new())
    }

    pub fn start(&self, node: usize, firing: usize) -> i128 {
        self.starts[self.offsets[node] + firing]
    }

    pub fn end(&self, node: usize, firing: usize) -> i128 {
        self.start(node, firing) + self.ticks(self.network.nodes[node].duration(firing))
    }

    /// The time by which all of a node's firings in the round have ended.
    pub fn last_end(&self, node: usize) -> i128 {
        let firings = 0..self.network.nodes[node].firings();
        firings.map(|firing| self.end(node, firing)).max().unwrap_or(0)
    }

    /// Applies every constraint once, and tells whether any firing was delayed.
    pub fn sweep(&mut self, budget: &mut Budget) -> Result<bool, Error> {
        budget.spend(self.steps_per_sweep)?;
        let network = self.network;
        let mut cursors = self.initial_cursors.clone();
        let first_inputs = network.inputs.iter().map(|inputs| inputs.start);
        let mut positions: Vec<_> = first_inputs
            .map(|next_input| Position { done: 0, phase: 0, next_input, blocked: false })
            .collect();
        let mut ready: VecDeque<_> = (0..network.nodes.len()).collect();
        let mut delayed = false;
        while let Some(node) = ready.pop_front() {
            let done_before = positions[node].done;
            delayed |= self.advance(node, &mut positions, &mut cursors);
            if positions[node].done == done_before {
                continue;
            }
            for &output in &network.outputs[node] {
                let target = network.edges[output].target;
                if positions[target].blocked && positions[target].next_input == output {
                    positions[target].blocked = false;
                    ready.push_back(target);
                }
            }
        }
        debug_assert!(positions.iter().all(|position| !position.blocked), "the network is live");
        Ok(delayed)
    }

    /// Times the firings of a node until one needs a supplier that this sweep has not reached.
    fn advance(
        &mut self,
        index: usize,
        positions: &mut [Position],
        cursors: &mut [Cursor],
    ) -> bool {
        let network = self.network;
        let (node, inputs) = (&network.nodes[index], &network.inputs[index]);
        let (per_unit, per_round) = (self.ticks_per_unit, self.ticks_per_round);
        let (offsets, starts) = (&self.offsets[..], &mut self.starts[..]);
        let causes = &mut self.causes[..];
        let mut delayed = false;
        let mut delay = |at: usize, after: usize, edge: u32, gap: u64, rounds_back: u64| {
            let mut earliest = starts[after] + i128::from(gap) * per_unit;
            if rounds_back > 0 {
                earliest -= i128::from(rounds_back) * per_round;
            }
            if earliest > starts[at] {
                (starts[at], causes[at]) = (earliest, Cause { firing: after as u32, edge });
                delayed = true;
            }
        };
        let Position { mut done, mut phase, mut next_input, .. } = positions[index];
        let firings = node.firings();
        'firings: while done < firings {
            let at = offsets[index] + done;
            for cursor in &mut cursors[next_input..inputs.end] {
                let needed = cursor.consume[phase];
                while cursor.held < needed {
                    if cursor.firing == cursor.source_firings {
                        (cursor.firing, cursor.rounds_back) = (0, cursor.rounds_back - 1);
                    }
                    if cursor.rounds_back == 0 && cursor.firing >= positions[cursor.source].done {
                        break 'firings;
                    }
                    let supplied = cursor.produce[cursor.phase];
                    if supplied > 0 {
                        let supplier = offsets[cursor.source] + cursor.firing;
                        let duration = cursor.durations[cursor.phase];
                        delay(at, supplier, next_input as u32, duration, cursor.rounds_back);
                    }
                    cursor.held += supplied;
                    cursor.firing += 1;
                    cursor.phase += 1;
                    if cursor.phase == cursor.produce.len() {
                        cursor.phase = 0;
                    }
                }
                cursor.held -= needed;
                next_input += 1;
            }
            let previous = if done == 0 { at + firings } else { at } - 1;
            let previous_phase = if phase == 0 { node.durations.len() } else { phase } - 1;
            let gap = if node.serial { node.durations[previous_phase] } else { 0 };
            delay(at, previous, Cause::PHASE_ORDER, gap, u64::from(done == 0));

            (done, phase, next_input) = (done + 1, node.phase_after(phase), inputs.start);
            positions[index].done = done;
        }
        positions[index] = Position { done, phase, next_input, blocked: done < firings };
        delayed
    }

    fn ticks(&self, time: u64) -> i128 {
        i128::from(time) * self.ticks_per_unit
    }

    fn delayed_by(&self, at: usize) -> Option<usize> {
        let firing = self.causes[at].firing;
        (firing != Cause::NONE.firing).then_some(firing as usize)
    }

    fn slow_cycle(&self, entry: usize, budget: &mut Budget) -> Result<SlowCycle, Error> {
        const STEPS_PER_MEMBER: u64 = 8;
        let (mut time, mut rounds, mut members) = (0u128, 0u128, 0);
        let walk = cycle_members(entry, |at| self.delayed_by(at)).map(|at| {
            let node = self.offsets.partition_point(|&offset| offset <= at) - 1;
            let (gap, rounds_back, wait) = self.explain(node, at - self.offsets[node]);
            time += u128::from(gap);
            rounds += u128::from(rounds_back);
            members += 1;
            (self.network.nodes[node].actor, wait)
        });
        let cycle = Cycle::from_backward_walk(walk);
        budget.spend(STEPS_PER_MEMBER * members)?;
        let period = Ratio::new(time * u128::from(self.network.rounds_per_iteration), rounds);
        let narrow = |term| at_most(term, u64::MAX, || "a term of the period".into());
        let period = Period::new_raw(narrow(*period.numer())?, narrow(*period.denom())?);
        Ok(SlowCycle { period, cycle })
    }

    /// The constraint behind a firing's cause: its time, the rounds it reaches back, and its wait.
    fn explain(&self, index: usize, firing: usize) -> (u64, u64, Option<Wait>) {
        let cause = self.causes[self.offsets[index] + firing];
        if cause.edge == Cause::PHASE_ORDER {
            let node = &self.network.nodes[index];
            let previous = cause.firing as usize - self.offsets[index];
            let gap = if node.serial { node.duration(previous) } else { 0 };
            return (gap, u64::from(firing == 0), None);
        }
        let edge = &self.network.edges[cause.edge as usize];
        let source = &self.network.nodes[edge.source];
        let supplier = cause.firing as usize - self.offsets[edge.source];
        // A cursor passes each supplier once, so those before its start are a round more recent.
        let cursor = &self.initial_cursors[cause.edge as usize];
        let rounds_back = cursor.rounds_back - u64::from(supplier < cursor.firing);
        let needed =
            edge.consume.moved_by(firing + 1) + rounds_back * source.cycles * edge.produce.total;
        let lacks = needed - edge.tokens - edge.produce.moved_by(supplier);
        (source.duration(supplier), rounds_back, Some(Wait { link: edge.link, lacks }))
    }
}
