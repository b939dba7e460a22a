"""One codec's context, and the moments at which its assumptions break."""

from dataclasses import dataclass

from fuzz_real.source import Source

ROOM = 48
INPUT_BYTES = 3001  # the last record is short
FOREVER = 1 << 20


@dataclass(frozen=True)
class Moment:
    condition: str
    is_frequent: bool


class Codec(Source):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.context = f"struct {self.name('context')}"
        self.parameters = f"{self.context} *c, u32 *x, int t"
        self.is_tidy = self.chance(0.7)
        self.members = ["int n"]
        self.buffers: list[str] = []
        self.between: list[str] = []  # statements between the two entries
        self.finish: list[str] = []
        self.record = self.one_of(8, 10, 12, 16)  # bytes that an iteration reads
        self.ends_with_input = self.chance(0.5)
        most = INPUT_BYTES // self.record
        self.iterations = most if self.ends_with_input else self.rng.randrange(150, most)
        self.second_entry = self.rng.randrange(70, self.iterations - 70) * self.chance(0.6)
        self.n = self.one_of(2, 7, 8, 16, 16, self.rng.randrange(2, ROOM // 2))
        self.start.append(f"c->n = zero + {self.n};")

    def member(self, stem: str, declaration: str, initial: str) -> str:
        name = self.local(stem)
        self.members.append(declaration.format(name))
        self.start.append(f"c->{name} = {initial};")
        return f"c->{name}"

    def number(self, stem: str, initial: int) -> str:
        return self.member(stem, "int {}", f"zero + {initial}")

    def array(self, stem: str) -> str:
        if self.chance(0.75):
            return self.variable(stem, self.typedef(stem, "u32", "{}[ROOM]"))
        name = self.local(stem)
        self.members.append(f"u32 {name}[ROOM]")
        return f"c->{name}"

    def buffer(self, stem: str) -> str:
        """A pointer to words that no other buffer has."""
        words = self.one_of("ROOM", "zero + ROOM")
        memory = self.array(stem) if self.is_untidy(0.3) else f"malloc(4 * ({words}))"
        pointer = self.member(stem, "u32 *{}", memory)
        self.start.append(f"memcpy({pointer}, noise + {self.rng.randrange(999)}, 4 * ROOM);")
        if self.chance(0.5):
            self.finish.append(f"fwrite({pointer}, 4, ROOM, stdout);")
        self.buffers.append(pointer)
        return pointer

    def moment(self) -> Moment:
        """Apart from those that the data decides, all moments look the same to the compiler."""
        if self.chance(0.1):
            return Moment(f"x[0] % {self.number('period', self.one_of(9, 97))} == 0", True)
        middle = self.rng.randrange(1, self.iterations - 1)
        first, count = self.one_of(
            (0, 0),
            (0, 1),
            (middle, 1),
            (middle, self.one_of(2, 3, FOREVER)),
            (self.iterations - 1, 1),
            (0, FOREVER),
            (self.second_entry, 1) if self.second_entry else (middle, 1),
            (self.second_entry - 1, 1),
        )
        since, span = self.number("since", first), self.number("span", count)
        return Moment(f"(u32)(t - {since}) < (u32){span}", count == FOREVER)

    def stage(self, stem: str, body: str) -> str:
        how = self.one_of("", "INLINE", "NOINLINE")
        return f"{self.function(stem, 'void', self.parameters, body, how)}(c, x, t);"

    def kept_as_call(self, statement: str) -> str:
        """Runs it at the bottom of a recursion, from which a task has to bail out."""
        name = self.name("descend")
        body = f"if (depth > 0) {{ {name}(c, x, t, depth - 1); x[1] = stir(x[1]); return; }}"
        self.define(name, "void", f"{self.parameters}, int depth", f"{body}\n{statement}", "")
        return f"{name}(c, x, t, {self.one_of('2', self.number('depth', self.one_of(0, 3)))});"

    def anywhere(self, statement: str) -> str:
        if self.chance(0.4):
            return self.kept_as_call(statement)
        return self.stage("check", statement) if self.chance(0.5) else statement

    def upset(self, change: str, repair: str = "") -> str:
        """Makes a change before an entry, or returns a statement that may make it in the loop."""
        if self.chance(0.45):
            self.between.append(change)
            if repair and self.chance(0.3):
                self.start.append(change)
                self.between[-1] = repair
            return ""
        changes = (change, repair) if repair and self.chance(0.4) else (change,)
        return "\n".join(map(self.rarely, changes))

    def rarely(self, statement: str) -> str:
        test = f"if ({self.moment().condition})"
        if self.chance(0.35):
            return self.kept_as_call(f'{test} {{ fprintf(stderr, "at %d\\n", t); {statement} }}')
        # No task makes an opaque call, so the network need not know of what follows it.
        return f"{test} {{ {'sched_yield(); ' if self.chance(0.85) else ''}{statement} }}"
