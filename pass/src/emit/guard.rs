//! Computes polynomials and checks at a region's entry. Any overflow fails the guard.

use super::{abi, inspection, limits};
use crate::lift::Lifted;
use crate::llvm::{Builder, Module, Opcode, Predicate::*, Value};
use kpn_network::{Check, Network, Poly, Rows, Span, SymbolId, SymbolKind, Symbols};
use std::collections::HashMap;

#[derive(Clone, Copy)]
pub enum Step<'a> {
    Inspection,
    Check(&'a Check),
}

/// Emits straight-line code, so that every result can be used again.
pub struct Guard<'a> {
    builder: &'a Builder,
    lifted: &'a Lifted,
    symbols: &'a Symbols,
    known: HashMap<Poly, Value>,
    pub failed: Value,
    /// What `failed` was after each step.
    pub steps: Vec<(Step<'a>, Value)>,
    /// What tasks test trips and addresses against.
    pub limits: HashMap<SymbolId, Value>,
}

impl<'a> Guard<'a> {
    pub fn new(builder: &'a Builder, lifted: &'a Lifted, symbols: &'a Symbols) -> Self {
        Self {
            builder,
            lifted,
            symbols,
            known: HashMap::new(),
            steps: Vec::new(),
            limits: HashMap::new(),
            failed: builder.module.int(1).zero(),
        }
    }

    /// Checks all that `network` assumes at its entry. So many runs of that entry have failed.
    pub fn of(
        builder: &'a Builder,
        lifted: &'a Lifted,
        network: &'a Network,
        failures: Value,
    ) -> Self {
        let mut guard = Self::new(builder, lifted, &network.region.symbols);
        guard.limits = limits::choose(builder, &mut guard, lifted, &network.region, failures);
        if let Some(plan) = &network.memory.inspection {
            inspection::run(builder, &mut guard, lifted, plan);
            guard.steps.push((Step::Inspection, guard.failed));
        }
        for check in &network.plan.guard {
            guard.check(check);
            guard.steps.push((Step::Check(check), guard.failed));
        }
        guard
    }

    pub(super) fn learn(&mut self, symbol: SymbolId, value: Value) {
        self.known.insert(symbol.into(), value);
    }

    /// Takes these values for symbols, and does not compute them.
    pub fn knowing(mut self, values: impl IntoIterator<Item = (SymbolId, Value)>) -> Self {
        self.known.extend(values.into_iter().map(|(symbol, value)| (symbol.into(), value)));
        self
    }

    pub fn check(&mut self, check: &Check) {
        let builder = self.builder;
        let fails = match check {
            Check::AtLeastZero(poly) => {
                builder.compare(LLVMIntSLT, self.poly(poly), self.constant(0))
            }
            Check::Disjoint(a, b) => {
                let ([a_start, a_end], [b_start, b_end]) = (self.addresses(a), self.addresses(b));
                builder.binary(
                    Opcode::LLVMAnd,
                    builder.compare(LLVMIntSLT, a_start, b_end),
                    builder.compare(LLVMIntSLT, b_start, a_end),
                )
            }
            Check::RowsApart(a, b) => {
                let arguments = [self.rows(a), self.rows(b)];
                builder.is_zero(builder.call_named(
                    "kpn1_rows_apart",
                    builder.module.word(),
                    &arguments,
                ))
            }
            Check::RowsDistinct(rows) => {
                let arguments = [self.rows(rows)];
                builder.is_zero(builder.call_named(
                    "kpn1_rows_distinct",
                    builder.module.word(),
                    &arguments,
                ))
            }
            Check::Readable(span) => {
                // Probing a fresh page makes the first write to it dearer.
                let (start, length) = (self.start(span), self.length(span));
                let arguments = [start, builder.select(self.failed, builder.word(0), length)];
                builder.is_zero(builder.call_named(
                    "kpn1_readable",
                    builder.module.word(),
                    &arguments,
                ))
            }
        };
        self.fail_if(fails);
    }

    pub fn start(&mut self, span: &Span) -> Value {
        let offset = self.word(&span.start);
        self.builder.offset(self.root(span), offset)
    }

    pub fn length(&mut self, span: &Span) -> Value {
        self.word(&(span.end.clone() - &span.start))
    }

    pub fn word(&mut self, poly: &Poly) -> Value {
        let (builder, value) = (self.builder, self.poly(poly));
        let word = builder.cast(value, builder.module.word(), true);
        if word != value {
            self.fail_if(builder.compare(LLVMIntNE, builder.cast(word, value.ty(), true), value));
        }
        word
    }

