//! Which hooks of `runtime/audit/libc.c` go with a call of libc. This is on purpose not the table
//! that the analyses use.

use crate::llvm::{Builder, Value};
use Operand::*;
use Step::*;

/// What a hook is given after the call's source line.
#[derive(Clone, Copy)]
enum Operand {
    /// The call's argument with this index, which has to be of that kind.
    Pointer(usize),
    Number(usize),
    /// As `Pointer`, and then all later arguments.
    Format(usize),
    PointerResult,
    NumberResult,
    Constant(i64),
}

const ONE: Operand = Constant(1);
const NO_LIMIT: Operand = Constant(-1);

enum Step {
    Before(&'static str, Vec<Operand>),
    After(&'static str, Vec<Operand>),
    /// The result is new memory of so many items of this size.
    Allocates(Operand, Operand),
}

fn reads(pointer: usize, count: Operand, size: Operand) -> Step {
    Before("read_items", vec![Pointer(pointer), count, size])
}

fn writes(pointer: usize, count: Operand, size: Operand) -> Step {
    After("write_items", vec![Pointer(pointer), count, size])
}

fn reads_string(pointer: usize, most: Operand) -> Step {
    Before("read_string", vec![Pointer(pointer), most])
}

fn prints(format: usize) -> Step {
    Before("print", vec![Format(format)])
}

fn prints_list(format: usize) -> Step {
    Before("print_list", vec![Pointer(format), Pointer(format + 1)])
}

fn scans(format: usize) -> Step {
    After("scan", vec![NumberResult, Format(format)])
}

/// The first byte stands for the block.
fn frees() -> Step {
    Before("write_items", vec![Pointer(0), ONE, ONE])
}

fn of_memory(name: &str) -> Option<Vec<Step>> {
    let stores = |pointer, bytes| writes(pointer, ONE, Constant(bytes));
    Some(match name {
        "memcpy" | "memmove" | "mempcpy" | "__memcpy_chk" | "__memmove_chk" => {
            vec![reads(1, Number(2), ONE), writes(0, Number(2), ONE)]
        }
        "memset" | "__memset_chk" => vec![writes(0, Number(2), ONE)],
        "bzero" | "explicit_bzero" => vec![writes(0, Number(1), ONE)],
        "memcmp" | "bcmp" => vec![reads(0, Number(2), ONE), reads(1, Number(2), ONE)],
        "memchr" => vec![After("search_bytes", vec![Pointer(0), PointerResult, Number(2)])],
        "qsort" => vec![reads(0, Number(1), Number(2))],
        "frexp" | "frexpf" | "frexpl" | "modff" => vec![stores(1, 4)],
        "modf" => vec![stores(1, 8)],
        "sincosf" => vec![stores(1, 4), stores(2, 4)],
        "sincos" => vec![stores(1, 8), stores(2, 8)],
        "malloc" | "valloc" => vec![Allocates(ONE, Number(0))],
        _ if name.starts_with("_Znw") || name.starts_with("_Zna") => {
            vec![Allocates(ONE, Number(0))]
        }
        "calloc" => vec![Allocates(Number(0), Number(1))],
        "aligned_alloc" | "memalign" => vec![Allocates(ONE, Number(1))],
        "posix_memalign" => {
            vec![After("aligned_allocation", vec![Pointer(0), NumberResult, Number(2)])]
        }
        "realloc" => vec![frees(), Allocates(ONE, Number(1))],
        "reallocarray" => vec![frees(), Allocates(Number(1), Number(2))],
        _ if name == "free" || name.starts_with("_Zd") => vec![frees()],
        _ => return None,
    })
}

fn of_strings(name: &str) -> Option<Vec<Step>> {
    let whole = |pointer| reads_string(pointer, NO_LIMIT);
    let compares = |most| Before("compare_strings", vec![Pointer(0), Pointer(1), most]);
    let appends = |most| Before("append_string", vec![Pointer(0), Pointer(1), most]);
    let searches = || After("search_string", vec![Pointer(0), PointerResult]);
    let duplicates = || After("duplicate", vec![PointerResult]);
    let parses = || Before("read_number", vec![Pointer(0)]);
    Some(match name {
        "strlen" | "strrchr" => vec![whole(0)],
        "strnlen" => vec![reads_string(0, Number(1))],
        "strdup" => vec![whole(0), duplicates()],
        "strndup" => vec![reads_string(0, Number(1)), duplicates()],
        "strcmp" | "strcasecmp" => vec![compares(NO_LIMIT)],
        "strncmp" | "strncasecmp" => vec![compares(Number(2))],
        "strchr" => vec![searches()],
        "strstr" | "strpbrk" => vec![whole(1), searches()],
        "strspn" | "strcspn" => {
            vec![whole(1), After("read_prefix", vec![Pointer(0), NumberResult])]
        }
        "strcpy" | "stpcpy" | "__strcpy_chk" | "__stpcpy_chk" => {
            vec![whole(1), After("write_string", vec![Pointer(0)])]
        }
        "strncpy" | "__strncpy_chk" => vec![reads_string(1, Number(2)), writes(0, Number(2), ONE)],
        "strcat" | "__strcat_chk" => vec![appends(NO_LIMIT)],
        "strncat" | "__strncat_chk" => vec![appends(Number(2))],
        "atoi" | "atol" | "atoll" | "atof" => vec![parses()],
        "strtol" | "strtoll" | "strtoul" | "strtoull" | "strtof" | "strtod" | "strtold" => {
            vec![parses(), writes(1, ONE, Constant(8))]
        }
        "sscanf" => vec![whole(0), scans(1)],
        _ => return None,
    })
}

fn of_streams(name: &str) -> Option<Vec<Step>> {
    let printed = |most| After("write_printed", vec![Pointer(0), NumberResult, most]);
    Some(match name {
        "puts" | "fputs" | "fputs_unlocked" | "perror" => vec![reads_string(0, NO_LIMIT)],
        "fwrite" | "fwrite_unlocked" => vec![reads(0, Number(2), Number(1))],
        "write" | "pwrite" | "pwrite64" => vec![reads(1, Number(2), ONE)],
        "fread" | "fread_unlocked" => vec![writes(0, NumberResult, Number(1))],
        "__fread_chk" => vec![writes(0, NumberResult, Number(2))],
        "read" | "pread" | "pread64" | "__read_chk" => vec![writes(1, NumberResult, ONE)],
        "fgets" | "fgets_unlocked" | "__fgets_chk" => {
            vec![After("write_string", vec![PointerResult])]
        }
        "getline" | "getdelim" | "__getdelim" => {
            vec![After("write_line", vec![Pointer(0), NumberResult])]
        }
        "scanf" => vec![scans(0)],
        "fscanf" => vec![scans(1)],
        "printf" => vec![prints(0)],
        "fprintf" | "dprintf" | "__printf_chk" => vec![prints(1)],
        "__fprintf_chk" => vec![prints(2)],
        "vprintf" => vec![prints_list(0)],
        "vfprintf" | "vdprintf" | "__vprintf_chk" => vec![prints_list(1)],
        "__vfprintf_chk" => vec![prints_list(2)],
        "sprintf" => vec![prints(1), printed(NO_LIMIT)],
        "__sprintf_chk" => vec![prints(3), printed(NO_LIMIT)],
        "vsprintf" => vec![prints_list(1), printed(NO_LIMIT)],
        "snprintf" => vec![prints(2), printed(Number(1))],
        "__snprintf_chk" => vec![prints(4), printed(Number(1))],
        "vsnprintf" => vec![prints_list(2), printed(Number(1))],
        "__vsnprintf_chk" => vec![prints_list(4), printed(Number(1))],
        _ => return None,
    })
}

impl Step {
    fn operands(&self) -> Vec<Operand> {
        match self {
            Before(_, operands) | After(_, operands) => operands.clone(),
            &Allocates(count, size) => vec![PointerResult, count, size],
        }
    }
}

/// `None` also for a function of the program's that has the same name and another signature.
fn steps(call: Value) -> Option<Vec<Step>> {
    let callee = call.callee().filter(|callee| !callee.has_body() || callee.is_borrowed())?;
    let name = callee.name();
    let name = match name.strip_prefix("llvm.") {
        Some(intrinsic) => intrinsic.split('.').next()?,
        None => name.trim_start_matches("__isoc99_").trim_start_matches("__isoc23_"),
    };
    let steps = of_memory(name).or_else(|| of_strings(name)).or_else(|| of_streams(name))?;
    let (arguments, pointer) = (call.arguments(), callee.module().pointer());
    let fits = |operand: Operand| match operand {
        Pointer(index) | Format(index) => arguments.get(index).is_some_and(|it| it.ty() == pointer),
        Number(index) => arguments.get(index).is_some_and(|it| it.ty().int_bits().is_some()),
        PointerResult => call.ty() == pointer,
        NumberResult => call.ty().int_bits().is_some(),
        Constant(_) => true,
    };
    steps.iter().flat_map(Step::operands).all(fits).then_some(steps)
}

pub fn is_modelled(call: Value) -> bool {
    steps(call).is_some()
}

/// Puts the hooks directly before and after the call.
pub fn model(call: Value, source: Value) {
    let before = Builder::before(call);
    let after = call.next().filter(|_| !call.must_be_last()).map(Builder::before);
    let arguments = call.arguments();
    for step in steps(call).unwrap_or_default() {
        let (name, builder, mut values) = match (&step, &after) {
            (&Before(name, _), _) => (name, &before, vec![source]),
            (&After(name, _), Some(after)) => (name, after, vec![source]),
            (Allocates(..), Some(after)) => ("allocation", after, Vec::new()),
            (_, None) => continue,
        };
        let (module, mut rest) = (builder.module, None);
        for operand in step.operands() {
            values.push(match operand {
                Pointer(index) => arguments[index],
                Number(index) => builder.to_word(arguments[index]),
                Format(index) => {
                    rest = Some(&arguments[index + 1..]);
                    arguments[index]
                }
                PointerResult => call,
                NumberResult => builder.cast(call, module.word(), true),
                Constant(number) => builder.word(number),
            });
        }
        let types: Vec<_> = values.iter().map(|value| value.ty()).collect();
        let ty = match rest {
            Some(_) => module.void().function_with_more(&types),
            None => module.void().function(&types),
        };
        values.extend(rest.unwrap_or_default());
        builder.call(module.declare(&format!("kpn1_audit_{name}"), ty), &values);
    }
}
