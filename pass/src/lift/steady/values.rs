//! The values and blocks that are the same in every run of some code: a unit, or a call.

use super::is_arithmetic;
use crate::llvm::{Block, Opcode, Value};
use std::collections::{HashMap, HashSet};

pub struct Values {
    /// In program order.
    pub blocks: Vec<Block>,
    /// Where the paths from a block meet again.
    pub joins: HashMap<Block, Block>,
    /// Instructions, branches and blocks.
    steady: HashSet<Value>,
    /// What the code is given and does not compute.
    inputs: HashSet<Value>,
}

impl Values {
    /// `deciders` are the blocks whose branches decide whether a block runs. A branch that leaves
    /// `blocks` only ends the run early, and decides nothing.
    pub(super) fn of(
        blocks: &[Block],
        deciders: &HashMap<Block, Vec<Block>>,
        joins: &HashMap<Block, Block>,
        is_input: &dyn Fn(Value) -> bool,
        can_load: &dyn Fn(Value) -> bool,
    ) -> Self {
        let code: Vec<Value> = blocks.iter().flat_map(|block| block.instructions()).collect();
        let is_integral = |value: Value| value.ty().is_pointer() || value.ty().int_bits().is_some();
        let may_be_steady = |&it: &Value| match it.opcode() {
            Some(Opcode::LLVMPHI) => is_integral(it) && it.block() != Some(blocks[0]),
            Some(Opcode::LLVMLoad) => is_integral(it) && !it.is_volatile() && can_load(it),
            Some(Opcode::LLVMAlloca) => it.operand(0).is_constant(),
            _ => it.is_terminator() || is_arithmetic(it),
        };
        let operands = code.iter().flat_map(|instruction| instruction.operands());
        let inputs =
            operands.filter(|&it| !it.is_constant() && it.as_block().is_none() && is_input(it));
        let (inputs, inside): (_, HashSet<Block>) =
            (inputs.collect(), blocks.iter().copied().collect());
        let steady =
            code.iter().copied().filter(may_be_steady).chain(blocks.iter().map(|it| it.value()));
        let mut values = Self {
            blocks: blocks.to_vec(),
            joins: joins.clone(),
            steady: steady.collect(),
            inputs,
        };

        let is_known_way = |values: &Self, from: Block| {
            let ways = from.successors().into_iter().filter(|to| inside.contains(to)).count();
            values.runs_steadily(from) && (ways < 2 || values.has(from.terminator()))
        };
        loop {
            let before = values.steady.len();
            for &block in blocks {
                if !deciders.get(&block).into_iter().flatten().all(|&it| is_known_way(&values, it))
                {
                    values.steady.remove(&block.value());
                }
                for instruction in block.instructions() {
                    let is_steady = values.runs_steadily(block)
                        && match instruction.is(Opcode::LLVMPHI) {
                            true => instruction.incoming().into_iter().all(|(value, from)| {
                                !inside.contains(&from)
                                    || (values.has(value) && is_known_way(&values, from))
                            }),
                            false if instruction.is_terminator() => {
                                instruction.condition().is_none_or(|it| values.has(it))
                            }
                            false => instruction.operands().into_iter().all(|it| values.has(it)),
                        };
                    if !is_steady {
                        values.steady.remove(&instruction);
                    }
                }
            }
            if values.steady.len() == before {
                return values;
            }
        }
    }

    pub fn has(&self, value: Value) -> bool {
        value.is_constant() || self.steady.contains(&value) || self.inputs.contains(&value)
    }

    pub fn runs_steadily(&self, block: Block) -> bool {
        self.steady.contains(&block.value())
    }
}
