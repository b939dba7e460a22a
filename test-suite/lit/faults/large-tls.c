// glibc takes thread-local storage out of a helper's stack, which must still be deep enough.
//
// RUN: ulimit -s 8192 && %same %s
// RUN: ulimit -s 8192 && env KPN_OPTIONS=--cores=2 %same %s --flags=-static

#include "Inputs/deep.h"
#include <stdio.h>
_Thread_local char scratch[8 << 20];
static double a[400];
int main(int argc, char **argv) {
  scratch[argc] = 1;
  for (int i = 0; i < 400; i++) a[i] = deep(3000 + argc, i); // RUNS
  printf("%.9f %d\n", a[399], scratch[1]);
  return 0;
}
