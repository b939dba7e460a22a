//! Gives integers and addresses as formulas in the loops' counters and the program's variables.
//!
//! The lifter's polynomials must hold at any entry to the region, and stop where scalar evolution
//! does. These are for a run from the loop's start, and go on through signed division and through
//! choices, which split a formula into cases.

use super::names;
use crate::lift::Lifted;
use crate::llvm::{Analyses, Block, Loop, Opcode, Scev, ScevKind, Value};
use kpn_network::dataflow::{Alternatives, Case};
use kpn_network::{Interval, Poly, SymbolId, Symbols};
use std::collections::{BTreeMap, HashMap};

/// Of one formula, or of one block's conditions.
pub(super) const MOST_CASES: usize = 16;
const MOST_DEPTH: u32 = 64;
/// Expressions looked at for one region.
const MOST_STEPS: u32 = 100_000;

pub(super) struct Formulas<'a> {
    pub lifted: &'a Lifted,
    /// Of the region function.
    pub own: &'a Analyses,
    pub host: &'a Analyses,
    pub symbols: &'a mut Symbols,
    pub counters: HashMap<Loop, SymbolId>,
    pub parameters: BTreeMap<SymbolId, String>,
    /// When each block runs, as far as [`super::paths`] has found it.
    pub reached: HashMap<Block, Option<Alternatives>>,
    leaves: HashMap<Value, SymbolId>,
    /// The pointer that addresses count from.
    origin: Option<Value>,
    depth: u32,
    steps: u32,
}

/// Where a value is used.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub analyses: &'a Analyses,
    pub within: Option<Loop>,
}

fn always(value: impl Into<Poly>) -> Vec<Case> {
    vec![Case { conditions: Vec::new(), value: value.into() }]
}

pub(super) fn only(cases: Vec<Case>) -> Option<Poly> {
    let [case] = <[Case; 1]>::try_from(cases).ok()?;
    Some(case.value)
}

/// `operation` on each pair of cases.
fn pairs(
    left: &[Case],
    right: &[Case],
    mut operation: impl FnMut(Poly, Poly) -> Poly,
) -> Option<Vec<Case>> {
    let mut cases = Vec::new();
    for (a, b) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
        if let Some(conditions) = super::paths::both(&a.conditions, &b.conditions) {
            let value = Some(operation(a.value.clone(), b.value.clone())).filter(Poly::is_tame)?;
            cases.push(Case { conditions, value });
        }
    }
    (cases.len() <= MOST_CASES).then_some(cases)
}

impl<'a> Formulas<'a> {
    pub fn new(
        lifted: &'a Lifted,
        [own, host]: [&'a Analyses; 2],
        symbols: &'a mut Symbols,
        counters: HashMap<Loop, SymbolId>,
    ) -> Self {
        // Where it can, a value keeps its symbol, whose range reflects the tests before the loop.
        let mut leaves = HashMap::new();
        for (&symbol, &value) in BTreeMap::from_iter(&lifted.symbols) {
            let argument = lifted.boundary.argument(value);
            if argument.is_none_or(|argument| !lifted.boundary.carried.contains(&argument)) {
                leaves.entry(argument.unwrap_or(value)).or_insert(symbol);
            }
        }
        let (parameters, reached, origin, depth, steps) = Default::default();
        Self {
            lifted,
            own,
            host,
            symbols,
            counters,
            parameters,
            reached,
            leaves,
            origin,
            depth,
            steps,
        }
    }

    /// Inside a block of the region function or of its host.
    pub fn scope(&self, block: Block) -> Scope<'a> {
        let analyses = if block.function() == self.lifted.function { self.own } else { self.host };
        Scope { analyses, within: analyses.loop_for(block) }
    }

    /// The bytes from `origin` to `pointer`.
    pub fn offset(&mut self, pointer: Value, origin: Value, scope: Scope) -> Option<Vec<Case>> {
        self.origin = Some(origin);
        let cases = self.congruent(pointer, scope);
        self.origin = None;
        cases
    }

    pub fn value(&mut self, value: Value, signed: bool, scope: Scope) -> Option<Vec<Case>> {
        self.exact(scope.analyses.scev(value, scope.within)?, signed, scope)
    }

    /// What a fixed symbol of the region stands for.
    pub fn fixed(&mut self, value: Value) -> Option<Poly> {
        value.ty().int_bits()?;
        only(self.value(value, true, Scope { analyses: self.own, within: None })?)
    }

