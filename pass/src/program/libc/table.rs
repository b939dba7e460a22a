//! The entries: each function fills in a [`Call`] for the names that it knows, and checks that the
//! arguments are of the kind that libc's function takes.

use super::format::{self, Conversion};
use super::{Buffer, Bytes, Call, Delivery, Returns, Stream, is_hint};
use crate::llvm::{Opcode, Value};
use kpn_network::Effect;

const EXACT_MATHS: &[&str] = &[
    "sqrt",
    "fabs",
    "floor",
    "ceil",
    "trunc",
    "round",
    "roundeven",
    "rint",
    "nearbyint",
    "lrint",
    "llrint",
    "lround",
    "llround",
    "fmod",
    "remainder",
    "fmin",
    "fmax",
    "fdim",
    "fma",
    "copysign",
    "ldexp",
    "scalbn",
    "ilogb",
    "logb",
    "nextafter",
    "nexttoward",
    "scalbln",
    "cproj",
];
const OF_NUMBERS: &[&str] = &[
    "abs", "labs", "llabs", "imaxabs", "ffs", "ffsl", "ffsll", "difftime", "htonl", "htons",
    "ntohl", "ntohs", "isascii", "toascii", "__mulsc3", "__muldc3", "__divsc3", "__divdc3",
];
/// These read nothing but the locale.
pub const LOCALISED: &[&str] = &[
    "toupper", "tolower", "isalnum", "isalpha", "isblank", "iscntrl", "isdigit", "isgraph",
    "islower", "isprint", "ispunct", "isspace", "isupper", "isxdigit", "towupper", "towlower",
    "iswalnum", "iswalpha", "iswdigit", "iswlower", "iswpunct", "iswspace", "iswupper",
];
/// Those with [`Effect::Random`].
pub const GENERATORS: &[&str] = &[
    "rand", "random", "drand48", "lrand48", "mrand48", "erand48", "nrand48", "jrand48", "srand",
    "srandom", "srand48",
];
const INEXACT_MATHS: &[&str] = &[
    "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh", "acosh",
    "atanh", "exp", "exp2", "exp10", "expm1", "log", "log2", "log10", "log1p", "pow", "cbrt",
    "hypot", "erf", "erfc", "tgamma", "j0", "j1", "y0", "y1", "cabs", "carg", "cexp", "clog",
    "cpow", "csqrt", "csin", "ccos", "ctan", "casin", "cacos", "catan", "csinh", "ccosh", "ctanh",
    "casinh", "cacosh", "catanh",
];

impl Call {
    pub(super) fn argument(&self, index: u32) -> Option<Value> {
        self.call.arguments().get(index as usize).copied()
    }

    pub(super) fn product(&self, indices: &[u32]) -> Option<Bytes> {
        let factor =
            |&index: &u32| self.argument(index).filter(|factor| factor.ty().int_bits().is_some());
        indices.iter().map(factor).collect::<Option<_>>().map(Bytes::Product)
    }

    pub(super) fn touching(
        mut self,
        argument: u32,
        writes: bool,
        bytes: Bytes,
        exact: bool,
    ) -> Option<Self> {
        self.argument(argument).filter(|pointer| pointer.ty().is_pointer())?;
        self.buffers.push(Buffer { argument, writes, bytes, exact });
        Some(self)
    }

    pub(super) fn reading(self, argument: u32, sizes: &[u32]) -> Option<Self> {
        let bytes = if sizes.is_empty() { Bytes::Unbounded } else { self.product(sizes)? };
        self.touching(argument, false, bytes, false)
    }

    fn filling(self, size: u32) -> Option<Self> {
        let bytes = self.product(&[size])?;
        Self { returns: Returns::IntoFirst, nanoseconds: 2.0, ..self }
            .touching(0, true, bytes, true)
    }

    pub(super) fn changing(self, argument: u32) -> Option<Self> {
        self.touching(argument, true, Bytes::Unbounded, false)
    }

