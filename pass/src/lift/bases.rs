//! Describes the memory that a region touches: its base pointers, and byte ranges from them.

use super::Boundary;
use super::affine::{Affine, Context, Trust};
use super::members::Members;
use super::origins::{Origins, Reach};
use crate::llvm::{Analyses, Block, Function, Loop, Opcode, Value};
use crate::program::effects::{Touch, Whereabouts};
use crate::program::libc::{self, Bytes};
use crate::program::liveness::{LaterReads, pointers_read};
use crate::program::pointers::{has_rows, is_identified, object_size, trace, trace_from};
use crate::program::points_to::{Targets, extent};
use crate::program::{Program, known_callee};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use kpn_network::{Access, Base, BaseId, Extent, Interval, Lifetime, Poly, Region, StmtId};
use std::collections::{HashMap, HashSet};

pub(super) struct Bases<'a> {
    program: &'a Program,
    analyses: &'a Analyses,
    of: Loop,
    boundary: &'a Boundary,
    origins: Origins<'a>,
    members: Members,
    list: PrimaryMap<BaseId, (Option<Value>, Reach)>,
    ids: HashMap<Value, BaseId>,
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
            members: Members::new(program.module, of),
            list: PrimaryMap::new(),
            ids: HashMap::new(),
        }
    }

    /// Also says whether the accesses stay inside their objects whatever the data.
    pub fn accesses(
        &mut self,
        instruction: Value,
        touch: &Touch,
        within: Loop,
        affine: &mut Affine,
    ) -> (Vec<Access>, bool) {
        let writes = touch.writes;
        let (pointer, operand, start, bytes) = match &touch.place {
            Whereabouts::At { pointer, operand, start, bytes } => {
                (*pointer, *operand, *start, bytes)
            }
            Whereabouts::Somewhere(targets) => {
                let base = self.somewhere(targets);
                return (
                    vec![Access {
                        base,
                        writes,
                        range: Interval::ALL,
                        extent: None,
                        operand: None,
                    }],
                    false,
                );
            }
        };
        let roots = self.roots(pointer, start);
        let (mut accesses, mut is_safe) = (Vec::new(), roots.len() == 1);
        for &(root, offsets) in &roots {
            let in_host = self.origins.in_host(root);
            let object = self.size(root).map(|size| Interval::new(0, i128::from(size) - 1));
            let mut measure = |trust| {
                self.extent(pointer, root, start, bytes, Context { within, trust }, affine)
                    .filter(|_| roots.len() == 1)
            };
            let [unguided, proved, assumed] =
                [Trust::Nothing, Trust::Path, Trust::Guard].map(&mut measure);
            let span = |extent: &Extent| {
                let most = affine.symbols.range(&extent.size).high.max(1);
                affine.symbols.range(&extent.offset).plus(Interval::new(0, most - 1))
            };
            is_safe &=
                object.zip(unguided).is_some_and(|(object, extent)| object.contains(span(&extent)));
            if root.is_read_only() {
                continue;
            }
            let length = proved.as_ref().map_or(extent(bytes), |proved| {
                Interval::new(0, affine.symbols.range(&proved.size).high.max(1) - 1)
            });
            let traced = (!has_rows(in_host)).then(|| offsets.plus(length));
            let narrower = |range: Interval, other: Interval| {
                Some(range.meet(other)).filter(|met| !met.is_empty()).unwrap_or(range)
            };
            let range = [object, proved.as_ref().map(span), traced]
                .into_iter()
                .flatten()
                .fold(Interval::ALL, narrower);
            let member = self.members.bound(self.program.module, instruction, pointer, root, range);
            let range = member.map_or(range, |member| narrower(range, member));
            let extent = assumed.map(|extent| Extent { exact: touch.exact, ..extent });
            accesses.push(Access {
                base: self.base(root),
                writes,
                range,
                extent,
                operand: operand.filter(|_| roots.len() == 1),
            });
        }
        (accesses, is_safe)
    }

    /// A pointer that is carried to the next unit keeps its root only if that is fixed.
    fn roots(&self, pointer: Value, start: Interval) -> Vec<(Value, Interval)> {
        let (module, index_range) = (self.program.module, |index| self.analyses.value_range(index));
        let outlives_root = |value: Value| {
            value.is(Opcode::LLVMPHI)
                && value.block() == Some(self.of.header())
                && trace(module, value, &index_range, &|_| false)
                    .iter()
                    .any(|&(root, _)| self.of.defines(root))
        };
        let is_fixed_choice =
            |value: Value| value.is(Opcode::LLVMSelect) && !self.of.defines(value);
        trace_from(module, pointer, start, &index_range, &|value| {
            outlives_root(value) || is_fixed_choice(value)
        })
    }

    fn extent(
        &self,
        pointer: Value,
        root: Value,
        start: Interval,
        bytes: &Bytes,
        context: Context,
        affine: &mut Affine,
    ) -> Option<Extent> {
        let scev = |value| self.analyses.scev(value, Some(context.within));
        let offset =
            self.analyses.minus(scev(pointer)?, scev(root)?).filter(|_| start.low == start.high)?;
        affine.assumed.clear();
        let size = match bytes {
            Bytes::Fixed(bytes) => Poly::from(i128::from(*bytes)),
            // Sizes are unsigned, but `read` returns -1 when it stores nothing.
            Bytes::Product(factors) => {
                factors.iter().try_fold(Poly::from(1), |size, &factor| {
                    Some(
                        size * affine.of(
                            factor,
                            libc::lookup(factor).is_some_and(|call| call.stream.is_some()),
                            context,
                        )?,
                    )
                })?
            }
            Bytes::Unbounded => return None,
        };
        // An offset within an object is far from wrapping round.
        let offset = if self.analyses.bits(offset) == 64 {
            affine.ring(offset, context)
        } else {
            affine.exact(offset, true, context)
        } + start.low;
        let mut assumed = std::mem::take(&mut affine.assumed);
        assumed.sort();
        assumed.dedup();
        size.is_tame().then_some(Extent { offset, size, exact: false, assumed })
    }

    fn size(&self, root: Value) -> Option<u64> {
        object_size(self.program.module, self.origins.in_host(root))
    }

    fn base(&mut self, root: Value) -> BaseId {
        *self
            .ids
            .entry(root)
            .or_insert_with(|| self.list.push((Some(root), self.origins.reach(root))))
    }

    fn somewhere(&mut self, targets: &Targets) -> BaseId {
        let entry = (None, Reach::stored(targets.clone()));
        let known = self.list.iter().find(|(_, known)| **known == entry).map(|(id, _)| id);
        known.unwrap_or_else(|| self.list.push(entry))
    }

    fn lifetime(&self, root: Option<Value>) -> Lifetime {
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
            Some(root) if libc::lookup(root).is_some_and(|call| call.allocates()) => {
                Lifetime::Fresh
            }
            _ => Lifetime::Varying,
        }
    }

    /// Adds the bases to `region`, whose statements are complete, and returns their pointers.
    pub fn finish(
        self,
        host_loop: Loop,
        finishing: &HashSet<Block>,
        statements: &HashMap<Value, StmtId>,
        region: &mut Region,
    ) -> SecondaryMap<BaseId, Option<Value>> {
        for (a, (a_root, a_reach)) in self.list.iter() {
            for (b, (b_root, b_reach)) in self.list.iter().filter(|&(b, _)| a <= b) {
                let aliases = if a == b {
                    self.lifetime(*a_root) == Lifetime::Varying
                } else {
                    self.origins.may_alias((*a_root, a_reach), (*b_root, b_reach))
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
        let calls_unknown = afterwards.iter().any(|call| call.is_call() && call.callee().is_none());
        let read: Vec<Reach> = afterwards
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

        let mut roots = SecondaryMap::new();
        for (id, (root, reach)) in self.list.iter() {
            // The next entry may find the same bytes at another offset, or through another pointer.
            let identified = root.is_some_and(|root| is_identified(self.origins.in_host(root)));
            let is_anchored = identified
                || (reach.is_known()
                    && reach.targets.0.values().all(|offsets| offsets.low == offsets.high));
            let has_other_reader = region.may_alias.iter().any(|&(a, b)| {
                (a == id && read_bases.contains(&b)) || (b == id && read_bases.contains(&a))
            });
            let is_read_after_exit = calls_unknown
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
            region.bases.push(Base {
                loaded_from,
                name: in_host.and_then(|pointer| self.name(pointer, reach)).unwrap_or_default(),
                lifetime: self.lifetime(*root),
                identified,
                size: root.and_then(|root| self.size(root)),
                read_elsewhere: !is_anchored
                    || has_other_reader
                    || is_read_after_exit
                    || later.includes(&reach.targets),
            });
            roots[id] = *root;
        }
        roots
    }

    fn name(&self, pointer: Value, reach: &Reach) -> Option<String> {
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
