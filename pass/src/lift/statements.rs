//! Describes a region function in normal form as a [`Region`], instruction by instruction.

use super::accesses::{Accesses, Described};
use super::affine::Affine;
use super::bases::Bases;
use super::choices::Choices;
use super::control::{Control, LoopFacts};
use super::paths::Paths;
use super::reductions::{self, Reduction};
use super::surroundings::Surroundings;
use super::{
    Boundary, Exit, LiftRequest, Lifted, Obstacle, errno, exits, hoist, library, licm, marker,
    region_loop, steady,
};
use crate::hints::marks;
use crate::llvm::{Analyses, Block, Function, Loop, Opcode, Predicate, Scev, ScevKind, Value};
use crate::program::cost::{self, Profile};
use crate::program::effects::{Effects, MemoryLocation, Touch};
use crate::program::libc::{self, Stream};
use crate::program::{Program, flow, known_callee, points_to};
use cranelift_entity::PrimaryMap;
use kpn_network::{
    Access, BlockId, Choice, Effect, ExitId, ExitKind, Hazard, Kind, Reach, Region, Statement,
    StmtId, TICK, Update,
};
use std::collections::{HashMap, HashSet};

/// In bytes. More would fill the marks that the runtime keeps for claims.
const LONGEST_REACH: i128 = 4096;
/// In nanoseconds. Arithmetic is dearer where the processor needs a routine for it.
const DEAREST_CHEAP: f64 = 20.0;

pub(super) fn describe(
    program: &Program,
    host_loop: Loop,
    function: Function,
    boundary: Boundary,
    finishing: &HashSet<Block>,
    request: &mut LiftRequest,
) -> Result<(Lifted, Region), Obstacle> {
    let (analyses, of) = region_loop(function)?;
    let choices = if boundary.is_sequence { Choices::default() } else { Choices::add(of) };
    let mut affine = Affine::new(&analyses);
    let control = Control::new(&analyses, of, &mut affine)?;
    let describer = Describer::new(program, &analyses, of, &control);
    let mut region = Region::default();
    describer.add_loops_and_blocks(&affine, &mut region);

    let bases = Bases::new(program, &analyses, of, &boundary);
    let unused_hints = bases.origins.promises.unused.clone();
    let surroundings = Surroundings::new(program, of, &bases.origins);
    let mut memory = Accesses::new(&analyses, of, &control, bases, affine);
    for id in describer.instructions.keys() {
        let mut statement = describer.statement(id, &surroundings, &mut memory)?;
        let instruction = describer.instructions[id];
        let number = choices.of(instruction).and_then(|number| describer.statements.get(&number));
        if let Some(&base) =
            number.filter(|_| statement.lookups.is_empty() && !instruction.is_volatile())
        {
            statement.choice =
                Some(Choice { operand: instruction.is(Opcode::LLVMStore).into(), base });
        }
        if licm::is_assumed_unchanged(instruction) {
            region.early_reads.extend(statement.accesses.iter().cloned());
        }
        region.statements.push(statement);
    }
    for load in hoist::early_reads(of) {
        for touch in program.effects(load).map_err(Obstacle::Opaque)?.touches {
            region.early_reads.extend(memory.of(load, &touch, of).accesses);
        }
    }
    let Accesses {
        bases,
        affine: Affine { symbols, mut fixed, divisions, required, .. },
        addresses,
        ..
    } = memory;
    (region.symbols, region.divisions, region.assumed) = (symbols, divisions, required);
    (region.is_whole, region.devices) = (boundary.is_whole, boundary.devices.clone());
    region.copies_slowly = program.processor.is_bare_metal;
    region.lacks_caches = program.processor.is_microcontroller;
    let reductions = describer.add_reductions(&mut region);
    let (targets, cuts) = (bases.targets(), describer.add_cuts(&mut region));
    let roots = bases.finish(host_loop, finishing, &describer.statements, &mut fixed, &mut region);
    describer.mark_fixed_strings(&mut region);
    let streams =
        describer.streams().or_else(|it| request.overlook(Err(it)).map(|()| Vec::new()))?;
    let exits = describer.add_exits(finishing, &mut region)?;

    let Describer { instructions, statements, .. } = describer;
    let described = steady::Described {
        of,
        control: &control,
        choices: &choices,
        paths: &Paths::of(of),
        instructions: &instructions,
        statements: &statements,
        roots: &roots,
    };
    let steadiness = match boundary.is_sequence {
        true => steady::Steadiness::default(),
        false => steady::find(program, &described, &mut region),
    };
    let front = control.loops[0].preheader;
    let (blocks, joins) = (control.blocks.into_iter().collect(), control.joins);
    let lifted = Lifted {
        function,
        boundary,
        blocks,
        joins,
        instructions,
        statements,
        roots,
        targets,
        cuts,
        symbols: fixed,
        exits,
        streams,
        addresses,
        cold_paths: cold_paths(program, of),
        choices,
        steadiness,
        reductions,
        removed: Vec::new(),
        likely_stop: None,
        unused_hints,
    };
    marker::find(function, marker::PATH).into_iter().for_each(Value::erase);
    request.overlook(errno::keep_apart(&lifted, &region, front))?;
    Ok((lifted, region))
}

