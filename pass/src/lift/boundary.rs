//! Finds what passes between a loop and the function around it, its *host*.

use super::lifetimes::{LiveRange, Scoped};
use super::outline::is_dropped;
use super::{arrays, once};
use crate::edit::Layout;
use crate::hints::marks::{self, Promise};
use crate::llvm::{Analyses, Block, Builder, Function, Loop, Opcode, Value};
use crate::program::pointers::is_allocation;
use crate::program::{flow, libc};
use cranelift_entity::PrimaryMap;
use kpn_network::Effect;
use kpn_network::{Device, DeviceId};
use std::collections::HashSet;

/// What a region function returns, besides the host's exits, which count from 1.
pub const RESUME: i64 = 0;
pub const DECLINED: i64 = -1;

/// Expressions in front of the loop are copied to this depth, so that their terms stay visible.
const MOST_SUNK_DEPTH: u32 = 8;

/// How the host and the region function meet. All values and blocks are the host's.
///
/// The function takes `inputs`, then `carried`, then a pointer to the *exchange*: the gate, the
/// fuel, and a place for each of the `results`.
pub struct Boundary {
    pub host: Function,
    pub header: Block,
    /// A unit starts just before this instruction.
    pub start: Value,
    pub inputs: Vec<Value>,
    /// What the loop has computed and still needs at `start`.
    pub carried: Vec<Value>,
    /// Each edge out of the loop, with the values that are needed after it.
    pub exits: Vec<(Block, Block, Vec<Value>)>,
    pub results: Vec<(Value, u64)>,
    pub exchange: Layout,
    /// The inputs that are variables declared inside the loop.
    pub scoped: Vec<Scoped>,
    /// The other inputs whose lifetime starts or ends in it.
    pub straddling: Vec<Value>,
    /// The pointer parameters that the loop keeps no copy of.
    pub borrowed: Vec<u32>,
    /// The blocks that enter the loop.
    pub entries: Vec<Block>,
    /// A test in each iteration would keep the loop from being vectorised.
    pub asks_once: bool,
    /// The host has no loop here, but a sequence of nests. It asks once, at every entry.
    pub is_sequence: bool,
    /// The region relies on the values that the loop starts with. It asks once.
    pub is_whole: bool,
    /// The loop has paths that the region leaves to other code, and that may change its parameters.
    pub has_cold_paths: bool,
    /// One of those is any change to a size or a pointer that comes from the data.
    pub has_fixed_modes: bool,
    pub promises: Vec<Promise>,
    pub devices: PrimaryMap<DeviceId, Device>,
}

impl Boundary {
    pub const GATE: u64 = 0;
    pub const FUEL: u64 = 128;

    pub fn may_read_ahead(&self) -> bool {
        self.promises.iter().any(|promise| promise.kind == kpn_hints::Kind::ReadAhead)
    }

    /// Whether a gate in front of the loop could hand all of it over.
    pub fn can_be_whole(&self) -> bool {
        let is_merged = |it: &Value| it.is(Opcode::LLVMPHI) && it.block() == Some(self.header);
        self.entries.len() == 1
            && self.carried.iter().all(is_merged)
            && self.start == first_statement_of(self.header)
    }

    pub fn offset_of(&self, result: Value) -> u64 {
        self.results.iter().find(|(value, _)| *value == result).expect("a result").1
    }

    /// The host's value for a parameter of the region function.
    pub fn argument(&self, parameter: Value) -> Option<Value> {
        self.inputs.iter().chain(&self.carried).nth(parameter.as_parameter()?.1 as usize).copied()
    }

    /// Hands `values` to the host as its `results`, and returns `code`.
    pub fn leave(&self, builder: &Builder, results: &[Value], values: &[Value], code: i64) {
        let exchange = *builder.block().function().parameters().last().expect("the exchange");
        for (&result, &value) in results.iter().zip(values) {
            builder.store(value, builder.at(exchange, self.offset_of(result)));
        }
        builder.ret(builder.module.int(32).constant(code));
    }
}

