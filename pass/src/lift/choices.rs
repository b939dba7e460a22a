//! For a pointer that leads into one of several objects, as with buffers that take turns, computes
//! which. A task needs that to translate the access when those objects have moved.

use crate::llvm::{Builder, Loop, Opcode, Value};
use crate::program::pointers::trace;
use kpn_network::Interval;
use std::collections::HashMap;

/// Adds a number beside each such pointer: the index of its root in [`Choices::roots`].
#[derive(Default)]
pub struct Choices {
    pub roots: Vec<Value>,
    /// By load or store.
    numbers: HashMap<Value, Value>,
}

impl Choices {
    pub fn add(of: Loop) -> Self {
        let (mut choices, mut merges) = (Self::default(), HashMap::new());
        for access in of.instructions().filter(|it| it.is_access()).collect::<Vec<_>>() {
            let pointer = access.address().expect("an access");
            if has_choice(of, pointer) {
                let number = choices.number(of, pointer, &mut merges);
                choices.numbers.insert(access, number);
            }
        }
        let mut added: Vec<Value> = of.instructions().collect();
        added.retain(|it| it.is(Opcode::LLVMPHI) && merges.values().any(|own| own == it));
        while let Some(index) = added.iter().position(|&phi| only_source(phi).is_some()) {
            let phi = added.remove(index);
            let source = only_source(phi).expect("it was just found");
            choices.numbers.values_mut().filter(|it| **it == phi).for_each(|it| *it = source);
            phi.replace_uses(source);
            phi.erase();
        }
        choices
    }

    pub fn of(&self, access: Value) -> Option<Value> {
        self.numbers.get(&access).copied()
    }

    /// The roots that the address of `access` may be derived from.
    pub fn roots_of(&self, access: Value) -> Vec<Value> {
        let module = access.block().expect("an instruction").function().module();
        let found =
            trace(module, access.address().expect("an access"), &|_| Interval::ALL, &|_| false);
        found.into_iter().map(|(root, _)| root).collect()
    }

    fn number(&mut self, of: Loop, pointer: Value, merges: &mut HashMap<Value, Value>) -> Value {
        let (pointer, ty) = (without_steps(pointer), of.header().function().module().int(32));
        if let Some(&known) = merges.get(&pointer) {
            return known;
        }
        if !of.defines(pointer) {
            self.roots.extend((!self.roots.contains(&pointer)).then_some(pointer));
            return ty
                .constant(self.roots.iter().position(|&it| it == pointer).expect("a root") as i64);
        }
        let builder = Builder::before(pointer);
        if pointer.is(Opcode::LLVMSelect) {
            let [yes, no] = [1, 2].map(|arm| self.number(of, pointer.operand(arm), merges));
            let number = builder.select(pointer.operand(0), yes, no);
            merges.insert(pointer, number);
            return number;
        }
        let phi = builder.phi(ty);
        merges.insert(pointer, phi);
        for (value, from) in pointer.incoming() {
            phi.add_incoming(self.number(of, value, merges), from);
        }
        phi
    }
}

fn without_steps(mut pointer: Value) -> Value {
    while pointer.is(Opcode::LLVMGetElementPtr) {
        pointer = pointer.operand(0);
    }
    pointer
}

/// Whether only merges inside the unit lie between `pointer` and a few fixed roots.
fn has_choice(of: Loop, pointer: Value) -> bool {
    const MOST_ROOTS: usize = 4;
    const MOST_MERGES: usize = 32;
    let (mut work, mut seen, mut roots) = (vec![pointer], Vec::new(), Vec::new());
    while let Some(value) = work.pop().map(without_steps) {
        match value.opcode().filter(|_| of.defines(value)) {
            _ if seen.contains(&value) || roots.contains(&value) => continue,
            None => roots.push(value),
            Some(Opcode::LLVMSelect) => work.extend(&value.operands()[1..]),
            Some(Opcode::LLVMPHI) if value.block() != Some(of.header()) => {
                work.extend(value.operands())
            }
            Some(_) => return false,
        }
        seen.push(value);
        if seen.len() > MOST_MERGES {
            return false;
        }
    }
    let module = of.header().function().module();
    let is_root = |&root: &Value| {
        trace(module, root, &|_| Interval::ALL, &|_| false).iter().map(|it| it.0).eq([root])
    };
    (2..=MOST_ROOTS).contains(&roots.len()) && roots.iter().all(is_root)
}

/// The one value that a phi can have, apart from its own.
fn only_source(phi: Value) -> Option<Value> {
    let mut sources = phi.operands().into_iter().filter(|&source| source != phi);
    sources.next().filter(|&first| sources.all(|other| other == first))
}
