//! Puts a copy of a loop in front of it, which runs its iterations some at a time while enough are left.

use super::nest::Nest;
use super::strides::{Stride, step};
use crate::llvm::{Block, Builder, Opcode, Predicate, Value};
use kpn_network::Lanes;
use std::collections::HashMap;

/// Each value and block in each lane. What the lanes share is in the first.
struct Copies<'a> {
    nest: &'a Nest<'a>,
    of: HashMap<(Value, u64), Value>,
}

impl Copies<'_> {
    fn get(&self, value: Value, lane: u64) -> Value {
        let lane = if self.nest.varying.contains(&value) { lane } else { 0 };
        self.of.get(&(value, lane)).copied().unwrap_or(value)
    }

    fn block(&self, block: Block) -> Block {
        self.get(block.value(), 0).as_block().expect("a block")
    }
}

/// `None` if the loop's count cannot be computed in front of it.
pub(super) fn add(nest: &Nest, width: u64) -> Option<()> {
    let &Nest { analyses, of, front, latch, .. } = nest;
    let (header, way_in, last) = (of.header(), front.terminator(), width - 1);
    let inductions = header.phis();
    let steps = inductions.iter().map(|&phi| analyses.expand(step(analyses, of, phi)?, way_in));
    let steps: Vec<Value> = steps.collect::<Option<_>>()?;
    let backedges =
        analyses.expand(nest.backedges, way_in).filter(|it| it.ty().int_bits() >= Some(8))?;
    let accesses = of.instructions().filter(|it| it.is_access());
    let strides: HashMap<Value, Stride> = accesses.map(|it| (it, nest.stride(it, of))).collect();
    let (exits, function, rounding) = (of.exits(), header.function(), rounds_alike(nest));

    let mut copies = Copies { nest, of: HashMap::new() };
    copies.of.extend(nest.blocks.iter().map(|it| ((it.value(), 0), function.add_block().value())));
    let (first, builder) = (copies.block(header), Builder::at_end(copies.block(header)));
    let left = builder.phi(backedges.ty());
    let starts: Vec<Value> = inductions.iter().map(|phi| builder.phi(phi.ty())).collect();
    for ((&phi, &start), &step) in inductions.iter().zip(&starts).zip(&steps) {
        for lane in 0..width {
            let distance = builder.binary(Opcode::LLVMMul, step, step.ty().constant(lane as i64));
            copies.of.insert(
                (phi, lane),
                if lane == 0 { start } else { moved(&builder, start, distance) },
            );
        }
    }

    let mut made = Vec::new();
    for &block in &nest.blocks {
        builder.go_to(copies.block(block));
        for (instruction, lane) in in_order(nest, block, width) {
            let copy = builder.copy(instruction);
            copies.of.insert((instruction, lane), copy);
            made.push((instruction, copy, lane));
        }
        made.push((block.terminator(), builder.copy(block.terminator()), last));
    }
    for &(original, copy, lane) in &made {
        copy.map_operands(|operand| Some(copies.get(operand, lane)));
        if copy.is(Opcode::LLVMPHI) {
            for (index, (_, from)) in (0..).zip(copy.incoming()) {
                copy.set_incoming_block(index, copies.block(from));
            }
        }
        // The vectoriser has to see at a glance that the lanes are neighbours.
        if let Some(&Stride::Bytes(stride)) = strides.get(&original).filter(|_| lane > 0) {
            let (builder, operand) = (Builder::before(copy), original.is(Opcode::LLVMStore).into());
            let distance = builder.word((stride * i128::from(lane)) as i64);
            copy.set_operand(
                operand,
                builder.advance(copies.get(original.operand(operand), 0), distance),
            );
        }
    }
    for (from, to) in exits {
        for phi in to.phis() {
            phi.add_incoming(
                copies.get(phi.incoming_from(from).expect("an exit"), last),
                copies.block(from),
            );
        }
    }

    // `left` is one less than the iterations to come.
    let has_enough = |builder: &Builder, left: Value| {
        builder.compare(Predicate::LLVMIntUGE, left, left.ty().constant(last as i64))
    };
    let again = function.add_block();
    copies.block(latch).redirect(first, again);
    builder.go_to(again);
    let fewer = builder.subtract(left, left.ty().constant(width as i64));
    let back = builder.branch(has_enough(&builder, fewer), first, header);
    back.set_location(latch.terminator().location());
    copies.block(latch).terminator().set_tag("llvm.loop", None);
    way_in.erase();
    builder.go_to(front);
    let conditions = std::iter::once(has_enough(&builder, backedges)).chain(rounding);
    let may_start = conditions.reduce(|a, b| builder.binary(Opcode::LLVMAnd, a, b));
    builder.branch(may_start.expect("a condition"), first, header);
    left.add_incoming(backedges, front);
    left.add_incoming(fewer, again);
    for (&phi, &start) in inductions.iter().zip(&starts) {
        let next = copies.get(phi.incoming_from(latch).expect("a back edge"), last);
        start.add_incoming(phi.incoming_from(front).expect("a way in"), front);
        start.add_incoming(next, again);
        phi.add_incoming(next, again);
    }
    Some(())
}

/// What has to hold for packed lanes to give the same bits, if anything. x86 converts a vector of unsigned integers
/// by a subtraction, which makes -0 of 0 when it rounds down. LLVM may turn a signed conversion into such a one.
fn rounds_alike(nest: &Nest) -> Option<Value> {
    const TO_NEAREST: i64 = 1;
    let function = nest.of.header().function();
    let converts = |it: &Value| it.is(Opcode::LLVMUIToFP) || it.is(Opcode::LLVMSIToFP);
    (function.module().triple().starts_with("x86") && nest.varying.iter().any(converts)).then(
        || {
            let builder = Builder::before(function.entry().terminator());
            let mode = builder.call(builder.module.intrinsic("llvm.get.rounding", &[]), &[]);
            builder.compare(Predicate::LLVMIntEQ, mode, mode.ty().constant(TO_NEAREST))
        },
    )
}

/// A counter or a pointer, that much further on.
pub(super) fn moved(builder: &Builder, start: Value, distance: Value) -> Value {
    if start.ty().is_pointer() {
        builder.offset(start, distance)
    } else {
        builder.add(start, distance)
    }
}

/// The instructions of a block's copy, each with its lane.
fn in_order(nest: &Nest, block: Block, width: u64) -> Vec<(Value, u64)> {
    let is_copied =
        |it: &Value| !(it.is_terminator() || (it.is(Opcode::LLVMPHI) && block == nest.of.header()));
    let lanes = |it: Value| {
        (0..if nest.varying.contains(&it) { width } else { 1 }).map(move |lane| (it, lane))
    };
    let mut all: Vec<(Value, u64)> =
        block.instructions().into_iter().filter(is_copied).flat_map(lanes).collect();
    if nest.lanes == Lanes::InOrder {
        all.sort_by_key(|&(it, lane)| (!it.is(Opcode::LLVMPHI), lane));
    }
    all
}
