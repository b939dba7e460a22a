//! Runs small inner loops at compile time, to find the bytes that an access touches where no
//! formula does: through a constant permutation table, a bit reversal, or a cursor that steps
//! under a bit counter. Only integers that follow from constants are known; the data is not.

use crate::llvm::{Block, Loop, Module, Opcode, Value};
use crate::program::pointers::step;
use crate::program::{flow, known_callee};
use kpn_network::Interval;
use std::collections::{BTreeSet, HashMap, HashSet};

/// Instructions, for one loop and for all those of a region.
const MOST_STEPS: u32 = 60_000;
const MOST_REGION_STEPS: u32 = 600_000;
const MOST_CALL_DEPTH: u32 = 4;

#[derive(Clone, Copy, PartialEq)]
enum Known {
    Constant(Value),
    /// An offset from a pointer that is fixed while the loop runs.
    Pointer(Value, i128),
}

/// Every address of a load or a store in one run of a loop.
#[derive(Clone)]
pub(super) struct Addresses {
    pub from: Value,
    pub offsets: BTreeSet<i128>,
}

pub(super) struct Evaluator<'a> {
    module: Module,
    joins: &'a HashMap<Block, Block>,
    runs: HashMap<Loop, HashMap<Value, Option<Addresses>>>,
    steps_left: u32,
}

impl<'a> Evaluator<'a> {
    pub fn new(module: Module, joins: &'a HashMap<Block, Block>) -> Self {
        Self { module, joins, runs: HashMap::new(), steps_left: MOST_REGION_STEPS }
    }

    pub fn addresses(&mut self, access: Value, of: Loop) -> Option<Addresses> {
        if !self.runs.contains_key(&of) {
            let granted = self.steps_left.min(MOST_STEPS);
            let mut run = Run {
                module: self.module,
                joins: self.joins,
                of: Some(of),
                values: HashMap::new(),
                accesses: HashMap::new(),
                steps_left: granted,
                depth: 0,
            };
            let preheader = flow::entering(of);
            let accesses =
                run.from(preheader, of.header()).map(|_| run.accesses).unwrap_or_default();
            self.steps_left -= granted - run.steps_left;
            self.runs.insert(of, accesses);
        }
        self.runs[&of].get(&access)?.clone()
    }
}

struct Run<'a> {
    module: Module,
    joins: &'a HashMap<Block, Block>,
    /// `None` in a callee.
    of: Option<Loop>,
    values: HashMap<Value, Known>,
    /// `None` once an address, or whether the access runs, has depended on data.
    accesses: HashMap<Value, Option<Addresses>>,
    steps_left: u32,
    depth: u32,
}