/// Also returns the instructions in front of the loop that are to be copied, operands first.
pub(super) fn find(analyses: &Analyses, of: Loop) -> (Boundary, Vec<Value>) {
    let (header, start) = (of.header(), unit_start(analyses, of));
    let host = header.function();
    let mut live_ins =
        LiveIns { analyses, header, inputs: Vec::new(), sunk: Vec::new(), seen: HashSet::new() };
    for instruction in of.instructions().filter(|&instruction| !is_dropped(instruction)) {
        let used = match instruction.is(Opcode::LLVMPHI) {
            true => instruction
                .incoming()
                .into_iter()
                .filter(|&(_, from)| of.contains(from))
                .map(|(value, _)| value)
                .collect(),
            false => instruction.operands(),
        };
        used.into_iter()
            .filter(|&value| !of.defines(value))
            .for_each(|value| live_ins.add(value, 0));
    }
    let unwinding: Vec<(Block, Block)> =
        of.exits().into_iter().filter(|&(_, to)| to.landing_pad().is_some()).collect();
    for &(from, to) in &unwinding {
        let merged = to.phis().into_iter().filter_map(|phi| phi.incoming_from(from));
        merged.filter(|&value| !of.defines(value)).for_each(|value| live_ins.add(value, 0));
    }
    let LiveIns { inputs, sunk, .. } = live_ins;

    let start_block = start.block().expect("an instruction");
    let before_start: HashSet<Value> = start_block
        .instructions()
        .into_iter()
        .take_while(|&instruction| instruction != start)
        .collect();
    let mut exits: Vec<_> =
        of.exits().into_iter().map(|(from, to)| (from, to, Vec::new())).collect();
    let (mut carried, mut results, mut exchange) =
        (Vec::new(), Vec::new(), Layout { bytes: Boundary::FUEL + 8 });
    for value in of.instructions() {
        let live = LiveRange::of(value);
        let is_used_after_start = value
            .users()
            .iter()
            .any(|user| user.block() == Some(start_block) && !before_start.contains(user));
        let is_carried = (value.block() != Some(start_block) || before_start.contains(&value))
            && (is_used_after_start
                || start_block.successors().into_iter().any(|to| live.crosses(start_block, to)));
        carried.extend(is_carried.then_some(value));
        let mut is_result = is_carried;
        for (.., needed) in exits.iter_mut().filter(|(from, to, _)| live.crosses(*from, *to)) {
            needed.push(value);
            is_result = true;
        }
        results.extend(is_result.then(|| (value, exchange.add(host.module(), value.ty()))));
    }

    // The host goes on after its landing pad, and needs all that comes before.
    for (_, to, needed) in
        exits.iter_mut().filter(|(from, to, _)| unwinding.contains(&(*from, *to)))
    {
        for value in to.phis().into_iter().chain(to.landing_pad()) {
            needed.push(value);
            let is_new = results.iter().all(|&(known, _)| known != value);
            results.extend(is_new.then(|| (value, exchange.add(host.module(), value.ty()))));
        }
    }

    let (mut scoped, mut straddling) = (Vec::new(), Vec::new());
    for &input in inputs.iter().filter(|input| {
        input.users().into_iter().any(|user| user.is_lifetime_marker() && of.defines(user))
    }) {
        match Scoped::find(of, (start != first_statement_of(of.header())).then_some(start), input) {
            Some(variable) => scoped.push(variable),
            None => straddling.push(input),
        }
    }
    let is_plain = |instruction: Value| match libc::lookup(instruction) {
        Some(call) => call.effect == Effect::None && !call.sets_errno,
        None => {
            !instruction.has_side_effects() || (instruction.is_access() && !instruction.is_atomic())
        }
    };
    let may_vectorise = of.blocks().into_iter().all(|block| analyses.loop_for(block) == Some(of))
        && exits.len() == 1
        && analyses.most_backedges(of).is_some()
        && of.instructions().all(is_plain);
    let entries: Vec<Block> =
        header.predecessors().into_iter().filter(|&block| !of.contains(block)).collect();
    let asks_once = may_vectorise
        && entries.len() == 1
        && carried.iter().all(|value| value.is(Opcode::LLVMPHI));
    let mut boundary = Boundary {
        host,
        header,
        start,
        inputs,
        carried,
        exits,
        results,
        exchange,
        scoped,
        straddling,
        borrowed: Vec::new(),
        entries,
        asks_once,
        is_sequence: once::is_sequence(of),
        is_whole: false,
        has_cold_paths: false,
        has_fixed_modes: false,
        devices: PrimaryMap::new(),
        promises: marks::of_loop(of),
    };
    if boundary.is_sequence {
        once::hand_back_operands(of, &mut boundary);
    }
    (boundary, sunk)
}

