// Data-dependent if, switch, continue and an inner do/while, around state.
//
// RUN: %same %s

#include "../Inputs/work.h"

unsigned in[500];

int main(void) {
  fill(in, 500);
  unsigned state = 0;
  for (int i = 0, n = unknown(500); i < n; i++) { // GAINS
    unsigned x = slow(in[i]);
    if (x % 7 == 0)
      continue;
    switch (x >> 8 & 7) {
    case 0:
      x = slow(x);
      // Falls through.
    case 1:
      state += x;
      break;
    case 5:
      do
        x = slow(x);
      while (x % 3);
      break;
    default:
      state ^= x >> 3;
    }
    if (x & 16)
      printf("%x %x\n", x, state);
  }
  printf("%x\n", state);
}
