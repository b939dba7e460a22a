//! What is known of the whole module: where pointers lead, what calls do, and what code costs.
//! Nothing here changes IR.

pub mod cold;
pub mod cost;
pub mod devices;
pub mod distances;
mod dump;
pub mod effects;
pub mod flow;
mod handlers;
pub mod inlined_size;
pub mod libc;
pub mod liveness;
pub mod moves;
pub mod pointers;
pub mod points_to;
pub mod processor;
mod summary;
mod totality;
pub mod worst;

use crate::llvm::{Analyses, Function, Module, Value};
use inlined_size::InlinedSize;
use petgraph::graph::DiGraph;
use points_to::PointsTo;
use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use summary::Summaries;

pub struct Program {
    pub module: Module,
    pub processor: processor::Processor,
    pub devices: Vec<kpn_hints::Device>,
    /// The functions with a body, each after those that it calls, apart from recursion.
    pub functions: Vec<Function>,
    /// For each recursive function, all those in its cycle.
    cycles: HashMap<Function, Rc<[Function]>>,
    call_costs: HashMap<Function, f64>,
    /// The functions whose addresses are taken, if the program is small enough to guess by them.
    pointed_to: Vec<Function>,
    inlined_sizes: HashMap<Function, InlinedSize>,
    points_to: OnceCell<PointsTo>,
    readers: OnceCell<liveness::Readers>,
    summaries: Summaries,
    most_steps: RefCell<HashMap<Function, Option<f64>>>,
    worst_calls: RefCell<HashMap<Function, worst::Worst>>,
}

impl Program {
    pub fn new(module: Module) -> Self {
        let mut calls = DiGraph::<Function, ()>::new();
        let defined = module.functions().into_iter().filter(|function| function.has_body());
        let nodes: HashMap<_, _> =
            defined.map(|function| (function, calls.add_node(function))).collect();
        for caller in calls.node_indices() {
            for callee in calls[caller].instructions().filter_map(Value::callee) {
                if let Some(&callee) = nodes.get(&callee) {
                    calls.update_edge(caller, callee, ());
                }
            }
        }
        let (
            functions,
            cycles,
            call_costs,
            inlined_sizes,
            points_to,
            readers,
            summaries,
            most_steps,
        ) = Default::default();
        let mut program = Self {
            module,
            processor: processor::Processor::of(module),
            devices: devices::declared(module),
            functions,
            cycles,
            call_costs,
            pointed_to: Vec::new(),
            inlined_sizes,
            points_to,
            readers,
            summaries,
            most_steps,
            worst_calls: RefCell::default(),
        };
        for component in petgraph::algo::kosaraju_scc(&calls) {
            let members: Rc<[Function]> = component.iter().map(|&node| calls[node]).collect();
            let recursive = members.len() > 1 || calls.contains_edge(component[0], component[0]);
            if recursive {
                program.cycles.extend(members.iter().map(|&function| (function, members.clone())));
            }
            program.functions.extend(members.iter());
        }
        // The effects of a call may need the points-to sets, and so every function.
        for function in program.functions.clone() {
            let analyses = Analyses::of(function);
            program.call_costs.insert(function, cost::of_call(&program, function, &analyses));
            program
                .inlined_sizes
                .insert(function, InlinedSize::of_call(&program, function, &analyses));
        }
        // Calls through pointers are priced by their possible callees, which may have come later.
        if program.instructions() <= cost::MOST_FOR_POINTED_CALLS {
            program.pointed_to =
                program.functions.iter().copied().filter(|it| it.is_pointed_to()).collect();
        }
        for function in program.functions.clone() {
            if !program.pointed_to.is_empty() && !program.is_recursive(function) {
                let cost = cost::of_call(&program, function, &Analyses::of(function));
                program.call_costs.insert(function, cost);
            }
        }
        program
    }

    /// Solved on first use, as most files have no loop that is worth it.
    pub fn points_to(&self) -> &PointsTo {
        self.points_to.get_or_init(|| PointsTo::solve(self.module, &self.functions))
    }

    pub fn instructions(&self) -> usize {
        self.functions.iter().map(|function| function.instructions().count()).sum()
    }

    pub fn main(&self) -> Option<Function> {
        self.module.function("main").filter(|main| main.has_body())
    }

    /// Estimated nanoseconds.
    pub fn call_cost(&self, function: Function) -> f64 {
        self.call_costs.get(&function).copied().unwrap_or(cost::UNKNOWN_CALL)
    }

    pub fn is_recursive(&self, function: Function) -> bool {
        self.cycles.contains_key(&function)
    }
}

/// The function that `call` is sure to run, if its body is here.
pub fn known_callee(call: Value) -> Option<Function> {
    call.callee().filter(|&callee| is_bound(callee) && libc::lookup(call).is_none())
}

/// Whether neither linker can give calls of `function` another body.
pub fn is_bound(function: Function) -> bool {
    function.value().is_definitive() && !function.value().is_preemptible()
}
