//! Finds in which iterations a block runs or an edge is taken. `None` means that data decide.

use super::formulas::{Formulas, MOST_CASES, Scope};
use crate::llvm::{Block, Loop, Opcode, Predicate, Value};
use crate::program::flow;
use kpn_network::Condition;
use kpn_network::dataflow::Alternatives;

/// `None` if the two plainly exclude each other.
pub(super) fn both(a: &[Condition], b: &[Condition]) -> Option<Vec<Condition>> {
    let new = b.iter().filter(|condition| !a.contains(condition));
    (!b.iter().any(|condition| a.contains(&condition.negated())))
        .then(|| a.iter().chain(new).cloned().collect())
}

fn all(a: &Alternatives, b: &Alternatives) -> Option<Alternatives> {
    any(a.iter().flat_map(|a| b.iter().filter_map(|b| both(a, b))).collect(), Vec::new())
}

fn any(mut a: Alternatives, b: Alternatives) -> Option<Alternatives> {
    a.extend(b);
    (a.len() <= MOST_CASES).then_some(a)
}

impl Formulas<'_> {
    /// A block's conditions depend only on those of earlier blocks, so ask in program order.
    pub fn add_block(&mut self, block: Block) -> Option<Alternatives> {
        let found = self.find_block(block);
        self.reached.insert(block, found.clone());
        found
    }

    fn block(&self, block: Block) -> Option<Alternatives> {
        self.reached.get(&block)?.clone()
    }

    fn find_block(&mut self, block: Block) -> Option<Alternatives> {
        if block == self.lifted.header() {
            return Some(vec![Vec::new()]);
        }
        let within = self.own.loop_for(block)?;
        let mut above = std::iter::successors(Some(block), |&at| self.own.immediate_dominator(at));
        let above = above.find(|&at| at != block && self.own.loop_for(at) == Some(within));
        if let Some(above) = above.filter(|&above| self.always_leads(above, block, within)) {
            return self.block(above);
        }
        let mut entries = block.predecessors();
        entries.retain(|&from| !self.own.dominates(block, from));
        entries.into_iter().try_fold(Vec::new(), |ways, from| any(ways, self.edge(from, block)?))
    }

    /// Within one iteration. An exit from the region counts only if it ends the loop's count.
    fn always_leads(&self, from: Block, to: Block, within: Loop) -> bool {
        let is_counted = |exit: &crate::lift::Exit| exit.units_before.is_some();
        let counts = |next: &Block| {
            self.own.loop_for(*next).is_some()
                || self.lifted.exits.values().any(|exit| exit.block == *next && is_counted(exit))
        };
        let is_end = |block: &Block| *block == within.header() || !within.contains(*block);
        let next = |block: Block| block.successors().into_iter().filter(counts);
        let avoiding = flow::reachable(next(from), |block| {
            next(block).filter(move |_| block != to && !is_end(&block))
        });
        to != within.header() && !avoiding.iter().any(is_end)
    }

    /// The only way out of a loop is taken whenever the loop is entered.
    fn edge(&mut self, from: Block, to: Block) -> Option<Alternatives> {
        let around = std::iter::successors(self.own.loop_for(from), |inner| inner.parent());
        if let Some(left) = around.take_while(|of| !of.contains(to)).last() {
            return self.block(left.header()).filter(|_| left.exits().len() == 1);
        }
        let (branch, scope, before) = (from.terminator(), self.scope(from), self.block(from)?);
        let taken = match branch.condition() {
            None => return Some(before),
            Some(test) if branch.is(Opcode::LLVMBr) => {
                self.test(test, from.successors()[0] == to, scope)?
            }
            Some(_) => self.switch(branch, to, scope)?,
        };
        all(&before, &taken)
    }

    fn switch(&mut self, branch: Value, to: Block, scope: Scope) -> Option<Alternatives> {
        let (operands, mut ways, mut others) = (branch.operands(), Vec::new(), vec![Vec::new()]);
        for label in operands[2..].chunks_exact(2) {
            let mut is = |predicate| self.compare(predicate, [operands[0], label[0]], true, scope);
            others = all(&others, &is(Predicate::LLVMIntNE)?)?;
            if label[1].as_block() == Some(to) {
                ways = any(ways, is(Predicate::LLVMIntEQ)?)?;
            }
        }
        if operands[1].as_block() == Some(to) { any(ways, others) } else { Some(ways) }
    }

    /// Each value of a merge that is not at the head of a loop, and when it is the one.
    pub fn ways_into(&mut self, merge: Value) -> Option<Vec<(Value, Alternatives)>> {
        let block = merge.block().filter(|&block| self.own.loop_at(block).is_none())?;
        let way = |(value, from)| Some((value, self.edge(from, block)?));
        merge.incoming().into_iter().map(way).collect()
    }

    pub fn test(&mut self, test: Value, holds: bool, scope: Scope) -> Option<Alternatives> {
        if let Some(predicate) = test.predicate() {
            return self.compare(predicate, [test.operand(0), test.operand(1)], holds, scope);
        }
        let (other, is_and) = match test.opcode().filter(|_| test.is_instruction()) {
            Some(Opcode::LLVMAnd) => (1, true),
            Some(Opcode::LLVMOr) => (1, false),
            Some(Opcode::LLVMSelect) if test.operand(2).is_zero() => (1, true),
            Some(Opcode::LLVMSelect) if test.operand(1).as_int() == Some(-1) => (2, false),
            _ => return self.compare(Predicate::LLVMIntNE, [test, test.ty().zero()], holds, scope),
        };
        let [a, b] = self.nested(|this| {
            Some([
                this.test(test.operand(0), holds, scope)?,
                this.test(test.operand(other), holds, scope)?,
            ])
        })?;
        if is_and == holds { all(&a, &b) } else { any(a, b) }
    }

    fn compare(
        &mut self,
        predicate: Predicate,
        [left, right]: [Value; 2],
        holds: bool,
        scope: Scope,
    ) -> Option<Alternatives> {
        use Predicate::*;
        let is_unsigned = matches!(predicate, LLVMIntULT | LLVMIntULE | LLVMIntUGT | LLVMIntUGE);
        let signed = !is_unsigned && left.ty().int_bits()? > 1;
        let (left, right) = (self.value(left, signed, scope)?, self.value(right, signed, scope)?);
        let mut ways = Vec::new();
        for (a, b) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
            let condition = crate::program::flow::compared(predicate, a.value.clone() - &b.value);
            let condition = if holds { condition } else { condition.negated() };
            ways.extend(
                both(&a.conditions, &b.conditions).and_then(|way| both(&way, &[condition])),
            );
        }
        any(ways, Vec::new())
    }
}
