//! Describes what an instruction touches as byte ranges from base pointers.

use super::affine::{Affine, Context, Trust};
use super::bases::Bases;
use super::control::Control;
use super::evaluate::Evaluator;
use super::members::Members;
use crate::llvm::{Analyses, Loop, Module, Opcode, Value};
use crate::program::effects::{Touch, Whereabouts};
use crate::program::libc::{self, Bytes};
use crate::program::pointers::{has_rows, trace, trace_from};
use crate::program::points_to;
use kpn_network::{Access, Condition, Extent, Interval, Poly, SymbolKind};

/// Longer loops are not run at compile time.
const MOST_EVALUATED_TRIPS: i128 = 4096;

pub(super) struct Accesses<'a> {
    module: Module,
    analyses: &'a Analyses,
    of: Loop,
    control: &'a Control,
    members: Members,
    evaluator: Evaluator<'a>,
    pub bases: Bases<'a>,
    pub affine: Affine<'a>,
}

/// `bytes` at `start` from `pointer`, which leads into the object of `root`.
#[derive(Clone, Copy)]
struct Place<'a> {
    pointer: Value,
    root: Value,
    start: Interval,
    bytes: &'a Bytes,
    within: Loop,
    conditions: &'a [Condition],
}

impl<'a> Accesses<'a> {
    pub fn new(
        analyses: &'a Analyses,
        of: Loop,
        control: &'a Control,
        bases: Bases<'a>,
        affine: Affine<'a>,
    ) -> Self {
        let module = of.header().function().module();
        let (members, evaluator) =
            (Members::new(module, of), Evaluator::new(module, &control.joins));
        Self { module, analyses, of, control, members, evaluator, bases, affine }
    }

    /// Also says whether the accesses stay inside their objects whatever the data.
    pub fn of(&mut self, instruction: Value, touch: &Touch, within: Loop) -> (Vec<Access>, bool) {
        let anywhere = |base| Access {
            base,
            writes: touch.writes,
            range: Interval::ALL,
            extent: None,
            operand: None,
            reach: None,
        };
        let (pointer, operand, start, bytes) = match &touch.place {
            Whereabouts::At { pointer, operand, start, bytes } => {
                (*pointer, *operand, *start, bytes)
            }
            Whereabouts::Somewhere(targets) => {
                return (vec![anywhere(self.bases.somewhere(targets))], false);
            }
        };
        let roots = self.roots(pointer, start);
        let conditions = instruction.block().and_then(|at| self.control.conditions.get(&at));
        let conditions = conditions.map_or(&[][..], Vec::as_slice);
        let (mut accesses, mut is_safe) = (Vec::new(), roots.len() == 1);
        for &(root, offsets) in &roots {
            let place = Place { pointer, root, start, bytes, within, conditions };
            let object = self.bases.size(root).map(|size| Interval::new(0, i128::from(size) - 1));
            let measure = |trust| self.extent(place, trust).filter(|_| roots.len() == 1);
            let [unguided, proved, assumed] =
                [Trust::Nothing, Trust::Path, Trust::Guard].map(measure);
            is_safe &= object
                .zip(unguided)
                .is_some_and(|(object, extent)| object.contains(self.span(&extent)));
            if root.is_read_only() {
                continue;
            }

            let length =
                proved.as_ref().map_or(points_to::extent(bytes), |proved| self.length(proved));
            let traced = (!has_rows(self.bases.in_host(root))).then(|| offsets.plus(length));
            let known = [object, proved.map(|proved| self.span(&proved)), traced];
            let range = known.into_iter().flatten().fold(Interval::ALL, narrower);
            let range = self
                .members
                .bound(self.module, instruction, pointer, root, range)
                .map_or(range, |member| narrower(range, member));
            let mut access = Access { range, ..anywhere(self.bases.base(root)) };
            if roots.len() == 1 {
                access.operand = operand;
                access.extent = assumed.map(|extent| Extent { exact: touch.exact, ..extent });
                self.evaluate(instruction, place, &mut access);
            }
            accesses.push(access);
        }
        (accesses, is_safe)
    }

    fn length(&self, extent: &Extent) -> Interval {
        Interval::new(0, self.affine.symbols.range(&extent.size).high.max(1) - 1)
    }

    fn span(&self, extent: &Extent) -> Interval {
        self.affine.symbols.range(&extent.offset).plus(self.length(extent))
    }

