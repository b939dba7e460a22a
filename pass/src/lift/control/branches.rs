//! What taking one way out of a branch says, as conditions.

use crate::lift::affine::{Affine, Context};
use crate::llvm::{Block, Opcode, Predicate, Value};
use crate::program::libc;
use kpn_network::{Condition, Poly};

/// The edge is taken exactly when all of these hold.
pub(super) fn on_edge(
    affine: &mut Affine,
    from: Block,
    to: Block,
    context: Context,
) -> Option<Vec<Condition>> {
    let (branch, targets) = (from.terminator(), from.successors());
    let test = branch.condition().filter(|_| targets.iter().filter(|&&t| t == to).count() == 1)?;
    if !branch.is(Opcode::LLVMBr) {
        return no_case(affine, from, to, context);
    }
    let mut conditions = Vec::new();
    add_test(affine, test, targets[0] == to, context, &mut conditions);
    Some(conditions)
}

/// The conditions of a `switch`'s default. LLVM makes one of `x == 0 || x == 4095`.
fn no_case(
    affine: &mut Affine,
    from: Block,
    to: Block,
    context: Context,
) -> Option<Vec<Condition>> {
    const MOST_CASES: usize = 2;
    let (switch, targets) = (from.terminator(), from.successors());
    let is_default = switch.is(Opcode::LLVMSwitch) && targets[0] == to;
    (is_default && targets.len() <= 1 + MOST_CASES).then_some(())?;
    let cases = switch.cases().into_iter();
    cases
        .map(|case| affine.relation(Predicate::LLVMIntNE, switch.operand(0), case, context))
        .collect()
}

pub(super) fn is_of_input(test: Value) -> bool {
    let counts_items = |value: Value| {
        libc::lookup(value).is_some_and(|call| {
            call.effect == kpn_network::Effect::Input
                && matches!(call.returns, libc::Returns::Items(_))
        })
    };
    test.predicate().is_some()
        && test
            .operands()
            .into_iter()
            .any(|side| counts_items(side) || (side.is_cast() && counts_items(side.operand(0))))
}

fn add_test(
    affine: &mut Affine,
    test: Value,
    holds: bool,
    context: Context,
    conditions: &mut Vec<Condition>,
) {
    // `a && b` is known in parts where it holds, and `a || b` where it does not.
    let parts = match test.opcode().filter(|_| test.is_instruction() && conditions.len() < 16) {
        Some(Opcode::LLVMAnd) if holds => Some([0, 1]),
        Some(Opcode::LLVMOr) if !holds => Some([0, 1]),
        Some(Opcode::LLVMSelect) if holds && test.operand(2).is_zero() => Some([0, 1]),
        Some(Opcode::LLVMSelect) if !holds && test.operand(1).as_int() == Some(-1) => Some([0, 2]),
        _ => None,
    };
    if let Some(parts) = parts {
        return parts
            .into_iter()
            .for_each(|part| add_test(affine, test.operand(part), holds, context, conditions));
    }
    if let Some(parts) = joined(affine, test, holds, context) {
        return conditions.extend(parts);
    }
    let condition = affine.comparison(test, context).unwrap_or_else(|| {
        Condition::AtLeastZero(Poly::from(affine.symbol(test, context.within)) - 1)
    });
    conditions.push(if holds { condition } else { condition.negated() });
}

/// LLVM tests two signs at once, or two numbers against one power of 2, by joining them with `|`.
fn joined(
    affine: &mut Affine,
    test: Value,
    holds: bool,
    context: Context,
) -> Option<Vec<Condition>> {
    use Predicate::*;
    let (predicate, both) = (test.predicate()?, test.operand(0));
    let bound = test.operand(1).as_int().filter(|_| both.is(Opcode::LLVMOr))?;
    let is_power = |number: i64| number > 0 && number.count_ones() == 1;
    let speaks_of_each = match (predicate, holds) {
        (LLVMIntSGT, true) => bound == -1,
        (LLVMIntSLT, false) => bound == 0,
        (LLVMIntULT, true) => is_power(bound),
        (LLVMIntUGT, false) => is_power(bound.saturating_add(1)),
        _ => false,
    };
    let of_part = |part| {
        let condition = affine.relation(predicate, part, test.operand(1), context)?;
        Some(if holds { condition } else { condition.negated() })
    };
    speaks_of_each.then(|| both.operands().into_iter().map(of_part).collect())?
}
