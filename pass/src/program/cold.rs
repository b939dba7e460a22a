//! Guesses which paths a stream no longer takes once it runs. A network assumes that they are not
//! taken, and *bails out* where one is, so a wrong guess costs only speed.

use super::pointers::{constant_part, is_new_block};
use super::{Program, flow, known_callee, libc};
use crate::llvm::{Analyses, Block, Function, Opcode, Predicate, Value};
use kpn_network::Effect;
use std::collections::{HashMap, HashSet};

/// A pointer, and a constant offset from it.
type Member = (Value, i128);

/// The arms of the branches in `blocks` that set something up on first use, make a buffer larger,
/// or copy data because two pointers are the same.
pub fn arms(analyses: &Analyses, blocks: &[Block]) -> Vec<Block> {
    let module = blocks[0].function().module();
    let mut stores: HashMap<Member, Vec<Value>> = HashMap::new();
    for store in blocks.iter().flat_map(|block| block.instructions()) {
        if store.is(Opcode::LLVMStore) && !store.is_volatile() {
            stores.entry(constant_part(module, store.operand(1))).or_default().push(store);
        }
    }
    let (scope, mut found) = (blocks.iter().copied().collect(), Vec::new());
    for &from in blocks.iter().filter(|from| from.terminator().is(Opcode::LLVMBr)) {
        let Some(test) = from.terminator().condition() else { continue };
        for (start, holds) in from.successors().into_iter().zip([true, false]) {
            let arm = Arm { analyses, scope: &scope, stores: &stores, start, test, holds };
            if scope.contains(&start) && start.predecessors() == [from] {
                found.extend(arm.settled_member().map(|stores| (start, stores)));
            }
        }
    }
    // What other code changes back is not set up once.
    let is_in_an_arm = |store: &Value| {
        let at = store.block().expect("an instruction");
        found.iter().any(|&(start, _)| analyses.dominates(start, at))
    };
    found.iter().filter(|(_, stores)| stores.iter().all(is_in_an_arm)).map(|it| it.0).collect()
}

/// The code that runs only if `test` comes out as `holds`.
struct Arm<'a> {
    analyses: &'a Analyses,
    scope: &'a HashSet<Block>,
    stores: &'a HashMap<Member, Vec<Value>>,
    start: Block,
    test: Value,
    holds: bool,
}

impl<'a> Arm<'a> {
    /// If it looks cold: all the stores to the member that it tests and then settles.
    fn settled_member(&self) -> Option<&'a [Value]> {
        let (sides, are_equal) = match self.test.predicate() {
            None => (vec![self.test, self.test.ty().zero()], Some(!self.holds)),
            Some(Predicate::LLVMIntEQ) => (self.test.operands(), Some(self.holds)),
            Some(Predicate::LLVMIntNE) => (self.test.operands(), Some(!self.holds)),
            Some(_) => (self.test.operands(), None),
        };
        let is_given = |side: &Value| side.ty().is_pointer() && side.is_argument();
        if are_equal == Some(true) && sides.iter().all(is_given) {
            return self.instructions().any(is_new_block).then_some(&[]);
        }
        if self.regrows_in_a_register() {
            return Some(&[]);
        }
        let both_ways = [(sides[0], sides[1]), (sides[1], sides[0])].into_iter();
        let members = both_ways.filter_map(|(tested, other)| {
            let all = self.stores_to(tested);
            let is_here = |store: &Value| store.block().is_some_and(|block| self.contains(block));
            let stores: Vec<Value> = all.iter().copied().filter(is_here).collect();
            let settles = |store: &Value| match (store.operand(0) == other, are_equal) {
                (is_same, Some(true)) => !is_same && other.is_constant(),
                (is_same, Some(false)) => is_same && other.is_constant(),
                (_, None) => false,
            };
            let is_cold = !stores.is_empty()
                && (self.replaces_a_buffer()
                    || (stores.iter().all(settles)
                        && self.is_heavy()
                        && self.always_runs(&stores)));
            is_cold.then_some(all)
        });
        // Growing moves both the end of what is used and the limit. Only the limit then stays.
        members.min_by_key(|stores| stores.len())
    }

    /// The stores to the member that `value` was loaded from.
    fn stores_to(&self, value: Value) -> &'a [Value] {
        let load = if value.is_cast() { value.operand(0) } else { value };
        let member = || constant_part(self.start.function().module(), load.operand(0));
        let stores = load.is(Opcode::LLVMLoad).then(|| self.stores.get(&member())).flatten();
        stores.map_or(&[], Vec::as_slice)
    }

    fn contains(&self, block: Block) -> bool {
        self.scope.contains(&block) && self.analyses.dominates(self.start, block)
    }

    fn blocks(&self) -> HashSet<Block> {
        flow::reachable([self.start], |at| {
            at.successors().into_iter().filter(|&to| self.contains(to))
        })
    }

    fn instructions(&self) -> impl Iterator<Item = Value> {
        self.blocks().into_iter().flat_map(Block::instructions)
    }

    /// A few plain statements cost a network less than an exit does.
    fn is_heavy(&self) -> bool {
        self.blocks().into_iter().any(|block| self.analyses.loop_at(block).is_some())
            || self.instructions().any(|it| is_new_block(it) || known_callee(it).is_some())
    }

    /// LLVM keeps the pointer and the sizes of a loop's own list in registers.
    fn regrows_in_a_register(&self) -> bool {
        let outermost = std::iter::successors(self.analyses.loop_for(self.start), |it| it.parent());
        let outermost = outermost.filter(|it| self.scope.contains(&it.header())).last();
        let is_carried = |old: Value| {
            let merged =
                |it: Value| if it.is(Opcode::LLVMPHI) { it.operands() } else { Vec::new() };
            let is_in_header =
                |it: Value| outermost.is_some_and(|of| it.block() == Some(of.header()));
            flow::reachable([old], merged)
                .into_iter()
                .any(|it| it.is(Opcode::LLVMPHI) && is_in_header(it))
        };
        let releases = |call: Value| {
            libc::lookup(call).is_some_and(|it| it.releases()) && is_carried(call.operand(0))
        };
        let is_full =
            || self.test.predicate().is_some() && self.test.operands().into_iter().all(is_carried);
        self.start.instructions().into_iter().any(|call| is_new_block(call) && releases(call))
            || (is_full()
                && self.instructions().any(releases)
                && self.instructions().any(is_new_block))
    }

    fn replaces_a_buffer(&self) -> bool {
        let is_replaced = |old: Value| {
            let is_here = |store: &Value| store.block().is_some_and(|block| self.contains(block));
            self.stores_to(old).iter().any(is_here)
        };
        let releases = |&call: &Value| libc::lookup(call).is_some_and(|it| it.releases());
        self.instructions().any(is_new_block)
            && self.instructions().filter(releases).any(|call| is_replaced(call.operand(0)))
    }

    /// Whether one of `stores` is on every way through the arm on which no allocation fails.
    fn always_runs(&self, stores: &[Value]) -> bool {
        let next = |at: Block| match null_way(at) {
            _ if !self.contains(at) || stores.iter().any(|it| it.block() == Some(at)) => Vec::new(),
            failure => at.successors().into_iter().filter(|&to| Some(to) != failure).collect(),
        };
        flow::reachable([self.start], next)
            .into_iter()
            .all(|block| self.contains(block) || !self.scope.contains(&block))
    }
}

