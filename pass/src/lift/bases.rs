//! Describes a region's base pointers: how long each lives, what it may alias, who reads it later.

use super::origins::{Origins, PointsToSet};
use super::{Boundary, declared, lifetimes};
use crate::llvm::{
    Analyses, Block, Builder, Function, Loop, Module, Opcode, Place, Predicate, Value,
};
use crate::program::libc;
use crate::program::liveness::{LaterReads, pointers_read};
use crate::program::pointers::{
    is_allocation, is_foreign_allocation, is_identified, is_new_block, object_size,
};
use crate::program::points_to::{ObjectId, Targets};
use crate::program::{Program, flow, known_callee};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use kpn_network::{Access, Base, BaseId, Interval, Lifetime, Region, StmtId, SymbolId};
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

pub(super) struct Bases<'a> {
    program: &'a Program,
    analyses: &'a Analyses,
    of: Loop,
    boundary: &'a Boundary,
    pub origins: Origins<'a>,
    list: PrimaryMap<BaseId, (Option<Value>, PointsToSet)>,
    ids: HashMap<Value, BaseId>,
    /// The objects that may be there when a unit starts.
    older: OnceCell<Targets>,
}

impl<'a> Bases<'a> {
    pub fn new(
        program: &'a Program,
        analyses: &'a Analyses,
        of: Loop,
        boundary: &'a Boundary,
    ) -> Self {
        let origins = Origins::new(program, of.header().function(), boundary);
        Self {
            program,
            analyses,
            of,
            boundary,
            origins,
            list: PrimaryMap::new(),
            ids: HashMap::new(),
            older: OnceCell::new(),
        }
    }

    pub fn in_host(&self, root: Value) -> Value {
        self.origins.in_host(root)
    }

    pub fn size(&self, root: Value) -> Option<u64> {
        object_size(self.program.module, self.origins.in_host(root))
    }

    /// Whether all of its object is there to be read and written.
    pub fn is_variable(&self, root: Value) -> bool {
        let may_be_protected = self.program.module.function("mprotect").is_some();
        !is_allocation(self.origins.in_host(root)) && (root.is_read_only() || !may_be_protected)
    }

    /// The bytes from `root` that lie in an object that it may lead into. Unlike [`Self::size`], this
    /// does not say that any of them are there.
    pub fn bounds(&self, root: Value) -> Option<Interval> {
        if let Some(size) = self.size(root) {
            return Some(Interval::new(0, i128::from(size) - 1));
        }
        let (reach, points_to) = (self.origins.reach(root), self.program.points_to());
        let within = |(&object, offsets): (&ObjectId, &Interval)| {
            let size = object_size(self.program.module, points_to.site(object)?)?;
            (offsets.low == offsets.high)
                .then(|| Interval::new(-offsets.low, i128::from(size) - 1 - offsets.low))
        };
        (reach.is_known() && !reach.may_be_local() && !self.of.defines(root)).then_some(())?;
        reach.targets.0.iter().map(within).reduce(|a, b| Some(a?.hull(b?)))?
    }

    fn offset_in_object(&self, reach: &PointsToSet) -> Option<i128> {
        let offset = reach.targets.0.values().next()?.low;
        let is_there = |(&object, &offsets): (&ObjectId, &Interval)| {
            offsets == Interval::point(offset) && self.program.points_to().site(object).is_some()
        };
        (reach.is_known() && !reach.may_be_local() && reach.targets.0.iter().all(is_there))
            .then_some(offset)
    }

    pub fn base(&mut self, root: Value) -> BaseId {
        *self
            .ids
            .entry(root)
            .or_insert_with(|| self.list.push((Some(root), self.origins.reach(root))))
    }

    pub fn somewhere(&mut self, targets: &Targets) -> BaseId {
        let entry = (None, PointsToSet::stored(targets.clone()));
        let known = self.list.iter().find(|(_, known)| **known == entry).map(|(id, _)| id);
        known.unwrap_or_else(|| self.list.push(entry))
    }

