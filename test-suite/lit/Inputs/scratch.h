// A loop body that uses `w` as scratch, through subscripts that no analysis can follow.
#include "work.h"

enum { ROUNDS = 200, WORDS = 256 };

static unsigned char order[WORDS];
static unsigned out[ROUNDS];

static UNTOUCHED void set_up(void) {
  for (int k = 0; k < WORDS; k++)
    order[k] = k;
}

static inline __attribute__((always_inline)) void use_as_scratch(unsigned *w, int i) {
  int used = WORDS - order[i & 7];
  for (int k = 0; k < used; k++)
    w[order[(k + i) % used]] = i + k;
  for (int k = 1; k < used; k++)
    w[k] = churn(w[k] + w[k - 1]);
  out[i] = w[used - 1];
}
