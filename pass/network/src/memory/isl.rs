//! Describes accesses to isl, within a budget. Every question may go unanswered, and callers then assume
//! the worst, so running out of steps makes a network coarser and never wrong.

use super::subscripts::{Footprint, is_affine};
use crate::budget::Budget;
use crate::{Condition, Interval, LoopId, OUTER, Poly, Region, SymbolId, SymbolKind};
use isl_rs::{Context, LibISLError, Map, Set};
use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

const STEPS_PER_QUESTION: u64 = 60_000;
/// For each of a region's analyses: its cells, its tiles and its claims.
const STEPS_PER_ANALYSIS: u64 = 2_000_000;
const WIDEST_EXACT_REMAINDER: u32 = 12;
const MOST_QUANTIFIED: usize = 10;
/// With this many variables an operation takes twice as long, and the rest goes with their square.
const WIDE: usize = 10;

/// The steps of isl that are left to a caller.
pub struct Steps(pub u64);

impl Default for Steps {
    fn default() -> Self {
        Self(u64::MAX)
    }
}

impl Steps {
    /// No analysis takes more than half, which leaves some for the others.
    pub(crate) fn solve<T>(&mut self, analysis: impl FnOnce(&Solver) -> T) -> T {
        let solver = Solver::within(STEPS_PER_ANALYSIS.min(self.0 / 2));
        let result = analysis(&solver);
        self.0 = self.0.saturating_sub(solver.budget.spent());
        result
    }
}

pub(crate) struct Solver {
    /// What isl has read, or has failed to. These are dropped before their context.
    sets: RefCell<HashMap<String, Option<Set>>>,
    maps: RefCell<HashMap<String, Option<Map>>>,
    /// Of all those. Sets are combined, and then have each other's parameters.
    parameters: RefCell<BTreeSet<String>>,
    budget: Budget,
}

/// A set or a map in isl's syntax.
#[derive(Default)]
struct Written {
    text: String,
    parameters: BTreeSet<String>,
    quantified: usize,
}

/// Which executions of a statement a set describes.
#[derive(Clone, Copy)]
pub(crate) enum Executions {
    /// Any single one. All its symbols are parameters.
    One,
    /// Those that are sure to have happened in the current iteration of this loop.
    SureWithin(LoopId),
    /// The same, and only in earlier iterations of this loop's child, given second.
    SureBefore(LoopId, LoopId),
    /// All that any entry to the region could make, whatever its parameters.
    Ever,
    /// All that this entry to the region could make.
    ThisEntry,
}

impl Solver {
    fn within(steps: u64) -> Self {
        let (sets, maps, parameters) = Default::default();
        Self { sets, maps, parameters, budget: Budget::new(STEPS_PER_QUESTION, steps) }
    }

    /// The planner's limits bound the size of what there is to check.
    pub fn for_checking() -> Self {
        Self::within(u64::MAX)
    }

    pub fn ran_out(&self) -> bool {
        self.budget.ran_out()
    }

    pub fn context(&self) -> &Context {
        self.budget.context()
    }

    pub fn ask<T>(&self, question: impl FnOnce() -> Result<T, LibISLError>) -> Option<T> {
        self.budget.ask(question)
    }

    fn read_set(&self, written: Written) -> Option<Set> {
        let text = self.priced(written);
        let read = |text: &String| self.ask(|| Set::read_from_str(self.context(), text));
        self.sets.borrow_mut().entry(text).or_insert_with_key(read).as_ref()?.copy().ok()
    }

    fn read_map(&self, written: Written) -> Option<Map> {
        let text = self.priced(written);
        let read = |text: &String| self.ask(|| Map::read_from_str(self.context(), text));
        self.maps.borrow_mut().entry(text).or_insert_with_key(read).as_ref()?.copy().ok()
    }

    fn priced(&self, written: Written) -> String {
        let mut parameters = self.parameters.borrow_mut();
        parameters.extend(written.parameters);
        let variables = parameters.len() + written.quantified;
        self.budget.raise_price(1 + (variables.pow(2) / WIDE.pow(2)) as u64);
        written.text
    }

