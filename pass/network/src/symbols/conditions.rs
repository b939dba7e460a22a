//! What the conditions on a statement say about the values that its subscripts can take.

use super::{Side, SymbolKind, Symbols};
use crate::{Condition, Poly};
use std::collections::BTreeMap;

impl Symbols {
    /// A polynomial that equals `poly` where `conditions` hold, with each sum of counters that they
    /// limit clamped to those limits. `if (x > 0) use(a[x - 1])` then has the bounds of a clamp.
    pub(crate) fn confine(&mut self, poly: &Poly, conditions: &[Condition]) -> Poly {
        let mut limits: BTreeMap<Poly, Vec<(Side, Poly)>> = BTreeMap::new();
        for fact in conditions.iter().flat_map(|condition| self.facts(condition)) {
            let fixed = self.fixed_part(&fact);
            let sum = fact - &fixed;
            let is_counter = |symbol| matches!(self[symbol].kind, SymbolKind::Counter { .. });
            match sum.leading().filter(|_| sum.degree() == 1 && sum.symbols().all(is_counter)) {
                Some((_, 1)) => limits.entry(sum).or_default().push((Side::Lower, -fixed)),
                Some((_, -1)) => limits.entry(-sum).or_default().push((Side::Upper, fixed)),
                _ => {}
            }
        }
        let mut poly = poly.clone();
        for (sum, mut ends) in limits {
            let (slope, rest) = poly.divide(&sum);
            // In a triangular nest one counter cancels against another's limit, which a clamp hides.
            let (own, others) = (self.closure(sum.symbols()), self.closure(rest.symbols()));
            let is_whole = own.intersection(&others).all(|&symbol| self[symbol].scope.is_none());
            if is_whole && slope != Poly::default() && self.scope(&slope).is_none() {
                ends.sort_by_key(|(side, _)| *side == Side::Upper);
                let clamped = ends.into_iter().fold(sum, |value, (side, end)| match side {
                    Side::Lower => self.max(value, end),
                    Side::Upper => self.min(value, end),
                });
                poly = rest + slope * clamped;
            }
        }
        poly
    }

    /// `poly` without the wraps that cannot happen where `conditions` hold.
    pub fn unwrapped_where(&mut self, poly: &Poly, conditions: &[Condition]) -> Poly {
        let mut plain = poly.clone();
        for symbol in poly.symbols().filter(|_| !conditions.is_empty()) {
            let SymbolKind::Wrapped { value, .. } = self[symbol].kind.clone() else { continue };
            let confined = self.confine(&value, conditions);
            if self[symbol].range.contains(self.range(&confined)) {
                let (slope, rest) = plain.divide(&symbol.into());
                plain = slope * value + rest;
            }
        }
        if plain.is_tame() { plain } else { poly.clone() }
    }

    pub(crate) fn fixed_part(&self, poly: &Poly) -> Poly {
        let fixed = poly.terms().filter(|(term, _)| term.iter().all(|&s| self[s].scope.is_none()));
        fixed.fold(Poly::default(), |sum, (term, factor)| sum + Poly::term(term.to_vec(), factor))
    }

    /// What `condition` shows to be at least 0.
    fn facts(&self, condition: &Condition) -> Vec<Poly> {
        let poly = condition.poly();
        self.unsigned_range(condition).unwrap_or_else(|| condition.facts(self.range(poly)))
    }

    /// LLVM tests `low <= x && x <= high` with one unsigned comparison, which relies on the wrap.
    fn unsigned_range(&self, condition: &Condition) -> Option<Vec<Poly>> {
        let Condition::AtLeastZero(poly) = condition else { return None };
        let symbol = poly.symbols().find(|&symbol| self[symbol].scope.is_some())?;
        let SymbolKind::Wrapped { value, bits: bits @ ..=64, signed: false } = &self[symbol].kind
        else {
            return None;
        };
        let (slope, rest) = poly.divide(&symbol.into());
        let (modulus, reach, limit) = (1 << bits, self.range(value), self.range(&rest));
        if self.scope(&rest).is_some() || reach.low < -modulus || reach.high >= modulus {
            return None;
        }
        match slope.as_constant()? {
            // No negative value wraps to so little.
            -1 if reach.low + modulus > limit.high => Some(vec![value.clone(), rest - value]),
            // Only negative values wrap to so much.
            1 if reach.high < -limit.high => Some(vec![-value.clone() - 1, rest + value + modulus]),
            _ => None,
        }
    }
}
