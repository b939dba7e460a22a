//! Gives the region the pointers that its callees load, such as `plan->twiddles`. Where such a load
//! can be made in front of the loop, the callee's accesses get a base of their own.

use super::marker;
use crate::llvm::{Builder, Loop, Value};
use crate::program::Program;
use crate::program::effects::{MemoryLocation, Reached, Touch};
use std::collections::{HashMap, HashSet};

/// Loads them before each call. A marker keeps each alive, and says which it is.
pub(super) fn load(program: &Program, of: Loop) {
    for call in of.instructions().filter(|it| it.is_call()).collect::<Vec<_>>() {
        let (builder, mut seen) = (Builder::before(call), HashSet::new());
        for touch in program.effects(call).map_or(Vec::new(), |effects| effects.touches) {
            let MemoryLocation::Somewhere(_, Some(Reached { from, loads, .. })) = touch.place
            else {
                continue;
            };
            if seen.insert((from, loads.clone())) {
                let offsets: Vec<Value> = loads.iter().map(|&it| builder.word(it as i64)).collect();
                let pointer = offsets.iter().fold(from, |holder, &offset| {
                    builder
                        .load(builder.module.pointer(), builder.offset(holder, offset))
                        .aligned(1)
                });
                marker::call(&builder, marker::PATH, &[&[pointer, from], &offsets[..]].concat());
            }
        }
    }
}

/// Drops the loads that are still in the loop, where a callee may change what they find.
pub(super) fn keep_fixed(of: Loop) {
    let function = of.header().function();
    let markers = marker::find(function, marker::PATH).into_iter();
    markers.filter(|it| of.defines(it.operand(0))).for_each(Value::erase);
    function.optimise("dce");
}

/// The pointer at the end of each access path.
pub(super) struct Paths(HashMap<(Value, Vec<i128>), Value>);

impl Paths {
    pub fn of(of: Loop) -> Self {
        let entry = |marker: Value| {
            let arguments = marker.arguments();
            let loads =
                arguments[2..].iter().filter_map(|it| it.as_int()).map(i128::from).collect();
            ((arguments[1], loads), arguments[0])
        };
        Self(marker::find(of.header().function(), marker::PATH).into_iter().map(entry).collect())
    }

    fn get(&self, from: Value, loads: &[i128]) -> Option<Value> {
        self.0.get(&(from, loads.to_vec())).copied()
    }

    /// The pointers that the callee of `call` finds in memory.
    pub fn reached_by(&self, program: &Program, call: Value) -> Vec<Value> {
        let touches = program.effects(call).map_or(Vec::new(), |effects| effects.touches);
        let pointer = |touch: Touch| match touch.place {
            MemoryLocation::Somewhere(_, Some(Reached { from, loads, .. })) => {
                self.get(from, &loads)
            }
            _ => None,
        };
        touches.into_iter().filter_map(pointer).collect()
    }

    pub fn resolve(&self, touch: &mut Touch) {
        if let MemoryLocation::Somewhere(_, Some(Reached { from, loads, bytes })) = &touch.place
            && let Some(pointer) = self.get(*from, loads)
        {
            touch.place = MemoryLocation::within(pointer, None, *bytes);
        }
    }
}
