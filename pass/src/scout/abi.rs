//! Mirrors `runtime/scout/abi.h`.

use crate::llvm::{Builder, Function, Module, Predicate, Type, Value};

pub const ASK: &str = "kpn1_scout_ask";
pub const UNIT: &str = "kpn1_scout_unit";
pub const SECTION: &str = "kpn1_scout_section";
pub const READ: &str = "kpn1_scout_read";
pub const WRITE: &str = "kpn1_scout_write";
pub const READ_STUB: &str = "kpn1_scout_read_stub";
pub const WRITE_STUB: &str = "kpn1_scout_write_stub";
pub const UNTRACKED: &str = "kpn1_scout_untracked";
const MODE: &str = "kpn1_scout_mode";
const MODE_GUESSING: i64 = 2;
const KNOWN_WAYS: &str = "kpn1_scout_known_ways";
pub const MOST_BRANCHES: u64 = 4096;

const LOOP_FORCED: i64 = 1;
const HISTORY_WORDS: usize = 8;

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
    const WORDS: usize = 5;

    /// To be [filled](Self::fill) once there is a tracked copy.
    pub fn reserve(module: Module) -> Value {
        let words = module.pointer().array(Self::WORDS as u64);
        module.add_variable("kpn.section", words.zero()).read_only_if(true)
    }

    pub fn fill(&self, variable: Value) {
        let module = self.run.module();
        let numbers = [self.input_bytes as i64, self.output_bytes as i64, self.line.into()];
        let mut words = vec![self.run.value(), self.tracked.value()];
        words.extend(numbers.map(|number| module.number_as_pointer(number)));
        variable.set_initializer(module.pointer().constant_array(&words));
    }
}

/// A `kpn_loop`.
pub struct Loop {
    pub body: Value,
    
    pub is_forced: bool,
    pub most_bytes: u64,
}

impl Loop {
    pub fn add_to(&self, module: Module) -> Value {
        let flags = if self.is_forced { LOOP_FORCED } else { 0 };
        let numbers = [ flags, self.most_bytes as i64];
        let numbers = numbers.into_iter().chain([0; HISTORY_WORDS]);
        let is_token = |it: &Value| it.name().starts_with("kpn1_token.");
        let token = module.variables().into_iter().find(is_token);
        let mut words = vec![self.body, token.unwrap_or(module.pointer().zero())];
        words.extend(numbers.map(|number| module.number_as_pointer(number)));
        module.add_variable("kpn.loop", module.pointer().constant_array(&words)).aligned(8)
    }
}

fn mode(builder: &Builder) -> Value {
    let mode = builder.module.declare_variable(MODE, builder.module.int(8)).in_each_thread();
    builder.load(builder.module.int(8), builder.intrinsic("llvm.threadlocal.address", &[mode]))
}

pub fn is_open(builder: &Builder) -> Value {
    builder.is_not_zero(mode(builder))
}

pub fn is_guessing(builder: &Builder) -> Value {
    let guessing = builder.module.int(8).constant(MODE_GUESSING);
    builder.compare(Predicate::LLVMIntEQ, mode(builder), guessing)
}

pub fn is_mode(value: Value) -> bool {
    value.is_variable() && value.name() == MODE
}

pub fn known_ways(builder: &Builder, branch: u64) -> Value {
    let all = builder.module.declare_variable(KNOWN_WAYS, builder.module.int(8).array(MOST_BRANCHES));
    builder.at(all, branch)
}
