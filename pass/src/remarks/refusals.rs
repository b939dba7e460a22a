//! The words for each kind of refusal, and for its remedy. [`super::diagnosis`] decides which are said.

use super::Message;
use super::source::{self, place};
use crate::lift::{Lifted, Obstacle};
use crate::llvm::{self, Location, Module, Opcode, Value};
use crate::program::effects::{Opaque, OpaqueKind};
use crate::program::processor::CYCLE;
use crate::program::{Program, known_callee};
use crate::select::{Outcome, Weakness};
use kpn_network::{BaseId, Cause, Dependence, Refusal, Region, StmtId};
use std::ffi::CStr;

fn message(title: impl Into<String>, help: &str) -> Message {
    Message {
        title: title.into(),
        help: (!help.is_empty()).then(|| help.into()),
        ..Message::default()
    }
}

fn labelled(at: Option<Location>, label: &str, message: Message) -> Message {
    Message { labels: vec![(at, label.into())], ..message }
}

/// A stable name for optimisation records, and the message. `of` is the loop's own place.
pub(super) fn reason(
    outcome: &Outcome,
    of: Option<Location>,
    program: &Program,
) -> (&'static CStr, Message) {
    match outcome {
        Outcome::Planned(..) => unreachable!("a planned loop is not refused"),
        Outcome::Unliftable(obstacle) => unliftable(obstacle, of, program.module),
        Outcome::Refused(lifted, refused) => {
            Blame { lifted, region: &refused.region, of }.refusal(&refused.refusal)
        }
        Outcome::ErrnoOrder => (
            c"ErrnoOrder",
            message(
                "several stages may set errno inside deeply nested loops",
                "compile with -fno-math-errno",
            ),
        ),
        Outcome::NeedsScheduler => (
            c"NeedsScheduler",
            message("only its data can tell which iterations may overlap", "leave out --cores"),
        ),
        Outcome::NeedsCores => (
            c"NeedsCores",
            message(
                "the calling thread could wait for a device while a later task needs it",
                "compile with --cores=2",
            ),
        ),
        Outcome::RunsOnce => (
            c"RunsOnce",
            message(
                "it runs once, and looks too brief to matter to the program",
                "if it does matter, compile with --force",
            ),
        ),
        Outcome::LeftAlone => (c"LeftAlone", message("a hint says to leave it alone", "")),
        Outcome::InnerLoopsWin => (c"InnerLoopsWin", message("the loops inside it gain more", "")),
        Outcome::LittleToGain(weakness) => {
            let title = match weakness {
                Weakness::Short => "it looks too short for the little that it would gain",
                Weakness::BriefRuns => "every second iteration takes a path that tasks cannot run",
                Weakness::BoundByHeap => {
                    "most of its time goes to the allocator, which threads would slow"
                }
            };
            (c"LittleToGain", message(title, "to try it, compile with --force"))
        }
        Outcome::TooShort { trips, ns } => {
            let time = match program.processor.is_bare_metal {
                true => format!("{:.0} cycles", ns / CYCLE),
                false => format!("{:.1} µs", ns / 1e3),
            };
            let title = match trips {
                ..3 => format!("it has at most {trips} iterations, too few to overlap"),
                _ => format!(
                    "it has at most {trips} iterations, and they take about {time} in all, too little to start tasks for"
                ),
            };
            (c"TooShort", message(title, ""))
        }
    }
}

