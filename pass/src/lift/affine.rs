//! Translates LLVM's scalar evolution into polynomials.
//!
//! Scalar evolution computes modulo 2^bits, and polynomials over the integers. [`Affine::ring`]
//! gives a polynomial that is only congruent to the value; [`Affine::exact`] then shows, assumes
//! or models that it does not wrap round.

mod choices;
mod parities;

use crate::llvm::{Analyses, Loop, Scev, ScevKind, Value};
use crate::program::libc::{self, Returns};
use kpn_network::{Division, Interval, LoopId, Poly, SymbolId, Symbols};
use std::collections::HashMap;

const MOST_DEPTH: u32 = 24;

/// What a translation may rely on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Trust {
    /// Only the types, so that it holds where the program would not have gone.
    Nothing,
    /// The tests on the way into the loop, and the absence of undefined overflow.
    Path,
    /// Those, and that wide indices do not wrap, which the guard then has to check.
    Guard,
}

/// Where a value is used.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Context {
    pub within: Loop,
    pub trust: Trust,
}

pub(super) struct Affine<'a> {
    analyses: &'a Analyses,
    pub symbols: Symbols,
    /// The id and the counter of each loop that has been added.
    pub loops: HashMap<Loop, (LoopId, SymbolId)>,
    /// What the tests on the way into each loop have shown to be at least 0.
    pub facts: HashMap<Loop, Vec<Poly>>,
    pub fixed: HashMap<SymbolId, Value>,
    /// What translations under [`Trust::Guard`] have assumed to be at least 0.
    pub assumed: Vec<Poly>,
    pub divisions: Vec<Division>,
    /// What the loops' bounds assume.
    pub required: Vec<Poly>,
    values: HashMap<(Value, Option<LoopId>), SymbolId>,
    expressions: HashMap<(Scev, Loop), SymbolId>,
    translated: HashMap<(Scev, bool, Context), (Poly, Vec<Poly>)>,
    depth: u32,
}

impl<'a> Affine<'a> {
    pub fn new(analyses: &'a Analyses) -> Self {
        let (symbols, loops, facts, fixed, assumed, values, expressions, translated) =
            Default::default();
        Self {
            analyses,
            symbols,
            loops,
            facts,
            fixed,
            assumed,
            divisions: Vec::new(),
            required: Vec::new(),
            values,
            expressions,
            translated,
            depth: 0,
        }
    }

    /// An integer of at most 64 bits.
    pub fn of(&mut self, value: Value, signed: bool, context: Context) -> Option<Poly> {
        let scev = self
            .analyses
            .scev(value, Some(context.within))
            .filter(|_| value.ty().int_bits().is_some_and(|bits| bits <= 64))?;
        Some(self.exact(scev, signed, context))
    }

    pub fn exact(&mut self, scev: Scev, signed: bool, context: Context) -> Poly {
        if let Some((poly, assumed)) = self.translated.get(&(scev, signed, context)) {
            self.assumed.extend(assumed.iter().cloned());
            return poly.clone();
        }
        let first = self.assumed.len();
        let poly = self.unwrap(scev, signed, context);
        self.translated
            .insert((scev, signed, context), (poly.clone(), self.assumed[first..].to_vec()));
        poly
    }

    fn unwrap(&mut self, scev: Scev, signed: bool, context: Context) -> Poly {
        let bits = self.analyses.bits(scev);
        let (all, congruent) = (Interval::of_type(bits, signed), self.ring(scev, context));
        // LLVM may have widened the -1 of a narrow sum to a large number.
        let excess = if bits <= 64 {
            (congruent.constant_term() + (1 << (bits - 1))) >> bits << bits
        } else {
            0
        };
        let congruent = if all.contains(self.range(&congruent, context)) {
            congruent
        } else {
            congruent - excess
        };
        let range = self.range(&congruent, context);
        if let Some(constant) = congruent.as_constant().filter(|_| bits <= 64) {
            return ((constant - all.low).rem_euclid(1 << bits) + all.low).into();
        }
        if all.contains(range) {
            return congruent;
        }
        if context.trust != Trust::Nothing && bits <= 64 {
            // Of the numbers congruent to the true value, only that value is in the range.
            let known = self.analyses.range(self.analyses.guarded(scev, context.within), signed);
            if known.high - (1 << bits) < range.low && range.high < known.low + (1 << bits) {
                return congruent;
            }
            if scev.never_wraps(signed)
                && let Some(poly) = self
                    .combine(scev, context, |this, operand| this.exact(operand, signed, context))
            {
                return poly;
            }
        }
        let mut assumed = Vec::new();
        match (context.trust == Trust::Guard && bits >= 32)
            .then(|| self.symbols.bounds(&congruent, &mut assumed))
            .flatten()
        {
            Some((low, high)) => {
                // The guard computes in 64 bits, and fails if that overflows.
                let limits = all.meet(Interval::new(-(1 << 61), 1 << 61));
                self.assumed
                    .extend(assumed.into_iter().chain([low - limits.low, -high + limits.high]));
                congruent
            }
            None => self.symbols.wrapped(congruent, bits, signed),
        }
    }

    pub fn range(&self, poly: &Poly, context: Context) -> Interval {
        let facts = self.facts.get(&context.within).filter(|_| context.trust != Trust::Nothing);
        facts.into_iter().flatten().fold(self.symbols.range(poly), |range, fact| {
            range.meet(Interval::new(
                self.symbols.range(&(poly.clone() - fact)).low,
                self.symbols.range(&(poly.clone() + fact)).high,
            ))
        })
    }