    /// `unit -> byte`: an over-approximation of what `footprint` touches in each unit.
    pub fn touched(&self, region: &Region, footprint: &Footprint) -> Option<Map> {
        self.touched_at(region, footprint, &[region.loops[OUTER].counter.into()])
    }

    /// The same, but a subscript such as `i & 7` is not taken to be anywhere once it has wrapped round.
    pub fn touched_exactly(&self, region: &Region, footprint: &Footprint) -> Option<Map> {
        let mut text = Text::new(region, |symbol| region.symbols[symbol].scope.is_none());
        text.exact_bits = WIDEST_EXACT_REMAINDER;
        self.read_map(text.relation(footprint, &[region.loops[OUTER].counter.into()], false)?)
    }

    /// As [`Self::touched`], for units that are known by other `coordinates` than their number.
    pub fn touched_at(
        &self,
        region: &Region,
        footprint: &Footprint,
        coordinates: &[Poly],
    ) -> Option<Map> {
        let mut text = Text::new(region, |symbol| region.symbols[symbol].scope.is_none());
        // How sizes relate to each other is dear to know, and seldom keeps two units apart.
        text.defines_fixed = false;
        // Nor does a test of data that is in no subscript.
        let symbols = &region.symbols;
        let own = symbols.closure(footprint.polys().chain(coordinates).flat_map(Poly::symbols));
        let is_other_data = |it: &SymbolId| {
            symbols[*it].kind == SymbolKind::Opaque
                && symbols[*it].scope.is_some()
                && !own.contains(it)
        };
        let mut footprint = footprint.clone();
        (footprint.conditions)
            .retain(|it| !symbols.closure(it.poly().symbols()).iter().any(is_other_data));
        self.read_map(text.relation(&footprint, coordinates, false)?)
    }

    /// `coordinates -> byte`, over the executions of the footprint's statement. It may be too large.
    pub fn relation(
        &self,
        region: &Region,
        footprint: &Footprint,
        coordinates: &[Poly],
    ) -> Option<Map> {
        let text = Text::new(region, |symbol| region.symbols[symbol].scope.is_none());
        self.read_map(text.relation(footprint, coordinates, false)?)
    }

    /// `iteration -> byte`, for [`super::flow`]. If `sure`, it is exact up to any unit that runs.
    pub fn by_iteration(&self, region: &Region, footprint: &Footprint, sure: bool) -> Option<Map> {
        let mut text = Text::new(region, |symbol| region.symbols[symbol].scope.is_none());
        text.has_run = Some(region.loops[OUTER].counter);
        let counters = region.counters(region.loop_of(footprint.statement));
        let counters: Vec<Poly> = counters.into_iter().map(Poly::from).collect();
        self.read_map(text.relation(footprint, &counters, sure)?)
    }

    /// One that has no parameters.
    pub fn constant_map(&self, text: &str) -> Option<Map> {
        self.read_map(Written { text: text.into(), ..Default::default() })
    }

    /// The bytes of `footprint`. The `Sure` sets are exact or `None`; the others may be too large.
    pub fn bytes(
        &self,
        region: &Region,
        footprint: &Footprint,
        executions: Executions,
    ) -> Option<Set> {
        let shared = |symbol: SymbolId| match (executions, region.symbols[symbol].scope) {
            (Executions::One, _) => true,
            (Executions::Ever, _) => false,
            (Executions::ThisEntry, scope) => scope.is_none(),
            (Executions::SureWithin(level) | Executions::SureBefore(level, _), scope) => {
                scope.is_none_or(|scope| region.encloses(scope, level))
            }
        };
        let mut text = Text::new(region, shared);
        let (sure, before) = match executions {
            Executions::SureWithin(_) => (true, None),
            Executions::SureBefore(_, child) => (true, Some(child)),
            _ => (false, None),
        };
        text.describe(footprint, sure)?;
        if let Some(child) = before {
            text.affine(&region.loops[child].counter.into());
            let counter = region.loops[child].counter;
            text.parameters.insert(counter.to_string());
            text.constraints.push(format!("own_{counter} < {counter}"));
        }
        let text = text.finish(sure, &tuple(footprint))?;
        self.read_set(text)
    }

