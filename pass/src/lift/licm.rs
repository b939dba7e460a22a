//! Moves loads of pointers and bounds out of inner loops. After a store of bytes LLVM loads them
//! again, where the module's points-to sets show that nothing has changed.

use super::origins::Origins;
use super::{Boundary, Obstacle, hoist, region_loop};
use crate::llvm::{Analyses, Block, Function, Loop, Opcode};
use crate::program::{Program, flow};
use std::cell::LazyCell;

pub(super) fn hoist_loads(
    program: &Program,
    function: Function,
    boundary: &Boundary,
) -> Result<(), Obstacle> {
    let (analyses, region) = region_loop(function)?;
    let origins = LazyCell::new(|| Origins::new(program, function, boundary));
    let order = flow::ordered(&analyses, Some(region), region.header());
    let mut has_moved = false;
    for of in order[1..].iter().rev().filter_map(|&block| analyses.loop_at(block)) {
        let Some(front) =
            analyses.immediate_dominator(of.header()).filter(|it| it.successors().len() == 1)
        else {
            continue;
        };
        let is_left_alone = LazyCell::new(|| hoist::leaves_alone(program, &analyses, of, &origins));
        let is_plain = LazyCell::new(|| {
            of.instructions().all(|it| program.effects(it).is_ok_and(|effects| !effects.bails_out))
        });
        let sure = order.iter().copied().filter(|&block| is_in_first_trip(&analyses, of, block));
        for instruction in sure.flat_map(Block::instructions).collect::<Vec<_>>() {
            let is_fixed = !instruction.operands().into_iter().any(|it| of.defines(it));
            let is_load = || {
                instruction.is(Opcode::LLVMLoad)
                    && !instruction.is_volatile()
                    && region.defines(instruction.operand(0))
                    && hoist::is_useful(instruction)
                    && *is_plain
                    && is_left_alone(instruction)
            };
            if is_fixed && (instruction.is(Opcode::LLVMGetElementPtr) || is_load()) {
                instruction.move_before(front.terminator());
                has_moved |= instruction.is(Opcode::LLVMLoad);
            }
        }
    }
    drop(analyses);
    if has_moved {
        function.optimise("early-cse");
    }
    Ok(())
}

fn is_in_first_trip(analyses: &Analyses, of: Loop, block: Block) -> bool {
    let ends = of.exits().into_iter().map(|(from, _)| from).chain(flow::latches(of));
    analyses.loop_for(block) == Some(of) && { ends }.all(|end| analyses.dominates(block, end))
}
