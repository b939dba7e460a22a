//! Makes the summary of one function from the effects of its instructions.

use super::fills::Fills;
use super::{Path, Range, Summary};
use crate::llvm::{Analyses, Block, Function, Opcode, Place, Value};
use crate::program::cold::{self, HotPart};
use crate::program::effects::{Effects, MemoryLocation, Opaque, OpaqueKind, Reached, Touch};
use crate::program::libc::{self, Returns};
use crate::program::pointers::{constant_part, step, trace_by, widen};
use crate::program::points_to::{Targets, extent};
use crate::program::{Program, known_callee, moves};
use kpn_network::{Effect, Interval};
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

/// The pointers that one path loads, the ranges of one path, and those of all paths with loads.
const MOST_LOADS: usize = 3;
const MOST_RANGES_OF_A_PATH: usize = 12;
const MOST_REACHED_RANGES: usize = 48;

/// Adds to `so_far`, which is what the earlier rounds over a recursion have found.
pub(super) fn summarise(
    program: &Program,
    function: Function,
    so_far: Summary,
    round: u32,
) -> Result<(Summary, HotPart), Opaque> {
    let analyses = Analyses::of(function);
    let hot = find_hot_part(program, &analyses, function)?;
    let (originals, steps) = Default::default();
    let builder = Builder {
        program,
        analyses: &analyses,
        function,
        originals,
        steps,
        summary: so_far,
        round,
    };
    Ok((builder.run(&hot)?, hot))
}

/// Summarises a copy of `function` in which LLVM's analyses see these values of its parameters.
pub(super) fn specialise(
    program: &Program,
    function: Function,
    constants: &[Option<i64>],
) -> Option<Summary> {
    let values = |of: Function| of.parameters().into_iter().chain(of.instructions());
    let copy = function.duplicate();
    let originals = values(copy).zip(values(function)).collect();
    for (parameter, constant) in copy.parameters().into_iter().zip(constants) {
        constant.inspect(|&constant| parameter.replace_uses(parameter.ty().constant(constant)));
    }
    let twins: HashMap<Block, Block> = function.blocks().into_iter().zip(copy.blocks()).collect();
    let own = program.hot_part(function);
    let [blocks, bail_outs] =
        [&own.blocks, &own.bail_outs].map(|blocks| blocks.iter().map(|it| twins[it]).collect());
    let analyses = Analyses::of(copy);
    let (summary, steps) = Default::default();
    let builder =
        Builder { program, analyses: &analyses, function, originals, steps, summary, round: 0 };
    let summary = builder.run(&HotPart { blocks, bail_outs });
    drop(analyses);
    copy.erase();
    summary.ok()
}

fn find_hot_part(
    program: &Program,
    analyses: &Analyses,
    function: Function,
) -> Result<HotPart, Opaque> {
    let whole = HotPart::whole(analyses, function);
    let (mut cold, mut allocating, mut first) = (HashSet::new(), HashSet::new(), None);
    for &block in &whole.blocks {
        for instruction in block.instructions() {
            match effects_in_callee(program, instruction) {
                Ok(effects) => allocating.extend((effects.effect == Effect::Heap).then_some(block)),
                Err(why) if program.is_usual_transfer(instruction) => return Err(why),
                Err(why) => {
                    first.get_or_insert(why);
                    cold.insert(block);
                }
            }
        }
    }
    let set_up = cold::arms(analyses, &whole.blocks);
    if cold.is_empty() && set_up.is_empty() {
        return Ok(whole);
    }
    // A batch that has used the heap cannot be undone.
    cold.extend(set_up.into_iter().chain(allocating));
    match whole.without(analyses, &cold) {
        Some(hot) if can_bail_out(function) => Ok(hot),
        _ => first.map_or(Ok(whole), Err),
    }
}

/// That takes a copy of the function, with a test after some of its calls.
fn can_bail_out(function: Function) -> bool {
    !function.instructions().any(Value::must_be_last)
        && !function.blocks().into_iter().any(Block::address_is_taken)
}

