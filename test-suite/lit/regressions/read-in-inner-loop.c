// Guards against a plan that the checker rejects, with a read in a later task before a late exit.
//
// RUN: %same %s --flags=-O1 --stdin=%s

#include "../Inputs/work.h"

unsigned in[1400];

static NOINLINE void generate(unsigned *into, int count, unsigned x) {
  for (int k = 0; k < count; k++)
    into[k] = mix(x + k);
}

NOINLINE unsigned copy(const int *bound, int n, int skip, int stride, FILE *out) {
  unsigned block[18] = {3};
  for (unsigned i = 0; i != (unsigned)n; i++) { // REFUSED: in one task
    unsigned x = slow(in[i * stride] + i);
    if (stride == 2)
      generate(block, 16, x);
    if ((int)i == 3 * skip)
      continue;
    for (int j = 0; j < *bound; j++)
      if (fread(block, 4, 16, stdin) != 16)
        return 0;
    if (fwrite(block, 4, 8, out) != 8)
      return i;
  }
  return 0;
}

int main(void) {
  int bound = unknown(1);
  return copy(&bound, unknown(100), unknown(1), unknown(2), stdout);
}
