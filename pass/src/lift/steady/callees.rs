//! Follows steadiness into calls, through recursion. A callee can be inspected if all that it does
//! is steady, or is harmless whatever the data.

use super::{Spot, Steadiness, Values, roots, spots};
use crate::lift::control;
use crate::llvm::{Analyses, Block, Function, Opcode, Place, Value};
use crate::program::{Program, flow, known_callee};
use std::collections::{HashMap, HashSet};

/// In the callees of one region.
const MOST_INSTRUCTIONS: usize = 200_000;

/// What holds of an argument in every call.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Given {
    pub is_steady: bool,
    /// The region does not write what it points to.
    pub is_quiet: bool,
}

#[derive(Clone, PartialEq)]
struct Context {
    arguments: Vec<Given>,
    /// The region writes nothing that the callee finds through pointers in memory.
    paths_are_quiet: bool,
}

pub(super) struct Callees<'a> {
    program: &'a Program,
    contexts: HashMap<Function, Context>,
    /// Those whose contexts have changed.
    pending: Vec<Function>,
}

/// A function that can be inspected if those that it calls can.
struct Inspectable {
    values: Values,
    spots: Vec<(Value, Vec<Spot>)>,
    calls: Vec<Value>,
}

impl<'a> Callees<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self { program, contexts: HashMap::new(), pending: Vec::new() }
    }

    pub fn enter(&mut self, callee: Function, arguments: Vec<Given>, paths_are_quiet: bool) {
        let mut context = Context { arguments, paths_are_quiet };
        if let Some(known) = self.contexts.get(&callee) {
            context.paths_are_quiet &= known.paths_are_quiet;
            for (own, other) in context.arguments.iter_mut().zip(&known.arguments) {
                own.is_steady &= other.is_steady;
                own.is_quiet &= other.is_quiet;
            }
        }
        if self.contexts.insert(callee, context.clone()) != Some(context)
            && !self.pending.contains(&callee)
        {
            self.pending.push(callee);
        }
    }

    /// Adds the functions that can be inspected. `is_quiet` tells of global variables.
    pub fn finish(mut self, found: &mut Steadiness, is_quiet: &dyn Fn(Value) -> bool) {
        let (mut results, mut instructions) = (HashMap::new(), 0);
        while let Some(function) = self.pending.pop() {
            instructions += function.instructions().count();
            if instructions > MOST_INSTRUCTIONS {
                return;
            }
            results.insert(function, self.analyse(function, is_quiet));
        }
        let mut results: HashMap<Function, Inspectable> = results
            .into_iter()
            .filter_map(|(function, result)| Some((function, result?)))
            .collect();
        loop {
            let usable: HashSet<Function> = results.keys().copied().collect();
            results.retain(|_, own| {
                own.calls.iter().filter_map(|it| it.callee()).all(|it| usable.contains(&it))
            });
            if results.len() == usable.len() {
                break;
            }
        }
        for (function, Inspectable { values, spots, calls }) in results {
            found.callees.insert(function, values);
            found.spots.extend(spots);
            found.calls.extend(calls);
        }
    }

    fn analyse(
        &mut self,
        function: Function,
        is_quiet: &dyn Fn(Value) -> bool,
    ) -> Option<Inspectable> {
        let (program, context) = (self.program, self.contexts[&function].clone());
        let summary = program.summary(function).ok()?;
        let is_copied =
            |index| ["sret", "byval"].iter().any(|it| function.has(Place::Parameter(index), it));
        let is_plain =
            summary.is_of_memory_alone() && !(0..context.arguments.len() as u32).any(is_copied);
        let has_labels = function.blocks().into_iter().any(Block::address_is_taken);
        (is_plain && !has_labels).then_some(())?;

        let (analyses, blocks) = (Analyses::of(function), &program.hot_part(function).blocks);
        let (joins, deciders) = control::dependence(blocks);
        let given =
            |value: Value| context.arguments[value.as_parameter().expect("an argument").1 as usize];
        let is_input = |value: Value| value.is_argument() && given(value).is_steady;
        let is_quiet = |pointer: Value| {
            roots(pointer, function).into_iter().all(|root| match root {
                _ if root.is_argument() => given(root).is_quiet,
                _ if root.is(Opcode::LLVMLoad) => context.paths_are_quiet,
                _ => root.is_variable() && is_quiet(root),
            })
        };
        // The region has loaded the pointers along access paths in front of its loop, so they are fixed.
        let paths = pointers_followed(function, blocks);
        let can_load = |load: Value| paths.contains(&load) || is_quiet(load.operand(0));
        let values = Values::of(blocks, &deciders, &joins, &is_input, &can_load);

        let mut result = Inspectable { values, spots: Vec::new(), calls: Vec::new() };
        let place: HashMap<Block, usize> = blocks.iter().copied().zip(0..).collect();
        for &block in blocks {
            let values = &result.values;
            let repeats = block
                .successors()
                .iter()
                .any(|to| place.get(to).is_some_and(|&to| to <= place[&block]));
            let is_steady = values.runs_steadily(block);
            (is_steady || !repeats).then_some(())?;
            for instruction in
                block.instructions().into_iter().filter(|&it| !values.has(it) || it.is_access())
            {
                let is_known = |spot: &Spot| {
                    spot.factors.iter().chain([&spot.pointer]).all(|&it| values.has(it))
                };
                let callee = known_callee(instruction);
                match (callee, spots(program, instruction)) {
                    (Some(callee), _)
                        if program.is_total(callee) && program.summary(callee).ok()?.is_pure() => {}
                    (Some(callee), _) if is_steady => {
                        let given = |argument: Value| Given {
                            is_steady: values.has(argument),
                            is_quiet: argument.ty().is_pointer() && is_quiet(argument),
                        };
                        let arguments = instruction.arguments().into_iter().map(given).collect();
                        self.enter(callee, arguments, context.paths_are_quiet);
                        result.calls.push(instruction);
                    }
                    (None, Some(spots)) if is_steady && spots.iter().all(is_known) => {
                        result.spots.push((instruction, spots));
                    }
                    (None, spots) if program.is_harmless(&analyses, instruction) => {
                        let is_own =
                            |root: Value| root.is(Opcode::LLVMAlloca) || root.is_read_only();
                        let mut pointers = spots.iter().flatten().map(|spot| spot.pointer);
                        (spots.is_some() || !instruction.has_side_effects()).then_some(())?;
                        pointers
                            .all(|it| roots(it, function).into_iter().all(is_own))
                            .then_some(())?;
                    }
                    _ => return None,
                }
            }
        }
        Some(result)
    }
}

