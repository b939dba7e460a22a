//! Assumes that a size or a pointer which the loop works out from its data, as a decoder does from each
//! frame's header, is the one that its member holds already.

use super::region_loop;
use crate::edit::alternative;
use crate::llvm::{Analyses, Block, Builder, Function, Loop, Opcode, Predicate, Value};
use crate::program::pointers::constant_part;
use crate::program::{Program, flow, known_callee};
use kpn_network::Effect;
use std::cell::LazyCell;

const CHANGE: &str = "kpn.change";

/// The stores that seem to set a mode.
pub(super) fn find(program: &Program, function: Function) -> Vec<Value> {
    let Ok((analyses, of)) = region_loop(function) else { return Vec::new() };
    let own = of.blocks().into_iter().filter(|&block| analyses.loop_for(block) == Some(of));
    // A new block may have the address of one that is gone.
    let allocates = LazyCell::new(|| {
        of.instructions().any(|it| program.effects(it).is_ok_and(|it| it.effect == Effect::Heap))
    });
    let sets_mode = |&store: &Value| {
        store.is(Opcode::LLVMStore)
            && !store.is_volatile()
            && !store.is_atomic()
            && is_scalar(store.operand(0))
            && !(store.operand(0).ty().is_pointer() && *allocates)
            && of.defines(store.operand(0))
            && is_member(of, store.operand(1))
            && !accumulates(of, store)
            && shapes_the_work(&analyses, of, store)
    };
    own.flat_map(Block::instructions).filter(sets_mode).collect()
}

/// Puts each store on a path of its own, which is taken only if it changes the member. Once that path
/// is an exit, the loop uses what it has loaded, and that can move in front of it.
pub(super) fn set_only_if_changed(function: Function, stores: &[Value]) {
    for &store in stores {
        let (new, builder) = (store.operand(0), Builder::before(store));
        let old = builder.load(new.ty(), store.operand(1));
        let is_same =
            |builder: &Builder| builder.freeze(builder.compare(Predicate::LLVMIntEQ, old, new));
        alternative(store, is_same, |_| old);
        store.set_tag(CHANGE, Some(1));
        let changing = store.block().expect("an instruction");
        let after = changing.successors()[0];
        let merged = Builder::before(after.instructions()[0]).phi(new.ty());
        let analyses = Analyses::of(function);
        let is_later = |user: &Value| {
            !user.is(Opcode::LLVMPHI)
                && user.block().is_some_and(|block| analyses.dominates(after, block))
        };
        for user in new.users().into_iter().filter(is_later) {
            user.map_operands(|operand| (operand == new).then_some(merged));
        }
        for from in after.predecessors() {
            merged.add_incoming(if from == changing { new } else { old }, from);
        }
    }
}

/// The paths that [`set_only_if_changed`] has made.
pub(super) fn changes(of: Loop) -> impl Iterator<Item = Block> {
    of.instructions().filter(|it| it.tag(CHANGE).is_some()).filter_map(Value::block)
}

fn is_scalar(value: Value) -> bool {
    value.ty().is_pointer() || value.ty().int_bits().is_some()
}

fn member(of: Loop, address: Value) -> (Value, i128) {
    constant_part(of.header().function().module(), address)
}

/// Whether `address` is a path of members from something that outlasts the unit.
fn is_member(of: Loop, address: Value) -> bool {
    let (holder, _) = member(of, address);
    match of.defines(holder) {
        true => holder.is(Opcode::LLVMLoad) && is_member(of, holder.operand(0)),
        false => !holder.is(Opcode::LLVMAlloca),
    }
}

fn reloads(of: Loop, store: Value) -> impl Iterator<Item = Value> {
    let place = member(of, store.operand(1));
    of.instructions()
        .filter(move |it| it.is(Opcode::LLVMLoad) && member(of, it.operand(0)) == place)
}

/// Counters and cursors follow from their earlier values, and so do buffers that change places.
fn accumulates(of: Loop, store: Value) -> bool {
    let computed_from = |value: Value| match value.is(Opcode::LLVMLoad) {
        true => Vec::new(),
        false => value.operands().into_iter().filter(|&it| of.defines(it)).collect(),
    };
    let sources = flow::reachable([store.operand(0)], computed_from);
    let is_carried = |it: &Value| it.is(Opcode::LLVMPHI) && it.block() == Some(of.header());
    let is_swapped = |it: &Value| {
        it.is(Opcode::LLVMLoad) && it.ty().is_pointer() && is_member(of, it.operand(0))
    };
    sources.iter().any(is_carried)
        || reloads(of, store).any(|load| sources.contains(&load))
        || (is_swapped(&store.operand(0)) && sources.len() == 1)
}

/// Whether the value ends an inner loop, is followed or called, or goes to a callee.
fn shapes_the_work(analyses: &Analyses, of: Loop, store: Value) -> bool {
    let onward = |value: Value| {
        let is_arithmetic =
            |user: &Value| of.defines(*user) && is_scalar(*user) && !user.has_side_effects();
        value.users().into_iter().filter(is_arithmetic)
    };
    let derived = flow::reachable(reloads(of, store).chain([store.operand(0)]), onward);
    let ends_inner_loop = |branch: Value| {
        let Some(block) = branch.block().filter(|_| branch.is_terminator()) else { return false };
        analyses.loop_for(block).is_some_and(|inner| {
            inner != of && block.successors().into_iter().any(|to| !inner.contains(to))
        })
    };
    let mut users = derived.into_iter().flat_map(Value::users);
    store.operand(0).ty().is_pointer()
        || users.any(|user| ends_inner_loop(user) || known_callee(user).is_some())
}
