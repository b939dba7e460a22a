//! LLVM hands what one row of a kernel has loaded on to the next row, which ties the rows
//! together. In a sequence of nests each row loads such values again, so that strips are independent.

use super::clobbers::{Span, Writes};
use super::origins::Origins;
use super::{Boundary, Obstacle, region_loop};
use crate::llvm::{Analyses, Builder, Function, Loop, Opcode, Predicate, ScevKind, Value};
use crate::program::{Program, flow};

/// In rows, and in instructions for each value.
const FURTHEST_BACK: i64 = 12;
const MOST_STEPS: u32 = 48;

pub(super) fn untie_rows(
    program: &Program,
    function: Function,
    boundary: &Boundary,
) -> Result<(), Obstacle> {
    let (analyses, region) = region_loop(function)?;
    let origins = Origins::new(program, function, boundary);
    let writes = Writes::of(program, &analyses, region, &origins);
    let mut replacements = Vec::new();
    for of in region.blocks().into_iter().filter_map(|block| analyses.loop_at(block)) {
        let is_deep = of.blocks().into_iter().any(|block| analyses.loop_for(block) != Some(of));
        let carried: Vec<Value> = (of.header().phis().into_iter())
            .filter(|&phi| {
                analyses.scev(phi, Some(of)).is_none_or(|scev| scev.recurs_in().is_none())
            })
            .collect();
        if of.parent() != Some(region) || !is_deep || carried.is_empty() {
            continue;
        }
        let [latch] = flow::latches(of)[..] else { continue };
        let can_reload = |load: Value| {
            load.block().is_some_and(|block| analyses.dominates(block, latch))
                && writes.leave_alone(of, load, Span::AllTrips)
        };
        let mut history = History::new(&analyses, of, &can_reload);
        // While one value is still handed on, the rest might as well be.
        let again = carried.into_iter().map(|phi| {
            history.steps = 0;
            Some((phi, history.value(phi, 0)?))
        });
        replacements.extend(again.collect::<Option<Vec<_>>>().unwrap_or_default());
    }
    replacements.into_iter().for_each(|(phi, again)| phi.replace_uses(again));
    function.optimise("adce");
    Ok(())
}

/// Computes, at the start of an iteration, what values were in earlier ones.
struct History<'a> {
    analyses: &'a Analyses,
    of: Loop,
    can_reload: &'a dyn Fn(Value) -> bool,
    start: Value,
    iteration: Value,
    steps: u32,
}

impl<'a> History<'a> {
    fn new(analyses: &'a Analyses, of: Loop, can_reload: &'a dyn Fn(Value) -> bool) -> Self {
        let (header, start) = (of.header(), of.header().insertion_point());
        let builder = Builder::before(start);
        let iteration = builder.phi(builder.module.word());
        for from in header.predecessors() {
            let next = || Builder::before(from.terminator()).add(iteration, builder.word(1));
            iteration.add_incoming(if of.contains(from) { next() } else { builder.word(0) }, from);
        }
        Self { analyses, of, can_reload, start, iteration, steps: 0 }
    }

    /// It means nothing in the first `back` iterations, but is safe to compute there.
    fn value(&mut self, value: Value, back: i64) -> Option<Value> {
        self.steps += 1;
        (back <= FURTHEST_BACK && self.steps <= MOST_STEPS).then_some(())?;
        if let Some(counted) = self.counted(value, back) {
            return Some(counted);
        }
        (self.analyses.loop_for(value.block()?) == Some(self.of)).then_some(())?;
        if value.is(Opcode::LLVMPHI) {
            let [first, second] = value.incoming()[..] else { return None };
            let (initial, next) =
                if self.of.contains(first.1) { (second, first) } else { (first, second) };
            (value.block() == Some(self.of.header())).then_some(())?;
            let (earlier, builder) = (self.value(next.0, back + 1)?, Builder::before(self.start));
            let is_first =
                builder.compare(Predicate::LLVMIntEQ, self.iteration, builder.word(back));
            return Some(builder.select(is_first, initial.0, earlier));
        }
        let operands = if value.is(Opcode::LLVMLoad) && !value.is_volatile() && !value.is_atomic() {
            vec![self.counted(value.operand(0), back).filter(|_| (self.can_reload)(value))?]
        } else if value.is_cast() && value.is_speculatable() {
            vec![self.value(value.operand(0), back)?]
        } else {
            return None;
        };
        let (copy, mut operands) = (Builder::before(self.start).copy(value), operands.into_iter());
        copy.map_operands(|_| operands.next());
        Some(copy)
    }

    /// A value that is fixed or that steps evenly. The first iterations get the first value.
    fn counted(&self, value: Value, back: i64) -> Option<Value> {
        if !self.of.defines(value) {
            return Some(value);
        }
        let scev = self.analyses.scev(value, Some(self.of))?;
        let (ScevKind::Recurrence, &[first, step]) = (scev.kind(), &scev.operands()[..]) else {
            return None;
        };
        (scev.recurs_in() == Some(self.of)).then_some(())?;
        let [first, step] = [first, step].map(|scev| self.analyses.expand(scev, self.start));
        let (first, step, builder) = (first?, step?, Builder::before(self.start));
        let since = builder.intrinsic("llvm.umax", &[self.iteration, builder.word(back)]);
        let since = builder.cast(builder.subtract(since, builder.word(back)), step.ty(), false);
        let gone = builder.binary(Opcode::LLVMMul, since, step);
        Some(if first.ty().is_pointer() {
            builder.offset(first, gone)
        } else {
            builder.add(first, gone)
        })
    }
}
