//! The order that any network must keep between a region's statements.

use crate::plan::ahead::Hazards;
use crate::{
    CellId, Effect, ExitId, ExitKind, ExitMode, Kind, Memory, OUTER, Partial, Poly, Reduced,
    Region, StmtId, Storage, SymbolKind, TICK, Use, Waiver,
};
use cranelift_entity::SecondaryMap;

/// The uses of a cell with more are put in one line.
const MOST_PAIRED_USES: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// An operand, or a branch that decides whether the statement runs.
    Flow,
    /// The variable that this merge carries from unit to unit.
    Variable(StmtId),
    Memory(CellId),
    Alias(CellId, CellId),
    /// Effects outside the program keep their order.
    Order,
    /// Nothing may run past this exit before it is decided.
    Exit(ExitId),
    /// This cannot be undone, so it needs a task after the one that decides the exit.
    Commit(ExitId),
    /// As `Exit` and `Commit`, for one of [`Region::tests`].
    Test,
    CommitTested,
}

impl Cause {
    pub(crate) fn needs_later_task(self) -> bool {
        matches!(self, Self::Commit(_) | Self::CommitTested)
    }
}

/// `to` may not be in an earlier task than `from`. If they share one and the dependence is
/// `carried` from unit to unit, that task is serial.
#[derive(Clone, Copy, Debug)]
pub struct Dependence {
    pub from: StmtId,
    pub to: StmtId,
    pub carried: bool,
    pub cause: Cause,
}

#[derive(Clone, Default)]
pub struct Dependences {
    pub list: Vec<Dependence>,
}

impl Dependences {
    pub(crate) fn new(
        region: &Region,
        memory: &Memory,
        hazards: &Hazards,
        exits: &SecondaryMap<ExitId, ExitMode>,
    ) -> Self {
        let mut all = Self::of_values(region);
        all.add_memory(region, memory);
        all.add_claims(memory);
        all.add_partials(memory);
        if !region.waived.contains(&Waiver::Order) {
            all.add_effects(region);
        }
        for (id, exit) in region.exits.iter() {
            match exits[id] {
                ExitMode::First => all.add(exit.branch, TICK, true, Cause::Exit(id)),
                ExitMode::Late => all.add_late_exit(region, memory, hazards, id),
                ExitMode::Limit => {}
            }
        }
        if region.tests().next().is_some() && !region.waived.contains(&Waiver::Tests) {
            let mut held = held_back(region, memory, hazards, ExitKind::Other);
            // The loop that replays a journal relies on the guard, which a failed test may have undone.
            if region.may_bail_out() || !region.early_reads.is_empty() {
                let is_output = |&id: &StmtId| region.statements[id].effect == Effect::Output;
                held.until_committed.extend(region.statements.keys().filter(is_output));
            }
            for test in region.tests() {
                all.add_failure(test, &held, Cause::Test, Cause::CommitTested);
            }
        }
        all
    }

    pub(crate) fn of_values(region: &Region) -> Self {
        let mut all = Self::default();
        all.add_values(region);
        all
    }

    fn add(&mut self, from: StmtId, to: StmtId, carried: bool, cause: Cause) {
        self.list.push(Dependence { from, to, carried, cause });
    }

    /// Puts all `members` into one serial task with `hub`.
    fn tie(&mut self, hub: StmtId, members: impl IntoIterator<Item = StmtId>, cause: Cause) {
        for member in members {
            self.add(hub, member, true, cause);
            self.add(member, hub, true, cause);
        }
    }

    /// Implies all that the pairs of `statements` could ask for within a unit.
    fn keep_in_order(&mut self, region: &Region, mut statements: Vec<StmtId>, cause: Cause) {
        statements.sort_by_key(|&id| region.statements[id].position);
        for pair in statements.windows(2) {
            self.add(pair[0], pair[1], false, cause);
            if region.may_precede(pair[1], pair[0]) {
                self.add(pair[1], pair[0], false, cause);
            }
        }
    }

    fn add_values(&mut self, region: &Region) {
        for (id, statement) in region.statements.iter() {
            self.add(TICK, id, id == TICK, Cause::Flow);
            for input in region.inputs(id) {
                self.add(
                    input,
                    id,
                    false,
                    if statement.carried { Cause::Variable(id) } else { Cause::Flow },
                );
            }
            if statement.carried {
                self.add(id, id, true, Cause::Variable(id));
            }
        }
    }

