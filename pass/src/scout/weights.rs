//! Estimated nanoseconds, with calls through pointers followed to each function of their type.

use crate::edit::GENERATED;
use crate::llvm::{Analyses, Block, Function, Loop, Opcode, Place, Value};
use crate::program::{Program, cost, flow, known_callee, libc};
use kpn_network::{Effect, Profit};
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

/// Nothing says how deep a recursion goes, but one that is worth writing goes some way.
const CALLS_IN_RECURSION: f64 = 16.0;

/// Unrolled and vectorised code overlaps more of its instructions than the costs suppose. Sections
/// that seem longer than they are come out too small for a stable plan.
const OPTIMISED: f64 = 0.65;

const MOST_GUESSED_TRIPS: f64 = 64.0;

#[derive(Default)]
pub struct Digest {
    /// Of one call.
    weight: f64,
    /// Recursion counts as one.
    pub loops: usize,
    pub reads_input: bool,
    pub callees: Vec<Function>,
}

pub struct Weights<'a> {
    pub program: &'a Program,
    profit: Profit,
    copyable: HashSet<Function>,
    address_taken: Vec<Function>,
    digests: RefCell<HashMap<Function, Rc<Digest>>>,
}

impl<'a> Weights<'a> {
    pub fn new(program: &'a Program, profit: Profit) -> Self {
        let copyable = program.functions.iter().copied().filter(|&it| is_copyable(it));
        let address_taken = copyable.clone().filter(|it| it.is_pointed_to()).collect();
        Self {
            program,
            profit,
            copyable: copyable.collect(),
            address_taken,
            digests: RefCell::default(),
        }
    }

    /// Whether an estimate reaches a threshold. Under `--force` all do.
    pub fn is_enough(&self, estimate: f64, least: f64) -> bool {
        self.profit == Profit::Ignored || estimate >= least
    }

    /// Those of the functions that a call may reach which can be copied.
    pub fn callees(&self, call: Value) -> Vec<Function> {
        match () {
            () if !call.is_call() || call.is_inline_assembly() => Vec::new(),
            () if call.called().is_constant() => {
                known_callee(call).into_iter().filter(|it| self.copyable.contains(it)).collect()
            }
            () => self.address_taken.iter().copied().filter(|&it| call.can_call(it)).collect(),
        }
    }

    pub fn of_instruction(&self, instruction: Value) -> f64 {
        let callees = self.callees(instruction).into_iter().map(|callee| self.of_call(callee));
        let own = || OPTIMISED * cost::of_instruction(self.program, instruction);
        callees.reduce(f64::max).unwrap_or_else(own)
    }

    pub fn of_call(&self, function: Function) -> f64 {
        self.digest(function).weight
    }

    pub fn digest(&self, function: Function) -> Rc<Digest> {
        if let Some(known) = self.digests.borrow().get(&function) {
            return known.clone();
        }
        // Recursion finds this until the answer is there.
        self.digests.borrow_mut().insert(function, Rc::default());
        let (shape, blocks) = (Shape::of(self, function), function.blocks());
        let is_recursive = self.program.is_recursive(function);
        let digest = Rc::new(Digest {
            weight: shape.weight(None, &blocks)
                * if is_recursive { CALLS_IN_RECURSION } else { 1.0 },
            loops: shape.trips.len() + usize::from(is_recursive),
            reads_input: reads_input(&blocks),
            callees: self.callees_of(&blocks),
        });
        self.digests.borrow_mut().insert(function, digest.clone());
        digest
    }

    /// The child would return into the middle of a replay, whose record its parent takes away.
    pub fn may_fork_in_handler(&self) -> bool {
        let is_handler = |function: &Function| {
            let parameters = function.parameters();
            matches!(parameters.len(), 1 | 3) && parameters[0].ty() == function.module().int(32)
        };
        let handlers = self.address_taken.iter().copied().filter(is_handler).collect();
        let mut code = self.with_callees(handlers).into_iter().flat_map(Function::instructions);
        code.any(|it| it.calls("fork") || it.calls("_Fork"))
    }

