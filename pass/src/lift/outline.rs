//! Copies a loop into a function that can take it over at the start of any iteration.

mod related;

use super::lifetimes::{self, shares_little_stack};
use super::{
    Boundary, LiftRequest, Obstacle, Variant, arrays, boundary, exceptions, exits, marker,
};
use crate::edit::{copy_blocks, demote, function_like};
use crate::fusion::{self, Forecast, Unsettled};
use crate::llvm::{Analyses, Block, Builder, Function, Loop, Opcode, Place, Value};
use crate::program::effects::{Opaque, OpaqueKind};
use crate::program::{Program, flow, libc};
use std::collections::HashMap;

pub(super) fn outline(
    program: &Program,
    analyses: &Analyses,
    of: Loop,
    request: &mut LiftRequest,
) -> Result<(Function, Boundary), Obstacle> {
    let (mut boundary, sunk) = boundary::find(analyses, of);
    boundary.is_whole = request.variant == Variant::Whole && boundary.can_be_whole();
    boundary.asks_once |= boundary.is_whole;
    let module = boundary.host.module();
    if !shares_little_stack(boundary.scoped.iter().map(|scoped| scoped.variable)) {
        return Err(Obstacle::LargeVariables);
    }
    let forecast = Forecast::new(boundary.host, of.instructions());
    // A gate would take the loop's own sum out of the vectoriser's hands.
    let is_own = |call: &Value| call.block().and_then(|block| analyses.loop_for(block)) == Some(of);
    if let Some(sum) = of.instructions().find(|call| forecast.vectorises(*call) && is_own(call)) {
        request.overlook(Err(Obstacle::Rounding(sum.location())))?;
    }
    let relations =
        related::find(analyses, of, &[&boundary.inputs[..], &boundary.carried].concat());
    for value in relations.iter().flat_map(related::Relation::inputs) {
        if !value.is_constant() && !boundary.inputs.contains(&value) && !sunk.contains(&value) {
            boundary.inputs.push(value);
        }
    }
    for factor in
        boundary.inputs.iter().flat_map(|&it| size_factors(analyses, of, it)).collect::<Vec<_>>()
    {
        if !factor.is_constant() && !boundary.inputs.contains(&factor) {
            boundary.inputs.push(factor);
        }
    }
    let passed: Vec<Value> = [&boundary.inputs[..], &boundary.carried].concat();
    let types: Vec<_> = passed.iter().map(|value| value.ty()).chain([module.pointer()]).collect();
    let function = function_like(
        boundary.host,
        &format!("{}.kpn", boundary.host.name()),
        module.int(32).function(&types),
    );
    let parameters = function.parameters();
    for (&parameter, &value) in parameters
        .iter()
        .zip(&passed)
        .filter(|(_, value)| value.ty().int_bits().is_some_and(|bits| bits <= 64))
    {
        let range = analyses
            .scev(value, Some(of))
            .map(|scev| analyses.range(analyses.guarded(scev, of), true));
        range.inspect(|range| parameter.set_argument_range(range.low as i64, range.high as i64));
    }

    let entry = Builder::at_end(function.add_block());
    let mut copies = copy_blocks(&of.blocks(), function, |instruction| !is_dropped(instruction));
    for original in of.instructions().filter(|&it| !is_dropped(it)) {
        program.points_to().mark_copy(original, copies[&original]);
    }
    let mut initial: HashMap<Value, Value> =
        passed.iter().copied().zip(parameters.iter().copied()).collect();
    for relation in relations
        .iter()
        .filter(|relation| relation.inputs().iter().all(|value| !sunk.contains(value)))
    {
        let value = relation
            .compute(analyses, &entry, &|value| initial.get(&value).copied().unwrap_or(value));
        initial.insert(relation.value, value);
    }
    for walk in related::walks(analyses, of, &passed) {
        let array = initial.get(&walk.array).copied().unwrap_or(walk.array);
        initial.insert(walk.value, walk.compute(&entry, initial[&walk.value], array));
    }
    for &phi in boundary.carried.iter().filter(|_| boundary.is_whole) {
        initial.extend(
            phi.incoming_from(boundary.entries[0])
                .filter(|it| it.is_constant())
                .map(|it| (phi, it)),
        );
    }
    if boundary.is_sequence {
        for (index, scoped) in boundary.scoped.iter_mut().enumerate() {
            let latch = lifetimes::latch_around(analyses, of, scoped.variable);
            scoped.nest = latch.map(|latch| lifetimes::number(copies[&latch], index as i64));
        }
    }
    copies.extend(boundary.inputs.iter().map(|input| (*input, initial[input])));
    copies.extend(sunk.iter().map(|&instruction| (instruction, entry.copy(instruction))));
    let block_copy = |block: Block| copies.get(&block.value()).and_then(|copy| copy.as_block());
    for (code, (from, to, results)) in (1..).zip(&boundary.exits) {
        let stub = Builder::at_end(function.add_block());
        let pad = to.landing_pad();
        let caught = pad.map(|pad| {
            exceptions::renumber(&stub, pad, stub.copy(pad), exceptions::Numbering::ToPlace)
        });
        if pad.is_none() && exits::only_aborts(*to) {
            marker::call(&stub, marker::ABORT, &[]);
        } else if pad.is_none() && exits::refuses_a_size(*to) {
            marker::call(&stub, marker::TOO_LARGE, &[]);
        }
        let value = |&result: &Value| match result.block() == Some(*to) && pad.is_some() {
            true if Some(result) == pad => caught.expect("a pad"),
            true => result.incoming_from(*from).expect("a phi"),
            false => result,
        };
        boundary.leave(&stub, results, &results.iter().map(value).collect::<Vec<_>>(), code);
        block_copy(*from).expect("a block of the loop").redirect(*to, stub.block());
    }
    for instruction in function.instructions() {
        if instruction.is(Opcode::LLVMPHI) {
            for (index, (_, from)) in instruction.incoming().into_iter().enumerate().rev() {
                block_copy(from).map_or_else(
                    || instruction.remove_incoming(index as u32),
                    |copy| instruction.set_incoming_block(index as u32, copy),
                );
            }
        }
        instruction.map_operands(|operand| copies.get(&operand).copied());
    }

    let first = copies[&boundary.start];
    let start = first.split_before();
    let carried: Vec<Value> = boundary.carried.iter().map(|value| copies[value]).collect();
    marker::call(&Builder::before(first), marker::STATE, &carried);
    let entry = Builder::before(entry.jump(start));
    for (&value, own) in carried.iter().zip(&boundary.carried) {
        entry.store(initial[own], demote(value));
    }
    function.optimise("mem2reg");
    let pinned = fusion::pin(function, &forecast.copied(|call| copies[&call]));
    request.overlook(pinned.map_err(|Unsettled(sum)| Obstacle::Rounding(sum.location())))?;
    function.optimise("simplifycfg");
    let is_borrowed = |&(_, parameter): &(u32, &Value)| {
        parameter.ty().is_pointer() && !parameter.may_be_captured()
    };
    boundary.borrowed =
        (0..).zip(&parameters).filter(is_borrowed).map(|(index, _)| index).collect();
    Ok((function, boundary))
}

