// A warning, an error return from a callee and exit, each decided by the heavy work.
//
// RUN: %same %s --tsan

#include "../Inputs/work.h"

unsigned out[500];

static NOINLINE int decode(unsigned *result, unsigned x, unsigned bad) {
  x = churn(x);
  if (x == bad)
    return -1;
  *result = x;
  return 0;
}

NOINLINE void warns(int n) {
  for (int i = 0; i < n; i++) { // GAINS
    out[i] = slow(~i);
    if (out[i] % 50 == 0)
      fprintf(stderr, "block %d is odd\n", i);
  }
}

NOINLINE int returns(int n, unsigned bad) {
  for (int i = 0; i < n; i++) // GAINS
    if (decode(&out[i], i, bad) < 0)
      return i;
  return -1;
}

NOINLINE void exits(int n, unsigned bad) {
  for (int i = 0; i < n; i++) { // GAINS
    unsigned x = churn(i);
    if (x == bad) {
      fprintf(stderr, "block %d is bad\n", i);
      exit(4);
    }
    out[i] += x;
  }
}

static void report(void) { show(out, sizeof out); }

int main(void) {
  atexit(report);
  warns(unknown(500));
  printf("%d\n", returns(unknown(500), slow(321)));
  exits(unknown(500), slow(234));
}
