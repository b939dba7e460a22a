// Guards against taking a write of no bytes for a failed one, and running past it into a fault.
//
// RUN: %same %s

#include "../Inputs/work.h"

static const unsigned *rows[600];
static unsigned data[64];

static NOINLINE void work(int n) {
  for (int i = 0; i < n; i++) { // RUNS
    size_t length = slow(slow(rows[i][0] + i)) % 8 + 1;
    if (fwrite("abcdefgh", 1, i == 300 ? 0 : length, stdout) == 0)
      break;
    putchar('\n');
  }
}

int main(void) {
  for (int i = 0; i <= 300; i++)
    rows[i] = data + i % 64;
  work(unknown(600));
}
