// Guards against taking stdout for a constant when the loop assigns it through a pointer.
//
// RUN: %same %s

#include "../Inputs/work.h"

FILE **volatile where;

int main(void) {
  where = &stdout;
  FILE **stream = where;
  for (int i = 0, n = unknown(500); i < n; i++) { // IDLE
    fprintf(stdout, "%x\n", slow(slow(i)));
    if (i == 100)
      *stream = stderr;
  }
}
