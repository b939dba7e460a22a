//! From a loop of the program to a [`Region`].
//!
//! The program itself is left alone. The loop is copied into a function of its own, the *region
//! function*, which is brought into a normal form and then described:
//!
//! ```text
//! entry:   values that are fixed and safe to compute
//! early:   loads that the loop never changes, each after the `kpn.require` that makes it safe
//! header:  kpn.state(the carried values)
//!          ... callees inlined; nothing opaque; only the outermost loop has exits ...
//! exits:   may finish the iteration, store the results, and return the host's exit number
//! ```

mod accesses;
mod affine;
mod arrays;
mod asserts;
mod bases;
mod boundary;
mod captures;
mod choices;
mod clobbers;
mod containers;
mod control;
mod counts;
mod declared;
pub mod devices;
mod divisions;
mod drained;
mod errno;
mod evaluate;
pub mod exceptions;
mod exits;
mod expectations;
mod hoist;
mod inline;
mod latches;
mod library;
mod licm;
mod lifetimes;
pub mod marker;
mod mirrors;
mod modes;
mod neon;
mod once;
mod origins;
mod outline;
mod paths;
mod pointees;
mod polls;
mod promises;
pub mod reductions;
mod reloads;
mod resumptions;
mod rounding;
mod rounding_mode;
mod side_exits;
mod sizes;
mod stand_ins;
mod statements;
mod steady;
mod surroundings;

pub use boundary::{Boundary, DECLINED, RESUME, unit_start};
pub use hoist::is_early_read;
pub use mirrors::reads_mirror;
pub use once::lift_sequence;
pub use rounding::may_round_by_inlining;
pub use steady::Spot;

use crate::llvm::{Analyses, Block, Function, Location, Loop, Opcode, Value};
use crate::program::effects::{Opaque, OpaqueKind};
use crate::program::inlined_size::InlinedSize;
use crate::program::libc::Stream;
use crate::program::points_to::Targets;
use crate::program::{Program, flow};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use kpn_network::{AddressId, BaseId, BlockId, ExitId, Region, StmtId, SymbolId};
use std::collections::HashMap;

/// The instructions that one lift may look at, and what it is for.
#[derive(Default)]
pub struct LiftRequest {
    most: usize,
    pub used: usize,
    /// With more, it would have inlined more.
    pub fell_short: bool,
    /// If this is set, the lift is a trial: it notes obstacles here, and goes on as if they were gone.
    pub overlooked: Option<Vec<Obstacle>>,
    /// A loop is refused if most of its time is past side exits.
    pub needs_gain: bool,
    /// If this is set, devices are guessed, and the region is described as if hints named them.
    pub proposes: Option<devices::Caution>,
    pub proposal: Option<devices::Proposal>,
    /// The region function is to be audited.
    pub is_audited: bool,
    pub variant: Variant,
    /// The others that would describe the loop differently.
    pub alternatives: Vec<Variant>,
    /// Those that would only take exits away.
    pub with_fewer_exits: Vec<Variant>,
}

/// Which paths are taken to be cold, and where the region may be entered.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Variant {
    #[default]
    Usual,
    /// Also any change to the [`modes`] that the loop stores, and rare exits that depend on a mode.
    FixedModes,
    /// Not the growth of a list, which is then no exit for other work to run ahead of.
    GrowingLists,
    /// As usual, but the region is entered only at the loop's start.
    Whole,
}

impl LiftRequest {
    pub fn new(most: usize) -> Self {
        Self { most, ..Self::default() }
    }

    fn overlook(&mut self, check: Result<(), Obstacle>) -> Result<(), Obstacle> {
        let Some(overlooked) = &mut self.overlooked else { return check };
        overlooked.extend(check.err());
        Ok(())
    }
}

