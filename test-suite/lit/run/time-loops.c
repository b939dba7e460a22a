// The steps of a time loop follow each other through its nests, with no barrier between them.
//
// RUN: %same %s
// RUN: %kpn-cc -Rpass=kpn -S -emit-llvm %s -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not='as a wavefront'

#include "../Inputs/work.h"

enum { N = 100, M = 40 };
unsigned a[N][M], b[N][M];

// CHECK: [[@LINE+2]]:3: remark: {{.*}} as a wavefront
NOINLINE void in_place(int steps, int n, int m) {
  for (int t = 0; t < steps; t++) // GAINS
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < m - 1; x++)
        a[y][x] = mix(a[y - 1][x] + a[y][x - 1] + a[y][x + 1] + a[y + 1][x]);
}

// The guard fails if the two overlap.
// CHECK: [[@LINE+2]]:3: remark: {{.*}} as a wavefront
NOINLINE void there_and_back(int steps, int n, unsigned *now, unsigned *next) {
  for (int t = 0; t < steps; t++) { // GAINS
    next[0] = t;
    for (int i = 1; i < n - 1; i++)
      next[i] = slow(now[i - 1] + next[i - 1] + now[i + 1]);
    for (int i = 1; i < n - 1; i++)
      now[i] = slow(now[i - 1] + next[i + 1]);
  }
}

// No wavefront: each step starts from the end of the last.
NOINLINE void periodic(int steps, int n, unsigned *ring) {
  for (int t = 0; t < steps; t++) {
    ring[0] = ring[n];
    for (int i = 1; i <= n; i++)
      ring[i] = slow(ring[i - 1] + ring[i]);
  }
}

int main(void) {
  static const int sizes[][3] = {{12, N, M}, {1, N, M}, {0, N, M},
                                 {9, 3, M},  {9, 2, M}, {9, N, -1}};
  fill(a[0], N * M);
  for (int k = 0; k < 6; k++) {
    int steps = sizes[k][0], n = sizes[k][1], m = sizes[k][2];
    in_place(steps, n, m);
    for (int overlaps = 0; overlaps < unknown(2); overlaps++) {
      show(a, sizeof a);
      there_and_back(steps, n, a[0], overlaps ? a[0] + 9 : b[0]);
      show(b, sizeof b);
    }
    periodic(steps, n, a[0]);
    show(a, sizeof a);
  }
}
