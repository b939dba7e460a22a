// The work is behind so many tests that an estimate makes nothing of it, but its size tells.
//
// RUN: %refused-as SideExits

#include "../Inputs/work.h"

#define FOUR(x) x x x x
void report(unsigned);

static NOINLINE void encode(const unsigned *modes, unsigned x) {
  report(x);
  if (modes[1] % 4096 == 0) {
    FOUR(FOUR(FOUR(FOUR(FOUR(x = (x ^ x >> 15) * 5 + x / 3; x = (x ^ x >> 7) * 9 + x / 5; x += x >> 3;)))))
    encode(modes + 1, x);
    report(x);
  }
}

void frames(const unsigned *modes, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: not parallelised: about {{9[0-9]|100}}% of its time is on paths
  for (int i = 0; i < n; i++) {
    printf("%u\n", slow(slow(slow(i))));
    if (modes[i])
      encode(modes, i);
  }
}