    fn add_memory(&mut self, region: &Region, memory: &Memory) {
        for (id, cell) in memory.cells.iter() {
            let cause = Cause::Memory(id);
            let users = cell.uses.iter().map(|used| used.statement);
            match (&cell.storage, cell.writers(region).next()) {
                (Storage::ReadOnly | Storage::Overlapping | Storage::Partial, _) | (_, None) => {
                    continue;
                }
                (Storage::State | Storage::Windowed, Some(owner)) => {
                    self.tie(owner, users, cause);
                    continue;
                }
                (Storage::InPlace { carried }, _) => {
                    carried.iter().for_each(|&(from, to)| self.add(from, to, true, cause))
                }
                (Storage::Private { .. }, _) => {}
            }
            if cell.uses.len() > MOST_PAIRED_USES {
                self.keep_in_order(region, users.collect(), cause);
                continue;
            }
            let is_private = matches!(cell.storage, Storage::Private { .. });
            for first in &cell.uses {
                for second in &cell.uses {
                    let (a, b) = (first.access(region), second.access(region));
                    if (a.writes || b.writes)
                        && a.may_meet(b)
                        && region.may_precede(first.statement, second.statement)
                        && !(is_private && only_meet_in_reverse(region, *first, *second))
                    {
                        self.add(first.statement, second.statement, false, cause);
                    }
                }
            }
        }
        for &(a, b) in &memory.interwoven {
            let [a_cell, b_cell] = [a, b].map(|id| &memory.cells[id]);
            let Some(hub) = a_cell.writers(region).chain(b_cell.writers(region)).next() else {
                continue;
            };
            for user in a_cell.uses.iter().chain(&b_cell.uses).map(|used| used.statement) {
                self.add(hub, user, false, Cause::Alias(a, b));
                self.add(user, hub, false, Cause::Alias(a, b));
            }
        }
        let is_claimed = |id: CellId| matches!(memory.cells[id].storage, Storage::Overlapping);
        for &(a, b) in memory.entangled.iter().filter(|&&(a, b)| !is_claimed(a) || !is_claimed(b)) {
            for (written, other) in [(a, b), (b, a)] {
                if let Some(owner) = memory.cells[written].writers(region).next() {
                    self.tie(
                        owner,
                        memory.cells[other].uses.iter().map(|used| used.statement),
                        Cause::Alias(written, other),
                    );
                }
            }
        }
    }

    /// Claims are made in program order, and one task makes all the accesses that they announce.
    fn add_claims(&mut self, memory: &Memory) {
        let Some(first) = memory.claims.first() else { return };
        for (claim, &used) in memory.claims.iter().flat_map(|c| c.uses.iter().map(move |u| (c, u)))
        {
            let cause = Cause::Memory(memory.cell_of(used).expect("a cell for each claim"));
            let (user, hub) = (used.statement, first.uses[0].statement);
            self.tie(first.statement, [claim.statement], cause);
            for (from, to) in [(claim.statement, user), (hub, user), (user, hub)] {
                self.add(from, to, false, cause);
            }
        }
    }

    /// One task makes a batch's partial result, and a serial one combines it.
    fn add_partials(&mut self, memory: &Memory) {
        for Partial { combine, updates, .. } in &memory.partials {
            for &update in updates {
                self.add(updates[0], update, false, Cause::Flow);
                self.add(update, updates[0], false, Cause::Flow);
            }
            self.add(updates[0], *combine, false, Cause::Flow);
            self.add(*combine, *combine, true, Cause::Flow);
        }
    }

    fn add_effects(&mut self, region: &Region) {
        let with = |wanted: &[Effect]| -> Vec<StmtId> {
            region
                .statements
                .keys()
                .filter(|&id| wanted.contains(&region.statements[id].effect))
                .collect()
        };
        let (inputs, outputs) =
            (with(&[Effect::Input, Effect::OwnInput, Effect::InputCheck]), with(&[Effect::Output]));
        let volatile = with(&[Effect::Volatile]);
        let devices = region.devices.keys().map(|id| with(&[Effect::Device(id)]));
        let mut groups: Vec<Vec<StmtId>> = devices.filter(|it| !it.is_empty()).collect();
        // Checked reads and devices are the exceptions to program order.
        if !with(&[Effect::InputCheck]).is_empty() && volatile.is_empty() && groups.is_empty() {
            groups = vec![inputs, outputs];
        } else if [&inputs, &outputs, &volatile].iter().any(|it| !it.is_empty()) {
            let mut all = [inputs, outputs, volatile, groups.concat()].concat();
            all.sort();
            groups = vec![all];
        }
        groups.push(with(&[Effect::Hidden, Effect::Random]));
        for group in groups {
            if let Some(&hub) = group.first() {
                self.tie(hub, group, Cause::Order);
            }
        }
    }