    /// The functions, and all that they may call.
    pub fn with_callees(&self, functions: Vec<Function>) -> HashSet<Function> {
        flow::reachable(functions, |function| self.digest(function).callees.clone())
    }

    /// Those on the way to the program's end are left out.
    pub fn callees_of(&self, blocks: &[Block]) -> Vec<Function> {
        let live = blocks.iter().filter(|&&block| !is_dead_end(block));
        live.flat_map(|block| block.instructions()).flat_map(|it| self.callees(it)).collect()
    }
}

/// A function's loops, and the time that each takes. Every branch counts as taken, as nothing says
/// which mode a program runs in, and a section that never runs costs only compile time.
pub struct Shape {
    pub analyses: Analyses,
    costs: HashMap<Block, f64>,
    trips: HashMap<Loop, f64>,
}

impl Shape {
    pub fn of(weights: &Weights, function: Function) -> Self {
        let (analyses, blocks) = (Analyses::of(function), function.blocks());
        let cost = |&block: &Block| {
            let all = block.instructions().into_iter().map(|it| weights.of_instruction(it));
            (block, if is_dead_end(block) { 0.0 } else { all.sum() })
        };
        let trips = |of: Loop| {
            let guess = || cost::trips(&analyses, of).min(MOST_GUESSED_TRIPS);
            (of, cost::constant_trips(&analyses, of).unwrap_or_else(guess))
        };
        let trips = blocks.iter().filter_map(|&block| analyses.loop_at(block)).map(trips).collect();
        Self { costs: blocks.iter().map(cost).collect(), trips, analyses }
    }

    /// For one iteration of `scope`.
    fn weight(&self, scope: Option<Loop>, blocks: &[Block]) -> f64 {
        let times = |block: Block| -> f64 {
            let around = std::iter::successors(self.analyses.loop_for(block), |it| it.parent());
            around.take_while(|&it| Some(it) != scope).map(|it| self.trips(it)).product()
        };
        blocks.iter().map(|&block| self.costs[&block] * times(block)).sum()
    }

    pub fn trips(&self, of: Loop) -> f64 {
        self.trips[&of]
    }

    pub fn of_iteration(&self, of: Loop) -> f64 {
        self.weight(Some(of), &of.blocks())
    }
}

/// The program ends or jumps away here, which no record could say.
pub fn is_dead_end(block: Block) -> bool {
    block.terminator().is(Opcode::LLVMUnreachable)
}

/// A library whose body is absent may well do so.
pub fn reads_input(blocks: &[Block]) -> bool {
    let live = blocks.iter().filter(|&&block| !is_dead_end(block));
    live.flat_map(|block| block.instructions()).any(|it| match libc::lookup(it) {
        Some(call) => call.effect == Effect::Input,
        None => {
            it.callee().is_some_and(|callee| !callee.has_body() && !is_runtime_or_intrinsic(callee))
        }
    })
}

fn is_runtime_or_intrinsic(function: Function) -> bool {
    ["kpn1_", "llvm."].iter().any(|prefix| function.name().starts_with(prefix))
}

fn is_copyable(function: Function) -> bool {
    let is_refused =
        ["naked", "optnone", "noreturn"].iter().any(|it| function.has(Place::Whole, it));
    let is_tied =
        |it: Value| it.must_be_last() || it.may_return_twice() || it.is(Opcode::LLVMCallBr);
    function.value().is_definitive()
        && !function.value().is_preemptible()
        && !is_refused
        && !is_runtime_or_intrinsic(function)
        // The tasks of networks.
        && function.setting(GENERATED) != "yes"
        && !function.blocks().into_iter().any(Block::address_is_taken)
        && !function.instructions().any(is_tied)
}
