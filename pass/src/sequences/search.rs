//! Looks for the longest stretches of nests, at each level of a function's loops.

use super::Nests;
use super::cuts::Point;
use crate::llvm::{Analyses, Block, Function, Location, Loop, Opcode, Value};
use crate::program::cost::{self, Profile};
use crate::program::libc::{self, Returns};
use crate::program::{Program, flow, known_callee};
use kpn_network::Effect;
use std::collections::{BTreeSet, HashMap};

/// Nanoseconds that a promising nest takes.
pub(super) const LEAST_NEST: f64 = 4_000.0;
/// The steps that one stretch may have, which keeps the search linear.
const MOST_STEPS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Nest {
    /// The header of a loop.
    Loop(Block),
    Call(Value),
}

impl Nest {
    pub fn instructions(self, analyses: &Analyses) -> Vec<Value> {
        match self {
            Self::Loop(header) => {
                analyses.loop_at(header).into_iter().flat_map(Loop::instructions).collect()
            }
            Self::Call(call) => vec![call],
        }
    }
}

pub(super) struct Stretch {
    pub start: Point,
    pub end: Point,
    pub nests: Vec<Nest>,
    /// An instruction of each step.
    pub steps: Vec<Value>,
    pub at: Option<Location>,
}

/// How deep the loops are in each function that tasks can run.
#[derive(Default)]
pub(super) struct Callees(HashMap<Function, u32>);

impl Callees {
    /// Without `analyses`, its own loops do not count.
    pub fn add(&mut self, program: &Program, function: Function, analyses: Option<&Analyses>) {
        let is_variable = |instruction: Value| {
            instruction.is(Opcode::LLVMAlloca)
                && instruction.block() == Some(function.entry())
                && instruction.operand(0).is_constant()
        };
        let depth = || self.depth(function.instructions().filter(|&at| !is_variable(at)), analyses);
        if let Some(depth) = (!program.is_recursive(function)).then(depth).flatten() {
            self.0.insert(function, depth);
        }
    }

    /// The most loops around any of the code, or `None` if tasks cannot run all of it.
    fn depth(
        &self,
        mut code: impl Iterator<Item = Value>,
        analyses: Option<&Analyses>,
    ) -> Option<u32> {
        code.try_fold(0, |deepest: u32, instruction| {
            let around = analyses.and_then(|analyses| analyses.loop_for(instruction.block()?));
            Some(deepest.max(levels(around) + self.depth_within(instruction)?))
        })
    }

    /// Input or output, if calls of that kind are all that tasks could not run of a loop.
    fn stream_of(&self, of: Loop) -> Option<Effect> {
        let calls = of.instructions().filter(|&it| self.depth_within(it).is_none());
        let mut effects = calls.map(|call| {
            libc::lookup(call).filter(|_| call.is(Opcode::LLVMCall)).map(|it| it.effect)
        });
        let first = effects.next()?.filter(|it| matches!(it, Effect::Input | Effect::Output))?;
        effects.all(|other| other == Some(first)).then_some(first)
    }

    fn depth_within(&self, instruction: Value) -> Option<u32> {
        use Opcode::*;
        let is_plain = match instruction.opcode()? {
            LLVMCall => match known_callee(instruction) {
                Some(callee) => return self.0.get(&callee).copied(),
                None => libc::lookup(instruction).is_some_and(|call| {
                    call.effect == Effect::None && call.returns != Returns::Errno
                }),
            },
            LLVMLoad | LLVMStore => !instruction.is_volatile() && !instruction.is_atomic(),
            LLVMBr | LLVMSwitch | LLVMRet | LLVMUnreachable => true,
            LLVMAlloca | LLVMLandingPad => false,
            _ => !instruction.is_terminator() && !instruction.has_side_effects(),
        };
        is_plain.then_some(0)
    }
}

fn levels(innermost: Option<Loop>) -> u32 {
    std::iter::successors(innermost, |inner| inner.parent()).count() as u32
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Nest(Nest, Option<Location>),
    Branch,
    /// A nest that counts for nothing, such as one along a border or LLVM's copy for narrow frames.
    Light,
    /// A nest with input, which may come first, or with output, which may come last.
    End(Nest, Option<Location>, Effect),
    /// No sequence may hold it.
    Barrier,
}

/// A loop, a call with loops, a barrier or a terminator. What lies between those does not matter.
struct Step {
    role: Role,
    /// For a loop, the terminator of its header.
    instruction: Value,
    /// The terminators that leave it, with their targets. Empty if the block goes on.
    edges: Vec<(Value, Block)>,
}

