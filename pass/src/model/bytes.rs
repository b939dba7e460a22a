//! Sizes that may depend on values which only a run knows.

use kpn_network::{Poly, SymbolId, SymbolKind, Symbols};
use std::ops::{Add, Mul};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bytes {
    /// No run needs less.
    pub least: u64,
    /// With a typical value for each unknown.
    pub assumed: u64,
}

impl Bytes {
    pub fn of(poly: &Poly, symbols: &Symbols) -> Self {
        let least = symbols.range(poly).low.clamp(0, u64::MAX.into()) as u64;
        Self { least, assumed: (assume(poly, symbols) as u64).max(least) }
    }
}

impl From<u64> for Bytes {
    fn from(bytes: u64) -> Self {
        Self { least: bytes, assumed: bytes }
    }
}

impl<T: Into<Bytes>> Add<T> for Bytes {
    type Output = Self;
    fn add(self, other: T) -> Self {
        let Self { least, assumed } = other.into();
        Self {
            least: self.least.saturating_add(least),
            assumed: self.assumed.saturating_add(assumed),
        }
    }
}

impl Mul<u64> for Bytes {
    type Output = Self;
    fn mul(self, factor: u64) -> Self {
        Self {
            least: self.least.saturating_mul(factor),
            assumed: self.assumed.saturating_mul(factor),
        }
    }
}

/// The value of `poly` if each unknown has a typical value, rounded as the guard would round it.
pub fn assume(poly: &Poly, symbols: &Symbols) -> f64 {
    let value = |poly| assume(poly, symbols);
    let of_symbol = |&id: &SymbolId| match &symbols[id].kind {
        SymbolKind::Min(a, b) => value(a).min(value(b)),
        SymbolKind::Max(a, b) => value(a).max(value(b)),
        SymbolKind::Quotient(whole, divisor) => (value(whole) / *divisor as f64).floor(),
        SymbolKind::Wrapped { value: wide, .. } => {
            value(wide).clamp(0.0, symbols[id].range.high.max(0) as f64)
        }
        SymbolKind::Opaque | SymbolKind::Counter { .. } => symbols[id].range.typical(),
    };
    let term = |(monomial, factor): (&[SymbolId], i128)| {
        factor as f64 * monomial.iter().map(of_symbol).product::<f64>()
    };
    poly.terms().map(term).sum()
}
