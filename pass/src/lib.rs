//! The pass plugin. `docs/internals/architecture.md` has the map.
//!
//! [`select`] lifts the loops that matter and plans a network for each, working on copies. Only
//! when every plan is checked and emitted does anything of the program's own change.

mod audit;
mod budget;
mod contexts;
mod dataflow;
mod edit;
mod emit;
mod fusion;
mod hints;
mod lift;
mod llvm;
mod model;
mod nesting;
mod options;
mod paths;
mod profile;
mod program;
mod remarks;
mod scout;
mod select;
mod sequences;

pub use llvm::{Embedded, register};

use contexts::Contexts;
use emit::Runtime;
use kpn_network::Profit;
use kpn_options::Scout;
use llvm::{Diagnostic, Function, Module, Place, Severity, Stage};
use options::Options;
use program::Program;
use select::{Outcome, Selection};
use sequences::{Nests, Sequences};
use std::collections::HashSet;
use std::panic::{self, AssertUnwindSafe};

/// Returns whether the module changed.
fn run(module: Module, stage: Stage, optimising: bool) -> bool {
    let Some(first) = module.functions().into_iter().find(|function| function.has_body()) else {
        return false;
    };
    match (Options::from_environment(), stage) {
        (Err(_), Stage::Start | Stage::End) => false,
        (Err(message), _) => {
            Diagnostic::general(Severity::Error, first, c"Options", message).send();
            false
        }
        (Ok(options), Stage::Start) => {
            optimising && without_panic(first, &options, || hints::attach(module, &options))
        }
        (Ok(options), Stage::End) => {
            (scout::is_requested(module) && add_scout(first, &options))
                | without_panic(first, &options, || emit::locks::avoid(module))
        }
        (Ok(options), Stage::Optimiser) if options.at_link => false,
        (Ok(options), _) => parallelise(first, &options, optimising) | hints::marks::erase(module),
    }
}

fn parallelise(first: Function, options: &Options, optimising: bool) -> bool {
    let module = first.module();
    let original = module.functions();
    let is_shadowed = |function: &Function| {
        ["sanitize_memory", "sanitize_hwaddress"]
            .iter()
            .any(|name| function.has(Place::Whole, name))
    };
    let runtime = match () {
        () if !optimising => Err("kpn needs optimised code; compile with -O2".into()),
        () if original.iter().any(is_shadowed) => {
            Err("this sanitizer cannot follow data through kpn's buffers".into())
        }
        () => Runtime::find(module, options),
    };
    let mut runtime = match runtime {
        Ok(runtime) => runtime,
        Err(obstacle) => {
            // A program that is silently not audited would seem to pass.
            let (severity, result) = match options.audit && optimising {
                true => (Severity::Warning, "audited"),
                false => (Severity::Missed, "parallelised"),
            };
            let message = format!("not {result}: {obstacle}");
            Diagnostic::general(severity, first, c"Module", message).send();
            return false;
        }
    };

    let original = original.into_iter().collect();
    let changed = without_panic(first, options, || {
        let changed = transform(module, options, &mut runtime);
        if options.audit {
            erase_unused(module, &original);
            audit::instrument_rest(module);
            runtime.link(module).unwrap_or_else(|cause| panic!("cannot link the audit: {cause}"));
        }
        changed || options.audit
    });
    erase_unused(module, &original);
    changed
}

fn add_scout(first: Function, options: &Options) -> bool {
    let module = first.module();
    let original: HashSet<Function> = module.functions().into_iter().collect();
    let mut is_done = false;
    let changed = without_panic(first, options, || {
        let changed = scout::add(module, options);
        is_done = true;
        changed
    });
    if !is_done {
        let added = module.functions().into_iter().filter(|it| !original.contains(it));
        added.filter(|it| it.has_body() && it.value().is_local()).for_each(Function::gut);
    }
    erase_unused(module, &original);
    changed
}

/// Reports a panic on `function`, and then counts the module as changed.
fn without_panic(function: Function, options: &Options, work: impl FnOnce() -> bool) -> bool {
    panic::set_hook(Box::new(|_| {}));
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let cause = payload
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(payload.downcast_ref::<&str>().copied())
            .unwrap_or("no message");
        // Instrumenting works on the program itself, and cannot be undone.
        let (severity, result) = match options.instruments() || options.audit {
            true => (Severity::Error, "cannot instrument this file"),
            false => (Severity::Warning, "left this file sequential"),
        };
        let message = format!("kpn {result} after an internal error: {cause}");
        Diagnostic::general(severity, function, c"InternalError", message).send();
        true
    })
}

