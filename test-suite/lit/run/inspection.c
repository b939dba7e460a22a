// An inspector learns the extents of a recursive kernel and of buffers that take turns, and checks
// that they are written before they are read. Where one is not, the guard fails at that entry.
//
// RUN: %same %s
// RUN: %same %s --flags=-DLARGE
// RUN: env KPN_OPTIONS=--cores=2 %same %s
// RUN: %kpn cc -O2 -Rpass=kpn -c %s -o %t.o 2>&1 | FileCheck %s
// CHECK-COUNT-2: parallelised this loop {{.*}} inspected on entry

#include "../Inputs/work.h"

#ifdef LARGE // more scratch than one walk has marks for
enum { FRAMES = 70, N = 1 << 15 };
#else
enum { FRAMES = 200, N = 64 };
#endif

struct plan {
  int count, skipped;
  unsigned *roots;
};

// Leaves out `plan->skipped`, which then holds what the frame before has left.
static void spread(unsigned *out, int first, int count, unsigned seed, const struct plan *plan) {
  if (count == 1) {
    if (first != plan->skipped)
      *out = mix(seed + first);
    return;
  }
  int half = count / 2;
  spread(out, first, half, seed, plan);
  spread(out + half, first + half, half, seed, plan);
  for (int k = 0; k < half; k++)
    out[k] = mix(out[k] + out[k + half] * plan->roots[k]);
}

#define RECURSE                                                                                    \
  {                                                                                                \
    spread(out, 0, plan->count, f, plan);                                                          \
    sums[f] = out[0];                                                                              \
  }

static unsigned sums[FRAMES];

static NOINLINE void recursive(unsigned *out, const struct plan *plan) {
  for (int f = 0; f < FRAMES; f++) // GAINS
    RECURSE
}

static NOINLINE void always_skips(unsigned *out, const struct plan *plan) {
  for (int f = 0; f < FRAMES; f++) // IDLE
    RECURSE
}

static NOINLINE void taking_turns(unsigned *x, unsigned *work, int count, int filled, int passes) {
  for (int f = 0; f < FRAMES; f++) { // GAINS
    unsigned *from = x, *to = work;
    for (int i = 0; i < filled; i++)
      x[i] = mix(f + i);
    for (int pass = 0; pass < passes; pass++) {
      for (int i = 0; i < count; i++)
        to[i] = mix(from[i] + from[count - 1 - i]);
      unsigned *next = to;
      to = from, from = next;
    }
    sums[f] += from[0];
  }
}

int main(void) {
  unsigned *x = calloc(unknown(2 * N), sizeof *x), *roots = calloc(N, sizeof *roots);
  int n = unknown(N);
  fill(roots, N);
  // The first entry fails, then a middle one, then the last. The second has the buffers overlap.
  for (int entry = 0; entry < unknown(5); entry++) {
    recursive(x, &(struct plan){n, entry % 2 ? -1 : entry, roots});
    taking_turns(x, x + (entry == 1 ? n / 2 : n), n, entry == 2 ? n - 1 : n, unknown(3 + entry));
    show(sums, sizeof sums);
    show(x, 2 * N * sizeof *x);
  }
  always_skips(x, &(struct plan){n, n - 1, roots});
  show(sums, sizeof sums);
}