    /// Whether it leads only to blocks that no pointer leads to when a unit starts.
    fn is_made_in_unit(&self, reach: &PointsToSet) -> bool {
        let points_to = self.program.points_to();
        let older = self.older.get_or_init(|| {
            let Boundary { inputs, carried, scoped, .. } = self.boundary;
            let is_alive = |it: &Value| scoped.iter().all(|scoped| scoped.variable != *it);
            points_to.reachable_from(inputs.iter().chain(carried).copied().filter(is_alive))
        });
        let is_new = |&object: &ObjectId| {
            points_to.site(object).is_some_and(is_new_block)
                && !points_to.has_escaped(object)
                && !older.0.contains_key(&object)
        };
        reach.in_module().is_some_and(|all| all.0.keys().all(is_new))
    }

    fn lifetime(&self, root: Option<Value>, reach: &PointsToSet) -> Lifetime {
        match root {
            Some(root)
                if root.is(Opcode::LLVMAlloca)
                    || self
                        .boundary
                        .scoped
                        .iter()
                        .any(|scoped| scoped.variable == self.origins.in_host(root)) =>
            {
                Lifetime::Scoped
            }
            Some(root) if !self.of.defines(root) => Lifetime::Outside,
            Some(root) if is_new_block(root) => Lifetime::Fresh,
            _ if self.is_made_in_unit(reach) => Lifetime::Fresh,
            _ => Lifetime::Varying,
        }
    }

    pub fn targets(&self) -> PrimaryMap<BaseId, Targets> {
        let known = |reach: &PointsToSet| {
            let mut sites =
                reach.targets.0.keys().filter_map(|&it| self.program.points_to().site(it));
            let is_known = reach.is_known() && !sites.any(is_foreign_allocation);
            if is_known { reach.targets.clone() } else { Targets::unknown() }
        };
        self.list.values().map(|(_, reach)| known(reach)).collect()
    }