/// Why a loop cannot be described.
#[derive(Clone)]
pub enum Obstacle {
    /// Most iterations would have to drain the network for this.
    Opaque(Opaque),
    /// This share of the loop's time is past side exits, and most of that past this one.
    SideExits(Opaque, f64),
    /// Jumps into the middle of a loop, or to computed labels.
    Unstructured,
    /// The stream of this call is not the same in every iteration.
    ChangingStream(Option<Location>),
    TooLarge,
    /// Its own instructions are more than its [`LiftRequest`].
    OverBudget,
    /// How the plain build rounds this sum depends on how its loop is entered.
    Rounding(Option<Location>),
    /// Whether this operation runs on NEON, which rounds differently, depends on the code around it.
    Neon(Option<Location>),
    /// A pragma lets the vectoriser reorder the floating-point operations of this loop.
    Reordering(Option<Location>),
    /// The vectoriser may replace this call by one into a vector library.
    VectorLibrary(Option<Location>),
    /// Link-time inlining may bring this call of libm a constant, and LLVM would then rewrite it.
    Folding(Option<Location>),
    /// This access goes through a changing pointer that may be the address of `errno`.
    MayBeErrno {
        at: Option<Location>,
        is_set_by_libm: bool,
    },
    /// Its large variables could no longer share stack space.
    LargeVariables,
    /// Once its callees are inlined, it never repeats.
    NotALoop,
}

impl Obstacle {
    fn of_the_stack(instruction: Value) -> Self {
        Self::Opaque(Opaque { kind: OpaqueKind::Stack, at: instruction.location() })
    }
}

/// An exit of the region function's loop.
pub struct Exit {
    pub block: Block,
    /// How many whole units come before it, as a value in front of the loop.
    pub units_before: Option<Value>,
}

/// The bytes of an access: the product of `factors`, from `start` past `pointer`.
pub struct Address {
    pub pointer: Value,
    pub start: i128,
    pub factors: Vec<Value>,
}

/// A region function, and where each part of its [`Region`] is found in it.
pub struct Lifted {
    pub function: Function,
    pub boundary: Boundary,
    pub blocks: PrimaryMap<BlockId, Block>,
    /// Where the paths from a block meet again in the same unit, if they do.
    pub joins: HashMap<Block, Block>,
    /// Snapshots, which the analysis adds later, are not here.
    pub instructions: PrimaryMap<StmtId, Value>,
    pub statements: HashMap<Value, StmtId>,
    /// `None` for memory that only a callee has a pointer to.
    pub roots: SecondaryMap<BaseId, Option<Value>>,
    /// Where each base may lead.
    pub targets: PrimaryMap<BaseId, Targets>,
    /// What the hints for [`Region::cuts`] are called.
    pub cuts: Vec<String>,
    /// The opaque symbols that are fixed while the region runs.
    pub symbols: HashMap<SymbolId, Value>,
    pub exits: PrimaryMap<ExitId, Exit>,
    pub streams: Vec<(StmtId, Stream)>,
    pub addresses: PrimaryMap<AddressId, Address>,
    /// The functions that its calls may bail out in, each with the first blocks of its cold paths.
    pub cold_paths: Vec<(Function, Vec<Block>)>,
    pub choices: choices::Choices,
    pub steadiness: steady::Steadiness,
    /// Those of [`Region::reductions`].
    pub reductions: Vec<reductions::Reduction>,
    /// The arrays that leave the program, if a *standalone* network takes the place of the loop.
    pub removed: Vec<Value>,
    /// A side exit that may be common, although the estimates take it to be rare.
    pub likely_stop: Option<Opaque>,
    /// The labels of hints whose pointers have several sources, so that they do not apply.
    pub unused_hints: Vec<String>,
}

impl Lifted {
    pub fn stands_alone(&self) -> bool {
        !self.removed.is_empty()
    }

    pub fn removed_bytes(&self) -> u64 {
        let types = self.removed.iter().filter_map(|array| array.held_type());
        types.map(|ty| self.function.module().size_of(ty)).sum()
    }

    /// Whether the exit is one that the lifter has made, after which the host's loop may go on.
    pub fn resumes_after(&self, exit: ExitId) -> bool {
        let is_resume = |code: Value| code.as_int() == Some(RESUME);
        let ahead = flow::reachable([self.exits[exit].block], Block::successors);
        let code_of = |end: Block| Some(end.terminator()).filter(|it| it.is(Opcode::LLVMRet));
        let leads_to_resume = |code: Value| match code.is(Opcode::LLVMPHI) {
            true => code.incoming().into_iter().any(|it| is_resume(it.0) && ahead.contains(&it.1)),
            false => is_resume(code),
        };
        ahead.iter().filter_map(|&it| code_of(it)).any(|it| leads_to_resume(it.operand(0)))
    }

