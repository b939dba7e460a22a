//! Emits the inspector: a unit and its callees, cut down to the steady branches and addresses.
//!
//! It may be given values that the program never comes to use, so it tests its loads and divisions,
//! and counts its steps and its depth. Beside each pointer it computes that pointer's footprint.

use crate::edit::function_like;
use crate::emit::abi::{self, field};
use crate::emit::frame::Frame;
use crate::emit::task::would_trap;
use crate::lift::{Lifted, Spot};
use crate::llvm::{Block, Builder, Function, Opcode, Place, Predicate, Value};
use crate::program::known_callee;
use crate::program::pointers::object_size;
use kpn_network::Inspection;
use std::collections::HashMap;

const MOST_DEPTH: i64 = 48;

/// Returns `kpn_inspection.walk`. `roots` are those of the footprints, in their order.
pub(super) fn emit(
    lifted: &Lifted,
    plan: &Inspection,
    roots: &[Value],
    frame: &mut Frame,
) -> Function {
    let (module, host) = (lifted.function.module(), lifted.function);
    let mut walks = Walks { lifted, roots, made: Vec::new() };
    let function = new_function(host, &[module.pointer(); 2]);
    let among = |set: &std::collections::BTreeSet<_>, it: Value| {
        lifted.statements.get(&it).is_some_and(|id| set.contains(id))
    };
    let code = Code {
        blocks: &lifted.blocks.values().copied().collect::<Vec<_>>(),
        joins: &lifted.joins,
        computes: &|it| among(&plan.runs, it),
        visits: &|it| among(&plan.visits, it),
    };
    let mut walker = Walker::new(&mut walks, function, module.word().zero());
    walker.frame = Some((frame, function.parameters()[1]));
    walker.run(&code);

    let mut next = 0;
    while let Some(&(callee, function)) = walks.made.get(next) {
        next += 1;
        let (values, mut parameters) =
            (&lifted.steadiness.callees[&callee], function.parameters().into_iter().skip(1));
        let mut walker = Walker::new(&mut walks, function, parameters.next().expect("the depth"));
        for own in callee.parameters().into_iter().filter(|&it| values.has(it)) {
            walker.copies.extend(parameters.next().map(|copy| (own, copy)));
            if own.ty().is_pointer() {
                walker.footprints.extend(parameters.next().map(|footprint| (own, footprint)));
            }
        }
        let visits = |it: Value| {
            lifted.steadiness.spots.contains_key(&it) || lifted.steadiness.calls.contains(&it)
        };
        walker.run(&Code {
            blocks: &values.blocks,
            joins: &values.joins,
            computes: &|it| values.has(it),
            visits: &visits,
        });
    }
    function
}

fn new_function(like: Function, parameters: &[crate::llvm::Type]) -> Function {
    let function = function_like(like, "kpn.walk", like.module().word().function(parameters));
    ["optnone", "strictfp"].iter().for_each(|name| function.remove(Place::Whole, name));
    function
}

struct Walks<'a> {
    lifted: &'a Lifted,
    roots: &'a [Value],
    /// Each callee with its walk, which takes the inspection, its depth, and the steady arguments,
    /// each pointer followed by its footprint.
    made: Vec<(Function, Function)>,
}

/// A unit, or the hot part of a callee.
struct Code<'a> {
    blocks: &'a [Block],
    joins: &'a HashMap<Block, Block>,
    computes: &'a dyn Fn(Value) -> bool,
    visits: &'a dyn Fn(Value) -> bool,
}

struct Walker<'a, 'b> {
    walks: &'a mut Walks<'b>,
    /// For a unit: where the region function's own values are.
    frame: Option<(&'a mut Frame, Value)>,
    inspection: Value,
    depth: Value,
    entry: Builder,
    builder: Builder,
    copies: HashMap<Value, Value>,
    footprints: HashMap<Value, Value>,
    /// Variables for each phi's next value, and for its footprint.
    phis: HashMap<Value, [Value; 2]>,
    done: Block,
    failed: Block,
}

impl<'a, 'b> Walker<'a, 'b> {
    fn new(walks: &'a mut Walks<'b>, function: Function, depth: Value) -> Self {
        let [entry, start, done, failed] = [(); 4].map(|()| function.add_block());
        for (block, result) in [(done, 1), (failed, 0)] {
            Builder::at_end(block).ret(function.module().word().constant(result));
        }
        let (copies, footprints, phis) = Default::default();
        Self {
            walks,
            frame: None,
            inspection: function.parameters()[0],
            depth,
            entry: Builder::before(Builder::at_end(entry).jump(start)),
            builder: Builder::at_end(start),
            copies,
            footprints,
            phis,
            done,
            failed,
        }
    }

