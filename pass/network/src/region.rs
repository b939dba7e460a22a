//! A loop nest as the lifter describes it. One iteration of the outermost loop is a *unit*.

use crate::{Interval, Poly, SymbolId, SymbolKind, Symbols, Waiver};
use cranelift_entity::{PrimaryMap, entity_impl};
use std::collections::{BTreeMap, BTreeSet};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )*};
}

ids! {
    /// Parents come before their children.
    LoopId "loop";
    BlockId "block";
    StmtId "%";
    BaseId "base";
    ExitId "exit";
    DeviceId "device";
/// The lifter knows how a task finds the bytes of an access before it makes it.
AddressId "address";
}

/// The region's own loop.
pub const OUTER: LoopId = LoopId(0);
/// The start of a unit: a statement that does nothing and that all others follow.
pub const TICK: StmtId = StmtId(0);

#[derive(Clone, Default)]
pub struct Region {
    pub loops: PrimaryMap<LoopId, Loop>,
    pub blocks: PrimaryMap<BlockId, Block>,
    pub statements: PrimaryMap<StmtId, Statement>,
    pub bases: PrimaryMap<BaseId, Base>,
    pub exits: PrimaryMap<ExitId, Exit>,
    pub symbols: Symbols,
    /// Pairs of bases, the smaller id first, that may point into one object.
    pub may_alias: BTreeSet<(BaseId, BaseId)>,
    /// Those of the pairs that never touch the same byte, though their bytes may be interleaved.
    pub restricted: BTreeSet<(BaseId, BaseId)>,
    /// Loads that were moved in front of the loop in the hope that it never writes their bytes.
    pub early_reads: Vec<Access>,
    /// Hints ask for a new task from each of these positions on.
    pub cuts: Vec<u32>,
    pub trip_limit: Option<TripLimit>,
    /// The bytes from each of some bases that the guard grants to accesses with no end of their own.
    pub learned_ends: BTreeMap<BaseId, SymbolId>,
    /// Carried merges that the loop only folds values into, with the same result in any grouping.
    /// Those of one reduction are updated together.
    pub reductions: Vec<Vec<StmtId>>,
    pub divisions: Vec<Division>,
    /// The bounds of its loops hold if these are at least 0 at the entry.
    pub assumed: Vec<Poly>,
    /// It is entered only at the loop's start, and is to leave no unit to the sequential loop.
    pub is_whole: bool,
    pub devices: PrimaryMap<DeviceId, Device>,
    /// Its processor moves a word at a time.
    pub copies_slowly: bool,
    /// Its cores have no lines to take from each other.
    pub lacks_caches: bool,
    /// The part of the loop's time that is past side exits, where no task runs beside it.
    pub drained_share: f64,
    /// Empty, except in a trial.
    pub waived: BTreeSet<Waiver>,
}

#[derive(Clone)]
pub struct Device {
    pub name: String,
    /// The only one that may use it.
    pub core: Option<u32>,
    /// The most units in a batch.
    pub batch: u32,
}

/// Of a number that differs from unit to unit, by a size that is fixed. No two units have both the
/// same quotient and the same remainder.
#[derive(Clone)]
pub struct Division {
    pub dividend: Poly,
    pub divisor: Poly,
    pub quotient: Poly,
    pub remainder: Poly,
}

impl Division {
    /// For a positive divisor, and a quotient from 0 to `most`.
    pub fn new(symbols: &mut Symbols, dividend: Poly, divisor: Poly, most: Poly) -> Self {
        let [quotient, remainder] = [most, divisor.clone() - 1].map(|most| {
            let value = symbols.opaque(Interval::new(0, Interval::ALL.high), Some(OUTER));
            let most = symbols.max(most, 0.into());
            symbols.min(value.into(), most)
        });
        Self { dividend, divisor, quotient, remainder }
    }
}

/// A unit is assumed to begin at most `most` iterations of each of some inner loops.
#[derive(Clone)]
pub struct TripLimit {
    /// It starts at [`Self::FIRST`], and grows with each run that fails.
    pub most: SymbolId,
    /// Each with a branch that repeats it. The owner of that counts.
    pub loops: Vec<(LoopId, StmtId)>,
}

