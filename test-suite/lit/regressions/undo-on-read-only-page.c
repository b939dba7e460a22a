// The log covers bytes that a callee may write and does not. Undoing leaves them alone,
// even where the compiler cannot see that they are protected.
//
// RUN: %same %s

#include "../Inputs/work.h"
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
static _Alignas(4096) unsigned rows[256][4];
static unsigned level;
static void update(unsigned *row, unsigned x, int depth, int is_odd, int learns) {
  if (depth > 0) update(row, mix(x), depth - 1, is_odd, learns);
  for (int i = 0; i < 4; i++) {
    level = churn(level + x + row[i]);
    if (learns) row[i] = level;
  }
  if (is_odd) fprintf(stderr, "odd\n");
}
int main(void) {
  int odd = unknown(150), depth = unknown(2), learns = unknown(0);
  if (!learns) syscall(SYS_mprotect, rows, sizeof rows, PROT_READ);
  unsigned seed = 1;
  for (int f = 0; f < 256; f++) { // RUNS
    for (int round = 0; round < 12; round++) seed = churn(seed);
    update(rows[f], seed, depth, f == odd, learns);
  }
  printf("%x\n", level);
}
