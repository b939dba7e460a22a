// A scout that faults, hangs or ends costs the program only its records.
// RUN: %cc %s -o %t.plain && env KPN_OPTIONS='--scout=only --force' %kpn-cc -g %s -o %t
// RUN: %t.plain 0 > %t.expected
// RUN: for fate in 0 1 2 3 4 5 6; do \
// RUN:   rm -f %t.stats && env KPN_WORKERS=2 KPN_STATS=%t.stats %t $fate 2>&1 | cmp - %t.expected && \
// RUN:   grep -q '^scout replays=[1-9]' %t.stats || exit 1; \
// RUN: done
#include "Inputs/stages.h"

static void at_exit(void) { puts("the end"); }

static UNTOUCHED int recurse(int depth) { return recurse(depth + 1) + 1; }

static UNTOUCHED void meet(int fate) {
  if (is_program())
    return;
  switch (fate) {
  case 0:
    *(volatile int *)8 = 1;
  case 1:
    for (;;)
      unknown(0);
  case 2:
    abort();
  case 3:
    exit(3);
  case 4:
    unknown(unknown(7) / unknown(0));
  case 5:
    recurse(0);
  case 6:
    for (;;)
      memset(malloc(1 << 20), 1, 1 << 20);
  }
}

int main(int argc, char **argv) {
  unsigned out[WORDS];
  atexit(at_exit);
  for (int frame = 0, frames = unknown(FRAMES); frame < frames; frame++) {
    if (frame == 30)
      meet(atoi(argv[1]));
    transform(out, frame);
    printf("%08x\n", code(out));
  }
}
