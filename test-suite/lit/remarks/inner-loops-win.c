// RUN: %refused-as InnerLoopsWin

#include "../Inputs/work.h"

unsigned cells[4000];

unsigned evolve(unsigned digest, int steps) {
  // CHECK: :[[@LINE+1]]:3: remark: not parallelised: the loops inside it gain more
  for (int step = 0; step < steps; step++) {
    for (int i = 0; i < 4000; i++)
      cells[i] = slow(cells[i]);
    for (int k = 0; k < 1000; k++)
      digest = slow(digest + step);
  }
  return digest;
}
