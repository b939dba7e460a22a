// RUN: %refused-as Unstructured

#include "../Inputs/work.h"

void tangle(unsigned *out, int n) {
  // CHECK:      :[[@LINE+2]]:3: remark: not parallelised: a jump leads into the middle of a loop in it
  // CHECK-SAME: or to a computed label
  for (int i = 0; i < n; i++) {
    unsigned x = slow(i);
    if (x & 1)
      goto middle;
    do {
      x = slow(x + 1);
    middle:
      x = slow(x ^ i);
    } while (x % 8);
    out[i] = x;
  }
}