/// Those of a block that the host allocates. An earlier loop's network would not hand its own back.
fn size_factors(analyses: &Analyses, of: Loop, block: Value) -> Vec<Value> {
    let around = block.block().and_then(|at| analyses.loop_for(at));
    let call = libc::lookup(block).filter(|_| around.is_none_or(|it| it.contains(of.header())));
    let factors = call.and_then(|call| call.size_factors()).into_iter().flatten();
    factors.map(|index| block.operand(index)).collect()
}

pub(super) fn is_dropped(instruction: Value) -> bool {
    instruction.is_lifetime_marker()
        || instruction.callee().is_some_and(|callee| callee.name().starts_with("llvm.dbg."))
}

/// Refuses what belongs to the host's own frame.
pub(super) fn check_movable(analyses: &Analyses, of: Loop) -> Result<(), Obstacle> {
    use Opcode::*;
    const OF_THE_FRAME: [&str; 6] = [
        "llvm.stack",
        "llvm.va_",
        "llvm.frameaddress",
        "llvm.returnaddress",
        "llvm.addressofreturnaddress",
        "llvm.eh.",
    ];
    for instruction in of.instructions() {
        let uses_frame = |callee: Function| {
            callee.has(Place::Whole, "returns_twice")
                || OF_THE_FRAME.iter().any(|name| callee.name().starts_with(name))
        };
        let kind = match instruction.opcode() {
            Some(LLVMIndirectBr | LLVMCallBr) => return Err(Obstacle::Unstructured),
            // The host's number for the type that was caught may be needed past an exit.
            _ if instruction.calls("llvm.eh.typeid.for.p0") => OpaqueKind::Exception,
            Some(LLVMInvoke) if unwinds_to(instruction).is_none_or(exceptions::has_filter) => {
                OpaqueKind::Exception
            }
            Some(LLVMAlloca) if !arrays::is_released(analyses, instruction) => OpaqueKind::Stack,
            // A scope has to start and end within the loop's iteration.
            _ if arrays::is_scope_marker(instruction) => {
                let save =
                    if instruction.ty().is_void() { instruction.operand(0) } else { instruction };
                if of.defines(save)
                    && save
                        .users()
                        .into_iter()
                        .all(|user| of.defines(user) && arrays::is_scope_marker(user))
                    && !is_open_at_an_exit(of, save)
                {
                    continue;
                }
                OpaqueKind::Stack
            }
            _ if instruction.callee().is_some_and(uses_frame) => OpaqueKind::Stack,
            _ if !instruction.ty().is_void() && !instruction.ty().is_storable() => {
                OpaqueKind::Stack
            }
            _ => continue,
        };
        return Err(Obstacle::Opaque(Opaque { kind, at: instruction.location() }));
    }
    if of.blocks().into_iter().any(Block::address_is_taken) {
        Err(Obstacle::Unstructured)
    } else {
        Ok(())
    }
}

fn unwinds_to(invoke: Value) -> Option<Value> {
    invoke.block()?.successors()[1].landing_pad()
}

fn is_open_at_an_exit(of: Loop, save: Value) -> bool {
    let closes = |block: Block| save.users().iter().any(|restore| restore.block() == Some(block));
    let open = flow::reachable(save.block(), |block| {
        block.successors().into_iter().filter(move |_| of.contains(block) && !closes(block))
    });
    open.into_iter().any(|block| !of.contains(block))
}
