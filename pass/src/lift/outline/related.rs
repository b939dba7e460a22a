//! Counters that step together. LLVM gives `i` and `i + 1` a variable each, and a region function
//! that took both as parameters would know nothing of how they relate.

use crate::llvm::{Analyses, Builder, Loop, Opcode, Scev, ScevKind, Value};
use crate::program::flow;

/// `value` is `own_start + times * (leader - leader_start)`.
pub(super) struct Relation {
    pub value: Value,
    leader: Value,
    times: i64,
    starts: Starts,
}

enum Starts {
    /// What the own start is greater by, where `times` is 1.
    Apart(i64),
    Each {
        own: Scev,
        leader: Scev,
    },
}

struct Counter {
    value: Value,
    scev: Scev,
    bits: u32,
    of: Loop,
    start: Scev,
    step: i64,
}

fn constant(analyses: &Analyses, scev: Scev) -> Option<i64> {
    (scev.kind() == ScevKind::Constant).then(|| analyses.range(scev, true).low as i64)
}

impl Counter {
    fn of(analyses: &Analyses, within: Loop, value: Value) -> Option<Self> {
        let bits = value.ty().int_bits().filter(|&bits| bits <= 64)?;
        let scev = analyses.scev(value, Some(within))?;
        if let (Some(of), &[start, step]) = (scev.recurs_in(), &scev.operands()[..]) {
            return Some(Self { value, scev, bits, of, start, step: constant(analyses, step)? });
        }
        let of = analyses.loop_at(value.block()?).filter(|it| it.contains(within.header()))?;
        let (start, step) = flow::steps_on_each_path(of, value)?;
        Some(Self { value, scev, bits, of, start: analyses.scev(start, Some(within))?, step })
    }

    fn following(&self, analyses: &Analyses, leader: &Self) -> Option<Relation> {
        let gap = (self.bits == leader.bits).then(|| analyses.minus(self.scev, leader.scev));
        let (times, starts) = match gap.flatten().and_then(|gap| constant(analyses, gap)) {
            Some(apart) => (1, Starts::Apart(apart)),
            None if self.of == leader.of
                && leader.step.unsigned_abs() == 1
                && [self.start, leader.start].iter().all(|&start| leaves(start, 0).is_some()) =>
            {
                let starts = Starts::Each { own: self.start, leader: leader.start };
                (self.step.wrapping_mul(leader.step), starts)
            }
            None => return None,
        };
        Some(Relation { value: self.value, leader: leader.value, times, starts })
    }
}

/// A pointer that walks an array, which the loop also reaches by its start: `array + step * n`.
pub(super) struct Walk {
    pub value: Value,
    pub array: Value,
    step: i64,
}

pub(super) fn walks(analyses: &Analyses, of: Loop, values: &[Value]) -> Vec<Walk> {
    let walk = |&value: &Value| {
        let scev = analyses.scev(value, Some(of)).filter(|_| value.ty().is_pointer())?;
        let (Some(_), &[start, step]) = (scev.recurs_in(), &scev.operands()[..]) else {
            return None;
        };
        let (array, step) = (start.value()?, constant(analyses, step)?);
        let is_used = |user: &Value| of.defines(*user) && user.block() != Some(of.header());
        let is_shared =
            (values.contains(&array) || array.is_global()) && array.users().iter().any(is_used);
        (is_shared && step > 1).then_some(Walk { value, array, step })
    };
    values.iter().filter_map(walk).collect()
}

impl Walk {
    /// Freezing keeps LLVM from folding it back.
    pub fn compute(&self, builder: &Builder, pointer: Value, array: Value) -> Value {
        let (step, gone) = (
            builder.word(self.step),
            builder.subtract(builder.to_word(pointer), builder.to_word(array)),
        );
        let count = builder.freeze(builder.binary(Opcode::LLVMSDiv, gone, step));
        builder.offset(array, builder.binary(Opcode::LLVMMul, count, step))
    }
}

/// Each of `values` that follows from one that does not.
pub(super) fn find(analyses: &Analyses, of: Loop, values: &[Value]) -> Vec<Relation> {
    let mut counters: Vec<_> =
        values.iter().filter_map(|&value| Counter::of(analyses, of, value)).collect();
    counters.sort_by_key(|it| (std::cmp::Reverse(it.bits), it.step.unsigned_abs()));
    let (mut leaders, mut relations) = (Vec::new(), Vec::new());
    for counter in counters {
        match leaders.iter().find_map(|leader| counter.following(analyses, leader)) {
            Some(relation) => relations.push(relation),
            None => leaders.push(counter),
        }
    }
    relations
}

/// The values that a start is made of, if it is simple enough to be computed again.
fn leaves(scev: Scev, depth: u32) -> Option<Vec<Value>> {
    use ScevKind::*;
    match scev.kind() {
        Constant => Some(Vec::new()),
        // The result of an earlier loop may not survive that loop's own gate.
        Unknown => scev
            .value()
            .filter(|value| value.is_argument() || !value.is(Opcode::LLVMPHI))
            .map(|value| vec![value]),
        Truncate | ZeroExtend | SignExtend | Add | Multiply if depth < 4 => {
            let parts = scev.operands().into_iter().map(|operand| leaves(operand, depth + 1));
            Some(parts.collect::<Option<Vec<_>>>()?.concat())
        }
        _ => None,
    }
}

impl Relation {
    /// The host's values that [`Self::compute`] needs, besides the leader.
    pub fn inputs(&self) -> Vec<Value> {
        let Starts::Each { own, leader } = self.starts else { return Vec::new() };
        [own, leader].into_iter().filter_map(|start| leaves(start, 0)).flatten().collect()
    }

    /// `copy` gives the region function's version of a value of the host.
    pub fn compute(
        &self,
        analyses: &Analyses,
        builder: &Builder,
        copy: &dyn Fn(Value) -> Value,
    ) -> Value {
        let (ty, leader) = (self.value.ty(), copy(self.leader));
        match self.starts {
            Starts::Apart(apart) => builder.add(leader, ty.constant(apart)),
            Starts::Each { own, leader: start } => {
                let [own, start] =
                    [own, start].map(|start| rebuild(analyses, builder, start, copy));
                let gone = builder.cast(builder.subtract(leader, start), ty, true);
                builder.add(own, builder.binary(Opcode::LLVMMul, gone, ty.constant(self.times)))
            }
        }
    }
}

fn rebuild(
    analyses: &Analyses,
    builder: &Builder,
    scev: Scev,
    copy: &dyn Fn(Value) -> Value,
) -> Value {
    let ty = builder.module.int(analyses.bits(scev));
    let operands =
        scev.operands().into_iter().map(|operand| rebuild(analyses, builder, operand, copy));
    let opcode = if scev.kind() == ScevKind::Add { Opcode::LLVMAdd } else { Opcode::LLVMMul };
    match (scev.kind(), operands.reduce(|a, b| builder.binary(opcode, a, b))) {
        (kind, Some(value)) => builder.cast(value, ty, kind == ScevKind::SignExtend),
        (ScevKind::Constant, None) => ty.constant(analyses.range(scev, true).low as i64),
        (_, None) => copy(scev.value().expect("a value of the host")),
    }
}
