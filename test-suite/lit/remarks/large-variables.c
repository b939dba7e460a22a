// RUN: %refused-as LargeVariables

#include "../Inputs/work.h"

#define STAGE(k)                                                                                   \
  {                                                                                                \
    unsigned big[750000];                                                                          \
    memset(big, k, sizeof big);                                                                    \
    big[out[i] % 750000] = i;                                                                      \
    out[i] += big[slow(i) % 750000];                                                               \
  }

void stages(unsigned *out, int n) {
  // CHECK:      :[[@LINE+2]]:3: remark: not parallelised: its large local arrays would need more stack
  // CHECK-SAME: than they do now
  for (int i = 0; i < n; i++) {
    STAGE(1)
    STAGE(2)
  }
}
