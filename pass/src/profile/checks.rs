//! What `--check-hints` adds to the instrumentation: the run learns what each hint is about.

use super::instrument::{Instrumenter, after, hook, product};
use super::sources::Sources;
use crate::hints::marks::{self, Mark, Promise};
use crate::hints::objects::Subject;
use crate::llvm::{Builder, Value};
use crate::program::pointers::object_size;
use crate::program::{Program, libc};
use kpn_hints::Kind;
use kpn_profile::Object;

pub(super) struct Checks {
    /// The variables of `disjoint` and `carved` hints that each pointer is derived from.
    sides: Sources<(Promise, u32)>,
    subjects: Vec<Subject>,
}

impl Checks {
    pub fn new(program: &Program) -> Self {
        let marks = program.functions.iter().flat_map(|&function| marks::in_function(function));
        let marks = marks.filter(|mark| mark.promise.kind.has_sides());
        Self {
            sides: Sources::new(marks.map(|mark| (mark.pointer(), (mark.promise, mark.side)))),
            subjects: program.functions.iter().flat_map(|&it| Subject::all_in(it)).collect(),
        }
    }
}

impl Instrumenter<'_> {
    fn hint(&mut self, promise: &Promise) -> usize {
        let labels = &mut self.surveyor.survey.hints;
        labels.iter().position(|label| *label == promise.label).unwrap_or_else(|| {
            labels.push(promise.label.clone());
            labels.len() - 1
        })
    }

    pub(super) fn check_in_loop(&mut self, promise: &Promise, number: usize) {
        let (hint, builder) = (self.hint(promise), &self.start_up);
        let arguments = [
            self.hints.at(builder, hint),
            builder.word(promise.kind as i64),
            self.loops.at(builder, number),
        ];
        hook(builder, "hint", &arguments);
    }

    pub(super) fn check_object(&mut self, object: &Object, number: usize) {
        let subjects = self.checks.iter().flat_map(|checks| &checks.subjects);
        let promises: Vec<_> =
            subjects.filter(|it| it.is(object)).map(|it| it.promise.clone()).collect();
        for promise in promises {
            let (hint, builder) = (self.hint(&promise), &self.start_up);
            hook(
                builder,
                "subject",
                &[self.hints.at(builder, hint), self.objects.at(builder, number)],
            );
        }
    }

    /// For the site that was made last. One that several `disjoint` variables lead to says nothing.
    pub(super) fn check_side(&mut self, pointer: Value) {
        let sides = self.checks.as_ref().map_or(Vec::new(), |checks| checks.sides.of(pointer));
        for (promise, side) in &sides {
            if promise.kind == Kind::Carved
                || sides.iter().filter(|(other, _)| other == promise).count() == 1
            {
                let (hint, builder) = (self.hint(promise), &self.start_up);
                hook(
                    builder,
                    "side",
                    &[self.last_site(), self.hints.at(builder, hint), builder.word((*side).into())],
                );
            }
        }
    }

    pub(super) fn check(&mut self, instruction: Value) {
        let Some(next) = after(instruction).filter(|_| instruction.is_call()) else { return };
        let builder = Builder::before(instruction);
        if let Some(mark) =
            Mark::of(instruction).filter(|it| matches!(it.promise.kind, Kind::Scratch | Kind::Fifo))
        {
            let hint = self.hints.at(&builder, self.hint(&mark.promise));
            hook(
                &builder,
                "mark",
                &[hint, mark.pointer(), builder.word(mark.bytes.unwrap_or(0) as i64)],
            );
        } else if let Some(mark) =
            Mark::of(instruction).filter(|it| it.promise.kind == Kind::Carved)
        {
            let hint = self.hints.at(&builder, self.hint(&mark.promise));
            hook(&builder, "carve", &[hint, builder.word(mark.side.into()), mark.pointer()]);
        } else if let Some((promise, allowances)) = marks::of_call(instruction) {
            let (hint, site) =
                (self.hints.at(&builder, self.hint(&promise)), self.site(&builder, instruction));
            hook(&builder, "confine", &[hint, site]);
            for allowed in allowances {
                let whole = || {
                    builder.word(object_size(builder.module, allowed.pointer).unwrap_or(0) as i64)
                };
                let bytes = if allowed.factors.is_empty() {
                    whole()
                } else {
                    product(&builder, &allowed.factors)
                };
                hook(
                    &builder,
                    "allow",
                    &[allowed.pointer, bytes, builder.word(allowed.writes.into())],
                );
            }
            hook(&Builder::before(next), "release", &[]);
        } else if libc::aborts(instruction) {
            let site = self.site(&builder, instruction);
            hook(&builder, "abort", &[site]);
        } else if libc::lookup(instruction).is_some_and(|call| call.effect.is_external()) {
            let site = self.site(&builder, instruction);
            hook(&builder, "outside", &[site]);
        }
    }
}
