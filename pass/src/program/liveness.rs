//! Which objects the rest of the program may read once a loop has run.

use super::points_to::{ObjectId, Targets};
use super::{Program, flow, libc};
use crate::llvm::{Block, Function, Loop, Opcode, Place, Value};
use std::collections::{BTreeSet, HashMap, HashSet};

/// The same for every loop of the module.
#[derive(Default)]
pub(super) struct Readers {
    /// What each block calls and reads.
    blocks: HashMap<Block, (Vec<Function>, BTreeSet<ObjectId>)>,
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
            let read = block
                .instructions()
                .into_iter()
                .flat_map(pointers_read)
                .flat_map(|pointer| points_to.targets(pointer).0.into_keys());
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
            readers.blocks.insert(block, (callees, read.collect()));
        }
        readers
    }
}

pub struct LaterReads<'a> {
    program: &'a Program,
    host: Function,
    /// By code that runs before the loop's function returns.
    in_host: BTreeSet<ObjectId>,
    anywhere: BTreeSet<ObjectId>,
}

impl<'a> LaterReads<'a> {
    /// Leaves out the loop's own reads, apart from those in `also`, functions that it calls.
    pub fn after(program: &'a Program, of: Loop, also: &[Function]) -> Self {
        let (points_to, host) = (program.points_to(), of.header().function());
        let readers = program.readers.get_or_init(|| Readers::new(program));
        let Readers { blocks, call_sites, .. } = readers;
        let onwards = |block: Block| {
            let entered = if of.contains(block) { &[] } else { &blocks[&block].0[..] };
            entered.iter().map(|callee| callee.entry()).chain(block.successors())
        };
        // Code elsewhere may call in at any time, but nothing starts `main` again.
        let entries = program.functions.iter().filter(|&&function| {
            points_to.is_entry(function)
                && (function.name() != "main" || !function.value().users().is_empty())
        });
        let mut starts: Vec<Block> =
            entries.chain(also).map(|function| function.entry()).chain([of.header()]).collect();
        starts.extend(&readers.jump_targets);
        let near: Vec<Block> =
            starts.iter().copied().filter(|&start| start != host.entry()).collect();

        let (mut returning, mut seen) = (vec![host], HashSet::from([host]));
        while let Some(function) = returning.pop() {
            // A constructor, a thread or a callback may return to any part of the program.
            if points_to.is_entry(function) && Some(function) != program.main() {
                starts.extend(program.main().map(Function::entry));
            }
            for &site in call_sites.get(&function).into_iter().flatten() {
                starts.push(site);
                returning.extend(seen.insert(site.function()).then(|| site.function()));
            }
        }

        let reads = |reached: HashSet<Block>| -> BTreeSet<ObjectId> {
            reached
                .into_iter()
                .filter(|&block| !of.contains(block))
                .flat_map(|block| blocks[&block].1.iter().copied())
                .collect()
        };
        // Another call of the host has variables of its own, unless this call hands it ours.
        let same_call = |block: Block| {
            onwards(block).filter(|&next| next != host.entry() || program.is_recursive(host))
        };
        Self {
            program,
            host,
            in_host: reads(flow::reachable(near, same_call)),
            anywhere: reads(flow::reachable(starts, onwards)),
        }
    }

    pub fn includes(&self, targets: &Targets) -> bool {
        let points_to = self.program.points_to();
        targets.0.keys().any(|&object| {
            let on_host_stack = |site: Value| {
                site.is(Opcode::LLVMAlloca)
                    && site.block().is_some_and(|block| block.function() == self.host)
            };
            let dies_with_call = points_to.site(object).is_some_and(on_host_stack)
                && !self.program.is_recursive(self.host);
            points_to.has_escaped(object)
                || if dies_with_call { &self.in_host } else { &self.anywhere }.contains(&object)
        })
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
