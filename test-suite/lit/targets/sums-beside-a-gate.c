// The gate hides that `i` is small, which decides how LLVM vectorises the sum in the sequential loop.
//
// RUN: %cc --target=aarch64-linux-gnu -static %s -o %t.plain
// RUN: env KPN_OPTIONS=--force %kpn-cc --target=aarch64-linux-gnu -static %s -o %t
// RUN: qemu-aarch64 %t.plain > %t.expected
// RUN: env KPN_WORKERS=0 qemu-aarch64 %t | diff %t.expected -
// RUN: %same %s --target=aarch64-linux-gnu

#include "../Inputs/work.h"

float in[64], out[14];

static NOINLINE void triangle(void) {
  for (int i = 0; i < 14; i++) { // RUNS
    float sum = slow(i) / 4e9f;
    for (int k = 0; k <= i; k++)
      sum += in[k] * in[i + k];
    out[i] = sum;
  }
}

int main(void) {
  for (int round = 0; round < unknown(8); round++) {
    for (int k = 0; k < unknown(64); k++)
      in[k] = (int)mix(mix(k + 64 * round)) / 7e8f;
    triangle();
    show(out, sizeof out);
  }
}