    fn run(mut self, code: &Code) {
        let pointer = self.builder.module.pointer();
        let starts: HashMap<Block, Block> =
            code.blocks.iter().map(|&it| (it, self.builder.add_block())).collect();
        for phi in
            code.blocks.iter().flat_map(|block| block.phis()).filter(|&it| (code.computes)(it))
        {
            self.phis.insert(phi, [phi.ty(), pointer].map(|ty| self.entry.variable(ty)));
        }
        self.fail_if(self.builder.compare(
            Predicate::LLVMIntSGT,
            self.depth,
            self.builder.word(MOST_DEPTH),
        ));
        self.builder.jump(starts[&code.blocks[0]]);
        for &block in code.blocks {
            self.builder.go_to(starts[&block]);
            for instruction in block.instructions().into_iter().filter(|it| !it.is_terminator()) {
                let computes = (code.computes)(instruction);
                if (code.visits)(instruction) {
                    self.visit(instruction, computes);
                }
                if computes {
                    self.compute(instruction);
                }
            }
            self.leave(code, block, &starts);
        }
        let function = self.done.function();
        function.strip_debug_information();
        function.drop_unreachable_blocks();
        function.optimise("mem2reg,simplifycfg,instcombine<no-verify-fixpoint>,adce");
        function.verify();
    }

    fn leave(&mut self, code: &Code, block: Block, starts: &HashMap<Block, Block>) {
        for phi in block.successors().into_iter().flat_map(Block::phis) {
            if let (Some(&[next, footprint]), Some(incoming)) =
                (self.phis.get(&phi), phi.incoming_from(block))
            {
                let (value, own) = (self.value(incoming), self.footprint(incoming));
                self.builder.store(value, next);
                self.builder.store(own, footprint);
            }
        }
        let terminator = block.terminator();
        let target = |to: Block| match starts.get(&to) {
            Some(_) if to == code.blocks[0] => self.done,
            Some(&start) => start,
            None => self.failed,
        };
        let Some(condition) = terminator.condition().filter(|_| (code.computes)(terminator)) else {
            self.builder.jump(code.joins.get(&block).map_or(self.done, |&join| target(join)));
            return;
        };
        let targets: HashMap<Value, Value> =
            block.successors().into_iter().map(|to| (to.value(), target(to).value())).collect();
        let steps = field(&self.builder, self.inspection, abi::word!(kpn_inspection.steps));
        let left = self
            .builder
            .subtract(self.builder.load(self.builder.module.word(), steps), self.builder.word(1));
        self.builder.store(left, steps);
        self.fail_if(self.builder.is_zero(left));
        let known = self.value(condition);
        let copy = self.builder.copy(terminator);
        copy.map_operands(|operand| {
            targets.get(&operand).copied().or((operand == condition).then_some(known))
        });
        copy.set_tag("llvm.loop", None);
    }

    fn fail_if(&self, fails: Value) {
        let next = self.builder.add_block();
        self.builder.branch(fails, self.failed, next).mark_unlikely();
        self.builder.go_to(next);
    }

    fn value(&mut self, value: Value) -> Value {
        if let Some(&copy) = self.copies.get(&value) {
            return copy;
        }
        let copy = match &mut self.frame {
            _ if value.is_constant() => self.entry.freeze(value),
            Some((frame, at)) => {
                self.entry.load(value.ty(), self.entry.at(*at, frame.share(value)))
            }
            None => unreachable!("a steady value has steady operands"),
        };
        self.copies.insert(value, copy);
        copy
    }

