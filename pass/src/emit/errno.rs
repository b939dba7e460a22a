//! Where several tasks may set `errno`, each setting gets a stamp that gives its place in program
//! order: the unit, the position and iteration of each loop that the tasks share, and a position.

use super::abi::KPN_MOST_STAMP_WORDS;
use kpn_network::{LoopId, Network, OUTER, StmtId, Tiling};
use std::collections::BTreeSet;

pub struct Stamps<'a> {
    network: &'a Network,
    /// The loops in which more than one task may set it, which may include the outermost.
    pub shared: BTreeSet<LoopId>,
}

pub enum Word {
    Position(u32),
    Iteration(LoopId),
}

impl<'a> Stamps<'a> {
    pub fn new(network: &'a Network) -> Self {
        let Network { region, plan, .. } = network;
        let is_shared = |&id: &LoopId| {
            let setters = region.statements.iter().filter(|&(setter, statement)| {
                statement.sets_errno && region.encloses(id, region.loop_of(setter))
            });
            let tasks = setters.map(|(setter, _)| plan.owner[setter]).collect::<BTreeSet<_>>();
            // The units of a wavefront's batch take turns.
            let interleaves = id == OUTER && plan.tiling.as_ref().is_some_and(Tiling::is_wavefront);
            tasks.len() + usize::from(interleaves) > 1
        };
        Self { network, shared: region.loops.keys().filter(is_shared).collect() }
    }

    /// Without stamps, the value that the one task leaves in `errno` is the right one.
    pub fn are_needed(&self) -> bool {
        self.shared.contains(&OUTER)
    }

    pub fn of(&self, setter: StmtId) -> Vec<Word> {
        let region = &self.network.region;
        let position = |statement: StmtId| Word::Position(region.statements[statement].position);
        let around: Vec<LoopId> =
            region.enclosing(region.loop_of(setter)).filter(|&id| id != OUTER).collect();
        let mut words = vec![Word::Iteration(OUTER)];
        for &id in around.iter().rev() {
            words.push(position(region.loops[id].entry));
            // Inside a loop that one task has to itself, a later setting simply replaces the stamp.
            if !self.shared.contains(&id) {
                return words;
            }
            words.push(Word::Iteration(id));
        }
        words.push(position(setter));
        words
    }
}

pub fn can_be_ordered(network: &Network) -> bool {
    let stamps = Stamps::new(network);
    network.region.statements.iter().all(|(id, statement)| {
        !statement.sets_errno || stamps.of(id).len() <= KPN_MOST_STAMP_WORDS as usize
    })
}
