//! Integer polynomials over symbols: the form of every offset, size, trip count and guard.

use crate::SymbolId;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Add, Mul, Neg, Sub};

/// A sorted product of symbols; empty for the constant term.
pub type Monomial = Vec<SymbolId>;

/// No coefficient is zero. Arithmetic saturates, which [`Poly::is_tame`] reveals.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Poly(BTreeMap<Monomial, i128>);

impl Poly {
    pub fn terms(&self) -> impl Iterator<Item = (&[SymbolId], i128)> {
        self.0.iter().map(|(monomial, &factor)| (monomial.as_slice(), factor))
    }

    pub fn symbols(&self) -> impl Iterator<Item = SymbolId> + '_ {
        self.0.keys().flatten().copied()
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.0.keys().all(Vec::is_empty).then(|| self.constant_term())
    }

    pub fn constant_term(&self) -> i128 {
        self.0.get(&Vec::new()).copied().unwrap_or(0)
    }

    pub fn degree(&self) -> usize {
        self.0.keys().map(Vec::len).max().unwrap_or(0)
    }

    /// Small enough to reason about and to evaluate in 64 bits.
    pub fn is_tame(&self) -> bool {
        self.0.len() <= 32
            && self.degree() <= 4
            && self.0.values().all(|factor| factor.unsigned_abs() < 1 << 62)
    }

    /// The term of highest degree.
    pub fn leading(&self) -> Option<(&[SymbolId], i128)> {
        self.terms().max_by_key(|&(monomial, _)| (monomial.len(), monomial))
    }

    /// The greatest common divisor of the coefficients.
    pub fn content(&self) -> i128 {
        self.0.values().fold(0, |gcd, factor| num_integer::gcd(gcd, *factor))
    }

    pub fn term(mut monomial: Monomial, factor: i128) -> Self {
        monomial.sort_unstable();
        let mut poly = Self::default();
        poly.accumulate(monomial, factor);
        poly
    }

    /// `(quotient, rest)` with `self = quotient * divisor + rest`, where the quotient takes every
    /// term that the divisor's leading term divides.
    pub fn divide(&self, divisor: &Poly) -> (Poly, Poly) {
        let mut quotient = Poly::default();
        if let Some((lead, lead_factor)) = divisor.leading() {
            for (monomial, factor) in self.terms().filter(|(_, f)| f % lead_factor == 0) {
                if let Some(remaining) = without(monomial, lead) {
                    quotient.accumulate(remaining, factor / lead_factor);
                }
            }
        }
        let rest = self.clone() - quotient.clone() * divisor.clone();
        (quotient, rest)
    }

    fn accumulate(&mut self, monomial: Monomial, factor: i128) {
        let sum = self.0.remove(&monomial).unwrap_or(0).saturating_add(factor).max(-i128::MAX);
        if sum != 0 {
            self.0.insert(monomial, sum);
        }
    }
}

fn without(monomial: &[SymbolId], factors: &[SymbolId]) -> Option<Monomial> {
    let mut remaining = monomial.to_vec();
    for factor in factors {
        remaining.remove(remaining.iter().position(|symbol| symbol == factor)?);
    }
    Some(remaining)
}

impl From<i128> for Poly {
    fn from(constant: i128) -> Self {
        Self::term(Vec::new(), constant)
    }
}

impl From<SymbolId> for Poly {
    fn from(symbol: SymbolId) -> Self {
        Self::term(vec![symbol], 1)
    }
}

impl<T: Into<Poly>> Add<T> for Poly {
    type Output = Poly;
    fn add(mut self, other: T) -> Poly {
        for (monomial, factor) in other.into().0 {
            self.accumulate(monomial, factor);
        }
        self
    }
}

impl<T: Into<Poly>> Sub<T> for Poly {
    type Output = Poly;
    fn sub(self, other: T) -> Poly {
        self.add(other.into().neg())
    }
}

impl Neg for Poly {
    type Output = Poly;
    fn neg(self) -> Poly {
        self * -1
    }
}

impl<T: Into<Poly>> Mul<T> for Poly {
    type Output = Poly;
    fn mul(self, other: T) -> Poly {
        let other = other.into();
        let products = self.terms().flat_map(|(left, a)| {
            other
                .terms()
                .map(move |(right, b)| Poly::term([left, right].concat(), a.saturating_mul(b)))
        });
        products.fold(Poly::default(), Poly::add)
    }
}

impl From<&Poly> for Poly {
    fn from(poly: &Poly) -> Self {
        poly.clone()
    }
}

impl fmt::Display for Poly {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.0.is_empty() {
            return write!(out, "0");
        }
        for (index, (monomial, &factor)) in self.0.iter().rev().enumerate() {
            let mut factors: Vec<String> = monomial.iter().map(ToString::to_string).collect();
            if factor.abs() != 1 || factors.is_empty() {
                factors.insert(0, factor.abs().to_string());
            }
            let sign = match (index, factor < 0) {
                (0, false) => "",
                (0, true) => "-",
                (_, false) => " + ",
                (_, true) => " - ",
            };
            write!(out, "{sign}{}", factors.join("*"))?;
        }
        Ok(())
    }
}
