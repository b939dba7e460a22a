// Six samples in for every five out.
#include "device.h"

int main(void) {
  uint32_t before = 0, between = 0, after = 0;
  for (int i = 0; i < 1000; i++) { // GAINS
#pragma clang loop unroll(disable)
    for (int k = 0; k < 6; k++)
      before = churn(before + next_sample(), 100);
    between = churn(between + before, 600);
#pragma clang loop unroll(disable)
    for (int k = 0; k < 5; k++)
      put_sample(after = churn(after + between, 120));
  }
  return report();
}
