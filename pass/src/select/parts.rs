//! The program as a hierarchy of calls, sequences and loops, with an estimated time for each.

use super::Selector;
use crate::edit::GENERATED;
use crate::llvm::{Analyses, Block, Function, Loop, Place, Value};
use crate::program::cost::{self, Profile};
use crate::program::known_callee;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Scope {
    Function(Function),
    Loop(Loop),
    /// One of those in a function.
    Sequence(Function, usize),
}

impl Selector<'_> {
    /// Estimated nanoseconds for one entry.
    pub(super) fn duration(&mut self, part: Scope) -> f64 {
        match part {
            Scope::Function(function) => self.program.call_cost(function),
            Scope::Loop(of) => {
                let (analyses, profile) = &*self.shape(of.header().function());
                profile.iteration_cost(of) * cost::trips(analyses, of)
            }
            Scope::Sequence(host, index) => {
                let sequence = &self.sequences.of(host)[index];
                self.shape(host).1.cost_from(sequence.header, &sequence.blocks())
            }
        }
    }

    pub(super) fn shape(&mut self, function: Function) -> Rc<(Analyses, Profile)> {
        let shape = self.shapes.entry(function).or_insert_with(|| {
            let analyses = Analyses::of(function);
            let profile = Profile::of(self.program, function, &analyses);
            Rc::new((analyses, profile))
        });
        shape.clone()
    }

    /// The sequences, loops and calls directly inside `part`, with how often each is entered from one entry.
    pub(super) fn inside(&mut self, part: Scope) -> Vec<(Scope, f64)> {
        let function = match part {
            Scope::Function(function) | Scope::Sequence(function, _) => function,
            Scope::Loop(of) => of.header().function(),
        };
        if function.is_borrowed()
            || function.has(Place::Whole, "optnone")
            || !function.setting(GENERATED).is_empty()
        {
            return Vec::new();
        }
        let (analyses, profile) = &*self.shape(function);
        let (sequences, mut blocks) = (self.sequences.of(function), function.blocks());
        let (scope, entries) = match part {
            Scope::Function(_) => (None, 1.0),
            Scope::Loop(of) => {
                (Some(of), profile.frequency(of.header()) / cost::trips(analyses, of))
            }
            Scope::Sequence(_, index) => {
                let (header, own) = (sequences[index].header, sequences[index].blocks());
                blocks.retain(|&block| block != header && own.contains(&block));
                (analyses.loop_for(header), profile.frequency(header))
            }
        };
        let frequency = |block: Block| profile.frequency(block) / entries.max(1e-300);
        let mut parts = Vec::new();
        for (index, sequence) in sequences.iter().enumerate() {
            if analyses.loop_for(sequence.header) == scope && blocks.contains(&sequence.header) {
                parts.push((Scope::Sequence(function, index), frequency(sequence.header)));
                let own = sequence.blocks();
                blocks.retain(|block| !own.contains(block));
            }
        }
        for block in blocks {
            if let Some(inner) = analyses.loop_at(block).filter(|inner| inner.parent() == scope) {
                parts.push((Scope::Loop(inner), frequency(block) / cost::trips(analyses, inner)));
            } else if analyses.loop_for(block) == scope {
                for call in block.instructions().into_iter().filter(|call| call.is_call()) {
                    let callees = self.callees(call);
                    let each = frequency(block) / callees.len() as f64;
                    parts.extend(callees.into_iter().map(|callee| (Scope::Function(callee), each)));
                }
            }
        }
        parts
    }

    /// Without `main`, whatever has its address taken is looked at by itself.
    pub(super) fn callees(&self, call: Value) -> Vec<Function> {
        match call.called().is_constant() || self.program.main().is_none() {
            true => known_callee(call).into_iter().collect(),
            false => self.program.points_to().callees(call).0,
        }
    }
}
