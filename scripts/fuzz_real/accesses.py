"""What an iteration does with an object. It has the value `x`, and may rely on

0 <= i < n <= WORDS - 2,   2 <= w <= WORDS,   1 <= lag <= 2.
"""

from dataclasses import dataclass
from enum import Enum, auto

from fuzz_real.files import WORDS
from fuzz_real.objects import Object
from fuzz_real.source import Source, Theme


class Role(Enum):
    INPUT = auto()
    SCRATCH = auto()
    STATE = auto()
    OUTPUT = auto()


@dataclass(frozen=True)
class Use:
    role: Role
    object: Object


def anywhere(s: Source, words: str) -> str:
    """A word whose place is fixed, or comes from data."""
    if s.wants(Theme.LAYOUTS, 0.5):
        return (
            f"(&{words}[{s.one_of('lengths[i]', 'lengths[i]', 'w')}])[-{s.one_of('lag', 'lag', 1)}]"
        )
    return f"{words}[{s.one_of('picks[i]', f'x % {WORDS}', 'x % w', 'w - 1', 0, WORDS - 1)}]"


def in_step(s: Source, words: str) -> str:
    """A word that moves with the iteration."""
    return s.one_of(
        *[f"{words}[{index}]" for index in ("i", "i", "i + 1", "i + lag", "n - i")],
        f"({words} + n)[-i]",
    )


def sweep(s: Source, words: str, statement: str, length: str) -> str:
    """Does `statement` for the first `length` words, with `@` as the word and `k` as a counter."""
    up, walk = f"for (int k = 0; k < {length}; k++)", f"for ({s.word} *at = {words}"
    head, word = up, s.one_of(f"{words}[k]", f"{words}[k]", f"{words}[{length} - 1 - k]")
    if s.is_untidy(0.6):
        head, word = s.one_of(
            (f"for (long k = {length}; k > 0; k--)", f"(&{words}[k])[-1]"),
            (f"{walk}, *end = at + {length}, k = 0; at != end; k++)", "*at++"),
            (f"{walk} + {length}, k = 0; at > {words}; k++)", "*--at"),
        )
    return f"{head} {statement.replace('@', word)}"


def fill(s: Source, words: str, length: str) -> str:
    if not s.is_untidy(0.4):
        return sweep(s, words, "@ = x + k * i;", length)
    size = f"{length} * sizeof({s.word})"
    return s.one_of(
        f"memset({words}, x, {size});",
        f"memcpy({words}, noise + x % 64, {size});",
        f"if (x % 4) {sweep(s, words, '@ = x + k;', length)}",
    )


def fold(s: Source, words: str, length: str) -> str:
    if not s.is_untidy(0.4):
        return sweep(s, words, "x = x * 33 + @;", length)
    return f"x += {words}[x % {length}] ^ {words}[{length} - 1];"


def other_type(s: Source, used: Object) -> str:
    """Writes and reads bytes of the words as something else."""
    if used.layout.overlays:
        written, read = (used.spell(s.one_of(*used.layout.overlays)) for _ in range(2))
        load = s.one_of(f"memcpy({used.address}, noise + i, 32);", f"{written} = x;")
        return f"{load} x += {read};"
    cast = s.one_of("u8", "any_u16", "any_float") if s.word in ("u32", "u64") else "u8"
    item = f"(({cast} *){used.words})"
    return f"{item}[0] = x & 255, {item}[1] = i; x += (u32){item}[x & 1];"


def neighbour(s: Source, used: Object) -> str:
    number = used.spell(s.one_of(*used.layout.neighbours))
    return s.one_of(f"x += {number};", f"x += {number};", f"{number} += x;", f"{number} = x;")


def statements(s: Source, use: Use) -> list[str]:
    """In their order, though others may come between them."""
    used, words = use.object, use.object.words
    length = s.one_of("w", "w", str(WORDS), "20")
    match use.role:
        case Role.INPUT:
            word = s.one_of(in_step, in_step, anywhere)(s, words)
            steps = [fold(s, words, length) if s.chance(0.25) else f"x += {word};"]
        case Role.SCRATCH:
            read = f"x += {anywhere(s, words)};" if s.is_untidy(0.3) else fold(s, words, length)
            steps = [fill(s, words, length), read]
        case Role.STATE:
            shift = f"memmove({words} + 1, {words}, ({length} - 1) * sizeof({s.word}));"
            update = f"{anywhere(s, words)} {s.one_of('=', '=', '+=')} x;"
            steps = [f"x += {anywhere(s, words)};", shift + update if s.chance(0.15) else update]
        case Role.OUTPUT:
            steps = [f"{in_step(s, words)} {s.one_of('=', '=', '^=')} x;"]
    if use.role != Role.INPUT and (used.layout.overlays or s.wants(Theme.LAYOUTS, 0.1)):
        steps.insert(0, other_type(s, used))
    if used.layout.neighbours and s.chance(0.5):
        steps.insert(s.rng.randint(0, len(steps)), neighbour(s, used))
    if used.layout.variable and not used.layout.is_plain and s.wants(Theme.LAYOUTS, 0.08):
        copy = Object(used.layout, "(&copy)")
        declaration = f"{used.layout.variable} copy; memcpy(&copy, {used.address}, sizeof copy);"
        steps.append(f"{{ {declaration} x += {anywhere(s, copy.words)}; }}")
    return steps
