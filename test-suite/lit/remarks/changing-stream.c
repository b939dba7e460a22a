// RUN: %refused-as ChangingStream

#include "../Inputs/work.h"

void scatter(FILE **files, int n) {
  // CHECK:      :[[@LINE+2]]:3: remark: not parallelised: the stream used at line [[@LINE+3]] may
  // CHECK-SAME: change between iterations; keep it in a variable that the loop leaves alone
  for (int i = 0; i < n; i++)
    fputc(slow(i), files[i % 4]);
}
