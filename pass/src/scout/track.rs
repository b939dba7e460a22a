//! Makes a function tell the runtime of all that it reads and writes, or that it cannot.

use super::weights::is_dead_end;
use super::{abi, checks};
use crate::llvm::{Block, Builder, Function, Opcode, Place, Value};
use crate::program::libc::{self, Bytes, Returns};
use kpn_network::Effect;
use std::collections::HashSet;

pub fn mark_untracked(builder: &Builder, may_be_input: bool) {
    builder.call_named(abi::UNTRACKED, builder.module.void(), &[builder.word(may_be_input.into())]);
}

/// Returns the calls for which `has_copy` holds, which the caller must point at tracked code.
pub fn instrument(
    function: Function,
    is_section: bool,
    has_copy: &dyn Fn(Value) -> bool,
) -> Vec<Value> {
    function.blocks().into_iter().filter(|&block| is_dead_end(block)).for_each(end_scout);
    // A failed check keeps two registers below the stack pointer.
    function.add(Place::Whole, "noredzone", 0);
    let frame = function.parameters().first().copied().filter(|_| is_section);
    let instructions: Vec<Value> = function.instructions().collect();
    let is_plain = |it: &Value| {
        it.is_access()
            && !it.is_volatile()
            && !it.is_atomic()
            && it.address().is_some_and(|at| at.ty() == function.module().pointer())
    };
    let is_shared = |it: &Value| !is_own(it.address().expect("an access"), frame);
    checks::add(
        function,
        &instructions.iter().copied().filter(is_plain).filter(is_shared).collect(),
    );

    let mut calls = Vec::new();
    for instruction in instructions.into_iter().filter(|it| !is_plain(it)) {
        let builder = || Builder::before(instruction);
        if has_copy(instruction) {
            calls.push(instruction);
            for (argument, ty) in instruction.arguments_by_value() {
                let bytes = builder().word(function.module().size_of(ty) as i64);
                touch(&builder(), abi::READ, argument, bytes, frame);
            }
        } else if let Some(call) = libc::lookup(instruction) {
            if track_library(instruction, &call, frame).is_none() {
                mark_untracked(&builder(), call.effect == Effect::Input);
            }
        } else if instruction.is_call() {
            if !is_of_own_stack(instruction) {
                mark_untracked(&builder(), true);
            }
        } else if instruction.has_side_effects() && !instruction.is_terminator() {
            mark_untracked(&builder(), false);
        }
    }
    calls
}

/// Further arguments lie on the caller's stack, which is tracked code's own too.
fn is_of_own_stack(call: Value) -> bool {
    let is_any = |names: &[&str]| names.iter().any(|name| call.calls(name));
    is_any(&["llvm.stacksave.p0", "llvm.stackrestore.p0", "llvm.va_end.p0"])
        || (is_any(&["llvm.va_start.p0"]) && is_own(call.operand(0), None))
}

fn end_scout(block: Block) {
    let kept = block.phis().len() + usize::from(block.landing_pad().is_some());
    block.instructions()[kept..].iter().rev().for_each(|instruction| instruction.erase());
    let builder = Builder::at_end(block);
    builder.call(builder.module.intrinsic("llvm.trap", &[]), &[]);
    builder.unreachable();
}

/// `None` unless all that the call does is known to the byte.
fn track_library(instruction: Value, call: &libc::Call, frame: Option<Value>) -> Option<()> {
    let is_pure = call.effect == Effect::None
        && matches!(call.returns, Returns::Number | Returns::IntoFirst)
        && !libc::LOCALISED.iter().any(|name| instruction.calls(name))
        && call.buffers.iter().all(|buffer| buffer.exact || call.copies);
    is_pure.then_some(())?;
    let builder = Builder::before(instruction);
    // The reads come first, for a move within one buffer.
    for writes in [false, true] {
        for buffer in call.buffers.iter().filter(|buffer| buffer.writes == writes) {
            let bytes = match &buffer.bytes {
                Bytes::Fixed(bytes) if *bytes > 0 => builder.word(*bytes as i64),
                Bytes::Product(factors) if factors.len() == 1 => builder.to_word(factors[0]),
                _ => return None,
            };
            let name = if writes { abi::WRITE } else { abi::READ };
            touch(&builder, name, instruction.operand(buffer.argument), bytes, frame);
        }
    }
    Some(())
}

fn touch(builder: &Builder, name: &str, start: Value, bytes: Value, frame: Option<Value>) {
    if !is_own(start, frame) {
        builder.call_named(name, builder.module.void(), &[start, bytes]);
    }
}

/// Whether it can lead only to constants, to the function's own variables, or to the frame, which
/// the runtime tracks as a whole.
fn is_own(pointer: Value, frame: Option<Value>) -> bool {
    let (mut work, mut seen) = (vec![pointer], HashSet::new());
    while let Some(at) = work.pop() {
        match at.opcode() {
            _ if !seen.insert(at) => {}
            Some(Opcode::LLVMGetElementPtr) => work.push(at.operand(0)),
            Some(Opcode::LLVMPHI) => work.extend(at.operands()),
            Some(Opcode::LLVMSelect) => work.extend(&at.operands()[1..]),
            Some(Opcode::LLVMAlloca) => {}
            _ if at.is_read_only() || abi::is_mode(at) || Some(at) == frame => {}
            _ => return false,
        }
    }
    true
}