impl TripLimit {
    pub const FIRST: i128 = 8;
    pub const LAST: i128 = 1 << 19;
}

#[derive(Clone)]
pub struct Loop {
    pub parent: Option<LoopId>,
    pub counter: SymbolId,
    /// The counter always reaches its `last`, unless the whole region is left.
    pub exact: bool,
    /// The whole region can be left from inside it.
    pub leaves: bool,
    /// The branch that enters it. [`TICK`] for the outermost loop.
    pub entry: StmtId,
}

#[derive(Clone)]
pub struct Block {
    pub within: LoopId,
    /// Estimated executions per unit.
    pub frequency: f64,
    /// The branches that decide whether it runs, leaving aside exits from the region.
    pub controls: Vec<StmtId>,
    /// It runs in exactly those iterations of its loops in which all of these hold.
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Condition {
    AtLeastZero(Poly),
    Zero(Poly),
    NonZero(Poly),
}

impl Condition {
    pub fn poly(&self) -> &Poly {
        let (Self::AtLeastZero(poly) | Self::Zero(poly) | Self::NonZero(poly)) = self;
        poly
    }

    /// What it shows to be at least 0, given the `range` of its polynomial.
    pub fn facts(&self, range: Interval) -> Vec<Poly> {
        let poly = self.poly().clone();
        match self {
            Self::AtLeastZero(_) => vec![poly],
            Self::Zero(_) => vec![-poly.clone(), poly],
            Self::NonZero(_) if range.low == 0 => vec![poly - 1],
            Self::NonZero(_) if range.high == 0 => vec![-poly - 1],
            Self::NonZero(_) => Vec::new(),
        }
    }

    pub fn negated(&self) -> Self {
        match self.clone() {
            Self::AtLeastZero(poly) => Self::AtLeastZero(-poly - 1),
            Self::Zero(poly) => Self::NonZero(poly),
            Self::NonZero(poly) => Self::Zero(poly),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Plain,
    Load,
    /// Free of effects and about as dear as receiving its result.
    Cheap,
    /// Arithmetic on a pointer, which tasks always redo.
    Address,
    /// Picks a value by the path taken; `induction` if it only steps by a fixed amount.
    Merge {
        induction: bool,
    },
    Branch,
    /// A copy of memory for later tasks, added by the analysis.
    Snapshot,
    /// Tells the runtime of an access that a later task will make, added by the analysis.
    Claim,
    /// Folds a batch's partial result into the total, added by the analysis.
    Combine,
}

/// What a statement does to the world besides its accesses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Effect {
    #[default]
    None,
    Input,
    /// Asks whether the input call after it may run ahead of earlier output.
    InputCheck,
    /// On a file that the unit opens itself, for reading. It is checked as input is, and cannot be undone.
    OwnInput,
    Output,
    Volatile,
    /// It keeps its order with all the above and with the same device, but with no other.
    Device(DeviceId),
    /// Uses state inside libc, as `strtok` does.
    Hidden,
    /// The same for `rand` and its kin, whose state the runtime can put back.
    Random,
    Heap,
}

impl Effect {
    pub fn is_input(self) -> bool {
        matches!(self, Self::Input | Self::OwnInput)
    }

    pub fn device(self) -> Option<DeviceId> {
        if let Self::Device(id) = self { Some(id) } else { None }
    }

    /// Such effects keep their order.
    pub fn is_external(self) -> bool {
        !matches!(self, Self::None | Self::Heap)
    }
}

/// What a statement may do, apart from its accesses, with operands that the program never gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hazard {
    None,
    /// It traps on a divisor of 0, or on an overflow.
    Division,
    /// It may fault or hang in a way that no task can test for.
    Unknown,
}

#[derive(Clone)]
pub struct Statement {
    pub kind: Kind,
    pub block: BlockId,
    /// Program order within a unit; the statements of a loop are contiguous.
    pub position: u32,
    pub operands: Vec<StmtId>,
    /// For a merge, the blocks that it tells apart.
    pub sources: Vec<BlockId>,
    /// A merge at the head of the outermost loop: its operand is from the unit before.
    pub carried: bool,
    pub result_bytes: u32,
    /// Estimated nanoseconds per execution.
    pub cost: f64,
    pub accesses: Vec<Access>,
    pub effect: Effect,
    pub sets_errno: bool,
    /// It is a call that gives up its task's batch where it comes to a cold path.
    pub bails_out: bool,
    /// Its reads of constants, which matter only because they may fault.
    pub lookups: Vec<Access>,
    pub hazard: Hazard,
    pub steady: Option<Steady>,
    pub choice: Option<Choice>,
    pub update: Option<Update>,
}

/// On both the load and the store of `*p = *p op x`, for an operator that allows any order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Update {
    pub load: StmtId,
    /// Stands for the operator and the type.
    pub kind: usize,
}

