// RUN: %refused-as Opaque

#include "../Inputs/work.h"

void stir(unsigned __seg_gs *words, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: not parallelised: the pointer at {{.*}} another address space
  for (int i = 0; i < n; i++)
    words[i] = slow(words[i]);
}
