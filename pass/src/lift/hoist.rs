//! Moves what never changes in front of the loop: bounds, strides and pointers that the program
//! keeps in structures. LLVM leaves such loads inside for fear of aliases, which a guard rules out.

use super::origins::{Origins, PointsToSet};
use super::surroundings::Surroundings;
use super::{Boundary, Obstacle, declared, marker, paths, region_loop};
use crate::llvm::{Analyses, Block, Builder, Function, Loop, Opcode, Predicate, Value};
use crate::program::effects::MemoryLocation;
use crate::program::libc::{self, Returns};
use crate::program::pointers::{constant_part, is_allocation, object_size, step, trace, trace_by};
use crate::program::points_to::extent;
use crate::program::{Program, flow};
use kpn_network::Interval;
use std::collections::HashSet;

/// Each round can follow pointers one step further.
const MOST_ROUNDS: usize = 5;
const MOST_LOADS: usize = 96;
const EARLY: &str = "kpn.early";
const IDLE: &str = "kpn.idle";

struct Write {
    root: Option<Value>,
    reach: PointsToSet,
    bytes: Interval,
    by: Value,
}

/// The loads that [`invariants`] moved, as far as later passes have kept them.
pub(super) fn early_reads(of: Loop) -> Vec<Value> {
    let instructions = of.header().function().instructions();
    instructions.filter(|&load| is_early_read(load) && !of.defines(load)).collect()
}

pub fn is_early_read(instruction: Value) -> bool {
    instruction.tag(EARLY).is_some()
}

/// Whether it stores what the guard has found there already, so that tasks can leave it out.
pub(super) fn is_idle_store(instruction: Value) -> bool {
    instruction.tag(IDLE).is_some()
}

pub(super) fn invariants(
    program: &Program,
    function: Function,
    boundary: &Boundary,
) -> Result<(), Obstacle> {
    let header = region_loop(function)?.1.header();
    let entry = function.entry();
    let front = region_loop(function).map(|(_analyses, of)| flow::entering(of))?;
    let early = front.filter(|&front| front == entry).ok_or(Obstacle::NotALoop)?.split_edge(header);

    region_loop(function).map(|(_analyses, of)| paths::load(program, of))?;
    let mut moved: Vec<Value> = Vec::new();
    for _ in 0..MOST_ROUNDS {
        let (analyses, of) = region_loop(function)?;
        let order: Vec<Value> = flow::ordered(&analyses, Some(of), header)
            .into_iter()
            .flat_map(Block::instructions)
            .collect();
        let is_fixed = |instruction: Value| {
            !instruction.operands().into_iter().any(|operand| of.defines(operand))
        };
        let place = |instruction: Value| {
            if instruction.operands().iter().any(|operand| operand.block() == Some(early)) {
                early
            } else {
                entry
            }
        };
        for &instruction in
            order.iter().filter(|&&instruction| is_arithmetic(instruction) && is_fixed(instruction))
        {
            instruction.drop_assumptions();
            instruction.move_before(place(instruction).terminator());
        }

        let origins = Origins::new(program, function, boundary);
        let writes = writes(program, &analyses, of, &origins);
        let is_candidate = |&load: &Value| {
            load.is(Opcode::LLVMLoad) && of.defines(load) && is_fixed(load) && !load.is_volatile()
        };
        let mut changed = false;
        for load in order.into_iter().filter(is_candidate).collect::<Vec<_>>() {
            let bytes = program.module.stored_size_of(load.ty());
            let [(root, start)] = trace(
                program.module,
                load.operand(0),
                &|index| analyses.value_range(index),
                &|_| false,
            )[..] else {
                continue;
            };
            let range = start.plus(Interval::new(0, i128::from(bytes) - 1));
            let (reach, is_stream) = (origins.reach(root), libc::is_standard_stream(root));
            let clobbers = |write: &Write| match write.root {
                Some(written) if written == root => write.bytes.overlaps(range),
                Some(_) => false,
                None => !is_stream && origins.may_alias((Some(root), &reach), (None, &write.reach)),
            };
            let stores: Vec<Value> =
                writes.iter().filter(|it| clobbers(it)).map(|it| it.by).collect();
            let is_worthwhile = match stores.is_empty() {
                true => is_useful(load),
                // The guard fails until the first unit has run, so the loop has to ask again.
                false => {
                    !boundary.asks_once
                        && !boundary.is_sequence
                        && is_set_again(&analyses, of, load, &stores)
                }
            };
            if root.is(Opcode::LLVMAlloca) || !is_worthwhile {
                continue;
            }
            // The loop takes this in the load's stead, so that a pointer's object keeps one root.
            let stored = stores.first().map(|store| store.operand(0));
            let is_twin = |other: &&Value| {
                other.ty() == load.ty()
                    && analyses.scev(other.operand(0), None) == analyses.scev(load.operand(0), None)
            };
            if let Some(&twin) = moved.iter().find(is_twin) {
                load.replace_uses(stored.unwrap_or(twin));
                changed = true;
                continue;
            } else if moved.len() < MOST_LOADS {
                let is_inside = start.low == start.high
                    && least_size(program, origins.in_host(root))
                        .is_some_and(|size| Interval::new(0, i128::from(size) - 1).contains(range));
                let block = if is_inside { place(load) } else { early };
                if !is_inside {
                    let builder = Builder::before(early.terminator());
                    require_readable(&builder, load.operand(0), builder.word(bytes as i64));
                }
                load.drop_assumptions();
                load.move_before(block.terminator());
                moved.push(load);
            } else {
                continue;
            }
            if let Some(stored) = stored {
                load.replace_uses(stored);
                let builder = Builder::before(early.terminator());
                let [old, new] = [load, stored].map(|it| builder.bits_of(builder.freeze(it)));
                let is_same = builder.compare(Predicate::LLVMIntEQ, old, new);
                marker::call(&builder, marker::REQUIRE, &[is_same]);
                stores.iter().for_each(|store| store.set_tag(IDLE, Some(1)));
            }
            changed = true;
        }
        changed |= settle_phis(of, early, &moved);
        function.optimise("dce");
        let alive: HashSet<Value> =
            [entry, early].into_iter().flat_map(Block::instructions).collect();
        moved.retain(|load| alive.contains(load));
        if !changed {
            break;
        }
    }
    for load in moved.into_iter().filter(|load| !libc::is_standard_stream(load.operand(0))) {
        load.set_tag(EARLY, Some(1));
    }
    region_loop(function).map(|(_analyses, of)| paths::keep_fixed(of))?;
    Ok(())
}