    pub(super) fn intrinsic(self, name: &str) -> Option<Self> {
        let family = name.split('.').next()?;
        let is_volatile = self.argument(3).is_some_and(|flag| !flag.is_zero());
        match family {
            _ if is_hint(self.call) => Some(Self { nanoseconds: 0.0, ..self }),
            "memcpy" | "memmove" | "memset" if !is_volatile && !name.contains("atomic") => {
                self.memory(family)
            }
            "objectsize" => Some(Self { nanoseconds: 0.0, ..self }),
            "threadlocal" | "ptrmask" => {
                Some(Self { returns: Returns::IntoFirst, nanoseconds: 0.2, ..self })
            }
            _ if self.call.has_side_effects() && !name.starts_with("experimental.constrained.") => {
                None
            }
            _ if self.call.arguments().iter().any(|argument| argument.ty().holds_pointers()) => {
                None
            }
            _ if INEXACT_MATHS.contains(&family) => {
                Some(Self { nanoseconds: 12.0, is_inexact: true, ..self })
            }
            _ => Some(Self { nanoseconds: if family == "sqrt" { 3.0 } else { 0.7 }, ..self }),
        }
    }

    pub(super) fn maths(self, name: &str) -> Option<Self> {
        let is_among = |names: &[&str]| {
            names.iter().any(|stem| matches!(name.strip_prefix(stem), Some("" | "f" | "l")))
        };
        let arguments = self.call.arguments();
        let takes_numbers = !arguments.iter().any(|argument| argument.ty().holds_pointers());
        let call = Self { sets_errno: self.call.has_side_effects(), ..self };
        let second_result = Bytes::Fixed(arguments.first()?.ty().float_bytes().unwrap_or(0));
        match name {
            _ if takes_numbers && (OF_NUMBERS.contains(&name) || LOCALISED.contains(&name)) => {
                Some(Self { sets_errno: false, ..call })
            }
            _ if takes_numbers && is_among(&["jn", "yn"]) => {
                Some(Self { nanoseconds: 60.0, ..call })
            }
            _ if !arguments[0].ty().is_floating() => None,
            _ if is_among(&["frexp"]) => call.touching(1, true, Bytes::Fixed(4), true),
            _ if is_among(&["remquo"]) => call.touching(2, true, Bytes::Fixed(4), false),
            "lgamma_r" | "lgammaf_r" | "lgammal_r" => {
                Self { nanoseconds: 20.0, ..call }.touching(1, true, Bytes::Fixed(4), true)
            }
            "modf" | "modff" => call.touching(1, true, second_result, true),
            "sincos" | "sincosf" => Self { nanoseconds: 15.0, is_inexact: true, ..call }
                .touching(1, true, second_result.clone(), true)?
                .touching(2, true, second_result, true),
            _ if takes_numbers && is_among(EXACT_MATHS) => Some(Self { nanoseconds: 3.0, ..call }),
            _ if takes_numbers && is_among(INEXACT_MATHS) => {
                Some(Self { nanoseconds: 12.0, is_inexact: true, ..call })
            }
            _ => None,
        }
    }

