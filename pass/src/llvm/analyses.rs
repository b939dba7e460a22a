//! Loops, dominators and scalar evolution of one function.

use super::{Block, Function, Location, Value, ffi, non_null};
use kpn_network::Interval;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Loop(ffi::Opaque);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Scev(ffi::Opaque);

/// In the order of `kpn_scev_kind`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScevKind {
    Constant,
    Unknown,
    Truncate,
    ZeroExtend,
    SignExtend,
    Add,
    Multiply,
    UnsignedDivide,
    Recurrence,
    SignedMin,
    SignedMax,
    UnsignedMin,
    UnsignedMax,
    Other,
}

pub struct Analyses {
    workshop: ffi::Opaque,
    function: Function,
    loops: ffi::Opaque,
    dominators: ffi::Opaque,
}

impl Drop for Analyses {
    fn drop(&mut self) {
        unsafe { ffi::kpn_workshop_free(self.workshop) }
    }
}

impl Analyses {
    pub fn of(function: Function) -> Self {
        let workshop = unsafe { ffi::kpn_workshop_new() };
        let (loops, dominators) = unsafe {
            (ffi::kpn_loop_info(workshop, function.0), ffi::kpn_dominators(workshop, function.0))
        };
        Self { workshop, function, loops, dominators }
    }

    /// The innermost loop around `block`.
    pub fn loop_for(&self, block: Block) -> Option<Loop> {
        non_null(unsafe { ffi::kpn_loop_for(self.loops, block.0) }).map(Loop)
    }

    /// The loop that `block` heads.
    pub fn loop_at(&self, block: Block) -> Option<Loop> {
        self.loop_for(block).filter(|found| found.header() == block)
    }

    pub fn dominates(&self, a: Block, b: Block) -> bool {
        unsafe { ffi::kpn_dominates(self.dominators, a.0, b.0) }
    }

    pub fn immediate_dominator(&self, block: Block) -> Option<Block> {
        non_null(unsafe { ffi::kpn_immediate_dominator(self.dominators, block.0) }).map(Block)
    }

    fn evolution(&self) -> ffi::Opaque {
        unsafe { ffi::kpn_evolution(self.workshop, self.function.0) }
    }

    /// `value` as seen from inside `scope`; `None` unless it is an integer or a pointer.
    pub fn scev(&self, value: Value, scope: Option<Loop>) -> Option<Scev> {
        let scope = scope.map_or(std::ptr::null_mut(), |scope| scope.0);
        non_null(unsafe { ffi::kpn_scev(self.evolution(), value.0, scope) }).map(Scev)
    }

    /// `None` for pointers with different bases.
    pub fn minus(&self, a: Scev, b: Scev) -> Option<Scev> {
        non_null(unsafe { ffi::kpn_scev_minus(self.evolution(), a.0, b.0) }).map(Scev)
    }

    /// `scev` with what the branches on the way into `by` say of it.
    pub fn guarded(&self, scev: Scev, by: Loop) -> Scev {
        Scev(unsafe { ffi::kpn_scev_guarded(self.evolution(), scev.0, by.0) })
    }

    /// The back edges that are taken before the loop is left from `exiting`, if no other exit is.
    pub fn exit_count(&self, of: Loop, exiting: Block) -> Option<Scev> {
        non_null(unsafe { ffi::kpn_exit_count(self.evolution(), of.0, exiting.0) }).map(Scev)
    }

    pub fn most_backedges(&self, of: Loop) -> Option<Scev> {
        non_null(unsafe { ffi::kpn_most_backedges(self.evolution(), of.0, false) }).map(Scev)
    }

    pub fn constant_most_backedges(&self, of: Loop) -> i128 {
        let most = non_null(unsafe { ffi::kpn_most_backedges(self.evolution(), of.0, true) });
        most.map_or(Interval::ALL, |most| self.range(Scev(most), false)).high
    }

    pub fn bits(&self, scev: Scev) -> u32 {
        unsafe { ffi::kpn_scev_bits(self.evolution(), scev.0) }
    }

    pub fn range(&self, scev: Scev, signed: bool) -> Interval {
        if self.bits(scev) > 64 {
            return Interval::ALL;
        }
        let mut ends = [0; 2];
        unsafe { ffi::kpn_scev_range(self.evolution(), scev.0, signed, &mut ends) };
        let [low, high] =
            ends.map(|end| if signed { i128::from(end) } else { i128::from(end as u64) });
        Interval::new(low, high)
    }

