//! Random static-control programs, each as a region and as a run that records every last write.

use crate::nest::Nest;
use fastrand::Rng;
use kpn_network::dataflow::{Place, Source};
use kpn_network::{BaseId, Condition, OUTER, Poly, Region};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// The last array has rows, whose length is a parameter.
const ARRAYS: usize = 3;
const DEEPEST: usize = 3;

/// The counters of a statement's loops, outside in.
pub type Point = Vec<i64>;

#[derive(Clone, Copy)]
pub struct Sizes {
    /// The outermost loop runs from 0 to this.
    pub n: i64,
    pub row: i64,
}

impl Sizes {
    pub fn named(self, name: &str) -> i64 {
        if name == "n" { self.n } else { self.row }
    }
}

#[derive(Debug)]
enum Term {
    Number(i64),
    N,
    Counter(usize),
    /// The first plus a multiple of the second.
    Sum(Box<Term>, i64, Box<Term>),
    Min(Box<Term>, Box<Term>),
    Quotient(Box<Term>, i64),
    Remainder(Box<Term>, i64),
}

#[derive(Debug)]
struct Element {
    array: usize,
    row: Term,
    column: Term,
}

#[derive(Debug)]
enum Step {
    Assign { line: u32, to: Element, from: Vec<Element> },
    Repeat(Term, Vec<Step>),
    IfPositive(Term, Vec<Step>),
    IfNonZero(Term, Vec<Step>),
}

/// The body of the outermost loop.
#[derive(Debug)]
pub struct Program(Vec<Step>);

/// Statements go by their lines.
#[derive(Default)]
pub struct Trace {
    pub firings: BTreeMap<u32, BTreeSet<Point>>,
    /// `(producer, consumer) -> (consumer's firing, producer's firing)`.
    pub flows: BTreeMap<(u32, u32), BTreeSet<(Point, Point)>>,
    last_writes: HashMap<(usize, i64), (u32, Point)>,
}

impl Program {
    pub fn random(seed: u64) -> Self {
        Self(Generator { rng: Rng::with_seed(seed), lines: 0 }.steps(1))
    }

    pub fn run(&self, sizes: Sizes) -> Trace {
        let mut trace = Trace::default();
        (0..=sizes.n).for_each(|unit| trace.run(&self.0, &[unit], sizes));
        trace
    }

    pub fn region(&self, known: Option<Sizes>) -> (Region, Source) {
        let mut row = Poly::default();
        let region = Nest::build(|nest, unit| {
            row = nest.parameter();
            let last = nest.symbols()[unit.symbols().next().unwrap()].kind.operands().next();
            let n = last.unwrap().clone();
            let arrays = ["a", "b", "c"].map(|name| nest.pointer(name));
            Builder { n, row: row.clone(), arrays }.add(nest, &self.0, &[unit]);
        });
        let n = region.symbols[region.loops[OUTER].counter].kind.operands().next().unwrap();
        let mut source = Source::default();
        for (name, poly) in [("n", n), ("row", &row)] {
            let symbol = poly.symbols().next().unwrap();
            source.parameters.insert(symbol, name.into());
            source.values.extend(known.map(|sizes| (symbol, i128::from(sizes.named(name)).into())));
        }
        let stores = region.statements.iter().filter(|(_, s)| s.accesses.iter().any(|a| a.writes));
        source.places = stores
            .zip(1..)
            .map(|((id, _), line)| (id, Place { line, ..Place::default() }))
            .collect();
        (region, source)
    }
}

struct Generator {
    rng: Rng,
    lines: u32,
}

impl Generator {
    fn steps(&mut self, depth: usize) -> Vec<Step> {
        (0..self.rng.usize(1..=2) + usize::from(depth == 1)).map(|_| self.step(depth)).collect()
    }

    fn step(&mut self, depth: usize) -> Step {
        match if self.lines < 4 { self.rng.u8(0..10) } else { 9 } {
            0..=3 if depth < DEEPEST => Step::Repeat(self.trips(depth), self.steps(depth + 1)),
            4 => Step::IfPositive(self.index(depth), vec![self.step(depth)]),
            5 => Step::IfNonZero(self.index(depth), vec![self.step(depth)]),
            _ => {
                self.lines += 1;
                let from = (0..self.rng.usize(1..=2)).map(|_| self.element(depth)).collect();
                Step::Assign { line: self.lines, to: self.element(depth), from }
            }
        }
    }

    fn trips(&mut self, depth: usize) -> Term {
        let (outer, small) = (self.counter(depth), Box::new(Term::Number(self.rng.i64(1..=3))));
        match self.rng.u8(0..6) {
            0 => *small,
            1 => Term::Sum(outer, 1, small),
            2 => Term::Sum(Box::new(Term::N), -1, outer),
            3 => Term::Min(outer, small),
            _ => Term::N,
        }
    }

    fn counter(&mut self, depth: usize) -> Box<Term> {
        Box::new(Term::Counter(self.rng.usize(0..depth)))
    }

