//! Static estimates of time, in nanoseconds on a desktop core. They choose loops and cuts; the
//! runtime balances by what it measures.

use super::{Program, flow, libc};
use crate::llvm::{Analyses, Block, Function, Loop, Opcode, ScevKind, Value};
use std::collections::HashMap;

/// Guesses for loops whose trip count is known only on entry, or only when they end.
const COUNTED_TRIPS: f64 = 100.0;
const UNCOUNTED_TRIPS: f64 = 6.0;
/// A branch is taken to avoid an arm that is heavier than this, by the square root of the ratio.
const LIGHT_ARM: f64 = 200.0;
const UNKNOWN_CALL: f64 = 50.0;

pub fn of_instruction(program: &Program, instruction: Value) -> f64 {
    use Opcode::*;
    match instruction.opcode() {
        Some(LLVMCall | LLVMInvoke) => match libc::lookup(instruction) {
            Some(call) => call.cost(),
            None => instruction.callee().and_then(|callee| program.call_costs.get(&callee).copied()).unwrap_or(UNKNOWN_CALL),
        },
        Some(LLVMSDiv | LLVMUDiv | LLVMSRem | LLVMURem) if !instruction.operand(1).is_constant() => 4.0,
        Some(LLVMFDiv | LLVMFRem) => 2.5,
        Some(LLVMFAdd | LLVMFSub | LLVMFMul | LLVMSDiv | LLVMUDiv | LLVMSRem | LLVMURem) => 0.5,
        Some(LLVMBr | LLVMSwitch) if instruction.condition().is_some() => 0.4,
        Some(LLVMLoad | LLVMStore | LLVMMul | LLVMFCmp) => 0.2,
        Some(LLVMPHI | LLVMBr | LLVMGetElementPtr | LLVMAlloca | LLVMZExt | LLVMSExt | LLVMTrunc | LLVMFreeze) => 0.0,
        _ => 0.12,
    }
}

pub(super) fn of_call(program: &Program, function: Function) -> f64 {
    let profile = Profile::of(program, function, &Analyses::of(function));
    let once: f64 = function.blocks().into_iter().map(|block| profile.weight(block)).sum();
    // The recursive calls themselves count as unknown ones.
    1.5 + once * if program.is_recursive(function) { 3.0 } else { 1.0 }
}

/// The iterations of each entry to a loop, if they are the same every time.
pub fn constant_trips(analyses: &Analyses, of: Loop) -> Option<f64> {
    let most = analyses.most_backedges(of).filter(|most| most.kind() == ScevKind::Constant)?;
    Some(analyses.range(most, false).high as f64 + 1.0).filter(|&trips| trips < 1e9)
}

pub fn trips(analyses: &Analyses, of: Loop) -> f64 {
    let most = analyses.constant_most_backedges(of) as f64 + 1.0;
    constant_trips(analyses, of).unwrap_or(match analyses.most_backedges(of) {
        _ if most <= 4096.0 && analyses.most_backedges(of).is_some() => most,
        Some(_) => COUNTED_TRIPS,
        None => UNCOUNTED_TRIPS.min(most),
    })
}

/// How often each block of a function runs in one call.
pub struct Profile {
    frequency: HashMap<Block, f64>,
    cost: HashMap<Block, f64>,
    /// The frequency if every loop ran once.
    likelihood: HashMap<Block, f64>,
}

impl Profile {
    pub fn of(program: &Program, function: Function, analyses: &Analyses) -> Self {
        let order = flow::ordered(analyses, None, function.entry());
        let cost = |block: Block| block.instructions().into_iter().map(|instruction| of_instruction(program, instruction)).sum();
        let cost = order.iter().map(|&block| (block, cost(block))).collect();
        let mut profile = Self { cost, frequency: HashMap::new(), likelihood: HashMap::new() };
        profile.spread(analyses, &order, &HashMap::new());
        let mut dominated: HashMap<Block, f64> = HashMap::new();
        for &block in order.iter().rev() {
            let weight = *dominated.entry(block).or_default() + profile.weight(block);
            dominated.insert(block, weight / profile.frequency(block).max(1e-12));
            if let Some(parent) = analyses.immediate_dominator(block) {
                *dominated.entry(parent).or_default() += weight;
            }
        }
        profile.spread(analyses, &order, &dominated);
        profile
    }

    pub fn frequency(&self, block: Block) -> f64 {
        self.frequency.get(&block).copied().unwrap_or(0.0)
    }

    fn weight(&self, block: Block) -> f64 {
        self.cost.get(&block).map_or(0.0, |cost| cost * self.frequency(block))
    }

    pub fn per_iteration(&self, block: Block, of: Loop) -> f64 {
        self.frequency(block) / self.frequency(of.header()).max(1e-300)
    }

    /// The chance that an iteration comes to `block` at all.
    pub fn chance(&self, block: Block, of: Loop) -> f64 {
        let likelihood = |block| self.likelihood.get(&block).copied().unwrap_or(0.0);
        likelihood(block) / likelihood(of.header()).max(1e-300)
    }

    pub fn iteration_cost(&self, of: Loop) -> f64 {
        of.blocks().into_iter().map(|block| self.weight(block)).sum::<f64>() / self.frequency(of.header()).max(1e-300)
    }

    fn spread(&mut self, analyses: &Analyses, order: &[Block], arm_costs: &HashMap<Block, f64>) {
        self.likelihood = HashMap::from([(order[0], 1.0)]);
        let mut repeats: HashMap<Option<Loop>, f64> = HashMap::from([(None, 1.0)]);
        for &block in order {
            let (here, within) = (self.likelihood.get(&block).copied().unwrap_or(0.0), analyses.loop_for(block));
            let mut share_out = |targets: Vec<(Block, f64)>| {
                let sum: f64 = targets.iter().map(|(_, odds)| odds).sum();
                for (to, odds) in targets.into_iter().filter(|&(to, _)| !analyses.dominates(to, block)) {
                    *self.likelihood.entry(to).or_default() += here * odds / sum;
                }
            };
            if let Some(entered) = analyses.loop_at(block) {
                repeats.insert(within, repeats.get(&entered.parent()).unwrap_or(&1.0) * trips(analyses, entered));
                let exits = entered.exits().into_iter().filter(|&(_, to)| analyses.loop_for(to) == entered.parent() || analyses.loop_at(to).is_some());
                share_out(exits.map(|(_, to)| (to, if is_fatal(to) { 1e-4 } else { 1.0 })).collect());
            }
            let staying = block.successors().into_iter().filter(|&to| within.is_none_or(|within| within.contains(to)));
            share_out(staying.map(|to| (to, odds(analyses, to, arm_costs))).collect());
            self.frequency.insert(block, here * repeats.get(&within).unwrap_or(&1.0));
        }
    }
}

fn is_fatal(block: Block) -> bool {
    block.terminator().is(Opcode::LLVMUnreachable)
}

fn odds(analyses: &Analyses, to: Block, arm_costs: &HashMap<Block, f64>) -> f64 {
    let entered = analyses.loop_at(to).or_else(|| match to.successors()[..] {
        [only] => analyses.loop_at(only).filter(|entered| !entered.contains(to)),
        _ => None,
    });
    if is_fatal(to) {
        1e-4
    } else if entered.is_some_and(|entered| constant_trips(analyses, entered).is_none()) {
        // The test in front of a rotated loop.
        9.0
    } else if to.predecessors().len() == 1 || entered.is_some() {
        arm_costs.get(&to).map_or(1.0, |cost| (LIGHT_ARM / cost.max(LIGHT_ARM)).sqrt())
    } else {
        1.0
    }
}
