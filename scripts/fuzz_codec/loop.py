"""The loop around the stages, with its input and output, and the program that enters it."""

from fuzz_codec.codec import FOREVER, Codec
from fuzz_codec.stages import EACH, chain, lines
from fuzz_real.exits import BUFFER_BYTES


def frame(s: Codec, sample: str, output: str, *, is_pushed: bool = False) -> str:
    storage = f"u32 *x = {s.buffer('frame')};" if s.is_untidy(0.4) else "u32 x[ROOM] = {0};"
    return lines(storage, f"{EACH} x[i] = {sample};", chain(s, is_pushed=is_pushed), output)


def push_loop(s: Codec, output: str) -> str:
    """Most iterations bring a few frames or none, and a burst brings up to thousands."""
    pending = s.array("pending") if s.chance(0.8) else s.buffer("pending")
    fill, burst = s.number("fill", 0), s.moment()
    frames = s.one_of(0, 9, 20) if burst.is_frequent else s.one_of(17, 70, 300, 1100, 5000)
    return lines(
        "int left; { const u8 *x = in;",
        f"left = {burst.condition} ? {frames * s.n} : in[1] % {s.one_of(1, 2, 4) * s.n}; }}",
        f"while (left{s.one_of('', ' > 0')}) {{",
        f"int take = {s.n} - {fill} < left ? {s.n} - {fill} : left;",
        f"for (int i = 0; i < take; i++) {pending}[{fill} + i] = mix(in[i & 7] + left);",
        f"{fill} += take, left -= take;",
        f"if ({fill} == {s.n}) {{\n{fill} = 0;",
        frame(s, f"{pending}[i]", output, is_pushed=True),
        "}\n}",
    )


def failing_stream(s: Codec) -> str:
    """Writes of four bytes fail once its buffer is full. A broken pipe also raises SIGPIPE."""
    stream = s.member("sink", "FILE *{}", "NULL")
    size = max(BUFFER_BYTES, 4 * s.one_of(s.rng.randrange(s.iterations), s.iterations - 1))
    room = s.variable("room", s.typedef("room", "char", f"{{}}[{size}]"))
    opening = s.one_of(
        f'{stream} = fopen("/dev/full", "w");',
        f"{{ int ends[2]; if (pipe(ends)) abort(); close(ends[0]); signal(SIGPIPE, SIG_IGN);\n"
        f'{stream} = fdopen(ends[1], "w"); }}',
    )
    s.start += [opening, f"setvbuf({stream}, {room}, _IOFBF, {size});"]
    return stream


def output(s: Codec, *, is_checked: bool) -> str:
    stream, words = "stdout", s.one_of("c->n", "2")
    if is_checked and s.chance(0.5):
        stream, words = failing_stream(s), "1"
    write = f"fwrite(x, 4, {words}, {stream})"
    leave = s.one_of("goto done;", '{ perror("write"); goto done; }', "exit(2);")
    checks = (f"if ({write} != (size_t){words}) {leave}", f"{write}; if (ferror({stream})) {leave}")
    steps = [s.one_of(*checks) if is_checked else f"{write};", f"{EACH} total = total * 7 + x[i];"]
    return lines(*(reversed(steps) if s.is_untidy(0.5) else steps))


def stop_flag(s: Codec) -> tuple[str, str]:
    """A condition for the loop's head, and a statement that may raise the signal."""
    stop = s.variable("stop", "volatile sig_atomic_t")
    handler = s.function("on_signal", "void", "int number", f"{stop} = 1;", "")
    s.start += [f"signal({name}, {handler});" for name in ("SIGUSR1", "SIGPIPE")]
    s.between.append(f"{stop} = 0;" if s.chance(0.7) else "")
    raising = f"{{ const u8 *x = in; if ({s.moment().condition}) raise(SIGUSR1); }}"
    return f"!{stop}", raising if s.chance(0.6) else ""


def host(s: Codec) -> str:
    is_pushed = s.chance(0.25)
    is_checked = s.is_untidy(0.2) if is_pushed else s.chance(0.3)
    sample, written = "mix(in[i & 7] + t) + i", output(s, is_checked=is_checked)
    steps = [push_loop(s, written) if is_pushed else frame(s, sample, written)]
    conditions = ["t < end"] if s.second_entry or not s.ends_with_input else []
    if s.is_untidy(0.2) if is_pushed else s.chance(0.2):
        condition, raising = stop_flag(s)
        conditions.append(condition)
        steps.append(raising)
    read = s.one_of(f"fread(in, {s.record}, 1, stdin) == 1", f"fread(in, 1, {s.record}, stdin) > 7")
    if s.chance(0.15):
        steps.insert(0, "if (ferror(stdin)) break;")
    if s.chance(0.3):
        done = s.variable("progress", "long")
        report = f'if (t % {s.one_of(1, 50, 128)} == 0) fprintf(stderr, "%ld\\r", {done});'
        steps += [f"{done} += {s.record};", report if s.is_untidy(0.7) else ""]
        s.finish.append(f'printf("%ld\\n", {done});')
    body = lines(
        f"u8 in[{s.record}];\nu32 total = 0;",
        f"for (; {' && '.join([*conditions, read])}; t++) {{ // MAIN",
        *steps,
        "}",
        'done: printf("%d %x\\n", t, total);',
    )
    return s.function("host", "void", f"{s.context} *c, int t, int end", body, "NOINLINE")


def write_program(s: Codec) -> None:
    loop, end = host(s), FOREVER if s.ends_with_input else s.iterations
    entries = [f"{loop}(c, zero, zero + {s.second_entry});", *s.between] if s.second_entry else []
    entries.append(f"{loop}(c, zero + {s.second_entry}, zero + {end});")
    s.types = [f"{s.context};", *s.types, f"{s.context} {{ {'; '.join(s.members)}; }};"]
    storage = s.one_of(
        f"{s.context} *c = calloc(1, sizeof *c);",
        f"static {s.context} whole; {s.context} *c = &whole;",
        f"{s.context} whole = {{0}}, *c = &whole;",
    )
    create = s.function("create", "void", f"{s.context} *c", lines(*s.start))
    rest = 'printf("%d\\n", getchar());'
    body = lines(storage, f"{create}(c);", *entries, *s.finish, rest)
    s.define(f"program_{s.seed}", "void", "", body, "NOINLINE")
