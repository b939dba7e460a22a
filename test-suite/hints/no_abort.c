#include "../lit/Inputs/work.h"
#include "kpn.h"

static unsigned in[400], queue[16];
static unsigned head, tail, total;

/* The assert ties the queue's work before the heavy part to its work after it. */
int main(int argc, char **argv) {
  fill(in, 400);
  unsigned most = argc > 1 ? 2 : 16, depth = unknown(4);
  for (int i = 0; i < 400; i++) {
    KPN_NO_ABORT();
    while (head - tail > (mix(total) & depth))
      total += queue[tail++ % 16];
    assert(head - tail < most);
    unsigned x = 0;
    for (unsigned k = 0; k <= in[i] % 8; k++)
      x += slow(in[(i + k) % 400]);
    queue[head++ % 16] = x;
  }
  printf("%u\n", total);
}