struct Describer<'a> {
    program: &'a Program,
    analyses: &'a Analyses,
    of: Loop,
    control: &'a Control,
    blocks: HashMap<Block, BlockId>,
    instructions: PrimaryMap<StmtId, Value>,
    statements: HashMap<Value, StmtId>,
}

impl<'a> Describer<'a> {
    fn new(program: &'a Program, analyses: &'a Analyses, of: Loop, control: &'a Control) -> Self {
        let state = marker::find(of.header().function(), marker::STATE)[0];
        let enters_loop =
            |jump: Value| control.loops.iter().any(|inner| Some(inner.preheader) == jump.block());
        let is_statement = |&instruction: &Value| match instruction.is_terminator() {
            true => instruction.condition().is_some() || enters_loop(instruction),
            false => {
                instruction != state
                    && !libc::is_hint(instruction)
                    && !instruction.calls(marker::PATH)
                    && !instruction.calls(marker::REST)
                    && !hoist::is_idle_store(instruction)
            }
        };
        let body =
            control.blocks.iter().flat_map(|block| block.instructions()).filter(is_statement);
        let instructions: PrimaryMap<StmtId, Value> = [state].into_iter().chain(body).collect();
        let statements = instructions.iter().map(|(id, &instruction)| (instruction, id)).collect();
        let blocks = control.blocks.iter().copied().zip((0..).map(BlockId::from_u32)).collect();
        Self { program, analyses, of, control, blocks, instructions, statements }
    }

    fn branch_of(&self, block: Block) -> Option<StmtId> {
        self.statements.get(&block.terminator()).copied()
    }

    fn loop_for(&self, block: Block) -> Loop {
        self.analyses.loop_for(block).expect("a block of the loop")
    }

    /// Those of `values` that the loop computes.
    fn ids(&self, values: impl IntoIterator<Item = Value>) -> Vec<StmtId> {
        values.into_iter().filter_map(|value| self.statements.get(&value).copied()).collect()
    }

    fn add_loops_and_blocks(&self, affine: &Affine, region: &mut Region) {
        for &LoopFacts { of, preheader, exact, leaves } in &self.control.loops {
            let parent = of.parent().map(|parent| affine.loops[&parent].0);
            let (counter, entry) = (affine.loops[&of].1, self.branch_of(preheader).unwrap_or(TICK));
            region.loops.push(kpn_network::Loop { parent, counter, exact, leaves, entry });
        }
        let profile = Profile::of(self.program, self.of.header().function(), self.analyses);
        for &block in &self.control.blocks {
            let deciders = self.control.deciders.get(&block).into_iter().flatten();
            let mut controls = self.ids(deciders.map(|decider| decider.terminator()));
            controls.dedup();
            region.blocks.push(kpn_network::Block {
                within: affine.loops[&self.loop_for(block)].0,
                frequency: profile.per_iteration(block, self.of),
                controls,
                conditions: self.control.conditions[&block].clone(),
            });
        }
    }

