// Guards against reading a length of SIZE_MAX as -1, and so as an access of no bytes.
//
// RUN: %same %s

#include "../Inputs/work.h"

static char text[64];
unsigned out[500];

static NOINLINE void work(size_t limit, int n) {
  for (int i = 0; i < n; i++) { // RUNS
    out[i] = slow(strnlen(text, limit) + i);
    for (int j = 0; j < 63; j++)
      text[j] = slow(i + j) % 16;
  }
}

int main(void) {
  work(SIZE_MAX, unknown(500));
  show(out, sizeof out);
}
