// visit calls itself through a table, so `mine` is read after the loop that fills it.
//
// RUN: %same %s

#include <stdio.h>

static unsigned work(unsigned x) {
  for (int k = 0; k < 2000; k++)
    x = (x ^ x >> 13) * 2654435761u + k;
  return x;
}

static unsigned visit(unsigned *p, int depth);
static unsigned leaf(unsigned *p, int depth) { return depth; }
static unsigned (*const table[2])(unsigned *, int) = {visit, leaf};
static volatile int kind;

__attribute__((noinline)) static unsigned visit(unsigned *p, int depth) {
  if (depth == 0) {
    unsigned mine[64] = {0}, r = table[kind](mine, 1);
    for (int k = 0; k < 64; k++)
      r = r * 31 + mine[k];
    return r;
  }
  unsigned total = 0;
  for (int i = 0; i < 20000; i++) { // RUNS
    unsigned s = work(i);
    for (int k = 0; k < 64; k++)
      p[k] = s + k * i;
    for (int k = 0; k < 64; k++)
      s = s * 33 + p[(s >> 9) % 64];
    total = total * 7 + s;
  }
  return total;
}

int main(void) { printf("%u\n", visit(0, kind)); }
