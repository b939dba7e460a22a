//! Keeps a pointer that walks an array inside a structure within that array, as C does.
//!
//! `s->line + 8` reaches the IR as a plain byte offset. The structure's members are recovered from
//! the alias tags of accesses to its other fields, so `-fno-strict-aliasing` turns this off.

use crate::llvm::{Loop, Module, Opcode, Value};
use crate::program::pointers::step;
use kpn_network::Interval;
use std::collections::{HashMap, HashSet};

/// For each base pointer, the bytes of the members that are arrays.
pub(super) struct Members(HashMap<Value, Vec<Interval>>);

impl Members {
    pub fn new(module: Module, of: Loop) -> Self {
        let mut arrays: HashMap<Value, Vec<Interval>> = HashMap::new();
        for access in of.header().function().instructions().filter(|access| access.is_access()) {
            let (Some(tag), (root, offset)) =
                (access.alias_tag(), constant_part(module, address(access)))
            else {
                continue;
            };
            let start = offset - i128::from(tag.offset);
            let ends = tag
                .members
                .iter()
                .skip(1)
                .map(|&(next, _)| start + i128::from(next) - 1)
                .chain([Interval::ALL.high]);
            let known = arrays.entry(root).or_default();
            for (&(first, _), last) in
                tag.members.iter().zip(ends).filter(|((_, is_bytes), _)| *is_bytes)
            {
                let member = Interval::new(start + i128::from(first), last);
                known.extend((!known.contains(&member)).then_some(member));
            }
        }
        Self(arrays)
    }

    /// The bytes from `root` that `access` must stay within. `range` is what is known already.
    pub fn bound(
        &self,
        module: Module,
        access: Value,
        pointer: Value,
        root: Value,
        range: Interval,
    ) -> Option<Interval> {
        // Any object may be walked as bytes. A `memset` that was a loop has that loop's tag.
        access.alias_tag().filter(|tag| !tag.is_bytes)?;
        let (mut work, mut seen, mut anchors) = (vec![pointer], HashSet::new(), Vec::new());
        let mut longest_step = 0;
        while let Some(pointer) = work.pop() {
            match (constant_part(module, pointer), pointer.opcode()) {
                _ if !seen.insert(pointer) => {}
                ((base, offset), _) if base == root => anchors.push(offset),
                (_, Some(Opcode::LLVMGetElementPtr)) if pointer.operands().len() == 2 => {
                    let size = i128::from(module.size_of(pointer.indexed_type()));
                    // LLVM drops `inbounds` where it reorders a sum, which may move the anchor.
                    let variable = (size > 1 && pointer.is_inbounds()).then_some(size);
                    let stride = pointer
                        .operand(1)
                        .as_int()
                        .map(|index| size * i128::from(index).abs())
                        .or(variable)?;
                    longest_step = longest_step.max(stride);
                    work.push(pointer.operand(0));
                }
                (_, Some(Opcode::LLVMPHI)) => work.extend(pointer.operands()),
                _ => return None,
            }
        }
        // Near a border, a pointer may belong to the neighbour: as its end, or as `start - 1`.
        let holds = |member: &Interval, &anchor: &i128| {
            let may_be_an_end = anchor == member.low && range.low < anchor && member.low > 0;
            (member.low..=member.high - longest_step).contains(&anchor) && !may_be_an_end
        };
        match self
            .0
            .get(&root)?
            .iter()
            .filter(|member| anchors.iter().all(|anchor| holds(member, anchor)))
            .collect::<Vec<_>>()[..]
        {
            // A longer step leads from one structure of an array to the next.
            [&member] if longest_step < member.len()? => Some(member),
            _ => None,
        }
    }
}

fn address(access: Value) -> Value {
    access.operand(access.is(Opcode::LLVMStore).into())
}

/// Takes constant steps off a pointer.
fn constant_part(module: Module, mut pointer: Value) -> (Value, i128) {
    let mut offset = 0;
    while pointer.is(Opcode::LLVMGetElementPtr)
        && pointer.operands()[1..].iter().all(|index| index.as_int().is_some())
    {
        offset += step(module, pointer, true, &|_| Interval::ALL).low;
        pointer = pointer.operand(0);
    }
    (pointer, offset)
}
