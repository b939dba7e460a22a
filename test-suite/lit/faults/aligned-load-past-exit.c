// Past the exit, the addresses of the vector loads are not aligned.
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
static float pool[4096] __attribute__((aligned(16)));
static unsigned char offset[1000];
int main(int argc, char **argv) {
  for (int i = 0; i < 4096; i++) pool[i] = i * argc;
  for (int i = 0; i < 1000; i++) offset[i] = i <= 500 ? i * 4 * argc : 0xff;
  unsigned total = 0;
  int i;
  for (i = 0; i < 1000; i++) { // RUNS
    __m128 v = _mm_load_ps(pool + offset[i]);
    for (int k = 0; k < 1000; k++) v = _mm_sqrt_ps(_mm_add_ps(v, _mm_set1_ps(k)));
    total += 1000 + (_mm_movemask_ps(v) == 3);
    if (total > 500900) break;
  }
  printf("%d\n", i);
}
