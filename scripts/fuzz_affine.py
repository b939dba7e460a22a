"""Random C programs with static control, meant to tempt wavefronts and strips into a mistake.

A kernel works on arrays of `n` rows and `m` columns. Each counter knows how far it stays from both
ends of its extent, so subscripts are in range by construction. Integers are unsigned, and
floating-point values are means of others, so they stay finite.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

MOST = 40  # rows or columns
SIZES = (0, 1, 2, 3, 5, 7, 12, 17, 24, 33, MOST)

PRELUDE = """\
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define NOINLINE __attribute__((noinline))
#define PLAIN __attribute__((noinline, optnone))
#define POOL 2600
typedef unsigned u32;
static volatile int zero;
static int choice[64];
static inline int clamp(int v, int size) { return v < 0 ? 0 : v > size - 1 ? size - 1 : v; }
static inline int min(int a, int b) { return a < b ? a : b; }
static inline int max(int a, int b) { return a > b ? a : b; }
static inline double root(double x) { x = sqrt(x); return x == x ? x : 0.5; }
static NOINLINE void put(T *to, const T *from, T x) { *to = *from / 2 + x / 4; }
static PLAIN void prepare(void *to, int bytes, u32 x) {
  for (size_t k = 0; k < bytes / sizeof(T); k++) ((T *)to)[k] = (x = x * 1664525 + 1013904223) >> 22;
  for (int k = 0; k < 64; k++) choice[k] = (x = x * 1664525 + 1013904223) >> 20;
}
static PLAIN u32 digest(const void *from, int bytes) {
  u32 h = 1;
  for (int k = 0; k < bytes; k++) h = h * 31 + ((const unsigned char *)from)[k];
  return h;
}
"""


@dataclass(frozen=True)
class Counter:
    """`before <= name < extent - after`."""

    name: str
    extent: str
    before: int = 0
    after: int = 0


@dataclass(frozen=True)
class Array:
    name: str
    stride: str = ""  # of a linearised array

    def at(self, row: str, column: str) -> str:
        if self.stride:
            return f"{self.name}[({row}) * {self.stride} + ({column})]"
        return f"{self.name}[{row}][{column}]"


def plus(name: str, offset: int) -> str:
    return f"{name} {'+' if offset > 0 else '-'} {abs(offset)}" if offset else name


def block(head: str, body: Sequence[str]) -> list[str]:
    return [f"{head} {{".lstrip(), *(f"  {line}" for line in body), "}"]


class Kernel:
    """One function, with the statements that call it and print what it did."""

    def __init__(self, rng: random.Random, name: str, *, floating: bool) -> None:
        self.rng, self.name, self.floating = rng, name, floating
        self.columns = rng.choice(("n", "m"))
        self.layout = rng.choice(("static", "static", "vla", "vla", "linear", "linear", "overrun"))
        self.stride = {
            "static": "",
            "vla": "",
            "linear": rng.choice((self.columns, self.columns, "w", str(MOST))),
            "overrun": str(rng.choice((8, 16, 31))),
        }[self.layout]
        self.arrays = [Array(f"{name}_{x}" if self.is_static else x, self.stride) for x in "abc"]
        self.mischief = rng.choice((0, 0, 0.04, 0.15))
        self.globals: list[str] = []
        self.printed: list[str] = []

    @property
    def is_static(self) -> bool:
        return self.layout == "static"

    def chance(self, odds: float) -> bool:
        return self.rng.random() < odds

    def oddly(self, weight: float = 1) -> bool:
        """Most kernels are kept tidy, as a plan has to be found before it can be wrong."""
        return self.chance(self.mischief * weight)

    # ---- Loops, subscripts and values ----

    def loop(
        self, name: str, extent: str, margin: int, outer: Counter | None = None, down: float = 0.1
    ) -> tuple[str, Counter]:
        before, after = (margin + self.chance(0.1) for _ in range(2))
        low, high = str(before), plus(extent, -after)
        if outer and outer.extent == extent:
            shift = self.rng.choice((0, 0, 1))
            match self.rng.randrange(5):
                case 0 | 1:
                    low, before = plus(outer.name, shift), outer.before + shift
                case 2 | 3:
                    high, after = plus(outer.name, shift), outer.after + 1 - shift
                case _:
                    low, high = f"max({low}, {outer.name} - 4)", f"min({high}, {outer.name} + 5)"
        step = self.rng.choice((2, 3)) if self.oddly() else 1
        if self.chance(down):
            head = f"for (int {name} = {high} - 1; {name} >= {low}; {name} -= {step})"
        else:
            head = f"for (int {name} = {low}; {name} < {high}; {name} += {step})"
        return head, Counter(name, extent, before, after)

    def near(self, counter: Counter) -> str:
        name, extent = counter.name, counter.extent
        if self.oddly():
            return self.rng.choice(
                (
                    "0",
                    f"{extent} - 1",
                    f"{extent} - 1 - {name}",
                    f"{name} / 2",
                    f"{name} % 3",
                    f"clamp({name} + {self.rng.randint(-3, 3)}, {extent})",
                    f"({name} + 1) % {extent}",
                    f"choice[{name}] % {extent}",
                )
            )
        return plus(name, self.rng.randint(-min(counter.before, 2), min(counter.after, 2)))

    def blend(self, terms: Sequence[str]) -> str:
        if self.floating:
            value = f"({' + '.join(terms)}) * {0.97 / len(terms):.3f}f"
        else:
            value = " + ".join(f"{term} * {self.rng.randrange(3, 99, 2)}u" for term in terms)
        if self.oddly(2):
            return f"(T)root((double)({value}) - {self.rng.choice((0, 3, 90))})"
        return value

    def assign(self, target: str, terms: Sequence[str]) -> list[str]:
        if self.oddly():
            return [f"put(&{target}, &{terms[0]}, {self.blend(terms)});"]
        if self.oddly():
            return [f"if ({terms[-1]} < {terms[0]}) {target} = {self.blend(terms)};"]
        return [f"{target} = {self.blend(terms)};"]

    def reads(self, sources: Sequence[Array], row: Counter, column: Counter) -> list[str]:
        count = self.rng.randint(1, 4)
        return [
            self.rng.choice(sources).at(self.near(row), self.near(column)) for _ in range(count)
        ]

    def stencil(self, target: Array, sources: Sequence[Array]) -> list[str]:
        rows, i = self.loop("i", "n", self.rng.choice((0, 1, 1, 2)))
        outer = i if self.chance(0.15) else None
        columns, j = self.loop("j", self.columns, self.rng.choice((0, 1, 1, 2)), outer)
        terms, before, after = self.reads(sources, i, j), [], []
        body = self.assign(target.at("i", self.near(j) if self.oddly() else "j"), terms)
        if self.chance(0.25):
            match self.rng.randrange(6):
                case 0:  # a scalar that runs along the row, or on through the whole kernel
                    before = ["s = 1;"] if self.chance(0.7) else []
                    body = [f"s = {self.blend([*terms, 's'])};", f"{target.at('i', 'j')} = s;"]
                case 1:  # a scratch row
                    before = [columns, f"  line[j] = {self.blend(terms)};"]
                    body = self.assign(target.at("i", "j"), ["line[j]", f"line[{self.near(j)}]"])
                case 2:
                    after = self.assign(target.at("i", "0"), [sources[0].at(self.near(i), "0")])
                case 3:
                    test = self.rng.choice(("i < j", "(i + j) % 2", "i == 3", "j > 4 && i != j"))
                    body = block(f"if ({test})", body)
                case 4:
                    body = self.assign(target.at("i", "j"), [*terms, "s"])
                case _:
                    body += self.assign(self.rng.choice(self.arrays).at("i", "j"), terms[::-1])
        return block(rows, [*before, *block(columns, body), *after])

    # ---- Families ----

    def sweeps(self) -> list[str]:
        """A time loop around nests."""
        arrays, body = self.arrays[: self.rng.randint(1, 3)], []
        for nest in range(self.rng.randint(1, 3)):
            target = arrays[nest % len(arrays)]
            others = [array for array in arrays if array != target]
            body += self.stencil(target, others if others and self.chance(0.6) else arrays)
            if self.chance(0.15):
                edge = self.assign(target.at("0", "j"), [arrays[0].at("min(1, n)", "j"), "(T)t"])
                body += block(f"for (int j = 0; j < {self.columns}; j++)", edge)
            if self.oddly(2):
                body += [f"s = {self.blend(['s', target.at('0', '0')])};"]
        if not self.is_static and self.chance(0.1):
            body += ["{ void *old = a; a = b; b = old; }"]
        return block("for (int t = 0; t < steps; t++)", body)

    def table(self) -> list[str]:
        """One nest whose rows depend on each other."""
        return self.stencil(self.arrays[0], self.arrays[: self.rng.randint(1, 2)])

    def triangle(self) -> list[str]:
        """An imperfect nest of three loops, as in factorisations and shortest paths."""
        self.columns = "n"
        arrays = self.arrays[: self.rng.choice((1, 1, 2))]
        tight = self.rng.choice((0, 0.8, 0.8))

        def inner(name: str, *around: Counter) -> tuple[str, Counter]:
            return self.loop(name, "n", 0, self.rng.choice(around) if self.chance(tight) else None)

        def element(*counters: Counter) -> str:
            row, column = (self.rng.choice(counters) for _ in range(2))
            where = (self.near(c) if self.chance(0.2) else c.name for c in (row, column))
            return self.rng.choice(arrays).at(*where)

        first, i = self.loop("i", "n", 0, down=0.25)
        body: list[str] = []
        for _ in range(self.rng.choice((1, 1, 2))):
            second, j = inner("j", i)
            third, k = inner("k", i, j)
            row, column, via = self.rng.choice(("ijk", "ijk", "jki", "jki", "ikj", "jik"))
            at = arrays[0].at
            terms = [
                at(row, column),
                at(row, via),
                at(*self.rng.choice(((via, column), (column, via)))),
            ]
            if self.chance(0.2):
                terms[self.rng.randint(1, 2)] = element(i, j, k)
            middle = block(third, self.assign(terms[0], terms))
            if self.chance(0.5):
                place = self.rng.choice((0, len(middle)))
                own = at("i", "j") if row == "i" else at("j", "i")
                middle[place:place] = self.assign(own, [own, element(i, j)])
            body += block(second, middle)
            if self.chance(0.25):
                body += self.assign(at("i", "i"), [at("i", "i"), element(i)])
        return block(first, body)

    def frame(self, name: str, *, is_filled: bool) -> tuple[Array, list[str], list[str]]:
        """An intermediate frame, with the statements that come before the chain and after it."""
        homes = ["static", "static", "calloc", "stack", *(["malloc"] * 3 * is_filled)]
        home, is_live = self.rng.choice(homes), self.chance(0.2)
        if home == "static":
            name = f"{self.name}_{name}"
            stride = self.rng.choice(("", "", self.columns))
            self.globals += [
                f"static T {name}{f'[{MOST * MOST}]' if stride else f'[{MOST}][{MOST}]'};"
            ]
            self.printed += [name] if is_live else []
            return Array(name, stride), [], []
        if home == "stack":
            look = [f"s += {name}[n / 2][1];"] if is_live else []
            return Array(name), [f"T {name}[{MOST}][{MOST}] = {{0}};"], look
        count = f"n * {self.columns} + 1"
        call = (
            f"calloc({count}, sizeof(T))" if home == "calloc" else f"malloc(({count}) * sizeof(T))"
        )
        look = [f"s += {name}[n * {self.columns} / 2];"] if is_live and home == "calloc" else []
        return Array(name, self.columns), [f"T *{name} = {call};"], [*look, f"free({name});"]

    def filter(self, target: Array, sources: Sequence[Array], border: str) -> list[str]:
        """A stage that skips its border, clamps its subscripts there, copies it, or tests each tap."""
        reach = self.rng.choice((0, 1, 1, 2))
        offsets = [
            [self.rng.randint(-reach, reach) for _ in "ij"] for _ in range(self.rng.randint(1, 5))
        ]
        factor = self.rng.choice(("2 * {}", "{} / 2")) if self.chance(0.15) else "{}"
        margin = reach if border == "skip" else 0

        def subscript(name: str, offset: int, extent: str) -> str:
            if border == "clamp":
                return f"clamp({plus(factor.format(name), offset)}, {extent})"
            return plus(
                name if border in ("copy", "test") or factor[0] != "2" else f"2 * {name}", offset
            )

        def head(name: str, extent: str) -> str:
            limit = f"{extent} / 2" if border == "skip" and factor[0] == "2" else extent
            return f"for (int {name} = {margin}; {name} < {plus(limit, -margin)}; {name}++)"

        terms = [
            self.rng.choice(sources).at(subscript("i", di, "n"), subscript("j", dj, self.columns))
            for di, dj in offsets
        ]
        if border == "test":
            terms = [
                f"({plus('i', di)} >= 0 && {plus('i', di)} < n && {plus('j', dj)} >= 0"
                f" && {plus('j', dj)} < {self.columns} ? {term} : 1)"
                for (di, dj), term in zip(offsets, terms, strict=True)
            ]
        body = [f"{target.at('i', 'j')} = {self.blend(terms)};"]
        if border == "copy":
            inside = (
                f"i >= {reach} && i < n - {reach} && j >= {reach} && j < {self.columns} - {reach}"
            )
            body = [
                f"if ({inside}) {body[0]}",
                f"else {target.at('i', 'j')} = {sources[0].at('i', 'j')};",
            ]
        return block(head("i", "n"), block(head("j", self.columns), body))

    def chain(self) -> list[str]:
        """A sequence of nests, each of which reads what earlier ones wrote."""
        frames, body = [self.arrays[0]], []
        before: list[str] = []
        after: list[str] = []
        stages = self.rng.randint(2, 4)
        for stage in range(stages):
            border = self.rng.choice(("skip", "skip", "clamp", "test", "copy", "any"))
            if stage == stages - 1:
                target = self.arrays[self.rng.choice((0, 1, 1, 1))]
            elif stage > 1 and self.chance(0.4):
                target = frames[-2]
            elif self.chance(0.1):
                target = self.arrays[2]
            else:
                target, start, end = self.frame(
                    f"f{stage}", is_filled=border in ("clamp", "test", "copy")
                )
                before, after = before + start, after + end
            sources = [frames[-1]] * 3 + [self.rng.choice(frames)]
            if border == "any":
                body += self.stencil(target, sources + [target] * self.chance(0.3))
            else:
                body += self.filter(target, sources, border)
            frames.append(target)
        if self.chance(0.2):
            total = f"s = {self.blend(['s', frames[-1].at('i', 'j')])};"
            body += [
                "for (int i = 0; i < n; i++)",
                f"  for (int j = 0; j < {self.columns}; j++) {total}",
            ]
        if self.chance(0.2):
            body = block("for (int t = 0; t < steps; t++)", [*body, 'printf("%d ", t);'])
        return [*before, *body, *after]

    def cycle(self) -> list[str]:
        """Each row is written once, from earlier rows that data selects."""
        a, b, _ = self.arrays
        columns = f"for (int j = 0; j < {self.columns}; j++)"
        earlier = self.rng.choice(
            ("choice[i] % i", "max(0, i - 1 - choice[i] % 3)", "choice[j] % i")
        )
        first = self.assign(b.at("i", "j"), [a.at(earlier, "j"), a.at("i - 1", "j")])
        second = self.assign(a.at("i", "j"), [b.at("choice[i + 1] % (i + 1)", "j"), b.at("i", "j")])
        return block("for (int i = 1; i < n; i++)", block(columns, first) + block(columns, second))

    # ---- The function and its calls ----

    def write(self) -> tuple[list[str], list[str]]:
        families: list[Callable[[], list[str]]] = [
            *[self.sweeps, self.triangle, self.chain] * 3,
            *[self.chain, self.table, self.cycle],
        ]
        body = self.rng.choice(families)()
        if self.chance(0.1):
            body += self.table()
        # A variable-length array may not be empty.
        width = self.rng.choice((self.columns, "w"))
        has_width = self.layout == "vla" and width != "w"
        parameters = ["int n", "int m", "int w", "int steps"]
        if not self.is_static:
            parameters += [
                f"T (*{x})[{width}]" if self.layout == "vla" else f"T *{x}" for x in "abc"
            ]
        stores = [f"{self.name}_{x}" for x in "abc"]
        shape = f"[{MOST + 1}][{MOST}]" if self.is_static else "[POOL]"
        self.globals += [f"static T {', '.join(store + shape for store in stores)};"]
        linkage = self.rng.choice(("static NOINLINE", "static NOINLINE", "NOINLINE", "static"))
        result = self.rng.choice(("s", "s", "0"))
        function = block(
            f"{linkage} T {self.name}({', '.join(parameters)})",
            [f"T s = 3, line[{MOST}] = {{0}};", *body, f"return {result};"],
        )

        calls = [f"prepare({store}, sizeof {store}, {self.rng.randrange(99)});" for store in stores]
        is_constant = self.chance(0.25)
        for call in range(1 if is_constant else 4):
            sizes = SIZES[-4:] if call % 2 == 0 and self.chance(0.9) else SIZES[has_width:]
            n, m = self.rng.choice(sizes), self.rng.choice(sizes)
            numbers = [
                n,
                m,
                max(n, m) + self.rng.randint(1, 3),
                self.rng.choice((0, 1, 2, 5, 9, 14, 30)),
            ]
            arguments = [f"{number}{'' if is_constant else ' + zero'}" for number in numbers]
            pointers = list(stores)
            if call > 1 and self.chance(0.3):
                pointers[self.rng.randint(1, 2)] = (
                    f"{stores[0]} + {self.rng.choice((0, 0, 1, m, 3 * n))}"
                )
            arguments += [] if self.is_static else [f"(void *)({pointer})" for pointer in pointers]
            calls += ["errno = 0;", f"s = {self.name}({', '.join(arguments)});"]
            calls += [f'printf("{self.name} %d %x", errno, digest(&s, sizeof s));']
            calls += [f'printf(" %x", digest({x}, sizeof {x}));' for x in stores + self.printed]
            calls += ['puts("");']
        return [*self.globals, *function], calls


def element(file: int) -> str:
    return ("u32", "double", "u32", "float")[file % 4]


def prelude(file: int) -> str:
    return f"#define T {element(file)}\n{PRELUDE}"


def program(file: int, seed: int) -> str:
    kernel = Kernel(random.Random(seed), f"k{seed}", floating=element(file) != "u32")
    function, calls = kernel.write()
    head = f"static NOINLINE void program_{seed}(void)"
    return "\n".join([*function, *block(head, ["T s;", *calls]), ""])
