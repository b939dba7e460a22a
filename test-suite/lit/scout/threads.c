// Two threads run one loop, and own alternate bytes of the same cache lines.
// RUN: %same %s --flags=-pthread
#include "Inputs/stages.h"
#include <pthread.h>

static unsigned char sums[2 * WORDS];

static NOINLINE void add(int side, int frame) {
  for (int k = 0; k < WORDS; k++)
    sums[2 * k + side] += churn(frame + k);
}

static NOINLINE void run(int side, int frames) {
  for (int frame = 0; frame < frames; frame++) { // REPLAYS
    add(side, frame);
    getpid();
  }
}

static void *helper(void *unused) {
  run(1, unknown(300));
  return unused;
}

int main(void) {
  pthread_t thread;
  run(0, unknown(30));
  pthread_create(&thread, NULL, helper, NULL);
  run(0, unknown(300));
  pthread_join(thread, NULL);
  show(sums, sizeof sums);
}
