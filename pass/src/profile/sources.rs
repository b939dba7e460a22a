//! Follows named pointers through arithmetic, merges and arguments, to the accesses that use them.

use crate::llvm::{Opcode, Value};
use crate::program::known_callee;
use std::collections::{BTreeSet, HashMap};

pub(super) struct Sources<Name>(HashMap<Value, BTreeSet<Name>>);

impl<Name: Clone + Ord> Sources<Name> {
    pub fn new(named: impl IntoIterator<Item = (Value, Name)>) -> Self {
        let mut sources: HashMap<Value, BTreeSet<Name>> = HashMap::new();
        for (pointer, name) in named {
            let mut work = vec![pointer];
            while let Some(pointer) = work.pop() {
                if sources.entry(pointer).or_default().insert(name.clone()) {
                    work.extend(
                        pointer.users().into_iter().flat_map(|user| derived(pointer, user)),
                    );
                }
            }
        }
        Self(sources)
    }

    /// Those that `pointer` may be derived from.
    pub fn of(&self, pointer: Value) -> Vec<Name> {
        self.0.get(&pointer).into_iter().flatten().cloned().collect()
    }
}

fn derived(pointer: Value, user: Value) -> Vec<Value> {
    use Opcode::*;
    match known_callee(user) {
        Some(callee) => {
            let passed = user.arguments().into_iter().zip(callee.parameters());
            passed
                .filter(|&(argument, _)| argument == pointer)
                .map(|(_, parameter)| parameter)
                .collect()
        }
        None if [LLVMGetElementPtr, LLVMPHI, LLVMSelect].iter().any(|&it| user.is(it)) => {
            vec![user]
        }
        None => Vec::new(),
    }
}
