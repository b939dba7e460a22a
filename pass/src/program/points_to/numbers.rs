//! Which integers and floating-point numbers may hold an address, or a part of one.

use super::PointsTo;
use crate::llvm::{Opcode, Value};
use crate::program::libc;
use kpn_network::Effect;

/// Nothing is ever mapped below this.
const LEAST_ADDRESS: u64 = 4096;

impl PointsTo {
    pub(super) fn may_be_address(&self, number: Value) -> bool {
        if !number.is_constant() {
            return self.may_be_address.contains(&number);
        }
        match number.as_int() {
            // That of a device, or of a fixed mapping.
            Some(value) => {
                number.ty().int_bits() >= Some(self.module.word_bits())
                    && value.unsigned_abs() >= LEAST_ADDRESS
            }
            None if number.is_global() => false,
            None => {
                number.is(Opcode::LLVMPtrToInt)
                    || number.operands().into_iter().any(|part| self.may_be_address(part))
            }
        }
    }

    pub(super) fn take_for_address(&mut self, number: Value) {
        self.changed |= self.may_be_address.insert(number);
    }

    /// Apart from what memory holds, and from calls of the program's functions.
    pub(super) fn follow_number(&mut self, instruction: Value) {
        use Opcode::*;
        let is_subscript = instruction.is(LLVMGetElementPtr);
        if (instruction.ty().is_pointer() && !is_subscript) || instruction.ty().is_void() {
            return;
        }
        let from_operands = || instruction.operands().into_iter().any(|it| self.may_be_address(it));
        let is_suspect = match instruction.opcode() {
            // A table can decode an address, so what is loaded is as suspect as its subscript.
            Some(LLVMLoad | LLVMGetElementPtr) => from_operands(),
            Some(LLVMCall | LLVMInvoke | LLVMCallBr) => {
                libc::lookup(instruction).is_some_and(|call| {
                    call.effect == Effect::Input || !call.buffers.is_empty() || from_operands()
                })
            }
            Some(LLVMPtrToInt | LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMVAArg | LLVMLandingPad) => {
                true
            }
            _ => from_operands(),
        };
        if is_suspect {
            self.take_for_address(instruction);
        }
    }
}
