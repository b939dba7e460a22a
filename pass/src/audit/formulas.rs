//! Evaluates a region's polynomials inside its loop, with counters of the audit's own.

use crate::lift::Lifted;
use crate::llvm::{Block, Builder, Opcode, Predicate, Value};
use kpn_network::{BlockId, LoopId, Part, Poly, Region, SymbolId, SymbolKind};
use std::collections::HashMap;

pub struct Formulas<'a> {
    lifted: &'a Lifted,
    region: &'a Region,
    counters: HashMap<SymbolId, (LoopId, Value)>,
    /// The block that is being instrumented, and what has been computed in it.
    block: Option<BlockId>,
    known: HashMap<Poly, Value>,
}

impl<'a> Formulas<'a> {
    /// Gives each loop a counter of its iterations.
    pub fn new(lifted: &'a Lifted, region: &'a Region) -> Self {
        let loop_of: HashMap<Block, LoopId> =
            lifted.blocks.iter().map(|(id, &block)| (block, region.blocks[id].within)).collect();
        let mut counters = HashMap::new();
        // A loop's header is its first block.
        for (id, &block) in lifted.blocks.iter() {
            let of = region.blocks[id].within;
            counters.entry(region.loops[of].counter).or_insert_with(|| {
                let builder = Builder::before(block.insertion_point());
                let counter = builder.phi(builder.module.word());
                let next = builder.add(counter, builder.word(1));
                for from in block.predecessors() {
                    let repeats = loop_of.get(&from).is_some_and(|&it| region.encloses(of, it));
                    counter.add_incoming(if repeats { next } else { builder.word(0) }, from);
                }
                (of, counter)
            });
        }
        Self { lifted, region, counters, block: None, known: HashMap::new() }
    }

    /// Within a block, formulas have to be asked for in the order of its instructions.
    pub fn go_to(&mut self, block: BlockId) {
        if self.block.replace(block) != Some(block) {
            self.known.clear();
        }
    }

    /// `None` if it depends on data that the loop computes.
    pub fn value(&mut self, builder: &Builder, poly: &Poly) -> Option<Value> {
        let (constant, varying) = (poly.constant_term(), poly.clone() - poly.constant_term());
        let sum = match self.known.get(&varying) {
            Some(&known) => known,
            None => self.sum(builder, &varying)?,
        };
        self.known.insert(varying, sum);
        Some(if constant == 0 { sum } else { builder.add(sum, builder.word(constant as i64)) })
    }

    /// The position of what a part does in this block.
    pub fn position(&mut self, builder: &Builder, part: &Part) -> Option<Value> {
        let start = self.value(builder, &part.start)?;
        let Some((of, spread)) = part.of.zip(part.spread.as_ref()) else { return Some(start) };
        let iteration = self
            .symbol(builder, self.region.loops[of].counter)
            .or_else(|| self.value(builder, &spread.last))?;
        let steps = builder.binary(Opcode::LLVMMul, iteration, builder.word(spread.step as i64));
        Some(builder.add(start, quotient(builder, steps, spread.per)))
    }

    fn sum(&mut self, builder: &Builder, poly: &Poly) -> Option<Value> {
        let mut sum = None;
        for (monomial, factor) in poly.terms() {
            let mut product = builder.word(factor as i64);
            for &symbol in monomial {
                product = builder.binary(Opcode::LLVMMul, self.symbol(builder, symbol)?, product);
            }
            sum = Some(sum.map_or(product, |sum| builder.add(sum, product)));
        }
        Some(sum.unwrap_or(builder.word(0)))
    }

    fn symbol(&mut self, builder: &Builder, symbol: SymbolId) -> Option<Value> {
        if let Some(&known) = self.known.get(&symbol.into()) {
            return Some(known);
        }
        let (region, word) = (self.region, builder.module.word());
        let value = match &region.symbols[symbol].kind {
            SymbolKind::Counter { .. } => {
                let &(of, counter) = self.counters.get(&symbol)?;
                region.encloses(of, region.blocks[self.block?].within).then_some(counter)?
            }
            SymbolKind::Opaque => {
                let value = builder.freeze(*self.lifted.symbols.get(&symbol)?);
                builder.cast(value, word, value.ty().int_bits() != Some(1))
            }
            SymbolKind::Min(a, b) => {
                builder.intrinsic("llvm.smin", &[self.value(builder, a)?, self.value(builder, b)?])
            }
            SymbolKind::Max(a, b) => {
                builder.intrinsic("llvm.smax", &[self.value(builder, a)?, self.value(builder, b)?])
            }
            SymbolKind::Quotient(value, by) => quotient(builder, self.value(builder, value)?, *by),
            &SymbolKind::Wrapped { ref value, bits, signed } => {
                let narrow = builder.module.int(bits);
                builder.cast(
                    builder.cast(self.value(builder, value)?, narrow, signed),
                    word,
                    signed,
                )
            }
        };
        self.known.insert(symbol.into(), value);
        Some(value)
    }
}

/// Rounded down.
fn quotient(builder: &Builder, value: Value, divisor: i128) -> Value {
    let divisor = builder.word(divisor as i64);
    let rest = builder.binary(Opcode::LLVMSRem, value, divisor);
    let was_raised = builder.compare(Predicate::LLVMIntSLT, rest, builder.word(0));
    builder.subtract(builder.binary(Opcode::LLVMSDiv, value, divisor), builder.to_word(was_raised))
}
