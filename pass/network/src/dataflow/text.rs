//! Writes polynomials and conditions in isl's notation. Unlike the planner's sets, these have the
//! counters as their dimensions and only the program's own values as parameters.

use super::Isl;
use super::model::{Known, Model};
use crate::memory::subscripts::is_affine;
use crate::{BlockId, Condition, Interval, OUTER, Poly, SymbolId, SymbolKind};
use isl_rs::{DimType, Map, Set};
use std::collections::BTreeSet;

/// Parameters are taken to be smaller than this, and larger bounds say no more than a type does.
const MODEST: i128 = 1 << 24;
const MOST_APPROXIMATE_PIECES: i32 = 4;
/// isl counts a step the same however many variables it has, and however long its numbers are.
const MOST_QUANTIFIED: usize = 10;
const MOST_DIVISOR: i128 = 1 << 16;

pub(super) fn tuple(counters: &[SymbolId]) -> String {
    format!("[{}]", list(counters))
}

pub(super) fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// The product of symbols that a parameter stands for.
pub(super) fn parameter(name: &str) -> Poly {
    let symbols = name.split('_').filter_map(|symbol| symbol.strip_prefix('s')?.parse().ok());
    Poly::term(symbols.map(SymbolId::from_u32).collect(), 1)
}

pub(super) fn parameter_names(set: &Set) -> Isl<Vec<String>> {
    let names = (0..set.dim(DimType::Param)? as u32).map(|at| set.get_dim_name(DimType::Param, at));
    names.map(|name| name.map(String::from)).collect()
}

/// The parameters of `set`, each in `range`.
pub(super) fn parameters_in(model: &Model, set: &Set, range: Interval) -> Isl<Set> {
    let names = parameter_names(set)?;
    let bounds = names.iter().map(|name| format!(" and {} <= {name} <= {}", range.low, range.high));
    let text = format!("[{}] -> {{ : true{} }}", list(&names), bounds.collect::<String>());
    Set::read_from_str(model.context(), &text)
}

/// What is known of the parameters of `set` wherever the region runs.
pub(super) fn context_of(model: &Model, set: &Set) -> Isl<Set> {
    let mut text = Text::new(model, &[]);
    for name in parameter_names(set)? {
        text.term(&parameter(&name));
    }
    text.set("[]")?.value.params()
}

impl Model<'_> {
    /// The iterations in which `block` runs.
    pub(super) fn domain(&self, block: BlockId) -> Isl<Known<Set>> {
        let text = Text::within(self, block);
        text.set(&tuple(&self.region.counters(self.region.blocks[block].within)))
    }
}

pub(super) struct Text<'a> {
    model: &'a Model<'a>,
    /// The symbols that are dimensions, or are already defined.
    defined: BTreeSet<SymbolId>,
    parameters: BTreeSet<String>,
    quantified: Vec<String>,
    constraints: Vec<String>,
    wraps: bool,
    pub exact: bool,
}

impl<'a> Text<'a> {
    pub fn new(model: &'a Model, dimensions: &[SymbolId]) -> Self {
        let (parameters, quantified, constraints) = Default::default();
        let defined = dimensions.iter().copied().collect();
        Self { model, defined, parameters, quantified, constraints, wraps: false, exact: true }
    }

    /// Starts with the iterations in which `block` runs.
    pub fn within(model: &'a Model, block: BlockId) -> Self {
        let innermost = model.region.blocks[block].within;
        let mut text = Self::new(model, &model.region.counters(innermost));
        for id in model.region.nest(innermost) {
            let data = &model.region.loops[id];
            let most = Poly::from(model.region.symbols[data.counter].range.high);
            let most = Some(most).filter(|most| most.constant_term() < MODEST);
            // What the outermost loop leaves undone changes nothing that it has done.
            let is_exact = data.exact || id == OUTER;
            text.exact &= is_exact;
            text.require(format!("{} >= 0", data.counter));
            for last in model.lasts[id].iter().chain(most.iter().filter(|_| {
                model.lasts[id].as_ref().is_none_or(|last| !is_exact || !is_static(model, last))
            })) {
                let last = text.term(last);
                text.require(format!("{} <= {last}", data.counter));
            }
        }
        let lists = model.conditions[block].iter().map(|list| text.all_of(list)).collect();
        text.require_any(lists);
        text
    }

    pub fn require(&mut self, constraint: String) {
        self.constraints.push(constraint);
    }

    pub fn require_any(&mut self, alternatives: Vec<String>) {
        self.require(match alternatives.is_empty() {
            true => "false".into(),
            false => format!("(({}))", alternatives.join(") or (")),
        });
    }

    pub fn all_of(&mut self, conditions: &[Condition]) -> String {
        let mut text = String::from("0 = 0");
        for condition in conditions {
            if !is_static(self.model, condition.poly()) {
                self.exact = false;
                continue;
            }
            let relation = match condition {
                Condition::AtLeastZero(_) => ">=",
                Condition::Zero(_) => "=",
                Condition::NonZero(_) => "!=",
            };
            text += &format!(" and {} {relation} 0", self.term(condition.poly()));
        }
        text
    }

