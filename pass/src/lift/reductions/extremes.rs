//! `if (x < best) { best = x; where = i; }`, for integers and floating-point numbers.
//!
//! The comparison has to be strict, and false for a NaN. The result is then the first of the best
//! values in any grouping, and a partial result may start from any value that `best` has had.

use super::{Operator, Reduction, inputs, is_own_phi, steps_from, users_in};
use crate::lift::{Obstacle, region_loop};
use crate::llvm::{Block, Builder, Function, Loop, Opcode, Predicate, RealPredicate, Value};
use std::collections::HashMap;

/// Whether a new value beats the best so far.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Comparison {
    kind: Numbers,
    is_less: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Numbers {
    Signed,
    Unsigned,
    Real,
}

impl Comparison {
    /// What it means that `test` of `best` has this outcome, and the new value.
    fn of(test: Value, best: Value, outcome: bool) -> Option<(Self, Value)> {
        use {Numbers::*, Predicate::*, RealPredicate::*};
        let (kind, is_less) = match (test.predicate(), test.real_predicate(), outcome) {
            (Some(LLVMIntSLT), _, true) | (Some(LLVMIntSGE), _, false) => (Signed, true),
            (Some(LLVMIntSGT), _, true) | (Some(LLVMIntSLE), _, false) => (Signed, false),
            (Some(LLVMIntULT), _, true) | (Some(LLVMIntUGE), _, false) => (Unsigned, true),
            (Some(LLVMIntUGT), _, true) | (Some(LLVMIntULE), _, false) => (Unsigned, false),
            (_, Some(LLVMRealOLT), true) | (_, Some(LLVMRealUGE), false) => (Real, true),
            (_, Some(LLVMRealOGT), true) | (_, Some(LLVMRealULE), false) => (Real, false),
            _ => return None,
        };
        let side = test.operands().iter().position(|&it| it == best)?;
        Some((Self { kind, is_less: is_less == (side == 1) }, test.operand(1 - side as u32)))
    }

    pub(super) fn emit(self, builder: &Builder, new: Value, best: Value) -> Value {
        let (less, more) = if self.is_less { (new, best) } else { (best, new) };
        match self.kind {
            Numbers::Signed => builder.compare(Predicate::LLVMIntSLT, less, more),
            Numbers::Unsigned => builder.compare(Predicate::LLVMIntULT, less, more),
            Numbers::Real => builder.compare_reals(RealPredicate::LLVMRealOLT, less, more),
        }
    }

    fn intrinsic(self) -> Option<Operator> {
        Some(Operator::Intrinsic(match (self.kind, self.is_less) {
            (Numbers::Signed, true) => "llvm.smin",
            (Numbers::Signed, false) => "llvm.smax",
            (Numbers::Unsigned, true) => "llvm.umin",
            (Numbers::Unsigned, false) => "llvm.umax",
            (Numbers::Real, _) => return None,
        }))
    }
}

/// One place at which the best value may be replaced.
struct Update {
    test: Value,
    /// The outcome of `test` that replaces it.
    outcome: bool,
    comparison: Comparison,
}

impl Update {
    /// `step` is the best value afterwards.
    fn find(step: Value, before: Value) -> Option<Self> {
        let matches = |test: Value, outcome: bool| {
            let (comparison, new) = Comparison::of(test, before, outcome)?;
            let is_it = match step.is(Opcode::LLVMSelect) {
                true => step.operand(0) == test && arms(step, outcome) == (new, before),
                false => {
                    comparison.intrinsic().is_some_and(|it| Operator::of(step, before) == Some(it))
                        && step.operands().contains(&new)
                        && test.block() == step.block()
                }
            };
            (is_it && new != before).then_some(Self { test, outcome, comparison })
        };
        before.users().into_iter().find_map(|it| matches(it, true).or_else(|| matches(it, false)))
    }
}

/// What a select gives for that outcome of its test, and for the other.
fn arms(select: Value, outcome: bool) -> (Value, Value) {
    (select.operand(if outcome { 1 } else { 2 }), select.operand(if outcome { 2 } else { 1 }))
}

fn is_test(value: Value) -> bool {
    value.is(Opcode::LLVMICmp) || value.is(Opcode::LLVMFCmp)
}

