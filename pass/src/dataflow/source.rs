//! Gathers what the source says of a region: its lines, names, array types and formulas.

use super::formulas::{Formulas, only};
use super::{forwarding, names};
use crate::lift::Lifted;
use crate::llvm::{Analyses, Location, Loop, Opcode, Value};
use crate::program::libc;
use crate::remarks::source::{callee_at, inlined_function, variable};
use kpn_network::dataflow::{ArrayType, Case, Place, Source, Variable};
use kpn_network::{BaseId, Effect, Extent, Kind, LoopId, OUTER, Region, StmtId, Use};
use std::collections::{BTreeMap, HashMap};

/// `region` is at `at`. It gains symbols and operands, so it is of no more use to a plan.
pub(super) fn of(lifted: &Lifted, region: &mut Region, at: Option<Location>) -> Source {
    let (own, host) = (Analyses::of(lifted.function), Analyses::of(lifted.boundary.host));
    let within = |(id, &block)| Some((region.blocks[id].within, own.loop_for(block)?));
    let loops: BTreeMap<LoopId, Loop> = lifted.blocks.iter().filter_map(within).collect();
    let counters = loops.iter().map(|(&id, &of)| (of, region.loops[id].counter)).collect();
    let mut symbols = std::mem::take(&mut region.symbols);
    let mut formulas = Formulas::new(lifted, [&own, &host], &mut symbols, counters);

    let mut source = Source::default();
    for (&symbol, &value) in BTreeMap::from_iter(&lifted.symbols) {
        source.values.extend(formulas.fixed(value).map(|value| (symbol, value)));
    }
    for (id, &block) in lifted.blocks.iter() {
        source.conditions.extend(formulas.add_block(block).map(|ways| (id, ways)));
    }
    for (&id, &of) in &loops {
        add_loop(&mut formulas, id, of, &mut source);
    }
    let mut originals = HashMap::new();
    for (id, &instruction) in lifted.instructions.iter() {
        if instruction.is(Opcode::LLVMPHI) {
            add_merge(&mut formulas, region, id, &mut source);
        } else if instruction.is_access() {
            add_access(&mut formulas, region, id, &mut source);
        } else if libc::lookup(instruction).is_some_and(|call| takes_all(&call)) {
            add_call(region, id, &mut source);
        }
        add_names(lifted, region, id, &mut source);
        let around = Some(region.loop_of(id)).filter(|&around| around != OUTER);
        let loop_at = around.and_then(|around| loops[&around].location()).or(at);
        let next = originals.len();
        let original = instruction.location().filter(|at| at.line() > 0).map(|at| {
            *originals.entry((at, instruction.opcode().map(|code| code as u32))).or_insert(next)
        });
        source.places.insert(id, Place { original, ..place(instruction, loop_at, at) });
    }
    source.parameters = formulas.parameters;
    region.symbols = symbols;
    source
}

fn add_loop(formulas: &mut Formulas, id: LoopId, of: Loop, source: &mut Source) {
    let scope = formulas.scope(of.header());
    if let [(from, _)] = of.exits()[..] {
        let count = scope.analyses.exit_count(of, from);
        let last = count.and_then(|count| only(formulas.exact(count, false, scope)?));
        source.lasts.extend(last.map(|last| (id, last)));
    }
    // The host has the outermost loop as it was written, and with its start.
    let header = if id == OUTER { formulas.lifted.boundary.header } else { of.header() };
    let scope = formulas.scope(header);
    let found = scope.analyses.loop_at(header).and_then(|of| names::induction(scope.analyses, of));
    let variable = found.and_then(|names::Induction { name, start, step, .. }| {
        Some(Variable { name, start: only(formulas.exact(start, true, scope)?)?, step })
    });
    source.variables.extend(variable.map(|variable| (id, variable)));
}

fn add_access(formulas: &mut Formulas, region: &Region, id: StmtId, source: &mut Source) {
    let (lifted, statement) = (formulas.lifted, &region.statements[id]);
    let (instruction, [access]) = (lifted.instructions[id], &statement.accesses[..]) else {
        return;
    };
    let scope = formulas.scope(lifted.blocks[statement.block]);
    let held = if access.writes { instruction.operand(0) } else { instruction };
    let bytes = i128::from(lifted.function.module().stored_size_of(held.ty()));
    let offsets = (access.operand.zip(lifted.roots[access.base]))
        .and_then(|(operand, root)| formulas.offset(instruction.operand(operand), root, scope));
    let used = Use { statement: id, index: 0 };
    source.extents.extend(offsets.map(|offsets| (used, (offsets, bytes.into()))));
}

