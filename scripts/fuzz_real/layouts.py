"""The types that hold an object's words: arrays, members, rows, unions and reused buffers."""

from dataclasses import dataclass

from fuzz_real.source import Source, Theme


@dataclass(frozen=True)
class Layout:
    """In `words`, `neighbours` and `overlays`, `@` stands for a pointer to the object."""

    pointer: str
    bytes: str
    variable: str | None  # its type, unless it can only be allocated
    words: str = "@"
    neighbours: tuple[str, ...] = ()  # numbers that lie beside the words
    overlays: tuple[str, ...] = ()  # and those that share their bytes

    @property
    def is_plain(self) -> bool:
        return self.words == "@"


def plain(s: Source) -> Layout:
    array = s.typedef("array", s.word, f"{{}}[{s.size}]")
    return Layout(f"{s.word} *", f"sizeof({array})", array)


def small_members(s: Source, least: int) -> tuple[list[str], list[str]]:
    """Declarations, and a number in each."""
    declarations, numbers = [], []
    for _ in range(s.rng.randint(least, 2)):
        name, length = s.local("m"), s.one_of(4, 8, 16)
        declaration, number = s.one_of(
            (f"{s.word} {name}", name),
            (f"u32 {name}", name),
            (f"u32 {name} : 11", name),
            (f"u8 {name}[{length}]", f"{name}[x % {length}]"),
            (f"{s.word} {name}[{length}]", f"{name}[i % {length}]"),
        )
        declarations.append(declaration)
        numbers.append(f"@->{number}")
    return declarations, numbers


def among_members(s: Source, declaration: str, words: str) -> Layout:
    (before, first), (after, last) = small_members(s, s.one_of(0, 1, 1)), small_members(s, 0)
    name = s.structure("record", [*before, declaration, *after])
    return Layout(f"{name} *", f"sizeof({name})", name, words, (*first, *last))


def member(s: Source) -> Layout:
    return among_members(s, f"{s.word} line[{s.size}]", "@->line")


def nested_member(s: Source) -> Layout:
    inner = s.structure("part", ["u32 count", f"{s.word} line[{s.size}]"])
    return among_members(s, f"{inner} parts[2]", f"@->parts[{s.one_of(0, 1)}].line")


def rows(s: Source) -> Layout:
    s.rows_run_on = True
    width, row = s.one_of(4, 8, 12), s.one_of(0, 0, 0, 1)
    shape = f"[{s.size // width + row}][{width}]"
    if s.chance(0.75):
        return among_members(s, f"{s.word} rows{shape}", f"@->rows[{row}]")
    name = s.typedef("matrix", s.word, "{}" + shape)
    return Layout(f"{name} *", f"sizeof({name})", name, f"(*@)[{row}]")


def last_member(s: Source) -> Layout:
    before, numbers = small_members(s, 1)
    name = s.structure("vector", [*before, f"{s.word} data[{s.one_of('', 0, 1, 2, 4, 4, 8)}]"])
    size = f"(sizeof({name}) + {s.size} * sizeof({s.word}))"
    return Layout(f"{name} *", size, None, "@->data", tuple(numbers))


def union(s: Source) -> Layout:
    members = [f"{s.word} line[{s.size}]", "u16 halves[8]", "struct { u8 tag[8]; u32 key; } head"]
    s.rng.shuffle(members)
    name = s.structure("either", members, "union")
    overlays = ("@->halves[x % 8]", "@->head.key", "@->head.tag[i % 8]")
    return Layout(f"{name} *", f"sizeof({name})", name, "@->line", overlays=overlays)


def reused(s: Source) -> Layout:
    """Allocated bytes that hold a header at one time, and words at another."""
    members = [f"char magic[{s.one_of(8, 16)}]", f"{s.word} seed", f"{s.word} kind"]
    if s.chance(0.3):
        s.rng.shuffle(members)
    header = s.structure("header", members)
    overlays = (f"(({header} *)@)->seed", f"(({header} *)@)->kind")
    size = f"{s.size} * sizeof({s.word})"
    return Layout("void *", size, None, f"(({s.word} *)@)", overlays=overlays)


def choose_layout(s: Source) -> Layout:
    if s.wants(Theme.LAYOUTS, 0.8):
        return s.one_of(
            member, nested_member, rows, rows, last_member, last_member, union, reused, reused
        )(s)
    return s.one_of(plain, plain, plain, member)(s)


def two_stages(s: Source) -> tuple[str, str]:
    """Statements with their state in one context. At times the first strays into the second's."""
    s.rows_run_on = True
    width = s.one_of(4, 6, 12)
    members = ["u32 at", f"u32 rows[2][{width}]"]
    s.rng.shuffle(members)
    context = s.variable("context", s.structure("stages", members))
    stray = f"(i == {s.one_of(3, 9, 20, 1000)} ? {width} : 0)"
    own = f"{context}.rows[0][{s.one_of('picks[i]', 'x', f'{context}.at++')} % {width} + {stray}]"
    other = f"{context}.rows[1][i % {width}]"
    first = f"{{ u32 *word = &{own}; x = *word = {s.work}(x + *word); }}"
    return first, f"x = {other} = {s.work}(x + {other});"
