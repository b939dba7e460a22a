//! A pointer from another file may be the address of `errno`. Tasks set their own threads' copies,
//! so a loop that sets it must not also reach it in that way.

use super::{Lifted, Obstacle, marker};
use crate::llvm::{Block, Builder, Predicate, Value};
use kpn_network::{Access, BaseId, Effect, Interval, Region};
use std::collections::BTreeSet;

const BYTES: i128 = 4;

/// Adds the checks to `front`, the block before the loop.
pub(super) fn keep_apart(lifted: &Lifted, region: &Region, front: Block) -> Result<(), Obstacle> {
    if !region.statements.values().any(|statement| statement.sets_errno) {
        return Ok(());
    }
    let is_foreign = |access: &&Access| {
        lifted.targets[access.base].includes_unknown()
            && access.range.overlaps(Interval::new(0, BYTES - 1))
    };
    let mut fixed: BTreeSet<BaseId> =
        region.early_reads.iter().filter(is_foreign).map(|it| it.base).collect();
    for (id, &instruction) in lifted.instructions.iter() {
        for access in region.statements[id].accesses.iter().filter(is_foreign) {
            if region.bases[access.base].is_fixed() {
                fixed.insert(access.base);
            } else if access.range == Interval::new(0, BYTES - 1) && moves_lone_int(instruction) {
                let mut setters = region.statements.values().filter(|it| it.sets_errno);
                let is_set_by_libm =
                    setters.all(|it| it.effect == Effect::None && it.accesses.is_empty());
                return Err(Obstacle::MayBeErrno { at: instruction.location(), is_set_by_libm });
            }
        }
    }
    let builder = Builder::before(front.terminator());
    for root in fixed.into_iter().filter_map(|base| lifted.roots[base]) {
        let errno = builder.call_named("__errno_location", builder.module.pointer(), &[]);
        let gap = builder.subtract(builder.to_word(builder.freeze(root)), builder.to_word(errno));
        let is_apart = builder.compare(Predicate::LLVMIntUGE, gap, builder.word(BYTES as i64));
        marker::call(&builder, marker::REQUIRE, &[is_apart]);
    }
    Ok(())
}

/// As opposed to a `float`, or a member of a structure.
fn moves_lone_int(access: Value) -> bool {
    let data = |_| if access.ty().is_void() { access.operand(0) } else { access };
    access.address().map(data).is_some_and(|data| data.ty().int_bits().is_some())
        && access.alias_tag().is_none_or(|tag| tag.members.is_empty())
}
