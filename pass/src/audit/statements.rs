//! Instruments the statements of a planned loop: their accesses, and what they send.

use super::claims::Claims;
use super::formulas::Formulas;
use super::program::{Instrumenter, direct_access};
use super::{hook, libc, source_of};
use crate::lift::{Lifted, marker};
use crate::llvm::{Builder, Place, Value};
use kpn_network::{Access, BlockId, Channel, Effect, Network, Payload, Poly, StmtId};
use std::collections::{BTreeMap, BTreeSet};

/// Returns what the formulas assume to be at least 0 at the entry.
pub fn add_accesses(
    lifted: &Lifted,
    Network { region, plan, .. }: &Network,
    claims: &mut Claims,
    others: &mut Instrumenter,
) -> BTreeSet<Poly> {
    let (mut formulas, mut assumed) = (Formulas::new(lifted, region), BTreeSet::new());
    let mut placed = None;
    let is_run = |id: &StmtId| plan.tasks.values().any(|task| task.runs.contains(id));
    for (id, &instruction) in
        lifted.instructions.iter().filter(|(id, it)| may_touch(**it) && is_run(id))
    {
        let (statement, builder) = (&region.statements[id], Builder::before(instruction));
        formulas.go_to(statement.block);
        if let Some(tiling) = &plan.tiling
            && let Some(part) = tiling.part_of[id]
            && placed.replace((statement.block, part)) != Some((statement.block, part))
        {
            let position = formulas.position(&builder, &tiling.parts[part]);
            hook(&builder, "position", &[position.expect("positions depend on no data")]);
        }
        let evaluate = |access: &Access| {
            let extent = access.extent.as_ref().filter(|_| region.bases[access.base].is_fixed())?;
            let offset = formulas.value(&builder, &extent.offset)?;
            let size = formulas.value(&builder, &extent.size)?;
            assumed.extend(extent.assumed.iter().cloned());
            Some([offset, size])
        };
        let extents: Vec<_> = statement.accesses.iter().map(evaluate).collect();
        let has_extent: Vec<bool> = extents.iter().map(Option::is_some).collect();
        let head = claims.add_statement(id, &has_extent) as i64;

        let direct = direct_access(instruction);
        for (number, extent) in (head + 1..).zip(&extents).skip(direct.iter().count()) {
            extent
                .inspect(|&[at, size]| hook(&builder, "extent", &[builder.word(number), at, size]));
        }
        match direct {
            Some(access) => access.report(&builder, head, extents.first().copied().flatten()),
            None => add_call(instruction, head, others),
        }
    }
    assumed
}

fn may_touch(instruction: Value) -> bool {
    let is_intrinsic = instruction.callee().is_some_and(|it| it.name().starts_with("llvm."));
    let is_call = instruction.is_call() && !marker::is_marker(instruction);
    instruction.is_access() || (is_call && (!is_intrinsic || libc::is_modelled(instruction)))
}

fn add_call(call: Value, head: i64, others: &mut Instrumenter) {
    let before = Builder::before(call);
    let stack = before.module.intrinsic("llvm.stacksave", &[before.module.pointer()]);
    hook(&before, "call", &[before.word(head), before.call(stack, &[])]);
    let after = Builder::before(call.next().expect("a statement does not throw"));
    hook(&after, "return", &[]);
    // Its variables are told from the loop's by their place on the stack.
    if call.callee().is_some_and(|callee| callee.has_body()) {
        call.remove_from_call(Place::Whole, "alwaysinline");
        call.add_to_call(Place::Whole, "noinline");
    }
    others.instruction(call);
}

/// A channel or a journal.
pub struct Room<'a> {
    pub name: String,
    /// What one unit may put there.
    pub most: &'a Poly,
}

/// Counts what each unit sends. `stride` gives the value of a snapshot's.
pub fn add_sends<'a>(
    lifted: &Lifted,
    Network { region, memory, plan, .. }: &'a Network,
    claims: &Claims,
    mut stride: impl FnMut(&Poly) -> Value,
) -> Vec<Room<'a>> {
    let source = |id: StmtId| source_of(lifted.instructions[id], lifted.boundary.host);
    let count = |room: usize, sends: &mut dyn Iterator<Item = (StmtId, u32)>| {
        let mut by_block: BTreeMap<BlockId, i64> = BTreeMap::new();
        for (id, amount) in sends {
            *by_block.entry(region.statements[id].block).or_default() += i64::from(amount);
        }
        for (block, amount) in by_block {
            let builder = Builder::before(lifted.blocks[block].terminator());
            hook(&builder, "send", &[builder.word(room as i64), builder.word(amount)]);
        }
    };
    let mut rooms = Vec::new();
    for Channel { payload, unit_bytes, .. } in &plan.channels {
        let first = match payload {
            Payload::Values(values) => {
                let sizes = |&id: &StmtId| (id, region.statements[id].result_bytes);
                count(rooms.len(), &mut values.iter().map(sizes));
                values[0]
            }
            Payload::Snapshot { index, stride: bytes } => {
                let snapshot = &memory.snapshots[*index];
                let builder = Builder::before(lifted.instructions[snapshot.before]);
                let number = claims.sent.iter().take_while(|(sent, _)| sent != index).count();
                hook(&builder, "snapshot", &[builder.word(number as i64)]);
                hook(&builder, "send", &[builder.word(rooms.len() as i64), stride(bytes)]);
                snapshot.readers[0].statement
            }
        };
        rooms.push(Room { name: format!("the channel for {}", source(first)), most: unit_bytes });
    }
    if let Some((_, calls)) = &plan.journal {
        let outputs = region.statements.iter().filter(|(_, it)| it.effect == Effect::Output);
        count(rooms.len(), &mut outputs.map(|(id, _)| (id, 1)));
        rooms.push(Room { name: "the journal of output calls".into(), most: calls });
    }
    rooms
}
