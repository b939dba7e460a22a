// A multiplication by 1 flushes a subnormal to zero, so inlining must not fold it.
//
// RUN: %same %s

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static unsigned work(unsigned x) {
  for (int k = 0; k < 2000; k++)
    x = (x ^ x >> 13) * 2654435761u + k;
  return x;
}
#include <xmmintrin.h>
float in[1000], out[1000]; unsigned other[1000];
__attribute__((noinline)) void amplify(float *to, float x, float gain) { *to = x * gain; }
int main(int argc, char **argv) {
  for (int i = 0; i < 1000; i++) { unsigned bits = i * argc; memcpy(&in[i], &bits, 4); }
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
  for (int i = 0; i < 1000; i++) { amplify(&out[i], in[i], 1.0f); other[i] = work(i); } // GAINS
  int zeros = 0;
  for (int i = 0; i < 1000; i++) zeros += out[i] == 0;
  printf("%d\n", zeros);
}