pub(super) fn require_readable(builder: &Builder, start: Value, bytes: Value) {
    let readable = builder.call_named("kpn1_readable", builder.module.word(), &[start, bytes]);
    marker::call(builder, marker::REQUIRE, &[builder.is_not_zero(readable)]);
}

/// Whether every unit only stores one fixed value where `load` reads. After the first, that is no change.
fn is_set_again(analyses: &Analyses, of: Loop, load: Value, stores: &[Value]) -> bool {
    let module = of.header().function().module();
    let is_repeat = |store: &Value| {
        store.is(Opcode::LLVMStore)
            && !store.is_volatile()
            && store.operand(0) == stores[0].operand(0)
            && store.operand(0).ty() == load.ty()
            && constant_part(module, store.operand(1)) == constant_part(module, load.operand(0))
    };
    let is_sure = |store: &Value| {
        let at = store.block().expect("an instruction");
        flow::latches(of).into_iter().all(|latch| analyses.dominates(at, latch))
    };
    let ty = load.ty();
    (ty.is_pointer() || ty.int_bits().is_some() || ty.float_bytes().is_some())
        && stores.iter().all(is_repeat)
        && !of.defines(stores[0].operand(0))
        && stores.iter().any(is_sure)
}

/// A variable is at least as large as its declaration says. A block of the heap may be gone.
fn least_size(program: &Program, root: Value) -> Option<u64> {
    let declared = root
        .held_type()
        .filter(|ty| root.is_variable() && ty.is_storable() && !root.may_be_absent());
    object_size(program.module, root)
        .filter(|_| !is_allocation(root))
        .or(declared.map(|ty| program.module.size_of(ty)))
}

