// An address that the task tests may leave its range. That ends the run, and is no false fact.
//
// LLVM 22 keeps no type from which to guess a row's length.
// REQUIRES: llvm-19
// RUN: %kpn cc -O2 --force --audit %s -o %t && rm -f %t.stats && env KPN_STATS=%t.stats %t
// RUN: FileCheck %s < %t.stats

#include "../Inputs/work.h"

struct tables {
  unsigned first[2][16], second[2][16];
} tables;
unsigned char places[100] = {[50] = 20};
// Iteration 50 leaves its row, and there the task would hand over to the sequential loop.
NOINLINE void run(struct tables *tables) {
  // CHECK: units=51 end=failed line=[[@LINE+1]]
  for (int i = 0; i < 100; i++) {
    unsigned *one = &tables->first[0][places[i]];
    *one = churn(*one + i);
    unsigned *other = &tables->second[0][places[i]];
    *other = churn(*other + *one);
  }
}
int main(void) { run(&tables); }
