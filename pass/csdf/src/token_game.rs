//! Deadlock. A network is live exactly when it can complete one round, whatever the durations and
//! the order of the firings, so this counts tokens and nothing else.

use std::collections::VecDeque;

use crate::cycle::{cycle_entries, cycle_members};
use crate::network::Network;
use crate::rates::Rates;
use crate::{Budget, Cycle, Error, Link, Wait, periodic_order};

/// Cycles on which some of the `components` stop; none if all are live.
pub(crate) fn deadlocks(components: &[Network], budget: &mut Budget) -> Result<Vec<Cycle>, Error> {
    let mut cycles = Vec::new();
    for component in components {
        let proved_live = periodic_order::is_worth_trying(component)
            && budget.attempt(10, |budget| periodic_order::exists(component, budget)) == Some(true);
        if !proved_live {
            cycles.extend(TokenGame::new(component).play(budget)?);
        }
    }
    Ok(cycles)
}

struct Player {
    firings_left: usize,
    phase: usize,
    /// The input that holds too few tokens for the next firing.
    blocked_on: Option<usize>,
}

pub(crate) struct TokenGame<'n> {
    network: &'n Network<'n>,
    tokens: Vec<u64>,
    players: Vec<Player>,
    ready: VecDeque<usize>,
}

impl<'n> TokenGame<'n> {
    pub fn new(network: &'n Network<'n>) -> Self {
        let firings = network.nodes.iter().map(|node| node.firings());
        let players =
            firings.map(|firings_left| Player { firings_left, phase: 0, blocked_on: None });
        Self {
            network,
            tokens: network.edges.iter().map(|edge| edge.tokens).collect(),
            players: players.collect(),
            ready: (0..network.nodes.len()).collect(),
        }
    }

    /// Fires until the round is complete, or returns the cycles that stop it.
    pub fn play(&mut self, budget: &mut Budget) -> Result<Vec<Cycle>, Error> {
        while let Some(node) = self.ready.pop_front() {
            let ports = self.network.inputs[node].len() + self.network.outputs[node].len();
            while self.players[node].firings_left > 0 && self.fire(node) {
                budget.spend(4 + 2 * ports as u64)?;
            }
        }
        budget.spend(self.players.len() as u64)?;
        let awaited = |node: usize| Some(self.network.edges[self.players[node].blocked_on?].source);
        let cycle_through = |entry| {
            let members = cycle_members(entry, awaited);
            Cycle::from_backward_walk(
                members.map(|at| (self.network.nodes[at].actor, self.wait(at))),
            )
        };
        Ok(cycle_entries(self.players.len(), awaited).into_iter().map(cycle_through).collect())
    }

    /// Ends a wait that [`Self::play`] reported by adding the tokens it lacks.
    pub fn grant(&mut self, link: Link, tokens: u64) {
        let mut blocking = self.players.iter().filter_map(|player| player.blocked_on);
        if let Some(edge) = blocking.find(|&edge| self.network.edges[edge].link == link) {
            self.deliver(edge, tokens);
        }
    }

    fn wait(&self, node: usize) -> Option<Wait> {
        let Player { phase, blocked_on, .. } = self.players[node];
        let (edge, held) = (&self.network.edges[blocked_on?], self.tokens[blocked_on?]);
        Some(Wait { link: edge.link, lacks: edge.consume.per_phase[phase] - held })
    }

    /// Fires `node` once, or for many whole cycles where tokens abound. False if it is blocked.
    fn fire(&mut self, node: usize) -> bool {
        let network = self.network;
        let inputs = network.inputs[node].clone();
        let (edges, held) = (&network.edges[inputs.clone()], &mut self.tokens[inputs.clone()]);
        let player = &mut self.players[node];
        let (phase, phases) = (player.phase, network.nodes[node].durations.len());

        let mut abundant = player.firings_left >= phases;
        for (offset, (edge, &held)) in edges.iter().zip(held.iter()).enumerate() {
            if held < edge.consume.per_phase[phase] {
                player.blocked_on = Some(inputs.start + offset);
                return false;
            }
            abundant &= held >= 2 * edge.consume.total;
        }
        let cycles = abundant.then(|| {
            let supplied =
                edges.iter().zip(held.iter()).map(|(edge, held)| held / edge.consume.total);
            supplied.fold((player.firings_left / phases) as u64, u64::min)
        });
        match cycles {
            Some(cycles) => player.firings_left -= cycles as usize * phases,
            None => {
                player.firings_left -= 1;
                player.phase = network.nodes[node].phase_after(phase);
            }
        }
        let moved = |rates: &Rates| match cycles {
            Some(cycles) => cycles * rates.total,
            None => rates.per_phase[phase],
        };
        for (edge, held) in edges.iter().zip(held) {
            *held -= moved(edge.consume);
        }
        for &output in &network.outputs[node] {
            self.deliver(output, moved(network.edges[output].produce));
        }
        true
    }

    fn deliver(&mut self, index: usize, tokens: u64) {
        let edge = &self.network.edges[index];
        self.tokens[index] += tokens;
        let player = &mut self.players[edge.target];
        if player.blocked_on == Some(index)
            && self.tokens[index] >= edge.consume.per_phase[player.phase]
        {
            player.blocked_on = None;
            self.ready.push_back(edge.target);
        }
    }
}
