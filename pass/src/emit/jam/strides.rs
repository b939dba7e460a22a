//! How addresses and counters move from one trip of a loop to the next.

use crate::llvm::{Analyses, Loop, Scev, ScevKind, Value};
use std::collections::HashSet;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stride {
    Bytes(i128),
    Unknown,
}

pub(super) struct Strides<'a> {
    analyses: &'a Analyses,
    /// A loop, and all of its values that differ from one of its trips to another.
    varying: Option<(Loop, &'a HashSet<Value>)>,
}

impl<'a> Strides<'a> {
    pub fn new(analyses: &'a Analyses) -> Self {
        Self { analyses, varying: None }
    }

    pub fn knowing(analyses: &'a Analyses, of: Loop, varying: &'a HashSet<Value>) -> Self {
        Self { analyses, varying: Some((of, varying)) }
    }

    /// For an access in `along`, or in a loop inside it, whose counters are held still.
    pub fn of(&self, access: Value, along: Loop) -> Stride {
        let within = access.block().and_then(|block| self.analyses.loop_for(block));
        let address = access.address().and_then(|it| self.analyses.scev(it, within));
        address.and_then(|it| self.slope(it, along)).map_or(Stride::Unknown, Stride::Bytes)
    }

    fn slope(&self, scev: Scev, along: Loop) -> Option<i128> {
        let operands = scev.operands();
        let is_level = |it: &Scev| self.slope(*it, along) == Some(0);
        match (scev.kind(), &operands[..]) {
            (ScevKind::Recurrence, _) if !along.contains(scev.recurs_in()?.header()) => Some(0),
            (ScevKind::Recurrence, [_, step]) if scev.recurs_in() == Some(along) => {
                (step.kind() == ScevKind::Constant).then(|| self.analyses.range(*step, true).low)
            }
            (ScevKind::Recurrence, [start, step]) if is_level(step) => self.slope(*start, along),
            (ScevKind::Recurrence, _) => None,
            (ScevKind::Add, _) => operands.iter().map(|&it| self.slope(it, along)).sum(),
            (ScevKind::Unknown, _) => {
                let value = scev.value()?;
                let is_shared =
                    self.varying.is_some_and(|(of, all)| of == along && !all.contains(&value));
                (!along.defines(value) || is_shared).then_some(0)
            }
            _ => operands.iter().all(is_level).then_some(0),
        }
    }
}

/// What a phi of the header grows by in each trip.
pub(super) fn step(analyses: &Analyses, of: Loop, phi: Value) -> Option<Scev> {
    let scev = analyses.scev(phi, Some(of)).filter(|it| it.recurs_in() == Some(of))?;
    let [_, step] = scev.operands()[..] else { return None };
    Some(step)
}
