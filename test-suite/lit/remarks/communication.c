// RUN: %refused-as Communication

unsigned front[4096], back[4096];

void relay(int n) {
  // CHECK:      :[[@LINE+2]]:3: remark: not parallelised: passing values between its tasks would cost
  // CHECK-SAME: more than they gain; give each iteration more work
  for (int i = 0; i < n; i++)
    for (int j = 0; j < 4096; j++)
      back[j ^ (i & 63)] += front[j] += i;
}