    fn compute(&mut self, instruction: Value) {
        use Opcode::*;
        if let Some(&[next, footprint]) = self.phis.get(&instruction) {
            self.copies.insert(instruction, self.builder.read(next));
            self.footprints.insert(instruction, self.builder.read(footprint));
            return;
        }
        let operands: HashMap<Value, Value> = (instruction.operands().into_iter())
            .filter(|operand| !operand.is_constant())
            .map(|operand| (operand, self.value(operand)))
            .collect();
        if [LLVMUDiv, LLVMSDiv, LLVMURem, LLVMSRem].iter().any(|&it| instruction.is(it)) {
            let [dividend, divisor] = [0, 1].map(|index| self.value(instruction.operand(index)));
            self.fail_if(would_trap(&self.builder, instruction, dividend, divisor));
        }
        let copy = self.builder.copy(instruction);
        copy.map_operands(|operand| operands.get(&operand).copied());
        copy.drop_assumptions();
        if instruction.is(LLVMLoad) {
            copy.aligned(1);
        }
        let copy = if instruction.is(LLVMAlloca) { copy } else { self.builder.freeze(copy) };
        self.copies.insert(instruction, copy);
        let footprint = match instruction.opcode().filter(|_| instruction.ty().is_pointer()) {
            Some(LLVMGetElementPtr | LLVMFreeze) => self.footprint(instruction.operand(0)),
            Some(LLVMSelect) => {
                let [yes, no] = [1, 2].map(|arm| self.footprint(instruction.operand(arm)));
                let condition = self.value(instruction.operand(0));
                self.builder.select(condition, yes, no)
            }
            Some(LLVMLoad) => {
                self.builder.call_named("kpn1_footprint_at", copy.ty(), &[self.inspection, copy])
            }
            _ => return,
        };
        self.footprints.insert(instruction, footprint);
    }

    /// Null for a pointer that no access should go through, which then fails the inspection.
    fn footprint(&mut self, pointer: Value) -> Value {
        let module = self.builder.module;
        if let Some(&known) = self.footprints.get(&pointer) {
            return known;
        }
        let is_whole = pointer.is(Opcode::LLVMAlloca) || pointer.is_read_only();
        match self.walks.roots.iter().position(|&root| root == pointer) {
            Some(index) => {
                let table = self.entry.load(
                    module.pointer(),
                    field(&self.entry, self.inspection, abi::word!(kpn_inspection.footprints)),
                );
                field(&self.entry, table, abi::words!(kpn_footprint) * index)
            }
            None if pointer.is(Opcode::LLVMGetElementPtr) => self.footprint(pointer.operand(0)),
            None => match object_size(module, pointer).filter(|_| is_whole) {
                Some(size) => {
                    let (root, own) = (
                        self.value(pointer),
                        abi::structure(&self.entry, abi::words!(kpn_footprint)),
                    );
                    let size = self.builder.word(size as i64);
                    abi::fill(
                        &self.builder,
                        own,
                        &abi::record!(kpn_footprint { root: root, size: size, .. }),
                    );
                    own
                }
                None => module.pointer().zero(),
            },
        }
    }

    /// `loads` if the inspector makes this load itself.
    fn visit(&mut self, instruction: Value, loads: bool) {
        let (lifted, module) = (self.walks.lifted, self.builder.module);
        let Some(callee) = known_callee(instruction) else {
            for Spot { pointer, factors, fills } in &lifted.steadiness.spots[&instruction] {
                let mut bytes = self.builder.word(1);
                for &factor in factors {
                    let factor = self.value(factor);
                    let product = self.builder.intrinsic(
                        "llvm.umul.with.overflow",
                        &[bytes, self.builder.to_word(factor)],
                    );
                    self.fail_if(self.builder.field(product, 1));
                    bytes = self.builder.field(product, 0);
                }
                let how =
                    abi::flags([(*fills, abi::KPN_VISIT_FILLS), (loads, abi::KPN_VISIT_LOADS)]);
                let arguments = [
                    self.inspection,
                    self.footprint(*pointer),
                    self.value(*pointer),
                    bytes,
                    self.builder.word(how.into()),
                ];
                self.fail_if(self.builder.is_zero(self.builder.call_named(
                    "kpn1_visit",
                    module.word(),
                    &arguments,
                )));
            }
            return;
        };
        let mut arguments =
            vec![self.inspection, self.builder.add(self.depth, self.builder.word(1))];
        for (parameter, argument) in callee.parameters().into_iter().zip(instruction.arguments()) {
            if lifted.steadiness.callees[&callee].has(parameter) {
                arguments.push(self.value(argument));
                arguments.extend(argument.ty().is_pointer().then(|| self.footprint(argument)));
            }
        }
        let made = &mut self.walks.made;
        let walk =
            made.iter().find(|(own, _)| *own == callee).map(|&(_, walk)| walk).unwrap_or_else(
                || {
                    let types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
                    made.push((callee, new_function(lifted.function, &types)));
                    made[made.len() - 1].1
                },
            );
        self.fail_if(self.builder.is_zero(self.builder.call(walk, &arguments)));
    }
}
