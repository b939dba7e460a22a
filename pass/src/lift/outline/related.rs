//! Counters that step together. LLVM gives `i` and `i + 1` a variable each, and a region function
//! that took both as parameters would know nothing of how they relate.

use crate::llvm::{Analyses, Builder, Loop, Opcode, Scev, ScevKind, Value};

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

/// Each of `values` that follows from one that does not.
pub(super) fn find(analyses: &Analyses, of: Loop, values: &[Value]) -> Vec<Relation> {
    let constant = |scev: Scev| {
        (scev.kind() == ScevKind::Constant).then(|| analyses.range(scev, true).low as i64)
    };
    let counter = |&value: &Value| {
        let bits = value.ty().int_bits().filter(|&bits| bits <= 64)?;
        let scev = analyses.scev(value, Some(of)).filter(|scev| scev.recurs_in().is_some())?;
        let [start, step] = scev.operands()[..] else { return None };
        Some((value, scev, bits, start, constant(step)?))
    };
    let mut counters: Vec<_> = values.iter().filter_map(counter).collect();
    counters.sort_by_key(|&(_, _, bits, _, step)| (std::cmp::Reverse(bits), step.unsigned_abs()));

    let (mut leaders, mut relations) = (Vec::new(), Vec::new());
    for counter @ (value, scev, bits, own, step) in counters {
        let follow =
            |&(leader, other, other_bits, start, other_step): &(Value, Scev, u32, Scev, i64)| {
                let apart =
                    (bits == other_bits).then(|| constant(analyses.minus(scev, other)?)).flatten();
                let (times, starts) = match apart {
                    Some(apart) => (1, Starts::Apart(apart)),
                    None if scev.recurs_in() == other.recurs_in()
                        && other_step.unsigned_abs() == 1
                        && [own, start].iter().all(|&start| leaves(start, 0).is_some()) =>
                    {
                        (step.wrapping_mul(other_step), Starts::Each { own, leader: start })
                    }
                    None => return None,
                };
                Some(Relation { value, leader, times, starts })
            };
        match leaders.iter().find_map(follow) {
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