/// Where `block` goes if the pointer that a call has returned is null.
pub fn null_way(block: Block) -> Option<Block> {
    let is_equality = |test: &Value| {
        matches!(test.predicate(), Some(Predicate::LLVMIntEQ | Predicate::LLVMIntNE))
    };
    let test = block.terminator().condition().filter(is_equality)?;
    block.terminator().is(Opcode::LLVMBr).then_some(())?;
    let (result, other) = (test.operand(0), test.operand(1));
    (result.is_call() && result.ty().is_pointer() && other.is_zero())
        .then(|| block.successors()[usize::from(test.predicate() == Some(Predicate::LLVMIntNE))])
}

/// The blocks of a function that a call runs unless it bails out.
pub struct HotPart {
    /// In program order.
    pub blocks: Vec<Block>,
    /// The other blocks that those lead to.
    pub bail_outs: Vec<Block>,
}

impl HotPart {
    pub fn whole(analyses: &Analyses, function: Function) -> Self {
        Self { blocks: flow::ordered(analyses, None, function.entry()), bail_outs: Vec::new() }
    }

    /// The ways to a `return` that avoid `cold`. `None` if those are unlikely to be the usual ones.
    pub fn without(&self, analyses: &Analyses, cold: &HashSet<Block>) -> Option<Self> {
        let avoiding = |next: Vec<Block>| next.into_iter().filter(|block| !cold.contains(block));
        let ahead = flow::reachable(avoiding(vec![self.blocks[0]]), |at| avoiding(at.successors()));
        let returns = ahead.iter().copied().filter(|at| at.terminator().is(Opcode::LLVMRet));
        let hot = flow::reachable(returns, |at| {
            at.predecessors().into_iter().filter(|from| ahead.contains(from))
        });
        let (blocks, rest): (Vec<Block>, Vec<Block>) =
            self.blocks.iter().partition(|block| hot.contains(block));
        let works = |&block: &Block| {
            analyses.loop_at(block).is_some()
                || block.instructions().into_iter().any(|call| known_callee(call).is_some())
        };
        let rejoins = |block: &Block| {
            block.terminator().is(Opcode::LLVMRet)
                || block.successors().iter().any(|it| hot.contains(it))
        };
        let is_entered = |block: &Block| block.predecessors().iter().any(|it| hot.contains(it));
        (!blocks.is_empty() && (blocks.iter().any(works) || !rest.iter().any(rejoins)))
            .then(|| Self { blocks, bail_outs: rest.into_iter().filter(is_entered).collect() })
    }
}

impl Program {
    /// Whether a call is input or output that a function may well be there for, as opposed to a
    /// complaint or the last words before the program ends.
    pub(super) fn is_usual_transfer(&self, call: Value) -> bool {
        let is_complaint = |stream| match stream {
            libc::Stream::File(file) => {
                file.is(Opcode::LLVMLoad) && file.operand(0).name() == "stderr"
            }
            libc::Stream::Descriptor(number) => number.as_int() == Some(2),
            libc::Stream::Standard(_) | libc::Stream::Unknown => false,
        };
        let returns = || {
            let ahead = flow::reachable(call.block(), Block::successors);
            ahead.into_iter().any(|block| block.terminator().is(Opcode::LLVMRet))
        };
        let transfer =
            libc::lookup(call).filter(|it| matches!(it.effect, Effect::Input | Effect::Output));
        transfer.is_some_and(|it| !it.stream.is_some_and(is_complaint)) && returns()
    }
}
