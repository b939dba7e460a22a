// Counted, while and endless loops.
//
// RUN: %same %s --tsan

#include "../Inputs/work.h"

unsigned out[500];

NOINLINE void counted(int n) {
  for (int i = n - 1; i >= 0; i -= 3) // GAINS
    out[i] = slow(i);
}

NOINLINE void conditional(unsigned x) {
  while (x != 1) { // GAINS
    printf("%x\n", slow(x));
    x = x % 2 ? 3 * x + 1 : x / 2;
  }
}

NOINLINE void endless(unsigned x) {
  for (;;) { // GAINS
    x = mix(x);
    if (x % 512 == 0)
      exit(3);
    printf("%x\n", slow(x));
  }
}

int main(void) {
  counted(unknown(500));
  show(out, sizeof out);
  conditional(unknown(871));
  endless(unknown(1));
}
