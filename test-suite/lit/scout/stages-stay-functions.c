// In a large program, a stage with one caller is not inlined at link time. It is if inlining may
// change how some call of libm rounds.
//
// RUN: %kpn cc -O2 -flto %s -lm -o %t
// RUN: llvm-nm %t | FileCheck %s
// RUN: %kpn cc -O2 -flto -DPOWERS %s -lm -o %t.powers
// RUN: llvm-nm %t.powers | FileCheck %s --check-prefix=POWERS

// CHECK: stage{{$}}
// POWERS-NOT: stage{{$}}

#include "../Inputs/work.h"

#define TEN(step) step step step step step step step step step step

unsigned state[256];

void stage(unsigned *words, unsigned x) {
  for (int k = 0; k < 256; k++) {
    TEN(TEN(x = mix(x) + words[x & 255];))
    words[k] = x;
  }
}

NOINLINE unsigned bulk(unsigned x) {
  TEN(TEN(TEN(x = mix(x) + state[x & 255];)))
  return x;
}

#ifdef POWERS
double power(double x, double y) {
  for (int k = 0; k < 256; k++) {
    TEN(TEN(x += pow(state[k], y);))
  }
  return x;
}
#endif

int main(void) {
  for (int c; (c = getchar()) != EOF;)
    stage(state, c);
#ifdef POWERS
  printf("%a\n", power(1, 0.5) + power(2, 3));
#endif
  state[0] = bulk(1);
  show(state, sizeof state);
}
