//! Guesses where a pointer leads that the loop stores in a member and loads again.

use super::bases::Bases;
use super::declared::{self, Members};
use crate::llvm::{Analyses, Loop, Module, Opcode, Value};
use kpn_network::Interval;

/// A root, and offsets from it.
type Place = (Value, Interval);

pub(super) struct Pointees<'a> {
    module: Module,
    analyses: &'a Analyses,
    of: Loop,
    /// Where the loop stores pointers, with each pointer.
    stores: Vec<(Place, Value)>,
}

impl<'a> Pointees<'a> {
    pub fn new(analyses: &'a Analyses, of: Loop, members: &Members) -> Self {
        let module = of.header().function().module();
        let mut pointees = Self { module, analyses, of, stores: Vec::new() };
        let stores = of.instructions().filter(|it| it.is(Opcode::LLVMStore));
        for store in stores.filter(|store| store.operand(0).ty().is_pointer()) {
            let place = pointees.member(store.operand(1), members);
            pointees.stores.extend(place.map(|place| (place, store.operand(0))));
        }
        pointees
    }

    fn places(&self, pointer: Value, members: &Members) -> Vec<Place> {
        declared::trace(
            self.module,
            (self.analyses, members),
            (pointer, Interval::point(0)),
            &|_| false,
        )
    }

    fn member(&self, address: Value, members: &Members) -> Option<Place> {
        let [place] = self.places(address, members)[..] else { return None };
        (!self.of.defines(place.0)).then_some(place)
    }

    /// A fixed root and its bytes, if the loop points the member that `load` reads at no other.
    pub fn of(&self, load: Value, bases: &Bases, members: &Members) -> Option<Place> {
        (load.is(Opcode::LLVMLoad) && self.of.defines(load)).then_some(())?;
        let (holder, offsets) = self.member(load.operand(0), members)?;
        let is_there = |&(root, own): &Place| root == holder && own.overlaps(offsets);
        let stored = self.stores.iter().filter(|(place, _)| is_there(place));
        let mut places: Vec<Place> =
            stored.flat_map(|&(_, pointer)| self.places(pointer, members)).collect();
        // Stepping the pointer on keeps it in its object.
        let is_itself = |root: Value| {
            root.is(Opcode::LLVMLoad)
                && self.member(root.operand(0), members).is_some_and(|it| is_there(&it))
        };
        places.retain(|&(root, _)| !is_itself(root));
        let root = places.first()?.0;
        let whole = bases.size(root).map(|size| Interval::new(0, i128::from(size) - 1));
        let bytes = |&(own, offsets): &Place| {
            (own == root && !self.of.defines(root) && !root.is_read_only()).then_some(())?;
            members.around(root, offsets).or(whole)
        };
        Some((root, places.iter().map(bytes).reduce(|a, b| Some(a?.hull(b?)))??))
    }
}
