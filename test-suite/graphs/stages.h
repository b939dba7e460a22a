// Stages for the thesis's task graphs. Each keeps state, so it cannot be replicated.
#include <stdio.h>

#define STAGE(name, steps)                                                                         \
  static __attribute__((noinline)) unsigned name(unsigned x) {                                     \
    static unsigned state;                                                                         \
    for (int k = 0; k < steps; k++)                                                                \
      state = (state ^ state >> 15 ^ x) * 0x2c1b3c6du + k;                                         \
    return state;                                                                                  \
  }

enum { ROUNDS = 3000 };
