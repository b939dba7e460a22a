//! Divides a function into a tree of single-entry regions, whose leaves are loops and calls.
//!
//! The runtime can cut between any two leaves, and it can take a long stretch of them as one. With
//! inner loops seen as single nodes, a *step* is a node of the dominator tree and the *arms* that
//! hang from it before its last heavy child, which starts the next step. Any run of consecutive
//! steps has one entry.

use super::outline;
use super::weights::{Shape, Weights, is_dead_end};
use crate::llvm::{Block, Function, Location, Loop, Value};
use crate::program::flow;
use std::collections::{HashMap, HashSet};

/// Nanoseconds. Entering a section takes a few.
const LEAST_SECTION: f64 = 150.0;
const MOST_INLINE: usize = 100;
const MOST_CHILDREN: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grain {
    Fine,
    /// Kernels stay whole: nests of two loops, and functions that call nothing heavy.
    Coarse,
}

pub struct Region {
    /// The entry first.
    pub blocks: Vec<Block>,
    pub children: Vec<Region>,
    /// A small loop that is entered over and over would be slowed by a call. So it also stays where
    /// it is, for when its parent is closed.
    pub stays_inline: bool,
    pub line: u32,
}

/// Splits blocks so that a region can begin at each that matters, and finds the regions.
pub fn divide(weights: &Weights, function: Function, grain: Grain) -> Vec<Region> {
    function.optimise("loop-simplify");
    for block in function.blocks() {
        if !block.phis().is_empty() && block.landing_pad().is_none() {
            block.insertion_point().split_before();
        }
    }
    let is_heavy = |call: &Value| {
        !call.is_terminator()
            && !call.block().is_some_and(is_dead_end)
            && weights
                .callees(*call)
                .into_iter()
                .any(|it| weights.is_enough(weights.of_call(it), LEAST_SECTION))
    };
    let mut calls = HashSet::new();
    for call in function.instructions().filter(is_heavy).collect::<Vec<_>>() {
        calls.insert(call.split_before());
        call.next().expect("not a terminator").split_before();
    }
    let divider = Divider { weights, shape: Shape::of(weights, function), calls, grain };
    let mut regions = divider.inside(None, function.entry());
    // The call of the function is a section already.
    match &mut regions[..] {
        [only]
            if only.children.len() > 1
                && divider.shape.analyses.loop_at(only.blocks[0]).is_none() =>
        {
            std::mem::take(&mut only.children)
        }
        _ => regions,
    }
}

struct Divider<'a> {
    weights: &'a Weights<'a>,
    grain: Grain,
    shape: Shape,
    /// The blocks that hold one heavy call.
    calls: HashSet<Block>,
}

/// The dominator tree of a function or a loop's body, in which a header stands for its loop.
struct Tree {
    scope: Option<Loop>,
    /// In the order of the control flow.
    children: HashMap<Block, Vec<Block>>,
    /// The nodes that are a leaf or have one below them.
    heavy: HashSet<Block>,
}

struct Step {
    blocks: Vec<Block>,
    regions: Vec<Region>,
}

