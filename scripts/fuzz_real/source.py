"""One program's random choices and definitions, and their division between two files."""

import random
import re
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TypeVar

from fuzz_real.files import FRAME_WORDS, WORDS

T = TypeVar("T")
IDENTIFIER = re.compile(r"\w+")
ODDS_OUT_OF_THEME = 0.06


class Theme(Enum):
    """A program favours one or two. With everything at once, nothing would be left to cut."""

    POINTERS = auto()
    LAYOUTS = auto()
    LIFETIMES = auto()
    CALLEES = auto()
    EXITS = auto()
    STREAMS = auto()


@dataclass(frozen=True)
class Definition:
    name: str
    declaration: str
    rest: str
    may_move: bool


@dataclass
class Scope:
    """A function's body as it is written. Only an outermost one may keep things in globals."""

    is_outermost: bool = False
    has_arena: bool = False
    lines: list[str] = field(default_factory=list)
    cleanup: list[str] = field(default_factory=list)

    def add(self, *lines: str) -> None:
        self.lines += filter(None, lines)

    def text(self) -> str:
        return "\n".join(self.lines + self.cleanup)


class Source:
    def __init__(self, seed: int) -> None:
        self.seed, self.rng = seed, random.Random(f"real {seed}")
        self.themes = self.rng.choices(list(Theme), (4, 4, 6, 2, 2, 2), k=self.one_of(1, 1, 1, 2))
        self.has_nests = self.wants(Theme.LIFETIMES, 0.1)
        self.size = FRAME_WORDS if self.has_nests else WORDS
        self.word = self.one_of("u32", "u32", "u32", "u32", "u16", "u64", "u8")
        width = "int" if self.has_nests else self.one_of("u8", "u8", "u8", "int")
        self.sizes = f"int n, {width} w, {self.one_of('int', 'long')} lag, int depth"
        # Mostly heavy: beside light work there are more tasks to compile, and the sequential loop
        # does the last iteration, which hides what the network failed to write back.
        self.work = "toil" if self.chance(0.8) else self.one_of("churn", "grind")
        self.is_tidy = self.chance(0.6)
        self.rows_run_on = False
        self.start: list[str] = []  # statements that the program begins with
        self.types: list[str] = []
        self.definitions: list[Definition] = []
        self.names = 0

    def one_of(self, *choices: T) -> T:
        return self.rng.choice(choices)

    def chance(self, odds: float) -> bool:
        return self.rng.random() < odds

    def wants(self, theme: Theme, odds: float) -> bool:
        return self.chance(odds if theme in self.themes else odds * ODDS_OUT_OF_THEME)

    def is_untidy(self, odds: float) -> bool:
        """Most programs keep to what a compiler can prove, as that is where it takes liberties."""
        return not self.is_tidy and self.chance(odds)

    def local(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def name(self, stem: str) -> str:
        return f"{self.local(stem)}_{self.seed}"

    def typedef(self, stem: str, base: str, declarator: str = "{}") -> str:
        name = self.name(stem)
        self.types.append(f"typedef {base} {declarator.format(name)};")
        return name

    def structure(self, stem: str, members: list[str], keyword: str = "struct") -> str:
        return self.typedef(stem, f"{keyword} {{ {' '.join(f'{m};' for m in members)} }}")

    def variable(self, stem: str, of_type: str, initial: str = "{0}") -> str:
        name = self.name(stem)
        self.definitions.append(Definition(name, f"{of_type} {name}", f" = {initial};", False))
        return name

    def define(self, name: str, result: str, parameters: str, body: str, how: str) -> None:
        declaration = f"{how} {result} {name}({parameters or 'void'})".strip()
        may_move = name != f"program_{self.seed}"
        self.definitions.append(Definition(name, declaration, f" {{\n{body}\n}}", may_move))

    def function(
        self, stem: str, result: str, parameters: str, body: str, how: str | None = None
    ) -> str:
        """Most are kept from inlining, as they would be if they were of a real size."""
        name, usual = self.name(stem), self.one_of("NOINLINE", "NOINLINE", "NOINLINE", "")
        self.define(name, result, parameters, body, usual if how is None else how)
        return name

    def text(self, *, has_other_file: bool) -> str:
        """The other file is this text again, compiled with OTHER_FILE defined."""
        moved = [d for d in self.definitions if has_other_file and d.may_move and self.chance(0.3)]
        kept = [d for d in self.definitions if d not in moved]
        shared = {d.name for d in self.definitions if self.chance(0.04)}
        for here, there in ((moved, kept), (kept, moved)):
            mentioned = {word for d in there for word in IDENTIFIER.findall(d.rest)}
            shared |= {d.name for d in here} & mentioned

        def declared(d: Definition) -> str:
            is_exempt = self.rows_run_on and d.rest.startswith(" {")
            linkage = "" if d.name in shared else "static "
            return f"{linkage}{'ROWS_RUN_ON ' if is_exempt else ''}{d.declaration}"

        def file(definitions: list[Definition]) -> list[str]:
            ahead = [f"{declared(d)};" for d in definitions if d.name not in shared]
            return ahead + [declared(d) + d.rest for d in definitions]

        lines = self.types + [
            f"extern {declared(d)};" for d in self.definitions if d.name in shared
        ]
        if has_other_file:
            lines += ["#ifdef OTHER_FILE", *file(moved), "#else", *file(kept), "#endif"]
        else:
            lines += file(kept)
        return "\n".join(lines) + "\n"
