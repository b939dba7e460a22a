//! The hints that a trial has found to give a network, where they might be true.

use crate::hints::numbering::name_at;
use crate::hints::{allocation_name, locals, source_name};
use crate::lift::Lifted;
use crate::lift::devices::Proposal;
use crate::llvm::{Analyses, Block, Function, Location, Value};
use crate::options::Options;
use crate::program::effects::MemoryLocation;
use crate::program::{Program, flow, pointers};
use crate::select::Verdict;
use kpn_hints::{GLOBAL, Hint, Kind};
use kpn_network::{BaseId, Blocker, Interval, Promised, Region, Waiver};
use kpn_profile::{Certainty, Place};

pub(super) struct Adviser<'a> {
    pub program: &'a Program,
    pub options: &'a Options,
    pub verdict: &'a Verdict,
    pub lifted: &'a Lifted,
    pub region: &'a Region,
}

impl Adviser<'_> {
    /// `None` if nothing that could be true would help.
    pub fn help(&self, blockers: &[Blocker]) -> Option<String> {
        // The profiler makes its own suggestions, from what it sees.
        (!self.options.surveys() && !blockers.iter().any(|it| self.is_refuted(it))).then_some(())?;
        let (mut conditions, mut edits) = (Vec::new(), Some(Vec::new()));
        for blocker in blockers {
            let (condition, edit) = match (blocker.waiver, blocker.promise) {
                (Waiver::Alias(a, b), _) => {
                    let is_given = |it| self.root(it).is_some_and(Value::is_argument);
                    let edit = Some("pass them as restrict pointers");
                    ("they never do", edit.filter(|_| is_given(a) && is_given(b)))
                }
                (Waiver::Memory(base, _), Some(Promised::Scratch)) => (
                    "no iteration reads what another wrote there, and nothing does after the loop",
                    Some("declare it inside the loop")
                        .filter(|_| self.region.bases[base].size.is_some()),
                ),
                _ => ("no iteration overwrites what an earlier one wrote or read there", None),
            };
            conditions.extend((!conditions.contains(&condition)).then_some(condition));
            edits = edits.zip(edit).map(|(mut edits, edit)| {
                edits.extend((!edits.contains(&edit)).then_some(edit));
                edits
            });
        }
        let hints = blockers.iter().map(|it| self.hint(it)).collect::<Option<Vec<_>>>();
        let ways = [edits.map(|it| it.join(" and ")), hints.map(|it| give(&it))];
        let ways: Vec<String> = ways.into_iter().flatten().collect();
        (!ways.is_empty())
            .then(|| format!("if {}, {}", conditions.join(" and "), ways.join(", or ")))
    }

    fn hint(&self, blocker: &Blocker) -> Option<Hint> {
        let (kind, bases) = match (blocker.waiver, blocker.promise) {
            (Waiver::Alias(a, b), _) => (Kind::Disjoint, vec![a, b]),
            (Waiver::Memory(base, _), Some(Promised::Scratch)) => (Kind::Scratch, vec![base]),
            (Waiver::Memory(base, _), Some(Promised::Fifo)) => (Kind::Fifo, vec![base]),
            _ => return None,
        };
        let name = name_at(self.verdict.at?)?;
        let variables = bases.into_iter().map(|base| self.variable(base, &name.function));
        Some(Hint {
            variables: variables.collect::<Option<_>>()?,
            ..Hint::new(kind, &name.function, Some(name.number))
        })
    }

    /// The base's pointer in the host.
    fn root(&self, base: BaseId) -> Option<Value> {
        self.lifted.roots[base].map(|root| self.lifted.boundary.argument(root).unwrap_or(root))
    }

    /// As a hint on a loop of `function` names it.
    fn variable(&self, base: BaseId, function: &str) -> Option<String> {
        let (root, host) = (self.root(base)?, self.verdict.host.name());
        if root.is_variable() {
            let name = source_name(root);
            let scope = if locals::is_declared(function, &name) { GLOBAL } else { "" };
            return Some(format!("{scope}{name}"));
        }
        // A hint does not apply to a pointer that may lead into either of two buffers.
        let sources = pointers::trace(self.program.module, root, &|_| Interval::ALL, &|_| false);
        (sources.len() == 1).then_some(())?;
        let qualified = |owner: &str, name: String| match owner == function {
            true => name,
            false => format!("{owner}:{name}"),
        };
        let declared = root.variable_owner().zip(root.variable_name());
        let by_name = declared.filter(|(owner, name)| locals::is_one_object(owner, name));
        let by_position = || {
            // A copy of a function has a suffix.
            Some(qualified(host.split('.').next()?, format!("#{}", root.as_parameter()?.1 + 1)))
        };
        let by_name = by_name.map(|(owner, name)| qualified(&owner, name));
        by_name.or_else(by_position).or_else(|| allocation_name(root))
    }

    fn is_refuted(&self, blocker: &Blocker) -> bool {
        use kpn_profile::Kind::{Anti, Flow, LiveOut, Output};
        let bases = match blocker.waiver {
            Waiver::Memory(base, _) => vec![base],
            Waiver::Alias(a, b) => vec![a, b],
            _ => return false,
        };
        let is_scratch = blocker.promise == Some(Promised::Scratch);
        let mut profiled = self.options.profile.iter().flat_map(|profile| &profile.loops);
        let contradicts = |it: &kpn_profile::Dependence| {
            let joins = |a, b| self.is_used_at(a, &it.from) && self.is_used_at(b, &it.to);
            it.certainty == Certainty::Observed
                && match (&bases[..], it.kind) {
                    (&[a, b], _) => joins(a, b) || joins(b, a),
                    (&[own], LiveOut) => is_scratch && self.is_used_at(own, &it.from),
                    (&[own], Flow) => is_scratch && it.carried && joins(own, own),
                    (&[own], Anti | Output) => !is_scratch && it.carried && joins(own, own),
                    _ => false,
                }
        };
        (is_scratch && self.is_read_afterwards(bases[0]))
            || profiled.any(|it| {
                is_at(self.verdict.at, &it.facts.at) && it.facts.dependences.iter().any(contradicts)
            })
    }

    fn is_used_at(&self, base: BaseId, place: &Place) -> bool {
        self.lifted.instructions.iter().any(|(id, instruction)| {
            self.region.statements[id].accesses.iter().any(|access| access.base == base)
                && is_at(instruction.location(), place)
        })
    }

    /// Whether the host plainly reads it after the loop, or a caller after the host.
    fn is_read_afterwards(&self, base: BaseId) -> bool {
        let analyses = Analyses::of(self.verdict.host);
        let Some(of) = self.verdict.header.and_then(|it| analyses.loop_at(it)) else {
            return false;
        };
        let outside = |at: Block| at.successors().into_iter().filter(|&to| !of.contains(to));
        let after = flow::reachable(of.exits().into_iter().map(|(_, to)| to), outside);
        let leads_there = |pointer| {
            let roots =
                pointers::trace(self.program.module, pointer, &|_| Interval::ALL, &|_| false);
            roots.iter().any(|&(root, _)| Some(root) == self.root(base))
        };
        let calls_of = |callee: Function| {
            callee.value().users().into_iter().filter(move |it| it.callee() == Some(callee))
        };
        let callers = flow::reachable([self.verdict.host], |callee| {
            calls_of(callee).filter_map(|call| Some(call.block()?.function()))
        });
        let rest_of_caller = |call: Value| {
            let block = call.block().expect("an instruction");
            let later = flow::reachable(block.successors(), Block::successors);
            let later = later.into_iter().filter(move |&it| it != block);
            std::iter::successors(call.next(), |it| it.next())
                .chain(later.flat_map(Block::instructions))
        };
        // A further call of the host would read what it has written itself.
        let in_callers = (callers.iter().flat_map(|&it| calls_of(it)).flat_map(rest_of_caller))
            .filter(|it| it.callee().is_none_or(|callee| !callers.contains(&callee)));
        let code = after.into_iter().flat_map(Block::instructions).chain(in_callers);
        let mut touches =
            code.filter_map(|it| self.program.effects(it).ok()).flat_map(|it| it.touches);
        touches.any(|it| {
            !it.writes
                && matches!(it.place, MemoryLocation::At { pointer, .. } if leads_there(pointer))
        })
    }
}

