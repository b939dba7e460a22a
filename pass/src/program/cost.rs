//! Static estimates of time, in the nanoseconds of [`super::processor`]. They choose loops and cuts,
//! and predict a static mapping's rate; the hosted runtime balances by what it measures.

use super::flow::is_fatal;
use super::processor::CYCLE;
use super::{Program, cold, flow, known_callee, libc, pointers};
use crate::hints::marks;
use crate::llvm::{Analyses, Block, Function, Loop, Opcode, Predicate, Scev, ScevKind, Value};
use kpn_network::TYPICAL_SIZE;
use std::collections::{HashMap, HashSet};

/// Guesses for loops whose trip count is known only when they end.
const UNCOUNTED_TRIPS: f64 = 6.0;
const UNCOUNTED_NEST_TRIPS: f64 = 32.0;
const STREAM_TRIPS: f64 = 2000.0;
/// Guesses for a recursion, and for one that calls itself in a loop, as backtracking does.
const CALLS_IN_RECURSION: f64 = 3.0;
const CALLS_IN_SEARCH: f64 = 200.0;
/// Arms of branches up to this cost are taken at their odds.
const LIGHT_ARM: f64 = 200.0;
/// The odds of a path that fails, or runs once.
const RARE: f64 = 1e-4;
pub(super) const CALL: f64 = 1.5;
pub(super) const UNKNOWN_CALL: f64 = 50.0;
/// Without its waiting.
const DRIVER_CALL: f64 = 10.0;
/// Instructions. In a larger program, too many functions have the type of a call through a pointer.
pub(super) const MOST_FOR_POINTED_CALLS: usize = 4000;
/// Nobody writes a hint for a call that does little.
const HINTED_CALL: f64 = 2000.0;

/// Tags from a profile: on a terminator its executions, and on a latch's the loop's mean trips.
pub const COUNT: &str = "kpn.count";
pub const TRIPS: &str = "kpn.trips";

pub fn of_instruction(program: &Program, instruction: Value) -> f64 {
    use Opcode::*;
    match instruction.opcode() {
        Some(LLVMCall | LLVMInvoke) => match libc::lookup(instruction) {
            Some(call) => program.processor.of_libc(instruction, &call),
            None if instruction.is_inline_assembly() && program.processor.is_bare_metal => CYCLE,
            None if known_callee(instruction).is_none()
                && program.device_effect(instruction).is_some() =>
            {
                DRIVER_CALL
            }
            None if known_callee(instruction).is_none()
                && marks::of_call(instruction).is_some() =>
            {
                HINTED_CALL
            }
            None if !instruction.called().is_constant() => {
                let callees = program.pointed_to.iter().filter(|&&it| instruction.can_call(it));
                let costs: Vec<f64> = callees.map(|&it| program.call_cost(it)).collect();
                UNKNOWN_CALL.max(costs.iter().sum::<f64>() / costs.len().max(1) as f64)
            }
            None => instruction.callee().map_or(UNKNOWN_CALL, |callee| program.call_cost(callee)),
        },
        _ => program.processor.of_operation(instruction),
    }
}

pub(super) fn of_call(program: &Program, function: Function, analyses: &Analyses) -> f64 {
    let profile = Profile::of(program, function, analyses);
    let once: f64 = function.blocks().into_iter().map(|block| profile.weight(block)).sum();
    let own_calls = function.instructions().filter(|it| known_callee(*it) == Some(function));
    let searches =
        { own_calls }.any(|it| it.block().and_then(|at| analyses.loop_for(at)).is_some());
    // The recursive calls themselves count as unknown ones.
    let calls = match () {
        () if searches => CALLS_IN_SEARCH,
        () if program.is_recursive(function) => CALLS_IN_RECURSION,
        () => 1.0,
    };
    CALL + once * calls
}