    /// Adds the bases to `region`, whose statements are complete, and returns their pointers.
    pub fn finish(
        self,
        host_loop: Loop,
        finishing: &HashSet<Block>,
        statements: &HashMap<Value, StmtId>,
        symbols: &mut HashMap<SymbolId, Value>,
        region: &mut Region,
    ) -> SecondaryMap<BaseId, Option<Value>> {
        for (a, (a_root, a_reach)) in self.list.iter() {
            for (b, (b_root, b_reach)) in self.list.iter().filter(|&(b, _)| a <= b) {
                use Lifetime::*;
                let aliases =
                    match (self.lifetime(*a_root, a_reach), self.lifetime(*b_root, b_reach)) {
                        (own, _) if a == b => {
                            matches!(own, Varying | Fresh) && !a_root.is_some_and(is_new_block)
                        }
                        (Fresh, Outside | Scoped) | (Outside | Scoped, Fresh) => false,
                        _ => self.origins.may_alias((*a_root, a_reach), (*b_root, b_reach)),
                    };
                region.may_alias.extend(aliases.then_some((a, b)));
                let is_restricted =
                    a_root.zip(*b_root).is_some_and(|(a, b)| self.origins.are_restricted(a, b));
                region.restricted.extend((aliases && is_restricted).then_some((a, b)));
            }
        }

        let function = self.of.header().function();
        let afterwards = function
            .blocks()
            .into_iter()
            .filter(|&block| !self.of.contains(block) && !finishing.contains(&block));
        let afterwards: Vec<Value> = afterwards
            .filter(|&block| self.analyses.dominates(self.of.header(), block))
            .flat_map(Block::instructions)
            .collect();
        let called: Vec<Function> =
            afterwards.iter().filter_map(|&call| known_callee(call)).collect();
        // A cold path in a callee is in no summary, and the sequential loop may yet take it.
        let calls_unknown = afterwards.iter().any(|call| call.is_call() && call.callee().is_none())
            || region.may_bail_out();
        let is_opaque = |call: &&Value| call.is_call() && libc::lookup(**call).is_none();
        let arguments = afterwards.iter().filter(is_opaque).map(|call| call.arguments());
        let passed: Option<Vec<PointsToSet>> =
            arguments.reduce(|a, b| [a, b].concat()).map(|all| {
                let pointers = all.into_iter().filter(|value| value.ty().is_pointer());
                pointers.map(|pointer| self.origins.reach(pointer)).collect()
            });
        let read: Vec<PointsToSet> = afterwards
            .into_iter()
            .flat_map(pointers_read)
            .map(|pointer| self.origins.reach(pointer))
            .collect();
        let later = LaterReads::after(self.program, host_loop, &called);
        let accesses = region
            .statements
            .values()
            .flat_map(|statement| &statement.accesses)
            .chain(&region.early_reads);
        let read_bases: HashSet<BaseId> =
            accesses.filter(|access| !access.writes).map(|access| access.base).collect();

        let follows_data = |it: &&Access| {
            it.extent.as_ref().is_some_and(|it| region.symbols.follows_data(&it.offset))
        };
        let accesses = region.statements.values().flat_map(|statement| &statement.accesses);
        let indexed: HashSet<BaseId> = accesses.filter(follows_data).map(|it| it.base).collect();

        let mut roots = SecondaryMap::new();
        for (id, (root, reach)) in self.list.iter() {
            // The next entry may find the same bytes at another offset, or through another pointer.
            let identified = root.is_some_and(|root| is_identified(self.origins.in_host(root)));
            let is_anchored = identified
                || (reach.is_known()
                    && reach.targets.0.values().all(|offsets| offsets.low == offsets.high));
            // Bases that are apart in this entry may not be in the next, as in a recursive call.
            let has_other_reader = read_bases.iter().any(|&other| {
                region.may_alias.contains(&(id.min(other), id.max(other)))
                    || (other != id
                        && self.origins.may_alias((None, reach), (None, &self.list[other].1)))
            });
            // The module's facts know nothing of the variables of inlined callees.
            let is_read_after_exit = calls_unknown
                || passed.as_ref().is_some_and(|passed| reach.has_local_for(passed))
                || read.iter().any(|other| self.origins.may_alias((None, reach), (None, other)));
            let in_host = root.map(|root| self.origins.in_host(root));
            let load = root
                .filter(|root| root.is(Opcode::LLVMLoad))
                .and_then(|load| statements.get(&load));
            let width = i128::from(self.program.module.size_of(self.program.module.pointer()));
            let loaded_from = load.and_then(|&load| match &region.statements[load].accesses[..] {
                [entry]
                    if entry.extent.as_ref()?.offset.content() % width == 0
                        && entry.range.low.max(0) % width == 0 =>
                {
                    Some(entry.clone())
                }
                _ => None,
            });
            let mut symbol = |length: Value| {
                let range = Interval::new(0, longest(self.program.module).into());
                let symbol = region.symbols.opaque(range, None);
                symbols.insert(symbol, length);
                symbol
            };
            let length = root
                .and_then(|root| self.array_length(root).or_else(|| self.carved_length(root)))
                .map(&mut symbol);
            let allocated = in_host
                .filter(|_| indexed.contains(&id))
                .and_then(|it| self.allocated(it))
                .map(symbol);
            let scoped = self.boundary.scoped.iter().find(|it| Some(it.variable) == in_host);
            let latch = root.and_then(|root| {
                lifetimes::latch_of(self.analyses, self.of, root, scoped.and_then(|it| it.nest))
            });
            region.bases.push(Base {
                declared_in: latch.and_then(|it| Some(region.loop_of(*statements.get(&it)?))),
                strides: in_host
                    .map_or(Vec::new(), |it| declared::strides(self.program.module, it)),
                pointer: root.and_then(|root| statements.get(&root).copied()),
                offset_in_object: root
                    .and_then(|_| if identified { Some(0) } else { self.offset_in_object(reach) }),
                length,
                allocated,
                loaded_from,
                promises: root.map_or(Vec::new(), |root| {
                    self.origins.promises.of(root, self.program, &reach.targets)
                }),
                name: in_host.and_then(|pointer| self.name(pointer, reach)).unwrap_or_default(),
                lifetime: self.lifetime(*root, reach),
                identified,
                used_once: in_host.is_some_and(|pointer| self.is_used_once(pointer)),
                size: root.and_then(|root| self.size(root)),
                is_variable: root.is_some_and(|root| self.is_variable(root)),
                is_bounded: root.and_then(|root| self.bounds(root)).is_some(),
                read_elsewhere: !is_anchored
                    || has_other_reader
                    || is_read_after_exit
                    || later.includes(in_host, &reach.targets),
            });
            roots[id] = *root;
        }
        roots
    }

    /// Computes the bytes of a variable-length array.
    fn array_length(&self, root: Value) -> Option<Value> {
        (root.is(Opcode::LLVMAlloca) && !root.operand(0).is_constant()).then_some(())?;
        let builder = Builder::before(root);
        let size = builder.word(builder.module.size_of(root.held_type()?) as i64);
        Some(builder.binary(Opcode::LLVMMul, builder.to_word(root.operand(0)), size))
    }

