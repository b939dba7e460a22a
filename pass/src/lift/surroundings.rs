//! What an instruction touches because of the other code in its region.

use super::origins::Origins;
use super::paths::Paths;
use super::{library, polls};
use crate::llvm::{Loop, Value};
use crate::program::effects::{Effects, Opaque, Touch};
use crate::program::libc::{self, Stream};
use crate::program::points_to::Targets;
use crate::program::{Program, devices};
use kpn_network::Effect;
use std::collections::HashMap;

pub(super) struct Surroundings<'a> {
    program: &'a Program,
    of: Loop,
    changes: HashMap<Value, Targets>,
    paths: Paths,
    polls: Vec<Value>,
}

impl<'a> Surroundings<'a> {
    pub fn new(program: &'a Program, of: Loop, origins: &Origins) -> Self {
        let mut changes = HashMap::new();
        // A flag or a register tells when a handler or a device is done with plain memory.
        let open = std::cell::LazyCell::new(|| program.open_to_handlers(origins.host()));
        let polls = polls::find(program, of);
        let is_volatile = |access: &Value| {
            access.is_access() && access.is_volatile() && !devices::is_assigned(*access)
        };
        for access in of.instructions().filter(is_volatile).filter(|_| polls.is_empty()) {
            let reach = origins.reach(access.address().expect("an access"));
            if !reach.is_known() || program.points_to().may_share_object(&reach.targets, &open) {
                changes.insert(access, open.clone());
            }
        }
        let uses_file = |&call: &Value| {
            let stream = libc::lookup(call).and_then(|call| call.stream);
            matches!(stream, Some(Stream::File(_) | Stream::Standard(_)))
        };
        // The copies that finish an iteration hold the slow paths of inlined transfers.
        let mut code = of.header().function().instructions();
        if of.instructions().any(|call| uses_file(&call))
            && code.any(|it| program.looks_inside_files(it))
        {
            changes
                .extend(of.instructions().filter(uses_file).map(|call| (call, Targets::unknown())));
        }
        Self { program, of, changes, paths: Paths::of(of), polls }
    }

    pub fn effects(&self, instruction: Value) -> Result<Effects, Opaque> {
        let mut effects = self.program.effects(instruction)?;
        effects.touches.extend(self.changes.get(&instruction).cloned().map(Touch::changing));
        effects.touches.iter_mut().for_each(|touch| self.paths.resolve(touch));
        effects.effect =
            library::effect_on_own_file(self.of, instruction).unwrap_or(effects.effect);
        if self.polls.contains(&instruction) {
            effects.effect = Effect::Output;
        }
        Ok(effects)
    }
}
