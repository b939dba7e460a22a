// The guard compares what is read with all that has been filled, and not with its first part.
//
// RUN: %same %s

#include "../Inputs/work.h"

NOINLINE void filter(unsigned *frame, unsigned *history, int half, int whole) {
  for (int f = 0; f < 200; f++) { // GAINS
    for (int i = 0; i < half; i++)
      frame[i] = history[i];
    for (int i = 0; i < half; i++)
      frame[half + i] = history[i] = f + i;
    unsigned sum = 0;
    for (int i = 0; i < whole; i++)
      sum = slow(sum + frame[i]);
    printf("%x\n", sum);
  }
}

int main(void) { filter(calloc(32, 4), calloc(16, 4), unknown(16), unknown(32)); }
