//! What the vectoriser will do with a function's *sums*, `s += a * b`, found by trying it on a copy.
//!
//! For AArch64 and RISC-V it may multiply whole vectors and then add the lanes in order. Those
//! iterations round twice, while the scalar loop that finishes the count rounds once.

use super::is_multiply_add;
use crate::llvm::{Analyses, Block, Function, Loop, Opcode, Value};
use crate::program::flow;
use std::collections::HashMap;

const TAG: &str = "kpn.sum";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vectorised {
    Wholly,
    /// The iterations that make whole steps, not counting the last one if `leaves_last`.
    InSteps {
        step: i64,
        leaves_last: bool,
    },
    /// It depends on addresses, on the length of the processor's vectors, or on a second vector loop.
    Unpredictably,
}

/// Has only the sums that are vectorised.
#[derive(Default)]
pub struct Forecast(HashMap<Value, Vectorised>);

impl Forecast {
    /// For those of `instructions` that are sums.
    pub fn new(function: Function, instructions: impl Iterator<Item = Value>) -> Self {
        let may_sum = |&call: &Value| is_multiply_add(call) && call.operand(2).is(Opcode::LLVMPHI);
        let mut wanted: Vec<Value> = instructions.filter(may_sum).collect();
        if wanted.is_empty() || !function.vectorises_sums_in_order() {
            return Self::default();
        }
        let analyses = Analyses::of(function);
        // In LTO, a loop may be what an earlier run of the vectoriser left over.
        wanted.retain(|&call| summing_loop(&analyses, call).is_some_and(|of| !of.is_vectorised()));

        let trial = function.duplicate();
        for (original, copy) in function.instructions().zip(trial.instructions()) {
            if let Some(index) = wanted.iter().position(|&call| call == original) {
                copy.set_tag(TAG, Some(index as i64));
            }
        }
        vectorise(trial);
        let (analyses, mut found) = (Analyses::of(trial), HashMap::new());
        let tagged: Vec<_> =
            trial.instructions().filter_map(|call| Some((call, call.tag(TAG)?))).collect();
        for &(call, index) in &tagged {
            let Some(rest) = summing_loop(&analyses, call).filter(|of| of.is_vectorised()) else {
                continue;
            };
            let is_alone = tagged.iter().filter(|&&(_, other)| other == index).count() == 1;
            let vectorised = in_front_of(&analyses, rest).filter(|_| is_alone);
            found.insert(wanted[index as usize], vectorised.unwrap_or(Vectorised::Unpredictably));
        }
        // LLVM 22 removes the scalar loop where no iteration can be left over.
        let reached = flow::reachable([trial.entry()], Block::successors);
        let runs = |call: Value| call.block().is_some_and(|it| reached.contains(&it));
        for (index, &sum) in (0..).zip(&wanted) {
            if !tagged.iter().any(|&(call, other)| other == index && runs(call)) {
                found.insert(sum, Vectorised::Wholly);
            }
        }
        drop(analyses);
        // The address of a label counts as a use, and LLVM removes such a function later.
        if trial.value().users().is_empty() {
            trial.erase();
        }
        Self(found)
    }

    pub(super) fn of(&self, call: Value) -> Option<Vectorised> {
        self.0.get(&call).copied()
    }

    pub fn vectorises(&self, call: Value) -> bool {
        self.0.contains_key(&call)
    }

    /// The same, for a copy of the code.
    pub fn copied(&self, copy_of: impl Fn(Value) -> Value) -> Self {
        Self(self.0.iter().map(|(&call, &vectorised)| (copy_of(call), vectorised)).collect())
    }
}

/// The part of LLVM's `buildModuleOptimizationPipeline` from kpn to the loop vectoriser.
fn vectorise(function: Function) {
    let [rotation, vectorisation] = ["LoopRotatePass", "LoopVectorizePass"]
        .map(|class| function.module().later_pass(class).expect("every pipeline has it"));
    function.optimise_for_target(&format!(
        "float2int,lower-constant-intrinsics,loop(loop-rotate{rotation},loop-deletion),\
         loop-distribute,inject-tli-mappings,loop-vectorize{vectorisation}"
    ));
}

/// The innermost loop around `call`, if `call` adds to its own result from that loop's last
/// iteration. Any other multiply-add stays fused in vectors.
fn summing_loop(analyses: &Analyses, call: Value) -> Option<Loop> {
    let (of, total) = (analyses.loop_for(call.block()?)?, call.operand(2));
    (of.header().phis().contains(&total) && total.operands().contains(&call)).then_some(of)
}

/// Reads the vector loop that leads to the scalar loop `rest`, if it has the plainest form:
///
/// ```text
/// enough iterations? -> vector loop -> middle: any left? -> rest
/// ```
fn in_front_of(analyses: &Analyses, rest: Loop) -> Option<Vectorised> {
    let preheader = flow::entering(rest)?;
    let ways = preheader.predecessors();
    let (middle, vectors) = ways.iter().find_map(|&way| {
        let &[latch] = &way.predecessors()[..] else { return None };
        Some((way, analyses.loop_for(latch).filter(|of| !of.contains(way) && of.is_vectorised())?))
    })?;
    // Each test of addresses is one more way in, and LLVM 22 drops a test of the count that must pass.
    let tests_count = |way: Block| {
        let is_rounded = |count: Value| count.users().iter().any(|it| it.is(Opcode::LLVMURem));
        way.terminator().condition().is_some_and(|test| {
            test.is_constant() || (test.is(Opcode::LLVMICmp) && is_rounded(test.operand(0)))
        })
    };
    (ways.len() <= 2 && ways.iter().all(|&way| way == middle || tests_count(way))).then_some(())?;
    let index = analyses.scev(*vectors.header().phis().first()?, Some(vectors))?;
    let &[_, step] = &index.operands()[..] else { return None };
    let step = analyses.range(step, true);
    (index.recurs_in() == Some(vectors) && step.low == step.high).then_some(())?;
    Some(match middle.terminator().condition() {
        Some(is_done) if is_done.as_int() == Some(-1) => Vectorised::Wholly,
        test => Vectorised::InSteps { step: step.low as i64, leaves_last: test.is_none() },
    })
}