    pub fn ring(&mut self, scev: Scev, context: Context) -> Poly {
        self.depth += 1;
        let poly = (self.depth < MOST_DEPTH && self.analyses.bits(scev) <= 64)
            .then(|| self.translate(scev, context))
            .flatten();
        self.depth -= 1;
        poly.filter(Poly::is_tame).unwrap_or_else(|| self.expression(scev, context))
    }

    fn translate(&mut self, scev: Scev, context: Context) -> Option<Poly> {
        use ScevKind::*;
        let operands = scev.operands();
        match scev.kind() {
            Constant => Some(self.analyses.range(scev, true).low.into()),
            Unknown => Some(self.unknown(scev.value()?, context)),
            // The address of a pointer, in a trip count.
            Other if operands.len() == 1 => {
                Some(self.symbol(operands[0].value()?, context.within).into())
            }
            Truncate => Some(self.ring(operands[0], context)),
            ZeroExtend | SignExtend => {
                Some(self.exact(operands[0], scev.kind() == SignExtend, context))
            }
            UnsignedDivide => {
                let divisor = self
                    .exact(operands[1], false, context)
                    .as_constant()
                    .filter(|divisor| (1..1 << 62).contains(divisor))?;
                let dividend = self.exact(operands[0], false, context);
                Some(self.symbols.quotient(dividend, divisor))
            }
            kind @ (SignedMin | SignedMax | UnsignedMin | UnsignedMax) => {
                let polys: Vec<Poly> = operands
                    .iter()
                    .map(|&operand| {
                        self.exact(operand, matches!(kind, SignedMin | SignedMax), context)
                    })
                    .collect();
                polys.into_iter().reduce(|a, b| {
                    if matches!(kind, SignedMin | UnsignedMin) {
                        self.symbols.min(a, b)
                    } else {
                        self.symbols.max(a, b)
                    }
                })
            }
            _ => self.combine(scev, context, |this, operand| this.ring(operand, context)),
        }
    }

    /// A sum, a product or a linear recurrence of the operands as `translate` gives them.
    fn combine(
        &mut self,
        scev: Scev,
        context: Context,
        translate: impl Fn(&mut Self, Scev) -> Poly,
    ) -> Option<Poly> {
        let operands: Vec<Poly> =
            scev.operands().into_iter().map(|operand| translate(self, operand)).collect();
        match (scev.kind(), &operands[..]) {
            (ScevKind::Add, _) => operands.into_iter().reduce(|a, b| a + b),
            (ScevKind::Multiply, _) => operands
                .into_iter()
                .try_fold(Poly::from(1), |a, b| Some(a * b).filter(Poly::is_tame)),
            (ScevKind::Recurrence, [start, step]) => {
                let stepping = scev
                    .recurs_in()
                    .filter(|stepping| stepping.contains(context.within.header()))?;
                Some(step.clone() * self.loops.get(&stepping)?.1 + start)
            }
            _ => None,
        }
        .filter(Poly::is_tame)
    }

    fn unknown(&mut self, value: Value, context: Context) -> Poly {
        let assumed = self.assumed.len();
        if self.scope(value, context.within).is_some()
            && let Some(formula) = self
                .extreme(value, context)
                .or_else(|| self.common(value, context))
                .or_else(|| self.part_of_division(value, context))
                .or_else(|| self.by_parity(value, context))
        {
            return formula;
        }
        self.assumed.truncate(assumed);
        let symbol = Poly::from(self.symbol(value, context.within));
        match libc::lookup(value).map(|call| call.returns) {
            Some(Returns::Items(asked)) => match self.of(
                value.operand(asked),
                false,
                Context { trust: Trust::Nothing, ..context },
            ) {
                Some(most) => self.symbols.min(symbol, most),
                None => symbol,
            },
            _ => symbol,
        }
    }

    /// The innermost loop around `within` in which `value` changes.
    fn scope(&self, value: Value, within: Loop) -> Option<LoopId> {
        let mut around = std::iter::successors(Some(within), |inner| inner.parent());
        around
            .find(|around| around.defines(value))
            .and_then(|around| self.loops.get(&around))
            .map(|&(id, _)| id)
    }

    pub fn symbol(&mut self, value: Value, within: Loop) -> SymbolId {
        let scope = self.scope(value, within);
        if let Some(&known) = self.values.get(&(value, scope)) {
            return known;
        }
        let mut range = match value.ty().int_bits() {
            Some(1) => Interval::new(0, 1),
            Some(_) => self.analyses.value_range(value),
            None => Interval::of_type(64, true),
        };
        if let Some(call) = libc::lookup(value)
            && let Returns::Items(asked) = call.returns
        {
            let most = value
                .operand(asked)
                .as_int()
                .filter(|&most| most >= 0)
                .map_or(range.high, i128::from);
            range = Interval::new(
                if matches!(call.stream, Some(libc::Stream::Descriptor(_))) { -1 } else { 0 },
                most,
            );
        }
        let symbol = self.symbols.opaque(range, scope);
        self.values.insert((value, scope), symbol);
        self.fixed.extend(scope.is_none().then_some((symbol, value)));
        symbol
    }

    /// A symbol for what has no polynomial. It counts as changing, so no guard has to compute it.
    fn expression(&mut self, scev: Scev, context: Context) -> Poly {
        let innermost = std::iter::successors(Some(context.within), |inner| inner.parent())
            .find_map(|around| self.loops.get(&around));
        let scope = Some(innermost.map_or(kpn_network::OUTER, |&(id, _)| id));
        let range = self.analyses.range(scev, true);
        // While a loop's own trip count is translated, the symbol belongs to its parent.
        let key = (
            scev,
            if self.loops.contains_key(&context.within) {
                context.within
            } else {
                context.within.parent().unwrap_or(context.within)
            },
        );
        (*self.expressions.entry(key).or_insert_with(|| self.symbols.opaque(range, scope))).into()
    }
}