pub(super) fn unliftable(
    obstacle: &Obstacle,
    of: Option<Location>,
    module: Module,
) -> (&'static CStr, Message) {
    match obstacle {
        Obstacle::Opaque(why) => (
            c"Opaque",
            labelled(why.at, "all earlier work must be complete here", opaque(why, of, module)),
        ),
        Obstacle::SideExits(why, share) => {
            let title = format!(
                "about {:.0}% of its time is on paths that tasks cannot run: {}",
                100.0 * share,
                opaque(why, of, module).title
            );
            (c"SideExits", labelled(why.at, "the tasks would stop here", message(title, "")))
        }
        Obstacle::Unstructured => (
            c"Unstructured",
            message("a jump leads into the middle of a loop in it, or to a computed label", ""),
        ),
        Obstacle::ChangingStream(at) => {
            let title =
                format!("the stream used at {} may change between iterations", place(*at, of));
            (
                c"ChangingStream",
                labelled(
                    *at,
                    "used here",
                    message(title, "keep it in a variable that the loop leaves alone"),
                ),
            )
        }
        Obstacle::Rounding(at) => {
            let title = format!(
                "LLVM fuses the multiply-add at {} in only some iterations, and tasks could not pick the same",
                place(*at, of)
            );
            (
                c"Rounding",
                labelled(*at, "this sum", message(title, "compile with -ffp-contract=off")),
            )
        }
        Obstacle::Neon(at) => {
            let title = format!(
                "LLVM may move the float arithmetic at {} to NEON, which rounds differently",
                place(*at, of)
            );
            let help = "compile with -fno-slp-vectorize, or with an -mfpu that has no NEON";
            (c"Neon", labelled(*at, "computed here", message(title, help)))
        }
        Obstacle::Reordering(at) => {
            let title = format!(
                "a pragma lets LLVM reorder the floating-point operations of the loop at {}, and tasks could not pick the same order",
                place(*at, of)
            );
            let help = "remove the pragma";
            (c"Reordering", labelled(*at, "vectorised on request", message(title, help)))
        }
        Obstacle::VectorLibrary(at) => {
            let title = format!(
                "LLVM may replace the call at {} by one into the vector library, which rounds differently",
                place(*at, of)
            );
            (
                c"VectorLibrary",
                labelled(*at, "this call", message(title, "compile without -fveclib")),
            )
        }
        Obstacle::Folding(at) => {
            let title = format!(
                "link-time inlining may bring a constant to the call at {}, which LLVM would then round differently",
                place(*at, of)
            );
            (
                c"Folding",
                labelled(*at, "this call", message(title, "write the constant in the call itself")),
            )
        }
        Obstacle::MayBeErrno { at, is_set_by_libm } => {
            let title = format!(
                "the pointer used at {} may be the address of errno, which the loop sets",
                place(*at, of)
            );
            let help = if *is_set_by_libm { "compile with -fno-math-errno" } else { "" };
            (c"MayBeErrno", labelled(*at, "used here", message(title, help)))
        }
        Obstacle::OverBudget => (
            c"OverBudget",
            message("the budget of steps for this file, which --effort multiplies, is spent", ""),
        ),
        Obstacle::TooLarge => (c"TooLarge", message("its body is too large to analyse", "")),
        Obstacle::LargeVariables => (
            c"LargeVariables",
            message("its large local arrays would need more stack than they do now", ""),
        ),
        Obstacle::NotALoop => (c"NotALoop", message("it never runs a second iteration", "")),
    }
}

fn opaque(Opaque { kind, at }: &Opaque, of: Option<Location>, module: Module) -> Message {
    let at = place(*at, of);
    match kind {
        OpaqueKind::Unseen(name) | OpaqueKind::NoBuiltin(name) => {
            let is_libc = llvm::is_in_system_library(name);
            let is_hidden = matches!(kind, OpaqueKind::NoBuiltin(_)) && is_libc;
            let (why, help) = match () {
                () if is_hidden => (
                    "a flag says that it need not be libc's",
                    "if it is libc's, compile without -fno-builtin and -ffreestanding",
                ),
                () if is_libc => ("kpn does not know this function of libc", ""),
                () if module.is_whole_program() => ("its body is not in the link's bitcode", ""),
                () => (
                    "its body is not here",
                    "if it is in another of your files, build with kpn cc and add -flto",
                ),
            };
            let name = llvm::source_name(name);
            message(format!("the call of '{name}' at {at} may do anything, as {why}"), help)
        }
        OpaqueKind::Replaceable(name) => message(
            format!(
                "the call of '{name}' at {at} may do anything, as a linker may give it another body"
            ),
            match module.function(name).is_some_and(|it| it.value().is_strong()) {
                true => "make it static, or compile with -fno-semantic-interposition",
                false => "make it static and not weak",
            },
        ),
        OpaqueKind::Buried => message(
            format!(
                "the outside effect or thread-local at {at} is in a function that cannot be inlined"
            ),
            "",
        ),
        OpaqueKind::Indirect => {
            message(format!("the call through a pointer at {at} may do anything"), "")
        }
        OpaqueKind::Assembly => message(
            format!("the inline assembly at {at} may do anything"),
            "write it in C or with a builtin",
        ),
        OpaqueKind::AddressSpace => message(
            format!(
                "the pointer at {at} is of another address space, which may differ between threads"
            ),
            "",
        ),
        OpaqueKind::Atomic => message(
            format!("the atomic operation at {at} keeps all work around it in order"),
            "do it once, outside the loop",
        ),
        OpaqueKind::Errno => message(
            format!("errno is used at {at}, so all earlier calls must be complete"),
            "look at it only after a failure",
        ),
        OpaqueKind::Stack => message(format!("the stack frame is used or grown at {at}"), ""),
        OpaqueKind::Exception => message(
            format!("the code at {at} may throw or catch an exception in most iterations"),
            "",
        ),
    }
}

