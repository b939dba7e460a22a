// One task allocates what a later one frees.
//
// RUN: %same %s --tsan

#include "../Inputs/work.h"

static NOINLINE unsigned *produce(unsigned *state) {
  unsigned *packet = malloc(8 * sizeof *packet);
  for (int k = 0; k < 8; k++)
    packet[k] = *state = slow(*state);
  return packet;
}

static NOINLINE void consume(unsigned *state, unsigned *packet) {
  for (int k = 0; k < 8; k++)
    *state = slow(*state + packet[k]);
  free(packet);
}

int main(void) {
  unsigned source = 1, sink = 2;
  for (int i = 0, n = unknown(300); i < n; i++) // GAINS
    consume(&sink, produce(&source));
  printf("%x %x\n", source, sink);
}