    fn index(&mut self, depth: usize) -> Term {
        let shifted =
            Term::Sum(self.counter(depth), 1, Box::new(Term::Number(self.rng.i64(-1..=1))));
        match self.rng.u8(0..12) {
            0 => Term::Quotient(Box::new(shifted), 2),
            1 => Term::Remainder(Box::new(shifted), self.rng.i64(2..=3)),
            2 => Term::Sum(Box::new(Term::N), -1, Box::new(shifted)),
            3 | 4 => Term::Sum(Box::new(shifted), self.rng.i64(-1..=2), self.counter(depth)),
            _ => shifted,
        }
    }

    fn element(&mut self, depth: usize) -> Element {
        let array = self.rng.usize(0..ARRAYS);
        if array + 1 < ARRAYS {
            return Element { array, row: Term::Number(0), column: self.index(depth) };
        }
        let shift = Box::new(Term::Number(self.rng.i64(0..=2)));
        Element { array, row: self.index(depth), column: Term::Sum(self.counter(depth), 1, shift) }
    }
}

impl Term {
    fn at(&self, point: &[i64], n: i64) -> i64 {
        match self {
            Self::Number(number) => *number,
            Self::N => n,
            Self::Counter(depth) => point[*depth],
            Self::Sum(a, factor, b) => a.at(point, n) + factor * b.at(point, n),
            Self::Min(a, b) => a.at(point, n).min(b.at(point, n)),
            Self::Quotient(a, by) => a.at(point, n).div_euclid(*by),
            Self::Remainder(a, by) => a.at(point, n).rem_euclid(*by),
        }
    }
}

impl Trace {
    fn run(&mut self, steps: &[Step], point: &[i64], sizes: Sizes) {
        let value = |term: &Term| term.at(point, sizes.n);
        let address = |at: &Element| (at.array, value(&at.row) * sizes.row + value(&at.column));
        for step in steps {
            match step {
                Step::Assign { line, to, from } => {
                    for (writer, when) in
                        from.iter().filter_map(|at| self.last_writes.get(&address(at)))
                    {
                        let pair = (point.to_vec(), when.clone());
                        self.flows.entry((*writer, *line)).or_default().insert(pair);
                    }
                    self.firings.entry(*line).or_default().insert(point.to_vec());
                    self.last_writes.insert(address(to), (*line, point.to_vec()));
                }
                Step::Repeat(trips, body) => {
                    (0..value(trips)).for_each(|at| self.run(body, &[point, &[at]].concat(), sizes))
                }
                Step::IfPositive(test, body) if value(test) > 0 => self.run(body, point, sizes),
                Step::IfNonZero(test, body) if value(test) != 0 => self.run(body, point, sizes),
                Step::IfPositive(..) | Step::IfNonZero(..) => {}
            }
        }
    }
}

struct Builder {
    n: Poly,
    row: Poly,
    arrays: [BaseId; ARRAYS],
}

impl Builder {
    fn add(&self, nest: &mut Nest, steps: &[Step], counters: &[Poly]) {
        for step in steps {
            match step {
                Step::Assign { to, from, .. } => {
                    let load = |element: &Element| {
                        let subscript = self.subscript(nest, element, counters);
                        nest.load(self.arrays[element.array], subscript)
                    };
                    let operands: Vec<_> = from.iter().map(load).collect();
                    let (value, at) =
                        (nest.work(1.0, &operands), self.subscript(nest, to, counters));
                    nest.store(self.arrays[to.array], at, value);
                }
                Step::Repeat(trips, body) => {
                    let trips = self.poly(nest, trips, counters);
                    nest.repeat(trips, |nest, own| {
                        self.add(nest, body, &[counters, &[own]].concat())
                    });
                }
                Step::IfPositive(test, body) | Step::IfNonZero(test, body) => {
                    let test = self.poly(nest, test, counters);
                    let condition = match step {
                        Step::IfPositive(..) => Condition::AtLeastZero(test - 1),
                        _ => Condition::NonZero(test),
                    };
                    nest.provided(nest.index(), condition, |nest| self.add(nest, body, counters));
                }
            }
        }
    }

    fn subscript(&self, nest: &mut Nest, element: &Element, counters: &[Poly]) -> Poly {
        self.poly(nest, &element.row, counters) * &self.row
            + self.poly(nest, &element.column, counters)
    }

    fn poly(&self, nest: &mut Nest, term: &Term, counters: &[Poly]) -> Poly {
        let mut of = |term| self.poly(nest, term, counters);
        match term {
            Term::Number(number) => i128::from(*number).into(),
            Term::N => self.n.clone(),
            Term::Counter(depth) => counters[*depth].clone(),
            Term::Sum(a, factor, b) => of(a) + of(b) * i128::from(*factor),
            Term::Min(a, b) => {
                let (a, b) = (of(a), of(b));
                nest.symbols().min(a, b)
            }
            Term::Quotient(a, by) | Term::Remainder(a, by) => {
                let (a, by) = (of(a), i128::from(*by));
                let quotient = nest.symbols().quotient(a.clone(), by);
                if matches!(term, Term::Quotient(..)) { quotient } else { a - quotient * by }
            }
        }
    }
}
