// A write that fails its test changes a bound which the plan loads only once. The rest of that
// iteration has to see the new bound.
//
// REQUIRES: llvm-19
// RUN: %same %s

#include "../Inputs/work.h"
#include <stdio.h>

struct filter {
  unsigned taps[2][8];
} filter = {.taps[1][0] = 3};
unsigned char places[100] = {[50] = 8};

NOINLINE unsigned run(struct filter *filter) {
  unsigned sum = 0;
  for (int i = 0; i < 100; i++) { // RUNS
    unsigned x = churn(i);
    filter->taps[0][places[i]] = x % 4 + 5;
    for (unsigned k = 0; k < filter->taps[1][0]; k++)
      x = x * 33 + k;
    sum = sum * 7 + churn(x);
  }
  return sum;
}
int main(void) { printf("%x\n", run(&filter)); }
