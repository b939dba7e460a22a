// Once both loads of `origin` are moved out of the loop they are one, and cancel. The lifter must
// not go on to describe a load that LLVM has erased, which the poisoned heap would show.
//
// RUN: env MALLOC_PERTURB_=165 GLIBC_TUNABLES=glibc.malloc.tcache_count=0 %same %s

#include "../Inputs/work.h"

struct view {
  unsigned origin;
};

static unsigned words[1000], others[1000];

NOINLINE void cancel(unsigned *to, unsigned *also, const struct view *view, int n) {
  for (int i = 0; i < n; i++) { // RUNS
    unsigned before = view->origin;
    to[i] = slow(i);
    also[i + (view->origin ^ before)] = i;
  }
}

int main(void) {
  cancel(words, others, &(struct view){unknown(3)}, unknown(900));
  show(words, sizeof words);
  show(others, sizeof others);
}
