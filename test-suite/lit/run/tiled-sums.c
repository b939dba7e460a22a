// Sums down the columns of a matrix do a few trips at a time, and wait in memory in between.
//
// RUN: %same %s --args=300
// RUN: %same %s --args=23 --tsan
// RUN: %same %s --args=0
// RUN: %kpn-cc -S -emit-llvm %s -o - | FileCheck %s

#include "../Inputs/work.h"

enum { N = 320, ROWS = 40 };

static double a[N][N], b[N][N], c[N][N], d[N][N];

// The count of the innermost loop is cut down to a tile's 16 trips.
// CHECK-LABEL: define {{.*}} @in_a_variable.kpn.task1.body
// CHECK:       @llvm.umin.i64(i64 %{{.*}}, i64 15)
// CHECK:       phi <2 x double>
NOINLINE void in_a_variable(int depth) {
  for (int i = 0; i < ROWS; i++) { // RUNS
    d[i][0] += i;
    for (int j = 0; j < N; j++) {
      double sum = j;
      for (int k = 0; k < depth; k++)
        sum += a[i][k] * b[k][j];
      c[i][j] = sum / 3;
    }
  }
}

NOINLINE void in_place(int depth) {
  for (int i = 0; i < ROWS; i++) // RUNS
    for (int j = 0; j < N; j++) {
      c[i][j] *= 0.7;
      for (int k = 0; k < depth; k++)
        c[i][j] += a[k][i] * b[k][j];
      d[j][i] = c[i][j] - 1;
    }
}

// The old result is needed afterwards, and the second sum has no place of its own.
NOINLINE void nowhere_to_wait(int depth) {
  for (int i = 0; i < ROWS; i++) // RUNS
    for (int j = 0; j < N; j++) {
      double sum = 0, squares = 0;
      for (int k = 0; k < depth; k++)
        sum += a[i][k] * b[k][j], squares += b[k][j] * b[k][j];
      c[i][j] = 0.5 * c[i][j] + sum;
      d[i][j] = squares;
    }
}

// LLVM drops the test in front of the innermost loop, since the one around it implies that.
NOINLINE void may_be_empty(long size) {
  for (int i = 0; i < ROWS; i++) { // RUNS
    for (int j = 0; j < N; j++)
      d[i][j] = d[i][j] / 3 + a[i][j];
    for (long j = 0; j < size; j++) {
      double sum = 0;
      for (long k = 0; k < size; k++)
        sum += a[i][k] * b[k][j];
      c[i][j] = sum;
    }
  }
}

static UNTOUCHED void set_up(void) {
  for (int k = 0; k < N * N; k++) {
    a[k / N][k % N] = (int)mix(k) * 1e-10;
    b[k / N][k % N] = (int)mix(~k) * 1e-9;
  }
}

int main(int argc, char **argv) {
  int depth = atoi(argv[1]);
  set_up();
  in_a_variable(depth), show(c, sizeof c), show(d, sizeof d);
  in_place(depth), show(c, sizeof c), show(d, sizeof d);
  may_be_empty(depth), show(c, sizeof c), show(d, sizeof d);
  nowhere_to_wait(depth), show(c, sizeof c), show(d, sizeof d);
}
