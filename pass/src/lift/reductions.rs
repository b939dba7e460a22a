//! Finds the reductions that give the same bits in any grouping, and gives each unit a partial result
//! of its own. A serial task then has one step to take for each unit, however deep the nest.

mod extremes;
mod magnitudes;

use super::{Obstacle, marker, mirrors, region_loop};
use crate::llvm::{Block, Builder, Function, Loop, Opcode, Value};
use crate::program::flow;
use std::collections::{HashMap, HashSet};

pub use extremes::Comparison;

/// On integers, where these are associative and commutative.
#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Binary(Opcode),
    Intrinsic(&'static str),
    /// Keeps the first of the best values, with those that were chosen along with it.
    Best(Comparison),
}

const EXTREMES: [&str; 4] = ["llvm.smin", "llvm.smax", "llvm.umin", "llvm.umax"];

impl Operator {
    /// How `instruction` folds something into `total`.
    pub fn of(instruction: Value, total: Value) -> Option<Self> {
        use Opcode::*;
        instruction.ty().int_bits().filter(|&bits| bits <= 64)?;
        match instruction.opcode()? {
            LLVMSub if instruction.operand(0) == total => Some(Self::Binary(LLVMAdd)),
            opcode @ (LLVMAdd | LLVMMul | LLVMAnd | LLVMOr | LLVMXor) => Some(Self::Binary(opcode)),
            _ => {
                let name = instruction.callee()?.name();
                EXTREMES.into_iter().find(|it| name.starts_with(it)).map(Self::Intrinsic)
            }
        }
    }

    /// What a partial result starts from. `entry` is a value that the total has had.
    pub fn start(self, entry: Value) -> Value {
        let (ty, sign) = (entry.ty(), || 1i64 << (entry.ty().int_bits().expect("an integer") - 1));
        match self {
            Self::Best(_) => entry,
            Self::Binary(Opcode::LLVMMul) => ty.constant(1),
            Self::Binary(Opcode::LLVMAnd) | Self::Intrinsic("llvm.umin") => ty.constant(-1),
            Self::Intrinsic("llvm.smin") => ty.constant(!sign()),
            Self::Intrinsic("llvm.smax") => ty.constant(sign()),
            _ => ty.zero(),
        }
    }

    /// The `totals` after the work that gave `parts`.
    pub fn combine(self, builder: &Builder, totals: &[Value], parts: &[Value]) -> Vec<Value> {
        match self {
            Self::Binary(opcode) => vec![builder.binary(opcode, totals[0], parts[0])],
            Self::Intrinsic(name) => vec![builder.intrinsic(name, &[totals[0], parts[0]])],
            Self::Best(comparison) => {
                let is_better = comparison.emit(builder, parts[0], totals[0]);
                let choose = |(&part, &total)| builder.select(is_better, part, total);
                parts.iter().zip(totals).map(choose).collect()
            }
        }
    }
}

/// Variables that a loop does nothing with but fold values into.
pub struct Reduction {
    pub operator: Operator,
    /// Phis of the header. With [`Operator::Best`], the first is the one that is compared.
    pub totals: Vec<Value>,
    /// Each value that one of them takes in the loop, with the value that the first has at that point.
    steps: HashMap<Value, (usize, Value)>,
}

pub(super) fn find(of: Loop) -> Vec<Reduction> {
    let found = |phi| folded(of, phi).or_else(|| extremes::find(of, phi));
    of.header().phis().into_iter().filter_map(found).collect()
}

fn folded(of: Loop, total: Value) -> Option<Reduction> {
    total.ty().int_bits()?;
    let steps = steps_from(of, total, |_| true)?;
    let mut operators = Vec::new();
    for &step in &steps {
        let (own, others): (Vec<Value>, Vec<Value>) =
            inputs(of, step).into_iter().partition(|it| steps.contains(it));
        match step.opcode()? {
            Opcode::LLVMPHI if others.is_empty() && is_own_phi(of, step, total) => {}
            Opcode::LLVMSelect if others == [step.operand(0)] => {}
            _ if own.len() == 1 => operators.push(Operator::of(step, own[0])?),
            _ => return None,
        }
    }
    operators.dedup();
    let [operator] = operators[..] else { return None };
    let steps = steps.into_iter().map(|step| (step, (0, step))).collect();
    Some(Reduction { operator, totals: vec![total], steps })
}

/// All that is computed from `total`, through the users that count. `None` if that is too much.
fn steps_from(of: Loop, total: Value, counts: impl Fn(Value) -> bool) -> Option<HashSet<Value>> {
    const MOST_STEPS: usize = 200;
    let mut seen = 0;
    let steps = flow::reachable([total], |step| {
        seen += 1;
        let goes_on = seen <= MOST_STEPS;
        users_in(of, step).filter(|&user| goes_on && counts(user)).collect::<Vec<_>>()
    });
    (steps.len() <= MOST_STEPS).then_some(steps)
}

