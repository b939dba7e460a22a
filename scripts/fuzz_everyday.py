"""Random loops over the rows of a table, built from the constructs of everyday programs.

Data is unsigned, and every row has `ROOM` words after its start. So rows may overlap or change
places, and any subscript under `ROOM` is valid.
"""

import random
from collections.abc import Callable

PRELUDE = """\
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define NOINLINE __attribute__((noinline))
#define PLAIN __attribute__((noinline, optnone))
#define ROWS 96
#define ROOM 32
typedef unsigned u32;
static volatile int zero;
static u32 pool[(ROWS + 1) * ROOM], grid[ROWS][ROOM], bins[64], *rows[ROWS];
static char lines[ROWS][40];
static u32 mix(u32 x) { x ^= x >> 15; x *= 0x2c1b3c6du; return x ^ x >> 12; }
static NOINLINE u32 slow(u32 x) { return mix(mix(mix(mix(x) + 1) + 2) + 3); }
static int by_value(const void *a, const void *b) {
  return (*(const u32 *)a > *(const u32 *)b) - (*(const u32 *)a < *(const u32 *)b);
}
static PLAIN u32 digest(const void *bytes, size_t size) {
  u32 h = 1;
  for (size_t k = 0; k < size; k++) h = h * 31 + ((const unsigned char *)bytes)[k];
  return h;
}
/* Row `shared` starts `by` words into the row before. A negative one stands for every row. */
static PLAIN void prepare(u32 seed, int shared, int by, int is_shuffled) {
  for (int k = 0; k < (ROWS + 1) * ROOM; k++) pool[k] = mix(seed + k);
  memcpy(grid, pool + 7, sizeof grid);
  for (int i = 0; i < ROWS; i++) {
    rows[i] = i > 0 && (i == shared || shared < 0) ? rows[i - 1] + by : pool + i * ROOM;
    sprintf(lines[i], "%u,%u,%d", mix(seed + i), mix(i), i);
  }
  for (int i = 0; is_shuffled && i < ROWS; i++) {
    u32 **other = rows + mix(seed + i) % ROWS, *own = rows[i];
    rows[i] = *other, *other = own;
  }
}
/* One file for each row but `missing`, and one with a line for each. */
static PLAIN void write_files(int missing) {
  FILE *all = fopen("all", "w");
  for (int i = 0; i < ROWS; i++) {
    char name[16];
    sprintf(name, "%d", i);
    FILE *file = fopen(name, "w");
    fputs(lines[i], file), fclose(file);
    if (i == missing) remove(name);
    fprintf(all, "%*s\\n", i == missing ? 300 : 0, lines[i]);
  }
  fclose(all);
}
static PLAIN void report(void) {
  printf("%x %x %x %x %d %d\\n", digest(pool, sizeof pool), digest(grid, sizeof grid),
         digest(bins, sizeof bins), digest(lines, sizeof lines), signgam, rand());
}
"""
EACH = "for (int j = 0; j < w; j++)"
NEVER = 1000
MOMENTS = (NEVER, NEVER, NEVER, 1, 50, 95)