/// The loads whose results the function uses as addresses, or passes on.
fn pointers_followed(function: Function, blocks: &[Block]) -> HashSet<Value> {
    let code = blocks.iter().flat_map(|block| block.instructions());
    let addresses = code.filter_map(|it| it.address());
    addresses.flat_map(|it| roots(it, function)).filter(|root| root.is(Opcode::LLVMLoad)).collect()
}

/// Guesses whether the first thing that `function` does with that parameter is to read through it.
pub(super) fn reads_first(
    program: &Program,
    function: Function,
    parameter: u32,
    open: &mut HashSet<Function>,
) -> bool {
    if !open.insert(function) {
        return false;
    }
    let own = function.parameters()[parameter as usize];
    let leads_there =
        |pointer: &Value| pointer.ty().is_pointer() && roots(*pointer, function) == [own];
    // The deepest call comes first, and takes a path without recursion.
    let stays_flat = |block: &Block| {
        !block.instructions().into_iter().filter_map(known_callee).any(|it| open.contains(&it))
    };
    let before_recursion = flow::reachable([function.entry()], |block| {
        block.successors().into_iter().filter(stays_flat)
    });
    let first_use = |instruction: Value| match known_callee(instruction) {
        Some(callee) => {
            let index = instruction.arguments().iter().position(leads_there)?;
            Some(reads_first(program, callee, index as u32, open))
        }
        None => {
            Some(!spots(program, instruction)?.iter().find(|it| leads_there(&it.pointer))?.fills)
        }
    };
    let hot = program.hot_part(function);
    let blocks = hot.blocks.iter().filter(|block| before_recursion.contains(block));
    blocks.flat_map(|block| block.instructions()).find_map(first_use) == Some(true)
}