fn is_arithmetic(instruction: Value) -> bool {
    let is_integral = |value: Value| value.ty().is_pointer() || value.ty().int_bits().is_some();
    let is_safe = instruction.is_speculatable()
        && !instruction.has_side_effects()
        && !instruction.is(Opcode::LLVMPHI);
    let is_table = libc::lookup(instruction).is_some_and(|call| call.returns == Returns::Foreign);
    is_table
        || (is_safe
            && is_integral(instruction)
            && instruction.operands().into_iter().all(is_integral))
}

/// Whether the analysis can make use of the value: as a pointer, an index, a bound or a size.
pub(super) fn is_useful(load: Value) -> bool {
    let (mut work, mut seen) = (vec![load], HashSet::new());
    while let Some(value) = work.pop().filter(|_| seen.len() < 64) {
        if value.ty().is_pointer()
            || value.predicate().is_some()
            || libc::lookup(value)
                .is_some_and(|call| call.stream.is_some() || !call.buffers.is_empty())
        {
            return true;
        }
        if value.ty().int_bits().is_some() && seen.insert(value) {
            work.extend(value.users().into_iter().filter(|user| !user.calls(marker::STATE)));
        }
    }
    false
}

/// Their bytes are a guess, which the network checks with the early reads.
fn writes(program: &Program, analyses: &Analyses, of: Loop, origins: &Origins) -> Vec<Write> {
    let (mut writes, surroundings) = (Vec::new(), Surroundings::new(program, of, origins));
    let members = declared::Members::new(program.module, of, |root| origins.in_host(root));
    let touches = |by: Value| {
        let touches = surroundings.effects(by).map_or(Vec::new(), |effects| effects.touches);
        touches.into_iter().filter(|touch| touch.writes).map(move |touch| (by, touch))
    };
    for (by, touch) in of.instructions().filter(|&it| !is_idle_store(it)).flat_map(touches) {
        match touch.place {
            MemoryLocation::Somewhere(targets, _) => writes.push(Write {
                root: None,
                reach: PointsToSet::stored(targets),
                bytes: Interval::ALL,
                by,
            }),
            MemoryLocation::At { pointer, start, bytes, .. } => {
                let step = |gep, _| step(program.module, gep, &|index| analyses.value_range(index));
                let mut roots = trace_by(pointer, start, &step, &|_| false);
                if !roots.iter().any(|&(root, _)| declared::has_rows(origins.in_host(root))) {
                    roots = declared::trace(
                        program.module,
                        (analyses, &members),
                        (pointer, start),
                        &|_| false,
                    );
                }
                for (root, offsets) in roots {
                    writes.push(Write {
                        root: Some(root),
                        reach: origins.reach(root),
                        bytes: offsets.plus(extent(&bytes)),
                        by,
                    });
                }
            }
        }
    }
    writes
}

/// LLVM often reloads a field only on the paths that may have changed it, and carries it round the
/// loop otherwise. Such a variable is fixed if it starts out equal to the load.
fn settle_phis(of: Loop, early: Block, loads: &[Value]) -> bool {
    let mut changed = false;
    for phi in of.header().phis() {
        let Some(initial) = phi.incoming_from(early) else { continue };
        let (mut web, mut leaves, mut next) = (vec![phi], Vec::new(), 0);
        while let Some(&member) = web.get(next) {
            for (value, _) in member.incoming().into_iter().filter(|&(_, from)| from != early) {
                let list = if value.is(Opcode::LLVMPHI) { &mut web } else { &mut leaves };
                list.extend((!list.contains(&value)).then_some(value));
            }
            next += 1;
        }
        let is_reloaded = |value: Value| {
            loads.contains(&value)
                || (value.is_cast() && !of.defines(value) && loads.contains(&value.operand(0)))
        };
        if let [load] = leaves[..]
            && is_reloaded(load)
            && !web[1..].iter().any(|member| member.block() == Some(of.header()))
        {
            let builder = Builder::before(early.terminator());
            if !initial.is_undefined() {
                marker::call(
                    &builder,
                    marker::REQUIRE,
                    &[builder.freeze(builder.compare(Predicate::LLVMIntEQ, initial, load))],
                );
            }
            changed |= !phi.users().is_empty();
            web.into_iter().for_each(|member| member.replace_uses(load));
        }
    }
    changed
}
