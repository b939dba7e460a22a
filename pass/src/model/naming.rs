//! Finds the parts of a network in the source.

use super::buffers::{Buffer, Holds};
use crate::lift::Lifted;
use crate::llvm::{Location, Opcode, Value};
use crate::remarks::source;
use kpn_network::{CellId, Network, Poly, StmtId, SymbolId, SymbolKind, TaskId};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

pub struct Source<'a> {
    pub lifted: &'a Lifted,
    pub network: &'a Network,
    /// The loop's, or 0.
    pub line: u32,
    /// Among the file's networks, from 1.
    pub ordinal: usize,
}

/// For each file, its lines.
pub type Lines = BTreeMap<PathBuf, BTreeSet<u32>>;

/// A place and the calls that were inlined to bring it there, inside out.
fn frames(instruction: Value) -> impl Iterator<Item = Location> {
    std::iter::successors(instruction.location(), |inner| inner.inlined_at())
}

fn is_merge(value: Value) -> bool {
    value.is(Opcode::LLVMPHI)
}

/// The instructions with a place that `next` leads to from `value`, past any merges.
fn through_merges(value: Value, next: fn(Value) -> Vec<Value>) -> Vec<Value> {
    let (mut work, mut seen, mut found) = (next(value), HashSet::new(), Vec::new());
    while let Some(value) = work.pop() {
        if value.block().is_none() || !seen.insert(value) {
            continue;
        }
        match value.location() {
            _ if is_merge(value) => work.extend(next(value)),
            Some(at) if at.line() > 0 => found.push(value),
            _ => {}
        }
    }
    found
}

