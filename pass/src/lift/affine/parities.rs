//! The ways in which programs tell the red points of a grid from the black ones.

use super::{Affine, Context, Trust};
use crate::llvm::{Opcode, Predicate, Value};
use kpn_network::{Interval, Poly};

impl Affine<'_> {
    /// `x % 2` for a signed `x` that the guard has to find positive, or a choice between two constants
    /// by a parity.
    pub(super) fn by_parity(&mut self, value: Value, context: Context) -> Option<Poly> {
        (value.is_instruction() && context.trust != Trust::Nothing).then_some(())?;
        if value.is(Opcode::LLVMSelect) {
            let [yes, no] = [1, 2].map(|way| value.operand(way).as_int().map(i128::from));
            return Some(self.parity_flag(value.operand(0), context)? * (yes? - no?) + no?);
        }
        (value.is(Opcode::LLVMSRem) && value.operand(1).as_int() == Some(2)).then_some(())?;
        let dividend = self.analyses.scev(value.operand(0), Some(context.within))?;
        let (dividend, mut assumed) = (self.ring(dividend, context), Vec::new());
        let (least, most) = self.symbols.bounds(&dividend, &mut assumed)?;
        (!self.symbols.follows_data(&dividend) && least.constant_term() >= 0).then_some(())?;
        let limit = Interval::of_type(value.ty().int_bits()?.min(62), true).high;
        self.required.extend(assumed.into_iter().chain([least, -most + limit]));
        Some(self.symbols.wrapped(dividend, 1, false))
    }

    /// 1 where `test` holds and 0 where not, if it is a parity or compares two.
    fn parity_flag(&mut self, test: Value, context: Context) -> Option<Poly> {
        let flag = match test.predicate() {
            Some(predicate @ (Predicate::LLVMIntEQ | Predicate::LLVMIntNE)) => {
                let difference =
                    self.relation(predicate, test.operand(0), test.operand(1), context)?;
                Interval::new(-1, 1)
                    .contains(self.symbols.range(difference.poly()))
                    .then_some(())?;
                let is_equality = i128::from(predicate == Predicate::LLVMIntEQ);
                self.symbols.wrapped(difference.poly().clone() + is_equality, 1, false)
            }
            Some(_) => return None,
            None => self.of(test, false, context)?,
        };
        (!self.symbols.follows_data(&flag)).then_some(flag)
    }
}
