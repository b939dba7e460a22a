//! Which loops get a gate. Estimates of time cannot tell the frame loop from the loop over files
//! around it, the one over channels inside it, or one of a mode that is not in use. So many get
//! one, and the runtime picks.

use super::weights::{self, Shape, Weights};
use super::{outline, variables};
use crate::hints::{marks, numbering};
use crate::llvm::{Block, Function, Location, Loop};
use crate::program::cost;
use kpn_hints::Kind;
use std::cmp::Reverse;
use std::collections::HashMap;

/// Nanoseconds. A replay takes a tenth of the first, and the runtime waits longer than the second.
const LEAST_ITERATION: f64 = 1000.0;
const LEAST_TOTAL: f64 = 2e6;
/// What an outermost loop with no constant count may well run, whatever it seems to.
const UNCOUNTED_TRIPS: f64 = 2000.0;
const LEAST_UNITS: f64 = 8.0;
const MOST_DEPTH: usize = 3;
const MOST_LOOPS: usize = 16;
/// A loop is left out if another reaches this many times as far.
const STREAM_OUTREACHED: usize = 24;
const OUTREACHED: usize = 6;
/// Each gate copies its loop's body. For those that are no streams, these instructions may be
/// copied, and a share of the program's.
const COPIED_INSTRUCTIONS: usize = 800;
const COPIED_SHARE: usize = 16;

pub struct HotLoop {
    pub header: Block,
    pub blocks: Vec<Block>,
    pub at: Option<Location>,
    /// How many loops an iteration may come to.
    reach: usize,
    depth: usize,
    /// It reads input, or no gated loop is around it. Each mode of a program has such a loop.
    is_stream: bool,
}

/// Outer loops come before those inside them.
pub fn choose(weights: &Weights, main: Function) -> Vec<HotLoop> {
    let mut search = Search { weights, found: Vec::new(), depths: HashMap::new() };
    search.visit(main, Context { entries: 1.0, depth: 0 });
    let mut found = search.found;
    found.sort_by_key(|hot| (!hot.is_stream, Reverse(hot.reach), hot.depth));
    let most_reach = found.iter().map(|hot| hot.reach).max().unwrap_or(0);
    found.retain(|hot| {
        hot.reach >= most_reach / if hot.is_stream { STREAM_OUTREACHED } else { OUTREACHED }
    });
    let mut allowance = COPIED_INSTRUCTIONS + weights.program.instructions() / COPIED_SHARE;
    let mut chosen: Vec<HotLoop> = Vec::new();
    for hot in found {
        let sizes = hot.blocks.iter().map(|block| block.instructions().len());
        let charge = if hot.is_stream { 0 } else { sizes.sum() };
        if charge <= allowance
            && chosen.len() < MOST_LOOPS
            && chosen.iter().all(|other| other.header != hot.header)
        {
            allowance -= charge;
            chosen.push(hot);
        }
    }
    chosen.sort_by_key(|hot| Reverse(hot.blocks.len()));
    chosen
}

#[derive(Clone, Copy)]
struct Context {
    entries: f64,
    /// The gated loops around.
    depth: usize,
}

struct Search<'a> {
    weights: &'a Weights<'a>,
    found: Vec<HotLoop>,
    /// The least that each function has been visited at.
    depths: HashMap<Function, usize>,
}

impl Search<'_> {
    fn visit(&mut self, function: Function, context: Context) {
        if context.depth < self.depths.get(&function).copied().unwrap_or(MOST_DEPTH)
            && self.weights.is_enough(self.weights.of_call(function), LEAST_ITERATION)
            && (context.entries == 1.0 || !self.weights.program.is_recursive(function))
        {
            self.depths.insert(function, context.depth);
            self.visit_blocks(
                &Shape::of(self.weights, function),
                None,
                &function.blocks(),
                context,
            );
        }
    }

    fn visit_blocks(
        &mut self,
        shape: &Shape,
        scope: Option<Loop>,
        blocks: &[Block],
        context: Context,
    ) {
        for &block in blocks {
            match shape.analyses.loop_at(block).filter(|&inner| Some(inner) != scope) {
                Some(inner) if inner.parent() == scope => self.visit_loop(shape, inner, context),
                None if shape.analyses.loop_for(block) == scope => {
                    for callee in
                        block.instructions().into_iter().flat_map(|it| self.weights.callees(it))
                    {
                        self.visit(callee, context);
                    }
                }
                _ => {}
            }
        }
    }

    fn visit_loop(&mut self, shape: &Shape, of: Loop, Context { entries, depth }: Context) {
        let (iteration, blocks) = (shape.of_iteration(of), of.blocks());
        if !self.weights.is_enough(iteration, LEAST_ITERATION)
            || depth == MOST_DEPTH
            || marks::promises(of, Kind::LeaveAlone)
        {
            return;
        }
        let most = shape.analyses.constant_most_backedges(of) as f64 + 1.0;
        let is_open_ended = entries == 1.0 && cost::constant_trips(&shape.analyses, of).is_none();
        let units =
            entries * if is_open_ended { UNCOUNTED_TRIPS.min(most) } else { shape.trips(of) };
        let (loops, reads_input) = self.reach(shape, &blocks);
        let reach = loops - 1;
        let has_parts = reach > 0 || !self.weights.callees_of(&blocks).is_empty();
        // A gate enlarges its function's frame, which a deep recursion may have no room for.
        let is_gated = has_parts
            && !self.weights.program.is_recursive(of.header().function())
            && variables::fit_on_stack(&blocks)
            && units >= LEAST_UNITS
            && self.weights.is_enough(units * iteration, LEAST_TOTAL)
            && outline::is_possible(&blocks);
        if is_gated {
            self.found.push(HotLoop {
                header: of.header(),
                blocks: blocks.clone(),
                at: numbering::start_of(&shape.analyses, of),
                reach,
                depth,
                is_stream: depth == 0 || reads_input,
            });
        }
        let inside = Context { entries: units, depth: depth + usize::from(is_gated) };
        self.visit_blocks(shape, Some(of), &blocks, inside);
    }

    /// The loops among the blocks and in all that they may call, and whether any of that reads input.
    fn reach(&self, shape: &Shape, blocks: &[Block]) -> (usize, bool) {
        let mut reads_input = weights::reads_input(blocks);
        let mut loops =
            blocks.iter().filter(|&&block| shape.analyses.loop_at(block).is_some()).count();
        for function in self.weights.with_callees(self.weights.callees_of(blocks)) {
            let digest = self.weights.digest(function);
            loops += digest.loops;
            reads_input |= digest.reads_input;
        }
        (loops, reads_input)
    }
}
