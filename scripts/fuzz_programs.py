"""Random C programs whose loops are meant to tempt the pass into a mistake.

A program is free of undefined behaviour by construction. Data is unsigned, expressions have no
side effects, every variable starts out initialised, and subscripts stay in range because

    0 <= i < n <= 240,   0 <= w <= 12,   1 <= s <= 3,   0 <= each inner counter < 16.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

MOST_DEPTH = 2

PRELUDE = """\
#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define NOINLINE __attribute__((noinline))
typedef unsigned u32;
struct state { u32 a, b; u32 line[18]; int bound; u32 *data; };
struct wide { u32 v[6]; };
struct record { u32 key; unsigned short half; unsigned char byte; u32 low : 5, high : 9; u32 row[17]; };
static struct record records[244];
static jmp_buf escape;
static u32 big0[4200], big1[4200];
u32 big2[4200], seen;
static volatile int zero;
static u32 mix(u32 x) { x ^= x >> 15; x *= 0x2c1b3c6du; return x ^ x >> 12; }
/* No loop, as --force would start a network for each call. */
static u32 mix3(u32 x, u32 k) { return mix(mix(mix(x + k) + k + 1) + k + 2); }
static NOINLINE u32 slow(u32 x) { x = mix3(x, 0); x = mix3(x, 3); x = mix3(x, 6); return x; }
static NOINLINE u32 other(u32 x) { return x * 77 + seen; }
static NOINLINE u32 hash(const u32 *p, int n) {
  u32 h = 1;
  for (int k = 0; k < n; k++) h = h * 31 + p[k];
  return h;
}
static NOINLINE void fill(u32 *p, int n, u32 x) { for (int k = 0; k < n; k++) p[k] = mix(x + k); }
static NOINLINE u32 fold(const u32 *p, int n) { return n ? mix(fold(p, n - 1)) + p[n - 1] : 7; }
static NOINLINE void spread(u32 *p, int n, u32 x) {
  if (n) spread(p, n - 1, mix(x)), p[n - 1] = x;
}
static NOINLINE u32 advance(struct state *t, u32 x) { t->a = t->a * 5 + x; return t->a ^ t->b; }
static NOINLINE int find(const u32 *p, int n, u32 x) {
  for (int k = 0; k < n; k++) if (mix(p[k] + x) % 251 == 0) return k;
  return -1;
}
static NOINLINE struct wide widen(u32 x) { struct wide r; fill(r.v, 6, x); return r; }
static NOINLINE u32 narrow(struct wide r) { r.v[r.v[0] % 6]++; return hash(r.v, 6); }
/* For setting up and reporting, where no network should run. */
static NOINLINE __attribute__((optnone)) void prepare(u32 *p, u32 x) {
  for (int k = 0; k < 4200; k++) p[k] = mix(x + k);
}
static NOINLINE __attribute__((optnone)) u32 digest(const u32 *p, int n) {
  u32 h = 1;
  for (int k = 0; k < n; k++) h = h * 31 + p[k];
  return h;
}
static NOINLINE __attribute__((optnone)) void report(u32 result, const struct state *t) {
  int error = errno;
  u32 h = 1;
  for (struct record *at = records; at < records + 244; at++)
    h = h * 31 + at->key + at->half + at->byte + at->low + at->high + digest(at->row, 17);
  printf("= %x %d %x %x %x %ld %x", result, error, t->a, t->b, h, ftell(stdin), getchar());
  printf(" %x %x %x\\n", digest(big0, 4200), digest(big1, 4200), digest(big2, 4200));
}
static void at_exit(void) { report(0, &(struct state){0}); }
static FILE *file, *full;
static NOINLINE __attribute__((optnone)) void start(void) {
  static char room[128];
  file = fopen("written", "w"), full = fopen("/dev/full", "w");
  if (!file || !full || setvbuf(full, room, _IOFBF, sizeof room) || atexit(at_exit)) abort();
  prepare(big0, 1); prepare(big1, 5000); prepare(big2, 9000);
}
/* Weak, so that the compiler cannot rely on these bodies. */
__attribute__((weak)) u32 opaque(u32 x) { return seen += x + big2[x & 63]++; }
__attribute__((weak, const)) u32 opaque_const(u32 x) { return x * 3 + 1; }
"""

CALLEES = ("mix", "slow", "other")
ARRAYS = ("big0", "big1", "big2")

# Heads of the outer loop, all of which keep `i` in range.
COUNTED_LOOPS = (
    "for (int i = 0; i < n; i++)",
    "for (int i = 0; i < n; i++)",
    "for (int i = n - 1; i >= 0; i--)",
    "for (int i = 0; i < n; i += s)",
    "for (int i = 1; i <= n - 2; i += 2)",
    "for (unsigned i = 0; i != (unsigned)n; i++)",
    "for (size_t i = n; i-- > 0;)",
    "for (unsigned char i = 0; i < n; i++)",
    "for (int i = 0; walk < p + n; i++, walk++)",
    "for (int i = 0; i < n && mix(v0) % 64; i++)",
)
READING_LOOPS = (
    "for (int i = 0; fread(block, 4, 8, stdin) == 8 && i < n; i++)",
    "for (int i = 0; (v1 = fread(block, 4, w, stdin)) > 0 && i < n; i++)",
    "for (int i = 0; (v1 = getchar()) != (u32)EOF && i < n; i++)",
)


@dataclass(frozen=True)
class Scope:
    """What a statement may use."""

    counters: tuple[str, ...] = ()
    depth: int = 0

    def nested(self, *counters: str) -> "Scope":
        return Scope(self.counters + counters, self.depth + 1)


class Kernel:
    """One function with one outer loop. It uses few features, as too many leave nothing to cut."""

    def __init__(self, rng: random.Random, name: str) -> None:
        self.rng, self.name = rng, name
        self.names = 0
        self.arrays = rng.sample(["p", "q", "walk", "t->data", *ARRAYS], 3)
        homes = ["scoped", "local", f"{name}_buffer", "heap", "t->line", "block", "r"]
        self.scratch = rng.sample(homes, rng.randint(1, 2))
        state = ["v0", "v1", "t->a", "t->b", f"{name}_total"]
        self.state = rng.sample(state, rng.randint(1, 3))
        self.temporaries = ["x", "y", "z"]
        rare: list[Callable[[Scope], str]] = [
            self.leave,
            self.leave,
            self.output,
            self.output,
            self.read,
            self.maths,
            self.call_opaque,
            self.call_with_memory,
            self.allocate,
            self.switch,
            self.search,
            self.copy,
            self.field,
            self.field,
            self.pun,
        ]
        self.features = rng.sample(rare, rng.randint(0, 4))

    def one_of(self, *choices: str) -> str:
        return self.rng.choice(choices)

    def fresh(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def counter(self, scope: Scope) -> str:
        return self.rng.choice(scope.counters) if scope.counters else str(self.rng.randrange(16))

    def temporary(self) -> str:
        return self.rng.choice(self.temporaries)

    def length(self) -> str:
        return self.one_of("16", "16", "w", "w", "8", "t->bound", "(int)(x0 & 15)", "(int)(i & 15)")

    def element(self, scope: Scope, array: str) -> str:
        j, k, shift = self.counter(scope), self.counter(scope), self.rng.randrange(4)
        in_rows = [f"i * 16 + {j}", f"i * w + {j}", f"{j} * n + i", f"(i + 1) * w + {j}"]
        in_line = ["i", "i", "i", f"i + {shift}", "n - i", "i * s", "2 * i + 1"]
        odd = [f"{self.temporary()} & 63", "(unsigned char)(i * 9 + 200)", f"i + {j} + {k}", "5"]
        usual = in_rows if scope.counters else in_line
        return f"{array}[{self.rng.choice(usual if self.rng.random() < 0.85 else odd)}]"

    def scratch_element(self, scope: Scope) -> str:
        j = self.counter(scope)
        index = self.one_of(j, j, j, j, f"{j} + 1", f"15 - {j}", f"{self.temporary()} & 15")
        return f"{self.rng.choice(self.scratch)}[{index}]"

    def value(self, scope: Scope, size: int = 2) -> str:
        if size == 0:
            return self.one_of(
                self.temporary(),
                self.temporary(),
                self.rng.choice(self.state),
                f"(u32){self.one_of('i', self.counter(scope))}",
                self.element(scope, self.rng.choice(self.arrays[:2])),
                self.scratch_element(scope),
            )
        a, b = self.value(scope, size - 1), self.value(scope, self.rng.randrange(size))
        return self.one_of(
            f"({a} {self.one_of('+', '-', '^', '*')} {b})",
            f"({a} + {b})",
            f"{self.one_of('mix', 'slow', 'slow')}({a})",
            f"({a} / ({b} | 1))",
            f"({a} < {b} ? {a} : {self.temporary()})",
        )

    def condition(self, scope: Scope) -> str:
        return self.one_of(
            f"mix({self.value(scope, 1)}) % 3 == 0",
            f"{self.temporary()} & 4",
            "i % 3 != 1",
            "(int)i < w",
            f"{self.counter(scope)} > s",
            "s == 2",
        )

    def seldom(self, scope: Scope) -> str:
        odds = 29 * 8 ** len(scope.counters)
        return self.one_of(
            f"slow({self.value(scope, 1)}) % {odds} == 1",
            f"mix({self.temporary()}) % {odds} == 1",
            "(int)i == 3 * w",
        )

    def statements(self, scope: Scope, most: int) -> str:
        return "\n".join(self.statement(scope) for _ in range(self.rng.randint(1, most)))

    def statement(self, scope: Scope) -> str:
        if self.features and self.rng.random() < 0.3:
            return self.rng.choice(self.features)(scope)
        kinds = [self.compute, self.compute, self.carry, self.store, self.store_scratch]
        if scope.depth < MOST_DEPTH:
            kinds += [self.inner_loop, self.inner_loop, self.branch]
        return self.rng.choice(kinds)(scope)

    def compute(self, scope: Scope) -> str:
        return f"{self.temporary()} {self.one_of('=', '+=')} {self.value(scope)};"

    def carry(self, scope: Scope) -> str:
        variable = self.rng.choice(self.state)
        old = self.one_of(f"{variable} * 3 + ", f"{variable} ^ ", "")
        return f"{variable} = {old}{self.value(scope, 1)};"

    def store(self, scope: Scope) -> str:
        array = self.rng.choices(self.arrays, weights=(1, 2, 8))[0]
        return f"{self.element(scope, array)} {self.one_of('=', '=', '+=')} {self.value(scope)};"

    def store_scratch(self, scope: Scope) -> str:
        return f"{self.scratch_element(scope)} = {self.value(scope, 1)};"

    def inner_head(self, j: str) -> str:
        length = self.length()
        return self.one_of(
            f"for (int {j} = 0; {j} < {length}; {j}++)",
            f"for (int {j} = 0; {j} < {length}; {j}++)",
            f"for (int {j} = {length} - 1; {j} >= 0; {j}--)",
            f"for (int {j} = 1; {j} < {length}; {j} += {self.one_of('1', '2', 's')})",
            f"for (unsigned char {j} = 0; {j} < {length}; {j}++)",
        )

    def inner_loop(self, scope: Scope) -> str:
        j = self.fresh("j")
        return f"{self.inner_head(j)} {{\n{self.statements(scope.nested(j), 3)}\n}}"

    def overwrite(self, buffer: str) -> str:
        """Writes all or much of a scratch array from what does not depend on it."""
        j, length, seed = self.fresh("j"), self.one_of("18", "18", "16", "w"), self.temporary()
        loop = f"for (int {j} = 0; {j} < {length}; {j}++)"
        return self.one_of(
            f"{loop} {buffer}[{j}] = mix({seed} + {j});",
            f"{loop} {buffer}[{j}] = slow({seed} + {j});",
            f"{loop} if ({seed} >> {j} & 1) {buffer}[{j}] = y; else {buffer}[{j}] = slow(x);",
            f"{self.inner_head(j)} {buffer}[{j}] = mix({seed} + {j});",
            f"if ({self.condition(Scope())}) fill({buffer}, {length}, {seed});",
            f"fill({buffer}, {length}, {seed});",
            f"memset({buffer}, {seed} & 255, 4 * {length});",
        )

    def branch(self, scope: Scope) -> str:
        text = f"if ({self.condition(scope)}) {{\n{self.statements(scope.nested(), 2)}\n}}"
        if self.rng.random() < 0.4:
            text += f" else {{\n{self.statements(scope.nested(), 2)}\n}}"
        return text

    def switch(self, scope: Scope) -> str:
        ends = ("break;", "break;", "continue;", "")
        cases = (f"case {n}: {self.compute(scope)} {self.one_of(*ends)}\n" for n in range(4))
        last = self.one_of(self.store(scope), self.carry(scope), self.leave(scope))
        return f"switch ({self.temporary()} % 6) {{\n{''.join(cases)}default: {last}\n}}"

    def search(self, scope: Scope) -> str:
        left = self.fresh("left")
        head = f"for (u32 {left} = {self.temporary()}; {left} % 5; {left} = {left} / 3)"
        return f"{head} {{ y += {left}; {self.one_of(self.carry(scope), self.compute(scope))} }}"

    def leave(self, scope: Scope) -> str:
        way = self.one_of(
            "break;",
            "continue;",
            "{ v0 += x; goto done; }",
            f"return {self.value(scope, 1)};",
            f"return hash({self.rng.choice(self.scratch)}, 16);",
            self.one_of("exit(x & 63);", "longjmp(escape, 1);"),
        )
        return f"if ({self.seldom(scope)}) {way}"

    def output(self, scope: Scope) -> str:
        value, buffer = self.value(scope, 1), self.rng.choice(self.scratch)
        return self.one_of(
            f'printf("%x ", {value});',
            f'if (fprintf(out, "%u\\n", {value}) < 0) return z;',
            f"if (putc({value} & 127, out) == EOF) goto done;",
            f"if (fwrite({buffer}, 4, 8, out) != 8) return y;",
            f"fwrite({buffer}, 4, {self.length()}, stdout);",
        )

    def read(self, scope: Scope) -> str:
        buffer = self.rng.choice(self.scratch)
        return self.one_of(
            f"{self.temporary()} += getchar();",
            f"if (fread({buffer}, 4, 16, stdin) != 16) goto done;",
            f"y += fread({buffer}, 1, {self.length()}, stdin);",
        )

    def maths(self, scope: Scope) -> str:
        argument = f"({self.value(scope, 1)} % 1000)"
        call = self.one_of(f"sqrt({argument} - 20.0)", f"exp({argument} * 0.73)", "sin(x)")
        return self.one_of(f"real = real * 0.5 + fmin({call}, 9);", f"z += {call} > 0.5;")

    def call_opaque(self, scope: Scope) -> str:
        call = self.one_of("y += opaque(x);", "y += opaque_const(x);", "z += errno;", "errno = 0;")
        return f"if ({self.seldom(scope)}) {call}"

    def call_with_memory(self, scope: Scope) -> str:
        buffer, value, to = self.rng.choice(self.scratch), self.value(scope, 1), self.temporary()
        return self.one_of(
            f"{to} += {self.one_of('hash', 'fold')}({buffer}, {self.length()});",
            f"{self.one_of('fill', 'spread')}({buffer}, {self.length()}, {value});",
            f"{to} += advance(t, {value});",
            f"{to} += narrow(widen({value}));",
            f"{to} += callee({value});",
            f"{to} += rand();",
            f"if (find({buffer}, w, {value}) >= 0) return {to};",
        )

    def allocate(self, scope: Scope) -> str:
        new = self.fresh("new")
        start = f"u32 *{new} = calloc(18, 4); fill({new}, w, {self.value(scope, 1)});"
        end = self.one_of(f"free({new});", f"z += kept[1]; free(kept); kept = {new};")
        return f"{{ {start} y += hash({new}, 16); {end} }}"

    def copy(self, scope: Scope) -> str:
        buffer, row = self.rng.choice(self.scratch), self.element(scope, self.arrays[2])
        return self.one_of(
            f"memmove({buffer} + 1, {buffer}, 4 * {self.length()});",
            f"memmove(&{row}, {buffer}, 4 * {self.length()});",
            f"memmove({buffer}, &{row}, 4 * {self.length()});",
            "{ u32 *swapped = q; q = t->data; t->data = swapped; }",
        )

    def field(self, scope: Scope) -> str:
        """Members of neighbouring records, some of which share a word."""

        def member() -> str:
            row = f"row[{self.counter(scope)}]"
            name = self.one_of("key", "half", "byte", "low", "high", row, row)
            return f"records[{self.one_of('i', 'i', 'i', 'i + 1', 'i + 3', 'n - i', '2')}].{name}"

        return self.one_of(
            f"{member()} = {self.value(scope, 1)};",
            f"{member()} += slow({member()} + x);",
            f"{self.temporary()} += {member()};",
            f"records[i + {self.one_of('0', '1')}] = records[{self.one_of('i + 2', 'x & 63')}];",
        )

    def pun(self, scope: Scope) -> str:
        """A byte of a word, or a word that straddles two."""
        word = self.one_of(
            self.element(scope, self.rng.choice(self.arrays)), self.scratch_element(scope)
        )
        byte, to = f"((unsigned char *)&{word})[{self.rng.randrange(4)}]", self.temporary()
        return self.one_of(
            f"{byte} = {self.value(scope, 1)};",
            f"{to} += {byte};",
            f"memcpy(&{to}, &{byte}, 4);",
            f"memcpy(&{byte}, &{to}, 4);",
        )

    def body(self) -> str:
        lines = [
            "u32 x = i, y = i, z = 1;",
            f"const u32 x0 = slow({self.element(Scope(), self.arrays[0])} + i); x = x0;",
            "u32 scoped[18] = {0};" if "scoped" in self.scratch else "",
        ]
        parts = [self.statement(Scope()) for _ in range(self.rng.randint(1, 5))]
        for buffer in self.scratch:
            if self.rng.random() < 0.8:
                parts.insert(self.rng.choice((0, 0, 0, 1)), self.overwrite(buffer))
        ends = (self.store, self.carry, self.output)
        return "\n".join(lines + parts + [self.rng.choice(ends)(Scope())])

    def definition(self) -> str:
        heads = READING_LOOPS if self.rng.random() < 0.2 else COUNTED_LOOPS
        live = [buffer for buffer in self.scratch if buffer != "scoped" and self.rng.random() < 0.4]
        return f"""
