// An unknown call on a rare path sees all earlier iterations complete, and no later one.
//
// RUN: %same %s --tsan

#include "../Inputs/work.h"

unsigned out[600];

// Weak, so that the compiler cannot rely on this body.
__attribute__((weak)) void checkpoint(void) { show(out, sizeof out); }

int main(void) {
  for (int i = 0, n = unknown(600); i < n; i++) { // GAINS
    out[i] = slow(i);
    if (i % 128 == 100)
      checkpoint();
  }
  checkpoint();
}
