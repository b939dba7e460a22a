// A site carries what libc's locks would cost the rest of the program, if that outweighs its gain.
// runtime/tests/policy.c has what the runtime makes of that.
//
// RUN: %kpn-cc -DLATER=40000000 -S -emit-llvm %s -o - | FileCheck %s --check-prefix=TAXED
// RUN: %kpn-cc -DLATER=10 -S -emit-llvm %s -o - | FileCheck %s --check-prefix=FREE
//
// TAXED: .site = {{.*}} [{{(i64 [0-9]+, ){7}i64 [1-9][0-9]*, i64 [1-9][0-9]*}}, i64 ptrtoint
// FREE:  .site = {{.*}} [{{(i64 [0-9]+, ){7}i64 0, i64 0}}, i64 ptrtoint

#include "../Inputs/work.h"

static unsigned words[50000];

int main(void) {
  for (int i = 0; i < 50000; i++)
    words[i] = churn(i);
  unsigned sum = 0;
  for (int i = 0; i < LATER; i++)
    sum = words[(sum + rand()) % 50000];
  return sum == 1;
}