/// The statement touches the same bytes in every unit, and an inspector can follow it.
#[derive(Clone)]
pub struct Steady {
    /// The operands that say which bytes.
    pub addressing: Vec<StmtId>,
    pub is_call: bool,
    /// The bases that it seems to read before it writes them.
    pub reads_first: Vec<BaseId>,
}

/// A load or a store has an access for each base that its address may be derived from.
#[derive(Clone, Copy)]
pub struct Choice {
    pub operand: u32,
    /// Tells which it is this time.
    pub base: StmtId,
}

impl Statement {
    pub fn new(kind: Kind, block: BlockId, position: u32) -> Self {
        Self {
            kind,
            block,
            position,
            operands: Vec::new(),
            sources: Vec::new(),
            carried: false,
            result_bytes: 0,
            cost: 0.0,
            accesses: Vec::new(),
            effect: Effect::None,
            sets_errno: false,
            bails_out: false,
            lookups: Vec::new(),
            hazard: Hazard::None,
            steady: None,
            choice: None,
            update: None,
        }
    }

    /// Whether it is a call that takes as long as many trips of a loop.
    pub fn is_dear(&self) -> bool {
        self.cost >= 100.0
    }

    /// Whether it cannot fault or hang, whatever its operands are.
    pub fn is_total(&self) -> bool {
        self.hazard == Hazard::None
            && self.accesses.iter().chain(&self.lookups).all(|access| access.inside)
    }
}

/// A range of bytes that a statement reads or writes, relative to a base pointer.
#[derive(Clone, Debug)]
pub struct Access {
    pub base: BaseId,
    pub writes: bool,
    /// Every byte that it can ever touch, if the guard holds and no test fails.
    pub range: Interval,
    /// A narrower range that the program's types suggest, and nothing proves.
    pub declared: Option<Interval>,
    /// Where its pointer, which comes out of memory, is likely to lead.
    pub pointee: Option<(BaseId, Interval)>,
    /// `range` is assumed: the task tests each address, and gives up its batch at one outside.
    pub tested: bool,
    /// It is also tested against this one of [`Region::learned_ends`].
    pub end: Option<SymbolId>,
    /// It stays inside its object even in a unit that the program never comes to.
    pub inside: bool,
    pub address: Option<AddressId>,
    pub extent: Option<Extent>,
    /// The operand that holds the address, if changing it moves the access.
    pub operand: Option<u32>,
    pub reach: Option<Reach>,
}

impl Access {
    /// Whether it starts at an offset that follows from counters and from what is fixed.
    pub(crate) fn has_formula(&self, symbols: &Symbols) -> bool {
        self.extent.as_ref().is_some_and(|extent| !symbols.follows_data(&extent.offset))
    }

    /// Whether it has a formula but for masks, which keep it in one row: `ring[channel][at & 255]`.
    pub(crate) fn is_confined(&self, symbols: &Symbols) -> bool {
        let Some(Extent { offset, size, .. }) = &self.extent else { return false };
        let (mut column, mut row) = (size.clone(), Interval::ALL.high);
        for (monomial, factor) in offset.terms().filter(|(monomial, _)| !monomial.is_empty()) {
            let term = Poly::term(monomial.to_vec(), factor);
            match *monomial {
                _ if !symbols.follows_data(&term) => row = row.min(factor.abs()),
                [mask]
                    if factor > 0
                        && matches!(
                            symbols[mask].kind,
                            SymbolKind::Wrapped { signed: false, .. }
                        ) =>
                {
                    column = column + term
                }
                _ => return false,
            }
        }
        self.has_formula(symbols)
            || (row < Interval::ALL.high && symbols.range(&column).high <= row)
    }

