// Callees that come from an argument, from a constant table and from a run-time choice.
//
// RUN: %same %s

#include "../Inputs/work.h"

typedef unsigned stage(unsigned);
unsigned out[300];

static unsigned once(unsigned x) { return slow(x); }
static unsigned twice(unsigned x) { return slow(slow(x)); }
static stage *const table[] = {once, twice};

static NOINLINE void map(stage *apply, int n) {
  for (int i = 0; i < n; i++) // GAINS
    out[i] = apply(out[i] + i);
}

int main(void) {
  int n = unknown(300);
  map(once, n);
  show(out, sizeof out);
  map(twice, n);
  show(out, sizeof out);
  for (int i = 0; i < n; i++) // GAINS
    out[i] = table[out[i] >> 9 & 1](i);
  stage *chosen = unknown(1) ? twice : once;
  for (int i = 0; i < n; i++) // GAINS
    out[i] = chosen(out[i]);
  show(out, sizeof out);
}