/// The iterations of each entry to a loop, if they are the same every time.
pub fn constant_trips(analyses: &Analyses, of: Loop) -> Option<f64> {
    let most = analyses.most_backedges(of).filter(|most| most.kind() == ScevKind::Constant)?;
    Some(analyses.range(most, false).high as f64 + 1.0).filter(|&trips| trips < 1e9)
}

pub fn trips(analyses: &Analyses, of: Loop) -> f64 {
    let most = analyses.constant_most_backedges(of) as f64 + 1.0;
    let measured = flow::latches(of).into_iter().find_map(|latch| latch.terminator().tag(TRIPS));
    measured
        .map(|trips| most.min(trips as f64))
        .or_else(|| constant_trips(analyses, of))
        .unwrap_or_else(|| {
            // A constant that is left says only that the counter does not overflow.
            match analyses.most_backedges(of).filter(|most| most.kind() != ScevKind::Constant) {
                Some(count) if !doubles(analyses, count) => {
                    (typical(analyses, count, &subtracted(analyses, count), 0) + 1.0)
                        .max(UNCOUNTED_TRIPS)
                }
                None if is_poll(of) => 1.0,
                None if reads_input(analyses, of) || runs_until_stopped(analyses, of) => {
                    STREAM_TRIPS
                }
                None if counts_on_each_path(of) => TYPICAL_SIZE,
                None if steps_to_a_bound(analyses, of) => TYPICAL_SIZE / 4.0,
                None if has_long_body(analyses, of) => UNCOUNTED_NEST_TRIPS,
                _ => UNCOUNTED_TRIPS,
            }
            .min(most)
        })
}

/// Whether an inner loop does little but run tight searches, as `strcmp` is. Those count as running
/// to their bounds, but most end at once, and then even an idle gate slows the loop around.
pub fn only_compares(analyses: &Analyses, of: Loop) -> bool {
    const TIGHT: usize = 12;
    let inner = of.blocks().into_iter().filter_map(|block| analyses.loop_at(block));
    let inner: Vec<Loop> = inner.filter(|&inner| inner != of).collect();
    let is_search = |inner: &Loop| inner.exits().len() > 1 && inner.instructions().count() <= TIGHT;
    let calls = |call: Value| call.is_call() && libc::lookup(call).is_none_or(|it| it.cost() > 1.0);
    let is_measured = of.header().terminator().tag(COUNT).is_some();
    of.parent().is_some()
        && !is_measured
        && !inner.is_empty()
        && inner.iter().all(is_search)
        && !of.instructions().any(calls)
}

/// The starts that are taken away from a count, and may be in its end too.
fn subtracted(analyses: &Analyses, count: Scev) -> Vec<Scev> {
    let start = |term: Scev| match term.operands()[..] {
        [factor, start] if term.kind() == ScevKind::Multiply => {
            (analyses.range(factor, true).high < 0).then_some(start)
        }
        _ => None,
    };
    flow::reachable([count], Scev::operands).into_iter().filter_map(start).collect()
}

fn subtracts_addresses(count: Scev) -> bool {
    let leaves = flow::reachable([count], Scev::operands).into_iter().filter_map(Scev::value);
    leaves.filter(|leaf| leaf.ty().is_pointer()).count() > 1
}