    fn rows(&mut self, Rows { table, span }: &Rows) -> Value {
        let builder = self.builder;
        let width = builder.word(builder.module.size_of(builder.module.pointer()) as i64);
        let (pointers, bytes) = match table {
            Some(table) => (self.start(table), self.length(table)),
            None => (builder.variable_holding(self.root(span)), width),
        };
        let (offset, row_bytes) = (self.word(&span.start), self.length(span));
        // Once the guard has failed, the table may not be readable.
        let count = builder.select(
            self.failed,
            builder.word(0),
            builder.binary(Opcode::LLVMUDiv, bytes, width),
        );
        abi::table(
            builder,
            &abi::record!(kpn_rows {
                table: pointers,
                count: count,
                offset: offset,
                bytes: row_bytes
            }),
        )
    }

    fn root(&self, span: &Span) -> Value {
        self.lifted.roots[span.base].expect("a span has a fixed base")
    }

    fn addresses(&mut self, span: &Span) -> [Value; 2] {
        let root = self.builder.freeze(self.builder.cast(
            self.root(span),
            self.builder.module.int(64),
            false,
        ));
        [&span.start, &span.end].map(|offset| {
            let offset = self.poly(offset);
            self.checked("llvm.sadd.with.overflow", root, offset)
        })
    }

    pub fn fail_if(&mut self, fails: Value) {
        self.failed = self.builder.binary(Opcode::LLVMOr, self.failed, fails);
    }

    pub fn constant(&mut self, value: i128) -> Value {
        if i64::try_from(value).is_err() {
            self.fail_if(self.builder.module.int(1).constant(1));
        }
        self.builder.module.int(64).constant(value as i64)
    }

    pub fn checked(&mut self, operation: &str, a: Value, b: Value) -> Value {
        let result = self.builder.intrinsic(operation, &[a, b]);
        self.fail_if(self.builder.field(result, 1));
        self.builder.field(result, 0)
    }

    fn poly(&mut self, poly: &Poly) -> Value {
        if let Some(constant) = poly.as_constant() {
            return self.constant(constant);
        }
        if let Some(&known) = self.known.get(poly) {
            return known;
        }
        let mut sum = self.constant(0);
        for (monomial, factor) in poly.terms() {
            let mut product = self.constant(factor);
            for &symbol in monomial {
                let value = self.symbol(symbol);
                product = self.checked("llvm.smul.with.overflow", product, value);
            }
            sum = self.checked("llvm.sadd.with.overflow", sum, product);
        }
        self.known.insert(poly.clone(), sum);
        sum
    }

    pub fn symbol(&mut self, symbol: SymbolId) -> Value {
        if let Some(&known) = self.known.get(&symbol.into()) {
            return known;
        }
        let (builder, wide) = (self.builder, self.builder.module.int(64));
        let value = match &self.symbols[symbol].kind {
            SymbolKind::Opaque => {
                let value = builder.freeze(self.lifted.symbols[&symbol]);
                builder.cast(value, wide, value.ty().int_bits() != Some(1))
            }
            SymbolKind::Min(a, b) => builder.intrinsic("llvm.smin", &[self.poly(a), self.poly(b)]),
            SymbolKind::Max(a, b) => builder.intrinsic("llvm.smax", &[self.poly(a), self.poly(b)]),
            SymbolKind::Quotient(value, divisor) => {
                let (value, divisor) = (self.poly(value), self.constant(*divisor));
                let rounded_up = builder.compare(
                    LLVMIntSLT,
                    builder.binary(Opcode::LLVMSRem, value, divisor),
                    wide.zero(),
                );
                builder.subtract(
                    builder.binary(Opcode::LLVMSDiv, value, divisor),
                    builder.cast(rounded_up, wide, false),
                )
            }
            &SymbolKind::Wrapped { ref value, bits, signed } => {
                let wrapped = builder.cast(
                    builder.cast(self.poly(value), builder.module.int(bits), signed),
                    wide,
                    signed,
                );
                if !signed {
                    self.fail_if(builder.compare(LLVMIntSLT, wrapped, wide.zero()));
                }
                wrapped
            }
            SymbolKind::Counter { .. } => unreachable!("a counter is not fixed at the entry"),
        };
        self.known.insert(symbol.into(), value);
        value
    }
}

/// `kpn1_readable`, for the parts of the runtime that do not know its name on each target.
pub(super) fn readable(module: Module) -> Value {
    module
        .declare("kpn1_readable", module.word().function(&[module.pointer(), module.word()]))
        .value()
}
