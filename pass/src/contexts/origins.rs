//! Where the pointers of a call come from. Calls that agree in this would teach the points-to
//! analysis the same. A mistake here can cost precision, but never safety.

use crate::llvm::{Function, Opcode, Value};
use crate::program::pointers::trace;
use crate::program::{known_callee, libc};
use kpn_network::Interval;
use std::collections::HashMap;

/// Loads are followed this far back.
const MOST_LOADS: usize = 4;
/// A pointer with more origins stands for itself.
const MOST_ORIGINS: usize = 8;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Origin {
    /// From other files, so that it may lead to anything that they can reach.
    Foreign,
    /// The offsets from a root, and then from each pointer that is loaded on the way.
    Path(Value, Vec<Interval>),
}

/// The origins of each argument.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Context(Vec<Vec<Origin>>);

impl Context {
    pub fn is_foreign(&self) -> bool {
        self.0.iter().flatten().all(|origin| *origin == Origin::Foreign)
    }
}

#[derive(Default)]
pub(super) struct CallingContexts(HashMap<Function, Context>);

impl CallingContexts {
    pub fn enter(&mut self, function: Function, context: Context) {
        self.0.entry(function).or_insert(context);
    }

    pub fn of_arguments(&self, call: Value) -> Context {
        let host = call.block().expect("an instruction").function();
        let origins = |argument: Value| match argument.ty() {
            ty if ty.is_pointer() => self.of(host, argument, MOST_LOADS),
            ty if ty.holds_pointers() => vec![Origin::Path(argument, vec![Interval::ALL])],
            _ => Vec::new(),
        };
        Context(call.arguments().into_iter().map(origins).collect())
    }

    fn of(&self, host: Function, pointer: Value, loads: usize) -> Vec<Origin> {
        let itself = || vec![Origin::Path(pointer, vec![Interval::point(0)])];
        let roots = trace(host.module(), pointer, &|_| Interval::ALL, &|_| false);
        if roots.len() > MOST_ORIGINS {
            return itself();
        }
        let mut found = Vec::new();
        for (root, offsets) in roots {
            for mut origin in self.of_root(host, root, loads) {
                if let Origin::Path(_, steps) = &mut origin {
                    steps.last_mut().into_iter().for_each(|last| *last = last.plus(offsets));
                }
                found.extend((!found.contains(&origin)).then_some(origin));
            }
        }
        if found.len() > MOST_ORIGINS { itself() } else { found }
    }

    fn of_root(&self, host: Function, root: Value, loads: usize) -> Vec<Origin> {
        let is_unseen_call =
            root.is_call() && known_callee(root).is_none() && libc::lookup(root).is_none();
        match (root.as_parameter(), self.0.get(&host)) {
            (Some((_, index)), Some(context)) => context.0[index as usize].clone(),
            (Some(_), None) if !host.value().is_local() => vec![Origin::Foreign],
            _ if is_unseen_call && root.callee().is_some() => vec![Origin::Foreign],
            _ if root.is(Opcode::LLVMLoad) => match loads.checked_sub(1) {
                Some(loads) => {
                    self.of(host, root.operand(0), loads).into_iter().map(loaded).collect()
                }
                // Most likely a walk along a list, whose start is another root.
                None => Vec::new(),
            },
            _ => vec![Origin::Path(root, vec![Interval::point(0)])],
        }
    }
}

fn loaded(from: Origin) -> Origin {
    match from {
        Origin::Path(root, steps) if !root.is_global() || root.is_local() => {
            Origin::Path(root, [steps, vec![Interval::point(0)]].concat())
        }
        _ => Origin::Foreign,
    }
}
