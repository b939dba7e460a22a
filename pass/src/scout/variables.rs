//! The stack variables of copied code. One that a section keeps to itself moves into that section,
//! where it needs no tracking and no place in a record.

use crate::llvm::{Block, Function, Opcode, Value};
use crate::program::flow;
use std::collections::HashSet;

/// Copies keep no lifetime markers, so their variables share no slots. This bounds what that adds
/// to the stack.
const MOST_MARKED_BYTES: u64 = 1 << 20;

/// The address of a member, which a section works out again from its base.
pub fn is_member(value: Value) -> bool {
    value.is(Opcode::LLVMGetElementPtr)
        && value.operands()[1..].iter().all(|index| index.is_constant())
}

pub fn marked_in(blocks: &[Block]) -> HashSet<Value> {
    let instructions = blocks.iter().flat_map(|block| block.instructions());
    instructions.filter(|it| it.is_lifetime_marker()).map(Value::marked_variable).collect()
}

pub fn fit_on_stack(blocks: &[Block]) -> bool {
    let module = blocks[0].function().module();
    let types = marked_in(blocks).into_iter().filter_map(Value::held_type);
    types.map(|ty| module.size_of(ty)).sum::<u64>() <= MOST_MARKED_BYTES
}

/// Those that only the region uses, and that carry nothing from one entry to the next.
pub fn private_to(host: Function, region: &HashSet<Block>) -> HashSet<Value> {
    let is_private = |&variable: &Value| {
        variable.is(Opcode::LLVMAlloca)
            && variable.operand(0).is_constant()
            && uses_within(variable, region)
                .is_some_and(|uses| !uses.is_empty() && !is_live_out(variable, &uses, region))
            && !variable.may_be_captured()
    };
    let mut found: HashSet<Value> =
        host.entry().instructions().into_iter().filter(is_private).collect();
    // A jump back to `setjmp` is no edge of the graph.
    if !found.is_empty() && host.instructions().any(|it| it.may_return_twice()) {
        found.clear();
    }
    found
}

/// What uses the variable or an address in it, unless some of that is outside.
fn uses_within(variable: Value, region: &HashSet<Block>) -> Option<HashSet<Value>> {
    let (mut work, mut uses) = (vec![variable], HashSet::new());
    while let Some(address) = work.pop() {
        let is_outside = !region.contains(&address.block()?);
        for user in address.users().into_iter().filter(|it| !it.is_lifetime_marker()) {
            if !region.contains(&user.block()?) {
                (is_outside && is_member(user)).then(|| work.push(user))?;
            } else if uses.insert(user) && user.ty() == variable.ty() && !user.is_access() {
                work.push(user);
            }
        }
    }
    Some(uses)
}

fn is_live_out(variable: Value, uses: &HashSet<Value>, region: &HashSet<Block>) -> bool {
    let starts: HashSet<Value> =
        variable.users().into_iter().filter(|it| it.is_lifetime_start()).collect();
    let busy: HashSet<Block> = uses.iter().chain(&starts).filter_map(|it| it.block()).collect();
    let exits = region.iter().flat_map(|block| block.successors());
    let reached = flow::reachable(exits.filter(|to| !region.contains(to)), |block| {
        if busy.contains(&block) { Vec::new() } else { block.successors() }
    });
    reached.intersection(&busy).any(|block| {
        let mut before_start =
            block.instructions().into_iter().take_while(|it| !starts.contains(it));
        before_start.any(|it| uses.contains(&it))
    })
}
