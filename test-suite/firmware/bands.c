// Three filters with state take the same sample, and their results are mixed.
#include "device.h"

int main(void) {
  uint32_t low = 0, middle = 0, high = 0;
  for (int i = 0; i < 4000; i++) { // GAINS
    int sample = next_sample();
    low = churn(low + sample, 200);
    middle = churn(middle ^ sample, 200);
    high = churn(high - sample, 200);
    put_sample(5 * low + 3 * middle + high);
  }
  return report();
}
