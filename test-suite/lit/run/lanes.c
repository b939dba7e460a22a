// Unroll-and-jam and tiling keep the order of each sum, at sizes that leave every kind of remainder.
// A nest whose iterations meet across its inner loop is left as it is.
//
// RUN: %same %s --args=67 --tsan
// RUN: %same %s --args=16
// RUN: %same %s --args=2
// RUN: %kpn-cc -S -emit-llvm %s -o - | FileCheck %s

#include "../Inputs/work.h"

enum { N = 300 };

static double a[N][N], b[N][N], c[N][N], sums[N], cube[70][70][70];

// CHECK-LABEL: define {{.*}} @product.kpn{{.*}}.body
// CHECK:       phi <2 x double>
NOINLINE void product(int n) {
  for (int i = 0; i < n; i++) // GAINS
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[i][k] * b[k][j];
      c[i][j] = sum;
    }
}

NOINLINE void in_order(int n) {
  for (int i = 0; i < n; i++) { // GAINS
    for (int j = 0; j <= i; j++)
      c[i][j] *= 0.3;
    for (int k = 0; k < n; k++)
      for (int j = 0; j <= i; j++)
        c[i][j] += a[j][k] * b[i][k];
  }
}

NOINLINE void crosswise(int n) {
  for (int i = 0; i < n; i++) // GAINS
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++)
        c[i][j] = 0.5 * c[i][j + 1] + a[k][j];
}

NOINLINE void rows(int n) {
  for (int i = 0; i < n; i++) { // GAINS
    double sum = 0;
    for (int k = 0; k < n; k++)
      sum += c[i][k] * a[0][k];
    sums[i] = sqrt(sum);
  }
}

NOINLINE void in_a_wavefront(int n) {
  for (int i = 0; i < n; i++) // GAINS
    for (int j = 0; j < n; j++)
      for (int k = i + 1; k < n; k++)
        b[i][j] += a[k][i] * b[k][j];
}

// Once the empty latch of `j` is folded, the recurrence in `k` ends with a branch that is the latch of both.
NOINLINE void shared_latch(int n) {
  for (int i = 0; i < n; i++) // GAINS
    for (long j = -1;;) {
      j++;
      unsigned v = i + j;
#pragma clang loop unroll(full)
      for (int round = 0; round < 7; round++)
        v = (v ^ v >> 13) * 2654435761u;
      b[i][j] = v;
      if (j >= n)
        break;
      int k = 1;
    again:;
      double sum = cube[i][j][k / 2] + v;
      for (int l = 0; l < 100; l++)
        sum += a[l][k];
      cube[i][j][k] = sum;
      if (++k < n)
        goto again;
    }
}

static UNTOUCHED void set_up(void) {
  puts("set up");
  for (int k = 0; k < N * N; k++) {
    a[k / N][k % N] = (int)mix(k) * 1e-10;
    b[k / N][k % N] = (int)mix(~k) * 1e-9;
  }
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  set_up();
  product(n), show(c, sizeof c);
  in_order(n), show(c, sizeof c);
  crosswise(n), show(c, sizeof c);
  rows(n), show(sums, sizeof sums);
  in_a_wavefront(n), show(b, sizeof b);
  shared_latch(n), show(cube, sizeof cube);
  printf("%d\n", errno);
}
