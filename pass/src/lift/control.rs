//! Describes the loops and blocks of a region: how often and under which conditions each runs.

mod branches;

use super::affine::{Affine, Context, Trust};
use super::{Obstacle, exits};
use crate::llvm::{Analyses, Block, Loop, Opcode};
use crate::program::flow;
use cranelift_entity::EntityRef;
use kpn_network::{Condition, Interval, LoopId, Poly};
use petgraph::algo::dominators;
use petgraph::graph::DiGraph;
use std::collections::{HashMap, HashSet};

pub(super) struct Control {
    /// In program order.
    pub blocks: Vec<Block>,
    /// Outside in.
    pub loops: Vec<LoopFacts>,
    pub joins: HashMap<Block, Block>,
    /// The blocks whose branches decide whether a block runs.
    pub deciders: HashMap<Block, Vec<Block>>,
    pub conditions: HashMap<Block, Vec<Condition>>,
}

pub(super) struct LoopFacts {
    pub of: Loop,
    pub preheader: Block,
    pub exact: bool,
    pub leaves: bool,
}

impl Control {
    pub fn new(analyses: &Analyses, of: Loop, affine: &mut Affine) -> Result<Self, Obstacle> {
        let blocks = flow::ordered(analyses, Some(of), of.header());
        let place: HashMap<Block, usize> = blocks.iter().copied().zip(0..).collect();
        let leads_on = |from: Block, to: Block| {
            place
                .get(&to)
                .is_none_or(|&to_place| to_place > place[&from] || analyses.dominates(to, from))
        };
        if blocks.len() != of.blocks().len()
            || !blocks
                .iter()
                .all(|&from| from.successors().into_iter().all(|to| leads_on(from, to)))
        {
            return Err(Obstacle::Unstructured);
        }
        let (joins, deciders) = dependence(&blocks);
        let mut control =
            Self { blocks, loops: Vec::new(), joins, deciders, conditions: HashMap::new() };
        control.add_loops_and_conditions(analyses, of, affine)?;
        Ok(control)
    }

    /// In one pass, as the tests in front of a loop tell what its trip count cannot be.
    fn add_loops_and_conditions(
        &mut self,
        analyses: &Analyses,
        of: Loop,
        affine: &mut Affine,
    ) -> Result<(), Obstacle> {
        let stays = |to: Block| of.contains(to) && !exits::is_leaving(to);
        let mut joins_in: HashMap<Loop, HashMap<Block, Block>> = HashMap::new();
        // Unlike the conditions, these include the exits that have been passed.
        let mut passed: HashMap<Block, Vec<Condition>> = HashMap::new();
        for &block in &self.blocks {
            let within = analyses.loop_for(block).expect("a block of the loop");
            let mut dominators =
                std::iter::successors(analyses.immediate_dominator(block), |&above| {
                    analyses.immediate_dominator(above)
                });
            let above = dominators
                .find(|&above| block == within.header() || analyses.loop_for(above) == Some(within))
                .expect("the entry");
            let [mut conditions, mut known] =
                [&self.conditions, &passed].map(|all| all.get(&above).cloned().unwrap_or_default());
            if block == within.header() {
                affine.facts.insert(within, Vec::new());
                for condition in &known {
                    let range =
                        affine.range(condition.poly(), Context { within, trust: Trust::Path });
                    affine.facts.entry(within).or_default().extend(condition.facts(range));
                }
                self.loops.push(add_loop(analyses, of, within, affine)?);
                let inside: Vec<Block> =
                    self.blocks.iter().copied().filter(|&it| within.contains(it)).collect();
                joins_in.insert(within, joins(&inside, stays));
            } else {
                let is_sure =
                    std::iter::successors(Some(above), |at| joins_in[&within].get(at).copied())
                        .any(|at| at == block);
                let context = Context { within, trust: Trust::Path };
                let tested = (block.predecessors() == [above])
                    .then(|| branches::on_edge(affine, above, block, context))
                    .flatten();
                let test = above.terminator().condition().filter(|_| tested.is_some());
                let new = match tested {
                    Some(tested) => tested,
                    None if is_sure => Vec::new(),
                    None => {
                        let mut new = self.on_every_way_to(block, analyses, affine, context);
                        new.retain(|condition| !conditions.contains(condition));
                        let scope = Some(affine.loops[&within].0);
                        let taken = affine.symbols.opaque(Interval::new(0, 1), scope);
                        new.push(Condition::AtLeastZero(Poly::from(taken) - 1));
                        new
                    }
                };
                // Having passed an exit matters to no access, unless it says how much was read.
                if !is_sure || (within == of && test.is_some_and(branches::is_of_input)) {
                    conditions.extend(new.iter().cloned());
                }
                known.extend(new);
            }
            self.conditions.insert(block, conditions);
            passed.insert(block, known);
        }
        Ok(())
    }

