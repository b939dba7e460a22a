//! A loop over `block`, with `block / across` and `block % across` for a size that only a run knows, is
//! a nest of two loops in disguise. The quotient and the remainder tell its units apart.

use super::affine::{Affine, Context, Trust};
use super::{Obstacle, region_loop};
use crate::llvm::{Block, Builder, Function, Loop, Opcode, Scev, Value};
use crate::program::flow;
use kpn_network::{Division, OUTER, Poly};

const HIDDEN: &str = "kpn.division";

/// Keeps scalar evolution from writing a remainder as a product, which is not affine.
pub(super) fn hide(function: Function) -> Result<(), Obstacle> {
    let (analyses, of) = region_loop(function)?;
    let own = of.blocks().into_iter().filter(|&block| analyses.loop_for(block) == Some(of));
    let divides_counter = |&it: &Value| {
        is_by_size(of, it)
            && analyses.scev(it.operand(0), Some(of)).is_some_and(|it| it.recurs_in() == Some(of))
    };
    for division in own.flat_map(Block::instructions).filter(divides_counter).collect::<Vec<_>>() {
        let hidden = Builder::before(division.next().expect("not a terminator")).freeze(division);
        division.replace_uses(hidden);
        hidden.set_operand(0, division);
        hidden.set_tag(HIDDEN, Some(1));
    }
    Ok(())
}

fn is_by_size(of: Loop, division: Value) -> bool {
    use Opcode::*;
    [LLVMSDiv, LLVMUDiv, LLVMSRem, LLVMURem].iter().any(|&it| division.is(it))
        && division.ty().int_bits().is_some()
        && !division.operand(1).is_constant()
        && !of.defines(division.operand(1))
}

fn is_hidden(value: Value) -> bool {
    value.is(Opcode::LLVMFreeze) && value.tag(HIDDEN).is_some()
}

impl Affine<'_> {
    /// A loop's trip count. One that runs through a block is simple only if its corner does not wrap
    /// round, which the guard then checks.
    pub(super) fn count(&mut self, count: Scev, context: Context) -> Poly {
        let parts = flow::reachable([count], Scev::operands);
        if !parts.into_iter().filter_map(Scev::value).any(is_hidden) {
            return self.exact(count, false, context);
        }
        self.assumed.clear();
        let count = self.exact(count, false, Context { trust: Trust::Guard, ..context });
        self.required.append(&mut self.assumed);
        count
    }

    /// For a value that [`hide`] has made.
    pub(super) fn part_of_division(&mut self, hidden: Value, context: Context) -> Option<Poly> {
        use Opcode::*;
        let (&within, &(_, unit)) = self.loops.iter().find(|(_, (id, _))| *id == OUTER)?;
        (is_hidden(hidden) && context.trust == Trust::Guard).then_some(())?;
        let division = Some(hidden.operand(0)).filter(|&it| is_by_size(within, it))?;
        let signed = division.is(LLVMSDiv) || division.is(LLVMSRem);
        let mut operand =
            |index| self.of(division.operand(index), signed, Context { within, ..context });
        let (dividend, divisor) = (operand(0)?, operand(1)?);
        let (step, first) = dividend.divide(&unit.into());
        step.as_constant().filter(|&step| step != 0)?;
        self.symbols.scope(&first).or(self.symbols.scope(&divisor)).is_none().then_some(())?;

        let (least, most) = self.symbols.bounds(&dividend, &mut self.assumed)?;
        self.assumed.extend([least, divisor.clone() - 1]);
        let is_same = |it: &&Division| (&it.dividend, &it.divisor) == (&dividend, &divisor);
        let known = self.divisions.iter().find(is_same).cloned().unwrap_or_else(|| {
            let limit = self.last_quotient(within, division).inspect(|limit| {
                self.required.push((limit.clone() + 1) * &divisor - &most - 1);
            });
            let most = limit.unwrap_or(most);
            let division =
                Division::new(&mut self.symbols, dividend.clone(), divisor.clone(), most);
            self.divisions.push(division.clone());
            division
        });
        Some(if division.is(LLVMSDiv) || division.is(LLVMUDiv) {
            known.quotient
        } else {
            known.remainder
        })
    }

    /// Computes it in front of a loop whose own counter is the dividend, and rises to a bound.
    fn last_quotient(&mut self, of: Loop, division: Value) -> Option<Poly> {
        let [next, bound] = flow::exit_operands(of)[..] else { return None };
        let (counter, divisor) = (division.operand(0), division.operand(1));
        let is_step = next.is(Opcode::LLVMAdd) && next.operand(1).as_int() == Some(1);
        (is_step && next.operand(0) == counter && !of.defines(bound)).then_some(())?;
        let front = flow::entering(of)?;
        let (builder, one) = (Builder::before(front.terminator()), divisor.ty().constant(1));
        let [bound, divisor] =
            [bound, divisor].map(|it| builder.intrinsic("llvm.smax", &[builder.freeze(it), one]));
        let last = builder.binary(Opcode::LLVMSDiv, bound, divisor);
        Some(self.symbol(last, of).into())
    }
}
