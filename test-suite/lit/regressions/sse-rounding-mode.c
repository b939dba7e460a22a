// On x86, fegetround does not see the mode of SSE, which fesetround does set.
//
// RUN: seq 3000 > %t.in
// RUN: %same %s --stdin %t.in

#include "../Inputs/work.h"
#include <fenv.h>
#include <xmmintrin.h>
#pragma STDC FENV_ACCESS ON
static unsigned src[4000];
static float res[4000];
static float w(unsigned x) {
  float f = x;
  for (int k = 0; k < 200; k++)
    f = f * 0.999f + 1.1f;
  return f;
}
int main(void) {
  fill(src, 4000);
  _MM_SET_ROUNDING_MODE(_MM_ROUND_UP);
  for (int i = 0; i < 4000; i++) { // RUNS
    fesetround(FE_TONEAREST);
    res[i] = w(src[i]);
  }
  show(res, sizeof res);
}
