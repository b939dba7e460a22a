// Inlining brings the exponent 0.5 to an intrinsic, which LLVM would turn into a square root.
//
// RUN: %same %s --flags=-fno-math-errno

#include <math.h>
#include <stdio.h>
__attribute__((noinline)) static void curve(double *out, double gamma, double x) {
  for (int k = 0; k < 100; k++) out[k] = pow(x + k / 20.0, gamma);
}
static double table[5000][100];
int main(int argc, char **argv) {
  curve(table[0], argc + 2, 0);
  for (int i = 1; i < 5000; i++) curve(table[i], 0.5, i * 1.1e-3); // RUNS
  fwrite(table, sizeof table, 1, stdout);
  return 0;
}
