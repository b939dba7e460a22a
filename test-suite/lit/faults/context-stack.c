// The caller is on a stack from makecontext that is far deeper than its thread's own.
//
// RUN: ulimit -s 8192 && %same %s

#include "Inputs/deep.h"
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>
static double a[100]; int depth = 20000;
static void body(void) { for (int i = 0; i < 100; i++) a[i] = deep(depth, i); } // RUNS
int main(void) {
  static ucontext_t back, big;
  getcontext(&big);
  big.uc_stack.ss_size = 64 << 20; big.uc_stack.ss_sp = malloc(big.uc_stack.ss_size); big.uc_link = &back;
  makecontext(&big, body, 0);
  swapcontext(&back, &big);
  printf("%.9f\n", a[99]);
  return 0;
}