static u32 {self.name}_buffer[18], {self.name}_total;
{self.one_of("static", "static NOINLINE", "static NOINLINE", "NOINLINE")}
u32 {self.name}(u32 *p, u32 *q, u32 *r, struct state *t, int n, int w, int s, FILE *out) {{
u32 v0 = 1, v1 = 2, local[18] = {{3}}, block[18] = {{4}}, *walk = p;
static u32 *heap, *kept;
if (!heap) heap = calloc(18, 4), kept = calloc(18, 4);
u32 (*callee)(u32) = s == 2 ? {self.one_of(*CALLEES)} : {self.one_of(*CALLEES)};
double real = 0;
{self.rng.choice(heads)} {{
{self.body()}
}}
done:
printf("%a\\n", real);
return v0 + 3 * v1 + {self.name}_total{"".join(f" + digest({buffer}, 18)" for buffer in live)};
}}
"""

    def call(self) -> str:
        rng = self.rng

        def pointer() -> str:
            return f"{rng.choice(ARRAYS)} + {rng.choice((0, 0, 1, 16, 100))}"

        def number(choices: Sequence[int]) -> str:
            return f"{rng.choice(choices)}{self.one_of('', ' + zero', ' + zero')}"

        state, spare = f"{self.name}_state", f"{self.name}_spare"
        scratch = self.one_of(spare, spare, f"{spare} + 3", f"{state}.line", pointer())
        rounds = (0, 1, 23, 40, 60, 60, 240, 240)
        sizes = number(rounds), number((0, 1, 5, 8, 12, 12)), number((1, 2, 3))
        arguments = ", ".join((pointer(), pointer(), scratch, f"&{state}", *sizes))
        stream = self.one_of("stdout", "stdout", "stdout", "file", "full")
        return (
            f"{state}.data = {pointer()}; {state}.bound = {number((3, 16))}; errno = 0;\n"
            f"report({self.name}({arguments}, {stream}), &{state});\n"
        )


def prelude(_file: int) -> str:
    return PRELUDE


def program(_file: int, seed: int) -> str:
    rng = random.Random(seed)
    name = f"k{seed}"
    kernel = Kernel(rng, name)
    definition = kernel.definition()
    calls = [kernel.call() for _ in range(rng.randint(2, 4))]
    last = rng.choice(("0", f"digest({name}_spare, 21)", f"digest({name}_state.line, 18)"))
    return f"""{definition}static struct state {name}_state;
static u32 {name}_spare[21];
static NOINLINE void calls_{seed}(void) {{
{"".join(calls)}}}
static NOINLINE void program_{seed}(void) {{
start();
{"if (!setjmp(escape)) " if "longjmp" in definition else ""}calls_{seed}();
printf("%x\\n", {last});
}}
"""
