// A counter keeps one sample in four.
#include "device.h"

int main(void) {
  uint32_t before = 0, between = 0, after = 0;
  for (int i = 0, phase = 0; i < 4000; i++) { // GAINS
    before = churn(before + next_sample(), 200);
    if (++phase == 4) {
      phase = 0;
      between = churn(between + before, 800);
      after = churn(after + between, 800);
    }
  }
  put_sample(after);
  return report();
}
