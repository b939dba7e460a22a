//! Small changes to IR that lifting and emitting both make.

use crate::llvm::{Block, Builder, Function, Module, Opcode, Place, Type, Value};
use std::collections::HashMap;

/// A copy of a function, which a panic puts back.
pub struct Backup {
    function: Function,
    copy: Function,
    /// Each with its copy, for those whose address is taken.
    blocks: Vec<(Block, Block)>,
}

impl Backup {
    pub fn of(function: Function) -> Self {
        let copy = function.duplicate();
        Self { function, copy, blocks: function.blocks().into_iter().zip(copy.blocks()).collect() }
    }
}

impl Drop for Backup {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.blocks.iter().for_each(|(block, copy)| block.value().replace_uses(copy.value()));
            self.function.take_body(self.copy);
        }
    }
}

/// Routes every use of `value` through a new stack slot, which `mem2reg` takes out again. In
/// between, other code may store to the slot.
pub fn demote(value: Value) -> Value {
    let users = value.users();
    let block = value.block().expect("an instruction");
    let after = match value.next() {
        _ if value.is(Opcode::LLVMPHI) => block.insertion_point(),
        Some(next) => next,
        None => block.split_edge(block.successors()[0]).terminator(),
    };
    let slot = Builder::before(after).variable_holding(value);
    for user in users {
        if !user.is(Opcode::LLVMPHI) {
            user.map_operands(|operand| {
                (operand == value).then(|| Builder::before(user).read(slot))
            });
            continue;
        }
        let mut loads = HashMap::new();
        for (index, (_, from)) in
            (0..).zip(user.incoming()).filter(|(_, (incoming, _))| *incoming == value)
        {
            user.set_operand(
                index,
                *loads.entry(from).or_insert_with(|| Builder::before(from.terminator()).read(slot)),
            );
        }
    }
    slot
}

/// Copies the instructions of `blocks` that `wanted` picks into `function`. Returns the copy of
/// each block and instruction. Operands still refer to the originals.
pub fn copy_blocks(
    blocks: &[Block],
    function: Function,
    wanted: impl Fn(Value) -> bool,
) -> HashMap<Value, Value> {
    let mut copies = HashMap::new();
    for &block in blocks {
        let builder = Builder::at_end(function.add_block());
        copies.insert(block.value(), builder.block().value());
        for instruction in
            block.instructions().into_iter().filter(|&instruction| wanted(instruction))
        {
            copies.insert(instruction, builder.copy(instruction));
        }
    }
    copies
}

/// Runs what `instead` emits in place of `instruction` whenever `condition` holds. Returns that.
pub fn alternative(
    instruction: Value,
    condition: impl FnOnce(&Builder) -> Value,
    instead: impl FnOnce(&Builder) -> Value,
) -> Value {
    let (before, usual) =
        (instruction.block().expect("an instruction"), instruction.split_before());
    let after = match instruction.next() {
        Some(next) => next.split_before(),
        None => usual.split_edge(usual.successors()[0]),
    };
    before.terminator().erase();
    let builder = Builder::at_end(before);
    let other = builder.add_block();
    builder.locate(instruction.location());
    builder.branch(condition(&builder), other, usual);
    builder.go_to(other);
    let replacement = instead(&builder);
    // A copy of an invoke leads to the same blocks.
    if replacement.is_terminator() {
        for phi in other.successors()[1].phis() {
            phi.add_incoming(phi.incoming_from(usual).expect("the original's way"), other);
        }
    } else {
        builder.jump(after);
    }
    if !instruction.ty().is_void() {
        let result = Builder::before(after.instructions()[0]).phi(instruction.ty());
        instruction.replace_uses(result);
        result.add_incoming(instruction, usual);
        result.add_incoming(replacement, other);
    }
    replacement
}

/// What holds of a function until it starts threads and uses the runtime's state.
pub const SEQUENTIAL_ATTRIBUTES: [&str; 5] =
    ["memory", "nosync", "nofree", "nocallback", "speculatable"];

/// Marks the functions that kpn adds or gates, which it leaves alone if it meets them again in LTO.
pub const GENERATED: &str = "kpn-generated";

/// An empty function that is compiled as `host` is.
pub fn function_like(host: Function, name: &str, ty: Type) -> Function {
    let function = host.module().add_function(name, ty);
    function.copy_attributes(host);
    if let Some(routine) = host.personality() {
        function.set_personality(routine);
    }
    let others = [
        "noreturn",
        "willreturn",
        "norecurse",
        "alwaysinline",
        "inlinehint",
        "allocsize",
        "allockind",
        "returns_twice",
        "cold",
    ];
    SEQUENTIAL_ATTRIBUTES
        .iter()
        .chain(&others)
        .for_each(|attribute| function.remove(Place::Whole, attribute));
    function.set(GENERATED, "yes");
    function
}

/// Lays values out one after the other, as in a structure.
#[derive(Clone, Default)]
pub struct Layout {
    pub bytes: u64,
}

impl Layout {
    pub const ALIGNMENT: u64 = 64;

    pub fn reserve(&mut self, bytes: u64, alignment: u64) -> u64 {
        let offset = self.bytes.next_multiple_of(alignment);
        self.bytes = offset + bytes;
        offset
    }

    pub fn add(&mut self, module: Module, ty: Type) -> u64 {
        let bytes = module.size_of(ty);
        self.reserve(bytes, bytes.next_power_of_two().min(Self::ALIGNMENT))
    }

    /// Room for it all on the stack.
    pub fn allocate(&self, builder: &Builder) -> Value {
        builder.variable(builder.module.int(8).array(self.bytes)).aligned(Self::ALIGNMENT as u32)
    }
}

/// A new block that takes over the edges from `sources` to `to`.
pub fn gather(sources: &[Block], to: Block) -> Block {
    let builder = Builder::at_end(to.function().add_block());
    let middle = builder.block();
    middle.move_before(to);
    for phi in to.phis() {
        let (taken, mut left): (Vec<_>, Vec<_>) =
            phi.incoming().into_iter().partition(|(_, from)| sources.contains(from));
        let mut value = taken[0].0;
        if taken.iter().any(|&(other, _)| other != value) {
            value = builder.phi(phi.ty());
            set_incoming(value, &taken);
        }
        left.push((value, middle));
        set_incoming(phi, &left);
    }
    builder.jump(to);
    sources.iter().for_each(|from| from.redirect(to, middle));
    middle
}

pub fn set_incoming(phi: Value, incoming: &[(Value, Block)]) {
    (0..phi.incoming().len() as u32).rev().for_each(|index| phi.remove_incoming(index));
    incoming.iter().for_each(|&(value, from)| phi.add_incoming(value, from));
}
