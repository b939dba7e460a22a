// Guards against missing what a callee reads before a pointer to the end of a member array.
//
// RUN: %same %s

#include "../Inputs/work.h"

static struct {
  unsigned words[16], next;
} state;
unsigned out[500];

static NOINLINE unsigned before(const unsigned *end, int depth) {
  return depth ? slow(before(end, depth - 1)) + depth : end[-1];
}

int main(void) {
  int count = unknown(16), depth = unknown(3);
  for (int i = 0, n = unknown(500); i < n; i++) { // RUNS
    out[i] = before(&state.words[count + (i & 1 ? 0 : -1)], depth);
    state.words[15] = slow(i);
  }
  show(out, sizeof out);
}