    /// Computes, in front of the loop, the size of a block of the host's, unless that is constant.
    fn allocated(&self, block: Value) -> Option<Value> {
        let call = libc::lookup(block).filter(|it| it.allocated_bytes().is_none())?;
        let parameters = self.of.header().function().parameters();
        let given = |factor: Value| match self.boundary.inputs.iter().position(|&it| it == factor) {
            Some(index) => Some(parameters[index]),
            None => factor.is_constant().then_some(factor),
        };
        self.boundary.inputs.contains(&block).then_some(())?;
        let factors = call.size_factors()?.map(|index| given(block.operand(index)));
        let factors: Vec<Value> = factors.collect::<Option<_>>()?;
        let builder = Builder::before(flow::entering(self.of)?.terminator());
        // A product that overflows, or is so large, has given no block to access.
        let times = |a, b| builder.binary(Opcode::LLVMMul, a, builder.to_word(b));
        let bytes = builder.freeze(factors.into_iter().fold(builder.word(1), times));
        Some(builder.intrinsic("llvm.umin", &[bytes, builder.word(longest(builder.module))]))
    }

    /// Computes, in front of the loop, how far a `carved` hint lets accesses from `root` reach.
    fn carved_length(&self, root: Value) -> Option<Value> {
        let fixed =
            self.list.values().filter_map(|(root, _)| root.filter(|&it| !self.of.defines(it)));
        let fixed: Vec<Value> = fixed.collect();
        let neighbours =
            self.origins.promises.neighbours(root, &fixed).filter(|_| fixed.contains(&root))?;
        let builder = Builder::before(flow::entering(self.of)?.terminator());
        let address = |pointer| builder.freeze(builder.to_word(pointer));
        let start = address(root);
        // The last piece has no known end, which fails any guard that would copy it.
        let most = builder.select(
            builder.is_zero(start),
            builder.word(0),
            builder.word(longest(builder.module)),
        );
        Some(neighbours.into_iter().fold(most, |length, other| {
            let is_above = builder.compare(Predicate::LLVMIntUGT, address(other), start);
            let gap = builder.select(is_above, builder.subtract(address(other), start), length);
            builder.intrinsic("llvm.umin", &[length, gap])
        }))
    }

    /// Whether every way back to the region makes the object anew, or there is none.
    fn is_used_once(&self, object: Value) -> bool {
        let Boundary { host, header, exits, has_cold_paths, .. } = self.boundary;
        let is_new = object.is(Opcode::LLVMAlloca) || is_allocation(object);
        let runs_once = self.program.main() == Some(*host) && host.value().users().is_empty();
        let made_in = object.block().filter(|block| is_new && block.function() == *host);
        let comes_back = || {
            let ways = |block: Block| {
                block.successors().into_iter().filter(move |_| Some(block) != made_in)
            };
            let jumps_back = |callee: Function| callee.has(Place::Whole, "returns_twice");
            flow::reachable(exits.iter().map(|(_, to, _)| *to), ways).contains(header)
                || host.instructions().filter_map(Value::callee).any(jumps_back)
        };
        (made_in.is_some() || runs_once) && !has_cold_paths && !comes_back()
    }

    fn name(&self, pointer: Value, reach: &PointsToSet) -> Option<String> {
        // A function's static variable is called `function.variable`.
        let of_global = |global: Value| {
            global
                .is_variable()
                .then(|| {
                    global
                        .name()
                        .split('.')
                        .rfind(|part| part.starts_with(|c: char| !c.is_ascii_digit()))
                        .map(String::from)
                })
                .flatten()
        };
        let only_site = reach
            .targets
            .0
            .keys()
            .next()
            .filter(|_| reach.targets.0.len() == 1)
            .and_then(|&object| self.program.points_to().site(object));
        pointer.variable_name().or_else(|| of_global(pointer)).or_else(|| of_global(only_site?))
    }
}

/// No object is longer, and an address plus this does not overflow in the guard.
fn longest(module: Module) -> i64 {
    if module.size_of(module.pointer()) < 8 { i32::MAX.into() } else { 1 << 48 }
}
