//! Comparisons as conditions, and the selects and merges that are a formula in disguise.

use super::{Affine, Context};
use crate::llvm::{Opcode, Predicate, Value};
use crate::program::flow::compared;
use kpn_network::{Condition, OUTER, Poly, Symbol, SymbolKind};

/// Minima and maxima that one proof looks into.
const MOST_CASES: u32 = 3;

impl Affine<'_> {
    /// `None` also where the test is of data, as a plain flag then says as much at less cost.
    pub fn comparison(&mut self, test: Value, context: Context) -> Option<Condition> {
        self.relation(test.predicate()?, test.operand(0), test.operand(1), context)
    }

    pub fn relation(
        &mut self,
        predicate: Predicate,
        a: Value,
        b: Value,
        context: Context,
    ) -> Option<Condition> {
        use Predicate::*;
        let signed = !matches!(predicate, LLVMIntULT | LLVMIntULE | LLVMIntUGT | LLVMIntUGE);
        let difference = self.of(a, signed, context)? - self.of(b, signed, context)?;
        let is_data = |symbol| matches!(self.symbols[symbol], Symbol { kind: SymbolKind::Opaque, scope: Some(scope), .. } if scope != OUTER);
        if !difference.is_tame()
            || self.symbols.closure(difference.symbols()).into_iter().any(is_data)
        {
            return None;
        }
        Some(compared(predicate, difference))
    }

    /// A merge whose ways in all compute the same, as when each branch works out one subscript.
    pub(super) fn common(&mut self, phi: Value, context: Context) -> Option<Poly> {
        let (analyses, block) = (self.analyses, phi.block().filter(|_| phi.is(Opcode::LLVMPHI))?);
        let within = analyses.loop_for(block).filter(|of| of.header() != block)?;
        let mut ways = phi.incoming().into_iter().map(|(value, from)| {
            (analyses.loop_for(from) == Some(within) && !value.is_constant()).then_some(())?;
            self.of(value, true, context)
        });
        let first = ways.next()??;
        (within.contains(context.within.header()) && ways.all(|way| way.as_ref() == Some(&first)))
            .then_some(first)
    }

    /// Finds clamps such as `y < 2 ? 0 : min(y - 2, last)`, which scalar evolution leaves opaque.
    pub(super) fn extreme(&mut self, select: Value, context: Context) -> Option<Poly> {
        let is_choice = select.is(Opcode::LLVMSelect) && select.is_instruction();
        is_choice.then_some(())?;
        let condition = self.comparison(select.operand(0), context)?;
        let range = self.range(condition.poly(), context);
        let test = match condition {
            Condition::AtLeastZero(poly) => poly,
            Condition::Zero(poly) if range.low >= 0 => -poly,
            Condition::Zero(poly) if range.high <= 0 => poly,
            Condition::NonZero(poly) if range.low >= 0 => poly - 1,
            Condition::NonZero(poly) if range.high <= 0 => -poly - 1,
            _ => return None,
        };
        let (yes, no) = (select.operand(1), select.operand(2));
        let (yes, no) = (self.of(yes, true, context)?, self.of(no, true, context)?);
        let has_sign_of_test = |gap: Poly| {
            // LLVM multiplies a constant stride into both sides.
            let gap = gap.divide(&gap.content().max(1).into()).0;
            self.follows(&gap, &test, context, MOST_CASES)
                && self.follows(&-gap, &(-test.clone() - 1), context, MOST_CASES)
        };
        if has_sign_of_test(yes.clone() - &no) {
            Some(self.symbols.max(yes, no))
        } else {
            has_sign_of_test(no.clone() - &yes).then(|| self.symbols.min(yes, no))
        }
    }

    /// Whether `poly` is at least 0 wherever `given` is.
    fn follows(&self, poly: &Poly, given: &Poly, context: Context, cases: u32) -> bool {
        let by_cases = |(monomial, factor): (&[_], i128)| {
            let &[symbol] = monomial else { return false };
            let (SymbolKind::Min(a, b) | SymbolKind::Max(a, b)) = &self.symbols[symbol].kind else {
                return false;
            };
            let holds_for = |case: &Poly| {
                self.follows(&((case.clone() - symbol) * factor + poly), given, context, cases - 1)
            };
            if matches!(self.symbols[symbol].kind, SymbolKind::Min(..)) == (factor > 0) {
                holds_for(a) && holds_for(b)
            } else {
                holds_for(a) || holds_for(b)
            }
        };
        self.range(poly, context).low >= 0
            || self.range(&(poly.clone() - given), context).low >= 0
            || (cases > 0 && poly.terms().any(by_cases))
    }
}
