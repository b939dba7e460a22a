// RUN: %refused-as Unbounded

#include "../Inputs/work.h"

// A trip is too short for a count of the trips to pay.
#define FOUR(x) mix(mix(mix(mix(x))))

unsigned chain(int n) {
  unsigned first = 1, second = 2;
  // CHECK:      :[[@LINE+2]]:3: remark: not parallelised: its stages meet inside the loop at line
  // CHECK-SAME: [[@LINE+5]], which has no bound {{.*}}; give that loop a counted limit
  for (int i = 0; i < n; i++)
    do {
      first = FOUR(FOUR(first + i));
      second = FOUR(FOUR(second ^ first));
    } while (first % 64);
  return second;
}