/// The value of a count if each size in it is typical, as `Symbols::typical` has it.
fn typical(analyses: &Analyses, count: Scev, starts: &[Scev], depth: u32) -> f64 {
    use ScevKind::*;
    let range = analyses.range(count, true);
    let operands: Vec<f64> = count
        .operands()
        .into_iter()
        .filter(|_| depth < 5)
        .map(|operand| typical(analyses, operand, starts, depth + 1))
        .collect();
    match (count.kind(), &operands[..]) {
        // A start is typically 0, so what is taken away counts for little.
        _ if starts.contains(&count) => 0.0,
        (Multiply, [factor, ..]) if *factor < 0.0 => 0.0,
        (Multiply, [_, ..]) => operands.iter().product(),
        (Add, [_, ..]) => operands.iter().sum(),
        // Elements between two pointers.
        (UnsignedDivide, _) if subtracts_addresses(count) => TYPICAL_SIZE,
        (UnsignedDivide, [a, b]) => a / b.max(1.0),
        (Recurrence, [start, step]) => {
            let around = count.recurs_in().and_then(|of| constant_trips(analyses, of));
            start + step * around.map_or(TYPICAL_SIZE, |trips| trips - 1.0) / 2.0
        }
        (SignedMin | UnsignedMin, [_, ..]) => {
            operands.iter().map(|value| value.abs()).fold(f64::MAX, f64::min)
        }
        (SignedMax | UnsignedMax, [_, ..]) => operands.into_iter().fold(f64::MIN, f64::max),
        (Truncate | ZeroExtend | SignExtend, [value]) => *value,
        _ => range.typical(),
    }
}

fn counts_on_each_path(of: Loop) -> bool {
    let tested = flow::exit_operands(of);
    let mut counters = of.header().phis().into_iter();
    counters.any(|it| {
        flow::steps_on_each_path(of, it).is_some()
            && it.operands().iter().any(|next| tested.contains(next))
    })
}

/// Whether the loop's only exit compares an index or a pointer that steps evenly.
fn steps_to_a_bound(analyses: &Analyses, of: Loop) -> bool {
    flow::exit_operands(of)
        .into_iter()
        .any(|side| analyses.scev(side, Some(of)).and_then(Scev::recurs_in) == Some(of))
}

fn has_long_body(analyses: &Analyses, of: Loop) -> bool {
    let inner = of.blocks().into_iter().skip(1).filter_map(|block| analyses.loop_at(block));
    inner.filter_map(|inner| constant_trips(analyses, inner)).any(|trips| trips >= 16.0)
}

pub fn reads_input(analyses: &Analyses, of: Loop) -> bool {
    let own = of.blocks().into_iter().filter(|&block| analyses.loop_for(block) == Some(of));
    (of.parent().is_none() || has_long_body(analyses, of))
        && own
            .flat_map(Block::instructions)
            .any(|call| is_input(call) || (of.parent().is_none() && is_reader(of, call)))
}

/// Whether a loop only waits for a flag or a register, which is no work.
pub fn is_poll(of: Loop) -> bool {
    let is_flag = |it: Value| it.is(Opcode::LLVMLoad) && (it.is_volatile() || it.is_atomic());
    let only_waits = |it: Value| {
        is_flag(it)
            || it.is_inline_assembly()
            || !it.has_side_effects()
            || (it.is(Opcode::LLVMLoad))
    };
    of.blocks().len() <= 3
        && of.instructions().any(is_flag)
        && of.instructions().all(only_waits)
        && of.header().phis().is_empty()
}

/// As the main loop of firmware does.
fn runs_until_stopped(analyses: &Analyses, of: Loop) -> bool {
    let own = of.blocks().into_iter().filter(|&block| analyses.loop_for(block) == Some(of));
    let tested = flow::exit_operands(of);
    let is_stop_flag =
        |it: Value| it.is(Opcode::LLVMLoad) && it.is_volatile() && tested.contains(&it);
    of.exits().is_empty()
        || (of.parent().is_none() && own.flat_map(Block::instructions).any(is_stop_flag))
}

fn is_input(call: Value) -> bool {
    libc::lookup(call).is_some_and(|call| call.effect == kpn_network::Effect::Input)
}

/// As in `while (source->read(buffer) > 0)`.
fn is_reader(of: Loop, call: Value) -> bool {
    let ends_loop = |test: Value| {
        test.predicate().is_some()
            && of.exits().iter().any(|(from, _)| from.terminator().condition() == Some(test))
    };
    call.is_call()
        && libc::lookup(call).is_none()
        && call.arguments().iter().any(|it| it.ty().is_pointer())
        && call.users().into_iter().any(ends_loop)
        && known_callee(call).is_none_or(|callee| callee.instructions().any(is_input))
}