    /// For two of one base. Different members of an array's elements do not.
    pub fn may_meet(&self, other: &Self) -> bool {
        let are_other_members = || {
            let (a, b) = (self.extent.as_ref()?, other.extent.as_ref()?);
            let step = |it: &Extent| (it.offset.clone() - it.offset.constant_term()).content();
            let step = Some(num_integer::gcd(step(a), step(b))).filter(|&step| step > 0)?;
            let gap = (b.offset.constant_term() - a.offset.constant_term()).rem_euclid(step);
            let is_exact = a.assumed.is_empty() && b.assumed.is_empty();
            Some(is_exact && a.size.as_constant()? <= gap && gap + b.size.as_constant()? <= step)
        };
        self.range.overlaps(other.range) && are_other_members() != Some(true)
    }

    /// Somewhere in `range`, and no more is known.
    pub fn new(base: BaseId, writes: bool, range: Interval) -> Self {
        let (declared, address, extent, operand, reach) = Default::default();
        Self {
            base,
            writes,
            range,
            declared,
            pointee: None,
            tested: false,
            end: None,
            inside: false,
            address,
            extent,
            operand,
            reach,
        }
    }
}

/// An execution touches at most `bytes`, from `start` past the address in the access's operand.
#[derive(Clone, Copy, Debug)]
pub struct Reach {
    /// `None` if the address never changes.
    pub pointer: Option<StmtId>,
    pub start: i128,
    pub bytes: i128,
}

/// The bytes of one execution.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Extent {
    pub offset: Poly,
    pub size: Poly,
    /// All of them are touched, and not just some.
    pub exact: bool,
    /// All of them have been touched once this loop, around the statement, has ended.
    pub filled_by: Option<LoopId>,
    /// Valid if these are at least 0 at the region's entry: no index wraps round.
    pub assumed: Vec<Poly>,
    /// Some of what holds whenever they are touched.
    pub conditions: Vec<Condition>,
}

impl Extent {
    pub(crate) fn at_most(offset: Poly, size: Poly) -> Self {
        let (assumed, conditions) = Default::default();
        Self { offset, size, exact: false, filled_by: None, assumed, conditions }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    /// The pointer is fixed, and the memory outlasts the region.
    Outside,
    /// The pointer is fixed, and the variable is declared inside the loop.
    Scoped,
    /// Allocated anew by the unit that uses it. If it may alias itself, it leads to many such blocks.
    Fresh,
    /// The pointer changes in ways that are not known.
    Varying,
}

#[derive(Clone)]
pub struct Base {
    pub name: String,
    pub lifetime: Lifetime,
    /// An inner loop in each iteration of which a scoped variable is new.
    pub declared_in: Option<LoopId>,
    /// What computes the pointer, if it changes.
    pub pointer: Option<StmtId>,
    /// How far it is from the start of its object, whichever that is.
    pub offset_in_object: Option<i128>,
    /// Set if the pointer is the start of a whole object.
    pub identified: bool,
    /// The size of that object.
    pub size: Option<u64>,
    /// The bytes between the rows, planes and so on of its declared type, the largest first.
    pub strides: Vec<i128>,
    /// That many bytes are there to be read. A block of the heap may be null, or freed.
    pub is_variable: bool,
    /// The ranges of its accesses are cut down to the objects that it may lead into.
    pub is_bounded: bool,
    /// Code outside the region's statements may read what they write.
    pub read_elsewhere: bool,
    /// No later entry to the region finds the same object.
    pub used_once: bool,
    /// For a pointer that the loop takes from an array of pointers, that load.
    pub loaded_from: Option<Access>,
    pub promises: Vec<(Promised, Interval)>,
    /// Its declaration or a hint says that accesses stay between the pointer and so many bytes from it.
    pub length: Option<SymbolId>,
    /// The bytes that were allocated for it, where only a run knows them.
    pub allocated: Option<SymbolId>,
}

/// What a hint says of some bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Promised {
    /// No unit reads what another wrote, and nothing after the region does.
    Scratch,
    /// No unit overwrites what an earlier one wrote or read.
    Fifo,
}

impl Base {
    pub(crate) fn readable_size(&self) -> Option<u64> {
        self.size.filter(|_| self.is_variable)
    }

