// Guards against copying scratch back over the bytes of another restrict pointer in its gaps.
//
// RUN: %same %s

#include "../Inputs/work.h"

NOINLINE void work(unsigned *restrict scratch, unsigned *restrict out, int n) {
  for (int i = 0; i < n; i++) { // IDLE
    for (int j = 0; j < 128; j++)
      scratch[8 * j] = slow(i + j);
    unsigned sum = 0;
    for (int j = 0; j < 128; j++)
      sum += slow(scratch[8 * j] + sum);
    out[8 * i] = sum;
  }
}

int main(void) {
  unsigned *words = calloc(1024, sizeof *words);
  work(words, words + 1, unknown(128));
  show(words, 1024 * sizeof *words);
}
