// Guards against overflowing the stack with large arrays of loops that had shared their space.
//
// RUN: %same %s

#include "../Inputs/work.h"

enum { SIZE = 750000 };
unsigned out[8];

#define STAGE(k)                                                                                   \
  unsigned big[SIZE];                                                                              \
  for (int j = 0; j < SIZE; j++)                                                                   \
    big[j] = i * j + k;                                                                            \
  out[i] += big[slow(i) % SIZE]

int main(void) {
  for (int i = 0; i < 8; i++) { // RUNS
    STAGE(1);
  }
  for (int i = 0; i < 8; i++) { // RUNS
    STAGE(2);
  }
  for (int i = 0; i < 8; i++) { // RUNS
    STAGE(3);
  }
  show(out, sizeof out);
}
