//! Gives calls that matter a copy of their callee, so that what is learnt about pointers in one
//! calling context is not blurred by the others, or by callers in other files.
//!
//! Calls whose pointers come from the same places share a copy.
//! The copies are exact, and a call goes back to its original unless one of the two got a gate.

mod origins;

use crate::llvm::{Block, Function, Opcode, Place, Value};
use crate::program::{Program, known_callee, libc};
use origins::CallingContexts;
use std::collections::{HashMap, HashSet, VecDeque};

/// A call that takes fewer nanoseconds holds no loop that is worth a network.
const HEAVY_CALL: f64 = 30_000.0;
/// Functions that allocate are copied up to this size, which keeps their objects apart.
const MOST_ALLOCATOR_INSTRUCTIONS: usize = 400;
const MOST_COPIED: usize = 20_000;
const MOST_IN_CLONES: usize = 8_000;

/// The calls that lead to copies, with their original callees. Dropping it restores them.
pub struct Contexts(Vec<(Value, Function)>);

impl Contexts {
    pub fn separate(program: &Program) -> Self {
        let mut allocates = HashSet::new();
        for &function in &program.functions {
            let does = |call: Value| {
                libc::lookup(call).is_some_and(|call| call.allocates())
                    || call.callee().is_some_and(|callee| allocates.contains(&callee))
            };
            if function.instructions().any(does) {
                allocates.insert(function);
            }
        }
        let matters = |callee: Function, call: Value, size: usize| {
            let passes_pointers =
                call.arguments().iter().chain([&call]).any(|value| value.ty().holds_pointers());
            let is_allocator = allocates.contains(&callee) && size <= MOST_ALLOCATOR_INSTRUCTIONS;
            passes_pointers
                && (is_allocator || program.call_cost(callee) >= HEAVY_CALL)
                && !program.is_recursive(callee)
                && callee.is_inline_viable()
        };

        let entries =
            program.functions.iter().copied().filter(|function| !function.value().is_local());
        let mut work: VecDeque<Function> =
            program.main().map_or_else(|| entries.collect(), |main| [main].into());
        let (mut contexts, mut seen, mut copied) = (Self(Vec::new()), HashSet::new(), 0);
        let (mut origins, mut clones) = (CallingContexts::default(), Clones::default());
        let (mut instances, mut sizes) = (HashMap::new(), HashMap::new());
        while let Some(caller) = work.pop_front() {
            // No loop is chosen from there, so a copy would get no gate.
            let is_left_alone = caller.has(Place::Whole, "optnone");
            for (call, mut callee) in
                caller.instructions().filter_map(|call| Some((call, known_callee(call)?)))
            {
                if program.call_cost(callee) < HEAVY_CALL && !allocates.contains(&callee) {
                    let original = callee;
                    callee =
                        clones.get(program, callee).filter(|_| !is_left_alone).unwrap_or(callee);
                    if callee != original {
                        contexts.0.push((call, original));
                        call.set_called(callee);
                    }
                    work.extend(seen.insert(callee).then_some(callee));
                    continue;
                }
                let (original, context) = (callee, origins.of_arguments(call));
                let is_shared = !callee.value().is_local() || callee.value().users().len() > 1;
                // Each call of an allocator has objects of its own, whatever it is given.
                let makes_objects = allocates.contains(&callee) && call.ty().holds_pointers();
                // What is known under `main` goes beyond the arguments, and other files lack it.
                let tells_nothing =
                    context.is_foreign() && (callee.value().is_local() || program.main().is_none());
                let size = *sizes.entry(callee).or_insert_with(|| callee.instructions().count());
                if is_shared
                    && !is_left_alone
                    && (makes_objects || !tells_nothing)
                    && matters(callee, call, size)
                {
                    let key = (callee, context.clone());
                    if let Some(&clone) = instances.get(&key).filter(|_| !makes_objects) {
                        callee = clone;
                    } else if copied + size <= MOST_COPIED {
                        (callee, copied) = (callee.duplicate(), copied + size);
                        instances.insert(key, callee);
                    }
                }
                let has_context = callee != original;
                if !has_context && !is_left_alone {
                    callee = clones.get(program, callee).unwrap_or(callee);
                }
                if callee != original {
                    contexts.0.push((call, original));
                    call.set_called(callee);
                }
                if has_context || !is_shared || tells_nothing {
                    origins.enter(callee, context);
                }
                work.extend(seen.insert(callee).then_some(callee));
            }
        }
        contexts
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A gate holds only for the calls that its function had when it was planned.
    pub fn keep_those_leading_to(mut self, hosts: impl IntoIterator<Item = Function>) {
        let mut work: Vec<Function> = hosts.into_iter().collect();
        let mut leading = HashSet::new();
        while let Some(function) = work.pop() {
            if leading.insert(function) {
                work.extend(
                    function
                        .value()
                        .users()
                        .into_iter()
                        .filter_map(|call| Some(call.block()?.function())),
                );
            }
        }
        self.0.retain(|(call, original)| {
            ![call.callee(), Some(*original)]
                .iter()
                .flatten()
                .any(|callee| leading.contains(callee))
        });
    }
}

/// One copy of each function that other files could call, for the calls under `main`. Without it,
/// every pointer that meets a template or a function that is not `static` would escape.
#[derive(Default)]
struct Clones {
    of: HashMap<Function, Option<Function>>,
    copied: usize,
}

impl Clones {
    fn get(&mut self, program: &Program, function: Function) -> Option<Function> {
        *self.of.entry(function).or_insert_with(|| {
            let handles_pointers = |it: Value| {
                it.is(Opcode::LLVMPtrToInt)
                    || (it.is(Opcode::LLVMStore) && it.operand(0).ty().holds_pointers())
                    || (it.is_call() && it.arguments().iter().any(|it| it.ty().holds_pointers()))
            };
            let is_tied = |it: Value| it.is(Opcode::LLVMCallBr) || it.is_inline_assembly();
            let size = function.instructions().count();
            let is_wanted = program.main().is_some_and(|main| main != function)
                && !function.value().is_local()
                && self.copied + size <= MOST_IN_CLONES
                && function.parameters().iter().any(|it| it.ty().holds_pointers())
                && function.instructions().any(handles_pointers)
                && !function.instructions().any(is_tied)
                && !function.blocks().into_iter().any(Block::address_is_taken);
            is_wanted.then(|| {
                self.copied += size;
                function.duplicate()
            })
        })
    }
}

impl Drop for Contexts {
    fn drop(&mut self) {
        self.0.iter().for_each(|(call, original)| call.set_called(*original));
    }
}
