//! The code around a tiled loop, which runs again in every tile unless it is set apart.

use crate::llvm::{Block, Builder, Loop, Opcode, Place, Value};
use crate::program::pointers::trace;
use kpn_network::Interval;

/// Some instructions of one block, which only one of the tiles is to run.
pub(super) struct Slice(pub Vec<Value>);

fn roots(access: Value) -> impl Iterator<Item = Value> {
    let (address, block) = access.address().zip(access.block()).expect("an access");
    trace(block.function().module(), address, &|_| Interval::ALL, &|_| false)
        .into_iter()
        .map(|it| it.0)
}

/// Whether two accesses lead into different objects, whatever their subscripts.
pub(super) fn are_apart(a: Value, b: Value) -> bool {
    let is_sole_way = |root: Value| {
        root.as_parameter().is_some_and(|(body, at)| body.has(Place::Parameter(at), "noalias"))
    };
    let differ = |a: Value, b: Value| {
        (a != b && !a.is_instruction() && !b.is_instruction())
            && (is_sole_way(a) || is_sole_way(b) || (a.is_variable() && b.is_variable()))
    };
    roots(a).all(|root| roots(b).all(|other| differ(root, other)))
}

/// Tells whether an instruction of the loop has no effect, and the same result if it runs again later.
pub(super) fn repeatable_in(of: Loop) -> impl Fn(Value) -> bool {
    let stores: Vec<Value> = of.instructions().filter(|it| it.is(Opcode::LLVMStore)).collect();
    let has_other_writes = of.instructions().any(|it| it.is_call() && it.has_side_effects());
    move |it: Value| match it.opcode() {
        Some(Opcode::LLVMLoad) => {
            !has_other_writes && stores.iter().all(|&store| are_apart(it, store))
        }
        _ => it.is_terminator() || !it.has_side_effects(),
    }
}

impl Slice {
    /// What cannot be repeated of `blocks`, and all there that follows from it or from `seeds`.
    /// Merges stay where they are, so they may lead only here.
    pub fn of(nest: Loop, blocks: &[Block], mut seeds: Vec<Value>) -> Option<Self> {
        let (is_repeatable, mut members) = (repeatable_in(nest), Vec::new());
        for instruction in blocks.iter().flat_map(|block| block.instructions()) {
            let follows = instruction.operands().iter().any(|it| seeds.contains(it));
            if follows || !is_repeatable(instruction) {
                (!instruction.is_terminator()).then_some(())?;
                seeds.push(instruction);
                members.extend((!instruction.is(Opcode::LLVMPHI)).then_some(instruction));
            }
        }
        let merges = seeds.iter().filter(|it| it.is(Opcode::LLVMPHI));
        (merges.flat_map(|it| it.users()).all(|user| seeds.contains(&user))
            && members.iter().all(|it| it.block() == members[0].block()))
        .then_some(Self(members))
    }

    pub fn is_closed(&self) -> bool {
        self.0.iter().flat_map(|it| it.users()).all(|user| self.0.contains(&user))
    }

    /// Moves it to the end of its block. Where it does not run, its results are not used.
    pub fn run_only_if(self, condition: Value) {
        let Some(block) = self.0.first().and_then(|it| it.block()) else { return };
        let rest = block.terminator().split_before();
        block.terminator().erase();
        let builder = Builder::at_end(block);
        let then = builder.add_block();
        builder.branch(condition, then, rest);
        let end = Builder::at_end(then).jump(rest);
        self.0.iter().for_each(|it| it.move_before(end));
        for &value in &self.0 {
            let users: Vec<Value> =
                value.users().into_iter().filter(|it| !self.0.contains(it)).collect();
            if !users.is_empty() {
                let merged = Builder::before(rest.instructions()[0]).phi(value.ty());
                merged.add_incoming(value, then);
                merged.add_incoming(value.ty().zero(), block);
                users
                    .iter()
                    .for_each(|user| user.map_operands(|it| (it == value).then_some(merged)));
            }
        }
    }
}
