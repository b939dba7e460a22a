// Inlining ratio must not let LLVM fold 0.0 / 0.0 to another NaN than the processor makes.
//
// RUN: %same %s

#include <stdio.h>

static unsigned work(unsigned x) {
  for (int k = 0; k < 2000; k++)
    x = (x ^ x >> 13) * 2654435761u + k;
  return x;
}

__attribute__((noinline)) void ratio(double *out, unsigned r, double a, double b) {
  out[0] = r;
  out[1] = a / b;
}

int main(void) {
  for (int i = 0; i < 20000; i++) { // GAINS
    double o[2];
    ratio(o, work(i), 0, 0);
    printf("%f %f\n", o[0], o[1]);
  }
}
