// RUN: %refused-as NotALoop

#include "../Inputs/work.h"

static NOINLINE int step(unsigned *out, int *more) {
  *out = slow(*out);
  *more = 0;
  return 1;
}

void once(unsigned *out) {
  int more;
  // CHECK: :[[@LINE+1]]:3: remark: not parallelised: it never runs a second iteration
  do
    step(out++, &more);
  while (more);
}
