//! Proves that a loop does not change what one of its loads reads.

use super::origins::{Origins, PointsToSet};
use super::surroundings::Surroundings;
use super::{hoist, marker};
use crate::llvm::{Analyses, Loop, Opcode, Value};
use crate::program::Program;
use crate::program::effects::{MemoryLocation, Touch};
use crate::program::pointers::trace;
use crate::program::points_to::extent;
use kpn_network::Interval;

/// For how long a load has to be left alone.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Span {
    /// Its address stays the same for all that time.
    OneAddress,
    AllTrips,
}

pub(super) struct Writes<'a> {
    pub program: &'a Program,
    pub analyses: &'a Analyses,
    pub region: Loop,
    origins: &'a Origins<'a>,
    /// `None` for an instruction that may write anything.
    all: Vec<(Value, Option<MemoryLocation>)>,
}

impl<'a> Writes<'a> {
    pub fn of(
        program: &'a Program,
        analyses: &'a Analyses,
        region: Loop,
        origins: &'a Origins,
    ) -> Self {
        Self::matching(program, analyses, region, origins, |touch| touch.writes)
    }

    pub fn with_reads(
        program: &'a Program,
        analyses: &'a Analyses,
        region: Loop,
        origins: &'a Origins,
    ) -> Self {
        Self::matching(program, analyses, region, origins, |_| true)
    }

    fn matching(
        program: &'a Program,
        analyses: &'a Analyses,
        region: Loop,
        origins: &'a Origins,
        counts: fn(&Touch) -> bool,
    ) -> Self {
        let surroundings = Surroundings::new(program, region, origins);
        let places = |by: Value| match surroundings.effects(by) {
            Ok(effects) => {
                let writes = effects.touches.into_iter().filter(counts);
                writes.map(|touch| (by, Some(touch.place))).collect()
            }
            Err(_) => vec![(by, None)],
        };
        let writers =
            region.instructions().filter(|&it| !hoist::is_idle_store(it) && !marker::is_marker(it));
        Self { program, analyses, region, origins, all: writers.flat_map(places).collect() }
    }

    /// A guess: `load` is from a fixed table, and nothing is written through the same pointer.
    pub fn may_leave_table_alone(&self, load: Value) -> bool {
        let roots = trace(self.program.module, load.operand(0), &|_| Interval::ALL, &|_| false);
        matches!(roots[..], [(table, _)] if !self.region.defines(table) && !self.go_through(table))
    }

    pub fn go_through(&self, root: Value) -> bool {
        let roots = |pointer| trace(self.program.module, pointer, &|_| Interval::ALL, &|_| false);
        let goes_through = |place: &MemoryLocation| matches!(*place, MemoryLocation::At { pointer, .. } if roots(pointer).iter().any(|it| it.0 == root));
        root.ty().is_pointer() && self.all.iter().filter_map(|it| it.1.as_ref()).any(goes_through)
    }

    /// Whether nothing in `of` writes what `load` reads.
    pub fn leave_alone(&self, of: Loop, load: Value, span: Span) -> bool {
        self.all_miss(load, span, |by| of.defines(by))
    }

    /// Whether nothing else touches the bytes of `stores`, which all have one fixed address.
    pub fn are_only(&self, stores: &[Value]) -> bool {
        self.all_miss(stores[0], Span::OneAddress, |by| !stores.contains(&by))
    }

    fn all_miss(&self, access: Value, span: Span, counts: impl Fn(Value) -> bool) -> bool {
        let (origins, address) = (self.origins, access.address().expect("an access"));
        let data = if access.is(Opcode::LLVMStore) { access.operand(0) } else { access };
        let roots = |pointer| trace(self.program.module, pointer, &|_| Interval::ALL, &|_| false);
        let size = self.program.module.stored_size_of(data.ty());
        let (own_roots, own_bytes) = (roots(address), Interval::new(0, i128::from(size) - 1));
        let own = origins.reach(address).shifted(own_bytes);
        let is_apart = |by: Value, place: &MemoryLocation| match *place {
            MemoryLocation::Somewhere(ref targets, _) => own_roots.iter().all(|&(root, _)| {
                !origins
                    .may_alias((Some(root), &own), (None, &PointsToSet::stored(targets.clone())))
            }),
            MemoryLocation::At { pointer, start, ref bytes, .. } => {
                let (bytes, written) = (start.plus(extent(bytes)), origins.reach(pointer));
                let are_other_objects = |a: Value, b: Value| {
                    a != b
                        && (origins.are_restricted(a, b)
                            || !origins.may_alias((Some(a), &own), (Some(b), &written)))
                };
                let written_roots = roots(pointer);
                let mut pairs =
                    own_roots.iter().flat_map(|a| written_roots.iter().map(|b| (a.0, b.0)));
                (!written_roots.is_empty() && pairs.all(|(a, b)| are_other_objects(a, b)))
                    || origins.are_other_members(&own, &written.clone().shifted(bytes))
                    || self
                        .gap(span, access, by, pointer)
                        .is_some_and(|gap| !gap.plus(bytes).overlaps(own_bytes))
            }
        };
        let mut writes = self.all.iter().filter(|(by, _)| counts(*by));
        !own_roots.is_empty()
            && writes.all(|(by, place)| place.as_ref().is_some_and(|it| is_apart(*by, it)))
    }

    /// From the address of `access` to the `pointer` that `by` uses.
    fn gap(&self, span: Span, access: Value, by: Value, pointer: Value) -> Option<Interval> {
        (span == Span::OneAddress).then_some(())?;
        let analyses = self.analyses;
        let scev = |pointer, user: Value| analyses.scev(pointer, analyses.loop_for(user.block()?));
        let gap = analyses.minus(scev(pointer, by)?, scev(access.address()?, access)?)?;
        Some(analyses.range(gap, true))
    }
}
