//! Tells the run which member of a structure each pointer came from, so that it can find the
//! buffers that are carved from one object.

use super::instrument::{Instrumenter, after, hook};
use super::sources::Sources;
use crate::hints::members;
use crate::llvm::{Builder, Module, Value};
use crate::program::Program;
use std::collections::HashMap;

/// Of `struct member` in `runtime/profile/profile.h`.
const MEMBER_BYTES: u64 = 64;

pub(super) struct Pieces {
    loads: HashMap<Value, String>,
    sources: Sources<String>,
    /// The record and the name of each member, once it is used.
    records: HashMap<String, [Value; 2]>,
}

impl Pieces {
    pub fn new(program: &Program) -> Self {
        let loads = members::loads(program.module, &program.functions);
        Self {
            sources: Sources::new(loads.clone()),
            loads: HashMap::from_iter(loads),
            records: HashMap::new(),
        }
    }

    /// The linker makes one record of those that several files have.
    fn record(&mut self, module: Module, name: &str) -> [Value; 2] {
        *self.records.entry(name.into()).or_insert_with(|| {
            let symbol = format!("kpn1_member.{}", name.replace(['@', '/'], "."));
            [module.add_common_bytes(&symbol, MEMBER_BYTES).aligned(8), module.add_text(name)]
        })
    }
}

impl Instrumenter<'_> {
    pub(super) fn note_member(&mut self, load: Value) {
        let name = self.pieces.as_ref().and_then(|pieces| pieces.loads.get(&load).cloned());
        let name =
            name.filter(|_| self.is_watched(&self.surveyor.program.points_to().targets(load)));
        if let (Some(name), Some(next), Some(pieces)) = (name, after(load), &mut self.pieces) {
            let builder = Builder::before(next);
            let [record, name] = pieces.record(builder.module, &name);
            hook(&builder, "member", &[record, name, load]);
        }
    }

    /// For the site that was made last.
    pub(super) fn note_source(&mut self, pointer: Value) {
        let site = self.last_site();
        let Some(pieces) = &mut self.pieces else { return };
        for name in pieces.sources.of(pointer) {
            let [record, _] = pieces.record(self.start_up.module, &name);
            hook(&self.start_up, "through", &[site, record]);
        }
    }
}