pub(super) struct Blame<'a> {
    pub lifted: &'a Lifted,
    pub region: &'a Region,
    pub of: Option<Location>,
}

impl Blame<'_> {
    /// The statement's instruction, or the nearest one that has a place in the source.
    fn located(&self, id: StmtId, neighbours: fn(Value) -> Vec<Value>) -> Option<Value> {
        let mut level = vec![*self.lifted.instructions.get(id)?];
        for _ in 0..4 {
            let has_place = |value: &&Value| {
                !value.is(Opcode::LLVMPHI) && value.location().is_some_and(|at| at.line() > 0)
            };
            if let Some(&found) = level
                .iter()
                .filter(has_place)
                .min_by_key(|&value| self.lifted.statements.get(value))
            {
                return Some(found);
            }
            level = level
                .into_iter()
                .flat_map(neighbours)
                .filter(|value| {
                    self.lifted.statements.get(value).is_some_and(|&id| id != kpn_network::TICK)
                })
                .collect();
        }
        None
    }

    fn place(&self, instruction: Option<Value>) -> String {
        place(instruction.and_then(Value::location), self.of)
    }

    fn name(&self, base: Option<&BaseId>, users: &[Option<Value>]) -> String {
        let nameless = if base.is_some() { "memory" } else { "a value" };
        let declared =
            base.map(|&base| self.region.bases[base].name.clone()).filter(|name| !name.is_empty());
        let accesses = users.iter().flatten().filter(|user| known_callee(**user).is_none());
        accesses
            .copied()
            .find_map(source::variable)
            .or(declared.clone())
            .map_or(nameless.into(), |name| format!("'{name}'"))
    }

    pub fn refusal(&self, refusal: &Refusal) -> (&'static CStr, Message) {
        match refusal {
            Refusal::Serial { blocker, subject, share, over_budget } => {
                let mut message = self.dependence(blocker, subject);
                message
                    .notes
                    .push(format!("that keeps {:.0}% of the work in one task", 100.0 * share));
                message.notes.extend(
                    over_budget
                        .then(|| "the analysis ran out of steps, so this may not be real".into()),
                );
                (c"Dependence", message)
            }
            Refusal::Unbounded(test) => {
                let test = self.located(*test, Value::operands);
                let title = format!(
                    "its stages meet inside the loop at {}, which has no bound known on entry to size a buffer by",
                    self.place(test)
                );
                (
                    c"Unbounded",
                    labelled(
                        test.and_then(Value::location),
                        "repeats any number of times",
                        message(title, "give that loop a counted limit"),
                    ),
                )
            }
            Refusal::Communication => (
                c"Communication",
                message("no cut gains more than passing values between its tasks would cost", ""),
            ),
            Refusal::NotInvariant(writer, base) => {
                let writer = self.located(*writer, Value::operands);
                let title = format!(
                    "the write at {} may change a bound or a pointer that the loop takes from {}",
                    self.place(writer),
                    self.name(Some(base), &[])
                );
                let message = message(title, "copy that to a local variable");
                (
                    c"NotInvariant",
                    labelled(writer.and_then(Value::location), "written here", message),
                )
            }
            Refusal::Rejected(faults) => (
                c"Rejected",
                Message {
                    notes: faults.clone(),
                    ..message("kpn's checker rejected its own plan, which is a bug in kpn", "")
                },
            ),
        }
    }

    fn dependence(&self, blocker: &Dependence, subject: &[BaseId]) -> Message {
        let (from, to) = match blocker.cause {
            Cause::Variable(phi) => (phi, phi),
            _ => (blocker.from, blocker.to),
        };
        let (from, to) = (self.located(from, Value::operands), self.located(to, Value::users));
        let (first, second) = (self.place(from), self.place(to));
        // A neighbour that only lends its place may use another variable.
        let own = |id, located: Option<Value>| {
            located.filter(|it| self.lifted.instructions.get(id) == Some(it))
        };
        let users = [own(blocker.from, from), own(blocker.to, to)];
        let names =
            [self.name(subject.first(), &users[..1]), self.name(subject.get(1), &users[1..])];
        // Volatile reads keep their order as writes do.
        let is_read = users[0].is_some_and(|it| it.is(Opcode::LLVMLoad));
        let (written, label) =
            if is_read { ("read", "read here") } else { ("written", "written here") };
        // Two pointers of one name are no news as a pair.
        let cause = match blocker.cause {
            Cause::Alias(cell, _) if names[0] == names[1] && names[0].starts_with('\'') => {
                Cause::Memory(cell)
            }
            cause => cause,
        };
        let (title, labels, help) = match cause {
            Cause::Variable(_) | Cause::Flow => (
                format!(
                    "{} is set at {first} and used by the next iteration at {second}",
                    self.variable(blocker, from)
                ),
                ["set here", "used here by the next iteration"],
                "let the heavy work depend on the loop's counter or its input alone",
            ),
            Cause::Memory(_) => (
                format!(
                    "{} is {written} at {first} and may be used by a later iteration at {second}",
                    self.name(subject.first(), &users)
                ),
                [label, "may be used here by a later iteration"],
                "",
            ),
            Cause::Alias(..) => (
                format!(
                    "{}, {written} at {first}, may overlap {}, used at {second}",
                    names[0], names[1]
                ),
                [label, "this may be the same memory"],
                "",
            ),
            Cause::Order if first == second => (
                format!("the input, output or other outside effects at {first} keep their order"),
                ["each must follow the one before", ""],
                "",
            ),
            Cause::Order => (
                format!(
                    "the input, output or other outside effects at {first} and {second} keep their order"
                ),
                ["this comes first", "and this must follow"],
                "",
            ),
            Cause::Test | Cause::CommitTested if self.region.statements[blocker.from].bails_out => {
                (
                    format!(
                        "the call at {first} may take a rare path, such as set-up on first use or a complaint, which must be ruled out before the next iteration runs {second}"
                    ),
                    [
                        "this may complain, fail or set something up",
                        "this cannot run ahead and be undone",
                    ],
                    "",
                )
            }
            Cause::Test | Cause::CommitTested => (
                format!(
                    "the subscript at {first} may leave its array, which must be ruled out before the next iteration runs {second}"
                ),
                ["nothing bounds this subscript", "this cannot run ahead and be undone"],
                "",
            ),
            Cause::Exit(_) | Cause::Commit(_) if self.is_side_exit(blocker.from) => (
                format!(
                    "the test at {first} may lead to a path that tasks do not run, such as set-up on first use or an unknown call, which must be ruled out before the next iteration runs {second}"
                ),
                ["the tasks may stop here", "this cannot run ahead and be undone"],
                "move that path out of the loop",
            ),
            Cause::Exit(_) | Cause::Commit(_) => (
                format!(
                    "the exit at {first} must be decided before the next iteration runs {second}"
                ),
                ["the loop may be left here", "this cannot run ahead and be undone"],
                "record the condition and test it after the loop",
            ),
        };
        let labels = [from, to]
            .into_iter()
            .zip(labels)
            .map(|(at, label)| (at.and_then(Value::location), label.into()))
            .collect();
        Message { labels, ..message(title, help) }
    }

    fn is_side_exit(&self, branch: StmtId) -> bool {
        let exit = self.region.exits.iter().find(|(_, exit)| exit.branch == branch);
        exit.is_some_and(|(id, _)| self.lifted.resumes_after(id))
    }

    /// The name of a carried variable, which debug information knows best.
    fn variable(&self, blocker: &Dependence, setter: Option<Value>) -> String {
        let mut carried = self
            .lifted
            .boundary
            .carried
            .iter()
            .zip(self.lifted.instructions[kpn_network::TICK].arguments());
        let in_host =
            carried.find(|&(_, value)| Some(&value) == self.lifted.instructions.get(blocker.to));
        in_host
            .and_then(|(value, _)| value.variable_name())
            .map_or_else(|| self.name(None, &[setter]), |name| format!("'{name}'"))
    }
}
