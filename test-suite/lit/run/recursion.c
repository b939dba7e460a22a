// Recursive callees, one pure and one that writes through its argument.
//
// RUN: %same %s

#include "../Inputs/work.h"

unsigned out[300];

static unsigned tree(unsigned x, int depth) {
  return depth ? mix(tree(x + 1, depth - 1)) ^ tree(x * 3, depth - 1) * 5 : x;
}

static void spread(unsigned *into, unsigned x, int depth) {
  if (depth) {
    spread(into, slow(x), depth - 1);
    into[depth - 1] = x;
  }
}

int main(void) {
  int n = unknown(300), depth = unknown(6);
  for (int i = 0; i < n; i++) // GAINS
    out[i] = tree(i, depth);
  for (int i = 0; i < n; i++) { // GAINS
    unsigned path[8] = {0};
    spread(path, out[i], depth);
    printf("%x\n", path[i % 8]);
  }
}
