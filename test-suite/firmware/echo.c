// One loop, whose second stage reads what the first wrote a few samples earlier. It is called twice.
#include "device.h"

enum { SAMPLES = 30000 };

static uint32_t dry[SAMPLES];

static __attribute__((noinline)) void play(uint32_t level) {
  uint32_t wet = 0;
  for (int i = 9; i < SAMPLES; i++) { // RUNS
    dry[i] = level = churn(level + next_sample(), 60);
    wet = churn(wet + dry[i] + dry[i - 9] + dry[i % 3 ? i - 1 : i - 4], 60);
    put_sample(wet);
  }
}

int main(void) {
  play(1);
  play(2);
  return report();
}
