//! Builds the records of `runtime/scout/abi.h`.

use crate::emit::runtime;
use crate::llvm::{Builder, Function, Module, Type, Value};
use kpn_abi::{KPN_LOOP_FORCED, KPN_MOST_BRANCHES, record, words};

pub const ASK: &str = "kpn1_scout_ask";
pub const UNIT: &str = "kpn1_scout_unit";
pub const QUIT: &str = "kpn1_scout_quit";
pub const SECTION: &str = "kpn1_scout_section";
pub const READ: &str = "kpn1_scout_read";
pub const WRITE: &str = "kpn1_scout_write";
pub const READ_STUB: &str = "kpn1_scout_read_stub";
pub const WRITE_STUB: &str = "kpn1_scout_write_stub";
pub const UNTRACKED: &str = "kpn1_scout_untracked";
const MODE: &str = "kpn1_scout_mode";

const KNOWN_WAYS: &str = "kpn1_scout_known_ways";
pub const MOST_BRANCHES: u64 = KPN_MOST_BRANCHES as u64;

/// A section takes its frame and its own `kpn_section`.
pub fn section_type(module: Module) -> Type {
    module.void().function(&[module.pointer(), module.pointer()])
}

pub struct Section {
    pub run: Function,
    pub tracked: Function,
    pub input_bytes: u64,
    pub output_bytes: u64,
    pub line: u32,
}

impl Section {
    /// To be [filled](Self::fill) once there is a tracked copy.
    pub fn reserve(module: Module) -> Value {
        let words = module.pointer().array(words!(kpn_section) as u64);
        module.add_variable("kpn.section", words.zero()).read_only_if(true)
    }

    pub fn fill(&self, variable: Value) {
        let module = self.run.module();
        let words = record!(kpn_section {
            run: self.run.value(),
            tracked: self.tracked.value(),
            input_bytes: module.number_as_pointer(self.input_bytes as i64),
            output_bytes: module.number_as_pointer(self.output_bytes as i64),
            line: module.number_as_pointer(self.line.into()),
        });
        variable.set_initializer(module.pointer().constant_array(&words));
    }
}

/// A `kpn_loop`.
pub struct Loop {
    pub body: Value,
    pub is_forced: bool,
    pub most_bytes: u64,
    pub place: String,
}

impl Loop {
    pub fn add_to(&self, module: Module) -> Value {
        let flags = if self.is_forced { KPN_LOOP_FORCED } else { 0 };
        let mut words = Vec::from(record!(kpn_loop {
            body: self.body,
            network_token: network_token(module).unwrap_or(module.pointer().zero()),
            flags: module.number_as_pointer(flags.into()),
            most_bytes: module.number_as_pointer(self.most_bytes as i64),
            place: module.add_text(&self.place),
            ..
        }));
        words.resize(words!(kpn_loop), module.pointer().zero());
        module.add_variable("kpn.loop", module.pointer().constant_array(&words)).aligned(8)
    }
}

fn mode(builder: &Builder) -> Value {
    let byte = builder.module.int(8);
    builder.load(byte, builder.module.declare_variable(MODE, byte))
}

pub fn is_open(builder: &Builder) -> Value {
    builder.is_not_zero(mode(builder))
}

/// The mode, whose two low bits select both ways of a branch while the scout guesses.
pub fn guessing_mask(builder: &Builder) -> Value {
    mode(builder)
}

pub fn is_test_of_mode(condition: Value) -> bool {
    let operand = |value: Value| value.operands().first().copied();
    std::iter::successors(Some(condition), |&it| operand(it)).take(4).any(is_mode)
}

pub fn is_mode(value: Value) -> bool {
    value.is_variable() && value.name() == MODE
}

pub fn known_ways(builder: &Builder, branch: u64) -> Value {
    let all =
        builder.module.declare_variable(KNOWN_WAYS, builder.module.int(8).array(MOST_BRANCHES));
    builder.at(all, branch)
}

/// The name of a function or variable of the runtime for networks, which may end in its digest.
pub fn is_named(global: Value, name: &str) -> bool {
    global.name().split('.').next() == Some(name)
}

fn network_token(module: Module) -> Option<Value> {
    let linked = || module.variables().into_iter().find(|&it| is_named(it, "kpn1_token"));
    runtime::assembled_variable(module, "kpn1_token").or_else(linked)
}