impl Divider<'_> {
    fn inside(&self, scope: Option<Loop>, start: Block) -> Vec<Region> {
        let analyses = &self.shape.analyses;
        let node_of = |block: Block| {
            let loops = std::iter::successors(analyses.loop_for(block), |inner| inner.parent());
            loops.take_while(|&inner| Some(inner) != scope).last().map_or(block, Loop::header)
        };
        let mut tree = Tree { scope, children: HashMap::new(), heavy: HashSet::new() };
        let order = flow::ordered(analyses, scope, start);
        for &node in order[1..].iter().rev().filter(|&&block| node_of(block) == block) {
            let parent = node_of(analyses.immediate_dominator(node).expect("not the entry"));
            tree.children.entry(parent).or_default().insert(0, node);
            if self.is_leaf(scope, node) || tree.heavy.contains(&node) {
                tree.heavy.extend([node, parent]);
            }
        }
        self.sequence(&tree, start)
    }

    fn inner_loop(&self, scope: Option<Loop>, node: Block) -> Option<Loop> {
        self.shape.analyses.loop_at(node).filter(|&inner| Some(inner) != scope)
    }

    fn is_leaf(&self, scope: Option<Loop>, node: Block) -> bool {
        self.inner_loop(scope, node).map_or(self.calls.contains(&node), |inner| {
            self.weights
                .is_enough(self.shape.of_iteration(inner) * self.shape.trips(inner), LEAST_SECTION)
        })
    }

    fn stays_whole(&self, of: Loop) -> bool {
        let is_shallow = |block: Block| {
            let within = self.shape.analyses.loop_for(block);
            !self.calls.contains(&block)
                && (within == Some(of) || within.and_then(Loop::parent) == Some(of))
        };
        self.grain == Grain::Coarse && of.blocks().into_iter().all(is_shallow)
    }

    fn blocks_of(&self, tree: &Tree, node: Block) -> Vec<Block> {
        self.inner_loop(tree.scope, node).map_or(vec![node], Loop::blocks)
    }

    fn sequence(&self, tree: &Tree, start: Block) -> Vec<Region> {
        let (mut steps, mut next) = (Vec::new(), Some(start));
        while let Some(node) = next {
            let mut step = Step { blocks: self.blocks_of(tree, node), regions: Vec::new() };
            if self.is_leaf(tree.scope, node) {
                let inner = self.inner_loop(tree.scope, node);
                let children = inner
                    .filter(|&it| !self.stays_whole(it))
                    .map_or(Vec::new(), |inner| self.inside(Some(inner), node));
                let size: usize = step.blocks.iter().map(|block| block.instructions().len()).sum();
                let stays_inline = children.is_empty()
                    && size <= MOST_INLINE
                    && inner.is_some_and(|it| it.parent().is_some());
                step.regions = enclose(step.blocks.clone(), children);
                step.regions
                    .iter_mut()
                    .filter(|_| stays_inline)
                    .for_each(|it| it.stays_inline = true);
            }
            let children = tree.children.get(&node).map_or(&[][..], Vec::as_slice);
            let arms = children.iter().rposition(|child| tree.heavy.contains(child));
            for &arm in &children[..arms.unwrap_or(0)] {
                let mut below = vec![arm];
                while let Some(node) = below.pop() {
                    step.blocks.extend(self.blocks_of(tree, node));
                    below.extend(tree.children.get(&node).into_iter().flatten());
                }
                step.regions.extend(self.sequence(tree, arm));
            }
            steps.push(step);
            next = arms.map(|arms| children[arms]);
        }
        group(&mut steps)
    }
}

/// One region for all of the steps, if that is possible, with a few even parts in it.
fn group(steps: &mut [Step]) -> Vec<Region> {
    let heavy: Vec<usize> = (0..steps.len()).filter(|&at| !steps[at].regions.is_empty()).collect();
    let (Some(&first), Some(&last)) = (heavy.first(), heavy.last()) else { return Vec::new() };
    let children: Vec<Region> = if first == last {
        std::mem::take(&mut steps[first].regions)
    } else {
        let parts = heavy.chunks(heavy.len().div_ceil(MOST_CHILDREN));
        parts.flat_map(|part| group(&mut steps[part[0]..=part[part.len() - 1]])).collect()
    };
    if children.len() == 1 {
        return children;
    }
    enclose(steps[first..=last].iter().flat_map(|step| step.blocks.clone()).collect(), children)
}

fn enclose(blocks: Vec<Block>, children: Vec<Region>) -> Vec<Region> {
    let inside: HashSet<Block> = blocks.iter().copied().collect();
    let entries =
        blocks[0].predecessors().into_iter().filter(|from| !inside.contains(from)).count();
    if outline::is_possible(&blocks)
        && (entries == 1 || (entries > 1 && blocks[0].phis().is_empty()))
    {
        let lines =
            blocks.iter().flat_map(|block| block.instructions()).filter_map(Value::location);
        let line = lines.map(Location::line).find(|&line| line > 0).unwrap_or(0);
        vec![Region { blocks, children, stays_inline: false, line }]
    } else {
        children
    }
}
