// Guards against dropping scratch that the next call reads through another restrict argument.
//
// RUN: %same %s

#include "../Inputs/work.h"

static unsigned a[64], b[64], out[500];

static NOINLINE void work(unsigned *restrict scratch, const unsigned *restrict in, int n) {
  for (int i = 0; i < n; i++) { // RUNS
    if (i % 200 != 7)
      continue;
    for (int j = 0; j < 64; j++)
      scratch[j] = (i + in[j] + j) * 0x2c1b3c6du >> 7;
    out[i] = scratch[scratch[3] & 63];
  }
}

int main(void) {
  work(a, b, unknown(500));
  work(b, a, unknown(500));
  show(out, sizeof out);
}
