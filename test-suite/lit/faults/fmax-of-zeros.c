// Which zero fmax returns depends on whether LLVM sees that one operand is a constant.
//
// RUN: %same %s

#include "../Inputs/work.h"

double out[1000];

NOINLINE void clamp(double *to, double x, double low) { *to = fmax(x, low); }

int main(void) {
  double sign = unknown(-1);
  for (int i = 0; i < 1000; i++) // GAINS
    clamp(&out[i], sign * (churn(i) & 3), 0.0);
  show(out, sizeof out);
}