impl Run<'_> {
    /// Runs to the end of the loop, or to a `return`, which it gives back. `None` if it is stuck.
    fn from(&mut self, mut previous: Option<Block>, mut block: Block) -> Option<Value> {
        loop {
            let merged = |phi: Value| match previous {
                Some(previous) => self.get(phi.incoming_from(previous)?),
                None => phi
                    .operands()
                    .into_iter()
                    .map(|value| self.get(value))
                    .reduce(|a, b| a.filter(|_| a == b))?,
            };
            let phis: Vec<_> = block.phis().into_iter().map(|phi| (phi, merged(phi))).collect();
            phis.iter().for_each(|&(phi, known)| self.set(phi, known));
            for instruction in block.instructions().into_iter().skip(phis.len()) {
                self.steps_left = self.steps_left.checked_sub(1)?;
                let known = self.execute(instruction);
                self.set(instruction, known);
            }
            let terminator = block.terminator();
            (previous, block) = match self.successor(terminator) {
                _ if terminator.is(Opcode::LLVMRet) => return Some(terminator),
                Some(next) if self.of.is_some_and(|of| !of.contains(next)) => {
                    return Some(terminator);
                }
                Some(next) => (Some(block), next),
                None => (None, self.skip(block)?),
            };
        }
    }

    fn get(&self, value: Value) -> Option<Known> {
        let is_fixed = self.of.is_some_and(|of| !of.defines(value));
        match self.values.get(&value) {
            Some(&known) => Some(known),
            None if value.ty().is_pointer() && (is_fixed || value.is_constant()) => {
                Some(Known::Pointer(value, 0))
            }
            None => value.as_int().map(|_| Known::Constant(value)),
        }
    }

    fn constant(&self, value: Value) -> Option<Value> {
        if let Known::Constant(constant) = self.get(value)? { Some(constant) } else { None }
    }

    fn set(&mut self, value: Value, known: Option<Known>) {
        match known {
            Some(known) => self.values.insert(value, known),
            None => self.values.remove(&value),
        };
    }

    fn execute(&mut self, instruction: Value) -> Option<Known> {
        if instruction.is_access() {
            return self.access(instruction);
        }
        if instruction.is(Opcode::LLVMGetElementPtr) {
            let Known::Pointer(from, offset) = self.get(instruction.operand(0))? else {
                return None;
            };
            let index = |index| {
                self.constant(index)
                    .and_then(Value::as_int)
                    .map_or(Interval::ALL, |index| Interval::point(index.into()))
            };
            instruction.operands()[1..]
                .iter()
                .all(|&value| self.constant(value).is_some())
                .then_some(())?;
            let step = step(self.module, instruction, &index);
            return (step.low == step.high).then_some(Known::Pointer(from, offset + step.low));
        }
        if instruction.is(Opcode::LLVMSelect) {
            return self.get(
                instruction.operand(if self.constant(instruction.operand(0))?.is_zero() {
                    2
                } else {
                    1
                }),
            );
        }
        instruction.ty().int_bits()?;
        let operand = |value: Value| {
            if value.as_function().is_some() { Some(value) } else { self.constant(value) }
        };
        let operands: Vec<Value> =
            instruction.operands().into_iter().map(operand).collect::<Option<_>>()?;
        let Some(callee) = known_callee(instruction).filter(|_| self.depth < MOST_CALL_DEPTH)
        else {
            return instruction
                .fold(&operands)
                .filter(|result| result.as_int().is_some())
                .map(Known::Constant);
        };
        let values = callee
            .parameters()
            .into_iter()
            .zip(operands.into_iter().map(Known::Constant))
            .collect();
        let mut call =
            Run { of: None, values, accesses: HashMap::new(), depth: self.depth + 1, ..*self };
        let result = call.from(None, callee.entry()).and_then(|ret| call.get(ret.operand(0)));
        self.steps_left = call.steps_left;
        result
    }

    fn access(&mut self, access: Value) -> Option<Known> {
        let address = self.get(access.operand(access.is(Opcode::LLVMStore).into()));
        let Some(Known::Pointer(from, offset)) = address else {
            self.accesses.insert(access, None);
            return None;
        };
        let seen = self
            .accesses
            .entry(access)
            .or_insert(Some(Addresses { from, offsets: BTreeSet::new() }));
        seen.take_if(|seen| seen.from != from);
        seen.as_mut().map(|seen| seen.offsets.insert(offset));
        let is_table = access.is(Opcode::LLVMLoad) && !access.is_volatile() && from.is_constant();
        is_table
            .then(|| from.constant_at(offset.try_into().ok()?, access.ty()))
            .flatten()
            .filter(|entry| entry.as_int().is_some())
            .map(Known::Constant)
    }

    fn successor(&self, terminator: Value) -> Option<Block> {
        let targets = terminator.block()?.successors();
        let Some(test) = terminator.condition() else { return targets.first().copied() };
        let value = self.constant(test)?;
        if terminator.is(Opcode::LLVMBr) {
            return Some(targets[usize::from(value.is_zero())]);
        }
        let case = terminator.cases().into_iter().position(|case| case == value);
        Some(targets[case.map_or(0, |case| case + 1)])
    }

    /// Steps over a branch on data, and forgets what lies between it and its join.
    fn skip(&mut self, block: Block) -> Option<Block> {
        let (of, join) = (self.of?, *self.joins.get(&block)?);
        let onwards =
            |block: Block| block.successors().into_iter().filter(move |&next| next != join);
        let between: HashSet<Block> = flow::reachable(onwards(block), |block| {
            onwards(block).filter(move |_| of.contains(block))
        });
        (of.contains(join) && between.iter().all(|&block| of.contains(block))).then_some(())?;
        for instruction in between.into_iter().flat_map(Block::instructions) {
            self.steps_left = self.steps_left.saturating_sub(1);
            self.values.remove(&instruction);
            self.accesses.extend(instruction.is_access().then_some((instruction, None)));
        }
        Some(join)
    }
}
