//! A loop's name is its function and its place among that function's loops, before any inlining.

use crate::llvm::{Analyses, Function, Location, Loop, Value};
use kpn_profile::LoopName;
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

const NAME: &str = "kpn.name\t";

thread_local! {
    /// For remarks, which must not need a change to the IR. The loops of one macro share a place.
    static BY_PLACE: RefCell<HashMap<(PathBuf, u32, u32), Option<LoopName>>> = RefCell::default();
    /// Where each loop starts, and its last line. Outer loops come first.
    static EXTENTS: RefCell<Vec<(Location, u32)>> = RefCell::default();
}

pub struct Loops {
    pub analyses: Analyses,
    /// In the order of the source, which clang's blocks follow.
    pub all: Vec<Loop>,
}

impl Loops {
    pub fn of(function: Function) -> Self {
        let analyses = Analyses::of(function);
        let all =
            function.blocks().into_iter().filter_map(|block| analyses.loop_at(block)).collect();
        Self { analyses, all }
    }
}

/// With `in_the_ir`, the names reach a later link too.
pub(super) fn number(functions: &[Function], in_the_ir: bool) {
    let (mut by_place, mut extents) = (HashMap::new(), Vec::new());
    let is_wanted = |function: &&Function| in_the_ir || function.first_location().is_some();
    for &function in functions.iter().filter(is_wanted).filter(|function| jumps_back(**function)) {
        let loops = Loops::of(function);
        for (number, &of) in (1..).zip(&loops.all) {
            let (file, function) = (function.module().source_name(), function.name());
            if in_the_ir {
                super::marks::add_property(of, &format!("{NAME}{number}\t{function}\t{file}"));
                super::locals::leave_with(of, &function);
            }
            let last_line = of.instructions().filter_map(Value::location).map(Location::line).max();
            extents.extend(of.location().zip(last_line));
            if let Some(at) = of.location() {
                let name = Some(LoopName { file, function, number });
                by_place.entry(at.point()).and_modify(|it| *it = None).or_insert(name);
            }
        }
    }
    BY_PLACE.set(by_place);
    EXTENTS.set(extents);
}

/// LLVM may lose the place of a loop that has no test, and then gives one from a loop inside it.
pub fn start_of(analyses: &Analyses, of: Loop) -> Option<Location> {
    let inner = of.blocks().into_iter().skip(1).filter_map(|block| analyses.loop_at(block));
    let taken: Vec<Location> = inner.filter_map(Loop::location).collect();
    let is_taken = |at: Location| taken.iter().any(|it| it.point() == at.point());
    let given = of.location()?;
    let is_start = EXTENTS.with_borrow(|all| all.iter().any(|it| it.0.point() == given.point()));
    if is_start && !taken.contains(&given) {
        return Some(given);
    }
    let frames = |at: Location| std::iter::successors(Some(at), |inner| inner.inlined_at());
    let places = of.instructions().filter_map(Value::location).filter(|at| at.line() > 0);
    let depth = places.map(|at| frames(at).count()).min().unwrap_or(1);
    let inside = frames(given).nth(frames(given).count().saturating_sub(depth))?;
    let is_around = |&&(start, last): &&(Location, u32)| {
        (start.line()..=last).contains(&inside.line())
            && start.file() == inside.file()
            && !is_taken(start)
    };
    EXTENTS.with_borrow(|all| all.iter().rfind(is_around).map(|it| it.0)).or(Some(given))
}

fn jumps_back(function: Function) -> bool {
    let mut passed = HashSet::new();
    function.blocks().into_iter().any(|block| {
        passed.insert(block);
        block.successors().iter().any(|to| passed.contains(to))
    })
}

pub fn name_of(of: Loop) -> Option<LoopName> {
    of.properties().iter().find_map(|text| {
        let (number, rest) = text.strip_prefix(NAME)?.split_once('\t')?;
        let (function, file) = rest.split_once('\t')?;
        Some(LoopName {
            file: file.into(),
            function: function.into(),
            number: number.parse().ok()?,
        })
    })
}

pub fn name_at(at: Location) -> Option<LoopName> {
    BY_PLACE.with_borrow(|by_place| by_place.get(&at.point())?.clone())
}
