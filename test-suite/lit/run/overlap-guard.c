// Arguments that touch end to end pass the guard. It fails for as long as the rest of them overlap.
//
// RUN: %same %s

#include "../Inputs/work.h"

unsigned data[1000];

NOINLINE void apart(unsigned *out, const unsigned *in, int n) {
  for (int i = 0; i < n; i++) // GAINS
    out[i] = slow(in[i]);
}

NOINLINE void overlapping(unsigned *out, const unsigned *in, int n) {
  for (int i = 0; i < n; i++) // IDLE
    out[i] = slow(in[i]);
}

int main(void) {
  int n = unknown(500);
  fill(data, 1000);
  apart(data + unknown(500), data + unknown(0), n);
  apart(data + unknown(499), data + unknown(0), n);
  overlapping(data + unknown(1), data + unknown(0), n);
  show(data, sizeof data);
}
