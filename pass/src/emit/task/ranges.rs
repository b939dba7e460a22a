//! Tests the addresses of an inner loop once, in front of it, where they step evenly. The loop can
//! then be vectorised.

use crate::emit::abi;
use crate::llvm::{Analyses, Builder, Function, Opcode, Place, Predicate::*, ScevKind, Value};
use crate::program::flow;

/// The task gives up unless the first argument, unsigned, is at most the second.
const AT_MOST: &str = "kpn.at_most";

pub(super) fn require(builder: &Builder, offset: Value, most: Value) {
    let call = builder.call_named(AT_MOST, builder.module.void(), &[offset, most]);
    let marker = call.callee().expect("a direct call");
    marker.add(Place::Whole, "nounwind", 0);
    marker.add(Place::Whole, "memory", crate::lift::marker::OWN_MEMORY_ONLY);
}

/// Turns what [`require`] has left in a task's finished body into branches.
pub(super) fn lower(body: Function) {
    let find = || body.instructions().filter(|it| it.calls(AT_MOST)).collect::<Vec<_>>();
    if find().is_empty() {
        return;
    }
    body.optimise(
        "sroa,simplifycfg,early-cse<memssa>,instcombine<no-verify-fixpoint>,loop-simplify",
    );
    let analyses = Analyses::of(body);
    let tests: Vec<_> =
        find().into_iter().map(|call| (call, for_all_trips(&analyses, call))).collect();
    drop(analyses);

    let failing = Builder::at_end(body.add_block());
    failing.ret(failing.word(abi::KPN_FAILED.into()));
    for (call, early) in tests {
        let fails = early.unwrap_or_else(|| {
            let builder = Builder::before(call);
            builder.compare(LLVMIntUGT, builder.freeze(call.operand(0)), call.operand(1))
        });
        let (from, rest) = (fails.block(), fails.next().map(Value::split_before));
        let (from, rest) = from.zip(rest).expect("a test comes before a terminator");
        from.terminator().erase();
        Builder::at_end(from).branch(fails, failing.block(), rest).mark_unlikely();
        call.erase();
    }
}

/// Whether the test fails in any trip, as an instruction in front of its loop.
fn for_all_trips(analyses: &Analyses, call: Value) -> Option<Value> {
    let (block, most) = (call.block()?, call.operand(1));
    let of = analyses.loop_for(block)?;
    let ([latch], [(last, _)]) = (&flow::latches(of)[..], &of.exits()[..]) else { return None };
    (latch == last && analyses.dominates(block, *latch)).then_some(())?;
    let front = flow::entering(of)?.terminator();
    if call.arguments().into_iter().all(|it| !of.defines(it)) {
        let builder = Builder::before(front);
        return Some(builder.compare(LLVMIntUGT, builder.freeze(call.operand(0)), most));
    }
    let offset =
        analyses.scev(call.operand(0), Some(of)).filter(|it| it.recurs_in() == Some(of))?;
    let [start, step] = offset.operands()[..] else { return None };
    let step =
        (step.kind() == ScevKind::Constant).then(|| analyses.range(step, true).low as i64)?;
    let stride = step.checked_abs().filter(|&it| it > 0 && !of.defines(most))?;
    let body_bits = most.ty().int_bits()?;
    let count = analyses.exit_count(of, *latch).filter(|&it| analyses.bits(it) <= body_bits)?;
    let (start, count) = (analyses.expand(start, front)?, analyses.expand(count, front)?);

    let builder = Builder::before(front);
    let [start, count] = [start, builder.to_word(count)].map(|it| builder.freeze(it));
    let end = builder.add(start, builder.binary(Opcode::LLVMMul, count, builder.word(step)));
    let most_trips = builder.binary(Opcode::LLVMUDiv, most, builder.word(stride));
    let fails = [(start, most), (count, most_trips), (end, most)]
        .map(|(value, limit)| builder.compare(LLVMIntUGT, value, limit));
    fails.into_iter().reduce(|a, b| builder.binary(Opcode::LLVMOr, a, b))
}
