// The bound on a scratch buffer is larger than its allocation. Copying that much would be reported.
//
// RUN: %same %s --flags=-fsanitize=address

#include "../Inputs/work.h"
#include <stdlib.h>

unsigned char lengths[1000];
unsigned out[1000];

NOINLINE void blocks(unsigned *restrict scratch) {
  for (int i = 0; i < 1000; i++) { // IDLE
    for (int k = 0; k < 16; k++)
      scratch[k] = churn(i + k);
    out[i] = scratch[lengths[i] & 31];
  }
}

int main(void) {
  for (int i = 0; i < 1000; i++)
    lengths[i] = i % 16;
  unsigned *scratch = calloc(unknown(16), sizeof *scratch);
  blocks(scratch);
  fwrite(out, sizeof out, 1, stdout);
  free(scratch);
}