/// `fwrite` and `write` are given all of their buffer, even if they fail part of the way.
fn takes_all(call: &libc::Call) -> bool {
    call.copies || call.effect == Effect::Output && matches!(call.returns, libc::Returns::Items(_))
}

fn add_call(region: &Region, statement: StmtId, source: &mut Source) {
    for (index, access) in region.statements[statement].accesses.iter().enumerate() {
        if let Some(Extent { offset, size, .. }) = &access.extent {
            let cases = vec![Case { conditions: Vec::new(), value: offset.clone() }];
            source.extents.insert(Use { statement, index }, (cases, size.clone()));
        }
    }
}

/// A store becomes the operand in place of a value that LLVM has forwarded from it.
fn add_merge(formulas: &mut Formulas, region: &mut Region, id: StmtId, source: &mut Source) {
    let (lifted, merge) = (formulas.lifted, formulas.lifted.instructions[id]);
    let mut ways = formulas.ways_into(merge).into_iter().flatten();
    let statement = |value: Value| lifted.statements.get(&value).copied();
    let operands = &mut region.statements[id].operands;
    for incoming @ (value, _) in merge.incoming() {
        let store =
            forwarding::store_behind(lifted, formulas.own, merge, incoming).and_then(statement);
        if let Some(store) = store {
            let replaced = operands.iter().position(|&operand| Some(operand) == statement(value));
            replaced.map(|at| operands.remove(at));
            operands.push(store);
        }
        if let Some(((_, when), operand)) = ways.next().zip(store.or(statement(value))) {
            source.choices.entry((id, operand)).or_default().extend(when);
        }
    }
}

fn add_names(lifted: &Lifted, region: &Region, id: StmtId, source: &mut Source) {
    let (instruction, statement) = (lifted.instructions[id], &region.statements[id]);
    for base in statement.accesses.iter().map(|access| access.base) {
        let array = source.arrays.entry(base).or_insert_with(|| ArrayType {
            name: None,
            strides: strides(lifted, base).unwrap_or_default(),
        });
        if array.name.is_none() && region.bases[base].name.is_empty() && instruction.is_access() {
            array.name = variable(instruction);
        }
    }
    let is_carried = || instruction.users().iter().any(|user| user.is(Opcode::LLVMPHI));
    if statement.result_bytes > 0 && (instruction.is_call() || is_carried()) {
        let is_merge = matches!(statement.kind, Kind::Merge { .. });
        let made = if is_merge { instruction.operands() } else { vec![instruction] };
        source.scalars.extend(made.into_iter().find_map(variable).map(|name| (id, name)));
    }
}

/// From the variable's type, or else from the type that the pointer steps through.
fn strides(lifted: &Lifted, base: BaseId) -> Option<Vec<i128>> {
    let (root, module) = (lifted.roots[base]?, lifted.function.module());
    let element = |of: crate::llvm::Type| of.as_array().map(|(element, _)| element);
    let stepped = |step: Value| {
        let is_own = step.block()?.function() == lifted.function;
        (is_own && step.is(Opcode::LLVMGetElementPtr) && step.operand(0) == root).then_some(())?;
        let whole = step.indexed_type();
        if step.operands().get(1)?.is_zero() { element(whole) } else { Some(whole) }
    };
    let held = lifted.boundary.argument(root).unwrap_or(root).held_type().and_then(element);
    let steps =
        || root.users().into_iter().filter_map(stepped).max_by_key(|&ty| module.size_of(ty));
    let types = std::iter::successors(held.or_else(steps), |&ty| element(ty));
    types.map(|ty| Some(module.size_of(ty).into()).filter(|&bytes| bytes > 0)).collect()
}

/// The statement's line in the function whose text has its loop, and the function that it calls
/// there. Failing that it goes by the function that it is in, unless that is the region's own.
fn place(instruction: Value, loop_at: Option<Location>, region_at: Option<Location>) -> Place {
    let frames = |at| std::iter::successors(at, |inner: &Location| inner.inlined_at());
    let depth = frames(loop_at).count().max(1);
    let own: Vec<Location> = frames(instruction.location()).collect();
    let line = own.get(own.len().saturating_sub(depth)).map_or(0, |at| at.line());
    let is_deeper = depth > frames(region_at).count().max(1);
    let holder = || inlined_function(instruction, depth - 1).filter(|_| is_deeper);
    Place { line, callee: callee_at(instruction, depth).or_else(holder), original: None }
}