    pub fn header(&self) -> Block {
        *self.blocks.values().next().expect("a loop has a header")
    }
}

/// `analyses` are those of the function that holds the loop. The caller erases whatever functions
/// this adds to the module, unless it wants them.
pub fn lift(
    program: &Program,
    analyses: &Analyses,
    of: Loop,
    request: &mut LiftRequest,
) -> Result<(Lifted, Region), Obstacle> {
    outline::check_movable(analyses, of)?;
    let inlined_size = InlinedSize::of(program, analyses, &of.blocks(), &flow::latches(of));
    let may_lift_it =
        request.overlooked.is_some() || request.proposes.is_some() || !program.devices.is_empty();
    if let Some(opaque) = inlined_size.obstacle.filter(|_| !may_lift_it) {
        return Err(Obstacle::Opaque(opaque));
    }
    request.overlook(rounding::check(program, analyses, of))?;
    let limit = inline::limit(of.instructions().count(), inlined_size.instructions, request)?;
    let (function, mut boundary) = outline::outline(program, analyses, of, request)?;
    latches::merge(function)?;
    inline::flatten(program, function, &boundary, limit)?;
    request.used += function.instructions().count();
    if !boundary.is_sequence {
        containers::promote(function, &boundary);
    }
    asserts::drop_if_promised(function, &boundary)?;
    request.overlook(neon::check(function))?;
    arrays::hoist(function)?;
    library::admit(program, function, &boundary, request.variant)?;
    exceptions::drop_needless_edges(program, function)?;
    devices::assign(program, function, &mut boundary, request)?;
    rounding_mode::set_only_if_changed(function);
    let modes = if boundary.is_sequence { Vec::new() } else { modes::find(program, function) };
    boundary.has_fixed_modes = request.variant == Variant::FixedModes;
    if boundary.has_fixed_modes {
        modes::set_only_if_changed(function, &modes);
    }
    if let Some(overlooked) = &mut request.overlooked {
        overlooked.extend(stand_ins::insert(program, function, &boundary)?);
    }
    let remainder = side_exits::add(program, function, &mut boundary, request)?;
    if request.is_audited && !boundary.is_sequence {
        resumptions::add(program, function, &boundary)?;
    }
    function.optimise("loop-simplify");
    region_loop(function).map(|(_analyses, of)| rounding_mode::ask_in_front(of))?;
    hoist::invariants(program, function, &boundary)?;
    let fixed_exits = expectations::fixed_exits(function);
    if !modes.is_empty() {
        request.alternatives.push(Variant::FixedModes);
    } else if !fixed_exits.is_empty() {
        request.with_fewer_exits.push(Variant::FixedModes);
    }
    if boundary.has_fixed_modes {
        fixed_exits.into_iter().for_each(|(from, to)| expectations::expect_to_stay(from, to));
    }
    expectations::settle(function)?;
    counts::merge_twins(function);
    licm::hoist_loads(program, function, &boundary)?;
    let finishing = remainder.finishing(function)?;
    if !boundary.is_sequence {
        let mirrored = mirrors::sink(program, function, &boundary)?;
        reductions::add_partial_results(function)?;
        mirrored.iter().for_each(mirrors::Mirrored::store_after_each_unit);
    }
    exits::normalise(program, function)?;
    counts::expose(function)?;
    if boundary.is_sequence {
        reloads::untie_rows(program, function, &boundary)?;
    }
    exits::forget_assumptions(function);
    function.optimise("lcssa");
    divisions::hide(function)?;
    once::reveal(function);
    let (mut lifted, mut region) =
        statements::describe(program, of, function, boundary, &finishing, request)?;
    region.drained_share = remainder.drained.as_ref().map_or(0.0, |it| it.share);
    lifted.likely_stop = remainder.drained.filter(|it| it.may_be_common).map(|it| it.cause);
    if request.overlooked.is_some() {
        stand_ins::describe(&lifted, &mut region);
    }
    Ok((lifted, region))
}

/// The loop of a region function.
fn region_loop(function: Function) -> Result<(Analyses, Loop), Obstacle> {
    let analyses = Analyses::of(function);
    let found = marker::find(function, marker::STATE)
        .first()
        .and_then(|state| analyses.loop_at(state.block()?));
    Ok((analyses, found.ok_or(Obstacle::NotALoop)?))
}
