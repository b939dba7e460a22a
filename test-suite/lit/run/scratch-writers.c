// Scratch that is filled by memset, by memcpy, by a callee and through a constant permutation.
//
// RUN: %same %s

#include "../Inputs/work.h"

static const unsigned char zigzag[16] = {0, 1, 4, 8, 5, 2, 3, 6, 9, 12, 13, 10, 7, 11, 14, 15};
unsigned scratch[16], in[216], out[200];

static NOINLINE void generate(unsigned *into, unsigned x) {
  for (int k = 0; k < 16; k++)
    into[k] = slow(x + k);
}

static inline unsigned stir(unsigned x) {
  for (int k = 0; k < 16; k++)
    x = scratch[x % 16] = slow(scratch[k] + x);
  return x;
}

int main(void) {
  int n = unknown(200);
  fill(in, 216);
  for (int i = 0; i < n; i++) { // GAINS
    memset(scratch, i, sizeof scratch);
    out[i] = stir(i);
  }
  for (int i = 0; i < n; i++) { // GAINS
    memcpy(scratch, in + i, sizeof scratch);
    out[i] = stir(out[i]);
  }
  for (int i = 0; i < n; i++) { // GAINS
    generate(scratch, i);
    out[i] = stir(out[i]);
  }
  for (int i = 0; i < n; i++) { // GAINS
#pragma nounroll
    for (int k = 0; k < 16; k++)
      scratch[zigzag[k]] = in[i + k];
    out[i] = stir(out[i]);
  }
  show(out, sizeof out);
  show(scratch, sizeof scratch);
}
