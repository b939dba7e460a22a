// Six samples in for every five out, by inner loops or else by a counter that keeps one in four.
#include "device.h"

int main(void) {
  uint32_t before = 0, between = 0, after = 0;
#ifdef COUNTER
  for (int i = 0, phase = 0; i < 4000; i++) { // GAINS
    before = churn(before + next_sample(), 200);
    if (++phase == 4) {
      phase = 0;
      between = churn(between + before, 800);
      after = churn(after + between, 800);
    }
  }
#else
  for (int i = 0; i < 1000; i++) { // GAINS
#pragma clang loop unroll(disable)
    for (int k = 0; k < 6; k++)
      before = churn(before + next_sample(), 100);
    between = churn(between + before, 600);
#pragma clang loop unroll(disable)
    for (int k = 0; k < 5; k++)
      put_sample(after = churn(after + between, 120));
  }
#endif
  put_sample(after);
  return report();
}
