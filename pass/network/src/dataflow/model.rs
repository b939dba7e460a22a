//! A region as it runs from the start of its loop, and what is left for questions on it.

use super::{Alternatives, Case, Isl, Source, Variable};
use crate::budget::Budget;

use crate::{
    BlockId, Condition, Extent, LoopId, OUTER, Poly, Region, StmtId, SymbolId, SymbolKind, Symbols,
    Use,
};
use cranelift_entity::SecondaryMap;
use isl_rs::{Context, DimType, Map, Set};
use std::collections::{BTreeMap, HashMap};

/// Several times what the planner allows, as a last write is dearer to find than an overlap.
const STEPS_PER_QUESTION: u64 = 400_000;
const STEPS_PER_REGION: u64 = 6_000_000;

/// With a larger factor, as in a hash, a wide value is meant to wrap round.
const MOST_FACTOR: i128 = 1 << 26;

/// Something known exactly, or else over-approximated.
pub(super) struct Known<T> {
    pub value: T,
    pub exact: bool,
}

pub(super) struct Model<'a> {
    pub region: Region,
    pub source: &'a Source,
    pub lasts: SecondaryMap<LoopId, Option<Poly>>,
    pub variables: BTreeMap<LoopId, Variable>,
    pub conditions: SecondaryMap<BlockId, Alternatives>,
    pub choices: BTreeMap<(StmtId, StmtId), Alternatives>,
    /// The byte offsets and the size of each access that has them.
    pub extents: BTreeMap<Use, (Vec<Case>, Poly)>,
    /// The parameters for which subscripts stay inside their rows.
    pub assumed: Option<Set>,
    /// Last, as it must outlive every set.
    pub budget: Budget,
}

impl<'a> Model<'a> {
    pub fn new(mut region: Region, source: &'a Source) -> Self {
        let mut symbols = std::mem::take(&mut region.symbols);
        let (values, passed) = (source.values.clone(), passed_tests(&region));
        let mut binder = Binder { symbols: &mut symbols, values, bound: HashMap::new() };
        passed.iter().for_each(|test| binder.take_as_true(test));

        let mut lasts = SecondaryMap::new();
        for (id, data) in region.loops.iter() {
            let own = binder.symbols[data.counter].kind.operands().next();
            let last = source.lasts.get(&id).or(own).cloned();
            lasts[id] = last.map(|last| binder.poly(&last, false));
        }
        let mut conditions = SecondaryMap::new();
        for (id, block) in region.blocks.iter() {
            let own = block.conditions.iter().filter(|test| !passed.contains(test));
            let own = vec![own.cloned().collect()];
            conditions[id] = binder.alternatives(source.conditions.get(&id).unwrap_or(&own));
        }
        let choices = source.choices.iter().map(|(&key, ways)| (key, binder.alternatives(ways)));
        let choices = choices.collect();
        let mut extents = BTreeMap::new();
        for (statement, data) in region.statements.iter() {
            for (index, access) in data.accesses.iter().enumerate() {
                let used = Use { statement, index };
                let own = access.extent.as_ref().map(|Extent { offset, size, .. }| {
                    (vec![Case { conditions: Vec::new(), value: offset.clone() }], size.clone())
                });
                let Some((cases, size)) = source.extents.get(&used).or(own.as_ref()) else {
                    continue;
                };
                let cases = cases.iter().map(|case| Case {
                    conditions: binder.conditions(&case.conditions),
                    value: binder.poly(&case.value, false),
                });
                extents.insert(used, (cases.collect(), binder.poly(size, false)));
            }
        }
        let mut variables = source.variables.clone();
        for variable in variables.values_mut() {
            variable.start = binder.poly(&variable.start, false);
        }
        region.symbols = symbols;
        let budget = Budget::new(STEPS_PER_QUESTION, STEPS_PER_REGION);
        Self {
            region,
            source,
            lasts,
            variables,
            conditions,
            choices,
            extents,
            assumed: None,
            budget,
        }
    }

    pub fn ask<T>(&self, question: impl FnOnce() -> Isl<T>) -> Option<T> {
        self.budget.ask(question)
    }

    pub fn context(&self) -> &Context {
        self.budget.context()
    }

    /// The region is a sequence of nests, and its loop is not the source's.
    pub fn is_sequence(&self) -> bool {
        self.region.is_sequence()
    }

    pub fn is_endless(&self) -> bool {
        self.lasts[OUTER].is_none() && !self.is_sequence()
    }

    pub fn block_of(&self, statement: StmtId) -> BlockId {
        self.region.statements[statement].block
    }

    /// `iteration of from -> iteration of to`, the same in the loops around both.
    pub fn alongside(&self, from: LoopId, to: LoopId) -> Isl<Map> {
        let (from, to) = (self.region.nest(from), self.region.nest(to));
        let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
        (0..shared as i32).try_fold(self.universe(from.len(), to.len())?, |map, at| {
            map.equate(DimType::In, at, DimType::Out, at)
        })
    }

    pub fn universe(&self, inputs: usize, outputs: usize) -> Isl<Map> {
        Map::read_from_str(self.context(), "{ [] -> [] }")?
            .add_dims(DimType::In, inputs as u32)?
            .add_dims(DimType::Out, outputs as u32)
    }

    /// Whether an access touches all the bytes of its extent.
    pub fn is_exact(&self, used: Use) -> bool {
        let own = used.access(&self.region).extent.as_ref();
        self.source.extents.contains_key(&used) || own.is_some_and(|extent| extent.exact)
    }