    pub fn exact(&mut self, scev: Scev, signed: bool, scope: Scope) -> Option<Vec<Case>> {
        let bits = scope.analyses.bits(scev);
        let (all, mut cases) = (Interval::of_type(bits, signed), self.ring(scev, scope)?);
        for Case { value, .. } in &mut cases {
            if let Some(constant) = value.as_constant() {
                *value = ((constant - all.low).rem_euclid(1 << bits) + all.low).into();
            } else if !all.contains(self.symbols.range(value)) {
                *value = self.symbols.wrapped(value.clone(), bits, signed);
            }
        }
        Some(cases)
    }

    fn congruent(&mut self, value: Value, scope: Scope) -> Option<Vec<Case>> {
        self.ring(scope.analyses.scev(value, scope.within)?, scope)
    }

    /// Right but for multiples of 2^bits.
    fn ring(&mut self, scev: Scev, scope: Scope) -> Option<Vec<Case>> {
        (scope.analyses.bits(scev) <= 64)
            .then(|| self.nested(|this| this.translate(scev, scope)))?
    }

    /// One step deeper into an expression, if the budget allows it.
    pub fn nested<T>(&mut self, step: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth == MOST_DEPTH || self.steps == MOST_STEPS {
            return None;
        }
        (self.depth, self.steps) = (self.depth + 1, self.steps + 1);
        let found = step(self);
        self.depth -= 1;
        found
    }

    fn translate(&mut self, scev: Scev, scope: Scope) -> Option<Vec<Case>> {
        use ScevKind::*;
        let (kind, operands) = (scev.kind(), scev.operands());
        match (kind, &operands[..]) {
            (Constant, _) => Some(always(scope.analyses.range(scev, true).low)),
            (Unknown, _) => self.unknown(scev.value()?, scope),
            (Truncate, &[value]) => self.ring(value, scope),
            (ZeroExtend | SignExtend, &[value]) => self.exact(value, kind == SignExtend, scope),
            (UnsignedDivide, &[value, divisor]) => {
                let divisor = only(self.exact(divisor, false, scope)?)?.as_constant()?;
                let cases = self.exact(value, false, scope).filter(|_| divisor > 0)?;
                pairs(&cases, &always(0), |value, _| self.symbols.quotient(value, divisor))
            }
            (Recurrence, &[start, step]) => {
                let counter = self.counter(scev.recurs_in()?, scope)?;
                let (start, step) = (self.ring(start, scope)?, self.ring(step, scope)?);
                pairs(&start, &step, |start, step| start + step * &counter)
            }
            (
                Add | Multiply | SignedMin | SignedMax | UnsignedMin | UnsignedMax,
                [first, rest @ ..],
            ) => {
                let operand = |this: &mut Self, &operand| match kind {
                    Add | Multiply => this.ring(operand, scope),
                    _ => this.exact(operand, matches!(kind, SignedMin | SignedMax), scope),
                };
                rest.iter().try_fold(operand(self, first)?, |left, right| {
                    pairs(&left, &operand(self, right)?, |a, b| match kind {
                        Add => a + b,
                        Multiply => a * b,
                        SignedMin | UnsignedMin => self.symbols.min(a, b),
                        _ => self.symbols.max(a, b),
                    })
                })
            }
            _ => None,
        }
    }

    /// A loop around the region counts by its own variable, which is a parameter.
    fn counter(&mut self, of: Loop, scope: Scope) -> Option<Poly> {
        scope.within.filter(|within| of.contains(within.header()))?;
        if let Some(&counter) = self.counters.get(&of) {
            return Some(counter.into());
        }
        let variable = names::induction(scope.analyses, of)?;
        let start = only(self.ring(variable.start, scope)?).filter(|_| variable.step.abs() == 1)?;
        let now = self.leaf(variable.value, variable.name, scope);
        Some((now - start) * variable.step)
    }

    fn unknown(&mut self, value: Value, scope: Scope) -> Option<Vec<Case>> {
        if Some(value) == self.origin {
            return Some(always(0));
        }
        if value.as_parameter().is_some_and(|(of, _)| of == self.lifted.function) {
            return self.argument(self.lifted.boundary.argument(value)?);
        }
        let around = value.block().and_then(|block| self.scope(block).within);
        let changes = around.is_some_and(|of| self.counters.contains_key(&of));
        match self.operation(value, changes, scope) {
            cases if changes => cases,
            Some(cases) if cases.len() == 1 => Some(cases),
            _ => value.ty().int_bits().map(|_| always(self.leaf(value, None, scope))),
        }
    }

