//! Finds code that looks inside a `FILE`. glibc's headers inline `getc_unlocked`, `putc_unlocked`,
//! `feof_unlocked` and their kin, as loads and stores of what the other stdio calls change.

use crate::llvm::{Opcode, Value};

const STRUCTURE: &str = "_IO_FILE";
/// `_IO_EOF_SEEN` and `_IO_ERR_SEEN`, in the first member.
const INDICATORS: i64 = 0x30;

pub fn looks_inside(instruction: Value) -> bool {
    let steps_into = instruction.is(Opcode::LLVMGetElementPtr)
        && instruction.indexed_type().structure_name().is_some_and(|name| name == STRUCTURE);
    // The inlined transfers call these whenever the buffer runs out.
    let transfers = ["__uflow", "__overflow"].iter().any(|name| instruction.calls(name));
    let is_tagged = || instruction.alias_tag().is_some_and(|tag| tag.structure_name == STRUCTURE);
    steps_into
        || transfers
        || (instruction.is_access() && is_tagged())
        || reads_indicators(instruction)
}

/// Without an alias tag that names a structure, only the use of the value tells.
fn reads_indicators(load: Value) -> bool {
    let picks_indicator = |user: &Value| {
        let constant = || user.operand(1).as_int();
        match user.opcode() {
            Some(Opcode::LLVMAnd) => constant().is_some_and(|mask| mask & !INDICATORS == 0),
            Some(Opcode::LLVMLShr | Opcode::LLVMAShr) => matches!(constant(), Some(4 | 5)),
            Some(Opcode::LLVMShl) => matches!(constant(), Some(26 | 27)),
            _ => false,
        }
    };
    let uses = || {
        let passes_on =
            |user: &Value| user.is_cast() || user.is(Opcode::LLVMPHI) || user.is(Opcode::LLVMOr);
        let onwards = load.users().into_iter().filter(passes_on).flat_map(Value::users);
        load.users().into_iter().chain(onwards)
    };
    load.is(Opcode::LLVMLoad)
        && load.ty().int_bits() == Some(32)
        && !load.operand(0).is(Opcode::LLVMGetElementPtr)
        && load.operand(0).held_type().is_none()
        && load.alias_tag().is_none_or(|tag| tag.members.is_empty())
        && uses().any(|user| picks_indicator(&user))
}
