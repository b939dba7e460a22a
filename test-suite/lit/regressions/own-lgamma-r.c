// ISO C leaves the name `lgamma_r` to the program.
//
// RUN: %same %s --flags=-std=c11

#include "../Inputs/work.h"
static NOINLINE double lgamma_r(double x, int terms) { return x * terms; }
double out[3000];
int main(void) {
  for (int i = 0; i < 3000; i++) // REFUSED: lgamma
    out[i] = lgamma(1 + slow(i) % 1000 / 7.0);
  show(out, sizeof out);
  printf("%g\n", lgamma_r(unknown(2), unknown(3)));
}
