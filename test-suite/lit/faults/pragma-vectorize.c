// The pragma lets LLVM reorder the sum, which tasks would do differently.
//
// RUN: %same %s

#include <math.h>
#include <stdio.h>
static float a[4000000];
__attribute__((noinline)) float total(const float *x, int n) {
  float s = 0;
#pragma clang loop vectorize(enable)
  for (int i = 0; i < n; i++) { // REFUSED: a pragma lets LLVM reorder
    float y = x[i];
    y = 1 / (1 + y * y); y = 1 / (2 + y * y); y = 1 / (3 + y * y); y = 1 / (4 + y * y);
    y = 1 / (1 + y * y); y = 1 / (2 + y * y); y = 1 / (3 + y * y); y = 1 / (4 + y * y);
    s += y + x[i];
  }
  return s;
}
int main(int argc, char **argv) {
  for (int i = 0; i < 4000000; i++) a[i] = i % 1000 * 0.001f;
  printf("%.3f\n", total(a, 3999999 + argc));
  return 0;
}
