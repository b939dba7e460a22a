//! Describes a region function in normal form as a [`Region`], instruction by instruction.

use super::accesses::Accesses;
use super::affine::Affine;
use super::bases::Bases;
use super::control::Control;
use super::{Boundary, Exit, Lifted, Obstacle, exits, marker, region_loop};
use crate::llvm::{Analyses, Block, Function, Loop, Opcode, Value};
use crate::program::cost::{self, Profile};
use crate::program::libc::{self, Stream};
use crate::program::{Program, flow};
use cranelift_entity::PrimaryMap;
use kpn_network::{BlockId, Effect, ExitKind, Kind, Region, Statement, StmtId, TICK};
use std::collections::{HashMap, HashSet};

pub(super) fn describe(
    program: &Program,
    host_loop: Loop,
    function: Function,
    boundary: Boundary,
    early_reads: &[Value],
    finishing: &HashSet<Block>,
) -> Result<(Lifted, Region), Obstacle> {
    let (analyses, of) = region_loop(function)?;
    let mut affine = Affine::new(&analyses);
    let control = Control::new(&analyses, of, &mut affine)?;
    let blocks: PrimaryMap<BlockId, Block> = control.blocks.iter().copied().collect();
    let block_ids: HashMap<Block, BlockId> =
        blocks.iter().map(|(id, &block)| (block, id)).collect();

    let state = marker::find(function, marker::STATE)[0];
    let is_statement = |&instruction: &Value| match instruction.is_terminator() {
        true => {
            instruction.condition().is_some()
                || control.loops.iter().any(|inner| Some(inner.preheader) == instruction.block())
        }
        false => instruction != state && !libc::is_hint(instruction),
    };
    let instructions: PrimaryMap<StmtId, Value> = [state]
        .into_iter()
        .chain(blocks.values().flat_map(|block| block.instructions()).filter(is_statement))
        .collect();
    let statements: HashMap<Value, StmtId> =
        instructions.iter().map(|(id, &instruction)| (instruction, id)).collect();
    let branch_of = |block: &Block| statements.get(&block.terminator()).copied();

    let mut region = Region::default();
    for facts in &control.loops {
        let (parent, counter) =
            (facts.of.parent().map(|parent| affine.loops[&parent].0), affine.loops[&facts.of].1);
        let entry = branch_of(&facts.preheader).unwrap_or(TICK);
        region.loops.push(kpn_network::Loop {
            parent,
            counter,
            exact: facts.exact,
            leaves: facts.leaves,
            entry,
        });
    }
    let profile = Profile::of(program, function, &analyses);
    let loop_for = |block: Block| analyses.loop_for(block).expect("a block of the loop");
    for &block in blocks.values() {
        let mut controls: Vec<StmtId> =
            control.deciders.get(&block).into_iter().flatten().filter_map(branch_of).collect();
        controls.dedup();
        let (within, conditions) =
            (affine.loops[&loop_for(block)].0, control.conditions[&block].clone());
        region.blocks.push(kpn_network::Block {
            within,
            frequency: profile.per_iteration(block, of),
            controls,
            conditions,
        });
    }

    let bases = Bases::new(program, &analyses, of, &boundary);
    let mut memory = Accesses::new(&analyses, of, &control, bases, affine);
    let mut streams = Vec::new();
    for (id, &instruction) in instructions.iter() {
        let block = instruction.block().expect("an instruction");
        let mut statement =
            Statement::new(kind(&analyses, instruction), block_ids[&block], 2 * id.as_u32() + 1);
        if id == TICK {
            region.statements.push(statement);
            continue;
        }
        statement.operands = instruction
            .operands()
            .iter()
            .filter_map(|operand| statements.get(operand).copied())
            .collect();
        if instruction.is(Opcode::LLVMPHI) {
            let sources: Vec<Block> =
                block.predecessors().into_iter().filter(|&from| of.contains(from)).collect();
            statement.carried = block == of.header();
            if !statement.carried {
                statement.operands.extend(
                    sources
                        .iter()
                        .filter(|from| from.terminator().condition().is_some())
                        .filter_map(branch_of),
                );
            }
            statement.sources = sources.iter().map(|from| block_ids[from]).collect();
        }
        if instruction.ty().is_storable() {
            statement.result_bytes = program.module.stored_size_of(instruction.ty()) as u32;
        }
        if instruction.calls(marker::MAY_READ) {
            (statement.effect, statement.cost) = (Effect::InputCheck, 0.5);
            region.statements.push(statement);
            continue;
        }
        let effects = program.effects(instruction).map_err(Obstacle::Opaque)?;
        let known = libc::lookup(instruction);
        statement.total = known.is_some()
            || instruction.is_access()
            || instruction.is_speculatable()
            || matches!(statement.kind, Kind::Branch | Kind::Merge { .. })
            || instruction.is_terminator();
        for touch in &effects.touches {
            let (accesses, is_safe) = memory.of(instruction, touch, loop_for(block));
            statement.accesses.extend(accesses);
            statement.total &= is_safe;
        }
        (statement.effect, statement.sets_errno, statement.cost) =
            (effects.effect, effects.sets_errno, cost::of_instruction(program, instruction));
        match known.and_then(|call| call.stream) {
            Some(Stream::File(handle) | Stream::Descriptor(handle)) if of.defines(handle) => {
                return Err(Obstacle::ChangingStream(instruction.location()));
            }
            stream => streams.extend(stream.map(|stream| (id, stream))),
        }
        region.statements.push(statement);
    }
    for &load in early_reads {
        for touch in program.effects(load).map_err(Obstacle::Opaque)?.touches {
            region.early_reads.extend(memory.of(load, &touch, of).0);
        }
    }
    let Accesses { bases, affine: Affine { symbols, fixed, .. }, .. } = memory;
    let roots = bases.finish(host_loop, finishing, &statements, &mut region);

    let mut exits = PrimaryMap::new();
    for (from, block) in of.exits() {
        let branch = branch_of(&from)
            .filter(|_| loop_for(from) == of && block.predecessors() == [from])
            .ok_or(Obstacle::Unstructured)?;
        let count = analyses.exit_count(of, from).filter(|&count| analyses.bits(count) <= 64);
        let places = [function.entry(), control.loops[0].preheader];
        let units_before = count.and_then(|count| {
            places.iter().find_map(|place| analyses.expand(count, place.terminator()))
        });
        let values = block
            .phis()
            .iter()
            .filter_map(|phi| statements.get(&phi.operand(0)).copied())
            .collect();
        let finishes =
            flow::reachable([block], Block::successors).iter().any(|next| finishing.contains(next));
        region.exits.push(kpn_network::Exit {
            finishes,
            branch,
            kind: match (units_before, count) {
                (Some(_), _) => ExitKind::Counted,
                (None, Some(_)) => ExitKind::Bounding,
                (None, None) => exits::kind(block),
            },
            values,
        });
        exits.push(Exit { block, units_before });
    }
    region.symbols = symbols;
    Ok((
        Lifted {
            function,
            boundary,
            blocks,
            joins: control.joins,
            instructions,
            statements,
            roots,
            symbols: fixed,
            exits,
            streams,
        },
        region,
    ))
}

