// A callee that stays a call updates its own row of a large array, and then may bail out. The row is
// put back first: never, in the first, a middle or the last frame, or in every one.
//
// RUN: %same %s --args=-1
// RUN: %same %s --args=0
// RUN: %same %s --args=150
// RUN: %same %s --args=299
// RUN: %same %s --args=-2
// RUN: env KPN_OPTIONS=--cores=2 %same %s --args=150
// RUN: %kpn cc -O2 -Rpass=kpn -c %s -o %t.o 2>&1 | FileCheck %s
// CHECK: parallelised this loop {{.*}} writes in place are logged

#include "../Inputs/work.h"

enum { FRAMES = 300, ROW = 5 };

static unsigned rows[FRAMES][ROW], level;

static void update(unsigned *row, unsigned x, int depth, int is_odd) {
  if (depth > 0)
    update(row, mix(x), depth - 1, is_odd);
  for (int i = 0; i < ROW; i++)
    row[i] += level = churn(level + x);
  if (is_odd)
    fprintf(stderr, "odd frame at depth %d\n", depth);
}

int main(int argc, char **argv) {
  int odd = atoi(argv[1]), depth = unknown(2);
  unsigned seed = 1;
  for (int f = 0; f < FRAMES; f++) { // GAINS
    for (int round = 0; round < 3 * ROW; round++)
      seed = churn(seed);
    update(rows[f], seed, depth, f == odd || (odd == -2 && f > 20));
  }
  show(rows, sizeof rows);
}