    /// The signed values that an integer can have anywhere.
    pub fn value_range(&self, value: Value) -> Interval {
        let within = value.block().and_then(|block| self.loop_for(block));
        self.scev(value, within).map_or(Interval::ALL, |scev| self.range(scev, true))
    }

    /// Emits code for `scev`, unless that could trap.
    pub fn expand(&self, scev: Scev, before: Value) -> Option<Value> {
        non_null(unsafe { ffi::kpn_scev_expand(self.evolution(), scev.0, before.0) }).map(Value)
    }
}

impl Loop {
    /// It stays with the loop through inlining, as a pragma does.
    pub fn add_property(self, name: &str) {
        unsafe { ffi::kpn_loop_add_property(self.0, super::c_string(name).as_ptr()) }
    }

    pub fn properties(self) -> Vec<String> {
        let list = |sink, to| unsafe { ffi::kpn_loop_properties(self.0, sink, to) };
        super::collect_text(list).1.lines().map(String::from).collect()
    }

    pub fn header(self) -> Block {
        Block(unsafe { ffi::kpn_loop_header(self.0) })
    }

    pub fn parent(self) -> Option<Loop> {
        non_null(unsafe { ffi::kpn_loop_parent(self.0) }).map(Loop)
    }

    pub fn contains(self, block: Block) -> bool {
        unsafe { ffi::kpn_loop_contains(self.0, block.0) }
    }

    pub fn defines(self, value: Value) -> bool {
        value.block().is_some_and(|block| self.contains(block))
    }

    /// The header first, and each block after those that dominate it.
    pub fn blocks(self) -> Vec<Block> {
        let mut count = 0;
        let first = unsafe { ffi::kpn_loop_blocks(self.0, &mut count) };
        unsafe { std::slice::from_raw_parts(first, count) }
            .iter()
            .map(|&block| Block(block))
            .collect()
    }

    pub fn instructions(self) -> impl Iterator<Item = Value> {
        self.blocks().into_iter().flat_map(Block::instructions)
    }

    /// The edges that leave it, each pair of blocks once.
    pub fn exits(self) -> Vec<(Block, Block)> {
        let mut exits = Vec::new();
        for from in self.blocks() {
            for to in from.successors() {
                if !self.contains(to) && !exits.contains(&(from, to)) {
                    exits.push((from, to));
                }
            }
        }
        exits
    }

    /// The vectoriser has made it, or has left it to finish what it made.
    pub fn is_vectorised(self) -> bool {
        unsafe { ffi::kpn_loop_is_vectorised(self.0) }
    }

    /// A pragma lets the vectoriser reorder its floating-point operations.
    pub fn allows_reordering(self) -> bool {
        unsafe { ffi::kpn_loop_allows_reordering(self.0) }
    }

    pub fn location(self) -> Option<Location> {
        non_null(unsafe { ffi::kpn_loop_location(self.0) }).map(Location)
    }
}

impl Scev {
    pub fn kind(self) -> ScevKind {
        use ScevKind::*;
        const KINDS: [ScevKind; 13] = [
            Constant,
            Unknown,
            Truncate,
            ZeroExtend,
            SignExtend,
            Add,
            Multiply,
            UnsignedDivide,
            Recurrence,
            SignedMin,
            SignedMax,
            UnsignedMin,
            UnsignedMax,
        ];
        KINDS.get(unsafe { ffi::kpn_scev_kind(self.0) } as usize).copied().unwrap_or(Other)
    }

    pub fn operands(self) -> Vec<Scev> {
        (0..)
            .map_while(|index| non_null(unsafe { ffi::kpn_scev_operand(self.0, index) }))
            .map(Scev)
            .collect()
    }

    /// What an `Unknown` stands for.
    pub fn value(self) -> Option<Value> {
        non_null(unsafe { ffi::kpn_scev_value(self.0) }).map(Value)
    }

    /// The loop in which a `Recurrence` steps.
    pub fn recurs_in(self) -> Option<Loop> {
        non_null(unsafe { ffi::kpn_scev_loop(self.0) }).map(Loop)
    }

    pub fn never_wraps(self, signed: bool) -> bool {
        unsafe { ffi::kpn_scev_no_wrap(self.0, signed) }
    }
}
