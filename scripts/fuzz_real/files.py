"""What the programs of one file share: a prelude, flags and input.

No shared function takes a pointer, since the points-to analysis would mix up its callers.
"""

import random

WORDS = 48  # in an object that a loop works on
FRAME_WORDS = 480  # and in one for nests

ODDS_OF_FLAGS = {"-fno-math-errno": 0.25, "-fno-builtin": 0.06, "-funsigned-char": 0.1}
# Most of a build's time goes to what LLVM does after the plugin, so most files do less of that.
QUICK_FLAGS = ("-fno-unroll-loops", "-fno-vectorize", "-fno-slp-vectorize")
# Not -fast-isel, which miscompiles an address that was a double.
QUICK_BACK_END = ("-optimize-regalloc=false", "-disable-lsr", "-disable-cgp")

PRELUDE = """\
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#pragma clang diagnostic ignored "-Wunused-result"
#pragma clang diagnostic ignored "-Warray-bounds"
#define NOINLINE __attribute__((noinline))
#define UNOPTIMISED __attribute__((noinline, optnone))
#define ROWS_RUN_ON __attribute__((no_sanitize("array-bounds")))
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef u16 __attribute__((may_alias)) any_u16;
typedef float __attribute__((may_alias)) any_float;
static volatile int zero;
static const u32 noise[] = {%(noise)s};
/* Subscripts of an object's words, and lengths of at least 2. */
static const u8 picks[] = {%(picks)s};
static const u8 lengths[] = {%(lengths)s};
static inline u32 mix(u32 x) { return (x ^ x >> 15) * 0x2c1b3c6du + 1; }
#define MIX4(x) mix(mix(mix(mix(x))))
/* No loop, as --force would start a network for each call. */
static NOINLINE u32 stir(u32 x) { return MIX4(MIX4(MIX4(MIX4(x)))); }
static NOINLINE u32 churn(u32 x) { return stir(stir(stir(stir(stir(stir(x)))))); }
static NOINLINE u32 grind(u32 x) { return churn(churn(churn(churn(churn(churn(x)))))); }
/* These look heavier than they are: kpn neither knows the trip count nor takes the loop. */
static UNOPTIMISED __attribute__((const)) u32 toil(u32 x) {
  for (int left = 1; left > 0; left--) x = churn(x);
  return x;
}
static NOINLINE u32 labour(u32 x) { return toil(toil(toil(toil(toil(toil(x)))))); }
static void on_abort(int number) { fflush(NULL); _exit(number); }
"""


def prelude(file: int) -> str:
    rng = random.Random(f"prelude {file}")

    def mostly_ends(low: int, high: int) -> str:
        values = (rng.choice((low, high, rng.randint(low, high))) for _ in range(WORDS))
        return ",".join(map(str, values))

    return PRELUDE % {
        "noise": ",".join(f"{rng.getrandbits(32)}u" for _ in range(3 * FRAME_WORDS)),
        "picks": mostly_ends(0, WORDS - 1),
        "lengths": mostly_ends(2, WORDS),
    }


def has_other_file(file: int) -> bool:
    return file % 3 == 2


def flags(file: int) -> tuple[str, ...]:
    rng = random.Random(f"flags {file}")
    chosen = [flag for flag, odds in ODDS_OF_FLAGS.items() if rng.random() < odds]
    quick_back_end = [word for option in QUICK_BACK_END for word in ("-mllvm", option)]
    if has_other_file(file) and file % 2 == 0:
        chosen += ("-flto", "-fuse-ld=lld")
        quick_back_end = [f"-Wl,-mllvm,{option}" for option in QUICK_BACK_END]
    if rng.random() < 0.93:
        chosen += (*QUICK_FLAGS, *quick_back_end, "-Qunused-arguments")
    return tuple(chosen)


def text_input(rng: random.Random) -> bytes:
    """Lines of numbers, which may run out before a loop does."""
    count = rng.choice((10, 100, 1000, 1000))
    return "".join(str(rng.randrange(10**4)) + rng.choice("  \n") for _ in range(count)).encode()
