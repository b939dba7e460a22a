//! Which objects the rest of the program may read once a loop has run.

use super::points_to::{ObjectId, Targets};
use super::{Program, libc};
use crate::llvm::{Block, Function, Loop, Opcode, Place, Value};
use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};

/// The same for every loop of the module.
#[derive(Default)]
pub(super) struct Readers {
    /// The blocks that read each object.
    of: HashMap<ObjectId, Vec<Block>>,
    /// What each block calls, and each function.
    callees: HashMap<Block, Vec<Function>>,
    all_callees: HashMap<Function, HashSet<Function>>,
    call_sites: HashMap<Function, Vec<Block>>,
    /// Where `longjmp` or an exception may lead from anywhere.
    jump_targets: Vec<Block>,
}

impl Readers {
    fn new(program: &Program) -> Self {
        let (points_to, mut readers) = (program.points_to(), Self::default());
        for block in program.functions.iter().flat_map(|function| function.blocks()) {
            let calls = block
                .instructions()
                .into_iter()
                .filter(|call| call.is_call() && libc::lookup(*call).is_none());
            let callees: Vec<Function> = calls.flat_map(|call| points_to.callees(call).0).collect();
            callees
                .iter()
                .for_each(|&callee| readers.call_sites.entry(callee).or_default().push(block));
            let read: BTreeSet<ObjectId> = block
                .instructions()
                .into_iter()
                .flat_map(pointers_read)
                .flat_map(|pointer| points_to.targets(pointer).0.into_keys())
                .collect();
            read.into_iter().for_each(|object| readers.of.entry(object).or_default().push(block));
            let is_target = |call: Value| {
                call.is(Opcode::LLVMLandingPad)
                    || call.callee().is_some_and(|callee| {
                        callee.has(Place::Whole, "returns_twice")
                            || callee.name().contains("setjmp")
                    })
            };
            readers
                .jump_targets
                .extend(block.instructions().into_iter().any(is_target).then_some(block));
            readers.all_callees.entry(block.function()).or_default().extend(&callees);
            readers.callees.insert(block, callees);
        }
        readers
    }
}

/// Some code: whole functions, and single blocks of others.
#[derive(Default)]
struct Code {
    functions: HashSet<Function>,
    blocks: HashSet<Block>,
}

/// Most loops are refused or settled without it, so it follows the program only when asked.
pub struct LaterReads<'a> {
    program: &'a Program,
    of: Loop,
    host: Function,
    also: Vec<Function>,
    /// What runs before the loop's function returns: without and with calls of it from other files.
    in_host: [OnceCell<Code>; 2],
    anywhere: OnceCell<Code>,
}

impl<'a> LaterReads<'a> {
    /// Leaves out the loop's own reads, in this entry or any other, apart from those in `also`,
    /// functions that it calls.
    pub fn after(program: &'a Program, of: Loop, also: &[Function]) -> Self {
        let (in_host, anywhere) = Default::default();
        Self { program, of, host: of.header().function(), also: also.to_vec(), in_host, anywhere }
    }

    /// `root` is the host's pointer to the memory, if it has one.
    pub fn includes(&self, root: Option<Value>, targets: &Targets) -> bool {
        let points_to = self.program.points_to();
        // Any other pointer to a variable of the host is to that of a call further up the stack.
        let own = root.filter(|root| {
            root.is(Opcode::LLVMAlloca) && root.block().map(Block::function) == Some(self.host)
        });
        let code = std::cell::LazyCell::new(|| match own.map(Value::may_be_captured) {
            Some(is_stored) => {
                self.in_host[usize::from(is_stored)].get_or_init(|| self.follow(false, is_stored))
            }
            None => self.anywhere.get_or_init(|| self.follow(true, true)),
        });
        targets.0.keys().any(|&object| {
            let blocks = || self.readers().of.get(&object).into_iter().flatten();
            points_to.has_escaped(object)
                || blocks().filter(|&&block| !self.of.contains(block)).any(|block| {
                    code.blocks.contains(block) || code.functions.contains(&block.function())
                })
        })
    }

    fn readers(&self) -> &Readers {
        self.program.readers.get_or_init(|| Readers::new(self.program))
    }

    /// What may run after the loop, up to the host's return or `past_return`. `from_outside` adds
    /// what other files may call.
    fn follow(&self, past_return: bool, from_outside: bool) -> Code {
        let Self { program, of, host, .. } = *self;
        let (points_to, readers) = (program.points_to(), self.readers());
        // Code elsewhere may call in at any time, but nothing starts `main` again.
        let entries = program.functions.iter().filter(|&&function| {
            from_outside
                && points_to.is_entry(function)
                && (Some(function) != program.main() || !function.value().users().is_empty())
        });
        let mut functions: Vec<Function> = entries.chain(&self.also).copied().collect();
        let mut blocks = vec![of.header()];
        blocks.extend(&readers.jump_targets);

        let (mut returning, mut seen) = (vec![host], HashSet::from([host]));
        while let Some(function) = returning.pop().filter(|_| past_return) {
            // A constructor, a thread or a callback may return to any part of the program.
            if points_to.is_entry(function) && Some(function) != program.main() {
                functions.extend(program.main());
            }
            for &site in readers.call_sites.get(&function).into_iter().flatten() {
                blocks.push(site);
                returning.extend(seen.insert(site.function()).then(|| site.function()));
            }
        }

        let mut code = Code::default();
        loop {
            if let Some(function) = functions.pop() {
                // The host is taken block by block, to leave out what the loop calls.
                if function == host {
                    blocks.push(host.entry());
                } else if code.functions.insert(function) {
                    functions.extend(&readers.all_callees[&function]);
                }
            } else if let Some(block) = blocks.pop() {
                if !code.functions.contains(&block.function()) && code.blocks.insert(block) {
                    functions
                        .extend(readers.callees[&block].iter().filter(|_| !of.contains(block)));
                    blocks.extend(block.successors());
                }
            } else {
                return code;
            }
        }
    }
}

/// The pointers that `instruction` itself may read through.
pub fn pointers_read(instruction: Value) -> Vec<Value> {
    let pointers = |values: Vec<Value>| {
        values.into_iter().filter(|value| value.ty().holds_pointers()).collect()
    };
    match libc::lookup(instruction) {
        Some(call) => call
            .buffers
            .iter()
            .filter(|buffer| !buffer.writes)
            .map(|buffer| instruction.operand(buffer.argument))
            .collect(),
        None if super::known_callee(instruction).is_some() || instruction.is(Opcode::LLVMStore) => {
            Vec::new()
        }
        None if instruction.has_side_effects() => pointers(instruction.operands()),
        None => Vec::new(),
    }
}
