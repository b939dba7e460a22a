//! Which of a region's pointers its loop's hints are about.

use super::Boundary;
use crate::hints::marks::{self, Mark, Promise};
use crate::hints::objects::Subject;
use crate::llvm::{Analyses, Function, Module, Value};
use crate::program::Program;
use crate::program::pointers::trace;
use crate::program::points_to::Targets;
use kpn_hints::Kind;
use kpn_network::{Interval, Promised};
use std::collections::{BTreeMap, BTreeSet};

/// Where a pointer starts from, in the host if that has it, and the offsets from there.
type Source = (Value, Interval);

pub(super) struct Promises<'a> {
    boundary: &'a Boundary,
    marks: Vec<(Mark, Source)>,
    subjects: Vec<Subject>,
    /// The labels of hints about a pointer that has several sources.
    pub unused: Vec<String>,
}

impl<'a> Promises<'a> {
    pub fn new(function: Function, boundary: &'a Boundary) -> Self {
        let mut promises =
            Self { boundary, marks: Vec::new(), subjects: Vec::new(), unused: Vec::new() };
        if boundary.promises.is_empty() {
            return promises;
        }
        let analyses = Analyses::of(boundary.host);
        promises.subjects = analyses.loop_at(boundary.header).map_or(Vec::new(), Subject::all_of);
        let [inside, anywhere] = [function, boundary.host].map(|owner| {
            let mut by_variable: BTreeMap<_, Vec<_>> = BTreeMap::new();
            let marks = marks::in_function(owner).into_iter();
            for mark in marks
                .filter(|it| boundary.promises.contains(&it.promise) && !it.pointer().is_zero())
            {
                let source = promises.source(mark.pointer());
                by_variable
                    .entry((mark.promise.clone(), mark.side))
                    .or_default()
                    .push((mark, source));
            }
            by_variable
        });
        // The host's marks may be of another time, or of another call that was inlined there.
        let is_unambiguous = |marks: &[(Mark, Option<Source>)]| {
            let root = |(mark, source): &(Mark, Option<Source>)| {
                source.map(|(root, offsets)| (root, mark.bytes.map(|_| offsets)))
            };
            marks.iter().all(|mark| root(mark).is_some() && root(mark) == root(&marks[0]))
        };
        let outside = anywhere
            .iter()
            .filter(|(key, marks)| !inside.contains_key(key) && is_unambiguous(marks));
        let all = inside.values().chain(outside.map(|(_, marks)| marks)).flatten();
        // Every access from a root counts as the variable's, so the variable has to be that root.
        let is_usable = |(mark, (_, offsets)): &(Mark, Source)| {
            !mark.promise.kind.has_sides() || *offsets == Interval::point(0)
        };
        promises.marks = all
            .filter_map(|(mark, source)| Some((mark.clone(), (*source)?)))
            .filter(is_usable)
            .collect();
        let is_unused = |(promise, side): &&(Promise, u32)| {
            !promises.marks.iter().any(|(it, _)| (&it.promise, it.side) == (promise, *side))
                && !promises.subjects.iter().any(|it| it.promise == *promise)
        };
        let unused = anywhere.keys().chain(inside.keys()).filter(is_unused);
        promises.unused = Vec::from_iter(BTreeSet::from_iter(unused.map(|it| it.0.label.clone())));
        promises
    }

    fn source(&self, pointer: Value) -> Option<Source> {
        let module: Module = self.boundary.host.module();
        let only = |pointer| match trace(module, pointer, &|_| Interval::ALL, &|_| false)[..] {
            [only] => Some(only),
            _ => None,
        };
        let (root, offsets) = only(pointer)?;
        let is_region = root.as_parameter().is_some_and(|(owner, _)| owner != self.boundary.host);
        let Some(given) = self.boundary.argument(root).filter(|_| is_region) else {
            return Some((root, offsets));
        };
        only(given).map(|(root, more)| (root, offsets.plus(more)))
    }

    fn on(&self, root: Value) -> impl Iterator<Item = (&Mark, Interval)> {
        let source = (!self.marks.is_empty()).then(|| self.source(root)).flatten();
        self.marks.iter().filter_map(move |(mark, (marked, start))| {
            let (_, offsets) = source.filter(|(own, _)| own == marked)?;
            Some((mark, start.plus(offsets.times(Interval::point(-1)))))
        })
    }

    /// Not if either may be derived from the other's variable too.
    pub fn are_disjoint(&self, a: Value, b: Value) -> bool {
        let sides = |root, of: &Mark| -> Vec<u32> {
            self.on(root)
                .filter(|(mark, _)| mark.promise == of.promise)
                .map(|(mark, _)| mark.side)
                .collect()
        };
        self.on(a).filter(|(mark, _)| mark.promise.kind == Kind::Disjoint).any(|(mark, _)| {
            let (own, others) = (sides(a, mark), sides(b, mark));
            !others.is_empty() && !own.iter().any(|side| others.contains(side))
        })
    }

    /// The other roots that `root` stops short of, if they are above it. `None` if it is not carved.
    pub fn neighbours(&self, root: Value, roots: &[Value]) -> Option<Vec<Value>> {
        let carvings = |root| {
            let marks = self.on(root).filter(|(mark, start)| {
                mark.promise.kind == Kind::Carved && *start == Interval::point(0)
            });
            marks.map(|(mark, _)| &mark.promise).collect::<BTreeSet<_>>()
        };
        let own = carvings(root);
        let others = roots
            .iter()
            .copied()
            .filter(|&other| other != root && !own.is_disjoint(&carvings(other)));
        (!own.is_empty()).then(|| others.collect())
    }

    /// The bytes from `root`, which leads to `targets`, that are promised something.
    pub fn of(
        &self,
        root: Value,
        program: &Program,
        targets: &Targets,
    ) -> Vec<(Promised, Interval)> {
        let of_kind = |kind| match kind {
            Kind::Scratch => Some(Promised::Scratch),
            Kind::Fifo => Some(Promised::Fifo),
            _ => None,
        };
        let promised = |(mark, start): (&Mark, Interval)| {
            let bytes = match mark.bytes {
                None => Interval::ALL,
                Some(bytes) => Interval::new(start.high, start.low + i128::from(bytes) - 1),
            };
            Some((of_kind(mark.promise.kind)?, bytes))
        };
        let named = self
            .subjects
            .iter()
            .filter(|it| it.covers(program.module, program.points_to(), targets));
        let named = named.filter_map(|it| Some((of_kind(it.promise.kind)?, Interval::ALL)));
        self.on(root).filter_map(promised).chain(named).collect()
    }
}