impl Source<'_> {
    /// The function that holds the loop. Copies of a function have a suffix.
    pub fn function(&self) -> String {
        self.lifted.boundary.host.name().split('.').next().unwrap_or_default().into()
    }

    /// A place on the loop's first line, or failing that the nearest one after it.
    pub fn loop_location(&self) -> Option<Location> {
        let entries = self.lifted.boundary.entries.iter().map(|block| block.terminator());
        let places = self.lifted.instructions.values().copied().chain(entries).flat_map(frames);
        places
            .filter(|at| self.line > 0 && at.line() >= self.line)
            .min_by_key(|at| (at.line(), at.column()))
    }

    /// The lines of what `task` owns, and the functions that it calls or has inlined.
    pub fn work_of(&self, task: TaskId) -> (Lines, BTreeSet<String>) {
        let plan = &self.network.plan;
        let own = || plan.tasks[task].runs.iter().copied().filter(|&id| plan.owner[id] == task);
        let depth = self.depth();
        let callees = own().filter_map(|id| source::callee_at(self.instruction(id)?, depth));
        (self.lines(own()), callees.collect())
    }

    /// The lines that fill `buffer`, and what the source calls its contents.
    pub fn contents_of(&self, buffer: &Buffer) -> (Lines, BTreeSet<String>) {
        let Network { region, memory, .. } = self.network;
        match &buffer.holds {
            Holds::Values(values) => {
                let names = values.iter().filter_map(|&id| self.result(self.instruction(id)?));
                (self.lines(values.iter().copied()), names.collect())
            }
            Holds::Cells(cells) => {
                let writers = cells.iter().flat_map(|&cell| memory.cells[cell].writers(region));
                (self.lines(writers), cells.iter().filter_map(|&cell| self.array(cell)).collect())
            }
            Holds::OutputResults => Default::default(),
        }
    }

    /// `poly` in terms of the program's variables, as far as they have names.
    pub fn formula(&self, poly: &Poly) -> String {
        let term = |(monomial, factor): (&[SymbolId], i128)| {
            let factor = (factor != 1 || monomial.is_empty()).then(|| factor.to_string());
            let symbols = monomial.iter().map(|&symbol| self.symbol(symbol));
            factor.into_iter().chain(symbols).collect::<Vec<_>>().join("*")
        };
        let mut terms: Vec<String> = poly.terms().map(term).collect();
        terms.reverse();
        if terms.is_empty() { "0".into() } else { terms.join(" + ").replace("+ -", "- ") }
    }

    fn symbol(&self, id: SymbolId) -> String {
        match &self.network.region.symbols[id].kind {
            SymbolKind::Min(a, b) => format!("min({}, {})", self.formula(a), self.formula(b)),
            SymbolKind::Max(a, b) => format!("max({}, {})", self.formula(a), self.formula(b)),
            SymbolKind::Quotient(value, divisor) => {
                format!("floor(({})/{divisor})", self.formula(value))
            }
            SymbolKind::Wrapped { value, bits, signed } => {
                format!("{}int{bits}({})", if *signed { "" } else { "u" }, self.formula(value))
            }
            SymbolKind::Opaque | SymbolKind::Counter { .. } => {
                let name = self.lifted.symbols.get(&id).and_then(|&value| self.size(value));
                name.unwrap_or_else(|| id.to_string())
            }
        }
    }

    /// The name of a value that is fixed while the network runs, perhaps before it was widened.
    fn size(&self, value: Value) -> Option<String> {
        let in_region = value.as_parameter().is_some_and(|(of, _)| of == self.lifted.function);
        let value = self.lifted.boundary.argument(value).filter(|_| in_region).unwrap_or(value);
        if value.is(Opcode::LLVMSExt) || value.is(Opcode::LLVMZExt) {
            return value.variable_name().or_else(|| self.size(value.operand(0)));
        }
        self.variable(value)
    }

    fn array(&self, cell: CellId) -> Option<String> {
        let Network { region, memory, .. } = self.network;
        let cell = &memory.cells[cell];
        let from_text = || cell.writers(region).find_map(|id| self.variable(self.instruction(id)?));
        Some(region.bases[cell.base].name.clone())
            .filter(|name| !name.is_empty())
            .or_else(from_text)
    }

    fn variable(&self, value: Value) -> Option<String> {
        value.variable_name().or_else(|| value.block().and_then(|_| source::variable(value)))
    }

    /// What the source calls a value where it is handed on. The result of an inlined call goes by
    /// the name that the caller gives it, and a merge by the name of what it merges.
    fn result(&self, value: Value) -> Option<String> {
        let users = through_merges(value, Value::users);
        let named = |made: Value| {
            let own: Vec<Location> = frames(made).collect();
            let calls_shared = |&user: &Value| {
                let theirs: Vec<Location> = frames(user).collect();
                own.iter().rev().zip(theirs.iter().rev()).take_while(|(a, b)| a == b).count()
            };
            let shared = users.iter().map(calls_shared).min().unwrap_or(own.len());
            let place = *own.get(own.len().saturating_sub(shared + 1))?;
            made.set_location(Some(place));
            let name = self.variable(made);
            made.set_location(Some(own[0]));
            name
        };
        let made =
            if is_merge(value) { through_merges(value, Value::operands) } else { vec![value] };
        value.variable_name().or_else(|| made.into_iter().find_map(named))
    }

    /// Snapshots have none.
    fn instruction(&self, id: StmtId) -> Option<Value> {
        self.lifted.instructions.get(id).copied()
    }

    /// How many frames lie around the loop's own statements.
    fn depth(&self) -> usize {
        std::iter::successors(self.loop_location(), |inner| inner.inlined_at()).count()
    }

    /// Their own lines, and those of the calls in the loop that lead to them.
    fn lines(&self, statements: impl Iterator<Item = StmtId>) -> Lines {
        let (mut lines, outside) = (Lines::new(), self.depth().saturating_sub(1));
        for instruction in statements.filter_map(|id| self.instruction(id)) {
            let inside = frames(instruction).count().saturating_sub(outside);
            for at in frames(instruction).take(inside).filter(|at| at.line() > 0) {
                lines.entry(crate::paths::in_project(at.file())).or_default().insert(at.line());
            }
        }
        lines
    }
}
