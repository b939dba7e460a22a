// Guards against losing a local array that is live where a rotated loop's unit starts.
//
// RUN: %same %s

#include "../Inputs/work.h"

static NOINLINE void work(unsigned n, FILE *file) {
  fwrite(&n, 4, 1, file);
  unsigned i = 0;
  size_t written;
  do { // RUNS
    unsigned line[64];
    for (int j = 0; j < 64; j++)
      line[j] = slow(i + j);
    written = fwrite(line, 4, ++i < n ? 64 : 10, file);
  } while (written == 64);
}

int main(void) { work(unknown(500), stdout); }
