//! Describes what an instruction touches as byte ranges from base pointers.

use super::Address;
use super::affine::{Affine, Context, Trust};
use super::bases::Bases;
use super::control::Control;
use super::declared::{self, Members};
use super::evaluate::Evaluator;
use super::licm;
use super::pointees::Pointees;
use crate::llvm::{Analyses, Loop, Module, Opcode, Value};
use crate::program::effects::{MemoryLocation, Touch};
use crate::program::libc::{self, Bytes};
use crate::program::pointers::{is_new_block, step, terms, trace, trace_by};
use crate::program::points_to;
use cranelift_entity::PrimaryMap;
use kpn_network::{Access, AddressId, Condition, Extent, Interval, Poly, SymbolKind};

/// Longer loops are not run at compile time.
const MOST_EVALUATED_TRIPS: i128 = 4096;

pub(super) struct Accesses<'a> {
    module: Module,
    analyses: &'a Analyses,
    of: Loop,
    control: &'a Control,
    members: Members,
    pointees: Pointees<'a>,
    evaluator: Evaluator<'a>,
    pub bases: Bases<'a>,
    pub affine: Affine<'a>,
    pub addresses: PrimaryMap<AddressId, Address>,
}

#[derive(Default)]
pub(super) struct Described {
    pub accesses: Vec<Access>,
    pub lookups: Vec<Access>,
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
        let (members, evaluator) = (
            Members::new(module, of, |root| bases.in_host(root)),
            Evaluator::new(module, &control.joins),
        );
        Self {
            module,
            analyses,
            of,
            control,
            pointees: Pointees::new(analyses, of, &members),
            members,
            evaluator,
            bases,
            affine,
            addresses: PrimaryMap::new(),
        }
    }

    pub fn of(&mut self, instruction: Value, touch: &Touch, within: Loop) -> Described {
        let (pointer, operand, start, bytes) = match &touch.place {
            MemoryLocation::At { pointer, operand, start, bytes } => {
                (*pointer, *operand, *start, bytes)
            }
            MemoryLocation::Somewhere(targets, _) => {
                let access =
                    Access::new(self.bases.somewhere(targets), touch.writes, Interval::ALL);
                return Described { accesses: vec![access], lookups: Vec::new() };
            }
        };
        let (analyses, module) = (self.analyses, self.module);
        let step = |gep, _| step(module, gep, &|index| analyses.value_range(index));
        let mut roots = trace_by(pointer, start, &step, &|value| self.is_root(value));
        // A null pointer, on a path that the program never takes, or an absolute address.
        roots.extend(roots.is_empty().then_some((pointer, start)));
        let guesses =
            declared::trace(module, (analyses, &self.members), (pointer, start), &|value| {
                self.is_root(value)
            });
        let conditions = instruction.block().and_then(|at| self.control.conditions.get(&at));
        let conditions = conditions.map_or(&[][..], Vec::as_slice);
        let mut described = Described::default();
        for &(root, offsets) in &roots {
            let place = Place { pointer, root, start, bytes, within, conditions };
            let size = self.bases.size(root).filter(|_| self.bases.is_variable(root));
            let object = size.map(|size| Interval::new(0, i128::from(size) - 1));
            let measure = |trust| self.extent(place, trust).filter(|_| roots.len() == 1);
            let [unguided, proved, assumed] =
                [Trust::Nothing, Trust::Path, Trust::Guard].map(measure);
            // What LLVM knows of data holds only in the units that the program comes to.
            let any_data =
                unguided.filter(|extent| !self.affine.symbols.follows_data(&extent.offset));
            let is_constant = root.is_read_only();
            let inside = object
                .zip(any_data)
                .is_some_and(|(object, extent)| object.contains(self.span(&extent)))
                || (is_constant
                    && matches!(bytes, Bytes::Unbounded)
                    && pointer.as_string().is_some());
            if is_constant && inside {
                continue;
            }
            let length =
                proved.as_ref().map_or(points_to::extent(bytes), |proved| self.length(proved));
            let known = [
                self.bases.bounds(root).filter(|_| !licm::is_speculated(instruction)),
                proved.map(|proved| self.span(&proved)),
                Some(offsets.plus(length)),
            ];
            let range = known.into_iter().flatten().fold(Interval::ALL, narrower);
            let mut access =
                Access { inside, ..Access::new(self.bases.base(root), touch.writes, range) };
            if roots.len() == 1 {
                access.operand = operand;
                access.extent = assumed.map(|extent| Extent { exact: touch.exact, ..extent });
                access.address = self.address(instruction, place);
                if !is_constant {
                    self.evaluate(instruction, place, &mut access);
                }
                let guess =
                    guesses.iter().find(|guess| guess.0 == root).map(|guess| guess.1.plus(length));
                access.declared = self.declared(instruction, place, access.range, guess);
                let pointee = self.pointees.of(root, &self.bases, &self.members);
                access.pointee = (pointee
                    .filter(|_| access.address.is_some() && instruction.is_access()))
                .map(|(root, bytes)| (self.bases.base(root), bytes));
            }
            if is_constant { &mut described.lookups } else { &mut described.accesses }.push(access);
        }
        described
    }

    fn declared(
        &self,
        access: Value,
        place: Place,
        range: Interval,
        by_types: Option<Interval>,
    ) -> Option<Interval> {
        let by_types = by_types.filter(|_| !declared::has_rows(self.bases.in_host(place.root)));
        let guess = by_types.map_or(range, |guess| narrower(range, guess));
        let member = self.members.bound(self.module, access, place.pointer, place.root, guess);
        Some(member.map_or(guess, |member| narrower(guess, member))).filter(|&guess| guess != range)
    }

    fn address(&mut self, instruction: Value, place: Place) -> Option<AddressId> {
        // A transfer stores at most what it is asked for.
        let ahead = |&factor: &Value| match libc::lookup(factor).map(|call| call.returns) {
            Some(libc::Returns::Items(asked)) if factor == instruction => factor.operand(asked),
            _ => factor,
        };
        let factors = match place.bytes {
            Bytes::Fixed(bytes) => vec![self.module.word().constant(*bytes as i64)],
            Bytes::Product(factors) => factors.iter().map(ahead).collect(),
            Bytes::Unbounded => return None,
        };
        let Place { pointer, start, .. } = place;
        (start.low == start.high)
            .then(|| self.addresses.push(Address { pointer, start: start.low, factors }))
    }

    fn length(&self, extent: &Extent) -> Interval {
        Interval::new(0, self.affine.symbols.range(&extent.size).high.max(1) - 1)
    }

    fn span(&self, extent: &Extent) -> Interval {
        self.affine.symbols.range(&extent.offset).plus(self.length(extent))
    }

    /// A pointer that is carried to the next trip of a loop keeps its root only if that is fixed
    /// there, or is a block of the same unit.
    fn is_root(&self, value: Value) -> bool {
        let header = value.block().filter(|_| value.is(Opcode::LLVMPHI));
        let outlives_root = header.and_then(|at| self.analyses.loop_at(at)).is_some_and(|of| {
            let roots = trace(self.module, value, &|_| Interval::ALL, &|_| false);
            roots
                .iter()
                .any(|&(root, _)| of.defines(root) && (of == self.of || !is_new_block(root)))
        });
        let is_fixed_choice = value.is(Opcode::LLVMSelect) && !self.of.defines(value);
        outlives_root || is_fixed_choice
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
            _ => {
                let whole = affine.exact(offset, true, context);
                let is_wrapped = |it| matches!(affine.symbols[it].kind, SymbolKind::Wrapped { .. });
                let terms = (trust != Trust::Nothing && whole.symbols().any(is_wrapped))
                    .then(|| terms(self.module, place.pointer, place.root));
                let sum = terms.flatten().and_then(|(constant, terms)| {
                    terms.into_iter().try_fold(Poly::from(constant), |sum, (index, bytes)| {
                        Some(sum + affine.of(index, true, context)? * bytes)
                    })
                });
                sum.filter(Poly::is_tame).unwrap_or(whole)
            }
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
        // isl does not see that `i * 5 & 255` comes to every element.
        let may_permute = access.writes
            && access.extent.as_ref().is_some_and(|extent| {
                let mut all = symbols.closure(extent.offset.symbols()).into_iter();
                all.any(|it| {
                    matches!(symbols[it].kind, SymbolKind::Wrapped { .. })
                        && symbols[it].scope > Some(kpn_network::OUTER)
                })
            });
        let (&Bytes::Fixed(width), true) = (place.bytes, instruction.is_access()) else { return };
        if (has_formula && !may_permute) || (!access.writes && access.range.len().is_some()) {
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
        let is_filled = offsets.windows(2).all(|pair| pair[1] - pair[0] <= width);
        if let Some(extent) = self.extent(whole, Trust::Path).filter(|_| is_filled || !has_formula)
        {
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
