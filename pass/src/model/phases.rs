//! Finds the cycle that a phase counter takes the units through, as in `if (++phase == 8)` or
//! `if (i % 3 == 0)`, by running what depends on nothing but constants.

use crate::lift::Lifted;
use crate::llvm::{Block, Opcode, Value};
use kpn_network::{BlockId, OUTER, Region};
use std::collections::{BTreeSet, HashMap, HashSet};

const LONGEST_CYCLE: usize = 64;
/// Those before the cycle is looked for, and those in which it has to hold.
const EARLY_UNITS: usize = 64;
const COMPARED_UNITS: usize = 3 * LONGEST_CYCLE;
const MOST_STATEMENTS: usize = 4000;

/// For each unit of the cycle, the blocks that it skips and that another may run. `None` if all
/// units are alike, for all that is known.
pub fn cycle(lifted: &Lifted, region: &Region) -> Option<Vec<BTreeSet<BlockId>>> {
    (region.statements.len() <= MOST_STATEMENTS).then_some(())?;
    let header = lifted.header();
    let mut carried: HashMap<Value, Value> =
        header.phis().into_iter().filter_map(|phi| Some((phi, initial(lifted, phi)?))).collect();
    let mut units: Vec<BTreeSet<BlockId>> = Vec::new();
    for _ in 0..EARLY_UNITS + COMPARED_UNITS {
        units.push(run_unit(lifted, region, &mut carried));
    }
    let units = &units[EARLY_UNITS..];
    let length = (1..=LONGEST_CYCLE)
        .find(|&length| units.iter().zip(&units[length..]).all(|(a, b)| a == b))?;
    let in_some: BTreeSet<BlockId> = units.iter().flatten().copied().collect();
    (length > 1).then(|| units[..length].iter().map(|reached| &in_some - reached).collect())
}

/// Where the program does not say, a counter starts at 0: any start leads to the same cycle.
fn initial(lifted: &Lifted, phi: Value) -> Option<Value> {
    phi.ty().int_bits()?;
    let (first, _) = phi
        .incoming()
        .into_iter()
        .find(|(_, from)| !lifted.blocks.values().any(|it| it == from))?;
    let in_host = lifted.boundary.argument(first).filter(|it| it.is(Opcode::LLVMPHI));
    let given =
        in_host.and_then(|it| it.incoming_from(lifted.boundary.entries[0])).unwrap_or(first);
    Some(if given.as_int().is_some() && given.ty() == phi.ty() { given } else { phi.ty().zero() })
}

/// Returns the blocks that the unit may reach, and leaves in `known` what the next one starts with.
fn run_unit(
    lifted: &Lifted,
    region: &Region,
    known: &mut HashMap<Value, Value>,
) -> BTreeSet<BlockId> {
    let (header, mut edges) = (lifted.header(), HashSet::<(Block, Block)>::new());
    let value = |known: &HashMap<Value, Value>, of: Value| {
        of.as_int().map(|_| of).or(known.get(&of).copied())
    };
    let merged =
        |known: &HashMap<Value, Value>, edges: &HashSet<(Block, Block)>, phi: Value, at: Block| {
            let taken = phi.incoming().into_iter().filter(|&(_, from)| edges.contains(&(from, at)));
            taken.map(|(it, _)| value(known, it)).reduce(|a, b| a.filter(|_| a == b))?
        };
    let mut reached = BTreeSet::new();
    for (id, &block) in lifted.blocks.iter() {
        if block != header
            && !block.predecessors().into_iter().any(|it| edges.contains(&(it, block)))
        {
            continue;
        }
        reached.insert(id);
        for instruction in
            block.instructions().into_iter().filter(|_| region.blocks[id].within == OUTER)
        {
            let result = match instruction.is(Opcode::LLVMPHI) {
                true if block == header => continue,
                true => merged(known, &edges, instruction, block),
                false if instruction.is_terminator() || instruction.has_side_effects() => continue,
                false => {
                    let operands = instruction.operands().into_iter().map(|it| value(known, it));
                    operands.collect::<Option<Vec<_>>>().and_then(|all| instruction.fold(&all))
                }
            };
            known.extend(result.filter(|it| it.as_int().is_some()).map(|it| (instruction, it)));
        }
        let (end, mut next) = (block.terminator(), block.successors());
        let stays = next.iter().all(|to| lifted.blocks.values().any(|it| it == to));
        if let Some(test) = end.condition().and_then(|it| value(known, it)).filter(|_| stays) {
            let way = match end.is(Opcode::LLVMSwitch) {
                true => end.cases().iter().position(|&it| it == test).map_or(0, |case| case + 1),
                false => usize::from(test.is_zero()),
            };
            next = vec![next[way]];
        }
        edges.extend(next.into_iter().map(|to| (block, to)));
    }
    let phis = header.phis().into_iter();
    *known = phis.filter_map(|phi| Some((phi, merged(known, &edges, phi, header)?))).collect();
    reached
}
