// An array that is only written needs no restoring if the program aborts, but is logged beside another.
//
// RUN: %same %s

#include "../Inputs/work.h"
static unsigned early[300], rows[300];
int main(void) {
  unsigned seed = 1, level = 0;
  for (int f = 0; f < 300; f++) { // RUNS
    for (int k = 0; k < 15; k++) seed = churn(seed);
    early[f] = seed;
    for (int k = 0; k < 15; k++) level = churn(level + seed + rows[f]);
    rows[f] = level;
    assert(level != 12345);
  }
  show(early, sizeof early), show(rows, sizeof rows);
}
