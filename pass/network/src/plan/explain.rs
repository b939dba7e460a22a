//! Finds the dependences that keep a region sequential, and first the one that does most.

use super::groups::Groups;
use super::slices::Slicer;
use crate::{Cause, Dependence, Effect, Kind, Memory, OUTER, Refusal, Region, TICK, Waiver};
use std::collections::{BTreeMap, BTreeSet};

/// With less serial work than this, the cost of the cuts is what stood in the way.
const SERIAL_SHARE: f64 = 0.7;
/// A lighter knot may still force those cuts, which a trial can find out.
const SHARE_WORTH_A_TRIAL: f64 = 0.25;
const MOST_SUSPECTS: usize = 16;
/// Each obstacle takes many walks over all dependences, so a large region gets only a few.
const MOST_OBSTACLES: usize = 24;
const LEAST_OBSTACLES: usize = 3;
const MOST_WALKED: usize = 100_000;
/// Of a knot's weight. Causes whose removal leaves about the same are told apart in another way.
const TIE: f64 = 0.05;

/// Picks one cause from the dependences inside a knot.
type Choice = fn(&Region, &Memory, &[&Dependence]) -> Option<Cause>;

pub(super) fn refusal(
    region: &Region,
    memory: &Memory,
    slicer: &Slicer,
    dependences: &[Dependence],
) -> Refusal {
    holding(region, memory, slicer, dependences, (SERIAL_SHARE, first_guess))
        .unwrap_or(Refusal::Communication)
}

/// What holds `least_share` of the work together. Exits and aliases are blamed only if nothing
/// else does.
fn holding(
    region: &Region,
    memory: &Memory,
    slicer: &Slicer,
    dependences: &[Dependence],
    (least_share, choose): (f64, Choice),
) -> Option<Refusal> {
    let doubt = |cause| match cause {
        Cause::Exit(_) | Cause::Commit(_) | Cause::Test | Cause::CommitTested => 2,
        Cause::Alias(..) => 1,
        Cause::Memory(cell) if memory.is_entangled(cell) => 1,
        _ => 0,
    };
    let up_to = |level| {
        dependences
            .iter()
            .copied()
            .filter(|dependence| doubt(dependence.cause) <= level)
            .collect::<Vec<_>>()
    };
    (0..=2)
        .find_map(|level| blame(region, memory, slicer, &up_to(level), (least_share, choose)))
        .or_else(|| unbounded(region, slicer, least_share))
}

/// Takes away one cause after another, until what is left might allow a network.
pub(super) fn all(
    region: &Region,
    memory: &Memory,
    slicer: &Slicer,
    mut dependences: Vec<Dependence>,
) -> Vec<Refusal> {
    let mut found = Vec::new();
    let most = (MOST_WALKED / dependences.len().max(1)).clamp(LEAST_OBSTACLES, MOST_OBSTACLES);
    while found.len() < most {
        let Some(next) = holding(region, memory, slicer, &dependences, (SERIAL_SHARE, likeliest))
        else {
            break;
        };
        let Refusal::Serial { blocker: Dependence { cause: blamed, .. }, .. } = next else {
            // The planner may well cope with a missing bound, once the rest is gone.
            found.extend(found.is_empty().then_some(next));
            break;
        };
        // Cells that may overlap were taken for state without a look.
        let is_gone = |cause: Cause| match (blamed, cause) {
            (Cause::Alias(a, b), Cause::Memory(cell)) => cell == a || cell == b,
            _ => Waiver::of(cause, memory) == Waiver::of(blamed, memory),
        };
        dependences.retain(|dependence| !is_gone(dependence.cause));
        found.push(next);
    }
    if found.is_empty() {
        found.extend(holding(
            region,
            memory,
            slicer,
            &dependences,
            (SHARE_WORTH_A_TRIAL, likeliest),
        ));
    }
    found
}

fn unbounded(region: &Region, slicer: &Slicer, least_share: f64) -> Option<Refusal> {
    let is_test =
        |&id: &_| region.statements[id].kind == Kind::Branch && region.controls(id).contains(&id);
    let mut tests = region.statements.keys().filter(is_test).filter(|&id| !slicer.is_bounded(id));
    tests
        .rfind(|&id| region.weight_of(region.loop_of(id)) >= least_share * region.weight_of(OUTER))
        .map(Refusal::Unbounded)
}

/// The loop's counter, its count and the end of its input are on every cycle through a unit's
/// start, and are never the reason for one.
pub(crate) fn is_the_loop_itself(region: &Region, cause: Cause) -> bool {
    let reads = |id| matches!(region.statements[id].effect, Effect::Input | Effect::InputCheck);
    let tests_read =
        |id| reads(id) || region.statements[id].operands.iter().any(|&operand| reads(operand));
    match cause {
        Cause::Variable(id) => region.statements[id].kind == Kind::Merge { induction: true },
        Cause::Exit(id) | Cause::Commit(id) => {
            let exit = &region.exits[id];
            exit.is_counted()
                || region.statements[exit.branch].operands.iter().any(|&it| tests_read(it))
        }
        _ => false,
    }
}

fn serial_weight<'a>(
    region: &Region,
    dependences: impl Iterator<Item = &'a Dependence> + Clone,
) -> f64 {
    let groups = Groups::new(region, dependences);
    groups.heaviest_serial().map_or(0.0, |node| groups.graph[node].weight)
}

