// LLVM rotates this loop, so that each iteration allocates and reads for the next.
//
// RUN: seq 100000 > %t.in && %same %s --stdin=%t.in --expect-run
// RUN: %kpn-cc -Rpass=kpn %s -o %t 2>&1 | grep 'fread + malloc (serial.*replicable'

#include "../Inputs/work.h"

enum { BYTES = 2000 };

int main(void) {
  for (;;) {
    unsigned char *from = malloc(BYTES), *to = malloc(BYTES);
    if (fread(from, 1, BYTES, stdin) != BYTES)
      break;
    unsigned level = 0;
    for (int at = 0; at < BYTES; at++)
      to[at] = level = mix(mix(level + from[at]));
    fwrite(to, 1, BYTES, stdout);
    free(from);
    free(to);
  }
}
