"""Random pipelines over arrays of constant size, meant to tempt circular buffers into a mistake.

Each stage writes an array from earlier ones. Most arrays are dead afterwards, and some only seem so.
Subscripts are in range by construction, and all arithmetic is unsigned.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from fuzz_affine import block, plus

PRELUDE = """\
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define NOINLINE __attribute__((noinline))
typedef unsigned u32;
static inline int clamp(int v, int size) { return v < 0 ? 0 : v > size - 1 ? size - 1 : v; }
static inline u32 mix(u32 x) {
  for (int k = 0; k < 37; k++) x = (x ^ x >> 13) * 0x2c1b3c6du + k;
  return x;
}
"""
TYPES = ("u32", "u32", "unsigned char", "unsigned short", "unsigned long long")


@dataclass(frozen=True)
class Array:
    name: str
    rows: int
    columns: int
    is_flat: bool

    def at(self, row: str, column: str) -> str:
        if self.is_flat:
            return f"{self.name}[({row}) * {self.columns} + ({column})]"
        return f"{self.name}[{row}][{column}]"


class Pipeline:
    def __init__(self, rng: random.Random, name: str) -> None:
        self.rng, self.name = rng, name
        self.globals = [f"static u32 {name}_sum, {name}_state[8];"]
        self.before: list[str] = []
        self.after: list[str] = []
        self.arrays: list[Array] = []
        self.mischief = rng.choice((0, 0, 0.05, 0.2))
        self.has_input, self.has_output = self.chance(0.15), self.chance(0.25)

    def chance(self, odds: float) -> bool:
        return self.rng.random() < odds

    def oddly(self) -> bool:
        return self.chance(self.mischief)

    def array(self, rows: int, columns: int) -> Array:
        array = Array(f"{self.name}_{len(self.arrays)}", rows, columns, self.chance(0.3))
        element = self.rng.choice(TYPES)
        shape = f"[{rows * columns}]" if array.is_flat else f"[{rows}][{columns}]"
        home = self.rng.choice(("static",) * 6 + ("stack", "heap"))
        if home == "heap" and array.is_flat:
            self.before += [
                f"{element} *{array.name} = calloc({rows * columns}, sizeof({element}));"
            ]
            self.after += [f"free({array.name});"]
        elif home == "stack":
            self.before += [f"{element} {array.name}{shape} = {{0}};"]
        else:
            start = (" = {7}" if array.is_flat else " = {{7}}") if self.oddly() else ""
            self.globals += [f"static {element} {array.name}{shape}{start};"]
        somewhere = array.at(str(self.rng.randrange(rows)), str(self.rng.randrange(columns)))
        if self.oddly():
            self.after.insert(0, f"{self.name}_sum += {somewhere};")
        if self.oddly():
            self.before += [f"{somewhere} = {self.name}_sum | 1;"]
        self.arrays.append(array)
        return array

    def blend(self, terms: Sequence[str], *, is_serial: bool) -> str:
        value = " + ".join(f"(u32){term} * {self.rng.randrange(3, 99, 2)}u" for term in terms)
        if self.oddly():
            function = self.rng.choice(("sqrt((int)({}) % 64 + 62)", "log(({}) % 64) + 1"))
            value = f"({value}) + ({function.format(value)} > 2)"
        if not is_serial:
            return f"mix({value})" if self.chance(0.6) else value
        state = f"{self.name}_state[{len(self.arrays) % 8}]"
        return f"({state} = mix({state} + {value}))"

    def sample(self, position: str) -> str:
        return "getchar()" if self.has_input else self.blend([position], is_serial=self.chance(0.6))

    def emit(self, value: str) -> str:
        if self.has_output:
            return f'printf("%x ", (u32){value});'
        return f"{self.name}_sum = {self.name}_sum * 31 + {value};"

    def median(self, target: str, terms: Sequence[str]) -> list[str]:
        """With a variable that each iteration declares, and control that follows the data."""
        insert = "int p = k; while (p > 0 && w[p - 1] > v[k]) w[p] = w[p - 1], p--; w[p] = v[k];"
        count = len(terms)
        return [
            f"u32 v[] = {{{', '.join(terms)}}}, w[{count}];",
            f"for (int k = 0; k < {count}; k++) {{ {insert} }}",
            f"{target} = w[{count // 2}];",
        ]

    # ---- A sequence of nests ----

    def nest(self, array: Array, margins: Sequence[int], body: Sequence[str]) -> list[str]:
        rows, columns = array.rows - margins[0], array.columns - margins[1]
        inner = block(f"for (int j = {margins[1]}; j < {columns}; j++)", body)
        return block(f"for (int i = {margins[0]}; i < {rows}; i++)", inner)

    def filter(self) -> list[str]:
        last = self.arrays[-1]
        sources = [it for it in self.arrays if it.rows == last.rows]
        step = 2 if self.chance(0.12) and last.rows >= 16 else 1
        reach = [
            self.rng.choice((0, 1, 1, 2, 5)),
            min(self.rng.choice((0, 1, 2)), last.columns // 3),
        ]
        if step == 1 and self.chance(0.2):
            target, reach = last, reach if self.oddly() else [0, 0]
        else:
            target = self.array(last.rows // step, last.columns)
        is_clamped = self.chance(0.3)

        def subscript(name: str, by: int, extent: int) -> str:
            index = plus(name, self.rng.randint(-by, by))
            return f"clamp({index}, {extent})" if is_clamped and by else index

        terms = [
            self.rng.choice([last, self.rng.choice(sources)]).at(
                subscript("i" if step == 1 else "2 * i", reach[0], last.rows),
                subscript("j", reach[1], last.columns),
            )
            for _ in range(self.rng.randint(1, 5))
        ]
        place, margins = target.at("i", "j"), [0, 0] if is_clamped else reach
        body = [f"{place} = {self.blend(terms, is_serial=self.chance(0.25))};"]
        if len(terms) > 2 and self.chance(0.3):
            body = self.median(place, terms)
        elif self.oddly():
            body = block(f"if ({terms[0]} & 2)", body)
        nests = [self.nest(target, margins, body)]
        if margins[1] and target is not last and self.chance(0.4):
            edge = [f"{target.at('i', '0')} = {last.at('i' if step == 1 else '2 * i', '0')};"]
            nests += [block(f"for (int i = 0; i < {target.rows}; i++)", edge)]
            self.rng.shuffle(nests)
        return [line for nest in nests for line in nest]

    def sequence(self) -> list[str]:
        first = self.array(
            self.rng.choice((13, 24, 41, 90)), self.rng.choice((1, 1, 3, 20, 37, 64))
        )
        body = self.nest(first, [0, 0], [f"{first.at('i', 'j')} = {self.sample('(i * 99 + j)')};"])
        for _ in range(self.rng.randint(1, 4)):
            body += self.filter()
        last = self.arrays[-1]
        margins = self.rng.choice(([0, 0], [5, min(2, last.columns // 3)]))
        body += self.nest(last, margins, [self.emit(last.at("i", "j"))])
        return block("for (int frame = 0; frame < 2; frame++)", body) if self.chance(0.3) else body

    # ---- One loop ----

    def earlier_row(self, start: int) -> str:
        back = self.rng.randint(0, start)
        if self.oddly():
            return self.rng.choice(("i + 1", "i / 2", "0"))
        if back and self.chance(0.3):
            return self.rng.choice((f"i % 3 ? i : i - {back}", f"i - ({self.name}_state[1] & 1)"))
        return plus("i", -back)

    def stream(self) -> list[str]:
        rows, start = self.rng.choice((9, 60, 200, 700)), self.rng.choice((0, 0, 1, 2, 7))
        body: list[str] = []

        def across(array: Array, statement: str) -> list[str]:
            return block(f"for (int j = 0; j < {array.columns}; j++)", [statement])

        def read(array: Array) -> str:
            return array.at(self.earlier_row(start), f"j % {array.columns}")

        for stage in range(self.rng.randint(2, 5)):
            # Stages that read only the first array are the branches of a fork.
            sources = self.arrays[:1] if self.chance(0.4) else list(self.arrays)
            target = self.array(rows + 1, self.rng.choice((1, 1, 2, 16, 33)))
            value = self.sample("(i + j)")
            if stage:
                terms = [read(self.rng.choice(sources)) for _ in range(self.rng.randint(1, 3))]
                value = self.blend(terms, is_serial=self.chance(0.6))
            lines = across(target, f"{target.at('i', 'j')} = {value};")
            is_optional = stage and self.oddly()
            body += block(f"if ({sources[0].at('i', '0')} & 4)", lines) if is_optional else lines
        body += across(self.arrays[-1], self.emit(f"({' ^ '.join(map(read, self.arrays[1:]))})"))
        if self.chance(0.7):
            return block(f"for (int i = {start}; i < {rows}; i++)", body)
        goes_on = f"i < {rows} && {self.arrays[0].at('i - 1', '0')} % 251"
        return [f"int i = {start};", *block("do", [*body, "i++;"]), f"while ({goes_on});"]

    def write(self) -> list[str]:
        body = self.sequence() if self.chance(0.55) else self.stream()
        head = f"static NOINLINE void {self.name}(void)"
        return [*self.globals, *block(head, [*self.before, *body, *self.after])]


def prelude(_file: int) -> str:
    return PRELUDE


def program(_file: int, seed: int) -> str:
    name = f"p{seed}"
    pipeline = Pipeline(random.Random(seed), name)
    call = ["errno = 0;", f"{name}();", f'printf("%x %d\\n", {name}_sum, errno);']
    calls = block("for (volatile int call = 0; call < 3; call++)", call)
    return "\n".join(
        [*pipeline.write(), *block(f"static NOINLINE void program_{seed}(void)", calls), ""]
    )
