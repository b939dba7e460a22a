"""Random loops in C or C++, built from the constructs of everyday programs.

A loop's body is one to three constructs. Each has variants that a careless plan gets wrong, and
the caller enters the loop with other sizes and other sharing each time. Programs are free of
undefined behaviour by construction: data is unsigned, and no address is printed or ordered.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass

from fuzz_everyday import cxx, heap, objects, rows
from fuzz_everyday.loop import Constructs, Loop


@dataclass(frozen=True)
class Language:
    suffix: str
    prelude: str
    own: Constructs  # seeds take these in turn, so that a few seeds cover them all
    borrowed: Constructs
    flags: Callable[[int], tuple[str, ...]] = lambda _: ()  # of a file

    def constructs(self, seed: int) -> list[str]:
        rng, own = random.Random(f"constructs {seed}"), list(self.own)
        more = rng.choices([*own, *own, *self.borrowed], k=rng.choice((0, 0, 1, 1, 2)))
        names = [own[seed % len(own)], *more]
        rng.shuffle(names)
        return names

    def program(self, seed: int) -> str:
        loop, writers = Loop(seed), self.own | self.borrowed
        return loop.text([writers[name](loop) for name in self.constructs(seed)])


C = Language(
    ".c",
    rows.PRELUDE + objects.PRELUDE + heap.PRELUDE,
    own=rows.CONSTRUCTS | objects.CONSTRUCTS | heap.CONSTRUCTS,
    borrowed={},
)
CXX = Language(".cpp", C.prelude + cxx.PRELUDE, own=cxx.CONSTRUCTS, borrowed=C.own, flags=cxx.flags)
