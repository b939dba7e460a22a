//! What some code will come to once its callees are inlined, known without inlining them.

use super::effects::{Opaque, OpaqueKind};
use super::{Program, known_callee, libc};
use crate::llvm::{Analyses, Block, Function, Opcode, Value};

#[derive(Clone)]
pub struct InlinedSize {
    pub instructions: usize,
    /// The first thing that tasks cannot run and that no path avoids.
    pub obstacle: Option<Opaque>,
}

impl InlinedSize {
    pub(super) fn of_call(program: &Program, function: Function, analyses: &Analyses) -> Self {
        let blocks = function.blocks();
        let returns = blocks.iter().copied().filter(|at| at.terminator().is(Opcode::LLVMRet));
        Self::of(program, analyses, &blocks, &returns.collect::<Vec<_>>())
    }

    /// Of `blocks`, on the paths to `ends`.
    pub fn of(program: &Program, analyses: &Analyses, blocks: &[Block], ends: &[Block]) -> Self {
        let mut inlined_size = Self { instructions: 0, obstacle: None };
        for &block in blocks {
            let is_sure =
                !ends.is_empty() && ends.iter().all(|&end| analyses.dominates(block, end));
            for instruction in block.instructions() {
                let callee = known_callee(instruction);
                let inlined = (callee.filter(|&callee| !program.is_recursive(callee)))
                    .and_then(|callee| program.inlined_sizes.get(&callee));
                let size = inlined.map_or(1, |inlined| inlined.instructions);
                inlined_size.instructions = inlined_size.instructions.saturating_add(size);
                if is_sure && inlined_size.obstacle.is_none() {
                    inlined_size.obstacle = match callee {
                        Some(_) => inlined.and_then(|inlined| inlined.obstacle.clone()),
                        None => lasting_obstacle(program, instruction),
                    };
                }
            }
        }
        inlined_size
    }
}

/// Lifting can remove the other kinds, as it does calls through pointers.
fn lasting_obstacle(program: &Program, instruction: Value) -> Option<Opaque> {
    use OpaqueKind::*;
    let opaque = instruction.is_call().then(|| program.effects(instruction).err())??;
    let is_lasting = match &opaque.kind {
        _ if libc::gets_rounding(instruction) || libc::sets_rounding(instruction) => false,
        _ if libc::admitted::is_candidate(instruction) => false,
        // The lifter's own markers go, and so may the checks of `_FORTIFY_SOURCE`.
        Unseen(name) => !name.starts_with("kpn.") && !name.ends_with("_chk"),
        kind => matches!(kind, Assembly | NoBuiltin(_) | Replaceable(_)),
    };
    is_lasting.then_some(opaque)
}