    pub fn subtract(&self, from: Set, what: &Set) -> Option<Set> {
        self.ask(|| from.subtract(what.copy()?)?.coalesce())
    }

    pub fn is_empty(&self, set: &Set) -> Option<bool> {
        self.ask(|| set.is_empty())
    }

    pub fn are_disjoint(&self, a: &Set, b: &Set) -> Option<bool> {
        self.ask(|| a.copy()?.intersect(b.copy()?)?.is_empty())
    }
}

fn tuple(footprint: &Footprint) -> String {
    let rows: String = (0..footprint.dimensions).map(|row| format!("row{row}, ")).collect();
    format!("[{rows}byte]")
}

/// A set in isl's notation. Shared symbols are parameters, and the others are quantified.
struct Text<'a, Shared> {
    region: &'a Region,
    shared: Shared,
    defines_fixed: bool,
    /// isl is slow with wide remainders. One bit tells red from black.
    exact_bits: u32,
    /// A counter that is known to have taken every value below its current one.
    has_run: Option<SymbolId>,
    used: BTreeSet<SymbolId>,
    parameters: BTreeSet<String>,
    quantified: BTreeSet<String>,
    constraints: Vec<String>,
}

impl<'a, Shared: Fn(SymbolId) -> bool> Text<'a, Shared> {
    fn new(region: &'a Region, shared: Shared) -> Self {
        let (used, parameters, quantified, constraints) = Default::default();
        Self {
            region,
            shared,
            defines_fixed: true,
            exact_bits: 1,
            has_run: None,
            used,
            parameters,
            quantified,
            constraints,
        }
    }

    fn relation(
        mut self,
        footprint: &Footprint,
        coordinates: &[Poly],
        sure: bool,
    ) -> Option<Written> {
        self.describe(footprint, sure)?;
        let names: Vec<String> = (0..coordinates.len()).map(|index| format!("i{index}")).collect();
        for (name, coordinate) in names.iter().zip(coordinates) {
            let coordinate = self.affine(coordinate);
            self.constraints.push(format!("{name} = {coordinate}"));
        }
        self.finish(sure, &format!("[{}] -> {}", names.join(", "), tuple(footprint)))
    }

    fn affine(&mut self, poly: &Poly) -> String {
        let mut text = String::from("(0");
        for (monomial, factor) in poly.terms() {
            text += &format!(" + {factor}");
            if monomial.is_empty() {
                continue;
            }
            self.used.extend(monomial);
            let name = monomial.iter().map(ToString::to_string).collect::<Vec<_>>().join("_");
            if monomial.iter().all(|&symbol| (self.shared)(symbol)) {
                text += &format!("*{name}");
                self.parameters.insert(name);
            } else {
                text += &format!("*own_{name}");
                self.quantified.insert(format!("own_{name}"));
            }
        }
        text + ")"
    }

    fn describe(&mut self, footprint: &Footprint, sure: bool) -> Option<()> {
        if sure && !footprint.exact {
            return None;
        }
        if let Some(rows) = &footprint.rows {
            for (index, row) in rows.iter().enumerate() {
                let row = self.affine(row);
                self.constraints.push(format!("row{index} = {row}"));
            }
            let (column, size) = (self.affine(&footprint.column), self.affine(&footprint.size));
            self.constraints.push(format!("{column} <= byte < {column} + {size}"));
        }
        for condition in &footprint.conditions {
            let (poly, relation) = match condition {
                Condition::AtLeastZero(poly) => (poly, ">="),
                Condition::Zero(poly) => (poly, "="),
                Condition::NonZero(poly) => (poly, "!="),
            };
            if is_affine(&self.region.symbols, poly) {
                let poly = self.affine(poly);
                self.constraints.push(format!("{poly} {relation} 0"));
            } else if sure {
                return None;
            }
        }
        // A loop that runs no iteration touches nothing, even if its counter is in no subscript.
        for id in self.region.enclosing(self.region.loop_of(footprint.statement)) {
            let counter = self.region.loops[id].counter;
            if !(self.shared)(counter) && id != OUTER {
                self.affine(&counter.into());
            }
        }
        Some(())
    }