/// A call that stays one may not use what belongs to the calling thread.
fn effects_in_callee(program: &Program, instruction: Value) -> Result<Effects, Opaque> {
    if instruction.callee().is_some_and(|callee| callee.name().starts_with("llvm.stack")) {
        return Ok(Effects::default());
    }
    let effects = program.effects(instruction)?;
    // In the function's own text, as `putchar` is inlined from a header.
    let at = std::iter::successors(instruction.location(), |inner| inner.inlined_at()).last();
    let is_per_thread = instruction.calls("llvm.threadlocal.address.p0")
        || libc::lookup(instruction).is_some_and(|call| call.returns == Returns::Foreign);
    let is_errno = |touch: &Touch| matches!(touch.place, MemoryLocation::At { pointer, .. } if program.points_to().targets(pointer).includes_errno());
    if is_per_thread
        || !matches!(effects.effect, Effect::None | Effect::Heap | Effect::Hidden | Effect::Random)
    {
        Err(Opaque { kind: OpaqueKind::Buried, at })
    } else if effects.touches.iter().any(is_errno) {
        Err(Opaque { kind: OpaqueKind::Errno, at })
    } else {
        Ok(effects)
    }
}

struct Builder<'a> {
    program: &'a Program,
    analyses: &'a Analyses,
    function: Function,
    /// For the values of a copy, those of `function`.
    originals: HashMap<Value, Value>,
    /// What each `getelementptr` can add. A cursor has thousands before it.
    steps: RefCell<HashMap<Value, Interval>>,
    summary: Summary,
    round: u32,
}

