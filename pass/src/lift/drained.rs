//! Estimates how much of a loop's time is on paths with side exits, which no task runs.

use super::marker;
use crate::llvm::{Block, Loop, Value};
use crate::program::cost::{self, Profile};
use crate::program::effects::Opaque;
use crate::program::{Program, flow, known_callee};
use std::collections::HashSet;

/// With more of the time past side exits, few runs would get far.
pub(super) const MOST_DRAINED: f64 = 0.5;
/// Estimates take a heavy arm to be rare. One that dwarfs the rest is more likely the loop's purpose.
const LEAST_ODDS_OF_HEAVY_ARM: f64 = 0.1;
/// Instructions. Guessed odds multiply to nothing in so much code, so its size says more of its
/// time than the estimate does.
const TOO_LARGE_TO_ESTIMATE: usize = 10_000;
/// A block with a smaller chance is rare by some evidence.
const UNKNOWN_CHANCE: f64 = 0.05;
/// An unseen call is the loop's purpose if it outweighs the tasks' work so many times.
const DWARFING: f64 = 10.0;

#[derive(Clone)]
pub struct Drained {
    /// Of an iteration, that only ways through side exits come to.
    pub share: f64,
    /// The side exit that matters most.
    pub cause: Opaque,
    /// Nothing shows that it is rare.
    pub may_be_common: bool,
}

/// A call whose body is not here seldom counts, as most of those only complain.
pub(super) fn estimate(
    program: &Program,
    of: Loop,
    profile: &Profile,
    opaque: &[(Value, Opaque)],
) -> Option<Drained> {
    (!opaque.is_empty()).then_some(())?;
    let block_of = |it: Value| it.block().expect("an instruction");
    let stops: HashSet<Block> = opaque.iter().map(|it| block_of(it.0)).collect();
    let is_open = |block: &Block| of.contains(*block) && !stops.contains(block);
    let ahead = flow::reachable([of.header()], |at| at.successors().into_iter().filter(is_open));
    let back = flow::reachable([of.header()], |at| at.predecessors().into_iter().filter(is_open));
    let (in_tasks, outside): (Vec<Block>, Vec<Block>) =
        of.blocks().into_iter().partition(|it| ahead.contains(it) && back.contains(it));

    let unseen: HashSet<Value> =
        opaque.iter().map(|it| it.0).filter(|&it| known_callee(it).is_none()).collect();
    let time = |blocks: &[Block]| -> f64 {
        let code = blocks.iter().flat_map(|it| it.instructions());
        let code = code.filter(|&it| !unseen.contains(&it) && !marker::is_marker(it));
        let times = |it| profile.per_iteration_at_least(block_of(it), of, LEAST_ODDS_OF_HEAVY_ARM);
        code.map(|it| cost::of_instruction(program, it) * times(it)).sum()
    };
    let chance = |block: Block| profile.chance(block, of);
    let size_of_likely = |blocks: &[Block]| {
        flow::code_reached(blocks.iter().copied().filter(|&it| chance(it) >= UNKNOWN_CHANCE))
            .count()
    };
    let part = |own: f64, rest: f64| own / (own + rest).max(f64::MIN_POSITIVE);
    let by_size = Some(size_of_likely(&outside))
        .filter(|&own| own >= TOO_LARGE_TO_ESTIMATE)
        .map_or(0.0, |own| {
            part(own as f64, flow::code_reached(in_tasks.iter().copied()).count() as f64)
        });
    let in_calls = opaque.iter().map(|it| it.0).filter(|it| unseen.contains(it));
    let in_calls = in_calls.filter(|&it| chance(block_of(it)) >= UNKNOWN_CHANCE);
    let in_calls = in_calls.map(|it| cost::of_instruction(program, it)).fold(0.0, f64::max);
    let work = time(&in_tasks);
    let in_calls = if in_calls > DWARFING * work { in_calls } else { 0.0 };
    let share = part(time(&outside) + in_calls, work).max(by_size);

    let weight = |call: Value| match known_callee(call) {
        Some(_) if by_size > MOST_DRAINED => size_of_likely(&[block_of(call)]) as f64,
        _ => chance(block_of(call)),
    };
    let weighed = opaque.iter().rev().map(|it| (weight(it.0), it));
    let (_, (call, cause)) = weighed.max_by(|a, b| a.0.total_cmp(&b.0))?;
    let may_be_common = chance(block_of(*call)) >= UNKNOWN_CHANCE;
    Some(Drained { share, cause: cause.clone(), may_be_common })
}
