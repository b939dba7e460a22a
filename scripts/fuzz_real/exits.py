"""Ways out of the loop, with garbage in the data that only later iterations would read."""

from dataclasses import dataclass

from fuzz_real.files import WORDS
from fuzz_real.source import Source

BUFFER_BYTES = 128  # glibc does not use a smaller one


@dataclass(frozen=True)
class Exit:
    statement: str
    last: int  # no later iteration begins


def on_result(s: Source, returns: str) -> Exit:
    """It takes the heavy work to decide."""
    last = s.rng.randrange(4, 30)
    wanted = s.variable("wanted", "u32")
    s.start.append(f"{wanted} = {s.work}(zero + {last});")
    if s.chance(0.3):
        s.start.append("signal(SIGABRT, on_abort);")
        return Exit(f"assert({s.work}(i) != {wanted});", last)
    way = s.one_of("break;", "break;", "{ total += x; goto done; }", returns, "exit(x & 63);")
    return Exit(f"if ({s.work}(i) == {wanted}) {way}", last)


def on_failed_write(s: Source) -> Exit:
    full, room = s.variable("full", "FILE *"), s.typedef("room", "char", f"{{}}[{BUFFER_BYTES}]")
    s.start.append(f'{full} = fopen("/dev/full", "w");')
    s.start.append(f"setvbuf({full}, {s.variable('room', room)}, _IOFBF, {BUFFER_BYTES});")
    failed = s.one_of(f"fwrite(&(u64){{x}}, 8, 1, {full}) != 1", f'fprintf({full}, "%08x", x) < 0')
    return Exit(f"if ({failed}) break;", BUFFER_BYTES // 8)


def choose_exit(s: Source, returns: str) -> Exit:
    return on_failed_write(s) if s.chance(0.25) else on_result(s, returns)


def hazard(s: Source, last: int) -> str:
    """A statement that faults or hangs in an iteration after `last`."""
    nest = "for (u32 a = 0; a < @; a++) for (u32 b = 0; b < @; b++) for (u32 c = 0; c < @; c++)"
    item, good, garbage, statement = s.one_of(
        ("u32", "k", "0x7fffffff", "x += noise[@];"),
        ("u32", "k", "0x7fffffff", "if (@ > 255) __builtin_unreachable(); x += noise[@];"),
        ("const u32 *", "noise + k", "NULL", "x += *@;"),
        ("u32", "k + 1", "0", "x += noise[i] / @;"),
        ("u32", "2 * k + 1", "0", "while (x % 8) x = x * 9 + @;"),
        ("u16", "k % 3", "60000", f"{nest} x = mix(x);"),
    )
    jobs = s.variable("jobs", s.typedef("jobs", item, f"{{}}[{WORDS}]"))
    body = f"for (int k = 0; k < {WORDS}; k++) {jobs}[k] = k <= {last} ? {good} : {garbage};"
    s.start.append(f"{s.function('plan', 'void', '', body, 'UNOPTIMISED')}();")
    return statement.replace("@", f"{jobs}[i]")