impl Builder<'_> {
    fn run(mut self, hot: &HotPart) -> Result<Summary, Opaque> {
        let mut fills = Fills::new(self.analyses, hot);
        let calls =
            hot.blocks.iter().flat_map(|block| block.instructions()).filter_map(known_callee);
        for callee in calls.filter_map(|callee| self.program.summary(callee).ok()) {
            self.summary.bails_out |= callee.bails_out;
            self.summary.wanders |= callee.wanders;
        }
        self.summary.bails_out |= !hot.bail_outs.is_empty();
        if self.summary.bails_out && !can_bail_out(self.function) {
            return Err(Opaque { kind: OpaqueKind::Buried, at: self.function.first_location() });
        }
        for instruction in hot.blocks.iter().flat_map(|block| block.instructions()) {
            let Effects { mut touches, effect, sets_errno, .. } =
                effects_in_callee(self.program, instruction)?;
            self.summary.effect = match (self.summary.effect, effect) {
                (Effect::None, only) | (only, Effect::None) => only,
                (one, other) if one == other => one,
                // That keeps its order, and is never undone.
                _ => Effect::Hidden,
            };
            self.summary.sets_errno |= sets_errno;
            self.summary.looks_inside_files |= self.program.looks_inside_files(instruction);
            touches.sort_by_key(|touch| touch.writes);
            touches.into_iter().for_each(|touch| self.touch(instruction, touch, &mut fills));
        }
        // The rounds over a recursion start from nothing, which is no bound on what must happen.
        if !self.program.is_recursive(self.function) {
            let all = fills.all().into_iter();
            self.summary.fills = all.map(|(root, bytes)| (self.original(root), bytes)).collect();
        }
        let is_pinned = |&parameter: &Value| {
            self.summary.ranges.iter().any(|range| range.path.root == parameter)
                && !moves::is_movable(self.program, self.function, parameter)
        };
        self.summary.pinned = self.function.parameters().into_iter().filter(is_pinned).collect();
        Ok(self.summary)
    }

    fn touch(&mut self, instruction: Value, touch: Touch, fills: &mut Fills) {
        let writes = touch.writes;
        match &touch.place {
            MemoryLocation::Somewhere(targets, reached) => {
                let along = reached.as_ref().and_then(|Reached { from, loads, bytes }| {
                    Some((self.follow(*from, loads)?, *bytes))
                });
                self.add_reached(along, writes, targets.clone());
            }
            &MemoryLocation::At { pointer, start, ref bytes, .. } => {
                let roots = self.roots(pointer, start);
                for &(root, offsets) in &roots {
                    let bytes = offsets.plus(extent(bytes));
                    let original = self.original(root);
                    if self.is_own(original) || root.is_read_only() {
                        continue;
                    }
                    if !root.is_argument() && !root.is_variable() {
                        let along = self.path_to(root, MOST_LOADS).map(|path| (path, bytes));
                        self.add_reached(along, writes, self.program.points_to().targets(original));
                    } else if writes || !fills.cover(instruction, root, bytes) {
                        let path = Path { root: original, loads: Vec::new() };
                        self.add(Range { path, writes, bytes, targets: Targets::default() });
                        if writes && touch.exact && roots.len() == 1 {
                            fills.add(instruction, root, &touch.place);
                        }
                    }
                }
            }
        }
    }

    fn original(&self, value: Value) -> Value {
        self.originals.get(&value).copied().unwrap_or(value)
    }

    fn roots(&self, pointer: Value, start: Interval) -> Vec<(Value, Interval)> {
        let step = |gep, _| {
            let find = || step(self.program.module, gep, &|it| self.analyses.value_range(it));
            *self.steps.borrow_mut().entry(gep).or_insert_with(find)
        };
        trace_by(pointer, start, &step, &|_| false)
    }

    /// Whether the object is gone when the function returns.
    fn is_own(&self, root: Value) -> bool {
        let is_copy = root.as_parameter().is_some_and(|(_, index)| {
            ["sret", "byval"].iter().any(|name| self.function.has(Place::Parameter(index), name))
        });
        root.is(Opcode::LLVMAlloca)
            || is_copy
            || libc::lookup(root).is_some_and(|call| call.allocates() && !root.may_be_captured())
    }

    /// How a caller can find the pointer `root` with at most so many loads.
    fn path_to(&self, root: Value, most_loads: usize) -> Option<Path> {
        if root.is_argument() || root.is_variable() {
            let root = self.original(root);
            return (!self.is_own(root)).then_some(Path { root, loads: Vec::new() });
        }
        (root.is(Opcode::LLVMLoad) && most_loads > 0).then_some(())?;
        let (holder, offset) = self.only_root(root.operand(0))?;
        let mut path = self.path_to(holder, most_loads - 1)?;
        path.loads.push(offset);
        Some(path)
    }

    /// The same for the pointer that a callee finds by `loads` from `from`.
    fn follow(&self, from: Value, loads: &[i128]) -> Option<Path> {
        let (holder, offset) = self.only_root(from)?;
        let mut path = self.path_to(holder, MOST_LOADS - loads.len())?;
        path.loads.push(offset + loads[0]);
        path.loads.extend(&loads[1..]);
        Some(path)
    }

    fn only_root(&self, pointer: Value) -> Option<(Value, i128)> {
        let (root, offset) = constant_part(self.program.module, pointer);
        (root.is_argument() || root.is_variable() || root.is(Opcode::LLVMLoad))
            .then_some((root, offset))
    }

    /// For an access through a pointer that comes out of memory.
    fn add_reached(&mut self, along: Option<(Path, Interval)>, writes: bool, mut targets: Targets) {
        let points_to = self.program.points_to();
        let is_local = |site: Value| {
            site.is(Opcode::LLVMAlloca)
                && site.block().is_some_and(|block| block.function() == self.function)
                // It may then belong to an outer call. A cold path may lead back here too.
                && !self.program.is_recursive(self.function)
                && !self.summary.bails_out
        };
        targets.0.retain(|&object, _| {
            !points_to.site(object).is_some_and(|site| site.is_read_only() || is_local(site))
        });
        let targets = targets.shifted(Interval::ALL);
        let reached = || self.summary.ranges.iter().filter(|it| !it.path.loads.is_empty());
        let has_room = |path: &Path| {
            reached().count() < MOST_REACHED_RANGES || reached().any(|it| it.path == *path)
        };
        match along.filter(|(path, _)| has_room(path)) {
            Some((path, bytes)) => self.add(Range { path, writes, bytes, targets }),
            None if targets.0.is_empty() => self.summary.wanders = true,
            None => _ = self.summary.deep[usize::from(writes)].join(&targets, 0),
        }
    }

    /// Joins ranges that touch. A recursion has one for each path, so that its rounds come to an end.
    fn add(&mut self, new: Range) {
        let is_alike = |it: &Range| it.path == new.path && it.writes == new.writes;
        let ranges = &mut self.summary.ranges;
        let joins_all = self.program.is_recursive(self.function)
            || ranges.iter().filter(|it| is_alike(it)).count() >= MOST_RANGES_OF_A_PATH;
        let around = new.bytes.plus(Interval::new(-1, 1));
        let is_joined = |it: &Range| is_alike(it) && (joins_all || it.bytes.overlaps(around));
        let Some(first) = ranges.iter().position(is_joined) else { return ranges.push(new) };
        let others: Vec<Range> = ranges.extract_if(first + 1.., |it| is_joined(it)).collect();
        for Range { bytes, targets, .. } in others.iter().chain([&new]) {
            ranges[first].bytes = widen(ranges[first].bytes, *bytes, self.round);
            ranges[first].targets.join(targets, 0);
        }
    }
}
