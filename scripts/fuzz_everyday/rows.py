"""Work on the rows of a table: reductions, subscripts, searches and calls of libc.

Every row has `ROOM` words after its start. So rows may overlap or change places, and any subscript
under `ROOM` is valid.
"""

from fuzz_everyday.loop import EACH, Constructs, Loop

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


def total(loop: Loop) -> str:
    kind = loop.one_of("u32", "u32", "unsigned long", "unsigned char", "float")
    total = loop.variable(kind, loop.one_of("0", "1", "77"))
    operator = loop.one_of("+", "-") if kind == "float" else loop.one_of(*"++-*|&^")
    update = loop.sometimes(f"{total} {operator}= {loop.value()};")
    seen = loop.one_of("", "", "", "", f"x += {total} > 99;", f"if (i == 40) {total} = 3;")
    return f"{EACH} {update}\n{seen}"


def extreme(loop: Loop) -> str:
    kind = loop.one_of("u32", "int", "double", "signed char")
    best, where = loop.variable(kind, loop.one_of("0", "9")), loop.variable("int", "-1")
    candidate = f"{loop.value()} % {loop.one_of('5', '19', '120')}"
    if kind == "double":
        candidate = loop.one_of(candidate, f"sqrt((int)({candidate}) - 1)")
    test = f"c {loop.one_of('<', '>', '<=', '>=')} {best}"
    update = f"{best} = c, {where} = {loop.one_of('i', 'j', 'i * w + j')}"
    return f"{EACH} {{ {kind} c = {candidate}; if ({test}) {update}; }}"


def histogram(loop: Loop) -> str:
    counts = loop.one_of("bins", "bins", "bins", "q")
    update = f"{counts}[{loop.value()} % 64] {loop.one_of('+= 1', '+= j', '|= x', '-= 2')};"
    return f"{EACH} {loop.sometimes(update)}\n{loop.one_of('', '', '', 'x += bins[3];')}"


def append(loop: Loop) -> str:
    count = loop.variable("int", "0")
    found = f"{count}_found"
    loop.before.append(f"u32 {found}[ROWS] = {{0}};")
    loop.after.append(f'printf("%x\\n", digest({found}, sizeof {found}));')
    search = f"{EACH} if ({loop.value()} % 23 == 0) {{ passes = 0; break; }}"
    return f"{{ int passes = 1; {search}\nif (passes) {found}[{count}++] = x; }}"


def write_row(loop: Loop) -> str:
    table = loop.one_of("rows", "table", "table")
    row = loop.one_of("i", "i", "i", "0", "n - 1 - i", "i ? i - 1 : 0")
    return f"{EACH} {table}[i][j] {loop.one_of('=', '+=')} slow({table}[{row}][j] + x);"


def write_block(loop: Loop) -> str:
    across, side = loop.one_of("4", "8", "across"), loop.one_of("3", "4", "4", "5")
    word = f"grid[i / {across} * 2 + y][i % {across} * {loop.one_of('3', '4')} + j]"
    if across == "8":
        side = loop.one_of("3", "4")
    inner = f"for (int j = 0; j < {side}; j++) {word} = slow({word} + x);"
    return f"for (int y = 0; y < {loop.one_of('2', '2', '3')}; y++) {inner}"


def library(loop: Loop) -> str:
    return loop.one_of(
        f"{{ u32 s[ROOM] = {{0}}; {EACH} s[j] = {loop.value()};\n"
        "qsort(s, w, sizeof *s, by_value); x += s[w / 2]; }",
        "qsort(grid[i], w, sizeof(u32), by_value); x += grid[i][1];",
        '{ x += atol(strtok(lines[i], ",")); char *t = strtok(NULL, ",");\n'
        "x += t ? slow(atol(t)) : 0; }",
        '{ char *at, *copy = strdup(lines[i]), *t = strtok_r(copy, ",", &at);\n'
        'for (; t; t = strtok_r(NULL, ",", &at)) x = slow(x + atol(t));\nfree(copy); }',
        "x += (int)lgamma(-0.5 - x % 9);",
        "srand(x); x = slow(rand());",
        f"{{ u32 *b = (u32 *)calloc(2, 4); b = (u32 *)realloc(b, 4 * ROOM);\n"
        f"{EACH} b[j] = {loop.value()};\n"
        "x += b[0]; free(b); }",
    )


