// Fields of one structure, and allocations reached from it, belong to different serial tasks.
//
// RUN: %same %s --tsan

#include "../Inputs/work.h"

struct codec {
  unsigned front[4], back[4];
  unsigned *history, *totals;
};

static inline unsigned step(unsigned *state, unsigned x) {
  return state[x % 4] = slow(state[x / 4 % 4] + x);
}

NOINLINE void fields(struct codec *codec, int n) {
  for (int i = 0; i < n; i++) // GAINS
    step(codec->back, step(codec->front, i));
}

static NOINLINE void allocations(struct codec *codec, int n) {
  for (int i = 0; i < n; i++) // GAINS
    step(codec->totals, step(codec->history, i));
}

int main(void) {
  struct codec codec = {.history = calloc(4, 4), .totals = calloc(4, 4)};
  fields(&codec, unknown(500));
  allocations(&codec, unknown(500));
  show(codec.front, 16);
  show(codec.back, 16);
  show(codec.history, 16);
  show(codec.totals, 16);
}
