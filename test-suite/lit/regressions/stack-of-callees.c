// Guards against overflowing the stack with the large arrays of callees inlined into one task.
//
// RUN: %same %s

#include "../Inputs/work.h"

enum { SIZE = 750000 };
unsigned in[20], out[20];

#define STAGE(name, k)                                                                             \
  static NOINLINE unsigned name(unsigned x, const unsigned *p) {                                   \
    unsigned big[SIZE];                                                                            \
    for (int j = 0; j < SIZE; j++)                                                                 \
      big[j] = x * j + *p + k;                                                                     \
    return big[slow(x) % SIZE];                                                                    \
  }
STAGE(one, 1)
STAGE(two, 2)
STAGE(three, 3)

int main(void) {
  for (int i = 0; i < 20; i++) // RUNS
    out[i] = three(two(one(i, in + i), in + i), in + i);
  show(out, sizeof out);
}
