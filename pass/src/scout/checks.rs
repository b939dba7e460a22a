//! The tests of the shadow in front of loads and stores.
//!
//! A byte that is KNOWN stays so, and needs no second test. Each test is one piece of assembly whose
//! failure saves its own registers, so the code around it is allocated and scheduled as before.

use super::abi;
use crate::llvm::{Analyses, Block, Builder, Function, Opcode, Scev, ScevKind, Value};
use crate::program::{flow, libc};
use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::ops::Range;

/// A test of a write looks at its first byte and its last, so it may span only two lines.
const MOST_BYTES: i64 = 64;
/// How far back an access looks for a test that it can share.
const MOST_NEIGHBOURS: usize = 24;

#[derive(Clone)]
struct Check {
    /// It stands in front of this, and `bytes` count from this one's address.
    access: Value,
    address: Option<Scev>,
    bytes: Range<i64>,
    writes: bool,
}

pub fn add(function: Function, accesses: &HashSet<Value>) {
    let analyses = Analyses::of(function);
    let mut known: HashMap<Block, Vec<Check>> = HashMap::new();
    let mut all = Vec::new();
    for block in flow::ordered(&analyses, None, function.entry()) {
        let above = analyses.immediate_dominator(block).and_then(|above| known.get(&above));
        let above = above.map_or(&[][..], |it| &it[it.len().saturating_sub(MOST_NEIGHBOURS)..]);
        // A recurrence has another value once its loop is left.
        let is_same = |it: &&Check| {
            it.access
                .block()
                .and_then(|at| analyses.loop_for(at))
                .is_none_or(|of| of.contains(block))
        };
        let mut checks: Vec<Check> = above.iter().filter(is_same).cloned().collect();
        let (inherited, mut extensible) = (checks.len(), checks.len());
        for instruction in block.instructions() {
            if accesses.contains(&instruction) {
                cover(&analyses, &mut checks, extensible, instruction);
            } else if instruction.is_call()
                && libc::lookup(instruction)
                    .is_none_or(|it| !it.buffers.is_empty() || it.stream.is_some())
            {
                extensible = checks.len();
            }
        }
        all.extend_from_slice(&checks[inherited..]);
        known.insert(block, checks);
    }
    drop(analyses);
    // The code generator would fold such an address into an operand with a segment of its own.
    let has_thread_locals =
        function.instructions().flat_map(Value::operands).any(Value::is_thread_local);
    for check in all {
        for start in check.bytes.clone().step_by(MOST_BYTES as usize) {
            let bytes = start..check.bytes.end.min(start + MOST_BYTES);
            emit(&Check { bytes, ..check.clone() }, has_thread_locals);
        }
    }
}

/// Finds or makes a check for an access. Those from `extensible` on may grow.
fn cover(analyses: &Analyses, checks: &mut Vec<Check>, extensible: usize, access: Value) {
    let block = access.block().expect("an instruction");
    let writes = access.is(Opcode::LLVMStore);
    let moved = if writes { access.operand(0) } else { access };
    let size = block.function().module().stored_size_of(moved.ty()) as i64;
    let address = analyses.scev(access.address().expect("an access"), analyses.loop_for(block));
    let mut may_write_earlier = true;
    let mut neighbour = None;
    for (index, check) in checks.iter().enumerate().rev().take(MOST_NEIGHBOURS) {
        // A byte must not be marked as written in front of the test of a read that comes first.
        may_write_earlier &= check.writes;
        let distance = address.zip(check.address).and_then(|(a, b)| analyses.minus(a, b));
        let Some(distance) = distance.filter(|it| it.kind() == ScevKind::Constant) else {
            continue;
        };
        let Ok(start) = i32::try_from(analyses.range(distance, true).low).map(i64::from) else {
            continue;
        };
        if check.bytes.start <= start && start + size <= check.bytes.end {
            return;
        }
        let joined = check.bytes.start.min(start)..check.bytes.end.max(start + size);
        let touches = start <= check.bytes.end && check.bytes.start <= start + size;
        if index >= extensible
            && touches
            && joined.end - joined.start <= MOST_BYTES
            && if writes { may_write_earlier } else { !check.writes }
        {
            neighbour.get_or_insert((index, joined));
        }
    }
    match neighbour {
        Some((index, joined)) => checks[index].bytes = joined,
        None => checks.push(Check { access, address, bytes: 0..size, writes }),
    }
}

fn emit(check: &Check, needs_register: bool) {
    let builder = Builder::before(check.access);
    let address = check.access.address().expect("an access");
    let Range { start, end } = check.bytes;
    let size = end - start;
    // Pieces of one width, of which the last may overlap the one before.
    let width = 1 << size.min(8).ilog2();
    let mut offsets: Vec<i64> =
        (start..end).step_by(width as usize).map(|at| at.min(end - width)).collect();
    let pieces = offsets.len();
    if check.writes && size > 1 {
        offsets.push(end - 1);
    }
    // Operand 0 is a spare register, and operand 1 is the stub.
    let place = |index: usize| match needs_register {
        true => format!("{}($2)", offsets[index]),
        false => format!("${}", index + 2),
    };
    let shadow = |index: usize| format!("%gs:{}", place(index));
    let suffix = ["b", "w", "l", "q"][width.ilog2() as usize];
    let has_spare = !check.writes && pieces > 1 && width == 8;
    let mut text = String::new();
    let mut line = |line: String| writeln!(text, "{line}").expect("a string");
    if check.writes {
        let is_in_one_line = start == 0 && i64::from(check.access.alignment()) >= size;
        for index in [0, pieces].into_iter().take(if is_in_one_line || size == 1 { 1 } else { 2 }) {
            line(format!("cmpb $$0, {}; je 1f", shadow(index)));
        }
        (0..pieces).for_each(|index| line(format!("mov{suffix} $$-1, {}", shadow(index))));
    } else if has_spare {
        line(format!("movq {}, $0", shadow(0)));
        (1..pieces).for_each(|index| line(format!("andq {}, $0", shadow(index))));
        line("incq $0; jne 1f".into());
    } else {
        (0..pieces).for_each(|index| line(format!("cmp{suffix} $$-1, {}; jne 1f", shadow(index))));
    }
    line("2: .subsection 1".into());
    line(format!("1: movq %rdi, -16(%rsp); movq %rsi, -24(%rsp); leaq {}, %rdi", place(0)));
    line(format!("movl $${size}, %esi; call ${{1:P}}; jmp 2b; .previous"));

    let stub = if check.writes { abi::WRITE_STUB } else { abi::READ_STUB };
    let stub = builder.module.declare(stub, builder.module.void().function(&[])).value();
    let mut operands = if has_spare { vec![] } else { vec![("i", builder.word(0))] };
    operands.push(("X", stub));
    match needs_register {
        true => operands.push(("r", address)),
        false => operands.extend(
            offsets
                .iter()
                .map(|&at| ("*m", if at == 0 { address } else { builder.at(address, at as u64) })),
        ),
    }
    builder.assembly(&text, has_spare, &operands);
}