    pub(super) fn memory(self, name: &str) -> Option<Self> {
        let heap = |returns| Self {
            effect: Effect::Heap,
            sets_errno: true,
            returns,
            nanoseconds: 25.0,
            ..self.clone()
        };
        match name {
            "memcpy" | "memmove" | "mempcpy" => {
                Self { copies: true, ..self }.filling(2)?.reading(1, &[2])
            }
            "memset" => Self { repeats: self.argument(1), ..self }.filling(2),
            "malloc" | "calloc" | "valloc" => Some(heap(Returns::Allocation)),
            "aligned_alloc" | "memalign" if self.call.arguments().len() == 2 => {
                Some(Self { first_factor: Some(1), ..heap(Returns::Allocation) })
            }
            _ if name.starts_with("_Z") && runs_own_allocator(self.call) => None,
            "_Znwm" | "_Znam" | "_Znwj" | "_Znaj" => {
                Some(Self { may_throw: true, ..heap(Returns::Allocation) })
            }
            "_ZnwmRKSt9nothrow_t"
            | "_ZnamRKSt9nothrow_t"
            | "_ZnwjRKSt9nothrow_t"
            | "_ZnajRKSt9nothrow_t" => Some(heap(Returns::Allocation)),
            "posix_memalign" => {
                let call = Self { allocates_into_first: true, ..heap(Returns::Number) };
                call.touching(0, true, self.pointer_bytes()?, false)
            }
            "realloc" | "reallocarray" => {
                Self { first_factor: Some(1), ..heap(Returns::Reallocation) }
                    .changing(0)?
                    .reading(0, &[])
            }
            "strdup" => Self { first_factor: None, ..heap(Returns::Allocation) }.reading(0, &[]),
            "strndup" => Self { first_factor: None, ..heap(Returns::Allocation) }.reading(0, &[1]),
            "free" | "_ZdlPv" | "_ZdaPv" | "_ZdlPvm" | "_ZdaPvm" | "_ZdlPvj" | "_ZdaPvj" => {
                Self { sets_errno: false, ..heap(Returns::Number) }.changing(0)
            }
            "rand" | "random" | "drand48" | "lrand48" | "mrand48"
                if self.call.arguments().is_empty() =>
            {
                let has_movable_state = !name.ends_with("48");
                Some(Self { effect: Effect::Random, has_movable_state, nanoseconds: 15.0, ..self })
            }
            "rand_r" => Self { touches_numbers: true, ..self }
                .touching(0, false, Bytes::Fixed(4), true)?
                .touching(0, true, Bytes::Fixed(4), true),
            // These share their multiplier, which the first of them sets.
            "erand48" | "nrand48" | "jrand48" => {
                Self { effect: Effect::Random, touches_numbers: true, ..self }
                    .touching(0, false, Bytes::Fixed(6), true)?
                    .touching(0, true, Bytes::Fixed(6), true)
            }
            "__errno_location" => Some(Self { returns: Returns::Errno, ..self }),
            "__ctype_b_loc" | "__ctype_tolower_loc" | "__ctype_toupper_loc" => {
                Some(Self { returns: Returns::Foreign, ..self })
            }
            _ => None,
        }
    }

    pub(super) fn strings(self, name: &str) -> Option<Self> {
        let parsing = Self { sets_errno: true, nanoseconds: 60.0, ..self.clone() };
        let finding = Self { returns: Returns::IntoFirst, ..self.clone() };
        match name {
            "memcmp" | "bcmp" | "strncmp" | "strncasecmp" => {
                self.reading(0, &[2])?.reading(1, &[2])
            }
            "memchr" | "memrchr" => finding.reading(0, &[2]),
            "memmem" => finding.reading(0, &[1])?.reading(2, &[3]),
            "strlen" | "wcslen" => self.reading(0, &[]),
            "strnlen" => self.reading(0, &[1]),
            "strcmp" | "strcasecmp" | "strspn" | "strcspn" | "wcscmp" => {
                self.reading(0, &[])?.reading(1, &[])
            }
            "strcoll" => parsing.reading(0, &[])?.reading(1, &[]),
            "strchr" | "strrchr" | "strchrnul" => finding.reading(0, &[]),
            "strstr" | "strcasestr" | "strpbrk" => finding.reading(0, &[])?.reading(1, &[]),
            "strcpy" | "stpcpy" => finding.changing(0)?.reading(1, &[]),
            "strncpy" | "stpncpy" => self.filling(2)?.reading(1, &[2]),
            "strcat" => finding.changing(0)?.reading(0, &[])?.reading(1, &[]),
            "strncat" => finding.changing(0)?.reading(0, &[])?.reading(1, &[2]),
            "atoi" | "atol" | "atoll" | "atof" => parsing.reading(0, &[]),
            "strtol" | "strtoll" | "strtoul" | "strtoull" | "strtoimax" | "strtoumax"
            | "strtof" | "strtod" | "strtold" => {
                let call = parsing.reading(0, &[])?;
                match self.argument(1)?.is_zero() {
                    true => Some(call),
                    false => Self { stores_end: true, ..call }.touching(
                        1,
                        true,
                        self.pointer_bytes()?,
                        false,
                    ),
                }
            }
            "sscanf" => Self { nanoseconds: 150.0, ..parsing }.reading(0, &[])?.scanned(1),
            _ => None,
        }
    }

