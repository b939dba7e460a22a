//! Finds *sequences*: stretches of a function with one way in and one way out, which hold several
//! loop nests and nothing that tasks cannot run. Each is lifted as a loop of one iteration.

mod cuts;
mod search;

use crate::edit::GENERATED;
use crate::llvm::{Analyses, Block, Function, Location, Place, Value};
use crate::program::effects::MemoryLocation;
use crate::program::points_to::Targets;
use crate::program::{Program, flow, libc};
use cuts::Cuts;
use kpn_network::Effect;
use search::{Callees, Nest, Stretch};
use std::collections::{HashMap, HashSet};

/// Which nests may be part of a sequence.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nests {
    Any,
    /// Those that are heavy and at least two deep.
    Promising,
}

pub struct Sequence {
    /// The empty block that it starts with.
    pub header: Block,
    /// The block that it ends with, which only merges values.
    pub latch: Block,
    pub at: Option<Location>,
    nests: Vec<Nest>,
}

/// The sequences of a module. Each is set off by two blocks of its own, which change nothing of
/// what the program does. Dropping this takes them out again.
#[derive(Default)]
pub struct Sequences {
    /// Each comes before those inside it.
    found: HashMap<Function, Vec<Sequence>>,
    cuts: HashMap<Function, Cuts>,
}

impl Sequences {
    /// Must come before anything asks `program` where pointers lead.
    pub fn set_off(program: &Program, wanted: Nests) -> Self {
        let (mut sequences, mut callees) = (Self::default(), Callees::default());
        for &function in &program.functions {
            let is_light = program.call_cost(function) < search::LEAST_NEST;
            let mut analyses =
                Some(function).filter(|_| wanted == Nests::Any || !is_light).map(Analyses::of);
            callees.add(program, function, analyses.as_ref());
            if function.is_borrowed()
                || function.has(Place::Whole, "optnone")
                || !function.setting(GENERATED).is_empty()
            {
                continue;
            }
            // A sequence with streams must not hide the part between them, nor any the promising part.
            let rules =
                [Nests::Any, Nests::Promising].into_iter().skip_while(|&rule| rule != wanted);
            let has_streams = || {
                let mut effects =
                    function.instructions().filter_map(libc::lookup).map(|it| it.effect);
                effects.any(|it| matches!(it, Effect::Input | Effect::Output))
            };
            let widest = (analyses.is_some() && has_streams()).then_some((wanted, true));
            for rule in widest.into_iter().chain(rules.map(|rule| (rule, false))) {
                let Some(current) = &analyses else { break };
                let stretches = search::stretches(program, &callees, function, current, rule);
                if !stretches.is_empty() {
                    stretches.into_iter().for_each(|stretch| sequences.add(function, stretch));
                    analyses = (rule != (Nests::Promising, false)).then(|| Analyses::of(function));
                }
            }
        }
        sequences
    }

    fn add(&mut self, function: Function, stretch: Stretch) {
        let found = self.found.entry(function).or_default();
        let is_known = |known: &Sequence| known.nests == stretch.nests;
        let straddles = |known: &Sequence| {
            let blocks = known.blocks();
            let is_inside = |step: &Value| step.block().is_some_and(|at| blocks.contains(&at));
            known.nests.iter().any(|nest| stretch.nests.contains(nest))
                && !stretch.steps.iter().all(is_inside)
        };
        if !found.iter().any(|known| is_known(known) || straddles(known)) {
            let cuts = self.cuts.entry(function).or_default();
            let (header, latch) = (cuts.block_at(&stretch.start), cuts.block_at(&stretch.end));
            header.terminator().set_location(stretch.at);
            found.push(Sequence { header, latch, at: stretch.at, nests: stretch.nests });
        }
    }

    pub fn of(&self, function: Function) -> &[Sequence] {
        self.found.get(&function).map_or(&[], Vec::as_slice)
    }

    /// Gates refer to the blocks that their function had when they were planned.
    pub fn keep_those_in(mut self, hosts: impl IntoIterator<Item = Function>) {
        for host in hosts {
            self.cuts.remove(&host).into_iter().for_each(Cuts::keep);
        }
    }
}

impl Sequence {
    pub fn blocks(&self) -> HashSet<Block> {
        flow::reachable([self.header], |block| {
            if block == self.latch { Vec::new() } else { block.successors() }
        })
    }

    /// Whether a nest may read or overwrite what an earlier one touches.
    pub fn is_connected(&self, program: &Program, analyses: &Analyses) -> bool {
        let points_to = program.points_to();
        let [mut touched, mut written] = [Targets::default(), Targets::default()];
        self.nests.iter().any(|nest| {
            let mut own = [Targets::default(), Targets::default()];
            let effects =
                nest.instructions(analyses).into_iter().filter_map(|at| program.effects(at).ok());
            for touch in effects.flat_map(|effects| effects.touches) {
                let targets = match touch.place {
                    MemoryLocation::At { pointer, .. } => points_to.targets(pointer),
                    MemoryLocation::Somewhere(targets, _) => targets,
                };
                own[usize::from(touch.writes)].join(&targets, 0);
            }
            let [reads, writes] = own;
            let depends = points_to.may_share_object(&reads, &written)
                || points_to.may_share_object(&writes, &touched);
            touched.join(&reads, 0);
            touched.join(&writes, 0);
            written.join(&writes, 0);
            depends
        })
    }
}
