// The scout reads a regular file by itself, and moves neither its position nor a pipe's.
// RUN: head -c 30001 %plugin > %t.in && %same %s --stdin=%t.in
// RUN: %cc %s -o %t.plain && env KPN_OPTIONS='--scout=only --force' %kpn-cc %s -o %t
// RUN: (%t.plain; cksum) < %t.in > %t.expected
// RUN: (env KPN_WORKERS=2 %t; cksum) < %t.in | cmp - %t.expected
// RUN: rm -f %t.stats && cat %t.in | (env KPN_WORKERS=2 KPN_STATS=%t.stats %t; cksum) | cmp - %t.expected
// RUN: grep '^unscouted line=[0-9]* why=no-rehearsal' %t.stats
#include "Inputs/stages.h"

int main(void) {
  unsigned in[WORDS], out[WORDS];
  for (int frame = 0; frame < FRAMES && read(0, in, sizeof in) == sizeof in; frame++) { // REPLAYS
    transform(out, in[5] + frame);
    printf("%08x\n", code(out));
  }
}