    /// A pointer that is carried to the next unit keeps its root only if that is fixed.
    fn roots(&self, pointer: Value, start: Interval) -> Vec<(Value, Interval)> {
        let index_range = |index| self.analyses.value_range(index);
        let outlives_root = |value: Value| {
            value.is(Opcode::LLVMPHI)
                && value.block() == Some(self.of.header())
                && trace(self.module, value, &index_range, &|_| false)
                    .iter()
                    .any(|&(root, _)| self.of.defines(root))
        };
        let is_fixed_choice =
            |value: Value| value.is(Opcode::LLVMSelect) && !self.of.defines(value);
        trace_from(self.module, pointer, start, &index_range, &|value| {
            outlives_root(value) || is_fixed_choice(value)
        })
    }

    fn extent(&mut self, place: Place, trust: Trust) -> Option<Extent> {
        let (affine, context) = (&mut self.affine, Context { within: place.within, trust });
        let scev = |value| self.analyses.scev(value, Some(place.within));
        let offset = self.analyses.minus(scev(place.pointer)?, scev(place.root)?)?;
        let start = (place.start.low == place.start.high).then_some(place.start.low)?;
        affine.assumed.clear();
        // Sizes are unsigned, but `read` returns -1 when it stores nothing.
        let mut factor = |value| {
            affine.of(value, libc::lookup(value).is_some_and(|call| call.stream.is_some()), context)
        };
        let size = match place.bytes {
            Bytes::Fixed(bytes) => Poly::from(i128::from(*bytes)),
            Bytes::Product(factors) => factors
                .iter()
                .try_fold(Poly::from(1), |size, &value| Some(size * factor(value)?))?,
            Bytes::Unbounded => return None,
        };
        // An offset within an object is far from wrapping round in 64 bits.
        let offset = match self.analyses.bits(offset) {
            64 => affine.ring(offset, context),
            _ => affine.exact(offset, true, context),
        };
        let conditions = if trust == Trust::Nothing { &[] } else { place.conditions };
        let offset = affine.symbols.unwrapped_where(&offset, conditions);
        let mut assumed = std::mem::take(&mut affine.assumed);
        assumed.sort();
        assumed.dedup();
        size.is_tame().then(|| Extent {
            offset: offset + start,
            size,
            exact: false,
            filled_by: None,
            assumed,
            conditions: conditions.to_vec(),
        })
    }

    /// Where an access has no formula, running a loop around it may still give its bytes.
    fn evaluate(&mut self, instruction: Value, place: Place, access: &mut Access) {
        let symbols = &self.affine.symbols;
        let is_data = |symbol| {
            symbols[symbol].kind == SymbolKind::Opaque
                && symbols[symbol].scope > Some(kpn_network::OUTER)
        };
        let has_formula = access.extent.as_ref().is_some_and(|extent| {
            !symbols.closure(extent.offset.symbols()).into_iter().any(is_data)
        });
        let (&Bytes::Fixed(width), true) = (place.bytes, instruction.is_access()) else { return };
        if has_formula || (!access.writes && access.range.len().is_some()) {
            return;
        }
        let (region, width) = (self.of, i128::from(width));
        let is_short = |&of: &Loop| {
            of != region && self.analyses.constant_most_backedges(of) < MOST_EVALUATED_TRIPS
        };
        let around: Vec<Loop> = std::iter::successors(Some(place.within), |inner| inner.parent())
            .take_while(is_short)
            .collect();
        let Some((of, addresses)) = around
            .into_iter()
            .find_map(|of| Some((of, self.evaluator.addresses(instruction, of)?)))
        else {
            return;
        };
        let offsets: Vec<i128> = addresses.offsets.into_iter().collect();
        let (first, last) = (offsets[0], offsets[offsets.len() - 1]);
        let bytes = Bytes::Fixed((last - first + width) as u64);
        let whole = Place {
            pointer: addresses.from,
            start: Interval::point(first),
            bytes: &bytes,
            within: of,
            conditions: &[],
            ..place
        };
        if let Some(extent) = self.extent(whole, Trust::Path) {
            let is_filled = offsets.windows(2).all(|pair| pair[1] - pair[0] <= width);
            access.range = narrower(access.range, self.span(&extent));
            access.extent =
                Some(Extent { filled_by: is_filled.then(|| self.affine.loops[&of].0), ..extent });
        }
    }
}

/// Ranges can contradict each other only in code that never runs.
fn narrower(range: Interval, other: Interval) -> Interval {
    Some(range.meet(other)).filter(|met| !met.is_empty()).unwrap_or(range)
}
