// Where one iteration alone ties the others together, it runs alone and they run in parallel.
//
// RUN: %same %s
// RUN: %kpn-cc -Rpass=kpn -S -emit-llvm %s -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not='runs alone'

#include "../Inputs/work.h"

enum { N = 40, LENGTH = 600 };
unsigned paths[N][N], line[LENGTH];

// A round of Floyd and Warshall's algorithm, in which row `k` does change.
// CHECK: [[@LINE+2]]:3: remark: {{.*}} the one iteration that the others depend on runs alone
NOINLINE void relax(int n, int k) {
  for (int i = 0; i < n; i++) // GAINS
    for (int j = 0; j < n; j++)
      paths[i][j] = slow(paths[i][j] + paths[i][k] + paths[k][j]);
}

// The pivot may be first, last, or outside the loop's range.
// CHECK: [[@LINE+2]]:3: remark: {{.*}} runs alone
NOINLINE void backwards(unsigned *p, long n, long pivot) {
  for (long i = n - 1; i >= 0; i--) // GAINS
    p[i] = slow(p[i] + p[pivot]);
}

// No split: there are two such iterations, or each one needs the last as well.
NOINLINE void two_pivots(unsigned *p, int n, int first, int second) {
  for (int i = 0; i < n; i++)
    p[i] = slow(p[i] + p[first] + p[second]);
}

NOINLINE void recurrence(unsigned *p, int n, int pivot) {
  for (int i = 1; i < n; i++)
    p[i] = slow(p[i - 1] + p[pivot]);
}

int main(void) {
  static const int pivots[] = {-4, -1, 0, 1, 200, 201, 202, 398, 399, 400};
  fill(paths[0], N * N);
  fill(line, LENGTH);
  for (int k = 0; k < N; k += 3) {
    relax(k % 2 ? N : k, k);
    show(paths, sizeof paths);
  }
  for (int k = 0; k < 10; k++) {
    backwards(line + 4, unknown(400), pivots[k]);
    show(line, sizeof line);
    two_pivots(line + 4, 400, pivots[k], 77);
    show(line, sizeof line);
    recurrence(line + 4, 400, pivots[k]);
    show(line, sizeof line);
  }
}