fn kind(analyses: &Analyses, instruction: Value) -> Kind {
    use Opcode::*;
    let is_integral = |value: Value| value.ty().is_pointer() || value.ty().int_bits().is_some();
    match instruction.opcode() {
        Some(LLVMPHI) => Kind::Merge { induction: is_induction(analyses, instruction) },
        Some(LLVMLoad) => Kind::Load,
        Some(LLVMGetElementPtr) => Kind::Address,
        _ if instruction.condition().is_some() => Kind::Branch,
        Some(LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem)
            if !instruction.operand(1).is_constant() =>
        {
            Kind::Plain
        }
        _ if instruction.has_side_effects() || !instruction.is_speculatable() => Kind::Plain,
        _ if is_integral(instruction) && instruction.operands().into_iter().all(is_integral) => {
            Kind::Cheap
        }
        _ => Kind::Plain,
    }
}

/// Whether a phi at the head of a loop only ever has a fixed amount added to it.
fn is_induction(analyses: &Analyses, phi: Value) -> bool {
    let Some(of) = phi.block().and_then(|block| analyses.loop_at(block)) else { return false };
    let steps = |(next, _): (Value, Block)| {
        let is_sum = next.is(Opcode::LLVMAdd)
            || next.is(Opcode::LLVMGetElementPtr)
            || (next.is(Opcode::LLVMSub) && next.operand(0) == phi);
        is_sum && next.operands().into_iter().filter(|&operand| of.defines(operand)).eq([phi])
    };
    phi.incoming().into_iter().filter(|&(_, from)| of.contains(from)).all(steps)
}
