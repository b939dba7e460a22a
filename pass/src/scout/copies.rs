//! The two copies of what a scouted loop runs: one divided into sections, and one that is also tracked.

use super::loops::HotLoop;
use super::outline::{Outlined, outline};
use super::sections::{self, Grain, Region};
use super::weights::Weights;
use super::{abi, branches, track, variables};
use crate::edit::{GENERATED, SEQUENTIAL_ATTRIBUTES, function_like, gather};
use crate::emit;
use crate::llvm::{Block, Builder, Function, Opcode, Place, Predicate, Type, Value};
use std::collections::{HashMap, HashSet};

/// Nanoseconds. The parts of a shorter function are too short to replay.
const LEAST_DIVIDED: f64 = 1000.0;

/// Instructions. In more code than this, one kernel seldom takes half of the time.
const MOST_FINELY_DIVIDED: usize = 6000;
const MOST_KERNEL_LOOPS: usize = 32;

struct Section {
    function: Function,
    variable: Value,
    input_bytes: u64,
    output_bytes: u64,
    line: u32,
}

pub struct Copies<'a> {
    weights: &'a Weights<'a>,
    /// Each function that the loops may call, with its copy.
    callees: Vec<(Function, Function)>,
    /// For the originals whose copies have sections.
    divided: HashMap<Function, Function>,
    sections: Vec<Section>,
    grain: Grain,
}

impl<'a> Copies<'a> {
    pub fn of_callees(weights: &'a Weights<'a>, loops: &[HotLoop]) -> Self {
        let mut copies = Self {
            weights,
            callees: Vec::new(),
            divided: HashMap::new(),
            sections: Vec::new(),
            grain: Grain::Fine,
        };
        let mut work: Vec<Function> =
            loops.iter().flat_map(|hot| weights.callees_of(&hot.blocks)).collect();
        let mut seen = HashSet::new();
        while let Some(callee) = work.pop() {
            if seen.insert(callee) && variables::fit_on_stack(&callee.blocks()) {
                let copy = callee.duplicate();
                copy.value().rename(&format!("{}.kpn", callee.name()));
                remove_networks(copy);
                copies.callees.push((callee, copy));
                work.extend(weights.callees_of(&copy.blocks()));
            }
        }
        let blocks = loops
            .iter()
            .flat_map(|hot| hot.blocks.clone())
            .chain(copies.callees.iter().flat_map(|(_, copy)| copy.blocks()));
        if blocks.map(|block| block.instructions().len()).sum::<usize>() > MOST_FINELY_DIVIDED {
            copies.grain = Grain::Coarse;
        }
        let is_long =
            |function: Function| weights.is_enough(weights.of_call(function), LEAST_DIVIDED);
        for (callee, copy) in copies.callees.clone() {
            let digest = weights.digest(callee);
            let is_kernel = digest.loops <= MOST_KERNEL_LOOPS
                && !digest.callees.iter().any(|&it| it != callee && is_long(it));
            let stays_whole = is_kernel
                && (copies.grain == Grain::Coarse || weights.program.is_recursive(callee));
            if is_long(callee) && !stays_whole && copies.divide(copy) {
                copies.divided.insert(callee, copy);
            }
            prepare(copy);
        }
        copies
    }

    /// Returns its `kpn_section`.
    pub fn add_body(&mut self, body: &Outlined, line: u32) -> Value {
        remove_networks(body.function);
        self.divide(body.function);
        self.add_section(body, line)
    }

    fn add_section(&mut self, outlined: &Outlined, line: u32) -> Value {
        let &Outlined { function, input_bytes, output_bytes, .. } = outlined;
        prepare(function);
        function.set(GENERATED, "scout");
        let variable = abi::Section::reserve(function.module());
        self.sections.push(Section { function, variable, input_bytes, output_bytes, line });
        variable
    }

    /// Returns whether it has sections.
    fn divide(&mut self, function: Function) -> bool {
        let regions = sections::divide(self.weights, function, self.grain);

        self.carve(&regions, &|block| block);
        !regions.is_empty()
    }

