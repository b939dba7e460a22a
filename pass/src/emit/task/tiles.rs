//! Confines a task to one tile: the positions `from..to` of each unit in its batch.
//!
//! Every call walks through whole units. It skips what lies outside the tile, enters a spread loop
//! at the right iteration, and takes earlier tiles' results from the unit's *keep*.

use super::Emitter;
use crate::emit::abi::{self, field};
use crate::emit::buffers::Contents;
use crate::emit::guard::Guard;
use crate::llvm::{Block, Builder, Opcode, Predicate::*, Value};
use kpn_network::{Kind, OUTER, Part, PartId, Poly, Spread, StmtId, Tiling};
use std::collections::HashMap;

pub(super) struct Tile<'a> {
    tiling: &'a Tiling,
    from: Value,
    to: Value,
    /// The number of the batch's first unit in the run.
    first_unit: Value,
    /// Variables: the lowest position past the tile, and the iterations left in each spread loop.
    pending: Value,
    left: HashMap<PartId, Value>,
}

impl<'a> Tile<'a> {
    pub fn new(entry: &Builder, firing: Value, tiling: &'a Tiling) -> Self {
        let word = entry.module.word();
        let load = |index| entry.load(word, field(entry, firing, index));
        Self {
            tiling,
            from: load(abi::word!(kpn_firing.from)),
            to: load(abi::word!(kpn_firing.to)),
            first_unit: if tiling.is_wavefront() {
                load(abi::word!(kpn_firing.first))
            } else {
                word.zero()
            },
            pending: entry.variable_holding(word.constant(abi::last_position(entry.module))),
            left: tiling.parts.keys().map(|part| (part, entry.variable(word))).collect(),
        }
    }

    pub fn report(&self, builder: &Builder, firing: Value) {
        if self.tiling.is_wavefront() {
            builder.store(
                builder.read(self.pending),
                field(builder, firing, abi::word!(kpn_firing.pending)),
            );
        }
    }
}

