//! What the runtime needs for `KPN_TOTALS`: where an entry ends, and in words, what the tasks are and
//! which check has failed. An entry that never asks pays one test for it.

use super::guard::Step;
use super::site;
use crate::lift::{Boundary, Lifted};
use crate::llvm::{Block, Builder, Function, Location, Value};
use crate::model::Source;
use crate::remarks::source;
use kpn_network::{BaseId, Check, Network, Poly, TaskId};
use std::cell::RefCell;
use std::collections::{HashMap, HashSet, VecDeque};

pub const LEAVE: &str = "kpn1_leave";
/// Of the functions that a task calls.
const MOST_NAMES: usize = 3;
/// Of the values that a condition is worked out from, to look at for a name.
const MOST_OPERANDS: usize = 32;

/// Ends the entry on `way`, which leaves the loop. Each of `results` is a variable and its place in
/// the exchange. They wait there, as LLVM would spill a value that outlives a call in the loop too.
pub fn leave(way: Block, site: Value, exchange: Value, results: &[(Value, u64)]) {
    if !site::is_hosted(site) {
        return;
    }
    let location = way.terminator().location();
    let (before, after) = (way, way.insertion_point().split_before());
    before.terminator().erase();
    let builder = Builder::at_end(before);
    builder.locate(location);
    let gate = builder.at(exchange, Boundary::GATE);
    let has_asked = builder.is_not_zero(builder.load(builder.module.word(), gate));
    builder.rarely(has_asked, || {
        for &(variable, offset) in results {
            builder.store(builder.read(variable), builder.at(exchange, offset));
        }
        builder.call_named(LEAVE, builder.module.void(), &[site, gate]);
        for &(variable, offset) in results {
            let ty = variable.held_type().expect("a variable");
            builder.store(builder.load(ty, builder.at(exchange, offset)), variable);
        }
    });
    builder.jump(after);
}

/// A way to `declined` that tells the runtime `why`.
pub fn refuse(site: Value, declined: Block, why: impl FnOnce(&Builder) -> Value) -> Block {
    if !site::is_hosted(site) {
        return declined;
    }
    let builder = Builder::at_end(declined.function().add_block());
    builder.call_named("kpn1_refuse", builder.module.void(), &[site, why(&builder)]);
    builder.jump(declined);
    builder.block()
}

/// `near` is in the loop's own function.
pub fn place_of_loop(near: Option<Location>, line: u32, host: Function) -> String {
    one_line(&match near {
        Some(at) => format!("{}:{line} ({})", file_name(at), at.subprogram_name()),
        // Copies of a function have a suffix.
        None => format!("a loop in {}", host.name().split('.').next().unwrap_or_default()),
    })
}

pub struct Wording<'a> {
    source: Source<'a>,
    place: String,
    pointers: RefCell<HashMap<BaseId, String>>,
}

impl<'a> Wording<'a> {
    pub fn new(lifted: &'a Lifted, network: &'a Network, line: u32) -> Self {
        let source = Source { lifted, network, line, ordinal: 0 };
        let place = place_of_loop(source.loop_location(), line, lifted.boundary.host);
        Self { source, place, pointers: RefCell::default() }
    }

    /// `kpn_site.description`
    pub fn description(&self) -> String {
        let tasks = self.source.network.plan.tasks.keys().map(|task| one_line(&self.task(task)));
        [self.place.clone()].into_iter().chain(tasks).collect::<Vec<_>>().join("\t")
    }

    fn task(&self, task: TaskId) -> String {
        let (lines, functions) = self.source.work_of(task);
        if !functions.is_empty() {
            let more = (functions.len() > MOST_NAMES).then(|| "...".into());
            return functions
                .into_iter()
                .take(MOST_NAMES)
                .chain(more)
                .collect::<Vec<_>>()
                .join(", ");
        }
        match lines.values().next().and_then(|lines| lines.first().zip(lines.last())) {
            Some((first, last)) if first == last => format!("line {first}"),
            Some((first, last)) => format!("lines {first} to {last}"),
            None => String::new(),
        }
    }

    /// The text for the first of the guard's steps that has failed.
    pub fn first_failure(&self, builder: &Builder, steps: &[(Step, Value)]) -> Value {
        let mut text = "a size is too large for its buffers".to_owned();
        let mut why = builder.module.add_text(&text);
        for &(step, failed) in steps.iter().rev() {
            let own = one_line(&self.step(step));
            if own != text {
                why = builder.select(failed, builder.module.add_text(&own), why);
                text = own;
            }
        }
        why
    }