fn transform(module: Module, options: &Options, runtime: &mut Runtime) -> bool {
    let dataflows = if options.dataflow { dataflow::remarks(module) } else { Vec::new() };
    let is_edited =
        give_prototypes(module) | hints::reorder_sums(module) | hints::complete(module, options);
    if options.scout == Scout::Only && !options.instruments() {
        scout::request(&Program::new(module), 0.0, options);
        return is_edited;
    }
    options.profile.iter().for_each(|counts| profile::apply_counts(module, counts));
    let program = Program::new(module);
    if options.dump_facts {
        eprint!("{program}");
    }
    let instrument = |survey: profile::Surveyor| {
        profile::instrument(survey, options.check_hints);
        runtime.link(module).unwrap_or_else(|cause| panic!("cannot link the profiler: {cause}"));
        true
    };
    // Hints are checked whatever becomes of their loops.
    if options.check_hints {
        return instrument(profile::Surveyor::new(&program, &[], &[]));
    }
    let budget = budget::Budget::new(program.instructions(), options);
    let contexts = Contexts::separate(&program);
    let program = if contexts.is_empty() { program } else { Program::new(module) };
    let wants_all = options.dumps_sequences()
        || options.profit() == Profit::Ignored
        // An array leaves the program only if even the lightest nest that uses it is a task.
        || options.cores.is_some();
    let sequences =
        Sequences::set_off(&program, if wants_all { Nests::Any } else { Nests::Promising });
    let Selection { verdicts, trials, covered_share, mut tax } =
        select::verdicts(&program, &sequences, options, budget, runtime.is_bare_metal());
    assert!(!options.inject_panic, "--inject-panic was given");
    let mut remarks: Vec<_> = (verdicts.iter().zip(&trials.findings))
        .map(|(verdict, findings)| remarks::compose(&program, verdict, findings, options))
        .collect();
    drop(trials);
    let survey = options.surveys().then(|| profile::Surveyor::new(&program, &verdicts, &remarks));
    if let Some((survey, path)) = survey.as_ref().zip(options.survey.as_ref()) {
        survey.append_to(path);
    }
    if let Some(survey) = survey.filter(|_| options.instruments()) {
        drop(sequences);
        contexts.keep_those_leading_to(program.functions.iter().copied());
        return instrument(survey);
    }
    remarks.extend(dataflows);
    remarks.extend(verdicts.iter().flat_map(remarks::impossible_cuts));

    if !runtime.has_wrappers() {
        tax.least_ns = tax.most_ns;
    }
    let (mut gates, mut limiting) = (Vec::new(), Vec::new());
    // A network that its mapping drops keeps its number, by which a trace knows the later ones.
    let mut ordinal = emit::networks_in(module);
    for (index, verdict) in verdicts.iter().enumerate() {
        if let Outcome::Planned(lifted, network) = &verdict.outcome {
            let line = verdict.at.map_or(0, |at| at.line());
            let site = match options.audit {
                true => audit::complete(lifted, network, options, verdict.at),
                false => {
                    ordinal += 1;
                    let source = model::Source { lifted, network, line, ordinal };
                    let sizes = model::size(&program, source, verdict.at, options, tax);
                    if sizes.mapping.as_ref().is_some_and(|it| !it.is_network) {
                        remarks[index] = remarks::unmapped(verdict);
                        continue;
                    }
                    let emitted = emit::network(lifted, network, &sizes, options, runtime, line);
                    let tasks = network.plan.tasks.keys().zip(emitted.tasks);
                    limiting.extend(
                        tasks.filter(|it| nesting::may_limit_rate(network, it.0)).map(|it| it.1),
                    );
                    emitted.site
                }
            };
            gates.push((&**lifted, site));
        }
    }
    for verdict in verdicts.iter().filter(|_| ordinal == 0 && !options.audit) {
        verdict
            .header
            .inspect(|&header| model::check_sequential(&program, header, verdict.at, options));
    }
    program::libc::admitted::forget(module);
    sequences.keep_those_in(gates.iter().map(|(lifted, _)| lifted.boundary.host));
    contexts.keep_those_leading_to(gates.iter().map(|(lifted, _)| lifted.boundary.host));
    let mut backups = Vec::new();
    emit::install_gates(&program, &gates, &mut backups);
    if options.cores.is_none() && !options.compare {
        remarks.extend(nesting::add(&limiting, options, runtime, &mut backups));
    }
    if !gates.is_empty() && !options.audit {
        runtime.link(module).unwrap_or_else(|cause| panic!("cannot link the runtime: {cause}"));
    }
    assert!(!options.inject_late_panic, "--inject-late-panic was given");
    // A scout would keep the networks that were forced from running.
    if !options.force || gates.is_empty() {
        scout::request(&program, covered_share, options);
    }
    remarks::send(remarks);

    is_edited || !gates.is_empty()
}

/// At a link the plugin comes before InstCombine, which would do the same. Returns whether any call
/// has changed.
fn give_prototypes(module: Module) -> bool {
    let functions = module.functions().into_iter().filter(|_| module.is_whole_program());
    functions.flat_map(Function::instructions).filter(|it| it.take_callee_type()).count() > 0
}

/// Erases the functions that the pass added and that nothing of the program's leads to.
fn erase_unused(module: Module, original: &HashSet<Function>) {
    loop {
        let is_unused = |function: &Function| {
            !original.contains(function) && function.value().users().is_empty()
        };
        let unused: Vec<Function> = module.functions().into_iter().filter(is_unused).collect();
        if unused.is_empty() {
            return;
        }
        unused.into_iter().for_each(Function::erase);
    }
}
