// A nest in which every row needs the one before runs as a wavefront.
//
// RUN: %same %s
// RUN: %kpn-cc -Rpass=kpn -S -emit-llvm %s -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not='as a wavefront'

#include "../Inputs/work.h"

enum { N = 30, M = 40 };
unsigned a[N][M];

// CHECK: [[@LINE+2]]:3: remark: {{.*}} as a wavefront{{.*}} 2 steps behind
NOINLINE void skewed_backwards(int n, int m) {
  for (int i = n - 2; i >= 0; i--) // GAINS
    for (int j = m - 2; j >= 1; j--)
      a[i][j] = slow(a[i + 1][j - 1] + a[i][j + 1]);
}

// One row holds the whole table, and two values pass from tile to tile.
// CHECK: [[@LINE+2]]:3: remark: {{.*}} as a wavefront
NOINLINE void rolling_row(unsigned *row, int n, int m) {
  for (int i = 0; i < n; i++) { // GAINS
    unsigned diagonal = i, left = i + 1;
    for (int j = 1; j < m; j++) {
      unsigned up = row[j];
      row[j] = left = slow(diagonal + up + left);
      diagonal = up;
    }
  }
}

// The guard fails where rows overlap.
// CHECK: [[@LINE+2]]:3: remark: {{.*}} as a wavefront
NOINLINE void linearised(unsigned *p, int n, int m, int stride) {
  for (int i = 1; i < n; i++) // GAINS
    for (int j = 1; j < m; j++)
      p[i * stride + j] = slow(p[(i - 1) * stride + j] + p[i * stride + j - 1]);
}

NOINLINE static void angle(unsigned *corner, unsigned *result) { *corner = *result = slow(*corner); }

// Givens rotations, as in Meijer's QR. Each row has a copy of the variable, so it needs no skew.
// CHECK: [[@LINE+2]]:3: remark: {{.*}} as a wavefront{{.*}} a step behind
NOINLINE void rotations(void) {
  for (int k = 12; k < N; k++) // GAINS
    for (int j = 0; j < 12; j++) {
      unsigned by;
      a[j][j] += a[k][j];
      angle(&a[j][j], &by);
      for (int i = j + 1; i < 12; i++)
        a[k][i] = (a[j][i] = slow(a[j][i] + a[k][i] + by)) >> 3;
    }
}

// Neither of these is a wavefront: a row starts from the end of the last, or stops where data says.
NOINLINE void mirrored(int n, int m) {
  for (int i = 1; i < n; i++)
    for (int j = 1; j < m; j++)
      a[i][j] = slow(a[i - 1][m - j] + a[i][j - 1]);
}

NOINLINE void stops_early(int n, int m) {
  for (int i = 1; i < n; i++)
    for (int j = 1; j < m; j++)
      if ((a[i][j] = slow(a[i - 1][j] + a[i][j - 1])) % 97 == 0)
        break;
}

int main(void) {
  static const int sizes[][2] = {{N, M}, {N / 2, M / 3}, {2, M}, {N, 2}, {1, 1}, {-3, M}, {N, -2}};
  fill(a[0], N * M);
  for (int k = 0; k < 7; k++) {
    int n = sizes[k][0], m = sizes[k][1];
    skewed_backwards(n, m);
    show(a, sizeof a);
    rolling_row(a[0], n, m);
    show(a, sizeof a);
    for (int stride = M; stride >= -M; stride -= M / 2) {
      linearised(a[stride < 0 ? N - 1 : 0], n, m, stride);
      show(a, sizeof a);
    }
    rotations();
    mirrored(n, m);
    show(a, sizeof a);
    stops_early(n, m);
    show(a, sizeof a);
  }
}
