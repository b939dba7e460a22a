//! On 32-bit ARM, NEON flushes subnormals, rounds only to nearest and does not fuse, unlike the
//! scalar unit. LLVM's SLP vectoriser moves `float` arithmetic to it all the same, and would pick
//! other operations in a task than in the plain build.

use super::Obstacle;
use crate::llvm::{Function, Opcode, Value};

pub(super) fn check(function: Function) -> Result<(), Obstacle> {
    let (module, features) = (function.module(), function.setting("target-features"));
    let is_exposed = module.word_bits() == 32
        && features.split(',').any(|feature| feature == "+neon")
        && function.setting("unsafe-fp-math") != "true"
        && module.later_pass("SLPVectorizerPass").is_some();
    if !is_exposed {
        return Ok(());
    }
    match function.instructions().find(|&instruction| may_move_to_neon(instruction)) {
        Some(instruction) => Err(Obstacle::Neon(instruction.location())),
        None => Ok(()),
    }
}

fn may_move_to_neon(instruction: Value) -> bool {
    use Opcode::*;
    let is_float = |value: Value| value.ty().float_bytes() == Some(4);
    match instruction.opcode() {
        Some(LLVMFAdd | LLVMFSub | LLVMFMul | LLVMSIToFP | LLVMUIToFP) => is_float(instruction),
        Some(LLVMFCmp) => is_float(instruction.operand(0)),
        _ => {
            is_float(instruction)
                && instruction.callee().is_some_and(|callee| callee.name().starts_with("llvm."))
        }
    }
}