    /// Whether the pointer is known at the region's entry.
    pub fn is_fixed(&self) -> bool {
        matches!(self.lifetime, Lifetime::Outside | Lifetime::Scoped)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitKind {
    /// Taken in the unit whose number is known at the entry.
    Counted,
    /// The loop's count rests on it, though that cannot be computed at the entry.
    Bounding,
    /// Leads to `abort`.
    Abort,
    /// Taken only when an output call fails or a signal has come. Going on is what the program does
    /// otherwise.
    OutputFailure,
    /// Taken only when there is no memory for a new block. Units after it may have allocated.
    AllocationFailure,
    /// The same, for a size that a larger machine would have had. Later units cannot rely on it.
    OutOfMemory,
    Other,
}

impl ExitKind {
    pub(crate) fn is_of_allocation(self) -> bool {
        matches!(self, Self::AllocationFailure | Self::OutOfMemory)
    }
}

#[derive(Clone)]
pub struct Exit {
    /// A branch of the outermost loop itself, not of an inner one.
    pub branch: StmtId,
    pub kind: ExitKind,
    /// The rest of the unit runs after it, on what the unit has written so far.
    pub finishes: bool,
    /// What the code after the exit uses.
    pub values: Vec<StmtId>,
}

impl Exit {
    /// Whether the loop's count rests on it.
    pub(crate) fn is_counted(&self) -> bool {
        matches!(self.kind, ExitKind::Counted | ExitKind::Bounding)
    }
}

impl Region {
    pub const FARTHEST_LEARNED_END: i128 = 1 << 28;

    /// Whether it is a sequence of nests, which the lifter presents as a loop of one iteration.
    pub fn is_sequence(&self) -> bool {
        self.symbols[self.loops[OUTER].counter].range.high == 0
    }

    /// Whether undoing a call of the heap only loses blocks that its own unit has allocated.
    pub(crate) fn only_leaks(&self, call: StmtId) -> bool {
        let mut writes = self.statements[call].accesses.iter().filter(|access| access.writes);
        writes.all(|access| self.bases[access.base].lifetime == Lifetime::Fresh)
    }

    pub fn stays_on_caller(&self, statement: StmtId) -> bool {
        let effect = self.statements[statement].effect;
        effect.device().map_or(effect.is_external(), |id| self.devices[id].core == Some(0))
    }

    /// Those that `statements` use.
    pub fn devices_of(&self, statements: impl IntoIterator<Item = StmtId>) -> Vec<&Device> {
        let used = statements.into_iter().filter_map(|id| self.statements[id].effect.device());
        BTreeSet::from_iter(used).into_iter().map(|id| &self.devices[id]).collect()
    }

    /// The most units in a batch, if it has devices.
    pub fn device_batch(&self) -> Option<u32> {
        self.devices_of(self.statements.keys()).iter().map(|device| device.batch).min()
    }

    /// Whether one of its calls may come to a cold path.
    pub fn may_bail_out(&self) -> bool {
        self.statements.values().any(|statement| statement.bails_out)
    }

    /// The statements that check an assumption, and give up their batch if it fails.
    pub fn tests(&self) -> impl Iterator<Item = StmtId> + '_ {
        self.statements.keys().filter(|&id| {
            let statement = &self.statements[id];
            statement.bails_out
                || statement.accesses.iter().any(|it| it.tested)
                || self.limited_loops().any(|(_, test)| test == id)
        })
    }

    pub fn limited_loops(&self) -> impl Iterator<Item = (LoopId, StmtId)> + '_ {
        self.trip_limit.iter().flat_map(|limit| limit.loops.iter().copied())
    }

    /// Whether an exit may come after some of `statements` in a unit, and before others.
    pub(crate) fn may_be_left_between(&self, statements: &[StmtId]) -> bool {
        let interrupts = |exit: StmtId| {
            statements.iter().any(|&own| self.may_precede(own, exit))
                && statements.iter().any(|&own| self.may_precede(exit, own))
        };
        // An exit from an inner loop is seen only after that loop.
        let is_broken_off = |&own: &StmtId| {
            self.enclosing(self.loop_of(own)).any(|id| id != OUTER && self.loops[id].leaves)
        };
        self.exits.values().any(|exit| interrupts(exit.branch))
            || statements.iter().any(is_broken_off)
    }