    /// `place` finds where a block of the regions has gone.
    fn carve(&mut self, regions: &[Region], place: &dyn Fn(Block) -> Block) {
        for region in regions {
            let blocks: Vec<Block> = region.blocks.iter().copied().map(place).collect();
            let (entry, host) = (blocks[0], blocks[0].function());
            let mut outside = entry.predecessors();
            outside.retain(|from| !blocks.contains(from));
            // Carving a neighbour may have added a way in, and phis with it.
            if outside.len() > 1 && (region.stays_inline || !entry.phis().is_empty()) {
                outside = vec![gather(&outside, entry)];
            }

            let outlined = outline(&blocks, &host.name());
            let inner = |block| outlined.copies[&place(block).value()].as_block().expect("a block");
            self.carve(&region.children, &inner);
            let variable = self.add_section(&outlined, region.line);

            let builder = Builder::at_end(host.add_block());
            let call = |frame| _ = builder.call(outlined.function, &[frame, variable]);
            if region.stays_inline {
                let before = outside[0].split_edge(entry);
                before.terminator().erase();
                let fork = Builder::at_end(before);
                fork.branch(abi::is_open(&fork), builder.block(), entry).mark_unlikely();
                outlined.enter_beside(&builder, call);
            } else {
                let outputs = outlined.enter(&builder, call);
                for (&(output, _), loaded) in outlined.outputs.iter().zip(outputs) {
                    output.replace_uses(loaded);
                }
                outside.into_iter().for_each(|from| from.redirect(entry, builder.block()));
                host.drop_unreachable_blocks();
            }
        }
    }

    /// Makes the tracked copies, and connects the calls of both kinds.
    pub fn finish(self, dumps: bool) {
        let tracked_copy = |function: Function| {
            let copy = function.duplicate();
            copy.value().rename(&format!("{}.tracked", function.name()));
            copy
        };
        let mut tracked: HashMap<Function, Function> = HashMap::new();
        for &(callee, copy) in &self.callees {
            let is_divided = self.divided.contains_key(&callee);
            tracked.insert(callee, if is_divided { tracked_copy(copy) } else { copy });
        }
        for &Section { function, variable, input_bytes, output_bytes, line } in &self.sections {
            tracked.insert(function, tracked_copy(function));
            abi::Section {
                run: function,
                tracked: tracked[&function],
                input_bytes,
                output_bytes,
                line,
            }
            .fill(variable);
        }
        if dumps {
            eprintln!(
                "== scout: {} functions, {} sections, {} instructions",
                self.callees.len(),
                self.sections.len(),
                tracked.values().map(|it| it.instructions().count()).sum::<usize>()
            );
        }

        let mut switches = Switches { weights: self.weights, to: &tracked, known: HashMap::new() };
        let sections = self.sections.iter().map(|section| (section.function, true));
        let callees = self.callees.iter().map(|&(callee, _)| (callee, false));
        for (original, is_section) in callees.chain(sections) {
            let function = tracked[&original];
            let calls = track::instrument(function, is_section, &|call| {
                self.is_section_call(call)
                    || self.weights.callees(call).iter().any(|it| tracked.contains_key(it))
            });
            for call in calls {
                if self.is_section_call(call) {
                    enter_through_runtime(call, tracked[&call.callee().expect("a section")]);
                } else {
                    call.set_called_value(switches.target(call, true));
                }
            }
            function.verify();
        }

        let mut switches =
            Switches { weights: self.weights, to: &self.divided, known: HashMap::new() };
        let mut branch_count = 0;
        let divided =
            self.callees.iter().filter_map(|(callee, _)| self.divided.get(callee).copied());
        for function in divided.chain(self.sections.iter().map(|section| section.function)) {
            branches::guess(function, &|it| self.is_section_call(it), &mut branch_count);
            for call in function.instructions().filter(|it| it.is_call()).collect::<Vec<_>>() {
                if self.is_section_call(call) {
                    enter_through_runtime(call, call.callee().expect("a section"));
                } else if self.weights.callees(call).iter().any(|it| self.divided.contains_key(it))
                {
                    let (builder, copy) = (Builder::before(call), switches.target(call, false));
                    call.set_called_value(builder.select(
                        abi::is_open(&builder),
                        copy,
                        call.called(),
                    ));
                }
            }
            function.verify();
        }
    }