/// The largest flow between iterations that a profile has seen in the loop at `at`.
pub(super) fn observed_flow(options: &Options, at: Option<Location>) -> Option<String> {
    let loops = options.profile.iter().flat_map(|profile| &profile.loops);
    let seen = loops.filter(|of| is_at(at, &of.facts.at)).flat_map(|of| of.observed());
    let flows = seen.filter(|it| it.kind == kpn_profile::Kind::Flow && it.carried);
    let flow = flows.filter(|it| it.from.line > 0 && it.to.line > 0).max_by_key(|it| it.bytes)?;
    Some(format!(
        "in the profile, {} reads what an earlier iteration wrote at {}",
        flow.to, flow.from
    ))
}

/// A profile may come from another folder.
fn is_at(at: Option<Location>, place: &Place) -> bool {
    let name = std::path::Path::new(&place.file).file_name();
    at.is_some_and(|at| at.line() == place.line && at.file().file_name() == name)
}

fn give(hints: &[Hint]) -> String {
    let hints: Vec<String> =
        hints.iter().map(|it| format!("{{ {} }}", it.keys().join(", "))).collect();
    format!("give the hint{} {}", if hints.len() > 1 { "s" } else { "" }, hints.join(" and "))
}

pub(super) fn devices(Proposal { hints, unshared, needs_cores, .. }: &Proposal) -> String {
    let unshared: Vec<String> = unshared.iter().map(|name| format!("'{name}'")).collect();
    let others = match unshared.is_empty() {
        true => "its other memory".into(),
        false => format!("its other memory, such as {}", unshared.join(" or ")),
    };
    format!(
        "if these are devices that do not depend on each other, and no driver, interrupt or DMA uses \
         {others}, {}{}",
        give(hints),
        if *needs_cores { ", and compile with --cores=2" } else { "" }
    )
}
