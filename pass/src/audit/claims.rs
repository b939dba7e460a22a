//! Writes down what a plan claims of each access, as `runtime/audit/hooks.h` describes it.

use super::source_of;
use crate::emit::abi::flags;
use crate::lift::Lifted;
use crate::remarks::source;
use cranelift_entity::EntityRef;
use kpn_network::{
    CellId, Home, Lifetime, Lines, Network, Payload, Poly, Span, StmtId, Storage, TaskId, Use,
};
use std::collections::{BTreeMap, HashMap};

const WRITES: i64 = 1 << 0;
const ROOTED: i64 = 1 << 1;
const CERTAIN: i64 = 1 << 2;
const EXTENT: i64 = 1 << 3;
const IN_ORDER: i64 = 1 << 4;
const UNWRITTEN: i64 = 1 << 5;
const PER_UNIT: i64 = 1 << 6;
const BLANK: i64 = 1 << 7;
const SCOPED: i64 = 1 << 8;
const DISCARDED: i64 = 1 << 9;
const COPY_OUT: i64 = 1 << 10;
const COMPLETE: i64 = 1 << 11;
const WINDOW: i64 = 1 << 12;
const DIRECT: i64 = 1 << 13;
const TESTED: i64 = 1 << 14;
const SPACED: i64 = 1 << 15;
const PER_TRIP: i64 = 1 << 16;

/// Further than any address, with room to add a size.
const FAR: i128 = 1 << 61;

#[derive(Clone, Copy, Default)]
struct Claim {
    accesses: usize,
    flags: i64,
    task: TaskId,
    cell: usize,
    base: usize,
    low: i64,
    high: i64,
    copy: usize,
    snapshot: usize,
    source: usize,
    name: usize,
}

/// Bytes that the network copies, and of a line buffer its pitch and window.
pub struct Copied<'a> {
    pub span: &'a Span,
    pub window: Option<[&'a Poly; 3]>,
}

pub struct Claims<'a> {
    lifted: &'a Lifted,
    network: &'a Network,
    list: Vec<Claim>,
    cells: BTreeMap<Use, CellId>,
    names: HashMap<CellId, usize>,
    places: HashMap<String, usize>,
    /// Strings, each with its terminator.
    pub text: String,
    /// Those of the homes, and then those of the snapshots in `sent`.
    pub copies: Vec<Copied<'a>>,
    /// The snapshots that are really made, each with the task that makes it.
    pub sent: Vec<(usize, TaskId)>,
}

