//! Comparisons as conditions, and the selects that are a minimum or a maximum in disguise.

use super::{Affine, Context};
use crate::llvm::{Opcode, Predicate, Value};
use kpn_network::{Condition, OUTER, Poly, Symbol, SymbolKind};

/// Minima and maxima that one proof looks into.
const MOST_CASES: u32 = 3;

impl Affine<'_> {
    /// `None` also where the test is of data, as a plain flag then says as much at less cost.
    pub fn comparison(&mut self, test: Value, context: Context) -> Option<Condition> {
        use Predicate::*;
        let predicate = test.predicate()?;
        let signed = !matches!(predicate, LLVMIntULT | LLVMIntULE | LLVMIntUGT | LLVMIntUGE);
        let difference = self.of(test.operand(0), signed, context)?
            - self.of(test.operand(1), signed, context)?;
        let is_data = |symbol| matches!(self.symbols[symbol], Symbol { kind: SymbolKind::Opaque, scope: Some(scope), .. } if scope != OUTER);
        if !difference.is_tame()
            || self.symbols.closure(difference.symbols()).into_iter().any(is_data)
        {
            return None;
        }
        Some(match predicate {
            LLVMIntEQ => Condition::Zero(difference),
            LLVMIntNE => Condition::NonZero(difference),
            LLVMIntSGE | LLVMIntUGE => Condition::AtLeastZero(difference),
            LLVMIntSGT | LLVMIntUGT => Condition::AtLeastZero(difference - 1),
            LLVMIntSLE | LLVMIntULE => Condition::AtLeastZero(-difference),
            LLVMIntSLT | LLVMIntULT => Condition::AtLeastZero(-difference - 1),
        })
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
