// A variable moves into a section only if nothing else can see it. These carry values from frame to
// frame, from row to row and from stage to stage, or are reached through an address that was stored.
// RUN: %same %s
#include "Inputs/stages.h"

static unsigned *stored;

static NOINLINE unsigned read_stored(void) { return code(stored); }

static NOINLINE void stages(unsigned *out, unsigned seed) {
  unsigned rows[WORDS], passed[WORDS], escaped[WORDS];
  for (int row = 0; row < unknown(3); row++) {
    unsigned scratch[WORDS];
    for (int k = 0; k < WORDS; k++)
      scratch[k] = rows[k] = churn(row ? rows[(k + 1) % WORDS] : seed + k);
    for (int k = 0; k < WORDS; k++)
      passed[k] = churn(scratch[WORDS - 1 - k]);
  }
  stored = escaped;
  for (int k = 0; k < WORDS; k++)
    escaped[k] = churn(passed[k ^ 1]);
  transform(out, read_stored());
}

int main(void) {
  unsigned history[WORDS];
  for (int frame = 0, frames = unknown(FRAMES); frame < frames; frame++) { // REPLAYS
    unsigned out[WORDS];
    for (int k = 0; k < WORDS; k++)
      history[k] = churn(frame ? history[(k + 7) % WORDS] : k);
    stages(out, history[frame]);
    printf("%08x\n", code(out));
  }
}