    fn pointer_bytes(&self) -> Option<Bytes> {
        let module = self.call.block()?.function().module();
        Some(Bytes::Fixed(module.size_of(module.pointer())))
    }

    pub(super) fn input_or_output(self, name: &str) -> Option<Self> {
        let file =
            |index| self.argument(index).filter(|file| file.ty().is_pointer()).map(Stream::File);
        let descriptor = self
            .argument(0)
            .filter(|number| number.ty().int_bits().is_some())
            .map(Stream::Descriptor);
        let (stdin, stdout) = (Some(Stream::Standard("stdin")), Some(Stream::Standard("stdout")));
        let on = |effect, stream: Option<Stream>, nanoseconds| {
            Some(Self {
                effect,
                stream: Some(stream?),
                sets_errno: true,
                nanoseconds,
                ..self.clone()
            })
        };
        let output = |stream, nanoseconds| on(Effect::Output, stream, nanoseconds);
        let input = |stream, nanoseconds, consumes| {
            Some(Self { consumes, ..on(Effect::Input, stream, nanoseconds)? })
        };
        let taking = |delivery, stream, nanoseconds, consumes| {
            Some(Self { delivery: Some(delivery), ..input(stream, nanoseconds, consumes)? })
        };
        match name {
            "putchar" => output(stdout, 4.0),
            "putc" | "fputc" => output(file(1), 4.0),
            "puts" => output(stdout, 20.0)?.reading(0, &[]),
            "fputs" => output(file(1), 20.0)?.reading(0, &[]),
            "fwrite" => {
                Self { returns: Returns::Items(2), ..output(file(3), 30.0)? }.reading(0, &[1, 2])
            }
            "write" => {
                Self { returns: Returns::Items(2), ..output(descriptor, 800.0)? }.reading(1, &[2])
            }
            "fflush" => output(file(0), 800.0),
            "printf" => output(stdout, 100.0)?.formatted(0, format::of_printf),
            "fprintf" => output(file(0), 100.0)?.formatted(1, format::of_printf),
            "__printf_chk" => output(stdout, 100.0)?.formatted(1, format::of_printf),
            "__fprintf_chk" => output(file(0), 100.0)?.formatted(2, format::of_printf),
            "getchar" => taking(Delivery::Byte, stdin, 4.0, Bytes::Fixed(1)),
            "getc" | "fgetc" => taking(Delivery::Byte, file(0), 4.0, Bytes::Fixed(1)),
            "feof" => input(file(0), 3.0, Bytes::Fixed(0)),
            // The runtime reads ahead only from a stream that nothing else uses, so either is safe.
            "ferror" if is_written_here(self.call) => output(file(0), 3.0),
            "ferror" => input(file(0), 3.0, Bytes::Fixed(0)),
            "fread" => {
                let (most, stored) =
                    (self.product(&[1, 2])?, Bytes::Product(vec![self.argument(1)?, self.call]));
                let call = Self {
                    returns: Returns::Items(2),
                    ..taking(Delivery::Items, file(3), 30.0, most.clone())?
                };
                call.touching(0, true, most, false)?.touching(0, true, stored, true)
            }
            "read" => {
                let (most, stored) = (self.product(&[2])?, Bytes::Product(vec![self.call]));
                let call =
                    Self { returns: Returns::Items(2), ..input(descriptor, 800.0, most.clone())? };
                call.touching(1, true, most, false)?.touching(1, true, stored, true)
            }
            "fgets" => {
                let most = self.product(&[1])?;
                Self {
                    returns: Returns::IntoFirst,
                    ..taking(Delivery::Line, file(2), 30.0, most.clone())?
                }
                .touching(0, true, most, false)
            }
            "getline" | "getdelim" | "__getdelim" => {
                let call =
                    input(file(if name == "getline" { 2 } else { 3 }), 40.0, Bytes::Unbounded)?;
                let mut call = Self { allocates_into_first: true, fills_line: true, ..call };
                for (argument, writes) in [(0, false), (1, false), (0, true), (1, true)] {
                    call = call.touching(argument, writes, self.pointer_bytes()?, false)?;
                }
                Some(call)
            }
            "scanf" => input(stdin, 100.0, Bytes::Unbounded)?.scanned(0),
            "fscanf" => input(file(0), 100.0, Bytes::Unbounded)?.scanned(1),
            "snprintf" => {
                let most = self.product(&[1])?;
                Self { sets_errno: true, nanoseconds: 100.0, ..self }
                    .touching(0, true, most, false)?
                    .formatted(2, format::of_printf)
            }
            "sprintf" => Self { sets_errno: true, nanoseconds: 100.0, ..self }
                .changing(0)?
                .formatted(1, format::of_printf),
            _ => None,
        }
    }