    /// What holds of the counters however `block` is reached, as after jump threading.
    fn on_every_way_to(
        &self,
        block: Block,
        analyses: &Analyses,
        affine: &mut Affine,
        context: Context,
    ) -> Vec<Condition> {
        let ways = block.predecessors().into_iter().map(|from| {
            let known = self.conditions.get(&from);
            let Some(known) = known.filter(|_| analyses.loop_for(from) == Some(context.within))
            else {
                return Vec::new();
            };
            [known.clone(), branches::on_edge(affine, from, block, context).unwrap_or_default()]
                .concat()
        });
        let common = ways.reduce(|mut common, way| {
            common.retain(|condition| way.contains(condition));
            common
        });
        common.unwrap_or_default()
    }
}

fn add_loop(
    analyses: &Analyses,
    region: Loop,
    of: Loop,
    affine: &mut Affine,
) -> Result<LoopFacts, Obstacle> {
    let [preheader] = of
        .header()
        .predecessors()
        .into_iter()
        .filter(|&block| !of.contains(block))
        .collect::<Vec<_>>()[..]
    else {
        return Err(Obstacle::Unstructured);
    };
    let (leaving, ending): (Vec<_>, Vec<_>) =
        of.exits().into_iter().partition(|&(_, to)| exits::is_leaving(to));
    let context = Context { within: of, trust: Trust::Path };
    let counts: Vec<_> = ending
        .iter()
        .filter_map(|&(from, _)| analyses.exit_count(of, from))
        .filter(|&count| analyses.bits(count) <= 64)
        .collect();
    let exact = counts.len() == ending.len();
    // Tasks may run past the other exits of the outermost loop, so those bound nothing.
    let bound = analyses
        .most_backedges(of)
        .filter(|&most| of != region && counts.is_empty() && analyses.bits(most) <= 64);
    let lasts: Vec<Poly> =
        counts.iter().chain(&bound).map(|&count| affine.count(count, context)).collect();
    let last = lasts.into_iter().reduce(|a, b| affine.symbols.min(a, b));
    let guarded =
        counts.iter().map(|&count| analyses.range(analyses.guarded(count, of), false).high);
    let at_most = guarded
        .chain((of != region).then(|| analyses.constant_most_backedges(of)))
        .min()
        .unwrap_or(Interval::ALL.high);

    let id = LoopId::new(affine.loops.len());
    let last = last.filter(|last| affine.symbols.scope(last).is_none_or(|scope| scope < id));
    let exact = exact && last.is_some();
    let counter = affine.symbols.counter(id, last, at_most);
    affine.loops.insert(of, (id, counter));
    Ok(LoopFacts { of, preheader, exact, leaves: !leaving.is_empty() })
}

/// For a unit or a call that starts at the first of `blocks`: where the paths from each block meet
/// again, and the blocks whose branches decide whether it runs. Edges to other blocks are left aside.
pub(super) fn dependence(blocks: &[Block]) -> (HashMap<Block, Block>, HashMap<Block, Vec<Block>>) {
    let inside: HashSet<Block> = blocks.iter().copied().collect();
    let joins = joins(blocks, |to| inside.contains(&to));
    let mut deciders: HashMap<Block, Vec<Block>> = HashMap::new();
    for &from in blocks {
        for to in from.successors().into_iter().filter(|to| inside.contains(to) && *to != blocks[0])
        {
            let undecided = std::iter::successors(Some(to), |block| joins.get(block).copied());
            for block in undecided.take_while(|block| Some(block) != joins.get(&from)) {
                deciders.entry(block).or_default().push(from);
            }
        }
    }
    (joins, deciders)
}

/// The immediate post-dominators within one pass through `inside`, over the edges to blocks that `counts`.
fn joins(inside: &[Block], counts: impl Fn(Block) -> bool) -> HashMap<Block, Block> {
    let mut reversed = DiGraph::<Option<Block>, ()>::new();
    let end = reversed.add_node(None);
    let nodes: HashMap<Block, _> =
        inside.iter().map(|&block| (block, reversed.add_node(Some(block)))).collect();
    for &from in inside {
        if from.terminator().is(Opcode::LLVMRet) {
            reversed.add_edge(end, nodes[&from], ());
        }
        for to in from.successors().into_iter().filter(|&to| counts(to)) {
            reversed.add_edge(
                nodes.get(&to).copied().filter(|_| to != inside[0]).unwrap_or(end),
                nodes[&from],
                (),
            );
        }
    }
    let tree = dominators::simple_fast(&reversed, end);
    inside
        .iter()
        .filter_map(|&block| Some((block, reversed[tree.immediate_dominator(nodes[&block])?]?)))
        .collect()
}
