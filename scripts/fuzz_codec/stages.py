"""The stages. Each returns statements that work on the frame `x` in place."""

from collections.abc import Callable

from fuzz_codec.codec import ROOM, Codec

EACH = "for (int i = 0; i < c->n; i++)"


def lines(*statements: str) -> str:
    return "\n".join(filter(None, statements))


def lazy_table(s: Codec) -> str:
    """What the table holds shows when it was set up."""

    def place(stem: str, of_type: str) -> str:
        is_member = s.chance(0.5)
        return s.member(stem, f"{of_type} {{}}", "0") if is_member else s.variable(stem, of_type)

    table, ready = place("table", "u32 *"), place("ready", "int")
    fill = f"for (int k = 0; k < ROOM; k++) {table}[k] = mix(k + t);"
    allocate = f"{table} = malloc(4 * ROOM); if (!{table}) exit(1);"
    set_up, forget = s.one_of(
        (f"if (!{table}) {{ {allocate} {fill} }}", f"free({table}); {table} = NULL;"),
        (f"if (!{ready}) {{ {allocate} {fill} {ready} = 1; }}", f"{ready} = 0;"),
        (f"if ({ready} != 1) {{ {ready} = 1; {allocate} {fill} }}", f"{ready} = 2;"),
    )
    if s.chance(0.3):
        s.start.append(f"{{ int t = 5; {set_up} }}")
    use = lines(s.anywhere(set_up), f"{EACH} x[i] += {table}[{s.one_of('i', 'x[i] % ROOM')}];")
    if s.chance(0.3):
        use = f"if ({s.moment().condition}) {{\n{use}\n}}"
    return lines(s.upset(forget), use)


def growing_buffer(s: Codec) -> str:
    words = s.one_of(0, s.n, s.n)
    buffer = s.member("grown", "u32 *{}", f"malloc(zero + {4 * words})" if words else "NULL")
    room, need, upset = s.number("room", words), s.number("need", s.n), ""
    if s.chance(0.4):
        need = f"({s.moment().condition} ? ROOM + t : {need})"
    else:
        upset = s.upset(f"{need} = {need} % 200 + 3;")
    replace = s.one_of(
        f"{buffer} = realloc({buffer}, 4 * need);", f"free({buffer}); {buffer} = malloc(4 * need);"
    )
    grow = f"if (need > {room}) {{ {replace} if (!{buffer}) exit(1); {room} = need; }}"
    name = s.name("reserve")
    again = f"if (depth) {{ {name}(c, need, depth - 1); {buffer}[0] = depth; return; }}"
    body = lines(again if s.chance(0.35) else "", grow)
    s.define(name, "void", f"{s.context} *c, int need, int depth", body, "")
    return lines(
        upset,
        f"int need = {need};\n{name}(c, need, {s.number('depth', 1)});",
        f"for (int i = 0; i < need; i++) {buffer}[i] = mix(x[i & 1] + i);",
        f"for (int i = 0; i < need; i++) x[i & 1] += stir({buffer}[need - 1 - i]);",
    )


def complaint(s: Codec) -> str:
    words = s.one_of('fprintf(stderr, "%d: %x\\n", t, x[1]);', 'fputs("clipped\\n", stderr);')
    then = s.one_of("", "", "x[1] = t;", "return;", "exit(3 + x[1] % 9);")
    test = f"if ({s.moment().condition}) {{ {words} {then} }}"
    return s.anywhere(f"x[1] += 3;\n{test}\nx[0] = churn(x[0] + x[1]);")


