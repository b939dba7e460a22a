//! How often each block ran, which takes the place of the guesses in [`crate::program::cost`].

use crate::hints::numbering::Loops;
use crate::llvm::{Block, Function, Module};
use crate::program::cost::{COUNT, TRIPS};
use crate::program::flow;
use kpn_profile::{Code, Profile};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Copies of a function share these.
fn identity(function: Function) -> (String, u64) {
    let blocks = function.blocks();
    let numbers: HashMap<Block, u64> = blocks.iter().copied().zip(1..).collect();
    let edges = blocks
        .iter()
        .flat_map(|block| block.successors().into_iter().map(|to| numbers[&to]).chain([0]));
    // FNV-1a, since the standard hasher may change from one Rust to the next.
    let shape = edges
        .fold(0xcbf2_9ce4_8422_2325, |digest: u64, to| (digest ^ to).wrapping_mul(0x100_0000_01b3));
    (function.name().split('.').next().unwrap_or_default().into(), shape >> 11)
}

pub(super) fn describe(function: Function) -> Code {
    let lines = |block: Block| {
        let mut files: BTreeMap<String, BTreeSet<u32>> = BTreeMap::new();
        let places = block.instructions().into_iter().filter_map(|it| it.location());
        for at in places.filter(|at| at.line() > 0) {
            files
                .entry(crate::paths::in_project(at.file()).display().to_string())
                .or_default()
                .insert(at.line());
        }
        files.into_iter().map(|(file, lines)| (file, Vec::from_iter(lines))).collect()
    };
    let (name, shape) = identity(function);
    Code { name, shape, blocks: function.blocks().into_iter().map(lines).collect() }
}

/// A function that has changed since the profile keeps its guesses, as does one that never ran.
pub fn apply_counts(module: Module, profile: &Profile) {
    for function in module.functions().into_iter().filter(|function| function.has_body()) {
        let Some(counters) =
            profile.counters.get(&identity(function)).filter(|it| it.first() > Some(&0))
        else {
            continue;
        };
        let loops = Loops::of(function);
        for (block, own) in function.blocks().into_iter().zip(counters.chunks(2)) {
            block.terminator().set_tag(COUNT, own[0].try_into().ok());
            let latches = loops.analyses.loop_at(block).into_iter().flat_map(flow::latches);
            for latch in latches.filter(|_| own[1] > 0) {
                latch.terminator().set_tag(TRIPS, own[0].div_ceil(own[1]).max(1).try_into().ok());
            }
        }
    }
}
