/* Enters a transformed loop very often, each time with too little work for its network.
 * Usage: short_entries KIND ENTRIES ITERATIONS. scripts/bench_entry.py runs it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIZE = 64 };

static inline unsigned stir(unsigned x) {
#define ROUND x = (x ^ x >> 15) * 2246822519u + x / 7;
  ROUND ROUND ROUND ROUND ROUND ROUND ROUND ROUND ROUND ROUND ROUND ROUND
  return x;
}

__attribute__((noinline)) void independent(unsigned *out, const unsigned *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = stir(in[i]);
}

__attribute__((noinline)) void pipeline(unsigned *out, const unsigned *in, int n) {
  static unsigned first, second;
  for (int i = 0; i < n; i++) {
    first = stir(stir(first + in[i]));
    out[i] = second = stir(stir(second + first));
  }
}

__attribute__((noinline)) void nest(unsigned *out, const unsigned *in, int n) {
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++)
      out[y * n + x] = stir(in[y * n + x]);
}

int main(int argc, char **argv) {
  static unsigned in[SIZE * SIZE], out[SIZE * SIZE];
  if (argc != 4 || atoi(argv[3]) > SIZE)
    return 2;
  void (*volatile enter)(unsigned *, const unsigned *, int) =
      !strcmp(argv[1], "nest") ? nest : !strcmp(argv[1], "pipeline") ? pipeline : independent;
  int iterations = atoi(argv[3]);
  for (long entries = atol(argv[2]); entries > 0; entries--) {
    in[0] = out[0] + entries;
    enter(out, in, iterations);
  }
  printf("%u\n", out[0]);
}
