//! The copies of callees that tasks call: in place of a cold path, each sets a flag and returns.

use crate::edit::{GENERATED, SEQUENTIAL_ATTRIBUTES};
use crate::lift::Lifted;
use crate::llvm::{Block, Builder, Function, Place, Value};
use std::collections::HashMap;

/// By original. A copy takes the address of the flag after its own arguments.
pub struct HotCopies(HashMap<Function, Function>);

impl HotCopies {
    pub fn new(lifted: &Lifted) -> Self {
        let originals = lifted.cold_paths.iter().map(|&(function, _)| function);
        let copies = Self(originals.map(|it| (it, it.duplicate_with_pointer())).collect());
        lifted.cold_paths.iter().for_each(|(function, cold)| copies.complete(*function, cold));
        copies
    }

    fn complete(&self, original: Function, cold: &[Block]) {
        let copy = self.0[&original];
        copy.value().rename(&format!("{}.hot", original.name()));
        copy.set(GENERATED, "yes");
        SEQUENTIAL_ATTRIBUTES.iter().for_each(|name| copy.remove(Place::Whole, name));
        // Inlining could show LLVM constants that it does not see in the plain build.
        copy.remove(Place::Whole, "alwaysinline");
        copy.add(Place::Whole, "noinline", 0);

        let flag = *copy.parameters().last().expect("the flag");
        let pairs: Vec<(Block, Block)> = original.blocks().into_iter().zip(copy.blocks()).collect();
        let leaving = Builder::at_end(copy.add_block());
        leaving.store(leaving.module.int(8).constant(1), flag);
        match copy.ty().result() {
            ty if ty.is_void() => leaving.ret_nothing(),
            ty => leaving.ret(ty.zero()),
        }
        for &(_, start) in pairs.iter().filter(|(block, _)| cold.contains(block)) {
            for from in start.predecessors() {
                if from.successors().contains(&start) {
                    let way = from.split_edge(start);
                    from.redirect(way, leaving.block());
                }
            }
        }
        copy.drop_unreachable_blocks();
        for call in copy.instructions().collect::<Vec<_>>() {
            if let Some(hot) = self.redirect(call, flag) {
                let from = hot.block().expect("an instruction");
                let rest = hot.next().expect("not a terminator").split_before();
                from.terminator().erase();
                let builder = Builder::at_end(from);
                builder.branch(is_set(&builder, flag), leaving.block(), rest).mark_unlikely();
            }
        }
        copy.verify();
    }

    /// Replaces `call` by one of its callee's copy, if there is one.
    pub fn redirect(&self, call: Value, flag: Value) -> Option<Value> {
        Some(call.replace_with_pointer(*self.0.get(&call.callee()?)?, flag))
    }
}

pub fn is_set(builder: &Builder, flag: Value) -> Value {
    builder.is_not_zero(builder.load(builder.module.int(8), flag))
}
