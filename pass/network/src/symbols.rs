//! The unknowns of a region's polynomials, and bounds on polynomials over them.

mod conditions;

use crate::{LoopId, Poly};
use cranelift_entity::{PrimaryMap, entity_impl};
use std::collections::{BTreeSet, HashMap};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolId(u32);
entity_impl!(SymbolId, "s");

/// The integers from `low` to `high`, both included. Arithmetic saturates at [`Interval::ALL`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

/// What estimates take a width, a height or a count to be when only a run can tell.
pub const TYPICAL_SIZE: f64 = 256.0;

const INFINITY: i128 = 1 << 100;
/// A bound this far out says no more than the type of a 32-bit index does.
const FAR: i128 = (1 << 31) - (1 << 16);

impl Interval {
    pub const ALL: Self = Self { low: -INFINITY, high: INFINITY };

    pub fn new(low: i128, high: i128) -> Self {
        Self { low: low.clamp(-INFINITY, INFINITY), high: high.clamp(-INFINITY, INFINITY) }
    }

    pub fn point(value: i128) -> Self {
        Self::new(value, value)
    }

    /// The values of an integer type.
    pub fn of_type(bits: u32, signed: bool) -> Self {
        match bits {
            0 | 100.. => Self::ALL,
            _ if signed => Self::new(-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
            _ => Self::new(0, (1 << bits) - 1),
        }
    }

    pub fn plus(self, other: Self) -> Self {
        let low =
            if self.low.min(other.low) == -INFINITY { -INFINITY } else { self.low + other.low };
        let high =
            if self.high.max(other.high) == INFINITY { INFINITY } else { self.high + other.high };
        Self::new(low, high)
    }

    pub fn times(self, other: Self) -> Self {
        let by = |factor: i128| {
            let [a, b] = [self.low, self.high].map(|end| end.saturating_mul(factor));
            Self::new(a.min(b), a.max(b))
        };
        if other.low == other.high { by(other.low) } else { by(other.low).hull(by(other.high)) }
    }

    pub fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub fn meet(self, other: Self) -> Self {
        Self::new(self.low.max(other.low), self.high.min(other.high))
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.low.max(other.low) <= self.high.min(other.high)
    }

    pub fn contains(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    /// How many integers it holds, if both ends mean something.
    pub fn len(self) -> Option<i128> {
        Some((self.end(Side::Upper)? - self.end(Side::Lower)? + 1).max(0))
    }

    /// A guess at a size in this range. One with a modest limit usually reaches it, as blocks do.
    pub fn typical(self) -> f64 {
        if self.high <= 4096 { self.high as f64 } else { TYPICAL_SIZE.max(self.low as f64) }
    }

    pub fn is_empty(self) -> bool {
        self.high < self.low
    }

    pub(crate) fn end(self, side: Side) -> Option<i128> {
        Some(if side == Side::Upper { self.high } else { self.low }).filter(|end| end.abs() < FAR)
    }
}

/// A definition mentions only symbols with smaller ids.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SymbolKind {
    /// Counts the iterations of a loop from 0, and never passes `last`.
    Counter {
        last: Option<Poly>,
    },
    /// A value of the program, of which only the range is known.
    Opaque,
    Min(Poly, Poly),
    Max(Poly, Poly),
    /// Rounds down; the divisor is positive.
    Quotient(Poly, i128),
    /// `value` after a cast to an integer type.
    Wrapped {
        value: Poly,
        bits: u32,
        signed: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub kind: SymbolKind,
    pub range: Interval,
    /// The innermost loop in which it changes; `None` if it is fixed while the region runs.
    pub scope: Option<LoopId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Lower,
    Upper,
}

impl Side {
    fn flipped(self) -> Self {
        if self == Side::Upper { Side::Lower } else { Side::Upper }
    }
}

#[derive(Clone, Default)]
pub struct Symbols {
    table: PrimaryMap<SymbolId, Symbol>,
    derived: HashMap<SymbolKind, SymbolId>,
}

impl std::ops::Index<SymbolId> for Symbols {
    type Output = Symbol;
    fn index(&self, id: SymbolId) -> &Symbol {
        &self.table[id]
    }
}

impl Symbols {
    pub fn iter(&self) -> impl Iterator<Item = (SymbolId, &Symbol)> {
        self.table.iter()
    }

    pub fn opaque(&mut self, range: Interval, scope: Option<LoopId>) -> SymbolId {
        self.table.push(Symbol { kind: SymbolKind::Opaque, range, scope })
    }

    pub fn counter(&mut self, of: LoopId, last: Option<Poly>, at_most: i128) -> SymbolId {
        let high = last.as_ref().map_or(at_most, |last| self.range(last).high.min(at_most));
        let range = Interval::new(0, high.max(0));
        self.table.push(Symbol { kind: SymbolKind::Counter { last }, range, scope: Some(of) })
    }

    pub fn min(&mut self, a: Poly, b: Poly) -> Poly {
        match self.range(&(a.clone() - &b)) {
            difference if difference.high <= 0 => a,
            difference if difference.low >= 0 => b,
            _ if let Some((factor, a, b)) = self.common_factor(&a, &b) => self.min(a, b) * factor,
            _ => {
                let (x, y) = (self.range(&a), self.range(&b));
                let range = Interval::new(x.low.min(y.low), x.high.min(y.high));
                self.derive(SymbolKind::Min(a, b), range)
            }
        }
    }

    pub fn max(&mut self, a: Poly, b: Poly) -> Poly {
        match self.range(&(a.clone() - &b)) {
            difference if difference.low >= 0 => a,
            difference if difference.high <= 0 => b,
            _ if let Some((factor, a, b)) = self.common_factor(&a, &b) => self.max(a, b) * factor,
            _ => {
                let (x, y) = (self.range(&a), self.range(&b));
                let range = Interval::new(x.low.max(y.low), x.high.max(y.high));
                self.derive(SymbolKind::Max(a, b), range)
            }
        }
    }

    /// A stride that LLVM has multiplied into a clamp has to come out again, for rows to be seen.
    fn common_factor(&self, a: &Poly, b: &Poly) -> Option<(i128, Poly, Poly)> {
        let factor = num_integer::gcd(a.content(), b.content());
        (factor > 1 && self.scope(a).or(self.scope(b)).is_some())
            .then(|| (factor, a.divide(&factor.into()).0, b.divide(&factor.into()).0))
    }

    pub fn quotient(&mut self, value: Poly, divisor: i128) -> Poly {
        let (whole, rest) = value.divide(&divisor.into());
        if let Some(rest) = rest.as_constant() {
            return whole + rest.div_euclid(divisor);
        }
        let Interval { low, high } = self.range(&value);
        let scale = |end: i128| if end.abs() == INFINITY { end } else { end.div_euclid(divisor) };
        self.derive(SymbolKind::Quotient(value, divisor), Interval::new(scale(low), scale(high)))
    }

    pub fn wrapped(&mut self, value: Poly, bits: u32, signed: bool) -> Poly {
        self.derive(SymbolKind::Wrapped { value, bits, signed }, Interval::of_type(bits, signed))
    }

    /// The least multiple of `step` that is no less than `value`.
    pub(crate) fn round_up(&mut self, value: Poly, step: i128) -> Poly {
        self.quotient(value + (step - 1), step) * step
    }

    fn derive(&mut self, kind: SymbolKind, range: Interval) -> Poly {
        if let Some(&known) = self.derived.get(&kind) {
            return known.into();
        }
        let scope = kind.operands().filter_map(|poly| self.scope(poly)).max();
        let id = self.table.push(Symbol { kind: kind.clone(), range, scope });
        self.derived.insert(kind, id);
        id.into()
    }

    /// The innermost loop in which `poly` changes. Loops are numbered outside in.
    pub fn scope(&self, poly: &Poly) -> Option<LoopId> {
        poly.symbols().filter_map(|symbol| self[symbol].scope).max()
    }

    /// Whether it has a value that the loop loads or computes, leaving aside trip counts.
    pub fn follows_data(&self, poly: &Poly) -> bool {
        poly.symbols().any(|symbol| match &self[symbol].kind {
            SymbolKind::Counter { .. } => false,
            SymbolKind::Opaque => self[symbol].scope.is_some(),
            kind => kind.operands().any(|operand| self.follows_data(operand)),
        })
    }

    /// `symbols` and all those that their definitions mention.
    pub fn closure(&self, symbols: impl Iterator<Item = SymbolId>) -> BTreeSet<SymbolId> {
        let mut work: Vec<SymbolId> = symbols.collect();
        let mut found = BTreeSet::new();
        while let Some(symbol) = work.pop() {
            if found.insert(symbol) {
                work.extend(self[symbol].kind.operands().flat_map(Poly::symbols));
            }
        }
        found
    }

    pub fn range(&self, poly: &Poly) -> Interval {
        let (plain, mut latest) = (self.plain_range(poly), None);
        for (monomial, factor) in poly.terms() {
            if let [symbol] = *monomial
                && let SymbolKind::Counter { last: Some(last) } = &self[symbol].kind
                && last.degree() > 0
            {
                latest = latest.max(Some((symbol, factor, last)));
            }
        }
        // In a triangular nest, a counter's limit cancels against other terms.
        let Some((counter, factor, last)) = latest else { return plain };
        let first = poly.clone() - Poly::from(counter) * factor;
        let last = last.clone() * factor + &first;
        let (low, high) = if factor > 0 { (first, last) } else { (last, first) };
        let tight = plain.meet(Interval::new(self.range(&low).low, self.range(&high).high));
        if tight.is_empty() { plain } else { tight }
    }

    /// `poly` as it would be if nothing in it wrapped round.
    pub(crate) fn unwrapped(&mut self, poly: &Poly) -> Poly {
        let mut sum = Poly::default();
        for (monomial, factor) in poly.terms() {
            let mut product = Poly::from(factor);
            for &symbol in monomial {
                let kind = self[symbol].kind.clone();
                let operands: Vec<Poly> =
                    kind.operands().map(|poly| self.unwrapped(poly)).collect();
                product = product
                    * match (kind, &operands[..]) {
                        (SymbolKind::Wrapped { .. }, [value]) => value.clone(),
                        (SymbolKind::Min(..), [a, b]) => self.min(a.clone(), b.clone()),
                        (SymbolKind::Max(..), [a, b]) => self.max(a.clone(), b.clone()),
                        (SymbolKind::Quotient(_, by), [value]) => self.quotient(value.clone(), by),
                        _ => symbol.into(),
                    };
            }
            sum = sum + product;
        }
        sum
    }

    fn plain_range(&self, poly: &Poly) -> Interval {
        let term = |(monomial, factor): (&[SymbolId], i128)| {
            monomial
                .iter()
                .fold(Interval::point(factor), |product, &s| product.times(self[s].range))
        };
        poly.terms().map(term).fold(Interval::point(0), Interval::plus)
    }

    /// The degree in the program's own values, looking through definitions.
    pub(crate) fn degree(&self, poly: &Poly) -> usize {
        let of_symbol = |&symbol: &SymbolId| {
            self[symbol].kind.operands().map(|operand| self.degree(operand)).max().unwrap_or(1)
        };
        poly.terms().map(|(monomial, _)| monomial.iter().map(of_symbol).sum()).max().unwrap_or(0)
    }

    pub(crate) fn typical(&self, poly: &Poly) -> f64 {
        let of_symbol = |&symbol: &SymbolId| match &self[symbol].kind {
            SymbolKind::Min(a, b) => self.typical(a).min(self.typical(b)),
            SymbolKind::Max(a, b) => self.typical(a).max(self.typical(b)),
            SymbolKind::Quotient(value, divisor) => self.typical(value) / *divisor as f64,
            SymbolKind::Wrapped { value, .. } => {
                self.typical(value).clamp(0.0, self[symbol].range.high as f64)
            }
            _ => self[symbol].range.typical(),
        };
        poly.terms()
            .map(|(monomial, factor)| {
                factor as f64 * monomial.iter().map(of_symbol).product::<f64>()
            })
            .sum()
    }

    /// The least and greatest value of `poly` over the whole region, in terms of what is fixed at
    /// its entry. They hold if every polynomial added to `assumed` is at least 0.
    pub fn bounds(&mut self, poly: &Poly, assumed: &mut Vec<Poly>) -> Option<(Poly, Poly)> {
        Some((self.bound(poly, Side::Lower, assumed)?, self.bound(poly, Side::Upper, assumed)?))
    }

    /// Replaces changing symbols by their own bounds, latest first, so that a triangular loop's
    /// counter cancels against the outer counter that limits it.
    pub(crate) fn bound(
        &mut self,
        poly: &Poly,
        side: Side,
        assumed: &mut Vec<Poly>,
    ) -> Option<Poly> {
        let mut poly = poly.clone();
        while let Some(symbol) = poly.symbols().filter(|&s| self[s].scope.is_some()).max() {
            let (slope, rest) = poly.divide(&symbol.into());
            if slope.symbols().any(|other| other == symbol) || !poly.is_tame() {
                return None;
            }
            if let Some(end) = self.bound_by_cases(symbol, &slope, &rest, side, assumed) {
                return Some(end);
            }
            if let Some(end) = self.without_remainder(symbol, &slope, &rest, side) {
                poly = end;
                continue;
            }
            let side = if self.rises(&slope, assumed)? { side } else { side.flipped() };
            poly = rest + slope * self.symbol_bound(symbol, side, assumed)?;
        }
        poly.is_tame().then_some(poly)
    }

    /// Bounds `slope * symbol + rest` for each operand of a minimum or maximum that cancels against
    /// the rest, as in `x - min(x, 1)`.
    fn bound_by_cases(
        &mut self,
        symbol: SymbolId,
        slope: &Poly,
        rest: &Poly,
        side: Side,
        assumed: &mut Vec<Poly>,
    ) -> Option<Poly> {
        let kind = self[symbol].kind.clone();
        let (SymbolKind::Min(a, b) | SymbolKind::Max(a, b)) = &kind else { return None };
        let cancels = |&own: &SymbolId| {
            matches!(self[own].kind, SymbolKind::Counter { .. }) && rest.symbols().any(|s| s == own)
        };
        a.symbols().chain(b.symbols()).find(cancels)?;
        let mut needed = Vec::new();
        let is_min = matches!(kind, SymbolKind::Min(..)) == self.rises(slope, &mut needed)?;
        let [a, b] =
            [a, b].map(|case| self.bound(&(case.clone() * slope + rest), side, &mut needed));
        let (a, b) = (a?, b?);
        assumed.append(&mut needed);
        Some(if is_min { self.min(a, b) } else { self.max(a, b) })
    }

    /// Bounds `slope * symbol + rest` where a quotient cancels against its dividend, as in `x % 8`.
    fn without_remainder(
        &self,
        symbol: SymbolId,
        slope: &Poly,
        rest: &Poly,
        side: Side,
    ) -> Option<Poly> {
        let SymbolKind::Quotient(dividend, divisor) = &self[symbol].kind else { return None };
        let factor = slope.as_constant().filter(|slope| slope % divisor == 0)? / divisor;
        // The sum is `whole - factor * remainder`.
        let whole = dividend.clone() * factor + rest;
        let mut changing = dividend.symbols().filter(|&own| self[own].scope.is_some());
        changing.any(|own| whole.symbols().all(|other| other != own)).then_some(())?;
        let remainder = if (factor < 0) == (side == Side::Upper) { divisor - 1 } else { 0 };
        Some(whole.clone() - factor * remainder)
    }

    fn rises(&self, slope: &Poly, assumed: &mut Vec<Poly>) -> Option<bool> {
        let range = self.range(slope);
        if range.low >= 0 || range.high <= 0 {
            return Some(range.low >= 0);
        }
        if self.scope(slope).is_some() {
            return None;
        }
        // A run-time stride is nearly always made of positive sizes.
        let rises = slope.leading()?.1 > 0;
        assumed.push(if rises { slope.clone() } else { -slope.clone() });
        Some(rises)
    }

    fn symbol_bound(
        &mut self,
        symbol: SymbolId,
        side: Side,
        assumed: &mut Vec<Poly>,
    ) -> Option<Poly> {
        let Symbol { kind, range, .. } = self[symbol].clone();
        let fixed = range.end(side).map(Poly::from);
        match kind {
            SymbolKind::Counter { last: Some(last) } if side == Side::Upper => {
                // Leave the limit's own symbols in place, unless only the constant bound is usable.
                self.bound(&last, side, &mut Vec::new()).map(|_| last).or(fixed)
            }
            SymbolKind::Min(ref a, ref b) | SymbolKind::Max(ref a, ref b) => {
                let is_min = matches!(kind, SymbolKind::Min(..));
                match (self.bound(a, side, assumed), self.bound(b, side, assumed)) {
                    (Some(a), Some(b)) => {
                        Some(if is_min { self.min(a, b) } else { self.max(a, b) })
                    }
                    (a, b) if is_min == (side == Side::Upper) => a.or(b),
                    _ => fixed,
                }
            }
            SymbolKind::Quotient(value, divisor) => {
                self.bound(&value, side, assumed).map(|end| self.quotient(end, divisor)).or(fixed)
            }
            _ => fixed,
        }
    }
}

impl SymbolKind {
    pub fn operands(&self) -> impl Iterator<Item = &Poly> {
        let (first, second) = match self {
            Self::Opaque => (None, None),
            Self::Counter { last } => (last.as_ref(), None),
            Self::Min(a, b) | Self::Max(a, b) => (Some(a), Some(b)),
            Self::Quotient(value, _) | Self::Wrapped { value, .. } => (Some(value), None),
        };
        first.into_iter().chain(second)
    }
}
