//! What the functions of libc and LLVM's intrinsics do. One that is not here may do anything.

pub mod admitted;
pub mod files;
mod format;
mod table;

pub use table::{GENERATORS, LOCALISED};

use crate::llvm::{Builtin, Opcode, Place, Value};
use kpn_network::Effect;
use std::ops::Range;

/// The bytes that a call touches from one of its pointers on.
#[derive(Clone)]
pub enum Bytes {
    Fixed(u64),
    Product(Vec<Value>),
    Unbounded,
}

#[derive(Clone)]
pub struct Buffer {
    pub argument: u32,
    pub writes: bool,
    pub bytes: Bytes,
    /// All of the bytes are touched.
    pub exact: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    File(Value),
    Descriptor(Value),
    /// The `FILE *` in the variable of this name.
    Standard(&'static str),
    /// One that is opened later, and may be anything.
    Unknown,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Returns {
    #[default]
    Number,
    /// A pointer into the first argument's object, or null.
    IntoFirst,
    /// New memory, whose size is the product of the arguments.
    Allocation,
    /// New memory that starts out as the first argument's.
    Reallocation,
    /// The address of `errno`.
    Errno,
    /// Memory that belongs to libc.
    Foreign,
    /// A stream that it has opened.
    File,
    /// How many of the items that this argument asks for were transferred.
    Items(u32),
}

/// Where the bytes are that a call took from a `FILE`.
#[derive(Clone, Copy)]
pub enum Delivery {
    /// In the result, as for `getc`.
    Byte,
    /// As for `fread`.
    Items,
    /// As for `fgets`.
    Line,
}

#[derive(Clone)]
pub struct Call {
    call: Value,
    nanoseconds: f64,
    pub effect: Effect,
    pub sets_errno: bool,
    pub buffers: Vec<Buffer>,
    pub stream: Option<Stream>,
    /// The most that an input call takes from its stream.
    pub consumes: Bytes,
    /// Every call that takes a bounded number of bytes from a `FILE` needs one.
    pub delivery: Option<Delivery>,
    pub returns: Returns,
    /// The second buffer is copied to the first, with any pointers in it.
    pub copies: bool,
    /// Its buffers are variables of an arithmetic type, and no text.
    pub touches_numbers: bool,
    /// It writes nothing but this byte.
    pub repeats: Option<Value>,
    /// The arguments that it turns into text, as `%p` does.
    pub prints_addresses: Vec<u32>,
    /// It keeps its state where `initstate` says.
    pub has_movable_state: bool,
    /// It stores a pointer into the first buffer in the second.
    pub stores_end: bool,
    /// LLVM would fold it with other rounding than libm's.
    pub is_inexact: bool,
    pub may_throw: bool,
    /// It keeps a pointer into its first buffer for a later call.
    pub keeps_first: bool,
    /// It calls this argument with pointers to elements of the size in that one.
    pub compares: Option<(u32, u32)>,
    /// It may store the address of new memory where its first argument points.
    pub allocates_into_first: bool,
    /// It fills the memory that the pointer there leads to.
    pub fills_line: bool,
    /// The first of the arguments whose product is the size of what it makes, if they tell.
    first_factor: Option<u32>,
}

/// Intrinsics that inform the optimiser and do nothing.
const HINTS: &[&str] = &[
    "llvm.lifetime.",
    "llvm.dbg.",
    "llvm.assume",
    "llvm.prefetch",
    "llvm.experimental.noalias.scope.decl",
    "llvm.sideeffect",
    "llvm.invariant.",
    "llvm.var.annotation",
];

/// The functions that glibc also has with the suffix `_unlocked`.
const UNLOCKED: &[&str] = &[
    "getc", "fgetc", "getchar", "putc", "fputc", "putchar", "fread", "fwrite", "fgets", "fputs",
    "fflush", "feof", "ferror",
];

/// The names in the table that ISO C leaves to programs, without a suffix for the precision.
const UNRESERVED: &[&str] = &[
    "j0",
    "j1",
    "jn",
    "y0",
    "y1",
    "yn",
    "sincos",
    "random",
    "srandom",
    "rand_r",
    "drand48",
    "lrand48",
    "mrand48",
    "erand48",
    "nrand48",
    "jrand48",
    "srand48",
    "ffs",
    "ffsl",
    "ffsll",
    "lgamma_r",
    "lgammaf_r",
    "lgammal_r",
    "reallocarray",
];

/// On a call that has `nobuiltin` only because kpn keeps LLVM from folding it.
const UNFOLDED: &str = "kpn-unfolded";

/// Keeps LLVM from working out or replacing a call of libm, which stays known here.
pub fn keep_unfolded(call: Value) {
    call.add_to_call(Place::Whole, "nobuiltin");
    call.set_on_call(UNFOLDED, "yes");
}

/// Whether the name means here what it means in libc. Another file may define it otherwise.
fn is_from_library(call: Value, name: &str) -> bool {
    let is_unreserved =
        UNRESERVED.iter().any(|stem| matches!(name.strip_prefix(stem), Some("" | "f" | "l")));
    // glibc's headers declare all of those as unable to throw, and a program's own do not.
    let is_declared = || call.callee().is_some_and(|callee| callee.has(Place::Whole, "nounwind"));
    // clang marks the names that `_FORTIFY_SOURCE` wraps, so that a wrapper does not call itself.
    let is_wrapped =
        || call.callee().is_some_and(|callee| callee.has(Place::Whole, "alwaysinline"));
    (!call.is_no_builtin() || is_wrapped() || call.call_setting(UNFOLDED).is_some())
        // LLVM knows only two of the ways to pass a complex number.
&& (call.builtin() != Builtin::Excluded || name.starts_with("cabs"))
        && (!is_unreserved || is_declared())
}

pub fn is_hint(instruction: Value) -> bool {
    instruction
        .callee()
        .map(|callee| callee.name())
        .is_some_and(|name| HINTS.iter().any(|hint| name.starts_with(hint)))
}

/// Whether the program ends in `abort` when it makes this call.
pub fn aborts(instruction: Value) -> bool {
    ["abort", "__assert_fail", "llvm.trap"].iter().any(|name| instruction.calls(name))
        && instruction.callee().is_some_and(|callee| !callee.has_body())
}

pub fn gets_rounding(instruction: Value) -> bool {
    is_of_rounding(instruction, "fegetround", 0)
}

pub fn sets_rounding(instruction: Value) -> bool {
    is_of_rounding(instruction, "fesetround", 1)
}

fn is_of_rounding(call: Value, name: &str, arguments: usize) -> bool {
    call.callee().is_some_and(|callee| !callee.has_body() && callee.name() == name)
        && is_from_library(call, name)
        && call.ty().int_bits() == Some(32)
        && call.arguments().into_iter().map(Value::ty).eq(vec![call.ty(); arguments])
}

/// `stdin`, `stdout` or `stderr`, if this file assigns to it by name or not at all.
pub fn is_standard_stream(variable: Value) -> bool {
    let names_it = |user: Value| {
        user.is(Opcode::LLVMLoad) || (user.is(Opcode::LLVMStore) && user.operand(0) != variable)
    };
    variable.is_variable()
        && !variable.is_definitive()
        && ["stdin", "stdout", "stderr"].contains(&variable.name().as_str())
        && variable.users().into_iter().all(names_it)
}

pub fn lookup(instruction: Value) -> Option<Call> {
    let callee = instruction.callee()?;
    let is_wrapper = callee.value().name_starts_with(admitted::IN_STRING);
    (!callee.has_body() || callee.is_borrowed() || is_wrapper).then_some(())?;
    let call = Call {
        call: instruction,
        nanoseconds: 5.0,
        effect: Effect::None,
        sets_errno: false,
        buffers: Vec::new(),
        stream: None,
        consumes: Bytes::Unbounded,
        delivery: None,
        returns: Returns::Number,
        copies: false,
        repeats: None,
        prints_addresses: Vec::new(),
        has_movable_state: false,
        stores_end: false,
        is_inexact: false,
        may_throw: false,
        touches_numbers: false,
        keeps_first: false,
        compares: None,
        allocates_into_first: false,
        fills_line: false,
        first_factor: Some(0),
    };
    let name = callee.name();
    let call = match name.strip_prefix("llvm.") {
        Some(name) => call.intrinsic(name),
        None if is_wrapper => call.in_string(),
        None => {
            is_from_library(instruction, &name).then_some(())?;
            let name = ["__isoc99_", "__isoc23_"]
                .iter()
                .find_map(|prefix| name.strip_prefix(prefix))
                .unwrap_or(&name);
            let name = name
                .strip_suffix("_unlocked")
                .filter(|stem| UNLOCKED.contains(stem))
                .unwrap_or(name);
            call.clone()
                .maths(name)
                .or_else(|| call.clone().memory(name))
                .or_else(|| call.clone().strings(name))
                .or_else(|| call.clone().input_or_output(name))
                .or_else(|| call.admitted(name))
        }
    }?;
    let returns_pointer = !matches!(call.returns, Returns::Number | Returns::Items(_));
    (instruction.ty().holds_pointers() == returns_pointer || instruction.ty().is_void())
        .then_some(call)
}

impl Call {
    pub fn allocates(&self) -> bool {
        self.returns == Returns::Allocation
    }

    /// Whether it may end the life of the block that its first argument points to.
    pub fn releases(&self) -> bool {
        self.effect == Effect::Heap && !self.allocates() && !self.allocates_into_first
    }

    pub fn makes_object(&self) -> bool {
        matches!(self.returns, Returns::Allocation | Returns::Reallocation)
    }

    /// The arguments whose product is the size of the object that it makes.
    pub fn size_factors(&self) -> Option<Range<u32>> {
        let arguments = self.call.arguments();
        let last = arguments.iter().rposition(|argument| !argument.ty().is_pointer())? as u32;
        Some(self.first_factor.filter(|_| self.makes_object())?..last + 1)
    }

    pub fn allocated_bytes(&self) -> Option<u64> {
        let times = |size: u64, factor: u32| {
            size.checked_mul(self.call.operand(factor).as_int()?.try_into().ok()?)
        };
        self.size_factors().filter(|_| self.allocates())?.try_fold(1, times)
    }

    pub fn cost(&self) -> f64 {
        self.nanoseconds + 0.03 * self.most_bytes()
    }

    /// A guess at its largest buffer.
    pub fn most_bytes(&self) -> f64 {
        let bytes = |buffer: &Buffer| match &buffer.bytes {
            Bytes::Fixed(bytes) => *bytes as f64,
            Bytes::Product(factors) => factors
                .iter()
                // What a transfer has moved is no more than what it was asked for.
                .filter(|&&factor| factor != self.call)
                .map(|factor| factor.as_int().map_or(1000.0, |factor| factor as f64))
                .product(),
            Bytes::Unbounded => 100.0,
        };
        self.buffers.iter().map(bytes).fold(0.0, f64::max)
    }
}
