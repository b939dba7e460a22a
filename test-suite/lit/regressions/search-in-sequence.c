// Which way a search was left decides its result, so no later strip can work that out.
//
// RUN: %same %s --flags=-fno-unroll-loops

#include "../Inputs/work.h"

static unsigned in[500], between[500], out[500];

NOINLINE int chain(int n, unsigned wanted) {
  for (int i = 0; i < n; i++) // RUNS
    between[i] = slow(in[i]);
  for (int i = 0; i < n; i++)
    out[i] = slow(between[i]);
  for (int i = 0; i < n; i++)
    if (mix(out[i]) % 97 == wanted)
      return i;
  return -1;
}

int main(void) {
  fill(in, 500);
  for (int wanted = 95; wanted < 99; wanted++)
    printf("%d\n", chain(unknown(500), unknown(wanted)));
}