fn is_own_phi(of: Loop, phi: Value, total: Value) -> bool {
    phi == total || phi.block() != Some(of.header())
}

fn users_in(of: Loop, value: Value) -> impl Iterator<Item = Value> {
    let counts = |user: Value| !user.calls(marker::STATE) && !mirrors::is_mirror(user);
    value.users().into_iter().filter(move |&user| of.defines(user) && counts(user))
}

/// Leaves out what a phi starts from.
fn inputs(of: Loop, step: Value) -> Vec<Value> {
    if !step.is(Opcode::LLVMPHI) {
        return step.operands();
    }
    step.incoming().into_iter().filter(|&(_, from)| of.contains(from)).map(|it| it.0).collect()
}

/// The operator and the store, if `load` starts a `*p = *p op x` on an aligned integer.
pub fn update(load: Value) -> Option<(Operator, Value)> {
    (load.is(Opcode::LLVMLoad) && !load.is_volatile()).then_some(())?;
    let [step] = load.users()[..] else { return None };
    let (operator, [store]) = (Operator::of(step, load)?, &step.users()[..]) else { return None };
    let bits = load.ty().int_bits()?;
    (store.is(Opcode::LLVMStore)
        && !store.is_volatile()
        && store.operands() == [step, load.operand(0)]
        && store.block() == load.block()
        && [8, 16, 32, 64].contains(&bits)
        && store.alignment() >= bits / 8)
        .then_some((operator, *store))
}

/// For the reductions that have steps in inner loops.
pub(super) fn add_partial_results(function: Function) -> Result<(), Obstacle> {
    magnitudes::compare_instead(function)?;
    extremes::prepare(function)?;
    let (analyses, of) = region_loop(function)?;
    let is_inner = |step: &Value| step.block().and_then(|at| analyses.loop_for(at)) != Some(of);
    // A counter that LLVM can work out is of more use as that.
    let is_counter =
        |total| analyses.scev(total, Some(of)).is_some_and(|it| it.recurs_in().is_some());
    let mut reductions = find(of);
    reductions.retain(|it| it.steps.keys().any(is_inner) && !is_counter(it.totals[0]));
    let (header, inside): (Block, HashSet<Block>) =
        (of.header(), of.blocks().into_iter().collect());
    let mut exits = of.exits();
    drop(analyses);
    // A total that is needed past an exit is worked out there.
    exits.retain(|(_, to)| !reductions.is_empty() && !to.phis().is_empty());
    exits.dedup();
    exits.into_iter().for_each(|(from, to)| _ = from.split_edge(to));
    reductions.iter().for_each(|reduction| reduction.start_anew_in_each_unit(header, &inside));
    Ok(())
}

impl Reduction {
    pub(super) fn has_step(&self, value: Value) -> bool {
        self.steps.contains_key(&value)
    }

    /// Lets the steps overflow, as partial results may where the total does not.
    pub fn allow_any_order(&self) {
        self.steps.keys().for_each(|step| step.drop_overflow_flags());
    }

    fn start_anew_in_each_unit(&self, header: Block, inside: &HashSet<Block>) {
        self.allow_any_order();
        let start = |total: &Value| {
            let entry = total.incoming().into_iter().find(|(_, from)| !inside.contains(from));
            self.operator.start(entry.expect("a way into the loop").0)
        };
        let starts: Vec<Value> = self.totals.iter().map(start).collect();
        let partial = |step: Value| {
            self.totals.iter().position(|&it| it == step).map_or(step, |at| starts[at])
        };
        let whole = |step: Value, before: Value| {
            let (index, first) = self.steps[&step];
            let totals = [self.totals[0], self.totals[index]];
            self.operator
                .combine(&Builder::before(before), &totals, &[first, step].map(partial))
                .pop()
        };
        let code: Vec<Value> = header.function().instructions().collect();
        for user in code.into_iter().filter(|user| !user.calls(marker::STATE)) {
            let is_step = !self.totals.contains(&user)
                && user.block().is_some_and(|block| inside.contains(&block));
            for (index, step) in (0..).zip(user.operands()) {
                if is_step && self.totals.contains(&step) {
                    user.set_operand(index, partial(step));
                } else if !is_step && self.steps.contains_key(&step) && !self.totals.contains(&step)
                {
                    let before = match user.is(Opcode::LLVMPHI) {
                        true => user.incoming()[index as usize].1.terminator(),
                        false => user,
                    };
                    user.set_operand(index, whole(step, before).expect("a result"));
                }
            }
        }
    }
}
