// A subscript runs from the first row of a member into the others.
//
// RUN: %same %s

#include <stdio.h>

static unsigned work(unsigned x) {
  for (int k = 0; k < 2000; k++)
    x = (x ^ x >> 13) * 2654435761u + k;
  return x;
}

static struct tile { int n; unsigned m[16][16]; int z; } tile;

__attribute__((noinline)) static unsigned run(struct tile *t, int n) {
  unsigned total = 0;
  for (int i = 0; i < 20000; i++) { // RUNS
    unsigned x = work(i);
    for (int k = 0; k < n; k++)
      t->m[0][k] = x + k * i;
    for (int k = 0; k < n; k++)
      x = x * 33 + t->m[0][n - 1 - k];
    total = total * 7 + x;
  }
  return total;
}

int main(int argc, char **argv) { printf("%u\n", run(&tile, 255 + argc)); }
