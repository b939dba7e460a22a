//! Tells allocations that fail only on a machine with too little memory from those whose size may be
//! absurd. A program can rely on the second kind to stop it short of bad data, and not on the first.

use super::marker;
use crate::llvm::{Analyses, Builder, Loop, Opcode, Predicate, Value};
use crate::program::pointers::is_new_block;
use crate::program::{distances, flow, libc};
use kpn_network::Interval;

/// Bytes. Programs count on failing to get more than this, and not less.
const MODEST: i128 = 1 << 30;
/// What a block that exists counts as, and what the guard allows a fixed size to be.
const GIVEN: i128 = 1 << 26;
const MOST_DEPTH: u32 = 12;

/// Bounds sizes, given that existing blocks and the sizes that are fixed at the entry are modest.
pub(super) struct Sizes<'a> {
    analyses: &'a Analyses,
    of: Loop,
    /// The fixed sizes that the current answer rests on.
    assumed: Vec<Value>,
}

impl<'a> Sizes<'a> {
    pub fn new(analyses: &'a Analyses, of: Loop) -> Self {
        Self { analyses, of, assumed: Vec::new() }
    }

    /// If so, the guard has been told what that takes.
    pub fn is_modest(&mut self, allocation: Value) -> bool {
        let factors = libc::lookup(allocation).and_then(|call| call.size_factors());
        let times = |bytes: Interval, it| Some(bytes.times(self.range(allocation.operand(it), 0)?));
        let bytes = factors.and_then(|mut it| it.try_fold(Interval::point(1), times));
        self.settle(bytes.is_some_and(|bytes| bytes.high <= MODEST))
    }

    /// Whether `test` never comes out as `outcome` while sizes are modest. The guard is told as above.
    pub fn rules_out(&mut self, test: Value, outcome: bool) -> bool {
        let is_ruled_out = self.decide(test, 0) == Some(!outcome);
        self.settle(is_ruled_out)
    }

    fn settle(&mut self, is_needed: bool) -> bool {
        let front = flow::entering(self.of).expect("a block in front of the loop");
        let builder = Builder::before(front.terminator());
        for size in std::mem::take(&mut self.assumed).into_iter().filter(|_| is_needed) {
            let most = size.ty().constant(allowed(size).high as i64);
            let is_modest = builder.compare(Predicate::LLVMIntULE, builder.freeze(size), most);
            marker::call(&builder, marker::REQUIRE, &[is_modest]);
        }
        is_needed
    }

    /// `None` unless it is never negative.
    fn range(&mut self, size: Value, depth: u32) -> Option<Interval> {
        size.ty().int_bits().filter(|&bits| (2..=64).contains(&bits) && depth < MOST_DEPTH)?;
        let known = Some(self.analyses.value_range(size)).filter(|known| known.low >= 0);
        if size.is_constant() || known.is_some_and(|known| known.high <= GIVEN) {
            return known;
        }
        if !self.of.defines(size) {
            self.assumed.push(size);
            return Some(allowed(size));
        }
        self.computed(size, depth + 1).filter(|&range| positive(size).contains(range)).or(known)
    }

    fn computed(&mut self, size: Value, depth: u32) -> Option<Interval> {
        use Opcode::*;
        let is_merge = self.analyses.loop_at(size.block()?).is_none();
        let mut operand = |index| self.range(size.operand(index), depth);
        let constant = || size.operand(1).as_int().map(i128::from).filter(|&it| it > 0);
        let power = || constant().filter(|&by| by < 64).map(|by| 1 << by);
        let divided = |range: Interval, by: i128| Interval::new(range.low / by, range.high / by);
        match size.opcode()? {
            LLVMZExt | LLVMSExt | LLVMTrunc | LLVMFreeze => operand(0),
            LLVMAdd => Some(operand(0)?.plus(operand(1)?)),
            LLVMMul => Some(operand(0)?.times(operand(1)?)),
            LLVMShl => Some(operand(0)?.times(Interval::point(power()?))),
            LLVMLShr | LLVMAShr => Some(divided(operand(0)?, power()?)),
            LLVMUDiv | LLVMSDiv => Some(divided(operand(0)?, constant()?)),
            LLVMSub => is_within_a_block(size).then(|| Interval::new(0, GIVEN)),
            LLVMSelect => match self.decide(size.operand(0), depth) {
                Some(holds) => self.range(size.operand(if holds { 1 } else { 2 }), depth),
                None => self.hull(&size.operands()[1..], depth),
            },
            LLVMPHI if is_merge => self.hull(&size.operands(), depth),
            LLVMCall => {
                let name = size.callee()?.name();
                let pick = match name.strip_prefix("llvm.")?.split('.').next()? {
                    "umin" | "smin" => i128::min,
                    "umax" | "smax" => i128::max,
                    _ => return None,
                };
                let (a, b) = (operand(0)?, operand(1)?);
                Some(Interval::new(pick(a.low, b.low), pick(a.high, b.high)))
            }
            _ => None,
        }
    }

    fn hull(&mut self, sizes: &[Value], depth: u32) -> Option<Interval> {
        sizes.iter().map(|&it| self.range(it, depth)).reduce(|a, b| Some(a?.hull(b?)))?
    }

    fn decide(&mut self, test: Value, depth: u32) -> Option<bool> {
        use Predicate::*;
        let (predicate, a, b) = (test.predicate()?, test.operand(0), test.operand(1));
        let (left, right) = (self.range(a, depth)?, self.range(b, depth)?);
        // A test for overflow.
        let is_part_of_sum = a.is(Opcode::LLVMAdd) && a.operands().contains(&b);
        match predicate {
            LLVMIntULT if is_part_of_sum && left.high <= MODEST => {
                self.hull(&a.operands(), depth).map(|_| false)
            }
            _ if left.overlaps(right) => None,
            LLVMIntEQ | LLVMIntNE => Some(predicate == LLVMIntNE),
            LLVMIntULT | LLVMIntULE | LLVMIntSLT | LLVMIntSLE => Some(left.high < right.low),
            LLVMIntUGT | LLVMIntUGE | LLVMIntSGT | LLVMIntSGE => Some(left.low > right.high),
        }
    }
}

fn allowed(size: Value) -> Interval {
    Interval::new(0, GIVEN).meet(positive(size))
}

fn positive(value: Value) -> Interval {
    Interval::new(0, Interval::of_type(value.ty().int_bits().expect("an integer"), true).high)
}

/// Whether it takes the start of a block from a pointer into that, as a container's size does.
fn is_within_a_block(difference: Value) -> bool {
    let is_start = |pointer: Value| {
        let frees = |call: &Value| libc::lookup(*call).is_some_and(|it| it.releases());
        pointer.is_zero()
            || is_new_block(pointer)
            || pointer.users().iter().any(|call| frees(call) && call.operand(0) == pointer)
    };
    let is_always_start = |cast: &Value| {
        let ways = |it: Value| {
            if it.is(Opcode::LLVMPHI) && !is_start(it) { it.operands() } else { Vec::new() }
        };
        let mut all = flow::reachable([cast.operand(0)], ways).into_iter();
        all.all(|it| it.is(Opcode::LLVMPHI) || is_start(it))
    };
    let [end, start] = [0, 1].map(|side| distances::casts_in(difference.operand(side)));
    end.is_some() && start.is_some_and(|casts| casts.iter().all(is_always_start))
}
