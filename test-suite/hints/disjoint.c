#include "../lit/Inputs/work.h"
#include "kpn.h"

enum { N = 3000 };
static unsigned pool[2 * N], picks[N];

NOINLINE void gather(unsigned *to, const unsigned *from, const unsigned *pick) {
  for (int i = 0; i < N; i++) {
    KPN_DISJOINT(to, from);
    to[i] = slow(strlen((const char *)(from + pick[i])));
  }
}

UNTOUCHED int main(int argc, char **argv) {
  fill(pool, 2 * N);
  for (int i = 0; i < N; i++)
    picks[i] = i / 2;
  pool[N - 1] = 0;
  gather(argc > 1 ? pool + 1 : pool + N, pool, picks);
  show(pool, sizeof pool);
}
