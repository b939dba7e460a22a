// A heavy call on the way to the program's end has no tracked copy.
// RUN: %same %s
#include "Inputs/stages.h"

static NOINLINE void dump(const unsigned *words) {
  for (int k = 0; k < WORDS; k++)
    printf("%u\n", churn(words[k]));
}

static NOINLINE void stage(unsigned *out, int frame) {
  transform(out, frame);
  if (frame == 50) {
    dump(out);
    exit(1);
  }
  transform(out, out[1]);
}

int main(void) {
  unsigned out[WORDS];
  for (int frame = 0, frames = unknown(FRAMES); frame < frames; frame++) { // REPLAYS
    stage(out, frame);
    printf("%08x\n", code(out));
  }
}
