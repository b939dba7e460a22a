//! The reason for each kind of refusal, with a remedy where there is one.

use super::source::{self, place};
use crate::lift::{Lifted, Obstacle};
use crate::llvm::{Location, Opcode, Value};
use crate::program::effects::{Opaque, OpaqueKind};
use crate::select::Outcome;
use kpn_network::{BaseId, Cause, Dependence, Refusal, Region, StmtId};
use std::ffi::CStr;

/// A stable name for optimisation records, and the text. `of` is the loop's own place.
pub fn reason(outcome: &Outcome, of: Option<Location>) -> (&'static CStr, String) {
    match outcome {
        Outcome::Planned(..) => unreachable!("a planned loop is not refused"),
        Outcome::Unliftable(Obstacle::Opaque(why)) => (c"Opaque", opaque(why, of)),
        Outcome::Unliftable(Obstacle::Unstructured) => (c"Unstructured", "a jump leads into the middle of a loop in it, or to a computed label; give each loop one entry".into()),
        Outcome::Unliftable(Obstacle::ChangingStream(at)) => {
            (c"ChangingStream", format!("the stream used at {} may change between iterations; keep it in a variable that the loop leaves alone", place(*at, of)))
        }
        Outcome::Unliftable(Obstacle::TooLarge) => (c"TooLarge", "its body is too large to analyse".into()),
        Outcome::Unliftable(Obstacle::NotALoop) => (c"NotALoop", "it never runs a second iteration".into()),
        Outcome::ErrnoOrder => (c"ErrnoOrder", "several stages may set errno inside deeply nested loops; compile with -fno-math-errno".into()),
        Outcome::InnerLoopsWin => (c"InnerLoopsWin", "the loops inside it gain more".into()),
        Outcome::LittleToGain => (c"LittleToGain", "it looks too short for the little that its network would gain; give it more iterations or more work".into()),
        Outcome::OverBudget => (c"OverBudget", "the budget of analysis steps for this file is spent; split the file".into()),
        Outcome::Refused(lifted, refused) => match &refused.refusal {
            Refusal::Serial { blocker, subject, share, over_budget } => {
                let mut text = Blame { lifted, region: &refused.region, of }.dependence(blocker, subject, *share);
                if *over_budget {
                    text += " (the dependence analysis ran out of steps, so this may not be real)";
                }
                (c"Dependence", text)
            }
            Refusal::Communication => (c"Communication", "passing values between its tasks would cost more than they gain; give each iteration more work".into()),
            Refusal::NotInvariant => (c"NotInvariant", "a bound or a pointer that it loads may be overwritten in the loop; copy it to a local variable".into()),
            Refusal::Rejected(faults) => (c"Rejected", format!("kpn's checker rejected its own plan, which is a bug in kpn: {}", faults.join("; "))),
        },
    }
}

fn opaque(Opaque { kind, at }: &Opaque, of: Option<Location>) -> String {
    let at = place(*at, of);
    match kind {
        OpaqueKind::Unseen(name) => format!(
            "the call of '{name}' at {at} may do anything, as its body is not in this file; if it is your own, build with kpn cc -flto"
        ),
        OpaqueKind::Buried => format!(
            "the input, output, volatile or thread-local data at {at} is in a function that is recursive or too large to inline; move it up into the loop"
        ),
        OpaqueKind::Indirect => {
            format!("the call through a pointer at {at} may do anything; call the function by name")
        }
        OpaqueKind::Assembly => {
            format!("the inline assembly at {at} may do anything; use a builtin")
        }
        OpaqueKind::Atomic => format!(
            "the atomic operation at {at} keeps all work around it in order; do it once outside the loop"
        ),
        OpaqueKind::Errno => format!(
            "errno is used at {at}, so all earlier calls must be complete; look at it only after a failure"
        ),
        OpaqueKind::Stack => format!(
            "the stack frame is used or grown at {at}; declare variable-length arrays outside the loop"
        ),
        OpaqueKind::Exception => format!(
            "the call at {at} may throw to a handler in this function; declare the callee noexcept"
        ),
    }
}

struct Blame<'a> {
    lifted: &'a Lifted,
    region: &'a Region,
    of: Option<Location>,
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
        let declared =
            base.map(|&base| self.region.bases[base].name.clone()).filter(|name| !name.is_empty());
        let accesses = users.iter().flatten().filter(|user| !user.is_call() || declared.is_none());
        accesses
            .copied()
            .find_map(source::variable)
            .or(declared.clone())
            .map_or("a value".into(), |name| format!("'{name}'"))
    }

    fn dependence(&self, blocker: &Dependence, subject: &[BaseId], share: f64) -> String {
        let (from, to) = match blocker.cause {
            Cause::Variable(phi) => (phi, phi),
            _ => (blocker.from, blocker.to),
        };
        let (from, to) = (self.located(from, Value::operands), self.located(to, Value::users));
        let (first, second) = (self.place(from), self.place(to));
        let (what, remedy) = match blocker.cause {
            Cause::Variable(_) | Cause::Flow => (
                format!(
                    "{} is set at {first} and used by the next iteration at {second}",
                    self.name(None, &[from])
                ),
                "let the heavy work depend on the loop's counter or its input alone",
            ),
            Cause::Memory(_) => (
                format!(
                    "{} is written at {first} and may be used by a later iteration at {second}",
                    self.name(subject.first(), &[from, to])
                ),
                "if it is scratch, declare it inside the loop or fill it before reading it",
            ),
            Cause::Alias(..) => (
                format!(
                    "{}, written at {first}, may overlap {}, used at {second}",
                    self.name(subject.first(), &[from]),
                    self.name(subject.get(1), &[to])
                ),
                "if they never do, pass them as restrict pointers",
            ),
            Cause::Order => (
                format!(
                    "the input, output or other outside effects at {first} and {second} keep their order"
                ),
                "read a block first, then compute, then write",
            ),
            Cause::Exit(_) | Cause::Commit(_) => (
                format!(
                    "the exit at {first} must be decided before the next iteration runs {second}"
                ),
                "record the condition and test it after the loop",
            ),
        };
        format!("{what}, which keeps {:.0}% of the work in one task; {remedy}", 100.0 * share)
    }
}