struct LiveIns<'a> {
    analyses: &'a Analyses,
    header: Block,
    inputs: Vec<Value>,
    sunk: Vec<Value>,
    seen: HashSet<Value>,
}

impl LiveIns<'_> {
    fn add(&mut self, value: Value, depth: u32) {
        if !(value.is_instruction() || value.is_argument()) || !self.seen.insert(value) {
            return;
        }
        // An earlier loop may be transformed too, and hands back only the results that it has now.
        let is_in_sight = |block: Block| {
            self.analyses.loop_for(block).is_none_or(|around| around.contains(self.header))
        };
        let is_arithmetic = value.block().is_some_and(is_in_sight)
            && !value.is(Opcode::LLVMPHI)
            && !value.has_side_effects()
            && value.is_speculatable()
            && (value.is(Opcode::LLVMGetElementPtr)
                || (value.ty().int_bits().is_some() && !value.is(Opcode::LLVMFreeze)))
            && value
                .operands()
                .iter()
                .all(|operand| operand.ty().is_pointer() || operand.ty().int_bits().is_some());
        if is_arithmetic && depth < MOST_SUNK_DEPTH {
            value.operands().into_iter().for_each(|operand| self.add(operand, depth + 1));
            self.sunk.push(value);
        } else {
            self.inputs.push(value);
        }
    }
}

/// LLVM rotates `while (read(buffer)) use(buffer);` so that each iteration reads for the next,
/// which makes the buffer state. Starting the unit at that call undoes this.
pub fn unit_start(analyses: &Analyses, of: Loop) -> Value {
    let rotated_call = || {
        let [latch] = flow::latches(of)[..] else { return None };
        let mut tested = latch.terminator().condition().filter(|_| !once::is_sequence(of))?;
        while !tested.is_call() {
            tested = tested
                .operands()
                .into_iter()
                .find(|operand| operand.block() == Some(latch) && !tested.is(Opcode::LLVMPHI))?;
        }
        let in_front = std::iter::successors(analyses.immediate_dominator(of.header()), |&block| {
            analyses.immediate_dominator(block)
        });
        let is_output = libc::lookup(tested).is_some_and(|call| call.effect == Effect::Output);
        // The first iteration has no unit before it, so the same must have been done in front.
        let in_front: Vec<Value> = in_front.take(3).flat_map(Block::instructions).collect();
        let repeats = |own: Value, twin: Value| {
            let mut pairs = own
                .operands()
                .into_iter()
                .zip(twin.operands())
                .skip(own.is(Opcode::LLVMStore).into());
            twin.opcode() == own.opcode()
                && (!own.is_call() || own.called() == twin.called())
                && twin.users().is_empty() == own.users().is_empty()
                && pairs.all(|(own, twin)| of.defines(own) || own == twin)
        };
        let may_write = |it: &Value| {
            (it.is_call() && !libc::is_hint(*it) && it.has_side_effects())
                || it.is(Opcode::LLVMStore)
        };
        let is_repeated = |own: Value| in_front.iter().any(|&twin| repeats(own, twin));
        let has_twin =
            std::iter::successors(Some(tested), |it| it.next()).filter(may_write).all(is_repeated);
        // The buffers may be allocated for the call.
        let before = latch.instructions().into_iter().rev().skip_while(|&it| it != tested).skip(1);
        let start = before.filter(may_write).take_while(|&it| is_allocation(it) && is_repeated(it));
        let has_arrays = of.instructions().any(arrays::is_scope_marker);
        (has_twin
            && !has_arrays
            && tested.block() == Some(latch)
            && tested.has_side_effects()
            && !is_output)
            .then(|| start.last().unwrap_or(tested))
    };
    rotated_call().unwrap_or_else(|| first_statement_of(of.header()))
}

fn first_statement_of(header: Block) -> Value {
    let is_statement =
        |&instruction: &Value| !instruction.is(Opcode::LLVMPHI) && !is_dropped(instruction);
    header.instructions().into_iter().find(is_statement).expect("a block has a terminator")
}