    /// Whether equal offsets from it, within one unit, are the same bytes.
    pub(crate) fn is_anchored(&self, base: BaseId) -> bool {
        self.bases[base].lifetime != Lifetime::Varying && !self.may_alias.contains(&(base, base))
    }

    pub fn written_bases(&self) -> BTreeSet<BaseId> {
        let accesses = self.statements.values().flat_map(|statement| &statement.accesses);
        accesses.filter(|it| it.writes).map(|it| it.base).collect()
    }

    pub fn may_alias_any(&self, base: BaseId, others: &BTreeSet<BaseId>) -> bool {
        (self.may_alias.iter())
            .any(|&(a, b)| (a == base && others.contains(&b)) || (b == base && others.contains(&a)))
    }

    pub fn loop_of(&self, statement: StmtId) -> LoopId {
        self.blocks[self.statements[statement].block].within
    }

    /// `innermost` and the loops around it, inside out.
    pub fn enclosing(&self, innermost: LoopId) -> impl Iterator<Item = LoopId> + '_ {
        std::iter::successors(Some(innermost), |&id| self.loops[id].parent)
    }

    /// The same, outside in.
    pub fn nest(&self, innermost: LoopId) -> Vec<LoopId> {
        let mut nest: Vec<LoopId> = self.enclosing(innermost).collect();
        nest.reverse();
        nest
    }

    /// Of that nest.
    pub fn counters(&self, innermost: LoopId) -> Vec<SymbolId> {
        self.nest(innermost).into_iter().map(|id| self.loops[id].counter).collect()
    }

    pub fn encloses(&self, outer: LoopId, inner: LoopId) -> bool {
        self.enclosing(inner).any(|id| id == outer)
    }

    /// The innermost loop around both.
    pub fn common_loop(&self, a: StmtId, b: StmtId) -> LoopId {
        let other = self.loop_of(b);
        self.enclosing(self.loop_of(a)).find(|&id| self.encloses(id, other)).unwrap_or(OUTER)
    }

    /// Whether an execution of `a` can come before one of `b` in the same unit.
    pub fn may_precede(&self, a: StmtId, b: StmtId) -> bool {
        self.statements[a].position < self.statements[b].position || self.common_loop(a, b) != OUTER
    }

    pub fn frequency(&self, statement: StmtId) -> f64 {
        self.blocks[self.statements[statement].block].frequency
    }

    /// Estimated nanoseconds per unit.
    pub fn weight(&self, statement: StmtId) -> f64 {
        self.statements[statement].cost * self.frequency(statement)
    }

    /// Of a loop with all that is inside it.
    pub fn weight_of(&self, of: LoopId) -> f64 {
        let inside = self.statements.keys().filter(|&id| self.encloses(of, self.loop_of(id)));
        inside.map(|id| self.weight(id)).sum()
    }

    /// Whether an inner loop is left only by the test at the end of its last block.
    pub fn ends_at_latch(&self, of: LoopId) -> bool {
        let mut own = self.blocks.iter().filter(|(_, block)| block.within == of);
        let (header, latch) = (own.next(), own.next_back());
        let Some(((_, header), (latch, _))) = header.zip(latch.or(header)) else { return false };
        let is_inside = |&&branch: &&StmtId| self.encloses(of, self.loop_of(branch));
        // An earlier way out decides whether the last block runs, and only through it the first.
        let tests = header.controls.iter().chain(&self.blocks[latch].controls).filter(is_inside);
        let tests: BTreeSet<BlockId> = tests.map(|&branch| self.statements[branch].block).collect();
        !self.loops[of].leaves && tests.into_iter().eq([latch])
    }

    /// The branches that a task must follow to be there whenever `statement` runs.
    pub fn controls(&self, statement: StmtId) -> &[StmtId] {
        &self.blocks[self.statements[statement].block].controls
    }

    /// Everything that a task needs in order to run `statement` itself.
    pub fn inputs(&self, statement: StmtId) -> impl Iterator<Item = StmtId> + '_ {
        let Statement { operands, sources, .. } = &self.statements[statement];
        let paths = sources.iter().flat_map(|&block| &self.blocks[block].controls);
        operands.iter().chain(self.controls(statement)).chain(paths).copied()
    }
}