    /// Adds what is known of each symbol. `None` if the set must be `sure` and one is not pinned.
    fn finish(mut self, sure: bool, tuple: &str) -> Option<Written> {
        let symbols = &self.region.symbols;
        for symbol in symbols.closure(self.used.clone().into_iter()) {
            let own = !(self.shared)(symbol);
            if sure
                && !own
                && matches!(symbols[symbol].kind, SymbolKind::Opaque | SymbolKind::Counter { .. })
            {
                continue;
            }
            let pinned = self.define(symbol) || self.has_run == Some(symbol);
            if sure && own && !pinned {
                return None;
            }
        }
        if self.quantified.len() > MOST_QUANTIFIED {
            return None;
        }
        let list = |names: &BTreeSet<String>| names.iter().cloned().collect::<Vec<_>>().join(", ");
        let mut body = self.constraints.join(" and ");
        if body.is_empty() {
            body = "true".into();
        } else if !self.quantified.is_empty() {
            body = format!("exists ({} : {body})", list(&self.quantified));
        }
        let text = format!("[{}] -> {{ {tuple} : {body} }}", list(&self.parameters));
        Some(Written { text, quantified: self.quantified.len(), parameters: self.parameters })
    }

    /// True if the symbol really takes every value that the constraints allow.
    fn define(&mut self, symbol: SymbolId) -> bool {
        let symbols = &self.region.symbols;
        let name = self.affine(&symbol.into());
        let Interval { low, high } = symbols[symbol].range;
        for (end, relation) in [(low, ">="), (high, "<=")] {
            // The ends of a type say nothing, and their products need long arithmetic.
            if end.abs() < 1 << 24 {
                self.constraints.push(format!("{name} {relation} {end}"));
            }
        }
        let kind = &symbols[symbol].kind;
        let is_wanted = self.defines_fixed || symbols[symbol].scope.is_some();
        if !is_wanted || !kind.operands().all(|poly| is_affine(symbols, poly)) {
            return false;
        }
        let operands: Vec<String> = kind.operands().map(|poly| self.affine(poly)).collect();
        let (definition, pinned) = match (kind, operands.as_slice()) {
            (SymbolKind::Counter { .. }, [last]) => {
                let exact = symbols[symbol].scope.is_some_and(|id| self.region.loops[id].exact);
                (format!("{name} <= {last}"), exact)
            }
            (SymbolKind::Min(..), [a, b]) => (format!("{name} = min({a}, {b})"), true),
            (SymbolKind::Max(..), [a, b]) => (format!("{name} = max({a}, {b})"), true),
            (SymbolKind::Quotient(_, by), [value]) => {
                (format!("0 <= {value} - {by}*{name} < {by}"), true)
            }
            (&SymbolKind::Wrapped { bits, .. }, [value]) if bits <= self.exact_bits => {
                (format!("({value} - {name}) mod {} = 0", 1 << bits), true)
            }
            (SymbolKind::Wrapped { .. }, [value]) => {
                let reach = kind.operands().map(|poly| symbols.range(poly)).next();
                let ways = [
                    reach.is_none_or(|reach| reach.low < low).then(|| format!("{value} < {low}")),
                    reach
                        .is_none_or(|reach| reach.high > high)
                        .then(|| format!("{value} > {high}")),
                    Some(format!("{name} = {value}")),
                ];
                (
                    format!("({})", ways.into_iter().flatten().collect::<Vec<_>>().join(" or ")),
                    false,
                )
            }
            _ => return false,
        };
        self.constraints.push(definition);
        pinned
    }
}