def settings(s: Codec) -> str:
    """A member that stays as it is, or is stored again with the same value."""
    methods = [
        s.function("method", "void", s.parameters, f"{EACH} x[i] = {work};", "")
        for work in ("churn(x[i])", "stir(x[i] + t)")
    ]
    first, second = s.buffer("taps"), s.buffer("taps")
    declaration, usual, other, use = s.one_of(
        (
            "int {}",
            "c->n",
            s.one_of("1", "ROOM"),
            "for (int i = 0; i < @; i++) x[i & 1] += stir(i);",
        ),
        ("int {}", "zero", "ROOM / 2", f"{EACH} {first}[@ + i] += x[i], x[i] ^= {first}[i];"),
        ("int {}", "zero", "1", f"{EACH} x[i] = @ ? {first}[i] += x[i] : churn(x[i]);"),
        ("u32 *{}", first, second, f"{EACH} x[i] = stir(x[i] + @[i]);"),
        ("u32 *{}", first, second, f"{EACH} @[i] += x[i], x[i] = stir(x[i]) + {second}[0];"),
        (f"void (*{{}})({s.parameters})", *methods, "@(c, x, t);"),
    )
    member = s.member("setting", declaration, usual)
    use = use.replace("@", member)
    if s.chance(0.5):
        return lines(s.upset(f"{member} = {other};", f"{member} = {usual};"), s.stage("use", use))
    wanted = s.member("wanted", declaration, usual)
    if s.chance(0.3):
        s.start.append(f"{member} = {other};")
    steps = [f"{member} = {wanted};", s.stage("use", use)]
    steps.append(s.upset(f"{s.one_of(member, wanted)} = {other};", f"{wanted} = {usual};"))
    s.rng.shuffle(steps)
    return lines(*steps)


def kept_pointer(s: Codec) -> str:
    """There is one for each channel, so that LLVM cannot forward the store to the load."""
    rows, other = s.array("rows"), s.one_of(s.array, s.buffer)("other")
    s.members.append(f"u32 *{(name := s.local('kept'))}[2]")
    s.start.append(f"c->{name}[0] = c->{name}[1] = {other};")
    stored, loaded = s.number("channel", 0), s.number("channel", 0)
    kept, stray = f"c->{name}[{loaded}]", ""
    point = f"c->{name}[{stored}] = {rows} + {s.one_of('0', '(t & 1) * 8', 'x[0] % 8')};"
    match s.one_of("channel", "moment", "skipped", "elsewhere"):
        case "channel":
            stray = s.upset(f"{s.one_of(stored, loaded)} = 1;", f"{stored} = {loaded};")
        case "moment":
            kept = f"c->{name}[{s.moment().condition}]"
        case "skipped":
            point = f"if (!({s.moment().condition})) {point}"
            s.between.append(f"{kept} = {other};")
        case _:
            stray = s.rarely(f"{kept} = {other};")
    s.finish.append(f'printf("%d %x\\n", {rows} == c->{name}[0], {other}[1]);')
    use = s.one_of("x[i] += churn(p[i]);", "x[i] ^= p[i];", "x[i] += p[i] = stir(p[i]);")
    return lines(
        f"for (int i = 0; i < ROOM; i++) {rows}[i] = mix(x[i & 1] + i);",
        point,
        f"{other}[1] += t;" if s.chance(0.5) else "",
        stray,
        s.stage("follow", f"u32 *p = {kept};\n{EACH} {use}"),
    )


def spoil(s: Codec, gap: str, scratch: str) -> str:
    """Leaves a gap in the scratch, or makes it another buffer."""
    if s.chance(0.5):
        return s.upset(f"{gap} = {s.one_of(0, s.n - 1, s.n // 2)};", f"{gap} = -1;")
    return s.upset(f"{scratch} = {s.one_of(*(it for it in s.buffers if it != scratch))};")


def ping_pong(s: Codec) -> str:
    front, back, gap = s.buffer("ping"), s.buffer("pong"), s.number("gap", -1)
    passes = s.number("passes", s.rng.randrange(5))
    skip = s.one_of((f"if (i != {gap})", ""), ("", f"if (i != {gap})"))
    at = s.one_of("i", "c->n - 1 - i", "(i + 1) % c->n")
    return lines(
        spoil(s, gap, s.one_of(front, back)),
        f"u32 *from = {front}, *to = {back};",
        f"{EACH} {skip[0]} from[i] = x[i];",
        f"for (int pass = 0; pass < {passes}; pass++) {{",
        f"{EACH} {skip[1]} to[{at}] = stir(from[i] + from[i / 2]);",
        "u32 *was = from; from = to; to = was;\n}",
        f"{EACH} x[i] ^= from[i];",
        f"{front} = from, {back} = to;" if s.chance(0.1) else "",
    )


