// __builtin_unreachable bounds `k` only in the iterations that the program runs.
//
// RUN: %same %s

#include <stdio.h>

static unsigned work(unsigned x) {
  for (int k = 0; k < 2000; k++)
    x = (x ^ x >> 13) * 2654435761u + k;
  return x;
}

static unsigned index_of[2000], table[256];

static unsigned heavy(unsigned x) {
  for (int k = 0; k < 100; k++)
    x = work(x);
  return x;
}

int main(int argc, char **argv) {
  for (int i = 0; i < 2000; i++)
    index_of[i] = i < 500 + argc ? i & 255 : 0x7fffffff;
  for (int i = 0; i < 256; i++)
    table[i] = i * 77 + argc;
  unsigned wanted = heavy(table[500 & 255] + 500);
  int i;
  for (i = 0; i < 2000; i++) { // RUNS
    unsigned k = index_of[i];
    if (k > 255)
      __builtin_unreachable();
    if (heavy(table[k] + i) == wanted)
      break;
  }
  printf("%d\n", i);
}
