// glibc takes thread-local storage out of a helper's stack, which must still be deep enough.
//
// RUN: ulimit -s 8192 && %same %s
// RUN: ulimit -s 8192 && env KPN_OPTIONS=--cores=2 %same %s --flags=-static

#include <math.h>
#include <stdio.h>
_Thread_local char scratch[8 << 20];
static double deep(int depth, double x) {
  double local[128];
  for (int k = 0; k < 128; k++) local[k] = x + k;
  if (!depth) return sin(x);
  double below = deep(depth - 1, x + 1);
  return local[(int)fabs(below * 100) % 128] * 1e-6 + sin(below);
}
static double a[400];
int main(int argc, char **argv) {
  scratch[argc] = 1;
  for (int i = 0; i < 400; i++) a[i] = deep(3000 + argc, i); // RUNS
  printf("%.9f %d\n", a[399], scratch[1]);
  return 0;
}
