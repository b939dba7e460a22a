//! What the first thread costs: from then on, libc takes a lock in many of its functions.

use super::parts::Scope;
use super::{MOST_CALL_DEPTH, Outcome, Selector, Verdict};
use crate::emit::locks;
use crate::llvm::{Block, Function, Value};
use crate::program::{flow, libc};
use kpn_network::Effect;
use std::collections::HashMap;

/// Nanoseconds, to take a lock and give it back.
const LOCK: f64 = 10.0;
/// Nanoseconds, for the test that spares a reference count its atomic operation.
const SECOND_TEST: f64 = 0.5;
/// A walk of a list or a tree may be this much longer than its estimate. To wait for threads costs
/// less than to misjudge that.
const LONG_WALK: f64 = 16.0;
/// Of calls to the allocator. The thread's own cache serves the others.
const LOCKING_SHARE: f64 = 0.5;
/// Nanoseconds. Counts are guesses, and a loop that has shown this much work gets its threads.
const MOST: f64 = 250e6;

/// In nanoseconds, for all that `main` may do after it has first come to a network. Each is 0 if
/// the networks gain more.
#[derive(Clone, Copy, Default)]
pub struct Tax {
    /// If the runtime stands in for what it can.
    pub least_ns: u64,
    pub most_ns: u64,
}

#[derive(Clone, Copy, Default)]
struct Due {
    certain: f64,
    avoidable: f64,
    has_network: bool,
}

impl Due {
    fn add(&mut self, other: Due, times: f64) {
        self.certain += other.certain * times;
        self.avoidable += other.avoidable * times;
        self.has_network |= other.has_network;
    }
}

type Known = HashMap<Function, Due>;

impl Selector<'_> {
    pub(super) fn tax(&mut self, verdicts: &[Verdict]) -> Tax {
        let planned = verdicts.iter().filter(|it| matches!(it.outcome, Outcome::Planned(..)));
        let starts: Vec<Block> = planned.map(|it| it.header.unwrap_or(it.host.entry())).collect();
        let Some(main) = self.program.main().filter(|_| !starts.is_empty()) else {
            return Tax::default();
        };
        let mut known = Known::new();
        let dues: Vec<(Block, Due)> = main
            .blocks()
            .into_iter()
            .map(|it| (it, self.due_in(it, &starts, &mut known)))
            .collect();
        let first = dues.iter().filter(|(_, due)| due.has_network).map(|it| it.0);
        let (later, mut total) = (flow::reachable(first, Block::successors), Due::default());
        dues.iter().filter(|it| later.contains(&it.0)).for_each(|it| total.add(it.1, 1.0));
        let gain = self.gain(Scope::Function(main));
        let weighed = |tax: f64| if tax < gain { 0 } else { tax.min(MOST) as u64 };
        Tax { least_ns: weighed(total.certain), most_ns: weighed(total.certain + total.avoidable) }
    }

    /// In one call of the block's function.
    fn due_in(&mut self, block: Block, starts: &[Block], known: &mut Known) -> Due {
        let (analyses, profile) = &*self.shape(block.function());
        let frequency = profile.frequency(block);
        let is_walk =
            analyses.loop_for(block).is_some_and(|of| analyses.most_backedges(of).is_none());
        let tests = frequency * if is_walk { LONG_WALK } else { 1.0 };
        let mut due = Due { has_network: starts.contains(&block), ..Due::default() };
        for instruction in block.instructions() {
            if locks::can_avoid(instruction) {
                due.avoidable += LOCK * frequency;
                due.certain += if instruction.is_call() { 0.0 } else { SECOND_TEST * tests };
            } else if locks::tests_for_threads(instruction) {
                due.certain += LOCK * frequency;
            } else if instruction.is_call() {
                due.certain += of_library(instruction) * frequency;
                let callees = self.callees(instruction);
                for &callee in &callees {
                    due.add(self.due_for(callee, starts, known), frequency / callees.len() as f64);
                }
            }
        }
        due
    }

    fn due_for(&mut self, callee: Function, starts: &[Block], known: &mut Known) -> Due {
        if let Some(&due) = known.get(&callee) {
            return due;
        }
        // Recursion finds this until the answer is there.
        known.insert(callee, Due::default());
        let mut due = Due::default();
        self.depth += 1;
        for block in if self.depth > MOST_CALL_DEPTH { Vec::new() } else { callee.blocks() } {
            due.add(self.due_in(block, starts, known), 1.0);
        }
        self.depth -= 1;
        known.insert(callee, due);
        due
    }
}

fn of_library(call: Value) -> f64 {
    let name = call.called().name();
    let Some(known) = libc::lookup(call) else {
        // C++'s standard streams go through stdio's.
        let streams = ["_ZNSo", "_ZNSi", "_ZSt16__ostream_insert", "_ZSt7getline", "_ZStrs"];
        return if streams.iter().any(|it| name.starts_with(it)) { LOCK } else { 0.0 };
    };
    match known.stream {
        Some(libc::Stream::File(_) | libc::Stream::Standard(_)) if !name.ends_with("_unlocked") => {
            LOCK
        }
        _ if name == "rand" || name == "random" => LOCK,
        _ if known.effect == Effect::Heap => LOCKING_SHARE * LOCK,
        _ => 0.0,
    }
}