    fn statement(
        &self,
        id: StmtId,
        surroundings: &Surroundings,
        memory: &mut Accesses,
    ) -> Result<Statement, Obstacle> {
        let instruction = self.instructions[id];
        let block = instruction.block().expect("an instruction");
        // Odd positions leave room for snapshots and claims.
        let (kind, position) = (kind(self.analyses, instruction), 2 * id.as_u32() + 1);
        let mut statement = Statement::new(kind, self.blocks[&block], position);
        if id == TICK {
            return Ok(statement);
        }
        statement.operands = self.ids(instruction.operands());
        if instruction.ty().is_storable() {
            statement.result_bytes = self.program.module.stored_size_of(instruction.ty()) as u32;
        }
        if instruction.is(Opcode::LLVMPHI) {
            statement.carried = block == self.of.header();
            for source in block.predecessors().into_iter().filter(|&from| self.of.contains(from)) {
                statement.sources.push(self.blocks[&source]);
                let tells_apart = !statement.carried && source.terminator().condition().is_some();
                statement.operands.extend(self.branch_of(source).filter(|_| tells_apart));
            }
            return Ok(statement);
        }
        if instruction.calls(marker::MAY_READ) {
            return Ok(Statement { effect: Effect::InputCheck, cost: 0.5, ..statement });
        }

        let Effects { touches, effect, sets_errno, bails_out } =
            surroundings.effects(instruction).map_err(Obstacle::Opaque)?;
        statement.hazard = self.hazard(instruction);
        for touch in &touches {
            let Described { accesses, lookups } =
                memory.of(instruction, touch, self.loop_for(block));
            let reach = self.reach(instruction, touch);
            statement.accesses.extend(accesses.into_iter().map(|access| Access {
                reach: reach.filter(|_| access.operand.is_some()),
                ..access
            }));
            statement.lookups.extend(lookups);
        }
        let cost = cost::of_instruction(self.program, instruction);
        if statement.kind == Kind::Cheap && cost > DEAREST_CHEAP {
            statement.kind = Kind::Plain;
        }
        Ok(Statement { effect, sets_errno, bails_out, cost, ..statement })
    }

    fn hazard(&self, instruction: Value) -> Hazard {
        use Opcode::*;
        let divides = [LLVMUDiv, LLVMSDiv, LLVMURem, LLVMSRem].iter().any(|&it| instruction.is(it));
        match known_callee(instruction) {
            Some(callee) if self.program.is_total(callee) => Hazard::None,
            _ if instruction.is_terminator() && self.may_step_over_end(instruction) => {
                Hazard::Unknown
            }
            _ if libc::lookup(instruction).is_some_and(|it| it.compares.is_some()) => {
                Hazard::Unknown
            }
            _ if instruction.is_access()
                || instruction.is_speculatable()
                || instruction.is_terminator()
                || libc::lookup(instruction).is_some() =>
            {
                Hazard::None
            }
            _ if divides && instruction.ty().int_bits().is_some() => Hazard::Division,
            _ => Hazard::Unknown,
        }
    }

    /// LLVM counts `for (k = 0; k != n; k += 2)` on the grounds that the program never has an odd `n`.
    fn may_step_over_end(&self, branch: Value) -> bool {
        let block = branch.block().expect("an instruction");
        let of = self.loop_for(block);
        let is_equality = branch
            .condition()
            .and_then(Value::predicate)
            .is_some_and(|it| matches!(it, Predicate::LLVMIntEQ | Predicate::LLVMIntNE));
        let leaves = block.successors().into_iter().any(|to| !of.contains(to));
        let count =
            (of != self.of && is_equality && leaves).then(|| self.analyses.exit_count(of, block));
        count.flatten().is_some_and(|count| {
            count.kind() == ScevKind::UnsignedDivide && self.follows_data(count, 0)
        })
    }

    fn follows_data(&self, scev: Scev, depth: u32) -> bool {
        depth > 8
            || scev.value().is_some_and(|value| self.of.defines(value))
            || scev.operands().into_iter().any(|operand| self.follows_data(operand, depth + 1))
    }

    fn reach(&self, instruction: Value, touch: &Touch) -> Option<Reach> {
        let MemoryLocation::At { pointer, operand, start, ref bytes } = touch.place else {
            return None;
        };
        let bytes = start.plus(points_to::extent(bytes)).len()?;
        (bytes <= LONGEST_REACH && instruction.operand(operand?) == pointer).then(|| Reach {
            pointer: self.statements.get(&pointer).copied(),
            start: start.low,
            bytes,
        })
    }

    /// A string that no unit changes, and that each reads before it can leave, is there in any unit.
    fn mark_fixed_strings(&self, region: &mut Region) {
        let (written, exits) = (region.written_bases(), self.of.exits());
        for (id, &instruction) in self.instructions.iter() {
            let block = instruction.block().expect("an instruction");
            let call = libc::lookup(instruction)
                .filter(|_| exits.iter().all(|&(from, _)| self.analyses.dominates(block, from)));
            let strings = call.into_iter().flat_map(|call| call.buffers).filter(|it| {
                matches!(it.bytes, libc::Bytes::Unbounded)
                    && !self.of.defines(instruction.operand(it.argument))
            });
            for string in strings {
                let is_left_alone = |it: &Access| {
                    !written.contains(&it.base) && !region.may_alias_any(it.base, &written)
                };
                let own = region.statements[id]
                    .accesses
                    .iter()
                    .position(|it| it.operand == Some(string.argument) && is_left_alone(it));
                own.inspect(|&index| region.statements[id].accesses[index].inside = true);
            }
        }
    }