pub(super) fn stretches(
    program: &Program,
    callees: &Callees,
    function: Function,
    analyses: &Analyses,
    (rule, with_streams): (Nests, bool),
) -> Vec<Stretch> {
    let profile = std::cell::LazyCell::new(|| Profile::of(program, function, analyses));
    let role = |nest: Nest, at, depth: Option<u32>, cost: &dyn Fn() -> f64| match depth {
        Some(depth) if rule == Nests::Any || (depth >= 2 && cost() >= LEAST_NEST) => {
            Role::Nest(nest, at)
        }
        Some(_) => Role::Light,
        None => Role::Barrier,
    };
    let edge = |(from, to): (Block, Block)| (from.terminator(), to);
    let mut levels_found: Vec<Level> = Vec::new();
    let mut level_of: HashMap<Option<Loop>, usize> = HashMap::new();
    let mut add = |scope: Option<Loop>, block: Block, step: Step| {
        let index = *level_of.entry(scope).or_insert_with(|| {
            levels_found.push(Level::default());
            levels_found.len() - 1
        });
        let level = &mut levels_found[index];
        level.first_of.entry(block).or_insert(level.steps.len());
        level.steps.push(step);
    };
    for block in flow::ordered(analyses, None, function.entry()) {
        if let Some(of) = analyses.loop_at(block) {
            let depth = callees.depth(of.instructions(), Some(analyses));
            let role = role(
                Nest::Loop(block),
                of.location(),
                depth.map(|depth| depth - levels(of.parent())),
                &|| profile.iteration_cost(of) * cost::trips(analyses, of),
            );
            let stream = (with_streams && depth.is_none()).then(|| callees.stream_of(of)).flatten();
            let role =
                stream.map_or(role, |effect| Role::End(Nest::Loop(block), of.location(), effect));
            let edges = of.exits().into_iter().map(edge).collect();
            add(of.parent(), block, Step { role, instruction: block.terminator(), edges });
        }
        for instruction in block.instructions() {
            let mut edges = Vec::new();
            if instruction.is_terminator() {
                edges.extend(block.successors().into_iter().map(|to| edge((block, to))));
            }
            let role = match callees.depth_within(instruction) {
                Some(0) if !edges.is_empty() => Role::Branch,
                Some(0) if !instruction.is_terminator() => continue,
                depth => role(
                    Nest::Call(instruction),
                    instruction.location(),
                    depth.filter(|&depth| depth > 0),
                    &|| cost::of_instruction(program, instruction),
                ),
            };
            add(analyses.loop_for(block), block, Step { role, instruction, edges });
        }
    }
    levels_found.iter().flat_map(|level| level.stretches(analyses)).collect()
}

/// The steps of a function or of one iteration of a loop, in the order in which they run.
#[derive(Default)]
struct Level {
    steps: Vec<Step>,
    first_of: HashMap<Block, usize>,
}

impl Level {
    /// The steps that can follow one. `None` stands for leaving the level or going back in it.
    fn next(&self, index: usize) -> Vec<Option<usize>> {
        let Step { instruction, edges, .. } = &self.steps[index];
        let forward = |to: &Block| self.first_of.get(to).copied().filter(|&to| to > index);
        match edges[..] {
            [] if instruction.is_terminator() => vec![None],
            [] => vec![Some(index + 1)],
            _ => edges.iter().map(|(_, to)| forward(to)).collect(),
        }
    }

    fn nests(&self, members: &[usize]) -> Vec<(Nest, Option<Location>)> {
        let nest = |&index: &usize| match self.steps[index].role {
            Role::Nest(nest, at) | Role::End(nest, at, _) => Some((nest, at)),
            _ => None,
        };
        members.iter().filter_map(nest).collect()
    }

    fn stretches(&self, analyses: &Analyses) -> Vec<Stretch> {
        let all: Vec<usize> = (0..self.steps.len()).collect();
        if self.nests(&all).len() < 2 {
            return Vec::new();
        }
        let next: Vec<_> = all.iter().map(|&index| self.next(index)).collect();
        let (mut found, mut taken): (Vec<Vec<usize>>, _) = (Vec::new(), BTreeSet::new());
        let mut candidates: Vec<Vec<usize>> =
            all.iter().filter_map(|&start| self.longest_from(start, &next, analyses)).collect();
        // Of those with the same nests, the one with the least around them.
        candidates.sort_by_cached_key(|members| {
            (std::cmp::Reverse(self.nests(members).len()), members.len())
        });
        let has_work = |members: &Vec<usize>| {
            members.iter().any(|&it| matches!(self.steps[it].role, Role::Nest(..)))
        };
        for members in candidates.into_iter().filter(has_work) {
            if !members.iter().any(|member| taken.contains(member)) {
                taken.extend(members.iter().copied());
                found.push(members);
            }
        }
        // One stretch may end on the edge on which the next starts, and cuts name those edges.
        let mut stretches: Vec<Stretch> = Vec::new();
        found.sort();
        for stretch in found.iter().filter_map(|members| self.stretch(members, analyses)) {
            let touches = |earlier: &Stretch| matches!((&earlier.end, &stretch.start), (Point::Edges(_, a), Point::Edges(_, b)) if a == b);
            if !stretches.iter().any(touches) {
                stretches.push(stretch);
            }
        }
        stretches
    }