/// Whether a count follows a variable that is shifted round an outer loop, as in an FFT.
fn doubles(analyses: &Analyses, count: Scev) -> bool {
    let shifts = |phi: Value| {
        phi.operands().iter().any(|next| {
            [Opcode::LLVMShl, Opcode::LLVMLShr, Opcode::LLVMAShr]
                .iter()
                .any(|&shift| next.is(shift))
        })
    };
    let is_shifted = |value: Value| {
        value.is(Opcode::LLVMPHI)
            && value.block().and_then(|block| analyses.loop_at(block)).is_some()
            && shifts(value)
    };
    let mut parts = vec![count];
    (0..32).any(|_| {
        parts
            .pop()
            .inspect(|part| parts.extend(part.operands()))
            .and_then(Scev::value)
            .is_some_and(is_shifted)
    })
}

/// How often each block of a function runs in one call.
pub struct Profile {
    frequency: HashMap<Block, f64>,
    cost: HashMap<Block, f64>,
    /// The frequency if every loop ran once.
    likelihood: HashMap<Block, f64>,
    /// What levelling has multiplied each frequency by.
    levelled: HashMap<Block, f64>,
}

impl Profile {
    pub fn of(program: &Program, function: Function, analyses: &Analyses) -> Self {
        let order = flow::ordered(analyses, None, function.entry());
        let cost = |block: Block| {
            block
                .instructions()
                .into_iter()
                .map(|instruction| of_instruction(program, instruction))
                .sum()
        };
        let cost = order.iter().map(|&block| (block, cost(block))).collect();
        let (frequency, likelihood, levelled) = Default::default();
        let mut profile = Self { cost, frequency, likelihood, levelled };
        profile.spread(analyses, &order);
        profile.level_arms(analyses, &order);
        profile
    }

    pub fn frequency(&self, block: Block) -> f64 {
        self.frequency.get(&block).copied().unwrap_or(0.0)
    }

    fn weight(&self, block: Block) -> f64 {
        self.cost.get(&block).map_or(0.0, |cost| cost * self.frequency(block))
    }

    pub fn per_iteration(&self, block: Block, of: Loop) -> f64 {
        self.frequency(block) / self.frequency(of.header()).max(1e-300)
    }

    /// The same, if no arm is taken to be less than `least` times as likely for being heavy.
    pub fn per_iteration_at_least(&self, block: Block, of: Loop, least: f64) -> f64 {
        let factor = |block| self.levelled.get(&block).copied().unwrap_or(1.0);
        self.per_iteration(block, of) * (least * factor(of.header()) / factor(block)).max(1.0)
    }

    /// The chance that an iteration comes to `block` at all.
    pub fn chance(&self, block: Block, of: Loop) -> f64 {
        let likelihood = |block| self.likelihood.get(&block).copied().unwrap_or(0.0);
        likelihood(block) / likelihood(of.header()).max(1e-300)
    }

    pub fn iteration_cost(&self, of: Loop) -> f64 {
        of.blocks().into_iter().map(|block| self.weight(block)).sum::<f64>()
            / self.frequency(of.header()).max(1e-300)
    }

    /// The part of an iteration of `around` that is outside `inner`.
    pub fn cost_beside(&self, inner: Loop, around: Loop) -> f64 {
        self.iteration_cost(around)
            - self.iteration_cost(inner) * self.per_iteration(inner.header(), around)
    }

    /// What `blocks` cost each time that `start` runs.
    pub fn cost_from(&self, start: Block, blocks: &HashSet<Block>) -> f64 {
        // In the function's order, as a sum of floating-point numbers depends on it.
        let ordered = start.function().blocks().into_iter().filter(|block| blocks.contains(block));
        ordered.map(|block| self.weight(block)).sum::<f64>() / self.frequency(start).max(1e-300)
    }