    fn add_reductions(&self, region: &mut Region) -> Vec<Reduction> {
        let mut kinds = Vec::new();
        for (load, &instruction) in self.instructions.iter() {
            if let Some((operator, store)) = reductions::update(instruction) {
                let own = (operator, instruction.ty());
                kinds.extend((!kinds.contains(&own)).then_some(own));
                let update =
                    kinds.iter().position(|&it| it == own).map(|kind| Update { load, kind });
                self.ids([instruction, store])
                    .into_iter()
                    .for_each(|id| region.statements[id].update = update);
            }
        }
        let found = reductions::find(self.of);
        region.reductions = found.iter().map(|it| self.ids(it.totals.iter().copied())).collect();
        found
    }

    /// Returns their labels.
    fn add_cuts(&self, region: &mut Region) -> Vec<String> {
        let marks = marks::in_function(self.of.header().function()).into_iter();
        let cuts =
            marks.filter(|it| it.promise.kind == kpn_hints::Kind::Cut && self.of.defines(it.call));
        let placed = cuts.filter_map(|mark| {
            let code = self.control.blocks.iter().flat_map(|block| block.instructions());
            let next =
                code.skip_while(|&it| it != mark.call).find_map(|it| self.statements.get(&it))?;
            Some((region.statements[*next].position, mark.promise.label))
        });
        let labels;
        (region.cuts, labels) = placed.unzip();
        labels
    }

    fn streams(&self) -> Result<Vec<(StmtId, Stream)>, Obstacle> {
        let stream = |(id, &call): (StmtId, &Value)| match libc::lookup(call)?.stream? {
            _ if library::effect_on_own_file(self.of, call).is_some() => {
                Some(Ok((id, Stream::Unknown)))
            }
            Stream::File(handle) | Stream::Descriptor(handle) if self.of.defines(handle) => {
                Some(Err(Obstacle::ChangingStream(call.location())))
            }
            stream => Some(Ok((id, stream))),
        };
        self.instructions.iter().filter_map(stream).collect()
    }

    fn add_exits(
        &self,
        finishing: &HashSet<Block>,
        region: &mut Region,
    ) -> Result<PrimaryMap<ExitId, Exit>, Obstacle> {
        let (analyses, mut exits) = (self.analyses, PrimaryMap::new());
        let fronts = [self.of.header().function().entry(), self.control.loops[0].preheader];
        for (from, block) in self.of.exits() {
            let is_normal = self.loop_for(from) == self.of && block.predecessors() == [from];
            let branch =
                self.branch_of(from).filter(|_| is_normal).ok_or(Obstacle::Unstructured)?;
            let count =
                analyses.exit_count(self.of, from).filter(|&count| analyses.bits(count) <= 64);
            let units_before =
                fronts.iter().find_map(|front| analyses.expand(count?, front.terminator()));
            let kind = match (units_before, count) {
                (Some(_), _) => ExitKind::Counted,
                (None, Some(_)) => ExitKind::Bounding,
                (None, None) => exits::kind(block),
            };
            let finishes = !flow::reachable([block], Block::successors).is_disjoint(finishing);
            let values = self.ids(block.phis().into_iter().map(|phi| phi.operand(0)));
            region.exits.push(kpn_network::Exit { branch, kind, finishes, values });
            exits.push(Exit { block, units_before });
        }
        Ok(exits)
    }
}

/// The functions below the region's calls that may bail out, each with its own cold paths.
fn cold_paths(program: &Program, of: Loop) -> Vec<(Function, Vec<Block>)> {
    let bails_out = |callee: &Function| program.summary(*callee).is_ok_and(|it| it.bails_out);
    let callees = |blocks: &[Block]| -> Vec<Function> {
        let calls = blocks.iter().flat_map(|block| block.instructions());
        calls.filter_map(known_callee).filter(bails_out).collect()
    };
    let found = flow::reachable(callees(&of.blocks()), |it| callees(&program.hot_part(it).blocks));
    let in_order = program.functions.iter().filter(|function| found.contains(function));
    in_order.map(|&function| (function, program.hot_part(function).bail_outs.clone())).collect()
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
