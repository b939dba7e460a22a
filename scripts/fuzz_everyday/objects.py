"""Objects with buffers and state: one for each iteration, or a chain that all iterations run."""

from fuzz_everyday.loop import MOMENTS, Constructs, Loop

PRELUDE = """\
/* `line` has `length` words, and `bytes` has ROOM. `next` makes a ring, and `pick` may repeat. */
struct voice { int length; u32 seed, *line; unsigned char *bytes; struct voice *next, *pick; };
/* Voice `shared` uses another's memory. A negative one stands for every voice. */
static PLAIN struct voice *make_voices(int shared, int how, int by) {
  struct voice *all = (struct voice *)calloc(ROWS, sizeof *all);
  u32 *lines[ROWS];
  for (int i = 0; i < ROWS; i++) {
    struct voice *v = all + i;
    v->length = mix(i) % (ROOM + 1), v->seed = i;
    v->line = lines[i] = (u32 *)calloc(2 * ROOM, sizeof(u32));
    v->bytes = (unsigned char *)calloc(ROOM, 1);
    v->next = all + (i + 37) % ROWS, v->pick = all + i * 5 % ROWS;
    if (i == 0 || (i != shared && shared >= 0)) continue;
    if (how == 0) v->line = lines[i - 1] + by;
    if (how == 1) v->line = lines[i / 2] + by;
    if (how == 2) v->bytes = (unsigned char *)lines[i - 1] + by;
    if (how == 3) v->bytes = (unsigned char *)v->line;
    if (how == 4) v->line = grid[i - 1];
    if (how == 5) v->line = &all[(i + 1) % ROWS].seed, v->length = 1;
    if (how == 6) v->pick = v[-1].pick, v->next = v - 1;
  }
  return all;
}
static PLAIN void show_voices(const struct voice *all) {
  u32 h = 0;
  for (const struct voice *v = all; v < all + ROWS; v++)
    h = mix(h + v->seed) + digest(v->line, v->length * sizeof(u32)) + digest(v->bytes, ROOM);
  printf("%x\\n", h);
}
#define SAMPLES 96
struct effect { void (*run)(struct effect *, u32 *); u32 state, *line; struct effect *next; };
struct link { struct effect *effect; struct link *next; };
struct chain { int count; struct effect *first, **effects; struct link *links; };
static void drive(struct effect *e, u32 *block) {
  for (int k = 0; k < SAMPLES; k++) block[k] = e->state = slow(block[k] + e->state);
}
static void fold(struct effect *e, u32 *block) {
  for (int k = 0; k < SAMPLES; k++) block[k] ^= e->state = slow(e->state ^ block[k]);
}
static void echo(struct effect *e, u32 *block) {
  for (int k = 0; k < SAMPLES; k++) block[k] = e->line[k % ROOM] += slow(block[k]);
}
/* Place `twice` repeats the first effect, and the effect at `shared` has the first one's line. */
static PLAIN struct chain *make_chain(int count, int twice, int shared, int has_echo) {
  struct chain *chain = (struct chain *)calloc(1, sizeof *chain);
  chain->count = count, chain->effects = (struct effect **)calloc(8, sizeof(struct effect *));
  for (int k = 0; k < count; k++) {
    struct effect *e = (struct effect *)malloc(sizeof *e);
    struct link *link = (struct link *)malloc(sizeof *link);
    e->run = has_echo && k % 2 == 0 ? echo : k % 3 ? fold : drive;
    e->state = k, e->next = chain->first, chain->first = e;
    e->line = k == shared ? chain->effects[0]->line : (u32 *)calloc(ROOM, sizeof(u32));
    link->effect = chain->effects[k] = k == twice ? chain->effects[0] : e;
    link->next = chain->links, chain->links = link;
  }
  return chain;
}
static PLAIN void show_chain(const struct chain *chain) {
  for (const struct effect *e = chain->first; e; e = e->next)
    printf("%x %x\\n", e->state, digest(e->line, ROOM * sizeof(u32)));
}
"""