    /// What the host passes when it enters the loop.
    fn argument(&mut self, mut value: Value) -> Option<Vec<Case>> {
        let boundary = &self.lifted.boundary;
        let scope = self.scope(*boundary.entries.first()?);
        value.ty().int_bits()?;
        let passed = value;
        if boundary.carried.contains(&value) {
            let is_merge = value.is(Opcode::LLVMPHI) && value.block() == Some(boundary.header);
            match boundary.entries[..] {
                [entry] if is_merge => value = value.incoming_from(entry)?,
                _ => return Some(always(self.leaf(value, None, scope))),
            }
        }
        let cases = self.value(value, true, scope).filter(|cases| cases.len() == 1);
        Some(cases.unwrap_or_else(|| always(self.leaf(passed, None, scope))))
    }

    /// What scalar evolution does not look into. Only a choice that `changes` is followed.
    fn operation(&mut self, value: Value, changes: bool, scope: Scope) -> Option<Vec<Case>> {
        use Opcode::*;
        let constant = || value.operand(1).as_int().map(i128::from);
        match value.opcode().filter(|_| value.is_instruction())? {
            LLVMFreeze => self.congruent(value.operand(0), scope),
            LLVMAShr => {
                let shift = constant().filter(|shift| (0..62).contains(shift))?;
                let cases = self.value(value.operand(0), true, scope)?;
                pairs(&cases, &always(0), |value, _| self.symbols.quotient(value, 1 << shift))
            }
            opcode @ (LLVMSDiv | LLVMSRem) => {
                let divisor = constant().filter(|&divisor| divisor != 0)?;
                pairs(&self.value(value.operand(0), true, scope)?, &always(0), |value, _| {
                    let quotient = self.towards_zero(&value, divisor.abs()) * divisor.signum();
                    if opcode == LLVMSDiv { quotient } else { value - quotient * divisor }
                })
            }
            LLVMCall if value.callee()?.name().starts_with("llvm.abs.") => {
                let cases = self.value(value.operand(0), true, scope)?;
                pairs(&cases, &always(0), |value, _| self.symbols.max(value.clone(), -value))
            }
            LLVMICmp if changes => {
                let [yes, no] = [true, false].map(|holds| self.test(value, holds, scope));
                let bit = value.ty();
                self.choice(vec![(bit.constant(1), yes?), (bit.zero(), no?)], scope)
            }
            LLVMSelect if changes => {
                let [yes, no] =
                    [true, false].map(|holds| self.test(value.operand(0), holds, scope));
                self.choice(vec![(value.operand(1), yes?), (value.operand(2), no?)], scope)
            }
            LLVMPHI if changes => {
                let ways = self.ways_into(value)?;
                self.choice(ways, scope)
            }
            _ => None,
        }
    }

    fn choice(&mut self, ways: Vec<(Value, Alternatives)>, scope: Scope) -> Option<Vec<Case>> {
        let mut all = Vec::new();
        for (value, when) in ways {
            let when = when.into_iter().map(|conditions| Case { conditions, value: 0.into() });
            all.extend(pairs(&self.congruent(value, scope)?, &Vec::from_iter(when), |a, _| a)?);
        }
        (all.len() <= MOST_CASES).then_some(all)
    }

    /// C's quotient.
    fn towards_zero(&mut self, value: &Poly, divisor: i128) -> Poly {
        let [above, below] = [value.clone(), -value.clone()].map(|value| {
            let size = self.symbols.max(value, 0.into());
            self.symbols.quotient(size, divisor)
        });
        above - below
    }

    fn leaf(&mut self, value: Value, name: Option<String>, scope: Scope) -> Poly {
        let range = scope.analyses.value_range(value);
        let symbol = *self.leaves.entry(value).or_insert_with(|| self.symbols.opaque(range, None));
        if !self.parameters.contains_key(&symbol) {
            self.parameters.extend(name.or_else(|| names::of_value(value)).map(|n| (symbol, n)));
        }
        symbol.into()
    }
}
