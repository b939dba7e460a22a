//! Turns what tasks cannot run into exits: opaque calls, and reads that may not go ahead. After
//! such an exit the network has drained, and a plain copy of the loop finishes the iteration.

use super::origins::Origins;
use super::{Boundary, Obstacle, RESUME, marker, region_loop};
use crate::edit::copy_blocks;
use crate::llvm::{Block, Builder, Function, Loop, Opcode, Value};
use crate::program::cost::Profile;
use crate::program::effects::{Opaque, OpaqueKind, Whereabouts};
use crate::program::libc::{self, Bytes};
use crate::program::{Program, flow};
use kpn_network::Effect;
use std::collections::HashSet;

/// An opaque call that an iteration is this likely to reach leaves nothing to gain.
const USUAL: f64 = 0.7;

/// Returns the blocks that only redo the loop's own statements, along the loop's own paths.
pub(super) fn add(
    program: &Program,
    function: Function,
    boundary: &mut Boundary,
) -> Result<HashSet<Block>, Obstacle> {
    let (analyses, of) = region_loop(function)?;
    let opaque = find_opaque(program, function, boundary, of);
    let profile = Profile::of(program, function, &analyses);
    let chance =
        |instruction: Value| profile.chance(instruction.block().expect("an instruction"), of);
    let likeliest = opaque.iter().rev().max_by(|a, b| chance(a.0).total_cmp(&chance(b.0)));
    if let Some((_, why)) = likeliest.filter(|(instruction, _)| chance(*instruction) >= USUAL) {
        return Err(Obstacle::Opaque(why.clone()));
    }
    let with = |effect| {
        of.instructions()
            .filter(move |&call| libc::lookup(call).is_some_and(|call| call.effect == effect))
    };
    let inputs: Vec<Value> =
        with(Effect::Input).filter(|_| with(Effect::Output).next().is_some()).collect();
    if opaque.is_empty() && inputs.is_empty() {
        return Ok(HashSet::new());
    }

    // The host has to be able to go on from any iteration now.
    boundary.asks_once = false;

    let state = marker::find(function, marker::STATE)[0];
    let (header, mut rest) = (
        of.header(),
        of.header()
            .instructions()
            .into_iter()
            .skip_while(|&instruction| instruction != state)
            .skip(1),
    );
    let first_effect = rest.find(|instruction| {
        instruction.has_side_effects()
            && (!instruction.is(Opcode::LLVMLoad) || instruction.is_volatile())
    });
    state.next().expect("a call is no terminator").split_before();
    let drains: Vec<Block> =
        opaque.iter().map(|&(instruction, _)| instruction.split_before()).collect();
    let reads: Vec<(Value, Block)> =
        inputs.iter().map(|&input| (input, input.split_before())).collect();
    drop(analyses);
    function.optimise("reg2mem");

    // A read with nothing before it in the unit can simply be left to the host.
    let is_first = |input: Value| first_effect == Some(input);
    let starts = drains
        .iter()
        .copied()
        .chain(reads.iter().filter(|(input, _)| !is_first(*input)).map(|&(_, block)| block));
    let (_analyses, of) = region_loop(function)?;
    let copied = flow::reachable(starts.chain([header]), |block| {
        block.successors().into_iter().filter(move |&to| of.contains(to) && block != header)
    });
    let copied: Vec<Block> =
        function.blocks().into_iter().filter(|block| copied.contains(block)).collect();
    let copies = copy_blocks(&copied, function, |instruction| {
        instruction != state && instruction != header.terminator()
    });
    let copy_of = |block: Block| copies[&block.value()].as_block().expect("a block");
    boundary.leave(
        &Builder::at_end(copy_of(header)),
        &boundary.carried,
        &state.arguments(),
        RESUME,
    );
    for instruction in copied.iter().flat_map(|&block| copy_of(block).instructions()) {
        instruction.map_operands(|operand| copies.get(&operand).copied());
    }
    for &block in &drains {
        block.predecessors().into_iter().for_each(|from| from.redirect(block, copy_of(block)));
    }
    for &(input, block) in &reads {
        let builder = Builder::before(input);
        let bytes = most_bytes(&builder, input);
        let may_read = marker::call(&builder, marker::MAY_READ, &[bytes]);
        let reading = input.split_before();
        block.terminator().erase();
        Builder::at_end(block).branch(
            may_read,
            reading,
            copy_of(if is_first(input) { header } else { block }),
        );
    }
    function.drop_unreachable_blocks();
    function.optimise("mem2reg,instsimplify");
    match (region_loop(function), likeliest) {
        (Err(_), Some((_, why))) => Err(Obstacle::Opaque(why.clone())),
        (_, Some(_)) => Ok(HashSet::new()),
        (_, None) => Ok(copied.into_iter().filter(|&block| block != header).map(copy_of).collect()),
    }
}

fn find_opaque(
    program: &Program,
    function: Function,
    boundary: &Boundary,
    of: Loop,
) -> Vec<(Value, Opaque)> {
    let origins = Origins::new(program, function, boundary);
    let is_errno = |place: &Whereabouts| matches!(place, Whereabouts::At { pointer, .. } if origins.reach(*pointer).targets.includes_errno());
    let why = |instruction: Value| match program.effects(instruction) {
        Ok(effects) => effects
            .touches
            .iter()
            .any(|touch| is_errno(&touch.place))
            .then(|| Opaque { kind: OpaqueKind::Errno, at: instruction.location() }),
        Err(opaque) => Some(opaque),
    };
    of.instructions()
        .filter(|&instruction| !marker::is_marker(instruction))
        .filter_map(|instruction| Some((instruction, why(instruction)?)))
        .collect()
}

fn most_bytes(builder: &Builder, input: Value) -> Value {
    match libc::lookup(input).expect("an input call").consumes {
        Bytes::Fixed(bytes) => builder.word(bytes as i64),
        Bytes::Product(factors) => factors.into_iter().fold(builder.word(1), |product, factor| {
            builder.binary(Opcode::LLVMMul, product, builder.to_word(factor))
        }),
        Bytes::Unbounded => builder.word(-1),
    }
}
