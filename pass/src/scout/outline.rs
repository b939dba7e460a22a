//! Copies a single-entry region into a function that takes and gives its values in a frame.

use super::{abi, variables};
use crate::edit::{Layout, copy_blocks, demote, function_like};
use crate::llvm::{Analyses, Block, Builder, Function, Opcode, Value};
use std::collections::{HashMap, HashSet};

/// Intrinsics that mean something only in the function's own frame, or that allocate there.
const FRAME_BOUND: [&str; 9] = [
    "llvm.stacksave",
    "llvm.stackrestore",
    "llvm.va_start",
    "llvm.frameaddress",
    "llvm.returnaddress",
    "llvm.addressofreturnaddress",
    "llvm.eh.",
    "llvm.local",
    "llvm.coro.",
];

/// A value, and where it is in the frame.
type Slot = (Value, u64);

pub struct Outlined {
    pub function: Function,
    /// Of each block and instruction.
    pub copies: HashMap<Value, Value>,
    /// The host's variables, of which it has its own.
    pub private: HashSet<Value>,
    inputs: Vec<Slot>,
    pub outputs: Vec<Slot>,
    pub exits: Vec<(Block, Block)>,
    pub input_bytes: u64,
    pub output_bytes: u64,
}

/// The first block is the entry.
pub fn is_possible(blocks: &[Block]) -> bool {
    use Opcode::*;
    let inside: HashSet<Block> = blocks.iter().copied().collect();
    let is_bound = |it: Value| {
        let name = it.callee().map(Function::name).unwrap_or_default();
        FRAME_BOUND.iter().any(|bound| name.starts_with(bound))
            || it.may_return_twice()
            || !(it.ty().is_void() || it.ty().is_storable())
            || matches!(it.opcode(), Some(LLVMAlloca | LLVMLandingPad | LLVMVAArg))
            || (it.is_terminator()
                && !matches!(it.opcode(), Some(LLVMBr | LLVMSwitch | LLVMUnreachable)))
    };
    let is_entered = |block: &Block| block.predecessors().iter().any(|from| !inside.contains(from));
    !blocks[1..].iter().any(is_entered)
        && !blocks.iter().any(|block| block.address_is_taken())
        && !blocks.iter().flat_map(|block| block.instructions()).any(is_bound)
}

/// The entry may have phis only if a single edge comes to it from outside.
pub fn outline(blocks: &[Block], name: &str) -> Outlined {
    let (entry, host) = (blocks[0], blocks[0].function());
    let (module, inside) = (host.module(), blocks.iter().copied().collect::<HashSet<Block>>());
    let is_inside = |value: Value| value.block().is_some_and(|block| inside.contains(&block));
    let function = function_like(host, name, abi::section_type(module));
    let (builder, frame) = (Builder::at_end(function.add_block()), function.parameters()[0]);
    let private = variables::private_to(host, &inside);
    // Starts tell the sections inside this one which variables are theirs.
    let is_wanted = |it: Value| match it.is_lifetime_marker() {
        true => it.is_lifetime_start() && private.contains(&it.marked_variable()),
        false => !it.calls("llvm.assume"),
    };
    let copies = copy_blocks(blocks, function, is_wanted);
    let copy_of = |block: Block| copies.get(&block.value()).and_then(|copy| copy.as_block());
    let originals =
        || blocks.iter().flat_map(|block| block.instructions()).filter(|&it| is_wanted(it));

    let mut inputs = Inputs {
        builder: &builder,
        frame,
        private: &private,
        layout: Layout::default(),
        slots: Vec::new(),
        loaded: HashMap::new(),
    };
    for copy in originals().map(|original| copies[&original]) {
        copy.map_operands(|operand| copies.get(&operand).copied().or_else(|| inputs.load(operand)));
        if copy.is(Opcode::LLVMPHI) {
            for (index, (_, from)) in (0..).zip(copy.incoming()) {
                copy.set_incoming_block(index, copy_of(from).unwrap_or(builder.block()));
            }
        }
    }
    let Inputs { mut layout, slots: inputs, .. } = inputs;
    builder.jump(copy_of(entry).expect("a copy"));

    let input_bytes = layout.bytes;
    let exit_slot = layout.reserve(4, 1);
    let outputs: Vec<Slot> = originals()
        .filter(|it| !it.users().into_iter().all(is_inside))
        .map(|it| (it, layout.reserve(module.stored_size_of(it.ty()), 1)))
        .collect();
    let mut exits = Vec::new();
    for &from in blocks {
        for to in from.successors() {
            if !inside.contains(&to) && !exits.contains(&(from, to)) {
                exits.push((from, to));
            }
        }
    }

    builder.go_to(function.add_block());
    let taken = builder.phi(module.int(32));
    let results: Vec<Value> = outputs.iter().map(|(it, _)| builder.phi(it.ty())).collect();
    let analyses = Analyses::of(host);
    for (number, &(from, to)) in (0..).zip(&exits) {
        let way = Builder::at_end(function.add_block());
        way.jump(builder.block());
        copy_of(from).expect("a copy").redirect(to, way.block());
        taken.add_incoming(module.int(32).constant(number), way.block());
        for (result, (output, _)) in results.iter().zip(&outputs) {
            let is_there = analyses.dominates(output.block().expect("an instruction"), from);
            result.add_incoming(
                if is_there { copies[output] } else { output.ty().zero() },
                way.block(),
            );
        }
    }
    let offsets = outputs.iter().map(|&(_, offset)| offset);
    for (value, offset) in results.into_iter().zip(offsets).chain([(taken, exit_slot)]) {
        builder.store(value, builder.at(frame, offset)).aligned(1);
    }
    builder.ret_nothing();
    function.adopt_locations(host, 0);

    function.drop_unreachable_blocks();
    Outlined {
        function,
        copies,
        private,
        inputs,
        outputs,
        exits,
        input_bytes,
        output_bytes: layout.bytes - input_bytes,
    }
}

