"""Blocks that an iteration allocates, and arrays that grow. Some exits leak, which is defined."""

from fuzz_everyday.loop import EACH, Constructs, Loop

PRELUDE = """\
struct list { u32 *words; int count, room; };
static void push(struct list *list, u32 word) {
  if (list->count == list->room) {
    list->room = 2 * list->room + 1;
    list->words = (u32 *)realloc(list->words, list->room * sizeof(u32));
    if (!list->words) abort();
  }
  list->words[list->count++] = word;
}
"""


def filled_block(loop: Loop) -> str:
    """Declares `b`, of which words 0 to `w` are set."""
    size = loop.one_of("w + 1", "ROOM + 1", "w + 1 + x % 50")
    check = loop.one_of("", "if (!b) abort();", "if (!b) break;", 'if (!b) perror("b"), exit(1);')
    start = loop.one_of(
        f"u32 *b = (u32 *)malloc(({size}) * sizeof *b); {check} b[w] = x;",
        f"u32 *b = (u32 *)realloc(NULL, ({size}) * sizeof *b); {check} b[w] = i;",
    )
    value = loop.value()
    return loop.one_of(
        f"{start}\n{EACH} b[j] = {value};",
        f"{start}\n{EACH} b[j] = {value};\nif (x & 4) b = (u32 *)realloc(b, 4000);",
        f"u32 *b = (u32 *)calloc({size}, sizeof *b); {check}\n{EACH} b[{value} % (w + 1)] += j;",
        "u32 *b = (u32 *)calloc(1, sizeof *b);\n"
        f"{EACH} {{ b = (u32 *)realloc(b, (j + 2) * sizeof *b); b[j + 1] = b[j] + {value}; }}",
    )


def block_step(loop: Loop, ending: str) -> str:
    leaving = loop.seldom(
        "if (slow(x) % 47 == 0) { free(b); break; }",
        "if (x % 5 == 0) { free(b); continue; }",
        "if (i == stop) goto done;",
    )
    return f"{{ {filled_block(loop)}\nx += b[x % (w + 1)]; {leaving}\n{ending} }}"


def own_block(loop: Loop) -> str:
    fixed = "{ u32 *c = x & 1 ? b : grid[i]; c[0] += x; x += b[0]; } free(b);"
    return block_step(loop, loop.seldom(fixed) or "free(b);")


def kept_block(loop: Loop) -> str:
    kept = loop.name()
    loop.before.append(f"u32 *{kept}[ROWS] = {{0}};")
    loop.after.append(
        f"for (int k = 0; k < ROWS; k++) if ({kept}[k])\n"
        f'printf("%x\\n", digest({kept}[k], (w + 1) * sizeof(u32))), free({kept}[k]);'
    )
    ending = loop.one_of(
        f"{kept}[i] = b;",
        f"if ({loop.one_of('x % 3 == 0', 'i == stop')}) {kept}[i] = b; else free(b);",
        f"if ({kept}[0]) x += {kept}[0][w];\nfree({kept}[0]); {kept}[0] = b;",
        f"{kept}[i] = b; if ({kept}[i / 2]) {kept}[i / 2][0] += x;",
        f"if (!{kept}[0] || b[0] > {kept}[0][0]) free({kept}[0]), {kept}[0] = b; else free(b);",
    )
    return block_step(loop, ending)


def growing_array(loop: Loop) -> str:
    show = 'printf("%d %x\\n", {0}.room, digest({0}.words, {0}.count * sizeof(u32)));'
    if loop.rng.random() < 0.5:
        array = loop.name()
        loop.before.append(f"struct list {array} = {{0}};")
        loop.after.append(show.format(array) + f" free({array}.words);")
    else:
        new = "(struct list *)calloc(1, sizeof(struct list))"
        array = f"(*{loop.parameter('struct list *', lambda: new)})"
        loop.shown.append(show.format(array))
    words, count = f"{array}.words", f"{array}.count"
    by_one = f"{words} = (u32 *)realloc({words}, ({array}.room = {count} + 1) * sizeof(u32))"
    append = loop.one_of(*2 * [f"push(&{array}, x);"], f"{by_one}, {words}[{count}++] = x;")
    work = f"x += {loop.value()};"
    step = loop.one_of(
        f"{EACH} {work}\n{append}",
        f"{EACH} {work}\nif (x % 3 == 0) {append}",
        f"{EACH} {{ {work} if (x % 5 == 0) {append} }}",
    )
    seen = loop.seldom(
        f"if ({count}) x += {words}[x % {count}];",
        f"if ({count} && x % 4 == 0) {count}--;",
        f"if ({count} > 30) break;",
        f"if (i == stop) free({words}), {words} = NULL, {count} = {array}.room = 0;",
    )
    return f"{step}\n{seen}"


CONSTRUCTS: Constructs = {
    "own block": own_block,
    "kept block": kept_block,
    "growing array": growing_array,
}