    /// A span is a bound, so it may take in bytes that the loop never uses.
    fn step(&self, step: Step) -> String {
        let Step::Check(check) = step else {
            return "a walk through one iteration found an access that the network does not allow for".into();
        };
        match check {
            Check::AtLeastZero(poly) => self.bound(poly),
            Check::Disjoint(a, b) if a.base == b.base => {
                format!("two parts of {} may overlap", self.pointer(a.base))
            }
            Check::Disjoint(a, b) => {
                format!("{} may overlap {}", self.pointer(a.base), self.pointer(b.base))
            }
            Check::RowsApart(a, b) => {
                let [a, b] = [a, b].map(|rows| self.pointer(rows.span.base));
                format!("a row of {a} may overlap {b}")
            }
            Check::RowsDistinct(rows) => {
                format!("two rows of {} may overlap", self.pointer(rows.span.base))
            }
            Check::Readable(span) => {
                format!(
                    "{} ends before the last byte that the loop might use",
                    self.pointer(span.base)
                )
            }
        }
    }

    fn bound(&self, poly: &Poly) -> String {
        let values = poly.symbols().filter_map(|symbol| self.source.lifted.symbols.get(&symbol));
        let at = values.filter_map(|&value| self.origin(value)?.location()).next();
        let (text, formula) = (
            format!("a size or subscript is out of range{}", at_line(at)),
            self.source.formula(poly),
        );
        // A value without a name goes by its number, as in `s8`.
        let is_unnamed =
            |word: &str| word.strip_prefix('s').is_some_and(|it| it.parse::<u32>().is_ok());
        match formula.split(|it: char| !it.is_alphanumeric()).any(is_unnamed) {
            true => text,
            false => format!("{text}: {formula} is negative"),
        }
    }

    /// Its name, and a line that writes through it or else reads.
    fn pointer(&self, base: BaseId) -> String {
        let Source { lifted, network: Network { region, .. }, .. } = self.source;
        let describe = || {
            let user = |must_write: bool| {
                lifted.instructions.iter().find_map(|(id, &instruction)| {
                    let mut accesses = region.statements[id].accesses.iter();
                    let uses = accesses.any(|it| it.base == base && (it.writes || !must_write));
                    (uses && has_line(instruction)).then_some(instruction)
                })
            };
            let user = user(true).or_else(|| user(false));
            let own = Some(region.bases[base].name.clone()).filter(|name| !name.is_empty());
            let name = user.and_then(source::variable).or(own);
            let name = name.map_or("a buffer".into(), |name| format!("'{name}'"));
            name + &at_line(user.and_then(Value::location))
        };
        self.pointers.borrow_mut().entry(base).or_insert_with(describe).clone()
    }

    /// For a condition that the lifter has required.
    pub fn requirement(&self, condition: Value) -> String {
        let origin = self.origin(condition);
        let name = origin.and_then(|it| it.variable_name().or_else(|| source::variable(it)));
        let name = name.map_or("a value".into(), |name| format!("'{name}'"));
        let subject = name + &at_line(origin.and_then(Value::location));
        let probes = condition.block().is_some()
            && condition.operands().iter().any(|it| it.is_call() && it.calls("kpn1_readable"));
        one_line(&match probes {
            true => format!("{subject} leads to memory that cannot be read before the loop starts"),
            false => format!("{subject} is not as the network assumes"),
        })
    }

    /// The nearest instruction with a line that `value` is worked out from.
    fn origin(&self, value: Value) -> Option<Value> {
        let lifted = self.source.lifted;
        let (mut work, mut seen) = (VecDeque::from([value]), HashSet::new());
        while let Some(value) = work.pop_front().filter(|_| seen.len() < MOST_OPERANDS) {
            if !seen.insert(value) {
                continue;
            }
            if value.as_parameter().is_some_and(|(of, _)| of == lifted.function) {
                work.extend(lifted.boundary.argument(value));
            } else if has_line(value) {
                return Some(value);
            } else if value.block().is_some() {
                work.extend(value.operands());
            }
        }
        None
    }
}

fn has_line(value: Value) -> bool {
    value.location().is_some_and(|at| at.line() > 0)
}

fn at_line(at: Option<Location>) -> String {
    let at = at.map(source::in_own_code);
    at.map_or(String::new(), |at| format!(" at {}:{}", file_name(at), at.line()))
}

/// Without folders, so that the program is the same wherever it is built.
fn file_name(at: Location) -> String {
    at.file().file_name().unwrap_or_default().display().to_string()
}

fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}