/// Slots have no padding between them, since the scout's would not match the program's.
struct Inputs<'a> {
    builder: &'a Builder,
    frame: Value,
    private: &'a HashSet<Value>,
    layout: Layout,
    slots: Vec<Slot>,
    loaded: HashMap<Value, Value>,
}

impl Inputs<'_> {
    /// `None` for a constant or a block.
    fn load(&mut self, value: Value) -> Option<Value> {
        if !value.is_instruction() && !value.is_argument() {
            return None;
        }
        if let Some(&known) = self.loaded.get(&value) {
            return Some(known);
        }
        // The address of a member is better folded into its accesses than kept in a register.
        let own = if variables::is_member(value) {
            let base = self.load(value.operand(0)).unwrap_or(value.operand(0));
            let copy = self.builder.copy(value);
            copy.set_operand(0, base);
            copy
        } else if self.private.contains(&value) {
            self.builder.copy(value)
        } else {
            let offset = self.layout.reserve(self.builder.module.stored_size_of(value.ty()), 1);
            self.slots.push((value, offset));
            self.builder.load(value.ty(), self.builder.at(self.frame, offset)).aligned(1)
        };
        self.loaded.insert(value, own);
        Some(own)
    }
}

impl Outlined {
    /// Fills a frame, has `call` run the section on it, and goes on where the region would have.
    /// Returns the outputs. The region keeps its own edges.
    pub fn enter(&self, builder: &Builder, call: impl FnOnce(Value)) -> Vec<Value> {
        let bytes = self.input_bytes + self.output_bytes;
        let frame = builder.variable(builder.module.int(8).array(bytes)).aligned(16);
        for &(input, offset) in &self.inputs {
            builder.store(builder.freeze(input), builder.at(frame, offset)).aligned(1);
        }
        call(frame);
        let load = |ty, offset| builder.load(ty, builder.at(frame, offset)).aligned(1);
        let outputs = self.outputs.iter().map(|&(it, offset)| load(it.ty(), offset)).collect();
        let mut ways = Vec::new();
        for (number, &(from, to)) in (0..).zip(&self.exits) {
            let way = Builder::at_end(builder.add_block());
            way.jump(to);
            for phi in to.phis() {
                phi.add_incoming(phi.incoming_from(from).expect("an edge"), way.block());
            }
            ways.push((number, way.block()));
        }
        match ways.split_first() {
            Some(((_, first), rest)) => {
                builder.switch(load(builder.module.int(32), self.input_bytes), *first, rest)
            }
            None => builder.unreachable(),
        };
        outputs
    }

    /// As [`Self::enter`], where the region itself remains another way to its exits.
    pub fn enter_beside(&self, builder: &Builder, call: impl FnOnce(Value)) {
        let outputs = self.enter(builder, call);
        for (&(output, _), loaded) in self.outputs.iter().zip(outputs) {
            let slot = demote(output);
            Builder::before(builder.block().terminator()).store(loaded, slot);
        }
        builder.block().function().optimise("mem2reg");
    }
}
