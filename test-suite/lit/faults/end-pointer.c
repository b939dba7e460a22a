// `end` may be one past the array, and LLVM moves the step back in front of the subscript.
//
// RUN: %same %s

#include <stdio.h>

static unsigned work(unsigned x) {
  for (int k = 0; k < 2000; k++)
    x = (x ^ x >> 13) * 2654435761u + k;
  return x;
}

static unsigned line[64];
static unsigned char length[20000];

int main(int argc, char **argv) {
  long lag = 1 + (argc > 1);
  for (int i = 0; i < 20000; i++)
    length[i] = 2 + (i * 5 + argc) % 63;
  for (int i = 0; i < 20000; i++) { // RUNS
    unsigned *end = &line[length[i]], r = work(i);
    printf("%u\n", work(end[-lag] + r));
    line[63] = r;
  }
}
