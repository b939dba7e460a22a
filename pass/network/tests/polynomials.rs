//! Polynomials and their bounds, against evaluation at every point.

use cranelift_entity::EntityRef;
use fastrand::Rng;
use kpn_network::{Interval, LoopId, Poly, SymbolId, SymbolKind, Symbols};

const SEEDS: u64 = 2000;

/// `point` holds the value of each symbol, in the order of their ids.
fn evaluate(poly: &Poly, point: &[i128]) -> i128 {
    let product =
        |monomial: &[SymbolId]| monomial.iter().map(|s| point[s.index()]).product::<i128>();
    poly.terms().map(|(monomial, factor)| factor * product(monomial)).sum()
}

fn random_poly(rng: &mut Rng, atoms: &[Poly], degree: usize) -> Poly {
    (0..rng.u8(1..4)).fold(Poly::default(), |sum, _| {
        let factor = Poly::from(rng.i128(-3..=3));
        let factors = 0..rng.usize(0..=degree);
        sum + factors.fold(factor, |term, _| term * &atoms[rng.usize(..atoms.len())])
    })
}

/// Two parameters, a nest of two loops whose limits use what is outside them, and derived symbols.
fn random_symbols(rng: &mut Rng) -> (Symbols, Vec<Poly>) {
    let mut symbols = Symbols::default();
    let mut atoms: Vec<Poly> = [Interval::new(0, 3), Interval::new(-2, 2)]
        .map(|range| symbols.opaque(range, None).into())
        .into();
    for of in (0..2).map(LoopId::new) {
        let last = atoms[rng.usize(..atoms.len())].clone() + rng.i128(0..3);
        atoms.push(symbols.counter(of, Some(last), 1 << 40).into());
        let (a, b) = (random_poly(rng, &atoms, 1), random_poly(rng, &atoms, 1));
        atoms.push(match rng.u8(..5) {
            0 => symbols.min(a, b),
            1 => symbols.max(a, b),
            2 => symbols.quotient(a, rng.i128(1..5)),
            3 => symbols.wrapped(a, 2, rng.bool()),
            _ => symbols.opaque(Interval::new(-1, 1), Some(of)).into(),
        });
    }
    (symbols, atoms)
}

/// Every combination of values that the symbols can take together.
fn points(symbols: &Symbols) -> Vec<Vec<i128>> {
    symbols.iter().fold(vec![Vec::new()], |points, (_, symbol)| {
        let extend = |point: &Vec<i128>| {
            let at = |poly| evaluate(poly, point);
            let only = |value| value..=value;
            let values = match &symbol.kind {
                SymbolKind::Opaque => symbol.range.low..=symbol.range.high,
                SymbolKind::Counter { last } => 0..=at(last.as_ref().expect("a limit")),
                SymbolKind::Min(a, b) => only(at(a).min(at(b))),
                SymbolKind::Max(a, b) => only(at(a).max(at(b))),
                SymbolKind::Quotient(value, divisor) => only(at(value).div_euclid(*divisor)),
                SymbolKind::Wrapped { value, bits, signed } => {
                    let low = if *signed { -(1 << (bits - 1)) } else { 0 };
                    only(low + (at(value) - low).rem_euclid(1 << bits))
                }
            };
            values.map(|value| [&point[..], &[value]].concat()).collect::<Vec<_>>()
        };
        points.iter().flat_map(extend).collect()
    })
}

#[test]
fn arithmetic_agrees_with_integers() {
    let atoms: Vec<Poly> = (0..3).map(|index| SymbolId::new(index).into()).collect();
    for seed in 0..SEEDS {
        let mut rng = Rng::with_seed(seed);
        let (a, b) = (random_poly(&mut rng, &atoms, 2), random_poly(&mut rng, &atoms, 2));
        let point = [(); 3].map(|()| rng.i128(-9..=9));
        let at = |poly: &Poly| evaluate(poly, &point);
        assert_eq!(at(&(a.clone() + &b)), at(&a) + at(&b), "{a}, {b}");
        assert_eq!(at(&(a.clone() - &b)), at(&a) - at(&b), "{a}, {b}");
        assert_eq!(at(&(a.clone() * &b)), at(&a) * at(&b), "{a}, {b}");
        let (quotient, rest) = a.divide(&b);
        assert_eq!(at(&quotient) * at(&b) + at(&rest), at(&a), "{a}, {b}");
        // Equal polynomials must have one form, as they are compared and hashed.
        assert_eq!(a.clone() * &b, b.clone() * &a);
        assert_eq!(a.clone() + &b - &b, a);
    }
}

#[test]
fn overflow_is_never_tame() {
    let large = Poly::from(1 << 61) * SymbolId::new(0);
    let cube = large.clone() * &large * &large;
    assert!(large.is_tame() && !cube.is_tame() && !(-cube).is_tame());
}

#[test]
fn ranges_and_bounds_hold_at_every_point() {
    let mut bounded = 0;
    for seed in 0..SEEDS {
        let mut rng = Rng::with_seed(seed);
        let (mut symbols, atoms) = random_symbols(&mut rng);
        let poly = random_poly(&mut rng, &atoms, 2);
        let mut assumed = Vec::new();
        let (range, bounds) = (symbols.range(&poly), symbols.bounds(&poly, &mut assumed));
        if let Some((low, high)) = &bounds {
            let mut results = assumed.iter().chain([low, high]);
            assert!(results.all(|result| symbols.scope(result).is_none()), "seed {seed}");
            bounded += 1;
        }
        for point in points(&symbols) {
            let at = |poly: &Poly| evaluate(poly, &point);
            let value = at(&poly);
            assert!(range.contains(Interval::point(value)), "seed {seed}: {poly} at {point:?}");
            if let Some((low, high)) = &bounds
                && assumed.iter().all(|assumption| at(assumption) >= 0)
            {
                let holds = (at(low)..=at(high)).contains(&value);
                assert!(holds, "seed {seed}: {low} <= {poly} <= {high} fails at {point:?}");
            }
        }
    }
    assert!(bounded > SEEDS / 2, "only {bounded} of {SEEDS} polynomials were bounded");
}

#[test]
fn a_triangular_counter_cancels_against_its_limit() {
    let mut symbols = Symbols::default();
    let n = Poly::from(symbols.opaque(Interval::new(0, 1000), None));
    let i = Poly::from(symbols.counter(LoopId::new(0), Some(n.clone()), 1000));
    let j = symbols.counter(LoopId::new(1), Some(i.clone()), 1000);
    assert_eq!(symbols.bounds(&(i - j), &mut Vec::new()), Some((0.into(), n)));
}

#[test]
fn a_remainder_is_bounded_by_its_divisor() {
    let mut symbols = Symbols::default();
    let n = Poly::from(symbols.opaque(Interval::new(0, 1000), None));
    let i = Poly::from(symbols.counter(LoopId::new(0), Some(n.clone()), 1000)) + &n;
    let remainder = i.clone() - symbols.quotient(i, 8) * 8;
    let mut bounds = |factor: i128| symbols.bounds(&(remainder.clone() * factor), &mut Vec::new());
    assert_eq!(bounds(4), Some((0.into(), 28.into())));
    assert_eq!(bounds(-4), Some(((-28).into(), 0.into())));
}