impl<'a> Claims<'a> {
    pub fn new(lifted: &'a Lifted, network: &'a Network, place_of_loop: &str) -> Self {
        let Network { memory, plan, .. } = network;
        let of_channel = |channel: &kpn_network::Channel| match channel.payload {
            Payload::Snapshot { index, .. } => Some((index, channel.from)),
            Payload::Values(_) => None,
        };
        let sent: Vec<_> = plan.channels.iter().filter_map(of_channel).collect();
        let of_home = |home: &'a Home| match home {
            Home::Slot { span, .. } | Home::Task { span, .. } => Copied { span, window: None },
            Home::Lines(Lines { span, pitch, window, .. }) => {
                Copied { span, window: Some([pitch, &window.start, &window.end]) }
            }
        };
        let of_snapshot =
            |&(index, _): &(usize, _)| Copied { span: &memory.snapshots[index].span, window: None };
        let users = memory.cells.iter().map(|(id, cell)| (id, &cell.uses));
        let readers = memory.snapshots.iter().map(|snapshot| (snapshot.cell, &snapshot.readers));
        let cells = users.chain(readers).flat_map(|(id, uses)| uses.iter().map(move |&u| (u, id)));
        let mut claims = Self {
            lifted,
            network,
            list: vec![Claim::default()],
            cells: cells.collect(),
            names: HashMap::new(),
            places: HashMap::new(),
            text: String::new(),
            copies: plan.homes.iter().map(of_home).chain(sent.iter().map(of_snapshot)).collect(),
            sent,
        };
        claims.place_of(place_of_loop);
        claims
    }

    /// Where the string starts in the text.
    pub fn place_of(&mut self, string: &str) -> usize {
        *self.places.entry(string.into()).or_insert_with(|| {
            self.text.extend([string, "\0"]);
            self.text.len() - string.len() - 1
        })
    }

    /// For a load in front of the loop. Returns its head.
    pub fn add_early_read(&mut self, source: &str) -> usize {
        let (source, name) = (self.place_of(source), self.place_of("memory"));
        self.list.push(Claim { flags: UNWRITTEN, source, name, ..Claim::default() });
        self.list.len() - 1
    }

    /// `has_extent` says of each access whether its formula is evaluated. Returns the head.
    pub fn add_statement(&mut self, id: StmtId, has_extent: &[bool]) -> usize {
        let Network { region, plan, .. } = self.network;
        let (instruction, task) = (self.lifted.instructions[id], plan.owner[id]);
        let accesses = &region.statements[id].accesses;
        let is_direct = instruction.is_access()
            && accesses.first().is_some_and(|access| access.operand.is_some());
        let is_in_every_tile = plan.tiling.as_ref().is_some_and(|it| it.part_of[id].is_none());
        let head = Claim {
            accesses: accesses.len(),
            flags: flags([
                (is_direct, DIRECT),
                (is_in_every_tile, UNWRITTEN),
                (plan.tasks[task].serial, IN_ORDER),
            ]),
            task,
            source: self.place_of(&source_of(instruction, self.lifted.boundary.host)),
            name: self.place_of("memory"),
            ..Claim::default()
        };
        self.list.push(head);
        for (index, &has_extent) in has_extent.iter().enumerate() {
            let claim = self.of_access(Use { statement: id, index }, head.source);
            self.list.push(Claim { flags: claim.flags | flags([(has_extent, EXTENT)]), ..claim });
        }
        self.list.len() - 1 - accesses.len()
    }

    fn of_access(&mut self, used: Use, source: usize) -> Claim {
        let Network { region, memory, plan, .. } = self.network;
        let (access, cell) = (used.access(region), self.cells[&used]);
        let (base, owner) = (&region.bases[access.base], plan.owner[used.statement]);
        let home = plan.homes.iter().position(|home| match home {
            Home::Slot { cell: own, .. } | Home::Lines(Lines { cell: own, .. }) => *own == cell,
            Home::Task { cells, .. } => cells.contains(&cell),
        });
        // To the cell, the reader of a snapshot is the task that makes the copy.
        let snapshot = self.sent.iter().position(|&(index, maker)| {
            maker != owner && memory.snapshots[index].readers.contains(&used)
        });
        let task = snapshot.map_or(owner, |number| self.sent[number].1);
        let is_claimed = plan.tasks[task].follows_claims
            && memory.claims.iter().any(|claim| claim.uses.contains(&used));
        let commutes = memory.combine_of(cell).is_some();
        let is_rooted = base.is_fixed() && self.lifted.roots[access.base].is_some();
        let is_inside = |size: u64| access.range.low >= 0 && access.range.high < size.into();
        let own = flags([
            (access.writes, WRITES),
            (is_rooted, ROOTED),
            (access.tested, TESTED),
            (memory.spacing.iter().any(|it| it.cells.contains(&cell)), SPACED),
            (is_rooted && base.size.is_some_and(is_inside), CERTAIN),
            (plan.tasks[task].serial || is_claimed || commutes, IN_ORDER),
            (base.lifetime == Lifetime::Scoped, SCOPED),
        ]);
        let from_one = |index: Option<usize>| index.map_or(0, |index| index + 1);
        Claim {
            accesses: 0,
            flags: own | self.of_storage(cell, home.map(|index| &plan.homes[index])),
            task,
            cell: cell.index() + 1,
            base: access.base.index(),
            low: access.range.low.clamp(-FAR, FAR) as i64,
            high: access.range.high.clamp(-FAR, FAR) as i64,
            copy: from_one(snapshot.map(|number| plan.homes.len() + number).or(home)),
            snapshot: from_one(snapshot),
            source,
            name: self.name(cell),
        }
    }

    fn of_storage(&self, cell: CellId, home: Option<&Home>) -> i64 {
        let Network { memory, plan, .. } = self.network;
        let storage = &memory.cells[cell].storage;
        match (home, storage) {
            (_, Storage::Partial) => 0,
            // Each iteration of a nest declares it anew.
            (Some(Home::Slot { .. }), _) if self.network.region.is_sequence() => PER_TRIP | SCOPED,
            (Some(&Home::Slot { copy_in, copy_out, .. }), _) => {
                let is_live = matches!(storage, Storage::Private { live: true, .. });
                let ends =
                    [(!copy_in, BLANK), (copy_out, COPY_OUT), (copy_out && is_live, COMPLETE)];
                PER_UNIT | DISCARDED | flags(ends)
            }
            (Some(&Home::Lines(Lines { copy_in, .. })), _) => {
                WINDOW | DISCARDED | flags([(!copy_in, BLANK)])
            }
            // One serial task uses the original, and may overwrite it past a late exit.
            (None, &Storage::Private { copy_in, live }) if plan.tiling.is_none() => {
                let runs_ahead = !live && plan.tasks.values().any(|task| task.may_fail);
                PER_UNIT | flags([(!copy_in, BLANK), (runs_ahead, DISCARDED | COPY_OUT)])
            }
            _ => 0,
        }
    }

    fn name(&mut self, id: CellId) -> usize {
        if let Some(&known) = self.names.get(&id) {
            return known;
        }
        let cell = &self.network.memory.cells[id];
        let first = cell.uses.first().and_then(|used| self.lifted.instructions.get(used.statement));
        let name = Some(self.network.region.bases[cell.base].name.clone())
            .filter(|name| !name.is_empty())
            .or_else(|| source::variable(*first?));
        let place = self.place_of(&name.map_or("memory".into(), |name| format!("'{name}'")));
        self.names.insert(id, place);
        place
    }

    pub fn count(&self) -> usize {
        assert!(self.list.len() <= u16::MAX.into(), "a loop has too many accesses to audit");
        self.list.len()
    }

    pub fn words(&self) -> Vec<i64> {
        let words = |claim: &Claim| {
            let Claim { accesses, flags, task, cell, base, low, high, .. } = *claim;
            let Claim { copy, snapshot, source, name, .. } = *claim;
            let [accesses, task, cell, base, copy, snapshot, source, name] =
                [accesses, task.index(), cell, base, copy, snapshot, source, name]
                    .map(|n| n as i64);
            [accesses, flags, task, cell, base, low, high, copy, snapshot, source, name]
        };
        self.list.iter().flat_map(words).collect()
    }

    /// The pairs of cells that may overlap.
    pub fn entangled(&self) -> Vec<i64> {
        let number = |cell: CellId| cell.index() as i64 + 1;
        let pair = |&(a, b): &(CellId, CellId)| number(a.min(b)) << 32 | number(a.max(b));
        let mut pairs: Vec<i64> = self.network.memory.overlapping_pairs().map(pair).collect();
        pairs.sort();
        pairs
    }
}
