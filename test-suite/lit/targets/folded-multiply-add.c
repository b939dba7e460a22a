// Inlining makes these operands constants. LLVM folds three of them with one rounding, and two with
// two, whatever the processor would have done.
//
// RUN: %same %s --target=aarch64-linux-gnu
// RUN: %same %s --target=riscv64-linux-gnu
// RUN: %same %s --target=arm-linux-gnueabihf
// RUN: %same %s --target=arm-linux-gnueabihf --flags='-mthumb -mfpu=vfpv4'
// This one has the instruction, and LLVM finds it too slow to use.
// RUN: %same %s --target=arm-linux-gnueabihf --flags=-mcpu=cortex-a7

#include "../Inputs/work.h"

double out[300][3];

static NOINLINE void get(double *a, double *b, long double *c, int i) {
  out[i][0] = slow(i);
  *a = 0.1;
  *b = 10.0;
  *c = 0.1L;
}

int main(void) {
  double one = unknown(1);
  for (int i = 0, n = unknown(300); i < n; i++) { // RUNS
    double a, b;
    long double c;
    get(&a, &b, &c, i);
    out[i][0] *= a * b - 1.0;
    out[i][1] = a * b - one;
    out[i][2] = c * b - 1.0L;
  }
  show(out, sizeof out);
}