def read_file(loop: Loop) -> str:
    loop.needs_files = True
    if loop.rng.random() < 0.5:
        return (
            '{ char name[16], text[40] = ""; sprintf(name, "%d", i);\n'
            'FILE *f = fopen(name, "r");\n'
            f"if (!f) {{ perror(name); {loop.one_of('continue', 'break')}; }}\n"
            "fgets(text, sizeof text, f); fclose(f); x = slow(x + atol(text)); }"
        )
    line = loop.name()
    loop.before.append(
        f'char *{line} = NULL; size_t {line}_room = 0; FILE *{line}_file = fopen("all", "r");'
    )
    loop.after.append(f"free({line}); fclose({line}_file);")
    read = f"getline(&{line}, &{line}_room, {line}_file)"
    return f"if ({read} < 0) break;\nx = slow(x + atol({line}));"


def counter(loop: Loop) -> str:
    """An integer in memory. Behind a pointer it may be in a row, or absent if nothing counts."""
    name, test = loop.name(), f"{loop.value()} % 4 < {loop.one_of('1', '3')}"
    if loop.rng.random() < 0.3:
        places = ("bins + 3", "bins + 3", "bins + 3", "pool + 50 * ROOM", "grid[95]", "NULL")
        pointer = loop.parameter("u32 *", lambda: loop.one_of(*places))
        odds = loop.parameter("u32", lambda: f"{pointer} ? 2 : 0")
        count, test = f"(*{pointer})", f"{loop.value()} % 4 < {odds}"
        read = f"({pointer} ? {count} : 0)"
    else:
        kind = loop.one_of("u32", "u32", "unsigned long", "unsigned char", "short")
        loop.globals.append(f"{loop.one_of('static ', '')}{kind} {name};")
        loop.globals.append(f"NOINLINE u32 {name}_now(void) {{ return {name}; }}")
        loop.shown.append(f'printf("%lx\\n", (unsigned long){name});')
        count, read = name, loop.one_of(name, f"{name}_now()")
    update = f"if ({test}) {count}{loop.one_of('++', '++', '--', ' += j')};"
    seen = loop.seldom(
        f"x += {read};",
        f'if (i == stop) printf("%x\\n", (u32){read});',
        f"if ((u32){read} % 256 > 200) break;",
        f"if (i == stop && {read}) {count} = 0;",
    )
    leaving = loop.seldom("if (i == stop && j == 3) goto done;")
    return f"{EACH} {{ {update} {leaving} }}\n{seen}"


def quotient(loop: Loop) -> str:
    """`i / a` and `i % b` tell iterations apart only if `a <= b`, and rows are long enough."""
    a = loop.number(2, 3, 4, 4, 7, 12)
    b = loop.one_of(a, loop.number(1, 3, 4, 7, 8, 12, 16), loop.number(12, 16))
    stride = loop.one_of("ROOM", "ROOM", loop.number(0, 3, 16, 32, 32))
    word = loop.one_of(
        f"grid[i / {a}][i % {b}]",
        f"grid[i % {b}][i / {a} / 2]",
        f"grid[i / {a} * 2 + j % 2][i % {b} * 2]",
        f"grid[(i + 1) / {a}][i % {b}]",
        f"p[i / {a} * {stride} + i % {b}]",
        f"p[(u32)i / {a} * {stride} + (u32)i % {b}]",
        f"p[41 * ROOM + (i - 40) / {a} * {stride} + (i - 40) % {b}]",
    )
    return f"{EACH} {word} = slow({word} + x + j);"


def random_search(loop: Loop) -> str:
    """Numbers that are drawn ahead of the match would be missing from those printed later."""
    draw, found = loop.one_of("rand()", "rand()", "rand()", "random()"), loop.variable("int", "-1")
    loop.shown.append(f'for (int k = 0; k < 3; k++) printf("%ld\\n", (long){draw});')
    work = loop.one_of(
        f"x += {draw}; {EACH} x = slow(x + {loop.word()});",
        f"x = slow(x + {draw});",
        f"{EACH} x = slow(x + {draw});",
        f"x = slow(x + {draw}); if (x & 1) x = slow(x + {draw});",
    )
    match = f"x % {loop.number(1, 20, 60, 60, 200, 99999)} == 0"
    leave = loop.one_of("break", "break", "goto done", "return")
    later = loop.seldom(f"x += {draw};", "if (i == stop) srand(x);")
    return f"{work}\nif ({match}) {{ {found} = i; {leave}; }}\n{later}"


CONSTRUCTS: Constructs = {
    "total": total,
    "extreme": extreme,
    "histogram": histogram,
    "append": append,
    "written row": write_row,
    "written block": write_block,
    "libc": library,
    "file": read_file,
    "counter in memory": counter,
    "quotient and remainder": quotient,
    "random search": random_search,
}