    /// A variable of which nothing is known yet.
    pub fn unknown(&mut self) -> String {
        self.quantified.push(format!("q{}", self.quantified.len()));
        self.quantified[self.quantified.len() - 1].clone()
    }

    pub fn term(&mut self, poly: &Poly) -> String {
        let symbols = &self.model.region.symbols;
        if !is_affine(symbols, poly) || !poly.is_tame() {
            self.exact = false;
            return self.unknown();
        }
        let mut text = format!("({}", poly.constant_term());
        for (monomial, factor) in poly.terms().filter(|(monomial, _)| !monomial.is_empty()) {
            let name = monomial.iter().map(ToString::to_string).collect::<Vec<_>>().join("_");
            text += &format!(" + {factor}*{name}");
            if let &[symbol] = monomial {
                self.define(symbol);
            } else if self.parameters.insert(name.clone()) {
                self.bound(&name, symbols.range(&Poly::term(monomial.to_vec(), 1)));
            }
        }
        text + ")"
    }

    fn bound(&mut self, name: &str, range: Interval) {
        for (end, relation) in [(range.low, ">="), (range.high, "<=")] {
            if end.abs() < MODEST {
                self.require(format!("{name} {relation} {end}"));
            }
        }
    }

    fn define(&mut self, symbol: SymbolId) {
        if !self.defined.insert(symbol) {
            return;
        }
        let (data, name) = (&self.model.region.symbols[symbol], symbol.to_string());
        if data.kind == SymbolKind::Opaque && data.scope.is_none() {
            self.bound(&name, data.range);
            self.parameters.insert(name);
            return;
        }
        self.quantified.push(name.clone());
        let is_too_much = self.quantified.len() > MOST_QUANTIFIED
            || matches!(data.kind, SymbolKind::Quotient(_, by) if by > MOST_DIVISOR);
        let definition = match if is_too_much { &SymbolKind::Opaque } else { &data.kind } {
            SymbolKind::Opaque | SymbolKind::Counter { .. } => {
                self.exact = false;
                return self.bound(&name, data.range);
            }
            SymbolKind::Min(a, b) => format!("{name} = min({}, {})", self.term(a), self.term(b)),
            SymbolKind::Max(a, b) => format!("{name} = max({}, {})", self.term(a), self.term(b)),
            SymbolKind::Quotient(value, by) => {
                format!("0 <= {} - {by}*{name} < {by}", self.term(value))
            }
            SymbolKind::Wrapped { value, bits, .. } => {
                self.wraps = true;
                let (value, turn) = (self.term(value), 1i128 << bits);
                format!("({name} = {value} >= 0 or {name} - {turn} = {value} < 0)")
            }
        };
        self.require(definition);
    }

    fn finish(&self, space: &str) -> String {
        let mut body = format!("0 = 0 and {}", self.constraints.join(" and "));
        if self.constraints.is_empty() {
            body = "true".into();
        } else if !self.quantified.is_empty() {
            body = format!("exists ({} : {body})", list(&self.quantified));
        }
        format!("[{}] -> {{ {space} : {body} }}", list(&self.parameters))
    }

    fn simplify(&self, mut set: Set) -> Isl<Set> {
        if self.wraps {
            let modest = parameters_in(self.model, &set, Interval::new(-MODEST, MODEST))?;
            set = set.gist_params(modest)?;
        }
        if let Some(assumed) = &self.model.assumed {
            set = set.intersect_params(assumed.copy()?)?;
        }
        if !self.exact {
            set = coarse(set)?;
        }
        set.detect_equalities()?.coalesce()
    }

    pub fn set(self, space: &str) -> Isl<Known<Set>> {
        let set = Set::read_from_str(self.model.context(), &self.finish(space))?;
        Ok(Known { value: self.simplify(set)?, exact: self.exact })
    }

    pub fn map(self, from: &str, to: &str) -> Isl<Known<Map>> {
        let map =
            Map::read_from_str(self.model.context(), &self.finish(&format!("{from} -> {to}")))?;
        Ok(Known { value: self.simplify(map.wrap()?)?.unwrap()?, exact: self.exact })
    }
}

/// A larger and simpler set. Detail in an approximation costs much and says little.
pub(super) fn coarse(set: Set) -> Isl<Set> {
    let set = set.remove_divs()?.coalesce()?;
    if set.n_basic_set()? > MOST_APPROXIMATE_PIECES { set.simple_hull()?.to_set() } else { Ok(set) }
}

/// Whether isl can be told the value of `poly`.
pub(super) fn is_static(model: &Model, poly: &Poly) -> bool {
    let symbols = &model.region.symbols;
    let is_known = |symbol: SymbolId| match &symbols[symbol].kind {
        SymbolKind::Opaque => symbols[symbol].scope.is_none(),
        SymbolKind::Counter { .. } => true,
        kind => kind.operands().all(|operand| is_static(model, operand)),
    };
    is_affine(symbols, poly) && poly.is_tame() && poly.symbols().all(is_known)
}
