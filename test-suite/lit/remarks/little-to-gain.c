// RUN: %refused-as LittleToGain

#include "../Inputs/work.h"

unsigned brief(unsigned state, const unsigned *in) {
  unsigned sum = 0;
  // CHECK:      :[[@LINE+2]]:3: remark: not parallelised: it looks too short for the little that it
  // CHECK-SAME: would gain; to try it, compile with --force
  for (; *in; in++) {
    for (int k = 0; k < 40; k++)
      state = mix(state + *in);
    unsigned x = state;
    for (int k = 0; k < 18; k++)
      x = mix(x);
    sum += x;
  }
  return sum;
}
