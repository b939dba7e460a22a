// RUN: %refused-as Communication

unsigned history[4096];

void relay(unsigned *restrict out, unsigned sum, int n) {
  // CHECK:     :[[@LINE+2]]:3: remark: not parallelised: no cut gains more than passing values
  // CHECK-NOT: more work
  for (int i = 0; i < n; i++)
    for (int j = 0; j < 4096; j++)
      out[j] = history[j] += sum += j;
}
