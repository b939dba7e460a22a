//! Finds the bytes that every call of a function writes, and the reads that only see those.

use crate::llvm::{Analyses, Block, Loop, Opcode, Scev, ScevKind, Value};
use crate::program::cold::HotPart;
use crate::program::effects::MemoryLocation;
use crate::program::flow;
use crate::program::libc::Bytes;
use kpn_network::Interval;

struct Fill {
    root: Value,
    bytes: Interval,
    /// The outermost loop that it takes to write them.
    by: Option<Loop>,
    /// That loop's header, or else the block of the write.
    from: Block,
}

/// Has to be given the instructions in program order.
pub(super) struct Fills<'a> {
    analyses: &'a Analyses,
    hot: &'a HotPart,
    list: Vec<Fill>,
}

impl<'a> Fills<'a> {
    pub fn new(analyses: &'a Analyses, hot: &'a HotPart) -> Self {
        Self { analyses, hot, list: Vec::new() }
    }

    /// Takes note of a write of all the bytes at `place`, which is in the object of `root`.
    pub fn add(&mut self, write: Value, root: Value, place: &MemoryLocation) {
        const MOST_FILLS: usize = 256;
        if self.list.len() < MOST_FILLS {
            self.list.extend(self.fill(write, root, place));
        }
    }

    fn fill(&self, write: Value, root: Value, place: &MemoryLocation) -> Option<Fill> {
        let MemoryLocation::At { pointer, start, bytes, .. } = place else { return None };
        let mut length = match bytes {
            Bytes::Fixed(bytes) => i128::from(*bytes),
            Bytes::Product(factors) if factors.len() == 1 => factors[0].as_int()?.into(),
            _ => return None,
        };
        let (analyses, mut from, mut by) = (self.analyses, write.block()?, None);
        let scev = |value| analyses.scev(value, analyses.loop_for(from));
        let mut offset = analyses.minus(scev(*pointer)?, scev(root)?)?;
        while let Some(of) = offset.recurs_in() {
            let [first, step] = offset.operands()[..] else { return None };
            let around = by.map_or(analyses.loop_for(from), Loop::parent);
            let [latch] = flow::latches(of)[..] else { return None };
            let is_sure = around == Some(of)
                && analyses.dominates(from, latch)
                && of
                    .exits()
                    .iter()
                    .all(|(at, to)| *at == latch || self.hot.bail_outs.contains(to));
            (is_sure && self.constant(step)? == length).then_some(())?;
            let backedges = self.constant(analyses.exit_count(of, latch)?).filter(|&it| it >= 0)?;
            (length, offset, from, by) =
                (length.checked_mul(backedges + 1)?, first, of.header(), Some(of));
        }
        let low = self.constant(offset)? + start.low;
        (start.low == start.high && length > 0).then(|| Fill {
            root,
            bytes: Interval::new(low, low + length - 1),
            by,
            from,
        })
    }

    fn constant(&self, scev: Scev) -> Option<i128> {
        (scev.kind() == ScevKind::Constant).then(|| self.analyses.range(scev, true).low)
    }

    /// Whether the call has always written `bytes` of `root` by the time it comes to `read`.
    pub fn cover(&self, read: Value, root: Value, bytes: Interval) -> bool {
        let at = read.block().expect("an instruction");
        self.done_in(&[at]).iter().any(|&(own, filled)| own == root && filled.contains(bytes))
    }

    /// What is written when the function returns.
    pub fn all(&self) -> Vec<(Value, Interval)> {
        let returns = self.hot.blocks.iter().filter(|at| at.terminator().is(Opcode::LLVMRet));
        self.done_in(&returns.copied().collect::<Vec<_>>())
    }

    /// The fills that are complete in all of `blocks`, with neighbours joined.
    fn done_in(&self, blocks: &[Block]) -> Vec<(Value, Interval)> {
        let is_done = |fill: &&Fill| {
            blocks.iter().all(|&at| {
                self.analyses.dominates(fill.from, at) && !fill.by.is_some_and(|of| of.contains(at))
            })
        };
        let mut done: Vec<&Fill> = self.list.iter().filter(is_done).collect();
        done.sort_by_key(|fill| fill.bytes);
        let mut joined: Vec<(Value, Interval)> = Vec::new();
        for &Fill { root, bytes, .. } in done {
            match joined.iter_mut().rfind(|(own, _)| *own == root) {
                Some((_, last)) if bytes.low <= last.high + 1 => *last = last.hull(bytes),
                _ => joined.push((root, bytes)),
            }
        }
        joined
    }
}