    /// Whether its statement is sure to touch all that it may, as a complete `fread` is.
    pub fn is_covered(&self, used: Use) -> bool {
        let own = used.access(&self.region);
        let accesses = self.region.statements[used.statement].accesses.iter().enumerate();
        let twins =
            accesses.filter(|(_, other)| (other.base, other.writes) == (own.base, own.writes));
        let mut twins = twins.map(|(index, _)| Use { index, ..used });
        !self.is_exact(used)
            && twins.any(|twin| {
                self.is_exact(twin) && self.extents.get(&twin) == self.extents.get(&used)
            })
    }

    /// Whether an access may touch other bytes in another iteration of the outermost loop.
    pub fn moves_with_unit(&self, used: Use) -> bool {
        let cases = self.extents.get(&used).into_iter().flat_map(|(cases, _)| cases);
        let symbols = self.region.symbols.closure(cases.flat_map(|case| case.value.symbols()));
        symbols.contains(&self.region.loops[OUTER].counter) && !self.is_sequence()
    }
}

/// The tests of the region's exits. Every unit but the last passes them.
fn passed_tests(region: &Region) -> Vec<Condition> {
    let blocks = region.blocks.values().filter(|b| b.within == OUTER && b.controls.is_empty());
    blocks.flat_map(|block| block.conditions.iter().cloned()).collect()
}

/// Puts known values in the place of symbols.
struct Binder<'a> {
    symbols: &'a mut Symbols,
    values: BTreeMap<SymbolId, Poly>,
    bound: HashMap<(SymbolId, bool), Poly>,
}

impl Binder<'_> {
    /// A test that a read was complete tells how much it wrote.
    fn take_as_true(&mut self, test: &Condition) {
        let Condition::Zero(poly) = test else { return };
        let Some(count) = poly.symbols().find(|&s| self.symbols[s].scope.is_some()) else { return };
        let (factor, rest) = poly.divide(&count.into());
        let is_counter = matches!(self.symbols[count].kind, SymbolKind::Counter { .. });
        if let Some(sign @ (1 | -1)) = factor.as_constant()
            && self.symbols.scope(&rest).is_none()
            && !is_counter
        {
            let value = self.poly(&(rest * -sign), false);
            self.values.insert(count, value);
        }
    }

    fn alternatives(&mut self, ways: &Alternatives) -> Alternatives {
        ways.iter().map(|way| self.conditions(way)).collect()
    }

    fn conditions(&mut self, conditions: &[Condition]) -> Vec<Condition> {
        let bind = |condition: &Condition| {
            let poly = self.poly(condition.poly(), true);
            match condition {
                Condition::AtLeastZero(_) => Condition::AtLeastZero(poly),
                Condition::Zero(_) => Condition::Zero(poly),
                Condition::NonZero(_) => Condition::NonZero(poly),
            }
        };
        conditions.iter().map(bind).collect()
    }

    /// Wide values do not wrap round, unless they are `compared` or divided as unsigned: that is
    /// how LLVM tests both ends of a range at once.
    fn poly(&mut self, poly: &Poly, compared: bool) -> Poly {
        poly.terms().fold(Poly::default(), |sum, (monomial, factor)| {
            let factors = monomial.iter().map(|&symbol| self.symbol(symbol, compared));
            sum + factors.fold(Poly::from(factor), |product, factor| product * factor)
        })
    }

    fn symbol(&mut self, symbol: SymbolId, compared: bool) -> Poly {
        if let Some(known) = self.bound.get(&(symbol, compared)) {
            return known.clone();
        }
        self.bound.insert((symbol, compared), symbol.into());
        let kind = self.symbols[symbol].kind.clone();
        let value = match (self.values.get(&symbol).cloned(), kind) {
            (Some(value), _) => self.poly(&value, compared),
            (_, SymbolKind::Opaque | SymbolKind::Counter { .. }) => symbol.into(),
            (_, SymbolKind::Min(a, b)) => {
                let (a, b) = (self.poly(&a, compared), self.poly(&b, compared));
                // The lifter caps a bound just short of its type's end, for a guard to check.
                let is_cap = |poly: &Poly| poly.as_constant().is_some_and(|cap| cap > 1 << 30);
                match (is_cap(&a), is_cap(&b)) {
                    (true, false) => b,
                    (false, true) => a,
                    _ => self.symbols.min(a, b),
                }
            }
            (_, SymbolKind::Max(a, b)) => {
                let (a, b) = (self.poly(&a, compared), self.poly(&b, compared));
                self.symbols.max(a, b)
            }
            (_, SymbolKind::Quotient(value, divisor)) => {
                let value = self.poly(&value, compared || self.symbols.scope(&value).is_some());
                self.symbols.quotient(value, divisor)
            }
            (_, SymbolKind::Wrapped { value, bits, signed }) => {
                let value = self.poly(&value, compared);
                self.wrapped(value, bits, signed, compared)
            }
        };
        self.bound.insert((symbol, compared), value.clone());
        value
    }

    fn wrapped(&mut self, value: Poly, bits: u32, signed: bool, compared: bool) -> Poly {
        let (all, range) = (crate::Interval::of_type(bits, signed), self.symbols.range(&value));
        if all.contains(range) {
            value
        } else if bits < 32 {
            let turns = self.symbols.quotient(value.clone() - all.low, 1 << bits);
            value - turns * (1i128 << bits)
        } else if value.terms().any(|(_, factor)| factor.abs() > MOST_FACTOR) {
            let scope = self.symbols.scope(&value);
            self.symbols.opaque(all, scope).into()
        } else if compared && !signed && range.low < 0 {
            self.symbols.wrapped(value, bits, signed)
        } else {
            value
        }
    }
}