    fn add_late_exit(&mut self, region: &Region, memory: &Memory, hazards: &Hazards, id: ExitId) {
        let exit = &region.exits[id];
        let held = held_back(region, memory, hazards, exit.kind);
        self.add_failure(exit.branch, &held, Cause::Exit(id), Cause::Commit(id));
        // The rest of the unit may rest on the exit's test, even if that is an `assert`: its
        // addresses, and the bounds on its loops and so on buffers.
        for (other, statement) in region.statements.iter() {
            if statement.position > region.statements[exit.branch].position
                && exit.kind != ExitKind::OutputFailure
                && (!statement.is_total()
                    || (statement.kind == Kind::Branch && !has_constant_count(region, other)))
            {
                self.add(exit.branch, other, false, Cause::Exit(id));
            }
        }
    }

    fn add_failure(&mut self, decider: StmtId, held: &HeldBack, waits: Cause, commits: Cause) {
        held.until_decided.iter().for_each(|&other| self.add(decider, other, true, waits));
        held.until_committed.iter().for_each(|&other| self.add(decider, other, true, commits));
    }
}

/// As the write and the read of `b[i] = f(b[i])` do: each trip of their loop has bytes of its own, and
/// in it `second` comes first.
fn only_meet_in_reverse(region: &Region, first: Use, second: Use) -> bool {
    let (a, b) = (first.access(region), second.access(region));
    let (Some(own), Some(other)) = (&a.extent, &b.extent) else { return false };
    let (symbols, shared) =
        (&region.symbols, &region.loops[region.common_loop(first.statement, second.statement)]);
    let step = own
        .offset
        .terms()
        .find(|(monomial, _)| **monomial == [shared.counter])
        .map_or(0, |it| it.1);
    let rest = own.offset.clone() - Poly::from(shared.counter) * step;
    let position = |used: Use| region.statements[used.statement].position;
    position(second) < position(first)
        && shared.parent == Some(OUTER)
        && region.is_anchored(a.base)
        && region.bases[a.base].declared_in.is_none()
        && (a.base, &own.offset) == (b.base, &other.offset)
        && symbols.scope(&rest) <= Some(OUTER)
        && [own, other].iter().all(|it| {
            it.assumed.is_empty() && it.size.as_constant().is_some_and(|size| size <= step.abs())
        })
}

/// What may not run ahead of a statement that can fail its batch.
#[derive(Default)]
struct HeldBack {
    /// It may fault or hang, or it is output or a logged write, which are covered within one task.
    until_decided: Vec<StmtId>,
    /// It cannot be undone.
    until_committed: Vec<StmtId>,
}

fn held_back(region: &Region, memory: &Memory, hazards: &Hazards, kind: ExitKind) -> HeldBack {
    let mut held = HeldBack::default();
    let (aborts, lacks_memory) = (kind == ExitKind::Abort, kind.is_of_allocation());
    for cell in memory.cells.values() {
        if cell.is_logged {
            held.until_decided.extend(cell.writers(region));
        } else if !cell.can_be_restored(region, aborts) {
            held.until_committed.extend(cell.writers(region));
        }
    }
    let in_place = memory.partials.iter().filter(|it| matches!(it.of, Reduced::Cell(_)));
    held.until_committed.extend(in_place.map(|partial| partial.combine));
    let reads_are_checked =
        region.statements.values().any(|statement| statement.effect == Effect::InputCheck);
    for (id, statement) in region.statements.iter() {
        match statement.effect {
            Effect::Input if reads_are_checked => {}
            Effect::Heap if lacks_memory && region.only_leaks(id) => {}
            Effect::Input
            | Effect::OwnInput
            | Effect::Volatile
            | Effect::Device(_)
            | Effect::Hidden
            | Effect::Heap => held.until_committed.push(id),
            Effect::Output => held.until_decided.push(id),
            Effect::None | Effect::InputCheck | Effect::Random => {}
        }
        let is_at_risk = kind != ExitKind::OutOfMemory && !hazards.allows(id);
        held.until_decided.extend(is_at_risk.then_some(id));
    }
    held
}

/// Whether the loop that directly holds `statement` is the outermost, or always as long.
fn has_constant_count(region: &Region, statement: StmtId) -> bool {
    let id = region.loop_of(statement);
    let counter = &region.symbols[region.loops[id].counter];
    id == OUTER
        || matches!(&counter.kind, SymbolKind::Counter { last: Some(last) } if last.degree() == 0)
}