    fn spread(&mut self, analyses: &Analyses, order: &[Block]) {
        self.likelihood = HashMap::from([(order[0], 1.0)]);
        let mut repeats: HashMap<Option<Loop>, f64> = HashMap::from([(None, 1.0)]);
        let cold = cold::arms(analyses, order);
        let odds = |from, to| if cold.contains(&to) { RARE } else { odds(analyses, from, to) };
        for &block in order {
            let (here, within) =
                (self.likelihood.get(&block).copied().unwrap_or(0.0), analyses.loop_for(block));
            let mut share_out = |targets: Vec<(Block, f64)>| {
                let sum: f64 = targets.iter().map(|(_, odds)| odds).sum();
                for (to, odds) in
                    targets.into_iter().filter(|&(to, _)| !analyses.dominates(to, block))
                {
                    *self.likelihood.entry(to).or_default() += here * odds / sum;
                }
            };
            if let Some(entered) = analyses.loop_at(block) {
                repeats.insert(
                    within,
                    repeats.get(&entered.parent()).unwrap_or(&1.0) * trips(analyses, entered),
                );
                let exits = entered.exits().into_iter().filter(|&(_, to)| {
                    analyses.loop_for(to) == entered.parent() || analyses.loop_at(to).is_some()
                });
                share_out(
                    exits.map(|(_, to)| (to, if is_fatal(to) { RARE } else { 1.0 })).collect(),
                );
            }
            let staying = block
                .successors()
                .into_iter()
                .filter(|&to| within.is_none_or(|within| within.contains(to)));
            share_out(staying.map(|to| (to, odds(block, to))).collect());
            self.frequency.insert(block, here * repeats.get(&within).unwrap_or(&1.0));
        }
    }

    /// Which way a test of data goes is anyone's guess, and one wrong guess must not make a heavy
    /// stage look like all of the work or none of it. Programs tend to do the dearer things less
    /// often, so the expected weights of a loop's heavy arms are pulled together.
    fn level_arms(&mut self, analyses: &Analyses, order: &[Block]) {
        // For each block, the arm that it is in at each level of loops.
        let mut arms: HashMap<Block, Vec<(Loop, Block)>> = HashMap::new();
        let mut costs: HashMap<Block, f64> = HashMap::new();
        for &block in order {
            let above = analyses.immediate_dominator(block);
            let mut own = above.and_then(|above| arms.get(&above)).cloned().unwrap_or_default();
            own.retain(|(of, _)| of.contains(block));
            if let Some((above, of)) =
                above.and_then(|above| Some((above, analyses.loop_for(above)?)))
                && of.contains(block)
                && constant_trips(analyses, of) != Some(1.0)
                && measured_odds(above, block).is_none()
                && self.chance(block, of) < 0.7 * self.chance(above, of)
            {
                own.retain(|&(level, _)| level != of);
                own.push((of, block));
            }
            for &(_, arm) in &own {
                let entries = self.frequency(arm)
                    / analyses.loop_at(arm).map_or(1.0, |entered| trips(analyses, entered));
                *costs.entry(arm).or_default() += self.weight(block) / entries.max(1e-300);
            }
            arms.insert(block, own);
        }
        for (block, own) in arms {
            let heavy = own.into_iter().filter(|(_, arm)| costs[arm] > LIGHT_ARM);
            let factor: f64 = heavy
                .map(|(of, arm)| (LIGHT_ARM / costs[&arm] / self.chance(arm, of).max(0.01)).sqrt())
                .product();
            self.frequency.entry(block).and_modify(|frequency| *frequency *= factor);
            self.levelled.extend((factor != 1.0).then_some((block, factor)));
        }
    }
}

