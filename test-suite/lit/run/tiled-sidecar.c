// Tiled and claiming plans get a sidecar with a live graph, and keep to --memory.
//
// RUN: rm -rf %t && mkdir %t
// RUN: env KPN_OPTIONS='--force --memory=64KiB --model-dir=%t --model-name=it' \
// RUN:   %kpn-cc -g %s -o %t/program 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: cat %t/it.wavefront.*.json | FileCheck %s --check-prefix=WAVEFRONT
// RUN: cat %t/it.strips.*.json | FileCheck %s --check-prefix=STRIPS
// RUN: for graph in %t/*.xml; do %kpn analyze $graph --json | grep '"live": true' || exit; done
// RUN: %cc %s -o %t/plain && %t/plain > %t/expected
// RUN: env KPN_WORKERS=3 KPN_STATS=%t/stats %t/program | cmp - %t/expected
// RUN: FileCheck %s --check-prefix=STATS < %t/stats

#include "../Inputs/work.h"

enum { N = 256 };
unsigned a[N][N], b[N][N], c[N][N];

// WAVEFRONT: "met": true
// WAVEFRONT: "live_slots": 1
// STATS: tasks=2 {{.*}} line=[[@LINE+2]]
NOINLINE void wavefront(void) {
  for (int i = 1; i < N; i++)
    for (int j = 1; j < N; j++)
      a[i][j] = mix(a[i - 1][j] + a[i][j - 1]);
}

// STRIPS:      "from": "task2",
// STRIPS-NEXT: "to": "task3",
// STRIPS:      "kind": "in_place"
// STRIPS:      "variables": [
// STRIPS-NEXT:   "b"
// STATS: tasks=3 {{.*}} line=[[@LINE+2]]
NOINLINE void strips(void) {
  for (int y = 0; y < N; y++)
    for (int x = 0; x < N; x++)
      b[y][x] = mix(a[y][x]);
  for (int y = 1; y < N - 1; y++)
    for (int x = 0; x < N; x++)
      c[y][x] = mix(b[y - 1][x]) + b[y + 1][x];
}

// The table of claims is over the limit.
// CHECK: warning: the loop in 'claims' stays sequential within --memory=65536: its network needs
// STATS-NOT: line=[[@LINE+2]]
NOINLINE void claims(void) {
  for (int i = 0; i < N; i++)
    c[0][i] = churn(c[0][a[1][i] % N]);
}

int main(void) {
  wavefront();
  show(a, sizeof a);
  strips();
  show(c, sizeof c);
  claims();
  show(c, sizeof c);
}