def recursive_kernel(s: Codec) -> str:
    out, table, name = s.buffer("out"), s.buffer("table"), s.name("kernel")
    plan_type = s.structure("plan", ["int gap", "u32 *table", "u32 limit"])
    plan = s.member("plan", f"{plan_type} *{{}}", f"malloc(sizeof({plan_type}))")
    limit = s.one_of("zero", "zero + (1 << 20)", "zero + (1 << 24)", "zero - 1")
    s.start.append(f"*{plan} = ({plan_type}){{zero - 1, {table}, {limit}}};")
    complain = 'if (in[at] < plan->limit) fprintf(stderr, "low %d\\n", at);'
    body = lines(
        f"if (n == 1) {{ {complain if s.chance(0.4) else ''}",
        "if (at != plan->gap) *out = stir(in[at]);\nreturn; }",
        f"{name}(plan, out, in, at, n / 2);",
        f"{name}(plan, out + n / 2, in, at + n / 2, n - n / 2);",
        "for (int k = 0; k < n / 2; k++)",
        f"out[k] += mix(out[n - 1 - k] ^ {s.one_of('plan->table[at + k]', 'k')});",
    )
    s.define(name, "void", f"{plan_type} *plan, u32 *out, const u32 *in, int at, int n", body, "")
    return lines(
        spoil(s, f"{plan}->gap", s.one_of(out, f"{plan}->table")),
        f"{name}({plan}, {out}, x, 0, c->n);",
        f"{EACH} x[i] += {out}[i];",
    )


def two_sizes(s: Codec) -> str:
    scratch, size = s.buffer("scratch"), s.rng.randrange(2, ROOM)
    filled, used = s.number("filled", size), s.number("used", size - s.one_of(0, 0, 1))
    if s.chance(0.3):
        upset, used = "", f"({used} + ({s.moment().condition}))"
    else:
        change = s.one_of(f"{used} = {size + 1};", f"{filled} = {s.one_of(0, size - 2)};")
        upset = s.upset(change, f"{used} = {filled};")
    return lines(
        upset,
        f"int used = {used};",
        f"for (int i = 0; i < {filled}; i++) {scratch}[i] = stir(x[i & 1] + i);",
        f"for (int i = 0; i < used; i++) x[i & 1] += stir({scratch}[i]);",
    )


def frame_size(s: Codec) -> str:
    return s.upset(f"c->n = {s.rng.randrange(2, ROOM // 2)};", f"c->n = {s.n};")


def rounding(s: Codec) -> str:
    mode = s.member("rounding", "int {}", "zero + FE_TONEAREST")
    other = s.one_of("FE_UPWARD", "FE_TOWARDZERO")
    s.finish.append('printf("%d\\n", fegetround());')
    return lines(
        s.upset(s.one_of(f"{mode} = {other};", f"fesetround({other});")),
        f"int saved = fegetround();\nfesetround({s.one_of(mode, 'FE_TONEAREST')});",
        f"{EACH} x[i] += rounded(x[i]);",
        s.one_of("fesetround(saved);", "fesetround(saved);", ""),
    )


def transform(s: Codec) -> str:
    return f"{EACH} x[i] = {s.one_of('toil', 'labour')}(x[i]);"


def smoothing(s: Codec) -> str:
    state = s.buffer("state")
    return f"{EACH} x[i] += {state}[i] = {s.one_of('mix', 'stir')}({state}[i] + x[i]);"


WEIGHTS: dict[Callable[[Codec], str], int] = {
    lazy_table: 3,
    growing_buffer: 2,
    complaint: 3,
    settings: 4,
    kept_pointer: 3,
    ping_pong: 4,
    recursive_kernel: 4,
    two_sizes: 3,
    frame_size: 1,
    rounding: 1,
}


INSPECTED = (ping_pong, recursive_kernel, two_sizes)


def chain(s: Codec, *, is_pushed: bool) -> str:
    """The frames of a push loop differ from one iteration to the next, so none is inspected."""
    stages = [it for it in WEIGHTS if not (is_pushed and it in INSPECTED) or s.is_untidy(0.3)]
    count = s.one_of(1, 1, 1, 2) if s.is_tidy else s.one_of(1, 2, 3)
    chosen = s.rng.choices(stages, [WEIGHTS[it] for it in stages], k=count)
    chosen += [smoothing] if s.chance(0.3) else []
    s.rng.shuffle(chosen)
    # Work between a complaint and the output would have to stay in their task.
    is_first = complaint in chosen and not s.is_untidy(0.5)
    chosen.insert(0 if is_first else s.rng.randint(0, len(chosen)), transform)
    return lines(*(s.stage(write.__name__, write(s)) for write in chosen))