pub(super) fn find(of: Loop, best: Value) -> Option<Reduction> {
    (best.ty().int_bits().is_some() || best.ty().float_bytes().is_some()).then_some(())?;
    let own = steps_from(of, best, |user| !is_test(user))?;
    let mut updates: HashMap<Value, (Value, Update)> = HashMap::new();
    for &step in &own {
        let (earlier, others): (Vec<Value>, Vec<Value>) =
            inputs(of, step).into_iter().partition(|it| own.contains(it));
        match earlier[..] {
            _ if step.is(Opcode::LLVMPHI) => {
                (others.is_empty() && is_own_phi(of, step, best)).then_some(())?
            }
            [before] => _ = updates.insert(step, (before, Update::find(step, before)?)),
            _ => return None,
        }
    }
    let comparison = updates.values().next()?.1.comparison;
    updates.values().all(|(_, update)| update.comparison == comparison).then_some(())?;

    let mut steps: HashMap<_, _> = own.iter().map(|&step| (step, (0, step))).collect();
    let mut totals = vec![best];
    for total in of.header().phis().into_iter().filter(|&phi| phi != best) {
        if let Some(twins) = follow(of, total, best, &updates) {
            steps.extend(twins.into_iter().map(|(step, twin)| (step, (totals.len(), twin))));
            totals.push(total);
        }
    }
    // A partial result is not the best so far, so nothing else may learn how it compares.
    let mut tests = own.iter().flat_map(|&step| users_in(of, step)).filter(|&it| is_test(it));
    let is_private = |test: Value| {
        updates.values().any(|(_, update)| update.test == test)
            && test.users().iter().all(|user| steps.contains_key(user) && user.operand(0) == test)
    };
    tests.all(is_private).then_some(Reduction {
        operator: Operator::Best(comparison),
        totals,
        steps,
    })
}

/// If `total` is replaced exactly where `best` is: each of its values, with that of `best` there.
fn follow(
    of: Loop,
    total: Value,
    best: Value,
    updates: &HashMap<Value, (Value, Update)>,
) -> Option<HashMap<Value, Value>> {
    let (mut twins, mut work) = (HashMap::new(), vec![(total, best)]);
    while let Some((step, twin)) = work.pop() {
        match twins.insert(step, twin) {
            Some(known) => {
                (known == twin).then_some(())?;
                continue;
            }
            None => (step.block() == twin.block()).then_some(())?,
        }
        if let Some((before, update)) = updates.get(&twin) {
            (step.is(Opcode::LLVMSelect) && step.operand(0) == update.test).then_some(())?;
            work.push((arms(step, update.outcome).1, *before));
        } else {
            (step.is(Opcode::LLVMPHI) && is_own_phi(of, step, total)).then_some(())?;
            for (value, from) in step.incoming().into_iter().filter(|&(_, from)| of.contains(from))
            {
                work.push((value, twin.incoming_from(from)?));
            }
        }
    }
    // Only the next step may use one, and only as what it keeps.
    let keeps = |user: Value, step: Value| match twins.get(&user).map(|twin| updates.get(twin)) {
        Some(Some((_, update))) => arms(user, update.outcome).0 != step && update.test != step,
        other => other.is_some(),
    };
    twins.keys().all(|&step| users_in(of, step).all(|user| keeps(user, step))).then_some(twins)
}

/// LLVM leaves a branch where more than two variables are set together. This makes selects of it.
pub(super) fn prepare(function: Function) -> Result<(), Obstacle> {
    let blocks = region_loop(function).map(|(_analyses, of)| of.blocks())?;
    for (from, arm) in blocks.into_iter().filter_map(choice).collect::<Vec<_>>() {
        let (branch, join) = (from.terminator(), arm.successors()[0]);
        let (test, is_first) = (branch.operand(0), from.successors()[0] == arm);
        for instruction in arm.instructions().into_iter().filter(|it| !it.is_terminator()) {
            instruction.drop_assumptions();
            instruction.move_before(branch);
        }
        let builder = Builder::before(branch);
        for phi in join.phis() {
            let [new, old] = [arm, from].map(|way| phi.incoming_from(way).expect("a way in"));
            let (yes, no) = if is_first { (new, old) } else { (old, new) };
            let chosen = if new == old { old } else { builder.select(test, yes, no) };
            phi.replace_uses(chosen);
            phi.erase();
        }
        branch.erase();
        Builder::at_end(from).jump(join);
        arm.erase();
        join.merge_into_predecessor();
    }
    Ok(())
}

/// The block that `arm` hangs from, if all that it does is to choose new values along with a best one.
fn choice(arm: Block) -> Option<(Block, Block)> {
    const MOST_INSTRUCTIONS: usize = 8;
    let ([from], [join]) = (&arm.predecessors()[..], &arm.successors()[..]) else { return None };
    let (from, join, code) = (*from, *join, arm.instructions());
    let test = from.terminator().condition().filter(|&test| is_test(test))?;
    let is_best = |phi: &Value| {
        let ways = phi.operands();
        test.operands().iter().all(|it| ways.contains(it))
    };
    let is_free =
        |it: &Value| it.is_speculatable() && !it.has_side_effects() && !it.ty().is_floating();
    (from.terminator().is(Opcode::LLVMBr)
        && from.successors().contains(&join)
        && join.predecessors().len() == 2
        && join.phis().iter().any(is_best)
        && code.len() <= MOST_INSTRUCTIONS
        && code[..code.len() - 1].iter().all(is_free))
    .then_some((from, arm))
}
