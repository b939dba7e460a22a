//! Instruments what is not a statement of a planned loop. A loop may call it, and it may read what a
//! loop has left dead.

use super::{hook, libc, source_of};
use crate::edit::{GENERATED, SEQUENTIAL_ATTRIBUTES};
use crate::fusion;
use crate::llvm::{Analyses, Block, Builder, Function, Loop, Module, Opcode, Place, Value};
use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

/// Marks a function, in case LTO brings it here again.
const AUDITED: &str = "kpn-audited";

/// Instruments every function but the region functions, which [`super::complete`] has done.
pub fn instrument_rest(module: Module) {
    let is_due = |function: &Function| {
        function.has_body()
            && !function.has(Place::Whole, "naked")
            && function.setting(GENERATED) != "yes"
            && function.setting(AUDITED).is_empty()
    };
    for function in module.functions().into_iter().filter(is_due) {
        function.set(AUDITED, "yes");
        SEQUENTIAL_ATTRIBUTES.iter().for_each(|name| function.remove(Place::Whole, name));
        let mut instrumenter = Instrumenter::new(function);
        fusion::preserving(function, || {
            let spared = rounded_by_the_vectoriser(function);
            let blocks = function.blocks().into_iter().filter(|block| !spared.contains(block));
            let instructions: Vec<Value> = blocks.flat_map(Block::instructions).collect();
            instrumenter.copied_parameters();
            instructions.into_iter().for_each(|instruction| instrumenter.instruction(instruction));
        });
        function.verify();
    }
}

/// The loops whose floating-point results would change if hooks kept them from being vectorised:
/// those with a pragma that reorders sums, and those that may call a vector library.
fn rounded_by_the_vectoriser(function: Function) -> HashSet<Block> {
    let (analyses, mut blocks) = (LazyCell::new(|| Analyses::of(function)), HashSet::new());
    for value in function.instructions().filter(|value| value.ty().is_floating()) {
        let block = value.block().expect("an instruction");
        let of = match value.callee() {
            None if value.is(Opcode::LLVMPHI) => {
                analyses.loop_at(block).filter(|of| of.allows_reordering())
            }
            Some(_) if !value.has_side_effects() && value.has_vector_variant() => {
                analyses.loop_for(block)
            }
            _ => None,
        };
        blocks.extend(of.into_iter().flat_map(Loop::blocks));
    }
    blocks
}

/// What a load, a store or an atomic update touches.
pub struct DirectAccess {
    pointer: Value,
    bytes: u64,
    pub writes: bool,
}

pub fn direct_access(instruction: Value) -> Option<DirectAccess> {
    let operand = |index| instruction.operand(index);
    let (pointer, data, writes) = match instruction.opcode()? {
        Opcode::LLVMLoad => (operand(0), instruction, false),
        Opcode::LLVMStore => (operand(1), operand(0), true),
        Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg => (operand(0), operand(1), true),
        _ => return None,
    };
    let module = instruction.block()?.function().module();
    let is_ordinary = pointer.ty() == module.pointer() && data.ty().is_storable();
    is_ordinary.then(|| DirectAccess { pointer, bytes: module.stored_size_of(data.ty()), writes })
}

impl DirectAccess {
    /// As an access of the statement with this head, with the value of its formula.
    pub fn report(&self, builder: &Builder, head: i64, extent: Option<[Value; 2]>) {
        let [offset, size] = extent.unwrap_or([builder.word(0); 2]);
        let [head, bytes, writes] =
            [head, self.bytes as i64, self.writes.into()].map(|number| builder.word(number));
        hook(
            builder,
            "access",
            &[head, builder.to_word(self.pointer), bytes, offset, size, writes],
        );
    }
}

pub struct Instrumenter {
    /// What the source calls the function that the code is in.
    function: Function,
    sources: HashMap<String, Value>,
}

impl Instrumenter {
    pub fn new(function: Function) -> Self {
        Self { function, sources: HashMap::new() }
    }

    pub fn instruction(&mut self, instruction: Value) {
        let starts = |it: &Value| it.is_lifetime_start();
        if let Some(DirectAccess { pointer, bytes, writes }) = direct_access(instruction) {
            if !is_in_constant(pointer) {
                let (builder, source) = (Builder::before(instruction), self.source(instruction));
                let arguments = [source, builder.to_word(pointer), builder.word(bytes as i64)];
                hook(&builder, if writes { "write" } else { "read" }, &arguments);
            }
        } else if starts(&instruction) {
            new_variable(instruction.marked_variable(), instruction);
        } else if instruction.is(Opcode::LLVMAlloca) && !instruction.users().iter().any(starts) {
            new_variable(instruction, instruction);
        } else if libc::is_modelled(instruction) {
            libc::model(instruction, self.source(instruction));
        } else if instruction.is_call() && instruction.callee().is_none_or(Function::has_body) {
            let names = SEQUENTIAL_ATTRIBUTES.iter().filter(|_| !instruction.is_inline_assembly());
            names.for_each(|name| instruction.remove_from_call(Place::Whole, name));
        }
    }

    fn copied_parameters(&self) {
        let builder = Builder::before(self.function.entry().instructions()[0]);
        for (index, parameter) in (0..).zip(self.function.parameters()) {
            if let Some(ty) = self.function.attribute_type(Place::Parameter(index), "byval") {
                let bytes = builder.word(builder.module.size_of(ty) as i64);
                hook(&builder, "variable", &[builder.to_word(parameter), bytes]);
            }
        }
    }

    fn source(&mut self, instruction: Value) -> Value {
        let module = self.function.module();
        let entry = self.sources.entry(source_of(instruction, self.function));
        *entry.or_insert_with_key(|source| module.add_text(source))
    }
}

/// The stack that it lies in may hold dead bytes of an earlier variable.
fn new_variable(variable: Value, start: Value) {
    let Some(ty) = variable.held_type().filter(|ty| ty.is_storable()) else { return };
    let builder = Builder::before(start.next().expect("not a terminator"));
    let size = builder.word(builder.module.size_of(ty) as i64);
    let bytes = builder.binary(Opcode::LLVMMul, size, builder.to_word(variable.operand(0)));
    hook(&builder, "variable", &[builder.to_word(variable), bytes]);
}

fn is_in_constant(pointer: Value) -> bool {
    let base = |pointer: &Value| pointer.is(Opcode::LLVMGetElementPtr).then(|| pointer.operand(0));
    // Code that never runs may have an address that is its own base.
    std::iter::successors(Some(pointer), base).take(8).any(Value::is_read_only)
}
