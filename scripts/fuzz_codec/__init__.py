"""Random codecs, which break the assumptions that a network checks as it runs.

A codec is a context `c`, and a loop that passes each frame `x` of `c->n` words through some
*stages*. `t` counts the iterations over all entries. Each stage invites one assumption, and breaks
it at a moment that only the running program knows.

Programs are free of undefined behaviour by construction. Data is unsigned, and every buffer starts
out initialised and has `ROOM` words. So any buffer can stand in for another, any size up to `ROOM`
is valid at any time, and a gap in scratch only shows older data.
"""

import random

import fuzz_real
from fuzz_codec.codec import INPUT_BYTES, ROOM, Codec
from fuzz_codec.loop import write_program
from fuzz_real.files import QUICK_FLAGS

PRELUDE = f"""\
#include <fenv.h>
#include <sched.h>
#define INLINE inline __attribute__((always_inline))
#define ROOM {ROOM}
static NOINLINE u32 rounded(u32 x) {{
#pragma STDC FENV_ACCESS ON
  return (int)((float)(int)(x >> 2) / 3);
}}
"""


def prelude(file: int) -> str:
    return fuzz_real.prelude(file) + PRELUDE


def program(_file: int, seed: int) -> str:
    codec = Codec(seed)
    write_program(codec)
    return codec.text(has_other_file=False)


def flags(file: int) -> tuple[str, ...]:
    """A function that a linker may replace is an opaque call."""
    return ("-fno-semantic-interposition", *(QUICK_FLAGS if file % 5 else ()))


def stdin(rng: random.Random) -> bytes:
    return rng.randbytes(INPUT_BYTES)
