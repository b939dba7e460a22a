// One buffer holds a header and then samples, so the header's alias tags bound nothing.
//
// RUN: seq 20000 > %t.in
// RUN: %same %s --stdin=%t.in

#include <stdio.h>
#include <stdlib.h>

struct header { char magic[16]; unsigned seed, kind; };

int main(int argc, char **argv) {
  void *buffer = malloc(4096);
  struct header *header = buffer;
  unsigned *samples = buffer;
  int n = 511 + argc;
  while (fread(buffer, sizeof *header, 1, stdin) == 1) { // RUNS
    unsigned s = header->seed, r = 0;
    for (int k = 0; k < n; k++)
      samples[k] = s = s * 1664525u + 1013904223u;
    for (int j = 0; j < 4; j++)
      for (int k = 0; k < n; k++)
        r = (r ^ r >> 7) * 31 + samples[n - 1 - k];
    printf("%u\n", r);
  }
  free(buffer);
}
