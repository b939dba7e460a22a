#include "../lit/Inputs/work.h"
#include "kpn.h"

enum { N = 256 };
static unsigned order[N], work[N];

UNTOUCHED static void shuffle(void) {
  for (int k = 0; k < N; k++)
    order[k] = k * 7 % N;
}

int main(int argc, char **argv) {
  shuffle();
  for (int i = 0; i < 300; i++) {
    KPN_SCRATCH(work);
    for (int k = 0; k < (argc > 1 && i > 40 ? N - 1 : N); k++)
      work[order[k]] = i + k;
    for (int round = 0; round < 20; round++)
      for (int k = 0; k < N; k++)
        work[k] = mix(work[k] + work[(k + round) % N]);
    printf("%u\n", work[0]);
  }
}
