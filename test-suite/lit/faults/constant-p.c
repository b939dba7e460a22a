// Inlining put must not turn __builtin_constant_p from 0 to 1.
//
// RUN: %same %s

#include <stdio.h>

static unsigned work(unsigned x) {
  for (int k = 0; k < 2000; k++)
    x = (x ^ x >> 13) * 2654435761u + k;
  return x;
}

__attribute__((noinline)) void put(unsigned *out, unsigned x, unsigned k) {
  *out = __builtin_constant_p(k) ? x * k : x * k + 1;
}

int main(void) {
  for (int i = 0; i < 20000; i++) { // GAINS
    unsigned a;
    put(&a, work(i), 3);
    printf("%u\n", a);
  }
}
