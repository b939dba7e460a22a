//! Where the host's values and variables are alive, around a loop.

use crate::llvm::{Analyses, Block, Function, Loop, Opcode, Value};
use crate::program::flow;
use crate::program::pointers::object_size;
use std::collections::HashSet;

/// Where a value is still needed.
pub(super) struct LiveRange {
    entering: HashSet<Block>,
    /// Edges on which a phi takes it.
    merging: Vec<(Block, Block)>,
}

impl LiveRange {
    pub fn of(value: Value) -> Self {
        let (mut uses, mut merging) = (Vec::new(), Vec::new());
        for (user, block) in
            value.users().into_iter().filter_map(|user| Some((user, user.block()?)))
        {
            if user.is(Opcode::LLVMPHI) {
                merging.extend(
                    user.incoming()
                        .into_iter()
                        .filter(|&(incoming, _)| incoming == value)
                        .map(|(_, from)| (from, block)),
                );
            } else {
                uses.push(block);
            }
        }
        let elsewhere = |block: &Block| value.block() != Some(*block);
        let starts =
            uses.into_iter().chain(merging.iter().map(|&(from, _)| from)).filter(elsewhere);
        Self {
            entering: flow::reachable(starts, |block| {
                block.predecessors().into_iter().filter(elsewhere)
            }),
            merging,
        }
    }

    pub fn crosses(&self, from: Block, to: Block) -> bool {
        self.entering.contains(&to) || self.merging.contains(&(from, to))
    }
}

/// A variable whose lifetime starts and ends within each unit that uses it.
pub struct Scoped {
    pub variable: Value,
    /// The blocks of the loop at whose end it is alive.
    pub alive_after: HashSet<Block>,
    /// In a sequence, the [`number`] of a nest in each iteration of which it is new.
    pub nest: Option<i64>,
}

impl Scoped {
    /// `late_start` is where units start, unless they start with the iteration.
    pub(super) fn find(of: Loop, late_start: Option<Value>, variable: Value) -> Option<Self> {
        let last_marker = |block: Block| {
            block
                .instructions()
                .into_iter()
                .rfind(|&call| call.is_lifetime_marker() && call.marked_variable() == variable)
        };
        let ends_in = |block: Block| {
            last_marker(block).is_some_and(|last| last.calls("llvm.lifetime.end.p0"))
        };
        let starts = variable.users().into_iter().filter(|user| user.is_lifetime_start());
        let starts: Vec<Block> = starts.filter_map(Value::block).collect();
        let alive_after =
            flow::reachable(starts.iter().copied().filter(|&block| !ends_in(block)), |block| {
                block
                    .successors()
                    .into_iter()
                    .filter(|&to| of.contains(to) && to != of.header() && !ends_in(to))
            });
        let ends_before = |start: Value| {
            let marker = start.block().and_then(last_marker);
            let mut rest = std::iter::successors(Some(start), |it| it.next());
            marker.is_none_or(|marker| rest.all(|it| it != marker))
        };
        let is_scoped = !starts.is_empty()
            && starts.iter().all(|&block| of.contains(block))
            && late_start.is_none_or(ends_before)
            && !flow::latches(of).iter().any(|latch| alive_after.contains(latch));
        is_scoped.then_some(Self { variable, alive_after, nest: None })
    }
}

/// On the branch that repeats a nest, and on the variables that the nest's iterations declare.
/// A pass that removes the loop loses the tag with it.
const NEST: &str = "kpn.nest";

/// The branch that repeats a loop directly inside `of`, if `variable` is new in each of its iterations.
pub(super) fn latch_around(analyses: &Analyses, of: Loop, variable: Value) -> Option<Value> {
    let start = variable.users().into_iter().find(|user| user.is_lifetime_start())?;
    let mut around = std::iter::successors(analyses.loop_for(start.block()?), |it| it.parent());
    let nest = around.find(|it| it.parent() == Some(of))?;
    let [latch] = flow::latches(nest)[..] else { return None };
    Scoped::find(nest, None, variable).map(|_| latch.terminator())
}

/// What `latch` is known by, which is `unused` unless it has a number already.
pub(super) fn number(latch: Value, unused: i64) -> i64 {
    let number = latch.tag(NEST).unwrap_or(unused);
    latch.set_tag(NEST, Some(number));
    number
}

/// Ties the variables of inlined callees to their nests, while they still have their markers.
pub(super) fn tag_variables(function: Function, analyses: &Analyses, of: Loop, first: usize) {
    let variables = function.instructions().filter(|it| it.is(Opcode::LLVMAlloca));
    for (variable, unused) in variables.zip(first as i64..) {
        variable.set_tag(NEST, latch_around(analyses, of, variable).map(|it| number(it, unused)));
    }
}

/// The branch that repeats the nest with this `number`, or else with that of `variable`.
pub(super) fn latch_of(
    analyses: &Analyses,
    of: Loop,
    variable: Value,
    number: Option<i64>,
) -> Option<Value> {
    let number =
        number.or_else(|| variable.is(Opcode::LLVMAlloca).then(|| variable.tag(NEST))?)?;
    let mut tagged = of.blocks().into_iter().filter(|it| it.terminator().tag(NEST) == Some(number));
    let latch = tagged.next().filter(|_| tagged.next().is_none())?;
    let nest = analyses.loop_for(latch).filter(|it| it.parent() == Some(of))?;
    (flow::latches(nest) == [latch]).then(|| latch.terminator())
}

/// Variables of different scopes share stack space, but all are alive while a region runs.
pub(super) fn shares_little_stack(variables: impl Iterator<Item = Value>) -> bool {
    const MOST_EXTRA_BYTES: u64 = 256 << 10;
    let size = |variable: Value| object_size(variable.block()?.function().module(), variable);
    let sizes: Vec<u64> =
        variables.filter(|variable| variable.is(Opcode::LLVMAlloca)).filter_map(size).collect();
    sizes.iter().sum::<u64>() - sizes.iter().max().unwrap_or(&0) <= MOST_EXTRA_BYTES
}
