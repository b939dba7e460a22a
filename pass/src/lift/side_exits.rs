//! Turns what tasks do not run into exits: cold paths, opaque calls, and reads that may not go ahead.
//! After such an exit the network has drained, and a plain copy of the loop finishes the iteration.

use super::drained::{self, Drained, MOST_DRAINED};
use super::origins::Origins;
use super::{
    Boundary, LiftRequest, Obstacle, RESUME, Variant, library, marker, modes, region_loop,
};
use crate::edit::copy_blocks;
use crate::llvm::{Block, Builder, Function, Loop, Opcode, Value};
use crate::program::cost::Profile;
use crate::program::effects::{MemoryLocation, Opaque, OpaqueKind};
use crate::program::libc::{self, Bytes};
use crate::program::{Program, cold, devices, flow};
use kpn_network::Effect;
use std::collections::HashSet;

/// An opaque call that an iteration is this likely to reach leaves nothing to gain.
pub(super) const USUAL: f64 = 0.7;

/// The copy of the loop's blocks that finishes an iteration.
#[derive(Default)]
pub(super) struct Remainder {
    blocks: HashSet<Block>,
    /// Where it is entered to do what no statement of the loop does.
    drains: Vec<Block>,
    pub drained: Option<Drained>,
}

impl Remainder {
    /// The blocks that only redo the loop's own statements, along the loop's own paths. Ask before
    /// any block is added, as that may take the place of one that has gone.
    pub fn finishing(&self, function: Function) -> Result<HashSet<Block>, Obstacle> {
        let (_analyses, of) = region_loop(function)?;
        let onward =
            |at: Block| at.successors().into_iter().filter(move |_| !self.blocks.contains(&at));
        let entered = flow::reachable(of.exits().into_iter().map(|(_, to)| to), onward);
        let drains = self.drains.iter().any(|drain| entered.contains(drain));
        Ok(function
            .blocks()
            .into_iter()
            .filter(|block| !drains && self.blocks.contains(block))
            .collect())
    }
}

pub(super) fn add(
    program: &Program,
    function: Function,
    boundary: &mut Boundary,
    request: &mut LiftRequest,
) -> Result<Remainder, Obstacle> {
    let (analyses, of) = region_loop(function)?;
    let opaque = find_opaque(program, function, boundary, of);
    let profile = Profile::of(program, function, &analyses);
    let chance =
        |instruction: Value| profile.chance(instruction.block().expect("an instruction"), of);
    let likeliest = opaque.iter().rev().max_by(|a, b| chance(a.0).total_cmp(&chance(b.0)));
    if let Some((_, why)) = likeliest.filter(|(instruction, _)| chance(*instruction) >= USUAL) {
        return Err(Obstacle::Opaque(why.clone()));
    }
    let drained = drained::estimate(program, of, &profile, &opaque);
    if let Some(it) = drained.as_ref().filter(|it| request.needs_gain && it.share > MOST_DRAINED) {
        return Err(Obstacle::SideExits(it.cause.clone(), it.share));
    }
    // Strips cannot stop for input, so the runtime checks their streams before they start.
    let inputs = if boundary.is_sequence { Vec::new() } else { reads_to_check(of) };
    let is_rare = |&arm: &Block| profile.chance(arm, of) < USUAL;
    let mut cold = cold::arms(&analyses, &of.blocks());
    cold.retain(|arm| is_rare(arm) && arm.landing_pad().is_none() && !boundary.is_sequence);
    let grows = |&arm: &Block| {
        let own = of.blocks().into_iter().filter(|&block| analyses.dominates(arm, block));
        own.flat_map(Block::instructions).any(|it| libc::lookup(it).is_some_and(|it| it.releases()))
    };
    if request.variant == Variant::GrowingLists {
        cold.retain(|arm| !grows(arm));
    } else if cold.iter().any(grows) {
        request.with_fewer_exits.push(Variant::GrowingLists);
    }
    cold.extend(modes::changes(of).filter(|change| !cold.contains(change)).collect::<Vec<_>>());
    if opaque.is_empty() && cold.is_empty() && inputs.is_empty() {
        return Ok(Remainder::default());
    }

    // The host has to be able to go on from any iteration now.
    if boundary.is_whole {
        return Err(Obstacle::Unstructured);
    }
    boundary.asks_once = false;
    boundary.has_cold_paths = !opaque.is_empty() || !cold.is_empty();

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
    let cold: Vec<Value> = cold.into_iter().map(Block::insertion_point).collect();
    let drains = opaque.iter().map(|&(instruction, _)| instruction).chain(cold.iter().copied());
    let drains: Vec<Block> = drains.map(Value::split_before).collect();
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
    let remainder: HashSet<Block> =
        copied.into_iter().filter(|&it| it != header).map(copy_of).collect();
    function.drop_unreachable_blocks();
    function.optimise("mem2reg,instsimplify");
    match (region_loop(function), likeliest) {
        (Err(_), Some((_, why))) => Err(Obstacle::Opaque(why.clone())),
        _ => Ok(Remainder {
            blocks: function
                .blocks()
                .into_iter()
                .filter(|block| remainder.contains(block))
                .collect(),
            drains: drains.into_iter().map(copy_of).collect(),
            drained,
        }),
    }
}

/// The reads that may go ahead of output once they are checked. For a file that the unit opens, the
/// check is on opening it.
fn reads_to_check(of: Loop) -> Vec<Value> {
    let effect = |call| Some((call, library::effect_on_own_file(of, call), libc::lookup(call)?));
    let calls: Vec<_> = of.instructions().filter_map(effect).collect();
    let has_output =
        calls.iter().any(|(_, own, call)| own.is_none() && call.effect == Effect::Output);
    let keeps_order = calls.iter().any(|(_, own, _)| *own == Some(Effect::Volatile))
        || of.instructions().any(devices::is_assigned);
    let reads = calls.into_iter().filter(|(_, own, call)| match own {
        None => call.effect == Effect::Input,
        Some(_) => call.returns == libc::Returns::File,
    });
    reads.filter(|_| has_output && !keeps_order).map(|(call, ..)| call).collect()
}

pub(super) fn find_opaque(
    program: &Program,
    function: Function,
    boundary: &Boundary,
    of: Loop,
) -> Vec<(Value, Opaque)> {
    let origins = Origins::new(program, function, boundary);
    let is_errno = |place: &MemoryLocation| matches!(place, MemoryLocation::At { pointer, .. } if origins.reach(*pointer).targets.includes_errno());
    let why = |instruction: Value| match program.effects(instruction) {
        Ok(effects) => effects
            .touches
            .iter()
            .any(|touch| is_errno(&touch.place))
            .then(|| Opaque { kind: OpaqueKind::Errno, at: instruction.location() }),
        Err(opaque) => Some(opaque),
    };
    of.instructions()
        .filter(|&instruction| !marker::is_marker(instruction) && !libc::gets_rounding(instruction))
        // Only an invoke leads there.
        .filter(|instruction| !instruction.is(Opcode::LLVMLandingPad))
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