class Loop:
    """`i` counts the rows, `j` a row's words, and `x` is the result of the work so far."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.before: list[str] = []
        self.after: list[str] = []
        self.needs_files = False

    def one_of(self, *choices: str) -> str:
        return self.rng.choice(choices)

    def variable(self, kind: str, start: str) -> str:
        name = f"v{len(self.before)}"
        self.before.append(f"{kind} {name} = {start};")
        self.after.append(f'printf("%a\\n", (double){name});')
        return name

    def word(self) -> str:
        return self.one_of("rows[i][j]", "table[i][j]", "grid[i][j]", "grid[i][j]", "p[i * w + j]")

    def value(self) -> str:
        return f"slow({self.word()} + {self.one_of('x', 'j', '1')})"

    def sometimes(self, statement: str) -> str:
        return self.one_of("", "", f"if ({self.value()} & 2) ") + statement

    def total(self) -> str:
        kind = self.one_of("u32", "u32", "unsigned long", "unsigned char", "float")
        total = self.variable(kind, self.one_of("0", "1", "77"))
        operator = self.one_of("+", "-") if kind == "float" else self.one_of(*"++-*|&^")
        update = self.sometimes(f"{total} {operator}= {self.value()};")
        seen = self.one_of("", "", "", "", f"x += {total} > 99;", f"if (i == 40) {total} = 3;")
        return f"{EACH} {update}\n{seen}"

    def extreme(self) -> str:
        kind = self.one_of("u32", "int", "double", "signed char")
        best, where = self.variable(kind, self.one_of("0", "9")), self.variable("int", "-1")
        candidate = f"{self.value()} % {self.one_of('5', '19', '120')}"
        if kind == "double":
            candidate = self.one_of(candidate, f"sqrt((int)({candidate}) - 1)")
        test = f"c {self.one_of('<', '>', '<=', '>=')} {best}"
        update = f"{best} = c, {where} = {self.one_of('i', 'j', 'i * w + j')}"
        return f"{EACH} {{ {kind} c = {candidate}; if ({test}) {update}; }}"

    def histogram(self) -> str:
        counts = self.one_of("bins", "bins", "bins", "q")
        update = f"{counts}[{self.value()} % 64] {self.one_of('+= 1', '+= j', '|= x', '-= 2')};"
        return f"{EACH} {self.sometimes(update)}\n{self.one_of('', '', '', 'x += bins[3];')}"

    def append(self) -> str:
        count = self.variable("int", "0")
        found = f"{count}_found"
        self.before.append(f"u32 {found}[ROWS] = {{0}};")
        self.after.append(f'printf("%x\\n", digest({found}, sizeof {found}));')
        search = f"{EACH} if ({self.value()} % 23 == 0) {{ passes = 0; break; }}"
        return f"{{ int passes = 1; {search}\nif (passes) {found}[{count}++] = x; }}"

    def write_row(self) -> str:
        table = self.one_of("rows", "table", "table")
        row = self.one_of("i", "i", "i", "0", "n - 1 - i", "i ? i - 1 : 0")
        return f"{EACH} {table}[i][j] {self.one_of('=', '+=')} slow({table}[{row}][j] + x);"

    def write_block(self) -> str:
        across, side = self.one_of("4", "8", "across"), self.one_of("3", "4", "4", "5")
        word = f"grid[i / {across} * 2 + y][i % {across} * {self.one_of('3', '4')} + j]"
        if across == "8":
            side = self.one_of("3", "4")
        inner = f"for (int j = 0; j < {side}; j++) {word} = slow({word} + x);"
        return f"for (int y = 0; y < {self.one_of('2', '2', '3')}; y++) {inner}"

    def library(self) -> str:
        return self.one_of(
            f"{{ u32 s[ROOM] = {{0}}; {EACH} s[j] = {self.value()};\n"
            "qsort(s, w, sizeof *s, by_value); x += s[w / 2]; }",
            "qsort(grid[i], w, sizeof(u32), by_value); x += grid[i][1];",
            '{ x += atol(strtok(lines[i], ",")); char *t = strtok(NULL, ",");\n'
            "x += t ? slow(atol(t)) : 0; }",
            '{ char *at, *copy = strdup(lines[i]), *t = strtok_r(copy, ",", &at);\n'
            'for (; t; t = strtok_r(NULL, ",", &at)) x = slow(x + atol(t));\nfree(copy); }',
            "x += (int)lgamma(-0.5 - x % 9);",
            "srand(x); x = slow(rand());",
            f"{{ u32 *b = calloc(2, 4); b = realloc(b, 4 * ROOM); {EACH} b[j] = {self.value()};\n"
            "x += b[0]; free(b); }",
        )

    def read_file(self) -> str:
        self.needs_files = True
        if self.rng.random() < 0.5:
            return (
                '{ char name[16], text[40] = ""; sprintf(name, "%d", i);\n'
                'FILE *f = fopen(name, "r");\n'
                f"if (!f) {{ perror(name); {self.one_of('continue', 'break')}; }}\n"
                "fgets(text, sizeof text, f); fclose(f); x = slow(x + atol(text)); }"
            )
        line = f"v{len(self.before)}"
        self.before.append(
            f'char *{line} = NULL; size_t {line}_room = 0; FILE *{line}_file = fopen("all", "r");'
        )
        self.after.append(f"free({line}); fclose({line}_file);")
        read = f"getline(&{line}, &{line}_room, {line}_file)"
        return f"if ({read} < 0) break;\nx = slow(x + atol({line}));"

    def body(self) -> str:
        kinds: list[Callable[[], str]] = [
            *(self.total, self.extreme, self.histogram, self.append, self.write_row),
            *(self.write_row, self.write_block, self.library, self.library, self.read_file),
        ]
        steps = [self.rng.choice(kinds)() for _ in range(self.rng.randint(1, 3))]
        leaving = self.one_of("slow(x) % 61 == 0", "mix(i) == mix(stop)")
        extras = (f"if ({leaving}) {self.one_of('break', 'continue')};", 'printf("%x\\n", x);')
        for extra in extras:
            if self.rng.random() < 0.3:
                steps.insert(self.rng.randint(0, len(steps)), extra)
        return "\n".join(["u32 x = slow(i);", *steps, self.one_of("", "out[i] = x;")])

    def call(self, name: str) -> str:
        rng = self.rng
        shared, by = rng.choice((*MOMENTS, -1)), rng.choice((0, 1, 31))
        sizes = (rng.choice((2, 40, 96, 96)), rng.choice((1, 7, 32, 32)), rng.choice((3, 5, 7)))
        numbers = ", ".join(f"{number} + zero" for number in (*sizes, rng.choice(MOMENTS)))
        pointers = f"{self.one_of('pool', '(u32 *)grid')}, {self.one_of('bins', 'pool + 99')}"
        return "\n".join(
            [
                f"prepare({rng.randrange(999)}, {shared}, {by}, {rng.randrange(2)});",
                f"write_files({rng.choice(MOMENTS)});" if self.needs_files else "",
                f"{name}(rows, {pointers}, {numbers});",
                "report();",
            ]
        )


def prelude(_file: int) -> str:
    return PRELUDE


def program(_file: int, seed: int) -> str:
    loop, name = Loop(random.Random(seed)), f"k{seed}"
    body = loop.body()
    parameters = "u32 **table, u32 *p, u32 *q, int n, int w, int across, int stop"
    return "\n".join(
        [
            f"NOINLINE void {name}({parameters}) {{",
            "u32 out[ROWS] = {0};",
            *loop.before,
            f"for (int i = 0; i < n; i++) {{\n{body}\n}}",
            *loop.after,
            'printf("%x\\n", digest(out, sizeof out));\n}',
            f"static PLAIN void program_{seed}(void) {{",
            *(loop.call(name) for _ in range(3)),
            "}\n",
        ]
    )