/// From kpn's profile, or else from clang's or from `__builtin_expect`.
fn measured_odds(from: Block, to: Block) -> Option<f64> {
    counted_odds(from, to).or_else(|| weighted_odds(from, to)).map(|odds| odds.clamp(RARE, 1.0))
}

fn weighted_odds(from: Block, to: Block) -> Option<f64> {
    let weights = from.terminator().branch_weights()?;
    let ways = from.successors().into_iter().zip(&weights);
    let own: f64 = ways.filter(|&(way, _)| way == to).map(|(_, weight)| weight).sum();
    Some(own / weights.iter().sum::<f64>().max(1.0))
}

fn counted_odds(from: Block, to: Block) -> Option<f64> {
    let count = |block: Block| block.terminator().tag(COUNT).map(|count| count as f64);
    let share = |way: Block| Some(count(way)? / count(from).filter(|&all| all > 0.0)?);
    let only_from_here = |way: &Block| way.predecessors() == [from];
    match from.successors()[..] {
        [a, b] if only_from_here(&to) && a != b => share(to),
        [a, b] => Some(1.0 - share(Some(if a == to { b } else { a }).filter(only_from_here)?)?),
        _ => None,
    }
}

fn odds(analyses: &Analyses, from: Block, to: Block) -> f64 {
    if let Some(measured) = measured_odds(from, to) {
        return measured;
    }
    // A sequence puts blocks of its own in front of a nest.
    let onward = |&at: &Block| match at.successors()[..] {
        [only] if analyses.loop_at(only).is_some() => Some(only),
        [only] if [at, only].iter().all(|it| it.predecessors().len() == 1) => Some(only),
        _ => None,
    };
    let entered = std::iter::successors(Some(to), onward).find_map(|at| analyses.loop_at(at));
    let test = from.terminator().condition().filter(|test| {
        test.predicate() == Some(Predicate::LLVMIntEQ) && from.successors()[0] == to
    });
    if is_fatal(to) {
        RARE
    } else if entered.is_some_and(|entered| {
        !entered.contains(from) && constant_trips(analyses, entered).is_none()
    }) {
        // The test in front of a rotated loop. The mean trips of a triangular one allow for it.
        let count = entered.and_then(|entered| analyses.most_backedges(entered));
        let around = count.and_then(Scev::recurs_in);
        if around.is_some_and(|around| constant_trips(analyses, around).is_some()) {
            99.0
        } else {
            9.0
        }
    } else if allocates_unless_empty(from, to) {
        9.0
    } else if is_bail_out(from, to) {
        0.1
    } else {
        test.and_then(|test| period(test.operand(0)))
            .map_or(1.0, |period| 1.0 / (period - 1.0).max(1.0))
    }
}

fn allocates_unless_empty(from: Block, to: Block) -> bool {
    let is_not_zero = from.terminator().condition().is_some_and(|test| {
        test.predicate() == Some(Predicate::LLVMIntEQ) && from.successors().get(1) == Some(&to)
    });
    let allocates = |at: Block| at.instructions().into_iter().any(pointers::is_allocation);
    is_not_zero && to.predecessors() == [from] && allocates(to)
}

/// Whether the edge goes where many other failed tests go, while the other edge goes on.
fn is_bail_out(from: Block, to: Block) -> bool {
    let ways_in = |block: Block| match block.successors()[..] {
        [next] if block.instructions().len() == 1 => next.predecessors().len(),
        _ => block.predecessors().len(),
    };
    ways_in(to) >= 4 && from.successors().into_iter().any(|other| ways_in(other) == 1)
}

/// How many values `x % n` or `x & mask` takes.
fn period(value: Value) -> Option<f64> {
    let constant = || value.operand(1).as_int();
    match value.opcode()? {
        Opcode::LLVMURem | Opcode::LLVMSRem => Some(constant()? as f64),
        Opcode::LLVMAnd => Some(2f64.powi(constant()?.count_ones().min(12) as i32)),
        _ => None,
    }
}
