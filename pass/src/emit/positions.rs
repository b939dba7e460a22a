//! Tiles count their positions in words. Where a word has 32 bits, the guard shows that they fit.

use super::abi;
use super::guard::Guard;
use crate::llvm::{Builder, Predicate, Value};
use kpn_network::{Poly, SymbolId, SymbolKind, Symbols, Tiling};

const ADD: &str = "llvm.sadd.with.overflow";
const MULTIPLY: &str = "llvm.smul.with.overflow";

/// Each unit of a wavefront moves the positions on, so a longer one takes several runs.
const MOST_UNITS: i64 = 1 << 20;

/// Returns the limit of a run in which no position, nor a product on the way to one, overflows.
pub fn confine(
    builder: &Builder,
    guard: &mut Guard,
    symbols: &Symbols,
    tiling: &Tiling,
    mut limit: Value,
) -> Value {
    if builder.module.word_bits() == 64 {
        return limit;
    }
    let wide = builder.module.int(64);
    let mut units = wide.zero();
    if tiling.is_wavefront() {
        limit = builder.intrinsic("llvm.umin", &[limit, builder.word(MOST_UNITS)]);
        units = builder.cast(limit, wide, false);
    }
    // The other half is room for the width of a tile.
    let most = wide.constant(abi::last_position(builder.module) / 2);
    for part in tiling.parts.values() {
        let mut sizes = Magnitudes { builder, guard, symbols, units };
        let mut size = sizes.poly(&part.start);
        if let Some(spread) = &part.spread {
            let extent =
                sizes.poly(&(spread.last.clone() * spread.step + spread.step + spread.per));
            size = guard.checked(ADD, size, extent);
        }
        guard.fail_if(builder.compare(Predicate::LLVMIntSGT, size, most));
    }
    limit
}

/// Bounds absolute values over the first `units` of a run.
struct Magnitudes<'a, 'b> {
    builder: &'a Builder,
    guard: &'a mut Guard<'b>,
    symbols: &'a Symbols,
    units: Value,
}

impl Magnitudes<'_, '_> {
    fn poly(&mut self, poly: &Poly) -> Value {
        let mut sum = self.guard.constant(0);
        for (monomial, factor) in poly.terms() {
            let mut product = self.guard.constant(factor.abs());
            for &symbol in monomial {
                let size = self.symbol(symbol);
                product = self.guard.checked(MULTIPLY, product, size);
            }
            sum = self.guard.checked(ADD, sum, product);
        }
        sum
    }

    fn symbol(&mut self, symbol: SymbolId) -> Value {
        let (builder, data) = (self.builder, &self.symbols[symbol]);
        match &data.kind {
            _ if data.scope.is_none() => {
                let (value, minus) = (self.guard.symbol(symbol), self.guard.constant(-1));
                builder.intrinsic("llvm.smax", &[value, self.guard.checked(MULTIPLY, value, minus)])
            }
            SymbolKind::Counter { .. } => self.units,
            SymbolKind::Min(a, b) | SymbolKind::Max(a, b) => {
                builder.intrinsic("llvm.smax", &[self.poly(a), self.poly(b)])
            }
            SymbolKind::Quotient(value, _) | SymbolKind::Wrapped { value, signed: true, .. } => {
                self.poly(value)
            }
            SymbolKind::Wrapped { .. } | SymbolKind::Opaque => {
                self.guard.constant(data.range.high.max(-data.range.low))
            }
        }
    }
}