    fn is_section_call(&self, call: Value) -> bool {
        call.callee().is_some_and(|callee| callee.setting(GENERATED) == "scout")
    }
}

fn enter_through_runtime(call: Value, section: Function) {
    let builder = Builder::before(call);
    let runtime = builder.module.declare(abi::SECTION, abi::section_type(builder.module));
    call.set_called_value(builder.select(abi::is_open(&builder), runtime.value(), section.value()));
}

/// Finds the copy of what a call reaches. Pointers to functions keep their values, so for each type
/// of them a function looks the copy up.
struct Switches<'a> {
    weights: &'a Weights<'a>,
    to: &'a HashMap<Function, Function>,
    known: HashMap<Type, Function>,
}

impl Switches<'_> {
    fn target(&mut self, call: Value, is_tracked: bool) -> Value {
        let callees = self.weights.callees(call);
        if call.called().is_constant() {
            return self.to[&callees[0]].value();
        }
        let switch = *self.known.entry(callees[0].ty()).or_insert_with(|| {
            let pointer = callees[0].module().pointer();
            let switch = function_like(callees[0], "kpn.callee", pointer.function(&[pointer]));
            let (builder, called) = (Builder::at_end(switch.add_block()), switch.parameters()[0]);
            let mut target = called;
            for (callee, copy) in callees.iter().filter_map(|it| Some((it, self.to.get(it)?))) {
                let is_it = builder.compare(Predicate::LLVMIntEQ, called, callee.value());
                target = builder.select(is_it, copy.value(), target);
            }
            if is_tracked {
                let is_unknown = builder.compare(Predicate::LLVMIntEQ, target, called);
                builder.rarely(is_unknown, || track::mark_untracked(&builder, true));
            }
            builder.ret(target);
            switch
        });
        Builder::before(call).call(switch, &[call.called()])
    }
}

/// The scout has the other core, so its copies run the sequential loops.
fn remove_networks(function: Function) {
    let is_fuel = |it: &Value| {
        it.callee().is_some_and(|it| abi::is_named(it.value(), "kpn1_ask"))
            || (it.is(Opcode::LLVMLoad) && emit::is_site(it.operand(0)))
    };
    let fuel: Vec<Value> = function.instructions().filter(is_fuel).collect();
    for &it in &fuel {
        it.replace_uses(it.ty().constant(-1));
        it.erase();
    }
    let leaves = |it: &Value| it.callee().is_some_and(|it| abi::is_named(it.value(), emit::LEAVE));
    function.instructions().filter(leaves).collect::<Vec<_>>().into_iter().for_each(Value::erase);
    if !fuel.is_empty() {
        function.optimise("sccp,simplifycfg,adce");
    }
    function.drop_unreachable_blocks();
}

/// Drops what would be false of a copy, or would differ between two processes that run it.
fn prepare(function: Function) {
    function.strip_debug_information();
    SEQUENTIAL_ATTRIBUTES.iter().for_each(|name| function.remove(Place::Whole, name));
    for instruction in function.instructions().collect::<Vec<_>>() {
        if instruction.is_lifetime_marker() {
            instruction.erase();
        } else if instruction.is_call()
            && !instruction.is_inline_assembly()
            && instruction.callee().is_none_or(Function::has_body)
        {
            SEQUENTIAL_ATTRIBUTES
                .iter()
                .for_each(|name| instruction.remove_from_call(Place::Whole, name));
        } else if instruction.is(Opcode::LLVMPHI) {
            instruction.map_operands(|it| it.is_undefined().then(|| it.ty().zero()));
        }
    }
    // Variables that have moved into sections would still take up the stack.
    if function.entry().instructions().iter().any(|it| it.is(Opcode::LLVMAlloca)) {
        function.optimise("dce");
    }
}
