// A short array at the end of a structure is allocated longer.
//
// RUN: %same %s

#include <stdio.h>
#include <stdlib.h>

static unsigned work(unsigned x) {
  for (int k = 0; k < 2000; k++)
    x = (x ^ x >> 13) * 2654435761u + k;
  return x;
}

struct vector { int n; unsigned data[4]; };

__attribute__((noinline)) static unsigned run(struct vector *v, int n) {
  unsigned total = 0;
  for (int i = 0; i < 20000; i++) { // RUNS
    unsigned x = work(i);
    for (int k = 0; k < n; k++)
      v->data[k] = x + k * i;
    for (int k = 0; k < n; k++)
      x = x * 33 + v->data[n - 1 - k];
    total = total * 7 + x;
  }
  return total;
}

int main(int argc, char **argv) {
  struct vector *v = malloc(sizeof *v + 4096);
  printf("%u\n", run(v, 255 + argc));
  free(v);
}
