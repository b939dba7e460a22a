"""Random programs in the manner of real C, which test the facts that a plan rests on.

A program is a *host* function with one loop or sequence of nests, and the code that calls it. The
loop works on *objects*. Their layout, their storage, the route by which their address arrives and
what the loop does with them are drawn independently of each other.

Programs are free of undefined behaviour by construction. Data is unsigned, every object starts out
initialised and has at least `Source.size` words, and so any object can stand in for another. Two
habits that ISO C forbids and clang supports are there on purpose: running from one row of an array
into the next, and allocating a short last member longer.
"""

from fuzz_real.callers import write_program
from fuzz_real.files import flags, has_other_file, prelude, text_input
from fuzz_real.source import Source

__all__ = ["flags", "has_other_file", "prelude", "program", "text_input"]


def program(file: int, seed: int) -> str:
    source = Source(seed)
    write_program(source)
    return source.text(has_other_file=has_other_file(file))