impl<'a> Emitter<'a> {
    fn tile(&self) -> &Tile<'a> {
        self.tile.as_ref().expect("a tiled plan")
    }

    /// The part of a statement that is outside all inner loops, and that not every tile repeats.
    pub(super) fn outer_part(&self, id: StmtId) -> Option<PartId> {
        let part = self.tile.as_ref()?.tiling.part_of[id];
        part.filter(|_| self.shared.network.region.loop_of(id) == OUTER)
    }

    fn evaluate(&mut self, poly: &Poly) -> Value {
        let (shared, wide) = (self.shared, self.builder.module.int(64));
        let region = &shared.network.region;
        let mut known: Vec<_> =
            shared.fixed.iter().map(|&(symbol, value)| (symbol, self.value(value))).collect();
        let unit = self.builder.add(self.tile().first_unit, self.unit());
        known.push((region.loops[OUTER].counter, self.builder.cast(unit, wide, false)));
        Guard::new(&self.builder, shared.lifted, &region.symbols).knowing(known).word(poly)
    }

    /// A part's first and last positions. Notes whether some of it is left for a later tile.
    fn positions(&mut self, part: &Part, whole: bool) -> (Value, Value) {
        let start = self.evaluate(&part.start);
        let end = match &part.spread {
            Some(Spread { last, step, per }) => {
                let last = self.evaluate(last);
                self.builder.add(start, scale(&self.builder, last, *step, 0, *per))
            }
            None => start,
        };
        let (builder, tile) = (&self.builder, self.tile());
        let next = if whole { builder.intrinsic("llvm.smax", &[start, tile.to]) } else { end };
        let pending = builder.read(tile.pending);
        let sooner = builder.intrinsic("llvm.smin", &[pending, next]);
        let is_left = builder.compare(LLVMIntSGE, end, tile.to);
        builder.store(builder.select(is_left, sooner, pending), tile.pending);
        (start, end)
    }

    fn holds(&self, position: Value) -> Value {
        let (builder, tile) = (&self.builder, self.tile());
        let (has_begun, goes_on) = (
            builder.compare(LLVMIntSGE, position, tile.from),
            builder.compare(LLVMIntSLT, position, tile.to),
        );
        builder.binary(Opcode::LLVMAnd, has_begun, goes_on)
    }

    /// Whether this tile is the one that computes `id`, which is outside all inner loops.
    pub(super) fn is_due(&mut self, part: PartId) -> Value {
        let (_, end) = self.positions(&self.tile().tiling.parts[part], false);
        self.holds(end)
    }

    fn keep(&self, id: StmtId) -> Option<Value> {
        self.shared.buffers.iter().enumerate().find_map(|(index, buffer)| {
            let Contents::Kept { places, stride } = &buffer.contents else { return None };
            let &(_, offset) = places.iter().find(|&&(kept, _)| kept == id)?;
            let builder = &self.builder;
            let unit = builder.binary(Opcode::LLVMMul, self.unit(), builder.word(*stride as i64));
            Some(builder.at(builder.advance(self.views[&index], unit), offset))
        })
    }

    /// Runs a statement of the unit's outermost level if it is due, and else fetches its result if
    /// that is ready. A result that is neither has no user in this tile.
    pub(super) fn outer_statement(&mut self, id: StmtId, part: PartId, instruction: Value) {
        let (_, end) = self.positions(&self.tile().tiling.parts[part], false);
        let result = (!instruction.ty().is_void())
            .then(|| self.builder.variable_holding(instruction.ty().zero()));
        let keep = self.keep(id).zip(result);
        let mut is_ready = self.builder.compare(LLVMIntSLT, end, self.tile().to);
        if self.task.runs.contains(&id) {
            let after = self.only_if(self.holds(end));
            let value = self.compute(id, instruction);
            for place in result.into_iter().chain(keep.map(|(place, _)| place)) {
                self.builder.store(value, place).aligned(1);
            }
            self.rejoin(after);
            is_ready = self.builder.compare(LLVMIntSLT, end, self.tile().from);
        }
        if let Some((place, result)) = keep {
            let after = self.only_if(is_ready);
            self.builder.store(self.builder.load(instruction.ty(), place).aligned(1), result);
            self.rejoin(after);
        }
        self.copies.extend(result.map(|result| (instruction, self.builder.read(result))));
    }

    /// What is emitted until `rejoin` runs only if `condition` holds.
    pub(super) fn only_if(&self, condition: Value) -> Block {
        let (then, after) = (self.builder.add_block(), self.builder.add_block());
        self.builder.branch(condition, then, after);
        self.builder.go_to(then);
        after
    }

    pub(super) fn rejoin(&self, after: Block) {
        self.builder.jump(after);
        self.builder.go_to(after);
    }

    /// Emits the way into one of this task's parts, or the way round a spread one. False if
    /// `block` ends in neither.
    pub(super) fn tile_terminator(&mut self, block: Block) -> bool {
        let Some(tile) = &self.tile else { return false };
        let (lifted, region) = (self.shared.lifted, &self.shared.network.region);
        for (id, part) in tile.tiling.parts.iter() {
            let mut own = region.blocks.iter().filter(|(_, data)| Some(data.within) == part.of);
            let Some((header, data)) = own.next() else { continue };
            let latch = lifted.blocks[own.next_back().map_or(header, |(latch, _)| latch)];
            let header = lifted.blocks[header];
            let exit = latch.successors().into_iter().find(|&to| to != header).expect("an exit");
            let is_ours = self.task.runs.contains(&lifted.statements[&latch.terminator()]);
            if lifted.instructions[region.loops[data.within].entry] == block.terminator() {
                if is_ours {
                    self.enter(id, block, header, exit);
                } else {
                    self.builder.jump(self.block(exit));
                }
                return true;
            }
            if block == latch && is_ours && part.spread.is_some() {
                self.repeat(id, header, exit);
                return true;
            }
        }
        false
    }

    fn enter(&mut self, id: PartId, preheader: Block, header: Block, exit: Block) {
        let part = &self.tile().tiling.parts[id];
        let (start, end) = self.positions(part, true);
        let Some(Spread { last, step, per }) = &part.spread else {
            self.builder.branch(self.holds(start), self.block(header), self.block(exit));
            return;
        };
        let last = self.evaluate(last);
        let (builder, tile) = (&self.builder, self.tile());
        let first_at = |position| {
            let position = builder.intrinsic("llvm.smax", &[position, start]);
            let position =
                builder.intrinsic("llvm.smin", &[position, builder.add(end, builder.word(1))]);
            let iteration =
                scale(builder, builder.subtract(position, start), *per, step - 1, *step);
            builder.intrinsic("llvm.smin", &[iteration, builder.add(last, builder.word(1))])
        };
        let (skipped, stop) = (first_at(tile.from), first_at(tile.to));
        builder.store(builder.subtract(stop, skipped), tile.left[&id]);
        let entering = builder.add_block();
        builder.branch(builder.compare(LLVMIntSLT, skipped, stop), entering, self.block(exit));
        builder.go_to(entering);
        for phi in header.phis() {
            let (id, variable) = (self.shared.lifted.statements[&phi], self.phis[&phi]);
            if self.shared.network.region.statements[id].kind == (Kind::Merge { induction: true }) {
                let advanced = self.advanced(phi, preheader, skipped);
                self.builder.store(advanced, variable);
            } else {
                let after = self.only_if(self.builder.is_not_zero(skipped));
                let place = self.keep(id).expect("what a spread loop carries is kept");
                self.builder.store(self.builder.load(phi.ty(), place).aligned(1), variable);
                self.rejoin(after);
            }
        }
        self.builder.jump(self.block(header));
    }

    /// An induction variable after so many `iterations`.
    fn advanced(&mut self, phi: Value, preheader: Block, iterations: Value) -> Value {
        let (next, _) =
            phi.incoming().into_iter().find(|&(_, from)| from != preheader).expect("a latch");
        let first = self.builder.read(self.phis[&phi]);
        let operands: Vec<Value> = (next.operands().into_iter())
            .map(|operand| if operand == phi { first } else { self.value(operand) })
            .collect();
        let (builder, mut operands) = (&self.builder, operands.into_iter());
        let second = builder.copy(next);
        second.map_operands(|_| operands.next());
        let times = |step: Value| {
            builder.binary(Opcode::LLVMMul, step, builder.cast(iterations, step.ty(), false))
        };
        if phi.ty().is_pointer() {
            let step = builder.subtract(builder.to_word(second), builder.to_word(first));
            builder.offset(first, times(step))
        } else {
            builder.add(first, times(builder.subtract(second, first)))
        }
    }

    /// The tile's count takes the place of the loop's own test.
    fn repeat(&mut self, id: PartId, header: Block, exit: Block) {
        let (builder, left) = (&self.builder, self.tile().left[&id]);
        let (rest, leaving) =
            (builder.subtract(builder.read(left), builder.word(1)), builder.add_block());
        builder.store(rest, left);
        builder.branch(builder.is_zero(rest), leaving, self.block(header));
        builder.go_to(leaving);
        for phi in header.phis() {
            if let Some(place) = self.keep(self.shared.lifted.statements[&phi]) {
                builder.store(builder.read(self.phis[&phi]), place).aligned(1);
            }
        }
        builder.jump(self.block(exit));
    }
}

/// `(value * times + plus) / by`, of a value that is not negative.
fn scale(builder: &Builder, value: Value, times: i128, plus: i128, by: i128) -> Value {
    let [times, plus, by] = [times, plus, by].map(|constant| builder.word(constant as i64));
    let scaled = builder.add(builder.binary(Opcode::LLVMMul, value, times), plus);
    builder.binary(Opcode::LLVMUDiv, scaled, by)
}
