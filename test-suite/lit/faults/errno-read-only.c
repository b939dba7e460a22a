// A network that never sets errno leaves it alone, so a task may read it through a pointer.
//
// RUN: %same %s
// RUN: env KPN_OPTIONS=--cores=2 %same %s

#include "../Inputs/work.h"
#include <errno.h>

unsigned out[2000];
int *volatile somewhere;

NOINLINE void scale(const int *gains, int mask) {
  for (int i = 0; i < 2000; i++) // RUNS
    out[i] = churn(i + gains[i & mask]);
}

int main(int argc, char **argv) {
  somewhere = &errno;
  errno = EDOM;
  scale(somewhere, argc - 1);
  fwrite(out, sizeof out, 1, stdout);
}
