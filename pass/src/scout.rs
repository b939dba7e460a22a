//! Gives a [scout](../../../docs/internals/scout.md) to hot loops that have no network.
//!
//! This runs last, on optimised code, so its copies compute exactly what the originals do. It proves
//! nothing about memory: the runtime finds the flow of data, and checks every read.

mod abi;
mod branches;
mod checks;
mod copies;
mod gate;
mod loops;
mod outline;
mod sections;
mod track;
mod variables;
mod weights;

use crate::edit::Backup;
use crate::emit::Runtime;
use crate::lift;
use crate::llvm::{Diagnostic, Function, Module, Place, Severity};
use crate::options::Options;
use crate::program::Program;
use crate::remarks;
use copies::Copies;
use kpn_options::Scout;
use weights::Weights;

/// On `main`, from the planning of networks until [`add`].
const WANTED: &str = "kpn-scout";

/// Instructions. Estimates for a larger program are too rough to say where its time goes.
const MOST_ESTIMATED: usize = 6000;

/// Nanoseconds. A call this long, of a function this large, gains nothing by being inlined.
const LEAST_STAGE: f64 = 3000.0;
const LEAST_STAGE_INSTRUCTIONS: usize = 300;

/// Asks for a scout, unless networks cover most of the program's time.
pub fn request(program: &Program, covered_share: f64, options: &Options) {
    // These want every iteration in the program's own process, or on cores that are fixed.
    let is_allowed = options.scout != Scout::Off
        && !options.audit
        && !options.compare
        && options.cores.is_none();
    let is_covered = covered_share >= 0.5 && program.instructions() <= MOST_ESTIMATED;
    if let Some(main) = program.main().filter(|_| is_allowed && !is_covered) {
        main.set(WANTED, "yes");
        keep_stages(program);
    }
}

/// A stage that stays a function is one section, and its variables are in no record. Link-time
/// inlining would melt it into its only caller.
fn keep_stages(program: &Program) {
    if !program.module.is_whole_program()
        || program.instructions() <= MOST_ESTIMATED
        || lift::may_round_by_inlining(program)
    {
        return;
    }
    let is_stage = |function: &&Function| {
        !function.has(Place::Whole, "alwaysinline")
            && program.call_cost(**function) >= LEAST_STAGE
            && function.instructions().count() >= LEAST_STAGE_INSTRUCTIONS
    };
    program.functions.iter().filter(is_stage).for_each(|it| it.add(Place::Whole, "noinline", 0));
}

pub fn is_requested(module: Module) -> bool {
    module.function("main").is_some_and(|main| !main.setting(WANTED).is_empty())
}

/// Returns whether the module changed.
pub fn add(module: Module, options: &Options) -> bool {
    let program = Program::new(module);
    let main = program.main().expect("the function that holds the request");
    main.unset(WANTED);
    let Some(runtime) = Runtime::of_scout(module).filter(|_| can_be_copied(&program)) else {
        return false;
    };
    let weights = Weights::new(&program, options.profit());
    let loops = loops::choose(&weights, main);
    if loops.is_empty() || weights.may_fork_in_handler() {
        return false;
    }
    let mut copies = Copies::of_callees(&weights, &loops);
    let mut hosts: Vec<Function> = Vec::new();
    for host in loops.iter().map(|hot| hot.header.function()) {
        if !hosts.contains(&host) {
            hosts.push(host);
        }
    }
    let _backups: Vec<Backup> = hosts.into_iter().map(Backup::of).collect();
    for hot in &loops {
        gate::add(hot, &mut copies, options);
    }
    copies.finish(options.dump);
    gate::add_exits(&program);
    runtime.link(module).unwrap_or_else(|cause| panic!("cannot link the scout: {cause}"));
    assert!(!options.inject_late_panic, "--inject-late-panic was given");
    remarks::send(loops.iter().map(remark).collect());
    true
}

fn remark(hot: &loops::HotLoop) -> Diagnostic {
    let text = "scouted: if the loop runs long and reads no pipe, a copy of the process works ahead \
                where a rehearsal shows that to pay, for under 2x; `kpn run` gives its prediction";
    Diagnostic {
        at: hot.at,
        ..Diagnostic::general(Severity::Passed, hot.header.function(), c"Scouted", text.into())
    }
}

/// Sanitizers have shadows of their own. And the code generator may contract a product and a sum in
/// one copy and not in another, if it is free to, or add calls that nothing tracks. A replay leaves
/// out stores of the same value, which a protected page would show.
fn can_be_copied(program: &Program) -> bool {
    let sanitizers = ["sanitize_address", "sanitize_thread", "safestack"];
    program.functions.iter().all(|&function| {
        let protects = function.instructions().any(|it| it.calls("mprotect"));
        let mut contractible = function.instructions().filter(|it| it.may_only_be_contracted());
        !sanitizers.iter().any(|name| function.has(Place::Whole, name))
            && function.setting("instrument-function-entry-inlined").is_empty()
            && !protects
            && !contractible.any(|it| function.fuses(it.ty()))
    })
}
