// A call from an optnone function reaches the callee that has the gate, and not a copy.
//
// RUN: %same %s

#include "../Inputs/work.h"

unsigned data[4000];

NOINLINE void work(unsigned *p, int n) {
  for (int i = 0; i < n; i++) // GAINS
    p[i] = slow(p[i] + i);
}

UNTOUCHED int main(void) {
  work(data, 4000);
  show(data, sizeof data);
}