def owned_buffers(loop: Loop) -> str:
    rng, cursor = loop.rng, loop.name()
    sharing = ((*MOMENTS, -1), range(7), (0, 1, 31))
    voices = loop.made("struct voice *", "make_voices", "show_voices", *sharing)
    loop.before.append(f"struct voice *{cursor} = {voices};")
    own = loop.one_of(
        f"{voices} + i",
        f"{voices} + i",
        f"{cursor}++",
        f"{voices}[i].pick",
        f"{cursor} = {cursor}->next",
    )
    updates = (
        "v->line[j] = slow(v->line[j] + x);",
        "v->line[j] += v->seed = slow(v->seed + j);",
        "v->bytes[j] += slow(v->line[j] + x);",
        "if (slow(v->seed += j) % 3) v->line[v->seed % v->length] += j;",
        "x = slow(x + v->line[j] + v->bytes[j]), v->line[v->length - 1 - j] = x;",
    )
    walks = [
        f"for (int j = 0; j < v->length; j++) {update}"
        for update in rng.sample(updates, rng.randint(1, 2))
    ]
    hostile = loop.seldom(
        "if (v->next->length) x += v->next->line[0];",
        "if (i == stop) v->next->line = v->line, v->next->length = v->length;",
        "{ unsigned char *own = v->bytes; v->bytes = v->next->bytes, v->next->bytes = own; }",
        "if (slow(x + v->seed) % 53 == 0) break;",
        "memset(v->bytes, x, w);",
    )
    walks.insert(rng.randint(0, len(walks)), hostile)
    return "\n".join([f"{{ struct voice *v = {own};", *walks, "}"])


def chain_of_objects(loop: Loop) -> str:
    shape = ((0, 1, 3, 5, 5, 5, 8), (8, 8, 1, 4), (8, 8, 2), (0, 1))
    chain = loop.made("struct chain *", "make_chain", "show_chain", *shape)
    if loop.rng.random() < 0.9:
        copy = loop.name()
        loop.before.append(f"struct chain {copy} = *{chain};")
        chain = f"(&{copy})"
    effects, count = f"{chain}->effects", f"{chain}->count"
    place = loop.seldom(f"i % 2 ? k : {count} - 1 - k", f"(i + k) % {count}") or "k"
    in_array = f"for (int k = 0; k < {count}; k++) {{ struct effect *e = {effects}[{place}];"
    walk = loop.one_of(
        in_array,
        in_array,
        f"for (struct effect *e = {chain}->first; e; e = e->next) {{",
        f"for (struct link *l = {chain}->links; l; l = l->next) {{ struct effect *e = l->effect;",
    )
    run = loop.one_of("e->run", "e->run", "drive", "fold", "echo")
    skip = loop.seldom("if ((block[1] & 3) == 0) continue;", "if (i == stop) continue;", "")
    inside = loop.seldom(
        "if (block[5] % 7 == 0) break;",
        "if (block[5] % 199 == 0) goto done;",
        "if (e->next) e->next->state += block[7];",
        f"block[0] += {chain}->first->state;",
        "if (i == stop) e->run = fold;",
    )
    outside = loop.seldom(
        f"if ({count}) x += {effects}[0]->state;",
        f"if (i == stop && {count}) {effects}[0] = {effects}[{count} - 1];",
        f"if (i == stop && {count}) {count}--;",
    )
    return (
        "{ u32 block[SAMPLES]; for (int k = 0; k < SAMPLES; k++) block[k] = x + k;\n"
        f"{walk}\n{skip}\n"
        f"{run}(e, block); {inside} }}\nx = block[SAMPLES - 1]; {outside} }}"
    )


CONSTRUCTS: Constructs = {"owned buffers": owned_buffers, "chain of objects": chain_of_objects}
