// A true hint must not spread to other calls of its function, or to other pointers into its array.
//
// RUN: %cc -I%S/../../../include %s -o %t.plain && %t.plain > %t.expected
// RUN: env KPN_OPTIONS=--force %kpn-cc -I%S/../../../include -Rpass=kpn %s -o %t 2>&1 | FileCheck %s
// RUN: env KPN_WORKERS=3 %t | cmp - %t.expected
//
// Instrumenting leaves a guaranteed tail call last.
// RUN: env KPN_OPTIONS=--instrument %kpn-cc -I%S/../../../include -Werror -c %s -o %t.o

#include "../Inputs/work.h"
#include "kpn.h"

enum { N = 64, M = 2500 };
static unsigned order[M], first[N], second[N], pool[2 * M];

static inline __attribute__((always_inline)) void tally(unsigned *work, unsigned *counts) {
  // CHECK: [[@LINE+1]]:3: remark: parallelised
  for (int i = 0; i < 500; i++) {
    KPN_SCRATCH(work);
    work[order[i] % N] = slow(i);
    unsigned x = slow(work[order[i] % N]);
    printf("%u\n", counts[x % N]++ + counts[order[i] % N]);
  }
}

NOINLINE void shifted(unsigned *a, unsigned *q) {
  unsigned *p = a + M;
  for (int i = 0; i < M - 1; i++) {
    KPN_DISJOINT(p, q);
    p[i] = slow(a[order[i]]);
    q[i] = p[i] + 1;
  }
}

unsigned next(unsigned x) { __attribute__((musttail)) return slow(x + 1); }

int main(void) {
  for (volatile int i = 0; i < M; i++)
    order[i] = i;
  tally(first, second);
  memset(first, 0, sizeof first);
  tally(second, first);
  shifted(pool, pool + unknown(1));
  show(pool, sizeof pool);
}
