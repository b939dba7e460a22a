// The bound on `scratch` reaches into `sums`, whose new values its last copy must not overwrite.
//
// RUN: %same %s --flags=-fno-unroll-loops
// RUN: env KPN_OPTIONS=--cores=2 %same %s --flags=-fno-unroll-loops

#include "../Inputs/work.h"

__attribute__((section("neighbours"))) unsigned scratch[16], sums[400];

NOINLINE void smooth(unsigned *restrict work, unsigned *restrict out, int n, int mask) {
  for (int i = 0; i < n; i++) { // RUNS
    for (int k = 0; k < 16; k++)
      work[k] = slow(i + k);
    unsigned sum = 0;
    for (int k = 0; k < 16; k++)
      sum = mix(sum + work[k]);
    out[i] = sum + work[(unsigned char)(sum & mask)];
  }
}

int main(void) {
  smooth(scratch, sums, unknown(400), unknown(15));
  show(scratch, sizeof scratch);
  show(sums, sizeof sums);
}