    /// The fewest steps from `start` on that hold the most nests, and have one way in and out.
    fn longest_from(
        &self,
        start: usize,
        next: &[Vec<Option<usize>>],
        analyses: &Analyses,
    ) -> Option<Vec<usize>> {
        let block_of =
            |index: usize| self.steps[index].instruction.block().expect("an instruction");
        self.start(start, analyses)?;
        let (mut ahead, mut members) = (BTreeSet::from([start]), Vec::new());
        let (mut nests, mut has_output, mut best) = (0, false, None);
        while let Some(index) = ahead.pop_first().filter(|_| members.len() < MOST_STEPS) {
            let is_entered_from_inside = |from: Block| {
                analyses.dominates(block_of(index), from)
                    && analyses.loop_at(block_of(index)).is_some_and(|of| of.contains(from))
                    || members.iter().any(|&member: &usize| {
                        self.steps[member].edges.iter().any(|(way, _)| way.block() == Some(from))
                    })
            };
            let has_side_entry = index != start
                && self.first_of[&block_of(index)] == index
                && (block_of(index).address_is_taken()
                    || !block_of(index).predecessors().into_iter().all(is_entered_from_inside));
            let role = self.steps[index].role;
            let is_out_of_place = match role {
                Role::End(.., Effect::Input) => nests > 0,
                Role::Nest(..) | Role::End(..) => has_output,
                _ => false,
            };
            has_output |= matches!(role, Role::End(.., Effect::Output));
            if role == Role::Barrier
                || is_out_of_place
                || next[index].contains(&None)
                || has_side_entry
            {
                break;
            }
            members.push(index);
            nests += usize::from(matches!(role, Role::Nest(..) | Role::End(..)));
            ahead.extend(next[index].iter().flatten());
            if ahead.len() == 1 && nests > best.map_or(1, |(most, _)| most) {
                best = Some((nests, members.len()));
            }
        }
        members.truncate(best?.1);
        Some(members)
    }

    fn start(&self, index: usize, analyses: &Analyses) -> Option<Point> {
        (self.steps[index].role != Role::Light).then_some(())?;
        let (Role::Nest(Nest::Loop(header), _) | Role::End(Nest::Loop(header), ..)) =
            self.steps[index].role
        else {
            return Some(Point::Before(self.steps[index].instruction));
        };
        let of = analyses.loop_at(header)?;
        let entries: Vec<Block> =
            header.predecessors().into_iter().filter(|&from| !of.contains(from)).collect();
        (entries.len() == 1 && entries[0].terminator().is(Opcode::LLVMBr))
            .then(|| Point::Edges(vec![entries[0].terminator()], header))
    }

    fn stretch(&self, members: &[usize], analyses: &Analyses) -> Option<Stretch> {
        let last = &self.steps[*members.last()?];
        let end = match last.edges.first() {
            None => Point::Before(last.instruction.next()?),
            Some(&(_, to)) => {
                let edges = members.iter().flat_map(|&member| &self.steps[member].edges);
                Point::Edges(edges.filter(|edge| edge.1 == to).map(|edge| edge.0).collect(), to)
            }
        };
        let (nests, places): (Vec<_>, Vec<_>) = self.nests(members).into_iter().unzip();
        Some(Stretch {
            start: self.start(members[0], analyses)?,
            end,
            nests,
            steps: members.iter().map(|&member| self.steps[member].instruction).collect(),
            at: where_they_part(places[0], places[places.len() - 1]),
        })
    }
}

/// The place of the first nest, or of the call that leads to it, in the function whose text has both.
fn where_they_part(first: Option<Location>, last: Option<Location>) -> Option<Location> {
    let calls = |at| std::iter::successors(at, |at: &Location| at.inlined_at());
    let shared: Vec<Location> = calls(last).skip(1).collect();
    calls(first).take_while(|at| !shared.contains(at)).last().or(first)
}
