// Polly runs after kpn, and may rewrite the tasks and the loops that they came from. It is slow, so
// there is only one build with the plugin.
//
// RUN: %cc -O3 -mllvm -polly %s -o %t.plain && %t.plain > %t.expected
// RUN: env KPN_OPTIONS=--force %kpn-cc -O3 -mllvm -polly -Rpass=kpn %s -o %t 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=warning:
// RUN: rm -f %t.stats && env KPN_WORKERS=3 KPN_STATS=%t.stats %t | cmp - %t.expected
// RUN: FileCheck %s --check-prefix=STATS < %t.stats

#include "../Inputs/work.h"

enum { N = 80 };
unsigned a[N][N], b[N][N], c[N][N];

// CHECK: [[@LINE+3]]:3: remark: {{.*}} as a wavefront
// STATS: line=[[@LINE+2]]
NOINLINE void sweep(int n) {
  for (int i = 1; i < n; i++)
    for (int j = 1; j < n; j++)
      a[i][j] = mix(a[i - 1][j] + a[i][j - 1] + c[i][j]);
}

// CHECK: [[@LINE+3]]:3: remark: {{.*}} strip by strip
// STATS: line=[[@LINE+2]]
NOINLINE void chain(int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      b[i][j] = mix(a[i][j]);
  for (int i = 1; i < n - 1; i++)
    for (int j = 0; j < n; j++)
      c[i][j] = mix(b[i - 1][j]) + b[i + 1][j];
}

int main(void) {
  fill(a[0], N * N);
  for (int n = N; n > 0; n /= 3) {
    sweep(n);
    show(a, sizeof a);
    chain(n);
    show(c, sizeof c);
  }
}
