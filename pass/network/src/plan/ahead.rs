//! Keeps work that runs ahead of a late exit, or of a test of an address, from faulting or hanging.
//!
//! Such work may be given data that the program never comes to. The guard covers the accesses that
//! have a formula. A task tests the others and its divisors, and counts the trips of loops that the
//! data control. It *gives up* its batch where one of those fails, which is then undone and left to
//! the sequential loop. What can be neither guarded nor tested does not run ahead.

use super::{Task, TaskId};
use crate::memory::bounds::{conditions_within, lacks_an_end};
use crate::memory::{checks, copyable_span};
use crate::symbols::Side;
use crate::{
    Access, AddressId, BaseId, Check, Exit, Hazard, Interval, Kind, LoopId, OUTER, Poly, Region,
    StmtId, SymbolId, SymbolKind,
};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use std::collections::{BTreeMap, BTreeSet};

/// A loop that is tested only at its entry may not have more.
const MOST_UNTESTED_TRIPS: i128 = 1 << 30;

/// The task of `statement` gives up unless the bytes at `address` are in `range` of `base`.
#[derive(Clone)]
pub struct Bound {
    pub statement: StmtId,
    pub address: AddressId,
    pub base: BaseId,
    pub range: Interval,
    /// And before this one of [`Region::learned_ends`].
    pub end: Option<SymbolId>,
}

/// Where a task that counts a loop's trips looks whether it has any left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counting {
    /// So that it still vectorises.
    AtEntry,
    EachTrip,
}

#[derive(Clone, Default)]
struct Precautions {
    guard: Vec<Check>,
    bounds: Vec<Bound>,
}

/// What each statement needs in order to run ahead. `None` if it must not.
pub(crate) struct Hazards(SecondaryMap<StmtId, Option<Precautions>>);

impl Hazards {
    pub fn new(region: &mut Region) -> Self {
        let mut all = SecondaryMap::new();
        if !region.exits.values().all(Exit::is_counted) || region.tests().next().is_some() {
            region.statements.keys().for_each(|id| all[id] = precautions(region, id));
        }
        Self(all)
    }

    pub fn allows(&self, statement: StmtId) -> bool {
        self.0[statement].is_some()
    }

    /// Takes the precautions for the tasks that run ahead of `last`, which may find that the program
    /// never comes to a unit.
    pub fn protect(
        &self,
        region: &mut Region,
        tasks: &mut PrimaryMap<TaskId, Task>,
        last: Option<TaskId>,
        guard: &mut BTreeSet<Check>,
    ) -> Vec<Bound> {
        let mut bounds = assumed_bounds(region);
        let Some(last) = last else { return bounds };
        for (_, task) in
            tasks.iter_mut().filter(|(id, task)| *id < last || (*id == last && !task.serial))
        {
            task.runs_ahead = true;
            for &id in &task.runs {
                let own = self.0[id].as_ref().expect("a dependence holds the others back");
                guard.extend(own.guard.iter().cloned());
                bounds.extend(own.bounds.iter().cloned());
                task.may_fail |=
                    !own.bounds.is_empty() || region.statements[id].hazard == Hazard::Division;
            }
            task.counted = counted_loops(region, task, guard);
            task.may_fail |= !task.counted.is_empty();
        }
        bounds
    }
}

fn assumed_bounds(region: &Region) -> Vec<Bound> {
    let all = region
        .statements
        .iter()
        .flat_map(|(id, data)| data.accesses.iter().map(move |it| (id, it)));
    all.filter(|(_, access)| access.tested)
        .filter_map(|(id, access)| bound(id, access, access.range))
        .collect()
}

fn bound(statement: StmtId, access: &Access, range: Interval) -> Option<Bound> {
    Some(Bound { statement, address: access.address?, base: access.base, range, end: access.end })
}

fn precautions(region: &mut Region, id: StmtId) -> Option<Precautions> {
    let statement = region.statements[id].clone();
    (statement.hazard != Hazard::Unknown).then_some(())?;
    let mut all = Precautions::default();
    for access in statement.accesses.iter().chain(&statement.lookups).filter(|it| !it.inside) {
        let base = &region.bases[access.base];
        base.is_fixed().then_some(())?;
        let mut access = access.clone();
        if let Some(declared) = access.declared.filter(|_| lacks_an_end(region, &access)) {
            access.range = declared;
        }
        // The range may rest on the size of an object, or on the very exit that is being passed.
        if !access.tested {
            let conditions = conditions_within(region, &access, access.range);
            match conditions.filter(|_| access.is_confined(&region.symbols)) {
                Some(conditions) => all.guard.extend(checks(region, conditions)),
                None => all.bounds.push(bound(id, &access, access.range)?),
            }
        }
        if region.bases[access.base].readable_size().is_none() {
            all.guard.extend(copyable_span(region, &[access])?.1);
        }
    }
    Some(all)
}

fn counted_loops(
    region: &mut Region,
    task: &Task,
    guard: &mut BTreeSet<Check>,
) -> BTreeMap<LoopId, Counting> {
    let branches = task.runs.iter().filter(|&&id| region.statements[id].kind == Kind::Branch);
    let loops: BTreeSet<LoopId> = branches.map(|&id| region.loop_of(id)).collect();
    let mut counted = BTreeMap::new();
    let dear: Vec<StmtId> =
        task.runs.iter().copied().filter(|&id| region.statements[id].is_dear()).collect();
    if dear.iter().any(|&id| region.controls(id).iter().any(|&branch| is_choice(region, branch))) {
        counted.insert(OUTER, Counting::EachTrip);
    }
    for &id in &loops {
        if region.enclosing(id).all(|around| is_steady(region, around)) {
            continue;
        }
        let is_innermost = !loops.iter().any(|&other| other != id && region.encloses(id, other))
            && !dear.iter().any(|&call| region.loop_of(call) == id);
        let (counter, mut assumed) = (region.loops[id].counter, Vec::new());
        let counting = match region.symbols.bound(&counter.into(), Side::Upper, &mut assumed) {
            Some(last) if is_innermost && region.symbols.range(&last).low < MOST_UNTESTED_TRIPS => {
                assumed.push(-last + MOST_UNTESTED_TRIPS);
                guard.extend(checks(region, assumed));
                Counting::AtEntry
            }
            _ => Counting::EachTrip,
        };
        counted.insert(id, counting);
    }
    counted
}

/// As opposed to the test that repeats a loop.
fn is_choice(region: &Region, branch: StmtId) -> bool {
    !region.controls(branch).contains(&branch)
}

/// Whether a loop takes as long in a unit past an exit as in those before.
fn is_steady(region: &Region, id: LoopId) -> bool {
    let symbols = &region.symbols;
    let differs_by_unit = |poly: &Poly| {
        symbols.closure(poly.symbols()).into_iter().any(|symbol| match symbols[symbol].kind {
            SymbolKind::Opaque => symbols[symbol].scope.is_some(),
            _ => symbol == region.loops[OUTER].counter,
        })
    };
    if id == OUTER {
        return true;
    }
    let SymbolKind::Counter { last: Some(last) } = &symbols[region.loops[id].counter].kind else {
        return false;
    };
    // These hold in every unit that is not the last.
    let usual =
        region.blocks.values().rfind(|block| block.within == OUTER).map(|it| &it.conditions);
    let entry = &region.blocks[region.statements[region.loops[id].entry].block];
    let mut own =
        entry.conditions.iter().filter(|it| usual.is_none_or(|usual| !usual.contains(it)));
    region.loops[id].exact && !differs_by_unit(last) && !own.any(|it| differs_by_unit(it.poly()))
}