    fn scanned(self, format: u32) -> Option<Self> {
        let module = self.call.block()?.function().module();
        self.formatted(format, |text| format::of_scanf(text, module.size_of(module.word())))
    }

    fn formatted(
        mut self,
        format: u32,
        parse: impl Fn(&str) -> Option<Vec<Conversion>>,
    ) -> Option<Self> {
        for (argument, conversion) in
            (format + 1..).zip(parse(&self.argument(format)?.as_string()?)?)
        {
            self = match conversion {
                // Some ABIs pass a `long double` as a pointer to a copy.
                Conversion::Value if self.argument(argument)?.ty().is_pointer() => return None,
                Conversion::Value => self,
                Conversion::Address => {
                    self.argument(argument)?;
                    self.prints_addresses.push(argument);
                    self
                }
                Conversion::ReadsString => self.reading(argument, &[])?,
                Conversion::Stores(bytes) => self.touching(
                    argument,
                    true,
                    bytes.map_or(Bytes::Unbounded, Bytes::Fixed),
                    false,
                )?,
            };
        }
        Some(self)
    }
}

/// Whether the stream that `call` asks about seems to be one for output.
pub(super) fn is_written_here(call: Value) -> bool {
    let Some(&file) = call.arguments().first() else { return false };
    let holder = |file: Value| if file.is(Opcode::LLVMLoad) { file.operand(0) } else { file };
    let writes_it = |other: Value| {
        let is_question = other.callee().is_some_and(|it| it.name().starts_with("ferror"))
            || super::admitted::is_candidate(other);
        let stream = || super::lookup(other).filter(|it| it.effect == Effect::Output)?.stream;
        !is_question && matches!(stream(), Some(Stream::File(own)) if holder(own) == holder(file))
    };
    ["stdout", "stderr"].contains(&holder(file).name().as_str())
        || call.block().is_some_and(|block| block.function().instructions().any(writes_it))
}

/// Whether `new` or `delete` may run code of this module. Their other forms call these.
fn runs_own_allocator(call: Value) -> bool {
    let Some(module) = call.callee().map(|callee| callee.module()) else { return true };
    let replaceable = ["_Znwm", "_Znwj", "_Znam", "_Znaj", "_ZdlPv", "_ZdaPv"];
    replaceable.iter().any(|name| module.function(name).is_some_and(|it| it.has_body()))
        || module.function("_ZSt15set_new_handlerPFvvE").is_some()
}