/// The one without which the least would be serial. Every build asks this, to pick another variant.
fn first_guess(region: &Region, _: &Memory, inside: &[&Dependence]) -> Option<Cause> {
    let is_counter = |it| matches!(it, Cause::Variable(_)) && is_the_loop_itself(region, it);
    let carried = inside.iter().filter(|d| d.carried).map(|d| d.cause);
    let suspects: BTreeSet<Cause> =
        carried.filter(|&cause| cause != Cause::Flow && !is_counter(cause)).collect();
    let without =
        |cause| serial_weight(region, inside.iter().copied().filter(move |d| d.cause != cause));
    // Later causes first, so that ties go to the kind of cause that was added last.
    let weighed = suspects.into_iter().rev().take(MOST_SUSPECTS).map(|it| (without(it), it));
    weighed.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, cause)| cause)
}

/// The same with more care, for a remark. Where no one cause makes a difference, it is the one that
/// would hold the most work by itself.
fn likeliest(region: &Region, memory: &Memory, inside: &[&Dependence]) -> Option<Cause> {
    let waivers: Vec<Option<Waiver>> = inside.iter().map(|d| Waiver::of(d.cause, memory)).collect();
    let all = || inside.iter().copied().zip(waivers.iter().copied());
    let mut suspects: BTreeMap<Waiver, (f64, Cause)> = BTreeMap::new();
    // A late exit holds back the rest of its own unit too.
    let may_tie = |d: &Dependence| d.carried || matches!(d.cause, Cause::Exit(_));
    for (d, waiver) in all().filter(|(d, _)| may_tie(d) && !is_the_loop_itself(region, d.cause)) {
        if let Some(waiver) = waiver {
            suspects.entry(waiver).or_insert((0.0, d.cause)).0 += region.weight(d.to);
        }
    }
    let mut suspects = Vec::from_iter(suspects);
    suspects.sort_by(|(_, a), (_, b)| b.0.total_cmp(&a.0));
    suspects.truncate(MOST_SUSPECTS);
    let without =
        |own| serial_weight(region, all().filter(move |it| it.1 != Some(own)).map(|it| it.0));
    let alone = |own| {
        let holds = move |(d, waiver): &(&Dependence, _)| !d.carried || *waiver == Some(own);
        serial_weight(region, all().filter(holds).map(|it| it.0))
    };
    let left: Vec<f64> = suspects.iter().map(|&(waiver, _)| without(waiver)).collect();
    let good = left.iter().copied().fold(f64::MAX, f64::min) + TIE * region.weight_of(OUTER);
    let tied = suspects.into_iter().zip(left).rev().filter(|&(_, left)| left <= good);
    // Exits are in the knot only if nothing else would have tied it.
    let unties = |waiver, left| {
        matches!(waiver, Waiver::Exit(_) | Waiver::Tests)
            && left < SERIAL_SHARE * region.weight_of(OUTER)
    };
    let weighed =
        tied.map(|((waiver, (_, cause)), left)| (unties(waiver, left), alone(waiver), cause));
    let found =
        weighed.max_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))).map(|(.., cause)| cause);
    found.or_else(|| first_guess(region, memory, inside))
}

fn blame(
    region: &Region,
    memory: &Memory,
    slicer: &Slicer,
    dependences: &[Dependence],
    (least_share, choose): (f64, Choice),
) -> Option<Refusal> {
    let groups = Groups::new(region, dependences);
    let knot = groups.heaviest_serial()?;
    // Counters and addresses are no work that another task could take over.
    let others = region.statements.keys().filter(|&id| groups.of(id) != knot);
    let rest: f64 =
        others.filter(|&id| !slicer.is_recomputed(id)).map(|id| region.weight(id)).sum();
    let share =
        groups.graph[knot].weight / (groups.graph[knot].weight + rest).max(f64::MIN_POSITIVE);
    if share < least_share {
        return None;
    }
    let inside: Vec<&Dependence> = dependences
        .iter()
        .filter(|d| groups.of(d.from) == knot && groups.of(d.to) == knot)
        .collect();
    let mut cause = choose(region, memory, &inside)?;
    // A cell that may overlap another is taken for state without a look.
    if let Cause::Memory(cell) = cause {
        let overlaps =
            |other: &Cause| matches!(*other, Cause::Alias(a, b) if a == cell || b == cell);
        cause = inside.iter().map(|d| d.cause).find(overlaps).unwrap_or(cause);
    }

    // Best of all is a write that a read in the next iteration sees.
    let writes = |id| region.statements[id].accesses.iter().any(|access| access.writes);
    let telling = |d: &&Dependence| (d.from != d.to, writes(d.from), !writes(d.to), d.carried);
    let mut blocker =
        *inside.iter().copied().filter(|d| d.cause == cause).rev().max_by_key(telling)?;
    if let Some(snapshot) =
        memory.snapshots.iter().find(|snapshot| snapshot.statement == blocker.to)
    {
        blocker.to = snapshot.readers[0].statement;
    }
    if blocker.to == TICK {
        blocker.to = *groups.graph[knot]
            .members
            .iter()
            .max_by(|&&a, &&b| region.weight(a).total_cmp(&region.weight(b)))?;
    }
    let cells = match cause {
        Cause::Memory(cell) => vec![cell],
        Cause::Alias(a, b) => vec![a, b],
        _ => Vec::new(),
    };
    let subject = cells.iter().map(|&cell| memory.cells[cell].base).collect();
    Some(Refusal::Serial { blocker, subject, share, over_budget: memory.over_budget })
}
